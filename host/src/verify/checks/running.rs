//! Runs one check, and once more where the first result may be chance.

use super::Checks;
use crate::base::RepoPath;
use crate::verify::check::{CheckRun, measured};
use crate::verify::reports::{self, CheckResult, Invocation, Scope, TestState};
use crate::verify::verdict::STOPPED;

impl Checks {
    /// `is_repeated` says that the files are those of the check's last result.
    pub(super) fn judge_change(&mut self, at: usize, scope: &Scope, is_repeated: bool) {
        let last = self.list[at].after.take().filter(|_| is_repeated);
        let run = match last.filter(|it| it.flaky.is_some() || self.is_newly_failing(at, it)) {
            Some(last) => merged(self.run_once(at, scope), last),
            None => self.run_twice(at, scope),
        };
        let check = &mut self.list[at];
        (check.after, check.trials) = (Some(run), Default::default());
    }

    /// Tests that newly fail get a second run before the change is blamed.
    pub(super) fn run_twice(&mut self, at: usize, scope: &Scope) -> CheckRun {
        let first = self.run_once(at, scope);
        if self.is_newly_failing(at, &first) {
            merged(self.run_once(at, scope), first)
        } else {
            first
        }
    }

    /// A compiler's result is never put down to chance.
    fn is_newly_failing(&self, at: usize, run: &CheckRun) -> bool {
        let check = &self.list[at];
        let is_new = |now: &CheckResult| {
            let broke = |before: &CheckResult| {
                !before.fails() || now.since(before).is_some_and(|it| !it.broken.is_empty())
            };
            now.fails_in_earnest()
                && now.exit_code != STOPPED
                && measured(&check.before).is_some_and(broke)
        };
        check.runs_tests() && run.measured.as_ref().is_some_and(is_new)
    }

    pub(super) fn run_once(&mut self, at: usize, scope: &Scope) -> CheckRun {
        let check = &self.list[at];
        let repository = self
            .commands
            .copy()
            .unwrap_or(&self.packages.workspace().checkout)
            .to_owned();
        let invocation = Invocation {
            command: &check.command,
            script: check.script(),
            folder: &RepoPath::new(&check.described.directory).unwrap_or_default(),
            repository: &repository,
            scope,
        };
        let result = reports::run(&self.commands, &invocation, |folder| {
            self.packages.report_for(
                check.package.as_ref()?,
                &check.described,
                &scope.tests,
                folder,
            )
        });
        let (ran, measured) = match result {
            Ok((ran, result)) => {
                // A check that passed before has started, so it is the change that needs more.
                let has_started = result
                    .tests
                    .as_ref()
                    .is_some_and(|it| it.named(TestState::Passed).next().is_some())
                    || measured(&check.before).is_some_and(|it| !it.fails());
                let counts = has_started || !ran.was_denied;
                (Ok(ran), counts.then_some(result))
            }
            Err(fault) => (Err(fault), None),
        };
        CheckRun {
            ran,
            measured,
            flaky: None,
            is_in_copy: self.commands.copy().is_some(),
            is_reused: false,
        }
    }
}

/// Two runs on the same files as one, which names the tests whose results differ.
fn merged(mut second: CheckRun, first: CheckRun) -> CheckRun {
    let (Some(later), Some(earlier)) = (&mut second.measured, &first.measured) else {
        return first;
    };
    let both = later.tests.as_mut().zip(earlier.tests.as_ref());
    let mut flipped = both.map_or_else(Vec::new, |(later, earlier)| later.merge_rerun(earlier));
    let differs = !flipped.is_empty() || later.fails() != earlier.fails() || first.flaky.is_some();
    flipped.extend(first.flaky.into_iter().flatten());
    flipped.sort();
    flipped.dedup();
    second.flaky = differs.then_some(flipped);
    second
}
