//! A repository's state folder: the logs of its runs, how long they stay, and saved copies.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::log::Log;
use crate::effects::platform::create_private_dir;

pub const KEPT_RUNS: usize = 50;
const KEPT_BYTES: u64 = 256 << 20;
const EXTENSION: &str = ".journal";

pub struct Store {
    folder: PathBuf,
    /// Folders that gained an entry on the way to `folder`, and are synced with the first log.
    unsynced: Vec<PathBuf>,
}

impl Store {
    pub fn at(folder: &Path) -> Store {
        Store {
            folder: folder.into(),
            unsynced: Vec::new(),
        }
    }

    pub fn create(folder: &Path) -> Result<Store> {
        let missing = folder.ancestors().take_while(|path| !path.exists());
        let unsynced = missing
            .filter_map(Path::parent)
            .map(PathBuf::from)
            .collect();
        create_private_dir(folder).with_context(|| {
            format!(
                "cannot create the journal in {}; set XDG_STATE_HOME to a folder that can be written",
                folder.display()
            )
        })?;
        Ok(Store {
            folder: folder.into(),
            unsynced,
        })
    }

    /// The logs that hold a patch, newest first, each read when it is reached.
    pub fn logs(&self) -> Result<impl Iterator<Item = Result<Log>>> {
        let numbers = self.numbers()?.into_iter();
        Ok(numbers
            .filter_map(|number| Log::read(&self.path(number), number.to_string()).transpose()))
    }

    pub fn log(&self, id: &str) -> Result<Log> {
        let log = Log::read(&self.path(id.parse()?), id.into())?;
        log.with_context(|| format!("run {id} is no longer in the journal"))
    }

    pub fn new_log(&self, goal: &str) -> Result<Log> {
        let number = self
            .numbers()?
            .first()
            .map_or(1, |newest| newest.saturating_add(1));
        let folders = self
            .unsynced
            .iter()
            .chain([&self.folder])
            .cloned()
            .collect();
        Ok(Log::new(
            self.path(number),
            number.to_string(),
            goal,
            folders,
        ))
    }

    /// Drops the oldest logs. The newest always stays, and a failure costs only space.
    pub fn prune(&self) {
        let mut bytes = 0;
        for (newer, number) in self.numbers().unwrap_or_default().into_iter().enumerate() {
            let path = self.path(number);
            bytes += path.metadata().map_or(0, |metadata| metadata.len());
            if newer >= KEPT_RUNS || (newer > 0 && bytes > KEPT_BYTES) {
                _ = fs::remove_file(path.with_extension("diff"));
                _ = fs::remove_file(path);
            }
        }
    }

    /// Puts a file's original where its owner can get at it. These copies are never pruned.
    pub fn save_copy(&self, id: &str, path: &str, bytes: &[u8]) -> Result<PathBuf> {
        let copy = self.folder.join("saved").join(id).join(path);
        save(&copy, bytes)
            .with_context(|| format!("cannot save the original of {path} as {}", copy.display()))?;
        Ok(copy)
    }

    /// Keeps a dead run's diff for as long as its log. Recovery does not depend on it.
    pub fn save_attempt(&self, id: &str, diff: &[u8]) -> Option<PathBuf> {
        let path = self.path(id.parse().ok()?).with_extension("diff");
        save(&path, diff).ok().map(|()| path)
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:06}{EXTENSION}"))
    }

    /// Newest first.
    fn numbers(&self) -> Result<Vec<u64>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let number = |entry: fs::DirEntry| {
            entry
                .file_name()
                .to_str()?
                .strip_suffix(EXTENSION)?
                .parse()
                .ok()
        };
        let mut numbers: Vec<u64> = entries.flatten().filter_map(number).collect();
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        Ok(numbers)
    }
}

fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private_dir)?;
    let mut options = File::options();
    let mut file = options
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}
