//! Runs a project's command: as argv with no shell, inside the sandbox, with bounded output, and
//! leaving no process behind.
//!
//! [`Launcher::run`] is the entry point. `user_setup` reads how the user's tools are installed, and
//! `prepared` makes of that and a [`Sandbox`] what one command gets: `paths`, `variables`, `registries`,
//! `private_caches` and `covers`. `capture` keeps what matters of the output, `git` guards git's data,
//! and `denial` explains a failure that the sandbox caused.

mod capture;
mod covers;
mod cut;
mod denial;
mod environment;
mod git;
mod hard_links;
mod log;
mod paths;
mod places;
mod prepared;
mod private_caches;
mod registries;
mod sandbox;
mod secret_values;
mod secrets;
mod server;
mod settings_files;
#[cfg(test)]
mod tests;
mod tool_settings;
mod toolchains;
mod user_setup;
mod variables;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

pub use capture::Capture;
pub use denial::Cause;
pub use log::OutputLog;
pub use places::is_possible_cache;
pub use sandbox::{Sandbox, SandboxMemory, SideView, ToolchainAccess};
pub use secrets::{SecretFile, SecretFiles};
pub use server::start_server;
pub use variables::secret_variables;

use super::gateway::{AskAboutHost, CommandGateway};
use super::platform::{
    Activity, Confinement, Facilities, Gap, Observer, Overlay, Pipe, ProcessTree, Refusals,
    SandboxPaths, is_executable,
};
use crate::base::Cancel;
use crate::base::decoding::read_regular_file;
use crate::base::hosts::HostPattern;
use crate::stacks::{self, Launch};
use environment::Environment;
use prepared::Prepared;
use user_setup::UserSetup;

/// The code of `timeout(1)`.
pub const TIMED_OUT: i32 = 124;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// One command to run.
pub struct CommandSpec<'a> {
    pub argv: &'a [String],
    pub directory: &'a Path,
    pub timeout: Duration,
    pub sandbox: Option<&'a Sandbox>,
    /// More variables for the command. They never widen the sandbox.
    pub extra_env: &'a [(String, String)],
    /// The variables that hold provider keys.
    pub withheld_env: &'a [String],
    pub needs: &'a CommandNeeds,
    pub cancel: &'a Cancel,
    /// Hears of each write before it happens.
    pub observer: Option<Observer>,
    /// The names of the programs that the command starts, as far as its text shows.
    pub programs: &'a [String],
    /// Whether the command does nothing but install packages.
    pub is_install: bool,
    /// Whether a model chose the command.
    pub is_models: bool,
    /// The repository's secret files, for a command that must be kept from its keys.
    pub hidden_secrets: &'a [SecretFile],
    pub ask_about_host: Option<AskAboutHost>,
    /// Is told the names and values of the user's secrets that the command can see, before it starts.
    pub on_secrets: &'a dyn Fn(Vec<(String, String)>),
    /// It is present for a command that may outlast the wait for it.
    pub job: Option<JobSpec<'a>>,
}

pub struct JobSpec<'a> {
    pub input: Option<io::PipeReader>,
    /// Gets the output of both streams as it comes.
    pub on_output: &'a dyn Fn(&[u8]),
}

impl CommandSpec<'_> {
    fn has_logins(&self) -> bool {
        self.is_install && self.sandbox.is_some_and(|sandbox| sandbox.is_trusted)
    }
}

/// What a detector asks for on behalf of its commands.
#[derive(Clone, Debug, Default)]
pub struct CommandNeeds {
    /// Writable folders, each beginning with `~/`.
    pub caches: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Folders that go first on PATH.
    pub program_folders: Vec<PathBuf>,
}

/// A command that ran, whatever its exit code. Its output is free of escapes but not yet masked.
#[derive(Clone, Debug, Default)]
pub struct ProcessOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
    /// Notes for the user: a likely sandbox denial with its setting, or a change to git's config or
    /// hooks.
    pub notes: Vec<String>,
    /// What the sandbox withheld, if that seems to be why the command failed.
    pub denial: Option<Cause>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error("`{0}` was not found: install it, or add its folder to PATH")]
    NotFound(String),
    #[error("interrupted")]
    Interrupted,
    #[error("{0}")]
    Failed(String),
}

/// Turns each piece of standard output into what is kept and shown of it.
pub type Translate<'a> = &'a mut dyn FnMut(&[u8]) -> Vec<u8>;

/// The file that a command starting with `name` would run in `directory`.
pub fn find_program(name: &str, directory: &Path, needs: &CommandNeeds) -> Option<PathBuf> {
    let environment = Environment::inherited().with_programs(&needs.program_folders);
    environment.find_program(name, directory)
}

/// The shell for a model's commands.
pub fn shell() -> &'static str {
    static HAS_BASH: LazyLock<bool> =
        LazyLock::new(|| find_program("bash", Path::new("/"), &CommandNeeds::default()).is_some());
    if *HAS_BASH { "bash" } else { "sh" }
}

/// Starts the commands of one repository. It reads the user's tool settings once, so make one for each
/// turn.
pub struct Launcher {
    environment: Environment,
    facilities: fn(&SandboxPaths) -> Facilities,
    setup: OnceLock<Arc<UserSetup>>,
}

/// What a sandbox leaves open, for `doctor`.
pub struct SandboxSummary {
    pub hosts: Vec<HostPattern>,
    pub withheld_variables: Vec<String>,
    /// What commands can read in the user's own folders.
    pub readable: Vec<PathBuf>,
}

impl Default for Launcher {
    fn default() -> Self {
        Self {
            environment: Environment::inherited(),
            facilities: Facilities::detect,
            setup: OnceLock::new(),
        }
    }
}

impl Launcher {
    /// The parts of `sandbox` that are not in force on this system, and that the user has not accepted.
    pub fn gaps(&self, sandbox: &Sandbox) -> Vec<Gap> {
        let setup = self.setup(sandbox);
        let allowed = paths::resolve(sandbox, None, &setup);
        let mut gaps = (self.facilities)(&allowed).gaps(&allowed);
        gaps.extend(paths::gaps(sandbox, &setup, &allowed));
        gaps.retain(|gap| !sandbox.accepted_gaps.contains(&gap.kind));
        gaps
    }

    pub fn summary(&self, sandbox: &Sandbox) -> SandboxSummary {
        let setup = self.setup(sandbox);
        let is_passed = |name: &str| variables::is_named(&sandbox.passed_variables, name);
        SandboxSummary {
            hosts: registries::network_rules(sandbox, &setup, &[]).hosts,
            withheld_variables: variables::withhold(
                &mut self.environment.clone(),
                is_passed,
                |_| false,
            )
            .withheld,
            readable: paths::resolve(sandbox, None, &setup).readable,
        }
    }

    /// A gateway with the rules of a command in `sandbox`, and the list of what it refuses.
    pub fn gateway(
        &self,
        sandbox: &Sandbox,
        ask: Option<AskAboutHost>,
    ) -> (Arc<CommandGateway>, Arc<Refusals>) {
        let (rules, refusals) = (
            Arc::new(registries::network_rules(
                sandbox,
                &self.setup(sandbox),
                &[],
            )),
            Arc::default(),
        );
        (
            CommandGateway::new(move || Arc::clone(&rules), ask, Arc::clone(&refusals)),
            refusals,
        )
    }

    /// Whether a command in `sandbox` can be given `overlay`.
    pub fn can_mount(&self, sandbox: &Sandbox, overlay: &Overlay) -> bool {
        (self.facilities)(&paths::resolve(sandbox, None, &self.setup(sandbox))).can_mount(overlay)
    }

    fn setup(&self, sandbox: &Sandbox) -> Arc<UserSetup> {
        Arc::clone(
            self.setup
                .get_or_init(|| Arc::new(UserSetup::read(sandbox, &self.environment))),
        )
    }

    /// Runs a command to its end. Several threads may do so at once. `progress` gets the latest few whole
    /// lines of output, at most ten times a second.
    pub fn run(
        &self,
        command: &CommandSpec,
        progress: &mut dyn FnMut(&str),
        translate: Option<Translate>,
    ) -> Result<ProcessOutput, ProcessError> {
        if command.cancel.is_set() {
            return Err(ProcessError::Interrupted);
        }
        let mut environment = self.environment.for_command(command);
        let mut process = describe(command, &environment)?;
        let prepared = (command.sandbox)
            .map(|it| {
                Prepared::new(
                    it,
                    command,
                    self.setup(it),
                    self.facilities,
                    &mut environment,
                )
            })
            .transpose()
            .map_err(|error| could_not_run(command, &error))?;
        prepared
            .iter()
            .for_each(|it| (command.on_secrets)(it.visible_secrets()));
        let launch = Launch {
            argv: command.argv,
            directory: command.directory,
            sandboxed_in: command.sandbox.map(|sandbox| &*sandbox.repository),
            has_private_caches: command.sandbox.is_some_and(|sandbox| !sandbox.is_trusted),
            variable: &|name| environment.text(name).map(str::to_owned),
            locate: &|place| places::locate(place, &self.environment),
            read: &|path| Some(String::from_utf8_lossy(&read_regular_file(path)?).into_owned()),
        };
        let of_stacks =
            Vec::from_iter(stacks::all().flat_map(|stack| (stack.variables_for)(&launch)));
        process
            .env_clear()
            .envs(environment.into_variables())
            .envs(of_stacks);

        let confinement = (prepared.as_ref()).map_or_else(
            || Confinement::observing(command.observer.clone()),
            Prepared::confinement,
        );
        let mut finished = confinement
            .and_then(|confinement| ProcessTree::spawn(process, confinement))
            .and_then(|tree| watch(tree, command, progress, translate))
            .map_err(|error| could_not_run(command, &error))?;
        if let Some(prepared) = prepared {
            prepared.finish(&mut finished);
        }
        // The output of a job that was stopped is still wanted.
        if command.cancel.is_set() && command.job.is_none() {
            return Err(ProcessError::Interrupted);
        }
        Ok(finished)
    }
}

fn describe(
    command: &CommandSpec,
    environment: &Environment,
) -> Result<std::process::Command, ProcessError> {
    let Some((name, arguments)) = command.argv.split_first() else {
        return Err(ProcessError::Failed("the command is empty".to_owned()));
    };
    let directory = command.directory;
    let overlay = command.sandbox.and_then(Sandbox::overlay);
    // What the run has deleted may exist only in an overlay, which the host cannot look through.
    let upper = overlay.and_then(|it| Some(it.upper.join(directory.strip_prefix(&it.lower).ok()?)));
    if !directory.is_dir() && !upper.as_ref().is_some_and(|it| it.is_dir()) {
        let message = format!(
            "cannot run `{name}` in {}, which is not a folder",
            directory.display()
        );
        return Err(ProcessError::Failed(message));
    }
    let is_in_upper = |upper: &PathBuf| name.contains('/') && is_executable(&upper.join(name));
    let program = (upper.filter(is_in_upper).map(|_| directory.join(name)))
        .or_else(|| environment.find_program(name, directory))
        .ok_or_else(|| ProcessError::NotFound(name.clone()))?;
    let input = command
        .job
        .as_ref()
        .and_then(|job| job.input.as_ref())
        .map(io::PipeReader::try_clone);
    let input = input
        .transpose()
        .map_err(|error| could_not_run(command, &error))?;
    let mut process = std::process::Command::new(program);
    process
        .args(arguments)
        .current_dir(overlay.map_or(directory, |it| &it.lower))
        .stdin(input.map_or_else(std::process::Stdio::null, Into::into));
    Ok(process)
}

fn watch(
    mut tree: ProcessTree,
    command: &CommandSpec,
    progress: &mut dyn FnMut(&str),
    mut translate: Option<Translate>,
) -> io::Result<ProcessOutput> {
    let started = Instant::now();
    let mut reported = started;
    let mut captures = [Capture::default(), Capture::default()];
    let mut unreported = None;
    let mut timed_out = false;
    let exit_code = loop {
        let mut keep = |stream: Pipe, bytes: &[u8]| {
            match (&mut translate, stream) {
                (Some(translate), Pipe::Stdout) => {
                    captures[stream as usize].push(&translate(bytes))
                }
                _ => captures[stream as usize].push(bytes),
            }
            command.job.iter().for_each(|job| (job.on_output)(bytes));
            unreported = Some(stream);
        };
        if let Activity::Ended { exit_code } = tree.wait(Cancel::POLL_INTERVAL, &mut keep)? {
            break if timed_out { TIMED_OUT } else { exit_code };
        }
        timed_out = started.elapsed() >= command.timeout;
        if timed_out || command.cancel.is_set() {
            tree.stop();
        }
        if reported.elapsed() >= PROGRESS_INTERVAL
            && let Some(line) = unreported
                .take()
                .and_then(|stream| captures[stream as usize].latest_lines())
        {
            progress(&line);
            reported = Instant::now();
        }
    };
    let [stdout, stderr] = captures.map(Capture::finish);
    Ok(ProcessOutput {
        exit_code,
        stdout,
        stderr,
        timed_out,
        notes: Vec::new(),
        denial: None,
    })
}

fn could_not_run(command: &CommandSpec, error: &io::Error) -> ProcessError {
    let name = command.argv.first().map_or("", String::as_str);
    let hint = match error.kind() {
        // The program itself was found a moment ago.
        io::ErrorKind::NotFound => "; check that the interpreter in its first line is installed",
        io::ErrorKind::InvalidInput => "",
        _ if command.sandbox.is_some() => {
            "; if the sandbox is the cause, --no-sandbox runs without it"
        }
        _ => "",
    };
    ProcessError::Failed(format!("cannot run `{name}`: {error}{hint}"))
}
