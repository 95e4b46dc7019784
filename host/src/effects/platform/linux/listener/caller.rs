//! A thread of a command that waits in a system call, as the listener sees it through `/proc`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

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

    pub(super) fn own() -> Self {
        Self::new(std::process::id(), 0, [0; 6])
    }

    /// Whether `/proc` is that of our own processes, and their memory can be read.
    pub(super) fn can_inspect() -> bool {
        let (own, sample) = (Self::own(), [1_u8]);
        fs::read_link("/proc/self").is_ok_and(|id| id == Path::new(&own.thread.to_string()))
            && own.read_memory(sample.as_ptr() as u64, &mut [0]).is_ok()
    }

    /// Whether the host may copy a command's descriptors, which Docker's default profile forbids.
    pub fn can_take_descriptors() -> bool {
        static WORKS: OnceLock<bool> = OnceLock::new();
        let trial = || Self::own().take_descriptor(File::open("/")?.as_raw_fd());
        *WORKS.get_or_init(|| trial().is_ok())
    }

    pub(super) fn take_descriptor(&self, number: i32) -> io::Result<OwnedFd> {
        let open = |id: u32| {
            pidfd_open(
                Pid::from_raw(id as i32).ok_or(Errno::SRCH)?,
                PidfdFlags::empty(),
            )
        };
        // Only a process's first thread has the id of the process.
        let process = open(self.thread)
            .or_else(|_| io::Result::Ok(open(self.field("status", "Tgid:", 10)?)?))?;
        Ok(pidfd_getfd(process, number, PidfdGetfdFlags::empty())?)
    }

    pub(super) fn has_one_thread(&self) -> bool {
        // The folder has a link for each thread, besides its own two.
        fs::metadata(self.entry("task")).is_ok_and(|tasks| tasks.nlink() == 3)
    }

    pub(super) fn flags_of(&self, descriptor: i32) -> io::Result<OFlags> {
        self.field(&format!("fdinfo/{descriptor}"), "flags:", 8)
            .map(OFlags::from_bits_retain)
    }

    /// The kernel's name for a socket's protocol, such as `TCPv6` or `UNIX-STREAM`.
    pub(super) fn protocol_of(&self, socket: i32) -> io::Result<String> {
        let mut name = [0; 32];
        let length = rustix::fs::getxattr(
            self.entry(&format!("fd/{socket}")),
            "system.sockprotoname",
            &mut name,
        )
        .map_err(|error| {
            if error == Errno::NOENT {
                Errno::BADF
            } else {
                Errno::NOTSOCK
            }
        })?;
        Ok(String::from_utf8_lossy(&name[..length])
            .trim_end_matches('\0')
            .to_owned())
    }

    /// Whether this is a Unix socket of a type that sends to its one peer alone.
    pub(super) fn is_unix_stream(&self, socket: i32) -> bool {
        let is_datagram =
            |copy| rustix::net::sockopt::socket_type(copy) == Ok(rustix::net::SocketType::DGRAM);
        self.protocol_of(socket)
            .is_ok_and(|protocol| protocol.starts_with("UNIX"))
            && self
                .take_descriptor(socket)
                .is_ok_and(|copy| !is_datagram(copy))
    }

    /// Opens the place that `path` means among the caller's own mounts, and returns its real path.
    pub(super) fn locate(&self, path: &Path) -> io::Result<(File, PathBuf)> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let file = if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            rustix::fs::open(self.as_its_own(path.to_owned()), flags, Mode::empty())?
        } else {
            let root = rustix::fs::open(self.entry("root"), flags, Mode::empty())?;
            let path = fs::read_link(self.entry("cwd"))?.join(path);
            rustix::fs::openat2(root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT)?
        };
        let real = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        Ok((file.into(), real))
    }

    /// The real path that a file would have if the caller created it at `path`.
    pub(super) fn real_path_of_new(&self, path: &Path) -> io::Result<PathBuf> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok(self.locate(folder)?.1.join(name))
    }

    /// A path by which the kernel finds for the host what `path` means for the caller.
    pub(super) fn path_from_host(&self, folder: i32, path: PathBuf) -> PathBuf {
        match folder {
            _ if path.is_absolute() => self.as_its_own(path),
            libc::AT_FDCWD => self.entry("cwd").join(path),
            _ => self.entry(&format!("fd/{folder}")).join(path),
        }
    }

    fn field(&self, file: &str, name: &str, radix: u32) -> io::Result<u32> {
        let text = fs::read(self.entry(file))?;
        let text = String::from_utf8_lossy(&text);
        let value = text.lines().find_map(|line| line.strip_prefix(name));
        Ok(value
            .and_then(|it| u32::from_str_radix(it.trim(), radix).ok())
            .ok_or(Errno::SRCH)?)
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
        // SAFETY: the call fills `buffer`, which is ours to write.
        unsafe {
            self.copy(
                libc::SYS_process_vm_readv,
                buffer.as_mut_ptr(),
                buffer.len(),
                address,
            )
        }
    }

    pub(super) fn read_bytes(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read_memory(address, &mut bytes).map(|()| bytes)
    }

    pub(super) fn write_bytes(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        // SAFETY: the call only reads `bytes`.
        unsafe {
            self.copy(
                libc::SYS_process_vm_writev,
                bytes.as_ptr().cast_mut(),
                bytes.len(),
                address,
            )
        }
    }

    /// `buffer` must have `length` bytes that `call` may use. The kernel checks `address`.
    unsafe fn copy(
        &self,
        call: libc::c_long,
        buffer: *mut u8,
        length: usize,
        address: u64,
    ) -> io::Result<()> {
        let [local, remote] = [buffer.cast(), address as *mut _].map(|iov_base| libc::iovec {
            iov_base,
            iov_len: length,
        });
        // SAFETY: see above.
        checked(unsafe {
            libc::syscall(
                call,
                self.thread,
                &raw const local,
                1_usize,
                &raw const remote,
                1_usize,
                0_usize,
            )
        })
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
