//! `undo` and `redo`. They read no config, so that a broken one cannot stand between a person and
//! their files.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::history;
use crate::effects::tree::journal::{PastRun, Restored};
use crate::frontends::invocation::Cli;
use crate::frontends::view::{self, counted};
use crate::session::{Undo, UndoDirection, UndoPreview, commit_of_run};

pub fn run(cli: &Cli, way: UndoDirection) -> Result<u8> {
    run_with_hint(cli, way, "`brass-agent redo`")
}

/// `redo` is what the user would type for one.
pub fn run_with_hint(cli: &Cli, way: UndoDirection, redo: &str) -> Result<u8> {
    let (workspace, folders) = cli.locate()?;
    let (undo, mut recovered) = Undo::begin(&folders, &workspace, way)?;
    let preview = undo.preview()?;
    let (verb, question) = match way {
        UndoDirection::Undo => ("undo", "Undo this run?"),
        UndoDirection::Redo => ("redo", "Redo this run?"),
    };
    // What recovery had to leave is either in the preview or among its conflicts.
    if let Some(recovered) = recovered.as_mut().filter(|_| preview.is_some()) {
        recovered.conflicts.clear();
    }
    if !cli.args.output.json {
        if let Some(recovered) = &recovered {
            view::say(&format!("The run \"{}\" was interrupted.", recovered.goal));
            report(recovered);
        }
        preview.iter().for_each(|preview| show(preview, way));
    }
    let carry_out = || match &preview {
        Some(_) => cli
            .confirm(question)
            .and_then(|()| undo.restore())
            .map(Some),
        None if recovered.is_some() => Ok(None),
        None => bail!(
            "there is nothing to {verb} in {}.",
            workspace.repository.display()
        ),
    };
    let result = carry_out();
    let restored = result.as_ref().ok().and_then(Option::as_ref);
    if cli.args.output.json {
        view::json(&json!({
            "run": preview.as_ref().map(|preview| history::as_json(&preview.run)),
            "files": preview.as_ref().map_or(&[][..], |preview| &preview.files),
            "diff": preview.as_ref().map_or("", |preview| &preview.diff),
            "restored": restored.map(as_json),
            "recovered": recovered.as_ref().map(as_json),
            "error": result.as_ref().err().map(|error| format!("{error:#}")),
        }));
    } else if let Some(restored) = restored {
        report(restored);
        if way == UndoDirection::Undo && !restored.files.is_empty() {
            view::note(&format!("{redo} brings the change back."));
        }
    }
    let undone = preview
        .as_ref()
        .filter(|_| way == UndoDirection::Undo && restored.is_some());
    if let Some(commit) = undone.and_then(|it| commit_of_run(&folders, &workspace, &it.run.id)) {
        view::warning(&format!(
            "the commit {commit:.7} stays in git's history. Only the files were restored."
        ));
    }
    let has_conflicts = result?
        .iter()
        .chain(&recovered)
        .any(|it| !it.conflicts.is_empty());
    Ok(u8::from(has_conflicts))
}

fn show(preview: &UndoPreview, way: UndoDirection) {
    let UndoPreview { run, files, .. } = preview;
    let goal = &run.goal;
    if files.is_empty() {
        return view::say(&format!(
            "The files of \"{goal}\" have all been changed since."
        ));
    }
    let count = counted(files.len(), "file");
    view::say(&match way {
        UndoDirection::Undo => format!("Undoing \"{goal}\" restores {count}:\n"),
        UndoDirection::Redo => format!("Redoing \"{goal}\" changes {count}:\n"),
    });
    if !preview.diff.is_empty() {
        view::say_diff(&preview.diff);
    }
    for file in files {
        if let Some(detail) = &file.detail {
            view::say(&format!("{} {} ({detail})", file.action, file.path));
        }
    }
    if !preview.conflicts.is_empty() {
        view::say(&format!(
            "Changed since, and left: {}",
            preview.conflicts.join(", ")
        ));
    }
    if way == UndoDirection::Undo && run.outcome.as_deref() == Some(PastRun::KILLED) {
        view::warning("that run was killed, so edits made after it may be among these.");
    }
}

fn report(restored: &Restored) {
    view::say(&restored.describe());
    for conflict in &restored.conflicts {
        view::error(&conflict.to_string());
    }
}

fn as_json(restored: &Restored) -> Value {
    let conflicts = restored.conflicts.iter().map(|conflict| {
        let copy = conflict
            .saved_copy
            .as_ref()
            .map(|copy| copy.to_string_lossy());
        json!({ "path": conflict.path, "savedCopy": copy })
    });
    json!({
        "id": restored.id,
        "files": restored.files,
        "conflicts": conflicts.collect::<Value>(),
    })
}
