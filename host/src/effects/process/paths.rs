//! Turns a [`Sandbox`] and the environment into the exact paths that the kernel is to enforce.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::git::GitPlaces;
use super::places::{self, existing};
use super::user_setup::UserSetup;
use super::{CommandSpec, Sandbox, SideView, private_caches};
use crate::base::{GitFolders, normalized};
use crate::effects::platform::{self, Gap, GapKind, SandboxPaths};
use crate::stacks;

/// Without a `command`, the result is what holds for any.
pub(super) fn resolve(
    sandbox: &Sandbox,
    command: Option<&CommandSpec>,
    setup: &UserSetup,
) -> SandboxPaths {
    let environment = &setup.environment;
    let locate = |place: &&str| places::locate(place, environment);
    let repository =
        (sandbox.repository.canonicalize()).unwrap_or_else(|_| sandbox.repository.clone());
    let granted = existing(sandbox.writable.iter().cloned());

    let scratch = existing(places::scratch().filter_map(locate));
    let declared = command.map_or(&[][..], |it| &it.needs.caches);
    let declared =
        Vec::from_iter(locate_declared(declared, environment).filter(|cache| cache.is_dir()));
    let caches = match &setup.private_caches {
        Some(private) => {
            let own = command.map(|it| private_caches::own_environments(it.directory, environment));
            let named = environment.path("UV_PROJECT_ENVIRONMENT");
            own.into_iter()
                .flatten()
                .chain(named)
                .chain([private.clone()])
                .collect()
        }
        None => {
            let known = stacks::each(|stack| stack.caches)
                .flat_map(|tool| places::caches_of(tool, environment));
            Vec::from_iter(known.chain(declared.iter().cloned()))
        }
    };
    let mut caches = Vec::from_iter(caches.iter().map(|it| normalized(it)));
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

    let mut readable = existing(sandbox.readable.iter().cloned());
    if command.is_some_and(CommandSpec::has_logins) {
        readable.extend(existing(
            stacks::each(|it| it.access.logins).filter_map(locate),
        ));
    }
    let mut hidden = existing(places::credentials().filter_map(locate));
    hidden.retain(|credential| {
        !granted
            .iter()
            .chain(&readable)
            .any(|path| path.starts_with(credential))
    });
    hidden.extend(existing(sandbox.hidden.iter().cloned()));
    // `KUBECONFIG=/dev/null` is a common way to have none.
    hidden.retain(|path| !repository.starts_with(path) && !path.starts_with("/dev/null"));
    writable.retain(|path| !hidden.iter().any(|hidden| path.starts_with(hidden)));

    let git = GitPlaces::of(&repository);
    readable.extend(setup.toolchains.iter().cloned().chain(existing(declared)));
    readable.extend(folders_of_the_repository(sandbox, &repository, &git));
    readable.retain(|path| !hidden.iter().any(|hidden| path.starts_with(hidden)));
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
    let has_marker = |name: &&str| repository.join(name).exists();
    let starts_lister =
        command.is_some_and(|it| it.programs.iter().any(|name| name.starts_with("bun")));
    let lists_all = starts_lister || stacks::each(|it| it.access.listing_markers).any(has_marker);
    let is_whole = |folder: &PathBuf| readable.iter().any(|path| folder.starts_with(path));
    let is_abstract = |socket: &&PathBuf| socket.is_relative();
    SandboxPaths {
        overlay: sandbox.overlay().cloned(),
        closed: setup
            .closed
            .iter()
            .filter(|it| !is_whole(it))
            .cloned()
            .collect(),
        listable: Vec::from_iter(lists_all.then(|| "/".into())),
        sockets: [
            existing(sandbox.sockets.clone()),
            sandbox
                .sockets
                .iter()
                .filter(is_abstract)
                .cloned()
                .collect(),
        ]
        .concat(),
        repository,
        writable,
        readable,
        read_only,
        hidden,
        covers: Vec::new(),
        network: sandbox.network,
    }
}

/// The folders outside a checkout that belong to the same repository. A stranger's `.git` file can name
/// any folder, so one counts only if it agrees, or is that of a checkout around this one.
fn folders_of_the_repository(
    sandbox: &Sandbox,
    repository: &Path,
    git: &GitPlaces,
) -> Vec<PathBuf> {
    let original = match &sandbox.side {
        Some(SideView::CopyOf(original)) => Some(original.as_path()),
        _ => None,
    };
    let checkouts = || [repository].into_iter().chain(original);
    let mut folders =
        Vec::from_iter(checkouts().filter_map(|it| GitFolders::of(it).main_checkout()));
    let around = Vec::from_iter(
        checkouts()
            .flat_map(Path::ancestors)
            .map(|up| GitFolders::of(up).common),
    );
    let is_around = |place: &&PathBuf| around.iter().skip(1).any(|outer| place.starts_with(outer));
    folders.extend(git.outermost.iter().filter(is_around).cloned());
    folders.extend(original.map(Path::to_owned));
    folders
}

/// The rules that [`resolve`] had to leave out for a command to run at all.
pub(super) fn gaps(sandbox: &Sandbox, setup: &UserSetup, allowed: &SandboxPaths) -> Vec<Gap> {
    let ours = existing(sandbox.hidden.iter().cloned())
        .into_iter()
        .filter(|it| allowed.repository.starts_with(it));
    let is_granted = |home: &PathBuf| sandbox.writable.iter().any(|it| home.starts_with(it));
    let home = existing(setup.environment.home())
        .into_iter()
        .filter(|it| allowed.is_below_writable(it) && !is_granted(it));
    let gap = |folder: PathBuf| Gap {
        kind: GapKind::Home,
        effect: format!("commands can reach {}", folder.display()),
        remedy: "Work in a project's own folder, with HOME outside it and outside the temporary folder.",
        is_serious: true,
    };
    ours.chain(home).map(gap).collect()
}

/// Creates missing cache folders, since a rule can name only what exists. If that fails, a command
/// that needs the folder fails with a note.
pub(super) fn create_folders(sandbox: &Sandbox, command: &CommandSpec, environment: &Environment) {
    for tool in stacks::each(|stack| stack.caches).filter(|_| sandbox.is_trusted) {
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
    let declared =
        locate_declared(&command.needs.caches, environment).filter(|_| sandbox.is_trusted);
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
