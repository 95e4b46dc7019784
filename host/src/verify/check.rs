//! A selected command, and its result on each version of the files.

use super::detection::Package;
use super::reports::{CheckResult, Trace};
use super::summary::{CheckSummary, Status};
use super::verdict::{CheckEvidence, Names};
use crate::base::Workspace;
use crate::contract::project::{self, CommandKind};
use crate::gate::{Command, CommandResult, Fault};

#[derive(Clone)]
pub struct Check {
    /// The command as a detector or the config described it.
    pub described: project::Command,
    /// The command as it is passed to the gate.
    pub command: Command,
    /// The check's package, or `None` for a configured command.
    pub package: Option<Package>,
    pub origin: CheckOrigin,
    pub before: Option<CheckRun>,
    pub after: Option<CheckRun>,
    pub trials: Trials,
}

/// What other versions of the files have shown about the result after the change.
#[derive(Clone, Default)]
pub struct Trials {
    /// The run on the new code with the old test setup.
    pub old_tests: Option<CheckRun>,
    /// The run on the old code with the new test setup.
    pub old_code: Option<CheckRun>,
    /// What the tests that failed there run of the new code.
    pub trace: Option<Trace>,
    /// Whether new tests lie in new source, and so cannot run on the old code.
    pub has_tests_in_new_source: bool,
    /// Whether the failure from before came back on the old files.
    pub fails_again: bool,
    /// Whether the tests with two results on the new code fail on the old code too.
    pub was_flaky: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CheckOrigin {
    /// The goal or the config selected the check.
    Selected,
    /// The check was added because it covers the changed files. Nobody asked for its old failures to
    /// be fixed.
    Added,
    /// The host made the command up, so the project may never have passed it.
    Assumed,
    /// The turn's own change created the check.
    New,
}

#[derive(Clone)]
pub struct CheckRun {
    pub ran: Result<CommandResult, Fault>,
    /// The result, if the check ran.
    pub measured: Option<CheckResult>,
    /// The tests that had two different results on the same files. The list is empty if only the exit
    /// status differed.
    pub flaky: Option<Vec<String>>,
    /// Whether the check ran in a copy, where it may fail only because the folder is another.
    pub is_in_copy: bool,
    /// Whether an earlier turn ran it.
    pub is_reused: bool,
}

impl Check {
    pub fn new(
        described: project::Command,
        package: Option<Package>,
        workspace: &Workspace,
    ) -> Self {
        Self {
            command: Command {
                argv: described.argv.clone(),
                directory: workspace.way_to(&workspace.checkout.join(&described.directory)),
                grant: package.as_ref().and_then(|package| package.grant.clone()),
                needs: Default::default(),
                shell: None,
                should_fail: false,
            },
            described,
            package,
            origin: CheckOrigin::Selected,
            before: None,
            after: None,
            trials: Trials::default(),
        }
    }

    /// The script text that defines the command.
    pub fn script(&self) -> &str {
        self.described.definition.as_deref().unwrap_or_default()
    }

    pub fn runs_tests(&self) -> bool {
        matches!(self.described.kind, CommandKind::Test | CommandKind::Health)
    }

    pub fn is_same_command(&self, other: &Self) -> bool {
        let (one, other) = (&self.described, &other.described);
        (&one.argv, &one.directory, &one.definition)
            == (&other.argv, &other.directory, &other.definition)
    }

    /// The tests that had two results on the new code.
    pub fn flaky_tests(&self) -> Option<Vec<String>> {
        self.after
            .iter()
            .chain(&self.trials.old_tests)
            .find_map(|run| run.flaky.clone())
    }

    /// What the model should know beside the output after the change.
    pub fn remarks(&self) -> String {
        let evidence = self.evidence(false);
        let (removed, mut remarks) = (Names(evidence.removed_failing_tests()), String::new());
        if !removed.0.is_empty() {
            remarks +=
                &format!("\nerror: tests that failed are not fixed but no longer run{removed}\n");
        }
        if let Some(old) = evidence.old_failures() {
            let whole = if evidence.seems_worse() {
                "Some of these failures"
            } else {
                "These failures"
            };
            remarks += &format!("\n[{whole} were there before your change{old}.]\n");
        }
        remarks
    }

    /// The result after the change, or else the one before it.
    pub fn last_result(&self) -> Option<&Result<CommandResult, Fault>> {
        (self.after.as_ref().or(self.before.as_ref())).map(|run| &run.ran)
    }

    pub fn evidence(&self, excuses_old_failures: bool) -> CheckEvidence {
        let of = |run: &Option<CheckRun>| measured(run).cloned();
        CheckEvidence {
            name: self.command.to_string(),
            before: of(&self.before),
            after: of(&self.after),
            old_tests: (self.trials.old_tests.as_ref()).map(|trial| trial.measured.clone()),
            old_code: of(&self.trials.old_code),
            should_report: self.package.is_some() && self.described.kind == CommandKind::Test,
            has_tests_in_new_source: self.trials.has_tests_in_new_source,
            fails_again: self.trials.fails_again,
            flaky: self.flaky_tests(),
            was_flaky: self.trials.was_flaky,
            excuses_old_failures: excuses_old_failures
                || matches!(self.origin, CheckOrigin::Added | CheckOrigin::Assumed),
            is_assumed: self.origin == CheckOrigin::Assumed,
            is_new: self.origin == CheckOrigin::New,
        }
    }

    pub fn summary(&self) -> CheckSummary {
        let status = |run: &CheckRun| match (&run.ran, &run.measured) {
            (Ok(ran), Some(measured)) if measured.is_empty => Status::NoTests(ran.exit_code),
            (Ok(ran), None) if ran.was_denied => {
                Status::NotRun("the sandbox kept it from starting".to_owned())
            }
            (Ok(ran), _) => Status::Exited(ran.exit_code),
            (Err(fault), _) => Status::NotRun(fault.to_string()),
        };
        let both = measured(&self.after).zip(measured(&self.before));
        CheckSummary {
            name: self.command.to_string(),
            argv: self.command.argv.clone(),
            directory: self.command.directory.clone(),
            before: self.before.as_ref().map(status),
            after: self.after.as_ref().map(status),
            old_tests: self.trials.old_tests.as_ref().map(status),
            old_code: self.trials.old_code.as_ref().map(status),
            tests: both.and_then(|(after, before)| after.since(before)),
        }
    }
}

pub fn measured(run: &Option<CheckRun>) -> Option<&CheckResult> {
    run.as_ref()?.measured.as_ref()
}
