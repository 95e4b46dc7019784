//! Gives an untrusted repository package caches of its own, so that it cannot change what another
//! project runs. The shared ones stay readable, and what is installed in them is linked.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;

use super::environment::Environment;
use super::{Sandbox, places};
use crate::base::lock;
use crate::effects::platform;
use crate::effects::tree::side::remove_folder;
use crate::stacks::{self, CacheUse, PrivateCache};

const KEPT_UNUSED: Duration = Duration::from_hours(30 * 24);
const TIDY_INTERVAL: Duration = Duration::from_hours(24);
/// A tool takes these for its own, and writes to them.
const UNLINKED_ENDINGS: [&str; 3] = [".lck", ".lock", ".links"];

/// Returns the real path of the repository's folder, or `None` if it is trusted.
pub(super) fn prepare(sandbox: &Sandbox, environment: &Environment) -> Option<PathBuf> {
    let folder = &sandbox.private_caches;
    let is_new = !folder.exists();
    // The folder above also holds the stand-ins for settings files.
    let _ = platform::create_private_dir(
        folder
            .parent()
            .filter(|_| sandbox.is_trusted)
            .unwrap_or(folder),
    );
    if sandbox.is_trusted {
        return None;
    }
    if is_new {
        remove_unused(folder.parent()?);
    }
    // Without a cache folder, as under a read-only home, the caches last until the machine restarts.
    let Ok(folder) = folder.canonicalize() else {
        return Some(
            std::env::temp_dir().join(format!("brass-agent-{}", folder.file_name()?.display())),
        );
    };
    let _ = File::open(&folder).and_then(|it| it.set_modified(SystemTime::now()));
    // Commands write here, so the host must follow none of their links.
    if let Ok(private) = Dir::open_ambient_dir(&folder, cap_std::ambient_authority()) {
        for (cache, shared) in all().filter_map(|it| Some((it, shared_folder(it, environment)?))) {
            for pattern in cache.links {
                link(
                    &private,
                    Path::new(cache.name),
                    &shared,
                    &Vec::from_iter(pattern.split('/')),
                );
            }
        }
    }
    Some(folder)
}

/// The variables that point the tools at their caches. An install always needs to write.
pub(super) fn variables(
    sandbox: &Sandbox,
    folder: &Path,
    environment: &Environment,
    is_install: bool,
) -> Vec<(&'static str, PathBuf)> {
    let mut found = Vec::new();
    for cache in all() {
        let is_elsewhere = |path: PathBuf| !path.starts_with(&sandbox.repository);
        let is_moved = || {
            cache
                .variables
                .iter()
                .filter_map(|name| environment.path(name))
                .any(is_elsewhere)
        };
        let place = match cache.used {
            CacheUse::IfMoved if !is_moved() => continue,
            CacheUse::IfLacking if !is_install => read_first(sandbox, cache, environment),
            _ => None,
        };
        let place = place.unwrap_or_else(|| folder.join(cache.name));
        found.extend(cache.variables.iter().map(|name| (*name, place.clone())));
    }
    found
}

/// If a tool could not add to a shared folder, later commands get the private one. `denied` are the
/// lines of its output that tell of a denied write.
pub(super) fn switch_if_lacking(
    sandbox: &Sandbox,
    environment: &Environment,
    denied: &str,
) -> bool {
    let is_named = |cache: &&PrivateCache| {
        read_first(sandbox, cache, environment)
            .is_some_and(|shared| denied.contains(&*shared.to_string_lossy()))
    };
    let lacking = Vec::from_iter(all().filter(is_named).map(|cache| cache.name));
    lock(&sandbox.memory.lacking_caches).extend(&lacking);
    !lacking.is_empty()
}

/// Poetry keeps each project's environment among the shared caches. No other project runs it.
pub(super) fn own_environments(directory: &Path, environment: &Environment) -> Vec<PathBuf> {
    let project = directory
        .ancestors()
        .find(|it| it.join("poetry.lock").exists());
    let folder = stacks::POETRY_ENVIRONMENTS
        .iter()
        .find_map(|place| places::locate(place, environment));
    let Some((suffix, folder)) = project.map(stacks::poetry_environment_suffix).zip(folder) else {
        return Vec::new();
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|it| it.file_name().to_string_lossy().contains(&suffix))
        .map(|it| it.path())
        .collect()
}

fn all() -> impl Iterator<Item = &'static PrivateCache> {
    stacks::each(|stack| stack.access.private_caches)
}

fn shared_folder(cache: &PrivateCache, environment: &Environment) -> Option<PathBuf> {
    cache
        .shared
        .iter()
        .find_map(|place| places::locate(place, environment))
}

/// The shared folder, for as long as it is used in place of the private one.
fn read_first(
    sandbox: &Sandbox,
    cache: &PrivateCache,
    environment: &Environment,
) -> Option<PathBuf> {
    let is_used = cache.used == CacheUse::IfLacking
        && !lock(&sandbox.memory.lacking_caches).contains(cache.name);
    shared_folder(cache, environment).filter(|shared| is_used && shared.is_dir())
}

fn link(private: &Dir, at: &Path, shared: &Path, pattern: &[&str]) {
    match pattern {
        [] if !shared.exists() || private.symlink_metadata(at).is_ok() => {}
        [] => {
            let made = private.create_dir_all(at.parent().unwrap_or(at));
            // A tool that misses the link downloads the file again.
            let _ = made.and_then(|()| private.symlink_contents(shared, at));
        }
        ["*", rest @ ..] => {
            for name in fs::read_dir(shared)
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.file_name())
            {
                if !UNLINKED_ENDINGS
                    .iter()
                    .any(|ending| name.to_string_lossy().ends_with(ending))
                {
                    link(private, &at.join(&name), &shared.join(&name), rest);
                }
            }
        }
        [name, rest @ ..] => link(private, &at.join(name), &shared.join(name), rest),
    }
}

fn remove_unused(all_caches: &Path) {
    let marker = all_caches.join("tidied");
    if age_of(&marker).is_some_and(|age| age < TIDY_INTERVAL) || fs::write(marker, "\n").is_err() {
        return;
    }
    for entry in fs::read_dir(all_caches).into_iter().flatten().flatten() {
        if age_of(&entry.path()).is_some_and(|age| age > KEPT_UNUSED)
            && fs::remove_file(entry.path()).is_err()
        {
            remove_folder(&entry.path());
        }
    }
}

fn age_of(path: &Path) -> Option<Duration> {
    path.symlink_metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .ok()
}
