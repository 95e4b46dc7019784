//! Carries out the chat's slash commands.

use anyhow::{Context, Result};
use clap::ValueEnum;
use strum::{EnumMessage, VariantArray};

use super::Chat;
use super::screen::ChatScreen;
use crate::base::Cancel;
use crate::config::{Mode, ModelChoice};
use crate::frontends::slash::Slash;
use crate::frontends::view::{self, undo};
use crate::session::{CommandOutput, Setting};

const KEYS: &str = "\
@path sends a file along, and Tab completes it.
Alt-Enter, or \\ before Enter, starts a new line.
A line that you send during a turn reaches the model at its next step.
Ctrl-C ends a turn and keeps the files as they are.";

impl Chat<'_> {
    pub(super) fn run_command(
        &self,
        command: Slash,
        words: &[&str],
        cancel: &Cancel,
    ) -> Result<()> {
        if let Some(request) = command.for_session(words, &self.template) {
            let running = self.session.command(request, cancel.clone());
            return show(running.wait(&ChatScreen::new(self.cli))?);
        }
        match command {
            Slash::Mode => self.mode(words.first().copied())?,
            Slash::Model => self.choose_model(words)?,
            Slash::Cost => {
                let usage = self.session.status().usage.describe();
                view::say_wrapped(usage.as_deref().unwrap_or("No model was asked yet."));
            }
            _ => help(),
        }
        Ok(())
    }

    fn mode(&self, name: Option<&str>) -> Result<()> {
        if let Some(name) = name {
            let mode = Mode::from_str(name, true).ok();
            let hint = "the modes are read-only, propose, write and autonomous.";
            self.session.set(Setting::Mode(mode.context(hint)?))?;
        }
        view::say_wrapped(&view::describe_mode(self.session.status().mode));
        Ok(())
    }

    /// A single word names a model of the provider in use.
    fn choose_model(&self, words: &[&str]) -> Result<()> {
        if let [provider @ .., model] = words {
            let provider = provider.first().map(|name| (*name).to_owned());
            self.session.set(Setting::Model(ModelChoice {
                provider: provider.or_else(|| self.session.status().model.provider),
                model: Some((*model).to_owned()),
                ..self.session.status().model
            }))?;
        }
        view::say_wrapped(&format!("The model is {}.", self.model()?));
        Ok(())
    }
}

fn show(output: CommandOutput) -> Result<()> {
    match output {
        CommandOutput::Text(text) => view::say_wrapped(&text),
        CommandOutput::Patch(patch) => view::say_patch(&patch),
        // Each check was shown as it ran.
        CommandOutput::Checks(_) => {}
        CommandOutput::Undo(report) => {
            undo::print(&undo::describe_result(&report, "/redo"));
            report.restored?;
        }
    }
    Ok(())
}

fn help() {
    for command in Slash::VARIANTS {
        let purpose = command.get_documentation().unwrap_or_default();
        view::say(&format!("{:32}{purpose}", command.usage()));
    }
    view::say(&format!("\n{KEYS}"));
}
