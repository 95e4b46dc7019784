//! The commands of a shell text that a person's "always" has to cover.

use super::operands::Operands;
use super::script::{Script, Simple};
use super::{ShellScope, readers};

/// All but those that only read the repository. `None` if something else in the text can act too.
pub fn acting_commands(text: &str, scope: &ShellScope) -> Option<Vec<Vec<String>>> {
    let script = Script::read(text);
    let mut operands = Operands::new(&scope.files);
    let acts = |command: &&Simple| {
        let argv = command.argv();
        let read = match argv.first() {
            Some(name) if name == "cd" => Some(operands.enter(&argv)),
            _ => (operands.expand(command).ok())
                .and_then(|argv| readers::judge(&argv, &operands, scope.hides_secrets)),
        };
        !matches!(read, Some(Ok(())))
    };
    let acting = script.commands.iter().filter(acts).map(Simple::argv);
    (script.unread.is_none() && script.hazard.is_none()).then(|| acting.collect())
}
