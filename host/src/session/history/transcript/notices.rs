//! The text that the host itself adds to a conversation.

use crate::session::report::{Outcome, Report};

pub const UNANSWERED: &str =
    "The turn was interrupted, so this call may have run in full, in part or not at all.";
pub const CUT_SHORT: &str = "[This turn ended before a reply.]";
pub const KILLED: &str = "The process was killed during the last turn. That turn's edits may be \
    taken back, so read a file again before you rely on them.";

const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_TITLE_CHARACTERS: usize = 100;

/// A turn's answer and its diff, as the model's own reply.
pub fn reply(report: &Report) -> String {
    let patch = report.patch.as_ref();
    let diff = patch.map(|patch| format!("```diff\n{}\n```", patch.diff));
    bounded(&format!(
        "{}\n\n{}",
        report.answer,
        diff.unwrap_or_default()
    ))
}

pub fn broken_off(reply: &str) -> String {
    format!("{}\n[The reply broke off here.]", reply.trim_end())
}

/// How a turn ended, where the model cannot tell that from its own messages.
pub fn result(report: &Report) -> Option<String> {
    let files = match report.outcome {
        _ if report.was_cancelled
            && (report.patch.is_none() || report.outcome.is_in_place(&report.changed_files)) =>
        {
            return Some(
                "The user interrupted that turn. The files are as it left them.".to_owned(),
            );
        }
        _ if report.patch.is_none() => return None,
        outcome if outcome.is_in_place(&report.changed_files) => "That change was applied.",
        Outcome::Proposed | Outcome::Refused => {
            "That change was only proposed, so the files lack it."
        }
        _ => "That change was applied and then rolled back, so the files lack it.",
    };
    let mut lines = vec![format!("Outcome: {}. {files}", report.outcome)];
    lines.extend(report.checks.iter().map(ToString::to_string));
    let doubts = report
        .notes
        .iter()
        .filter(|note| note.text.starts_with("Not verified"));
    lines.extend(
        doubts
            .map(|note| note.text.clone())
            .chain(report.error.clone()),
    );
    Some(bounded(&lines.join("\n")))
}

pub fn undo(what: &str, prompt: &str, files: &[String]) -> String {
    format!(
        "With `undo` or `redo`, the user {what} of the turn {:?}. Read these again before you rely \
         on them: {}.",
        title(prompt),
        console::truncate_str(&files.join(", "), 1000, " and more")
    )
}

pub fn title(prompt: &str) -> String {
    let first_line = prompt.trim().lines().next().unwrap_or_default();
    first_line.chars().take(MAX_TITLE_CHARACTERS).collect()
}

pub fn bounded(text: &str) -> String {
    let text = text.trim();
    match text.floor_char_boundary(MAX_TEXT_BYTES) {
        end if end < text.len() => format!("{}\n[cut short]", &text[..end]),
        _ => text.to_owned(),
    }
}
