//! A version of a path, and the change from one version to the next.

use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::stored::sha256;
use crate::edit::File;

/// The path under which the journal keeps a move of HEAD, refs or the index.
pub const GIT_PATH: &str = ".git";
/// The largest file whose content is kept, in bytes.
pub const FILE_LIMIT: u64 = 100 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEntry {
    pub path: RawPath,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    #[serde(default)]
    pub kind: EntryKind,
    /// The digest of a file's bytes or a link's target. It is empty for a folder, and for a file that
    /// was not read.
    pub sha256: String,
    pub size: u64,
    pub mode: FileMode,
    /// The user and group. Without them, the owner is that of the replaced file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntryKind {
    #[default]
    File,
    Link,
    Folder,
    /// HEAD, refs and the index, under the path `.git`. The content is a `GitState` as JSON.
    Git,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum FileMode {
    Exact(u32),
    /// The mode of a new file, which the umask decides.
    New {
        executable: bool,
    },
}

/// A path below the repository's root as the file system spells it, which need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "StoredPath", into = "StoredPath")]
pub struct RawPath(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl FileEntry {
    /// The creation of a folder on the way to a patch's new file.
    pub fn new_folder(path: RawPath) -> Self {
        let folder = Version {
            kind: EntryKind::Folder,
            sha256: String::new(),
            size: 0,
            mode: FileMode::New { executable: true },
            owner: None,
        };
        Self {
            path,
            before: None,
            after: Some(folder),
        }
    }

    pub fn reversed(&self) -> Self {
        Self {
            path: self.path.clone(),
            before: self.after.clone(),
            after: self.before.clone(),
        }
    }

    pub fn was_folder(&self) -> bool {
        self.before.as_ref().is_some_and(Version::is_folder)
    }

    pub fn becomes_folder(&self) -> bool {
        self.after.as_ref().is_some_and(Version::is_folder)
    }

    pub fn is_git(&self) -> bool {
        self.before
            .as_ref()
            .is_some_and(|it| it.kind == EntryKind::Git)
    }

    /// Whether neither side is a file or a link.
    pub fn is_only_folder(&self) -> bool {
        self.before
            .iter()
            .chain(&self.after)
            .all(Version::is_folder)
    }
}

impl Version {
    /// A version that only names a saved content.
    pub fn of_content(kind: EntryKind, sha256: String, size: u64) -> Self {
        Self {
            kind,
            sha256,
            size,
            mode: FileMode::New { executable: false },
            owner: None,
        }
    }

    /// `file` with the mode and owner of the one that it replaces, apart from `executable`.
    pub fn of_patched(file: &File, source: Option<&Self>) -> Self {
        let mode = match source.map(|source| source.mode) {
            Some(mode) if mode.is_executable() == file.executable => mode,
            Some(FileMode::Exact(mode)) if file.executable => {
                FileMode::Exact(mode | 0o100 | (mode & 0o044) >> 2)
            }
            Some(FileMode::Exact(mode)) => FileMode::Exact(mode & !0o111),
            _ => FileMode::New {
                executable: file.executable,
            },
        };
        Self {
            kind: EntryKind::File,
            sha256: sha256(&file.bytes),
            size: file.bytes.len() as u64,
            mode,
            owner: source.and_then(|source| source.owner),
        }
    }

    pub fn is_folder(&self) -> bool {
        self.kind == EntryKind::Folder
    }

    pub fn has_content(&self) -> bool {
        !self.sha256.is_empty()
    }

    /// Whether two versions are the same apart from mode and owner.
    pub fn are_alike(one: Option<&Self>, other: Option<&Self>) -> bool {
        one.map(|one| (one.kind, &one.sha256)) == other.map(|other| (other.kind, &other.sha256))
    }
}

impl FileMode {
    pub fn is_executable(self) -> bool {
        match self {
            Self::Exact(mode) => mode & 0o100 != 0,
            Self::New { executable } => executable,
        }
    }
}

/// The folders on the way to `path`, outermost first, without the root.
pub fn folders_of(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|at| &path[..at])
}

impl Borrow<[u8]> for RawPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for RawPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl From<RawPath> for StoredPath {
    fn from(path: RawPath) -> Self {
        String::from_utf8(path.0).map_or_else(|raw| Self::Bytes(raw.into_bytes()), Self::Text)
    }
}

impl TryFrom<StoredPath> for RawPath {
    type Error = &'static str;

    fn try_from(spelling: StoredPath) -> Result<Self, Self::Error> {
        let bytes = match spelling {
            StoredPath::Text(text) => text.into_bytes(),
            StoredPath::Bytes(bytes) => bytes,
        };
        let is_name = |part: &[u8]| !matches!(part, b"" | b"." | b"..");
        if bytes.split(|&byte| byte == b'/').all(is_name) {
            Ok(Self(bytes))
        } else {
            Err("the path leaves the repository")
        }
    }
}
