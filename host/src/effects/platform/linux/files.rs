//! Landlock: which files a command may read and write. It also keeps the command from signalling
//! or inspecting any process outside its own tree, ours and its environment included.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::{SandboxPaths, checked};

/// The first version forbids every move between folders, which no build tool survives.
const FIRST_USABLE_VERSION: i32 = 2;
const FIRST_VERSION_WITH_TRUNCATE: i32 = 3;
const FIRST_VERSION_WITH_SIGNALS: i32 = 6;
const FIRST_VERSION_WITH_SOCKET_PATHS: i32 = 9;

/// The rest of `/dev` stays closed: a disk, read raw, holds every hidden file.
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
    "/dev/dri",
];

pub(super) fn usable_version() -> Option<i32> {
    Some(version()).filter(|&version| version >= FIRST_USABLE_VERSION)
}

/// The parts of `allowed` that this version of Landlock cannot enforce.
pub(super) fn gaps(version: Option<i32>, allowed: &SandboxPaths) -> Vec<String> {
    let Some(version) = version else {
        let gap = "commands may write wherever you may, and signal your other processes \
                   (Landlock is off; it needs Linux 5.19)";
        return vec![gap.to_owned()];
    };
    let gaps = [
        (
            version < FIRST_VERSION_WITH_TRUNCATE,
            "empty files that they may not write",
            "6.2",
        ),
        (
            version < FIRST_VERSION_WITH_SIGNALS,
            "signal your other processes",
            "6.12",
        ),
        (
            version < FIRST_VERSION_WITH_SOCKET_PATHS && !allowed.network,
            "reach local services through their sockets",
            "7.1",
        ),
    ];
    (gaps.into_iter())
        .filter(|&(is_open, ..)| is_open)
        .map(|(_, act, linux)| {
            format!("commands can {act} (Landlock stops that from Linux {linux})")
        })
        .collect()
}

/// The kernel's Landlock version, or a negative number when it has none.
fn version() -> i32 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            0_usize,
            0_usize,
            ASK_FOR_VERSION,
        ) as i32
    }
}

pub(super) fn ruleset(allowed: &SandboxPaths) -> io::Result<OwnedFd> {
    build(allowed)
        .map_err(io::Error::other)?
        .ok_or_else(|| io::Error::other("Landlock made no rule set"))
}

/// Opens a folder to writing. This runs after the fork, so it makes system calls only.
pub(super) fn grant(ruleset: &OwnedFd, folder: &CStr) -> io::Result<()> {
    #[repr(C, packed)]
    struct PathBeneathRule {
        access: u64,
        folder: i32,
    }
    const PATH_BENEATH: u32 = 1;
    let folder = rustix::fs::open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let abi = if version() < FIRST_VERSION_WITH_TRUNCATE {
        ABI::V2
    } else {
        ABI::V3
    };
    let rule = PathBeneathRule {
        access: AccessFs::from_all(abi).bits(),
        folder: folder.as_raw_fd(),
    };
    // SAFETY: the rule has the kernel's layout, and outlives the call.
    checked(unsafe {
        libc::syscall(
            libc::SYS_landlock_add_rule,
            ruleset.as_raw_fd(),
            PATH_BENEATH,
            &raw const rule,
            0_u32,
        )
    })
}

pub(super) fn restrict(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes a descriptor and no pointer.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0_u32) })
}

fn build(allowed: &SandboxPaths) -> Result<Option<OwnedFd>, RulesetError> {
    let mut everything = AccessFs::from_all(ABI::V3);
    let mut scopes = BitFlags::from(Scope::Signal);
    if !allowed.network {
        // A local service could fetch on the command's behalf.
        everything |= AccessFs::ResolveUnix;
        scopes |= Scope::AbstractUnixSocket;
    }
    let mut closed: Vec<&Path> = allowed.hidden.iter().map(PathBuf::as_path).collect();
    closed.push(Path::new("/dev"));
    let mut readable = Vec::new();
    collect_all_but(Path::new("/"), &closed, &mut readable);

    let reading = AccessFs::ReadFile | AccessFs::Execute;
    let grants = std::iter::once((Path::new("/"), AccessFs::ReadDir.into()))
        .chain(readable.iter().map(|path| (path.as_path(), reading)))
        .chain(DEVICES.iter().map(|path| (Path::new(path), everything)))
        .chain(
            allowed
                .writable
                .iter()
                .map(|path| (path.as_path(), everything)),
        );
    let mut ruleset = Ruleset::default()
        .handle_access(everything)?
        .scope(scopes)?
        .create()?;
    for (path, access) in grants {
        if let Ok(opened) = PathFd::new(path) {
            ruleset = ruleset.add_rule(PathBeneath::new(opened, access))?;
        }
    }
    Ok(ruleset.into())
}

/// Landlock can only allow, so a path is excluded by allowing all the siblings of it and of its
/// parents.
fn collect_all_but(folder: &Path, closed: &[&Path], readable: &mut Vec<PathBuf>) {
    let below: Vec<&Path> = closed
        .iter()
        .copied()
        .filter(|path| path.starts_with(folder))
        .collect();
    let ways: Vec<_> = below
        .iter()
        .filter_map(|path| path.strip_prefix(folder).ok()?.iter().next())
        .collect();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        // A link needs no rule: the kernel judges its target.
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        }
        if !ways.contains(&entry.file_name().as_os_str()) {
            readable.push(path);
        } else if !below.contains(&path.as_path()) {
            collect_all_but(&path, &below, readable);
        }
    }
}
