//! The ways to shorten a conversation. None of them separates a call from its result.

use crate::render;
use brass_agent_sdk::planner::model::{self, ModelError, Purpose};
use brass_agent_sdk::planner::{AssistantTurn, Conversation, Message, ToolResult};

const DROPPED: &str = "[This output was dropped to save room. Make the call again if you need it.]";
/// A result as short as this is kept, since it often says whether an edit was made.
const KEPT_BYTES: usize = 300;
/// The number of bytes of each call or result that a summary is made from.
const RECORDED_BYTES: usize = 2 * 1024;
/// A skill's instructions hold for the rest of the work.
const SKILL_TOOL: &str = "read_skill";
const MAX_HALVINGS: u32 = 6;

pub fn size(messages: &[Message]) -> usize {
    let of = |message: &Message| match message {
        Message::User(text) => text.len(),
        Message::Assistant(turn) => {
            let calls = turn.tool_calls.iter().map(|call| call.arguments.len());
            turn.text.len() + calls.sum::<usize>()
        }
        Message::ToolResults(results) => results.iter().map(|it| it.content.len()).sum(),
    };
    messages.iter().map(of).sum()
}

/// The index of the part that the model has yet to answer: a message, or calls with their results.
pub fn latest_exchange(messages: &[Message]) -> usize {
    let length = match messages.last() {
        Some(Message::ToolResults(_)) => 2,
        _ => 1,
    };
    messages.len().saturating_sub(length)
}

pub fn old_output_bytes(messages: &[Message]) -> usize {
    let results = messages.iter().flat_map(|message| match message {
        Message::ToolResults(results) => results.as_slice(),
        _ => &[],
    });
    results
        .filter(|it| may_drop(it))
        .map(|it| it.content.len())
        .sum()
}

fn may_drop(result: &ToolResult) -> bool {
    result.content.len() > KEPT_BYTES && result.name != SKILL_TOOL
}

/// The latest calls that read a skill, with their results, in at most `room` bytes.
pub fn skills(messages: &[Message], mut room: usize) -> Vec<Message> {
    let (mut calls, mut kept) = (Vec::new(), Vec::<ToolResult>::new());
    for pair in messages.windows(2).rev() {
        let [Message::Assistant(turn), Message::ToolResults(results)] = pair else {
            continue;
        };
        for (call, result) in turn.tool_calls.iter().zip(results) {
            let is_new = call.name == SKILL_TOOL
                && !result.is_error
                && kept.iter().all(|it| it.content != result.content);
            if is_new && let Some(left) = room.checked_sub(result.content.len()) {
                room = left;
                calls.push(call.clone());
                kept.push(result.clone());
            }
        }
    }
    if calls.is_empty() {
        return Vec::new();
    }
    vec![
        Message::Assistant(AssistantTurn {
            tool_calls: calls,
            ..AssistantTurn::text("")
        }),
        Message::ToolResults(kept),
    ]
}

pub fn drop_output(messages: &mut [Message]) {
    for message in messages {
        if let Message::ToolResults(results) = message {
            let long = results.iter_mut().filter(|it| may_drop(it));
            long.for_each(|result| DROPPED.clone_into(&mut result.content));
        }
    }
}

/// Halves every long input. Returns false when nothing is long enough.
pub fn halve_input(messages: &mut [Message]) -> bool {
    let mut halved = false;
    for message in messages {
        match message {
            Message::User(text) => halved |= render::halve(text),
            Message::ToolResults(results) => {
                results
                    .iter_mut()
                    .for_each(|it| halved |= render::halve(&mut it.content));
            }
            Message::Assistant(_) => {}
        }
    }
    halved
}

/// Signed reasoning is bound to all that came before it.
pub fn drop_signatures(messages: &mut [Message]) {
    for message in messages {
        if let Message::Assistant(turn) = message {
            turn.provider_state = None;
        }
    }
}

/// Asks the model to summarise `messages`, from a record of at most `room` bytes.
pub fn summarise(
    messages: &[Message],
    room: usize,
    requests_left: &mut u32,
) -> Result<String, String> {
    let record = record(messages);
    let (mut room, mut halvings) = (room.min(record.len()), 0);
    loop {
        let system = include_str!("../../prompts/summarise.md");
        let request = Conversation::new(system, render::shorten(&record, room));
        *requests_left = requests_left.saturating_sub(1);
        match model::complete(Purpose::Explain, &request) {
            Ok(reply) if reply.turn.text.trim().is_empty() => {
                return Err("the model gave no summary of the conversation".to_owned());
            }
            Ok(reply) => return Ok(reply.turn.text),
            Err(ModelError::ContextTooLong(_)) if halvings < MAX_HALVINGS => {
                (room, halvings) = (room / 2, halvings + 1);
            }
            Err(error) => return Err(error.text().to_owned()),
        }
    }
}

/// Writes messages as plain text, since some vendors reject calls in a request that offers no tools.
pub fn record(messages: &[Message]) -> String {
    let cut = |text: &str| render::shorten(text, RECORDED_BYTES).into_owned();
    let result = |it: &ToolResult| format!("[result of {}]\n{}\n\n", it.name, cut(&it.content));
    let of = |message: &Message| match message {
        Message::User(text) => format!("[user]\n{}\n\n", render::shorten(text, 4 * RECORDED_BYTES)),
        Message::Assistant(turn) => {
            let calls = turn.tool_calls.iter();
            let calls = calls.map(|call| format!("calls {} {}\n", call.name, cut(&call.arguments)));
            format!("[agent]\n{}\n{}\n", turn.text, calls.collect::<String>())
        }
        Message::ToolResults(results) => results.iter().map(result).collect(),
    };
    messages.iter().map(of).collect()
}
