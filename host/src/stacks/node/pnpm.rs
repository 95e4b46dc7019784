//! Keeps pnpm on its usual store under the sandbox, or on an untrusted repository's own.
//!
//! pnpm picks that store only if it can link a file into the folder above it. That folder holds
//! programs on the user's PATH, so it stays closed, and pnpm would start a second store inside the
//! project. Naming the store outright skips that test.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::stacks::Launch;

/// The variable's name up to pnpm 10, and its name after that.
const STORE_VARIABLES: [&str; 2] = ["npm_config_store_dir", "pnpm_config_store_dir"];
const USER_SETTINGS: &[&str] = &[
    "~/.npmrc",
    "$XDG_CONFIG_HOME/pnpm/rc",
    "$XDG_CONFIG_HOME/pnpm/config.yaml",
];

/// npm warns of these variables, so only a command that may start pnpm gets them.
pub fn variables(launch: &Launch) -> Vec<(&'static str, OsString)> {
    let has_lockfile = |folder: &Path| folder.join("pnpm-lock.yaml").exists();
    let is_pnpm = launch.argv.first().is_some_and(|program| program == "pnpm");
    if !is_pnpm && !launch.directory.ancestors().any(has_lockfile) {
        return Vec::new();
    }
    let mut variables = vec![("npm_config_verify_deps_before_run", "false".into())];
    if let Some(store) = usual_store(launch) {
        variables.extend(STORE_VARIABLES.map(|name| (name, store.clone().into())));
    }
    variables
}

/// Returns `None` without a sandbox, and where pnpm uses another store.
fn usual_store(launch: &Launch) -> Option<PathBuf> {
    let (repository, store) = (launch.sandboxed_in?, (launch.locate)("$PNPM_HOME/store")?);
    if launch.has_private_caches {
        return Some(Path::new(&(launch.variable)("PNPM_HOME")?).join("store"));
    }
    let is_set = |name: &&str| (launch.locate)(&format!("${name}")).is_some();
    let users = USER_SETTINGS
        .iter()
        .filter_map(|place| (launch.locate)(place));
    let is_configured = STORE_VARIABLES.iter().any(is_set)
        || (users.chain([".npmrc", "pnpm-workspace.yaml"].map(|name| repository.join(name))))
            .filter_map(|path| (launch.read)(&path))
            .any(|settings| settings.contains("store-dir") || settings.contains("storeDir"));
    let is_installed_from_another = (launch.read)(&repository.join("node_modules/.modules.yaml"))
        .is_some_and(|record| {
            record.contains("storeDir") && !record.contains(&*store.to_string_lossy())
        });
    (!is_configured && !is_installed_from_another).then_some(store)
}
