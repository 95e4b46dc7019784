//! Separates the code under test from the test setup, so that either can be tried in its old version.
//!
//! The test setup is the tests with their helpers and data, the tools' settings, the parts of
//! manifests that say what is built and run, and the scripts that a check starts. `names` and
//! `traced` find whole files; `manifests` and `stacks` divide the files that hold both.

mod manifests;
mod names;
pub mod paths;
mod scripts;
#[cfg(test)]
mod tests;
pub mod traced;

use std::collections::HashSet;

use globset::GlobMatcher;

pub use manifests::changes_dependencies;
pub use paths::Originals;

use crate::base::RepoPath;
use crate::contract::testing::TestFiles;
use crate::effects::tree::{Content, Versions};
use crate::stacks;
use manifests::PackageManifest;

/// The files and settings that make up the test setup of a run's checks.
#[derive(Default)]
pub struct TestSetup {
    folders: Vec<RepoPath>,
    started: Vec<GlobMatcher>,
    /// The files in which runners found tests.
    reported: HashSet<String>,
    /// The tests and the settings that added detectors named.
    named_tests: Vec<GlobMatcher>,
    named_settings: Vec<GlobMatcher>,
}

/// One changed file, divided. `None` stands for no file.
pub struct SplitFile {
    pub with_old_tests: Option<Content>,
    pub with_old_code: Option<Content>,
    /// Whether the file's test setup could hold a new test.
    pub may_test: bool,
}

impl TestSetup {
    pub fn add_check<'a>(
        &mut self,
        (argv, script): (&[String], &str),
        folder: RepoPath,
        test_files: impl Iterator<Item = &'a str>,
        originals: &dyn Originals,
    ) {
        (self.started).extend(traced::started(argv, script, folder.clone(), originals));
        self.reported.extend(test_files.map(str::to_owned));
        self.folders.push(folder);
    }

    pub fn add_named(&mut self, root: &RepoPath, named: &TestFiles) {
        let matcher = |glob: &String| paths::matcher(root.join(glob)?.as_str());
        self.named_tests
            .extend(named.tests.iter().filter_map(matcher));
        self.named_settings
            .extend(named.settings.iter().filter_map(matcher));
    }

    pub fn divide(&self, file: &Versions) -> SplitFile {
        let (path, name) = (&file.path, file.path.name());
        let [old, new] =
            [&file.before, &file.now].map(|it| it.as_ref().map(Content::text).unwrap_or_default());
        let with_tests = |code: &Option<Content>, combined: String| {
            let code = code.as_ref()?;
            let is_same = combined == code.text();
            Some(if is_same {
                code.clone()
            } else {
                code.with_text(combined)
            })
        };
        let both = |with: &dyn Fn(&str, &str) -> String| SplitFile {
            with_old_tests: with_tests(&file.now, with(&new, &old)),
            with_old_code: with_tests(&file.before, with(&old, &new)),
            may_test: true,
        };
        let whole = |may_test| SplitFile {
            with_old_tests: file.before.clone(),
            with_old_code: file.now.clone(),
            may_test,
        };
        // A new test that lacked a new dependency would fail on the old code for no good reason.
        let with_dependencies = |with_old_tests| SplitFile {
            with_old_tests,
            ..whole(false)
        };
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        let is_started = matches(&self.started, path);
        match PackageManifest::named(name) {
            None if manifests::lists_dependencies(name) && !self.is_in_tests(path) => {
                with_dependencies(file.now.clone())
            }
            _ if self.is_test(path) => whole(true),
            // A new crate has no old tests, and cannot be built without its targets.
            Some(manifest) if manifest.0.is_needed_to_build && file.before.is_none() => {
                with_dependencies(file.now.clone())
            }
            Some(_) if file.now.is_none() => whole(false),
            Some(manifest) => {
                with_dependencies(with_tests(&file.now, manifest.with_tests(&new, &old)))
            }
            None if names::is_settings(path.as_str()) || matches(&self.named_settings, path) => {
                whole(false)
            }
            None if is_started => whole(true),
            None if let Some(stack) =
                stacks::all().find(|it| (it.swap_inline_tests)(ending, &new, &old).is_some()) =>
            {
                both(&|code, tests| {
                    (stack.swap_inline_tests)(ending, code, tests).unwrap_or_default()
                })
            }
            None if self.reported.contains(path.as_str()) => whole(true),
            None if stacks::all().any(|it| (it.changes_examples)(ending, &old, &new)) => {
                whole(true)
            }
            None => SplitFile {
                with_old_tests: file.now.clone(),
                with_old_code: file.before.clone(),
                may_test: false,
            },
        }
    }

    /// The path is judged from each check's folder, so that a package that lies in `tests/` has code
    /// too.
    pub fn is_test(&self, path: &RepoPath) -> bool {
        let mut inside = (self.folders.iter().filter_map(|folder| path.below(folder))).peekable();
        match inside.peek() {
            _ if matches(&self.named_tests, path) => true,
            Some(_) => inside.any(names::is_test),
            None => names::is_test(path.as_str()),
        }
    }

    fn is_in_tests(&self, path: &RepoPath) -> bool {
        let neighbour = path.join("../file");
        neighbour.is_some_and(|neighbour| self.is_test(&neighbour))
    }
}

fn matches(globs: &[GlobMatcher], path: &RepoPath) -> bool {
    globs.iter().any(|glob| glob.is_match(path.as_str()))
}

/// Whether a change to this file may change which checks its package has.
pub fn may_define_checks(path: &RepoPath) -> bool {
    PackageManifest::named(path.name()).is_some()
        || names::is_settings(path.as_str())
        || stacks::each(|stack| stack.build_files).any(|part| path.name().contains(part))
}
