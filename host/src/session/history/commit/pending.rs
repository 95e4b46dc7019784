//! A note of the commit that a run still owes, so that a kill before it does not pass for success.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::TurnChange;
use crate::base::stored;
use crate::effects::tree::journal::RunState;
use crate::session::report::Report;
use crate::session::setup::Project;
use crate::verify::Proof;

#[derive(Serialize, Deserialize)]
struct PendingCommit {
    turn: TurnChange,
    proof: Option<Proof>,
}

impl Project {
    /// The turn's text is masked.
    pub(in crate::session) fn note_pending_commit(
        &self,
        turn: TurnChange,
        proof: Option<Proof>,
    ) -> Result<()> {
        stored::save(&self.pending_file(), &PendingCommit { turn, proof })
    }

    /// The turn of `goal` whose change is in the files and was never committed, with a report of it.
    pub(in crate::session) fn pending_commit(&self, goal: &str) -> Option<(TurnChange, Report)> {
        let PendingCommit { turn, proof } = stored::load(&self.pending_file()).ok()??;
        let newest = self
            .past_runs()
            .into_iter()
            .find(|run| run.id == turn.run)?;
        let is_kept =
            newest.state == RunState::Kept && newest.outcome == Some(turn.outcome.to_string());
        let note =
            "An earlier run made and checked this change, and was stopped before its commit.";
        let report = Report {
            outcome: turn.outcome,
            proof,
            changed_files: turn.changed_files.clone(),
            notes: vec![note.to_owned().into()],
            ..Report::default()
        };
        (is_kept && turn.goal == self.masker().text(goal)).then_some((turn, report))
    }

    pub(super) fn forget_pending_commit(&self) {
        let _ = fs::remove_file(self.pending_file());
    }

    fn pending_file(&self) -> PathBuf {
        self.settings
            .folders
            .of_workspace(&self.settings.workspace)
            .join("pending-commit.json")
    }
}
