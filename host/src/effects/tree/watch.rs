//! Runs a command, and puts what it changed into the run's journal.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::checkpoint::after::Comparison;
use super::checkpoint::slot::Slot;
use super::checkpoint::{before, gaps};
use super::command::{AskToLose, CommandEffects, Generated, GeneratedFiles, RunningCommand};
use super::journal::{Cause, FileEntry, LogTimes, RawPath, Recording, Step};
use super::listening::recorder::{HeardCommand, Recorder, RecordingOptions};
use super::listening::spool::Spool;
use super::root::Root;
use super::{Author, JobRecorder, WorkTree};
use crate::effects::git::{Git, GitState, Repository};
use crate::effects::platform::Observer;

/// How a command is to be watched.
#[derive(Clone)]
pub struct Watch {
    pub author: Author,
    /// Whether the command is a call to a tool server, which may have files open already.
    pub is_server_call: bool,
    /// Whether the command may move HEAD, refs or the index.
    pub uses_git: bool,
    /// Whether the command may use `sudo` or a snap, which it could not under a listener.
    pub may_gain_privileges: bool,
    /// It is present where a person can be asked.
    pub ask: Option<AskToLose>,
    /// It is present for a command that may go on afterwards.
    pub job: Option<JobRecorder>,
}

impl Watch {
    pub fn by(author: Author) -> Self {
        Self {
            author,
            is_server_call: false,
            uses_git: false,
            may_gain_privileges: false,
            ask: None,
            job: None,
        }
    }
}

enum Method {
    /// With the recorder of a job, or else with the tree's own.
    Listening(Option<Arc<Recorder>>),
    /// The times are those of the other runs' logs, when one of those may be writing meanwhile.
    Comparing(Box<Slot>, Root, Option<LogTimes>),
}

impl WorkTree {
    /// The observer for a tool server, which outlives each call to it.
    pub fn observer_for_servers(&self) -> Option<Observer> {
        self.listens().then(|| self.recorder.for_servers())
    }

    /// Runs a command, and records what it changed. `command` must start its processes with the observer
    /// that it gets. An error means that the command did not run. What goes wrong later is in
    /// [`Changes`](super::Changes).
    pub fn watch<T>(
        &mut self,
        watch: Watch,
        command: impl FnOnce(Option<Observer>) -> T,
    ) -> Result<T> {
        if let Some(failure) = &self.run.failure {
            anyhow::bail!("{failure}");
        }
        let by = match watch.author {
            Author::Run => Cause::Command,
            Author::Check => Cause::Check,
        };
        let method = match self.start(&watch, by).context("cannot take a checkpoint") {
            Err(error) if self.run.writer.is_none() => {
                self.run.note(format!(
                    "`undo` does not cover this run's commands: {error:#}"
                ));
                return Ok(command(None));
            }
            method => method?,
        };
        let git = watch
            .uses_git
            .then(|| Git::at(&self.workspace.checkout).ok())
            .flatten();
        let git = git.and_then(|git| Some((GitState::read(&git).ok()?, git)));
        let value = command(match &method {
            Method::Listening(Some(job)) => Some(job.for_servers()),
            Method::Listening(None) => Some(self.recorder.clone()),
            Method::Comparing(..) => None,
        });
        let recorded = self.finish(method, by, git);
        self.note_failure(recorded);
        Ok(value)
    }

    pub(super) fn note_failure(&mut self, recorded: Result<()>) {
        let Err(error) = recorded else { return };
        if self.run.writer.is_some() {
            self.run.failure = Some(format!(
                "cannot record what a command changed: {error:#}. Remove the cause; `brass-agent undo` then shows those changes."
            ));
        } else {
            self.run.note(format!(
                "`undo` does not cover this run's commands: {error:#}"
            ));
        }
    }

    /// A job that still runs is heard on.
    pub(super) fn record_heard(
        &mut self,
        recorder: &Arc<Recorder>,
        is_job: bool,
        by: Cause,
        git: Option<(GitState, Git)>,
    ) -> Result<()> {
        let goes_on = is_job && !recorder.has_ended();
        let heard = if goes_on {
            self.jobs.push(Arc::clone(recorder));
            // No question can be asked between turns, and no run may be there to blame.
            let command = RunningCommand {
                goal: "what a job wrote".to_owned(),
                by,
                run: None,
            };
            let options = RecordingOptions {
                state: self.state.clone(),
                command,
                must_save: true,
                ask: None,
                tells_git: false,
            };
            recorder.renew(Root::open(&self.workspace.checkout, &self.state)?, options)
        } else {
            recorder.end()
        };
        let mut heard = heard.context("no command was being heard")?;
        let (recording, known) = (&mut self.run.recording, &self.run.generated);
        let effects = heard.effects(&Generated::new(by, known, recording), recording)?;
        if goes_on {
            recorder.save_files_of_servers();
        }
        self.record(effects, by, git)?;
        heard.spool.into_iter().for_each(Spool::remove);
        if let Some(error) = heard.failure {
            let consequence = if self.run.writer.is_some() {
                "a command's writes were refused"
            } else {
                "`undo` does not cover this run's commands"
            };
            self.run.note(format!(
                "{consequence}, since the old content could not be saved: {error:#}"
            ));
        }
        Ok(())
    }

    fn start(&mut self, watch: &Watch, by: Cause) -> Result<Method> {
        let repository = &self.workspace.checkout;
        if !std::mem::replace(&mut self.has_watched, true) {
            // The sooner killed commands are adopted, the less of a person's work is mixed in. An
            // error is ignored here, since a writer or an undo reports it.
            let _ = adopt_killed_commands(&self.state, repository);
        }
        let recording = &self.run.recording;
        let command = RunningCommand {
            goal: recording.goal.clone(),
            by,
            run: recording.id(),
        };
        if self.listens() && !watch.may_gain_privileges {
            let options = RecordingOptions {
                state: self.state.clone(),
                command,
                must_save: self.run.writer.is_some(),
                ask: watch.ask.clone(),
                tells_git: watch.uses_git,
            };
            let job = watch.job.clone().map(|job| job.0);
            job.as_ref()
                .unwrap_or(&self.recorder)
                .begin(Root::open(repository, &self.state)?, options);
            if watch.is_server_call {
                self.recorder.save_files_of_servers();
            }
            return Ok(Method::Listening(job));
        }
        // A run that writes is the only writer. Any other run may have a writer working beside it.
        let times = self.run.writer.is_none().then(|| recording.times());
        // The slot is moved out of `self` until the command is recorded. A failure on the way then
        // unlocks it, so that a later process can adopt what it holds.
        let mut slot = self
            .slot
            .take()
            .map_or_else(|| Slot::take(&self.state), Ok)?;
        let root = Root::open(repository, &self.state)?;
        let cannot_write = || format!("cannot write to {}", self.state.display());
        before::take_checkpoint(&mut slot, &root).with_context(cannot_write)?;
        self.run.gaps = gaps::in_snapshot(&slot.snapshot, &root);
        slot.start(command).with_context(cannot_write)?;
        Ok(Method::Comparing(Box::new(slot), root, times))
    }

    fn finish(&mut self, method: Method, by: Cause, git: Option<(GitState, Git)>) -> Result<()> {
        let (recording, known) = (&mut self.run.recording, &self.run.generated);
        match method {
            Method::Listening(job) => {
                let recorder = Arc::clone(job.as_ref().unwrap_or(&self.recorder));
                self.record_heard(&recorder, job.is_some(), by, git)?;
            }
            Method::Comparing(mut slot, root, times) => {
                let of_others = times
                    .map(|since| recording.written_by_others(&since))
                    .unwrap_or_default();
                let comparison = Comparison {
                    slot: &slot,
                    root: &root,
                    of_others,
                };
                let effects =
                    comparison.effects(&Generated::new(by, known, recording), recording)?;
                self.record(effects, by, git)?;
                slot.finish()?;
                self.slot = Some(*slot);
            }
        }
        Ok(())
    }

    fn record(
        &mut self,
        mut effects: CommandEffects,
        by: Cause,
        git: Option<(GitState, Git)>,
    ) -> Result<()> {
        let run = &mut self.run;
        let steps = run.recording.steps();
        let is_uncertain = effects.written_by_git.is_none();
        if let Some((before, git)) = git {
            let after = GitState::read(&git)?;
            let mut files = take_checked_out_files(&mut effects, (&before, &after), git.folder());
            files.extend(run.recording.save_git_move(before, after)?);
            run.recording.record(Step {
                by: Cause::Git,
                files,
                ignored: Vec::new(),
                is_uncertain,
            })?;
        }
        let ignored = effects.ignored.into_iter().collect();
        run.recording.record(Step {
            by,
            files: effects.entries,
            ignored,
            is_uncertain,
        })?;
        if run.recording.steps() > steps
            || !effects.generated.is_empty()
            || !effects.lost.is_empty()
        {
            run.moment += 1;
        }
        for (path, stat) in effects.generated {
            run.generated_at.remove(&path);
            run.generated.remove(&path);
            if let Some(stat) = stat {
                run.generated_at
                    .extend((!stat.is_folder()).then(|| (path.clone(), run.moment)));
                run.generated.insert(path, stat);
            }
        }
        run.reproducible.extend(effects.reproducible);
        run.in_dependencies = effects.in_dependencies;
        run.heard = run
            .heard
            .take()
            .zip(effects.heard)
            .map(|(mut all, mut more)| {
                all.append(&mut more);
                all
            });
        if !effects.lost.is_empty() {
            run.note(gaps::lost(&effects.lost));
        }
        if effects.has_unheard_writes {
            run.note("A program hid its writes, so `undo` may not cover them. Set undo.watch to \"checkpoints\" for it.".to_owned());
        }
        Ok(())
    }
}

/// Takes out the entries of the files that git changed by moving HEAD.
fn take_checked_out_files(
    effects: &mut CommandEffects,
    (before, after): (&GitState, &GitState),
    checkout: &Path,
) -> Vec<FileEntry> {
    let Some(commit) = after
        .commit
        .as_ref()
        .filter(|_| before.commit != after.commit)
    else {
        return Vec::new();
    };
    let repository = Repository::open(checkout);
    let is_checked_out = |entry: &FileEntry| {
        // Where the writers are unknown, only a move to a commit that existed can be told from an edit.
        let is_by_git = (effects.written_by_git.as_ref()).map_or_else(
            || before.has_ref_to(commit),
            |paths| paths.contains(&entry.path),
        );
        is_by_git
            && !effects.ignored.contains(&entry.path)
            && repository.is_settled(&entry.path.0, entry.after.is_some())
    };
    let unsettled: BTreeSet<RawPath> = (effects.entries.iter().filter(|it| !is_checked_out(it)))
        .map(|it| it.path.clone())
        .collect();
    effects
        .entries
        .extract_if(.., |entry| !unsettled.contains(&entry.path))
        .collect()
}

/// Nothing recorded the end of such a command, so each file counts as it is now.
pub fn adopt_killed_commands(state: &Path, repository: &Path) -> Result<()> {
    let adopt =
        |command: &RunningCommand,
         effects: &mut dyn FnMut(&Generated, &mut Recording) -> Result<CommandEffects>| {
            let (mut recording, known) = (
                Recording::new(state, repository, &command.goal),
                GeneratedFiles::new(),
            );
            command.run.iter().for_each(|id| recording.resume(id));
            let effects = effects(
                &Generated::new(command.by, &known, &recording),
                &mut recording,
            )?;
            let ignored = effects.ignored.into_iter().collect();
            recording.record(Step {
                by: command.by,
                files: effects.entries,
                ignored,
                is_uncertain: true,
            })?;
            anyhow::Ok(recording)
        };
    for (spool, command, originals) in Spool::abandoned(state) {
        let options = RecordingOptions {
            state: state.into(),
            command: command.clone(),
            must_save: false,
            ask: None,
            tells_git: false,
        };
        let mut heard = HeardCommand::new(Root::open(repository, state)?, options);
        heard.spool = Some(spool);
        heard.add_from_killed_run(originals);
        let recording = adopt(&command, &mut |generated, recording| {
            heard.effects(generated, recording)
        })?;
        heard.spool.into_iter().for_each(Spool::remove);
        recording.settle_as_killed()?;
    }
    for abandoned in Slot::abandoned(state) {
        let (mut slot, command) = abandoned?;
        let comparison = Comparison {
            slot: &slot,
            root: &Root::open(repository, state)?,
            of_others: HashSet::new(),
        };
        let recording = adopt(&command, &mut |generated, recording| {
            comparison.effects(generated, recording)
        })?;
        slot.finish()?;
        recording.settle_as_killed()?;
    }
    Ok(())
}
