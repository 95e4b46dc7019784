//! Chooses the tests that matter for a run on other versions of the files.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Checks;
use crate::base::RepoPath;
use crate::effects::tree::Versions;
use crate::stacks;
use crate::verify::check::{Check, measured};
use crate::verify::reports::Scope;
use crate::verify::source::{self, Difference};
use crate::verify::test_setup::TestSetup;

/// A line of a test file that may alter what other test files see, or whether they run.
static REACHES_OTHERS: LazyLock<Regex> = LazyLock::new(|| {
    let assigns = r"^\s*(?<root>[A-Za-z_]\w*)(\(.*\))?(\.\w+|\[[^\]]*\])+\s*=[^=>]";
    let others = r"(^|\s)setattr\(|sys\.(modules|path)|require\.cache|Object\.(assign|defineProperty)\(|^(before|after)(Each)?\(|\.only\b|\.start\(\)|\.mock\(|sinon|autouse|pytest_|TestMain|func init\(|cfg\(test\)|\bexit\(";
    Regex::new(&format!("{assigns}|{others}")).expect("the pattern is fixed")
});

impl Checks {
    /// The whole check, which is also asked whether it loads the changed source.
    pub(super) fn scope_of_change(&self) -> Scope {
        let mut watched = self.changed_paths();
        watched.retain(|path| {
            source::may_be_loaded_as_copy(path, &self.packages.workspace().checkout)
        });
        Scope {
            watched,
            ..Scope::default()
        }
    }

    /// The files that hold `tests`. Returns `None` if one of them cannot be found.
    pub(super) fn files_holding(&self, tests: &[String]) -> Option<Vec<RepoPath>> {
        const MAX_TESTS: usize = 50;
        let paths = Vec::from_iter(self.saved.paths().take_while(|_| tests.len() <= MAX_TESTS));
        let mut found = BTreeSet::new();
        for test in tests {
            let holders = Vec::from_iter(
                paths
                    .iter()
                    .filter(|path| holds(path, test))
                    .filter_map(|path| RepoPath::new(path)),
            );
            holders.first()?;
            found.extend(holders);
        }
        Some(Vec::from_iter(found))
    }

    /// Whether the change to this file can alter no result but those of its own tests.
    pub(super) fn stands_alone(
        &self,
        check: &Check,
        file: &Versions,
        test_setup: &TestSetup,
    ) -> bool {
        let difference = Difference::of(file);
        let is_local = |line: &str| {
            let is_own = |found: regex::Captures| {
                found
                    .name("root")
                    .is_some_and(|it| ["self", "this", "t"].contains(&it.as_str()))
            };
            REACHES_OTHERS.captures(line).is_none_or(is_own)
        };
        has_tests(check, &file.path)
            && difference
                .added()
                .chain(difference.removed())
                .all(|(_, line)| is_local(line))
            && !difference.old.contains("#[cfg(test)]\npub")
            && (file.before.is_none() || !self.is_imported_by_tests(&file.path, test_setup))
    }

    fn is_imported_by_tests(&self, file: &RepoPath, test_setup: &TestSetup) -> bool {
        let stem = file
            .name()
            .rsplit_once('.')
            .map_or(file.name(), |(stem, _)| stem);
        let import = Regex::new(&format!(
            r"\b(import|from|require)\b.*\b{}\b([^:]|$)",
            regex::escape(stem)
        ));
        // A name such as `test` stands in the import of the runner too.
        let imports = |line: &str| {
            import.as_ref().map_or(true, |it| it.is_match(line))
                && (stem.len() > 5 || line.contains("./") || !line.contains(['"', '\'']))
        };
        let others = self.saved.paths().filter_map(RepoPath::new);
        others
            .filter(|path| path != file && source::is_source(path) && test_setup.is_test(path))
            .filter_map(|path| self.trials.text(&path))
            .any(|text| text.contains(stem) && text.lines().any(imports))
    }
}

/// The scope that runs the tests of `files`.
pub fn only(check: &Check, files: Vec<RepoPath>) -> Scope {
    let is_chosen = |test: &&String| files.iter().any(|file| holds(file.as_str(), test));
    let (chosen, others): (BTreeSet<_>, BTreeSet<_>) = known_tests(check).partition(is_chosen);
    let others = BTreeSet::from_iter(
        others
            .iter()
            .filter_map(|test| test.split(stacks::test_report::SEPARATOR).next()),
    );
    Scope {
        tests: chosen.into_iter().cloned().collect(),
        skipped: others.into_iter().filter_map(RepoPath::new).collect(),
        only: files,
        ..Scope::default()
    }
}

pub fn has_tests(check: &Check, file: &RepoPath) -> bool {
    known_tests(check).any(|test| holds(file.as_str(), test))
}

pub fn holds(file: &str, test: &str) -> bool {
    stacks::all().any(|stack| (stack.reports.holds_test)(file, test))
}

fn known_tests(check: &Check) -> impl Iterator<Item = &String> {
    let results = [&check.before, &check.after]
        .into_iter()
        .filter_map(measured);
    results
        .flat_map(|result| &result.tests)
        .flat_map(|tests| tests.names())
}
