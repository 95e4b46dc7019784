//! The reply as it is streamed, and lenient readers for the JSON of its events.

use serde_json::Value;

use super::failures::{is_policy_block, reported_failure};
use super::request::saved_form;
use crate::provider::{
    AssistantTurn, Conversation, Delta, Failure, Reply, Settings, StopReason, ToolCall, Usage,
};

const THINK_OPEN: &str = "<think>";
const THINK_CLOSE: &str = "</think>";
pub(super) const MADE_UP_ID: &str = "brass";

/// A reply that is still arriving.
#[derive(Default)]
pub struct Draft {
    /// The tool calls so far. An empty id or empty arguments are filled in at the end.
    pub calls: Vec<ToolCall>,
    /// The state that the vendor expects back with this turn; see
    /// [`saved_state`](super::saved_state).
    pub state: Vec<Value>,
    /// The stop reason, which the terminal event sets. A draft without one is not a reply.
    pub stop: Option<StopReason>,
    /// The token counts, if the server gave any.
    pub usage: Option<Usage>,
    /// Whether the reply is complete, so that the host need not wait for the connection to close.
    pub done: bool,
    turn: usize,
    output_limit: Option<u32>,
    text: String,
    shown: usize,
    reasoning: String,
    place: Place,
    /// Text that may turn out to be part of a think tag.
    held: String,
}

/// Local models put their reasoning in a leading think block, whose tags arrive in pieces.
#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Thinking,
    Answer,
}

impl Draft {
    pub(super) fn new(settings: &Settings, conversation: &Conversation) -> Self {
        Self {
            output_limit: settings.max_output_tokens,
            turn: conversation.messages.len(),
            ..Self::default()
        }
    }

    /// Adds to the answer. A leading think block goes to the reasoning.
    pub fn say(&mut self, text: &str) {
        self.held.push_str(text);
        if self.place == Place::Start {
            let opening = self.held.trim_start();
            if let Some(rest) = opening.strip_prefix(THINK_OPEN) {
                self.held = rest.to_owned();
                self.place = Place::Thinking;
            } else if !THINK_OPEN.starts_with(opening) {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Thinking {
            self.pass_on_thinking();
        }
        if self.place == Place::Answer {
            self.text.push_str(&self.held);
            self.held.clear();
        }
    }

    /// Adds to the reasoning, which is shown and is no part of the answer.
    pub fn think(&mut self, text: &str) {
        self.reasoning.push_str(text);
    }

    /// Discards the answer so far. Text that was displayed stays displayed.
    pub fn unsay(&mut self) {
        (self.text, self.held, self.shown, self.place) = Default::default();
    }

    /// Ends as a refusal, whose text is the vendor's reason in place of the answer.
    pub fn decline(&mut self, reason: &str) {
        self.unsay();
        (self.text, self.shown, self.place) = (reason.to_owned(), reason.len(), Place::Answer);
        self.stop = Some(StopReason::Refusal);
    }

    /// Reads an error that arrived under a successful status. A block by the vendor's policy is a
    /// refusal, since no other attempt would pass.
    pub fn fail(&mut self, event: &Value) -> Result<(), Failure> {
        let failure = reported_failure(event);
        if !is_policy_block(event) {
            return Err(failure);
        }
        self.decline(&failure.message);
        self.done = true;
        Ok(())
    }

    /// Adds a whole tool call. Its arguments may be a JSON string or an object.
    pub fn call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        self.calls.push(ToolCall {
            id: text(id).to_owned(),
            name: text(name).to_owned(),
            arguments: match arguments {
                Value::Null => String::new(),
                Value::String(json) => json.clone(),
                object => object.to_string(),
            },
        });
    }

    /// Whether the answer has any text.
    pub fn has_text(&self) -> bool {
        self.place != Place::Start || !self.held.is_empty()
    }

    /// Whether the reply took exactly the tokens that the user allowed it.
    pub fn reached_limit(&self) -> bool {
        let used = self.usage.map(|usage| usage.output_tokens);
        used.is_some() && used == self.output_limit.map(u64::from)
    }

    /// Whether `id` was generated here because the server gave a tool call none.
    pub fn made_up(id: &str) -> bool {
        id.starts_with(MADE_UP_ID)
    }

    fn pass_on_thinking(&mut self) {
        if let Some((thinking, answer)) = self.held.split_once(THINK_CLOSE) {
            self.reasoning.push_str(thinking);
            self.held = answer.to_owned();
            self.place = Place::Answer;
        } else {
            let tag = self.held.rfind('<');
            let tag = tag.filter(|&at| THINK_CLOSE.starts_with(&self.held[at..]));
            let rest = self.held.split_off(tag.unwrap_or(self.held.len()));
            self.reasoning.push_str(&self.held);
            self.held = rest;
        }
    }

    pub(super) fn delta(&mut self) -> Delta {
        let text = self.text[self.shown..].to_owned();
        self.shown = self.text.len();
        Delta {
            text,
            reasoning: std::mem::take(&mut self.reasoning),
            done: self.done,
        }
    }

    pub(super) fn into_reply(mut self, provider: &str, model: &str) -> Option<Reply> {
        // Several vendors report a plain stop after tool calls, so the calls decide.
        let stop = match self.stop? {
            StopReason::Complete | StopReason::ToolUse if self.calls.is_empty() => {
                StopReason::Complete
            }
            StopReason::Complete | StopReason::ToolUse => StopReason::ToolUse,
            unfinished => {
                self.calls.clear();
                unfinished
            }
        };
        for (index, call) in self.calls.iter_mut().enumerate() {
            if call.id.is_empty() {
                call.id = format!("{MADE_UP_ID}{:02}{index:02}", self.turn);
            }
            if call.arguments.trim().is_empty() {
                call.arguments = "{}".to_owned();
            }
        }
        if self.place == Place::Start {
            self.text = self.held;
        }
        let turn = AssistantTurn {
            text: self.text,
            tool_calls: self.calls,
            provider_state: saved_form(provider, model, self.state),
        };
        Some(Reply {
            turn,
            stop,
            usage: self.usage,
        })
    }
}

/// A JSON string, or "" for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of a JSON array, or none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON count, or 0 for anything else.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
