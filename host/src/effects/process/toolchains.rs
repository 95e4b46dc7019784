//! Finds the programs in the home folder, with all that they need to run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Sandbox;
use super::environment::Environment;
use super::places::{self, existing};
use crate::effects::secret_files::is_secret;
use crate::stacks;

const PROGRAM_FOLDERS: [&str; 4] = ["bin", "sbin", "shims", "condabin"];
/// A folder with one of these beside its programs is an installation, and not a project with scripts.
const INSTALLATION_SIGNS: [&str; 9] = [
    "lib", "lib64", "libexec", "share", "include", "versions", "installs", "pkg", "packages",
];
/// Many programs keep their data in these, so none is opened whole.
const GENERAL_FOLDERS: [&str; 6] = [
    "~",
    "~/.local",
    "$XDG_CONFIG_HOME",
    "$XDG_DATA_HOME",
    "$XDG_STATE_HOME",
    "$XDG_CACHE_HOME",
];

pub(super) struct Search<'a> {
    pub(super) environment: &'a Environment,
    pub(super) closed: &'a [PathBuf],
    /// The folders that a command can write to, whose links therefore lead nowhere.
    pub(super) open: &'a [PathBuf],
}

impl Search<'_> {
    pub(super) fn toolchains(&self, sandbox: &Sandbox) -> Vec<PathBuf> {
        let added = sandbox
            .toolchains
            .iter()
            .flat_map(|(_, access)| &access.folders);
        let named = (stacks::each(|it| it.access.toolchains)
            .map(|place| &place[..])
            .chain(added.map(String::as_str)))
        .flat_map(|place| places::locate_all(place, self.environment));
        let caches =
            stacks::each(|it| it.caches).flat_map(|tool| places::caches_of(tool, self.environment));
        let mut found = existing(named.chain(caches).filter(|path| self.is_users(path)));

        let mut pending = existing(
            self.environment
                .paths("PATH")
                .filter(|path| self.is_users(path)),
        );
        let mut seen = BTreeSet::new();
        while let Some(folder) = pending.pop() {
            // A system's folder has thousands of links, and they lead into no home folder.
            let is_wanted = self.is_closed(&folder) || folder == Path::new("/usr/local/bin");
            if !is_wanted || !seen.insert(folder.clone()) {
                continue;
            }
            found.extend(self.installation_around(&folder));
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            let links =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
            for program in existing(links.map(|link| link.path()))
                .into_iter()
                .filter(|it| it.is_file())
            {
                let home = program.parent().unwrap_or(&program);
                let packages = program
                    .ancestors()
                    .filter(|it| it.ends_with("node_modules"))
                    .last();
                if is_program_folder(home) {
                    pending.push(home.to_owned());
                } else if let Some(packages) = packages {
                    found.push(packages.to_owned());
                } else if self.is_installation(home) {
                    found.extend(without_secrets(home));
                }
                found.push(program);
            }
        }
        found.retain(|path| self.may_open(path));
        found
    }

    /// The settings files in the closed folders above `repository`.
    pub(super) fn inherited_files(&self, repository: &Path) -> Vec<PathBuf> {
        let starts = || stacks::each(|it| it.access.inherited_files);
        let mut found = Vec::new();
        for folder in repository
            .ancestors()
            .skip(1)
            .filter(|it| self.is_closed(it))
        {
            let inner = starts().filter_map(|start| Some(folder.join(start.split_once('/')?.0)));
            let entries = inner
                .chain([folder.to_owned()])
                .flat_map(fs::read_dir)
                .flatten()
                .flatten();
            found.extend(entries.map(|entry| entry.path()).filter(|path| {
                let name = path
                    .strip_prefix(folder)
                    .ok()
                    .and_then(Path::to_str)
                    .unwrap_or_default();
                starts().any(|start| name.starts_with(start))
            }));
        }
        found
    }

    pub(super) fn may_open(&self, path: &Path) -> bool {
        self.is_closed(path) && !self.is_general(path)
    }

    fn installation_around(&self, programs: &Path) -> Vec<PathBuf> {
        match programs.parent() {
            Some(top) if is_program_folder(programs) && self.is_installation(top) => {
                without_secrets(top)
            }
            _ if self.is_general(programs) => Vec::new(),
            _ => without_secrets(programs),
        }
    }

    fn is_installation(&self, folder: &Path) -> bool {
        let is_in_dot_folder = || {
            let inner = self
                .closed
                .iter()
                .find_map(|home| folder.strip_prefix(home).ok());
            inner.is_some_and(|it| {
                it.as_os_str().as_encoded_bytes().starts_with(b".") && !it.starts_with(".config")
            })
        };
        let has_sign = || {
            INSTALLATION_SIGNS
                .iter()
                .any(|name| folder.join(name).is_dir())
        };
        // Flutter and others install as a checkout, and then keep what they build in `bin/cache`.
        let is_project = folder.join(".git").exists()
            && !folder.join("bin/cache").is_dir()
            && !folder.join("libexec").is_dir();
        !self.is_general(folder) && !is_project && (is_in_dot_folder() || has_sign())
    }

    fn is_general(&self, path: &Path) -> bool {
        let general = GENERAL_FOLDERS
            .iter()
            .filter_map(|place| places::locate(place, self.environment));
        general
            .chain(self.closed.iter().cloned())
            .any(|folder| folder.starts_with(path))
    }

    fn is_closed(&self, path: &Path) -> bool {
        self.closed.iter().any(|folder| path.starts_with(folder))
    }

    fn is_users(&self, path: &Path) -> bool {
        path.is_absolute() && !self.open.iter().any(|folder| path.starts_with(folder))
    }
}

fn is_program_folder(folder: &Path) -> bool {
    PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// The folder, or its other entries if one of them is a secret file.
fn without_secrets(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let (secret, other): (Vec<_>, Vec<_>) =
        entries.partition(|it| is_secret(&it.file_name().to_string_lossy()));
    if secret.is_empty() {
        return vec![folder.to_owned()];
    }
    other
        .iter()
        .map(fs::DirEntry::path)
        .filter(|path| !path.is_symlink())
        .collect()
}
