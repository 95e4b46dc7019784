//! The host's own access for judging a change: it reads the changed files, and tries earlier versions
//! of them. No plugin sees the results and no change stays, so there is no step and no question.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::base::{RepoPath, lock};
use crate::effects::tree::files::{Files, Resolved};
use crate::effects::tree::{Changes, Checkpoint, Content, Trial, Versions, WorkTree};
use crate::gate::Gate;

pub struct TreeAccess {
    pub(super) gate: Arc<Gate>,
    pub(super) files: Arc<Files>,
    pub(super) tree: Arc<Mutex<WorkTree>>,
}

impl TreeAccess {
    pub fn checkpoint(&self) -> Checkpoint {
        lock(&self.tree).checkpoint()
    }

    pub fn changes_since(&self, checkpoint: Checkpoint) -> Changes {
        lock(&self.tree).changes_since(checkpoint)
    }

    pub fn versions(&self) -> Result<Vec<Versions>> {
        lock(&self.tree).versions()
    }

    pub fn text(&self, path: &RepoPath) -> Option<String> {
        self.files.read_text(&self.resolve(path)?).ok()
    }

    /// Resolves a path through links.
    pub fn target(&self, path: &RepoPath) -> Option<RepoPath> {
        let target = self.files.absolute(&self.resolve(path)?);
        let inside = target.strip_prefix(&self.files.workspace().checkout);
        RepoPath::new(inside.ok()?.to_str()?)
    }

    pub fn names_in(&self, folder: &RepoPath) -> Vec<String> {
        let entries = self
            .resolve(folder)
            .and_then(|it| self.files.entries(&it).ok());
        entries
            .into_iter()
            .flatten()
            .map(|(name, _)| name)
            .collect()
    }

    /// `purpose` ends the sentence "Checking ...".
    pub fn begin(&self, purpose: &str, files: &[(RepoPath, Option<Content>)]) -> Result<Trial> {
        self.gate.send(crate::gate::EventKind::Notice(format!(
            "checking {purpose}"
        )));
        lock(&self.tree).begin_trial(files)
    }

    pub fn end(&self, trial: Trial) -> Result<()> {
        for copy in lock(&self.tree).end_trial(trial)?.saved_copies {
            self.gate.warn(format!(
                "a file of this run changed while checks ran on an earlier version of it, and was \
                 put back. That change is kept in {}",
                copy.display()
            ));
        }
        Ok(())
    }

    fn resolve(&self, path: &RepoPath) -> Option<Resolved> {
        let path = self.files.workspace().seen_from_root(path);
        self.files.resolve(&path).ok()
    }
}
