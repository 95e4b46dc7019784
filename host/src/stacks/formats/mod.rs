//! Reads the results of each test from what runners print and write.

pub mod jest;
pub mod junit;
pub mod libtest;
pub mod lines;
pub mod tap;

use super::test_report::TestList;

/// Each runner's tests in a check's output, or `None` for a runner that was cut short.
pub type Runners = Vec<Option<TestList>>;

/// How runners say that a test which was to fail has passed. It counts as passed, though the run fails.
pub const UNEXPECTED_PASSES: &[&str] = &[
    "[XPASS(strict)]",
    "unexpected successes=",
    "Test was expected to fail, but succeeded",
    "Failing test passed even though it was supposed to fail",
    "Expect test to fail",
    "marked as failing but it passed",
];
/// How tools say that the tests cover too little.
pub const COVERAGE_THRESHOLDS: &[&str] = &[
    "coverage threshold for",
    "does not meet global threshold",
    "does not meet threshold",
    "Required test coverage of",
    "Coverage failure: total of",
];

/// A runner that starts others quotes their output, so the first format that fits is taken.
pub fn read_output(output: &str) -> Runners {
    let readers = [
        lines::ctest,
        lines::nextest,
        libtest::read,
        lines::bun,
        tap::read,
    ];
    readers
        .into_iter()
        .map(|read| read(output))
        .find(|runners| !runners.is_empty())
        .unwrap_or_default()
}

fn tells_of_unexpected_pass(message: &str) -> bool {
    UNEXPECTED_PASSES
        .iter()
        .any(|phrase| message.contains(phrase))
}
