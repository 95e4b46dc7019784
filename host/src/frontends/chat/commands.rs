//! The commands that begin with a slash.

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use strum::{EnumMessage, VariantArray};

use super::Chat;
use crate::base::Cancel;
use crate::config::{Mode, ModelChoice};
use crate::frontends::cli::commands::undo;
use crate::frontends::view;
use crate::session::UndoDirection;

const KEYS: &str = "\
@path sends a file along, and Tab completes it.
Alt-Enter, or \\ before Enter, starts a new line.
Ctrl-C ends a turn and keeps the files as they are.";

/// Each doc comment is a line of `/help`, and each message names the words that may follow.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString, EnumMessage, VariantArray)]
#[strum(serialize_all = "lowercase", prefix = "/")]
pub enum Slash {
    /// Take back the last change
    Undo,
    /// Bring back what /undo took
    Redo,
    /// Show this chat's changes
    Diff,
    /// Run the checks
    Check,
    /// Commit this chat's changes
    #[strum(message = "[NEW-BRANCH]")]
    Commit,
    /// Show or set the mode
    #[strum(message = "[MODE]")]
    Mode,
    /// Show or set the model
    #[strum(message = "[PROVIDER] [NAME]")]
    Model,
    /// Shorten what the model is sent
    Compact,
    /// Start a new conversation
    Clear,
    /// Show the tokens and the cost
    Cost,
    /// Show this list
    Help,
    /// Leave, as Ctrl-D does
    Exit,
}

impl Slash {
    /// `None` for a message, which may begin with a path such as `/etc/hosts`.
    pub fn parse(line: &str) -> Option<Result<(Self, Vec<&str>)>> {
        let mut words = line.split_whitespace();
        let name = words.next()?.strip_prefix('/')?;
        if !name.chars().all(char::is_alphabetic) {
            return None;
        }
        let command = name.parse::<Self>().map_err(|_| {
            let distance =
                |known: &&Self| strsim::damerau_levenshtein(&known.to_string()[1..], name);
            let near = Self::VARIANTS.iter().filter(|known| distance(known) <= 2);
            match near.min_by_key(distance) {
                Some(known) => anyhow!("there is no /{name}. Did you mean {known}?"),
                None => anyhow!("there is no /{name}. /help lists the commands."),
            }
        });
        Some(command.and_then(|command| {
            let words: Vec<_> = words.collect();
            let most = command.usage().split(' ').count() - 1;
            ensure!(
                words.len() <= most,
                "too many words. Type: {}",
                command.usage()
            );
            Ok((command, words))
        }))
    }

    fn usage(self) -> String {
        match self.get_message() {
            Some(words) => format!("{self} {words}"),
            None => self.to_string(),
        }
    }
}

impl Chat<'_> {
    pub(super) fn obey(&mut self, command: Slash, words: &[&str], cancel: &Cancel) -> Result<()> {
        match command {
            Slash::Undo => drop(undo::run_with_hint(self.cli, UndoDirection::Undo, "/redo")?),
            Slash::Redo => drop(undo::run(self.cli, UndoDirection::Redo)?),
            Slash::Diff => match self.session.net_patch()? {
                Some(patch) => view::say_patch(&patch),
                None => view::say("This conversation has no change in the files."),
            },
            Slash::Check => drop(self.session.check(self.screen(), cancel.clone())?),
            Slash::Commit => {
                let (branch, console) = (words.first().copied(), self.cli.side_console());
                view::say_wrapped(&self.session.commit_changes(branch, console)?);
            }
            Slash::Mode => self.mode(words.first().copied())?,
            Slash::Model => self.choose_model(words)?,
            Slash::Compact => {
                let result = self
                    .session
                    .compact(&self.template, self.screen(), cancel.clone())?;
                view::note(&format!("\n{result}"));
            }
            Slash::Clear => {
                self.session.start_anew();
                view::say_wrapped("This is a new conversation. The files are as they were.");
            }
            Slash::Cost => {
                let usage = self.session.transcript().usage().describe();
                view::say_wrapped(usage.as_deref().unwrap_or("No model was asked yet."));
            }
            Slash::Help => help(),
            Slash::Exit => {}
        }
        Ok(())
    }

    fn mode(&mut self, name: Option<&str>) -> Result<()> {
        if let Some(name) = name {
            let mode = Mode::from_str(name, true).ok();
            let hint = "the modes are read-only, propose, write and autonomous.";
            self.session.set_mode(mode.context(hint)?);
        }
        view::say_wrapped(&crate::frontends::chat::screen::describe_mode(
            self.session.mode(),
        ));
        Ok(())
    }

    /// One word is a model of the provider in use.
    fn choose_model(&mut self, words: &[&str]) -> Result<()> {
        if let [provider @ .., model] = words {
            let provider = provider.first().map(|name| (*name).to_owned());
            self.session.set_model(ModelChoice {
                provider: provider.or_else(|| self.session.setup.options.model.provider.clone()),
                model: Some((*model).to_owned()),
            })?;
        }
        view::say_wrapped(&format!("The model is {}.", self.model()?));
        Ok(())
    }
}

fn help() {
    for command in Slash::VARIANTS {
        let purpose = command.get_documentation().unwrap_or_default();
        view::say(&format!("{:26}{purpose}", command.usage()));
    }
    view::say(&format!("\n{KEYS}"));
}
