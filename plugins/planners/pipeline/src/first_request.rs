//! Builds the first request, and computes how much room it leaves for code.

use brass_agent_sdk::planner::commands::{self, Check};
use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{Conversation, Message, situation};
use planning::{READ_ONLY_PROMPT, describe_project, patch_system_prompt, render};

/// The size limit of a first request, not counting the user's own text and the failure output.
const REQUEST_BYTES: usize = 72 * 1024;
/// The room that a larger code budget leaves for everything else.
const FRAME_BYTES: usize = 8 * 1024;
/// The room reserved for headings and for what a provider adds, such as roles and the model's name.
const SLACK_BYTES: usize = 512;
/// Instructions take no more than this from the room for code.
const INSTRUCTION_BYTES: usize = 16 * 1024;
const HISTORY_BYTES: usize = 24 * 1024;

/// Everything that the first request says, apart from the code.
pub struct FirstRequest {
    /// The user's goal.
    pub goal: String,
    /// Whether the model is told to give no diff.
    pub read_only: bool,
    /// The detected stacks, and the commands that validate a patch.
    pub project: String,
    /// The user's attachments.
    pub attachments: String,
    /// The results of the checks before any change.
    pub checks: Vec<Check>,
    /// The instructions from AGENTS.md and the language setting.
    pub instructions: String,
    /// The messages of the runs that this one continues.
    pub history: Vec<Message>,
}

impl FirstRequest {
    pub fn gather() -> Self {
        Self {
            goal: task::goal(),
            read_only: task::mode() == RunMode::ReadOnly,
            project: describe_project(),
            attachments: render::attachments(&situation::attachments()),
            checks: if situation::is_conversation() {
                Vec::new()
            } else {
                commands::validate()
            },
            instructions: task::instructions(),
            history: task::history(),
        }
    }

    /// The first request, around `code` as [`render::selection`] wrote it.
    pub fn conversation(&self, code: &str) -> Conversation {
        let mut messages = recent(&self.history);
        messages.push(Message::User(self.first_message(code)));
        Conversation {
            system: patch_system_prompt(include_str!("../prompts/strategy.md")),
            messages,
            tools: Vec::new(),
        }
    }

    /// The bytes of rendered code that fit into the first request, for a configured `budget`.
    pub fn room_for_code(&self, budget: usize) -> usize {
        let Conversation {
            system,
            mut messages,
            ..
        } = self.conversation("");
        let messages: usize = messages
            .iter_mut()
            .flat_map(texts)
            .map(|text| text.len())
            .sum();
        let taken = system.len() + messages + SLACK_BYTES;
        let exempt = self.goal.len()
            + self.attachments.len()
            + render::failures(&self.checks).len()
            + self.instructions.len().saturating_sub(INSTRUCTION_BYTES);
        let limit = REQUEST_BYTES.max(budget.saturating_add(FRAME_BYTES));
        limit.saturating_sub(taken.saturating_sub(exempt))
    }

    /// The goal comes last, where a model follows it best after a long prompt.
    fn first_message(&self, code: &str) -> String {
        let mode = if self.read_only { READ_ONLY_PROMPT } else { "" };
        render::sections(&[
            ("Project", &self.project),
            ("Project instructions", &self.instructions),
            ("Code", code),
            ("Checks", &render::checks(&self.checks)),
            ("Sent along by the user", &self.attachments),
            ("Mode", mode),
            ("Goal", &self.goal),
        ])
    }
}

/// The newest messages that fit, starting at a user message. No message takes more than half of the
/// room.
fn recent(history: &[Message]) -> Vec<Message> {
    let mut kept = Vec::new();
    let mut size = 0;
    for mut message in history.iter().rev().cloned() {
        for text in texts(&mut message) {
            *text = render::shorten(text, HISTORY_BYTES / 2).into_owned();
            size += text.len();
        }
        if size > HISTORY_BYTES {
            break;
        }
        kept.push(message);
    }
    while kept
        .pop_if(|oldest| !matches!(oldest, Message::User(_)))
        .is_some()
    {}
    kept.reverse();
    kept
}

/// The texts of a message, which can be shortened without breaking its form.
pub fn texts(message: &mut Message) -> Vec<&mut String> {
    match message {
        Message::User(text) => vec![text],
        Message::Assistant(turn) => vec![&mut turn.text],
        Message::ToolResults(results) => results
            .iter_mut()
            .map(|result| &mut result.content)
            .collect(),
    }
}
