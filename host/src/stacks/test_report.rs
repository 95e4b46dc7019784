//! The result of each test, in a form that all test runners share.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The separator between a test's file, its groups and its own name.
pub const SEPARATOR: &str = " > ";

/// Each test of one runner, by its [`name`].
pub type TestList = Vec<(String, TestState)>;

/// A test that is expected to fail counts as skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestState {
    Passed,
    Skipped,
    Failed,
}

/// Joins the parts of a test's name, without the empty ones.
pub fn name<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|it| !it.is_empty()).collect();
    parts.join(SEPARATOR)
}

/// What the host asks of a check's runners besides their reports. The paths are absolute.
#[derive(Default, Serialize)]
pub struct Request {
    /// The folder of the repository.
    pub root: PathBuf,
    /// The test files to run, unless there are none. A runner that cannot choose runs all.
    pub only: Vec<PathBuf>,
    /// The other files that are known to hold tests.
    pub skipped: Vec<PathBuf>,
    /// The files of which it is to be known which lines run.
    pub traced: Vec<PathBuf>,
    /// The files of which it is to be known whether they, or others of their names, are loaded.
    pub watched: Vec<PathBuf>,
}

/// What a check's processes loaded and ran.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Trace {
    pub loaded: Vec<PathBuf>,
    /// Lines within functions, counted from 1. A line may be in both lists.
    pub ran: Vec<(PathBuf, usize)>,
    pub missed: Vec<(PathBuf, usize)>,
    /// Whether something ran that could not be followed.
    pub unknown: bool,
}

/// Whether `test` is `group`, or lies in it.
pub fn is_within(test: &str, group: &str) -> bool {
    test.strip_prefix(group)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATOR))
}
