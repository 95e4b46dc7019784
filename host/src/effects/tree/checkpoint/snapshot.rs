//! A snapshot of every path in the repository: its status, and where its content is stored.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustix::fs::{self as sys, AtFlags, FileType};
use serde::{Deserialize, Serialize};

use crate::effects::git::IgnoreRules;
use crate::effects::tree::journal::{EntryKind, FileMode, Version};

const SECOND: i64 = 1_000_000_000;

/// Paths are relative to the repository, whose root is the empty path.
#[derive(Default)]
pub struct Snapshot {
    pub items: BTreeMap<Vec<u8>, SnapshotEntry>,
    pub rules: IgnoreState,
}

/// For each path that may have changed, what is there now.
pub type SnapshotDiff = BTreeMap<Vec<u8>, Option<SnapshotEntry>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IgnoreState {
    pub ignore: IgnoreRules,
    /// The ignore files, indexes and configs that the snapshot depends on, by their absolute paths.
    /// It is `None` while one of them is too new to be trusted.
    pub sources: Option<Vec<(Vec<u8>, Option<FileStat>)>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SnapshotEntry {
    pub stat: FileStat,
    /// Whether any later change is sure to alter the file's status.
    pub is_settled: bool,
    pub held: ContentSource,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum ContentSource {
    Folder,
    /// A file or a link that has been found, and not yet copied.
    Wanted,
    /// Git holds the content, under this blob id.
    InGit(Vec<u8>),
    Copied {
        offset: u64,
        size: u64,
        sha256: String,
    },
    /// An ignored path. Its name is kept, so that it is not taken for new when a command changes the
    /// rules.
    Ignored,
    Uncovered(Gap),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Gap {
    TooLarge,
    NoRoom,
    TooMany,
    Unreadable,
    Dependencies,
}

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

/// The repository's folder.
pub struct Root {
    pub path: PathBuf,
    pub handle: File,
    /// Our own state folder, where that lies inside.
    pub own_state: Option<Vec<u8>>,
}

impl Snapshot {
    /// Everything inside `folder`, at any depth.
    pub fn below(&self, folder: &[u8]) -> impl Iterator<Item = (&Vec<u8>, &SnapshotEntry)> {
        let prefix = child(folder, b"");
        let from_there = self
            .items
            .range(prefix.clone()..)
            .filter(|(path, _)| !path.is_empty());
        from_there.take_while(move |(path, _)| path.starts_with(&prefix))
    }

    pub fn take_in(
        &mut self,
        differences: impl IntoIterator<Item = (Vec<u8>, Option<SnapshotEntry>)>,
    ) {
        if self.items.is_empty() {
            let present = |(path, item): (_, Option<SnapshotEntry>)| Some((path, item?));
            self.items = differences.into_iter().filter_map(present).collect();
            return;
        }
        for (path, item) in differences {
            match item {
                Some(item) => self.items.insert(path, item),
                None => self.items.remove(&path),
            };
        }
    }
}

impl IgnoreState {
    pub fn are_current(&self) -> bool {
        let is_current = |(path, stat): &(Vec<u8>, _)| FileStat::of_source(path) == *stat;
        self.sources
            .as_ref()
            .is_some_and(|sources| sources.iter().all(is_current))
    }
}

impl SnapshotEntry {
    /// Whether each pass checks the entry's status.
    pub fn is_watched(&self) -> bool {
        use Gap::{Dependencies, TooMany};
        !matches!(
            self.held,
            ContentSource::Ignored | ContentSource::Uncovered(Dependencies | TooMany)
        )
    }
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
    pub fn open(repository: &Path, state: &Path) -> Result<Self> {
        let cannot_open = || format!("cannot open {}", repository.display());
        let state = state.canonicalize().unwrap_or_else(|_| state.into());
        let own_state = state.strip_prefix(repository).ok();
        Ok(Self {
            path: repository.into(),
            handle: File::open(repository).with_context(cannot_open)?,
            own_state: own_state.map(|inside| inside.as_os_str().as_bytes().into()),
        })
    }

    pub fn absolute(&self, path: &[u8]) -> PathBuf {
        self.path.join(OsStr::from_bytes(path))
    }

    pub fn stat(&self, path: &[u8]) -> rustix::io::Result<FileStat> {
        let stat = sys::statat(&self.handle, or_dot(path), AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(FileStat::of(&stat))
    }
}

pub fn now() -> i64 {
    UNIX_EPOCH
        .elapsed()
        .map_or(0, |time| time.as_nanos() as i64)
}

pub fn or_dot(path: &[u8]) -> &[u8] {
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

/// Maps in parallel and keeps the order. It starts no thread for up to `few` items.
pub fn filter_map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    few: usize,
    work: impl Fn(&T) -> Option<R> + Sync + Send,
) -> Vec<R> {
    if items.len() <= few {
        items.iter().filter_map(work).collect()
    } else {
        items.par_iter().filter_map(work).collect()
    }
}
