//! The repository's folder, and the status of the paths in it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use rustix::fs::{self as sys, AtFlags, FileType, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::journal::{EntryKind, FileMode, Version, folders_of};

const SECOND: i64 = 1_000_000_000;

/// The paths in a folder.
pub type Listing = Vec<(Vec<u8>, FileStat)>;

/// A file's status. Times are in nanoseconds since 1970. No program can set `changed` back.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileStat {
    pub mode: u32,
    pub owner: (u32, u32),
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    pub changed: i64,
}

/// The repository's folder. Paths are relative to it, and its own is empty.
#[derive(Clone)]
pub struct Root {
    pub path: PathBuf,
    handle: Arc<File>,
    /// Our own state folder, where that lies inside.
    pub own_state: Option<Vec<u8>>,
}

impl FileStat {
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    pub fn of(stat: &sys::Stat) -> Self {
        let time = |seconds: i64, rest: i64| seconds.wrapping_mul(SECOND).wrapping_add(rest);
        Self {
            mode: stat.st_mode as u32,
            owner: (stat.st_uid, stat.st_gid),
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    /// Follows links, as git does for its own files.
    pub fn of_source(path: &[u8]) -> Option<Self> {
        sys::stat(path).ok().map(|stat| Self::of(&stat))
    }

    /// Returns `None` for a device, a pipe or a socket.
    pub fn kind(&self) -> Option<EntryKind> {
        match FileType::from_raw_mode(self.mode as sys::RawMode) {
            FileType::RegularFile => Some(EntryKind::File),
            FileType::Symlink => Some(EntryKind::Link),
            FileType::Directory => Some(EntryKind::Folder),
            _ => None,
        }
    }

    pub fn is_file(&self) -> bool {
        self.kind() == Some(EntryKind::File)
    }

    pub fn is_folder(&self) -> bool {
        self.kind() == Some(EntryKind::Folder)
    }

    /// Two writes within one tick of the file system's clock get the same times. A tick is at most
    /// 10 ms, or two seconds where times are whole seconds.
    pub fn is_settled(&self, now: i64) -> bool {
        let tick = if self.changed % SECOND == 0 {
            2 * SECOND
        } else {
            SECOND / 100
        };
        self.changed < now - 2 * tick
    }

    /// Whether this is the status that git noted, of which it keeps only the low 32 bits.
    pub fn is(&self, stat: &gix_index::entry::Stat) -> bool {
        let split = |time: i64| ((time / SECOND) as u32, (time % SECOND) as u32);
        split(self.modified) == (stat.mtime.secs, stat.mtime.nsecs)
            && split(self.changed) == (stat.ctime.secs, stat.ctime.nsecs)
            && (self.size as u32, self.inode as u32) == (stat.size, stat.ino)
    }

    pub fn version(&self, sha256: String, size: u64) -> Option<Version> {
        Some(Version {
            kind: self.kind()?,
            sha256,
            size,
            mode: FileMode::Exact(self.mode & 0o7777),
            owner: Some(self.owner),
        })
    }
}

impl Root {
    pub fn at(folder: &Path) -> Result<Self> {
        let handle =
            File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
        Ok(Self {
            path: folder.into(),
            handle: Arc::new(handle),
            own_state: None,
        })
    }

    pub fn open(repository: &Path, state: &Path) -> Result<Self> {
        let state = state.canonicalize().unwrap_or_else(|_| state.into());
        let own_state = state
            .strip_prefix(repository)
            .ok()
            .map(|it| it.as_os_str().as_bytes().into());
        Ok(Self {
            own_state,
            ..Self::at(repository)?
        })
    }

    /// The status of `path`. A path that is reached only through a link counts as absent.
    pub fn stat_without_links(&self, path: &[u8]) -> Option<FileStat> {
        let stat = self.stat(path).ok()?;
        folders_of(path)
            .all(|folder| self.stat(folder).is_ok_and(|it| it.is_folder()))
            .then_some(stat)
    }

    /// Opens a file to read it. A link is not followed, and a pipe is not waited for.
    pub fn open_file(&self, path: &[u8]) -> rustix::io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        sys::openat(&*self.handle, path, flags, sys::Mode::empty()).map(File::from)
    }

    /// The bytes of a file of at most `limit`, the target of a link, or nothing for a folder.
    pub fn read_small(&self, path: &[u8], limit: u64) -> Option<Vec<u8>> {
        let stat = self.stat_without_links(path)?;
        let mut bytes = Vec::new();
        match stat.kind()? {
            EntryKind::Folder | EntryKind::Git => {}
            EntryKind::Link => {
                bytes = sys::readlinkat(&*self.handle, path, bytes)
                    .ok()?
                    .into_bytes()
            }
            EntryKind::File if stat.size > limit => return None,
            EntryKind::File => {
                bytes.reserve(stat.size as usize + 1);
                self.open_file(path)
                    .ok()?
                    .take(limit + 1)
                    .read_to_end(&mut bytes)
                    .ok()?;
            }
        }
        Some(bytes)
    }

    pub fn list(&self, folder: &[u8]) -> rustix::io::Result<Listing> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let handle = sys::openat(&*self.handle, or_dot(folder), flags, sys::Mode::empty())?;
        let mut entries = sys::Dir::new(handle)?;
        let mut listing = Listing::new();
        while let Some(entry) = entries.read().transpose()? {
            let name = entry.file_name();
            if matches!(name.to_bytes(), b"." | b"..") {
                continue;
            }
            match sys::statat(entries.fd()?, name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => {}
                stat => listing.push((child(folder, name.to_bytes()), FileStat::of(&stat?))),
            }
        }
        Ok(listing)
    }

    /// The paths in `folder` at any depth that `is_wanted` takes, each folder before its content. A
    /// folder that it refuses is not entered.
    pub fn walk(
        &self,
        folder: &[u8],
        mut is_wanted: impl FnMut(&[u8], &FileStat) -> bool,
    ) -> Vec<Vec<u8>> {
        let (mut found, mut open) = (Vec::new(), vec![folder.to_vec()]);
        while let Some(folder) = open.pop() {
            for (path, stat) in self.list(&folder).unwrap_or_default() {
                if is_wanted(&path, &stat) {
                    open.extend(stat.is_folder().then(|| path.clone()));
                    found.push(path);
                }
            }
        }
        found
    }

    pub fn absolute(&self, path: &[u8]) -> PathBuf {
        self.path.join(OsStr::from_bytes(path))
    }

    pub fn stat(&self, path: &[u8]) -> rustix::io::Result<FileStat> {
        let stat = sys::statat(&*self.handle, or_dot(path), AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(FileStat::of(&stat))
    }
}

pub fn now() -> i64 {
    UNIX_EPOCH
        .elapsed()
        .map_or(0, |time| time.as_nanos() as i64)
}

fn or_dot(path: &[u8]) -> &[u8] {
    if path.is_empty() { b"." } else { path }
}

pub fn child(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() {
        name.into()
    } else {
        [folder, name].join(&b'/')
    }
}

pub fn name_of(path: &[u8]) -> &[u8] {
    &path[memchr::memrchr(b'/', path).map_or(0, |at| at + 1)..]
}

pub fn parent_of(path: &[u8]) -> &[u8] {
    &path[..memchr::memrchr(b'/', path).unwrap_or(0)]
}
