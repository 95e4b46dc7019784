//! Runs a command, and records the files that it changes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::tree::TreeAccess;
use crate::base::lock;
use crate::config::ShellRules;
use crate::context;
use crate::effects::process::{Cause, Launcher, ProcessOutput, Sandbox, SecretFiles, Translate};
use crate::effects::tree::files::Files;
use crate::effects::tree::side::{Replacement, SideKind, SideTree};
use crate::effects::tree::{AskToLose, Author, Checkpoint, Watch, WorkTree};
use crate::gate::protocol::action::{Action, Command, Observation};
use crate::gate::protocol::fault::{Fault, FaultKind};
use crate::gate::{Approved, Gate, ShellScope};
use crate::stacks::Addition;

#[derive(Clone)]
pub struct RunAccess {
    pub(super) gate: Arc<Gate>,
    pub(super) files: Arc<Files>,
    pub(super) tree: Arc<Mutex<WorkTree>>,
    pub(super) rules: Arc<CommandRules>,
    /// The side tree that commands run in, if not in the real files.
    pub(super) side: Option<Arc<SideTree>>,
    pub(super) answers: Arc<Answers>,
}

/// What a person has answered in this turn, so that no run of a check asks again.
#[derive(Default)]
pub(super) struct Answers {
    pub(super) declined_hosts: Mutex<HashSet<String>>,
    pub(super) runs_unconfined: Mutex<Option<bool>>,
}

/// A command's result, what the sandbox withheld from it, and what the front end is told.
pub(super) type Outcome = ((CommandResult, Option<Cause>), Observation);

/// How one command is confined.
#[derive(Clone, Copy)]
pub(super) struct Confined {
    pub(super) may_write_git: bool,
    /// Whether a person has let it run without the sandbox.
    pub(super) is_outside: bool,
}

/// The rules for every command of a project.
pub struct CommandRules {
    pub timeout: Duration,
    pub launcher: Launcher,
    pub sandbox: Option<Sandbox>,
    pub secrets: Arc<SecretFiles>,
    pub extra_env: Vec<(String, String)>,
    pub withheld_env: Vec<String>,
    /// The folder in which side trees are made.
    pub side_trees: PathBuf,
}

/// What the host adds to a check so that its test runners report. Rules and events do not see these
/// additions.
#[derive(Default)]
pub struct Reporting<'a> {
    /// The words that take the place of the command's.
    pub argv: Option<Vec<String>>,
    pub additions: Vec<Addition>,
    pub translate: Option<Translate<'a>>,
}

#[derive(Clone, Debug)]
pub struct CommandResult {
    pub exit_code: i32,
    /// Both streams, bounded. Of all secrets, only the values of secret files are masked.
    pub output: String,
    /// The same with nothing masked, for reading test results.
    pub exact_output: String,
    /// Whether the command seems to have failed for want of something that the sandbox withheld.
    pub was_denied: bool,
    /// The checkpoint of the files as the command found them.
    pub saw: Checkpoint,
    /// Warnings for the user, such as a write that the sandbox denied.
    pub notes: Vec<String>,
}

impl CommandResult {
    /// The most of a command's output that goes to a planner.
    pub const CONDENSED_BYTES: usize = 16 << 10;

    pub fn condensed(&self, gate: &Gate) -> String {
        context::condense(&gate.redactor().mask(&self.output), Self::CONDENSED_BYTES)
    }
}

impl Reporting<'_> {
    pub(super) fn added_to(
        &self,
        argv: &[String],
        extra_env: &[(String, String)],
    ) -> (Vec<String>, Vec<(String, String)>) {
        let mut extra_env = extra_env.to_vec();
        for addition in &self.additions {
            let own = |name: &str| {
                let loaded = extra_env.iter().rfind(|(other, _)| other == name);
                loaded
                    .map(|it| it.1.clone())
                    .or_else(|| std::env::var(name).ok())
                    .filter(|it| !it.is_empty())
            };
            let (name, parts, separator) = match addition {
                Addition::Words(name, more) => (*name, [own(name), Some(more.clone())], " "),
                Addition::Folder(name, folder) => {
                    (*name, [Some(folder.display().to_string()), own(name)], ":")
                }
                Addition::Value(name, value) => (&name[..], [Some(value.clone()), None], ""),
            };
            extra_env.push((
                name.to_owned(),
                Vec::from_iter(parts.into_iter().flatten()).join(separator),
            ));
        }
        (self.argv.as_deref().unwrap_or(argv).to_vec(), extra_env)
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
            answers: Arc::default(),
        }
    }

    /// Returns access to a new side tree, in which `files` differ from the real ones.
    pub fn in_side_tree(&self, files: &[Replacement]) -> anyhow::Result<Self> {
        let can_mount = |overlay: &_| {
            self.rules
                .sandbox
                .as_ref()
                .is_some_and(|it| self.rules.launcher.can_mount(it, overlay))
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

    /// The folders in which the host finds the files as commands see them, the newest first.
    pub fn written_folders(&self) -> Vec<&Path> {
        match self.side.as_ref().map(|side| &side.kind) {
            Some(SideKind::Overlay(overlay)) => vec![&overlay.upper, &overlay.lower],
            Some(SideKind::Copy(top)) => vec![top],
            None => vec![&self.files.workspace().checkout],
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
        }
    }

    fn run(
        &self,
        command: Command,
        author: Author,
        mut reporting: Reporting,
    ) -> Result<CommandResult, Fault> {
        self.attempting(&command, |approved, is_outside| {
            self.run_approved(approved, author, &mut reporting, is_outside)
        })
    }

    /// Calls `run` again where the sandbox was in the way and that can be helped. It is told whether to run outside.
    pub(super) fn attempting(
        &self,
        command: &Command,
        mut run: impl FnMut(&Approved<Command>, bool) -> Result<Outcome, Fault>,
    ) -> Result<CommandResult, Fault> {
        let mut attempt = |is_outside| {
            let ran = self.gate.perform(command.clone(), |it| run(it, is_outside));
            let notes = ran.iter().flat_map(|(ran, _)| &ran.notes);
            notes.for_each(|note| self.gate.warn(note));
            ran
        };
        let (ran, cause) = attempt(false)?;
        Ok(match cause {
            // Any other command may have done a part of its work, so the model decides.
            Some(Cause::Cache)
                if !command.is_models() || self.gate.policy().only_looks(command) =>
            {
                attempt(false)?.0
            }
            Some(Cause::Access) if self.may_run_outside(command) => {
                let (mut again, _) = attempt(true)?;
                again.notes.push(
                    "The command failed in the sandbox, and the user let it run again outside."
                        .to_owned(),
                );
                again
            }
            _ => ran,
        })
    }

    fn run_approved(
        &self,
        approved: &Approved<Command>,
        author: Author,
        reporting: &mut Reporting,
        is_outside: bool,
    ) -> Result<Outcome, Fault> {
        let mut tree = lock(&self.tree);
        let saw = tree.checkpoint();
        let uses_git = self.may_change_git(approved.request());
        let confined = Confined {
            may_write_git: uses_git,
            is_outside,
        };
        let mut execute = |observer| self.execute(approved, reporting, confined, observer, None);
        let finished = if self.side.is_some() {
            execute(None)?
        } else {
            let watch = Watch {
                uses_git,
                may_gain_privileges: is_outside,
                ..self.watch(author)
            };
            tree.watch(watch, execute).map_err(unrecorded)??
        };
        Ok(self.result_of(finished, saw))
    }

    pub(super) fn may_change_git(&self, command: &Command) -> bool {
        // A copy shares the real git folder, which an attempt must leave alone.
        let is_in_copy = self
            .rules
            .sandbox
            .as_ref()
            .is_some_and(|it| it.side.is_some());
        !is_in_copy && self.gate.policy().changes_git(command)
    }

    pub(super) fn result_of(&self, finished: ProcessOutput, saw: Checkpoint) -> Outcome {
        let ProcessOutput {
            exit_code,
            stdout,
            stderr,
            notes,
            denial,
            ..
        } = finished;
        let exact_output = format!("{stdout}\n{stderr}");
        let [stdout, stderr] = [stdout, stderr].map(|text| self.gate.redactor().mask_values(&text));
        let ran = CommandResult {
            exit_code,
            output: format!("{stdout}\n{stderr}"),
            exact_output,
            was_denied: denial.is_some(),
            saw,
            notes,
        };
        (
            (ran, denial),
            Observation::Finished {
                exit_code,
                stdout,
                stderr,
            },
        )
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

pub(super) fn unrecorded(error: anyhow::Error) -> Fault {
    FaultKind::Command.because(format!("{error:#}"))
}
