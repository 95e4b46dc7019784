//! Asking the model: the prompt is masked on its way out, and a reply that was cut off never
//! comes back in.

use serde::Serialize;

use super::{Action, Fault, Gate, ModelFault, Observation, Progress, lock};
use crate::contract::chat::{self, Conversation, Message, Reply, StopReason};
use crate::effects::model::{Model, ModelError};

#[derive(Clone, Copy)]
pub struct Limits {
    pub requests: u32,
    pub tokens: Option<u64>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub requests: u32,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

pub(super) struct Access {
    pub model: Option<Model>,
    limits: Limits,
    usage: Usage,
    /// What counts against the token limit: the vendor's figures, or a guess where it gave none.
    spent: u64,
}

impl Gate {
    pub fn usage(&self) -> Usage {
        lock(&self.model).usage
    }

    pub fn complete(
        &self,
        purpose: &'static str,
        mut conversation: Conversation,
    ) -> Result<Reply, Fault> {
        let mask = |text: &mut String| *text = self.redactor.mask(text);
        mask(&mut conversation.system);
        for message in &mut conversation.messages {
            match message {
                Message::User(text) => mask(text),
                Message::ToolResults(results) => results
                    .iter_mut()
                    .for_each(|result| mask(&mut result.content)),
                // The model's own words go back unchanged, since some vendors sign them.
                Message::Assistant(_) => {}
            }
        }
        let prompt = conversation
            .messages
            .last()
            .map(text_of)
            .unwrap_or_default();
        self.perform(&Action::Complete { purpose, prompt }, || {
            let mut access = lock(&self.model);
            access.check_limits()?;
            let model = access.model.as_mut().ok_or_else(|| fault(ModelFault::Failed, "no model is configured"))?;
            let result = model.complete(purpose, &conversation, &mut |streaming| self.frontend.progress(Progress::Model(streaming)));
            access.count(&conversation, result.as_ref().ok());
            let reply = result.map_err(|error| match error {
                ModelError::Interrupted => Fault::interrupted(),
                ModelError::ContextTooLong(words) => fault(ModelFault::ContextTooLong, &format!("the prompt is too long for the model: {words}")),
                ModelError::Failed(cause) => fault(ModelFault::Failed, &cause),
            })?;
            match reply.stop {
                StopReason::Length => Err(fault(
                    ModelFault::CutOff,
                    "the reply was cut off at the model's length limit, so it was not used. Raise llm.maxOutputTokens, or ask for less.",
                )),
                StopReason::Refusal => Err(fault(ModelFault::Declined, "the model declined to answer. Reword the goal, or try another --model.")),
                StopReason::Complete | StopReason::ToolUse => {
                    let content = reply.turn.text.clone();
                    Ok((reply, Observation::Response { purpose, content }))
                }
            }
        })
    }
}

impl Access {
    pub fn new(limits: Limits) -> Self {
        Self {
            model: None,
            limits,
            usage: Usage::default(),
            spent: 0,
        }
    }

    fn check_limits(&self) -> Result<(), Fault> {
        let stop = |why: String| Err(fault(ModelFault::OverBudget, &why));
        match self.limits {
            Limits { requests, .. } if self.usage.requests >= requests => stop(format!(
                "stopped after {requests} model requests. Raise --max-steps to allow more."
            )),
            Limits {
                tokens: Some(limit),
                ..
            } if self.spent >= limit => stop(format!(
                "stopped at {} tokens, since --max-tokens is {limit}.",
                self.spent
            )),
            _ => Ok(()),
        }
    }

    fn count(&mut self, conversation: &Conversation, reply: Option<&Reply>) {
        const BYTES_PER_TOKEN: usize = 4;
        let usage = &mut self.usage;
        usage.requests += 1;
        let Some(reply) = reply else { return };
        let Some(chat::Usage {
            input_tokens,
            cached_input_tokens,
            output_tokens,
            ..
        }) = reply.usage
        else {
            let sent: usize = conversation
                .messages
                .iter()
                .map(|message| text_of(message).len())
                .sum();
            let guess =
                (conversation.system.len() + sent + reply.turn.text.len()) / BYTES_PER_TOKEN;
            self.spent = self.spent.saturating_add(guess as u64);
            return;
        };
        usage.input_tokens = usage.input_tokens.saturating_add(input_tokens);
        usage.cached_input_tokens = usage
            .cached_input_tokens
            .saturating_add(cached_input_tokens);
        usage.output_tokens = usage.output_tokens.saturating_add(output_tokens);
        self.spent = self
            .spent
            .saturating_add(input_tokens)
            .saturating_add(output_tokens);
        usage.cost = self
            .model
            .as_ref()
            .and_then(|model| model.settings.prices)
            .map(|prices| {
                let fresh = usage.input_tokens.saturating_sub(usage.cached_input_tokens) as f64
                    * prices.input;
                let cached =
                    usage.cached_input_tokens as f64 * prices.cached_input.unwrap_or(prices.input);
                (fresh + cached + usage.output_tokens as f64 * prices.output) / 1e6
            });
    }
}

fn text_of(message: &Message) -> String {
    match message {
        Message::User(text) => text.clone(),
        Message::Assistant(turn) => turn.text.clone(),
        Message::ToolResults(results) => results
            .iter()
            .map(|result| result.content.as_str())
            .collect::<Vec<_>>()
            .join("\n"),
    }
}

fn fault(kind: ModelFault, cause: &str) -> Fault {
    Fault::Model {
        cause: cause.to_owned(),
        kind,
    }
}
