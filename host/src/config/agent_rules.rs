//! Turns a permission rule of Claude Code's, such as `Bash(npm test:*)`, into rules of our own.

use serde::Deserialize;
use serde_json::json;

use super::permissions::{Decision, Permissions};

#[derive(Clone)]
pub struct Rule {
    pub tool: String,
    /// What stands in the brackets, unless that is everything.
    pub subject: Option<String>,
}

/// The section of `permissions` that a rule goes to, and its patterns there.
type Translated = (&'static str, Vec<String>);

impl Rule {
    pub fn parse(text: &str) -> Option<Self> {
        let (tool, subject) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')')?.trim())),
            None => (text.trim(), None),
        };
        let is_name = !tool.is_empty()
            && tool
                .chars()
                .all(|it| it.is_alphanumeric() || "_-*".contains(it));
        let subject = subject
            .filter(|it| !["", "*", ":*", "*:*"].contains(it))
            .map(|it| it.replace("\\(", "(").replace("\\)", ")"));
        is_name.then(|| Self {
            tool: tool.to_owned(),
            subject,
        })
    }

    /// The pattern for a command.
    pub fn command(&self) -> String {
        let pattern = self.subject.as_deref().unwrap_or("*");
        pattern
            .strip_suffix(":*")
            .map_or(pattern.to_owned(), |start| format!("{start} *"))
    }

    /// The pattern for a path. `folder` is that of the settings, from the top of the repository.
    pub fn path(&self, folder: &str) -> String {
        let pattern = self
            .subject
            .as_deref()
            .unwrap_or("**")
            .trim_start_matches("./");
        match pattern.trim_end_matches('/').contains('/') {
            _ if pattern.starts_with("//") || pattern.starts_with("~/") => pattern.to_owned(),
            true => format!("{folder}/{}", pattern.trim_start_matches('/')),
            false if folder.is_empty() => pattern.to_owned(),
            false => format!("{folder}/**/{pattern}"),
        }
    }

    /// Returns `None` for a rule that cannot be followed. One without patterns holds anyway.
    pub(super) fn translate(&self, decision: Decision, folder: &str) -> Option<Translated> {
        let allows = decision == Decision::Allow;
        let (section, patterns) = match (self.tool.as_str(), self.subject.as_deref()) {
            ("Bash", _) => {
                let bare = self
                    .command()
                    .strip_suffix(" *")
                    .filter(|_| allows)
                    .map(str::to_owned);
                ("shell", bare.into_iter().chain([self.command()]).collect())
            }
            (_, Some(subject)) if subject.starts_with('!') => return None,
            ("Read" | "Grep" | "Glob" | "LS" | "TodoWrite" | "Skill" | "Task" | "Agent", _)
                if allows =>
            {
                ("read", Vec::new())
            }
            ("Read", _) | ("Grep" | "Glob", Some(_)) => ("read", vec![self.path(folder)]),
            ("Edit" | "Write" | "MultiEdit", _) | ("NotebookEdit", Some(_)) => {
                ("edit", vec![self.path(folder)])
            }
            ("WebFetch", subject) => (
                "fetch",
                vec![
                    subject
                        .map_or(Some("*"), |it| it.strip_prefix("domain:"))?
                        .trim()
                        .to_owned(),
                ],
            ),
            // The model has no such tools.
            ("WebSearch" | "PowerShell" | "NotebookEdit", _) if !allows => ("tools", Vec::new()),
            ("Skill", None) => ("tools", vec!["read_skill".to_owned()]),
            ("Task" | "Agent", None) => ("tools", vec!["task".to_owned()]),
            (tool, None) if tool.starts_with("mcp__") => {
                let is_server = tool.matches("__").count() == 1 && !tool.ends_with('*');
                (
                    "tools",
                    vec![format!("{tool}{}", if is_server { "__*" } else { "" })],
                )
            }
            _ => return None,
        };
        let is_valid =
            Permissions::deserialize(json!({ section: { decision.to_string(): patterns } }))
                .is_ok();
        is_valid.then_some((section, patterns))
    }
}
