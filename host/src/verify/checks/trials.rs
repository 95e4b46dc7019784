//! Runs the checks on mixes of old and new files, in side trees.
//!
//! Each trial first runs only the tests that matter. A test may fail for being run alone, so a result
//! that would be held against the change is taken again from the whole check.

use std::mem::replace;

use super::Checks;
use super::scopes::{self, has_tests, holds};
use crate::base::RepoPath;
use crate::effects::tree::{Content, Versions};
use crate::verify::check::{CheckOrigin, CheckRun, measured};
use crate::verify::reports::{CheckResult, Scope};
use crate::verify::source;
use crate::verify::test_setup::{SplitFile, TestSetup};
use crate::verify::verdict::{CheckEvidence, Doubt};

/// How often a flaky test gets the chance to fail on the old code, if it can be run alone.
const FLAKY_TRIES: usize = 3;

type FileSet = Vec<(RepoPath, Option<Content>)>;

impl Checks {
    /// Does `work` on the files without the run's changes.
    pub(super) fn on_old_files(&mut self, work: impl FnOnce(&mut Self)) {
        match self.versions() {
            Ok(files) => {
                let own = files.into_iter().filter(|file| file.is_by_run);
                let old = own.map(|file| (file.path, file.before)).collect();
                self.on("the files as they were", old, work);
            }
            Err(error) => self.note_no_trial(&error),
        }
    }

    /// Runs the old tests on the new code, if the run changed the test setup.
    pub(super) fn try_old_tests(
        &mut self,
        files: &[(&Versions, SplitFile)],
        test_setup: &TestSetup,
    ) {
        let Some(mix) = mix(files, |divided| &divided.with_old_tests) else {
            return;
        };
        let changed = Vec::from_iter(
            files
                .iter()
                .filter(|(file, divided)| divided.with_old_tests != file.now)
                .map(|(file, _)| *file),
        );
        if self.list.iter().any(super::lacks_baseline) {
            self.on_old_files(Self::complete_baseline);
        }
        let mut due = Vec::new();
        for at in self.worth_trying() {
            match self.scope_of_old_tests(at, &changed, test_setup) {
                // Only new test files differ, and the old ones have just run.
                Some(scope) if scope.only.is_empty() => {
                    let mut run = self.list[at].after.clone();
                    run.iter_mut()
                        .flat_map(|it| &mut it.measured)
                        .for_each(|it| it.tests = Some(Default::default()));
                    let is_settled = run.is_some_and(|run| {
                        self.keep_if_good(at, CheckRun { flaky: None, ..run }, &scope)
                    });
                    due.extend((!is_settled).then_some((at, None)));
                }
                scope => due.push((at, scope)),
            }
        }
        if due.is_empty() {
            return;
        }
        self.on(
            "the new code with the tests, scripts and settings as they were",
            mix,
            |checks| {
                for (at, scope) in due {
                    let is_settled = scope.is_some_and(|scope| {
                        let run = checks.run_once(at, &scope);
                        checks.keep_if_good(at, run, &scope)
                    });
                    if !is_settled {
                        checks.list[at].trials.old_tests =
                            Some(checks.run_twice(at, &Scope::default()));
                    }
                }
            },
        );
    }

    /// Returns `None` if the whole check must run.
    fn scope_of_old_tests(
        &self,
        at: usize,
        changed: &[&Versions],
        test_setup: &TestSetup,
    ) -> Option<Scope> {
        let check = &self.list[at];
        let before = measured(&check.before).filter(|it| it.tests.is_some() && !it.is_cut_short)?;
        if !changed
            .iter()
            .all(|file| self.stands_alone(check, file, test_setup))
            || (before.fails() && before.failures().is_empty())
        {
            return None;
        }
        let mut files = self.files_holding(&before.failures())?;
        files.extend(
            changed
                .iter()
                .filter(|file| file.before.is_some())
                .map(|file| file.path.clone()),
        );
        files.sort();
        files.dedup();
        Some(scopes::only(check, files))
    }

    /// Takes the results of the tests outside `scope` from the run on the new files. Returns false if
    /// the whole raises a doubt.
    fn keep_if_good(&mut self, at: usize, mut run: CheckRun, scope: &Scope) -> bool {
        let check = &mut self.list[at];
        let tests_of = |run| measured(run).and_then(|it| it.tests.as_ref());
        let Some(((result, before), after)) = run
            .measured
            .as_mut()
            .zip(tests_of(&check.before))
            .zip(tests_of(&check.after))
        else {
            return false;
        };
        let is_outside = |test: &str| {
            before.state(test).is_some()
                && !scope.only.iter().any(|file| holds(file.as_str(), test))
        };
        result
            .tests
            .iter_mut()
            .for_each(|tests| tests.complete_from(after, is_outside));
        result.is_empty &= !result.tests.as_ref().is_some_and(|it| it.any_ran());
        check.trials.old_tests = Some(run);
        !check.evidence(false).fails_with_old_tests()
    }

    /// Runs the new tests on the old code. Where one fails, it runs on the new code too, to learn what it reaches.
    pub(super) fn try_old_code(&mut self, files: &[(&Versions, SplitFile)], code: &[&Versions]) {
        let holds_new_tests = |(file, divided): &&(&Versions, SplitFile)| {
            divided.may_test && file.now.is_some() && divided.with_old_tests != file.now
        };
        let changed = Vec::from_iter(
            files
                .iter()
                .filter(holds_new_tests)
                .map(|(file, _)| file.path.clone()),
        );
        let Some(mix) =
            mix(files, |divided| &divided.with_old_code).filter(|_| !changed.is_empty())
        else {
            return;
        };
        let mut candidates = self.worth_trying();
        candidates.retain(|at| {
            self.list[*at].runs_tests()
                && measured(&self.list[*at].before).is_some_and(|it| !it.fails())
        });
        let new_source = Vec::from_iter(
            code.iter()
                .filter(|file| file.before.is_none())
                .map(|file| file.path.as_str()),
        );
        for &at in &candidates {
            let added = self.list[at].evidence(false).tests_with_new_names();
            if added
                .iter()
                .any(|test| new_source.iter().any(|file| holds(file, test)))
            {
                return self.list[at].trials.has_tests_in_new_source = true;
            }
        }
        let traced = Vec::from_iter(
            code.iter()
                .map(|file| file.path.clone())
                .filter(source::can_be_traced),
        );
        for at in candidates {
            let own = Vec::from_iter(
                changed
                    .iter()
                    .filter(|path| has_tests(&self.list[at], path))
                    .cloned(),
            );
            let (has_other_changes, narrow) = (
                own.len() < changed.len(),
                (!own.is_empty()).then(|| scopes::only(&self.list[at], own)),
            );
            for scope in narrow.into_iter().chain([Scope::default()]) {
                self.on("the old code with the new tests", mix.clone(), |checks| {
                    checks.list[at].trials.old_code =
                        Some(checks.run_once(at, &scope.expecting_failure()))
                });
                if !self.list[at].evidence(false).has_new_test() {
                    if has_other_changes { continue } else { break }
                }
                let is_in_copy = self.list[at]
                    .trials
                    .old_code
                    .as_ref()
                    .is_some_and(|it| it.is_in_copy);
                if (traced.is_empty() && !is_in_copy)
                    || self.passes_on_new_code(
                        at,
                        Scope {
                            traced: traced.clone(),
                            ..scope
                        },
                        is_in_copy,
                    )
                {
                    return;
                }
                self.list[at].trials.old_code = None;
            }
        }
    }

    /// A failure on the old code shows nothing if the same run fails on the new code.
    fn passes_on_new_code(&mut self, at: usize, scope: Scope, is_in_copy: bool) -> bool {
        let mut passes = false;
        self.on(
            "what the new tests run of the new code",
            FileSet::new(),
            |checks| {
                let result = checks.run_once(at, &scope).measured;
                passes = result.as_ref().is_some_and(|it| !it.fails_in_earnest());
                checks.list[at].trials.trace = result.and_then(|it| it.trace).filter(|_| passes);
                // Tracing itself may fail a test, such as one that measures time.
                if !passes && scope.only.is_empty() {
                    passes = !is_in_copy
                        || checks
                            .run_once(at, &Scope::default())
                            .measured
                            .is_some_and(|it| !it.fails());
                }
            },
        );
        passes
    }

    /// A failure that does not come back on the old files went away by itself.
    pub(super) fn confirm_fix(&mut self) {
        let mut candidates = self.worth_trying();
        candidates.retain(|at| self.list[*at].evidence(false).seems_fixed());
        if candidates.is_empty() {
            return;
        }
        self.on_old_files(|checks| {
            for at in candidates {
                let failures = measured(&checks.list[at].before)
                    .map(CheckResult::failures)
                    .unwrap_or_default();
                let narrow = checks.scope_of_tests(at, &failures[..failures.len().min(3)]);
                for scope in narrow.into_iter().chain([Scope::default()]) {
                    let again = checks.run_once(at, &scope.expecting_failure()).measured;
                    if again.is_some_and(|it| it.fails_as(&failures)) {
                        return checks.list[at].trials.fails_again = true;
                    }
                }
            }
        });
    }

    /// Finds out whether the tests that had two results on the new code fail on the old code too.
    pub(super) fn try_flaky_tests(&mut self) {
        for at in 0..self.list.len() {
            let check = &self.list[at];
            let Some(tests) = check.flaky_tests() else {
                continue;
            };
            let failed_before = |it: &CheckResult| it.fails_as(&tests);
            if measured(&check.before).is_some_and(failed_before) {
                self.list[at].trials.was_flaky = true;
                continue;
            }
            let narrow = self.scope_of_tests(at, &tests);
            let tries = if narrow.is_some() { FLAKY_TRIES } else { 2 };
            let scope = narrow.unwrap_or_default().expecting_failure();
            self.on_old_files(|checks| {
                let fails = (0..tries).any(|_| {
                    checks
                        .run_once(at, &scope)
                        .measured
                        .as_ref()
                        .is_some_and(failed_before)
                });
                checks.list[at].trials.was_flaky = fails;
            });
        }
    }

    /// Whether a check fails if ignored files have this `old` content.
    pub(super) fn fails_with(&mut self, old: FileSet) -> bool {
        let mut fails = false;
        self.on("without the edits to ignored files", old, |checks| {
            fails = checks.worth_trying().into_iter().any(|at| {
                let result = checks.run_once(at, &Scope::default()).measured;
                let evidence = CheckEvidence {
                    before: measured(&checks.list[at].after).cloned(),
                    after: result,
                    ..Default::default()
                };
                evidence.seems_worse()
            });
        });
        fails
    }

    /// A failure in a copy is no proof if the check also fails there on the files as they are now.
    pub(super) fn confirm_failures_in_copies(&mut self) {
        let needs_it = |at: &usize| {
            let check = &self.list[*at];
            measured(&check.after).is_some_and(|it| !it.fails())
                && check.before.as_ref().is_some_and(|it| it.is_in_copy)
                && measured(&check.before).is_some_and(CheckResult::fails)
        };
        let suspects = Vec::from_iter((0..self.list.len()).filter(needs_it));
        if suspects.is_empty() {
            return;
        }
        self.on(
            "that the new files pass in a copy too",
            FileSet::new(),
            |checks| {
                for at in suspects {
                    let passes = checks
                        .run_once(at, &Scope::default())
                        .measured
                        .is_some_and(|it| !it.fails());
                    if let Some(run) = &mut checks.list[at].before {
                        run.is_in_copy = false;
                        run.measured.take_if(|_| !passes);
                    }
                }
            },
        );
    }

    fn scope_of_tests(&self, at: usize, tests: &[String]) -> Option<Scope> {
        let check = &self.list[at];
        match self.files_holding(tests).filter(|files| !files.is_empty()) {
            Some(files) => Some(scopes::only(check, files)),
            // An added detector chooses tests by their names.
            None => (!tests.is_empty() && check.command.grant.is_some()).then(|| Scope {
                tests: tests.to_vec(),
                ..Scope::default()
            }),
        }
    }

    fn worth_trying(&self) -> Vec<usize> {
        let is_worth = |at: &usize| {
            let check = &self.list[*at];
            check.origin != CheckOrigin::New && measured(&check.after).is_some()
        };
        (0..self.list.len()).filter(is_worth).collect()
    }

    fn on(&mut self, purpose: &str, files: FileSet, work: impl FnOnce(&mut Self)) {
        let tried = self.trials.replacements(purpose, files).and_then(|files| {
            let (commands, packages) = (
                self.commands.in_side_tree(&files)?,
                self.packages.with_replaced(&files)?,
            );
            let real = (
                replace(&mut self.commands, commands),
                replace(&mut self.packages, packages),
            );
            work(self);
            (self.commands, self.packages) = real;
            Ok(())
        });
        if let Err(error) = tried {
            self.note_no_trial(&error);
        }
    }

    pub(super) fn note_no_trial(&mut self, error: &anyhow::Error) {
        let why = format!("{error:#}");
        self.trial_doubt = Some(Doubt::NoTrial { why });
    }
}

/// Returns `None` if the mix is the same as the files now.
fn mix(
    files: &[(&Versions, SplitFile)],
    part: fn(&SplitFile) -> &Option<Content>,
) -> Option<FileSet> {
    let differs = files
        .iter()
        .any(|(file, divided)| *part(divided) != file.now);
    differs.then(|| {
        files
            .iter()
            .map(|(file, it)| (file.path.clone(), part(it).clone()))
            .collect()
    })
}
