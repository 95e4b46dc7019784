//! An action as a front end sees it.

use super::action::Action;
use crate::base::decoding;
use crate::edit::{Change, File, Patch};
use crate::gate::masking::Masker;

/// One action on its way through the gate.
#[derive(Debug)]
pub struct Step {
    /// The number of the step's first event.
    pub id: u64,
    pub action: Action,
    /// Whether the step is a hook, or a read that no tool call asked for, such as a detector's.
    pub is_routine: bool,
    /// The files of a patch, for a front end that [`Frontend::shows_whole_files`].
    pub edits: Vec<Edit>,
}

/// One file's whole text before and after a patch. A side is `None` if it is absent or no text.
#[derive(Debug)]
pub struct Edit {
    /// The path relative to the workspace.
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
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
