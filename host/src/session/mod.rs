//! From a prompt to its outcome.
//!
//! An [`Agent`] is the process. It opens a [`Session`] for each conversation, with the settings of
//! one workspace. [`Session::turn`] carries out one [`Prompt`]: a planner or a supplied patch acts
//! on a `Turn`, whose `conclusion` is a [`Report`]. A one-shot run is a session of one turn.

mod agent;
mod between_turns;
mod history;
mod prompt;
mod report;
mod services;
mod setup;
mod talk;
mod tool_preview;
mod tools;
mod turn;
mod worker;

pub use agent::Agent;
pub use history::commit::{Work, commit_of_run};
pub use history::transcript::{ConversationInfo, ConversationStore, DisplayItem};
pub use history::undo::{Undo, UndoDirection, UndoPreview};
pub use prompt::{PatchSource, Prompt};
pub use report::{Note, Outcome, Report};
pub use setup::{Access, NO_MODEL, Project, ProjectOptions};
pub use worker::Session;
