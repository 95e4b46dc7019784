//! `worktree list` and `worktree remove`.

use anyhow::Result;
use serde_json::json;

use crate::frontends::args::WorktreeCommand;
use crate::frontends::invocation::Cli;
use crate::frontends::view::{self, counted};
use crate::session::{WorktreeInfo, Worktrees};

pub fn run(cli: &Cli, command: &WorktreeCommand) -> Result<u8> {
    let (workspace, folders) = cli.locate()?;
    let worktrees = Worktrees::of(&workspace, &folders)?;
    match command {
        WorktreeCommand::List => list(&worktrees.list()?, cli.args.output.json),
        WorktreeCommand::Remove { name } => {
            let path = worktrees.remove(name)?;
            view::say(&format!(
                "Removed {}. The branch {name} stays.",
                path.display()
            ));
        }
    }
    Ok(0)
}

fn list(worktrees: &[WorktreeInfo], is_json: bool) {
    let as_json = |it: &WorktreeInfo| json!({ "branch": it.branch, "path": it.path.to_string_lossy(), "uncommitted": it.uncommitted });
    let row = |it: &WorktreeInfo| {
        vec![
            it.branch.as_deref().unwrap_or("(detached)").to_owned(),
            counted(it.uncommitted.len(), "file"),
            it.path.display().to_string(),
        ]
    };
    if is_json {
        view::json(&worktrees.iter().map(as_json).collect());
    } else if worktrees.is_empty() {
        view::say("This repository has no worktree. --worktree NAME makes one.");
    } else {
        view::say(&view::table(
            &["BRANCH", "UNCOMMITTED", "FOLDER"],
            worktrees.iter().map(row),
        ));
    }
}
