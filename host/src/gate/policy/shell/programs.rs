//! The programs that a command starts, as far as its text shows.

use super::acting::acting_commands;
use super::script::{Script, SimpleCommand, base_name};
use crate::gate::protocol::action::{Command, ShellScope};
use crate::stacks;

pub struct Programs {
    pub names: Vec<String>,
    /// Whether all that the command does, apart from reading, is to install packages.
    pub only_install: bool,
    /// Whether a model's command could print a file that a rule hides, without naming it.
    pub searches_files: bool,
}

impl Programs {
    pub fn of(command: &Command) -> Self {
        let (started, acting) = match command.shell_text().zip(command.shell.as_ref()) {
            Some((text, scope)) => (
                Script::read(text)
                    .commands
                    .iter()
                    .flat_map(SimpleCommand::readings)
                    .collect(),
                acting_commands(text, scope).unwrap_or_default(),
            ),
            None => (vec![command.argv.clone()], vec![command.argv.clone()]),
        };
        // In `python -m pip`, the module is the program.
        let named = started.iter().flat_map(|argv| {
            argv.first()
                .into_iter()
                .chain(argv.get(2).filter(|_| argv[1] == "-m"))
        });
        Self {
            names: named.map(|name| base_name(name).to_owned()).collect(),
            searches_files: command
                .shell_text()
                .zip(command.shell.as_ref())
                .is_some_and(|(text, scope)| {
                    scope.files.rules.hides_files() && searches(text, scope)
                }),
            only_install: !acting.is_empty() && acting.iter().all(|argv| is_install(argv)),
        }
    }
}

fn searches(text: &str, scope: &ShellScope) -> bool {
    let is_search = |argv: &Vec<String>| {
        let is_recursive = argv.iter().any(|word| {
            word == "--recursive"
                || (word.starts_with('-') && !word.starts_with("--") && word.contains(['r', 'R']))
        });
        match argv.first().map(|name| base_name(name)) {
            Some("grep" | "egrep" | "fgrep" | "diff") => is_recursive,
            Some("git") => argv.iter().any(|word| word == "grep"),
            name => matches!(name, Some("rg" | "ag" | "ack" | "find" | "xargs")),
        }
    };
    acting_commands(text, scope).is_some_and(|acting| acting.is_empty())
        || Script::read(text)
            .commands
            .iter()
            .flat_map(SimpleCommand::readings)
            .any(|argv| is_search(&argv))
}

fn is_install(argv: &[String]) -> bool {
    let mut words = Vec::from_iter(
        argv.iter()
            .map(String::as_str)
            .filter(|it| *it == "-m" || !it.starts_with('-')),
    );
    let Some(program) = words.first_mut() else {
        return false;
    };
    *program = base_name(program);
    let fits = |pattern: &&str| {
        let pattern = Vec::from_iter(pattern.split(' '));
        // A build tool takes any number of tasks, each of which must be an install.
        let is_whole =
            !pattern.iter().any(|it| it.starts_with("dependenc")) || words.len() == pattern.len();
        let is_word = |(wanted, word): (&&str, &&str)| {
            wanted
                .strip_suffix('*')
                .map_or(wanted == word, |it| word.starts_with(it))
        };
        is_whole && words.len() >= pattern.len() && pattern.iter().zip(&words).all(is_word)
    };
    words == ["yarn"] || stacks::each(|it| it.access.install_commands).any(fits)
}
