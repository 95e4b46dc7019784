//! Finds what is left in the files of the changes that a conversation has not verified.

use std::collections::HashSet;

use super::commit::commits_of_runs;
use crate::base::RepoPath;
use crate::effects::git::Git;
use crate::effects::tree::FileHistory;
use crate::gate::TreeAccess;
use crate::session::setup::Project;

impl Project {
    /// The files in which `runs` have left a change that no commit holds, since a commit accepts a change
    /// whoever makes it. Runs that have left none are taken off the list.
    pub(in crate::session) fn uncommitted_changes(
        &self,
        runs: &mut Vec<String>,
        tree: &TreeAccess,
    ) -> Vec<FileHistory> {
        if runs.is_empty() {
            return Vec::new();
        }
        let commit_of = commits_of_runs(&self.settings.folders, &self.settings.workspace);
        runs.retain(|run| commit_of(run).is_none());
        let mut files = self
            .history_of(runs)
            .map(|(files, _)| files)
            .unwrap_or_default();
        let git = Git::at(&self.settings.workspace.checkout);
        let status = git.and_then(|git| {
            git.output(&[
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=all",
            ])
        });
        if let Ok(status) = status {
            let ignored = tree.ignored_files(
                files
                    .iter()
                    .filter_map(|file| RepoPath::new(&file.path.to_string())),
            );
            let listed = status
                .split(|byte| *byte == 0)
                .filter_map(|entry| entry.get(3..));
            let uncommitted: HashSet<&[u8]> = listed
                .chain(ignored.iter().map(|(path, _)| path.as_str().as_bytes()))
                .collect();
            files.retain(|file| uncommitted.contains(&file.path.0[..]));
        }
        runs.retain(|run| files.iter().any(|file| file.runs.contains(run)));
        files
    }
}
