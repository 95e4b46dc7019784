//! Allow, ask or deny: the verdict on each action, and the rule that decided it.

use super::Action;
use super::pattern::{Star, matches};
use crate::config::{Decision, Mode, Permissions, Question};

const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const SCRIPTS: [&str; 13] = [
    "test*",
    "typecheck",
    "type-check",
    "check-types",
    "tsc",
    "check",
    "*check*",
    "*doctor*",
    "*health*",
    "*verify*",
    "*validate*",
    "repo:check",
    "lint*",
];
const COMMANDS: [&str; 11] = [
    "npm test",
    "pnpm test",
    "yarn test",
    "cargo check",
    "cargo test",
    "cargo fmt --check",
    "cargo clippy",
    "cargo clippy *",
    "git status",
    "git diff",
    "git log",
];

pub struct Policy {
    mode: Mode,
    permissions: Permissions,
    defaults: Vec<String>,
}

/// The command patterns that were shown when a detector was added. Its commands get no others.
#[derive(Clone, Debug)]
pub struct Grant {
    pub detector: String,
    pub patterns: Vec<String>,
}

pub struct Verdict {
    pub decision: Decision,
    /// The deciding rule, and for a denial what would lift it.
    pub rule: String,
    pub question: Question,
}

impl Policy {
    /// `detector_patterns` join the default allow list.
    pub fn new(
        mode: Mode,
        permissions: &Permissions,
        detector_patterns: impl Iterator<Item = String>,
    ) -> Self {
        let scripts = MANAGERS
            .iter()
            .flat_map(|manager| SCRIPTS.map(|script| format!("{manager} run {script}")));
        let defaults = COMMANDS
            .map(str::to_owned)
            .into_iter()
            .chain(scripts)
            .chain(detector_patterns)
            .collect();
        Self {
            mode,
            permissions: permissions.clone(),
            defaults,
        }
    }

    pub fn judge(&self, action: &Action) -> Verdict {
        match action {
            Action::ReadFile { .. }
            | Action::Exists { .. }
            | Action::List { .. }
            | Action::Search { .. }
            | Action::Complete { .. }
            | Action::Finish { .. } => verdict(Decision::Allow, String::new()),
            Action::Shell { command, grant, .. } => self.judge_command(command, grant.as_ref()),
            Action::Propose { .. } if self.mode == Mode::ReadOnly => {
                verdict(Decision::Deny, "read-only mode proposes no patch")
            }
            Action::Propose { .. } => verdict(Decision::Allow, String::new()),
            Action::Apply { .. } | Action::Rollback { .. } if !self.mode.writes() => verdict(
                Decision::Deny,
                format!(
                    "{} mode writes no file. Pass --apply to allow it.",
                    self.mode
                ),
            ),
            Action::Apply { .. } | Action::Rollback { .. } => {
                let rule = &self.permissions.patch_apply;
                let text = match rule.decision() {
                    Decision::Deny => {
                        "permissions.patchApply is \"deny\". Set it to \"ask\" to allow writing."
                    }
                    Decision::Ask | Decision::Allow => "it changes files in the workspace",
                };
                Verdict {
                    question: rule.question(),
                    ..verdict(rule.decision(), text)
                }
            }
        }
    }

    pub fn judge_command(&self, argv: &[String], grant: Option<&Grant>) -> Verdict {
        let rules = &self.permissions.shell;
        let allows = |pattern: &&String| matches(pattern, argv, Star::WithinArgument);
        if self.mode == Mode::ReadOnly {
            return verdict(Decision::Deny, "read-only mode runs no command");
        }
        if let Some(pattern) = rules
            .deny
            .iter()
            .find(|pattern| matches(pattern, argv, Star::AcrossArguments))
        {
            return verdict(
                Decision::Deny,
                format!("permissions.shell.deny has \"{pattern}\". Remove that rule to allow it."),
            );
        }
        if let Some(rule) = rules
            .ask
            .iter()
            .find(|rule| matches(rule.pattern(), argv, Star::AcrossArguments))
        {
            let text = format!("permissions.shell.ask has \"{}\"", rule.pattern());
            return Verdict {
                question: rule.question(),
                ..verdict(Decision::Ask, text)
            };
        }
        if let Some(pattern) = rules.allow.iter().find(allows) {
            return verdict(
                Decision::Allow,
                format!("permissions.shell.allow has \"{pattern}\""),
            );
        }
        let fix = || {
            format!(
                "To allow it, add {} to permissions.shell.allow.",
                serde_json::json!(argv.join(" "))
            )
        };
        if let Some(grant) =
            grant.filter(|grant| !grant.patterns.iter().any(|pattern| allows(&pattern)))
        {
            return verdict(
                Decision::Deny,
                format!(
                    "it is not among the commands that the detector {} declared. {}",
                    grant.detector,
                    fix()
                ),
            );
        }
        match self
            .defaults
            .iter()
            .filter(|_| rules.inherit_defaults)
            .find(allows)
        {
            Some(pattern) => verdict(
                Decision::Allow,
                format!("the default allow list has \"{pattern}\""),
            ),
            None if self.mode == Mode::Autonomous => verdict(
                Decision::Ask,
                "no rule matches it, and the mode is autonomous",
            ),
            None => verdict(Decision::Deny, format!("no rule allows it. {}", fix())),
        }
    }
}

fn verdict(decision: Decision, rule: impl Into<String>) -> Verdict {
    Verdict {
        decision,
        rule: rule.into(),
        question: Question::default(),
    }
}
