//! Makes the kernel look to the binary as that of another machine does.

use std::process::Command;

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Machine {
    Usual,
    /// As on Ubuntu 24.04 and GitHub's runners.
    WithoutNamespaces,
    /// As under Docker's default profile.
    Docker,
    /// As where another program listens to system calls already.
    WithoutListener,
    WithoutLandlock,
    /// As on macOS: no listener, no overlay, and no way to find a process that left its group.
    Portable,
}

impl Machine {
    /// The machines on which every default holds.
    #[cfg(target_os = "linux")]
    pub const COMMON: [Self; 3] = [Self::Usual, Self::WithoutNamespaces, Self::Docker];

    /// Another system is only ever itself.
    #[cfg(not(target_os = "linux"))]
    pub(super) fn apply_to(self, _command: &mut Command) {}

    #[cfg(target_os = "linux")]
    pub(super) fn apply_to(self, command: &mut Command) {
        use std::collections::BTreeMap;
        use std::os::unix::process::CommandExt;

        use seccompiler::{
            BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
            SeccompFilter, SeccompRule,
        };

        let when = |argument, comparison, value| {
            let holds = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value);
            vec![SeccompRule::new(vec![holds.unwrap()]).unwrap()]
        };
        let flag = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let listening = (
            libc::SYS_seccomp,
            when(1, SeccompCmpOp::MaskedEq(flag), flag),
        );
        let adopting = when(0, SeccompCmpOp::Eq, libc::PR_SET_CHILD_SUBREAPER as u64);
        let refused = match self {
            Self::Usual => return,
            Self::WithoutNamespaces => vec![(libc::SYS_unshare, vec![])],
            Self::Docker => vec![(libc::SYS_unshare, vec![]), (libc::SYS_pidfd_getfd, vec![])],
            Self::WithoutListener => vec![listening],
            Self::Portable => vec![
                listening,
                (libc::SYS_unshare, vec![]),
                (libc::SYS_prctl, adopting),
            ],
            Self::WithoutLandlock => vec![(libc::SYS_landlock_create_ruleset, vec![])],
        };
        let (refusal, architecture) = (
            SeccompAction::Errno(libc::EPERM as u32),
            std::env::consts::ARCH.try_into().unwrap(),
        );
        let filter = SeccompFilter::new(
            BTreeMap::from_iter(refused),
            SeccompAction::Allow,
            refusal,
            architecture,
        );
        let program: BpfProgram = filter.unwrap().try_into().unwrap();
        // SAFETY: installing the filter takes system calls only.
        unsafe {
            command.pre_exec(move || {
                seccompiler::apply_filter(&program).map_err(|_| std::io::Error::last_os_error())
            })
        };
    }
}
