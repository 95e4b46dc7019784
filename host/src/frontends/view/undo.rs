//! The words of the undo dialogue, for the subcommand, the chat and an editor.

use super::plain;
use crate::base::counted;
use crate::effects::tree::journal::{PastRun, Restored};
use crate::session::{UndoDirection, UndoPreview, UndoReport};

pub enum UndoLine {
    Text(String),
    Diff(String),
    Note(String),
    Warning(String),
    Error(String),
}

pub fn question(direction: UndoDirection) -> &'static str {
    match direction {
        UndoDirection::Undo => "Undo this run?",
        UndoDirection::Redo => "Redo this run?",
    }
}

/// What a person sees before the question.
pub fn describe_preview(preview: &UndoPreview) -> Vec<UndoLine> {
    let UndoPreview { run, files, .. } = preview;
    let (goal, count) = (&run.goal, counted(files.len(), "file"));
    let mut lines = Vec::from_iter(preview.recovered.iter().flat_map(describe_recovery));
    lines.push(UndoLine::Text(match preview.direction {
        _ if files.is_empty() && preview.moves_git => format!("\"{goal}\" changed only git."),
        _ if files.is_empty() => format!("The files of \"{goal}\" have all been changed since."),
        UndoDirection::Undo => format!("Undoing \"{goal}\" restores {count}:\n"),
        UndoDirection::Redo => format!("Redoing \"{goal}\" changes {count}:\n"),
    }));
    if preview.moves_git {
        lines.push(UndoLine::Text(
            "Git's HEAD, branches and index move too.".to_owned(),
        ));
    }
    if files.is_empty() {
        return lines;
    }
    lines.extend((!preview.diff.is_empty()).then(|| UndoLine::Diff(preview.diff.clone())));
    for file in files {
        let line = |detail| UndoLine::Text(format!("{} {} ({detail})", file.action, file.path));
        lines.extend(file.detail.as_ref().map(line));
    }
    if !preview.conflicts.is_empty() {
        let left = preview.conflicts.join(", ");
        lines.push(UndoLine::Text(format!("Changed since, and left: {left}")));
    }
    if preview.direction == UndoDirection::Undo && run.outcome.as_deref() == Some(PastRun::KILLED) {
        let warning = "that run was killed, so edits made after it may be among these.";
        lines.push(UndoLine::Warning(warning.to_owned()));
    } else if preview.direction == UndoDirection::Undo && run.is_uncertain {
        let warning = "its commands' writes were not heard, so an edit that you saved during one may be among these.";
        lines.push(UndoLine::Warning(warning.to_owned()));
    }
    lines
}

/// What a person sees afterwards, apart from an error. `redo` is what they would type for a redo.
pub fn describe_result(report: &UndoReport, redo: &str) -> Vec<UndoLine> {
    let unmentioned = report.recovered.iter().filter(|_| report.preview.is_none());
    let mut lines = Vec::from_iter(unmentioned.flat_map(describe_recovery));
    if let Ok(Some(restored)) = &report.restored {
        lines.extend(describe_restored(restored));
        if report.direction == UndoDirection::Undo
            && (restored.moved_git || !restored.files.is_empty())
        {
            lines.push(UndoLine::Note(format!("{redo} brings the change back.")));
        }
    }
    lines.extend(report.commit.as_deref().map(commit_stays));
    lines
}

pub fn commit_stays(commit: &str) -> UndoLine {
    UndoLine::Warning(format!(
        "the commit {commit:.7} stays in git's history. Only the files were restored."
    ))
}

pub fn print(lines: &[UndoLine]) {
    for line in lines {
        match line {
            UndoLine::Text(text) => plain::say(text),
            UndoLine::Diff(diff) => plain::say_diff(diff),
            UndoLine::Note(text) => plain::note(text),
            UndoLine::Warning(text) => plain::warning(text),
            UndoLine::Error(text) => plain::error(text),
        }
    }
}

pub fn as_text(lines: &[UndoLine]) -> String {
    let text = |line: &UndoLine| match line {
        UndoLine::Text(text) | UndoLine::Diff(text) | UndoLine::Note(text) => format!("{text}\n"),
        UndoLine::Warning(text) => format!("warning: {text}\n"),
        UndoLine::Error(text) => format!("error: {text}\n"),
    };
    lines.iter().map(text).collect()
}

fn describe_recovery(recovered: &Restored) -> impl Iterator<Item = UndoLine> {
    let heading = UndoLine::Text(format!("The run \"{}\" was interrupted.", recovered.goal));
    [heading].into_iter().chain(describe_restored(recovered))
}

pub fn describe_restored(restored: &Restored) -> impl Iterator<Item = UndoLine> {
    let conflicts = restored
        .conflicts
        .iter()
        .map(|it| UndoLine::Error(it.to_string()));
    [UndoLine::Text(restored.describe())]
        .into_iter()
        .chain(conflicts)
}
