//! Runs a check so that its test runners report on each test, and reads those reports.
//!
//! A script may start its runner at any depth, so some runners are reached through variables, and
//! write into a temporary folder. Others print their results. `stacks` says which does what.

mod results;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use crate::stacks::test_report::TestState;
pub use results::{Differences, Tests};

use crate::base::decoding;
use crate::context::distinct_errors;
use crate::gate::{Command, CommandResult, Fault, Reporting, RunAccess};
use crate::stacks;
use crate::stacks::test_report::TestList;

const MAX_REPORT_BYTES: u64 = 256 << 20;
/// The result of one run of a check.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckResult {
    pub exit_code: i32,
    /// The tests, or `None` when no runner reported.
    pub tests: Option<Tests>,
    /// Whether a runner began, and ended before its report.
    pub is_cut_short: bool,
    /// Whether the runner found no test to run, and nothing else failed.
    pub is_empty: bool,
    /// The error lines, which distinguish one failure from another where no test does.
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

    /// The differences from an earlier run, if both runs reported their tests.
    pub fn since(&self, before: &Self) -> Option<Differences> {
        Some(self.tests.as_ref()?.since(before.tests.as_ref()?))
    }
}

/// Runs a check. `script` is the text that defines the command.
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
    let is_cached = words.any(|word| stacks::lists(|it| it.reports.caching_runners, word));
    let needs_folder =
        !is_cached && !stacks::each(|it| it.reports.fileless_programs).any(|it| program(it));
    let folder = needs_folder.then(ReportFolder::new).flatten();

    let readers = || stacks::all().map(|stack| &stack.reports);
    let direct = readers().find(|it| it.test_flag.is_some_and(|(name, _)| tests_with(name)));
    let flag = direct.and_then(|it| it.test_flag).map(|(_, flag)| flag);
    let mut translator = direct.and_then(|it| it.translator).map(|new| new());
    let mut translate = (translator.as_mut()).map(|it| move |bytes: &[u8]| it.translate(bytes));
    let reporting = Reporting {
        flag: flag.filter(|flag| !command.argv.iter().any(|word| word == flag)),
        variables: (folder.iter())
            .flat_map(|folder| readers().filter_map(|it| (it.ask_for_files)(&folder.path)))
            .collect(),
        translate: translate.as_mut().map(|it| it as _),
    };
    let ran = commands.run_check(command.clone(), reporting)?;

    let mut reports = Vec::from_iter(readers().flat_map(|it| (it.read_output)(&ran.exact_output)));
    reports.extend(translator.and_then(|it| it.finish()).map(Some));
    reports.extend(folder.iter().flat_map(|folder| folder.reports(repository)));
    let measured = measure(&ran, reports);
    Ok((ran, measured))
}

/// Each of `reports` is one runner's report, or `None` for a runner that wrote none.
fn measure(ran: &CommandResult, reports: Vec<Option<TestList>>) -> CheckResult {
    let says =
        |phrases| stacks::each(phrases).any(|phrase: &&str| ran.exact_output.contains(phrase));
    let found_nothing = says(|it| it.reports.found_no_tests);
    let is_cut_short = !found_nothing && reports.iter().any(Option::is_none);
    let has_report =
        found_nothing || says(|it| it.reports.ran_no_tests) || reports.iter().any(Option::is_some);
    let tests = has_report.then(|| Tests::from_iter(reports.into_iter().flatten().flatten()));
    let is_calm = found_nothing
        || ran.exit_code == 0
        || stacks::all().any(|it| it.reports.no_tests_exit_code == Some(ran.exit_code));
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
    /// The path with links resolved, as Node will see it.
    path: PathBuf,
    _removal: TempDir,
}

impl ReportFolder {
    fn new() -> Option<Self> {
        let made = TempDir::with_prefix("brass-agent-report-").ok()?;
        let path = made.path().canonicalize().ok()?;
        Some(Self {
            path,
            _removal: made,
        })
    }

    fn reports(&self, repository: &Path) -> Vec<Option<TestList>> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let read = |path: PathBuf| {
            let mut readers = stacks::all().filter_map(|stack| stack.reports.read_file);
            let (_, read) = readers
                .find(|(extension, _)| path.extension().is_some_and(|it| it == *extension))?;
            let bytes = decoding::read_bytes(&path, MAX_REPORT_BYTES).ok();
            Some(bytes.and_then(|bytes| read(&bytes, repository)))
        };
        files.filter_map(|entry| read(entry.path())).collect()
    }
}
