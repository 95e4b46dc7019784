//! The settings files of Claude Code and Codex, each read as a config that sets only hooks and rules.
//!
//! Other programs own these files, so an error in one is only a warning.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::agent_rules::Rule;
use super::file::ConfigFile;
use super::folders::Folders;
use super::hooks::{HOOKS_KEY, Hook, HookGroup};
use super::permissions::Decision;
use crate::base::{Workspace, decoding, first_few};

pub const AGENT_SETTINGS_NAMES: [&str; 3] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
];

#[derive(Clone)]
pub struct AgentSettings {
    /// What the file says, in our own keys.
    pub(super) file: ConfigFile,
    /// The folder of the repository that it belongs to, or `None` for the user's.
    pub project: Option<PathBuf>,
    pub rule_count: usize,
    pub unsupported: Vec<String>,
    /// Whether it forbids something or runs a hook, so that a model must not change it.
    pub(super) is_guard: bool,
}

/// The user's files, and then the repository's from the top down.
pub(super) fn read_all(
    workspace: &Workspace,
    folders: &Folders,
    warnings: &mut Vec<String>,
) -> Vec<AgentSettings> {
    let users = [
        folders.claude.join("settings.json"),
        folders.codex.join("hooks.json"),
    ]
    .map(|path| (path, None));
    let project = workspace
        .folders_up_to_checkout()
        .take_while(|it| *it != folders.home);
    let project = Vec::from_iter(project)
        .into_iter()
        .rev()
        .flat_map(|it| AGENT_SETTINGS_NAMES.map(|name| (it.join(name), Some(it))));
    let (mut all, mut are_hooks_off) = (Vec::<AgentSettings>::new(), [false; 2]);
    for (path, project) in users
        .into_iter()
        .chain(project)
        .filter(|(path, _)| path.is_file())
    {
        match read_json(&path, project.map(|_| workspace)) {
            Ok(json) => {
                are_hooks_off[usize::from(project.is_some())] |= json["disableAllHooks"] == true;
                all.push(AgentSettings::new(
                    path, project, &json, workspace, warnings,
                ));
            }
            Err(error) => warnings.push(format!("{error:#}. Its rules and hooks are left out.")),
        }
    }
    // A repository cannot switch off the user's hooks.
    let is_off =
        |it: &&mut AgentSettings| are_hooks_off[0] || (are_hooks_off[1] && it.project.is_some());
    for settings in all
        .iter_mut()
        .filter(is_off)
        .filter(|it| !it.file.path.ends_with("hooks.json"))
    {
        settings
            .file
            .json
            .as_object_mut()
            .map(|json| json.shift_remove(HOOKS_KEY));
    }
    all
}

fn read_json(path: &Path, within: Option<&Workspace>) -> Result<Value> {
    let is_inside = within.is_none_or(|it| {
        path.canonicalize()
            .is_ok_and(|real| real.starts_with(&it.checkout))
    });
    ensure!(
        is_inside,
        "{} is a link that leaves the repository",
        path.display()
    );
    let text = decoding::read(path)?;
    let json: Value = if text.trim().is_empty() {
        json!({})
    } else {
        decoding::parse_json(path, &text)?
    };
    ensure!(
        json.is_object(),
        "{} must hold a JSON object",
        path.display()
    );
    Ok(json)
}

impl AgentSettings {
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// The patterns of its deny and ask rules for commands.
    pub fn command_patterns(&self) -> impl Iterator<Item = &str> {
        let lists = ["deny", "ask"]
            .into_iter()
            .filter_map(|key| self.file.json["permissions"]["shell"][key].as_array());
        lists.flatten().filter_map(Value::as_str)
    }

    /// The hooks that run, which are none in a repository that is not trusted.
    pub fn hooks(&self, workspace: &Workspace) -> Vec<Hook> {
        Hook::all_in(
            &self.file.json,
            self.project.as_deref().map(|folder| (workspace, folder)),
            &mut Vec::new(),
        )
    }

    fn new(
        path: PathBuf,
        project: Option<&Path>,
        json: &Value,
        workspace: &Workspace,
        warnings: &mut Vec<String>,
    ) -> Self {
        let file = ConfigFile {
            path,
            json: json!({}),
        };
        let mut settings = Self {
            file,
            project: project.map(Path::to_owned),
            rule_count: 0,
            unsupported: Vec::new(),
            is_guard: false,
        };
        let folder = project
            .unwrap_or(&workspace.root)
            .strip_prefix(&workspace.checkout)
            .unwrap_or(Path::new(""));
        let folder = String::from_iter(
            folder
                .iter()
                .map(|name| format!("/{}", globset::escape(&name.to_string_lossy()))),
        );
        // What was meant to stop something must not fail in silence.
        let mut lost = Vec::new();
        for (key, value) in json.as_object().into_iter().flatten() {
            match (key.as_str(), value.as_object()) {
                ("$schema" | "description" | "disableAllHooks", _) => {}
                ("permissions", Some(lists)) => lists
                    .iter()
                    .for_each(|(key, list)| settings.add_rules(key, list, &folder, &mut lost)),
                (HOOKS_KEY, Some(events)) => events
                    .iter()
                    .for_each(|(event, groups)| settings.add_hooks(event, groups, &mut lost)),
                ("permissions" | HOOKS_KEY, None) => {
                    lost.push(format!("{key}, which must be an object"))
                }
                _ => settings.unsupported.push(key.clone()),
            }
        }
        let mut problems = Vec::new();
        settings.is_guard |= !Hook::all_in(&settings.file.json, None, &mut problems).is_empty();
        lost.extend(problems.extract_if(.., |it| it.starts_with("a PreToolUse")));
        if !lost.is_empty() {
            warnings.push(format!(
                "{} has what cannot be followed: {}.",
                settings.path().display(),
                first_few(&lost, 5)
            ));
        }
        settings
            .unsupported
            .extend(lost.into_iter().chain(problems));
        settings
    }

    fn add_rules(&mut self, key: &str, list: &Value, folder: &str, lost: &mut Vec<String>) {
        let Ok(decision) = serde_json::from_value::<Decision>(key.into()) else {
            return self.unsupported.push(format!("permissions.{key}"));
        };
        for written in list
            .as_array()
            .map_or(std::slice::from_ref(list), Vec::as_slice)
        {
            let rule = written.as_str().and_then(Rule::parse);
            let Some((section, patterns)) = rule.and_then(|rule| rule.translate(decision, folder))
            else {
                (if decision == Decision::Allow {
                    &mut self.unsupported
                } else {
                    &mut *lost
                })
                .push(format!("the {key} rule {written}"));
                continue;
            };
            self.rule_count += 1;
            self.is_guard |= decision != Decision::Allow;
            for pattern in patterns {
                push(
                    &mut self.file.json["permissions"][section][key],
                    pattern.into(),
                );
            }
        }
    }

    fn add_hooks(&mut self, event: &str, groups: &Value, lost: &mut Vec<String>) {
        for group in groups
            .as_array()
            .map_or(std::slice::from_ref(groups), Vec::as_slice)
        {
            match serde_path_to_error::deserialize::<_, HookGroup>(group) {
                Ok(_) => push(&mut self.file.json[HOOKS_KEY][event], group.clone()),
                Err(error) => lost.push(format!("an entry of hooks.{event} ({error})")),
            }
        }
    }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
