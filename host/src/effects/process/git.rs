//! Where git keeps a repository's own data, and whether a command changed the part that runs code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::base::GitFolders;
use crate::base::decoding::read_regular_file;
use crate::effects::platform;

const MAX_NAMED_CHANGES: usize = 10;

/// `.git`, and for a worktree or a submodule also the folders that this file leads to.
pub(super) fn places(repository: &Path) -> Vec<PathBuf> {
    let GitFolders {
        dot_git,
        own,
        common,
    } = GitFolders::of(repository);
    let named = [own, common]
        .into_iter()
        .filter(|it| *it != dot_git && it.join("HEAD").exists());
    let mut places: Vec<_> = named
        .filter_map(|folder| folder.canonicalize().ok())
        .collect();
    places.dedup();
    places.insert(0, dot_git);
    places
}

/// The config and hooks of a repository at one moment.
pub(super) struct GitConfigSnapshot {
    repository: PathBuf,
    /// Each file's content, and whether it is executable.
    files: BTreeMap<PathBuf, (Vec<u8>, bool)>,
}

impl GitConfigSnapshot {
    pub(super) fn take(repository: &Path) -> Self {
        let mut paths = Vec::new();
        for place in places(repository) {
            let hooks = fs::read_dir(place.join("hooks"))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            paths.extend(hooks.filter(|hook| {
                hook.extension()
                    .is_none_or(|extension| extension != "sample")
            }));
            paths.extend(["config", "config.worktree", "commondir"].map(|name| place.join(name)));
            paths.push(place);
        }
        let state = |path: &Path| Some((read_regular_file(path)?, platform::is_executable(path)));
        let files = paths
            .into_iter()
            .filter_map(|path| state(&path).map(|state| (path, state)))
            .collect();
        Self {
            repository: repository.to_owned(),
            files,
        }
    }

    /// A warning that names what differs now, if anything does.
    pub(super) fn report_changes(&self) -> Option<String> {
        let now = Self::take(&self.repository);
        let paths: BTreeSet<&PathBuf> = self.files.keys().chain(now.files.keys()).collect();
        let changed: Vec<_> = (paths.into_iter())
            .filter(|path| self.files.get(*path) != now.files.get(*path))
            .map(|path| {
                path.strip_prefix(&self.repository)
                    .unwrap_or(path)
                    .to_string_lossy()
            })
            .take(MAX_NAMED_CHANGES)
            .collect();
        (!changed.is_empty()).then(|| {
            let changed = changed.join(", ");
            format!("{changed} changed while the command ran; git runs what its config and hooks say, so look before you use git")
        })
    }
}
