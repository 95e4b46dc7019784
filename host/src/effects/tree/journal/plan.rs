//! Moves files to versions that the log has saved, and never over someone else's work.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::disk::{Disk, DiskEntry, changed_meanwhile};
use super::log::RunLog;
use super::record::{Cause, Extent, JournalRecord};
use super::report::{Conflict, Restored};
use super::store::JournalStore;
use super::version::{EntryKind, FileEntry, FileMode, RawPath, Version, folders_of};

/// What restoring would do, worked out from the log and the files as they are now.
pub struct RestorePlan {
    /// The writes, in the order of their paths. Each starts from what its path holds now.
    pub writes: Vec<FileEntry>,
    /// The files that someone else has changed, each with the version that it should have got.
    pub conflicts: BTreeMap<RawPath, Option<Version>>,
    paths: Vec<RawPath>,
    /// Files that a rollback takes back across a check's change.
    shared: BTreeSet<RawPath>,
    goal: RestoreTarget,
}

#[derive(Clone, Copy)]
enum RestoreTarget {
    RollBack(Extent),
    Undo,
    Redo,
}

impl RestorePlan {
    pub fn for_rollback(extent: Extent, log: &RunLog, disk: &Disk) -> Result<Self> {
        let (mut moves, mut shared) = (Vec::new(), BTreeSet::new());
        for (path, places) in log.ledger.within(extent) {
            let newest_first = places.iter().rev().map(|&at| &log.ledger.changes[at]);
            // A file's later change decides: if that one is not rolled back, the file is a conflict.
            for recorded in newest_first.skip_while(|recorded| !extent.takes(recorded.by)) {
                moves.push(recorded.entry.reversed());
                shared.extend((recorded.by == Cause::Check).then(|| path.clone()));
            }
        }
        let plan = Self::new(RestoreTarget::RollBack(extent), moves, disk)?;
        Ok(Self { shared, ..plan })
    }

    pub fn for_undo(log: &RunLog, disk: &Disk) -> Result<Self> {
        let newest_first = log.ledger.undoable().rev();
        let moves = newest_first.map(|at| log.ledger.changes[at].entry.reversed());
        Self::new(RestoreTarget::Undo, moves.collect(), disk)
    }

    pub fn for_redo(log: &RunLog, disk: &Disk) -> Result<Self> {
        Self::new(
            RestoreTarget::Redo,
            log.ledger.redoable().cloned().collect(),
            disk,
        )
    }

    /// The paths that the plan looked at and leaves as they are.
    pub fn untouched(&self) -> Vec<RawPath> {
        let is_written = |path: &RawPath| self.writes.binary_search_by(|it| it.path.cmp(path));
        let paths = self.paths.iter().filter(|path| is_written(path).is_err());
        paths.cloned().collect()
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
            RestoreTarget::RollBack(extent) => JournalRecord::RolledBack { extent, conflicts },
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
    fn new(goal: RestoreTarget, moves: Vec<FileEntry>, disk: &Disk) -> Result<Self> {
        let mut chains: BTreeMap<RawPath, Vec<FileEntry>> = BTreeMap::new();
        for entry in moves {
            chains.entry(entry.path.clone()).or_default().push(entry);
        }
        let mut writes: BTreeMap<RawPath, FileEntry> = BTreeMap::new();
        let mut conflicts = BTreeMap::new();
        for (path, chain) in &chains {
            let wanted = chain.last().and_then(|last| last.after.clone());
            let before = match disk.read(path)? {
                DiskEntry::Nothing => None,
                DiskEntry::Present(version, _) => Some(version),
                DiskEntry::Other => {
                    conflicts.insert(path.clone(), wanted);
                    continue;
                }
            };
            let mut after = follow(before.clone(), chain);
            if before.is_none() && after.is_some() && !has_way(path, &writes, disk) {
                after = None;
            }
            if !Version::are_alike(after.as_ref(), wanted.as_ref()) {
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
        Ok(Self {
            writes: writes.into_values().collect(),
            conflicts,
            paths: chains.into_keys().collect(),
            shared: BTreeSet::new(),
            goal,
        })
    }

    fn save_overwritten(&self, log: &mut RunLog, disk: &Disk) -> Result<()> {
        let has_content = |version: &&Version| version.has_content();
        let mut missing = Vec::new();
        for FileEntry {
            path,
            before,
            after,
        } in &self.writes
        {
            // A damaged copy stops the whole plan before its first write.
            if let Some(version) = after.as_ref().filter(has_content) {
                log.content(path, version)?;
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
                DiskEntry::Present(now, bytes) if now == *version => log.save(version, &bytes)?,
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

/// Makes each move that starts at what the path then holds. So an edit that someone made between
/// two changes is kept, and so is a mode or an owner that they have set.
fn follow(mut version: Option<Version>, moves: &[FileEntry]) -> Option<Version> {
    for FileEntry { before, after, .. } in moves {
        if !Version::are_alike(version.as_ref(), before.as_ref()) {
            continue;
        }
        let mut next = after.clone();
        if let (Some(now), Some(expected), Some(next)) = (&version, before, &mut next) {
            if let (FileMode::Exact(mode), FileMode::Exact(known)) = (now.mode, expected.mode)
                && mode != known
                && now.kind == next.kind
            {
                next.mode = now.mode;
            }
            if next.owner.is_none() || (now.owner.is_some() && now.owner != expected.owner) {
                next.owner = now.owner;
            }
        }
        version = next;
    }
    version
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
