//! What outlives a turn: the conversation, the last proposal, commits and undo.

pub mod commit;
pub mod proposal;
pub mod transcript;
pub mod undo;
mod unverified;

use super::setup::Project;
use crate::effects::tree::journal::{self, PastRun};
use proposal::Proposals;
use transcript::ConversationStore;

impl Project {
    pub fn conversations(&self, is_interactive: bool) -> ConversationStore {
        ConversationStore::of(
            &self.settings.folders,
            &self.settings.workspace,
            is_interactive,
        )
    }

    pub fn proposals(&self) -> Proposals {
        Proposals::new(&self.settings.folders.of_workspace(&self.settings.workspace))
    }

    /// A journal that cannot be read is reported by whatever needs to write to it.
    pub(super) fn past_runs(&self) -> Vec<PastRun> {
        let journal = self.settings.folders.of_checkout(&self.settings.workspace);
        journal::history(&journal).unwrap_or_default()
    }
}
