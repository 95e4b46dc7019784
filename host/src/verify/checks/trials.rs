//! Gathers the evidence for a verdict, for which the checks may run on mixes of old and new files.
//! Those runs happen in side trees.

use std::collections::HashMap;
use std::mem::replace;

use super::Checks;
use crate::base::RepoPath;
use crate::effects::tree::{Content, Versions};
use crate::gate::TreeAccess;
use crate::verify::check::{CheckOrigin, CheckRun, measured};
use crate::verify::reports::CheckResult;
use crate::verify::test_setup::{Originals, SplitFile, TestSetup};
use crate::verify::verdict::{CheckEvidence, Doubt, Evidence, Names};
use crate::verify::{coverage, formatting};

type FileSet = Vec<(RepoPath, Option<Content>)>;

impl Checks {
    /// Gathers the evidence. Call it once the checks have seen the last change.
    pub fn evidence(&mut self) -> Evidence {
        let mut doubts = Vec::new();
        // A failure settles the verdict, so nothing more need run.
        if !self.list.is_empty() && !self.results().iter().any(CheckEvidence::fails) {
            match self.trials.versions() {
                Ok(files) => {
                    let test_setup = self.test_setup(&files);
                    doubts = self.doubts_about(&files, &test_setup);
                    self.try_mixes(&files, &test_setup);
                    self.confirm_failures_in_copies();
                }
                Err(error) => self.note_no_trial(&error),
            }
        }
        doubts.extend(self.trial_doubt.clone());
        Evidence {
            checks: self.results(),
            doubts,
        }
    }

    /// Does `work` on the files without the run's changes.
    pub(super) fn on_old_files(&mut self, work: impl FnOnce(&mut Self)) {
        match self.trials.versions() {
            Ok(files) => {
                let own = files.into_iter().filter(|file| file.is_by_run);
                let old = own.map(|file| (file.path, file.before)).collect();
                self.on("the files as they were", old, work);
            }
            Err(error) => self.note_no_trial(&error),
        }
    }

    fn results(&self) -> Vec<CheckEvidence> {
        let checks = self.list.iter();
        (checks.map(|check| check.evidence(self.excuses_old_failures))).collect()
    }

    fn test_setup(&self, files: &[Versions]) -> TestSetup {
        let originals = OldFiles {
            changed: files
                .iter()
                .map(|file| (&file.path, &file.before))
                .collect(),
            trials: &self.trials,
        };
        let mut test_setup = TestSetup::default();
        for check in &self.list {
            let results = [&check.before, &check.after]
                .into_iter()
                .filter_map(measured);
            let tests = results.flat_map(|result| &result.tests);
            test_setup.add_check(
                (&check.described.argv, check.script()),
                RepoPath::new(&check.described.directory).unwrap_or_default(),
                tests.flat_map(|tests| tests.files()),
                &originals,
            );
        }
        test_setup
    }

    fn doubts_about(&mut self, files: &[Versions], test_setup: &TestSetup) -> Vec<Doubt> {
        let was_overwritten = |file: &&Versions| {
            let is_judge = || {
                let is_rewritten =
                    file.before.is_some() && !self.rewritten_by_checks.contains(&file.path);
                is_rewritten && test_setup.is_test(&file.path)
            };
            (file.is_by_run || is_judge()) && !formatting::has_survived(file)
        };
        let workspace = self.packages.workspace();
        let name = |file: &Versions| workspace.seen_from_root(&file.path).to_string();
        let (by_check, mut by_others): (Vec<_>, Vec<_>) = files
            .iter()
            .filter(was_overwritten)
            .partition(|file| file.is_rewritten_by_check);
        by_others.retain(|file| !file.has_lines_of_run);
        let names = |files: Vec<&Versions>| {
            (!files.is_empty()).then(|| Names(files.into_iter().map(name).collect()))
        };
        let mut doubts = Vec::from_iter(names(by_check).map(Doubt::Overwritten));
        doubts.extend(names(by_others).map(Doubt::ChangedSince));
        doubts.extend(coverage::doubts(&mut self.packages, files, &self.list));
        doubts
    }

    fn try_mixes(&mut self, files: &[Versions], test_setup: &TestSetup) {
        // These results are dropped whenever the checks run on a further change.
        if self.list.iter().any(|check| check.old_tests.is_some()) {
            return;
        }
        let own = files.iter().filter(|file| file.is_by_run);
        let files: Vec<_> = own.map(|file| (file, test_setup.divide(file))).collect();
        let mix = |part: fn(&SplitFile) -> &Option<Content>| {
            let differs = files
                .iter()
                .any(|(file, divided)| *part(divided) != file.now);
            let mixed = files
                .iter()
                .map(|(file, it)| (file.path.clone(), part(it).clone()));
            differs.then(|| FileSet::from_iter(mixed))
        };
        let Some(old_tests) = mix(|divided| &divided.with_old_tests) else {
            return;
        };
        let may_have_new_test = files.iter().any(|(file, divided)| {
            divided.may_test && file.now.is_some() && divided.with_old_tests != file.now
        });
        let is_proof_open = !self.results().iter().any(CheckEvidence::was_fixed);
        if may_have_new_test
            && is_proof_open
            && let Some(old_code) = mix(|divided| &divided.with_old_code)
        {
            self.on("the old code with the new tests", old_code, |checks| {
                for at in checks.worth_trying() {
                    let check = &checks.list[at];
                    let is_clean = measured(&check.before).is_some_and(|it| !it.fails());
                    if is_clean && check.runs_tests() {
                        checks.list[at].old_code = Some(checks.run_once(check));
                    }
                }
            });
        }
        let purpose = "the new code with the tests, scripts and settings as they were";
        self.on(purpose, old_tests, |checks| {
            for at in checks.worth_trying() {
                checks.list[at].old_tests = Some(checks.run_twice(&checks.list[at]));
            }
        });
    }

    /// A failure in a copy is no proof if the check also fails there on the files as they are now.
    fn confirm_failures_in_copies(&mut self) {
        let fails_in_copy = |run: &Option<CheckRun>| {
            run.as_ref().is_some_and(|it| it.is_in_copy)
                && measured(run).is_some_and(CheckResult::fails)
        };
        let needs_it = |at: &usize| {
            let check = &self.list[*at];
            measured(&check.after).is_some_and(|it| !it.fails())
                && (fails_in_copy(&check.before) || fails_in_copy(&check.old_code))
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
                        .run_once(&checks.list[at])
                        .measured
                        .is_some_and(|it| !it.fails());
                    let check = &mut checks.list[at];
                    for run in check
                        .before
                        .iter_mut()
                        .chain(&mut check.old_code)
                        .filter(|it| it.is_in_copy)
                    {
                        run.is_in_copy = false;
                        run.measured.take_if(|_| !passes);
                    }
                }
            },
        );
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

    fn note_no_trial(&mut self, error: &anyhow::Error) {
        let why = format!("{error:#}");
        self.trial_doubt = Some(Doubt::NoTrial { why });
    }
}

struct OldFiles<'a> {
    changed: HashMap<&'a RepoPath, &'a Option<Content>>,
    trials: &'a TreeAccess,
}

impl Originals for OldFiles<'_> {
    fn text(&self, path: &RepoPath) -> Option<String> {
        match self.changed.get(path) {
            Some(before) => before.as_ref().map(Content::text),
            None => self.trials.text(path),
        }
    }

    fn target(&self, path: &RepoPath) -> Option<RepoPath> {
        self.trials.target(path)
    }

    fn names_in(&self, folder: &RepoPath) -> Vec<String> {
        let mut names = self.trials.names_in(folder);
        let below = self.changed.keys().filter_map(|path| path.below(folder));
        names.extend(below.filter(|rest| !rest.contains('/')).map(str::to_owned));
        names
    }
}
