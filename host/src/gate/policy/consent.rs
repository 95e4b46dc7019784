//! Works out what the answer "always" covers, and keeps a conversation's consents.

use std::sync::Mutex;

use super::shell::acting_commands;
use crate::base::lock;
use crate::gate::protocol::action::{Action, Command};
use crate::gate::protocol::consent::Consent;
use crate::gate::protocol::exception::Exception;
use crate::gate::protocol::tool_use::ToolUse;

/// After one of these words, the next word names what is run.
const LAUNCHING_WORDS: [&str; 5] = ["run", "exec", "dlx", "x", "tool"];

/// The consents, each with the rule that asked, so that allowing `git push *` does not silence a
/// separate rule about `git push --force`.
#[derive(Default)]
pub struct Consents(Mutex<Vec<(Consent, Option<String>)>>);

impl Consent {
    pub(in crate::gate) fn of(action: &Action) -> Option<Self> {
        match action {
            Action::Apply(_) => Some(Self::Edits),
            Action::Run(command) => Some(Self::of_command(command)),
            Action::Tool(ToolUse::Call { tool, .. }) => Some(Self::Tool(tool.offered.clone())),
            Action::Exception(Exception::Host(host)) => Some(Self::Host(host.clone())),
            Action::Exception(Exception::Unconfined) => Some(Self::Unconfined),
            _ => None,
        }
    }

    fn of_command(command: &Command) -> Self {
        let Some((text, scope)) = command.shell_text().zip(command.shell.as_ref()) else {
            return Self::Commands(vec![pattern(&command.argv)]);
        };
        let acting = acting_commands(text, scope).unwrap_or_default();
        let mut patterns: Vec<_> = acting.iter().map(|argv| pattern(argv)).collect();
        patterns.dedup();
        if patterns.is_empty() {
            Self::Text(text.to_owned())
        } else {
            Self::Commands(patterns)
        }
    }

    fn parts(&self) -> Vec<Self> {
        match self {
            Self::Commands(all) => all
                .iter()
                .map(|one| Self::Commands(vec![one.clone()]))
                .collect(),
            whole => vec![whole.clone()],
        }
    }
}

impl Consents {
    pub(in crate::gate) fn add(&self, consent: &Consent, ask_rule: &Option<String>) {
        let with_rule = |part| (part, ask_rule.clone());
        lock(&self.0).extend(consent.parts().into_iter().map(with_rule));
    }

    pub(in crate::gate) fn cover(&self, consent: &Consent, ask_rule: &Option<String>) -> bool {
        let given = lock(&self.0);
        (consent.parts().into_iter()).all(|part| given.contains(&(part, ask_rule.clone())))
    }
}

/// The pattern is the program, its subcommand and `*`. With an option in the subcommand's place, as
/// in `sh -c` or `rm -rf`, the words that follow may mean anything, so all of them are part of the
/// pattern.
fn pattern(argv: &[String]) -> String {
    let quoted = |words: &[String]| {
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| format!("{words:?}"))
    };
    let is_launch = (argv.get(1)).is_some_and(|word| LAUNCHING_WORDS.contains(&word.as_str()));
    let is_plain = |word: &String| !word.starts_with('-') && !word.contains('=');
    match argv.get(..2 + usize::from(is_launch)) {
        Some(start) if start.iter().all(is_plain) => format!("{} *", quoted(start)),
        _ => quoted(argv),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_open_only_after_a_subcommand() {
        for (line, expected) in [
            ("npm install left-pad", "npm install *"),
            ("npm run build -- --watch", "npm run build *"),
            ("npm run", "npm run"),
            ("make", "make"),
            ("rm -rf build", "rm -rf build"),
            ("rm -f '*'", "rm -f '*'"),
            ("sh -c 'echo hi'", "sh -c 'echo hi'"),
        ] {
            assert_eq!(pattern(&shlex::split(line).unwrap()), expected);
        }
    }
}
