//! `--worktree`: a second checkout of the repository, in which a run leaves the person's folder alone.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::base::{CONFIG_NAMES, Workspace, first_few};
use crate::config::Folders;
use crate::effects::git::Git;
use crate::effects::git::worktrees::{self, Worktree};
use crate::effects::platform::create_private_dir;
use crate::effects::tree::file_class::{Classifier, FileClass};
use crate::effects::tree::journal::{FILE_LIMIT, RawPath, Writer};
use crate::effects::tree::root::Root;
use crate::effects::tree::side::copy::copy_ignored;

const MAX_NAMED_FILES: usize = 10;

/// The worktrees of the repository that `workspace` is in.
pub struct Worktrees<'a> {
    workspace: &'a Workspace,
    folders: &'a Folders,
    git: Git,
}

pub struct WorktreeInfo {
    pub path: PathBuf,
    pub branch: Option<String>,
    /// The files whose content would be lost with the worktree.
    pub uncommitted: Vec<String>,
}

impl<'a> Worktrees<'a> {
    pub fn of(workspace: &'a Workspace, folders: &'a Folders) -> Result<Self> {
        let shown = workspace.checkout.display();
        ensure!(
            workspace.checkout.join(".git").exists(),
            "a worktree needs git, and {shown} is not a git repository. Run `git init` there, and commit."
        );
        Ok(Self {
            workspace,
            folders,
            git: Git::at(&workspace.checkout)?,
        })
    }

    /// Returns the folder in the worktree of `branch` that matches the starting folder. With `may_make`
    /// a missing worktree is made, and `made` is told of it.
    pub fn enter(&self, branch: &str, may_make: bool, made: impl FnOnce(&Path)) -> Result<PathBuf> {
        let top = match self.find(branch)? {
            Some(known) if known.path.is_dir() => known.path,
            _ if !may_make => {
                bail!("there is no worktree for {branch}. `brass-agent worktree list` shows them.")
            }
            known => {
                // Git remembers a worktree whose folder someone has deleted.
                known.map_or(Ok(()), |known| worktrees::remove(&self.git, &known.path))?;
                let top = self
                    .make(branch)
                    .with_context(|| format!("cannot make a worktree for {branch}"))?;
                made(&top);
                top
            }
        };
        let inner = self
            .workspace
            .start
            .strip_prefix(&self.workspace.checkout)
            .unwrap_or(Path::new(""));
        ensure!(
            top.join(inner).is_dir(),
            "the branch {branch} has no folder {}. Commit it, or start above it.",
            inner.display()
        );
        Ok(top.join(inner))
    }

    pub fn list(&self) -> Result<Vec<WorktreeInfo>> {
        let describe = |Worktree { path, branch }| {
            Ok(WorktreeInfo {
                uncommitted: self.uncommitted(&path)?,
                path,
                branch,
            })
        };
        worktrees::list(&self.git)?
            .into_iter()
            .skip(1)
            .map(describe)
            .collect()
    }

    /// Deletes a worktree unless that would lose work, and returns where it was. The branch stays.
    pub fn remove(&self, branch: &str) -> Result<PathBuf> {
        let known = self.find(branch)?;
        let path = known
            .with_context(|| {
                format!(
                    "there is no worktree for {branch}. `brass-agent worktree list` shows them."
                )
            })?
            .path;
        let state = self.folders.of_checkout(&Workspace::alone(path.clone()));
        ensure!(
            Writer::require_free(&state).is_ok(),
            "a run is writing in {}. Wait for it to end.",
            path.display()
        );
        let names = first_few(self.uncommitted(&path)?, MAX_NAMED_FILES);
        ensure!(
            names.is_empty(),
            "{} holds work that no commit has: {names}. Commit or delete it there first.",
            path.display()
        );
        worktrees::remove(&self.git, &path)?;
        // A later worktree of this name must not inherit its runs.
        let _ = fs::remove_dir_all(state);
        Ok(path)
    }

    fn find(&self, branch: &str) -> Result<Option<Worktree>> {
        let mut all = worktrees::list(&self.git)?;
        let place = all
            .iter()
            .position(|it| it.branch.as_deref() == Some(branch));
        ensure!(
            place != Some(0),
            "{branch} is checked out in {}, your main folder. Name another branch.",
            all[0].path.display()
        );
        Ok(place.map(|place| all.swap_remove(place)))
    }

    fn make(&self, branch: &str) -> Result<PathBuf> {
        ensure!(
            self.git.is_branch_name(branch)?,
            "that cannot name a branch. Use a name such as fix/tests."
        );
        let parent = self.folders.worktrees(self.workspace);
        create_private_dir(&parent)?;
        // Tools take the project's name from its folder, so that name stays.
        let name = self
            .workspace
            .repository
            .path()
            .file_name()
            .unwrap_or("root".as_ref());
        let (parent, stem) = (parent.canonicalize()?, branch.replace('/', "-"));
        let places = (1..).map(|number| {
            parent
                .join(if number == 1 {
                    stem.clone()
                } else {
                    format!("{stem}-{number}")
                })
                .join(name)
        });
        let top = places
            .into_iter()
            .find(|it| !it.exists())
            .unwrap_or_default();
        worktrees::add(&self.git, &top, branch)?;
        let checkout = &self.workspace.checkout;
        copy_ignored(checkout, &top).inspect_err(|_| drop(worktrees::remove(&self.git, &top)))?;
        // The settings hold even before they are committed.
        let inner = self
            .workspace
            .root
            .strip_prefix(checkout)
            .unwrap_or(Path::new(""));
        for path in CONFIG_NAMES.map(|name| inner.join(name)) {
            if top.join(&path).symlink_metadata().is_err() && !checkout.join(&path).is_symlink() {
                let _ = fs::copy(checkout.join(&path), top.join(&path));
            }
        }
        Ok(top)
    }

    /// The files that git reports, and the ignored ones, as far as the main folder has no copy of them.
    fn uncommitted(&self, path: &Path) -> Result<Vec<String>> {
        let Ok(root) = Root::at(path) else {
            return Ok(Vec::new());
        };
        let main = Root::at(self.workspace.repository.path())?;
        let is_copy = |path: &[u8]| {
            let is_shared =
                || fs::read_link(root.absolute(path)).is_ok_and(|it| it == main.absolute(path));
            root.read_small(path, FILE_LIMIT)
                .is_some_and(|bytes| Some(bytes) == main.read_small(path, FILE_LIMIT))
                || is_shared()
        };
        let mut files = worktrees::uncommitted(&Git::at(path)?)?;
        files.retain(|file| {
            !(CONFIG_NAMES.iter().any(|name| file.ends_with(name)) && is_copy(file.as_bytes()))
        });
        let mut classifier = Classifier::new(Cow::Borrowed(&root));
        root.walk(b"", |path, stat| {
            let class = classifier.classify(path, stat.is_folder());
            let is_own = class == FileClass::Ignored && !stat.is_folder() && !is_copy(path);
            files.extend(is_own.then(|| RawPath(path.into()).to_string()));
            class.is_covered()
        });
        Ok(files)
    }
}
