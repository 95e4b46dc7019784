//! Finds the files that someone saved too late for the checks to see them.

use std::collections::BTreeSet;

use crate::base::RepoPath;
use crate::effects::tree::FileStates;
use crate::gate::TreeAccess;

#[derive(Default)]
pub struct SavedFiles {
    /// The files as they were when the checks last ended on the change.
    pub seen: Option<FileStates>,
    /// The files that were saved while those checks ran.
    pub meanwhile: Vec<RepoPath>,
    /// The files that grow whenever the checks run, as one does that keeps our own output.
    output: BTreeSet<RepoPath>,
}

/// The moment at which the checks began.
pub struct Start {
    files: FileStates,
    /// The files that the results before had not seen.
    unseen: Vec<RepoPath>,
    /// Whether the checks have run on these very files already.
    pub is_repeated: bool,
}

impl SavedFiles {
    pub fn begin(&self, tree: &TreeAccess) -> Start {
        tree.take_heard_paths();
        let files = tree.file_states();
        let unseen = self.unseen_in(&files, tree);
        Start {
            is_repeated: self.seen.is_some() && unseen.is_empty(),
            files,
            unseen,
        }
    }

    pub fn end(&mut self, start: Start, tree: &TreeAccess) {
        let end = tree.file_states();
        // Where writes are not heard, all that changed counts as the checks' doing.
        self.meanwhile = tree.take_heard_paths().map_or_else(Vec::new, |heard| {
            let differences = tree.differences(&start.files, &end).into_iter();
            differences
                .filter(|path| !heard.contains(path.as_str().as_bytes()))
                .collect()
        });
        let grows_again = |path: &&RepoPath| {
            start.unseen.contains(path) && end.looks_like_output(path, &start.files)
        };
        self.output
            .extend(self.meanwhile.iter().filter(grows_again).cloned());
        self.meanwhile.retain(|path| !self.output.contains(path));
        self.seen = Some(end);
    }

    /// The files that were saved while the checks last ran, or since.
    pub fn unseen(&self, tree: &TreeAccess) -> Vec<RepoPath> {
        match &self.seen {
            Some(_) if self.meanwhile.is_empty() => self.unseen_in(&tree.file_states(), tree),
            _ => self.meanwhile.clone(),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.seen.iter().flat_map(FileStates::paths)
    }

    fn unseen_in(&self, now: &FileStates, tree: &TreeAccess) -> Vec<RepoPath> {
        let since = self
            .seen
            .iter()
            .flat_map(|seen| tree.differences(seen, now));
        since
            .chain(self.meanwhile.iter().cloned())
            .filter(|path| !self.output.contains(path))
            .collect()
    }
}
