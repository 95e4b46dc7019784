//! What a person is asked before a step, and their answer.

use std::sync::Arc;

use super::consent::Consent;
use super::step::Step;
use crate::config::{Answer, Mode, Risk};

/// A request to approve a step.
#[derive(Clone, Debug)]
pub struct Question {
    pub step: Arc<Step>,
    pub reason: String,
    /// Whether `reason` says no more than that no rule lists this command.
    pub is_only_unlisted: bool,
    pub risk: Risk,
    pub default: Answer,
    /// What [`Choice::Always`] would allow. Without it, that choice counts as once.
    pub always: Option<Consent>,
    /// The mode that a yes also switches to. Only a person may give that yes.
    pub switches_to: Option<Mode>,
}

/// The answer to a [`Question`].
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Once,
    /// Also allows [`Question::always`] for the rest of the conversation.
    Always,
    /// Also allows it in all later conversations of the repository.
    Keep,
    /// A no, with optional words for the model.
    Reject(Option<String>),
}
