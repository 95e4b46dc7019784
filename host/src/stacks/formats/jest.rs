//! The JSON report of Jest and Vitest. Our hooks write the same for Mocha, node:test and unittest.

use std::path::Path;

use serde::Deserialize;

use super::tells_of_unexpected_pass;
use crate::stacks::test_report::{TestList, TestState, name};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    #[serde(default)]
    status: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn read(json: &[u8], repository: &Path) -> Option<TestList> {
    let report: JestReport = serde_json::from_slice(json).ok()?;
    let mut tests = Vec::new();
    for file in &report.test_results {
        let path = Path::new(&file.name).strip_prefix(repository).ok();
        let path = path.and_then(Path::to_str).unwrap_or(&file.name);
        let members = &file.assertion_results;
        if file.status == "failed" && members.iter().all(|test| test.status != "failed") {
            tests.push((path.to_owned(), TestState::Failed));
        }
        for test in members {
            let titles = test.ancestor_titles.iter().chain([&test.title]);
            let state = match test.status.as_str() {
                "passed" => TestState::Passed,
                "failed"
                    if test
                        .failure_messages
                        .iter()
                        .flatten()
                        .any(|it| tells_of_unexpected_pass(it)) =>
                {
                    TestState::Passed
                }
                "failed" => TestState::Failed,
                _ => TestState::Skipped,
            };
            let parts = [path].into_iter().chain(titles.map(String::as_str));
            tests.push((name(parts), state));
        }
    }
    Some(tests)
}
