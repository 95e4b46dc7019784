//! What one turn is asked to do.

use std::sync::Arc;

use super::output_schema::OutputSchema;
use crate::base::WorkspacePath;
use crate::config::{Language, Mode};
use crate::contract::situation::Attachment;
use crate::effects::pictures::Picture;
use crate::gate::{Limits, SuppliedPatch};
use crate::verify::Requirement;

#[derive(Clone)]
pub struct Prompt {
    pub goal: String,
    pub source: PatchSource,
    /// Whether passing checks end the turn before the model is asked.
    pub if_failing: bool,
    pub named_files: Vec<WorkspacePath>,
    pub extras: Extras,
    pub planner: Option<String>,
    pub language: Option<Language>,
    pub limits: Limits,
    /// The number of attempts, at least 1.
    pub attempts: u32,
    /// The number of attempts that may run at once.
    pub jobs: u32,
    pub output_schema: Option<Arc<OutputSchema>>,
    pub requirement: Option<Requirement>,
    /// The commit to make if the change holds.
    pub commit: Option<CommitRequest>,
}

/// What the user sent along with a message.
#[derive(Clone, Default)]
pub struct Extras {
    /// Text, not yet masked.
    pub attachments: Vec<Attachment>,
    /// Pictures, each with its name.
    pub pictures: Vec<(String, Arc<Picture>)>,
}

#[derive(Clone)]
pub struct CommitRequest {
    pub new_branch: Option<String>,
}

#[derive(Clone)]
pub enum PatchSource {
    Planner,
    /// A file that the user has seen, which stays even when checks fail.
    File(SuppliedPatch),
    /// The diff of an earlier turn.
    Proposal {
        supplied: SuppliedPatch,
        /// The goals before the proposal's own, which influenced the choice of its checks.
        earlier_goals: Vec<String>,
        /// Whether the patch stays when checks fail.
        keep: bool,
    },
}

impl Prompt {
    /// The patch to use in place of a model's. Read-only mode uses none.
    pub fn supplied(&self, mode: Mode) -> Option<&SuppliedPatch> {
        self.source.supplied().filter(|_| mode != Mode::ReadOnly)
    }
}

impl PatchSource {
    pub fn supplied(&self) -> Option<&SuppliedPatch> {
        match self {
            Self::File(supplied) | Self::Proposal { supplied, .. } => Some(supplied),
            Self::Planner => None,
        }
    }
}
