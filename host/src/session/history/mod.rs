//! What outlives a turn: the conversation, the last proposal, commits and undo.

pub mod commit;
mod net_changes;
pub mod proposal;
pub mod transcript;
pub mod undo;
mod unverified;

use std::sync::Arc;

use super::setup::Project;
use crate::effects::tree::journal::{self, PastRun};
use crate::gate::Consents;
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

    /// A new conversation's consents, which begin with those that are kept for the repository.
    pub(super) fn consents(&self) -> Arc<Consents> {
        let folder = self
            .settings
            .folders
            .of_repository(&self.settings.workspace);
        Arc::new(Consents::kept_in(folder.join("consents.json")))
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
