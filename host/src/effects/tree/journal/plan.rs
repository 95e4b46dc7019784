//! Moves files to versions that the log has saved, and never over someone else's work.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::disk::{Aliases, Disk, DiskEntry, changed_meanwhile};
use super::log::RunLog;
use super::moves::make_moves;
use super::record::{Cause, Extent, JournalRecord};
use super::report::{Conflict, Restored};
use super::store::JournalStore;
use super::version::{EntryKind, FileEntry, GIT_PATH, RawPath, Version, folders_of};
use crate::effects::git::{Git, GitState};

/// What restoring would do, worked out from the log and the files as they are now.
pub struct RestorePlan {
    /// The writes, in the order of their paths. Each starts from what its path holds now.
    pub writes: Vec<FileEntry>,
    /// The files that someone else has changed, each with the version that it should have got.
    pub conflicts: BTreeMap<RawPath, Option<Version>>,
    /// Git's state now and afterwards, if it is to move.
    pub git: Option<(Git, GitState, GitState)>,
    /// The contents that join someone else's lines with those of the log, by digest.
    merged: HashMap<String, Vec<u8>>,
    paths: Vec<RawPath>,
    /// Files that a rollback takes back across a check's change.
    shared: BTreeSet<RawPath>,
    goal: RestoreTarget,
}

#[derive(Clone, Copy)]
enum RestoreTarget {
    /// With the time by which a redo finds it.
    RollBack(Extent, Option<u64>),
    Undo,
    Redo,
}

impl RestorePlan {
    pub fn for_rollback(
        extent: Extent,
        at: Option<u64>,
        log: &RunLog,
        disk: &Disk,
    ) -> Result<Self> {
        let places = log.ledger.within(extent).into_values();
        let newest_first = places.flat_map(|places| places.into_iter().rev());
        let changes = Vec::from_iter(newest_first.map(|at| &log.ledger.changes[at]));
        let by_checks = changes.iter().filter(|it| it.by == Cause::Check);
        let shared = by_checks.map(|it| it.entry.path.clone()).collect();
        let moves = changes.iter().map(|it| (it.entry.reversed(), it.by));
        Ok(Self {
            shared,
            ..Self::new(
                RestoreTarget::RollBack(extent, at),
                moves.collect(),
                log,
                disk,
            )?
        })
    }

    pub fn for_undo(log: &RunLog, disk: &Disk) -> Result<Self> {
        let newest_first = log
            .ledger
            .undoable()
            .rev()
            .map(|at| &log.ledger.changes[at]);
        let moves = newest_first.map(|it| (it.entry.reversed(), it.by));
        Self::new(RestoreTarget::Undo, moves.collect(), log, disk)
    }

    pub fn for_redo(log: &RunLog, disk: &Disk) -> Result<Self> {
        let moves = log.ledger.redoable().map(|it| (it.entry.clone(), it.by));
        Self::new(RestoreTarget::Redo, moves.collect(), log, disk)
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.git.is_none()
    }

    /// The paths that the plan looked at and leaves as they are.
    pub fn untouched(&self) -> Vec<RawPath> {
        let is_written = |path: &RawPath| {
            self.writes.binary_search_by(|it| it.path.cmp(path)).is_ok()
                || (self.git.is_some() && path.0 == GIT_PATH.as_bytes())
        };
        self.paths
            .iter()
            .filter(|path| !is_written(path))
            .cloned()
            .collect()
    }

    /// The bytes of a version that the plan writes.
    pub fn content(&self, log: &RunLog, path: &RawPath, version: &Version) -> Result<Vec<u8>> {
        self.merged
            .get(&version.sha256)
            .cloned()
            .map_or_else(|| log.content(path, version), Ok)
    }

    /// Records `intent` with whatever the plan overwrites that the log does not yet hold, then
    /// writes the files.
    pub fn carry_out(
        self,
        intent: Option<JournalRecord>,
        log: &mut RunLog,
        disk: &Disk,
        store: &JournalStore,
    ) -> Result<Restored> {
        disk.remove_staged(self.paths.iter());
        self.save_overwritten(log, disk)?;
        match intent {
            Some(intent) => log.add(intent)?,
            None => log.sync()?,
        }
        let copy = |subfolder: &str, path: &RawPath, version: &Option<Version>| {
            let file = version
                .as_ref()
                .filter(|it| it.kind == EntryKind::File && it.has_content());
            let subfolder = format!("{}{subfolder}", log.id);
            file.map(|file| store.save_copy(&subfolder, path, &log.content(path, file)?))
                .transpose()
        };
        let mut restored = Restored {
            id: log.id.clone(),
            goal: log.ledger.goal.clone(),
            ..Restored::default()
        };
        for write in &self.writes {
            if self.shared.contains(&write.path) {
                let copies = copy("-rolled-back", &write.path, &write.before)?;
                restored.saved_copies.extend(copies);
            }
        }
        restored.files = self.named().map(|write| write.path.to_string()).collect();
        self.write(log, disk)?;
        if let Some((git, now, target)) = &self.git {
            now.move_to(target, git)?;
            restored.moved_git = true;
        }
        let subfolder = if matches!(self.goal, RestoreTarget::Redo) {
            "-undone"
        } else {
            ""
        };
        for (path, wanted) in &self.conflicts {
            restored.conflicts.push(Conflict {
                path: path.to_string(),
                saved_copy: copy(subfolder, path, wanted)?,
            });
        }
        let conflicts = self.conflicts.into_keys().collect();
        log.add(match self.goal {
            RestoreTarget::RollBack(extent, at) => JournalRecord::RolledBack {
                extent,
                conflicts,
                at,
            },
            RestoreTarget::Undo | RestoreTarget::Redo => {
                JournalRecord::Restored { keep: 0, conflicts }
            }
        })?;
        Ok(restored)
    }

    /// The writes without the folders that only come or go with the files in them.
    pub fn named(&self) -> impl Iterator<Item = &FileEntry> {
        let above = self
            .writes
            .iter()
            .flat_map(|write| folders_of(&write.path.0));
        let above: BTreeSet<&[u8]> = above.collect();
        self.writes.iter().filter(move |write| {
            let stays = write.before.is_some() && write.after.is_some();
            stays || !write.is_only_folder() || !above.contains(&write.path.0[..])
        })
    }

    /// `moves` are listed in the order in which they are made.
    fn new(
        goal: RestoreTarget,
        moves: Vec<(FileEntry, Cause)>,
        log: &RunLog,
        disk: &Disk,
    ) -> Result<Self> {
        let paths = BTreeSet::from_iter(moves.iter().map(|(entry, _)| entry.path.clone()));
        let git_moves = Vec::from_iter(
            moves
                .iter()
                .map(|(entry, _)| entry)
                .filter(|it| it.is_git()),
        );
        let git = (!git_moves.is_empty())
            .then(|| plan_git(&git_moves, log, disk))
            .transpose()?;
        let is_git_left = matches!(git, Some(None));
        let (mut chains, mut conflicts) =
            (BTreeMap::<RawPath, Vec<FileEntry>>::new(), BTreeMap::new());
        for (entry, by) in moves {
            // Files that came with a move of HEAD belong to wherever HEAD stays.
            if by == Cause::Git && is_git_left {
                conflicts.insert(entry.path, None);
            } else if !entry.is_git() {
                chains.entry(entry.path.clone()).or_default().push(entry);
            }
        }
        let (mut writes, mut merged) = (BTreeMap::<RawPath, FileEntry>::new(), HashMap::new());
        let aliases = disk.aliases_among(chains.keys());
        for (path, chain) in &chains {
            let wanted = chain.last().and_then(|last| last.after.clone());
            let (before, bytes) = match disk.read_unless_alias(path, &aliases)? {
                DiskEntry::Nothing => (None, Vec::new()),
                DiskEntry::Present(version, bytes) => (Some(version), bytes),
                DiskEntry::Other => {
                    conflicts.insert(path.clone(), wanted);
                    continue;
                }
            };
            let read = |version: &Version| match &before {
                Some(now) if now.sha256 == version.sha256 => Ok(bytes.clone()),
                _ => log.content(path, version),
            };
            // Format 1 lacks what a patch wrote, and without that no lines can be merged.
            let moved = make_moves(before.clone(), chain, |version| {
                Ok(read(version).unwrap_or_else(|_| vec![0]))
            })?;
            let (mut after, mut is_complete) = (moved.version, moved.is_complete);
            if before.is_none() && after.is_some() && !has_way(path, &writes, disk) {
                (after, is_complete) = (None, false);
            }
            if after
                .as_ref()
                .is_some_and(|it| !it.is_folder() && !it.has_content())
            {
                (after, is_complete) = (before.clone(), false);
            }
            merged.extend(after.as_ref().map(|it| it.sha256.clone()).zip(moved.merged));
            if !is_complete {
                conflicts.insert(path.clone(), wanted);
            }
            if after != before {
                let path = path.clone();
                writes.insert(
                    path.clone(),
                    FileEntry {
                        path,
                        before,
                        after,
                    },
                );
            }
        }
        keep_folders_in_use(&mut writes, &mut conflicts, disk);
        leave_taken_names(&mut writes, &mut conflicts, &aliases, disk);
        Ok(Self {
            writes: writes.into_values().collect(),
            conflicts,
            git: git.flatten().filter(|(_, now, target)| now != target),
            merged,
            paths: paths.into_iter().collect(),
            shared: BTreeSet::new(),
            goal,
        })
    }

    fn save_overwritten(&self, log: &mut RunLog, disk: &Disk) -> Result<()> {
        let has_content = |version: &&Version| version.has_content();
        for (digest, bytes) in &self.merged {
            log.save(digest, bytes)?;
        }
        let mut missing = Vec::new();
        for FileEntry {
            path,
            before,
            after,
        } in &self.writes
        {
            // A damaged copy stops the whole plan before its first write.
            if let Some(version) = after.as_ref().filter(has_content) {
                self.content(log, path, version)?;
            }
            let overwritten = before.as_ref().filter(has_content);
            missing.extend(
                overwritten
                    .filter(|old| !log.holds(old))
                    .map(|old| (path, old)),
            );
        }
        for (path, version) in missing {
            match disk.read(path)? {
                DiskEntry::Present(now, bytes) if now == *version => {
                    log.save(&version.sha256, &bytes)?
                }
                _ => return Err(changed_meanwhile(path)),
            }
        }
        Ok(())
    }

    fn write(&self, log: &RunLog, disk: &Disk) -> Result<()> {
        let content = |path: &RawPath, version: &Version| Ok(log.content(path, version)?.into());
        if disk.write_all(&self.writes, content).is_ok() {
            return Ok(());
        }
        // A full disk may have room for one file at a time, once the removals are made.
        let mut writes: Vec<&FileEntry> = self.writes.iter().collect();
        let is_emptied = |write: &FileEntry| write.was_folder() && !write.becomes_folder();
        writes.sort_by_key(|write| (is_emptied(write), write.after.is_some()));
        let emptied = writes.partition_point(|write| !is_emptied(write));
        writes[emptied..].sort_by(|a, b| b.path.cmp(&a.path));
        for write in writes {
            let before = match disk.read(&write.path)? {
                DiskEntry::Nothing => None,
                DiskEntry::Present(version, _) => Some(version),
                DiskEntry::Other => return Err(changed_meanwhile(&write.path)),
            };
            let is_halfway = write.was_folder() != write.becomes_folder() && before.is_none();
            let is_written = Version::are_alike(before.as_ref(), write.after.as_ref());
            let mut rest = write.clone();
            if is_halfway || is_written {
                rest.before = before;
            }
            if rest.before != rest.after {
                disk.write_all(&[rest], content)?;
            }
        }
        Ok(())
    }
}

/// Returns git's state now and after `moves`, or `None` if someone else has moved it.
fn plan_git(
    moves: &[&FileEntry],
    log: &RunLog,
    disk: &Disk,
) -> Result<Option<(Git, GitState, GitState)>> {
    let Ok((now, git)) = Git::at(&disk.path).and_then(|git| Ok((GitState::read(&git)?, git)))
    else {
        return Ok(None);
    };
    let mut target = now.clone();
    for FileEntry {
        path,
        before,
        after,
    } in moves
    {
        let read =
            |version: &Version| anyhow::Ok(serde_json::from_slice(&log.content(path, version)?)?);
        let states = before
            .iter()
            .chain(after)
            .map(read)
            .collect::<Result<Vec<GitState>>>()?;
        if !matches!(&states[..], [from, to] if target.make_move(from, to)) {
            return Ok(None);
        }
    }
    Ok(Some((git, now, target)))
}

/// Whether each folder above `path` is one, or can be made, once `writes` are done.
fn has_way(path: &RawPath, writes: &BTreeMap<RawPath, FileEntry>, disk: &Disk) -> bool {
    for folder in folders_of(&path.0) {
        match writes.get(folder) {
            Some(write) if write.becomes_folder() && !write.was_folder() => return true,
            Some(write) if !write.becomes_folder() => return false,
            _ if disk.is_no_folder(folder) => return false,
            _ => {}
        }
    }
    true
}

/// A folder stays while anything is left in it. That is a conflict only if a file needs its place.
fn keep_folders_in_use(
    writes: &mut BTreeMap<RawPath, FileEntry>,
    conflicts: &mut BTreeMap<RawPath, Option<Version>>,
    disk: &Disk,
) {
    let emptied = writes
        .values()
        .filter(|it| it.was_folder() && !it.becomes_folder());
    for FileEntry { path, after, .. } in emptied.rev().cloned().collect::<Vec<_>>() {
        let goes = |child: &Vec<u8>| writes.get(&child[..]).is_some_and(|it| it.after.is_none());
        if !disk
            .children(&path.0)
            .is_ok_and(|children| children.iter().all(goes))
        {
            writes.remove(&path);
            conflicts.extend(after.is_some().then_some((path, after)));
        }
    }
}

/// Nothing is written to a name whose other spelling stays. A folder can serve under either.
fn leave_taken_names(
    writes: &mut BTreeMap<RawPath, FileEntry>,
    conflicts: &mut BTreeMap<RawPath, Option<Version>>,
    aliases: &Aliases,
    disk: &Disk,
) {
    for (alias, real) in aliases {
        if writes.get(&real[..]).is_some_and(|it| it.after.is_none()) {
            continue;
        }
        let Some(write) = writes.remove(&alias[..]) else {
            continue;
        };
        if !write.becomes_folder() || disk.is_no_folder(real) {
            let inside = |path: &RawPath, _: &mut _| folders_of(&path.0).any(|it| it == alias);
            let left = writes.extract_if(.., inside).map(|(_, write)| write);
            conflicts.extend(left.chain([write]).map(|it| (it.path, it.after)));
        }
    }
}
