//! How a run ended. The planner's word counts for nothing here: only what the checks said of the
//! files as they are.

use std::sync::Arc;

use super::session::Session;
use super::{Check, Report, coverage};
use crate::config::{RollbackStrategy, RollbackWhen};
use crate::effects::context::is_test_path;
use crate::effects::edit::{self, Change, Patch};
use crate::effects::interrupt;
use crate::effects::journal::Restored;
use crate::gate::{Fault, Outcome, describe_conflicts};

impl Session {
    pub fn conclude(&mut self, answer: Result<String, String>) -> Report {
        let mut report =
            Report::new(edit::without_thinking(answer.as_deref().unwrap_or_default()).trim());
        if self.applied.is_empty() {
            self.conclude_unwritten(answer.err(), &mut report);
        } else {
            // What went wrong after the write does not change the outcome, but it explains it.
            let failed_repair = self
                .refusal
                .take()
                .map(|(why, _)| why)
                .or(self.model_failure.take());
            let setback = failed_repair
                .map(|why| format!("The repair came to nothing: {why}"))
                .or(answer
                    .err()
                    .map(|why| format!("Stopped after the patch: {why}")));
            report
                .notes
                .extend(setback.filter(|_| interrupt::signal().is_none()));
            self.conclude_written(&mut report);
        }
        if let Some(signal) = interrupt::signal() {
            self.restore_after(signal, &mut report);
        }
        let workspace = &self.request.workspace;
        report.checks = self
            .checks
            .iter()
            .filter_map(|check| check.describe(workspace))
            .collect();
        report.checks_fail = self.checks.iter().any(Check::fails);
        report.package_manager = self
            .checks
            .iter()
            .find_map(|check| check.package.as_ref()?.profile.package_manager.clone());
        if report.outcome != Outcome::Reverted {
            report.notes.extend(
                report
                    .patch
                    .as_deref()
                    .map(test_file_notes)
                    .unwrap_or_default(),
            );
        }
        report
    }

    fn conclude_unwritten(&mut self, failure: Option<String>, report: &mut Report) {
        if let Some(reversed) = self.reverted.take() {
            (report.outcome, report.patch) = (Outcome::Reverted, Some(Arc::new(reversed)));
        } else if let Some((why, patch)) = self.refusal.take() {
            (report.outcome, report.patch) = (Outcome::Refused, patch);
            report.error = Some(format!("the patch was refused: {why}"));
            report.notes.extend(failure.or(self.model_failure.take()));
        } else if let Some(failure) = failure.or(self
            .model_failure
            .take()
            .filter(|_| self.proposed.is_none()))
        {
            if self.model_failure.is_none() {
                self.gate.record_fault(Fault::Stopped {
                    message: failure.clone(),
                });
            }
            report.fail(failure);
        } else if let Some(patch) = self.proposed.take() {
            (report.outcome, report.patch) = (Outcome::Proposed, Some(patch));
        }
    }

    fn conclude_written(&mut self, report: &mut Report) {
        if self.is_unchecked {
            self.run_checks();
        }
        let whole = Arc::new(combined(&self.applied));
        report.patch = Some(Arc::clone(&whole));
        if interrupt::signal().is_some() {
            return;
        }
        if self.checks.iter().any(Check::fails) {
            report.outcome = Outcome::Failing;
            return self.roll_back_if_due(report);
        }
        let doubts = self.doubts(&whole);
        report.outcome = if doubts.is_empty() {
            Outcome::Verified
        } else {
            Outcome::Applied
        };
        report.notes.extend(
            doubts
                .into_iter()
                .map(|doubt| format!("Not verified: {doubt}.")),
        );
    }

    /// Why passing checks would not show that the patch is good.
    fn doubts(&mut self, patch: &Patch) -> Vec<String> {
        if self.checks.is_empty() {
            return vec!["no check exists. Name one in project.validationCommands".to_owned()];
        }
        let workspace = &self.request.workspace;
        let paths = self.in_repository(&patch.paths());
        let mut doubts = Vec::new();
        for (check, before) in self.checks.iter().zip(&self.definitions) {
            let name = check.name(workspace);
            if !matches!(check.after, Some(Ok(_))) {
                doubts.push(format!("{name} did not run"));
            } else if before.is_none() || coverage::definition(&mut self.packages, check) != *before
            {
                doubts.push(format!("the patch changed the script behind {name}"));
            } else if let Some(script) =
                coverage::changed_script(check, before.as_deref().unwrap_or_default(), &paths)
            {
                doubts.push(format!(
                    "the patch changed {}, the script behind {name}",
                    workspace.seen_from_root(script)
                ));
            }
        }
        if self.settings.config.project.validation_commands.is_none() {
            for package in coverage::uncovered(
                &mut self.packages,
                &workspace.folder(),
                &paths,
                &self.checks,
            ) {
                let profile = package.profile;
                doubts.push(format!(
                    "no check covers the {} package in {}",
                    profile.stack,
                    workspace.seen_from_root(&profile.root)
                ));
            }
        }
        doubts
    }

    fn roll_back_if_due(&mut self, report: &mut Report) {
        let rollback = &self.settings.config.rollback;
        let wanted = if rollback.strategy == RollbackStrategy::Last {
            1
        } else {
            self.applied.len()
        };
        let count = wanted.min(rollback.max_rollback_depth.0 as usize);
        if !self.may_roll_back() || count == 0 {
            return;
        }
        if rollback.when == RollbackWhen::Worse && !self.checks.iter().any(Check::got_worse) {
            return report.notes.push("Kept: no check got worse.".to_owned());
        }
        let kept = self.applied.len() - count;
        let undone = combined(&self.applied[kept..]);
        let checks: Vec<_> = self
            .checks
            .iter()
            .filter_map(|check| check.describe(&self.request.workspace))
            .collect();
        match self.gate.roll_back(
            &undone,
            count,
            format!("Checks fail after the patch:\n{}", checks.join("\n")),
        ) {
            Ok(restored) => {
                self.applied.truncate(kept);
                (report.outcome, report.patch) = (Outcome::RolledBack, Some(Arc::new(undone)));
                report.notes.extend((kept > 0).then(|| {
                    format!(
                        "Still applied: {}.",
                        combined(&self.applied).paths().join(", ")
                    )
                }));
                note_conflicts(&restored, report);
                if rollback.run_validation_after_rollback {
                    // The results are in the record; the summary is about the attempt.
                    self.checks
                        .iter()
                        .for_each(|check| drop(check.run(&self.gate)));
                }
            }
            Err(fault) => report.notes.push(format!("Not rolled back: {fault}")),
        }
    }

    fn restore_after(&mut self, signal: i32, report: &mut Report) {
        report.signal = Some(signal);
        if matches!(
            report.outcome,
            Outcome::Verified | Outcome::Applied | Outcome::Reverted
        ) {
            // The signal came too late to stop anything.
            return;
        }
        report.fail(format!("interrupted by signal {signal}."));
        if self.applied.is_empty() {
            return;
        }
        let whole = combined(&self.applied);
        match self.gate.restore(&whole, self.applied.len()) {
            Ok(restored) => {
                report
                    .notes
                    .push("The unverified patch was rolled back.".to_owned());
                report.notes.extend(describe_conflicts(&restored));
            }
            Err(fault) => report.notes.push(format!(
                "The patch is still applied: {fault} Run `brass-agent undo`."
            )),
        }
    }
}

fn note_conflicts(restored: &Restored, report: &mut Report) {
    if !restored.conflicts.is_empty() {
        report.error = Some(describe_conflicts(restored).join("\n"));
    }
}

/// One patch that does what a stack of them did.
fn combined(stack: &[Arc<Patch>]) -> Patch {
    if let [only] = stack {
        return Patch::clone(only);
    }
    let mut changes: Vec<Change> = Vec::new();
    for change in stack.iter().flat_map(|patch| &patch.changes) {
        match changes
            .iter_mut()
            .find(|earlier| earlier.path == change.path)
        {
            Some(earlier) => earlier.after.clone_from(&change.after),
            None => changes.push(change.clone()),
        }
    }
    changes.retain(|change| change.before != change.after);
    Patch::from_changes(changes)
}

fn test_file_notes(patch: &Patch) -> Vec<String> {
    let note = |verb: &str, is_deleted: bool| {
        let existing = patch
            .changes
            .iter()
            .filter(|change| change.before.is_some() && is_test_path(&change.path));
        let paths: Vec<_> = existing
            .filter(|change| change.after.is_none() == is_deleted)
            .map(|change| change.path.as_str())
            .collect();
        (!paths.is_empty()).then(|| format!("Test files {verb}: {}.", paths.join(", ")))
    };
    [note("deleted", true), note("edited", false)]
        .into_iter()
        .flatten()
        .collect()
}
