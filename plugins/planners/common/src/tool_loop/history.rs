//! The conversation. It only grows, so that vendors' caches hit, until it nears the model's limit.

use crate::render;
use brass_agent_sdk::note;
use brass_agent_sdk::planner::model::{self, ModelError, Purpose};
use brass_agent_sdk::planner::{
    AssistantTurn, Conversation, Message, Tool, environment, situation, task,
};

use super::Config;
use super::first_message::{FirstMessage, SUMMARY_TITLE, system_prompt};
use super::shrinking::{self, size};

/// The limit for one request. Each attempt removes at least a quarter.
const MAX_SHRINKS: u32 = 8;
const MAX_CUT_OFFS: u32 = 2;
/// The estimate used until the vendor reports a count. Code has fewer bytes per token than prose.
const BYTES_PER_TOKEN: f64 = 3.0;
/// The rest of the context is for the reply.
const USABLE_SHARE: f64 = 0.8;
/// The most of the skills in use that outlives a summary that the user asked for.
const SKILL_BYTES: usize = 32 * 1024;

/// Why the conversation is to be shortened. The greater the need, the more may be lost.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    PastSetting,
    NearlyFull,
    Refused,
}

pub struct History<'a> {
    config: &'a dyn Config,
    conversation: Conversation,
    first_message: FirstMessage,
    /// The index of the turn's first message, until a summary replaces it.
    first_message_at: Option<usize>,
    requests_left: u32,
    bytes_per_token: f64,
    /// The size of the smallest conversation that the model refused as too long.
    refused_bytes: Option<usize>,
    /// The size at which a summary last failed.
    failed_summary_bytes: usize,
}

impl<'a> History<'a> {
    pub fn start(config: &'a dyn Config) -> Self {
        let messages = config.earlier_messages();
        let mut history = Self {
            config,
            first_message: FirstMessage::gather(config, &messages),
            first_message_at: Some(messages.len()),
            conversation: Conversation {
                system: system_prompt(config),
                messages,
                tools: Vec::new(),
            },
            requests_left: task::max_steps(),
            bytes_per_token: BYTES_PER_TOKEN,
            refused_bytes: None,
            failed_summary_bytes: 0,
        };
        history.add(Message::User(history.first_message.text()));
        history
    }

    /// Sets the tools of the next request.
    pub fn offer(&mut self, tools: Vec<Tool>) {
        self.conversation.tools = tools;
    }

    pub fn requests_left(&self) -> u32 {
        self.requests_left
    }

    pub fn add(&mut self, message: Message) {
        self.config.store(&message);
        self.conversation.messages.push(message);
    }

    /// Asks for the model's next turn, and appends it to the conversation.
    pub fn ask(&mut self, purpose: Purpose) -> Result<AssistantTurn, String> {
        let (mut shrinks, mut cut_offs) = (0, 0);
        if self.is_nearly_full() {
            self.shrink(Need::NearlyFull);
        } else if self.is_past_setting() {
            self.shrink(Need::PastSetting);
        }
        loop {
            self.requests_left = self.requests_left.saturating_sub(1);
            match model::complete(purpose, &self.conversation) {
                Ok(reply) => {
                    if let Some(usage) = reply.usage {
                        // Some servers count only uncached tokens, which would skew the estimate.
                        let measured = self.bytes() as f64 / usage.input_tokens.max(1) as f64;
                        self.bytes_per_token = measured.clamp(1.0, 5.0);
                    }
                    // Vendors reject a conversation with an empty turn in it.
                    if !(reply.turn.text.trim().is_empty() && reply.turn.tool_calls.is_empty()) {
                        self.add(Message::Assistant(reply.turn.clone()));
                    }
                    return Ok(reply.turn);
                }
                Err(ModelError::ContextTooLong(reason)) => {
                    self.refused_bytes = Some(self.bytes());
                    shrinks += 1;
                    if shrinks > MAX_SHRINKS || !self.shrink(Need::Refused) {
                        return Err(format!(
                            "the request is too long for the model, even when shortened; \
                             use a model with a larger context: {reason}"
                        ));
                    }
                }
                Err(ModelError::CutOff(_)) if cut_offs < MAX_CUT_OFFS => {
                    cut_offs += 1;
                    self.add(Message::User(
                        include_str!("../../prompts/cut-off.md").to_owned(),
                    ));
                }
                Err(error) => return Err(error.text().to_owned()),
            }
        }
    }

    fn bytes(&self) -> usize {
        let Conversation {
            system,
            messages,
            tools,
        } = &self.conversation;
        let tools = tools
            .iter()
            .map(|it| it.description.len() + it.schema.len());
        system.len() + tools.sum::<usize>() + size(messages)
    }

    fn is_nearly_full(&self) -> bool {
        let known =
            situation::context_window_tokens().map(|it| f64::from(it) * self.bytes_per_token);
        let mut limits = known
            .into_iter()
            .chain(self.refused_bytes.map(|it| it as f64));
        limits.any(|limit| self.bytes() as f64 > limit * USABLE_SHARE)
    }

    fn is_past_setting(&self) -> bool {
        environment::shorten_at_tokens()
            .is_some_and(|it| self.bytes() as f64 > f64::from(it) * self.bytes_per_token)
    }

    /// Shortens the conversation by a quarter in the cheapest way. Returns false if that is
    /// impossible.
    fn shrink(&mut self, need: Need) -> bool {
        let messages = &mut self.conversation.messages;
        let before = size(messages);
        let latest = shrinking::latest_exchange(messages);
        let is_worth = |bytes: usize| bytes * 4 >= before;
        if is_worth(shrinking::old_output_bytes(&messages[..latest])) {
            shrinking::drop_output(&mut messages[..latest]);
            note("dropped old tool output to stay within the model's context");
        } else if is_worth(size(&messages[..latest])) {
            let Some(summary) = self.summary_before(latest, need) else {
                return false;
            };
            self.replace_before(latest, &summary);
            note("summarised the conversation to stay within the model's context");
        } else if need == Need::PastSetting {
            return false;
        } else if self.first_message_at == Some(latest) {
            if !self.first_message.halve() {
                return false;
            }
            messages[latest] = Message::User(self.first_message.text());
        } else if !shrinking::halve_input(&mut messages[latest..]) {
            return false;
        }
        shrinking::drop_signatures(&mut self.conversation.messages);
        self.config.replace_stored(&self.conversation.messages);
        true
    }

    /// If the model gives none, the work goes on unshortened while it can, and then with the start and
    /// the end of the record.
    fn summary_before(&mut self, latest: usize, need: Need) -> Option<String> {
        let (bytes, earlier) = (
            size(&self.conversation.messages),
            &self.conversation.messages[..latest],
        );
        if need != Need::Refused && bytes < self.failed_summary_bytes / 4 * 5 {
            return None;
        }
        let summary = shrinking::summarise(earlier, bytes / 2, &mut self.requests_left);
        self.failed_summary_bytes = if summary.is_err() && need != Need::Refused {
            bytes
        } else {
            0
        };
        summary.inspect_err(|why| note(why)).ok().or_else(|| {
            let can_go_on = need == Need::Refused && self.requests_left > 0;
            can_go_on.then(|| {
                render::shorten(&shrinking::record(earlier), size(earlier) / 4).into_owned()
            })
        })
    }

    fn replace_before(&mut self, latest: usize, summary: &str) {
        let messages = &mut self.conversation.messages;
        let skills = shrinking::skills(&messages[..latest], size(messages) / 3);
        let mut start = summary_exchange(summary, skills);
        if self.first_message_at == Some(latest) {
            self.first_message.stand_alone();
            messages[latest] = Message::User(self.first_message.text());
            self.first_message_at = Some(start.len());
        } else {
            start[0] = Message::User(self.first_message.after_summary(summary));
            start.pop_if(|_| matches!(messages[latest], Message::Assistant(_)));
            self.first_message_at = None;
        }
        messages.splice(..latest, start);
    }
}

/// Carries out a summary turn: puts a summary in place of the stored conversation, and returns it.
pub fn summarise_all(config: &dyn Config) -> Result<String, String> {
    let messages = config.earlier_messages();
    if messages.is_empty() {
        return Ok("There is nothing to shorten yet.".to_owned());
    }
    let summary = shrinking::summarise(&messages, usize::MAX, &mut task::max_steps())?;
    config.replace_stored(&summary_exchange(
        &summary,
        shrinking::skills(&messages, SKILL_BYTES),
    ));
    Ok(summary)
}

/// Some models require user and assistant messages to alternate.
fn summary_exchange(summary: &str, mut skills: Vec<Message>) -> Vec<Message> {
    skills.insert(
        0,
        Message::User(render::sections(&[(SUMMARY_TITLE, summary)])),
    );
    skills.push(Message::Assistant(AssistantTurn::text("Noted.")));
    skills
}
