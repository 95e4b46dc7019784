//! What this kernel cannot enforce, and what would close each gap.

use super::{Facilities, children};
use crate::effects::platform::{Gap, GapKind, Network, SandboxPaths};

pub(super) const FIRST_LANDLOCK_WITH_TRUNCATE: i32 = 3;
const FIRST_LANDLOCK_WITH_SIGNALS: i32 = 6;
const FIRST_LANDLOCK_WITH_SOCKET_PATHS: i32 = 9;

const ALLOW_NAMESPACES: &str = "Allow user namespaces: on Ubuntu with `sudo sysctl \
    kernel.apparmor_restrict_unprivileged_userns=0` or the AppArmor profile in the manual, in Docker \
    with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`.";

impl Facilities {
    /// The parts of `allowed` that these facilities cannot enforce.
    pub fn gaps(self, allowed: &SandboxPaths) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let mut add = |kind, is_serious, effect: &str, remedy| {
            gaps.push(Gap {
                kind,
                effect: effect.to_owned(),
                remedy,
                is_serious,
            });
        };
        let lacks = |first| self.landlock.is_some_and(|version| version < first);
        if self.landlock.is_none() {
            let effect = "commands can read and write whatever you can";
            let remedy = "Use Linux 5.19 or later with `landlock` in its `lsm=` parameter.";
            add(GapKind::Files, true, effect, remedy);
        }
        if lacks(FIRST_LANDLOCK_WITH_TRUNCATE) {
            let effect = "commands can empty files that they may not write";
            add(GapKind::Truncate, true, effect, "Use Linux 6.2 or later.");
        }
        if lacks(FIRST_LANDLOCK_WITH_SIGNALS) {
            let effect = "commands can signal your other processes";
            add(GapKind::Signals, false, effect, "Use Linux 6.12 or later.");
        }
        if self.namespaces.is_none() {
            let exposed = (allowed.hidden.iter())
                .filter(|path| path.exists() && allowed.is_below_writable(path));
            for path in exposed {
                let effect = format!("commands can read {}", path.display());
                add(GapKind::Mounts, true, &effect, ALLOW_NAMESPACES);
            }
            let effect = if self.listener {
                "a program that races the check on its paths can write to .git and read the repository's private keys"
            } else {
                "commands can write to .git and read the repository's private keys"
            };
            add(GapKind::Mounts, !self.listener, effect, ALLOW_NAMESPACES);
        }
        let is_restricted = allowed.network == Network::Restricted;
        if !self.seccomp {
            let is_open = allowed.network != Network::Open && self.namespaces.is_none();
            let effect = if is_open {
                "commands reach any host and any socket of yours"
            } else {
                "system calls are not filtered"
            };
            add(GapKind::Calls, true, effect, "Use a kernel with seccomp.");
        } else if !self.listener {
            let network = match self.namespaces {
                _ if !is_restricted => "",
                Some(_) => ", and have a loopback of their own",
                None => ", and have no network unless sandbox.network is true",
            };
            let place = if lacks(FIRST_LANDLOCK_WITH_SOCKET_PATHS) {
                ""
            } else {
                " in the temporary folder"
            };
            let remedy = "Run brass-agent under no other seccomp listener, with kernel.yama.ptrace_scope below 2.";
            add(
                GapKind::Listener,
                true,
                &format!("commands reach your sockets{place}{network}"),
                remedy,
            );
        } else if !self.takes_descriptors {
            let effect = "a program that races the check on its addresses can reach your sockets and send data out";
            let remedy = "Allow `pidfd_getfd`: in Docker with `--cap-add SYS_PTRACE`.";
            add(GapKind::Races, false, effect, remedy);
        }
        if !children::can_list() {
            let effect = "a process that detaches outlives its command";
            add(
                GapKind::Detached,
                true,
                effect,
                "Use a kernel with CONFIG_PROC_CHILDREN.",
            );
        }
        gaps
    }
}
