//! Reads the output of Rust's test harness. Stable Rust has no other report.

use std::sync::LazyLock;

use regex::Regex;

use crate::stacks::test_report::{TestList, TestState};

static START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^running ([0-9]+) tests?$").expect("the pattern is fixed"));
/// A doc test's name ends with its line, which any edit above it changes.
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^test (.+?)(?: \(line [0-9]+\).*)? \.\.\. (ok|FAILED|ignored)")
        .expect("the pattern is fixed")
});

/// Each test program's tests, or `None` for one that ended before its totals. The list is empty when
/// a program's lines do not add up, as with `--quiet`, or when its tests print between them.
pub fn read(output: &str) -> Vec<Option<TestList>> {
    let mut programs = Vec::new();
    if !output.contains("running ") {
        return programs;
    }
    let mut starts = START.captures_iter(output).peekable();
    while let Some(start) = starts.next() {
        let next = starts.peek().map(|next| next.get_match().start());
        let text = &output[start.get_match().end()..next.unwrap_or(output.len())];
        let Some((lines, _)) = text.split_once("\ntest result: ") else {
            programs.push(None);
            continue;
        };
        let lines = lines.split("\nfailures:\n").next().unwrap_or_default();
        let test = |line: regex::Captures| {
            let state = match &line[2] {
                "ok" => TestState::Passed,
                "FAILED" => TestState::Failed,
                _ => TestState::Skipped,
            };
            (line[1].to_owned(), state)
        };
        let tests: Vec<_> = RESULT.captures_iter(lines).map(test).collect();
        if start[1].parse() != Ok(tests.len()) {
            return Vec::new();
        }
        programs.push(Some(tests));
    }
    programs
}
