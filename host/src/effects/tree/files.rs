//! Reads the repository. Every path that a plugin or a patch names is resolved here.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use cap_std::fs::{Dir, MetadataExt};

use crate::base::{CONFIG_NAMES, GitFolders, Workspace, WorkspacePath, decoding, normalized};
use crate::config::{AGENT_SETTINGS_NAMES, Decision, PathRules};
use crate::effects::git::Repository;
use crate::effects::secret_files::is_secret;

/// The largest file that is read or patched.
pub const MAX_FILE_BYTES: u64 = 32 << 20;

pub struct Files {
    repository: Dir,
    workspace: Workspace,
    /// Our own settings and state, within the repository.
    protected: Vec<PathBuf>,
    pub rules: Arc<PathRules>,
    /// Files that read as other bytes, or as absent, for a view of an earlier version.
    replaced: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

/// A path within the repository that passes through no symlink. It need not exist.
#[derive(Clone, PartialEq)]
pub struct Resolved(PathBuf);

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("lies outside the repository")]
    Outside,
    #[error("may hold secrets, so it is neither read nor changed")]
    Secret,
    #[error("is kept from the model by a Read rule or permissions.read")]
    Hidden,
    #[error("belongs to git")]
    Git,
    #[error("does not exist")]
    NotFound,
    #[error("is not a regular file")]
    NotAFile,
    #[error("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("{}", decoding::NOT_TEXT)]
    NotText,
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::NotFound,
            _ => Self::Unreadable(error),
        }
    }
}

impl Files {
    pub fn open(workspace: &Workspace, protected: &[PathBuf]) -> anyhow::Result<Self> {
        let root = &workspace.checkout;
        let repository = Dir::open_ambient_dir(root, cap_std::ambient_authority())
            .with_context(|| format!("cannot open {}", root.display()))?;
        let protected = protected
            .iter()
            .filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()))
            .collect();
        Ok(Self {
            repository,
            workspace: workspace.clone(),
            protected,
            rules: Arc::default(),
            replaced: BTreeMap::new(),
        })
    }

    /// A view in which these paths of the repository have other contents.
    pub fn with_replaced(
        &self,
        replaced: BTreeMap<PathBuf, Option<Vec<u8>>>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            replaced,
            ..self.in_copy(&self.workspace)?
        })
    }

    /// The same rules for a copy of the repository.
    pub fn in_copy(&self, workspace: &Workspace) -> anyhow::Result<Self> {
        Ok(Self {
            protected: self.protected.clone(),
            rules: Arc::clone(&self.rules),
            ..Self::open(workspace, &[])?
        })
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Follows a path from the workspace. Neither its name nor its target may be a secret or git's.
    pub fn resolve(&self, path: &WorkspacePath) -> Result<Resolved, FileError> {
        let named =
            self.within_repository(&normalized(&self.workspace.root.join(path.as_str())))?;
        let full = self.workspace.checkout.join(&named);
        let mut below_repository = full.ancestors().take(named.iter().count());
        if !below_repository.any(Path::is_symlink) {
            return Ok(Resolved(named));
        }
        let existing = full
            .ancestors()
            .find(|part| part.symlink_metadata().is_ok())
            .ok_or(FileError::NotFound)?;
        // A link that leads nowhere cannot be shown to stay inside.
        let real = existing.canonicalize().map_err(|_| FileError::Outside)?;
        let missing = full.strip_prefix(existing).unwrap_or(Path::new(""));
        self.within_repository(&normalized(&real.join(missing)))
            .map(Resolved)
    }

    pub fn absolute(&self, path: &Resolved) -> PathBuf {
        normalized(&self.workspace.checkout.join(&path.0))
    }

    pub fn is_protected(&self, path: &Resolved) -> bool {
        self.protected
            .iter()
            .any(|protected| path.0.starts_with(protected))
    }

    pub fn exists(&self, path: &Resolved) -> bool {
        match self.replaced.get(&path.0) {
            Some(content) => content.is_some(),
            None => {
                self.repository.exists(path.in_dir()) || self.replaced_in(path).next().is_some()
            }
        }
    }

    /// The bytes of a file, and whether it is executable.
    pub fn read(&self, path: &Resolved) -> Result<(Vec<u8>, bool), FileError> {
        if let Some(content) = self.replaced.get(&path.0) {
            return Ok((content.clone().ok_or(FileError::NotFound)?, false));
        }
        // The metadata is checked first, because opening a named pipe would wait for its writer.
        let metadata = self.repository.metadata(path.in_dir())?;
        if !metadata.is_file() {
            return Err(FileError::NotAFile);
        }
        if metadata.len() > MAX_FILE_BYTES {
            return Err(FileError::TooLarge);
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        self.repository
            .open(path.in_dir())?
            .take(MAX_FILE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok((bytes, metadata.mode() & 0o100 != 0))
    }

    pub fn read_text(&self, path: &Resolved) -> Result<String, FileError> {
        decoding::decode(&self.read_shown(path)?).ok_or(FileError::NotText)
    }

    /// The bytes of a file that a model may see.
    pub fn read_shown(&self, path: &Resolved) -> Result<Vec<u8>, FileError> {
        self.check_readable(&path.0)?;
        Ok(self.read(path)?.0)
    }

    /// The one rule of what may reach a plugin or a model, for a path within the repository.
    pub fn check_readable(&self, path: &Path) -> Result<(), FileError> {
        // An env file can have any name when the user points to it.
        let is_private = self.protected.iter().any(|ours| path.starts_with(ours))
            && !CONFIG_NAMES
                .iter()
                .chain(&AGENT_SETTINGS_NAMES)
                .any(|name| path.ends_with(name));
        if is_private {
            return Err(FileError::Secret);
        }
        self.check_name(path)?;
        self.rules
            .on_reading(path)
            .map_or(Ok(()), |_| Err(FileError::Hidden))
    }

    /// Whether a person may let the model read a file that [`Self::check_readable`] refuses.
    pub fn asks_to_read(&self, path: &Resolved) -> bool {
        matches!(self.check_readable(&path.0), Err(FileError::Hidden))
            && self.rules.on_reading(&path.0) == Some(Decision::Ask)
    }

    /// A handle through which no path can leave the repository.
    pub fn directory(&self) -> &Dir {
        &self.repository
    }

    /// The names in a folder, sorted, each with whether it is a folder itself.
    pub fn entries(&self, path: &Resolved) -> Result<Vec<(String, bool)>, FileError> {
        let listed = self.repository.read_dir(path.in_dir());
        let listed = if self.replaced_in(path).next().is_some() {
            listed.ok()
        } else {
            Some(listed?)
        };
        let mut entries: Vec<_> = listed
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| {
                Some((
                    entry.file_name().into_string().ok()?,
                    entry.file_type().ok()?.is_dir(),
                ))
            })
            .filter(|(name, _): &(String, _)| !self.replaced.contains_key(&path.0.join(name)))
            .chain(self.replaced_in(path))
            .filter(|(name, _)| self.check_name(&path.0.join(name)).is_ok())
            .collect();
        entries.sort();
        entries.dedup();
        Ok(entries)
    }

    /// The entries that the replaced files add to `folder`.
    fn replaced_in(&self, folder: &Resolved) -> impl Iterator<Item = (String, bool)> {
        let present = self
            .replaced
            .iter()
            .filter(|(_, content)| content.is_some());
        present.filter_map(|(path, _)| {
            let mut names = path.strip_prefix(&folder.0).ok()?.iter();
            Some((names.next()?.to_str()?.to_owned(), names.next().is_some()))
        })
    }

    fn check_name(&self, path: &Path) -> Result<(), FileError> {
        if path.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            Err(FileError::Git)
        } else if is_secret(&path.to_string_lossy())
            && !self
                .repository
                .symlink_metadata(path)
                .is_ok_and(|it| it.is_dir())
        {
            Err(FileError::Secret)
        } else {
            Ok(())
        }
    }

    fn within_repository(&self, absolute: &Path) -> Result<PathBuf, FileError> {
        let path = absolute
            .strip_prefix(&self.workspace.checkout)
            .map_err(|_| FileError::Outside)?;
        // Where case is ignored, another spelling would get around the rules for a path.
        let path = super::spelling::Spellings::below(&self.workspace.checkout).on_disk(path);
        self.check_name(&path)?;
        Ok(path)
    }
}

impl Resolved {
    /// The path in the form that [`Files::directory`] takes.
    pub fn in_dir(&self) -> &Path {
        if self.0.as_os_str().is_empty() {
            Path::new(".")
        } else {
            &self.0
        }
    }
}

/// Whether `folder` is one that `git worktree add` made inside the checkout at `root`.
pub fn is_other_worktree(root: &Path, folder: &Path) -> bool {
    // A bare repository has no files of its own, only worktrees.
    GitFolders::of(folder).is_linked_worktree() && Repository::open(root).index_time().is_some()
}
