//! Runs a check so that its test runners report on each test, and reads those reports.
//!
//! A script may start its runner at any depth, so some runners are reached through variables, and
//! write into a temporary folder. Others print their results. `stacks` says which does what.

mod files;
mod results;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use crate::stacks::test_report::{TestState, Trace};
pub use results::{Differences, Tests};

use crate::base::RepoPath;
use crate::context::distinct_errors;
use crate::contract::testing::{Report, ReportFormat};
use crate::gate::{Command, CommandResult, Fault, Reporting, RunAccess};
use crate::stacks::formats::{self, Runners};
use crate::stacks::test_report::Request;
use crate::stacks::{self, Addition};
use files::ReportFolder;

/// Where a check that nothing else is known of may leave JUnit reports.
const USUAL_REPORT_FILES: &[&str] = &[
    "junit*.xml",
    "test-results/*.xml",
    "test-reports/*.xml",
    "reports/junit*.xml",
];

/// What is asked of one run of a check. By default it runs all tests, and nothing is traced.
#[derive(Clone, Default)]
pub struct Scope {
    /// The test files that matter. A runner may run more.
    pub only: Vec<RepoPath>,
    /// The names of the tests in those files, and the other test files, as far as they are known.
    pub tests: Vec<String>,
    pub skipped: Vec<RepoPath>,
    pub traced: Vec<RepoPath>,
    pub watched: Vec<RepoPath>,
    /// See [`Command::should_fail`].
    pub should_fail: bool,
}

/// A check, and where it runs.
pub struct Invocation<'a> {
    pub command: &'a Command,
    /// The text that defines the command.
    pub script: &'a str,
    pub folder: &'a RepoPath,
    /// The top folder as the check sees it.
    pub repository: &'a Path,
    pub scope: &'a Scope,
}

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
    /// Whether every test passed, and the check failed for a coverage threshold or an unexpected pass.
    pub fails_for_no_test: bool,
    /// What ran, if that was asked and a process told.
    pub trace: Option<Trace>,
}

impl Scope {
    pub fn expecting_failure(&self) -> Self {
        Self {
            should_fail: true,
            ..self.clone()
        }
    }
}

impl CheckResult {
    pub fn fails(&self) -> bool {
        (self.exit_code != 0 && !self.is_empty) || !self.failures().is_empty()
    }

    /// Whether it fails for another reason than a coverage threshold or an unexpected pass.
    pub fn fails_in_earnest(&self) -> bool {
        self.fails() && !self.fails_for_no_test
    }

    /// Whether one of `tests` fails, or the check itself where none is named.
    pub fn fails_as(&self, tests: &[String]) -> bool {
        let fails = |test: &String| {
            self.tests
                .as_ref()
                .is_some_and(|it| it.state(test) == Some(TestState::Failed))
        };
        tests.iter().any(fails) || (tests.is_empty() && self.fails())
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

/// `named_report` gets the folder for report files, and returns what the check's detector asks for.
pub fn run(
    commands: &RunAccess,
    check: &Invocation,
    named_report: impl FnOnce(&Path) -> Option<Report>,
) -> Result<(CommandResult, CheckResult), Fault> {
    let Invocation {
        command,
        script,
        scope,
        ..
    } = *check;
    let program = |name: &str| {
        command
            .argv
            .first()
            .is_some_and(|first| Path::new(first).ends_with(name))
    };
    let words = || {
        (command.argv.iter().map(String::as_str)).chain(
            script
                .lines()
                .filter(|it| !it.starts_with('#'))
                .flat_map(str::split_whitespace),
        )
    };
    let is_cached = words().any(|word| stacks::lists(|it| it.reports.caching_runners, word));
    let has_hooks =
        !is_cached && !stacks::each(|it| it.reports.fileless_programs).any(|it| program(it));
    let (folder, request) = (ReportFolder::new(), check.request());
    let named = folder
        .as_ref()
        .and_then(|folder| named_report(&folder.path));

    let readers = || stacks::all().map(|stack| &stack.reports);
    let tests_with = |name| program(name) && command.argv.get(1).is_some_and(|it| it == "test");
    let direct = readers()
        .find(|it| named.is_none() && it.test_flag.is_some_and(|(name, _)| tests_with(name)));
    let tracing = direct
        .and_then(|it| it.trace_flags)
        .zip(folder.as_ref())
        .filter(|_| !scope.traced.is_empty());
    let mut argv = named
        .as_ref()
        .map_or(&command.argv, |report| &report.argv)
        .clone();
    if let Some(reports) = direct {
        let files: Option<Vec<_>> = scope
            .only
            .iter()
            .map(|file| file.below(check.folder))
            .collect();
        let chosen = files
            .filter(|it| !it.is_empty())
            .and_then(|files| (reports.choose_tests)(&argv[2..], &files));
        let arguments = chosen.unwrap_or_else(|| argv[2..].to_vec());
        argv.truncate(2);
        argv.extend(
            reports
                .test_flag
                .map(|(_, flag)| flag.to_owned())
                .filter(|flag| !arguments.contains(flag)),
        );
        argv.extend(
            tracing
                .into_iter()
                .flat_map(|((flags, _), folder)| flags(&folder.profile()))
                .chain(arguments),
        );
    }
    let additions = match (&named, &folder) {
        (Some(report), _) => report
            .variables
            .iter()
            .cloned()
            .map(|(name, value)| Addition::Value(name, value))
            .collect(),
        (None, Some(folder)) if has_hooks => readers()
            .filter_map(|it| (it.ask_for_files)(&folder.path, &request, script))
            .flatten()
            .collect(),
        _ => Vec::new(),
    };
    let prints_go = named
        .as_ref()
        .is_some_and(|it| it.format == ReportFormat::Go && it.files.is_empty());
    let mut translator = direct.and_then(|it| it.translator).map(|new| new());
    translator =
        translator.or_else(|| prints_go.then(|| Box::new(stacks::GoEvents::default()) as _));
    let mut translate = (translator.as_mut()).map(|it| move |bytes: &[u8]| it.translate(bytes));
    let reporting = Reporting {
        argv: Some(argv),
        additions,
        translate: translate.as_mut().map(|it| it as _),
    };
    let began = SystemTime::now();
    let ran = commands.run_check(
        Command {
            should_fail: scope.should_fail,
            ..command.clone()
        },
        reporting,
    )?;

    let in_project =
        |globs: &[&str], since| files::in_project(commands, check.folder, globs, since);
    let read_all = |format, paths: Vec<PathBuf>| {
        Runners::from_iter(
            paths
                .iter()
                .flat_map(|it| files::read(format, it, check.repository)),
        )
    };
    let mut runners = Runners::from_iter(translator.and_then(|it| it.finish()).map(Some));
    match &named {
        Some(report) if report.files.is_empty() && !prints_go => {
            runners = files::parse(report.format, &ran.exact_output, check.repository)
        }
        Some(report) => {
            let globs = Vec::from_iter(report.files.iter().map(String::as_str));
            runners.extend(read_all(report.format, in_project(&globs, Some(began))));
        }
        None => runners.extend(
            folder
                .iter()
                .flat_map(|folder| folder.reports(check.repository)),
        ),
    }
    if runners.is_empty() && named.is_none() && !is_cached {
        runners = formats::read_output(&ran.exact_output);
    }
    if runners.is_empty() && named.is_none() {
        let known = stacks::each(|it| it.reports.report_files)
            .find(|(programs, _)| programs.iter().any(|it| program(it)));
        // Gradle leaves the reports of a task that is up to date as they are.
        let are_current =
            known.is_some() && ran.exit_code == 0 && ran.exact_output.contains("test UP-TO-DATE");
        let found = in_project(
            known.map_or(USUAL_REPORT_FILES, |(_, globs)| globs),
            (!are_current).then_some(began),
        );
        runners = read_all(ReportFormat::Junit, found);
    }
    // A known runner that gave no report at all has ended before it could.
    let is_expected = named.is_some()
        || (has_hooks && words().any(|word| stacks::lists(|it| it.reports.known_runners, word)));
    runners.extend((runners.is_empty() && is_expected && ran.exit_code == 0).then_some(None));
    let trace = match tracing {
        Some(((_, read), folder)) => std::fs::read_to_string(folder.profile())
            .ok()
            .map(|text| read(&text, &request)),
        None => folder.as_ref().and_then(ReportFolder::trace),
    };
    let measured = CheckResult {
        trace,
        ..measure(&ran, runners)
    };
    Ok((ran, measured))
}

impl Invocation<'_> {
    fn request(&self) -> Request {
        let absolute = |paths: &[RepoPath]| {
            paths
                .iter()
                .map(|path| self.repository.join(path.as_str()))
                .collect()
        };
        Request {
            root: self.repository.to_owned(),
            only: absolute(&self.scope.only),
            skipped: absolute(&self.scope.skipped),
            traced: absolute(&self.scope.traced),
            watched: absolute(&self.scope.watched),
        }
    }
}

/// Each of `reports` is one runner's report, or `None` for a runner that wrote none.
fn measure(ran: &CommandResult, reports: Runners) -> CheckResult {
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
    let mut excuses = formats::UNEXPECTED_PASSES
        .iter()
        .chain(formats::COVERAGE_THRESHOLDS);
    let all_passed = !is_cut_short
        && tests
            .as_ref()
            .is_some_and(|it| it.named(TestState::Failed).next().is_none());
    CheckResult {
        fails_for_no_test: ran.exit_code != 0
            && all_passed
            && excuses.any(|it| ran.exact_output.contains(it)),
        trace: None,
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
