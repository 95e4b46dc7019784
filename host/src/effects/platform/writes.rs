//! What the host is told about a command's writes before they happen.

use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::Errno;

use super::Caller;

pub type Observer = Arc<dyn WriteObserver>;

/// The methods run on a thread of the listener, and the command's calls wait for them.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub trait WriteObserver: Send + Sync {
    /// An error refuses the call.
    fn before(&self, write: &FileWrite, caller: &Caller) -> Result<(), Errno>;

    /// Reports a call whose paths could not be read. It has been let through.
    fn missed(&self);

    /// Is called after calls, and then every few milliseconds for as long as it returns true.
    fn catch_up(&self) -> bool;
}

/// One system call that may change a path.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct FileWrite {
    pub kind: WriteKind,
    /// The absolute path, with the links that the call follows resolved.
    pub path: PathBuf,
    /// The old path of a rename, or the existing path of a hard link.
    pub source: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum WriteKind {
    /// The file is opened for writing, and may stay open.
    Open,
    Truncate,
    Remove,
    Rename,
    Link,
    /// A folder is made, or a mode or an owner is set. No content is lost.
    Other,
}
