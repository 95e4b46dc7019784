//! The lines of a stored conversation. Each is one JSON object, and all text in it is masked.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::contract::chat::{AssistantTurn, Message, ToolCall, ToolResult};
use crate::gate::{Masker, Usage};

pub const FORMAT: u32 = 1;

/// The first line.
#[derive(Default, Serialize, Deserialize)]
pub struct FileHeader {
    pub format: u32,
    #[serde(default)]
    pub workspace: String,
    /// The start of the first prompt.
    #[serde(default)]
    pub title: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Record {
    /// A turn begins, with what the person typed.
    Prompt(String),
    Message(StoredMessage),
    /// These stand for all the messages so far.
    Replaced(Vec<StoredMessage>),
    Ended(TurnEnd),
    /// The model has been told whether the change of this run is in the files.
    #[serde(rename_all = "camelCase")]
    Told {
        run: String,
        is_in_place: bool,
    },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TurnEnd {
    /// Present if the turn changed files.
    pub outcome: Option<String>,
    /// The turn's id in the journal.
    pub run: Option<String>,
    /// With `files`, what a later commit needs beside the journal.
    pub evidence: Vec<String>,
    pub files: Vec<String>,
    pub requests: u32,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StoredMessage {
    User(String),
    Assistant {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<StoredCall>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        state: Option<ProviderState>,
    },
    Results(Vec<StoredResult>),
}

#[derive(Serialize, Deserialize)]
pub struct StoredCall {
    id: String,
    name: String,
    arguments: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredResult {
    call_id: String,
    name: String,
    content: String,
    is_error: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ProviderState {
    /// The provider and the model that wrote it, and that alone can read it.
    model: String,
    base64: String,
}

/// A message, with the provider and the model that were in use when it was added.
#[derive(Clone)]
pub struct Spoken {
    pub message: Message,
    pub model: String,
}

impl StoredMessage {
    pub fn of(spoken: &Spoken, masker: Masker) -> Self {
        match &spoken.message {
            Message::User(text) => Self::User(masker.text(text)),
            Message::Assistant(turn) => Self::of_reply(turn, &spoken.model, masker),
            Message::ToolResults(results) => {
                let store = |result: &ToolResult| StoredResult {
                    call_id: result.call_id.clone(),
                    name: masker.text(&result.name),
                    content: masker.text(&result.content),
                    is_error: result.is_error,
                };
                Self::Results(results.iter().map(store).collect())
            }
        }
    }

    /// A vendor's state may be a signed copy of the reply, so it is kept only if no mask is needed.
    fn of_reply(turn: &AssistantTurn, model: &str, masker: Masker) -> Self {
        let store = |call: &ToolCall| StoredCall {
            id: call.id.clone(),
            name: masker.text(&call.name),
            arguments: masked_arguments(&call.arguments, masker),
        };
        let (text, calls) = (
            masker.text(&turn.text),
            Vec::from_iter(turn.tool_calls.iter().map(store)),
        );
        let mut pairs = calls.iter().zip(&turn.tool_calls);
        let is_whole =
            text == turn.text && pairs.all(|(ours, its)| ours.arguments == its.arguments);
        let state = turn.provider_state.as_ref().filter(|state| {
            let text = String::from_utf8_lossy(state);
            is_whole && masked_arguments(&text, masker) == text
        });
        let state = state.map(|state| ProviderState {
            model: model.to_owned(),
            base64: BASE64_STANDARD.encode(state),
        });
        Self::Assistant { text, calls, state }
    }

    pub fn into_spoken(self) -> Spoken {
        let mut model = String::new();
        let message = match self {
            Self::User(text) => Message::User(text),
            Self::Assistant { text, calls, state } => {
                let restore = |call: StoredCall| ToolCall {
                    id: call.id,
                    name: call.name,
                    arguments: call.arguments,
                };
                Message::Assistant(AssistantTurn {
                    text,
                    tool_calls: calls.into_iter().map(restore).collect(),
                    provider_state: state.and_then(|state| {
                        model = state.model;
                        BASE64_STANDARD.decode(state.base64).ok()
                    }),
                })
            }
            Self::Results(results) => {
                let restore = |result: StoredResult| ToolResult {
                    call_id: result.call_id,
                    name: result.name,
                    content: result.content,
                    is_error: result.is_error,
                };
                Message::ToolResults(results.into_iter().map(restore).collect())
            }
        };
        Spoken { message, model }
    }
}

impl TurnEnd {
    pub fn using(usage: Usage) -> Self {
        Self {
            requests: usage.requests,
            input_tokens: usage.input_tokens,
            cached_input_tokens: usage.cached_input_tokens,
            output_tokens: usage.output_tokens,
            cost: usage.cost,
            ..Self::default()
        }
    }

    pub fn add_to(&self, total: &mut Usage) {
        total.requests = total.requests.saturating_add(self.requests);
        for (sum, added) in [
            (&mut total.input_tokens, self.input_tokens),
            (&mut total.cached_input_tokens, self.cached_input_tokens),
            (&mut total.output_tokens, self.output_tokens),
        ] {
            *sum = sum.saturating_add(added);
        }
        if let Some(cost) = self.cost {
            *total.cost.get_or_insert(0.0) += cost;
        }
    }
}

/// JSON's escapes hide a secret within a string, and only the whole text shows one by its key.
fn masked_arguments(json: &str, masker: Masker) -> String {
    let parsed = serde_json::from_str::<serde_json::Value>(json).ok();
    let changed = parsed.and_then(|value| {
        let masked = masker.masked(value.clone());
        (masked != value).then(|| masked.to_string())
    });
    masker.text(changed.as_deref().unwrap_or(json))
}
