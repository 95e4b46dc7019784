//! Detects a tool call that a model wrote as reply text, as small models and some servers' templates
//! do. Such a reply is not an answer.

use brass_agent_sdk::planner::Tool;
use brass_agent_sdk::provider::wire::{json_object, text};

use crate::render;

const MAX_RETRIES: u32 = 2;
/// The markers with which chat templates open a call.
const OPENERS: [&str; 10] = [
    "<tool_call>",
    "<function=",
    "<function_calls>",
    "<invoke name=",
    "<tool_use>",
    "[TOOL_CALLS]",
    "<|tool_call",
    "<|python_tag|>",
    "<|channel|>commentary to=",
    "<｜tool▁call",
];

/// Counts the written calls of a run.
#[derive(Default)]
pub struct WrittenCalls(u32);

impl WrittenCalls {
    /// Returns advice for the model if `reply` holds a written call. Fails after too many of them.
    pub fn advice(&mut self, reply: &str, tools: &[Tool]) -> Result<Option<String>, String> {
        if !holds_call(reply, tools) {
            return Ok(None);
        }
        self.0 += 1;
        if self.0 > MAX_RETRIES {
            return Err(
                "the model keeps writing its tool calls as text; switch on tool calling \
                in its server, or use another model"
                    .to_owned(),
            );
        }
        let advice = match tools {
            [] => "There are no tools here: reply in the form that the first message describes.",
            _ => "Make it again as a real tool call, or give your answer without one.",
        };
        let template = include_str!("../prompts/written-call.md");
        Ok(Some(render::fill(template, &[("advice", advice)])))
    }
}

pub(crate) fn holds_call(reply: &str, tools: &[Tool]) -> bool {
    let reply = reply
        .rsplit_once("</think>")
        .map_or(reply, |(_, said)| said);
    // Every second part is fenced. An answer may quote a call there, or in a diff.
    let prose = reply.split("```").step_by(2);
    let is_diff = reply
        .lines()
        .any(|line| line.starts_with("+++ ") || line.starts_with("<<<<<<<"));
    let opens = |line: &str| {
        let mut pieces = line.split('`').step_by(2);
        pieces.any(|piece| OPENERS.iter().any(|opener| piece.contains(opener)))
    };
    !is_diff && (prose.flat_map(str::lines).any(opens) || ends_in_json_call(reply, tools))
}

fn ends_in_json_call(reply: &str, tools: &[Tool]) -> bool {
    let reply = reply.trim().trim_end_matches(['`', '\n', ']']);
    let Some((lead, _)) = reply.split_once('{') else {
        return false;
    };
    let call = json_object(&reply[lead.len()..]);
    let has_arguments = ["arguments", "parameters"]
        .iter()
        .any(|key| !call[key].is_null());
    let name = text(&call["name"]);
    let stands_alone = ["", "json"].contains(&lead.trim_matches(['`', '\n', ' ', '[']));
    has_arguments
        && (tools.iter().any(|tool| tool.name == name) || (stands_alone && !name.is_empty()))
}
