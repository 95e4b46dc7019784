//! What a front end is told and asked. All of it is owned and masked, and none of it is yet safe
//! for a terminal.

use std::sync::Arc;
use std::time::Duration;

use super::action::Observation;
use super::fault::Fault;
use super::question::{Choice, Question};
use super::step::Step;
use crate::base::Cancel;
use crate::config::Mode;
use crate::contract::chat::ToolResult;
use crate::effects::model::Retry;
use crate::effects::tree::journal::Restored;
use crate::gate::masking::{Mask, Masker};

/// The person or program that watches a turn and answers its questions.
pub trait Frontend: Send + Sync {
    fn event(&self, event: Event);
    /// Waits for an answer. A cancelled question is rejected.
    fn ask(&self, question: Question, cancel: &Cancel) -> Choice;
    /// Whether to fill [`Step::edits`], which costs the masking of whole files.
    fn shows_whole_files(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    /// The event's number within its turn, from 1.
    pub number: u64,
    pub source: EventSource,
    pub kind: EventKind,
}

/// Whose work an event is about.
#[derive(Clone, Debug, PartialEq)]
pub struct EventSource {
    /// Counts a conversation's turns from 1. It is 0 for work outside a turn, such as `/check`.
    pub turn: u32,
    /// Counts a turn's planner instances from 1. Each attempt has its own.
    pub agent: u32,
    /// The model's id for the tool call that is being carried out.
    pub call_id: Option<String>,
}

impl Default for EventSource {
    fn default() -> Self {
        Self {
            turn: 0,
            agent: 1,
            call_id: None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum EventKind {
    /// A step has begun. `Completed` or `Failed` follows.
    Started(Arc<Step>),
    ApprovalRequested(Question),
    ApprovalResolved {
        step: Arc<Step>,
        rejection: Option<String>,
    },
    Denied {
        step: Arc<Step>,
        reason: String,
    },
    TimedOut {
        step: Arc<Step>,
        limit: Duration,
    },
    Completed {
        step: Arc<Step>,
        observation: Observation,
        took: Duration,
    },
    Failed {
        step: Arc<Step>,
        fault: Fault,
        took: Duration,
    },
    /// A fault that belongs to no step.
    Fault(Fault),
    /// The writes of a crashed run were taken back.
    Recovered {
        goal: String,
        /// A line on what was restored, then a line for each file that was not.
        lines: Vec<String>,
    },
    /// A yes to [`Question::switches_to`] has taken effect.
    ModeChanged(Mode),
    /// A tool call has its result.
    CallEnded {
        result: ToolResult,
        /// False if the call's steps do not show how it ended, as when its arguments were bad.
        is_shown_by_steps: bool,
    },
    Warning(String),
    /// The purpose of the steps that follow.
    Notice(String),
    /// A note for debugging a plugin.
    Detail(String),
    /// The latest lines of the running command.
    Output(String),
    /// The next piece of the model's reply.
    Reply(String),
    /// The next piece of the model's reasoning.
    Reasoning(String),
    /// A reply has come. `tokens` is the size of the conversation with it, and `cost` that of its request.
    Spent {
        tokens: u64,
        cost: Option<f64>,
    },
    Retrying(Retry),
}

impl EventKind {
    pub(in crate::gate) fn recovered(restored: Restored) -> Self {
        let conflicts = restored.conflicts.iter().map(ToString::to_string);
        Self::Recovered {
            lines: [restored.describe()].into_iter().chain(conflicts).collect(),
            goal: restored.goal,
        }
    }
}

/// A step is masked once, when it is made.
impl Mask for EventKind {
    fn mask(&mut self, masker: Masker) {
        match self {
            Self::Started(_)
            | Self::ModeChanged(_)
            | Self::Spent { tokens: _, cost: _ }
            | Self::TimedOut { step: _, limit: _ } => {}
            Self::ApprovalRequested(question) => {
                (&mut question.reason, &mut question.always).mask(masker)
            }
            Self::CallEnded {
                result,
                is_shown_by_steps: _,
            } => {
                ((&mut result.call_id, &mut result.name), &mut result.content).mask(masker);
            }
            Self::ApprovalResolved { step: _, rejection } => rejection.mask(masker),
            Self::Completed {
                step: _,
                observation,
                took: _,
            } => observation.mask(masker),
            Self::Failed {
                step: _,
                fault,
                took: _,
            }
            | Self::Fault(fault) => fault.mask(masker),
            Self::Recovered { goal, lines } => (goal, lines).mask(masker),
            Self::Denied {
                step: _,
                reason: text,
            }
            | Self::Warning(text)
            | Self::Notice(text)
            | Self::Detail(text)
            | Self::Output(text)
            | Self::Reply(text)
            | Self::Reasoning(text)
            | Self::Retrying(Retry {
                cause: text,
                attempt: _,
                retries: _,
                wait: _,
            }) => text.mask(masker),
        }
    }
}
