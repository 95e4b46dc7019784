//! A folder of the repository, with navigation to its parents and children.

use std::collections::VecDeque;
use std::iter::successors;

use brass_agent_sdk::detector::{Entry, ReadError, Repository, join};

/// Folders of installed or generated files, which hold none of a project's own packages or tests.
const FOREIGN: [&str; 6] = [
    "node_modules",
    "target",
    "vendor",
    "venv",
    "site-packages",
    "__pycache__",
];
/// Keeps a walk through a huge tree well within the host's limit on calls.
const MAX_WALKED_FOLDERS: usize = 2000;

/// A folder, which need not exist.
#[derive(Clone)]
pub struct Folder<'a> {
    repository: &'a dyn Repository,
    /// The path relative to the repository root, which is ".".
    pub path: String,
}

impl<'a> Folder<'a> {
    /// The folder at `path`.
    pub fn new(repository: &'a dyn Repository, path: &str) -> Self {
        let path = path.to_owned();
        Self { repository, path }
    }

    /// The path of a file in this folder.
    pub fn file(&self, name: &str) -> String {
        join(&self.path, name)
    }

    /// Whether the folder holds a file or folder of this name.
    pub fn has(&self, name: &str) -> bool {
        self.repository.exists(&self.file(name))
    }

    /// Returns a file's text, `None` if there is no such file, or an error that names the file.
    pub fn read(&self, name: &str) -> Result<Option<String>, String> {
        let path = self.file(name);
        let cause = match self.repository.read_text(&path) {
            Ok(text) => return Ok(Some(text)),
            Err(ReadError::NotFound) => return Ok(None),
            Err(ReadError::Denied) => "may not be read",
            Err(ReadError::TooLarge) => "is too large to read",
            Err(ReadError::NotText) => "is not text",
        };
        Err(format!("{path} {cause}"))
    }

    /// Returns a file's text, or "" on any error. Use it for files that only add evidence.
    pub fn text(&self, name: &str) -> String {
        self.read(name).ok().flatten().unwrap_or_default()
    }

    /// Resolves a manifest's relative path to a folder. Returns `None` outside the repository.
    pub fn resolve(&self, relative: &str) -> Option<Self> {
        if relative.starts_with('/') {
            return None;
        }
        relative
            .split(['/', '\\'])
            .try_fold(self.clone(), |folder, part| match part {
                "" | "." => Some(folder),
                ".." => folder.parent(),
                name => Some(folder.child(name)),
            })
    }

    /// The folders above this one, nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<'a> {
        successors(self.parent(), Self::parent)
    }

    /// This folder, then those above it.
    pub fn upward(&self) -> impl Iterator<Item = Self> + use<'a> {
        successors(Some(self.clone()), Self::parent)
    }

    /// The relative path from this folder to `other`, if `other` lies below it.
    pub fn path_to<'b>(&self, other: &'b Folder) -> Option<&'b str> {
        match self.path.as_str() {
            "." => Some(other.path.as_str()).filter(|&path| path != "."),
            path => other.path.strip_prefix(path)?.strip_prefix('/'),
        }
    }

    /// This folder and those up to `depth` levels below it, nearest first, each with its files' names.
    pub fn walk(&self, depth: usize) -> impl Iterator<Item = (Self, Vec<String>)> + use<'a> {
        let mut queue = VecDeque::from([(self.clone(), depth)]);
        let next = move || {
            let (folder, depth) = queue.pop_front()?;
            let mut files = Vec::new();
            for Entry { name, is_directory } in folder.entries() {
                if !is_directory {
                    files.push(name);
                } else if depth > 0 && !name.starts_with('.') && !FOREIGN.contains(&name.as_str()) {
                    queue.push_back((folder.child(&name), depth - 1));
                }
            }
            Some((folder, files))
        };
        std::iter::from_fn(next).take(MAX_WALKED_FOLDERS)
    }

    /// The path of the nearest file, in or below this folder, whose name is `wanted`.
    pub fn find(&self, wanted: impl Fn(&Folder, &str) -> bool) -> Option<String> {
        self.walk(usize::MAX).find_map(|(folder, files)| {
            let name = files.iter().find(|name| wanted(&folder, name))?;
            Some(folder.file(name))
        })
    }

    /// The folder's direct children.
    pub fn entries(&self) -> Vec<Entry> {
        self.repository.entries(&self.path).unwrap_or_default()
    }

    /// The folder at a path below this one.
    pub fn child(&self, name: &str) -> Self {
        Self::new(self.repository, &self.file(name))
    }

    fn parent(&self) -> Option<Self> {
        let parent = self.path.rsplit_once('/').map_or(".", |(parent, _)| parent);
        (self.path != ".").then(|| Self::new(self.repository, parent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Files;

    #[test]
    fn a_relative_path_cannot_leave_the_repository() {
        let files = Files(&[]);
        let resolve = |path| {
            Folder::new(&files, "a/b")
                .resolve(path)
                .map(|folder| folder.path)
        };
        assert_eq!(resolve("./../c/").as_deref(), Some("a/c"));
        assert_eq!(resolve("../..").as_deref(), Some("."));
        assert_eq!(resolve("../../.."), None);
        assert_eq!(resolve("/a"), None);
    }

    #[test]
    fn a_search_passes_over_installed_and_hidden_folders() {
        let files = Files(&[("node_modules/x", ""), (".venv/x", ""), ("src/deep/x", "")]);
        let found = Folder::new(&files, ".").find(|_, name| name == "x");
        assert_eq!(found.as_deref(), Some("src/deep/x"));
    }
}
