//! What the settings mean for commands: where they may write, and what must stay out of their reach.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::normalized;
use crate::config::Settings;
use crate::effects::platform::Network;
use crate::effects::process::{Sandbox, SandboxMemory};
use crate::plugin::{Registry, Role};

pub fn sandbox(settings: &Settings, plugins: &Registry, memory: &Arc<SandboxMemory>) -> Sandbox {
    let config = &settings.config.sandbox;
    let toolchains = plugins
        .all()
        .iter()
        .filter_map(|plugin| match &plugin.manifest.role {
            Role::Detector {
                markers, toolchain, ..
            } => Some((markers.clone(), toolchain.clone()?)),
            _ => None,
        });
    // A name that begins with `@` is an abstract socket's, and no path.
    let (named, sockets): (Vec<_>, Vec<_>) = config
        .sockets
        .iter()
        .cloned()
        .partition(|it| it.starts_with('@'));
    Sandbox {
        repository: settings.workspace.checkout.clone(),
        writable: expanded(settings, &config.writable),
        readable: expanded(settings, &config.readable),
        sockets: expanded(settings, &sockets)
            .into_iter()
            .chain(named.into_iter().map(Into::into))
            .collect(),
        network: match config.network {
            None => Network::Restricted,
            Some(true) => Network::Open,
            Some(false) => Network::Closed,
        },
        allowed_hosts: config.allowed_hosts.clone(),
        passed_variables: config.env.clone(),
        accepted_gaps: config.accepted_gaps.clone(),
        hidden: settings.folders.all(),
        is_trusted: settings.trust.covers_scripts(),
        private_caches: settings.folders.private_caches(&settings.workspace),
        toolchains: toolchains.collect(),
        may_write_git: false,
        side: None,
        memory: Arc::clone(memory),
    }
}

/// Makes each path absolute. It may begin with `~/`, or be a variable such as `$SSH_AUTH_SOCK`.
fn expanded(settings: &Settings, paths: &[String]) -> Vec<PathBuf> {
    let expand = |path: &String| match (
        Path::new(path).strip_prefix("~"),
        path.strip_prefix('$').and_then(std::env::var_os),
    ) {
        (Ok(rest), _) => settings.folders.home.join(rest),
        (_, Some(value)) if !value.is_empty() => settings.workspace.root.join(value),
        _ => settings.workspace.root.join(path),
    };
    paths.iter().map(|path| normalized(&expand(path))).collect()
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
        .chain(expanded(settings, &settings.config.sandbox.writable));
    (!exposed.any(|folder| real(&folder).is_some_and(|folder| cache.starts_with(folder))))
        .then(|| cache.join("compiled"))
}
