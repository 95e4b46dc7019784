//! What one turn is asked to do.

use crate::base::WorkspacePath;
use crate::config::{Language, Mode};
use crate::contract::situation::Attachment;
use crate::gate::{Limits, Supplied};
use crate::verify::Requirement;

#[derive(Clone)]
pub struct Prompt {
    pub goal: String,
    pub source: PatchSource,
    /// Whether passing checks end the turn before the model is asked.
    pub if_failing: bool,
    pub named_files: Vec<WorkspacePath>,
    /// Text that the user sent along, not yet masked.
    pub attachments: Vec<Attachment>,
    pub planner: Option<String>,
    pub language: Option<Language>,
    pub limits: Limits,
    /// How often the planner may start afresh, from 1.
    pub attempts: u32,
    pub requirement: Option<Requirement>,
    /// Present when a change that holds is to be committed.
    pub commit: Option<CommitRequest>,
}

#[derive(Clone)]
pub struct CommitRequest {
    pub new_branch: Option<String>,
}

#[derive(Clone)]
pub enum PatchSource {
    Planner,
    /// A file that the user has seen, which stays even when checks fail.
    File(Supplied),
    /// The diff of an earlier turn.
    Proposal {
        supplied: Supplied,
        /// The goals that led up to the proposal's own, which had a say in its checks.
        earlier_goals: Vec<String>,
        /// It is not rolled back.
        keep: bool,
    },
}

impl Prompt {
    /// The patch to use in place of a model's. Read-only mode uses none.
    pub fn supplied(&self, mode: Mode) -> Option<&Supplied> {
        self.source.supplied().filter(|_| mode != Mode::ReadOnly)
    }
}

impl PatchSource {
    pub fn supplied(&self) -> Option<&Supplied> {
        match self {
            Self::File(supplied) | Self::Proposal { supplied, .. } => Some(supplied),
            Self::Planner => None,
        }
    }
}
