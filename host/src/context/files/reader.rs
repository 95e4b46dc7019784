//! Reads the repository's files as clean text, and translates paths to and from the workspace.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::base::RepoPath;
use crate::base::decoding::decode;
use crate::context::Scope;
use crate::effects::tree::files::{FileError, Files};

/// No larger file is read.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

pub struct Reader {
    pub root: PathBuf,
    /// The workspace's path below the root, with a final `/`; empty when they are the same.
    pub workspace: String,
    files: Arc<Files>,
}

impl Reader {
    pub fn new(scope: &Scope) -> Self {
        let workspace = scope.files.workspace();
        let folder = Some(workspace.folder()).filter(|folder| *folder != RepoPath::default());
        Self {
            root: workspace.checkout.clone(),
            workspace: folder
                .map(|folder| format!("{folder}/"))
                .unwrap_or_default(),
            files: Arc::clone(&scope.files),
        }
    }

    /// The text of any path, or `None` unless it leads to a text file that may be shown.
    pub fn read(&self, path: &str) -> Option<String> {
        let real = self.files.resolve(&self.to_workspace(path).into()).ok()?;
        let real = real.in_dir().to_str()?;
        let may_show = self.may_show(path) && self.may_show(real);
        text_of(&may_show.then(|| self.read_regular(real, MAX_FILE_BYTES))??)
    }

    /// Fails with the reason if `path` may not be read, or is reached through a link.
    pub fn check_direct(&self, path: &str) -> Result<()> {
        let shown = self.to_workspace(path);
        match self.files.resolve(&shown.as_str().into()) {
            Ok(resolved) if self.files.absolute(&resolved) == self.root.join(path) => Ok(()),
            Ok(resolved) => {
                let target = self
                    .files
                    .workspace()
                    .way_to(&self.files.absolute(&resolved));
                bail!("{shown} is reached through a symbolic link; ask for {target}")
            }
            Err(error @ FileError::Outside) => {
                bail!("{shown} is a symbolic link whose target {error}")
            }
            Err(error) => bail!("{shown} {error}"),
        }
    }

    pub fn may_show(&self, path: &str) -> bool {
        self.files.check_readable(Path::new(path)).is_ok()
    }

    /// Reads only regular files, since opening a named pipe would block.
    pub fn read_regular(&self, path: &str, limit: u64) -> Option<Vec<u8>> {
        let metadata = self.files.directory().symlink_metadata(path).ok()?;
        metadata.is_file().then(|| self.read_listed(path, limit))?
    }

    /// The bytes of a path that the walk has found to be a regular file, if it has at most `limit`.
    pub fn read_listed(&self, path: &str, limit: u64) -> Option<Vec<u8>> {
        let file = self.files.directory().open(path).ok()?;
        let size = file.metadata().ok()?.len();
        let mut bytes = vec![0; (size <= limit).then_some(size)? as usize];
        (&file).read_exact(&mut bytes).ok()?;
        Some(bytes)
    }

    pub fn is_in_workspace(&self, path: &str) -> bool {
        path.starts_with(&self.workspace)
    }

    pub fn to_workspace(&self, path: &str) -> String {
        match (path.strip_prefix(&self.workspace), RepoPath::new(path)) {
            (None, Some(outside)) => self.files.workspace().seen_from_root(&outside).to_string(),
            (inside, _) => inside.unwrap_or(path).to_owned(),
        }
    }
}

/// Decodes text with line feeds, whatever the file uses. Returns `None` for binary data.
pub fn text_of(bytes: &[u8]) -> Option<String> {
    let text = decode(bytes)?;
    Some(if text.contains('\r') {
        text.replace("\r\n", "\n")
    } else {
        text
    })
}

/// Resolves `path` against `folder`, without `.` and `..`. Returns `None` when it leaves the
/// repository.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let joined = RepoPath::new(folder)?.join(path)?;
    joined.below(&RepoPath::default()).map(str::to_owned)
}

/// A path's folder (empty at the root) and its last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
