//! How a turn ends: the verdict on what it wrote, the rollback if one is due, and the report.

use super::{Failures, Progress, Turn};
use crate::base::first_few;
use crate::config::{RollbackStrategy, RollbackWhen};
use crate::context::is_test_path;
use crate::edit::{self, Patch};
use crate::effects::tree::Checkpoint;
use crate::effects::tree::journal::Restored;
use crate::gate::{EventKind, FaultKind, ShownPatch};
use crate::session::report::{Note, Outcome, Report, Unverified};
use crate::verify::{Doubt, Requirement, Verdict};

/// `answer` is the planner's, or why there is none.
pub fn conclude(turn: &mut Turn, answer: Result<String, String>) -> Report {
    let text = edit::without_thinking(answer.as_deref().unwrap_or_default());
    let mut conclusion = Conclusion {
        is_settled: false,
        report: Report::new(text.trim()),
        turn,
    };
    let schema = conclusion.turn.prompt.output_schema.as_ref();
    conclusion.report.json_answer = schema.and_then(|it| it.read(&text).ok());
    // No job may write while the files are restored.
    if conclusion.turn.policy.rolls_back
        && (conclusion.turn.failures.gave_up.is_some() || conclusion.turn.gate.cancel().is_set())
    {
        conclusion.turn.stop_jobs();
    }
    let mut failures = conclusion.turn.failures.clone();
    conclusion.report.was_declined = failures.was_declined;
    // The person has seen or given the refusal, and the model has responded to it.
    failures
        .refusal
        .take_if(|_| !conclusion.turn.policy.reports_refusal);
    match conclusion.turn.progress.clone() {
        _ if let Some(reason) = &failures.gave_up => conclusion.give_up(reason),
        Progress::Written(moments) => {
            let is_cut_short =
                failures.model_failure.is_some() || failures.is_out_of_requests || answer.is_err();
            conclusion.explain_early_stop(failures, answer.err());
            if let Err(error) = conclusion.judge(&moments) {
                conclusion.report.fail(format!("{error:#}"));
            }
            if is_cut_short && !conclusion.turn.gate.cancel().is_set() {
                conclusion.require_proof();
            }
        }
        Progress::Reverted(patch) => {
            conclusion.report.outcome = Outcome::Reverted;
            conclusion.report.patch = Some(ShownPatch::of(&patch));
        }
        Progress::Proposed(patch) => {
            conclusion.unwritten(Some(ShownPatch::of(&patch)), failures, answer.err());
        }
        Progress::Nothing => conclusion.unwritten(None, failures, answer.err()),
    }
    if conclusion.turn.gate.cancel().is_set() {
        conclusion.after_cancellation();
    }
    conclusion.finish()
}

/// The verdict on what the turn has written so far. Nothing is rolled back.
pub fn assess(turn: &mut Turn) -> Report {
    let report = Report::default();
    let mut conclusion = Conclusion {
        turn,
        report,
        is_settled: false,
    };
    let Turn {
        progress, failures, ..
    } = &*conclusion.turn;
    if matches!(progress, Progress::Written(_))
        && failures.gave_up.is_none()
        && let Err(error) = conclusion.judge(&[])
    {
        conclusion.report.fail(format!("{error:#}"));
    }
    conclusion.report.checks = conclusion.turn.checks.summaries();
    conclusion.report
}

/// The verdict on what earlier turns left unverified.
pub fn judge_earlier_turns(turn: &mut Turn) -> Report {
    let mut conclusion = Conclusion {
        turn,
        report: Report::default(),
        is_settled: false,
    };
    conclusion.take_verdict();
    conclusion.finish()
}

struct Conclusion<'a> {
    turn: &'a mut Turn,
    report: Report,
    /// Whether the next turn can be judged against the files as this one leaves them.
    is_settled: bool,
}

impl Conclusion<'_> {
    fn unwritten(
        &mut self,
        proposed: Option<ShownPatch>,
        failures: Failures,
        stop: Option<String>,
    ) {
        let report = &mut self.report;
        match (failures.refusal, stop, failures.model_failure, proposed) {
            (Some(refusal), stop, model_failure, _) => {
                report.outcome = Outcome::Refused;
                report.patch = refusal.patch.as_ref().map(ShownPatch::of);
                report.error = Some(format!("the patch was refused: {}", refusal.why));
                report.notes.extend(stop.or(model_failure).map(Note::from));
            }
            (None, Some(stop), None, _) => {
                let fault = FaultKind::Stopped.because(&stop);
                self.turn.gate.send(EventKind::Fault(fault));
                report.fail(stop);
            }
            // The gate has recorded the model's failure already.
            (None, Some(failure), Some(_), _) | (None, None, Some(failure), None) => {
                report.fail(failure)
            }
            (None, None, _, Some(patch)) => {
                (report.outcome, report.patch) = (Outcome::Proposed, Some(patch))
            }
            (None, None, None, None) => {}
        }
    }

    /// A run is rolled back without asking, since the files only return to how the user left them. A
    /// person is asked only if an edit of theirs may be among the changes.
    fn give_up(&mut self, reason: &str) {
        self.report.outcome = Outcome::GaveUp;
        self.note(format!("Gave up: {reason}"));
        if !matches!(self.turn.progress, Progress::Written(_)) {
            return;
        }
        let (writing, start) = (&self.turn.writing, Checkpoint::default());
        self.report.patch = writing.patch_since(start).ok().as_ref().map(ShownPatch::of);
        if !self.turn.policy.rolls_back {
            return self
                .note("The files are as the model left them. /undo takes its changes back.");
        }
        let uncertain = self.uncertain_files(start);
        let restored = match &uncertain {
            Some(files) if self.turn.gate.has_person() => {
                writing.roll_back(start, format!("The model gave up.\n{files}"))
            }
            _ => writing.abandon(start, "the model gave up"),
        };
        let left = match restored {
            Ok(restored) => self.note_rollback(&restored, uncertain),
            Err(fault) => vec![format!("{fault} Run `brass-agent undo`.")],
        };
        self.report.error = (!left.is_empty()).then(|| left.join("\n"));
        self.turn.progress = Progress::Nothing;
    }

    /// A sentence on the files since `checkpoint` that someone else may have changed, if there are any.
    fn uncertain_files(&self, checkpoint: Checkpoint) -> Option<String> {
        let (changes, workspace) = (
            self.turn.writing.changes_since(checkpoint),
            &self.turn.settings.workspace,
        );
        let names = first_few(
            changes
                .uncertain()
                .map(|it| workspace.seen_from_root(&it.path)),
            20,
        );
        (!names.is_empty()).then(|| {
            format!(
                "These changed during a command, so an edit of yours may be among them: {names}."
            )
        })
    }

    /// Names the way back for `uncertain` files, and returns the conflicts.
    fn note_rollback(&mut self, restored: &Restored, uncertain: Option<String>) -> Vec<String> {
        if let Some(files) = uncertain {
            self.note(format!(
                "{files} `brass-agent redo` brings back what was rolled back."
            ));
        }
        restored.conflicts.iter().map(ToString::to_string).collect()
    }

    /// What went wrong after a write does not change the outcome, but it explains it.
    fn explain_early_stop(&mut self, failures: Failures, stop: Option<String>) {
        let is_stepwise = self.turn.planner.as_ref().is_some_and(|it| it.has_powers());
        let refusal = failures.refusal.map(|refusal| refusal.why);
        let note = match (refusal.or(failures.model_failure), stop) {
            _ if self.turn.gate.cancel().is_set() => return,
            (Some(why), _) if is_stepwise => format!("The last step came to nothing: {why}"),
            (Some(why), _) => format!("The repair came to nothing: {why}"),
            (None, Some(why)) => format!("Stopped after the patch: {why}"),
            (None, None) => return,
        };
        self.report.notes.push(Note {
            short_reason: Some(edit::short_reason(&note)),
            text: note,
        });
    }

    /// The part that was done may well pass the checks.
    fn require_proof(&mut self) {
        if matches!(self.report.outcome, Outcome::Verified | Outcome::Applied)
            && !self.report.meets(Requirement::Proven)
        {
            let report = &mut self.report;
            (report.outcome, report.proof) = (Outcome::Applied, None);
            (report.is_unfinished, report.has_only_old_failures) = (true, false);
            self.note(
                "Not verified: an error or a limit ended the run before the model had finished.",
            );
        }
    }

    fn judge(&mut self, moments: &[Checkpoint]) -> anyhow::Result<()> {
        let verdict = self.take_verdict();
        let whole = self.turn.writing.patch_since(Checkpoint::default())?;
        self.report.patch = Some(ShownPatch::of(&whole));
        if let Some(Verdict::Failing { got_worse }) = verdict {
            self.roll_back_if_due(moments, got_worse)?;
            if self.report.outcome == Outcome::RolledBack && !got_worse {
                self.note("All that fails also failed before the change. `--require no-worse` keeps such a change.");
            }
        }
        Ok(())
    }

    /// Returns `None` if the turn was cancelled.
    fn take_verdict(&mut self) -> Option<Verdict> {
        let (verdict, evidence) = self.turn.verdict();
        if self.turn.gate.cancel().is_set() {
            return None;
        }
        self.report
            .notes
            .extend(evidence.notes().into_iter().map(Note::from));
        match &verdict {
            Verdict::Verified(proof) => {
                (self.report.outcome, self.report.proof) = (Outcome::Verified, Some(*proof));
                self.is_settled = true;
            }
            Verdict::Unproven(doubts) => {
                self.report.outcome = Outcome::Applied;
                self.report.has_only_old_failures =
                    (doubts.iter()).all(|doubt| matches!(doubt, Doubt::OldFailures(..)));
                self.is_settled = !doubts.iter().any(Doubt::outlasts_turn);
                for doubt in doubts {
                    self.note(format!("Not verified: {doubt}."));
                }
                if !self.turn.unverified_runs.is_empty()
                    && doubts.iter().any(Doubt::is_about_changed_tests)
                {
                    self.note("The old tests are those from before the turns that are not verified. A commit accepts the new ones.");
                }
            }
            Verdict::Failing { .. } => self.report.outcome = Outcome::Failing,
        }
        Some(verdict)
    }

    /// Returns `None` if the turn has left the files and their verdict as they were.
    fn unverified(&mut self, changed_files: &[String]) -> Option<Unverified> {
        if self.is_settled {
            return Some(Unverified::default());
        }
        let is_in_place = !changed_files.is_empty() || !self.turn.checks.ignored_edits.is_empty();
        is_in_place.then(|| Unverified {
            runs: self
                .turn
                .unverified_runs
                .iter()
                .cloned()
                .chain(self.turn.writing.run_id())
                .collect(),
            ignored_edits: self.turn.checks.ignored_edits.clone(),
        })
    }

    fn roll_back_if_due(&mut self, moments: &[Checkpoint], got_worse: bool) -> anyhow::Result<()> {
        let rollback = self.turn.settings.config.rollback.clone();
        let wanted = match rollback.strategy {
            RollbackStrategy::Last => moments.len().min(1),
            RollbackStrategy::All => moments.len(),
        };
        let kept = moments.len() - wanted.min(rollback.max_rollback_depth.0 as usize);
        let Some(&target) = moments.get(kept).filter(|_| self.turn.may_roll_back()) else {
            return Ok(());
        };
        if rollback.when == RollbackWhen::Worse && !got_worse {
            self.note("Kept: no check got worse.");
            return Ok(());
        }
        self.turn.stop_jobs();
        let writing = &self.turn.writing;
        let undone = writing.patch_since(target)?;
        let checks = self.turn.checks.summaries();
        let checks: Vec<_> = checks.iter().map(ToString::to_string).collect();
        let reason = format!("Checks fail after the patch:\n{}", checks.join("\n"));
        let uncertain = self.uncertain_files(target);
        let reason = uncertain
            .iter()
            .fold(reason, |reason, files| format!("{reason}\n{files}"));
        let conflicts = match writing.roll_back(target, reason) {
            Ok(restored) => self.note_rollback(&restored, uncertain),
            Err(fault) => {
                self.note(format!("Not rolled back: {fault}"));
                return Ok(());
            }
        };
        if conflicts.is_empty() {
            self.report.outcome = Outcome::RolledBack;
            self.report.patch = Some(ShownPatch::of(&undone));
        } else {
            self.report.error = Some(conflicts.join("\n"));
        }
        if kept > 0 {
            let left = self.turn.writing.patch_since(Checkpoint::default())?;
            self.note(format!("Still applied: {}.", left.paths().join(", ")));
        }
        if rollback.run_validation_after_rollback {
            self.turn.checks.run_for_the_record();
        }
        Ok(())
    }

    fn after_cancellation(&mut self) {
        use Outcome::{Applied, Reverted, RolledBack, Verified};
        let outcome = self.report.outcome;
        self.report.was_cancelled = true;
        if matches!(outcome, Verified | Applied | Reverted) {
            // The failure came too late to stop anything.
            return;
        }
        if !self.turn.policy.rolls_back && self.report.patch.is_some() {
            if outcome == Outcome::Answered {
                self.report.outcome = Applied;
            }
            return self.note("Interrupted. The files are as the turn left them.");
        }
        self.report.fail("interrupted.".to_owned());
        if outcome == RolledBack || !matches!(self.turn.progress, Progress::Written(_)) {
            return;
        }
        let uncertain = self.uncertain_files(Checkpoint::default());
        let restored = self
            .turn
            .writing
            .abandon(Checkpoint::default(), "the run was interrupted");
        match restored.map(|restored| self.note_rollback(&restored, uncertain)) {
            Ok(left) if left.is_empty() => self.note("The unverified patch was rolled back."),
            Ok(left) => {
                self.note("The unverified patch was rolled back where that was safe.");
                left.into_iter().for_each(|conflict| self.note(conflict));
            }
            Err(fault) => self.note(format!(
                "The patch is still applied: {fault} Run `brass-agent undo`."
            )),
        }
    }

    fn suggest_the_agent(&mut self) {
        let has_failed = match self.report.outcome {
            Outcome::Failing | Outcome::RolledBack => true,
            Outcome::Refused => self.report.patch.is_none(),
            _ => false,
        };
        let planner = self.turn.planner.as_ref();
        if has_failed && planner.is_some_and(|it| it.manifest().name == "pipeline") {
            self.note("With --planner agent the model can run tests and try again.");
        }
    }

    fn finish(mut self) -> Report {
        let notes = std::mem::take(&mut self.turn.notes);
        self.report.notes.extend(notes.into_iter().map(Note::from));
        self.suggest_the_agent();
        let patch = self.report.patch.as_ref();
        if let Some(patch) = patch.filter(|_| self.report.outcome != Outcome::Reverted) {
            let notes = test_file_notes(patch.unmasked());
            self.report.notes.extend(notes.into_iter().map(Note::from));
        }
        let changes = self.turn.writing.changes_since(Checkpoint::default());
        let workspace = &self.turn.settings.workspace;
        let notes = Note::about_changes(&changes, self.report.patch.as_ref(), workspace);
        self.report.notes.extend(notes);
        if !changes.reproducible.is_empty() {
            let names = first_few(&changes.reproducible, 20);
            self.turn.gate.send(EventKind::Detail(format!(
                "written, and left out of undo: {names}"
            )));
        }
        if let Some(failure) = &changes.failure {
            self.report.fail(failure.clone());
        }
        if let Some(missed) = (self.turn.prompt.requirement).filter(|it| !self.report.meets(*it)) {
            self.note(format!("The run falls short of --require {missed}."));
        }
        let workspace = &self.turn.settings.workspace;
        let changed = changes.paths_by_run().into_iter();
        let changed_files =
            Vec::from_iter(changed.map(|path| workspace.seen_from_root(&path).to_string()));
        Report {
            unverified: self.unverified(&changed_files),
            changed_files,
            checks: self.turn.checks.summaries(),
            package_manager: self.turn.checks.package_manager(),
            has_other_changes: changes.by_checks().next().is_some()
                || !changes.ignored.is_empty()
                || changes.has_moved_git,
            usage: self.turn.usage,
            ..self.report
        }
    }

    fn note(&mut self, text: impl Into<String>) {
        self.report.notes.push(text.into().into());
    }
}

fn test_file_notes(patch: &Patch) -> Vec<String> {
    let note = |(verb, is_deleted): (&str, bool)| {
        let paths: Vec<_> = (patch.changes.iter())
            .filter(|change| change.before.is_some() && is_test_path(&change.path))
            .filter(|change| change.after.is_none() == is_deleted)
            .map(|change| change.path.as_str())
            .collect();
        (!paths.is_empty()).then(|| format!("Test files {verb}: {}.", paths.join(", ")))
    };
    let kinds = [("deleted", true), ("edited", false)];
    kinds.into_iter().filter_map(note).collect()
}
