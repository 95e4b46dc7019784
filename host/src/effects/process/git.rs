//! Git's own data under the sandbox. Most commands may only read it. An approved `git` command may
//! change the index, refs and objects, but never what git would later run for the person.
//!
//! Three measures see to that. Existing settings and hooks are mounted read-only, the listener refuses
//! every write that is not listed here, and what got past both is put back after the command.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::Errno;

use crate::base::decoding::read_regular_file;
use crate::base::{GitFolders, first_few};
use crate::effects::git::{Git, Repository};
use crate::effects::platform::{self, Caller, FileWrite, Observer, WriteKind, WriteObserver};

const MAX_NAMED_CHANGES: usize = 10;
const MAX_SUBMODULE_DEPTH: usize = 8;
/// How the names in a git folder begin that hold history and the state of an operation.
const DATA_NAMES: &[&str] = &[
    "objects",
    "refs",
    "logs",
    "reftable",
    "packed-refs",
    "index",
    "sharedindex",
    "next-index",
    "shallow",
    "rr-cache",
    "rebase-merge",
    "rebase-apply",
    "rebased-patches",
    "sequencer",
    "lfs",
    "gc.",
];
/// The files that name programs, or another folder whose files do.
const SETTINGS_NAMES: [&str; 4] = ["config", "config.worktree", "commondir", "gitdir"];

/// Where a checkout and its submodules keep git's data.
#[derive(Clone)]
pub(super) struct GitPlaces {
    repository: PathBuf,
    /// Each checkout's `.git`, and the folders outside it that such a file leads to.
    pub(super) outermost: Vec<PathBuf>,
}

impl GitPlaces {
    pub(super) fn of(repository: &Path) -> Self {
        let (mut outermost, mut checkouts) =
            (Vec::<PathBuf>::new(), vec![(repository.to_owned(), 0)]);
        while let Some((checkout, depth)) = checkouts.pop() {
            let GitFolders {
                dot_git,
                own,
                common,
            } = GitFolders::of(&checkout);
            let named = [common, own]
                .into_iter()
                .filter(|it| it.join("HEAD").exists());
            for place in [dot_git]
                .into_iter()
                .chain(named)
                .filter_map(|it| it.canonicalize().ok())
            {
                if !outermost.iter().any(|known| place.starts_with(known)) {
                    outermost.push(place);
                }
            }
            if depth < MAX_SUBMODULE_DEPTH && checkout.join(".gitmodules").exists() {
                let inner = Repository::open(&checkout).submodules().into_iter();
                checkouts.extend(inner.map(|path| (checkout.join(path), depth + 1)));
            }
        }
        Self {
            repository: repository.to_owned(),
            outermost,
        }
    }

    /// The existing paths that stay read-only for a command that may write to git.
    pub(super) fn protected(&self) -> Vec<PathBuf> {
        let pointers = self.outermost.iter().filter(|it| it.is_file()).cloned();
        let names = || SETTINGS_NAMES.into_iter().chain(["hooks", "info"]);
        let inside = self
            .folders()
            .into_iter()
            .flat_map(|it| names().map(move |name| it.join(name)));
        pointers
            .chain(inside.filter(|path| path.exists()))
            .collect()
    }

    /// Wraps `observer`, so that only git writes to git's folders, and only to their data.
    pub(super) fn guard(&self, observer: Observer) -> Observer {
        Arc::new(GitGuard {
            folders: self.folders(),
            observer,
        })
    }

    /// Every folder with a HEAD of its own: those of the checkouts, their worktrees and submodules.
    fn folders(&self) -> Vec<PathBuf> {
        let (mut folders, mut open) = (Vec::new(), self.outermost.clone());
        while let Some(folder) = open.pop() {
            if folder.join("HEAD").is_file() {
                open.extend(["modules", "worktrees"].map(|name| folder.join(name)));
                folders.push(folder);
            } else {
                open.extend(entries(&folder).filter(|it| it.is_dir() && !it.is_symlink()));
            }
        }
        folders
    }
}

struct GitGuard {
    folders: Vec<PathBuf>,
    observer: Observer,
}

impl WriteObserver for GitGuard {
    fn before(&self, write: &FileWrite, caller: &Caller) -> Result<(), Errno> {
        for path in [&write.path].into_iter().chain(&write.source) {
            let inner = self
                .folders
                .iter()
                .filter_map(|it| path.strip_prefix(it).ok());
            if let Some(inner) = inner.min_by_key(|inner| inner.as_os_str().len()) {
                // Git stores an object by linking it, but a link elsewhere would redirect its writes.
                let is_link = write.kind == WriteKind::Link && !inner.starts_with("objects");
                if is_link || !is_data(inner) || !caller.is_git() {
                    return Err(Errno::ROFS);
                }
            }
        }
        self.observer.before(write, caller)
    }

    fn missed(&self) {
        self.observer.missed();
    }

    fn catch_up(&self) -> bool {
        self.observer.catch_up()
    }
}

/// Whether a path within a git folder is data. Names in capitals are `HEAD`, `MERGE_MSG` and the like.
fn is_data(inner: &Path) -> bool {
    let name = inner.iter().next().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    DATA_NAMES.iter().any(|start| name.starts_with(start))
        || (!stem.is_empty() && stem.bytes().all(|it| it.is_ascii_uppercase() || it == b'_'))
}

/// What decides which programs git runs in a repository, at one moment.
pub(super) struct GitConfigSnapshot {
    places: GitPlaces,
    /// Each settings file and hook, with its content and whether it is executable.
    files: BTreeMap<PathBuf, (Vec<u8>, bool)>,
    /// What only a command that may write to git can change.
    data: Option<DataSnapshot>,
}

struct DataSnapshot {
    links: BTreeSet<PathBuf>,
    rebase_steps: BTreeMap<PathBuf, Vec<u8>>,
    submodules: Vec<PathBuf>,
}

impl GitConfigSnapshot {
    pub(super) fn take(places: &GitPlaces, may_write: bool) -> Self {
        let folders = places.folders();
        let mut paths = places.outermost.clone();
        for folder in &folders {
            let is_hook = |path: &PathBuf| path.extension().is_none_or(|it| it != "sample");
            paths.extend(entries(&folder.join("hooks")).filter(is_hook));
            paths.extend(SETTINGS_NAMES.map(|name| folder.join(name)));
        }
        let state = |path: &Path| Some((read_regular_file(path)?, platform::is_executable(path)));
        let files = paths
            .into_iter()
            .filter_map(|path| state(&path).map(|state| (path, state)));
        let steps = folders
            .iter()
            .map(|it| it.join("rebase-merge/git-rebase-todo"));
        let data = may_write.then(|| DataSnapshot {
            links: links_in(&places.outermost),
            rebase_steps: steps
                .filter_map(|it| read_regular_file(&it).map(|text| (it, text)))
                .collect(),
            submodules: Repository::open(&places.repository).submodules(),
        });
        Self {
            places: places.clone(),
            files: files.collect(),
            data,
        }
    }

    /// Returns warnings about what differs now. After a command that may write to git, it is put back,
    /// unless it was `mounted` read-only: then the person has changed it.
    pub(super) fn review(&self, mounted: &[PathBuf]) -> Vec<String> {
        let now = Self::take(&self.places, self.data.is_some());
        let paths: BTreeSet<&PathBuf> = self.files.keys().chain(now.files.keys()).collect();
        let changed = paths
            .into_iter()
            .filter(|it| self.files.get(*it) != now.files.get(*it));
        let (mut rejected, left): (Vec<PathBuf>, Vec<PathBuf>) =
            changed.cloned().partition(|path| {
                let is_mounted = mounted.iter().any(|folder| path.starts_with(folder));
                self.data.is_some() && !is_mounted && self.put_back(path).is_ok()
            });
        if let Some((before, now)) = self.data.as_ref().zip(now.data.as_ref()) {
            rejected.extend(before.reject_additions(now, &self.places.repository));
        }
        let name = |path: &PathBuf| {
            path.strip_prefix(&self.places.repository)
                .unwrap_or(path)
                .display()
                .to_string()
        };
        let warnings = [
            (
                left,
                "changed while the command ran; git runs what its config and hooks say, so look before you use git",
            ),
            (
                rejected,
                "would have had git run a program later, so the command's change to it was taken back",
            ),
        ];
        (warnings.into_iter().filter(|(paths, _)| !paths.is_empty()))
            .map(|(paths, text)| {
                format!(
                    "{} {text}",
                    first_few(paths.iter().map(name), MAX_NAMED_CHANGES)
                )
            })
            .collect()
    }

    /// The rejected content stays beside the file, in case it was the person's.
    fn put_back(&self, path: &Path) -> std::io::Result<()> {
        if path.symlink_metadata().is_ok() {
            fs::rename(path, path.with_added_extension("rejected"))?;
        }
        let Some((bytes, is_executable)) = self.files.get(path) else {
            return Ok(());
        };
        fs::write(path, bytes)?;
        fs::set_permissions(
            path,
            fs::Permissions::from_mode(if *is_executable { 0o755 } else { 0o644 }),
        )
    }
}

impl DataSnapshot {
    /// Removes the ways in which mere data leads git to a program, and returns their paths.
    fn reject_additions(&self, now: &Self, repository: &Path) -> Vec<PathBuf> {
        let mut rejected = Vec::from_iter(now.links.difference(&self.links).cloned());
        rejected.retain(|link| fs::remove_file(link).is_ok());
        for (path, steps) in &now.rebase_steps {
            let known = self.rebase_steps.get(path).map_or(&[][..], Vec::as_slice);
            let is_planted = |line: &&[u8]| {
                let command = line
                    .trim_ascii_start()
                    .split(u8::is_ascii_whitespace)
                    .next();
                matches!(command, Some(b"exec" | b"x")) && !lines(known).any(|old| old == *line)
            };
            let kept = Vec::from_iter(lines(steps).filter(|line| !is_planted(line))).concat();
            if kept != *steps && fs::write(path, kept).is_ok() {
                rejected.push(path.clone());
            }
        }
        // Git looks into a repository that its index names, and runs what that one's config says.
        for path in now
            .submodules
            .iter()
            .filter(|it| !self.submodules.contains(it))
        {
            let remove = |git: Git| {
                let input = [path.as_os_str().as_encoded_bytes(), b"\0"].concat();
                git.run(&["update-index", "--force-remove", "-z", "--stdin"], &input)
            };
            let inner = repository.join(path).join(".git");
            let is_known = |inner: &Path| {
                let own = GitFolders::of(inner.parent().unwrap_or(inner))
                    .own
                    .canonicalize();
                let modules = GitFolders::of(repository)
                    .own
                    .join("modules")
                    .canonicalize();
                own.is_ok_and(|own| modules.is_ok_and(|modules| own.starts_with(modules)))
            };
            if inner.exists() && !is_known(&inner) && Git::at(repository).and_then(remove).is_ok() {
                rejected.push(repository.join(path));
            }
        }
        rejected
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The links in git's folders, apart from the object stores, whose files git never appends to.
fn links_in(folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    let (mut links, mut open) = (BTreeSet::new(), folders.to_vec());
    while let Some(folder) = open.pop() {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let is_store =
                || entry.file_name() == "objects" && !folder.iter().any(|it| it == "refs");
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => drop(links.insert(entry.path())),
                Ok(kind) if kind.is_dir() && !is_store() => open.push(entry.path()),
                _ => {}
            }
        }
    }
    links
}
