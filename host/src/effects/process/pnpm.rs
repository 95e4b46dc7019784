//! Keeps pnpm on its usual store under the sandbox.
//!
//! pnpm picks that store only if it can link a file into the folder above it. That folder holds
//! programs on the user's PATH, so it stays closed, and pnpm would start a second store inside the
//! project. Naming the store outright skips the trial.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::{CommandSpec, places, read_regular_file};

/// Up to version 10, and after.
const STORE_VARIABLES: [&str; 2] = ["npm_config_store_dir", "pnpm_config_store_dir"];
const USER_SETTINGS: &[&str] = &[
    "~/.npmrc",
    "$XDG_CONFIG_HOME/pnpm/rc",
    "$XDG_CONFIG_HOME/pnpm/config.yaml",
];

/// Whether a command may come to start pnpm.
pub(super) fn is_used(command: &CommandSpec) -> bool {
    let has_lockfile = |folder: &Path| folder.join("pnpm-lock.yaml").exists();
    command
        .argv
        .first()
        .is_some_and(|program| program == "pnpm")
        || command.directory.ancestors().any(has_lockfile)
}

/// The variables that name the store; none where pnpm uses another.
pub(super) fn store_variables(
    repository: &Path,
    environment: &Environment,
) -> Vec<(&'static str, PathBuf)> {
    let Some(store) = places::locate("$PNPM_HOME/store", environment) else {
        return Vec::new();
    };
    let text =
        |path: PathBuf| Some(String::from_utf8_lossy(&read_regular_file(&path)?).into_owned());
    let settings = USER_SETTINGS
        .iter()
        .filter_map(|place| places::locate(place, environment));
    let is_configured = STORE_VARIABLES
        .iter()
        .any(|variable| environment.path(variable).is_some())
        || (settings.chain([".npmrc", "pnpm-workspace.yaml"].map(|name| repository.join(name))))
            .filter_map(text)
            .any(|settings| settings.contains("store-dir") || settings.contains("storeDir"));
    let is_installed_from_another = text(repository.join("node_modules/.modules.yaml"))
        .is_some_and(|record| {
            record.contains("storeDir") && !record.contains(&*store.to_string_lossy())
        });
    if is_configured || is_installed_from_another {
        return Vec::new();
    }
    STORE_VARIABLES
        .map(|variable| (variable, store.clone()))
        .into()
}
