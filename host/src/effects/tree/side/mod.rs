//! Side trees: private, writable views of the project, in which commands leave the real files alone.
//!
//! An overlay is instant, and is mounted at the project's own path, but only commands can look
//! through it. A `copy` works everywhere, and the host can work in it too.

pub mod copy;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::journal::{EntryKind, Locked, Version};
use crate::base::{GitFolders, RepoPath};
use crate::effects::platform::{Overlay, create_private_dir, hide_in_overlay};

/// A path's content in a side tree, or `None` for no file.
pub type Replacement = (RepoPath, Option<(Version, Vec<u8>)>);

/// Dropping it deletes all that was written there.
pub struct SideTree {
    pub kind: SideKind,
    /// The folder that holds the tree and whatever else belongs to it.
    pub folder: PathBuf,
    _lock: Locked,
}

pub enum SideKind {
    Overlay(Overlay),
    /// The top folder of the copy.
    Copy(PathBuf),
}

impl SideTree {
    /// Makes an overlay of `checkout` if `can_mount` accepts it, and otherwise a copy. Side trees are
    /// kept in `parent`.
    pub fn new(
        checkout: &Path,
        parent: &Path,
        can_mount: impl FnOnce(&Overlay) -> bool,
    ) -> Result<Self> {
        let cannot = || format!("cannot make a side tree in {}", parent.display());
        create_private_dir(parent).with_context(cannot)?;
        let parent = parent.canonicalize().with_context(cannot)?;
        remove_abandoned(&parent);
        let folder = parent.join(format!("{:012x}", fastrand::u64(..1 << 48)));
        let lock = Locked::options()
            .create_new(true)
            .open(folder.with_extension("lock"));
        let lock = lock.and_then(Locked::wait_for).with_context(cannot)?;
        // The name stays, since tools take the project's name from its folder.
        let top = folder
            .join("tree")
            .join(checkout.file_name().unwrap_or("root".as_ref()));
        let overlay = Overlay {
            lower: checkout.to_owned(),
            upper: top.clone(),
            work: folder.join("work"),
        };
        let mut tree = Self {
            kind: SideKind::Overlay(overlay.clone()),
            folder,
            _lock: lock,
        };
        fs::create_dir_all(&top).with_context(cannot)?;
        if parent.starts_with(checkout) || !can_mount(&overlay) {
            overlay.clear_work_folder();
            copy::copy_project(checkout, &top, &parent).with_context(cannot)?;
            if checkout.join(".git").exists() {
                let own = GitFolders::of(checkout).own;
                let pointer = [b"gitdir: ", own.as_os_str().as_bytes(), b"\n"];
                fs::write(top.join(".git"), pointer.concat()).with_context(cannot)?;
            }
            tree.kind = SideKind::Copy(top);
        }
        Ok(tree)
    }

    /// Gives each path its content. It must be called before any command has run in the tree.
    pub fn replace(&self, files: &[Replacement]) -> Result<()> {
        let (SideKind::Copy(top) | SideKind::Overlay(Overlay { upper: top, .. })) = &self.kind;
        // No path leaves this handle, though a copied link may lead to the real folder.
        let folder = Dir::open_ambient_dir(top, cap_std::ambient_authority())?;
        let mut paths = Vec::from_iter(files.iter().map(|(path, _)| path.as_str()));
        paths.sort_unstable();
        for path in paths {
            let _ = folder
                .remove_file(path)
                .or_else(|_| folder.remove_dir_all(path));
        }
        for (path, (version, bytes)) in files
            .iter()
            .filter_map(|(path, it)| Some((path, it.as_ref()?)))
        {
            write(&folder, Path::new(path.as_str()), version, bytes)
                .with_context(|| format!("cannot write {path} in a side tree"))?;
        }
        if let SideKind::Overlay(Overlay { lower, .. }) = &self.kind {
            for (path, _) in files.iter().filter(|(_, content)| content.is_none()) {
                let path = Path::new(path.as_str());
                // A file or a folder that was just written hides what is there already.
                let is_hidden = |part: &Path| {
                    folder
                        .symlink_metadata(part)
                        .is_ok_and(|it| part == path || !it.is_dir())
                };
                if lower.join(path).symlink_metadata().is_ok() && !path.ancestors().any(is_hidden) {
                    path.parent()
                        .map_or(Ok(()), |parent| folder.create_dir_all(parent))?;
                    hide_in_overlay(&top.join(path))?;
                }
            }
        }
        Ok(())
    }
}

impl Drop for SideTree {
    fn drop(&mut self) {
        remove(&self.folder);
    }
}

fn write(folder: &Dir, path: &Path, version: &Version, bytes: &[u8]) -> std::io::Result<()> {
    path.parent()
        .map_or(Ok(()), |parent| folder.create_dir_all(parent))?;
    if version.kind == EntryKind::Link {
        return folder.symlink_contents(std::ffi::OsStr::from_bytes(bytes), path);
    }
    let mode = if version.mode.is_executable() {
        0o777
    } else {
        0o666
    };
    folder
        .open_with(
            path,
            OpenOptions::new().write(true).create_new(true).mode(mode),
        )?
        .write_all(bytes)
}

/// Removes the side trees of runs that were killed. Their locks are free.
fn remove_abandoned(parent: &Path) {
    for path in fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        if path.is_dir()
            && let Ok(Some(_unused)) =
                File::open(path.with_extension("lock")).and_then(Locked::take)
        {
            remove(&path);
        }
    }
}

fn remove(folder: &Path) {
    remove_folder(folder);
    let _ = fs::remove_file(folder.with_extension("lock"));
}

/// Removes what it can, even the folders that tools and the kernel leave without the right to write or
/// enter them.
pub fn remove_folder(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        open_up(folder);
        let _ = fs::remove_dir_all(folder);
    }
}

fn open_up(folder: &Path) {
    let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            open_up(&entry.path());
        }
    }
}
