//! Reads the grants that releases 1.0 and 1.1 stored in `trust.json`. They are digests, so they can
//! be converted only by computing them again from the settings at hand. The lists here are frozen.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Trust;
use crate::base::{Workspace, stored};
use crate::config::Folders;
use crate::config::privileges::Privilege;

/// The settings that release 1.0 knew, in the order in which it hashed them within each file.
#[rustfmt::skip]
const FIRST_SETTINGS: &[&str] = &[
    "llm.endpoint", "llm.providers.*.endpoint", "llm.baseUrl", "llm.providers.*.baseUrl",
    "llm.apiKeyEnv", "llm.providers.*.apiKeyEnv", "llm.providers.*.options", "plugins", "mode",
    "approval", "permissions.patchApply", "permissions.shell.inheritDefaults", ALLOW, ASK,
    "sandbox.enabled", "sandbox.required", "sandbox.network", "sandbox.writable", "redaction.enabled",
    "batch.goals",
    "BRASS_AGENT_APPROVAL", "BRASS_AGENT_AUTO_APPROVE", "BRASS_GOOGLE_BASE_URL",
    "BRASS_GOOGLE_ENDPOINT", "BRASS_LLM_BASE_URL", "BRASS_LLM_ENDPOINT",
];
const ALLOW: &str = "permissions.shell.allow";
const ASK: &str = "permissions.shell.ask";

#[derive(Serialize, Deserialize)]
struct OldGrants {
    /// For each workspace, one digest over all of its [`FIRST_SETTINGS`].
    workspaces: BTreeMap<String, String>,
    /// For each workspace, a digest of each other setting.
    #[serde(default)]
    settings: BTreeMap<String, Vec<String>>,
}

/// Marks the settings that an old grant covers as granted.
pub fn apply(trust: &mut Trust) -> Result<()> {
    let [file, _] = files(&trust.workspace, &trust.folders);
    let Some(old) = stored::load::<OldGrants>(&file)? else {
        return Ok(());
    };
    let providers = trust.providers.clone();
    // In a file above the repository, release 1.1 hashed these two rules by themselves.
    for left_out in [&[][..], &[ALLOW, ASK]] {
        let all = &trust.privileges;
        let file_rank = |at: usize| all.iter().position(|it| it.file == all[at].file);
        let is_first =
            |&at: &usize| rank(&all[at]).is_some() && !left_out.contains(&&*all[at].key());
        let mut first: Vec<_> = (0..all.len()).filter(is_first).collect();
        first.sort_by_key(|&at| (file_rank(at), rank(&all[at]), &all[at].keys));
        let combined = digest(
            &Vec::from_iter(first.iter().map(|&at| &all[at])),
            &providers,
        );
        if old.workspaces.values().any(|agreed| *agreed == combined) {
            first
                .into_iter()
                .for_each(|at| trust.privileges[at].is_granted = true);
        }
    }
    let single: Vec<_> = old.settings.into_values().flatten().collect();
    for privilege in trust.all_mut().filter(|it| !it.stops_run) {
        privilege.is_granted |= single.contains(&digest(&[privilege], &providers));
    }
    Ok(())
}

/// Removes the workspace's old grant, which a new one has replaced.
pub fn forget(workspace: &Workspace, folders: &Folders) -> Result<()> {
    let [file, _] = files(workspace, folders);
    let Some(mut old) = stored::load::<OldGrants>(&file)? else {
        return Ok(());
    };
    let key = workspace.folder().to_string();
    old.workspaces.remove(&key);
    old.settings.remove(&key);
    stored::save(&file, &old)
}

/// Each checkout had a file of its own. These are this checkout's and the main one's.
pub fn files(workspace: &Workspace, folders: &Folders) -> [PathBuf; 2] {
    [
        folders.of_checkout(workspace),
        folders.of_repository(workspace),
    ]
    .map(|it| it.join("trust.json"))
}

fn rank(privilege: &Privilege) -> Option<usize> {
    FIRST_SETTINGS.iter().position(|pattern| {
        let names: Vec<_> = pattern.split('.').collect();
        names.len() == privilege.keys.len()
            && (names.iter().zip(&privilege.keys)).all(|(name, key)| name == key || *name == "*")
    })
}

fn digest(privileges: &[&Privilege], providers: &[String]) -> String {
    let moves_key = privileges.iter().any(|privilege| privilege.stops_run);
    let values: Vec<_> = (privileges.iter())
        .map(|it| (it.file.to_string_lossy(), it.key(), &it.value))
        .collect();
    let covered = serde_json::json!([values, if moves_key { providers } else { &[] }]);
    stored::sha256(covered.to_string().as_bytes())
}
