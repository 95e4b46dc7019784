//! The state of one prompt: its checks, and the patches that it proposed or applied.

pub mod attempts;
pub mod conclusion;
pub mod if_failing;
pub mod shell;

use std::sync::Arc;

use anyhow::Result;

use super::prompt::{PatchSource, Prompt};
use super::setup::Access;
use crate::base::RepoPath;
use crate::config::Settings;
use crate::contract::project::Profile;
use crate::edit::{EditError, Patch};
use crate::effects::tree::Checkpoint;
use crate::gate::{Fault, Gate, ReadAccess, Supplied, Usage, WriteAccess};
use crate::plugin::Plugin;
use crate::verify::{Check, Checks, Requirement};

pub struct Turn {
    pub gate: Arc<Gate>,
    pub reading: Arc<ReadAccess>,
    pub writing: WriteAccess,
    pub checks: Checks,
    pub settings: Arc<Settings>,
    pub prompt: Prompt,
    /// Those of the turns that this one continues, masked.
    pub earlier_goals: Vec<String>,
    pub progress: Progress,
    pub failures: Failures,
    pub usage: Usage,
    /// The files as `--if-failing` checked them, until a planner has had those results.
    pub just_checked: Option<Checkpoint>,
    pub was_green: bool,
    /// For the report.
    pub notes: Vec<String>,
    /// `None` for a supplied patch.
    pub planner: Option<Arc<Plugin>>,
    /// Whether the next write counts as one patch with the last.
    is_patch_open: bool,
}

/// How far the turn has come with a patch.
#[derive(Clone)]
pub enum Progress {
    Nothing,
    Proposed(Arc<Patch>),
    Reverted(Arc<Patch>),
    /// The moment before each patch, oldest first.
    Written(Vec<Checkpoint>),
}

/// A later success clears the first two.
#[derive(Clone, Default)]
pub struct Failures {
    pub refusal: Option<RefusedPatch>,
    pub model_failure: Option<String>,
    /// Why the planner declared that the goal cannot be reached.
    pub gave_up: Option<String>,
}

/// Why a patch came to nothing.
#[derive(Clone)]
pub struct RefusedPatch {
    pub why: String,
    /// Present if there was one to show.
    pub patch: Option<Arc<Patch>>,
}

impl Turn {
    pub fn new(access: Access, settings: Arc<Settings>, prompt: Prompt) -> Self {
        Self {
            gate: access.gate,
            reading: access.reading,
            writing: access.writing,
            checks: access.checks,
            settings,
            prompt,
            earlier_goals: Vec::new(),
            progress: Progress::Nothing,
            failures: Failures::default(),
            usage: Usage::default(),
            just_checked: None,
            was_green: false,
            notes: Vec::new(),
            planner: None,
            is_patch_open: false,
        }
    }

    /// `goal` after the earlier ones: a follow-up such as "keep the old signature" names neither
    /// the checks nor the code.
    pub fn in_context(&self, goal: &str) -> String {
        [&self.earlier_goals[..], &[goal.to_owned()]]
            .concat()
            .join("\n")
    }

    pub fn select_checks(&mut self) -> Result<()> {
        self.checks.excuses_old_failures = self.prompt.requirement == Some(Requirement::NoWorse);
        self.checks.select(&self.in_context(&self.prompt.goal))
    }

    /// Starts the search for code, selects the checks, and returns what the detectors found.
    pub fn survey(&mut self) -> Result<Vec<Profile>> {
        let goal = self.gate.redactor().mask(&self.prompt.goal);
        self.reading.begin_survey(&self.in_context(&goal));
        self.select_checks()?;
        Ok(self.checks.packages.profiles())
    }

    pub fn use_supplied(&mut self, supplied: &Supplied) {
        let patch = match self.writing.read_supplied(supplied) {
            Ok(patch) => Arc::new(patch),
            Err(EditError::NoEdit) => {
                return self.refuse("the patch file holds no unified diff that changes anything.");
            }
            Err(error) => return self.refuse(&error.to_string()),
        };
        // A refusal is kept for the conclusion, so the result has nothing to add.
        let _ = match (self.prompt.mode.writes(), supplied.is_reversed) {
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
        let paths = self.paths_of(&patch);
        let (may_roll_back, mut before) = (self.may_roll_back(), self.writing.checkpoint());
        // A check may format the very lines that a patch file quotes, and nobody can write it anew.
        let needs_baseline = !matches!(self.prompt.source, PatchSource::File(_));
        let mut prepare = || {
            self.checks.prepare_for(&paths, needs_baseline);
            before = self.writing.checkpoint();
        };
        // A person should not wait for the checks to see an edit that they may refuse.
        let asks_first = self.prompt.is_conversation;
        if self.prompt.mode.writes() && !asks_first {
            prepare();
        }
        let once_approved = || asks_first.then(prepare).unwrap_or_default();
        let applied = (self.writing).apply(Arc::clone(&patch), may_roll_back, once_approved);
        self.note_refusal(applied, Some(patch))?;
        self.note_write(before);
        Ok(())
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

    /// Runs the checks unless each has seen the turn's last change.
    pub fn check_if_stale(&mut self) {
        let is_stale = |saw| !self.writing.changes_since(saw).paths_by_run().is_empty();
        if self.checks.need_running(is_stale) {
            self.checks.run();
        }
    }

    /// The checks that stand against the turn's changes, once each has seen the last of them.
    pub fn repairs_due(&mut self) -> Vec<&Check> {
        if !matches!(self.progress, Progress::Written(_)) {
            return Vec::new();
        }
        self.is_patch_open = false;
        self.check_if_stale();
        self.checks.calling_for_repair()
    }

    pub fn may_roll_back(&self) -> bool {
        let rollback = &self.settings.config.rollback;
        let applies = match self.prompt.source {
            PatchSource::Planner => !self.prompt.is_conversation,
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
