//! Remembers which repositories' privileged settings the user has agreed to.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::folders::{self, Folders};
use super::privileges::Privilege;
use super::workspace::Workspace;

/// What a repository's files ask for, and whether it holds.
#[derive(Clone, Default)]
pub struct Trust {
    pub privileges: Vec<Privilege>,
    pub is_granted: bool,
    digest: String,
    store: PathBuf,
    workspace: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Grants {
    /// The digest agreed to in each workspace.
    workspaces: BTreeMap<String, String>,
}

impl Trust {
    /// `providers` are those that the files name. They count beside an address, since they decide
    /// whose key goes there.
    pub(super) fn look_up(
        privileges: Vec<Privilege>,
        providers: &[String],
        workspace: &Workspace,
        folders: &Folders,
    ) -> Result<Self> {
        let providers = if privileges.iter().any(|privilege| privilege.stops_run) {
            providers
        } else {
            &[]
        };
        let values: Vec<_> = privileges
            .iter()
            .map(|it| (it.file.to_string_lossy(), &it.key, &it.value))
            .collect();
        let digest = folders::sha256(&serde_json::to_vec(&(values, providers))?);
        let store = store_of(workspace, folders);
        let is_granted = privileges.is_empty()
            || grants(&store)?
                .workspaces
                .values()
                .any(|agreed| *agreed == digest);
        Ok(Self {
            privileges,
            is_granted,
            digest,
            store,
            workspace: workspace.folder(),
        })
    }

    pub fn grant(&self) -> Result<()> {
        let mut grants = grants(&self.store)?;
        grants
            .workspaces
            .insert(self.workspace.clone(), self.digest.clone());
        folders::save(&self.store, &grants)
    }

    /// Forgets every grant of the repository. False when there was none.
    pub fn revoke(workspace: &Workspace, folders: &Folders) -> Result<bool> {
        let store = store_of(workspace, folders);
        match fs::remove_file(&store) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed
                .map(|()| true)
                .with_context(|| format!("cannot remove {}", store.display())),
        }
    }

    /// The settings that are not in force, as "file: key, key", for those that stop a run or the rest.
    pub fn withheld(&self, stops_run: bool) -> Option<String> {
        let mut by_file = BTreeMap::<&Path, Vec<&str>>::new();
        for privilege in self
            .privileges
            .iter()
            .filter(|it| !self.is_granted && it.stops_run == stops_run)
        {
            by_file
                .entry(&privilege.file)
                .or_default()
                .push(&privilege.key);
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
}

fn store_of(workspace: &Workspace, folders: &Folders) -> PathBuf {
    folders
        .of_repository(&workspace.repository)
        .join("trust.json")
}

fn grants(store: &Path) -> Result<Grants> {
    Ok(folders::load(store)?.unwrap_or_default())
}
