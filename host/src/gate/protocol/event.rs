//! What a front end is told and asked. All of it is owned and masked, and none of it is yet safe
//! for a terminal.

use std::sync::Arc;
use std::time::Duration;

use super::action::{Action, Observation};
use super::fault::Fault;
use crate::base::{Cancel, decoding};
use crate::config::{Answer, Mode, Risk};
use crate::contract::chat::ToolResult;
use crate::edit::{Change, File, Patch};
use crate::effects::tree::journal::Restored;
use crate::gate::masking::{Mask, Masker};
use crate::gate::policy::consent::Consent;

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

/// The answer to a [`Question`].
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    Once,
    /// Also allows [`Question::always`] for the rest of the conversation.
    Always,
    /// With words for the model.
    Reject(Option<String>),
}

#[derive(Clone, Debug)]
pub struct Event {
    /// Counts a turn's events from 1.
    pub number: u64,
    pub kind: EventKind,
}

/// One action on its way through the gate.
#[derive(Debug)]
pub struct Step {
    /// The number of its first event.
    pub id: u64,
    pub action: Action,
    /// Whether it is reading that no tool call asked for, such as a detector's.
    pub is_routine: bool,
    /// The files of a patch, for a front end that [`Frontend::shows_whole_files`].
    pub edits: Vec<Edit>,
}

/// One file's whole text before and after a patch. A side is `None` if it is absent or no text.
#[derive(Debug)]
pub struct Edit {
    /// Relative to the workspace.
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    /// Followed in the end by `Completed` or `Failed`.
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
    /// The writes of a run that died were taken back.
    Recovered {
        goal: String,
        /// What was restored, then a line for each file that was not.
        lines: Vec<String>,
    },
    /// A yes to [`Question::switches_to`] has taken effect.
    ModeChanged(Mode),
    /// The model's calls have their results. One with bad arguments or an unknown name was no step.
    Answered(Vec<ToolResult>),
    Warning(String),
    /// What the steps that follow are for.
    Notice(String),
    /// For those who debug a plugin.
    Detail(String),
    /// The latest line of the running command.
    Output(String),
    /// The next piece of the model's reply.
    Reply(String),
    /// The next piece of its reasoning.
    Reasoning(String),
    /// The reply so far is void.
    Retrying {
        cause: String,
        attempt: u32,
        retries: u32,
        wait: Duration,
    },
}

/// May this step go ahead?
#[derive(Clone, Debug)]
pub struct Question {
    pub step: Arc<Step>,
    pub reason: String,
    pub risk: Risk,
    pub default: Answer,
    /// What [`Choice::Always`] would allow. Without it, that choice counts as once.
    pub always: Option<Consent>,
    /// The mode that a yes also switches to. Only a person may give that yes.
    pub switches_to: Option<Mode>,
}

impl Edit {
    pub(in crate::gate) fn all_of(patch: &Patch, masker: Masker) -> Vec<Self> {
        let text = |file: &Option<File>| masker.masked(decoding::decode(&file.as_ref()?.bytes));
        let edit = |change: &Change| Self {
            path: masker.text(&change.path),
            old: text(&change.before),
            new: text(&change.after),
        };
        patch.changes.iter().map(edit).collect()
    }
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
            Self::Started(_) | Self::ModeChanged(_) | Self::TimedOut { step: _, limit: _ } => {}
            Self::ApprovalRequested(question) => {
                (&mut question.reason, &mut question.always).mask(masker)
            }
            Self::Answered(results) => {
                for ToolResult { name, content, .. } in results {
                    (name, content).mask(masker);
                }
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
            | Self::Retrying {
                cause: text,
                attempt: _,
                retries: _,
                wait: _,
            } => text.mask(masker),
        }
    }
}
