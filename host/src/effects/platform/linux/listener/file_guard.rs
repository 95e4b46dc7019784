//! Does for single files what mounts would do, where there are none: it keeps them from being written,
//! and hides or replaces them.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::io::Errno;

use super::reply::{Answer, Reply};
use super::{Caller, file_calls};
use crate::effects::platform::{FileWrite, SandboxPaths};

pub struct FileGuard {
    read_only: Vec<PathBuf>,
    /// Each covered file by its device and inode, which every link to it shares, and its stand-in.
    covers: Vec<((u64, u64), Option<PathBuf>)>,
}

impl FileGuard {
    pub fn new(allowed: &SandboxPaths) -> Option<Self> {
        let covered = allowed.covers.iter().map(|cover| &cover.file);
        let read_only = (allowed
            .read_only
            .iter()
            .chain(&allowed.hidden)
            .chain(covered))
        .filter(|path| allowed.is_below_writable(path));
        let guard = Self {
            read_only: read_only.cloned().collect(),
            covers: (allowed.covers.iter())
                .filter_map(|it| {
                    Some((identity(&fs::metadata(&it.file).ok()?), it.stand_in.clone()))
                })
                .collect(),
        };
        (!guard.read_only.is_empty() || guard.hears_reads()).then_some(guard)
    }

    /// Whether every `open` has to be heard, and not only those for writing.
    pub(super) fn hears_reads(&self) -> bool {
        !self.covers.is_empty()
    }

    pub(super) fn check(&self, write: &FileWrite) -> Result<(), Errno> {
        let mut paths = [&write.path].into_iter().chain(&write.source);
        let is_closed = |path: &PathBuf| self.read_only.iter().any(|it| path.starts_with(it));
        if paths.any(is_closed) {
            Err(Errno::ROFS)
        } else {
            Ok(())
        }
    }

    /// Answers a call that opens a covered file.
    pub(super) fn answer_open(&self, caller: &Caller) -> Option<Answer> {
        let (path, flags) = match self
            .hears_reads()
            .then(|| file_calls::read_open(caller))??
        {
            Ok(open) => open,
            // A program can make its memory unreadable, and must not get past the guard by that.
            Err(error) => return Some(Err(error)),
        };
        let opened = identity(&fs::metadata(path).ok()?);
        let (_, stand_in) = self.covers.iter().find(|(covered, _)| *covered == opened)?;
        let Some(stand_in) = stand_in.as_ref().filter(|_| !file_calls::writes(flags)) else {
            return Some(Err(Errno::ACCESS.into()));
        };
        Some(File::open(stand_in).map(|file| Reply::Open {
            file: file.into(),
            closes_on_exec: flags & libc::O_CLOEXEC as u64 != 0,
        }))
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}
