//! What is known of a command before it runs, and what was seen of it afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::journal::{Cause, FileEntry, RawPath, RecordedChange, Recording, folders_of};
use super::root::FileStat;

/// The size past which a run's journal takes no more of what commands overwrote, in bytes.
pub const JOURNAL_LIMIT: u64 = 1 << 30;

/// Asks whether a command may destroy a file that cannot be saved. It gets the path and the reason.
pub type AskToLose = Arc<dyn Fn(&str, &str) -> bool + Send + Sync>;

/// The files that a run's checks generated, each as it was last seen. They are not journaled.
pub type GeneratedFiles = BTreeMap<RawPath, FileStat>;

/// A command that has started, and whose changes are not yet in the journal.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunningCommand {
    pub goal: String,
    pub by: Cause,
    /// The run's id in the journal, if it had one by then.
    pub run: Option<String>,
}

/// What a command changed. The contents of `entries` have been saved.
#[derive(Default)]
pub struct CommandEffects {
    pub entries: Vec<FileEntry>,
    /// The paths among the entries that git ignores.
    pub ignored: BTreeSet<RawPath>,
    /// The paths that only git wrote, if the writers are known.
    pub written_by_git: Option<BTreeSet<RawPath>>,
    /// The generated files, with `None` for one that has been removed again.
    pub generated: Vec<(RawPath, Option<FileStat>)>,
    /// The paths that changed and cannot be restored.
    pub lost: Vec<RawPath>,
    /// The outermost folders and files that were written and that a tool can make again.
    pub reproducible: BTreeSet<RawPath>,
    /// All paths that were written and that undo covers, changed or not, if writes were heard.
    pub heard: Option<BTreeSet<RawPath>>,
    pub in_dependencies: BTreeSet<RawPath>,
    /// Whether a process wrote to paths that could not be read.
    pub has_unheard_writes: bool,
}

/// Tells the files that a check generated from those that it changed.
pub struct Generated<'a> {
    known: &'a GeneratedFiles,
    /// The paths that the run has changed, each with whether it was ever a file or a link. It is
    /// `None` for a command that is not a check.
    journaled: Option<BTreeMap<RawPath, bool>>,
}

impl<'a> Generated<'a> {
    pub fn new(by: Cause, known: &'a GeneratedFiles, recording: &Recording) -> Self {
        let journaled = (by == Cause::Check).then(|| {
            let mut journaled = BTreeMap::new();
            for RecordedChange { entry, .. } in recording.applied() {
                *journaled.entry(entry.path.clone()).or_default() |=
                    entry.before.is_some() && !entry.was_folder();
            }
            journaled
        });
        Self { known, journaled }
    }

    /// `old` is what the command found at `path`, and `was_file` says the same of another path.
    pub fn includes(
        &self,
        path: &RawPath,
        old: Option<&FileStat>,
        was_file: impl Fn(&[u8]) -> bool,
    ) -> bool {
        let Some(journaled) = self.journaled.as_ref().filter(|it| !it.contains_key(path)) else {
            return false;
        };
        match old {
            // A generated file that a person has changed counts as theirs.
            Some(old) => (self.known.get(path))
                .is_some_and(|seen| seen == old || (seen.is_folder() && old.is_folder())),
            // A folder that stands where a file stood has to go, with its content, to restore that file.
            None => !folders_of(&path.0).any(|folder| {
                (was_file(folder) && !self.known.contains_key(folder))
                    || journaled.get(folder) == Some(&true)
            }),
        }
    }
}
