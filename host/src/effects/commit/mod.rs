//! Commits some changes and nothing else, whatever else is staged or dirty.
//!
//! Each change is applied to HEAD's version of its file, and to the index's, so that the user's own
//! work in that file stays uncommitted. The working files are never written.

mod blobs;
mod readiness;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

pub use readiness::{check as check_ready, current_branch};

use super::git::Git;
use super::process::Sandbox;
use crate::base::RepoPath;
use blobs::{Blob, Blobs};

/// One file before and after one turn.
pub struct FileChange {
    pub path: RepoPath,
    pub before: Option<CommitContent>,
    pub after: Option<CommitContent>,
    /// Whether `after` replaces the file whole. A link does, since it has no parts to merge.
    pub is_whole: bool,
}

#[derive(Clone, PartialEq)]
pub struct CommitContent {
    /// The file's content, or a link's target.
    pub bytes: Vec<u8>,
    pub kind: FileKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Plain,
    Executable,
    Link,
}

pub struct CommitPlan<'a> {
    /// The changes, oldest first.
    pub changes: &'a [FileChange],
    pub message: &'a str,
    /// A new branch to put the commit on, and to switch to.
    pub branch: Option<&'a str>,
    /// The sandbox in which the repository's filters run. Without it, a file that needs a filter is
    /// refused.
    pub sandbox: Option<&'a Sandbox>,
    pub withheld_env: &'a [String],
}

/// What a tree or the index holds at some paths. `None` stands for no file.
type Entries<'a> = BTreeMap<&'a str, Option<Blob>>;

/// Returns the new commit's id, or `None` if HEAD holds the changes already. After an error nothing
/// has changed.
pub fn commit(git: &Git, plan: &CommitPlan) -> Result<Option<String>> {
    check_ready(git, plan.branch)?;
    let head = readiness::resolve(git, "HEAD")?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let next = git.with("GIT_INDEX_FILE", &scratch.path().join("index"));
    next.output(&["read-tree", head.as_deref().unwrap_or("--empty")])?;

    let changes = without_ignored(git, plan.changes)?;
    let (in_head, in_index) = (entries(&next, &changes)?, entries(git, &changes)?);
    let (mut committed, mut staged) = (in_head.clone(), in_index.clone());
    let blobs = Blobs::new(git, plan, scratch.path());
    for change in changes {
        let path = change.path.as_str();
        refuse_nested(git, &change.path)?;
        let (before, after) = (
            blobs.store(path, &change.before)?,
            blobs.store(path, &change.after)?,
        );
        for entry in [committed.get_mut(path), staged.get_mut(path)]
            .into_iter()
            .flatten()
        {
            *entry = if change.is_whole {
                after.clone()
            } else {
                blobs.carry_over(path, entry, &before, &after)?
            };
        }
    }
    if committed == in_head {
        return Ok(None);
    }

    set_entries(&next, &committed)?;
    let id = make_commit(
        git,
        &next.line(&["write-tree"], b"")?,
        head.as_deref(),
        plan.message,
    )?;
    set_entries(git, &staged)?;
    if let Err(error) = move_head(git, &id, head.as_deref(), plan) {
        set_entries(git, &in_index)?;
        return Err(error);
    }
    Ok(Some(id))
}

/// A tracked file is never ignored, which `check-ignore` knows.
fn without_ignored<'a>(git: &Git, changes: &'a [FileChange]) -> Result<Vec<&'a FileChange>> {
    let paths: String = changes
        .iter()
        .map(|it| format!("./{}\0", it.path))
        .collect();
    let listed = git
        .attempt(&["check-ignore", "-z", "--stdin"], paths.as_bytes())?
        .stdout;
    let ignored: Vec<_> = listed
        .split_str("\0")
        .filter_map(|it| it.strip_prefix(b"./"))
        .collect();
    let is_kept = |change: &&FileChange| !ignored.contains(&change.path.as_str().as_bytes());
    Ok(changes.iter().filter(is_kept).collect())
}

fn refuse_nested(git: &Git, path: &RepoPath) -> Result<()> {
    let mut folders = path
        .ancestors()
        .filter(|folder| *folder != RepoPath::default());
    match folders.find(|folder| git.folder().join(folder.as_str()).join(".git").exists()) {
        Some(folder) => bail!("{path} belongs to the repository in {folder}. Commit it there."),
        None => Ok(()),
    }
}

fn entries<'a>(git: &Git, changes: &[&'a FileChange]) -> Result<Entries<'a>> {
    let mut entries: Entries = changes.iter().map(|it| (it.path.as_str(), None)).collect();
    let listed = git.output(&["ls-files", "--stage", "-z"])?;
    for (facts, path) in listed
        .to_str_lossy()
        .split('\0')
        .filter_map(|it| it.split_once('\t'))
    {
        let mut facts = facts.split(' ').map(str::to_owned);
        if let (Some(entry), Some(mode), Some(id)) =
            (entries.get_mut(path), facts.next(), facts.next())
        {
            *entry = Some(Blob { mode, id });
        }
    }
    Ok(entries)
}

fn set_entries(git: &Git, entries: &Entries) -> Result<()> {
    // Removing a path needs an id of the repository's hash length, and any id will do.
    let any_id = git.line(&["hash-object", "--stdin"], b"")?;
    let line = |(path, entry): (&&str, &Option<Blob>)| match entry {
        Some(Blob { mode, id }) => format!("{mode} {id}\t{path}\0"),
        None => format!("0 {any_id}\t{path}\0"),
    };
    let lines: String = entries.iter().map(line).collect();
    git.run(&["update-index", "-z", "--index-info"], lines.as_bytes())
        .map(drop)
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
fn move_head(git: &Git, id: &str, old: Option<&str>, plan: &CommitPlan) -> Result<()> {
    let reason = format!(
        "commit: {}",
        plan.message.lines().next().unwrap_or_default()
    );
    let Some(branch) = plan.branch else {
        let args = [
            "update-ref",
            "-m",
            &reason,
            "HEAD",
            id,
            old.unwrap_or_default(),
        ];
        return git.output(&args).map(drop);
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
