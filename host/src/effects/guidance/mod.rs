//! The Markdown that people write for agents: instructions, commands, skills and sub-agents. Each kind is read
//! where other agents keep it.
//!
//! The user's own files may be links to anywhere. A repository's are read like its other files, so no
//! link takes them outside it or to a secret.

pub mod agents;
pub mod commands;
pub mod front_matter;
pub mod instructions;
pub mod skills;
mod template;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::secret_files::is_secret;
use super::tree::files::Files;
use crate::base::{decoding, normalized};
use crate::config::Folders;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// The most entries of one folder tree that are looked at.
const MAX_ENTRIES: usize = 2000;

/// Where such files are looked for.
#[derive(Clone)]
pub struct Places {
    pub files: Arc<Files>,
    pub folders: Folders,
}

/// A file that may not exist.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub is_users: bool,
}

impl Source {
    /// The path without links, if it leads to a file that may be read.
    pub fn locate(&self, files: &Files) -> Result<PathBuf> {
        let real = self.path.canonicalize().context("it cannot be read")?;
        if self.is_users {
            ensure!(
                ![&self.path, &real]
                    .iter()
                    .any(|it| is_secret(&it.to_string_lossy())),
                "it may hold secrets"
            );
        } else {
            let inside = real
                .strip_prefix(&files.workspace().checkout)
                .unwrap_or(&real);
            (files.resolve(&files.workspace().way_to(&self.path)))
                .and_then(|_| files.check_readable(inside))
                .map_err(|error| anyhow!("it {error}"))?;
        }
        ensure!(real.is_file(), "it is not a regular file");
        Ok(real)
    }

    pub fn text(&self, files: &Files) -> Result<String> {
        let bytes = decoding::read_bytes(&self.locate(files)?, MAX_FILE_BYTES)?;
        let text = decoding::decode(&bytes)
            .with_context(|| format!("it {}. Save it as UTF-8", decoding::NOT_TEXT))?;
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// A link that leads nowhere counts, so that it is reported.
    pub fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        Self {
            path: normalized(&self.path.join(name)),
            ..*self
        }
    }

    /// The Markdown files in this folder and below it, sorted.
    fn markdown_files(&self) -> Vec<Self> {
        if !self.path.is_dir() {
            return Vec::new();
        }
        let mut walk = ignore::WalkBuilder::new(&self.path);
        walk.standard_filters(false)
            .hidden(true)
            .follow_links(true)
            .max_depth(Some(6))
            .sort_by_file_name(Ord::cmp);
        let paths = walk
            .build()
            .take(MAX_ENTRIES)
            .flatten()
            .map(ignore::DirEntry::into_path);
        let is_markdown = |path: &PathBuf| {
            path.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("md"))
        };
        paths
            .filter(is_markdown)
            .map(|path| Self { path, ..*self })
            .collect()
    }
}

impl Places {
    /// The folders from the workspace up to the top of the repository.
    fn project(&self) -> Vec<Source> {
        let workspace = self.files.workspace();
        let folders = workspace
            .folders_up_to_checkout()
            .take_while(|it| *it != self.folders.home);
        folders
            .map(|path| Source {
                path: path.to_owned(),
                is_users: false,
            })
            .collect()
    }

    /// The folders `.agents/KIND` and `.claude/KIND` that exist, nearest first. One is often a link to the other.
    pub fn folders_of(&self, kind: &str) -> Vec<Source> {
        let users = [
            self.folders.home.join(".agents"),
            self.folders.claude.clone(),
        ]
        .map(|path| Source {
            path,
            is_users: true,
        });
        let project = self
            .project()
            .into_iter()
            .flat_map(|base| [base.join(".agents"), base.join(".claude")]);
        let mut folders = Vec::from_iter(
            project
                .chain(users)
                .map(|it| it.join(kind))
                .filter(|it| it.path.is_dir()),
        );
        folders.reverse();
        folders.dedup_by_key(|it| it.path.canonicalize().ok());
        folders.reverse();
        folders
    }

    /// The path as a person would write it.
    pub fn name(&self, source: &Source) -> String {
        match source.path.strip_prefix(&self.folders.home) {
            _ if !source.is_users => self.files.workspace().way_to(&source.path).to_string(),
            Ok(inner) => format!("~/{}", inner.display()),
            Err(_) => source.path.display().to_string(),
        }
    }

    pub fn left_out(&self, source: &Source, cause: &anyhow::Error) -> String {
        format!(
            "{} is left out: {}.",
            self.name(source),
            format!("{cause:#}").trim_end_matches('.')
        )
    }
}
