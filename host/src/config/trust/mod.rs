//! Remembers which of a repository's privileged settings the user has agreed to. A grant belongs to
//! the repository, so it holds for the same settings in each of its worktrees.

mod format_1;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::folders::Folders;
use super::privileges::Privilege;
use crate::base::{Workspace, stored};

/// Stands among the digests of a workspace whose scripts are trusted.
const SCRIPTS: &str = "scripts";

/// The privileges that a repository's files ask for, and which of them are granted.
#[derive(Clone)]
pub struct Trust {
    pub privileges: Vec<Privilege>,
    /// Settings that hold for checks without trust, and need it only to give a model more.
    pub for_models: Vec<Privilege>,
    /// The providers that the files name. They decide whose key goes to a configured address.
    providers: Vec<String>,
    is_granted_for_now: bool,
    workspace: Workspace,
    folders: Folders,
}

/// For each workspace, a digest of each setting that was agreed to there.
#[derive(Default, Serialize, Deserialize)]
struct Grants {
    workspaces: BTreeMap<String, Vec<String>>,
}

impl Trust {
    pub(super) fn look_up(
        privileges: Vec<Privilege>,
        for_models: Vec<Privilege>,
        providers: &[String],
        workspace: &Workspace,
        folders: &Folders,
    ) -> Result<Self> {
        let mut trust = Self {
            privileges,
            for_models,
            providers: providers.to_vec(),
            is_granted_for_now: false,
            workspace: workspace.clone(),
            folders: folders.clone(),
        };
        let digests = trust.digests();
        if digests.is_empty() {
            return Ok(trust);
        }
        let grants: Grants = stored::load(&file(workspace, folders))?.unwrap_or_default();
        let agreed: Vec<_> = grants.workspaces.into_values().flatten().collect();
        for (privilege, digest) in trust.all_mut().zip(digests) {
            privilege.is_granted = agreed.contains(&digest);
        }
        format_1::apply(&mut trust)?;
        Ok(trust)
    }

    pub fn is_granted(&self) -> bool {
        let mut all = self.privileges.iter().chain(&self.for_models);
        all.all(|privilege| privilege.is_granted)
    }

    /// Grants everything for this run, and stores nothing.
    pub(super) fn grant_for_now(&mut self) {
        self.is_granted_for_now = true;
        self.all_mut()
            .for_each(|privilege| privilege.is_granted = true);
    }

    /// Whether the user has trusted the repository itself, and not only settings that they wrote. Its
    /// commands then write to shared caches, and its installs get the user's logins.
    pub fn covers_scripts(&self) -> bool {
        let grants = || {
            stored::load::<Grants>(&file(&self.workspace, &self.folders))
                .ok()
                .flatten()
        };
        let is_stored =
            |grants: Grants| grants.workspaces.values().flatten().any(|it| it == SCRIPTS);
        self.is_granted_for_now || (self.is_granted() && grants().is_some_and(is_stored))
    }

    /// Trusts the repository's scripts and its settings.
    pub fn grant(&self) -> Result<()> {
        self.store(true)
    }

    pub(super) fn grant_settings(&self) -> Result<()> {
        self.store(false)
    }

    /// Replaces what was agreed to in this workspace before.
    fn store(&self, covers_scripts: bool) -> Result<()> {
        let (file, workspace) = (file(&self.workspace, &self.folders), &self.workspace);
        let mut grants: Grants = stored::load(&file)?.unwrap_or_default();
        let key = workspace.root.to_string_lossy().into_owned();
        let mut agreed = self.digests();
        agreed.extend(covers_scripts.then(|| SCRIPTS.to_owned()));
        grants.workspaces.insert(key, agreed);
        stored::save(&file, &grants)?;
        format_1::forget(workspace, &self.folders)
    }

    /// Forgets every grant of the repository. Returns false if there was none.
    pub fn revoke(workspace: &Workspace, folders: &Folders) -> Result<bool> {
        let mut was_granted = false;
        for file in format_1::files(workspace, folders)
            .into_iter()
            .chain([file(workspace, folders)])
        {
            was_granted |= stored::remove(&file)?;
        }
        Ok(was_granted)
    }

    /// Lists the untrusted settings as "file: key, key": those that stop a run, or else the others.
    pub fn withheld(&self, stops_run: bool) -> Option<String> {
        self.withheld_among(|privilege| privilege.stops_run == stops_run)
    }

    pub(super) fn withheld_among(&self, counts: impl Fn(&Privilege) -> bool) -> Option<String> {
        let mut by_file = BTreeMap::<&Path, Vec<String>>::new();
        for privilege in self
            .privileges
            .iter()
            .filter(|it| !it.is_granted && counts(it))
        {
            by_file
                .entry(&privilege.file)
                .or_default()
                .push(privilege.key());
        }
        let name = |file: &Path| {
            file.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let listed: Vec<_> = by_file
            .iter()
            .map(|(file, keys)| format!("{} in {}", keys.join(", "), name(file)))
            .collect();
        (!listed.is_empty()).then(|| listed.join("; "))
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut Privilege> {
        self.privileges.iter_mut().chain(&mut self.for_models)
    }

    /// A digest for each setting, in the order of [`Self::all_mut`]. The settings that decide where
    /// the key goes hold only together: without its `apiKeyEnv`, an address would get another key.
    fn digests(&self) -> Vec<String> {
        let stopping = self.privileges.iter().filter(|it| it.stops_run);
        let mut together: Vec<_> = stopping.map(|it| self.describe(it)).collect();
        together.sort();
        let together = json!([together, self.providers]);
        let digest = |scope: &str, privilege: &Privilege| {
            let context = privilege.stops_run.then_some(&together);
            stored::sha256(
                json!([scope, self.describe(privilege), context])
                    .to_string()
                    .as_bytes(),
            )
        };
        (self.privileges.iter().map(|it| digest("all", it)))
            .chain(self.for_models.iter().map(|it| digest("models", it)))
            .collect()
    }

    /// The file, the key and the value of a setting, in a form that is the same in every worktree.
    fn describe(&self, privilege: &Privilege) -> [String; 3] {
        let checkout = &self.workspace.checkout;
        let file = privilege
            .file
            .strip_prefix(checkout)
            .unwrap_or(&privilege.file);
        // A pinned plugin's path was made absolute when the file was read.
        let value = match privilege.key().as_str() {
            "plugins" => (privilege.value).replace(&format!("\"{}/", checkout.display()), "\""),
            _ => privilege.value.clone(),
        };
        [file.to_string_lossy().into_owned(), privilege.key(), value]
    }
}

fn file(workspace: &Workspace, folders: &Folders) -> PathBuf {
    folders.of_repository(workspace).join("grants.json")
}
