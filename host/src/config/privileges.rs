//! Decides which of a repository's settings need trust, and takes them out.

use std::path::{Component, Path, PathBuf};

use clap::ValueEnum;
use serde::Deserialize;
use serde_json::Value;

use super::file::ConfigFile;
use super::variables::EnvFile;
use super::{Approval, Config, PatchRule};

const ADDRESS_KEYS: [&str; 3] = ["endpoint", "baseUrl", "apiKeyEnv"];
const ADDRESS_VARIABLES: [&str; 4] = [
    "BRASS_LLM_ENDPOINT",
    "BRASS_LLM_BASE_URL",
    "BRASS_GOOGLE_ENDPOINT",
    "BRASS_GOOGLE_BASE_URL",
];

/// One setting that counts only in a trusted repository.
#[derive(Clone)]
pub struct Privilege {
    pub file: PathBuf,
    pub key: String,
    pub value: String,
    /// It would move the key or load code, so a run stops instead of ignoring it.
    pub stops_run: bool,
}

/// Removes from `file` whatever goes beyond the user's own settings.
pub fn strip_config(file: &mut ConfigFile, user: &Config, workspace: &Path) -> Vec<Privilege> {
    let theirs = Config::deserialize(&file.json).unwrap_or_default();
    let mut found = Vec::new();
    let mut take = |keys: &[&str], stops_run: bool| {
        if let Some(value) = remove(&mut file.json, keys) {
            found.push(Privilege {
                file: file.path.clone(),
                key: keys.join("."),
                value: value.to_string(),
                stops_run,
            });
        }
    };

    for key in ADDRESS_KEYS {
        take(&["llm", key], true);
        theirs
            .llm
            .providers
            .keys()
            .for_each(|name| take(&["llm", "providers", name, key], true));
    }
    // Options reach the request itself, where they could switch on a vendor's tools or storage.
    theirs
        .llm
        .providers
        .keys()
        .for_each(|name| take(&["llm", "providers", name, "options"], false));
    if !theirs.plugins.is_empty() {
        take(&["plugins"], true);
    }

    let (rules, own_rules) = (&theirs.permissions.shell, &user.permissions.shell);
    let leniency = |rule: &PatchRule| (rule.decision(), rule.question().default_answer);
    let items = || theirs.batch.goals.iter().map(|item| &item.0);
    // An item's folder is relative to the process, and its other paths to the workspace.
    let folders = items().filter_map(|item| std::path::absolute(item.cwd.as_ref()?).ok());
    let mut item_paths = folders.chain(
        items()
            .flat_map(|item| [&item.patch_file, &item.save_run_dir])
            .flatten()
            .map(|path| workspace.join(path)),
    );
    let loosening: [(&[&str], bool); 12] = [
        (&["mode"], theirs.mode > user.mode),
        (&["approval"], approves_more(theirs.approval, user.approval)),
        (
            &["permissions", "patchApply"],
            leniency(&theirs.permissions.patch_apply) > leniency(&user.permissions.patch_apply),
        ),
        // A user who dropped the defaults has listed all that may run.
        (
            &["permissions", "shell", "inheritDefaults"],
            rules.inherit_defaults && !own_rules.inherit_defaults,
        ),
        (
            &["permissions", "shell", "allow"],
            !rules.allow.is_empty() && !own_rules.inherit_defaults,
        ),
        (
            &["permissions", "shell", "ask"],
            !rules.ask.is_empty() && !own_rules.inherit_defaults,
        ),
        (
            &["sandbox", "enabled"],
            !theirs.sandbox.enabled && user.sandbox.enabled,
        ),
        (
            &["sandbox", "required"],
            !theirs.sandbox.required && user.sandbox.required,
        ),
        (
            &["sandbox", "network"],
            theirs.sandbox.network && !user.sandbox.network,
        ),
        (
            &["sandbox", "writable"],
            !theirs.sandbox.writable.is_empty(),
        ),
        (
            &["redaction", "enabled"],
            !theirs.redaction.enabled && user.redaction.enabled,
        ),
        (
            &["batch", "goals"],
            items().any(|item| {
                item.mode
                    .is_some_and(|mode| mode.writes() || mode > user.mode)
            }) || item_paths.any(|path| leaves(workspace, &path)),
        ),
    ];
    for (keys, _) in loosening.iter().filter(|(_, loosens)| *loosens) {
        take(keys, false);
    }
    found
}

/// Removes from `file` the variables that would approve or move the key.
pub fn strip_env(file: &mut EnvFile, user: &Config) -> Vec<Privilege> {
    let mut found = Vec::new();
    file.variables.0.retain(|name, value| {
        let stops_run = ADDRESS_VARIABLES.contains(&name.as_str());
        let loosens = match name.as_str() {
            "BRASS_AGENT_AUTO_APPROVE" => super::is_truthy(value),
            "BRASS_AGENT_APPROVAL" => Approval::from_str(value.trim(), true)
                .is_ok_and(|theirs| approves_more(theirs, user.approval)),
            _ => false,
        };
        if stops_run || loosens {
            found.push(Privilege {
                file: file.path.clone(),
                key: name.clone(),
                value: value.clone(),
                stops_run,
            });
        }
        !(stops_run || loosens)
    });
    found
}

fn approves_more(theirs: Approval, own: Approval) -> bool {
    let leniency = |approval| match approval {
        Approval::Deny => 0,
        Approval::Auto => 1,
        Approval::Interactive => 2,
        Approval::Approve => 3,
    };
    leniency(theirs) > leniency(own)
}

/// Whether a path lies outside the workspace or in its `.git`, by its text or through a symlink.
fn leaves(workspace: &Path, path: &Path) -> bool {
    let is_plain = path.components().all(|part| match part {
        Component::Normal(name) => !name.eq_ignore_ascii_case(".git"),
        other => other != Component::ParentDir,
    });
    let existing = path
        .ancestors()
        .find(|ancestor| ancestor.symlink_metadata().is_ok());
    !is_plain
        || !existing
            .and_then(|path| path.canonicalize().ok())
            .is_some_and(|real| real.starts_with(workspace))
}

fn remove(json: &mut Value, keys: &[&str]) -> Option<Value> {
    let (last, parents) = keys.split_last()?;
    parents
        .iter()
        .try_fold(json, |value, key| value.get_mut(key))?
        .as_object_mut()?
        .shift_remove(*last)
}
