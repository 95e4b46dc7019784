//! A command's own view of the mounts, and of the network when it gets a private one.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{getegid, geteuid};

use super::{SandboxPaths, checked, overlay};
use crate::effects::platform::{Cover, Overlay};

/// The way in which a process gets the right to mount.
#[derive(Clone, Copy)]
pub(super) enum Route {
    /// Root has the right already.
    Direct,
    UserNamespace,
}

impl Route {
    /// The route that works here, found by trying it once in a child. `network` says whether the
    /// command stays in ours.
    pub(super) fn detect(allowed: &SandboxPaths, network: bool) -> Option<Self> {
        static WORKS: [[OnceLock<bool>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
        let works = |route: Self| {
            let known = &WORKS[route as usize][usize::from(network)];
            known
                .get_or_init(|| route.try_out(network).is_ok())
                .then_some(route)
        };
        if !geteuid().is_root() {
            return works(Self::UserNamespace);
        }
        // Inside a user namespace, root could no longer write to a checkout of another user.
        let is_own = || fs::metadata(&allowed.repository).is_ok_and(|metadata| metadata.uid() == 0);
        works(Self::Direct).or_else(|| is_own().then(|| works(Self::UserNamespace))?)
    }

    /// Some systems grant the namespace and then refuse to mount in it, so this mounts too.
    fn try_out(self, network: bool) -> io::Result<()> {
        self.try_mount(network, (Mount::ReadOnly, c"/proc".into()))
    }

    pub(super) fn try_overlay(self, overlay: &Overlay) -> io::Result<()> {
        self.try_mount(true, self.mount_of(overlay)?)
    }

    fn mount_of(self, overlay: &Overlay) -> io::Result<(Mount, CString)> {
        let options = overlay::prepare(overlay, matches!(self, Self::UserNamespace))?;
        Ok((Mount::Overlay(options), c_path(&overlay.lower)?))
    }

    fn try_mount(self, network: bool, mount: (Mount, CString)) -> io::Result<()> {
        let trial = Namespaces::new(self, network, vec![mount], c"/".into());
        let mut child = Command::new("/");
        // SAFETY: the child makes system calls only, and exits before it would run anything.
        unsafe { child.pre_exec(move || trial.enter().map(|()| libc::_exit(0))) };
        let succeeded = child.status()?.success();
        if succeeded {
            Ok(())
        } else {
            Err(io::ErrorKind::Unsupported.into())
        }
    }
}

/// The steps into a command's namespaces.
pub(super) struct Namespaces {
    /// The files to write, with their contents, so that the user keeps their identity in a user
    /// namespace.
    identity: Vec<(&'static CStr, String)>,
    network: bool,
    mounts: Vec<(Mount, CString)>,
    directory: CString,
}

enum Mount {
    /// An overlay with these options.
    Overlay(CString),
    /// A mount point cannot be renamed, so what lies below cannot be swapped for a copy.
    Pin,
    ReadOnly,
    EmptyFolder,
    EmptyFile,
    /// Shows this file, or one that cannot be opened, in place of one that may be gone by now.
    Cover(Option<CString>),
}

impl Namespaces {
    pub(super) fn prepare(
        route: Route,
        allowed: &SandboxPaths,
        network: bool,
        directory: &Path,
    ) -> io::Result<Self> {
        let hidden: BTreeSet<&Path> = allowed
            .hidden
            .iter()
            .map(PathBuf::as_path)
            .filter(|path| path.exists())
            .collect();
        let is_outermost = |path: &&Path| {
            !path
                .ancestors()
                .skip(1)
                .any(|parent| hidden.contains(parent))
        };
        let covered: Vec<&Path> = hidden.iter().copied().filter(is_outermost).collect();
        let read_only = || allowed.read_only.iter().map(PathBuf::as_path);
        let movable: BTreeSet<&Path> = (covered.iter().copied().chain(read_only()))
            .flat_map(|path| path.ancestors().skip(1))
            .filter(|folder| {
                folder
                    .parent()
                    .is_some_and(|parent| allowed.is_below_writable(parent))
            })
            .collect();
        let terminals = terminals();

        let cover = |path: &Path| {
            if path.is_dir() {
                Mount::EmptyFolder
            } else {
                Mount::EmptyFile
            }
        };
        let mut mounts: Vec<_> = (movable.into_iter().map(|folder| (Mount::Pin, folder)))
            .chain(read_only().map(|path| (Mount::ReadOnly, path)))
            .chain(covered.into_iter().map(|path| (cover(path), path)))
            .chain(
                terminals
                    .iter()
                    .map(|path| (Mount::EmptyFile, path.as_path())),
            )
            .map(|(mount, path)| Ok((mount, c_path(path)?)))
            .collect::<io::Result<_>>()?;
        // The overlay comes first, since it would hide the mounts below it.
        if let Some(overlay) = &allowed.overlay {
            mounts.insert(0, route.mount_of(overlay)?);
        }
        for Cover { file, stand_in } in &allowed.covers {
            let stand_in = stand_in.as_deref().map(c_path).transpose()?;
            mounts.push((Mount::Cover(stand_in), c_path(file)?));
        }
        Ok(Self::new(route, network, mounts, c_path(directory)?))
    }

    fn new(route: Route, network: bool, mounts: Vec<(Mount, CString)>, directory: CString) -> Self {
        let identity = match route {
            Route::Direct => Vec::new(),
            Route::UserNamespace => vec![
                (c"/proc/self/setgroups", "deny".to_owned()),
                (
                    c"/proc/self/gid_map",
                    format!("{0} {0} 1", getegid().as_raw()),
                ),
                (
                    c"/proc/self/uid_map",
                    format!("{0} {0} 1", geteuid().as_raw()),
                ),
            ],
        };
        Self {
            identity,
            network,
            mounts,
            directory,
        }
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        let user = if self.identity.is_empty() {
            0
        } else {
            libc::CLONE_NEWUSER
        };
        let network = if self.network { 0 } else { libc::CLONE_NEWNET };
        // SAFETY: none of these flags touches the descriptor table.
        checked(unsafe { libc::unshare(libc::CLONE_NEWNS | user | network) })?;
        for (file, line) in &self.identity {
            let file = rustix::fs::open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, line.as_bytes())?;
        }
        // Without this, root's mounts would show up outside the namespace too.
        mount::mount_change(
            c"/",
            MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
        )?;
        for (mount, path) in &self.mounts {
            mount.place(path)?;
        }
        if !self.network {
            raise_loopback()?;
        }
        // The working folder still points below the new mounts.
        Ok(rustix::process::chdir(self.directory.as_c_str())?)
    }
}

impl Mount {
    fn place(&self, path: &CStr) -> io::Result<()> {
        match self {
            Self::Overlay(options) => overlay::mount_at(path, options)?,
            Self::Pin => mount::mount_bind_recursive(path, path)?,
            Self::ReadOnly => {
                mount::mount_bind_recursive(path, path)?;
                set_attribute(path, libc::MOUNT_ATTR_RDONLY)?;
            }
            Self::EmptyFolder => {
                mount::mount(c"tmpfs", path, c"tmpfs", MountFlags::RDONLY, c"mode=500")?
            }
            Self::EmptyFile => mount::mount_bind(c"/dev/null", path)?,
            Self::Cover(_) if matches!(rustix::fs::stat(path), Err(Errno::NOENT)) => {}
            Self::Cover(None) => {
                Self::EmptyFile.place(path)?;
                set_attribute(path, libc::MOUNT_ATTR_NODEV)?;
            }
            Self::Cover(Some(stand_in)) => {
                mount::mount_bind(stand_in.as_c_str(), path)?;
                set_attribute(path, libc::MOUNT_ATTR_RDONLY)?;
            }
        }
        Ok(())
    }
}

/// A remount would have to repeat every flag that the namespace has locked; this call need not.
fn set_attribute(path: &CStr, attribute: u64) -> io::Result<()> {
    let change = libc::mount_attr {
        attr_set: attribute,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (call, size) = (libc::SYS_mount_setattr, size_of_val(&change));
    // SAFETY: both pointers outlive the call, and `size` is that of `change`.
    checked(unsafe {
        libc::syscall(
            call,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const change,
            size,
        )
    })
}

/// Brings up the loopback interface, so that tests which talk to their own server work with the
/// network off.
fn raise_loopback() -> io::Result<()> {
    // SAFETY: the descriptor is new and ours, all zeroes is a valid request, and it outlives the call.
    unsafe {
        let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0);
        checked(socket)?;
        let socket = OwnedFd::from_raw_fd(socket);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        checked(libc::ioctl(
            socket.as_raw_fd(),
            libc::SIOCSIFFLAGS as _,
            &raw const request,
        ))
    }
}

/// The terminals that we are attached to. A command may open new ones, but not write to these.
fn terminals() -> BTreeSet<PathBuf> {
    (0..=2)
        .filter_map(|descriptor| fs::read_link(format!("/proc/self/fd/{descriptor}")).ok())
        .filter(|path| path.starts_with("/dev/pts") && path.exists())
        .collect()
}

pub(super) fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
