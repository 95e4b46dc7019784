//! pnpm, uv and Bun install a file as a hard link to their cache, so a write to it would reach every
//! project that has the package. Such a file is replaced by a copy first.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, MetadataExt};
use rustix::io::Errno;

use crate::effects::platform::{Caller, FileWrite, Observer, WriteKind, WriteObserver};

const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

struct LinkBreaker {
    repository: PathBuf,
    observer: Option<Observer>,
}

pub(super) fn guard(repository: &Path, observer: Option<Observer>) -> Observer {
    Arc::new(LinkBreaker {
        repository: repository.to_owned(),
        observer,
    })
}

impl LinkBreaker {
    fn unshare(&self, path: &Path) -> io::Result<()> {
        let is_installed = |inner: &&Path| {
            inner
                .iter()
                .any(|name| PACKAGE_FOLDERS.iter().any(|it| name == *it))
        };
        let Some(inner) = path
            .strip_prefix(&self.repository)
            .ok()
            .filter(is_installed)
        else {
            return Ok(());
        };
        let top = Dir::open_ambient_dir(&self.repository, cap_std::ambient_authority())?;
        if !top
            .symlink_metadata(inner)
            .is_ok_and(|it| it.is_file() && it.nlink() > 1)
        {
            return Ok(());
        }
        let copy = inner.with_added_extension("brass-agent-copy");
        let _ = top.remove_file(&copy);
        top.copy(inner, &top, &copy)?;
        top.rename(&copy, &top, inner)
    }
}

impl WriteObserver for LinkBreaker {
    fn before(&self, write: &FileWrite, caller: &Caller) -> Result<(), Errno> {
        let is_leaving = |source: &&PathBuf| {
            !write
                .path
                .iter()
                .any(|name| PACKAGE_FOLDERS.iter().any(|it| name == *it))
                && source.starts_with(&self.repository)
        };
        let shared = match write.kind {
            WriteKind::Open | WriteKind::Truncate => Some(&write.path),
            // Under another name the file would no longer be recognised.
            WriteKind::Rename | WriteKind::Link => write.source.as_ref().filter(is_leaving),
            WriteKind::Remove | WriteKind::Other => None,
        };
        shared
            .map_or(Ok(()), |path| self.unshare(path))
            .map_err(|_| Errno::ROFS)?;
        self.observer
            .as_ref()
            .map_or(Ok(()), |it| it.before(write, caller))
    }

    fn missed(&self) {
        self.observer.iter().for_each(|it| it.missed());
    }

    fn catch_up(&self) -> bool {
        self.observer.as_ref().is_some_and(|it| it.catch_up())
    }
}
