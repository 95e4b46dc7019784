//! Runs a check so that its test runners report on each test, and reads those reports.
//!
//! A script may start its runner at any depth, so Node's runners and pytest are reached through
//! variables, and write into a temporary folder. Cargo and Go print their results.

mod cargo;
mod go;
mod jest;
mod pytest;
mod results;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use results::{Differences, TestState, Tests};

use crate::base::decoding;
use crate::context::distinct_errors;
use crate::gate::{Command, CommandResult, Fault, Reporting, RunAccess};

const HOOK: &str = include_str!("hook.cjs");
const MAX_REPORT_BYTES: u64 = 256 << 20;
const PYTEST_FOUND_NOTHING: i32 = 5;
/// How runners say that they found no test, where they write no report.
const NO_TESTS: &[&str] = &["No tests found, exiting with code", "No test files found"];
const NO_NODE_TESTS: &[&str] = &["\n# tests 0\n", "ℹ tests 0\n"];
/// These replay the output of a package that has not changed, and its tests would seem to be lost.
const CACHING_RUNNERS: &[&str] = &["turbo", "nx", "lerna", "wireit", "moon"];

/// What one run of a check showed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckResult {
    pub exit_code: i32,
    /// `None` when no runner reported.
    pub tests: Option<Tests>,
    /// A runner began, and ended before its report.
    pub is_cut_short: bool,
    /// The runner found no test to run, and nothing else failed.
    pub is_empty: bool,
    /// What tells one failure from another where no test does.
    pub errors: BTreeSet<String>,
}

impl CheckResult {
    pub fn fails(&self) -> bool {
        (self.exit_code != 0 && !self.is_empty) || !self.failures().is_empty()
    }

    pub fn failures(&self) -> Vec<String> {
        let failed = self.tests.iter().flat_map(|it| it.named(TestState::Failed));
        failed.cloned().collect()
    }

    /// Known when both runs reported.
    pub fn since(&self, before: &Self) -> Option<Differences> {
        Some(self.tests.as_ref()?.since(before.tests.as_ref()?))
    }
}

/// `script` is the text behind the command.
pub fn run(
    commands: &RunAccess,
    command: &Command,
    script: &str,
    repository: &Path,
) -> Result<(CommandResult, CheckResult), Fault> {
    let program = |name: &str| {
        let first = command.argv.first();
        first.is_some_and(|first| Path::new(first).ends_with(name))
    };
    let tests_with = |name| program(name) && command.argv.get(1).is_some_and(|it| it == "test");
    let mut words = (command.argv.iter().map(String::as_str)).chain(script.split_whitespace());
    let is_cached = words.any(|word| CACHING_RUNNERS.contains(&word));
    let needs_folder = !is_cached && !["cargo", "go", "deno"].into_iter().any(program);
    let folder = needs_folder.then(ReportFolder::new).flatten();

    let mut events = go::Events::default();
    let mut reporting = Reporting {
        variables: folder.iter().flat_map(ReportFolder::variables).collect(),
        ..Reporting::default()
    };
    let mut translate = |bytes: &[u8]| events.take_in(bytes);
    if tests_with("go") {
        reporting.flag = Some("-json");
        reporting.translate = Some(&mut translate);
    } else if tests_with("cargo") && !command.argv.iter().any(|it| it == "--no-fail-fast") {
        // An old failure in one test program would hide all later programs.
        reporting.flag = Some("--no-fail-fast");
    }
    let ran = commands.run_check(command.clone(), reporting)?;

    let mut reports = cargo::read(&ran.output);
    reports.extend(events.tests.map(Some));
    reports.extend(folder.iter().flat_map(|folder| folder.reports(repository)));
    let measured = measure(&ran, reports);
    Ok((ran, measured))
}

/// Each of `reports` is one runner's, or `None` for a runner that wrote none.
fn measure(ran: &CommandResult, reports: Vec<Option<Vec<(String, TestState)>>>) -> CheckResult {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| ran.output.contains(phrase));
    let found_nothing = says(NO_TESTS);
    let is_cut_short = !found_nothing && reports.iter().any(Option::is_none);
    let has_report = found_nothing || says(NO_NODE_TESTS) || reports.iter().any(Option::is_some);
    let tests = has_report.then(|| Tests::from_iter(reports.into_iter().flatten().flatten()));
    let is_calm = found_nothing || [0, PYTEST_FOUND_NOTHING].contains(&ran.exit_code);
    CheckResult {
        exit_code: ran.exit_code,
        is_empty: is_calm && !is_cut_short && tests.as_ref().is_some_and(|it| !it.any_ran()),
        tests,
        is_cut_short,
        errors: match ran.exit_code {
            0 => BTreeSet::new(),
            _ => distinct_errors(&ran.output),
        },
    }
}

struct ReportFolder {
    /// Without links, as Node will see it.
    path: PathBuf,
    _removal: TempDir,
}

impl ReportFolder {
    fn new() -> Option<Self> {
        let made = TempDir::with_prefix("brass-agent-report-").ok()?;
        let path = made.path().canonicalize().ok()?;
        fs::write(path.join("hook.cjs"), HOOK).ok()?;
        Some(Self {
            path,
            _removal: made,
        })
    }

    fn variables(&self) -> [(&'static str, String); 2] {
        let quoted = |name| serde_json::json!(self.path.join(name).to_string_lossy());
        [
            ("NODE_OPTIONS", format!("--require {}", quoted("hook.cjs"))),
            (
                "PYTEST_ADDOPTS",
                format!("--junitxml={}", quoted("pytest.xml")),
            ),
        ]
    }

    fn reports(&self, repository: &Path) -> Vec<Option<Vec<(String, TestState)>>> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let read = |path: PathBuf| {
            let bytes = || decoding::read_bytes(&path, MAX_REPORT_BYTES).ok();
            match path.extension()?.to_str()? {
                "json" => Some(bytes().and_then(|json| jest::read(&json, repository))),
                "xml" => Some(bytes().and_then(|xml| pytest::read(str::from_utf8(&xml).ok()?))),
                _ => None,
            }
        };
        files.filter_map(|entry| read(entry.path())).collect()
    }
}
