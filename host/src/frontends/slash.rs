//! The commands that begin with a slash, in a chat or an editor.

use anyhow::{Result, anyhow, ensure};
use strum::{EnumMessage, VariantArray};

use crate::session::{Prompt, SessionCommand, UndoDirection};

/// Each doc comment is a line of `/help`, and each message names the words that may follow.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString, EnumMessage, VariantArray)]
#[strum(serialize_all = "lowercase", prefix = "/")]
pub enum Slash {
    /// Take back the last change
    Undo,
    /// Bring back what /undo took
    Redo,
    /// Go back some turns, with their files
    #[strum(message = "[N]")]
    Rewind,
    /// Keep or drop each part of the change
    Review,
    /// Show this chat's changes
    Diff,
    /// Run the checks
    Check,
    /// Decide when changes are checked
    #[strum(message = "[off|on|now]")]
    Checks,
    /// Commit this chat's changes
    #[strum(message = "[NEW-BRANCH] [-m TEXT]")]
    Commit,
    /// Show or set the mode
    #[strum(message = "[MODE]")]
    Mode,
    /// List the models, or set one
    #[strum(message = "[PROVIDER] [NAME]")]
    Model,
    /// Show or stop the jobs
    #[strum(message = "[stop] [N]")]
    Jobs,
    /// List or remove what you allowed
    #[strum(message = "[remove] [N]")]
    Permissions,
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
    pub fn is_name(name: &str) -> bool {
        name.parse::<Self>().is_ok()
    }

    /// Returns `None` for a message, which may begin with a path such as `/etc/hosts`.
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
            let mut words: Vec<_> = words.collect();
            let mut most = command.usage().matches('[').count();
            if command == Self::Commit {
                // The message is the rest of the line, as it was typed.
                let flag = words.iter().position(|word| *word == "-m");
                let start = flag.map(|at| words[at].as_ptr().addr() - line.as_ptr().addr());
                words.truncate(flag.unwrap_or(words.len()));
                words.extend(start.map(|start| line[start..].trim_end()));
                ensure!(
                    words.last() != Some(&"-m"),
                    "-m needs a message. Type: {}",
                    command.usage()
                );
                most -= usize::from(flag.is_none());
            }
            ensure!(
                words.len() <= most,
                "too many words. Type: {}",
                command.usage()
            );
            let is_number = |word: &str| word.parse::<usize>().is_ok();
            let fits = match (command, &words[..]) {
                (Self::Checks, [word]) => ["off", "on", "now"].contains(word),
                (Self::Rewind, [count]) => is_number(count),
                (Self::Jobs, ["stop", number]) | (Self::Permissions, ["remove", number]) => {
                    is_number(number)
                }
                (Self::Jobs, ["stop"]) => true,
                (Self::Jobs | Self::Permissions, [_, ..]) => false,
                _ => true,
            };
            ensure!(fits, "type: {}", command.usage());
            Ok((command, words))
        }))
    }

    /// Returns `None` for a command that the front end carries out itself. `template` has the flags'
    /// choices.
    pub fn for_session(self, words: &[&str], template: &Prompt) -> Option<SessionCommand> {
        Some(match self {
            Self::Undo => SessionCommand::Undo(UndoDirection::Undo),
            Self::Redo => SessionCommand::Undo(UndoDirection::Redo),
            Self::Diff => SessionCommand::Diff,
            Self::Check => SessionCommand::Check,
            Self::Checks if words == ["now"] => SessionCommand::Judge(Box::new(template.clone())),
            Self::Checks => SessionCommand::SetChecks(words.first().map(|word| *word == "on")),
            Self::Commit => {
                let (text, name): (Vec<&str>, Vec<&str>) = words
                    .iter()
                    .partition(|it| it.starts_with("-m") && it.contains(char::is_whitespace));
                let message = text.first().map(|text| text[2..].trim());
                let unquoted = |quote| message?.strip_prefix(quote)?.strip_suffix(quote);
                SessionCommand::Commit {
                    new_branch: name.first().map(|name| (*name).to_owned()),
                    message: unquoted('"')
                        .or(unquoted('\''))
                        .or(message)
                        .map(str::to_owned),
                }
            }
            Self::Compact => SessionCommand::Compact(Box::new(template.clone())),
            Self::Clear => SessionCommand::Clear,
            Self::Review => SessionCommand::Review,
            Self::Permissions => {
                SessionCommand::Permissions(words.get(1).and_then(|it| it.parse().ok()))
            }
            Self::Rewind
            | Self::Jobs
            | Self::Mode
            | Self::Model
            | Self::Cost
            | Self::Help
            | Self::Exit => return None,
        })
    }

    pub fn usage(self) -> String {
        match self.get_message() {
            Some(words) => format!("{self} {words}"),
            None => self.to_string(),
        }
    }
}
