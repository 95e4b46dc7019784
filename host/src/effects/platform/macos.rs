//! macOS: Seatbelt confines commands, once it has passed a proof on this machine.
//!
//! There is no listener for writes, no overlay, and no way to find a detached process. So the host
//! compares checkpoints, copies side trees and ends process groups. Any other Unix system gets the
//! same, and fails the proof.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use super::seatbelt::{self, Launch, Profile};
use super::{Connections, Gap, GapKind, Network, Observer, Overlay, SandboxPaths, Transport};

/// It is never looked for on PATH, where a repository could have put another.
pub(super) const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

static PROOF: LazyLock<Result<(), String>> =
    LazyLock::new(|| seatbelt::prove(Path::new(SANDBOX_EXEC)));

/// The parts of the sandbox that this system offers. The proof runs when one is first asked about.
#[derive(Clone, Copy)]
pub struct Facilities;

impl Facilities {
    pub fn detect(_allowed: &SandboxPaths) -> Self {
        Self
    }

    pub fn can_mount(self, _overlay: &Overlay) -> bool {
        false
    }

    pub fn can_confine() -> bool {
        PROOF.is_ok()
    }

    pub fn has_listener(self) -> bool {
        false
    }

    pub fn has_mounts(self) -> bool {
        false
    }

    pub fn enforces_read_only(self) -> bool {
        Self::can_confine()
    }

    pub fn opens_sockets_by_folder(self) -> bool {
        Self::can_confine()
    }

    pub fn answers_look_ups(self) -> bool {
        !Self::can_confine()
    }

    /// Java reaches 127.0.0.1 through an IPv6 address, which Seatbelt does not count as loopback.
    pub fn java_options(self) -> Option<&'static str> {
        Self::can_confine().then_some("-Djava.net.preferIPv4Stack=true")
    }

    /// The parts of `allowed` that this system cannot enforce.
    pub fn gaps(self, allowed: &SandboxPaths) -> Vec<Gap> {
        let gap = |kind, effect: &str| Gap {
            kind,
            effect: effect.to_owned(),
            remedy: "Only Linux closes this gap.",
            is_serious: false,
        };
        let mut gaps = match &*PROOF {
            Ok(()) => vec![gap(
                GapKind::Sockets,
                "commands reach your sockets in the repository, and any that they move there from a writable folder",
            )],
            Err(reason) => vec![Gap {
                kind: GapKind::Files,
                effect: format!("there is no sandbox, because {SANDBOX_EXEC} {reason}"),
                remedy: "Run brass-agent outside any other sandbox, or on Linux.",
                is_serious: true,
            }],
        };
        if Self::can_confine() && allowed.network == Network::Restricted {
            gaps.push(gap(
                GapKind::Network,
                "other machines can reach a command's server, and a program can send data out through the system's certificate checks",
            ));
        }
        gaps.push(gap(
            GapKind::Detached,
            "a process that detaches outlives its command",
        ));
        gaps
    }
}

/// The profile that a command is to start under, if any.
#[derive(Default)]
pub struct Confinement {
    profile: Option<Profile>,
    launch: Option<Launch>,
}

impl Confinement {
    pub fn observing(_observer: Option<Observer>) -> io::Result<Self> {
        Ok(Self::default())
    }

    pub fn prepare(
        allowed: &SandboxPaths,
        _facilities: Facilities,
        _directory: &Path,
        connections: Connections,
        _observer: Option<Observer>,
    ) -> io::Result<Self> {
        // Nobody can be asked while the command runs, so each port is judged beforehand.
        let closed_ports = Vec::from_iter(connections.gateway.iter().flat_map(|gateway| {
            let address = |port| (Ipv4Addr::LOCALHOST, port).into();
            (1..=u16::MAX).filter(move |port| !gateway.is_direct(address(*port), Transport::Tcp))
        }));
        Ok(Self {
            profile: Facilities::can_confine().then(|| Profile::of(allowed, &closed_ports)),
            launch: None,
        })
    }

    pub(super) fn for_command(self, command: &Command) -> io::Result<Self> {
        let launch = |profile| Launch::new(Path::new(SANDBOX_EXEC), profile, command);
        Ok(Self {
            launch: self.profile.as_ref().map(launch).transpose()?,
            ..self
        })
    }

    pub(super) fn serve(&self) -> io::Result<()> {
        Ok(())
    }

    /// With a profile, the calling process becomes `sandbox-exec`, and that becomes the command.
    pub(super) fn enter(&self) -> io::Result<()> {
        self.launch.as_ref().map_or(Ok(()), |it| Err(it.exec()))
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
