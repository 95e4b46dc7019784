//! The tree as it would be after the edits read so far, and the rules for whole files.

use std::collections::HashMap;

use super::header::Header;
use super::text::{Utf16, narrow};
use super::{Change, EditError, File, NOT_TEXT, Tree, check_size, nearest, unusable};

pub struct Draft<'a> {
    tree: &'a dyn Tree,
    changes: Vec<Change>,
    positions: HashMap<String, usize>,
}

impl<'a> Draft<'a> {
    pub fn new(tree: &'a dyn Tree) -> Self {
        Draft {
            tree,
            changes: Vec::new(),
            positions: HashMap::new(),
        }
    }

    /// Whether a path, as a patch writes it, names a file now.
    pub fn exists(&self, written: &str) -> bool {
        self.resolve(written)
            .is_ok_and(|path| match self.positions.get(&path) {
                Some(&at) => self.changes[at].after.is_some(),
                None => matches!(self.tree.read(&path), Ok(Some(_))),
            })
    }

    /// The header with the resolved paths that it means.
    pub fn resolve_header(&self, header: &Header) -> Result<Header, EditError> {
        let (old, new) = match (header.old.as_deref(), header.new.as_deref()) {
            (None, None) => return unusable("a file header has /dev/null on both sides"),
            (Some(old), Some(new)) if old == new || !header.renames => {
                let path = self.one_file(old, new)?;
                (Some(path), Some(path))
            }
            paths => paths,
        };
        Ok(Header {
            old: old.map(|path| self.resolve(path)).transpose()?,
            new: new.map(|path| self.resolve(path)).transpose()?,
            ..header.clone()
        })
    }

    /// Carries out a resolved header, with `edit` to turn the old content into the new.
    /// It sees UTF-16 as UTF-8.
    /// `may_create` allows for a new file whose header does not say so.
    pub fn apply(
        &mut self,
        header: &Header,
        may_create: bool,
        edit: impl FnOnce(&[u8]) -> Result<Vec<u8>, EditError>,
    ) -> Result<(), EditError> {
        let mut file = File::default();
        if let Some(path) = &header.old {
            match self.slot(path)?.take() {
                Some(found) => file = found,
                None if may_create && header.old == header.new => {}
                None => {
                    let near = self.tree.nearest(path).join(", ");
                    let label = if near.is_empty() { "" } else { ". Nearest: " };
                    return unusable(format!(
                        "{path} does not exist; check the path, or create it from `--- /dev/null`{label}{near}"
                    ));
                }
            }
        }
        if let Some(path) = &header.new
            && let Some(existing) = self.slot(path)?
        {
            return unusable(format!(
                "{path} already exists; edit it instead of creating it. It starts:\n{}",
                nearest::opening(&existing.bytes)
            ));
        }
        let edited = edit(&narrow(&file.bytes).unwrap_or_default())?;
        file.bytes = match Utf16::of(&file.bytes) {
            Some(wide) => widen(header.path(), wide, &edited)?,
            None => edited,
        };
        file.executable = header.new_executable.unwrap_or(file.executable);
        if let Some(path) = &header.new {
            check_text(path, &file)?;
            *self.slot(path)? = Some(file);
        }
        Ok(())
    }

    pub fn into_changes(mut self) -> Result<Vec<Change>, EditError> {
        for Change {
            path,
            before,
            after,
        } in &self.changes
        {
            if let (Some(before), Some(after)) = (before, after)
                && Utf16::of(&before.bytes) != Utf16::of(&after.bytes)
            {
                return unusable(format!(
                    "{path} would change to or from UTF-16; edit it instead of creating it anew"
                ));
            }
            let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
            if let Some(folder) = folders.find(|folder| self.positions.contains_key(*folder)) {
                return unusable(format!(
                    "the patch uses {folder} both as a file and as a folder"
                ));
            }
        }
        self.changes.retain(|change| change.before != change.after);
        if self.changes.is_empty() {
            return unusable("the patch changes nothing: the files already read that way");
        }
        Ok(self.changes)
    }

    /// The file meant by two names that are not a rename: `x.orig` and `x`, or `old/x` and `new/x`.
    fn one_file<'p>(&self, old: &'p str, new: &'p str) -> Result<&'p str, EditError> {
        let below = |path: &'p str| path.split_once('/').map(|(_, rest)| rest);
        if old == new {
            let bare = below(old).filter(|_| old.starts_with("a/") || old.starts_with("b/"));
            return Ok(bare
                .filter(|bare| !self.exists(old) && self.exists(bare))
                .unwrap_or(old));
        }
        let is_copy = |copy: &str, of: &str| {
            matches!(
                copy.strip_prefix(of),
                Some(".orig" | ".old" | ".bak" | ".new" | "~")
            )
        };
        if is_copy(old, new) || old.strip_prefix("a/") == Some(new) {
            Ok(new)
        } else if is_copy(new, old) || new.strip_prefix("b/") == Some(old) {
            Ok(old)
        } else if let Some(shared) = below(old)
            && below(new) == Some(shared)
            && !self.exists(old)
        {
            Ok(shared)
        } else {
            self.resolve(old)?;
            self.resolve(new)?;
            unusable(format!(
                "a file header names both {old} and {new}; name one file, or use \
                 `rename from` and `rename to` under a `diff --git` line"
            ))
        }
    }

    fn resolve(&self, written: &str) -> Result<String, EditError> {
        if matches!(written, "" | "dev/null") || written.ends_with('/') || written.contains('\0') {
            return unusable(format!("{written:?} is not the path of a file"));
        }
        check_outside_git(written)?;
        let path = self.tree.resolve(written)?;
        check_outside_git(&path)?;
        Ok(path)
    }

    /// The file now at `path`, read from the tree at its first mention.
    fn slot(&mut self, path: &str) -> Result<&mut Option<File>, EditError> {
        if !self.positions.contains_key(path) {
            let before = self.tree.read(path)?;
            if let Some(file) = &before {
                check_text(path, file)?;
            }
            self.positions.insert(path.into(), self.changes.len());
            self.changes.push(Change {
                path: path.into(),
                after: before.clone(),
                before,
            });
        }
        Ok(&mut self.changes[self.positions[path]].after)
    }
}

fn check_text(path: &str, file: &File) -> Result<(), EditError> {
    check_size(path, file.bytes.len())?;
    match narrow(&file.bytes) {
        None => unusable(format!(
            "{path} is damaged UTF-16, and would lose bytes if it were edited"
        )),
        Some(bytes) if bytes.contains(&0) => {
            unusable(format!("{path} {NOT_TEXT}; only text can be edited"))
        }
        Some(_) => Ok(()),
    }
}

pub fn widen(path: &str, wide: Utf16, bytes: &[u8]) -> Result<Vec<u8>, EditError> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(wide.widen(text)),
        Err(_) => unusable(format!("{path} is UTF-16, so its patch must be UTF-8")),
    }
}

/// Some file systems ignore letter case and trailing dots, so those spellings count too.
fn check_outside_git(path: &str) -> Result<(), EditError> {
    let is_git = |part: &str| {
        part.trim_end_matches(['.', ' '])
            .eq_ignore_ascii_case(".git")
    };
    if path.split(['/', '\\']).any(is_git) {
        return Err(EditError::Denied(format!(
            "{path} is under .git, which a patch may never change"
        )));
    }
    Ok(())
}
