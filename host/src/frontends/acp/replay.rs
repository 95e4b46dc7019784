//! A stored conversation as the updates that show it again.

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use serde_json::Value;

use super::steps;
use crate::base::escapes::reveal;
use crate::contract::chat::ToolCall;
use crate::session::{DisplayItem, step};

pub fn updates(items: &[DisplayItem]) -> Vec<SessionUpdate> {
    let chunk = |text: String| acp::ContentChunk::new(text.into());
    let update = |(index, step): (usize, &DisplayItem)| {
        Some(match step {
            DisplayItem::Prompt(text) => SessionUpdate::UserMessageChunk(chunk(text.clone())),
            DisplayItem::Reply(text) => {
                SessionUpdate::AgentMessageChunk(chunk(format!("{text}\n\n")))
            }
            DisplayItem::Outcome { outcome: name, .. } => {
                SessionUpdate::AgentMessageChunk(chunk(format!("**{name}**")))
            }
            DisplayItem::Call(call) => {
                SessionUpdate::ToolCall(past_call(index, call, &items[index..]))
            }
            DisplayItem::Result(_) | DisplayItem::Step(_) => return None,
        })
    };
    items.iter().enumerate().filter_map(update).collect()
}

/// A model may use an id twice, so the call gets a new id and the first result that matches.
fn past_call(index: usize, call: &ToolCall, later: &[DisplayItem]) -> acp::ToolCall {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let kind = match call.name.as_str() {
        "read_file" | "read_skill" => acp::ToolKind::Read,
        "search" | "list_files" => acp::ToolKind::Search,
        "edit_file" | "write_file" | "apply_patch" => acp::ToolKind::Edit,
        "run" | "run_checks" => acp::ToolKind::Execute,
        _ => acp::ToolKind::Other,
    };
    let title = reveal(&step::title_of_call(call)).into_owned();
    let mut shown = acp::ToolCall::new(format!("past-{index}"), title)
        .kind(kind)
        .raw_input(arguments);
    let result = later.iter().find_map(|step| match step {
        DisplayItem::Result(result) if result.call_id == call.id => Some(result),
        _ => None,
    });
    shown.update(result.map_or(steps::ended(false, ""), |it| {
        steps::ended(!it.is_error, &it.content)
    }));
    shown
}
