//! One writer to a repository. The kernel holds the lock, so a dead process holds none.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

pub struct Lock(File);

/// The lock file's content, which only serves to name the holder.
#[derive(Serialize, Deserialize)]
struct Holder {
    format: u32,
    pid: u32,
    goal: String,
}

impl Lock {
    pub fn take(path: &Path, goal: &str) -> Result<Lock> {
        let cannot_lock = || format!("cannot lock {}", path.display());
        let mut options = File::options();
        let file = options
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(path)
            .with_context(cannot_lock)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(
                "another run is writing to this repository{}; wait for it to end, or stop it",
                describe_holder(path).unwrap_or_default()
            ),
            Err(TryLockError::Error(error)) => return Err(error).with_context(cannot_lock),
        }
        let holder = serde_json::to_vec(&Holder {
            format: 1,
            pid: std::process::id(),
            goal: goal.chars().take(200).collect(),
        })?;
        // A full disk must not stand in the way of an undo.
        _ = file
            .write_all_at(&holder, 0)
            .and_then(|()| file.set_len(holder.len() as u64));
        Ok(Lock(file))
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child that is about to `exec` shares the descriptor.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

fn describe_holder(path: &Path) -> Option<String> {
    let Holder { pid, goal, .. } = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    Some(format!(" (pid {pid}, goal {goal:?})"))
}
