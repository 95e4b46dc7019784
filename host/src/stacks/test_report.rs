//! The result of each test, in a form that all test runners share.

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
