//! The host's own access for judging a change: it reads the changed files, and their earlier
//! versions. No plugin sees the results and nothing is written, so there is no step and no question.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::base::{RepoPath, lock};
use crate::effects::tree::files::{Files, Resolved};
use crate::effects::tree::journal::RawPath;
use crate::effects::tree::side::Replacement;
use crate::effects::tree::{Changes, Checkpoint, Content, FileStates, Versions, WorkTree};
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
        lock(&self.tree).versions(false)
    }

    pub fn ignored_versions(&self) -> Result<Vec<Versions>> {
        lock(&self.tree).versions(true)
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

    pub fn file_states(&self) -> FileStates {
        lock(&self.tree).file_states()
    }

    pub fn differences(&self, old: &FileStates, new: &FileStates) -> Vec<RepoPath> {
        lock(&self.tree).differences(old, new)
    }

    pub fn take_heard_paths(&self) -> Option<BTreeSet<RawPath>> {
        lock(&self.tree).take_heard_paths()
    }

    pub fn ignored_files(&self, paths: impl IntoIterator<Item = RepoPath>) -> Vec<(RepoPath, i64)> {
        lock(&self.tree).ignored_files(paths)
    }

    /// Loads the bytes of each content, for a side tree. `purpose` ends the sentence "Checking ...".
    pub fn replacements(
        &self,
        purpose: &str,
        files: Vec<(RepoPath, Option<Content>)>,
    ) -> Result<Vec<Replacement>> {
        self.gate.send(crate::gate::EventKind::Notice(format!(
            "checking {purpose}"
        )));
        let tree = lock(&self.tree);
        let load = |(path, content): (RepoPath, Option<Content>)| {
            let content = content
                .map(|it| tree.bytes_of(&path, &it).map(|bytes| (it.version, bytes)))
                .transpose()?;
            Ok((path, content))
        };
        files.into_iter().map(load).collect()
    }

    fn resolve(&self, path: &RepoPath) -> Option<Resolved> {
        let path = self.files.workspace().seen_from_root(path);
        self.files.resolve(&path).ok()
    }
}
