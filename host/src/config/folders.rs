//! Where our own files live, and the versioned JSON that they are written in.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The format version of trust, run records and installed plugins.
const FORMAT: u32 = 1;

#[derive(Clone)]
pub struct Folders {
    pub home: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
}

impl Folders {
    pub fn locate() -> Result<Self> {
        let base =
            etcetera::choose_base_strategy().context("cannot find the home folder. Set HOME")?;
        let ours = |folder: PathBuf| folder.join("brass-agent");
        Ok(Self {
            home: base
                .home_dir()
                .canonicalize()
                .unwrap_or_else(|_| base.home_dir().to_owned()),
            config: ours(base.config_dir()),
            data: ours(base.data_dir()),
            state: ours(base.state_dir().unwrap_or_else(|| base.data_dir())),
            cache: ours(base.cache_dir()),
        })
    }

    pub fn user_config(&self) -> PathBuf {
        self.config.join("config.json")
    }

    /// Holds one repository's trust, journal and run records.
    pub fn of_repository(&self, repository: &Path) -> PathBuf {
        self.state.join("repositories").join(path_key(repository))
    }

    pub fn all(&self) -> Vec<PathBuf> {
        [&self.config, &self.data, &self.state, &self.cache]
            .map(PathBuf::clone)
            .to_vec()
    }
}

/// A file name that stands for a path.
pub fn path_key(path: &Path) -> String {
    sha256(path.as_os_str().as_encoded_bytes())[..32].to_owned()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

/// `None` when the file is not there.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let name = path.display();
    let bytes = match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        read => read.with_context(|| format!("cannot read {name}"))?,
    };
    let damaged = || format!("{name} is damaged; delete it");
    let stored: Versioned<serde_json::Value> =
        serde_json::from_slice(&bytes).with_context(damaged)?;
    ensure!(
        stored.format <= FORMAT,
        "{name} was written by a newer brass-agent. Upgrade to read it."
    );
    serde_json::from_value(stored.content).with_context(damaged)
}

pub fn save<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    replace_file(
        path,
        &serde_json::to_vec_pretty(&Versioned {
            format: FORMAT,
            content,
        })?,
    )
}

/// A reader sees the old bytes or the new ones. Only the user can read the file.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
