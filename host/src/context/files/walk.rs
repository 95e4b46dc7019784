//! Lists the repository's files, and records why each excluded one is left out.
//!
//! Folders are read a level at a time. The `ignore` crate's own parallel walker sleeps while it
//! waits for work, which costs more than a small project's whole walk.

use std::fs;

use anyhow::{Context, Result};

use super::glob::{Glob, Globs};
use super::ignore_rules::SearchIgnores;
use super::kind::FileCategory;
use super::reader::Reader;
use crate::context::map_in_parallel;
use crate::effects::tree::files::is_other_worktree;

#[rustfmt::skip]
const FOREIGN_FOLDERS: &[&str] = &[
    "node_modules", "bower_components", "vendor", "vendored", "_vendor", "third_party", "third-party",
    "site-packages", "__pycache__", "__generated__", ".venv", ".tox", ".yarn", ".pnpm-store", ".next",
    ".nuxt", ".svelte-kit", ".turbo", ".cache", ".gradle", ".terraform", ".idea",
];
const HISTORY_FOLDERS: &[&str] = &[".git", ".hg", ".svn", ".jj"];
/// A folder that holds one of these is a cache or a Python environment, whatever it is called.
const FOREIGN_MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];
/// Build output at the top of a package; deeper down, these are ordinary names for source.
const OUTPUT_FOLDERS: &[&str] = &["dist", "build", "target", "coverage", "htmlcov"];
const MANIFESTS: &[&str] = &[
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "deno.json",
    "pom.xml",
];

pub struct RepoFile {
    pub path: Box<str>,
    pub kind: FileCategory,
}

/// An excluded file, or an excluded folder with a final `/`.
pub struct Excluded {
    pub path: String,
    pub reason: ExclusionReason,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ExclusionReason {
    Ignored,
    Foreign,
    Worktree,
    Link,
    Secret,
    Setting,
}

#[derive(Default)]
pub struct FileList {
    /// The files, sorted by path.
    pub files: Vec<RepoFile>,
    pub left_out: Vec<Excluded>,
}

/// Symbolic links are left out, never followed. A vendored folder or build output is entered only
/// if `asked` names it.
pub fn list(
    reader: &Reader,
    globs: Option<&[String]>,
    exclude_globs: &[String],
    asked: Option<&Glob>,
) -> Result<FileList> {
    let walk = Walk {
        reader,
        wanted: globs
            .filter(|globs| !globs.is_empty())
            .map(Globs::new)
            .transpose()
            .context("in context.globs")?,
        unwanted: Globs::new(exclude_globs).context("in context.excludeGlobs")?,
        asked,
    };
    let (mut rules, mut listing) = (SearchIgnores::default(), FileList::default());
    let mut level = vec![WalkFolder::default()];
    while !level.is_empty() {
        let contents = map_in_parallel(&level, |folder| children(reader, &folder.path));
        let mut open = Vec::new();
        for (folder, children) in level.drain(..).zip(contents) {
            if let Some(reason) = walk.reason_to_skip(&folder, &children) {
                let path = folder.path;
                listing.left_out.push(Excluded { path, reason });
            } else {
                let ignored = rules.enter(&reader.root, &folder.path, folder.is_ignored, &children);
                open.push((folder, children, ignored));
            }
        }
        let visit = |(folder, children, ignored): &(WalkFolder, Children, Vec<bool>)| {
            walk.visit(folder, children, ignored)
        };
        for (found, folders) in map_in_parallel(&open, visit) {
            listing.files.extend(found.files);
            listing.left_out.extend(found.left_out);
            level.extend(folders);
        }
    }
    listing.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    listing
        .left_out
        .sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(listing)
}

type Children = Vec<(String, fs::FileType)>;

/// Lists a folder, skipping what cannot be read or named in a prompt.
pub fn children(reader: &Reader, folder: &str) -> Children {
    let entries = fs::read_dir(reader.root.join(folder)).into_iter().flatten();
    let named = entries.flatten().filter_map(|entry| {
        Some((
            entry.file_name().into_string().ok()?,
            entry.file_type().ok()?,
        ))
    });
    named
        .filter(|(name, _)| !name.contains(char::is_control))
        .collect()
}

fn holds(children: &Children, names: &[&str]) -> bool {
    children.iter().any(|(name, _)| names.contains(&&**name))
}

struct Walk<'a> {
    reader: &'a Reader,
    wanted: Option<Globs>,
    unwanted: Globs,
    asked: Option<&'a Glob>,
}

#[derive(Default)]
struct WalkFolder {
    /// The path with a final `/`; empty for the root.
    path: String,
    /// Whether the folder was entered although it is ignored.
    is_ignored: bool,
    may_be_output: bool,
}

impl Walk<'_> {
    fn reason_to_skip(&self, folder: &WalkFolder, children: &Children) -> Option<ExclusionReason> {
        let is_package = || {
            holds(children, &["__init__.py"])
                || children.iter().any(|(name, _)| name.ends_with(".go"))
        };
        let is_foreign =
            holds(children, FOREIGN_MARKERS) || (folder.may_be_output && !is_package());
        if self.leads_to_workspace(&folder.path) {
            None
        } else if holds(children, &[".git"])
            && is_other_worktree(&self.reader.root, &self.reader.root.join(&folder.path))
        {
            Some(ExclusionReason::Worktree)
        } else {
            (is_foreign && !self.is_asked_for(&folder.path)).then_some(ExclusionReason::Foreign)
        }
    }

    fn visit(
        &self,
        folder: &WalkFolder,
        children: &Children,
        ignored: &[bool],
    ) -> (FileList, Vec<WalkFolder>) {
        let (mut found, mut folders) = (FileList::default(), Vec::new());
        for ((name, file_type), &is_ignored) in children.iter().zip(ignored) {
            let is_among = |names: &[&str]| names.iter().any(|it| it.eq_ignore_ascii_case(name));
            if is_among(HISTORY_FOLDERS) {
                continue;
            }
            let mut path = [folder.path.as_str(), name].concat();
            let reason = if file_type.is_dir() {
                path.push('/');
                let is_foreign = is_among(FOREIGN_FOLDERS);
                let may_be_output = OUTPUT_FOLDERS.contains(&name.as_str())
                    && (folder.path.is_empty() || holds(children, MANIFESTS));
                let is_opened = ((is_foreign || may_be_output) && self.is_asked_for(&path))
                    || self.leads_to_workspace(&path);
                if is_opened || !(is_ignored || is_foreign) {
                    folders.push(WalkFolder {
                        path,
                        is_ignored,
                        may_be_output,
                    });
                    continue;
                }
                if is_foreign || may_be_output {
                    ExclusionReason::Foreign
                } else {
                    ExclusionReason::Ignored
                }
            } else if !self.reader.may_show(&path) {
                ExclusionReason::Secret
            } else if is_ignored {
                ExclusionReason::Ignored
            } else if !self.settings_admit(&path) {
                ExclusionReason::Setting
            } else if file_type.is_symlink() {
                ExclusionReason::Link
            } else {
                let (kind, path) = (FileCategory::of(&path), path.into());
                found
                    .files
                    .extend(file_type.is_file().then_some(RepoFile { kind, path }));
                continue;
            };
            found.left_out.push(Excluded { path, reason });
        }
        (found, folders)
    }

    fn leads_to_workspace(&self, folder: &str) -> bool {
        self.reader.workspace.starts_with(folder)
    }

    fn is_asked_for(&self, folder: &str) -> bool {
        self.asked.is_some_and(|glob| glob.names(folder))
    }

    /// A setting may be written from the repository's root or from the workspace.
    fn settings_admit(&self, path: &str) -> bool {
        let inside = path
            .strip_prefix(&self.reader.workspace)
            .filter(|inside| inside.len() < path.len());
        let matches = |globs: &Globs| {
            globs.matches(path) || inside.is_some_and(|inside| globs.matches(inside))
        };
        !matches(&self.unwanted) && self.wanted.as_ref().is_none_or(matches)
    }
}
