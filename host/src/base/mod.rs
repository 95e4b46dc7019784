//! Utilities for every layer: paths, cancellation, text and stored JSON.

mod cancel;
pub mod decoding;
pub mod error_lines;
pub mod escapes;
mod git_folders;
pub mod hosts;
mod paths;
pub mod stored;
mod wording;
mod workspace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cancel::Cancel;
pub use git_folders::GitFolders;
pub use paths::{RepoPath, WorkspacePath, normalized};
pub use wording::{counted, duration, first_few};
pub use workspace::{CONFIG_NAMES, Workspace};

/// Poisoning is ignored: a release build aborts on a panic, so no lock outlives one.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
