//! Commits a change to git.

use crate::effects::commit::{self, CommitPlan};
use crate::effects::git::Git;
use crate::gate::Gate;
use crate::gate::protocol::action::{Action, Observation};
use crate::gate::protocol::fault::{Fault, FaultKind};

impl Gate {
    /// Returns the new commit's id, or `None` if HEAD holds the changes already.
    pub fn commit(&self, git: &Git, plan: &CommitPlan) -> Result<Option<String>, Fault> {
        self.perform(Action::Commit, |_| match commit::commit(git, plan) {
            Ok(id) => Ok((id, Observation::Done)),
            Err(error) => Err(FaultKind::Stopped.because(format!("{error:#}"))),
        })
    }
}
