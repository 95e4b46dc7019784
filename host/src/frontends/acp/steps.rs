//! A step of the gate as an editor's tool call.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use serde_json::json;

use super::diffs;
use crate::base::escapes::{reveal, strip_escapes};
use crate::gate::{Action, Command, Edit, Exception, Step, ToolUse};
use crate::session::step::{self, Description, Mark, StepKind, StepResult};

/// The number of bytes that are shown from the end of a command's output.
const SHOWN_OUTPUT_BYTES: usize = 8 << 10;

/// Returns `None` for a step that is not worth showing. `place` makes a path absolute.
pub fn call(id: String, step: &Step, place: impl Fn(&str) -> PathBuf) -> Option<acp::ToolCall> {
    let Description { kind, title } = step::describe(step).filter(|_| !step.is_routine)?;
    let kind = match kind {
        StepKind::Model => return None,
        StepKind::Read => acp::ToolKind::Read,
        StepKind::Search => acp::ToolKind::Search,
        StepKind::Edit | StepKind::Propose => acp::ToolKind::Edit,
        StepKind::Run => acp::ToolKind::Execute,
        StepKind::Fetch => acp::ToolKind::Fetch,
        StepKind::Tool | StepKind::Permit => acp::ToolKind::Other,
    };
    let call = acp::ToolCall::new(id, reveal(&title))
        .kind(kind)
        .status(acp::ToolCallStatus::InProgress);
    let location = |path: &str| acp::ToolCallLocation::new(place(path));
    Some(match &step.action {
        Action::ReadFile(path) => call.locations(vec![location(path.as_str())]),
        Action::Run(command) => {
            let text = text_of(command);
            // The title has only the first line, and a person must see all that they allow.
            let whole = text
                .trim()
                .contains('\n')
                .then(|| fenced(&reveal(&text)).into());
            call.raw_input(json!({ "command": text }))
                .content(Vec::from_iter(whole))
        }
        Action::Apply(_) | Action::Propose(_) => {
            let is_deletion = |edit: &Edit| edit.old.is_some() && edit.new.is_none();
            let kind = if step.edits.iter().all(is_deletion) {
                acp::ToolKind::Delete
            } else {
                acp::ToolKind::Edit
            };
            let first_change = |edit: &Edit| location(&edit.path).line(first_changed_line(edit));
            call.kind(kind)
                .content(diffs::of(&step.edits, &place))
                .locations(step.edits.iter().map(first_change).collect())
        }
        Action::Tool(ToolUse::Call { tool, arguments }) => {
            let shown = fenced(&reveal(&format!("{arguments:#}")));
            (call.name(tool.offered.clone()).raw_input(arguments.clone()))
                .content(vec![shown.into()])
        }
        Action::Exception(Exception::Outside(text)) => {
            call.content(vec![fenced(&reveal(text)).into()])
        }
        _ => call,
    })
}

/// The title of a question about a command. CodeCompanion shows nothing else of the call, so it has
/// every line.
pub fn whole_title(step: &Step) -> Option<String> {
    let text = match &step.action {
        Action::Run(command) => text_of(command),
        Action::Exception(Exception::Outside(text)) => text.clone(),
        _ => return None,
    };
    let title = step::describe(step)?.title;
    (!title.contains(text.trim()))
        .then(|| reveal(&format!("{title}\n\n{}", fenced(&text))).into_owned())
}

fn text_of(command: &Command) -> String {
    (command.shell_text()).map_or_else(|| command.to_string(), str::to_owned)
}

pub fn finished(
    StepResult {
        mark,
        detail,
        output,
    }: &StepResult,
) -> acp::ToolCallUpdateFields {
    match mark {
        Mark::Done => ended(true, output),
        Mark::Failed | Mark::NotDone => ended(false, format!("{output}\n{detail}").trim()),
    }
}

/// Marks a call as ended. Without `text`, the call keeps its content, such as a diff.
pub fn ended(is_done: bool, text: &str) -> acp::ToolCallUpdateFields {
    let status = if is_done {
        acp::ToolCallStatus::Completed
    } else {
        acp::ToolCallStatus::Failed
    };
    showing(text).status(status)
}

pub fn showing(text: &str) -> acp::ToolCallUpdateFields {
    let start = text.ceil_char_boundary(text.len().saturating_sub(SHOWN_OUTPUT_BYTES));
    let shown = strip_escapes(text[start..].trim_end());
    let content = (!shown.is_empty()).then(|| vec![fenced(&shown).into()]);
    acp::ToolCallUpdateFields::new().content(content)
}

/// Editors render text as Markdown, where a program's words could pass for ours or load an image.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// The first changed line, counted from 1.
fn first_changed_line(edit: &Edit) -> Option<u32> {
    let lines = edit.old.as_ref()?.lines().zip(edit.new.as_ref()?.lines());
    u32::try_from(lines.take_while(|(old, new)| old == new).count() + 1).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_closes_its_own_fence() {
        assert_eq!(fenced("a"), "```\na\n```");
        assert_eq!(fenced("````\n![x](y)"), "`````\n````\n![x](y)\n`````");
    }
}
