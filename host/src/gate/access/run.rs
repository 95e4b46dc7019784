//! Runs a command, and records the files that it changes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use super::tree::TreeAccess;
use crate::base::{lock, normalized};
use crate::config::ShellRules;
use crate::context;
use crate::effects::platform::Observer;
use crate::effects::process::{self, ProcessError, ProcessOutput, Sandbox, SideView, Translate};
use crate::effects::tree::files::Files;
use crate::effects::tree::side::{Replacement, SideKind, SideTree};
use crate::effects::tree::{AskToLose, Author, Checkpoint, Watch, WorkTree};
use crate::gate::protocol::action::{Action, Command, Observation};
use crate::gate::protocol::event::EventKind;
use crate::gate::protocol::fault::{Fault, FaultKind};
use crate::gate::{Approved, Gate, ShellScope};

#[derive(Clone)]
pub struct RunAccess {
    pub(super) gate: Arc<Gate>,
    pub(super) files: Arc<Files>,
    pub(super) tree: Arc<Mutex<WorkTree>>,
    pub(super) rules: Arc<CommandRules>,
    /// The side tree that commands run in, if not in the real files.
    side: Option<Arc<SideTree>>,
}

/// The rules for every command of a project.
pub struct CommandRules {
    pub timeout: Duration,
    pub sandbox: Option<Sandbox>,
    pub extra_env: Vec<(String, String)>,
    pub withheld_env: Vec<String>,
    /// The folder in which side trees are made.
    pub side_trees: PathBuf,
}

/// What the host adds to a check so that its test runners report. Rules and events do not see these
/// additions.
#[derive(Default)]
pub struct Reporting<'a> {
    /// A flag that goes after the subcommand.
    pub flag: Option<&'static str>,
    /// Values that are appended to those of the variables.
    pub variables: Vec<(&'static str, String)>,
    pub translate: Option<Translate<'a>>,
}

#[derive(Clone, Debug)]
pub struct CommandResult {
    pub exit_code: i32,
    /// Both streams, bounded but not yet masked.
    pub output: String,
    /// The checkpoint of the files as the command found them.
    pub saw: Checkpoint,
    /// Warnings for the user, such as a write that the sandbox denied.
    pub notes: Vec<String>,
}

impl CommandResult {
    /// The most of a command's output that goes to a planner.
    const CONDENSED_BYTES: usize = 16 << 10;

    pub fn condensed(&self, gate: &Gate) -> String {
        context::condense(&gate.redactor().mask(&self.output), Self::CONDENSED_BYTES)
    }
}

impl Reporting<'_> {
    fn added_to(
        &self,
        argv: &[String],
        extra_env: &[(String, String)],
    ) -> (Vec<String>, Vec<(String, String)>) {
        let (mut argv, mut extra_env) = (argv.to_vec(), extra_env.to_vec());
        let at = argv.len().min(2);
        argv.splice(at..at, self.flag.map(str::to_owned));
        for (name, more) in &self.variables {
            let loaded = extra_env.iter().rfind(|(other, _)| other == name);
            let own = loaded
                .map(|it| it.1.clone())
                .or_else(|| std::env::var(name).ok());
            let value = own.map_or_else(|| more.clone(), |own| format!("{own} {more}"));
            extra_env.push(((*name).to_owned(), value));
        }
        (argv, extra_env)
    }
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self::Run(command)
    }
}

impl RunAccess {
    pub fn new(
        gate: Arc<Gate>,
        files: Arc<Files>,
        tree: Arc<Mutex<WorkTree>>,
        rules: CommandRules,
    ) -> Self {
        Self {
            gate,
            files,
            tree,
            rules: Arc::new(rules),
            side: None,
        }
    }

    /// Returns access to a new side tree, in which `files` differ from the real ones.
    pub fn in_side_tree(&self, files: &[Replacement]) -> anyhow::Result<Self> {
        let can_mount = |overlay: &_| {
            self.rules
                .sandbox
                .as_ref()
                .is_some_and(|it| it.can_mount(overlay))
        };
        let side = SideTree::new(
            &self.files.workspace().checkout,
            &self.rules.side_trees,
            can_mount,
        )?;
        side.replace(files)?;
        Ok(Self {
            side: Some(Arc::new(side)),
            ..self.clone()
        })
    }

    /// The top folder of the copy that commands run in, if they run in one.
    pub fn copy(&self) -> Option<&Path> {
        match &self.side.as_ref()?.kind {
            SideKind::Copy(top) => Some(top),
            SideKind::Overlay(_) => None,
        }
    }

    pub(super) fn watch(&self, author: Author) -> Watch {
        Watch {
            ask: self.gate.ask_to_lose(),
            ..Watch::by(author)
        }
    }

    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    pub fn tree_access(&self) -> TreeAccess {
        TreeAccess {
            gate: Arc::clone(&self.gate),
            files: Arc::clone(&self.files),
            tree: Arc::clone(&self.tree),
        }
    }

    pub fn run_check(
        &self,
        command: Command,
        reporting: Reporting,
    ) -> Result<CommandResult, Fault> {
        self.run(command, Author::Check, reporting)
    }

    /// Runs a model's command, whose changes count as the run's own.
    pub fn run_for_model(&self, command: Command) -> Result<CommandResult, Fault> {
        self.run(command, Author::Run, Reporting::default())
    }

    /// `trusted` are the rules that count for a model's commands.
    pub fn scope(&self, trusted: &ShellRules) -> ShellScope {
        ShellScope {
            files: Arc::clone(&self.files),
            trusted: trusted.clone(),
            hides_secrets: self.rules.sandbox.is_some(),
        }
    }

    fn run(
        &self,
        command: Command,
        author: Author,
        reporting: Reporting,
    ) -> Result<CommandResult, Fault> {
        let ran = self.gate.perform(command, |approved| {
            let mut tree = lock(&self.tree);
            let saw = tree.checkpoint();
            // A copy shares the real git folder, which an attempt must leave alone.
            let is_in_copy = self
                .rules
                .sandbox
                .as_ref()
                .is_some_and(|it| it.side.is_some());
            let uses_git = !is_in_copy && self.gate.policy().changes_git(approved.request());
            let execute = |observer| self.execute(approved, reporting, uses_git, observer);
            let finished = if self.side.is_some() {
                execute(None)?
            } else {
                let watched = tree.watch(
                    Watch {
                        uses_git,
                        ..self.watch(author)
                    },
                    execute,
                );
                watched.map_err(|error| failed(format!("{error:#}")))??
            };
            let ProcessOutput {
                exit_code,
                stdout,
                stderr,
                notes,
                ..
            } = finished;
            let ran = CommandResult {
                exit_code,
                output: format!("{stdout}\n{stderr}"),
                saw,
                notes,
            };
            let observation = Observation::Finished {
                exit_code,
                stdout,
                stderr,
            };
            Ok((ran, observation))
        });
        let notes = ran.iter().flat_map(|ran| &ran.notes);
        notes.for_each(|note| self.gate.warn(note));
        ran
    }

    fn execute(
        &self,
        approved: &Approved<Command>,
        reporting: Reporting,
        may_write_git: bool,
        observer: Option<Observer>,
    ) -> Result<ProcessOutput, Fault> {
        let Command {
            argv, directory, ..
        } = approved.request();
        let resolved = self.files.resolve(directory).map_err(|error| {
            let reason = format!("its folder {directory} {error}");
            self.gate.deny(approved.step(), reason)
        })?;
        self.report_sandbox_gaps();
        let checkout = &self.files.workspace().checkout;
        let top = self.copy().unwrap_or(checkout);
        let moved = |path: &Path| {
            path.strip_prefix(checkout)
                .map_or(path.to_owned(), |inner| normalized(&top.join(inner)))
        };
        let sandbox = self.rules.sandbox.clone().map(|sandbox| Sandbox {
            repository: top.to_owned(),
            hides_secrets: approved.request().is_models(),
            may_write_git,
            side: match self.side.as_ref().map(|side| &side.kind) {
                Some(SideKind::Overlay(overlay)) => Some(SideView::Overlay(overlay.clone())),
                Some(SideKind::Copy(_)) => Some(SideView::CopyOf(checkout.clone())),
                None => sandbox.side.clone(),
            },
            ..sandbox
        });
        let mut needs = approved.request().needs.clone();
        needs
            .program_folders
            .iter_mut()
            .for_each(|folder| *folder = moved(folder));
        let (argv, extra_env) = reporting.added_to(argv, &self.rules.extra_env);
        let command = process::CommandSpec {
            argv: &argv,
            directory: &moved(&self.files.absolute(&resolved)),
            timeout: self.rules.timeout,
            sandbox: sandbox.as_ref(),
            extra_env: &extra_env,
            withheld_env: &self.rules.withheld_env,
            needs: &needs,
            observer,
            cancel: self.gate.cancel(),
        };
        let mut show = |line: &str| self.gate.send(EventKind::Output(line.to_owned()));
        let mut finished =
            process::run(&command, &mut show, reporting.translate).map_err(explain)?;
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

    fn note_timeout(&self, approved: &Approved<Command>, finished: &mut ProcessOutput) {
        let (step, limit) = (approved.step(), self.rules.timeout);
        self.gate.send(EventKind::TimedOut { step, limit });
        let stopped = format!("stopped after {}", humantime::format_duration(limit));
        finished.stderr += &format!("\nerror: timed out; {stopped}\n");
        finished.notes.push(format!(
            "the command was {stopped}. Raise tools.\"shell.exec\".timeoutMs to give it longer."
        ));
    }

    fn report_sandbox_gaps(&self) {
        static REPORTED: Once = Once::new();
        if let Some(sandbox) = &self.rules.sandbox {
            REPORTED.call_once(|| {
                for gap in process::sandbox_gaps(sandbox) {
                    self.gate.warn(format!("sandbox: {gap}"));
                }
            });
        }
    }
}

impl Gate {
    /// Returns the way to ask about a file that cannot be saved, if a person is there.
    pub(super) fn ask_to_lose(self: &Arc<Self>) -> Option<AskToLose> {
        let gate = Arc::clone(self);
        let ask = move |path: &str, reason: &str| {
            let action = Action::Overwrite {
                path: path.to_owned(),
                reason: reason.to_owned(),
            };
            gate.perform(action, |_| Ok(((), Observation::Done)))
                .is_ok()
        };
        self.has_person().then(|| Arc::new(ask) as AskToLose)
    }
}

fn explain(error: ProcessError) -> Fault {
    match error {
        ProcessError::Interrupted => Fault::cancelled(),
        ProcessError::NotFound(program) => failed(format!(
            "{program} is not on PATH. Install it, or name another check in \
             project.validationCommands."
        )),
        ProcessError::Failed(cause) => failed(cause),
    }
}

fn failed(cause: String) -> Fault {
    FaultKind::Command.because(cause)
}
