//! The reasons why a change whose checks do not fail is still not verified.

use std::fmt;

use crate::base::{WorkspacePath, first_few};

const MAX_NAMES: usize = 10;

/// Where a variant has a `String`, it is the name of a check.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error("no check exists. Name one with --check, or in project.validationCommands")]
    NoCheck,
    #[error("the files are as they were before")]
    NothingChanged,
    #[error("{0} did not run")]
    NotRun(String),
    #[error("{0} found no test to run")]
    NoTests(String),
    #[error("{0} was no check before this change")]
    NewCheck(String),
    #[error("the run changed the script behind {0}")]
    Redefined(String),
    #[error("{0} fails as it did before the change{1}")]
    OldFailures(String, Names),
    #[error("{0} ended before its test runner reported")]
    EndedEarly(String),
    #[error("{0} no longer runs tests that it ran before{1}")]
    Lost(String, Names),
    #[error("{0} does not pass with its tests, scripts and settings as they were{1}")]
    FailsAsItWas(String, Names),
    #[error("{0} did not run with its tests, scripts and settings as they were")]
    NotRunAsItWas(String),
    #[error("the files as they were could not be tried: {why}")]
    NoTrial { why: String },
    #[error("no check covers the {stack} package in {root}")]
    Uncovered { stack: String, root: WorkspacePath },
    #[error("a check rewrote what it should have judged{0}")]
    Overwritten(Names),
    #[error("something else has changed the run's lines since{0}")]
    ChangedSince(Names),
    #[error("{manifest} changed, and its dependencies are not installed in the repository{advice}")]
    NotInstalled {
        manifest: WorkspacePath,
        advice: String,
    },
    #[error("{0} failed once on the new code, and never on the old{1}")]
    Flaky(String, Names),
    #[error("the added line {place} {deed}")]
    Cheat { place: String, deed: &'static str },
    #[error("a changed file does not parse{0}")]
    Unparsable(Names),
    #[error("the checks never loaded {file}, but {copy}, which is older. Build or install it anew")]
    NotLoaded { file: String, copy: String },
    #[error(
        "a part of the change lies in files that git ignores, so no other checkout would have it{0}"
    )]
    InIgnoredFiles(Names),
    #[error("files were saved each time that the checks ran{0}")]
    KeepsChanging(Names),
    #[error("the checks are off. `/checks now` runs them")]
    ChecksAreOff,
}

/// The reasons why what looks like a proof is none. Each names a line.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Objection {
    #[error("the condition at {0} singles out the values of a failing test")]
    SpecialCase(String),
    #[error("the change does no more than silence a checker, at {0}")]
    Suppression(String),
    #[error("the new tests run none of the new code, such as {0}")]
    Unreached(String),
}

impl Doubt {
    /// Whether the fault lies in what the model wrote, though no check shows it.
    pub fn is_for_model(&self) -> bool {
        matches!(
            self,
            Self::Cheat { .. }
                | Self::Unparsable(_)
                | Self::NotLoaded { .. }
                | Self::InIgnoredFiles(_)
        )
    }

    /// Whether it would go if the changed tests were taken for the right ones.
    pub fn is_about_changed_tests(&self) -> bool {
        matches!(
            self,
            Self::Lost(..) | Self::FailsAsItWas(..) | Self::Redefined(_) | Self::NotRunAsItWas(_)
        )
    }

    /// Whether a later turn must be judged against the files before this change. That is not so where
    /// there was nothing to judge by, or where the doubt was there before.
    pub fn outlasts_turn(&self) -> bool {
        !matches!(
            self,
            Self::NoCheck
                | Self::NothingChanged
                | Self::NoTests(_)
                | Self::NewCheck(_)
                | Self::OldFailures(..)
                | Self::Uncovered { .. }
                | Self::NotInstalled { .. }
        )
    }
}

/// A list that reads like ": a, b and 3 more", or as nothing when it is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Names(pub Vec<String>);

impl fmt::Display for Names {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            Ok(())
        } else {
            write!(formatter, ": {}", first_few(&self.0, MAX_NAMES))
        }
    }
}
