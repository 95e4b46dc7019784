//! The Linux sandbox, in layers that each do what the others cannot:
//!
//! - [`files`]: Landlock grants reading and writing by folder.
//! - [`namespaces`]: mounts take paths out of a granted folder; a private network replaces ours.
//! - [`calls`]: seccomp and the loss of root's powers keep a command from undoing either.
//!
//! All is prepared in our own process, so that entering it after the fork needs system calls only.

mod caller;
mod calls;
mod children;
mod files;
mod listener;
mod namespaces;
mod overlay;
mod write_calls;

use std::ffi::CString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use seccompiler::BpfProgram;

pub(super) use children::{adopt_orphans, close_all_but_stdin, die_with_parent, kill_children};

pub use caller::{Caller, has_no_writer};
pub use listener::can_hear_writes;
pub(super) use listener::prepare_listener;
pub use overlay::hide_in_overlay;

use super::{Overlay, SandboxPaths};
use namespaces::{Namespaces, Route};

/// A [`SandboxPaths`] made ready for a child to enter.
pub struct Confinement {
    namespaces: Option<Namespaces>,
    ruleset: Option<OwnedFd>,
    /// The folder of an overlay, which needs its Landlock rule once it is mounted.
    overlaid: Option<CString>,
    filter: Option<BpfProgram>,
}

impl Confinement {
    pub fn prepare(
        allowed: &SandboxPaths,
        facilities: Facilities,
        directory: &Path,
    ) -> io::Result<Self> {
        let network = match (allowed.network, facilities.namespaces) {
            (true, _) => calls::Network::Open,
            (false, Some(_)) => calls::Network::Private,
            (false, None) => calls::Network::Closed,
        };
        let namespaces = facilities
            .namespaces
            .map(|route| Namespaces::prepare(route, allowed, directory));
        // Without its mount, the command would write to the real files.
        if allowed.overlay.is_some() && namespaces.is_none() {
            return Err(io::Error::other("no overlay can be mounted here"));
        }
        Ok(Self {
            overlaid: allowed
                .overlay
                .as_ref()
                .map(|it| namespaces::c_path(&it.lower))
                .transpose()?,
            namespaces: namespaces.transpose()?,
            ruleset: facilities
                .landlock
                .map(|_| files::ruleset(allowed))
                .transpose()?,
            filter: facilities
                .seccomp
                .then(|| calls::filter(network))
                .transpose()?,
        })
    }

    /// Confines the calling process for good. Landlock forbids mounting, so the order matters.
    pub(super) fn enter(&self) -> io::Result<()> {
        if let Some(namespaces) = &self.namespaces {
            namespaces.enter()?;
        }
        calls::drop_privileges()?;
        if let Some(ruleset) = &self.ruleset {
            self.overlaid
                .as_ref()
                .map_or(Ok(()), |folder| files::grant(ruleset, folder))?;
            files::restrict(ruleset)?;
        }
        self.filter.as_ref().map_or(Ok(()), calls::restrict)
    }
}

/// The parts of the sandbox that this kernel offers to this user.
#[derive(Clone, Copy)]
pub struct Facilities {
    /// Landlock's version, if it is usable.
    landlock: Option<i32>,
    namespaces: Option<Route>,
    seccomp: bool,
}

impl Facilities {
    pub fn detect(allowed: &SandboxPaths) -> Self {
        Self {
            landlock: files::usable_version(),
            namespaces: Route::detect(allowed),
            seccomp: calls::is_available(),
        }
    }

    /// Landlock cannot take a file out of a folder that it grants, so this needs a mount.
    pub fn can_cover_files(self) -> bool {
        self.namespaces.is_some()
    }

    /// Tries the mount, since not every file system takes part in an overlay.
    pub fn can_mount(self, overlay: &Overlay) -> bool {
        !overlay::holds_mount(&overlay.lower)
            && self
                .namespaces
                .is_some_and(|route| route.try_overlay(overlay).is_ok())
    }

    /// The parts of `allowed` that these facilities cannot enforce.
    pub fn gaps(self, allowed: &SandboxPaths) -> Vec<String> {
        let mut gaps = files::gaps(self.landlock, allowed);
        if self.namespaces.is_none() {
            if allowed
                .read_only
                .iter()
                .any(|path| allowed.is_below_writable(path))
            {
                gaps.push(
                    ".git is not read-only, so a change to its config or hooks may only be reported (user namespaces are off)"
                        .to_owned(),
                );
            }
            let is_exposed = |path: &&PathBuf| {
                path.exists() && (self.landlock.is_none() || allowed.is_below_writable(path))
            };
            let exposed: Vec<_> = allowed
                .hidden
                .iter()
                .filter(is_exposed)
                .map(|path| path.to_string_lossy())
                .collect();
            if !exposed.is_empty() {
                gaps.push(format!(
                    "commands can reach {} (user namespaces are off)",
                    exposed.join(", ")
                ));
            }
        }
        if !self.seccomp {
            let is_network_open = !allowed.network && self.namespaces.is_none();
            let consequence = if is_network_open {
                ", and the network stays on"
            } else {
                ""
            };
            gaps.push(format!(
                "system calls are not filtered{consequence} (seccomp is off)"
            ));
        }
        if !children::can_list() {
            gaps.push(
                "a process that detaches outlives its command (/proc lists no children)".to_owned(),
            );
        }
        gaps
    }

    /// These facilities as an ordinary user has them, even when root runs the tests.
    #[cfg(test)]
    pub fn through_user_namespace(self) -> Self {
        Self {
            namespaces: Some(Route::UserNamespace),
            ..self
        }
    }

    /// These facilities as they are reported on an older kernel.
    #[cfg(test)]
    pub fn with_landlock_version(self, version: i32) -> Self {
        Self {
            landlock: Some(version),
            ..self
        }
    }

    /// These facilities as on a system with user namespaces turned off.
    #[cfg(test)]
    pub fn without_namespaces(self) -> Self {
        Self {
            namespaces: None,
            ..self
        }
    }
}

impl SandboxPaths {
    fn is_below_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }
}

/// The outcome of a raw system call.
fn checked(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
