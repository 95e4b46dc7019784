//! The lines of a stored conversation. Each is one JSON object, and all text in it is masked.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::config::Mode;
use crate::contract::chat::{AssistantTurn, Message, ToolCall, ToolResult};
use crate::effects::pictures::Picture;
use crate::gate::{Masker, Usage};
use crate::session::report::{Outcome, Report, Unverified};
use crate::session::step::FinishedStep;

pub const FORMAT: u32 = 2;

/// The first line.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileHeader {
    pub format: u32,
    #[serde(default)]
    pub workspace: String,
    /// The start of the first prompt.
    #[serde(default)]
    pub title: String,
}

/// Each line after the first.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Counts the file's entries from 1.
    pub id: u32,
    /// The entry that this one follows in the conversation.
    pub parent: Option<u32>,
    #[serde(flatten)]
    pub record: Record,
    /// A reply as it came, and the model that wrote it. While the process lives, the model gets its
    /// own words back unchanged, since vendors cache and sign them.
    #[serde(skip)]
    pub unmasked_reply: Option<(AssistantTurn, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Record {
    /// What the person typed. It begins a turn, unless one is running.
    Prompt(String),
    /// The planner that wrote the following messages.
    Planner(PlannerStart),
    /// A message from the host to the model.
    Notice(String),
    Message(StoredMessage),
    /// A picture that later messages refer to.
    Picture(Picture),
    /// A step that a person saw. The model is not sent it.
    Step(FinishedStep),
    /// These messages replace all earlier ones.
    Replaced(Vec<StoredMessage>),
    Ended(TurnEnd),
    /// The model has been told whether the change of this run is in the files.
    #[serde(rename_all = "camelCase")]
    Told {
        run: String,
        is_in_place: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannerStart {
    #[serde(rename = "name")]
    pub planner: String,
    pub mode: Mode,
    pub is_interactive: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TurnEnd {
    /// The outcome, if the turn changed files.
    pub outcome: Option<Outcome>,
    /// The turn's id in the journal.
    pub run: Option<String>,
    /// The lines of evidence for a later commit message.
    pub evidence: Vec<String>,
    pub files: Vec<String>,
    /// What the next turn is to be judged with, if that has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unverified: Option<Unverified>,
    pub requests: u32,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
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

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredCall {
    id: String,
    name: String,
    arguments: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredResult {
    call_id: String,
    name: String,
    content: String,
    is_error: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ProviderState {
    /// The provider and model that wrote the state. No other can read it.
    model: String,
    base64: String,
}

impl Entry {
    pub fn new(id: u32, parent: Option<u32>, record: Record) -> Self {
        Self {
            id,
            parent,
            record,
            unmasked_reply: None,
        }
    }

    /// What this entry says to `model`, which cannot read another model's state.
    pub fn messages(&self, model: &str) -> Vec<Message> {
        match (&self.record, self.unmasked_reply.clone()) {
            (_, Some((mut reply, author))) => {
                reply.provider_state.take_if(|_| author != model);
                vec![Message::Assistant(reply)]
            }
            (Record::Message(stored), None) => vec![stored.to_message(model)],
            (Record::Replaced(all), None) => all.iter().map(|it| it.to_message(model)).collect(),
            (Record::Notice(text), None) => vec![Message::User(text.clone())],
            _ => Vec::new(),
        }
    }
}

impl StoredMessage {
    pub fn of(message: &Message, model: &str, masker: Masker) -> Self {
        match message {
            Message::User(text) => Self::User(masker.text(text)),
            Message::Assistant(turn) => Self::of_reply(turn, model, masker),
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

    pub fn to_message(&self, model: &str) -> Message {
        match self {
            Self::User(text) => Message::User(text.clone()),
            Self::Assistant { text, calls, state } => {
                let restore = |call: &StoredCall| ToolCall {
                    id: call.id.clone(),
                    name: call.name.clone(),
                    arguments: call.arguments.clone(),
                };
                let state = state.as_ref().filter(|state| state.model == model);
                Message::Assistant(AssistantTurn {
                    text: text.clone(),
                    tool_calls: calls.iter().map(restore).collect(),
                    provider_state: state.and_then(|it| BASE64_STANDARD.decode(&it.base64).ok()),
                })
            }
            Self::Results(results) => {
                let restore = |result: &StoredResult| ToolResult {
                    call_id: result.call_id.clone(),
                    name: result.name.clone(),
                    content: result.content.clone(),
                    is_error: result.is_error,
                };
                Message::ToolResults(results.iter().map(restore).collect())
            }
        }
    }
}

impl TurnEnd {
    pub fn of(report: &Report) -> Self {
        Self {
            outcome: Some(report.outcome),
            run: report.run.clone(),
            evidence: report.evidence(),
            files: report.changed_files.clone(),
            unverified: report.unverified.clone(),
            ..Self::using(report.usage)
        }
    }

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

    pub fn usage(&self) -> Usage {
        Usage {
            requests: self.requests,
            input_tokens: self.input_tokens,
            cached_input_tokens: self.cached_input_tokens,
            output_tokens: self.output_tokens,
            cost: self.cost,
            ..Usage::default()
        }
    }
}

/// Masks each string, since JSON's escapes can hide a secret, and then the whole text, where a key
/// identifies one.
fn masked_arguments(json: &str, masker: Masker) -> String {
    let parsed = serde_json::from_str::<serde_json::Value>(json).ok();
    let changed = parsed.and_then(|value| {
        let masked = masker.masked(value.clone());
        (masked != value).then(|| masked.to_string())
    });
    masker.text(changed.as_deref().unwrap_or(json))
}
