//! Makes the kernel look to the binary as that of another machine does.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::process::Command;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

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
}

impl Machine {
    /// The machines on which every default holds.
    pub const COMMON: [Self; 3] = [Self::Usual, Self::WithoutNamespaces, Self::Docker];

    pub(super) fn apply_to(self, command: &mut Command) {
        let listening = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let listens = SeccompCondition::new(
            1,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::MaskedEq(listening),
            listening,
        );
        let refused = match self {
            Self::Usual => return,
            Self::WithoutNamespaces => vec![(libc::SYS_unshare, vec![])],
            Self::Docker => vec![(libc::SYS_unshare, vec![]), (libc::SYS_pidfd_getfd, vec![])],
            Self::WithoutListener => vec![(
                libc::SYS_seccomp,
                vec![SeccompRule::new(vec![listens.unwrap()]).unwrap()],
            )],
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
