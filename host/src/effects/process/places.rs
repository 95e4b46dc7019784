//! Turns locations into paths, and lists the credentials that belong to no stack.
//!
//! A location starts with `~`, `/` or `$VARIABLE`, and does not exist while its variable is unset.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use crate::effects::platform::LOCATIONS;
use crate::stacks::{self, ToolCaches};

const TEMPORARY_FOLDERS: &[&str] = &["/tmp", "/var/tmp", "$TMPDIR"];

pub(super) const PERSONAL_FOLDERS: &[&str] = LOCATIONS.personal;

/// These stay hidden even in a folder that is opened.
const CREDENTIALS: &[&str] = &[
    "~/.ssh",
    "~/.gnupg",
    "$GNUPGHOME",
    "~/.aws",
    "$AWS_SHARED_CREDENTIALS_FILE",
    "$AWS_WEB_IDENTITY_TOKEN_FILE",
    "~/.azure",
    "$AZURE_CONFIG_DIR",
    "~/.config/gcloud",
    "$XDG_CONFIG_HOME/gcloud",
    "$CLOUDSDK_CONFIG",
    "$GOOGLE_APPLICATION_CREDENTIALS",
    "~/.boto",
    "~/.s3cfg",
    "~/.oci",
    "~/.fly/config.yml",
    "$XDG_CONFIG_HOME/doctl",
    "$XDG_CONFIG_HOME/hcloud",
    "$XDG_CONFIG_HOME/rclone",
    "~/.kube",
    "$KUBECONFIG",
    "~/.docker/config.json",
    "$DOCKER_CONFIG/config.json",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.vault-token",
    "~/.netrc",
    "~/.git-credentials",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/gh",
    "$XDG_CONFIG_HOME/glab-cli",
    "~/.password-store",
    "$XDG_CONFIG_HOME/op",
    "$XDG_CONFIG_HOME/sops",
    "$XDG_DATA_HOME/keyrings",
];

/// The values that tools assume for a variable that is not set.
const DEFAULTS: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("XDG_STATE_HOME", "~/.local/state"),
];

/// The locations of brass-agent's own folders, unless a variable moves them.
const OURS: &[&str] = &[
    "$XDG_CACHE_HOME/brass-agent",
    "$XDG_CONFIG_HOME/brass-agent",
    "$XDG_DATA_HOME/brass-agent",
    "$XDG_STATE_HOME/brass-agent",
];

/// Whether a plugin may name `place` as a cache, going by the usual layout of a home folder.
pub fn is_possible_cache(place: &str) -> bool {
    let is_name = |part: &str| !["", ".", ".."].contains(&part) && !part.contains('\0');
    let usual = Environment::from_iter([("HOME", "/home")]);
    let mut closed = credentials()
        .chain(OURS)
        .filter_map(|place| locate(place, &usual));
    place.strip_prefix("~/").is_some_and(|rest| {
        let cache = Path::new("/home").join(rest);
        rest.trim_end_matches('/').split('/').all(is_name)
            && !closed.any(|closed| closed.starts_with(&cache) || cache.starts_with(closed))
    })
}

/// The locations that commands may write to where they exist: temporary folders and lock files.
pub(super) fn scratch() -> impl Iterator<Item = &'static &'static str> {
    TEMPORARY_FOLDERS
        .iter()
        .chain(stacks::each(|it| it.lock_files))
}

pub(super) fn credentials() -> impl Iterator<Item = &'static &'static str> {
    CREDENTIALS
        .iter()
        .chain(LOCATIONS.credentials)
        .chain(stacks::each(|it| it.credentials))
}

pub(super) fn caches_of(
    tool: &ToolCaches,
    environment: &Environment,
) -> impl Iterator<Item = PathBuf> {
    (tool.caches.iter())
        .filter_map(|places| places.iter().find_map(|place| locate(place, environment)))
}

/// Like [`locate`], but a variable may hold a list.
pub(super) fn locate_all(place: &str, environment: &Environment) -> Vec<PathBuf> {
    let listed = place
        .strip_prefix('$')
        .into_iter()
        .flat_map(|name| environment.paths(name).skip(1));
    locate(place, environment)
        .into_iter()
        .chain(listed)
        .collect()
}

/// The canonical form of each path that exists.
pub(super) fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths
        .into_iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}

pub(super) fn locate(place: &str, environment: &Environment) -> Option<PathBuf> {
    let (start, rest) = place.split_once('/').unwrap_or((place, ""));
    let is_set = || environment.path(start.trim_start_matches('$')).is_some();
    if let Some(moved) = LOCATIONS.moved(place, is_set) {
        return locate(&moved, environment);
    }
    let base = match start.strip_prefix('$') {
        Some(variable) => environment.path(variable).or_else(|| {
            let (_, default) = (DEFAULTS
                .iter()
                .chain(stacks::each(|it| it.default_locations)))
            .find(|(name, _)| *name == variable)?;
            locate(default, environment)
        })?,
        None if start == "~" => environment.home()?,
        None => return Some(place.into()),
    };
    Some(if rest.is_empty() {
        base
    } else {
        base.join(rest)
    })
}
