//! The system calls that open or change files, and where each keeps its paths.

use std::io;
use std::path::PathBuf;

use PathArgument::{At, Descriptor, Plain};
use WriteKind::{Link, Open, Other, Remove, Rename, Truncate};
use seccompiler::{BackendError, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use super::{Caller, Rules};
use crate::effects::platform::{FileWrite, WriteKind};

/// Linux 6.6 added this call under this number on every architecture.
const SYS_FCHMODAT2: libc::c_long = 452;
const WRITING_FLAGS: [libc::c_int; 4] =
    [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

/// The index of the argument that names a file.
#[derive(Clone, Copy)]
enum PathArgument {
    Plain(usize),
    /// The descriptor of a folder, which a path follows.
    At(usize),
    Descriptor(usize),
}

struct WriteCall {
    number: libc::c_long,
    kind: WriteKind,
    path: PathArgument,
    follows_link: bool,
    source: Option<PathArgument>,
    /// The index of the flags of an `open`, most of which only read.
    flags: Option<u8>,
}

#[rustfmt::skip]
const CALLS: &[WriteCall] = &[
    call(libc::SYS_openat, Open, At(0)).following().with_flags(2),
    call(libc::SYS_openat2, Open, At(0)).following(),
    call(libc::SYS_truncate, Truncate, Plain(0)).following(),
    call(libc::SYS_unlinkat, Remove, At(0)),
    call(libc::SYS_renameat2, Rename, At(2)).from(At(0)),
    call(libc::SYS_linkat, Link, At(2)).from(At(0)),
    call(libc::SYS_symlinkat, Link, At(1)),
    call(libc::SYS_mkdirat, Other, At(0)),
    call(libc::SYS_mknodat, Other, At(0)),
    call(libc::SYS_fchmod, Other, Descriptor(0)),
    call(libc::SYS_fchmodat, Other, At(0)).following(),
    call(SYS_FCHMODAT2, Other, At(0)).following(),
    call(libc::SYS_fchown, Other, Descriptor(0)),
    call(libc::SYS_fchownat, Other, At(0)).following(),
    #[cfg(target_arch = "aarch64")] call(38, Rename, At(2)).from(At(0)), // renameat
    #[cfg(target_arch = "x86_64")] call(libc::SYS_renameat, Rename, At(2)).from(At(0)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_open, Open, Plain(0)).following().with_flags(1),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_creat, Open, Plain(0)).following(),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_unlink, Remove, Plain(0)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_rmdir, Remove, Plain(0)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_rename, Rename, Plain(1)).from(Plain(0)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_link, Link, Plain(1)).from(Plain(0)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_symlink, Link, Plain(1)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_mkdir, Other, Plain(0)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_mknod, Other, Plain(0)),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_chmod, Other, Plain(0)).following(),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_chown, Other, Plain(0)).following(),
    #[cfg(target_arch = "x86_64")] call(libc::SYS_lchown, Other, Plain(0)),
];

const fn call(number: libc::c_long, kind: WriteKind, path: PathArgument) -> WriteCall {
    WriteCall {
        number,
        kind,
        path,
        follows_link: false,
        source: None,
        flags: None,
    }
}

impl WriteCall {
    const fn following(self) -> Self {
        Self {
            follows_link: true,
            ..self
        }
    }

    const fn from(self, source: PathArgument) -> Self {
        Self {
            source: Some(source),
            ..self
        }
    }

    const fn with_flags(self, index: u8) -> Self {
        Self {
            flags: Some(index),
            ..self
        }
    }

    /// The filter takes a call without rules always, and otherwise when any rule matches.
    fn rules(&self) -> Result<Vec<SeccompRule>, BackendError> {
        let has = |index, flag| {
            let is_set = SeccompCmpOp::MaskedEq(flag);
            SeccompRule::new(vec![SeccompCondition::new(
                index,
                SeccompCmpArgLen::Dword,
                is_set,
                flag,
            )?])
        };
        let each_flag = |index| WRITING_FLAGS.map(|flag| has(index, flag as u64));
        self.flags.into_iter().flat_map(each_flag).collect()
    }
}

/// The rules that match each write, and with `hears_reads` every `open`.
pub(super) fn rules(hears_reads: bool) -> Result<Rules, BackendError> {
    let of = |call: &WriteCall| {
        Ok((
            call.number,
            if hears_reads {
                Vec::new()
            } else {
                call.rules()?
            },
        ))
    };
    CALLS.iter().map(of).collect()
}

/// Whether an `open` with these flags may change the file.
pub(super) fn writes(flags: u64) -> bool {
    WRITING_FLAGS.iter().any(|&flag| flags & flag as u64 != 0)
}

/// The flags of an `open`.
fn flags_of(call: &WriteCall, caller: &Caller) -> io::Result<u64> {
    if call.number != libc::SYS_openat2 {
        return Ok((call.flags).map_or(libc::O_CREAT as u64, |index| {
            caller.arguments[usize::from(index)]
        }));
    }
    // They are the first field of a structure, which the filter cannot read.
    let mut flags = [0; 8];
    caller.read_memory(caller.arguments[2], &mut flags)?;
    Ok(u64::from_ne_bytes(flags))
}

/// If `caller` waits in an `open`, returns a path by which the host finds the file, and the flags.
pub(super) fn read_open(caller: &Caller) -> Option<io::Result<(PathBuf, u64)>> {
    let call = CALLS
        .iter()
        .find(|call| call.number == caller.call && call.kind == Open)?;
    let (folder, path) = match call.path {
        At(at) => (caller.arguments[at] as i32, caller.arguments[at + 1]),
        Plain(at) | Descriptor(at) => (libc::AT_FDCWD, caller.arguments[at]),
    };
    let read = |path| Ok((caller.path_from_host(folder, path), flags_of(call, caller)?));
    Some(caller.read_path(path).and_then(read))
}

/// Reads the paths of the call that `caller` waits in. Returns `None` if it changes no file.
pub(super) fn read_write(caller: &Caller) -> io::Result<Option<FileWrite>> {
    let Some(call) = CALLS.iter().find(|call| call.number == caller.call) else {
        return Ok(None);
    };
    if call.kind == Open && !writes(flags_of(call, caller)?) {
        return Ok(None);
    }
    let arguments = caller.arguments;
    let follows_link = match call.number {
        libc::SYS_fchownat => arguments[4] & libc::AT_SYMLINK_NOFOLLOW as u64 == 0,
        _ => call.follows_link,
    };
    let resolve = |argument, follows_link| match argument {
        Plain(at) => caller.resolve(
            libc::AT_FDCWD,
            &caller.read_path(arguments[at])?,
            follows_link,
        ),
        At(at) => caller.resolve(
            arguments[at] as i32,
            &caller.read_path(arguments[at + 1])?,
            follows_link,
        ),
        Descriptor(at) => caller.resolve(arguments[at] as i32, "".as_ref(), false),
    };
    Ok(Some(FileWrite {
        kind: call.kind,
        path: resolve(call.path, follows_link)?,
        // A hard link may be made from a file that has no name yet.
        source: call.source.and_then(|source| resolve(source, false).ok()),
    }))
}
