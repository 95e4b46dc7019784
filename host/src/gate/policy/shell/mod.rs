//! The ruling on a model's shell text.
//!
//! `script` finds every simple command in the text, and whatever else in it can have an effect. Each
//! command then meets the user's rules, and the defaults: `checkers` and `readers`, whose arguments
//! `operands` keeps within the repository. The strictest ruling holds. Rules only decide what is
//! tried: what a command can reach is up to the sandbox.

pub mod acting;
mod checkers;
mod operands;
mod parsing;
pub mod programs;
mod readers;
mod script;
pub mod secrets;
#[cfg(test)]
mod tests;

pub use acting::acting_commands;

use super::evaluation::Evaluation;
use super::pattern::{Star, catches, matches};
use crate::config::{Decision, Mode, ShellRules};
use crate::effects::tree::files::FileError;
use crate::gate::protocol::action::ShellScope;
use operands::Operands;
use script::{Script, SimpleCommand};

pub struct Judge<'a> {
    pub mode: Mode,
    pub rules: &'a ShellRules,
    pub defaults: &'a [String],
    /// The checks that the user typed.
    pub typed: &'a [Vec<String>],
    pub scope: &'a ShellScope,
}

/// The reason why the rules do not cover a script.
struct NotCovered {
    why: String,
    is_only_unlisted: bool,
}

impl From<String> for NotCovered {
    fn from(why: String) -> Self {
        Self {
            why,
            is_only_unlisted: false,
        }
    }
}

pub fn denying_rule<'a>(text: &str, deny: &'a [String]) -> Option<&'a String> {
    let readings = readings(text, &Script::read(text));
    deny.iter()
        .find(|pattern| readings.iter().any(|argv| catches(pattern, argv)))
}

/// Whether a deny rule with this pattern would stop the text, or could not tell.
pub fn command_matches(text: &str, pattern: &str) -> bool {
    denying_rule(text, &[pattern.to_owned()]).is_some() || Script::read(text).unread.is_some()
}

/// All that a deny rule is tried on.
fn readings(text: &str, script: &Script) -> Vec<Vec<String>> {
    script
        .commands
        .iter()
        .flat_map(SimpleCommand::readings)
        .chain([vec![text.to_owned()]])
        .collect()
}

impl Judge<'_> {
    pub fn judge(&self, text: &str) -> Evaluation {
        if self.mode == Mode::ReadOnly {
            return Evaluation::new(Decision::Deny, "read-only mode runs no command");
        }
        let script = Script::read(text);
        let readings = readings(text, &script);
        let catches = |pattern: &str| readings.iter().any(|argv| catches(pattern, argv));
        if let Some(pattern) = self.rules.deny.iter().find(|pattern| catches(pattern)) {
            return Evaluation::denied_by(pattern);
        }
        if let Some(why) = script
            .unread
            .as_ref()
            .filter(|_| !self.rules.deny.is_empty())
        {
            let rule = format!("{why}, so permissions.shell.deny cannot be applied to it.");
            return Evaluation::new(Decision::Deny, rule);
        }
        if let Some(path) = secrets::named_file(&script, &self.scope.files) {
            let is_hidden = self.scope.files.rules.hides_files()
                && !crate::effects::secret_files::is_secret(&path);
            let why = if is_hidden {
                FileError::Hidden.to_string()
            } else {
                "may hold secrets".to_owned()
            };
            let rule = format!(
                "{path} {why}, so no command may name it. The project's own programs can read it."
            );
            return Evaluation::new(Decision::Deny, rule);
        }
        let evaluation = match self.permit(&script) {
            Ok(evaluation) => evaluation,
            Err(NotCovered {
                why,
                is_only_unlisted,
            }) => Evaluation {
                is_only_unlisted,
                ..self.unpermitted(&why)
            },
        };
        let ask_rule = self.rules.ask.iter().find(|rule| catches(rule.pattern()));
        match ask_rule {
            Some(rule) if evaluation.decision != Decision::Deny => Evaluation::asked_by(rule),
            _ => evaluation,
        }
    }

    /// The rules that cover the whole script, or what they do not cover.
    fn permit(&self, script: &Script) -> Result<Evaluation, NotCovered> {
        if let Some(why) = &script.unread {
            return Err(why.clone().into());
        }
        if let Some(hazard) = script.hazard {
            return Err(format!("it has {hazard}, which no rule can allow").into());
        }
        let mut operands = Operands::new(&self.scope.files);
        let mut rules = Vec::new();
        for command in &script.commands {
            let rule = self.rule_for(command, &mut operands);
            rules.push(rule.map_err(|why| NotCovered {
                is_only_unlisted: why.is_empty() && script.commands.len() == 1,
                why: format!("no rule allows `{command}`{why}"),
            })?);
        }
        rules.dedup();
        Ok(Evaluation::new(Decision::Allow, rules.join("; ")))
    }

    /// The error continues the sentence that names the command.
    fn rule_for(&self, command: &SimpleCommand, operands: &mut Operands) -> Result<String, String> {
        let argv = command.argv();
        if self.typed.contains(&argv) && operands.is_in_workspace() {
            return Ok("it was given with --check".to_owned());
        }
        // Whichever rule allows a `cd`, later paths may start from its folder.
        let entered = argv
            .first()
            .is_some_and(|name| name == "cd")
            .then(|| operands.enter(&argv));
        if let Some(rule) = self.users_rule(&argv).filter(|_| self.mode.writes()) {
            return Ok(rule);
        }
        if !self.scope.trusted.inherit_defaults || !self.rules.inherit_defaults {
            return Err(String::new());
        }
        let because = |why: String| format!(": {why}");
        let argv = operands.expand(command).map_err(because)?;
        if let Some(read) = entered.or_else(|| readers::judge(&argv, operands)) {
            return read
                .map(|()| format!("`{}` only reads", argv[0]))
                .map_err(because);
        }
        let checked = checkers::judge(&argv, self.defaults, operands, self.mode.writes());
        checked.ok_or_else(String::new)?.map_err(because)
    }

    /// An `ask` rule covers a command too: the question comes later.
    fn users_rule(&self, argv: &[String]) -> Option<String> {
        let ShellRules { allow, ask, .. } = &self.scope.trusted;
        let allowed = allow
            .iter()
            .find(|it| matches(it, argv, Star::WithinArgument));
        let asked = || {
            ask.iter()
                .find(|it| matches(it.pattern(), argv, Star::AcrossArguments))
        };
        (allowed.map(|pattern| format!("permissions.shell.allow has \"{pattern}\"")))
            .or_else(|| asked().map(|rule| Evaluation::asked_by(rule).rule))
    }

    fn unpermitted(&self, why: &str) -> Evaluation {
        let has_untrusted_rules = self.rules.allow.len() > self.scope.trusted.allow.len();
        let remedy = match self.mode {
            Mode::Autonomous => return Evaluation::new(Decision::Ask, why),
            Mode::Write if has_untrusted_rules => {
                "The repository's allow rules cover a model's commands only after \
                 `brass-agent trust`, and --mode autonomous asks for the rest."
            }
            Mode::Write => {
                "Write mode runs what permissions.shell.allow lists, and --mode autonomous asks \
                 for the rest."
            }
            Mode::Propose | Mode::ReadOnly => {
                "Propose mode runs only the checks, tests and read-only commands."
            }
        };
        Evaluation::new(Decision::Deny, format!("{why}. {remedy}"))
    }
}
