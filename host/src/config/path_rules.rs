//! Matches paths against the rules on reading and editing.

use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::access_rules::PathPattern;
use super::permissions::{Decision, Permissions};

/// The rules of one checkout, ready to match.
#[derive(Default)]
pub struct PathRules {
    checkout: PathBuf,
    read: Vec<(Decision, GlobSet)>,
    edit: Vec<(Decision, GlobSet)>,
}

impl PathRules {
    pub fn new(
        Permissions { read, edit, .. }: &Permissions,
        checkout: &Path,
        home: &Path,
    ) -> Result<Self, globset::Error> {
        let compile = |lists: &[(Decision, &Vec<PathPattern>)]| -> Result<Vec<_>, globset::Error> {
            let set = |patterns: &[PathPattern]| {
                GlobSet::new(
                    patterns
                        .iter()
                        .map(|it| it.glob(checkout, home))
                        .collect::<Result<Vec<_>, _>>()?,
                )
            };
            lists
                .iter()
                .filter(|(_, patterns)| !patterns.is_empty())
                .map(|(decision, patterns)| Ok((*decision, set(patterns)?)))
                .collect()
        };
        Ok(Self {
            checkout: checkout.to_owned(),
            read: compile(&[(Decision::Deny, &read.deny), (Decision::Ask, &read.ask)])?,
            edit: compile(&[
                (Decision::Deny, &edit.deny),
                (Decision::Ask, &edit.ask),
                (Decision::Allow, &edit.allow),
            ])?,
        })
    }

    /// Whether `pattern` matches an absolute path.
    pub fn is_match(pattern: &str, path: &Path, checkout: &Path, home: &Path) -> bool {
        let glob = PathPattern(pattern.to_owned()).glob(checkout, home);
        glob.map(|it| it.compile_matcher())
            .is_ok_and(|matcher| path.ancestors().any(|it| matcher.is_match(it)))
    }

    pub fn hides_files(&self) -> bool {
        !self.read.is_empty()
    }

    /// The strictest rule on reading a path of the repository.
    pub fn on_reading(&self, path: &Path) -> Option<Decision> {
        self.strictest(&self.read, path)
    }

    pub fn on_editing(&self, path: &Path) -> Option<Decision> {
        self.strictest(&self.edit, path)
    }

    fn strictest(&self, rules: &[(Decision, GlobSet)], path: &Path) -> Option<Decision> {
        let fits = |set: &GlobSet| {
            self.checkout
                .join(path)
                .ancestors()
                .any(|it| set.is_match(it))
        };
        rules
            .iter()
            .find(|(_, set)| fits(set))
            .map(|(decision, _)| *decision)
    }
}
