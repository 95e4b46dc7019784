//! Sums up the steps of a run, file by file.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::journal::{
    Cause, EntryKind, FileEntry, RawPath, RecordedChange, Recording, Version, folders_of,
};
use crate::base::{RepoPath, Workspace};
use crate::edit::{Change, File};

/// The presumed author of a change. The host cannot see who wrote a file, only what was running when
/// it changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// A patch, or a command or tool call that the model asked for.
    Run,
    /// A check, or a person while it ran.
    Check,
}

/// What differs from a checkpoint, by path.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub files: Vec<Changed>,
    /// A sentence for the user on each thing that could not be watched.
    pub uncovered: Vec<String>,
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
}

/// The journaled changes from step `since` on, followed by `generated`.
pub fn changed<'a>(
    recording: &Recording,
    since: usize,
    generated: impl Iterator<Item = &'a RawPath>,
) -> Vec<Changed> {
    let chains = chains(
        recording
            .applied()
            .filter(|recorded| recorded.step >= since),
    );
    let paths = BTreeSet::from_iter(chains.iter().map(|chain| &chain[0].entry.path));
    let above = BTreeSet::from_iter(paths.iter().flat_map(|path| folders_of(&path.0)));
    let summary = |chain: &Vec<&RecordedChange>| {
        let net = net(chain)?;
        let is_by_run = chain.iter().any(|recorded| recorded.by != Cause::Check);
        let last_author = match chain.last()?.by {
            Cause::Check => Author::Check,
            Cause::Patch | Cause::Command | Cause::Trial => Author::Run,
        };
        // A check that puts back what the run changed must not go unnoticed.
        let counts = net.before != net.after || (is_by_run && last_author == Author::Check);
        let is_implied = net.is_only_folder() && above.contains(&net.path.0[..]);
        (counts && !is_implied).then_some(Changed {
            path: RepoPath::new(&net.path.to_string())?,
            existed: net.before.is_some(),
            exists: net.after.is_some(),
            is_by_run,
            last_author,
        })
    };
    let made = |path: &RawPath| {
        Some(Changed {
            path: RepoPath::new(&path.to_string())?,
            existed: false,
            exists: true,
            is_by_run: false,
            last_author: Author::Check,
        })
    };
    let generated = generated
        .filter(|path| !paths.contains(path))
        .filter_map(made);
    chains.iter().filter_map(summary).chain(generated).collect()
}

/// The run's own changes to regular files from step `since` on, with paths from the workspace.
pub fn of_run(recording: &Recording, since: usize, workspace: &Workspace) -> Result<Vec<Change>> {
    let is_own = |recorded: &&RecordedChange| recorded.step >= since && recorded.by != Cause::Check;
    let mut changes = Vec::new();
    for net in chains(recording.applied().filter(is_own))
        .iter()
        .filter_map(|it| net(it))
    {
        let is_unread = |version: &Version| !version.is_folder() && !version.has_content();
        let path = str::from_utf8(&net.path.0).ok().and_then(RepoPath::new);
        let Some(path) = path.filter(|_| !net.after.iter().any(is_unread)) else {
            continue;
        };
        let file = |version: &Option<Version>| {
            let regular = version
                .as_ref()
                .filter(|version| version.kind == EntryKind::File);
            let read = |version: &Version| {
                anyhow::Ok(File {
                    bytes: recording.content(&net.path, version)?,
                    executable: version.mode.is_executable(),
                })
            };
            regular.map(read).transpose()
        };
        let (before, after) = (file(&net.before)?, file(&net.after)?);
        let path = workspace.seen_from_root(&path).to_string();
        changes.extend((before != after).then_some(Change {
            path,
            before,
            after,
        }));
    }
    Ok(changes)
}

/// The changes of each path, with the paths in the order of their first change, which keeps the
/// two halves of a rename together.
pub fn chains<'a>(
    changes: impl Iterator<Item = &'a RecordedChange>,
) -> Vec<Vec<&'a RecordedChange>> {
    let (mut places, mut chains) = (HashMap::new(), Vec::<Vec<&RecordedChange>>::new());
    for recorded in changes {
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
