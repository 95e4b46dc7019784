//! Starts an approved command in its sandbox and its folder, and masks the secrets that it can see.

use std::io::PipeReader;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::run::{Confined, Reporting, RunAccess};
use crate::base::{Cancel, normalized};
use crate::effects::platform::Observer;
use crate::effects::process::{
    CommandNeeds, CommandSpec, JobSpec, ProcessError, ProcessOutput, Sandbox, SecretFile, SideView,
    TIMED_OUT,
};
use crate::effects::tree::side::SideKind;
use crate::gate::policy::shell::programs::Programs;
use crate::gate::{Approved, Command, EventKind, Fault, FaultKind};

const INSPECTION_TIMEOUT: Duration = Duration::from_secs(20);
/// An exit code from this one up means that a program was stopped, or that its launcher did not find it.
const NOT_STARTED: i32 = 124;

/// How a job is tied to the one who waits for it.
pub(super) struct Attached<'a> {
    /// A job outlives its turn, and so has a flag of its own.
    pub stop: &'a Cancel,
    pub input: Option<PipeReader>,
    /// Whether its output is shown as it comes.
    pub is_shown: &'a AtomicBool,
    pub on_output: &'a dyn Fn(&[u8]),
}

impl RunAccess {
    pub(super) fn execute(
        &self,
        approved: &Approved<Command>,
        reporting: &mut Reporting,
        confined: Confined,
        observer: Option<Observer>,
        job: Option<Attached>,
    ) -> Result<ProcessOutput, Fault> {
        let request = approved.request();
        let resolved = self.files.resolve(&request.directory).map_err(|error| {
            let reason = format!("its folder {} {error}", request.directory);
            self.gate.deny(approved.step(), reason)
        })?;
        self.require_confinement()?;
        self.report_sandbox_gaps();
        let checkout = &self.files.workspace().checkout;
        let top = self.copy().unwrap_or(checkout);
        let moved = |path: &Path| {
            path.strip_prefix(checkout)
                .map_or(path.to_owned(), |inner| normalized(&top.join(inner)))
        };
        let sandbox = self.sandbox_in(top, confined);
        let mut needs = request.needs.clone();
        needs
            .program_folders
            .iter_mut()
            .for_each(|folder| *folder = moved(folder));
        let (mut argv, extra_env) = reporting.added_to(&request.argv, &self.rules.extra_env);
        if let Some(text) = argv.last_mut().filter(|_| request.shell.is_some()) {
            *text = self.gate.redactor().unmask_for_command(text);
        }
        let programs = Programs::of(request);

        // Only a model's command has to wait for the secret files to be found. A check's output does.
        let secrets = OnceLock::new();
        let find_secrets = || secrets.get_or_init(|| self.read_secret_files(top));
        let mut hidden_secrets = if request.is_models() {
            find_secrets().clone()
        } else {
            Vec::new()
        };
        // The project's own programs may need what a rule keeps from the model, but a search does not.
        if programs.searches_files {
            hidden_secrets.extend(self.rules.secrets.hidden());
        }
        let is_shown = job.as_ref().map(|job| job.is_shown);
        let command = CommandSpec {
            argv: &argv,
            directory: &moved(&self.files.absolute(&resolved)),
            timeout: if job.is_some() {
                Duration::MAX
            } else {
                self.rules.timeout
            },
            sandbox: sandbox.as_ref(),
            extra_env: &extra_env,
            withheld_env: &self.rules.withheld_env,
            needs: &needs,
            observer,
            cancel: job.as_ref().map_or(self.gate.cancel(), |job| job.stop),
            programs: &programs.names,
            is_install: programs.only_install,
            is_models: request.is_models(),
            hidden_secrets: &hidden_secrets,
            ask_about_host: self.ask_about_host(),
            on_secrets: &|secrets| self.gate.redactor().add_values(secrets),
            job: job.map(|job| JobSpec {
                input: job.input,
                on_output: job.on_output,
            }),
        };
        let mut show = |line: &str| {
            if is_shown.is_none_or(|it| it.load(Ordering::Relaxed)) {
                find_secrets();
                self.gate
                    .send(EventKind::Output(self.gate.redactor().mask_values(line)));
            }
        };
        let translate = reporting.translate.as_mut().map(|it| &mut **it as _);
        let finished = thread::scope(|scope| {
            if secrets.get().is_none() {
                let _ = thread::Builder::new().spawn_scoped(scope, find_secrets);
            }
            self.rules.launcher.run(&command, &mut show, translate)
        });
        find_secrets();
        let mut finished = finished.map_err(explain)?;
        // Errors are compared by their text, whichever folder they came from.
        if let Some(top) = self.copy() {
            for text in [&mut finished.stdout, &mut finished.stderr] {
                *text = text.replace(&*top.to_string_lossy(), &checkout.to_string_lossy());
            }
        }
        if finished.timed_out {
            self.note_timeout(approved, &mut finished);
        }
        Ok(finished)
    }

    /// A command that no model chose, with the run's own sandbox and time limit. It runs in the checkout,
    /// and can neither ask about a host nor tell of secrets.
    pub(super) fn command_spec<'a>(
        &'a self,
        argv: &'a [String],
        needs: &'a CommandNeeds,
    ) -> CommandSpec<'a> {
        CommandSpec {
            argv,
            directory: &self.files.workspace().checkout,
            timeout: self.rules.timeout,
            sandbox: self.rules.sandbox.as_ref(),
            extra_env: &[],
            withheld_env: &self.rules.withheld_env,
            needs,
            observer: None,
            cancel: self.gate.cancel(),
            programs: &[],
            is_install: false,
            is_models: false,
            hidden_secrets: &[],
            ask_about_host: None,
            on_secrets: &|_| {},
            job: None,
        }
    }

    /// Runs a program of the user's that only reads files, and is no step. Returns whether it succeeded,
    /// or `None` if it could not be started.
    pub fn inspect(&self, argv: &[String], needs: &CommandNeeds) -> Option<bool> {
        let command = CommandSpec {
            timeout: INSPECTION_TIMEOUT,
            ..self.command_spec(argv, needs)
        };
        let finished = self.rules.launcher.run(&command, &mut |_| {}, None).ok()?;
        (finished.exit_code < NOT_STARTED).then_some(finished.exit_code == 0)
    }

    /// Also has their values masked from now on.
    pub(super) fn read_secret_files(&self, repository: &Path) -> Vec<SecretFile> {
        let (files, values) = self.rules.secrets.read(repository);
        self.gate.redactor().add_values(values);
        files
    }

    fn sandbox_in(&self, top: &Path, confined: Confined) -> Option<Sandbox> {
        let sandbox = self
            .rules
            .sandbox
            .clone()
            .filter(|_| !confined.is_outside)?;
        Some(Sandbox {
            repository: top.to_owned(),
            may_write_git: confined.may_write_git,
            side: match self.side.as_ref().map(|side| &side.kind) {
                Some(SideKind::Overlay(overlay)) => Some(SideView::Overlay(overlay.clone())),
                Some(SideKind::Copy(_)) => {
                    Some(SideView::CopyOf(self.files.workspace().checkout.clone()))
                }
                None => sandbox.side.clone(),
            },
            ..sandbox
        })
    }

    pub(super) fn note_timeout(&self, approved: &Approved<Command>, finished: &mut ProcessOutput) {
        let (step, limit) = (approved.step(), self.rules.timeout);
        self.gate.send(EventKind::TimedOut { step, limit });
        let stopped = format!("stopped after {}", humantime::format_duration(limit));
        finished.exit_code = TIMED_OUT;
        finished.stderr += &format!("\nerror: timed out; {stopped}\n");
        finished.notes.push(format!(
            "the command was {stopped}. Raise tools.\"shell.exec\".timeoutMs to give it longer."
        ));
    }

    fn report_sandbox_gaps(&self) {
        let Some(sandbox) = self
            .rules
            .sandbox
            .as_ref()
            .filter(|it| it.memory.is_news("gaps"))
        else {
            return;
        };
        for gap in self
            .rules
            .launcher
            .gaps(sandbox)
            .iter()
            .filter(|gap| gap.is_serious)
        {
            self.gate.warn(format!("sandbox: {gap}"));
        }
    }
}

fn explain(error: ProcessError) -> Fault {
    match error {
        ProcessError::Interrupted => Fault::cancelled(),
        ProcessError::NotFound(program) => FaultKind::Command.because(format!(
            "{program} is not on PATH. Install it, or name another check in project.validationCommands."
        )),
        ProcessError::Failed(cause) => FaultKind::Command.because(cause),
    }
}
