//! Runs a hook, and records the files that it changes as the run's.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;

use super::run::{RunAccess, unrecorded};
use crate::base::{lock, normalized};
use crate::config::{Folders, Hook};
use crate::effects::process::{self, CommandNeeds, CommandSpec, JobSpec, ProcessOutput, Sandbox};
use crate::effects::tree::{Author, Watch};
use crate::gate::{Action, Fault, FaultKind, Observation};

const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

impl RunAccess {
    /// `input` goes to its standard input. The output is masked.
    pub fn run_hook(
        &self,
        hook: &Hook,
        input: &str,
        folders: &Folders,
        needs: &CommandNeeds,
    ) -> Result<ProcessOutput, Fault> {
        let workspace = self.files.workspace();
        let project = hook.project.as_ref().map_or(workspace.root.clone(), |it| {
            normalized(&workspace.checkout.join(it.as_str()))
        });
        let variable = (PROJECT_VARIABLE.to_owned(), project.display().to_string());
        let filled = |word: &String| word.replace(&format!("${{{PROJECT_VARIABLE}}}"), &variable.1);
        let argv: Vec<String> = match &hook.args {
            Some(args) => [&hook.command]
                .into_iter()
                .chain(args)
                .map(filled)
                .collect(),
            None => vec![
                process::shell().to_owned(),
                "-c".to_owned(),
                hook.command.clone(),
            ],
        };
        // The user's hook may start the repository's programs, as `npx prettier` does.
        let sandbox = self
            .rules
            .sandbox
            .clone()
            .filter(|it| hook.project.is_some() || !it.is_trusted)
            .map(|mut sandbox: Sandbox| {
                sandbox.readable.extend(
                    hook.project
                        .is_none()
                        .then(|| scripts_of(hook, folders))
                        .into_iter()
                        .flatten(),
                );
                sandbox
            });
        self.require_confinement()?;
        self.gate.perform(Action::Hook(hook.to_string()), |_| {
            let (reader, mut writer) = std::io::pipe().map_err(|error| unrecorded(error.into()))?;
            let run = |observer| {
                let command = CommandSpec {
                    directory: &project,
                    timeout: hook.timeout,
                    sandbox: sandbox.as_ref(),
                    extra_env: std::slice::from_ref(&variable),
                    observer,
                    ask_about_host: self.ask_about_host(),
                    on_secrets: &|secrets| self.gate.redactor().add_values(secrets),
                    job: Some(JobSpec { input: Some(reader), on_output: &|_| {} }),
                    ..self.command_spec(&argv, needs)
                };
                self.rules.launcher.run(&command, &mut |_| {}, None)
            };
            // A hook need not read its input, and the write then ends when the pipe is closed.
            let input = input.to_owned();
            let _ = thread::Builder::new().spawn(move || writer.write_all(input.as_bytes()));
            let watch = Watch { may_gain_privileges: sandbox.is_none(), ..self.watch(Author::Run) };
            let finished = lock(&self.tree).watch(watch, run).map_err(unrecorded)?;
            let mut finished = finished.map_err(|error| FaultKind::Command.because(error.to_string()))?;
            if self.gate.cancel().is_set() {
                return Err(Fault::cancelled());
            }
            if !(finished.stdout.is_empty() && finished.stderr.is_empty()) {
                self.read_secret_files(&workspace.checkout);
                self.gate.redactor().add_values(process::secret_variables());
            }
            finished.stdout = self.gate.redactor().mask_values(&finished.stdout);
            finished.stderr = self.gate.redactor().mask_values(&finished.stderr);
            if sandbox.is_some() && hook.project.is_none() {
                finished.notes = vec!["Your own hooks run in the sandbox until you trust this repository with `brass-agent trust`.".to_owned()];
            }
            Ok((finished, Observation::Done))
        })
    }
}

/// The folders in which people keep their hooks, and the files that this one names.
fn scripts_of(hook: &Hook, folders: &Folders) -> Vec<PathBuf> {
    let words = shlex::split(&hook.command)
        .unwrap_or_default()
        .into_iter()
        .chain(hook.args.clone().unwrap_or_default());
    let in_home = |word: String| {
        let inner = ["~/", "$HOME/", "${HOME}/"]
            .iter()
            .find_map(|start| word.strip_prefix(start));
        inner.map_or(PathBuf::from(&word), |inner| folders.home.join(inner))
    };
    let is_script = |path: &PathBuf| {
        path.is_absolute()
            && path.is_file()
            && !crate::effects::secret_files::is_secret(&path.to_string_lossy())
    };
    let usual = [
        folders.claude.join("hooks"),
        folders.claude.join("scripts"),
        folders.codex.join("hooks"),
    ];
    words
        .map(in_home)
        .filter(is_script)
        .chain(usual)
        .filter_map(|path| Path::canonicalize(&path).ok())
        .collect()
}
