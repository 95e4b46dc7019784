//! The checks of one turn: which there are, and what they have said so far.

mod trials;

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;

use super::check::{self, Check, CheckOrigin, CheckRun, measured};
use super::detection::Packages;
use super::reports::{self, CheckResult, TestState};
use super::selection::Selector;
use super::summary::CheckSummary;
use super::verdict::{Doubt, Names, STOPPED};
use super::{coverage, test_setup};
use crate::base::RepoPath;
use crate::config::Mode;
use crate::effects::tree::Checkpoint;
use crate::gate::{RunAccess, TreeAccess};

pub struct Checks {
    pub packages: Packages,
    /// Whether the user asked only that nothing gets worse.
    pub excuses_old_failures: bool,
    commands: RunAccess,
    trials: TreeAccess,
    /// The goal, with the goals of the turns that this one continues.
    goal: String,
    list: Vec<Check>,
    /// Whether the turn has changed a file. From then on a result counts as `after`.
    has_changed: bool,
    /// The changed files whose checks are in the list.
    covered: BTreeSet<RepoPath>,
    /// The files that checks rewrite even without the change.
    rewritten_by_checks: BTreeSet<RepoPath>,
    /// The reason why other versions of the files could not be tried, if there is one.
    trial_doubt: Option<Doubt>,
    /// The time at which the checks last ended on the changed files.
    ended_at: Option<SystemTime>,
}

impl Checks {
    pub fn new(packages: Packages, commands: RunAccess) -> Self {
        Self {
            packages,
            excuses_old_failures: false,
            trials: commands.tree_access(),
            commands,
            goal: String::new(),
            list: Vec::new(),
            has_changed: false,
            covered: BTreeSet::new(),
            rewritten_by_checks: BTreeSet::new(),
            trial_doubt: None,
            ended_at: None,
        }
    }

    pub fn select(&mut self, goal: &str) -> Result<()> {
        goal.clone_into(&mut self.goal);
        self.list = Selector::new(&mut self.packages, goal).for_workspace()?;
        Ok(())
    }

    pub fn all(&self) -> &[Check] {
        &self.list
    }

    /// Summaries of the checks that were run.
    pub fn summaries(&self) -> Vec<CheckSummary> {
        let tried = |check: &&Check| check.last_result().is_some();
        self.list.iter().filter(tried).map(Check::summary).collect()
    }

    pub fn package_manager(&self) -> Option<String> {
        let mut packages = self.list.iter().flat_map(|check| &check.package);
        packages.find_map(|package| package.profile.package_manager.clone())
    }

    pub fn run(&mut self) {
        if self.packages.mode() == Mode::ReadOnly {
            return;
        }
        let changed = self.changed_paths();
        if !self.has_changed && changed.is_empty() {
            return (0..self.list.len()).for_each(|at| self.take_baseline(at));
        }
        if self.packages.mode().writes() {
            self.catch_up(&changed);
        }
        (0..self.list.len()).for_each(|at| self.judge_change(at));
        // A result counts only for the files that it saw, and a later check may have changed them.
        let rewrites = |check: &Check| {
            let ran = check.last_result().and_then(|result| result.as_ref().ok());
            ran.is_some_and(|ran| self.checks_changed_files_since(ran.saw))
        };
        let outdated = self.list.iter().rposition(rewrites).unwrap_or_default();
        (0..outdated).for_each(|at| self.judge_change(at));
        self.ended_at = Some(SystemTime::now());
    }

    /// Runs the checks after a rollback. The results go into the events, and the summary stays about
    /// the attempt.
    pub fn run_for_the_record(&self) {
        for check in &self.list {
            self.run_once(check);
        }
    }

    /// Whether a check has no result yet for the change, or one that `is_stale` rejects, or someone
    /// else has changed a file since.
    pub fn need_running(&self, is_stale: impl Fn(Checkpoint) -> bool) -> bool {
        let lacks_result = |check: &Check| match &check.after {
            Some(run) => run.ran.as_ref().is_ok_and(|ran| is_stale(ran.saw)),
            None => true,
        };
        self.list.is_empty()
            || self.list.iter().any(lacks_result)
            || self
                .ended_at
                .is_some_and(|time| self.trials.is_touched_after(time))
    }

    /// The checks that need a repair: they fail, or one of their failing tests was removed or
    /// skipped.
    pub fn calling_for_repair(&self) -> Vec<&Check> {
        let calls = |check: &&Check| {
            let evidence = check.evidence(self.excuses_old_failures);
            evidence.fails() || !evidence.removed_failing_tests().is_empty()
        };
        self.list.iter().filter(calls).collect()
    }

    /// Adds the checks for `paths` and records the results of all checks, before the turn's first
    /// change writes them. For a later change, the same is done afterwards, in a side tree.
    pub fn prepare_for(&mut self, paths: &[RepoPath], needs_baseline: bool) {
        if self.has_changed || !self.changed_paths().is_empty() {
            return;
        }
        self.add_for(paths);
        if needs_baseline {
            self.complete_baseline();
        }
    }

    /// Resets the checks once the files are as they were at the start. They must be selected again.
    pub fn start_over(&mut self) {
        (self.has_changed, self.trial_doubt) = (false, None);
        self.covered.clear();
        self.packages.forget();
    }

    /// Drops the results, since something outside the checkpoints may have changed, such as the
    /// dependencies.
    pub fn forget_results(&mut self) {
        self.packages.forget();
        self.list.iter_mut().for_each(|check| check.after = None);
    }

    /// Drops every result, since HEAD has moved, and with it the files that the change starts from.
    pub fn forget_baseline(&mut self) {
        self.forget_results();
        self.list.iter_mut().for_each(|check| check.before = None);
    }

    pub fn note_change(&mut self) {
        self.has_changed = true;
        self.packages.forget();
        // A refusal names no checkpoint, so it would otherwise stand for the new files too.
        for check in &mut self.list {
            check.after.take_if(|run| run.ran.is_err());
        }
    }

    /// Notes that name the tests with two different results on the same files.
    pub fn flaky_notes(&self) -> Vec<String> {
        let note = |check: &Check| {
            let mut runs = check.after.iter().chain(&check.old_tests);
            let tests = Names(runs.find_map(|run| run.flaky.clone())?);
            let name = &check.command;
            Some(format!(
                "Flaky: {name} gave two results for the same files{tests}."
            ))
        };
        self.list.iter().filter_map(note).collect()
    }

    /// Selects the checks that were found to be needed only after the change, and runs them on the
    /// old files.
    fn catch_up(&mut self, changed: &[RepoPath]) {
        let fresh = Vec::from_iter(
            changed
                .iter()
                .filter(|it| !self.covered.contains(it))
                .cloned(),
        );
        let is_detected = self.packages.project().validation_commands.is_none();
        let needs_old_files = is_detected && fresh.iter().any(test_setup::may_define_checks);
        if !needs_old_files {
            self.add_for(&fresh);
        }
        if needs_old_files || self.list.iter().any(lacks_baseline) {
            self.on_old_files(|checks| {
                checks.add_for(if needs_old_files { &fresh } else { &[] });
                checks.complete_baseline();
            });
        }
        let known = self.list.len();
        self.add_for(changed);
        for check in &mut self.list[known..] {
            check.origin = CheckOrigin::New;
        }
    }

    fn add_for(&mut self, paths: &[RepoPath]) {
        coverage::extend(&mut self.list, &mut self.packages, &self.goal, paths);
        self.covered.extend(paths.iter().cloned());
    }

    fn complete_baseline(&mut self) {
        for at in 0..self.list.len() {
            if lacks_baseline(&self.list[at]) {
                self.take_baseline(at);
            }
        }
    }

    fn take_baseline(&mut self, at: usize) {
        let start = self.trials.checkpoint();
        self.list[at].before = Some(self.run_once(&self.list[at]));
        let rewritten = self.trials.changes_since(start).files.into_iter();
        self.rewritten_by_checks
            .extend(rewritten.map(|file| file.path));
    }

    fn judge_change(&mut self, at: usize) {
        self.list[at].after = Some(self.run_twice(&self.list[at]));
        let check = &mut self.list[at];
        (check.old_tests, check.old_code) = (None, None);
        let removed_failing_tests = Names(check.evidence(false).removed_failing_tests());
        if let Some(CheckRun { ran: Ok(ran), .. }) = &mut check.after
            && !removed_failing_tests.0.is_empty()
        {
            ran.output += &format!(
                "\nerror: tests that failed are not fixed but no longer run{removed_failing_tests}\n"
            );
        }
    }

    /// Tests that newly fail get a second run before the change is blamed. A compiler's result is not
    /// retried.
    fn run_twice(&self, check: &Check) -> CheckRun {
        let first = self.run_once(check);
        let is_newly_failing = |now: &&CheckResult| {
            let broke = |before: &CheckResult| {
                !before.fails() || now.since(before).is_some_and(|it| !it.broken.is_empty())
            };
            now.fails() && now.exit_code != STOPPED && measured(&check.before).is_some_and(broke)
        };
        let tested = first.measured.as_ref().filter(|_| check.runs_tests());
        let Some(earlier) = tested.filter(is_newly_failing) else {
            return first;
        };
        let mut second = self.run_once(check);
        let Some(later) = &mut second.measured else {
            return first;
        };
        let both = later.tests.as_mut().zip(earlier.tests.as_ref());
        let flipped = both.map_or_else(Vec::new, |(later, earlier)| later.merge_rerun(earlier));
        second.flaky = (!flipped.is_empty() || !later.fails()).then_some(flipped);
        second
    }

    fn run_once(&self, check: &Check) -> CheckRun {
        let repository = self
            .commands
            .copy()
            .unwrap_or(&self.packages.workspace().checkout);
        let result = reports::run(&self.commands, &check.command, check.script(), repository);
        let (ran, measured) = match result {
            Ok((ran, measured)) => {
                // A check that passed before has started, so it is the change that needs more.
                let has_started = measured
                    .tests
                    .as_ref()
                    .is_some_and(|it| it.named(TestState::Passed).next().is_some())
                    || check::measured(&check.before).is_some_and(|it| !it.fails());
                let counts = has_started || !ran.was_denied;
                (Ok(ran), counts.then_some(measured))
            }
            Err(fault) => (Err(fault), None),
        };
        CheckRun {
            ran,
            measured,
            flaky: None,
            is_in_copy: self.commands.copy().is_some(),
        }
    }

    fn changed_paths(&self) -> Vec<RepoPath> {
        (self.trials.changes_since(Checkpoint::default())).paths_by_run()
    }

    fn checks_changed_files_since(&self, checkpoint: Checkpoint) -> bool {
        let changes = self.trials.changes_since(checkpoint);
        changes.by_checks().next().is_some()
    }
}

fn lacks_baseline(check: &Check) -> bool {
    check.before.is_none() && check.origin != CheckOrigin::New
}
