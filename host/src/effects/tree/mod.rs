//! The repository's files as a turn changes them: what changed since a checkpoint, who changed it,
//! and taking it back.
//!
//! Patches go through the journal as they are written. A command is watched: `before` it, a
//! `snapshot` of every file that is not ignored is brought up to date in a `slot` on disk; `after`
//! it, what differs goes into the journal too.

mod changes;
pub mod checkpoint;
pub mod files;
pub mod journal;
pub mod patch_paths;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

pub use changes::{Author, Changed, Changes};
pub use journal::Content;
pub use trial::{Trial, Versions};

use crate::base::Workspace;
use crate::edit::Patch;
use checkpoint::after::{CommandChanges, GeneratedFiles};
use checkpoint::slot::{RunningCommand, Slot};
use checkpoint::snapshot::Root;
use checkpoint::{before, gaps};
use journal::{Cause, RawPath, Recording, Restored, Writer};

/// The files that a session changes. Between [`Self::begin`] and [`Self::end`] it records one run.
pub struct WorkTree {
    workspace: Workspace,
    state: PathBuf,
    /// The slot, which is taken at the session's first command.
    slot: Option<Slot>,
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
}

/// A moment of the run. Later moments compare greater, and the default is the run's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkpoint {
    moment: usize,
    step: usize,
}

impl WorkTree {
    /// `state` is the repository's own state folder. Nothing is read or made until it is needed.
    pub fn new(workspace: &Workspace, state: PathBuf) -> Self {
        Self {
            run: CurrentRun::new(&state, workspace, ""),
            workspace: workspace.clone(),
            state,
            slot: None,
        }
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
        let run = &mut self.run;
        run.writer.as_ref().context("this run may not write")?;
        let step = run.recording.steps();
        run.recording
            .apply(&self.workspace.folder(), &patch.changes)?;
        run.last_patch = Some((step, Arc::clone(patch)));
        run.moment += 1;
        Ok(())
    }

    /// Runs a command, and records what changed meanwhile as `author`'s. Where that cannot be
    /// recorded, a run that writes fails, and any other goes on and says so in [`Changes`].
    pub fn watch<T>(&mut self, author: Author, command: impl FnOnce() -> T) -> Result<T> {
        let by = match author {
            Author::Run => Cause::Command,
            Author::Check => Cause::Check,
        };
        // A run that writes is the only writer. Any other run may have a writer working beside it.
        let times = self
            .run
            .writer
            .is_none()
            .then(|| self.run.recording.times());
        let started = self.start(by).context("cannot take a checkpoint");
        let started = self.tolerate(started)?;
        let value = command();
        if let Some((slot, root)) = started {
            let of_others = times.map(|since| self.run.recording.written_by_others(&since));
            let finished = self.finish(slot, &root, by, of_others.unwrap_or_default());
            self.tolerate(finished.context("cannot record what a command changed"))?;
        }
        Ok(value)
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
            files: changes::changed(
                &run.recording,
                checkpoint.step,
                generated.map(|(path, _)| path),
            ),
            uncovered: [&run.gaps[..], &run.losses].concat(),
        }
    }

    /// The run's own changes as one patch, with paths from the workspace. What a check did to
    /// those files after the run's last change is no part of it, nor are links and folders.
    pub fn patch_since(&self, checkpoint: Checkpoint) -> Result<Arc<Patch>> {
        let recording = &self.run.recording;
        let own = recording
            .applied()
            .filter(|recorded| recorded.by != Cause::Check);
        let (mut steps, mut files) = (HashSet::new(), 0);
        for recorded in own.filter(|recorded| recorded.step >= checkpoint.step) {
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

    /// [`Self::patch_since`] for a run that has ended, as far as its changes are still in place.
    pub fn patch_of(&self, run: &str) -> Result<Patch> {
        let mut recording = Recording::new(&self.state, &self.workspace.checkout, "");
        recording.resume(run);
        changes::of_run(&recording, 0, &self.workspace).map(Patch::from_changes)
    }

    /// The automatic rollback: takes back the run's changes since `checkpoint`. A file that a check
    /// or a person changed later is left, as a conflict.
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
        run.recording.settle(outcome)?;
        Ok(id)
    }

    /// The slot is moved out of `self` until the command is recorded. A failure on the way then
    /// unlocks it, so that a later process can adopt what it holds.
    fn start(&mut self, by: Cause) -> Result<(Slot, Root)> {
        let repository = &self.workspace.checkout;
        let mut slot = match self.slot.take() {
            Some(slot) => slot,
            None => {
                // The sooner killed commands are adopted, the less of a person's work is mixed in. An
                // error is ignored here, since a writer or an undo reports it.
                let _ = adopt_killed_commands(&self.state, repository);
                Slot::take(&self.state)?
            }
        };
        let root = Root::open(repository, &self.state)?;
        let cannot_write = || format!("cannot write to {}", self.state.display());
        before::take_checkpoint(&mut slot, &root).with_context(cannot_write)?;
        self.run.gaps = gaps::in_snapshot(&slot.snapshot, &self.workspace.folder());
        let recording = &self.run.recording;
        let (goal, run) = (recording.goal.clone(), recording.id());
        slot.start(RunningCommand { goal, by, run })
            .with_context(cannot_write)?;
        Ok((slot, root))
    }

    fn finish(
        &mut self,
        mut slot: Slot,
        root: &Root,
        by: Cause,
        of_others: HashSet<(RawPath, Option<String>)>,
    ) -> Result<()> {
        let run = &mut self.run;
        let steps = run.recording.steps();
        let aftermath = CommandChanges {
            slot: &slot,
            root,
            by,
            generated: &run.generated,
            of_others,
        };
        let rest = aftermath.record(&mut run.recording)?;
        if run.recording.steps() > steps || !rest.generated.is_empty() || !rest.lost.is_empty() {
            run.moment += 1;
        }
        for (path, stat) in rest.generated {
            run.generated_at.remove(&path);
            run.generated.remove(&path);
            if let Some(stat) = stat {
                run.generated_at
                    .extend((!stat.is_folder()).then(|| (path.clone(), run.moment)));
                run.generated.insert(path, stat);
            }
        }
        if !rest.lost.is_empty() {
            run.note(gaps::lost(&rest.lost));
        }
        slot.finish()?;
        self.slot = Some(slot);
        Ok(())
    }

    fn tolerate<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if self.run.writer.is_none() => {
                self.run.note(format!(
                    "`undo` does not cover this run's commands: {error:#}"
                ));
                Ok(None)
            }
            result => result.map(Some),
        }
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
        }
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
    adopt_killed_commands(state, repository)?;
    let recovered = writer.recover()?;
    Ok((writer, recovered))
}

/// Nothing recorded the end of such a command, so all that has changed up to now is attributed to it.
fn adopt_killed_commands(state: &Path, repository: &Path) -> Result<()> {
    for abandoned in Slot::abandoned(state) {
        let (mut slot, running) = abandoned?;
        let mut recording = Recording::new(state, repository, &running.goal);
        running.run.iter().for_each(|id| recording.resume(id));
        let aftermath = CommandChanges {
            slot: &slot,
            root: &Root::open(repository, state)?,
            by: running.by,
            generated: &GeneratedFiles::new(),
            of_others: HashSet::new(),
        };
        aftermath.record(&mut recording)?;
        slot.finish()?;
        recording.settle_as_killed()?;
    }
    Ok(())
}
