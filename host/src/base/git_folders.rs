//! Where a checkout keeps git's own data. In a submodule or a linked worktree, `.git` is a file that
//! names the real folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::decoding::read_regular_file;

/// The paths are as the checkout's files give them, so a stranger's checkout can name any folder.
pub struct GitFolders {
    pub dot_git: PathBuf,
    /// Holds this checkout's HEAD and index.
    pub own: PathBuf,
    /// Holds the objects, refs and config that all worktrees share.
    pub common: PathBuf,
}

impl GitFolders {
    pub fn of(checkout: &Path) -> Self {
        let dot_git = checkout.join(".git");
        let own = named_in(&dot_git, "gitdir:").unwrap_or_else(|| dot_git.clone());
        let common = named_in(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Self {
            dot_git,
            own,
            common,
        }
    }

    /// The branch that HEAD names, read without starting git.
    pub fn branch(&self) -> Option<String> {
        let head = super::decoding::read_bytes(&self.own.join("HEAD"), 4096).ok()?;
        let name = str::from_utf8(&head)
            .ok()?
            .trim()
            .strip_prefix("ref: refs/heads/")?;
        // A repository with reftables keeps a placeholder here.
        (name != ".invalid").then(|| name.to_owned())
    }

    /// Whether the checkout says that `git worktree add` made it.
    pub fn is_linked_worktree(&self) -> bool {
        self.own != self.dot_git
            && self
                .own
                .parent()
                .is_some_and(|up| up.ends_with("worktrees"))
    }

    /// Returns a linked worktree's main checkout, or the repository itself if that is bare. The
    /// repository has to name the worktree in return, or any folder could borrow its trust.
    pub fn main_checkout(&self) -> Option<PathBuf> {
        let own = self
            .is_linked_worktree()
            .then(|| self.own.canonicalize())?
            .ok()?;
        let common = own.parent()?.parent()?;
        let registered = named_in(&own.join("gitdir"), "")?;
        let is_registered = registered.parent()?.canonicalize().ok()? == self.dot_git.parent()?;
        let main = common.parent().filter(|_| common.ends_with(".git"));
        is_registered.then(|| main.unwrap_or(common).to_owned())
    }
}

/// The path that a pointer file holds after `label`.
fn named_in(file: &Path, label: &str) -> Option<PathBuf> {
    let text = read_regular_file(file)?;
    let path = text.strip_prefix(label.as_bytes())?.trim_ascii();
    let folder = file.parent().filter(|_| !path.is_empty())?;
    Some(folder.join(OsStr::from_bytes(path)))
}
