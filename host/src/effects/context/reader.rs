//! Reads the repository's files as clean text, and translates paths to and from the workspace.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::Dir;

use super::Scope;
use crate::config::text::decode;
use crate::effects::files::is_secret;

/// No larger file is read.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

pub struct Reader {
    pub root: PathBuf,
    /// The workspace below the root, with a final `/`; empty when they are the same.
    pub workspace: String,
    directory: Dir,
}

impl Reader {
    pub fn open(scope: &Scope) -> Result<Reader> {
        let directory = Dir::open_ambient_dir(&scope.repository, cap_std::ambient_authority())
            .with_context(|| format!("cannot read the folder {}", scope.repository.display()))?;
        let below = scope
            .workspace
            .strip_prefix(&scope.repository)
            .unwrap_or(Path::new(""));
        let workspace = below
            .iter()
            .map(|name| format!("{}/", name.to_string_lossy()))
            .collect();
        Ok(Reader {
            root: scope.repository.clone(),
            workspace,
            directory,
        })
    }

    /// The text of any path. `None` unless it leads to a text file in the repository that is no secret.
    pub fn read(&self, path: &str) -> Option<String> {
        let real = self.directory.canonicalize(path).ok()?;
        let real = real.to_str()?;
        let in_git = real
            .split('/')
            .any(|name| name.eq_ignore_ascii_case(".git"));
        if in_git || is_secret(path) || is_secret(real) {
            return None;
        }
        self.read_regular(real)
    }

    /// Like [`Reader::read`], for a path that this module chose. Opening a named pipe would block.
    pub fn read_regular(&self, path: &str) -> Option<String> {
        self.directory
            .symlink_metadata(path)
            .ok()?
            .is_file()
            .then(|| self.read_listed(path, MAX_FILE_BYTES))?
    }

    /// The text of a path that the walk has found to be a regular file, if it has at most `limit` bytes.
    pub fn read_listed(&self, path: &str, limit: u64) -> Option<String> {
        let file = self.directory.open(path).ok()?;
        let size = file
            .metadata()
            .ok()
            .map(|metadata| metadata.len())
            .filter(|&size| size <= limit)?;
        let mut bytes = vec![0; size as usize];
        (&file).read_exact(&mut bytes).ok()?;
        let text = decode(&bytes)?;
        Some(if text.contains('\r') {
            text.replace("\r\n", "\n")
        } else {
            text
        })
    }

    pub fn is_in_workspace(&self, path: &str) -> bool {
        path.starts_with(&self.workspace)
    }

    pub fn to_workspace(&self, path: &str) -> String {
        let (mut folders, mut rest) = (self.workspace.as_str(), path);
        while let (Some((folder, deeper)), Some((name, tail))) =
            (folders.split_once('/'), rest.split_once('/'))
        {
            if folder != name {
                break;
            }
            (folders, rest) = (deeper, tail);
        }
        "../".repeat(folders.matches('/').count()) + rest
    }
}

/// `path` read from `folder`, without `.` and `..`. `None` when it leaves the repository.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// A path's folder (empty at the root) and its last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
