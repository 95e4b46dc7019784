//! What some runs have changed, taken together.

use anyhow::Result;

use crate::base::RepoPath;
use crate::edit::{self, Change};
use crate::effects::tree::{Content, FileHistory};
use crate::session::setup::Project;

impl Project {
    /// The changes of `runs` that are still in the files, without ignored and very large files.
    pub(in crate::session) fn net_changes(&self, runs: &[String]) -> Result<Vec<Change>> {
        let file = |content: Option<&Option<Content>>| {
            let content = content?.as_ref()?;
            Some(edit::File {
                bytes: content.bytes.clone()?,
                executable: content.version.mode.is_executable(),
            })
        };
        let change = |history: FileHistory| {
            let path = self
                .settings
                .workspace
                .seen_from_root(&RepoPath::new(&history.path.to_string())?);
            let is_small = history
                .versions
                .iter()
                .flatten()
                .all(|it| it.version.size <= edit::MERGE_LIMIT as u64);
            let (before, after) = (
                file(history.versions.last()),
                file(history.versions.first()),
            );
            (is_small && before != after).then(|| Change {
                path: path.to_string(),
                before,
                after,
            })
        };
        Ok(self
            .history_of(runs)?
            .0
            .into_iter()
            .filter_map(change)
            .collect())
    }
}
