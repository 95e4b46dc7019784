//! Sums up the steps of a run, file by file.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::journal::{
    Cause, EntryKind, FileEntry, RawPath, RecordedChange, Recording, SavedChanges, Version,
    folders_of, make_moves,
};
use crate::base::{RepoPath, Workspace};
use crate::edit::{Change, File};

/// A command's change to a larger text is left out of the run's diff.
const LARGEST_TEXT_IN_DIFF: u64 = 2 << 20;
const LARGEST_BINARY_IN_DIFF: usize = 64 << 10;
const MAX_BYTES_IN_DIFF: u64 = 32 << 20;

/// On whose behalf a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// A patch, or a command or tool call that the model asked for.
    Run,
    Check,
}

/// What differs from a checkpoint, by path.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub files: Vec<Changed>,
    /// The files that git ignores and that commands changed. Undo covers them.
    pub ignored: Vec<Changed>,
    /// The dependencies, build output and caches that were written. Undo leaves them out.
    pub reproducible: Vec<String>,
    /// The source files of dependencies that the latest command wrote, unless they were many, as in an install.
    pub in_dependencies: Vec<RepoPath>,
    /// Whether a command moved HEAD, refs or the index.
    pub has_moved_git: bool,
    /// Whether git changed files by moving HEAD. They are not among `files`.
    pub has_checked_out: bool,
    /// A sentence for the user on each thing that could not be watched.
    pub uncovered: Vec<String>,
    /// Why the changes of a command that ran are missing here, if they are.
    pub failure: Option<String>,
}

/// A file or a link. A folder is listed only for a change that no file in it explains.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changed {
    pub path: RepoPath,
    /// Whether the path existed at the checkpoint.
    pub existed: bool,
    pub exists: bool,
    /// Whether the run itself changed the path, whatever happened to it afterwards.
    pub is_by_run: bool,
    /// Whether the path only changed while a command ran, so that someone else may have changed it.
    pub is_uncertain: bool,
    pub last_author: Author,
}

impl Changes {
    /// The files that a check changed last, other than those that checks generated.
    pub fn by_checks(&self) -> impl Iterator<Item = &Changed> {
        (self.files.iter())
            .filter(|file| file.last_author == Author::Check && (file.existed || file.is_by_run))
    }

    pub fn paths_by_run(&self) -> Vec<RepoPath> {
        let by_run = self.files.iter().filter(|file| file.is_by_run);
        by_run.map(|file| file.path.clone()).collect()
    }

    /// The files that count as the run's, though someone else may have changed them.
    pub fn uncertain(&self) -> impl Iterator<Item = &Changed> {
        self.files
            .iter()
            .chain(&self.ignored)
            .filter(|it| it.is_by_run && it.is_uncertain)
    }
}

/// Whether a patch or a command of the model made the change.
pub fn is_own(recorded: &RecordedChange) -> bool {
    matches!(recorded.by, Cause::Patch | Cause::Command)
}

/// The journaled changes from step `since` on, followed by `generated`.
pub fn changed<'a>(
    recording: &Recording,
    since: usize,
    generated: impl Iterator<Item = &'a RawPath>,
) -> Changes {
    let recent = || recording.applied_since(since);
    let chains = chains(recent());
    let paths = BTreeSet::from_iter(chains.iter().map(|chain| &chain[0].entry.path));
    let above = BTreeSet::from_iter(paths.iter().flat_map(|path| folders_of(&path.0)));
    let summary = |chain: &Vec<&RecordedChange>| {
        let net = net(chain)?;
        let is_by_run = chain.iter().any(|recorded| is_own(recorded));
        let last_author = if is_own(chain.last()?) {
            Author::Run
        } else {
            Author::Check
        };
        // A check that puts back what the run changed must not go unnoticed.
        let counts = net.before != net.after || (is_by_run && last_author == Author::Check);
        let is_implied = net.is_only_folder() && above.contains(&net.path.0[..]);
        (counts && !is_implied).then_some(Changed {
            path: RepoPath::new(&net.path.to_string())?,
            existed: net.before.is_some(),
            exists: net.after.is_some(),
            is_by_run,
            is_uncertain: chain.iter().any(|it| it.is_uncertain && is_own(it)),
            last_author,
        })
    };
    let made = |path: &RawPath| {
        Some(Changed {
            path: RepoPath::new(&path.to_string())?,
            existed: false,
            exists: true,
            is_by_run: false,
            is_uncertain: false,
            last_author: Author::Check,
        })
    };
    let generated = generated
        .filter(|path| !paths.contains(path))
        .filter_map(made);
    let (ignored, others): (Vec<_>, Vec<_>) = chains
        .iter()
        .partition(|chain| chain.iter().all(|it| it.is_ignored));
    Changes {
        files: others
            .into_iter()
            .filter_map(summary)
            .chain(generated)
            .collect(),
        ignored: ignored.into_iter().filter_map(summary).collect(),
        has_moved_git: recent().any(|it| it.entry.is_git()),
        has_checked_out: recent().any(|it| it.by == Cause::Git && !it.entry.is_git()),
        ..Changes::default()
    }
}

/// The run's own changes to regular files from step `since` on, with paths from the workspace. Lines
/// that someone else saved between two of them are on both sides.
pub fn of_run(recording: &Recording, since: usize, workspace: &Workspace) -> Result<Vec<Change>> {
    let (mut changes, mut total) = (Vec::new(), 0);
    for chain in chains(recording.applied_since(since).filter(|it| is_own(it))) {
        let Some(net) = net(&chain).filter(|_| !chain.iter().all(|it| it.is_ignored)) else {
            continue;
        };
        let is_by_command = chain.iter().any(|it| it.by == Cause::Command);
        let size = net
            .before
            .iter()
            .chain(&net.after)
            .map(|it| it.size)
            .max()
            .unwrap_or(0);
        let is_left_out = net
            .after
            .iter()
            .any(|it| !it.is_folder() && !it.has_content())
            || (is_by_command && (size > LARGEST_TEXT_IN_DIFF || total + size > MAX_BYTES_IN_DIFF));
        let Some(path) = str::from_utf8(&net.path.0)
            .ok()
            .and_then(RepoPath::new)
            .filter(|_| !is_left_out)
        else {
            continue;
        };
        total += size;
        let read = |version: &Version| recording.content(&net.path, version);
        let file = |version: &Option<Version>, bytes: Option<Vec<u8>>| {
            let regular = version
                .as_ref()
                .filter(|version| version.kind == EntryKind::File);
            let file = |version: &Version| {
                let bytes = bytes.map_or_else(|| read(version), Ok)?;
                anyhow::Ok(File {
                    bytes,
                    executable: version.mode.is_executable(),
                })
            };
            regular.map(file).transpose()
        };
        let undoing = Vec::from_iter(chain.iter().rev().map(|it| it.entry.reversed()));
        let before = match make_moves(net.after.clone(), &undoing, read)? {
            undone if undone.is_complete => file(&undone.version, undone.merged)?,
            _ => file(&net.before, None)?,
        };
        let after = file(&net.after, None)?;
        let is_large_binary =
            |it: &File| it.bytes.len() > LARGEST_BINARY_IN_DIFF && it.bytes.contains(&0);
        if before != after && !(is_by_command && before.iter().chain(&after).any(is_large_binary)) {
            let path = workspace.seen_from_root(&path).to_string();
            changes.push(Change {
                path,
                before,
                after,
            });
        }
    }
    Ok(changes)
}

/// The run's own net changes of every kind, with their contents.
pub fn saved(recording: &Recording) -> Result<SavedChanges> {
    let mut saved = SavedChanges::default();
    for chain in chains(recording.applied().filter(|it| is_own(it))) {
        let is_kept = |it: &FileEntry| {
            it.before
                .iter()
                .chain(&it.after)
                .all(|it| it.is_folder() || it.has_content())
        };
        let Some(entry) = net(&chain).filter(|it| it.before != it.after && is_kept(it)) else {
            continue;
        };
        for version in entry
            .before
            .iter()
            .chain(&entry.after)
            .filter(|it| it.has_content())
        {
            saved.contents.insert(
                version.sha256.clone(),
                recording.content(&entry.path, version)?,
            );
        }
        saved.ignored.extend(
            chain
                .iter()
                .all(|it| it.is_ignored)
                .then(|| entry.path.clone()),
        );
        saved.entries.push(entry);
    }
    saved
        .entries
        .sort_by(|one, other| one.path.cmp(&other.path));
    Ok(saved)
}

/// The changes of each path, with the paths in the order of their first change, which keeps the
/// two halves of a rename together. What git did by moving HEAD is left out.
pub fn chains<'a>(
    changes: impl Iterator<Item = &'a RecordedChange>,
) -> Vec<Vec<&'a RecordedChange>> {
    let (mut places, mut chains) = (HashMap::new(), Vec::<Vec<&RecordedChange>>::new());
    for recorded in changes.filter(|it| it.by != Cause::Git) {
        let at = *places.entry(&recorded.entry.path).or_insert(chains.len());
        chains.resize_with(chains.len().max(at + 1), Vec::new);
        chains[at].push(recorded);
    }
    chains
}

fn net(chain: &[&RecordedChange]) -> Option<FileEntry> {
    Some(FileEntry {
        after: chain.last()?.entry.after.clone(),
        ..chain.first()?.entry.clone()
    })
}
