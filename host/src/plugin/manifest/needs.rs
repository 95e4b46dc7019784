//! What a detector's commands need of the machine, as it was shown when the plugin was added.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::hosts::HostPattern;
use crate::contract::{stack, toolchain};
use crate::effects::process::{self, ToolchainAccess};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Needs {
    /// Cache folders, each beginning with `~/`.
    pub caches: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub is_task_runner: bool,
}

impl Needs {
    /// The error is a sentence about the plugin.
    pub fn check(&self) -> Result<()> {
        for cache in &self.caches {
            ensure!(
                process::is_possible_cache(cache),
                "its cache {cache:?} is not a folder of its own below ~/. It may not be, hold or lie \
                 in a place of credentials or of brass-agent."
            );
        }
        for (name, value) in &self.variables {
            let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
            ensure!(
                !name.is_empty() && name.chars().all(is_plain) && !value.contains('\0'),
                "its variable {name:?} cannot be set. Use letters, digits and underscores."
            );
        }
        Ok(())
    }

    pub(super) fn powers(&self) -> impl Iterator<Item = String> {
        let caches = (self.caches.iter())
            .map(|cache| format!("have its commands write to {cache}, in a trusted repository"));
        let variables = (self.variables.iter())
            .map(|(name, value)| format!("have its commands run with {name}={value}"));
        caches.chain(variables)
    }
}

impl From<stack::Needs> for Needs {
    fn from(needs: stack::Needs) -> Self {
        Self {
            caches: needs.caches,
            variables: needs.variables,
            is_task_runner: needs.is_task_runner,
        }
    }
}

impl From<toolchain::Access> for ToolchainAccess {
    fn from(access: toolchain::Access) -> Self {
        Self {
            registries: access.registries,
            folders: access.folders,
            settings_files: access.settings_files,
        }
    }
}

/// The error is a sentence about the plugin.
pub fn check_toolchain(access: &ToolchainAccess) -> Result<()> {
    for path in access.folders.iter().chain(&access.settings_files) {
        ensure!(
            process::is_possible_cache(path),
            "its toolchain's {path:?} is not a path of its own below ~/. It may not be, hold or lie in a \
             place of credentials or of brass-agent."
        );
    }
    for host in &access.registries {
        host.parse::<HostPattern>()
            .map_err(|why| anyhow::anyhow!("its registry {why}."))?;
    }
    Ok(())
}

pub(super) fn toolchain_powers(access: &ToolchainAccess) -> impl Iterator<Item = String> {
    let hosts = access
        .registries
        .iter()
        .map(|host| format!("have commands in its projects reach {host}"));
    let folders = access
        .folders
        .iter()
        .map(|folder| format!("have commands read {folder}"));
    let files = (access.settings_files.iter()).map(|file| {
        format!("have commands read {file} without its logins, and reach the hosts that it names")
    });
    hosts.chain(folders).chain(files)
}
