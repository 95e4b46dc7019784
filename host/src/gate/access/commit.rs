//! Commits a change to git, and runs the repository's filters and hooks for that.

use std::path::Path;

use anyhow::{Context, Result};

use super::run::RunAccess;
use crate::base::lock;
use crate::effects::commit::{PreparedCommit, RepositoryPrograms};
use crate::effects::platform::Observer;
use crate::effects::process::{CommandNeeds, CommandSpec, ProcessOutput, Sandbox};
use crate::effects::tree::Author;
use crate::gate::Gate;
use crate::gate::protocol::action::{Action, Observation};
use crate::gate::protocol::event::EventKind;
use crate::gate::protocol::fault::{Fault, FaultKind};

impl Gate {
    /// Returns the new commit's id. With `is_shown`, a person who is there sees the message first.
    pub fn commit(
        &self,
        commit: PreparedCommit,
        message: &str,
        branch: Option<&str>,
        is_shown: bool,
    ) -> Result<String, Fault> {
        let shown_message = (is_shown && self.has_person()).then(|| message.to_owned());
        self.perform(Action::Commit { shown_message }, |_| {
            match commit.finish(message, branch) {
                Ok(id) => Ok((id, Observation::Done)),
                Err(error) => Err(FaultKind::Stopped.because(format!("{error:#}"))),
            }
        })
    }
}

impl RepositoryPrograms for RunAccess {
    fn filter(&self, argv: &[&str], variable: (&str, &Path)) -> Result<ProcessOutput> {
        self.rules
            .sandbox
            .as_ref()
            .context("a filter runs only in the sandbox, which is switched off")?;
        self.run_git(argv, variable, None)
    }

    /// What a hook changes is a run of its own in the journal, since the turn has ended.
    fn hook(&self, event: &str, argv: &[&str], index: &Path) -> Result<ProcessOutput> {
        self.gate
            .send(EventKind::Notice(format!("running the {event} hook")));
        let mut tree = lock(&self.tree);
        tree.begin(&format!("the {event} hook"), false)?;
        let ran = tree.watch(self.watch(Author::Run), |observer| {
            self.run_git(argv, ("GIT_INDEX_FILE", index), observer)
        });
        tree.end("applied")?;
        let mut ran = ran??;
        self.read_secret_files(&self.files.workspace().checkout);
        for text in [&mut ran.stdout, &mut ran.stderr] {
            *text = self.gate.redactor().mask_values(text);
        }
        Ok(ran)
    }
}

impl RunAccess {
    /// Git LFS keeps a file's content in `.git`, and hooks such as lint-staged make a stash.
    fn run_git(
        &self,
        argv: &[&str],
        (name, value): (&str, &Path),
        observer: Option<Observer>,
    ) -> Result<ProcessOutput> {
        self.require_confinement()?;
        let sandbox = self.rules.sandbox.clone().map(|it| Sandbox {
            may_write_git: true,
            ..it
        });
        let variable = (name.to_owned(), value.to_string_lossy().into_owned());
        let argv = Vec::from_iter(argv.iter().map(|word| (*word).to_owned()));
        let needs = CommandNeeds::default();
        let command = CommandSpec {
            sandbox: sandbox.as_ref(),
            extra_env: &[&self.rules.extra_env[..], &[variable]].concat(),
            observer,
            ask_about_host: self.ask_about_host(),
            on_secrets: &|secrets| self.gate.redactor().add_values(secrets),
            ..self.command_spec(&argv, &needs)
        };
        Ok(self.rules.launcher.run(&command, &mut |_| {}, None)?)
    }
}
