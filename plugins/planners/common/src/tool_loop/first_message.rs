//! The system prompt, and the message with which a turn begins.

use brass_agent_sdk::planner::commands::{self, Check};
use brass_agent_sdk::planner::{situation, task, turns};

use super::Config;
use crate::render;

/// Less than the other planners send, since the model can read on, and pays for it at every step.
const CODE_BYTES: usize = 48 * 1024;

/// The project's instructions stand in the system prompt, where shortening cannot touch them.
pub fn system_prompt(config: &dyn Config) -> String {
    let instructions = render::sections(&[("Project instructions", &task::instructions())]);
    format!("{}\n{instructions}", config.system_prompt())
}

pub struct FirstMessage {
    goal: String,
    project: String,
    mode: &'static str,
    checks: Vec<Check>,
    attachments: String,
    code: String,
    /// A follow-up in a conversation repeats nothing that the model knows.
    is_first: bool,
    knows_mode: bool,
}

impl FirstMessage {
    pub fn gather(config: &dyn Config) -> Self {
        let is_conversation = situation::is_conversation();
        let previous_mode = turns::previous_mode();
        let mut message = Self {
            goal: task::goal(),
            project: crate::describe_project(),
            mode: config.mode_prompt(),
            checks: if is_conversation {
                Vec::new()
            } else {
                commands::validate()
            },
            attachments: render::attachments(&situation::attachments()),
            code: String::new(),
            is_first: previous_mode.is_none(),
            knows_mode: previous_mode == Some(task::mode()),
        };
        let room = match task::context_budget_bytes() as usize {
            budget if task::named_files().is_empty() => budget.min(CODE_BYTES),
            budget => budget.max(CODE_BYTES),
        };
        message.choose_code(room);
        message
    }

    /// The goal comes last, where a model heeds it best after a long prompt.
    pub fn text(&self) -> String {
        let context = render::sections(&[
            ("Project", if self.is_first { &self.project } else { "" }),
            ("Code", &self.code),
            ("Checks", &render::checks(&self.checks)),
            ("Sent along by the user", &self.attachments),
            ("Mode", if self.knows_mode { "" } else { self.mode }),
        ]);
        if context.is_empty() {
            return self.goal.clone();
        }
        format!("{context}\n{}", render::sections(&[("Goal", &self.goal)]))
    }

    /// What takes the place of all messages up to some point after this one.
    pub fn after_summary(&self, summary: &str) -> String {
        render::sections(&[
            ("Project", &self.project),
            (SUMMARY_TITLE, summary),
            ("Mode", self.mode),
            ("Goal", &self.goal),
        ])
    }

    /// For when the messages before this one are gone.
    pub fn stand_alone(&mut self) {
        (self.is_first, self.knows_mode) = (true, false);
    }

    /// Halves the code and all other long input. False when there is none left.
    pub fn halve(&mut self) -> bool {
        let mut halved = !self.code.is_empty();
        if halved {
            self.choose_code(self.code.len() / 2);
        }
        let outputs = self.checks.iter_mut().flat_map(|check| &mut check.ran);
        for text in outputs
            .map(|ran| &mut ran.output)
            .chain([&mut self.attachments])
        {
            halved |= render::halve(text);
        }
        halved
    }

    fn choose_code(&mut self, room: usize) {
        let named = task::named_files();
        if !self.is_first && named.is_empty() {
            self.code.clear();
            return;
        }
        let mut selection = crate::relevant_code(&self.goal, &self.checks, room);
        if !self.is_first {
            selection
                .excerpts
                .retain(|excerpt| named.contains(&excerpt.path));
            selection.outline.clear();
        }
        self.code = render::selection(&selection, room);
    }
}

pub const SUMMARY_TITLE: &str = "Your notes on the work so far";
