//! File locks. The kernel holds them, so a dead process holds none.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::ops::Deref;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

/// A file that nobody else has locked.
pub struct Locked(File);

/// The content of the writer's lock file, which only serves to name the holder.
#[derive(Serialize, Deserialize)]
struct Holder {
    format: u32,
    pid: u32,
    goal: String,
}

impl Locked {
    /// The options for reading and writing a file that only the user can read.
    pub fn options() -> OpenOptions {
        let mut options = File::options();
        options.read(true).write(true).mode(0o600);
        options
    }

    /// Returns `None` while someone else holds the lock.
    pub fn take(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn wait_for(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }

    /// The lock that lets one writer into a repository.
    pub(super) fn as_writer(path: &Path, goal: &str) -> Result<Self> {
        let taken = Self::options().create(true).open(path).and_then(Self::take);
        let Some(lock) = taken.with_context(|| format!("cannot lock {}", path.display()))? else {
            bail!(
                "another run is writing to this repository{}; wait for it to end, stop it, or work \
                 beside it with --worktree NAME",
                describe_holder(path).unwrap_or_default()
            );
        };
        let holder = serde_json::to_vec(&Holder {
            format: 1,
            pid: std::process::id(),
            goal: goal.chars().take(200).collect(),
        })?;
        // A full disk must not stand in the way of an undo.
        let _ = lock
            .write_all_at(&holder, 0)
            .and_then(|()| lock.set_len(holder.len() as u64));
        Ok(lock)
    }
}

impl Deref for Locked {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Locked {
    /// Closing is not enough while a child that is about to `exec` shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn describe_holder(path: &Path) -> Option<String> {
    let Holder { pid, goal, .. } = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    Some(format!(" (pid {pid}, goal {goal:?})"))
}
