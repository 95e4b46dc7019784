//! Judges a change by the evidence. The planner's claims are not considered.

mod doubt;
pub mod proof;
#[cfg(test)]
mod tests;

pub use doubt::{Doubt, Names};

use super::reports::{CheckResult, TestState};
use crate::effects::tree::Changes;
use proof::Proof;

/// An exit code from this one up means that the command was stopped, or never started.
pub const STOPPED: i32 = 124;

#[derive(Default)]
pub struct Evidence {
    pub checks: Vec<CheckEvidence>,
    /// The doubts that were found besides the checks' results.
    pub doubts: Vec<Doubt>,
}

/// A result is `None` where the check did not run on those files.
#[derive(Clone, Default)]
pub struct CheckEvidence {
    pub name: String,
    pub before: Option<CheckResult>,
    pub after: Option<CheckResult>,
    /// The result on the new code with the old test setup. It is absent if the run left the test
    /// setup alone.
    pub old_tests: Option<Option<CheckResult>>,
    /// The result on the old code with the new test setup.
    pub old_code: Option<CheckResult>,
    /// Whether a failure that was there before is not held against the change.
    pub excuses_old_failures: bool,
    /// Whether the change itself created the check.
    pub is_new: bool,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Verified(Proof),
    /// Nothing fails that counts, and yet the checks do not show that the change is good.
    Unproven(Vec<Doubt>),
    Failing {
        got_worse: bool,
    },
}

pub fn verdict(changes: &Changes, evidence: &Evidence) -> Verdict {
    let checks = &evidence.checks;
    if checks.iter().any(CheckEvidence::fails) {
        let got_worse = checks.iter().any(CheckEvidence::got_worse);
        return Verdict::Failing { got_worse };
    }
    if checks.is_empty() {
        return Verdict::Unproven(vec![Doubt::NoCheck]);
    }
    let mut doubts: Vec<_> = checks.iter().flat_map(CheckEvidence::doubts).collect();
    let is_empty = |check: &CheckEvidence| check.after.as_ref().is_some_and(|it| it.is_empty);
    if doubts.is_empty() && checks.iter().all(is_empty) {
        doubts.extend(checks.iter().map(|it| Doubt::NoTests(it.name.clone())));
    }
    doubts.extend(evidence.doubts.iter().cloned());
    doubts.extend((changes.paths_by_run().is_empty()).then_some(Doubt::NothingChanged));
    if !doubts.is_empty() {
        Verdict::Unproven(doubts)
    } else if checks.iter().any(CheckEvidence::was_fixed) {
        Verdict::Verified(Proof::Fixed)
    } else if checks.iter().any(CheckEvidence::has_new_test) {
        Verdict::Verified(Proof::NewTest)
    } else {
        Verdict::Verified(Proof::None)
    }
}

impl CheckEvidence {
    /// Whether the change is to be repaired, or else rolled back.
    pub fn fails(&self) -> bool {
        self.after.as_ref().is_some_and(|after| {
            // A script that exits with 0 has excused its failing tests itself.
            let is_excused = self.excuses_old_failures || after.exit_code == 0;
            after.fails() && (!is_excused || self.got_worse())
        })
    }

    /// The tests that failed before, and that the change removed or skipped instead of fixing.
    pub fn removed_failing_tests(&self) -> Vec<String> {
        let failed = self.before.iter().flat_map(CheckResult::failures);
        let lost = self.lost();
        failed.filter(|test| lost.contains(test)).collect()
    }

    /// Whether the change fixed the check. Call it only for a check that does not fail.
    pub fn was_fixed(&self) -> bool {
        let unchanged = self.old_tests.as_ref().unwrap_or(&self.after);
        self.before.as_ref().is_some_and(CheckResult::fails)
            && unchanged
                .as_ref()
                .is_some_and(|it| !it.fails() && !it.is_empty)
    }

    fn got_worse(&self) -> bool {
        (self.after.as_ref()).is_some_and(|after| self.is_worse(after))
    }

    fn is_worse(&self, now: &CheckResult) -> bool {
        let Some(before) = self.before.as_ref().filter(|before| before.fails()) else {
            return now.fails();
        };
        let stops = now.exit_code >= STOPPED && now.exit_code != before.exit_code;
        let differs = match now.since(before) {
            Some(tests) if !now.failures().is_empty() => !tests.broken.is_empty(),
            _ => !before.failures().is_empty() || !now.errors.is_subset(&before.errors),
        };
        now.fails() && (stops || differs || self.ends_early(now))
    }

    fn ends_early(&self, now: &CheckResult) -> bool {
        let before = self.before.as_ref();
        let had_report = before.is_some_and(|it| it.tests.as_ref().is_some_and(|it| it.any_ran()));
        let is_as_before = |it: &CheckResult| it.is_cut_short && it.exit_code == now.exit_code;
        (had_report && now.tests.is_none())
            || (now.is_cut_short && !before.is_some_and(is_as_before))
    }

    /// The tests that ran before and no longer do. Tests that are gone while as many are new were
    /// renamed or moved: the run with the old test setup decides on those.
    fn lost(&self) -> Vec<String> {
        let (Some(before), Some(after)) = (&self.before, &self.after) else {
            return Vec::new();
        };
        let (Some(tests), Some(now)) = (after.since(before), &after.tests) else {
            return Vec::new();
        };
        let are_gone = tests.lost.iter().all(|test| now.state(test).is_none());
        if are_gone && tests.lost.len() <= tests.added.len() && self.old_tests.is_some() {
            return Vec::new();
        }
        tests.lost
    }

    fn doubts(&self) -> Vec<Doubt> {
        let name = || self.name.clone();
        let Some(after) = &self.after else {
            return vec![Doubt::NotRun(name())];
        };
        if self.is_new {
            return vec![Doubt::NewCheck(name())];
        }
        let (mut doubts, lost) = (Vec::new(), self.lost());
        if after.fails() {
            doubts.push(Doubt::OldFailures(name(), Names(after.failures())));
        }
        if self.ends_early(after) {
            doubts.push(Doubt::EndedEarly(name()));
        } else if !lost.is_empty() {
            doubts.push(Doubt::Lost(name(), Names(lost)));
        } else if let Some(trial) = &self.old_tests {
            doubts.extend(match trial {
                Some(trial) => self.doubt_from(trial, after),
                None => Some(Doubt::NotRunAsItWas(name())),
            });
        }
        doubts
    }

    /// The doubt that the old test setup raises about the new code, beyond what the new setup shows.
    fn doubt_from(&self, trial: &CheckResult, after: &CheckResult) -> Option<Doubt> {
        let (mut tests, known) = (trial.failures(), after.failures());
        tests.retain(|test| !known.contains(test));
        let differences = self.before.as_ref().and_then(|before| trial.since(before));
        tests.extend(differences.into_iter().flat_map(|it| it.lost));
        let fails_alone = trial.fails() && !after.fails();
        (fails_alone || !tests.is_empty() || self.is_worse(trial) || self.ends_early(trial))
            .then(|| Doubt::FailsAsItWas(self.name.clone(), Names(tests)))
    }

    /// A test that does not compile or load with the old code fails on it too.
    fn has_new_test(&self) -> bool {
        let (Some(before), Some(after), Some(old)) = (&self.before, &self.after, &self.old_code)
        else {
            return false;
        };
        let flips = match (&old.tests, &after.tests) {
            (Some(then), Some(now)) if !old.failures().is_empty() => (now.named(TestState::Passed))
                .any(|test| then.state(test) == Some(TestState::Failed)),
            _ => old.fails(),
        };
        flips && !before.fails() && !after.is_empty
    }
}
