//! A thread of a command that waits in a system call, as the listener sees it through `/proc`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::checked;

const PAGE: usize = 4096;
const MAX_LINKS: usize = 40;
/// `libc` does not name this request for every target.
const F_SETSIG: libc::c_int = 10;

#[derive(Clone, Copy)]
pub struct Caller {
    thread: u32,
    pub(super) call: libc::c_long,
    pub(super) arguments: [u64; 6],
}

impl Caller {
    pub(super) fn new(thread: u32, call: libc::c_long, arguments: [u64; 6]) -> Self {
        Self {
            thread,
            call,
            arguments,
        }
    }

    /// Whether `/proc` is that of our own processes, and their memory can be read.
    pub(super) fn can_inspect() -> bool {
        let (own, sample) = (std::process::id(), [1_u8]);
        let caller = Self::new(own, 0, [0; 6]);
        fs::read_link("/proc/self").is_ok_and(|id| id == Path::new(&own.to_string()))
            && caller.read_memory(sample.as_ptr() as u64, &mut [0]).is_ok()
    }

    /// Whether the caller is git, or one of its helpers.
    pub fn is_git(&self) -> bool {
        let name = fs::read_to_string(self.entry("comm")).unwrap_or_default();
        name == "git\n" || name.starts_with("git-")
    }

    /// Whether the call has surely returned: the thread has ended, or waits somewhere else.
    pub fn has_returned(&self) -> bool {
        let [first, second, ..] = self.arguments;
        let own = format!("{} {first:#x} {second:#x} ", self.call);
        match fs::read_to_string(self.entry("syscall")) {
            Ok(state) => !state.starts_with("running") && !state.starts_with(&own),
            Err(error) => error.kind() != io::ErrorKind::PermissionDenied,
        }
    }

    pub(super) fn read_memory(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let local = libc::iovec {
            iov_base: buffer.as_mut_ptr().cast(),
            iov_len: buffer.len(),
        };
        let remote = libc::iovec {
            iov_base: address as *mut _,
            ..local
        };
        // SAFETY: `local` describes `buffer`, and the kernel checks the other process's address.
        checked(
            unsafe { libc::process_vm_readv(self.thread as _, &local, 1, &remote, 1, 0) } as i64,
        )
    }

    /// Reads a path that ends in a NUL, a page at a time, since the next page may not be mapped.
    pub(super) fn read_path(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = Vec::new();
        while bytes.len() < libc::PATH_MAX as usize {
            let (start, at) = (bytes.len(), address.wrapping_add(bytes.len() as u64));
            bytes.resize(start + PAGE - at as usize % PAGE, 0);
            self.read_memory(at, &mut bytes[start..])?;
            if let Some(end) = memchr::memchr(0, &bytes) {
                bytes.truncate(end);
                return Ok(OsString::from_vec(bytes).into());
            }
        }
        Err(io::ErrorKind::InvalidFilename.into())
    }

    /// The absolute path that `path` means for the caller, starting from its descriptor `folder`.
    pub(super) fn resolve(
        &self,
        folder: i32,
        path: &Path,
        follows_link: bool,
    ) -> io::Result<PathBuf> {
        let mut path = match folder {
            _ if path.is_absolute() => path.to_owned(),
            libc::AT_FDCWD => fs::read_link(self.entry("cwd"))?.join(path),
            _ => fs::read_link(self.entry(&format!("fd/{folder}")))?.join(path),
        };
        for _ in 0..MAX_LINKS {
            path = self.as_its_own(path);
            let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
                return path.canonicalize();
            };
            let parent = parent.canonicalize()?;
            let real = parent.join(name);
            match follows_link.then(|| fs::read_link(&real)) {
                Some(Ok(target)) => path = parent.join(target),
                _ => return Ok(real),
            }
        }
        Err(io::ErrorKind::InvalidFilename.into())
    }

    /// `/dev/stdout` leads to `/proc/self/fd/1`, which must mean the caller's output and not ours.
    fn as_its_own(&self, path: PathBuf) -> PathBuf {
        let own = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd"),
        ];
        let replace = |(start, entry)| Some(self.entry(entry).join(path.strip_prefix(start).ok()?));
        own.into_iter().find_map(replace).unwrap_or(path)
    }

    fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }
}

/// Whether it is certain that no process has `file` open for writing. `file` is open only to read.
pub fn has_no_writer(file: &File) -> bool {
    let file = file.as_raw_fd();
    // SAFETY: these requests take a number and no pointer.
    unsafe {
        // A lease is granted only then. Should a writer come before it is given back, the kernel
        // sends a signal, and this one is ignored by default.
        libc::fcntl(file, F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file, libc::F_SETLEASE, libc::F_RDLCK) == 0
            && libc::fcntl(file, libc::F_SETLEASE, libc::F_UNLCK) == 0
    }
}
