//! Makes every change to the repository reversible, even after `kill -9`.
//!
//! Each run that changes a file has a `log`, which it writes through a [`Recording`]: a patch goes
//! in, synced, before it touches a file, and a command's changes once they are seen. A run that ends
//! normally is marked as settled. The [`Writer`] takes back the patches of a crashed run, which has
//! no such mark, and undoes and redoes settled runs.
//!
//! Rollback, recovery, undo and redo are one operation, a `plan`. It looks only at what is on disk
//! and in the log, so it can be interrupted and repeated at any point.

mod content;
mod disk;
mod folders;
mod ledger;
mod lock;
mod log;
mod moves;
mod plan;
mod record;
mod recording;
mod report;
mod store;
#[cfg(test)]
pub mod tests;
mod version;
mod writer;

use std::path::Path;

use anyhow::Result;

pub use content::Content;
pub use disk::{Disk, DiskEntry, is_staged};
pub use folders::{create_synced_folder, sync_folder};
pub use ledger::RecordedChange;
pub use lock::Locked;
pub use log::Source;
pub use moves::make_moves;
pub use record::{Cause, Step};
pub use recording::{LogTimes, Recording, SavedChanges};
pub use report::{PastRun, Restored, RunState};
pub use version::{EntryKind, FILE_LIMIT, FileEntry, FileMode, RawPath, Version, folders_of};
pub use writer::{UndoDirection, UndoPlan, Writer};

/// The runs that changed a repository's files, newest first. Takes no lock.
pub fn history(folder: &Path) -> Result<Vec<PastRun>> {
    let store = store::JournalStore::at(folder);
    store.logs()?.map(|log| Ok(log?.summary())).collect()
}

/// Marks a point between two effects on the disk. Tests stop or fail a write at each in turn.
pub fn step() -> std::io::Result<()> {
    #[cfg(test)]
    tests::fault::strike()?;
    Ok(())
}
