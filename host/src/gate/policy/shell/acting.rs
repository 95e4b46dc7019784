//! The commands of a shell text that a person's "always" has to cover.

use super::operands::Operands;
use super::script::{Script, SimpleCommand};
use super::{ShellScope, readers};

/// The commands other than those that only read the repository. Returns `None` if something else in
/// the text can have an effect too.
pub fn acting_commands(text: &str, scope: &ShellScope) -> Option<Vec<Vec<String>>> {
    let script = Script::read(text);
    let mut operands = Operands::new(&scope.files);
    let acts = |command: &&SimpleCommand| {
        let argv = command.argv();
        let read = match argv.first() {
            Some(name) if name == "cd" => Some(operands.enter(&argv)),
            _ => (operands.expand(command).ok())
                .and_then(|argv| readers::judge(&argv, &operands, scope.hides_secrets)),
        };
        !matches!(read, Some(Ok(())))
    };
    let acting = script.commands.iter().filter(acts).map(SimpleCommand::argv);
    (script.unread.is_none() && script.hazard.is_none()).then(|| acting.collect())
}
