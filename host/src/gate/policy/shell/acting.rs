//! The commands of a shell text that a person's "always" has to cover.

use super::operands::Operands;
use super::script::{Script, SimpleCommand};
use super::{ShellScope, readers};

/// The commands other than those that only read the repository. Returns `None` if something else in
/// the text can have an effect too.
pub fn acting_commands(text: &str, scope: &ShellScope) -> Option<Vec<Vec<String>>> {
    let script = Script::read(text);
    let is_whole = script.unread.is_none() && script.hazard.is_none();
    is_whole.then(|| acting(&script, scope).map(SimpleCommand::argv).collect())
}

/// Whether one of the commands that do more than read is git, or passes its arguments on to git.
pub fn changes_git(text: &str, scope: &ShellScope) -> bool {
    let is_git = |argv: &Vec<String>| argv.first().is_some_and(|program| program == "git");
    acting(&Script::read(text), scope).any(|command| command.readings().iter().any(is_git))
}

/// Whether the text starts something with `&` and does not wait for it.
pub fn leaves_something_running(text: &str) -> bool {
    let is_wait = |command: &SimpleCommand| {
        command
            .argv()
            .first()
            .is_some_and(|it| it == "wait" || it == "kill")
    };
    let script = text.contains('&').then(|| Script::read(text));
    script.is_some_and(|script| script.has_background_job && !script.commands.iter().any(is_wait))
}

fn acting<'a>(
    script: &'a Script,
    scope: &'a ShellScope,
) -> impl Iterator<Item = &'a SimpleCommand> {
    let mut operands = Operands::new(&scope.files);
    let acts = move |command: &&SimpleCommand| {
        let argv = command.argv();
        let read = match argv.first() {
            Some(name) if name == "cd" => Some(operands.enter(&argv)),
            _ => (operands.expand(command).ok()).and_then(|argv| readers::judge(&argv, &operands)),
        };
        !matches!(read, Some(Ok(())))
    };
    script.commands.iter().filter(acts)
}
