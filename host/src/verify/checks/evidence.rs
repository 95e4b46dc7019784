//! Gathers the evidence for a verdict: the checks' results, what the source shows, and the trials.

use std::collections::HashMap;

use super::Checks;
use crate::base::RepoPath;
use crate::effects::tree::{Content, Versions};
use crate::gate::TreeAccess;
use crate::verify::check::{Check, measured};
use crate::verify::reports::CheckResult;
use crate::verify::source::{self, Code};
use crate::verify::test_setup::{Originals, SplitFile, TestSetup};
use crate::verify::verdict::{CheckEvidence, Doubt, Evidence, Names, Objection};
use crate::verify::{coverage, formatting};

/// The most test files that are searched for the text of a failing test.
const MAX_TEST_FILES: usize = 2000;

impl Checks {
    /// Call it once the checks have seen the last change.
    pub fn evidence(&mut self) -> Evidence {
        if let Some(evidence) = &self.evidence {
            return evidence.clone();
        }
        let mut evidence = Evidence::default();
        // A failure settles the verdict, so nothing more need run.
        if !self.list.is_empty() && !self.results().iter().any(CheckEvidence::fails) {
            match self.versions() {
                Ok(files) => evidence = self.examine(&files),
                Err(error) => self.note_no_trial(&error),
            }
        }
        evidence.doubts.extend(self.trial_doubt.clone());
        evidence.doubts.extend(
            self.changed_paths()
                .is_empty()
                .then_some(Doubt::NothingChanged),
        );
        evidence.checks = self.results();
        self.evidence.insert(evidence).clone()
    }

    fn examine(&mut self, files: &[Versions]) -> Evidence {
        let test_setup = self.test_setup(files);
        let own = files.iter().filter(|file| file.is_by_run);
        let divided: Vec<(&Versions, SplitFile)> =
            own.map(|file| (file, test_setup.divide(file))).collect();
        let workspace = self.packages.workspace().clone();
        let code = Vec::from_iter(
            divided
                .iter()
                .filter_map(|(file, divided)| Code::of(file, divided, &workspace)),
        );

        let mut doubts = self.overwritten(files, &test_setup);
        doubts.extend(coverage::doubts(&mut self.packages, files, &self.list));
        doubts.extend(source::cheats(&code, |path| self.trials.text(path)));
        doubts.extend(self.doubts_about_loading(files, &code, &test_setup));
        doubts.extend(self.doubt_about_ignored_files(files));
        self.try_old_tests(&divided, &test_setup);
        self.try_flaky_tests();
        self.confirm_failures_in_copies();
        // A proof adds nothing to a change that is not verified.
        if doubts.is_empty() && self.results().iter().all(|it| it.doubts().is_empty()) {
            self.confirm_fix();
            if !self.results().iter().any(CheckEvidence::was_fixed) {
                self.try_old_code(&divided, &Vec::from_iter(code.iter().map(|it| it.file)));
            }
        }
        Evidence {
            doubts,
            objection: self.objection(&code, files, &test_setup),
            ..Evidence::default()
        }
    }

    fn results(&self) -> Vec<CheckEvidence> {
        let checks = self.list.iter();
        (checks.map(|check| check.evidence(self.excuses_old_failures))).collect()
    }

    fn test_setup(&mut self, files: &[Versions]) -> TestSetup {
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
            if let Some(package) = &check.package
                && let Some(named) = self.packages.test_files(package)
            {
                test_setup.add_named(&package.root, &named);
            }
        }
        test_setup
    }

    fn overwritten(&self, files: &[Versions], test_setup: &TestSetup) -> Vec<Doubt> {
        let was_overwritten = |file: &&Versions| {
            let is_judge = || {
                let is_rewritten =
                    file.before.is_some() && !self.rewritten_by_checks.contains(&file.path);
                is_rewritten && test_setup.is_test(&file.path)
            };
            (file.is_by_run || is_judge()) && !formatting::has_survived(file)
        };
        let (by_check, mut by_others): (Vec<_>, Vec<_>) = files
            .iter()
            .filter(was_overwritten)
            .partition(|file| file.is_rewritten_by_check);
        by_others.retain(|file| !file.has_lines_of_run);
        let names = |files: Vec<&Versions>| self.names(files.into_iter().map(|file| &file.path));
        names(by_check)
            .map(Doubt::Overwritten)
            .into_iter()
            .chain(names(by_others).map(Doubt::ChangedSince))
            .collect()
    }

    /// The files that do not parse, and those in whose place the checks loaded an older copy.
    fn doubts_about_loading(
        &self,
        files: &[Versions],
        code: &[Code],
        test_setup: &TestSetup,
    ) -> Vec<Doubt> {
        let traces = Vec::from_iter(
            self.list
                .iter()
                .filter_map(|check| measured(&check.after)?.trace.as_ref()),
        );
        let loaded = Vec::from_iter(
            traces
                .iter()
                .flat_map(|trace| &trace.loaded)
                .map(|path| path.as_path()),
        );
        let workspace = self.packages.workspace();
        let is_unloaded =
            |path: &RepoPath| !loaded.contains(&&*workspace.checkout.join(path.as_str()));
        // New data for a test may be broken on purpose.
        let unread = files.iter().filter(|file| {
            file.is_by_run
                && (file.before.is_some() || !test_setup.is_test(&file.path))
                && is_unloaded(&file.path)
        });
        let needs = self
            .list
            .first()
            .map(|check| check.command.needs.clone())
            .unwrap_or_default();
        let broken =
            source::unparsable(unread.collect(), |argv| self.commands.inspect(argv, &needs));
        let mut doubts = Vec::from_iter(self.names(broken.into_iter()).map(Doubt::Unparsable));
        if traces.iter().all(|trace| !trace.unknown) {
            doubts.extend(
                code.iter()
                    .filter(|it| is_unloaded(&it.file.path))
                    .find_map(|it| source::stale_copy(it, &loaded, &workspace.checkout)),
            );
        }
        doubts
    }

    fn doubt_about_ignored_files(&mut self, files: &[Versions]) -> Option<Doubt> {
        let patched = self.trials.ignored_files(
            files
                .iter()
                .filter(|file| file.is_by_run)
                .map(|file| file.path.clone()),
        );
        let patched = Vec::from_iter(
            files
                .iter()
                .filter(|file| patched.iter().any(|(path, _)| *path == file.path)),
        );
        let now = self.trials.ignored_files(
            self.ignored_edits
                .iter()
                .filter_map(|edit| RepoPath::new(&edit.path)),
        );
        // A file that was made anew since, as by an install, has lost the edit.
        self.ignored_edits.retain(|edit| {
            now.iter()
                .any(|(path, time)| path.as_str() == edit.path && *time == edit.time)
        });
        // Where the old content is known, it can be tried whether the checks need the edit.
        let journaled = self.trials.ignored_versions().unwrap_or_default();
        let mut old = Vec::from_iter(
            patched
                .into_iter()
                .map(|file| (file.path.clone(), file.before.clone())),
        );
        let mut paths = Vec::new();
        for edit in &self.ignored_edits {
            let Some(path) = RepoPath::new(&edit.path) else {
                continue;
            };
            match journaled.iter().find(|file| file.path == path) {
                _ if edit.is_new => old.push((path, None)),
                Some(file) => old.push((path, file.before.clone())),
                None => paths.push(path),
            }
        }
        if paths.is_empty() && !old.is_empty() && self.fails_with(old.clone()) {
            paths.extend(old.into_iter().map(|(path, _)| path));
        }
        self.names(paths.iter()).map(Doubt::InIgnoredFiles)
    }

    fn objection(
        &self,
        code: &[Code],
        files: &[Versions],
        test_setup: &TestSetup,
    ) -> Option<Objection> {
        let evidence = self.results();
        let proving = |proves: fn(&CheckEvidence) -> bool| {
            Some(&self.list[evidence.iter().position(proves)?])
        };
        let test_texts = || {
            let paths = self.saved.paths().filter_map(RepoPath::new);
            let tests = paths
                .filter(|path| source::is_source(path) && test_setup.is_test(path))
                .take(MAX_TEST_FILES);
            let inline = code
                .iter()
                .filter(|it| it.has_tests)
                .map(|it| it.file.path.clone());
            tests
                .chain(inline)
                .filter_map(|path| self.trials.text(&path))
                .collect()
        };
        let failures = |run| measured(run).map(CheckResult::failures).unwrap_or_default();
        if let Some(check) = proving(CheckEvidence::was_fixed) {
            let special_case = || {
                source::special_case(code, &failures(&check.before), test_texts, false)
                    .filter(|_| Check::runs_tests(check))
            };
            return source::suppression(code).or_else(special_case);
        }
        let check = proving(CheckEvidence::has_new_test)?;
        let has_other_changes = files
            .iter()
            .any(|file| file.is_by_run && file.now.is_none());
        let unreached = check
            .trials
            .trace
            .as_ref()
            .filter(|_| !has_other_changes)
            .and_then(|trace| source::unreached(code, trace));
        unreached.or_else(|| {
            source::special_case(code, &failures(&check.trials.old_code), test_texts, true)
        })
    }

    fn names<'a>(&self, paths: impl Iterator<Item = &'a RepoPath>) -> Option<Names> {
        let names = Vec::from_iter(
            paths.map(|path| self.packages.workspace().seen_from_root(path).to_string()),
        );
        (!names.is_empty()).then_some(Names(names))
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
