//! Reads and writes some entries of an index.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use crate::effects::git::Git;
use crate::effects::tree::journal::RawPath;

#[derive(Clone, PartialEq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

/// What a tree or an index holds at some paths. `None` stands for no file.
pub type Entries = BTreeMap<RawPath, Option<Blob>>;

/// Returns git with a new index at `path` that holds the tree of `commit`.
pub fn of_commit(git: &Git, commit: Option<&str>, path: &Path) -> Result<Git> {
    let git = as_scratch(git, path);
    git.output(&["read-tree", commit.unwrap_or("--empty")])?;
    Ok(git)
}

/// Returns git with the index at `path`, in which no entry is hidden or kept in another file.
pub fn as_scratch(git: &Git, path: &Path) -> Git {
    let off = ["core.sparseCheckout", "core.splitIndex", "core.ignoreStat"];
    off.iter()
        .fold(git.with("GIT_INDEX_FILE", path), |git, key| {
            git.with_setting(key, "false")
        })
}

pub fn read<'a>(git: &Git, paths: impl Iterator<Item = &'a RawPath>) -> Result<Entries> {
    let mut entries: Entries = paths.map(|path| (path.clone(), None)).collect();
    let listed = git.output(&["ls-files", "--stage", "-z"])?;
    for (facts, path) in listed
        .split_str("\0")
        .filter_map(|it| it.split_once_str("\t"))
    {
        let mut facts = facts
            .split_str(" ")
            .map(|it| it.to_str_lossy().into_owned());
        if let Some(entry) = entries.get_mut(path) {
            *entry = facts
                .next()
                .zip(facts.next())
                .map(|(mode, id)| Blob { mode, id });
        }
    }
    Ok(entries)
}

pub fn write(git: &Git, entries: &Entries) -> Result<()> {
    // Removing a path needs an id of the repository's hash length, and any id will do.
    let any_id = git.line(&["hash-object", "--stdin"], b"")?;
    let line = |(path, entry): (&RawPath, &Option<Blob>)| {
        let (mode, id) = entry
            .as_ref()
            .map_or(("0", &any_id), |it| (&it.mode, &it.id));
        [format!("{mode} {id}\t").as_bytes(), &path.0, b"\0"].concat()
    };
    let lines = Vec::from_iter(entries.iter().flat_map(line));
    git.run(&["update-index", "-z", "--index-info"], &lines)
        .map(drop)
}

/// A new entry would lack the marks by which a person hides a file's changes from git, and the status
/// by which git knows a file to be unchanged.
pub fn write_keeping_marks(git: &Git, entries: &Entries) -> Result<()> {
    let listed = git.output(&["ls-files", "-v", "-z"])?;
    let tagged = listed
        .split_str("\0")
        .filter_map(|it| Some((*it.first()?, it.get(2..)?)));
    let tagged =
        Vec::from_iter(tagged.filter(|(_, path)| entries.get(*path).is_some_and(Option::is_some)));
    write(git, entries)?;
    type HasMark = fn(u8) -> bool;
    let marks: [(&str, HasMark); 2] = [
        ("--skip-worktree", |tag| tag.eq_ignore_ascii_case(&b's')),
        ("--assume-unchanged", |tag| tag.is_ascii_lowercase()),
    ];
    for (flag, has_mark) in marks {
        let marked = tagged.iter().filter(|(tag, _)| has_mark(*tag));
        let paths = Vec::from_iter(marked.flat_map(|(_, path)| [path, &b"\0"[..]].concat()));
        if !paths.is_empty() {
            git.run(&["update-index", flag, "-z", "--stdin"], &paths)?;
        }
    }
    git.refresh_index()
}
