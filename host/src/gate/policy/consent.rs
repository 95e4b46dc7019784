//! Works out what the answer "always" covers, and keeps a conversation's consents.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::shell::acting_commands;
use crate::base::{lock, stored};
use crate::gate::protocol::action::{Action, Command};
use crate::gate::protocol::consent::Consent;
use crate::gate::protocol::exception::Exception;
use crate::gate::protocol::tool_use::ToolUse;

/// After one of these words, the next word names what is run.
const LAUNCHING_WORDS: [&str; 5] = ["run", "exec", "dlx", "x", "tool"];

/// What a person has allowed: in one conversation, and for good in its repository.
#[derive(Default)]
pub struct Consents {
    given: Mutex<Vec<GivenConsent>>,
    /// The file of those that are kept. It is read each time, since another chat may change it.
    file: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GivenConsent {
    pub consent: Consent,
    /// The rule that asked, so that allowing `git push *` does not silence a separate rule about
    /// `git push --force`.
    ask_rule: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    consents: Vec<GivenConsent>,
}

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

    fn parts(&self, ask_rule: &Option<String>) -> Vec<GivenConsent> {
        let parts = match self {
            Self::Commands(all) => all
                .iter()
                .map(|one| Self::Commands(vec![one.clone()]))
                .collect(),
            whole => vec![whole.clone()],
        };
        let with_rule = |consent| GivenConsent {
            consent,
            ask_rule: ask_rule.clone(),
        };
        parts.into_iter().map(with_rule).collect()
    }
}

impl Consents {
    pub fn kept_in(file: PathBuf) -> Self {
        Self {
            given: Mutex::default(),
            file: Some(file),
        }
    }

    /// Each consent, and whether it is kept for the repository.
    pub fn list(&self) -> Result<Vec<(GivenConsent, bool)>> {
        let (kept, mut given) = (self.kept()?, lock(&self.given).clone());
        given.retain(|it| !kept.contains(it));
        let kept = kept.into_iter().map(|it| (it, true));
        Ok(kept
            .chain(given.into_iter().map(|it| (it, false)))
            .collect())
    }

    pub fn remove(&self, unwanted: &GivenConsent) -> Result<()> {
        lock(&self.given).retain(|it| it != unwanted);
        self.change_kept(|kept| kept.retain(|it| it != unwanted))
    }

    pub(in crate::gate) fn add(&self, consent: &Consent, ask_rule: &Option<String>) {
        add_new(&mut lock(&self.given), consent.parts(ask_rule));
    }

    pub(in crate::gate) fn keep(&self, consent: &Consent, ask_rule: &Option<String>) -> Result<()> {
        self.change_kept(|kept| add_new(kept, consent.parts(ask_rule)))
    }

    /// A file that cannot be read allows nothing.
    pub(in crate::gate) fn cover(&self, consent: &Consent, ask_rule: &Option<String>) -> bool {
        let (given, kept) = (lock(&self.given), self.kept().unwrap_or_default());
        (consent.parts(ask_rule).iter()).all(|part| given.contains(part) || kept.contains(part))
    }

    fn kept(&self) -> Result<Vec<GivenConsent>> {
        let loaded = self.file.as_deref().map(stored::load::<Kept>).transpose()?;
        Ok(loaded.flatten().unwrap_or_default().consents)
    }

    fn change_kept(&self, change: impl FnOnce(&mut Vec<GivenConsent>)) -> Result<()> {
        let mut consents = self.kept()?;
        change(&mut consents);
        (self.file.as_ref()).map_or(Ok(()), |file| stored::save(file, &Kept { consents }))
    }
}

fn add_new(all: &mut Vec<GivenConsent>, mut parts: Vec<GivenConsent>) {
    parts.retain(|part| !all.contains(part));
    all.append(&mut parts);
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
