//! Everything that depends on the operating system. `linux` and `macos` offer the same items, and
//! the other modules hold what both share.
//!
//! A [`SandboxPaths`] says what a command may touch, a [`Confinement`] is that made ready for
//! this kernel, and a [`ProcessTree`] is a running command with all that it starts. A
//! [`WriteObserver`] hears of its writes, and a [`Gateway`] decides on its connections.

mod background;
mod connections;
mod gaps;
mod keeper;
mod locations;
mod process_tree;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod user;
mod writes;

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "macos.rs"]
mod system;

use std::path::{Path, PathBuf};

pub use system::{Caller, Confinement, Facilities, can_listen, has_no_writer, hide_in_overlay};

pub use background::Foreground;
pub use connections::{Connections, Gateway, OwnSockets, Refusal, Refusals, Transport};
pub use gaps::{Gap, GapKind};
pub use locations::LOCATIONS;
pub use process_tree::{Activity, Pipe, ProcessTree, is_executable};
pub use user::{create_private_dir, has_piped_input, is_private, read_answer};
pub use writes::{FileWrite, Observer, WriteKind, WriteObserver};

/// What a command may touch. Paths are canonical. What no field names may be read, not written.
#[derive(Debug, Default)]
pub struct SandboxPaths {
    pub repository: PathBuf,
    pub writable: Vec<PathBuf>,
    /// Paths that cannot be written, even below a writable folder.
    pub read_only: Vec<PathBuf>,
    /// Paths that can be neither read nor written, even below a writable folder.
    pub hidden: Vec<PathBuf>,
    /// Folders that cannot be read, apart from what is `readable` or `writable` in them.
    pub closed: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// Folders in which all names can be listed, even in closed places.
    pub listable: Vec<PathBuf>,
    /// Files that read as something else or not at all, and cannot be changed.
    pub covers: Vec<Cover>,
    /// The user's Unix sockets that are open.
    pub sockets: Vec<PathBuf>,
    pub network: Network,
    /// The overlay that the command sees in place of the repository.
    pub overlay: Option<Overlay>,
}

impl SandboxPaths {
    pub fn is_below_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Network {
    Open,
    /// This machine, and what the [`Gateway`] allows.
    #[default]
    Restricted,
    Closed,
}

/// A private view of the folder `lower`. What `upper` holds hides what is there, and all writes go
/// to `upper`.
#[derive(Clone, Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Overlay {
    pub lower: PathBuf,
    pub upper: PathBuf,
    /// A scratch folder for the kernel, on the same file system as `upper`.
    pub work: PathBuf,
}

#[derive(Debug)]
pub struct Cover {
    pub file: PathBuf,
    /// The file that is read instead. Without one, the covered file cannot be opened.
    pub stand_in: Option<PathBuf>,
}
