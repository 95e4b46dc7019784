//! A repository's state folder: the logs of its runs, how long they stay, and saved copies.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::folders::create_synced_folder;
use super::lock::Locked;
use super::log::RunLog;
use super::version::RawPath;
use crate::effects::platform::create_private_dir;

pub const KEPT_RUNS: usize = 50;
const KEPT_BYTES: u64 = 256 << 20;
const EXTENSION: &str = ".journal";

pub struct JournalStore {
    pub folder: PathBuf,
}

impl JournalStore {
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    /// The logs that hold a change, newest first, each read when it is reached.
    pub fn logs(&self) -> Result<impl Iterator<Item = Result<RunLog>>> {
        let numbers = self.numbers()?.into_iter();
        Ok(numbers.filter_map(|number| self.read(number).transpose()))
    }

    pub fn read(&self, number: u64) -> Result<Option<RunLog>> {
        RunLog::read(&self.path(number), number.to_string(), None)
    }

    /// Opens a log to add to it. Unless it `waits`, fails while the log's run is alive.
    pub fn claim(&self, id: &str, waits: bool) -> Result<RunLog> {
        let path = self.path(id.parse()?);
        let lock = Locked::options().open(&path).and_then(|file| {
            if waits {
                Locked::wait_for(file).map(Some)
            } else {
                Locked::take(file)
            }
        });
        let lock = lock
            .with_context(|| format!("cannot open the journal {}", path.display()))?
            .context("the last run has not ended; wait for it, or stop it")?;
        RunLog::read(&path, id.into(), Some(lock))?
            .with_context(|| format!("run {id} is no longer in the journal"))
    }

    pub fn new_log(&self, goal: &str) -> Result<RunLog> {
        create_synced_folder(&self.folder)?;
        // Conversations name their runs, so a number is not used again after its log was deleted.
        let counter = self.folder.join("last-run");
        let last = fs::read_to_string(&counter)
            .ok()
            .and_then(|text| text.trim().parse().ok());
        let mut number = self.numbers()?.first().copied().max(last).unwrap_or(0);
        loop {
            number = number.wrapping_add(1);
            let path = self.path(number);
            let created = Locked::options().create_new(true).open(&path);
            match created.and_then(Locked::wait_for) {
                // Runs that do not write share no lock, so two can reach for one number.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => {
                    let cannot = || format!("cannot write the journal {}", path.display());
                    let file = file.with_context(cannot)?;
                    let counter = Locked::options().create(true).open(&counter);
                    let _ = counter.and_then(|mut counter| writeln!(counter, "{number}"));
                    return Ok(RunLog::begin(&path, number.to_string(), file, goal));
                }
            }
        }
    }

    /// The time at which each log was last appended to.
    pub fn times(&self) -> Vec<(u64, SystemTime)> {
        let time = |number| Some((number, self.path(number).metadata().ok()?.modified().ok()?));
        let numbers = self.numbers().unwrap_or_default().into_iter();
        numbers.filter_map(time).collect()
    }

    /// Drops the oldest logs. The newest and the `spared` ones always stay, and a failure costs only space.
    pub fn prune(&self, spared: &[String]) {
        let mut bytes = 0;
        for (newer, number) in self.numbers().unwrap_or_default().into_iter().enumerate() {
            let path = self.path(number);
            bytes += path.metadata().map_or(0, |metadata| metadata.len());
            if (newer >= KEPT_RUNS || (newer > 0 && bytes > KEPT_BYTES))
                && !spared.contains(&number.to_string())
                && let Ok(Some(_unused)) = File::open(&path).and_then(Locked::take)
            {
                let _ = fs::remove_file(path.with_extension("diff"));
                let _ = fs::remove_file(path);
            }
        }
    }

    /// Puts a content where its owner can get at it. These copies are never pruned.
    pub fn save_copy(&self, subfolder: &str, path: &RawPath, bytes: &[u8]) -> Result<PathBuf> {
        let copy = self.folder.join("saved").join(subfolder);
        let copy = copy.join(OsStr::from_bytes(&path.0));
        save(&copy, bytes).with_context(|| format!("cannot save {path} as {}", copy.display()))?;
        Ok(copy)
    }

    /// Keeps a crashed run's diff for as long as its log. Recovery does not depend on it.
    pub fn save_attempt(&self, id: &str, diff: &[u8]) -> Option<PathBuf> {
        let path = self.path(id.parse().ok()?).with_extension("diff");
        save(&path, diff).ok().map(|()| path)
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:06}{EXTENSION}"))
    }

    /// The numbers of the logs, newest first.
    fn numbers(&self) -> Result<Vec<u64>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let number = |entry: fs::DirEntry| {
            let name = entry.file_name();
            name.to_str()?.strip_suffix(EXTENSION)?.parse().ok()
        };
        let mut numbers: Vec<u64> = entries.flatten().filter_map(number).collect();
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        Ok(numbers)
    }
}

fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private_dir)?;
    let mut file = Locked::options().create(true).truncate(true).open(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}
