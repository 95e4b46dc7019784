//! Runs a project's command: as argv with no shell, inside the sandbox, with bounded output, and
//! leaving no process behind.
//!
//! [`run`] is the entry point. `paths` and `places` decide what a [`Sandbox`] permits, `secrets`
//! which files it hides, `capture` keeps what matters of the output, `git` guards git's data, and
//! `denial` explains a failure that the sandbox caused.

mod capture;
mod cut;
mod denial;
mod environment;
mod git;
pub mod paths;
mod places;
mod prepared;
mod secrets;
mod server;
#[cfg(test)]
mod tests;
mod tool_settings;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use capture::Capture;
pub use places::is_possible_cache;
pub use secrets::SecretFiles;
pub use server::start_server;

use super::platform::{
    Activity, Confinement, Facilities, Observer, Overlay, Pipe, ProcessTree, SandboxPaths,
    is_executable,
};
use crate::base::Cancel;
use crate::base::decoding::read_regular_file;
use crate::stacks::{self, Launch};
use environment::Environment;
use prepared::Prepared;

/// The code of `timeout(1)`.
const TIMED_OUT: i32 = 124;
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

/// The user's part of the sandbox. The temporary folder, package caches and credentials are known.
#[derive(Clone, Debug)]
pub struct Sandbox {
    pub repository: PathBuf,
    /// Further writable paths, which are absolute. Naming a credential or `.git` itself opens it.
    pub writable: Vec<PathBuf>,
    pub network: bool,
    /// Our own folders, which are neither read nor written wherever they lie.
    pub hidden: Vec<PathBuf>,
    pub secrets: Arc<SecretFiles>,
    /// Whether secret files read as empty. Checks need them; a command whose output a model chose
    /// does not.
    pub hides_secrets: bool,
    /// Whether the command may change git's index, refs and objects.
    pub may_write_git: bool,
    /// The side tree that the command works in.
    pub side: Option<SideView>,
}

/// How a command sees a side tree.
#[derive(Clone, Debug)]
pub enum SideView {
    /// The overlay is mounted at the repository's own path.
    Overlay(Overlay),
    /// The repository is a copy of this folder, which must not be written.
    CopyOf(PathBuf),
}

impl Sandbox {
    fn overlay(&self) -> Option<&Overlay> {
        match &self.side {
            Some(SideView::Overlay(overlay)) => Some(overlay),
            _ => None,
        }
    }

    /// Whether a command in this sandbox can be given `overlay`.
    pub fn can_mount(&self, overlay: &Overlay) -> bool {
        Facilities::detect(&paths::resolve(self, &[], &Environment::inherited())).can_mount(overlay)
    }
}

/// A command that ran, whatever its exit code. Its output is free of escapes but not yet masked.
#[derive(Debug)]
pub struct ProcessOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
    /// Notes for the user: a likely sandbox denial with its setting, or a change to git's config or
    /// hooks.
    pub notes: Vec<String>,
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

/// Runs a command to its end. Several threads may do so at once. `progress` gets the latest whole
/// line of output, at most ten times a second.
pub fn run(
    command: &CommandSpec,
    progress: &mut dyn FnMut(&str),
    translate: Option<Translate>,
) -> Result<ProcessOutput, ProcessError> {
    Launcher::real().run(command, progress, translate)
}

/// The parts of `sandbox` that are not in force on this system, one clause each.
pub fn sandbox_gaps(sandbox: &Sandbox) -> Vec<String> {
    Launcher::real().gaps(sandbox)
}

/// The file that a command starting with `name` would run in `directory`.
pub fn find_program(name: &str, directory: &Path, needs: &CommandNeeds) -> Option<PathBuf> {
    let environment = Environment::inherited().with_programs(&needs.program_folders);
    environment.find_program(name, directory)
}

/// What a run takes from the process and the system around it; tests supply their own.
struct Launcher {
    environment: Environment,
    facilities: fn(&SandboxPaths) -> Facilities,
}

impl Launcher {
    fn real() -> Self {
        Self {
            environment: Environment::inherited(),
            facilities: Facilities::detect,
        }
    }

    fn gaps(&self, sandbox: &Sandbox) -> Vec<String> {
        let allowed = paths::resolve(sandbox, &[], &self.environment);
        let mut gaps = (self.facilities)(&allowed).gaps(&allowed);
        gaps.extend(paths::gaps(sandbox, &allowed));
        gaps
    }

    fn run(
        &self,
        command: &CommandSpec,
        progress: &mut dyn FnMut(&str),
        translate: Option<Translate>,
    ) -> Result<ProcessOutput, ProcessError> {
        if command.cancel.is_set() {
            return Err(ProcessError::Interrupted);
        }
        let mut process = self.describe(command)?;
        let prepared = (command.sandbox)
            .map(|sandbox| Prepared::new(self, sandbox, command, &mut process))
            .transpose()
            .map_err(|error| could_not_run(command, &error))?;
        let allowed = prepared.as_ref().map(|prepared| &prepared.allowed);
        let observer = command.observer.clone().map(|observer| match &prepared {
            Some(prepared) => prepared.guard(observer),
            None => observer,
        });
        let mut finished = self
            .start(process, command.directory, allowed, observer)
            .and_then(|tree| self.watch(tree, command, progress, translate))
            .map_err(|error| could_not_run(command, &error))?;
        if let Some(prepared) = prepared {
            finished.notes = prepared.finish(&finished, command.directory);
        }
        if command.cancel.is_set() {
            return Err(ProcessError::Interrupted);
        }
        Ok(finished)
    }

    fn describe(&self, command: &CommandSpec) -> Result<std::process::Command, ProcessError> {
        let Some((name, arguments)) = command.argv.split_first() else {
            return Err(ProcessError::Failed("the command is empty".to_owned()));
        };
        let directory = command.directory;
        let overlay = command.sandbox.and_then(Sandbox::overlay);
        // What the run has deleted may exist only in an overlay, which the host cannot look through.
        let upper =
            overlay.and_then(|it| Some(it.upper.join(directory.strip_prefix(&it.lower).ok()?)));
        if !directory.is_dir() && !upper.as_ref().is_some_and(|it| it.is_dir()) {
            let message = format!(
                "cannot run `{name}` in {}, which is not a folder",
                directory.display()
            );
            return Err(ProcessError::Failed(message));
        }
        let environment = self.environment.for_command(command);
        let is_in_upper = |upper: &PathBuf| name.contains('/') && is_executable(&upper.join(name));
        let program = (upper.filter(is_in_upper).map(|_| directory.join(name)))
            .or_else(|| environment.find_program(name, directory))
            .ok_or_else(|| ProcessError::NotFound(name.clone()))?;
        let mut process = std::process::Command::new(program);
        process
            .args(arguments)
            .current_dir(overlay.map_or(directory, |it| &it.lower))
            .stdin(std::process::Stdio::null())
            .env_clear()
            .envs(environment.into_variables());
        let launch = Launch {
            argv: command.argv,
            directory,
            sandboxed_in: command.sandbox.map(|sandbox| &*sandbox.repository),
            locate: &|place| places::locate(place, &self.environment),
            read: &|path| Some(String::from_utf8_lossy(&read_regular_file(path)?).into_owned()),
        };
        process.envs(stacks::all().flat_map(|stack| (stack.variables_for)(&launch)));
        Ok(process)
    }

    fn start(
        &self,
        process: std::process::Command,
        directory: &Path,
        allowed: Option<&SandboxPaths>,
        observer: Option<Observer>,
    ) -> io::Result<ProcessTree> {
        let confinement = allowed
            .map(|allowed| Confinement::prepare(allowed, (self.facilities)(allowed), directory));
        ProcessTree::spawn(process, confinement.transpose()?, observer)
    }

    fn watch(
        &self,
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
                    .and_then(|stream| captures[stream as usize].latest_line())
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
        })
    }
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
