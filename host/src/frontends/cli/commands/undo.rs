//! `undo` and `redo`. They read no config, so that a broken one cannot stand between a person and
//! their files.

use anyhow::Result;
use serde_json::{Value, json};

use super::history;
use crate::effects::tree::journal::Restored;
use crate::frontends::invocation::Cli;
use crate::frontends::view::undo::UndoLine;
use crate::frontends::view::{self, undo as dialogue};
use crate::session::{UndoDirection, undo};

pub fn run(cli: &Cli, direction: UndoDirection) -> Result<u8> {
    let (workspace, folders) = cli.locate()?;
    let is_json = cli.args.output.json;
    let report = undo(&folders, &workspace, direction, |preview| {
        if !is_json {
            dialogue::print(&dialogue::describe_preview(preview));
        }
        if preview.files.is_empty()
            && !preview.moves_git
            && cli.approval_flag() != Some(crate::config::Approval::Approve)
        {
            anyhow::bail!(
                "nothing can be restored. With --yes the run is set aside, so that the next {direction} reaches the one before it."
            );
        }
        cli.confirm(dialogue::question(direction))
    })?;
    let mut lines = dialogue::describe_result(&report, "`brass-agent redo`");
    if is_json {
        let (preview, restored) = (report.preview.as_ref(), report.restored.as_ref());
        view::json(&json!({
            "run": preview.map(|preview| history::as_json(&preview.run)),
            "files": preview.map_or(&[][..], |preview| &preview.files),
            "diff": preview.map_or("", |preview| &preview.diff),
            "restored": restored.ok().and_then(Option::as_ref).map(as_json),
            "recovered": report.recovered.as_ref().map(as_json),
            "error": restored.err().map(|error| format!("{error:#}")),
        }));
        lines.retain(|line| matches!(line, UndoLine::Warning(_)));
    }
    dialogue::print(&lines);
    let all = [report.restored?, report.recovered];
    Ok(u8::from(
        all.iter().flatten().any(|it| !it.conflicts.is_empty()),
    ))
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
