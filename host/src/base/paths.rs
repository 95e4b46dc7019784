//! Paths relative to the repository or to the workspace. A [`Workspace`](super::Workspace) converts
//! between them.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use relative_path::{RelativePath, RelativePathBuf};
use serde::{Serialize, Serializer};

/// A path within the repository, without `.` or `..`. The default is its root, written ".".
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RepoPath(pub(super) RelativePathBuf);

/// A path as people, models and patches write it: from the workspace, with `../` for the rest of
/// the repository. It is only a name, and may lead anywhere.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct WorkspacePath(String);

impl RepoPath {
    /// Returns `None` for a path that is absolute or leaves the repository.
    pub fn new(path: &str) -> Option<Self> {
        Self::default()
            .join(path)
            .filter(|_| !path.starts_with('/'))
    }

    /// Returns `None` when `path` leaves the repository.
    pub fn join(&self, path: &str) -> Option<Self> {
        let joined = self.0.join_normalized(path);
        (!joined.starts_with("..")).then_some(Self(joined))
    }

    /// The parent folders, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.0.parent(), |folder| folder.parent())
            .map(|folder| Self(folder.to_owned()))
    }

    /// The rest of the path, if the path is `folder` or lies below it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        self.0
            .strip_prefix(&folder.0)
            .ok()
            .map(RelativePath::as_str)
    }

    /// The last component, which is empty for the root.
    pub fn name(&self) -> &str {
        self.0.file_name().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        match self.0.as_str() {
            "" => ".",
            path => path,
        }
    }
}

impl WorkspacePath {
    pub fn is_root(&self) -> bool {
        self.0 == "."
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for WorkspacePath {
    fn from(path: T) -> Self {
        let path = path.into();
        Self(if path.is_empty() {
            ".".to_owned()
        } else {
            path
        })
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl Serialize for RepoPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// Removes `.` and `..` from an absolute path, without consulting the file system.
pub fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_path_has_one_spelling_and_stays_inside() {
        for (written, path) in [
            ("", Some(".")),
            ("./a//b/../c/", Some("a/c")),
            ("..a", Some("..a")),
            ("a/../..", None),
            ("/etc/passwd", None),
        ] {
            let found = RepoPath::new(written);
            assert_eq!(found.as_ref().map(RepoPath::as_str), path, "{written}");
        }
    }

    #[test]
    fn ancestors_end_at_the_root() {
        let path = RepoPath::new("a/b/c").unwrap();
        let above: Vec<_> = path.ancestors().map(|up| up.to_string()).collect();
        assert_eq!(above, ["a/b", "a", "."]);
        assert_eq!(RepoPath::default().ancestors().count(), 0);
    }
}
