//! Checks that a repository can take a commit, before any money is spent on a model.

use anyhow::{Result, bail, ensure};

use crate::effects::git::Git;

/// The files that git keeps while an operation is unfinished, each with that operation's command.
const UNFINISHED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
];

/// Fails if a commit is impossible now. `branch` is a branch that is to be created.
pub fn check(git: &Git, branch: Option<&str>) -> Result<()> {
    // A broken `.git` makes git look further up, at some other repository.
    let is_top = git.line(&["rev-parse", "--show-prefix"], b"")?.is_empty();
    let shown = git.folder().display();
    ensure!(
        is_top,
        "{shown} is not a git repository. Run `git init` there."
    );

    let folder = git
        .folder()
        .join(git.line(&["rev-parse", "--git-dir"], b"")?);
    // With reftable, these two are refs and not files.
    let is_ref = |mark: &str| {
        matches!(mark, "CHERRY_PICK_HEAD" | "REVERT_HEAD")
            && resolve(git, mark).is_ok_and(|id| id.is_some())
    };
    if let Some((_, name)) = UNFINISHED
        .iter()
        .find(|(mark, _)| folder.join(mark).exists() || is_ref(mark))
    {
        bail!("a {name} is in progress. Finish it, or run `git {name} --abort`.");
    }
    let unmerged = git.output(&["ls-files", "--unmerged"])?;
    ensure!(
        unmerged.is_empty(),
        "some files have conflicts. Resolve them first."
    );
    for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        ensure!(
            git.attempt(&["var", role], b"")?.status.success(),
            "git has no identity to commit with. Set user.name and user.email with `git config`."
        );
    }
    branch.map_or(Ok(()), |name| check_new_branch(git, name))
}

/// Returns `None` when HEAD is detached.
pub fn current_branch(git: &Git) -> Result<Option<String>> {
    let name = git.line(&["branch", "--show-current"], b"")?;
    Ok(Some(name).filter(|name| !name.is_empty()))
}

/// Returns `None` for a name that does not resolve, as HEAD before the first commit.
pub fn resolve(git: &Git, name: &str) -> Result<Option<String>> {
    git.answer(&["rev-parse", "--quiet", "--verify", name])
}

fn check_new_branch(git: &Git, name: &str) -> Result<()> {
    ensure!(
        git.is_branch_name(name)?,
        "{name:?} cannot name a branch. Give --branch a name such as fix/tests."
    );
    // Branches are files, so `a` and `a/b` cannot both exist.
    let holds = |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    let branches = git.line(
        &["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"],
        b"",
    )?;
    match branches
        .lines()
        .find(|other| holds(other, name) || holds(name, other))
    {
        Some(other) => bail!("the branch {other} already exists. Choose another name."),
        None => Ok(()),
    }
}
