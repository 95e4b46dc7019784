//! The versions of the files that a run has changed, for judging the change and for committing it.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;

use super::WorkTree;
use super::changes::{chains, is_own};
use super::journal::{
    Cause, Content, Disk, DiskEntry, FileEntry, RawPath, Recording, Version, make_moves,
};
use super::root::Root;
use crate::base::RepoPath;
use crate::edit::MERGE_LIMIT;

/// A file that has changed since the run began. `None` stands for no file.
#[derive(Clone)]
pub struct Versions {
    pub path: RepoPath,
    pub is_by_run: bool,
    pub before: Option<Content>,
    /// The file as the run itself left it, or else `before`.
    pub written: Option<Content>,
    pub now: Option<Content>,
    /// Whether a check has written the file since the run last did.
    pub is_rewritten_by_check: bool,
    /// Whether the run's lines are in the file now, whatever stands beside them.
    pub has_lines_of_run: bool,
}

/// A file that some runs have changed, as far as their change is still in it.
pub struct FileHistory {
    pub path: RawPath,
    /// The file with the runs' change, and then without that of one run after another, newest first.
    /// Other people's lines are in all of them.
    pub versions: Vec<Option<Content>>,
    /// Whether the last of the versions has none of the runs' lines left.
    pub is_complete: bool,
    /// Whether the first of the versions is the file as it is now.
    pub is_as_on_disk: bool,
    /// The ids of the runs that have something left in the file.
    pub runs: Vec<String>,
}

/// A run, and the moves that take its change out of one file.
type Undoing<'a> = (&'a Recording, Vec<FileEntry>);

impl WorkTree {
    /// The changed files, without those that checks generated or that are too large to keep. `are_ignored`
    /// chooses between the ignored files that commands changed, and all others.
    pub fn versions(&self, are_ignored: bool) -> Result<Vec<Versions>> {
        let recording = &self.run.recording;
        let (disk, root) = (
            Disk::open(&self.workspace.checkout)?,
            Root::at(&self.workspace.checkout)?,
        );
        let mut found = Vec::new();
        for chain in chains(recording.applied()) {
            let own = Vec::from_iter(chain.iter().filter(|recorded| is_own(recorded)));
            let first = &own.first().copied().unwrap_or(&chain[0]).entry;
            let last = own
                .last()
                .map_or(&first.before, |recorded| &recorded.entry.after);
            let is_unkept = |it: &Version| !it.is_folder() && !it.has_content();
            let is_wanted = chain.iter().all(|it| it.is_ignored) == are_ignored
                && !first.before.iter().chain(last).any(is_unkept);
            let Some(path) = str::from_utf8(&first.path.0)
                .ok()
                .and_then(RepoPath::new)
                .filter(|_| is_wanted)
            else {
                continue;
            };
            let kept = |version: &Option<Version>| {
                let read = |it: &Version| {
                    let is_small = it.size <= MERGE_LIMIT as u64;
                    let bytes = is_small
                        .then(|| recording.content(&first.path, it))
                        .transpose()?;
                    anyhow::Ok(Content {
                        version: it.clone(),
                        bytes,
                    })
                };
                version
                    .as_ref()
                    .filter(|it| !it.is_folder())
                    .map(read)
                    .transpose()
            };
            let newest = &chain[chain.len() - 1].entry.after;
            let size = root.stat(&first.path.0).map_or(0, |stat| stat.size);
            // A large file is not read again for the sake of a change that keeps its size.
            let now = if size > MERGE_LIMIT as u64
                && newest.as_ref().is_some_and(|it| it.size == size)
            {
                kept(newest)?
            } else {
                match disk.read(&first.path)? {
                    DiskEntry::Present(version, bytes) if !version.is_folder() => Some(Content {
                        version,
                        bytes: Some(bytes),
                    }),
                    DiskEntry::Present(..) | DiskEntry::Nothing => None,
                    DiskEntry::Other => continue,
                }
            };
            let (before, written) = (kept(&first.before)?, kept(last)?);
            let has_lines_of_run = now == written || {
                let moves = Vec::from_iter(own.iter().rev().map(|it| it.entry.reversed()));
                let (without, is_complete) = undo(&first.path, &now, recording, &moves)?;
                is_complete && without != now
            };
            found.extend((before != written || before != now).then_some(Versions {
                path,
                is_by_run: before != written,
                before,
                written,
                now,
                is_rewritten_by_check: chain[chain.len() - 1].by == Cause::Check,
                has_lines_of_run,
            }));
        }
        Ok(found)
    }

    /// The bytes of a content that [`Self::versions`] gave.
    pub fn bytes_of(&self, path: &RepoPath, content: &Content) -> Result<Vec<u8>> {
        let read = || {
            self.run
                .recording
                .content(&RawPath(path.as_str().into()), &content.version)
        };
        content.bytes.clone().map_or_else(read, Ok)
    }

    /// What the ended `runs`, oldest first, have changed in files that git does not ignore. Also
    /// returns the runs that the journal no longer has.
    pub fn history_of(&self, runs: &[String]) -> Result<(Vec<FileHistory>, Vec<String>)> {
        let (mut recordings, mut missing) = (Vec::new(), Vec::new());
        for id in runs {
            match Recording::of_ended_run(&self.state, &self.workspace.checkout, id)? {
                Some(recording) => recordings.push(recording),
                None => missing.push(id.clone()),
            }
        }
        let mut files: BTreeMap<RawPath, (Vec<Undoing>, Option<&FileEntry>)> = BTreeMap::new();
        for recording in &recordings {
            for chain in chains(recording.applied()) {
                let own = chain.iter().filter(|it| is_own(it) && !it.is_ignored);
                let undoing = Vec::from_iter(own.rev().map(|it| it.entry.reversed()));
                let (runs, by_check) = files.entry(chain[0].entry.path.clone()).or_default();
                runs.extend((!undoing.is_empty()).then_some((recording, undoing)));
                *by_check = chain
                    .last()
                    .filter(|it| it.by == Cause::Check)
                    .map(|it| &it.entry);
            }
        }
        let disk = Disk::open(&self.workspace.checkout)?;
        let changed = files.into_iter().filter(|(_, (runs, _))| !runs.is_empty());
        let histories =
            changed.map(|(path, (runs, by_check))| history(path, &runs, by_check, &disk));
        Ok((histories.collect::<Result<_>>()?, missing))
    }
}

/// `by_check` is a check's change after the last of `runs`.
fn history(
    path: RawPath,
    runs: &[Undoing],
    by_check: Option<&FileEntry>,
    disk: &Disk,
) -> Result<FileHistory> {
    let (newest, moves) = &runs[runs.len() - 1];
    let load = |recording: &Recording, version: &Option<Version>| {
        let read = |it: &Version| {
            anyhow::Ok(Content {
                version: it.clone(),
                bytes: Some(recording.content(&path, it)?),
            })
        };
        version
            .as_ref()
            .filter(|it| !it.is_folder())
            .map(read)
            .transpose()
    };
    let mut now = match disk.read(&path)? {
        DiskEntry::Present(version, bytes) if !version.is_folder() => Some(Content {
            version,
            bytes: Some(bytes),
        }),
        DiskEntry::Present(..) | DiskEntry::Nothing => None,
        DiskEntry::Other => {
            anyhow::bail!("{path} is too large or cannot be read. Commit it yourself.")
        }
    };
    // What a check did afterwards, and lines that were only added beside the run's, are left out.
    let (version_now, mut is_as_on_disk) = (now.as_ref().map(|it| &it.version), true);
    if !Version::are_alike(version_now, moves[0].before.as_ref())
        && !undo(&path, &now, newest, moves)?.1
    {
        let written = load(newest, &moves[0].before)?;
        let is_by_check =
            by_check.is_some_and(|it| Version::are_alike(it.after.as_ref(), version_now));
        if is_by_check
            || written
                .as_ref()
                .zip(now.as_ref())
                .is_some_and(|(written, now)| only_adds_lines(written, now))
        {
            (now, is_as_on_disk) = (written, false);
        }
    }
    let (mut versions, mut is_complete, mut ids) = (vec![now], true, Vec::new());
    for (recording, moves) in runs.iter().rev() {
        let (earlier, is_undone) = undo(&path, &versions[versions.len() - 1], recording, moves)?;
        is_complete &= is_undone;
        ids.extend(
            recording
                .id()
                .filter(|_| !is_complete || earlier != versions[versions.len() - 1]),
        );
        versions.extend(is_complete.then_some(earlier));
    }
    versions.dedup();
    Ok(FileHistory {
        path,
        versions,
        is_complete,
        is_as_on_disk,
        runs: ids,
    })
}

/// The file after `moves` have taken a run's change out of it, and whether all of them could be made.
fn undo(
    path: &RawPath,
    file: &Option<Content>,
    recording: &Recording,
    moves: &[FileEntry],
) -> Result<(Option<Content>, bool)> {
    let read = |version: &Version| match file {
        Some(Content {
            version: own,
            bytes: Some(bytes),
        }) if own.sha256 == version.sha256 => Ok(bytes.clone()),
        _ => recording.content(path, version),
    };
    // Git knows no folders, so one counts as no file.
    let as_file = |version: &Option<Version>| version.clone().filter(|it| !it.is_folder());
    let moves = moves.iter().map(|it| FileEntry {
        path: path.clone(),
        before: as_file(&it.before),
        after: as_file(&it.after),
    });
    let moved = make_moves(
        file.as_ref().map(|it| it.version.clone()),
        &Vec::from_iter(moves),
        read,
    )?;
    let content = |version: Version| {
        let bytes = Some(moved.merged.map_or_else(|| read(&version), Ok)?);
        anyhow::Ok(Content { version, bytes })
    };
    Ok((moved.version.map(content).transpose()?, moved.is_complete))
}

fn only_adds_lines(old: &Content, new: &Content) -> bool {
    let (old, new) = (
        old.bytes.as_deref().unwrap_or_default(),
        new.bytes.as_deref().unwrap_or_default(),
    );
    let mut lines = new.lines();
    old.lines().all(|line| lines.any(|other| other == line))
}
