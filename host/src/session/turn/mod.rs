//! The state of one prompt: its checks, and the patches that it proposed or applied.

pub mod attempts;
pub mod conclusion;
pub mod continuing;
mod custom_command;
pub mod facts;
mod hooks;
pub mod if_failing;
mod jobs;
mod judging;
pub mod policy;
pub mod shell;

use std::sync::Arc;

use anyhow::Result;

use super::memory::Memory;
use super::news::News;
use super::prompt::{PatchSource, Prompt};
use super::setup::Access;
use super::setup::planner::Planner;
use crate::base::{RepoPath, decoding};
use crate::config::{Mode, Settings};
use crate::context;
use crate::contract::project::Profile;
use crate::edit::{EditError, File, Patch};
use crate::effects::guidance::Places;
use crate::effects::tree::{Checkpoint, SavedChanges};
use crate::gate::{Fault, Gate, ReadAccess, RunAccess, SuppliedPatch, Usage, WriteAccess};
use crate::verify::{Checks, Requirement, asks_for_fix};
use policy::{Baseline, TurnPolicy};

pub struct Turn {
    pub gate: Arc<Gate>,
    pub reading: Arc<ReadAccess>,
    pub writing: WriteAccess,
    pub commands: RunAccess,
    pub checks: Checks,
    pub settings: Arc<Settings>,
    pub prompt: Prompt,
    pub policy: TurnPolicy,
    /// The mode that the turn began in. The gate knows whether a person has switched it since.
    pub mode: Mode,
    /// Whether the turn is only to shorten the conversation.
    pub is_summary: bool,
    /// The goals of the turns that this one continues, masked.
    pub earlier_goals: Vec<String>,
    pub memory: Arc<Memory>,
    pub news: Arc<News>,
    pub conversation_id: String,
    /// Why a hook has ended the turn.
    pub stopped_by_hook: Option<String>,
    /// The status of the checkout, if it was asked for ahead of time.
    pub status: Option<facts::PendingStatus>,
    pub progress: Progress,
    pub failures: Failures,
    pub usage: Usage,
    /// The files as `--if-failing` checked them, until a planner has had those results.
    pub just_checked: Option<Checkpoint>,
    pub was_green: bool,
    /// Notes for the report.
    pub notes: Vec<String>,
    /// The planner, or `None` for a supplied patch.
    pub planner: Option<Arc<dyn Planner>>,
    /// Whether the person has turned the checks off.
    pub are_checks_off: bool,
    /// The runs of earlier turns whose changes are judged along with this one's.
    pub unverified_runs: Vec<String>,
    has_told_faults: bool,
    /// Whether the next write counts as one patch with the last.
    is_patch_open: bool,
}

/// How far the turn has come with a patch.
#[derive(Clone)]
pub enum Progress {
    Nothing,
    Proposed(Arc<Patch>),
    Reverted(Arc<Patch>),
    /// The checkpoint before each patch, oldest first.
    Written(Vec<Checkpoint>),
}

/// The failures of a turn. A later success clears the first two fields.
#[derive(Clone, Default)]
pub struct Failures {
    pub refusal: Option<RefusedPatch>,
    pub model_failure: Option<String>,
    /// Whether that failure was a refusal to answer.
    pub was_declined: bool,
    /// Whether the model had no request left to go on with.
    pub is_out_of_requests: bool,
    /// Why the planner declared that the goal cannot be reached.
    pub gave_up: Option<String>,
}

/// A patch that was refused, and the reason.
#[derive(Clone)]
pub struct RefusedPatch {
    pub why: String,
    /// The patch, if there was one to show.
    pub patch: Option<Arc<Patch>>,
}

impl Turn {
    pub fn new(
        access: Access,
        settings: Arc<Settings>,
        prompt: Prompt,
        policy: TurnPolicy,
    ) -> Self {
        Self {
            mode: access.gate.policy().mode(),
            policy,
            is_summary: false,
            news: Arc::new(News::new(Arc::clone(&access.gate))),
            conversation_id: String::new(),
            stopped_by_hook: None,
            commands: access.commands,
            gate: access.gate,
            reading: access.reading,
            writing: access.writing,
            checks: access.checks,
            settings,
            prompt,
            earlier_goals: Vec::new(),
            memory: Arc::default(),
            status: None,
            progress: Progress::Nothing,
            failures: Failures::default(),
            usage: Usage::default(),
            just_checked: None,
            was_green: false,
            notes: Vec::new(),
            planner: None,
            are_checks_off: false,
            unverified_runs: Vec::new(),
            has_told_faults: false,
            is_patch_open: false,
        }
    }

    pub fn places(&self) -> Places {
        Places {
            files: Arc::clone(&self.reading.scope().files),
            folders: self.settings.folders.clone(),
        }
    }

    /// Warns once in a conversation.
    pub fn warn_once(&self, text: String) {
        if crate::base::lock(&self.memory.warned).insert(text.clone()) {
            self.gate.warn(text);
        }
    }

    pub fn note_work(&self, path: &str) {
        self.news.note_work(&self.settings.workspace.root, path);
    }

    /// Joins `goal` to the earlier goals, since a follow-up such as "keep the old signature" names
    /// neither the checks nor the code.
    pub fn in_context(&self, goal: &str) -> String {
        [&self.earlier_goals[..], &[goal.to_owned()]]
            .concat()
            .join("\n")
    }

    pub fn wants_code(&self) -> bool {
        !self.policy.is_interactive
            || !self.prompt.named_files.is_empty()
            || context::is_about_code(&self.prompt.goal)
    }

    pub fn select_checks(&mut self) -> Result<()> {
        let is_lenient = self.policy.is_interactive && !asks_for_fix(&self.prompt.goal);
        self.checks.excuses_old_failures =
            is_lenient || self.prompt.requirement == Some(Requirement::NoWorse);
        self.checks.spares_prose = is_lenient;
        self.checks.announces_baseline = self.policy.baseline == Baseline::Late;
        self.checks.select(&self.in_context(&self.prompt.goal))
    }

    /// Starts the search for code, selects the checks, and returns what the detectors found.
    pub fn detect(&mut self) -> Result<Vec<Profile>> {
        let goal = self.gate.redactor().mask(&self.prompt.goal);
        if self.wants_code() {
            self.reading.begin_scan(&self.in_context(&goal));
        }
        self.select_checks()?;
        Ok(self.checks.packages.profiles())
    }

    pub fn use_supplied(&mut self, supplied: &SuppliedPatch) {
        let patch = match self.writing.read_supplied(supplied) {
            Ok(patch) => Arc::new(patch),
            Err(EditError::NoEdit) => {
                return self.refuse("the patch file holds no unified diff that changes anything.");
            }
            Err(error) => return self.refuse(&error.to_string()),
        };
        // A refusal is kept for the conclusion, so the result has nothing to add.
        let _ = match (self.mode.writes(), supplied.is_reversed) {
            (false, _) => self.propose(patch),
            (true, false) => self.apply(patch),
            (true, true) => self.revert(patch),
        };
    }

    pub fn refuse(&mut self, why: &str) {
        self.failures.refusal = Some(RefusedPatch {
            why: why.to_owned(),
            patch: None,
        });
    }

    pub fn propose(&mut self, patch: Arc<Patch>) -> Result<(), Fault> {
        self.note_refusal(self.writing.propose(&patch), None)?;
        if !matches!(self.progress, Progress::Written(_)) {
            self.progress = Progress::Proposed(patch);
        }
        Ok(())
    }

    pub fn apply(&mut self, patch: Arc<Patch>) -> Result<(), Fault> {
        self.apply_saved(patch, None)
    }

    /// With `saved`, those changes are written, and `patch` is what a person sees of them.
    fn apply_saved(
        &mut self,
        patch: Arc<Patch>,
        saved: Option<Arc<SavedChanges>>,
    ) -> Result<(), Fault> {
        let written = self.approve_and_write(&patch, saved);
        let before = written.as_ref().ok().copied();
        self.note_refusal(written.map(drop), Some(patch))?;
        before
            .into_iter()
            .for_each(|before| self.note_write(before));
        Ok(())
    }

    /// Returns the checkpoint just before the write.
    fn approve_and_write(
        &mut self,
        patch: &Arc<Patch>,
        saved: Option<Arc<SavedChanges>>,
    ) -> Result<Checkpoint, Fault> {
        self.note_job_writes(false);
        let paths = self.paths_of(patch);
        // A check may reformat the lines that a patch file quotes, and no model can rewrite that
        // patch.
        let needs_baseline =
            !matches!(self.prompt.source, PatchSource::File(_)) && !self.are_checks_off;
        if self.policy.baseline == Baseline::Early && self.mode.writes() {
            self.checks.prepare_for(&paths, needs_baseline);
        }
        let approved = self.writing.approve(Arc::clone(patch), saved)?;
        if self.policy.baseline == Baseline::Late {
            self.checks.prepare_for(&paths, needs_baseline);
        }
        let before = self.writing.checkpoint();
        self.writing.apply(approved, self.may_roll_back())?;
        for change in &patch.changes {
            let text = |file: &Option<File>| decoding::decode(&file.as_ref()?.bytes);
            let path = self.settings.workspace.locate(&change.path.as_str().into());
            if let (Some(path), Some(new)) = (path, text(&change.after)) {
                match text(&change.before) {
                    Some(old) => self.memory.seen.note_edit(&path, &old, &new),
                    None => self.memory.seen.note(path, &new, 0..usize::MAX),
                }
            }
        }
        Ok(before)
    }

    /// Whether a change can be written in this turn, at once or after a person's yes.
    pub fn may_write(&self) -> bool {
        self.mode.writes() || (self.mode == Mode::Propose && self.policy.offers_mode_switch)
    }

    /// A planner with powers works in small steps, so all of them up to a verdict are one patch.
    pub fn note_write(&mut self, before: Checkpoint) {
        match &mut self.progress {
            Progress::Written(_) if self.is_patch_open => {}
            Progress::Written(earlier) => earlier.push(before),
            progress => *progress = Progress::Written(vec![before]),
        }
        self.is_patch_open = self.planner.as_ref().is_some_and(|it| it.has_powers());
        self.checks.note_change();
    }

    pub fn may_roll_back(&self) -> bool {
        let rollback = &self.settings.config.rollback;
        let applies = match self.prompt.source {
            PatchSource::Planner => self.policy.rolls_back,
            PatchSource::File(_) => rollback.allow_for_supplied_patches,
            PatchSource::Proposal { keep, .. } => !keep,
        };
        applies && rollback.enabled && rollback.on_final_validation_failure
    }

    fn paths_of(&self, patch: &Patch) -> Vec<RepoPath> {
        let locate = |path: String| self.settings.workspace.locate(&path.into());
        patch.paths().into_iter().filter_map(locate).collect()
    }

    fn revert(&mut self, reversed: Arc<Patch>) -> Result<(), Fault> {
        self.note_refusal(self.writing.revert(Arc::clone(&reversed)), None)?;
        self.progress = Progress::Reverted(reversed);
        Ok(())
    }

    fn note_refusal(
        &mut self,
        result: Result<(), Fault>,
        patch: Option<Arc<Patch>>,
    ) -> Result<(), Fault> {
        let why = result.as_ref().err().map(Fault::to_string);
        self.failures.refusal = why.map(|why| RefusedPatch { why, patch });
        result
    }
}
