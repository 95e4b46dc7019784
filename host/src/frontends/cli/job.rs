//! One prompt from the command line or a batch: its turn, its output and its exit code.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::printer::Printer;
use crate::base::{Cancel, Workspace};
use crate::config::Mode;
use crate::frontends::args::OutputFlags;
use crate::frontends::invocation::Cli;
use crate::frontends::legacy_json::RunInfo;
use crate::frontends::signals;
use crate::frontends::view::{OutputOptions, Sink};
use crate::session::{
    Outcome, PatchSource, Project, Prompt, Report, Resume, Session, SessionOptions, TurnPolicy,
};

#[derive(Clone)]
pub struct Job {
    /// The job's position in a batch, from 1.
    pub number: usize,
    pub prompt: Prompt,
    pub mode: Mode,
    pub resume: Resume,
    pub workspace: Workspace,
    pub save_folder: Option<PathBuf>,
}

pub struct JobResult {
    pub report: Report,
    pub exit_code: u8,
}

impl Job {
    /// Creates a job in the starting workspace from the flags.
    pub fn new(cli: &Cli, project: &Project, goal: &str) -> Result<Self> {
        let workspace = project.settings.workspace.clone();
        let save_folder = cli.args.output.save_run.as_ref();
        Ok(Self {
            number: 1,
            prompt: cli.prompt(project, goal)?,
            save_folder: save_folder.map(|folder| workspace.root.join(folder)),
            mode: cli.mode(project),
            resume: if cli.args.task.follows_up {
                Resume::Latest
            } else {
                Resume::Nothing
            },
            workspace,
        })
    }

    pub fn printer(&self, output_options: OutputOptions, project: &Project, sink: Sink) -> Printer {
        let info = RunInfo {
            number: self.number,
            prompt: &self.prompt,
            mode: self.mode,
            workspace: &self.workspace,
            is_saved: self.save_folder.is_some(),
        };
        Printer::new(output_options, &info, project, sink)
    }

    pub fn needs_model(&self) -> bool {
        self.prompt.supplied(self.mode).is_none()
    }

    pub fn perform(
        &self,
        cli: &Cli,
        project: &Project,
        printer: &Printer,
        cancel: Cancel,
    ) -> JobResult {
        let session = match self.open(project) {
            Ok(session) => session,
            Err(error) => {
                return self.give_up(cli, printer, project.masker().text(&format!("{error:#}")));
            }
        };
        printer.begin(self.mode, &self.workspace);
        let mut report = session.prompt(self.prompt.clone(), cancel).wait(printer);
        if let Some(signal) = signals::received()
            && report.was_cancelled
            && report.outcome == Outcome::Error
        {
            report.error = Some(format!("interrupted by signal {signal}."));
        }
        printer.end(&report);
        self.close(cli, printer, report)
    }

    /// A commit that cannot be made is found out before a model is paid.
    fn open(&self, project: &Project) -> Result<Session> {
        if let Some(commit) = self.prompt.commit.as_ref().filter(|_| self.mode.writes()) {
            project
                .check_commit(commit.new_branch.as_deref())
                .context("cannot commit")?;
        }
        let options = SessionOptions {
            resume: self.resume.clone(),
            ..SessionOptions::new(TurnPolicy::UNATTENDED, self.mode)
        };
        Session::open(project, options)
    }

    /// Reports a job whose turn could not begin. `error` is masked.
    pub fn give_up(&self, cli: &Cli, printer: &Printer, error: String) -> JobResult {
        let mut report = Report::default();
        report.fail(error);
        printer.never_began(&report);
        self.close(cli, printer, report)
    }

    fn close(&self, cli: &Cli, printer: &Printer, report: Report) -> JobResult {
        printer.report(&report, &self.workspace);
        let mut exit_code =
            exit_code(&report, self, &cli.args.output).max(report.is_commit_missing.into());
        if let Some(folder) = &self.save_folder
            && let Err(error) = printer.save(folder, &report, &self.workspace)
        {
            printer.console.error(&format!("{error:#}"));
            exit_code = exit_code.max(1);
        }
        JobResult { report, exit_code }
    }
}

fn exit_code(report: &Report, job: &Job, flags: &OutputFlags) -> u8 {
    let prompt = &job.prompt;
    if let Some(code) = signals::exit_code().filter(|_| report.was_cancelled) {
        return code;
    }
    if report.was_green {
        return 0;
    }
    if prompt.output_schema.is_some() && report.json_answer.is_none() {
        return 1;
    }
    if let Some(requirement) = prompt.requirement {
        return u8::from(!report.meets(requirement));
    }
    // A patch file is meant to stay applied. An error beside it means that its rollback was
    // incomplete.
    let stays = matches!(prompt.source, PatchSource::File(_)) && report.error.is_none();
    match report.outcome {
        _ if report.is_unfinished => 1,
        _ if flags.ci && report.checks_fail() => 1,
        Outcome::Answered => u8::from(job.mode.writes() && report.checks_fail()),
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
