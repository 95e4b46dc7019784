//! One prompt from the command line or a batch: its turn, its output and its exit code.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::printer::Printer;
use crate::base::{Cancel, Workspace};
use crate::frontends::args::{CommitFlags, OutputFlags};
use crate::frontends::invocation::Cli;
use crate::frontends::legacy_json::RunInfo;
use crate::frontends::signals;
use crate::frontends::view::{OutputOptions, Sink};
use crate::session::{Outcome, PatchSource, Project, Prompt, Report, Session, Work};

#[derive(Clone)]
pub struct Job {
    /// Its place in a batch, from 1.
    pub number: usize,
    pub prompt: Prompt,
    pub workspace: Workspace,
    pub save_folder: Option<PathBuf>,
    /// Present when the change is to be committed.
    pub commit: Option<CommitFlags>,
}

pub struct JobResult {
    pub report: Report,
    pub exit_code: u8,
}

impl Job {
    /// A job in the starting workspace, with all that the flags say of one.
    pub fn new(cli: &Cli, setup: &Project, goal: &str) -> Result<Self> {
        let workspace = setup.settings.workspace.clone();
        let (flags, save_folder) = (&cli.args.commit, cli.args.output.save_run.as_ref());
        Ok(Self {
            number: 1,
            prompt: cli.prompt(setup, goal)?,
            save_folder: save_folder.map(|folder| workspace.root.join(folder)),
            commit: (flags.commit || flags.branch.is_some()).then(|| flags.clone()),
            workspace,
        })
    }

    pub fn printer(&self, look: OutputOptions, setup: &Project, sink: Sink) -> Arc<Printer> {
        let subject = RunInfo {
            number: self.number,
            prompt: &self.prompt,
            workspace: &self.workspace,
            is_saved: self.save_folder.is_some(),
        };
        Arc::new(Printer::new(look, &subject, setup, sink))
    }

    pub fn perform(
        &self,
        cli: &Cli,
        session: &mut Session,
        printer: &Arc<Printer>,
        cancel: Cancel,
    ) -> JobResult {
        let commit = self.commit.as_ref().filter(|_| self.prompt.mode.writes());
        if let Some(Err(error)) = commit.map(|it| session.check_commit(it.branch.as_deref())) {
            let error = session
                .setup
                .masker()
                .text(&format!("cannot commit: {error:#}"));
            return self.give_up(cli, printer, error);
        }
        printer.begin(self.prompt.mode, &self.workspace);
        let mut report = session.turn(self.prompt.clone(), printer.clone(), cancel);
        if let Some(signal) = signals::received()
            && report.was_cancelled
            && report.outcome == Outcome::Error
        {
            report.error = Some(format!("interrupted by signal {signal}."));
        }
        let is_committed =
            commit.is_none_or(|flags| self.commit(flags, session, printer, &mut report));
        printer.end(&report);
        let mut finished = self.close(cli, printer, report);
        finished.exit_code = finished.exit_code.max(u8::from(!is_committed));
        finished
    }

    /// False when a commit was due and could not be made.
    fn commit(
        &self,
        flags: &CommitFlags,
        session: &Session,
        printer: &Arc<Printer>,
        report: &mut Report,
    ) -> bool {
        let is_due = matches!(report.outcome, Outcome::Verified | Outcome::Applied)
            && self.prompt.requirement.is_none_or(|it| report.meets(it));
        if !is_due {
            return true;
        }
        let work = Work::of(&self.prompt.goal, report);
        match session.commit(&[work], flags.branch.as_deref(), printer.clone()) {
            Ok(Some(commit)) => report.commit = Some(commit),
            Ok(None) => report.notes.push(
                "Not committed: HEAD holds the change already, or git ignores it."
                    .to_owned()
                    .into(),
            ),
            Err(error) => {
                let text = format!("the change is in the files, but was not committed: {error:#}");
                report.error = Some(session.setup.masker().text(&text));
                return false;
            }
        }
        true
    }

    /// For a job whose turn could not begin. `error` is masked.
    pub fn give_up(&self, cli: &Cli, printer: &Printer, error: String) -> JobResult {
        let mut report = Report::default();
        report.fail(error);
        printer.never_began(&report);
        self.close(cli, printer, report)
    }

    fn close(&self, cli: &Cli, printer: &Printer, report: Report) -> JobResult {
        printer.report(&report, &self.workspace);
        let mut exit_code = exit_code(&report, &self.prompt, &cli.args.output);
        if let Some(folder) = &self.save_folder
            && let Err(error) = printer.save(folder, &report, &self.workspace)
        {
            printer.console.error(&format!("{error:#}"));
            exit_code = exit_code.max(1);
        }
        JobResult { report, exit_code }
    }
}

fn exit_code(report: &Report, prompt: &Prompt, flags: &OutputFlags) -> u8 {
    if let Some(code) = signals::exit_code().filter(|_| report.was_cancelled) {
        return code;
    }
    if report.was_green {
        return 0;
    }
    if let Some(requirement) = prompt.requirement {
        return u8::from(!report.meets(requirement));
    }
    // A patch file is meant to stay. An error beside it says that its rollback fell short.
    let stays = matches!(prompt.source, PatchSource::File(_)) && report.error.is_none();
    match report.outcome {
        _ if flags.ci && report.checks_fail() => 1,
        Outcome::Answered => u8::from(prompt.mode.writes() && report.checks_fail()),
        Outcome::Proposed if flags.fail_on_patch_proposed => 2,
        Outcome::Failing if stays => 0,
        Outcome::Proposed | Outcome::Verified | Outcome::Applied | Outcome::Reverted => 0,
        Outcome::Failing
        | Outcome::RolledBack
        | Outcome::Refused
        | Outcome::GaveUp
        | Outcome::Error => 1,
    }
}
