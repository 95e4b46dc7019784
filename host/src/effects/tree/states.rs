//! The status of all the project's files at one moment, to find out later whether anyone has saved one.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::WorkTree;
use super::file_class::{Classifier, FileClass};
use super::journal::RawPath;
use super::root::{FileStat, Root, name_of};
use crate::base::RepoPath;

/// The endings of logs, and of the files that editors keep beside an open one.
const SCRATCH_ENDINGS: &[&str] = &[
    ".log",
    ".swp",
    ".swo",
    ".swx",
    "~",
    ".tmp",
    ".pid",
    ".DS_Store",
];
/// The endings of files in which output is often kept.
const OUTPUT_ENDINGS: &[&str] = &[".txt", ".out", ".err", ".jsonl", ".ndjson"];

/// The files of the folders that git does not ignore.
#[derive(Clone, Default)]
pub struct FileStates(FxHashMap<Vec<u8>, FileStat>);

impl FileStates {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|path| str::from_utf8(path).ok())
    }

    /// Whether the file has grown since `old`, and has a name such as output is given.
    pub fn looks_like_output(&self, path: &RepoPath, old: &Self) -> bool {
        let both = old
            .0
            .get(path.as_str().as_bytes())
            .zip(self.0.get(path.as_str().as_bytes()));
        both.is_some_and(|(old, new)| old.inode == new.inode && old.size < new.size)
            && OUTPUT_ENDINGS.iter().any(|it| path.name().ends_with(it))
    }
}

impl WorkTree {
    pub fn file_states(&self) -> FileStates {
        let mut states = FileStates::default();
        let Some(root) = self.root() else {
            return states;
        };
        let mut classifier = Classifier::new(Cow::Borrowed(&root));
        root.walk(b"", |path, stat| {
            states
                .0
                .extend((!stat.is_folder()).then(|| (path.to_vec(), *stat)));
            stat.is_folder() && classifier.classify(path, true) == FileClass::Source
        });
        states
    }

    /// The files that differ, without those that git ignores, logs and editors' own files.
    pub fn differences(&self, old: &FileStates, new: &FileStates) -> Vec<RepoPath> {
        let paths = old
            .0
            .keys()
            .chain(new.0.keys())
            .filter(|path| old.0.get(*path) != new.0.get(*path));
        let paths = BTreeSet::from_iter(paths);
        let Some(root) = (!paths.is_empty()).then(|| self.root()).flatten() else {
            return Vec::new();
        };
        let mut classifier = Classifier::new(Cow::Borrowed(&root));
        let counts = |path: &&Vec<u8>| {
            let name = name_of(path);
            let is_scratch = SCRATCH_ENDINGS
                .iter()
                .any(|it| name.ends_with(it.as_bytes()))
                || name.starts_with(b".#");
            classifier.classify(path, false) == FileClass::Source
                && (!is_scratch || classifier.is_tracked(path))
        };
        paths
            .into_iter()
            .filter(counts)
            .filter_map(|path| RepoPath::new(&String::from_utf8_lossy(path)))
            .collect()
    }

    /// The paths that commands have written since the last call, or `None` if one of them was not heard.
    pub fn take_heard_paths(&mut self) -> Option<BTreeSet<RawPath>> {
        self.run.heard.replace(BTreeSet::new())
    }

    /// Those of `paths` that are files which git ignores, each with the time of its last change.
    pub fn ignored_files(&self, paths: impl IntoIterator<Item = RepoPath>) -> Vec<(RepoPath, i64)> {
        let Some(root) = self.root() else {
            return Vec::new();
        };
        let mut classifier = Classifier::new(Cow::Borrowed(&root));
        let ignored = |path: RepoPath| {
            let stat = root
                .stat(path.as_str().as_bytes())
                .ok()
                .filter(|it| !it.is_folder())?;
            let class = classifier.classify(path.as_str().as_bytes(), false);
            matches!(class, FileClass::Ignored | FileClass::Reproducible)
                .then_some((path, stat.changed))
        };
        paths.into_iter().filter_map(ignored).collect()
    }

    fn root(&self) -> Option<Root> {
        Root::open(&self.workspace.checkout, &self.state).ok()
    }
}
