//! A repository's linked worktrees, by the names of their branches.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;

pub struct Worktree {
    pub path: PathBuf,
    /// The branch, or `None` when HEAD is detached.
    pub branch: Option<String>,
}

/// The main checkout, and then the linked worktrees.
pub fn list(git: &Git) -> Result<Vec<Worktree>> {
    let listed = git.output(&["worktree", "list", "--porcelain", "-z"])?;
    let mut worktrees = Vec::<Worktree>::new();
    for line in listed.split_str("\0") {
        if let Some(path) = line.strip_prefix(b"worktree ") {
            worktrees.push(Worktree {
                path: path.to_path_lossy().into_owned(),
                branch: None,
            });
        } else if let Some((name, last)) = line
            .strip_prefix(b"branch refs/heads/")
            .zip(worktrees.last_mut())
        {
            last.branch = Some(name.to_str_lossy().into_owned());
        }
    }
    Ok(worktrees)
}

/// Checks `branch` out in `path`. A branch that does not exist starts at HEAD.
pub fn add(git: &Git, path: &Path, branch: &str) -> Result<()> {
    let name = format!("refs/heads/{branch}");
    let found = git.answer(&["show-ref", "--verify", &name])?;
    let path = path.to_string_lossy();
    let place: &[&str] = if found.is_some() {
        &[&path, branch]
    } else {
        &["-b", branch, &path, "HEAD"]
    };
    git.output(&[&["worktree", "add", "--quiet"], place].concat())
        .map(drop)
}

/// Deletes the worktree with all that is in it. Its branch stays.
pub fn remove(git: &Git, path: &Path) -> Result<()> {
    git.output(&["worktree", "remove", "--force", &path.to_string_lossy()])
        .map(drop)
}

/// The paths in the checkout of `git` that are changed, staged or untracked.
pub fn uncommitted(git: &Git) -> Result<Vec<String>> {
    let listed = git.output(&[
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=normal",
        "--ignore-submodules=none",
    ])?;
    Ok(listed
        .split_str("\0")
        .filter_map(|it| it.get(3..))
        .map(|it| it.to_str_lossy().into_owned())
        .collect())
}
