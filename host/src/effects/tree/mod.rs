//! The repository's files as a turn changes them: what changed since a checkpoint, who changed it,
//! and taking it back.
//!
//! Patches go through the `journal` as they are written, and so does what a command changes: `watch`
//! learns that by `listening` to its writes or, where that is impossible, by comparing with a
//! `checkpoint`. Other versions of the files are tried in a `side` tree, never in place.

mod changes;
mod checkpoint;
mod command;
pub mod file_class;
pub mod files;
mod jobs;
pub mod journal;
mod listening;
pub mod patch_paths;
pub mod root;
pub mod side;
mod spelling;
mod states;
#[cfg(test)]
mod tests;
mod versions;
mod watch;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

pub use changes::{Author, Changed, Changes};
pub use command::AskToLose;
pub use jobs::JobRecorder;
pub use journal::{Content, SavedChanges};
pub use states::FileStates;
pub use versions::{FileHistory, Versions};
pub use watch::Watch;

use super::platform::can_listen;
use crate::base::{RepoPath, Workspace};
use crate::edit::Patch;
use checkpoint::slot::Slot;
use command::GeneratedFiles;
use journal::{RawPath, Recording, Restored, Writer};
use listening::recorder::Recorder;

/// The files that a session changes. Between [`Self::begin`] and [`Self::end`] it records one run.
pub struct WorkTree {
    workspace: Workspace,
    state: PathBuf,
    may_listen: bool,
    recorder: Arc<Recorder>,
    /// The recorders of the commands that still run, or whose last writes are not in the journal yet.
    jobs: Vec<Arc<Recorder>>,
    /// The slot for checkpoints, which is taken at the first command that needs one.
    slot: Option<Slot>,
    has_watched: bool,
    /// The ids of the runs that have ended here. A conversation may still commit them.
    ended_runs: Vec<String>,
    run: CurrentRun,
}

struct CurrentRun {
    recording: Recording,
    writer: Option<Writer>,
    /// The number of times that the files have changed.
    moment: usize,
    /// The newest patch, with its step.
    last_patch: Option<(usize, Arc<Patch>)>,
    generated: GeneratedFiles,
    /// The value of `moment` at which each generated file last changed.
    generated_at: BTreeMap<RawPath, usize>,
    /// What the latest checkpoint leaves out, and what went unrecorded in the whole run.
    gaps: Vec<String>,
    losses: Vec<String>,
    reproducible: BTreeSet<RawPath>,
    /// See [`WorkTree::take_heard_paths`] and [`Changes::in_dependencies`].
    heard: Option<BTreeSet<RawPath>>,
    in_dependencies: BTreeSet<RawPath>,
    /// Why a command's changes are not in the journal. No further change is made after that.
    failure: Option<String>,
}

/// A moment of the run. Later moments compare greater, and the default is the run's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkpoint {
    moment: usize,
    step: usize,
}

impl WorkTree {
    /// `state` is the repository's own state folder. Nothing is read or made until it is needed.
    /// Without `may_listen`, commands are always watched by checkpoints.
    pub fn new(workspace: &Workspace, state: PathBuf, may_listen: bool) -> Self {
        Self {
            run: CurrentRun::new(&state, workspace, ""),
            workspace: workspace.clone(),
            state,
            may_listen,
            recorder: Recorder::new(&workspace.checkout),
            jobs: Vec::new(),
            slot: None,
            has_watched: false,
            ended_runs: Vec::new(),
        }
    }

    /// Whether the host hears commands' writes, and so knows who changed a file. Where case is ignored,
    /// one file would be heard of under several names.
    pub fn listens(&self) -> bool {
        self.may_listen && can_listen() && !spelling::ignores_case(&self.workspace.checkout)
    }

    pub fn run_id(&self) -> Option<String> {
        self.run.recording.id()
    }

    /// Fails if another run is the repository's writer.
    pub fn require_no_writer(&self) -> Result<()> {
        Writer::require_free(&self.state)
    }

    /// Starts a run. One that `writes` becomes the repository's only writer, and first restores what
    /// a crashed run left behind.
    pub fn begin(&mut self, goal: &str, writes: bool) -> Result<Option<Restored>> {
        self.run = CurrentRun::new(&self.state, &self.workspace, goal);
        if writes {
            self.start_writing()
        } else {
            Ok(None)
        }
    }

    /// Makes a run that has begun the only writer.
    pub fn start_writing(&mut self) -> Result<Option<Restored>> {
        let goal = &self.run.recording.goal;
        let (writer, recovered) = become_writer(&self.state, &self.workspace.checkout, goal)?;
        self.run.writer = Some(writer);
        Ok(recovered)
    }

    /// Equal to an earlier one only if no patch, command or rollback changed a file in between.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            moment: self.run.moment,
            step: self.run.recording.steps(),
        }
    }

    /// Writes all of the patch or none of it.
    pub fn apply(&mut self, patch: &Arc<Patch>) -> Result<()> {
        let run = self.run.as_writer()?;
        let step = run.recording.steps();
        run.recording
            .apply(&self.workspace.folder(), &patch.changes)?;
        run.last_patch = Some((step, Arc::clone(patch)));
        run.moment += 1;
        Ok(())
    }

    /// The run's own changes of every kind, for [`Self::apply_saved`].
    pub fn saved_changes(&self) -> Result<SavedChanges> {
        changes::saved(&self.run.recording)
    }

    pub fn apply_saved(&mut self, saved: &SavedChanges) -> Result<()> {
        let run = self.run.as_writer()?;
        run.moment += 1;
        run.recording.apply_saved(saved)
    }

    /// The changes by patches and commands that are still in place. A person's edits between them are
    /// left out.
    pub fn changes_since(&self, checkpoint: Checkpoint) -> Changes {
        let run = &self.run;
        let generated = run
            .generated_at
            .iter()
            .filter(|(_, moment)| **moment > checkpoint.moment);
        Changes {
            reproducible: run.reproducible.iter().map(RawPath::to_string).collect(),
            in_dependencies: run
                .in_dependencies
                .iter()
                .filter_map(|it| RepoPath::new(&it.to_string()))
                .collect(),
            uncovered: [&run.gaps[..], &run.losses].concat(),
            failure: run.failure.clone(),
            ..changes::changed(
                &run.recording,
                checkpoint.step,
                generated.map(|(path, _)| path),
            )
        }
    }

    /// The run's own changes as one patch, with paths from the workspace. What a check did to
    /// those files after the run's last change is no part of it, nor are links and folders.
    pub fn patch_since(&self, checkpoint: Checkpoint) -> Result<Arc<Patch>> {
        let recording = &self.run.recording;
        let (mut steps, mut files) = (HashSet::new(), 0);
        for recorded in recording
            .applied_since(checkpoint.step)
            .filter(|it| changes::is_own(it))
        {
            steps.insert(recorded.step);
            files += usize::from(!recorded.entry.is_only_folder());
        }
        Ok(match &self.run.last_patch {
            Some((step, only)) if steps == [*step].into() && files == only.changes.len() => {
                Arc::clone(only)
            }
            _ => {
                let changes = changes::of_run(recording, checkpoint.step, &self.workspace)?;
                Arc::new(Patch::from_changes(changes))
            }
        })
    }

    /// The automatic rollback: takes back the run's changes since `checkpoint`. What a check or a
    /// person changed later stays. A file in which that cannot be parted from the run's is a conflict.
    pub fn restore(&mut self, checkpoint: Checkpoint) -> Result<Restored> {
        self.run.writer.as_ref().context("this run may not write")?;
        self.run.moment += 1;
        self.run.recording.roll_back(checkpoint.step)
    }

    /// Marks what is still in place as kept on purpose, and lets the next writer in. Returns the
    /// run's id in the journal, if it left one there.
    pub fn end(&mut self, outcome: &str) -> Result<Option<String>> {
        let run = std::mem::replace(
            &mut self.run,
            CurrentRun::new(&self.state, &self.workspace, ""),
        );
        let id = run.recording.id();
        self.ended_runs.extend(id.clone());
        run.recording.settle(outcome, &self.ended_runs)?;
        Ok(id)
    }
}

impl CurrentRun {
    fn new(state: &Path, workspace: &Workspace, goal: &str) -> Self {
        Self {
            recording: Recording::new(state, &workspace.checkout, goal),
            writer: None,
            moment: 0,
            last_patch: None,
            generated: GeneratedFiles::new(),
            generated_at: BTreeMap::new(),
            gaps: Vec::new(),
            losses: Vec::new(),
            reproducible: BTreeSet::new(),
            heard: None,
            in_dependencies: BTreeSet::new(),
            failure: None,
        }
    }

    fn as_writer(&mut self) -> Result<&mut Self> {
        self.writer.as_ref().context("this run may not write")?;
        self.failure
            .clone()
            .map_or(Ok(self), |failure| Err(anyhow::Error::msg(failure)))
    }

    fn note(&mut self, loss: String) {
        if !self.losses.contains(&loss) {
            self.losses.push(loss);
        }
    }
}

/// Takes the writer's lock, and deals with what killed runs left: their patches are restored, and
/// what their commands changed goes into the journal, for `undo` to offer.
pub fn become_writer(
    state: &Path,
    repository: &Path,
    goal: &str,
) -> Result<(Writer, Option<Restored>)> {
    let writer = Writer::lock(state, repository, goal)?;
    watch::adopt_killed_commands(state, repository)?;
    let recovered = writer.recover()?;
    Ok((writer, recovered))
}
