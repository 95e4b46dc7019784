//! What the settings mean for commands: where they may write, and what must stay out of their reach.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::normalized;
use crate::config::Settings;
use crate::effects::process::{Sandbox, SecretFiles};

pub fn sandbox(settings: &Settings) -> Sandbox {
    Sandbox {
        repository: settings.workspace.checkout.clone(),
        writable: writable_folders(settings),
        network: settings.config.sandbox.network,
        hidden: settings.folders.all(),
        secrets: Arc::new(SecretFiles::new(settings.protected_paths())),
        hides_secrets: false,
        may_write_git: false,
        side: None,
    }
}

fn writable_folders(settings: &Settings) -> Vec<PathBuf> {
    let expand = |folder: &String| match Path::new(folder).strip_prefix("~") {
        Ok(rest) => settings.folders.home.join(rest),
        Err(_) => settings.workspace.root.join(folder),
    };
    let folders = settings.config.sandbox.writable.iter();
    folders.map(|folder| normalized(&expand(folder))).collect()
}

/// Returns `None` when the cache lies where a command may write. Hiding the folder from commands
/// would not be enough there: one could move a folder above it aside and plant another.
pub fn cache_folder(settings: &Settings) -> Option<PathBuf> {
    let real = |path: &Path| {
        path.ancestors().find_map(|part| {
            Some(
                part.canonicalize()
                    .ok()?
                    .join(path.strip_prefix(part).ok()?),
            )
        })
    };
    let cache = real(&settings.folders.cache)?;
    let shared = [
        std::env::temp_dir(),
        "/tmp".into(),
        "/var/tmp".into(),
        "/dev/shm".into(),
    ];
    // When started in the home folder, as for `plugin add`, there is no project that could have
    // planted a cache.
    let repository = Some(settings.workspace.checkout.clone())
        .filter(|folder| *folder != settings.folders.home && folder.parent().is_some());
    let mut exposed = shared
        .into_iter()
        .chain(repository)
        .chain(writable_folders(settings));
    (!exposed.any(|folder| real(&folder).is_some_and(|folder| cache.starts_with(folder))))
        .then(|| cache.join("compiled"))
}
