//! Replaces files, links and folders, each at once and only if it is still as it was read.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rustix::fs::{self as sys, AtFlags, Gid, OFlags, Uid};
use rustix::io::Errno;

use super::{Disk, DiskEntry, bits};
use crate::base::stored::sha256;
use crate::effects::tree::journal::step;
use crate::effects::tree::journal::version::{
    EntryKind, FileEntry, FileMode, RawPath, Version, folders_of,
};
use crate::effects::tree::spelling::Spellings;

const STAGED: (&str, &str) = (".brass-", ".tmp");

impl Disk {
    /// `writes` has each folder before what is in it.
    pub fn write_all<'c>(
        &self,
        writes: &[FileEntry],
        content: impl Fn(&RawPath, &Version) -> Result<Cow<'c, [u8]>> + Sync,
    ) -> Result<()> {
        let aliases = self.aliases_among(writes.iter().map(|write| &write.path));
        if aliases.is_empty() {
            return self.write_together(writes, &content);
        }
        // A name is free only once its other spelling is gone.
        let taken = BTreeSet::from_iter(aliases.values().map(Vec::as_slice));
        let (removals, rest): (Vec<_>, Vec<_>) = writes.iter().cloned().partition(|write| {
            let mut names = folders_of(&write.path.0).chain([&write.path.0[..]]);
            write.after.is_none() && names.any(|name| taken.contains(name))
        });
        self.write_together(&removals, &content)?;
        self.write_together(&rest, &content)
    }

    /// Stages and syncs every new content before it replaces the first file, so that a full disk
    /// or a read-only folder stops a patch that has changed nothing yet.
    fn write_together<'c>(
        &self,
        writes: &[FileEntry],
        content: impl Fn(&RawPath, &Version) -> Result<Cow<'c, [u8]>> + Sync,
    ) -> Result<()> {
        let (folders, others): (Vec<&FileEntry>, Vec<&FileEntry>) =
            writes.iter().partition(|write| write.becomes_folder());
        let write = || {
            for write in &folders {
                self.expect_unchanged(write)?;
                self.make_folder(write)
                    .with_context(|| cannot_write(write))?;
            }
            in_parallel(&others, |write| match &write.after {
                Some(version) => self
                    .stage(write, version, &content(&write.path, version)?)
                    .with_context(|| cannot_write(write)),
                None => Ok(()),
            })?;
            let (emptied, files): (Vec<&FileEntry>, Vec<&FileEntry>) =
                others.iter().copied().partition(|write| write.was_folder());
            for write in files.into_iter().chain(emptied.into_iter().rev()) {
                // Looks once more at the last moment: syncing gave others time to save the file.
                self.expect_unchanged(write)?;
                self.commit(write).with_context(|| cannot_write(write))?;
            }
            for write in folders.iter().rev() {
                self.set_folder_mode(write, 0)
                    .with_context(|| cannot_write(write))?;
            }
            Ok(())
        };
        write().inspect_err(|_: &anyhow::Error| {
            self.remove_staged(writes.iter().map(|write| &write.path))
        })?;
        self.sync_folders(writes);
        Ok(())
    }

    /// Removes what a write to these paths may have staged and not used.
    pub fn remove_staged<'p>(&self, paths: impl Iterator<Item = &'p RawPath>) {
        for path in paths {
            if let Ok((folder, _)) = self.parent(&path.0, false) {
                let _ = sys::unlinkat(folder, staged_name(path), AtFlags::empty());
            }
        }
    }

    fn expect_unchanged(&self, write: &FileEntry) -> Result<()> {
        match (self.read(&write.path)?, &write.before) {
            (DiskEntry::Nothing, None) => Ok(()),
            (DiskEntry::Present(now, _), Some(before)) if now == *before => Ok(()),
            _ => Err(self.unexpected(&write.path)),
        }
    }

    fn unexpected(&self, path: &RawPath) -> anyhow::Error {
        let named = Path::new(OsStr::from_bytes(&path.0));
        match Spellings::below(&self.path).on_disk(named) {
            real if real == named => changed_meanwhile(path),
            real => anyhow!(
                "{path} and {} are one name on this file system, which ignores case. Use another name",
                real.display()
            ),
        }
    }

    /// The folder stays open to its owner until its files are in place.
    fn make_folder(&self, write: &FileEntry) -> io::Result<()> {
        let (parent, name) = self.parent(&write.path.0, true)?;
        if !write.was_folder() {
            if write.before.is_some() {
                step()?;
                sys::unlinkat(&parent, name, AtFlags::empty())?;
            }
            step()?;
            sys::mkdirat(&parent, name, bits(0o777))?;
        }
        give(&parent, name, write);
        self.set_folder_mode(write, 0o700)
    }

    fn set_folder_mode(&self, write: &FileEntry, more: u32) -> io::Result<()> {
        let Some(FileMode::Exact(mode)) = write.after.as_ref().map(|folder| folder.mode) else {
            return Ok(());
        };
        match self.folder(&write.path.0, false) {
            // A folder that its owner may not read cannot be opened, but is known to be no link.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                let (parent, name) = self.parent(&write.path.0, false)?;
                Ok(sys::chmodat(
                    parent,
                    name,
                    bits(mode | more),
                    AtFlags::empty(),
                )?)
            }
            folder => Ok(sys::fchmod(folder?, bits(mode | more))?),
        }
    }

    fn stage(&self, write: &FileEntry, version: &Version, bytes: &[u8]) -> io::Result<()> {
        step()?;
        let (folder, _) = self.parent(&write.path.0, true)?;
        let name = staged_name(&write.path);
        if version.kind == EntryKind::Link {
            sys::symlinkat(bytes, &folder, &name)?;
            give(&folder, name.as_bytes(), write);
            return Ok(());
        }
        let first_mode = match version.mode {
            FileMode::Exact(_) => 0o600,
            FileMode::New { executable: false } => 0o666,
            FileMode::New { executable: true } => 0o777,
        };
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(sys::openat(&folder, &name, flags, bits(first_mode))?);
        step()?;
        file.write_all(bytes)?;
        give(&folder, name.as_bytes(), write);
        if let FileMode::Exact(mode) = version.mode {
            sys::fchmod(&file, bits(mode))?;
        }
        file.sync_all()
    }

    fn commit(&self, write: &FileEntry) -> io::Result<()> {
        let (folder, name) = self.parent(&write.path.0, false)?;
        if write.was_folder() {
            step()?;
            match sys::unlinkat(&folder, name, AtFlags::REMOVEDIR) {
                // A folder that someone has just put a file in stays.
                Err(Errno::NOTEMPTY) if write.after.is_none() => {}
                removed => removed?,
            }
        }
        step()?;
        match write.after {
            Some(_) => sys::renameat(&folder, staged_name(&write.path), &folder, name)?,
            None if write.was_folder() => {}
            None => sys::unlinkat(&folder, name, AtFlags::empty())?,
        }
        Ok(())
    }

    fn sync_folders(&self, writes: &[FileEntry]) {
        let mut folders = BTreeSet::new();
        for write in writes {
            // A new file's folders may be new as well.
            let depth = write.before.as_ref().map_or(usize::MAX, |_| 1);
            folders.extend(
                folders_of(&write.path.0)
                    .rev()
                    .chain([&b""[..]])
                    .take(depth),
            );
            folders.extend(write.becomes_folder().then_some(&write.path.0[..]));
        }
        // Not every file system can sync a folder.
        let _ = in_parallel(&Vec::from_iter(folders), |folder| {
            let _ = self.folder(folder, false).map(sys::fsync);
            Ok(())
        });
    }
}

/// Only root may give a file away, and only root needs to.
fn give(folder: &OwnedFd, name: &[u8], write: &FileEntry) {
    let mut versions = write.after.iter().chain(&write.before);
    if let Some((user, group)) = versions.find_map(|version| version.owner) {
        let (user, group) = (Uid::from_raw(user), Gid::from_raw(group));
        let _ = sys::chownat(
            folder,
            name,
            Some(user),
            Some(group),
            AtFlags::SYMLINK_NOFOLLOW,
        );
    }
}

pub fn changed_meanwhile(path: &RawPath) -> anyhow::Error {
    anyhow!("{path} has changed since it was read, and was left as it is")
}

fn cannot_write(write: &FileEntry) -> String {
    format!("cannot write {}", write.path)
}

/// The name follows from the path alone, so that recovery finds what a crashed run had staged.
fn staged_name(path: &RawPath) -> String {
    [STAGED.0, &sha256(&path.0)[..16], STAGED.1].concat()
}

pub fn is_staged(name: &[u8]) -> bool {
    let digest = name.strip_prefix(STAGED.0.as_bytes());
    let digest = digest.and_then(|rest| rest.strip_suffix(STAGED.1.as_bytes()));
    digest.is_some_and(|digest| digest.len() == 16)
}

/// Syncs that wait at the same time share the file system's commits, so many cost little more
/// than one.
fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    const THREADS: usize = 16;
    const FEW: usize = 8;
    let work = |share: &[T]| share.iter().try_for_each(&work);
    if items.len() <= FEW {
        return work(items);
    }
    std::thread::scope(|scope| {
        let spawn = |share| std::thread::Builder::new().spawn_scoped(scope, move || work(share));
        let threads: Vec<_> = items
            .chunks(items.len().div_ceil(THREADS))
            .map(|share| (share, spawn(share)))
            .collect();
        threads
            .into_iter()
            .try_for_each(|(share, thread)| match thread {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(_) => work(share),
            })
    })
}
