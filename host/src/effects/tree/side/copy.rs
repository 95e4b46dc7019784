//! Copies a project's files to another folder, so that its tools work there and not on the original.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;

use crate::effects::tree::file_class::{Classifier, FileClass};
use crate::effects::tree::journal::FILE_LIMIT;
use crate::effects::tree::root::{Root, name_of, parent_of};
use crate::stacks;

/// An installed script or path file is no larger than this.
const SMALL_FILE: u64 = 64 << 10;

/// Copies everything but version control stores and the folder `except`.
pub fn copy_project(from: &Path, to: &Path, except: &Path) -> anyhow::Result<()> {
    copy_selected(&Root::open(from, except)?, to, |_, class, _| {
        class != FileClass::Excluded
    })
}

/// Copies what a fresh checkout in `to` lacks to run its checks: dependencies, build output, and ignored
/// files such as `.env` beside tracked ones. Other ignored folders may hold any amount of data.
pub fn copy_ignored(from: &Path, to: &Path) -> anyhow::Result<()> {
    let root = Root::at(from)?;
    let is_missing = |path: &[u8]| {
        to.join(std::ffi::OsStr::from_bytes(path))
            .symlink_metadata()
            .is_err()
    };
    copy_selected(&root, to, |path, class, is_folder| match class {
        FileClass::Source => is_folder && !is_missing(path),
        FileClass::Ignored => !is_folder && is_missing(path),
        FileClass::Reproducible => is_missing(path),
        FileClass::Excluded => false,
    })
}

/// `is_wanted` gets each path, its class, and whether it is a folder.
fn copy_selected(
    root: &Root,
    to: &Path,
    is_wanted: impl Fn(&[u8], FileClass, bool) -> bool,
) -> anyhow::Result<()> {
    let (mut classifier, mut entries) = (Classifier::new(Cow::Borrowed(root)), Vec::new());
    root.walk(b"", |path, stat| {
        let class = classifier.classify(path, stat.is_folder());
        let is_taken = stat.kind().is_some() && is_wanted(path, class, stat.is_folder());
        entries.extend(is_taken.then(|| (path.to_vec(), *stat, class)));
        is_taken
    });
    let place = |path: &[u8]| to.join(std::ffi::OsStr::from_bytes(path));
    for (path, ..) in entries.iter().filter(|(_, stat, _)| stat.is_folder()) {
        fs::create_dir_all(place(path))?;
    }
    let files = entries.par_iter().filter(|(_, stat, _)| !stat.is_folder());
    files.try_for_each(|(path, stat, class)| {
        let (source, target) = (root.absolute(path), place(path));
        let copied = if !stat.is_file() {
            fs::read_link(&source).and_then(|link| {
                symlink(
                    link.strip_prefix(&root.path)
                        .map_or(link.clone(), |inner| to.join(inner)),
                    &target,
                )
            })
        } else if *class == FileClass::Ignored && stat.size > FILE_LIMIT {
            // A large data file is shared. The sandbox lets no command write through the link.
            symlink(&source, &target)
        } else {
            let moves =
                *class == FileClass::Reproducible && stat.size <= SMALL_FILE && may_hold_path(path);
            copy_file(&source, &target, moves.then_some((root.path.as_path(), to)))
        };
        match copied {
            // Someone has removed the file meanwhile, or commands could not read it either.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
                ) =>
            {
                Ok(())
            }
            copied => {
                copied.map_err(|error| anyhow::anyhow!("cannot copy {}: {error}", source.display()))
            }
        }
    })
}

/// Whether an installed file may spell out the project's path, as scripts and editable installs do.
fn may_hold_path(path: &[u8]) -> bool {
    matches!(name_of(parent_of(path)), b"bin" | b".bin")
        || stacks::each(|stack| stack.files_with_paths).any(|end| path.ends_with(end.as_bytes()))
}

/// With `moved`, the first of those folders is replaced by the second in a text.
fn copy_file(source: &Path, target: &Path, moved: Option<(&Path, &Path)>) -> io::Result<()> {
    let metadata = source.metadata()?;
    match moved
        .map(|moved| fs::read(source).map(|bytes| (bytes, moved)))
        .transpose()?
    {
        Some((bytes, (from, to))) if !bytes.contains(&0) => {
            fs::write(target, relocated(&bytes, from, to))?
        }
        _ => drop(reflink_copy::reflink_or_copy(source, target)?),
    }
    // Build tools judge by this time what is up to date.
    File::open(target)?.set_modified(metadata.modified()?)?;
    fs::set_permissions(target, metadata.permissions())
}

fn relocated(text: &[u8], from: &Path, to: &Path) -> Vec<u8> {
    let (from, to) = (from.as_os_str().as_bytes(), to.as_os_str().as_bytes());
    let mut parts = text.split_str(from);
    let mut result = parts.next().unwrap_or_default().to_vec();
    for rest in parts {
        // `/work/app` is not the start of `/work/app-tools`.
        let is_longer_name = rest
            .first()
            .is_some_and(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it));
        result.extend([if is_longer_name { from } else { to }, rest].concat());
    }
    result
}
