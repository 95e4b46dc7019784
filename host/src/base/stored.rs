//! The versioned JSON that our own files are written in, and the digests that name them.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The format version of every file that [`save`] writes.
const FORMAT: u32 = 1;

/// A file name that is derived from a path's digest.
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

/// Returns `None` if the file does not exist.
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

/// Returns false if the file did not exist.
pub fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => {
            (removed.map(|()| true)).with_context(|| format!("cannot remove {}", path.display()))
        }
    }
}

/// Replaces a file atomically. Only the user can read the new file.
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
