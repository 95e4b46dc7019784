//! The workspace as the edit reader sees it: which paths a patch may name, and what they hold.

use std::cell::RefCell;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::files::{FileError, Files, is_other_worktree};
use crate::base::{CONFIG_NAMES, normalized};
use crate::config::Decision;
use crate::edit::{EditError, File, Patch, Tree};

/// Reads a patch against the files as they are now. `nearest` gives the real paths that are like one
/// which does not exist.
pub fn read_patch(
    files: &Files,
    nearest: &dyn Fn(&str) -> Vec<String>,
    read: impl FnOnce(&dyn Tree) -> Result<Patch, EditError>,
) -> Result<Patch, EditError> {
    let tree = WorkspaceTree {
        files,
        nearest,
        links: RefCell::default(),
    };
    let patch = read(&tree)?;
    for change in &patch.changes {
        tree.check_writable(&change.path)?;
    }
    let deletes = |target: &str| {
        patch
            .changes
            .iter()
            .any(|change| change.path == target && change.after.is_none())
    };
    match tree
        .links
        .into_inner()
        .into_iter()
        .find(|(_, target)| deletes(target))
    {
        Some((link, target)) => Err(EditError::Unusable(format!(
            "{link} is a symbolic link to {target}. A patch can edit through a link, but not delete or rename one."
        ))),
        None => Ok(patch),
    }
}

struct WorkspaceTree<'a> {
    files: &'a Files,
    nearest: &'a dyn Fn(&str) -> Vec<String>,
    /// The links that the patch named, each with its target.
    links: RefCell<Vec<(String, String)>>,
}

impl Tree for WorkspaceTree<'_> {
    fn nearest(&self, resolved: &str) -> Vec<String> {
        (self.nearest)(resolved)
    }

    fn resolve(&self, path: &str) -> Result<String, EditError> {
        let workspace = self.files.workspace();
        let denied = |why: &str| EditError::Denied(format!("{path} {why}."));
        if path.chars().any(char::is_control) {
            return Err(denied("has a control character in its name"));
        }
        if Path::new(path).is_absolute()
            && !normalized(Path::new(path)).starts_with(&workspace.root)
        {
            return Err(denied("is an absolute path outside the workspace"));
        }

        let is_there = |base: &Path| base.join(path).symlink_metadata().is_ok();
        let base = if !is_there(&workspace.root) && is_there(&workspace.start) {
            &workspace.start
        } else {
            &workspace.root
        };
        let named = normalized(&base.join(path));
        let resolved =
            self.files
                .resolve(&workspace.way_to(&named))
                .map_err(|error| match error {
                    FileError::Outside if !named.starts_with(&workspace.checkout) => {
                        self.outside(path, &named)
                    }
                    FileError::Outside => {
                        denied("leads outside the workspace through a symbolic link")
                    }
                    other => denied(&other.to_string()),
                })?;
        let target = self.files.absolute(&resolved);
        if !target.starts_with(&workspace.root) {
            return Err(self.outside(path, &target));
        }
        let is_config = |file: &Path| {
            file.file_name().is_some_and(|name| {
                CONFIG_NAMES
                    .iter()
                    .any(|ours| name.eq_ignore_ascii_case(ours))
            })
        };
        if self.files.is_protected(&resolved) || is_config(&named) || is_config(&target) {
            return Err(denied(
                "holds brass-agent's own settings, which no patch may change",
            ));
        }
        // An edit that does not fit would quote the file.
        if self.files.rules.on_reading(resolved.in_dir()).is_some() {
            return Err(denied(&FileError::Hidden.to_string()));
        }
        if self.files.rules.on_editing(resolved.in_dir()) == Some(Decision::Deny) {
            return Err(denied(
                "may not be changed, by an Edit rule or permissions.edit",
            ));
        }
        let target = workspace.way_to(&target).to_string();
        if named.is_symlink() {
            self.links
                .borrow_mut()
                .push((path.to_owned(), target.clone()));
        }
        Ok(target)
    }

    fn read(&self, resolved: &str) -> Result<Option<File>, EditError> {
        match self
            .files
            .resolve(&resolved.into())
            .and_then(|path| self.files.read(&path))
        {
            Ok((bytes, executable)) => Ok(Some(File { bytes, executable })),
            Err(FileError::NotFound) => {
                let root = &self.files.workspace().root;
                let mut folders = Path::new(resolved).ancestors();
                match folders.find(|folder| root.join(folder).is_file()) {
                    Some(file) => Err(EditError::Unusable(format!(
                        "{resolved} cannot exist, because {} is a file.",
                        file.display()
                    ))),
                    None => Ok(None),
                }
            }
            Err(error) => Err(EditError::Unusable(format!("{resolved} {error}."))),
        }
    }
}

impl WorkspaceTree<'_> {
    fn check_writable(&self, path: &str) -> Result<(), EditError> {
        let workspace = self.files.workspace();
        // A file is replaced by a rename, which its own mode would not stop.
        let mode = workspace
            .root
            .join(path)
            .metadata()
            .map(|file| file.permissions().mode());
        if mode.is_ok_and(|mode| mode & 0o222 == 0) {
            return Err(EditError::Denied(format!(
                "{path} is write-protected. To allow the change, make it writable with chmod u+w."
            )));
        }
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        match folders
            .find(|folder| is_other_worktree(&workspace.checkout, &workspace.root.join(folder)))
        {
            Some(folder) => Err(EditError::Unusable(format!(
                "{path} is a copy in another worktree, {folder}, which the checks do not see. Edit {} instead.",
                &path[folder.len() + 1..]
            ))),
            None => Ok(()),
        }
    }

    fn outside(&self, path: &str, target: &Path) -> EditError {
        let root = &self.files.workspace().root;
        let shared = root
            .ancestors()
            .find(|folder| target.starts_with(folder))
            .unwrap_or(root);
        EditError::Denied(format!(
            "{path} lies outside the workspace {}. To allow it, run with --cwd {} --no-discover-workspace.",
            root.display(),
            shared.display()
        ))
    }
}
