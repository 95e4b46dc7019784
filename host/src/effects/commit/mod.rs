//! Commits some changes and nothing else, whatever else is staged or dirty.
//!
//! Each change is applied to HEAD's version of its file, and to the index's, so that the user's own
//! work in that file stays uncommitted. Only a hook writes to the working files.

mod blobs;
mod hooks;
mod index;
mod readiness;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use tempfile::TempDir;

pub use readiness::{check as check_ready, current_branch};

use super::git::Git;
use super::process::ProcessOutput;
use super::tree::FileHistory;
use super::tree::journal::{RawPath, folders_of};
use blobs::Blobs;
use index::Entries;

/// Runs the programs that a repository's config names, under the sandbox.
pub trait RepositoryPrograms {
    /// Runs git with its filters, and with one more variable.
    fn filter(&self, argv: &[&str], variable: (&str, &Path)) -> Result<ProcessOutput>;
    /// Runs git for the hook of `event`.
    fn hook(&self, event: &str, argv: &[&str], index: &Path) -> Result<ProcessOutput>;
}

/// A commit that has been worked out. Nothing has moved yet.
pub struct PreparedCommit<'a> {
    git: &'a Git,
    programs: &'a dyn RepositoryPrograms,
    scratch: TempDir,
    head: Option<String>,
    /// Git with a scratch index that holds the commit's tree.
    next: Git,
    /// The entries of the commit, of the real index now, and of the real index afterwards.
    committed: Entries,
    in_index: Entries,
    staged: Entries,
    /// The paths whose working file is committed whole, since it holds nobody else's work.
    whole: HashSet<RawPath>,
}

impl<'a> PreparedCommit<'a> {
    /// Returns `None` if HEAD holds the changes already.
    pub fn new(
        git: &'a Git,
        files: &[FileHistory],
        programs: &'a dyn RepositoryPrograms,
    ) -> Result<Option<Self>> {
        let head = readiness::resolve(git, "HEAD")?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let next = index::of_commit(git, head.as_deref(), &scratch.path().join("index"))?;
        let files = without_ignored(git, files)?;
        files
            .iter()
            .try_for_each(|file| refuse_nested(git, &file.path))?;
        let paths = || files.iter().map(|file| &file.path);
        let (in_head, in_index) = (index::read(&next, paths())?, index::read(git, paths())?);

        let blobs = Blobs::new(git, programs, scratch.path());
        let stored = blobs.store_all(&files, &in_head, &in_index)?;
        let (mut committed, mut staged, mut whole) =
            (Entries::new(), Entries::new(), HashSet::new());
        for (file, versions) in files.iter().zip(&stored) {
            let (path, old) = (&file.path, &in_head[&file.path]);
            let new = blobs.carry_over(file, versions, old)?;
            if new == *old {
                continue;
            }
            let is_staged = in_index[path] != *old;
            let in_place = if is_staged {
                blobs.carry_over(file, versions, &in_index[path])?
            } else {
                new.clone()
            };
            whole.extend(
                (file.is_as_on_disk && blobs::id(&new) == blobs::id(&versions[0]))
                    .then(|| path.clone()),
            );
            staged.insert(path.clone(), in_place);
            committed.insert(path.clone(), new);
        }
        if committed.is_empty() {
            return Ok(None);
        }
        index::write(&next, &committed)?;
        let in_index = in_index
            .into_iter()
            .filter(|(path, _)| committed.contains_key(path))
            .collect();
        Ok(Some(Self {
            git,
            programs,
            scratch,
            head,
            next,
            committed,
            in_index,
            staged,
            whole,
        }))
    }

    pub fn has(&self, path: &RawPath) -> bool {
        self.committed.contains_key(path)
    }

    /// The commit's diff, as git shows it.
    pub fn diff(&self) -> Result<String> {
        self.next.line(
            &[
                "diff",
                "--cached",
                "--no-ext-diff",
                "--no-textconv",
                "--no-color",
            ],
            b"",
        )
    }

    /// Runs the hooks, makes the commit, and returns its id. `branch` is a new branch to put it on, and
    /// to switch to. After an error, HEAD and the index are as they were.
    pub fn finish(mut self, message: &str, branch: Option<&str>) -> Result<String> {
        let git = self.git;
        self.run_pre_commit_hook()?;
        let message = self.run_message_hooks(message)?;
        // A partial clone lacks the blobs of the files that it has not checked out.
        let tree = self.next.line(&["write-tree", "--missing-ok"], b"")?;
        let id = make_commit(git, &tree, self.head.as_deref(), &message)?;
        check_ready(git, branch)?;
        ensure!(
            index::read(git, self.in_index.keys())? == self.in_index,
            "a file was staged meanwhile. Try again."
        );
        index::write_keeping_marks(git, &self.staged)?;
        if let Err(error) = move_head(git, &id, self.head.as_deref(), &message, branch) {
            index::write_keeping_marks(git, &self.in_index)?;
            return Err(error);
        }
        self.run_post_commit_hook();
        Ok(id)
    }
}

/// Leaves out the files that git ignores, and those that hold nothing of the change any more. A
/// tracked file is never ignored, which `check-ignore` knows.
fn without_ignored<'a>(git: &Git, files: &'a [FileHistory]) -> Result<Vec<&'a FileHistory>> {
    let paths = Vec::from_iter(
        files
            .iter()
            .flat_map(|it| [b"./", &it.path.0[..], b"\0"].concat()),
    );
    let listed = git
        .attempt(&["check-ignore", "-z", "--stdin"], &paths)?
        .stdout;
    let ignored: HashSet<_> = listed
        .split_str("\0")
        .filter_map(|it| it.strip_prefix(b"./"))
        .collect();
    Ok(files
        .iter()
        .filter(|it| !it.runs.is_empty() && !ignored.contains(&it.path.0[..]))
        .collect())
}

fn refuse_nested(git: &Git, path: &RawPath) -> Result<()> {
    match folders_of(&path.0).find(|folder| {
        git.folder()
            .join(folder.to_path_lossy())
            .join(".git")
            .exists()
    }) {
        Some(folder) => bail!(
            "{path} belongs to the repository in {}. Commit it there.",
            folder.as_bstr()
        ),
        None => Ok(()),
    }
}

fn make_commit(git: &Git, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
    let mut args = vec!["commit-tree", tree];
    args.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
    // Unlike `git commit`, this command does not look at the setting itself.
    let signs = git.line(
        &["config", "--type=bool", "--default=false", "commit.gpgSign"],
        b"",
    )?;
    args.extend((signs == "true").then_some("--gpg-sign"));
    git.line(&args, message.as_bytes())
}

/// Each update names the value that it expects, so a commit made meanwhile is never lost.
fn move_head(
    git: &Git,
    id: &str,
    old: Option<&str>,
    message: &str,
    branch: Option<&str>,
) -> Result<()> {
    let reason = format!("commit: {}", message.lines().next().unwrap_or_default());
    let Some(branch) = branch else {
        return git
            .output(&[
                "update-ref",
                "-m",
                &reason,
                "HEAD",
                id,
                old.unwrap_or_default(),
            ])
            .map(drop);
    };
    ensure!(
        readiness::resolve(git, "HEAD")?.as_deref() == old,
        "HEAD has moved meanwhile. Try again."
    );
    let name = format!("refs/heads/{branch}");
    git.output(&["update-ref", "-m", &reason, &name, id, ""])?;
    // `git switch -` finds the previous branch by this reflog message.
    let from = readiness::current_branch(git)?;
    let from = from.as_deref().or(old).unwrap_or_default();
    let reason = format!("checkout: moving from {from} to {branch}");
    git.output(&["symbolic-ref", "-m", &reason, "HEAD", &name])
        .map(drop)
}
