//! Makes earlier turns fit a vendor that did not write them.

use crate::provider::{AssistantTurn, Conversation, Message};

/// OpenAI's Chat Completions rejects a longer id, and every vendor rejects a longer name.
const LONGEST_ID: usize = 40;
const LONGEST_NAME: usize = 64;

/// The conversation with call ids and names that every vendor takes: plain, short, and each id
/// used once. Turns for which `is_own` holds stay as they are. With `renames_all` the other turns
/// get ids of nine letters and digits, as Mistral demands.
///
/// A turn comes out the same however many follow it, so a cached prefix stays valid.
pub fn portable(
    conversation: &Conversation,
    is_own: &dyn Fn(&AssistantTurn) -> bool,
    renames_all: bool,
) -> Conversation {
    let mut conversation = conversation.clone();
    let mut used: Vec<String> = Vec::new();
    // The old id, the new id and the name of each call that awaits its result.
    let mut open: Vec<[String; 3]> = Vec::new();
    for message in &mut conversation.messages {
        match message {
            Message::User(_) => {}
            Message::Assistant(turn) => {
                open.clear();
                let is_own = !turn.tool_calls.is_empty() && is_own(turn);
                for call in &mut turn.tool_calls {
                    let old = call.id.clone();
                    if !is_own {
                        if renames_all || plain(&old, LONGEST_ID) != old || used.contains(&old) {
                            call.id = format!("{}x{:03x}", super::draft::MADE_UP_ID, used.len());
                        }
                        call.name = plain(&call.name, LONGEST_NAME);
                    }
                    used.push(call.id.clone());
                    open.push([old, call.id.clone(), call.name.clone()]);
                }
            }
            Message::ToolResults(results) => {
                for result in results {
                    if let Some(at) = open.iter().position(|[old, ..]| *old == result.call_id) {
                        [_, result.call_id, result.name] = open.remove(at);
                    }
                }
            }
        }
    }
    conversation
}

fn plain(text: &str, longest: usize) -> String {
    let fit = |it: char| {
        if it.is_ascii_alphanumeric() || it == '-' {
            it
        } else {
            '_'
        }
    };
    let text = if text.is_empty() { "_" } else { text };
    text.chars().take(longest).map(fit).collect()
}
