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

use super::gaps::FIRST_LANDLOCK_WITH_TRUNCATE;
use super::{SandboxPaths, checked};

/// The first version forbids every move between folders, which no build tool survives.
const FIRST_USABLE_VERSION: i32 = 2;
const V9FS_MAGIC: rustix::fs::FsWord = 0x0102_1997;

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

pub(super) struct FileRules {
    pub(super) ruleset: OwnedFd,
    /// On 9p, as under WSL's `/mnt/c`, a rule holds only while its path is open.
    _held: Vec<PathFd>,
}

/// With `guards_sockets`, Landlock closes the user's Unix sockets as far as it can.
pub(super) fn rules(allowed: &SandboxPaths, guards_sockets: bool) -> io::Result<FileRules> {
    let mut held = Vec::new();
    let ruleset = build(allowed, guards_sockets, &mut held).map_err(io::Error::other)?;
    Ok(FileRules {
        ruleset: ruleset.ok_or_else(|| io::Error::other("Landlock made no rule set"))?,
        _held: held,
    })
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
    let abi = if version() < FIRST_LANDLOCK_WITH_TRUNCATE {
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

fn build(
    allowed: &SandboxPaths,
    guards_sockets: bool,
    held: &mut Vec<PathFd>,
) -> Result<Option<OwnedFd>, RulesetError> {
    let mut everything = AccessFs::from_all(ABI::V3);
    let mut scopes = BitFlags::from(Scope::Signal);
    if guards_sockets {
        everything |= AccessFs::ResolveUnix;
        scopes |= Scope::AbstractUnixSocket;
    }
    let covered = allowed.covers.iter().map(|cover| &cover.file);
    let excluded = allowed.hidden.iter().chain(&allowed.closed).chain(covered);
    let excluded = Vec::from_iter(excluded.map(PathBuf::as_path).chain([Path::new("/dev")]));
    let mut readable = Vec::from_iter(allowed.covers.iter().filter_map(|it| it.stand_in.clone()));
    let mut listable = allowed.listable.clone();
    collect_all_but(Path::new("/"), &excluded, &mut readable);
    for path in &allowed.readable {
        match excluded.iter().find(|inner| inner.starts_with(path)) {
            None => readable.push(path.clone()),
            Some(_) => {
                collect_all_but(path, &excluded, &mut readable);
                listable.extend(path.is_dir().then(|| path.clone()));
            }
        }
    }

    let reading = AccessFs::from_read(ABI::V3);
    let sockets = allowed.sockets.iter().filter(|_| guards_sockets);
    let grants = (readable.iter().map(|path| (path.as_path(), reading)))
        .chain(
            listable
                .iter()
                .map(|path| (path.as_path(), AccessFs::ReadDir.into())),
        )
        .chain(sockets.map(|path| (path.as_path(), AccessFs::ResolveUnix.into())))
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
            ruleset = ruleset.add_rule(PathBeneath::new(&opened, access))?;
            // Holding every readable path could use up the descriptors.
            let is_on_9p = || rustix::fs::fstatfs(&opened).is_ok_and(|it| it.f_type == V9FS_MAGIC);
            if access == everything || is_on_9p() {
                held.push(opened);
            }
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
        .filter(|path| path.starts_with(folder) && *path != folder)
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
