//! The Linux sandbox, in layers that each do what the others cannot:
//!
//! - [`files`]: Landlock grants reading and writing by folder.
//! - [`namespaces`]: mounts take paths out of a granted folder; a private network replaces ours.
//! - [`listener`]: the host answers for sockets, and for single files where there are no mounts.
//! - [`calls`]: seccomp and the loss of root's powers keep a command from undoing any of that.
//!
//! All is prepared in our own process, so that entering it after the fork needs system calls only.

mod calls;
mod children;
mod descriptors;
mod files;
mod gaps;
mod listener;
mod namespaces;
mod overlay;
mod pipeline;

use std::ffi::CString;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use seccompiler::BpfProgram;

pub(super) use children::{adopt_orphans, close_all_but_stdin, die_with_parent, kill_children};

pub use listener::{Caller, can_listen, has_no_writer};
pub use overlay::hide_in_overlay;
pub use pipeline::is_fed_by_pipeline;

use super::{Connections, Gateway, Network, Observer, Overlay, SandboxPaths};
use descriptors::DescriptorChannel;
use listener::{FileGuard, Handlers, Listener, SocketGuard};
use namespaces::{Namespaces, Route};

/// All that a child enters before it becomes the command. It must outlive the command.
#[derive(Default)]
pub struct Confinement {
    namespaces: Option<Namespaces>,
    /// The proxy of a command in a private network, whose port the child has to open.
    proxy: Option<(Arc<dyn Gateway>, u16, DescriptorChannel)>,
    files: Option<files::FileRules>,
    /// The folder of an overlay, which needs its Landlock rule once it is mounted.
    overlaid: Option<CString>,
    filter: Option<BpfProgram>,
    listener: Option<Listener>,
    is_sandbox: bool,
}

impl Confinement {
    /// Confines nothing, and tells `observer` of each write.
    pub fn observing(observer: Option<Observer>) -> io::Result<Self> {
        Ok(Self {
            listener: Listener::prepare(Handlers {
                observer,
                ..Handlers::default()
            })?,
            ..Self::default()
        })
    }

    pub fn prepare(
        allowed: &SandboxPaths,
        facilities: Facilities,
        directory: &Path,
        connections: Connections,
        observer: Option<Observer>,
    ) -> io::Result<Self> {
        let Facilities {
            landlock,
            namespaces: route,
            seccomp,
            listener,
            takes_descriptors,
        } = facilities;
        let shares_network = shares_network(allowed.network, listener);
        let sockets = match allowed.network {
            Network::Open => calls::Sockets::Any,
            _ if shares_network || route.is_some() => calls::Sockets::Internet,
            _ => calls::Sockets::None,
        };
        // Without its mount, the command would write to the real files.
        if allowed.overlay.is_some() && route.is_none() {
            return Err(io::Error::other("no overlay can be mounted here"));
        }
        let proxy = (connections.gateway.clone())
            .filter(|_| !shares_network && route.is_some())
            .and_then(|gateway| Some((gateway.proxy_port()?, gateway)))
            .map(|(port, gateway)| {
                DescriptorChannel::new().map(|channel| (gateway, port, channel))
            });
        let handlers = Handlers {
            observer,
            files: (listener && route.is_none())
                .then(|| FileGuard::new(allowed))
                .flatten(),
            sockets: listener.then(|| SocketGuard::new(allowed, connections, takes_descriptors)),
        };
        Ok(Self {
            namespaces: route
                .map(|it| Namespaces::prepare(it, allowed, shares_network, directory))
                .transpose()?,
            proxy: proxy.transpose()?,
            files: landlock
                .map(|_| files::rules(allowed, !listener))
                .transpose()?,
            overlaid: (allowed.overlay.as_ref())
                .map(|it| namespaces::c_path(&it.lower))
                .transpose()?,
            filter: seccomp.then(|| calls::filter(sockets)).transpose()?,
            listener: Listener::prepare(handlers)?,
            is_sandbox: true,
        })
    }

    /// The child confines itself, so the command starts as it is.
    pub(super) fn for_command(self, _command: &std::process::Command) -> io::Result<Self> {
        Ok(self)
    }

    /// Confines the calling process for good. Landlock forbids mounting, so the order matters.
    pub(super) fn enter(&self) -> io::Result<()> {
        self.namespaces.as_ref().map_or(Ok(()), Namespaces::enter)?;
        if let Some((_, port, channel)) = &self.proxy {
            channel.send(TcpListener::bind((Ipv4Addr::LOCALHOST, *port))?.as_fd())?;
        }
        if self.is_sandbox {
            calls::drop_privileges()?;
        }
        if let Some(rules) = &self.files {
            (self.overlaid.as_ref())
                .map_or(Ok(()), |folder| files::grant(&rules.ruleset, folder))?;
            files::restrict(&rules.ruleset)?;
        }
        self.filter.as_ref().map_or(Ok(()), calls::restrict)?;
        self.listener.as_ref().map_or(Ok(()), Listener::enter)
    }

    /// Starts the host's part, once the child has entered.
    pub(super) fn serve(&self) -> io::Result<()> {
        if let Some((gateway, _, channel)) = &self.proxy {
            gateway.serve_proxy(channel.receive()?.into())?;
        }
        self.listener.as_ref().map_or(Ok(()), Listener::start)
    }
}

/// Without a listener, only a private network can restrict a command's.
fn shares_network(network: Network, has_listener: bool) -> bool {
    network == Network::Open || (network == Network::Restricted && has_listener)
}

/// The parts of the sandbox that this kernel offers to this user.
#[derive(Clone, Copy)]
pub struct Facilities {
    /// Landlock's version, if it is usable.
    landlock: Option<i32>,
    namespaces: Option<Route>,
    seccomp: bool,
    listener: bool,
    takes_descriptors: bool,
}

impl Facilities {
    pub fn detect(allowed: &SandboxPaths) -> Self {
        Self::detect_with(allowed, can_listen())
    }

    /// With `listener` false, these are the facilities under another program's listener.
    pub fn detect_with(allowed: &SandboxPaths, listener: bool) -> Self {
        Self {
            landlock: files::usable_version(),
            namespaces: Route::detect(allowed, shares_network(allowed.network, listener)),
            seccomp: calls::is_available(),
            listener,
            takes_descriptors: listener && Caller::can_take_descriptors(),
        }
    }

    /// Whether commands can be kept from the user's files at all.
    pub fn can_confine() -> bool {
        files::usable_version().is_some() && calls::is_available()
    }

    pub fn has_listener(self) -> bool {
        self.listener
    }

    pub fn has_mounts(self) -> bool {
        self.namespaces.is_some()
    }

    /// Whether no command can change a read-only path, even in a race.
    pub fn enforces_read_only(self) -> bool {
        self.has_mounts()
    }

    /// Whether a command's sockets are told from the user's only by the folder that they lie in.
    pub fn opens_sockets_by_folder(self) -> bool {
        false
    }

    /// What Java needs to reach this machine under a restricted network.
    pub fn java_options(self) -> Option<&'static str> {
        None
    }

    /// Whether a program that knows of no proxy reaches the allowed hosts by name. Older C libraries,
    /// and musl, ignore an answer that does not come from the address of their name server.
    pub fn answers_look_ups(self) -> bool {
        self.listener && glibc_version().is_some_and(|version| version >= (2, 34))
    }

    /// Tries the mount, since not every file system takes part in an overlay.
    pub fn can_mount(self, overlay: &Overlay) -> bool {
        !overlay::holds_mount(&overlay.lower)
            && self
                .namespaces
                .is_some_and(|route| route.try_overlay(overlay).is_ok())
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

    /// These facilities as under Docker's default profile.
    #[cfg(test)]
    pub fn in_docker(self) -> Self {
        Self {
            takes_descriptors: false,
            ..self.without_namespaces()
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

/// Returns `None` under another C library.
fn glibc_version() -> Option<(u32, u32)> {
    let mut text = [0_u8; 32];
    const GLIBC_VERSION: libc::c_int = 2;
    // SAFETY: the buffer has the given length.
    unsafe { libc::confstr(GLIBC_VERSION, text.as_mut_ptr().cast(), text.len()) };
    let text = std::ffi::CStr::from_bytes_until_nul(&text)
        .ok()?
        .to_str()
        .ok()?;
    let mut numbers = text.strip_prefix("glibc ")?.split('.').map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}

/// The outcome of a raw system call.
fn checked(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
