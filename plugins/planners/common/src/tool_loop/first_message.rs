//! The system prompt, and the message with which a turn begins.

use brass_agent_sdk::planner::commands::{self, Check};
use brass_agent_sdk::planner::{Message, environment, situation, task, turns};

use super::Config;
use crate::render;

/// This is less than the pipeline sends, since the model can read more itself and pays for the code
/// at every step.
const CODE_BYTES: usize = 48 * 1024;
const ENVIRONMENT_TITLE: &str = "Environment";

/// The project's instructions go in the system prompt, which is never shortened.
pub fn system_prompt(config: &dyn Config) -> String {
    let instructions = render::sections(&[("Project instructions", &task::instructions())]);
    format!("{}\n{instructions}", config.system_prompt())
}

pub struct FirstMessage {
    goal: String,
    project: String,
    /// The date, the system and the branch, and then the status of the checkout.
    environment: String,
    knows_environment: bool,
    mode: &'static str,
    checks: Vec<Check>,
    attachments: String,
    code: String,
    /// Whether this is the conversation's first turn. A later turn does not repeat what the model
    /// knows.
    is_first: bool,
    knows_mode: bool,
}

impl FirstMessage {
    pub fn gather(config: &dyn Config, earlier: &[Message]) -> Self {
        let is_conversation = situation::is_conversation();
        let previous_mode = turns::previous_mode();
        let mut message = Self {
            goal: task::goal(),
            project: crate::describe_project(),
            environment: String::new(),
            knows_environment: false,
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
        // This comes last, since the host works out the status meanwhile.
        message.describe_environment(earlier);
        message
    }

    /// The goal comes last, where a model follows it best after a long prompt.
    pub fn text(&self) -> String {
        let context = render::sections(&[
            ("Project", if self.is_first { &self.project } else { "" }),
            (
                ENVIRONMENT_TITLE,
                if self.knows_environment {
                    ""
                } else {
                    &self.environment
                },
            ),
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

    /// The text that replaces this message, and those around it, after a summary.
    pub fn after_summary(&self, summary: &str) -> String {
        render::sections(&[
            ("Project", &self.project),
            (ENVIRONMENT_TITLE, &self.environment),
            (SUMMARY_TITLE, summary),
            ("Mode", self.mode),
            ("Goal", &self.goal),
        ])
    }

    /// Makes the message self-contained, for use when the earlier messages have been removed.
    pub fn stand_alone(&mut self) {
        (self.is_first, self.knows_mode, self.knows_environment) = (true, false, false);
    }

    /// Halves the code and all other long input. Returns false when nothing can be halved.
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

    /// A later turn is told again only if the day or the branch has changed.
    fn describe_environment(&mut self, earlier: &[Message]) {
        let facts = environment::describe();
        self.environment = render::facts(&facts);
        let heading = format!("# {ENVIRONMENT_TITLE}\n\n");
        let told = earlier.iter().rev().find_map(|message| match message {
            Message::User(text) => Some(text.split_once(&heading)?.1),
            _ => None,
        });
        self.knows_environment =
            !self.is_first && told.is_some_and(|it| it.starts_with(&self.environment));
        if !facts.status.is_empty() {
            self.environment += &format!("Not committed when this turn began:\n{}", facts.status);
        }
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
