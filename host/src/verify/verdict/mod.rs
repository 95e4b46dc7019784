//! Judges a change by the evidence. The planner's claims are not considered.

mod doubt;
pub mod proof;
#[cfg(test)]
mod tests;

pub use doubt::{Doubt, Names, Objection};

use super::reports::{CheckResult, TestState};
use crate::stacks::{self, test_report::SEPARATOR};
use proof::Proof;

/// An exit code from this one up means that the command was stopped, or never started.
pub const STOPPED: i32 = 124;

#[derive(Clone, Default)]
pub struct Evidence {
    pub checks: Vec<CheckEvidence>,
    /// The doubts that were found besides the checks' results.
    pub doubts: Vec<Doubt>,
    pub objection: Option<Objection>,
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
    /// Whether it is a detected test command, of which a person expects that each test is followed.
    pub should_report: bool,
    pub has_tests_in_new_source: bool,
    /// Whether the failure from before came back on the old files.
    pub fails_again: bool,
    /// The tests that had two results on the new code, and whether they fail on the old code too.
    pub flaky: Option<Vec<String>>,
    pub was_flaky: bool,
    /// Whether a failure that was there before is not held against the change.
    pub excuses_old_failures: bool,
    /// Whether the check is none of the project's own, so that its old errors in dependencies do not count.
    pub is_assumed: bool,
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

pub fn verdict(evidence: &Evidence) -> Verdict {
    let checks = &evidence.checks;
    if checks.iter().any(CheckEvidence::fails) {
        let got_worse = checks.iter().any(CheckEvidence::got_worse);
        return Verdict::Failing { got_worse };
    }
    if checks.is_empty() {
        return Verdict::Unproven(vec![Doubt::NoCheck]);
    }
    let mut doubts: Vec<_> = checks.iter().flat_map(CheckEvidence::doubts).collect();
    let shows_nothing = |check: &CheckEvidence| match &check.after {
        Some(after) if after.fails() => {
            Some(Doubt::OldFailures(check.name.clone(), Names(Vec::new())))
        }
        Some(after) if after.is_empty => Some(Doubt::NoTests(check.name.clone())),
        _ => None,
    };
    if doubts.is_empty() {
        doubts = checks
            .iter()
            .map(shows_nothing)
            .collect::<Option<_>>()
            .unwrap_or_default();
    }
    doubts.extend(evidence.doubts.iter().cloned());
    if !doubts.is_empty() {
        Verdict::Unproven(doubts)
    } else if evidence.objection.is_some() {
        Verdict::Verified(Proof::None)
    } else if checks.iter().any(CheckEvidence::was_fixed) {
        Verdict::Verified(Proof::Fixed)
    } else if checks.iter().any(CheckEvidence::has_new_test) {
        Verdict::Verified(Proof::NewTest)
    } else {
        Verdict::Verified(Proof::None)
    }
}

impl Evidence {
    /// What a person should know of a change that is verified, or that would be but for a doubt.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.objection.iter().map(|it| format!("No proof: {it}.")));
        for check in &self.checks {
            let name = &check.name;
            if let Some(tests) = check
                .flaky
                .clone()
                .filter(|_| check.was_flaky || check.fails())
            {
                notes.push(format!(
                    "Flaky: {name} gave two results for the same files{}.",
                    Names(tests)
                ));
            }
            let lacks_report =
                check.should_report && check.after.as_ref().is_some_and(|it| it.tests.is_none());
            if lacks_report && matches!(verdict(self), Verdict::Verified(_)) {
                notes.push(format!(
                    "{name} gave no result for each test, so only its exit status counts."
                ));
            }
            if verdict(self) == Verdict::Verified(Proof::None)
                && self.objection.is_none()
                && check.seems_fixed()
            {
                notes.push(format!(
                    "No proof: {name} failed before the change, but now passes without it too."
                ));
            }
        }
        notes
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
        self.seems_fixed() && self.fails_again
    }

    /// Whether it failed before, and passes now with the old test setup.
    pub fn seems_fixed(&self) -> bool {
        let unchanged = self.old_tests.as_ref().unwrap_or(&self.after);
        let (Some(before), Some(now)) = (&self.before, unchanged) else {
            return false;
        };
        before.fails()
            && !now.is_empty
            && if before.fails_for_no_test {
                !now.fails()
            } else {
                !now.fails_in_earnest()
            }
    }

    /// Whether the result before the change speaks against it.
    pub fn seems_worse(&self) -> bool {
        self.got_worse()
            || !self.lost().is_empty()
            || self.after.as_ref().is_some_and(|it| self.ends_early(it))
    }

    /// The tests that fail now and failed before, if the check did both times.
    pub fn old_failures(&self) -> Option<Names> {
        let (before, after) = (self.before.as_ref()?, self.after.as_ref()?);
        let mut tests = after.failures();
        tests.retain(|test| before.fails_as(std::slice::from_ref(test)));
        (after.fails() && before.fails() && (!tests.is_empty() || !self.got_worse()))
            .then_some(Names(tests))
    }

    /// The added tests that pass, without those that were only moved.
    pub fn tests_with_new_names(&self) -> Vec<String> {
        let own_name = |test: &'_ str| {
            test.rsplit(SEPARATOR)
                .next()
                .and_then(|it| it.rsplit("::").next())
                .map(str::to_owned)
        };
        let both = self.after.as_ref().zip(self.before.as_ref());
        let mut tests = both
            .and_then(|(after, before)| after.since(before))
            .unwrap_or_default();
        tests.added.retain(|test| {
            tests
                .lost
                .iter()
                .all(|lost| own_name(lost) != own_name(test))
        });
        tests.added
    }

    pub fn fails_with_old_tests(&self) -> bool {
        match (&self.old_tests, &self.after) {
            (Some(Some(trial)), Some(after)) => {
                trial.is_cut_short || self.doubt_from(trial, after).is_some()
            }
            _ => true,
        }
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

    pub fn doubts(&self) -> Vec<Doubt> {
        let name = || self.name.clone();
        let Some(after) = &self.after else {
            return vec![Doubt::NotRun(name())];
        };
        if self.is_new {
            return vec![Doubt::NewCheck(name())];
        }
        let (mut doubts, lost) = (Vec::new(), self.lost());
        let is_in_dependency =
            |error: &String| stacks::each(|it| it.installed_folders).any(|it| error.contains(it));
        let is_foreign = self.is_assumed
            && !after.errors.is_empty()
            && after.errors.iter().all(is_in_dependency);
        if after.fails() && !is_foreign {
            doubts.push(Doubt::OldFailures(name(), Names(after.failures())));
        }
        if let Some(tests) = self.flaky.clone().filter(|_| !self.was_flaky) {
            doubts.push(Doubt::Flaky(name(), Names(tests)));
        }
        if after.is_cut_short || self.ends_early(after) {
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
        // The old tests need not cover the new code, and one that was expected to fail may pass.
        let failed_so_before = self.before.as_ref().is_some_and(|it| it.fails_for_no_test);
        let is_excused = trial.fails_for_no_test
            && (!failed_so_before || !self.tests_with_new_names().is_empty());
        let fails = !is_excused && ((trial.fails() && !after.fails()) || self.is_worse(trial));
        (fails || !tests.is_empty() || self.ends_early(trial))
            .then(|| Doubt::FailsAsItWas(self.name.clone(), Names(tests)))
    }

    /// A test that does not compile or load with the old code fails on it too.
    pub fn has_new_test(&self) -> bool {
        if self.has_tests_in_new_source {
            return true;
        }
        let (Some(before), Some(after), Some(old)) = (&self.before, &self.after, &self.old_code)
        else {
            return false;
        };
        let flips = match (&old.tests, &after.tests) {
            (Some(then), Some(now)) if !old.failures().is_empty() => (now.named(TestState::Passed))
                .any(|test| then.state(test) == Some(TestState::Failed)),
            _ => old.fails_in_earnest(),
        };
        flips && !before.fails() && !after.is_empty
    }
}
