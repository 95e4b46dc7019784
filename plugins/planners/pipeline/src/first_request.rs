//! The first request: what it says, and how much room that leaves for code.

use brass_agent_sdk::planner::commands::{self, Check};
use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{Conversation, Message, situation};
use planning::{READ_ONLY_PROMPT, describe_project, patch_system_prompt, render};

/// The most that a first request holds besides the user's own text and the failure output.
const REQUEST_BYTES: usize = 72 * 1024;
/// What a larger code budget leaves for everything else.
const FRAME_BYTES: usize = 8 * 1024;
/// Set aside for headings, and for what a provider adds, such as roles and the model's name.
const SLACK_BYTES: usize = 512;
const INSTRUCTION_BYTES: usize = 32 * 1024;
const HISTORY_BYTES: usize = 24 * 1024;

/// Everything that the first request says, apart from the code.
pub struct FirstRequest {
    /// What the user asked for.
    pub goal: String,
    /// Whether the model is told to give no diff.
    pub read_only: bool,
    /// What the detectors found, and the commands that validate a patch.
    pub project: String,
    /// What the user sent along.
    pub attachments: String,
    /// How the checks ended before any change.
    pub checks: Vec<Check>,
    /// From AGENTS.md and the language setting.
    pub instructions: String,
    /// The runs that this one continues.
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
        let exempt =
            self.goal.len() + self.attachments.len() + render::failures(&self.checks).len();
        let limit = REQUEST_BYTES.max(budget.saturating_add(FRAME_BYTES));
        limit.saturating_sub(taken.saturating_sub(exempt))
    }

    /// The goal comes last, where a model heeds it best after a long prompt.
    fn first_message(&self, code: &str) -> String {
        let mode = if self.read_only { READ_ONLY_PROMPT } else { "" };
        render::sections(&[
            ("Project", &self.project),
            (
                "Project instructions",
                &render::shorten(&self.instructions, INSTRUCTION_BYTES),
            ),
            ("Code", code),
            ("Checks", &render::checks(&self.checks)),
            ("Sent along by the user", &self.attachments),
            ("Mode", mode),
            ("Goal", &self.goal),
        ])
    }
}

/// The newest messages that fit, from a question on. None takes more than half of the room.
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
