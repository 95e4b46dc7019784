//! The files that a script's words name. Where a word could mean several files, it means them all.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};

use super::scripts;
use crate::base::RepoPath;

const OMITTED_ENDINGS: &[&str] = &["", ".js", ".cjs", ".mjs", ".ts", ".py", "/index.js"];
const MAX_FOLDERS: usize = 64;

/// The repository as it was before the run.
pub trait Originals {
    fn text(&self, path: &RepoPath) -> Option<String>;
    /// Resolves a path through links.
    fn target(&self, path: &RepoPath) -> Option<RepoPath>;
    fn names_in(&self, folder: &RepoPath) -> Vec<String>;
}

pub struct PathResolver<'a> {
    files: &'a dyn Originals,
    /// Each folder that a command may be in.
    pub folders: Vec<RepoPath>,
    /// The files counted so far, from the repository's root.
    pub globs: BTreeSet<String>,
}

impl<'a> PathResolver<'a> {
    pub fn new(folder: RepoPath, files: &'a dyn Originals) -> Self {
        Self {
            files,
            folders: vec![folder],
            globs: BTreeSet::new(),
        }
    }

    pub fn matchers(&self) -> Vec<GlobMatcher> {
        self.globs.iter().filter_map(|glob| matcher(glob)).collect()
    }

    /// Counts the files that `word` may name, and returns those that were there, with their texts.
    pub fn mark(&mut self, word: &str) -> Vec<(RepoPath, String)> {
        let has_ending = word
            .rsplit('/')
            .next()
            .is_some_and(|name| name.contains('.'));
        let endings = &OMITTED_ENDINGS[..if has_ending { 1 } else { OMITTED_ENDINGS.len() }];
        let mut found = Vec::new();
        for name in endings.iter().map(|ending| [word, ending].concat()) {
            let Some(known) = scripts::known_part(&name) else {
                continue;
            };
            let places = self.folders.iter().filter_map(|folder| folder.join(known));
            self.globs.extend(places.map(|path| path.to_string()));
            self.globs
                .extend((known != name).then(|| format!("**/{known}")));
            let read = |path: RepoPath| self.files.text(&path).map(|text| (path, text));
            found.extend(self.resolve(known).into_iter().filter_map(read));
        }
        let targets = found.iter().filter_map(|(path, _)| self.files.target(path));
        self.globs
            .extend(targets.map(|path| globset::escape(path.as_str())));
        found
    }

    /// The paths that a word with wildcards stands for, from any of the folders.
    pub fn resolve(&self, word: &str) -> BTreeSet<RepoPath> {
        let mut paths = BTreeSet::from_iter(self.folders.iter().cloned());
        for part in word.split('/') {
            let wildcard = part.contains(['*', '?']).then(|| matcher(part)).flatten();
            let below = |folder: &RepoPath| match &wildcard {
                Some(glob) => (self.files.names_in(folder).iter())
                    .filter(|name| glob.is_match(name))
                    .filter_map(|name| folder.join(name))
                    .collect(),
                None => Vec::from_iter(folder.join(part)),
            };
            paths = paths.iter().flat_map(below).collect();
        }
        paths
    }

    pub fn enter(&mut self, word: &str) {
        for folder in scripts::known_part(word).map_or_else(BTreeSet::new, |it| self.resolve(it)) {
            if !self.files.names_in(&folder).is_empty() {
                self.add_folder(folder);
            }
        }
    }

    pub fn add_folder(&mut self, folder: RepoPath) {
        if self.folders.len() < MAX_FOLDERS && !self.folders.contains(&folder) {
            self.folders.push(folder);
        }
    }
}

pub fn matcher(glob: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(glob).literal_separator(true).build();
    Some(glob.ok()?.compile_matcher())
}
