//! Turns a [`Sandbox`] and the environment into the exact paths that the kernel is to enforce.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::git::GitPlaces;
use super::{CommandSpec, Sandbox, SideView, places, tool_settings};
use crate::base::{GitFolders, normalized};
use crate::effects::platform::{self, SandboxPaths};
use crate::stacks;

/// Returns `environment` with the variables that the user's own tool settings imply.
pub(super) fn with_tool_settings(sandbox: &Sandbox, environment: &Environment) -> Environment {
    let scratch = places::scratch().filter_map(|place| places::locate(place, environment));
    let open = existing(scratch.chain([sandbox.repository.clone()]));
    tool_settings::overlay(environment, &open)
}

/// `declared` are the caches of the detector behind the command.
pub(super) fn resolve(
    sandbox: &Sandbox,
    declared: &[String],
    environment: &Environment,
) -> SandboxPaths {
    let locate = |place: &&str| places::locate(place, environment);
    let repository =
        (sandbox.repository.canonicalize()).unwrap_or_else(|_| sandbox.repository.clone());
    let granted = existing(sandbox.writable.iter().cloned());

    let scratch = existing(places::scratch().filter_map(locate));
    let known =
        stacks::each(|stack| stack.caches).flat_map(|tool| places::caches_of(tool, environment));
    let declared = locate_declared(declared, environment).filter(|cache| cache.is_dir());
    let mut caches: Vec<_> = known.chain(declared).map(|it| normalized(&it)).collect();
    // A variable that points at the home folder or above must not open all of it.
    let home = existing(environment.home());
    let holds_home = |cache: &Path| home.iter().any(|home| home.starts_with(cache));
    caches.retain(|cache| cache.canonicalize().is_ok_and(|cache| !holds_home(&cache)));
    // A path in a writable folder needs no rule, and a command could have made it a link.
    let open = caches.iter().chain(&scratch).chain([&repository]);
    let open: HashSet<&Path> = open.map(PathBuf::as_path).collect();
    let is_outermost = |cache: &&PathBuf| !cache.ancestors().skip(1).any(|up| open.contains(up));
    let mut writable = existing(caches.iter().filter(is_outermost).cloned());
    writable.extend(scratch);
    writable.extend(granted.iter().cloned());
    writable.push(repository.clone());

    let mut hidden = existing(places::credentials().filter_map(locate));
    hidden.retain(|credential| !granted.iter().any(|path| path.starts_with(credential)));
    hidden.extend(existing(sandbox.hidden.iter().cloned()));
    // `KUBECONFIG=/dev/null` is a common way to have none.
    hidden.retain(|path| !repository.starts_with(path) && !path.starts_with("/dev/null"));
    writable.retain(|path| !hidden.iter().any(|hidden| path.starts_with(hidden)));

    let git = GitPlaces::of(&repository);
    let mut read_only = git.outermost.clone();
    let opened: Vec<_> = read_only
        .iter()
        .filter(|path| granted.contains(path))
        .cloned()
        .collect();
    read_only.retain(|path| {
        !opened.iter().any(|git| path.starts_with(git)) && !repository.starts_with(path)
    });
    if sandbox.may_write_git {
        let closed = std::mem::take(&mut read_only);
        read_only.extend(git.protected());
        read_only.retain(|path| closed.iter().any(|place| path.starts_with(place)));
        // A stranger's `.git` file can name any folder, so another's is opened only if it agrees.
        if let Some(main) = GitFolders::of(&repository).main_checkout() {
            writable.extend(closed.into_iter().filter(|place| place.starts_with(&main)));
        }
    }
    if let Some(SideView::CopyOf(original)) = &sandbox.side {
        writable.retain(|path| !path.starts_with(original));
        read_only.extend((!repository.starts_with(original)).then(|| original.clone()));
    }
    SandboxPaths {
        overlay: sandbox.overlay().cloned(),
        repository,
        writable,
        read_only,
        hidden,
        covers: Vec::new(),
        network: sandbox.network,
    }
}

/// The rules that [`resolve`] had to leave out for a command to run at all.
pub(super) fn gaps(sandbox: &Sandbox, allowed: &SandboxPaths) -> Vec<String> {
    let around = existing(sandbox.hidden.iter().cloned())
        .into_iter()
        .filter(|path| allowed.repository.starts_with(path));
    around
        .map(|path| {
            format!(
                "commands can reach {} (the repository lies inside it)",
                path.display()
            )
        })
        .collect()
}

/// Creates missing cache folders, since a rule can name only what exists. If that fails, a command
/// that needs the folder fails with a note.
pub(super) fn create_folders(sandbox: &Sandbox, command: &CommandSpec, environment: &Environment) {
    for tool in stacks::each(|stack| stack.caches) {
        let missing: Vec<_> = places::caches_of(tool, environment)
            .filter(|cache| !cache.exists())
            .collect();
        let is_installed = |program: &&str| {
            // A wrapper script lies at the top of its build, which the command may run below.
            let mut folders = command.directory.ancestors();
            let found = |folder| environment.find_program(program, folder).is_some();
            if program.contains('/') {
                folders.any(found)
            } else {
                found(command.directory)
            }
        };
        if !missing.is_empty() && tool.programs.iter().any(is_installed) {
            for cache in missing {
                let _ = fs::create_dir_all(cache);
            }
        }
    }
    let declared = locate_declared(&command.needs.caches, environment);
    for folder in declared
        .chain(sandbox.writable.clone())
        .filter(|path| !path.exists())
    {
        let _ = fs::create_dir_all(folder);
    }
    // Otherwise a command could be first to create one of our folders, and fill it.
    for folder in sandbox.hidden.iter().filter(|path| !path.exists()) {
        let _ = platform::create_private_dir(folder);
    }
}

/// A stored record is checked again here, in case a later release knows of more credentials.
fn locate_declared(caches: &[String], environment: &Environment) -> impl Iterator<Item = PathBuf> {
    (caches
        .iter()
        .filter(|cache| places::is_possible_cache(cache)))
    .filter_map(|cache| places::locate(cache, environment))
}

/// The canonical form of each path that exists.
fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let canonical = paths
        .into_iter()
        .filter_map(|path| path.canonicalize().ok());
    canonical.collect()
}
