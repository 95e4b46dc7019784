//! The `hooks` section, in the format that Claude Code and Codex share.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::agent_rules::Rule;
use crate::base::{RepoPath, Workspace};

pub const HOOKS_KEY: &str = "hooks";
const DEFAULT_SECONDS: f64 = 600.0;

pub type HookGroups = BTreeMap<String, Vec<HookGroup>>;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct HookGroup {
    /// Tool names between `|`, or a regular expression. Unset, it matches all.
    matcher: Option<String>,
    hooks: Vec<HookEntry>,
}

#[derive(Clone, Deserialize, JsonSchema)]
struct HookEntry {
    /// Only `command` is run.
    r#type: Option<String>,
    /// Shell text, or with `args` a program.
    command: Option<String>,
    /// The program's arguments.
    args: Option<Vec<String>>,
    /// Seconds until it is stopped; 600 when unset.
    timeout: Option<f64>,
    /// A rule such as `Bash(git *)` that the call has to match too.
    r#if: Option<String>,
    /// Ignore what it says.
    r#async: Option<bool>,
}

#[derive(Clone)]
pub struct Hook {
    pub event: HookEvent,
    pub command: String,
    pub args: Option<Vec<String>>,
    pub timeout: Duration,
    pub condition: Option<Rule>,
    pub is_heeded: bool,
    /// The folder of the repository whose settings it is in, or `None` for one of the user's.
    pub project: Option<RepoPath>,
    matcher: Matcher,
}

#[derive(Clone)]
enum Matcher {
    All,
    Names(Vec<String>),
    Pattern(Regex),
}

impl Hook {
    /// The hooks in one file's settings. `project` is the folder of a repository's file.
    pub(super) fn all_in(
        json: &Value,
        project: Option<(&Workspace, &Path)>,
        problems: &mut Vec<String>,
    ) -> Vec<Self> {
        let folder = project.map(|(workspace, folder)| {
            workspace
                .locate(&workspace.way_to(folder))
                .unwrap_or_default()
        });
        let mut hooks = Vec::new();
        for (name, groups) in HookGroups::deserialize(&json[HOOKS_KEY]).unwrap_or_default() {
            let Ok(event) = name.parse() else {
                problems.push(format!("the event {name}"));
                continue;
            };
            for (group, entry) in groups
                .iter()
                .flat_map(|group| group.hooks.iter().map(move |entry| (group, entry)))
            {
                match Self::new(event, group, entry) {
                    Ok(hook) => hooks.push(Self {
                        project: folder.clone(),
                        ..hook
                    }),
                    Err(error) => problems.push(format!("a {name} hook, since {error}")),
                }
            }
        }
        hooks
    }

    /// `names` are all those of one tool, or the one way in which a session starts.
    pub fn matches(&self, names: &[String]) -> bool {
        match &self.matcher {
            Matcher::Names(own) if !names.is_empty() => names.iter().any(|name| own.contains(name)),
            Matcher::Pattern(pattern) if !names.is_empty() => {
                names.iter().any(|name| pattern.is_match(name))
            }
            _ => true,
        }
    }

    fn new(event: HookEvent, group: &HookGroup, entry: &HookEntry) -> Result<Self> {
        if let Some(kind) = entry.r#type.as_ref().filter(|kind| *kind != "command") {
            bail!("its type is {kind}");
        }
        let matcher = match group.matcher.as_deref().unwrap_or_default().trim() {
            "" | "*" => Matcher::All,
            names
                if names
                    .chars()
                    .all(|it| it.is_alphanumeric() || "_-|, ".contains(it)) =>
            {
                Matcher::Names(
                    names
                        .split(['|', ','])
                        .map(|name| name.trim().to_owned())
                        .collect(),
                )
            }
            pattern => {
                let is_rule = Rule::parse(pattern)
                    .is_some_and(|rule| rule.subject.is_some() && !rule.tool.starts_with("mcp__"));
                ensure!(
                    !is_rule,
                    "its matcher {pattern} is a rule, which belongs under \"if\""
                );
                Matcher::Pattern(
                    Regex::new(pattern).with_context(|| {
                        format!("its matcher {pattern} is no regular expression")
                    })?,
                )
            }
        };
        let timeout = Duration::try_from_secs_f64(entry.timeout.unwrap_or(DEFAULT_SECONDS))
            .ok()
            .filter(|it| !it.is_zero());
        Ok(Self {
            event,
            command: entry.command.clone().context("it has no command")?,
            args: entry.args.clone(),
            timeout: timeout.context("its timeout is not above zero")?,
            condition: entry
                .r#if
                .as_deref()
                .map(|text| Rule::parse(text).context("its \"if\" is no rule"))
                .transpose()?,
            is_heeded: entry.r#async != Some(true),
            project: None,
            matcher,
        })
    }
}

impl std::fmt::Display for Hook {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let words = [&self.command]
            .into_iter()
            .chain(self.args.iter().flatten());
        let text = Vec::from_iter(words.flat_map(|it| it.split_whitespace())).join(" ");
        write!(
            formatter,
            "{} hook `{}`",
            self.event,
            console::truncate_str(&text, 80, "…")
        )
    }
}
