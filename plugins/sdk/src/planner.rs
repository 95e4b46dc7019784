//! Planners decide what to do next. Each function of [`files`], [`commands`], [`model`] and
//! [`patches`] is a request that the host may refuse; [`task`] says what the user wants.
//! A planner that calls [`shell`], [`jobs`], [`pages`], [`agents`], [`tools`] or [`transcript`] imports
//! that power, and users see it when they add the plugin. A planner with tools wraps each call in
//! [`calls`], and reads [`inbox`] before each request for what the user has typed meanwhile.
//!
//! ```no_run
//! use brass_agent_sdk::planner::{Conversation, Planner, model, task};
//!
//! struct Ask;
//!
//! impl Planner for Ask {
//!     const NAME: &str = "ask";
//!     const SUMMARY: &str = "Passes the goal to the model and changes nothing";
//!
//!     fn plan() -> Result<String, String> {
//!         let conversation = Conversation::new("Answer briefly.", task::goal());
//!         let reply = model::complete(model::Purpose::Explain, &conversation);
//!         Ok(reply.map_err(|error| error.text().to_owned())?.turn.text)
//!     }
//! }
//!
//! brass_agent_sdk::export_planner!(Ask);
//! ```

pub use crate::bindings::planner::brass::agent::gate::Refusal;
pub use crate::bindings::planner::brass::agent::{
    agents, bulk_edits, calls, commands, edits, environment, files, inbox, jobs, lookup, model,
    pages, patches, review, shell, situation, task, tool_search, tools, transcript, turns,
};
pub use crate::bindings::provider::brass::agent::chat::{
    AssistantTurn, Conversation, Message, Reply, StopReason, Tool, ToolCall, ToolResult, Usage,
};
pub use crate::detector::{Command, CommandKind, Profile};

/// A planner. Export it with [`export_planner!`](crate::export_planner).
pub trait Planner {
    /// The name that users pass to `--planner`: lower-case letters, digits and hyphens.
    const NAME: &str;
    /// A one-line description.
    const SUMMARY: &str;

    /// Carries out one run and returns the answer for the user. The host decides the outcome.
    fn plan() -> Result<String, String>;
}

impl Conversation {
    /// A conversation of one question, without tools.
    pub fn new(system: impl Into<String>, question: impl Into<String>) -> Self {
        Self {
            system: system.into(),
            messages: vec![Message::User(question.into())],
            tools: Vec::new(),
        }
    }
}

impl Tool {
    /// Creates a tool. `schema` is the JSON Schema of its arguments.
    pub fn new(name: &str, description: &str, schema: &str) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            schema: schema.to_owned(),
        }
    }
}

/// This lets `?` pass a refusal on as a plugin's error.
impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.text().to_owned()
    }
}

impl Refusal {
    /// The reason, fit to show to a person or a model.
    pub fn text(&self) -> &str {
        match self {
            Self::Denied(text)
            | Self::NotApproved(text)
            | Self::OverBudget(text)
            | Self::TimedOut(text)
            | Self::Failed(text) => text,
        }
    }
}

impl model::ModelError {
    /// The reason, fit to show to a person.
    pub fn text(&self) -> &str {
        match self {
            Self::ContextTooLong(text) | Self::CutOff(text) | Self::Declined(text) => text,
            Self::Refused(refusal) => refusal.text(),
        }
    }
}

impl commands::Check {
    /// Whether the check ran and ended with an error. A refused check neither passes nor fails.
    pub fn failed(&self) -> bool {
        self.ran.as_ref().is_ok_and(|ran| ran.exit_code != 0)
    }
}

/// Makes a type that implements [`Planner`](crate::planner::Planner) this crate's plugin.
#[macro_export]
macro_rules! export_planner {
    ($planner:ty) => {
        const _: () = {
            use $crate::bindings::planner::exports::brass::agent::planner::Guest;
            use $crate::planner::Planner;

            struct Exported;

            impl Guest for Exported {
                fn plan() -> Result<String, String> {
                    <$planner as Planner>::plan()
                }
            }

            $crate::export_world!(
                planner,
                export_planner_world,
                Exported,
                <$planner as Planner>::NAME,
                <$planner as Planner>::SUMMARY
            );
        };
    };
}
