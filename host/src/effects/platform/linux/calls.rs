//! Removes the system calls and root capabilities that could bypass the other layers.

use std::collections::BTreeMap;
use std::io;

use rustix::thread::{self, CapabilitySet, CapabilitySets};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch,
};

/// Linux 6.15 added this call under this number on every architecture, and `libc` does not name it
/// yet.
const SYS_OPEN_TREE_ATTR: libc::c_long = 467;

const DENIED: &[libc::c_long] = &[
    // These calls change the mounts, or open a file without passing through them.
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_mount_setattr,
    libc::SYS_open_tree,
    SYS_OPEN_TREE_ATTR,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_open_by_handle_at,
    // The kernel's key rings hold credentials.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
];

/// The x32 interface of x86-64 has the same calls under numbers with this bit.
const X32_BIT: i64 = 0x4000_0000;
/// The listener does not hear that interface, so it has no `connect`, `sendto`, `sendmsg` or `sendmmsg`.
const X32_SOCKET_CALLS: [i64; 4] = [42, 44, 518, 538];

/// The capabilities that root needs to build and test in folders of other users, as is common in
/// containers.
const KEPT_POWERS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// The kinds of socket that a command may open, besides Unix and netlink sockets.
#[derive(Clone, Copy)]
pub(super) enum Sockets {
    Any,
    Internet,
    None,
}

pub(super) fn is_available() -> bool {
    // SAFETY: the call only reports the current mode.
    architecture().is_ok() && unsafe { libc::prctl(libc::PR_GET_SECCOMP) } >= 0
}

pub(super) fn filter(sockets: Sockets) -> io::Result<BpfProgram> {
    build(sockets).map_err(io::Error::other)
}

pub(super) fn restrict(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

/// No later `exec` brings back what this drops.
pub(super) fn drop_privileges() -> io::Result<()> {
    thread::set_no_new_privs(true)?;
    keep_powers(CapabilitySet::empty())
}

/// Leaves the calling thread a command's capabilities and `more`.
pub(super) fn keep_powers(more: CapabilitySet) -> io::Result<()> {
    let kept = thread::capabilities(None)?.permitted & (KEPT_POWERS | more);
    let sets = CapabilitySets {
        effective: kept,
        permitted: kept,
        inheritable: CapabilitySet::empty(),
    };
    Ok(thread::set_capabilities(None, sets)?)
}

pub(super) fn architecture() -> Result<TargetArch, BackendError> {
    std::env::consts::ARCH.try_into()
}

fn build(sockets: Sockets) -> Result<BpfProgram, BackendError> {
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> =
        DENIED.iter().map(|&call| (call as _, Vec::new())).collect();
    let families: &[libc::c_int] = match sockets {
        Sockets::Any => &[],
        Sockets::Internet => &[
            libc::AF_UNIX,
            libc::AF_NETLINK,
            libc::AF_INET,
            libc::AF_INET6,
        ],
        Sockets::None => &[libc::AF_UNIX, libc::AF_NETLINK],
    };
    if !families.is_empty() {
        let differs = |&family| {
            SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
        };
        let is_other_family =
            SeccompRule::new(families.iter().map(differs).collect::<Result<_, _>>()?)?;
        rules.insert(libc::SYS_socket as _, vec![is_other_family]);
        // io_uring can open sockets without the `socket` call.
        rules.insert(libc::SYS_io_uring_setup as _, Vec::new());
    }
    if cfg!(target_arch = "x86_64") {
        rules.extend(
            rules
                .clone()
                .into_iter()
                .map(|(call, rule)| (call | X32_BIT, rule)),
        );
        rules.extend(X32_SOCKET_CALLS.map(|call| (call | X32_BIT, Vec::new())));
    }
    let denial = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, denial, architecture()?)?.try_into()
}
