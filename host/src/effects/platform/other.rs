//! Unix systems other than Linux: no sandbox, no listener for writes, and no way to find a detached process.

use std::io;
use std::path::Path;

use super::{Connections, Gap, GapKind, Observer, Overlay, SandboxPaths};

/// The parts of the sandbox that this system offers, which is none.
#[derive(Clone, Copy)]
pub struct Facilities;

impl Facilities {
    pub fn detect(_policy: &SandboxPaths) -> Facilities {
        Facilities
    }

    pub fn can_mount(self, _overlay: &Overlay) -> bool {
        false
    }

    pub fn can_confine() -> bool {
        false
    }

    pub fn has_listener(self) -> bool {
        false
    }

    pub fn has_mounts(self) -> bool {
        false
    }

    pub fn answers_look_ups(self) -> bool {
        true
    }

    /// The parts of the sandbox that this system cannot enforce.
    pub fn gaps(self, _policy: &SandboxPaths) -> Vec<Gap> {
        vec![Gap {
            kind: GapKind::Files,
            effect: "commands are not confined, and one that detaches outlives the run".to_owned(),
            remedy: "Use a Linux virtual machine.",
            is_serious: true,
        }]
    }
}

/// Confines nothing.
pub struct Confinement;

impl Confinement {
    pub fn observing(_observer: Option<Observer>) -> io::Result<Confinement> {
        Ok(Confinement)
    }

    pub fn prepare(
        _policy: &SandboxPaths,
        _facilities: Facilities,
        _directory: &Path,
        _connections: Connections,
        _observer: Option<Observer>,
    ) -> io::Result<Confinement> {
        Ok(Confinement)
    }

    pub(super) fn serve(&self) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn adopt_orphans() {}

pub(super) fn die_with_parent() {}

pub(super) fn kill_children() {}

pub(super) unsafe fn close_all_but_stdin() -> bool {
    false
}

/// No value exists, since no write is ever heard.
#[derive(Clone, Copy)]
pub enum Caller {}

impl Caller {
    pub fn is_git(&self) -> bool {
        match *self {}
    }

    pub fn has_returned(&self) -> bool {
        match *self {}
    }
}

pub fn can_listen() -> bool {
    false
}

pub fn has_no_writer(_file: &std::fs::File) -> bool {
    false
}

pub fn hide_in_overlay(_path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

impl Overlay {
    pub fn clear_work_folder(&self) {}
}

/// No other process can be looked into here. A person's pipeline ends at their terminal, and an
/// editor's pipes do not.
pub fn is_fed_by_pipeline(_inode: u64) -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stderr())
}
