//! After a command: finds what it changed, and moves the old contents into the journal.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::inventory::Inventory;
use super::slot::Slot;
use super::snapshot::{ContentSource, FileStat, Root, SnapshotEntry};
use crate::base::stored::sha256;
use crate::effects::git::{Repository, is_blob, with_crlf};
use crate::effects::tree::journal::{
    Cause, Disk, DiskEntry, FileEntry, RawPath, RecordedChange, Recording, Version, folders_of,
};

/// The size past which a run's journal takes no more of what commands overwrote, in bytes.
pub const JOURNAL_LIMIT: u64 = 1 << 30;

/// The files that a run's checks generated, each as it was last seen. They are not journaled.
pub type GeneratedFiles = BTreeMap<RawPath, FileStat>;

/// What a command did besides the changes that went into the journal.
#[derive(Default)]
pub struct Unjournaled {
    /// The generated files, with `None` for one that has been removed again.
    pub generated: Vec<(RawPath, Option<FileStat>)>,
    /// The paths that changed and cannot be restored.
    pub lost: Vec<RawPath>,
}

pub struct CommandChanges<'a> {
    pub slot: &'a Slot,
    pub root: &'a Root,
    pub by: Cause,
    pub generated: &'a GeneratedFiles,
    /// Each path and digest that another run wrote.
    pub of_others: HashSet<(RawPath, Option<String>)>,
}

/// The paths that the run has changed, each with whether it was ever a file or a link.
type Journaled = BTreeMap<RawPath, bool>;
type Checkouts = BTreeMap<Vec<u8>, Repository>;

impl CommandChanges<'_> {
    pub fn record(&self, recording: &mut Recording) -> Result<Unjournaled> {
        let snapshot = &self.slot.snapshot;
        let mut differences = Inventory::differences(self.root, snapshot);
        differences.remove(&b""[..]);
        let mut rest = Unjournaled::default();
        if differences.is_empty() {
            return Ok(rest);
        }
        let disk = Disk::open(&self.root.path)?;
        let mut journaled = Journaled::new();
        for RecordedChange { entry, .. } in recording.applied() {
            let was_file = entry.before.is_some() && !entry.was_folder();
            *journaled.entry(entry.path.clone()).or_default() |= was_file;
        }
        let (mut entries, mut checkouts) = (Vec::new(), Checkouts::new());
        for (path, new) in differences {
            let old = snapshot
                .items
                .get(&path)
                .filter(|old| old.held != ContentSource::Ignored);
            let path = RawPath(path);
            let stamps = (old.map(|old| old.stat), new.as_ref().map(|new| new.stat));
            let is_untouched = stamps.0 == stamps.1;
            let is_known = journaled.contains_key(&path);
            let is_generated = match old {
                _ if self.by != Cause::Check || is_known => false,
                Some(old) => self
                    .generated
                    .get(&path)
                    .is_some_and(|seen| is_still(seen, old)),
                None => !self.takes_a_files_place(&path, &journaled),
            };
            let is_new =
                |new: &SnapshotEntry| new.held != ContentSource::Ignored && !self.was_hidden(&path);
            if old.is_none() && !new.as_ref().is_some_and(is_new) {
                continue;
            } else if is_generated {
                rest.generated
                    .extend((!is_untouched).then_some((path, stamps.1)));
                continue;
            } else if matches!(
                old.or(new.as_ref()).map(|it| &it.held),
                Some(ContentSource::Uncovered(_))
            ) {
                rest.lost.extend((!is_untouched).then_some(path));
                continue;
            }

            let (after, bytes) = match disk.read(&path)? {
                DiskEntry::Present(version, bytes) => (Some(version), bytes),
                DiskEntry::Nothing => (None, Vec::new()),
                DiskEntry::Other => (
                    stamps.1.and_then(|it| it.version(String::new(), 0)),
                    Vec::new(),
                ),
            };
            let digest = after.as_ref().map(|version| version.sha256.clone());
            if self.of_others.contains(&(path.clone(), digest)) {
                continue;
            }
            let before = match old {
                None => None,
                Some(old) => match self.original(&path, old, (&after, &bytes), &mut checkouts) {
                    Some((version, _)) if Some(&version) == after.as_ref() => continue,
                    Some((version, bytes)) if recording.size() + version.size <= JOURNAL_LIMIT => {
                        recording.save(&version, &bytes)?;
                        Some(version)
                    }
                    _ => {
                        rest.lost.push(path);
                        continue;
                    }
                },
            };
            // The run's diff needs both sides of its own changes.
            if let Some(version) = after.as_ref().filter(|_| self.by == Cause::Command) {
                let is_readable = version.is_folder() || version.has_content();
                if is_readable && recording.size() + version.size <= JOURNAL_LIMIT {
                    recording.save(version, &bytes)?;
                } else if before.is_none() {
                    rest.lost.push(path);
                    continue;
                }
            }
            entries.extend((before != after).then_some(FileEntry {
                path,
                before,
                after,
            }));
        }
        recording.record(self.by, entries)?;
        Ok(rest)
    }

    /// The version and the content that the checkpoint saw, given those that are there now.
    fn original(
        &self,
        path: &RawPath,
        old: &SnapshotEntry,
        (now, bytes): (&Option<Version>, &[u8]),
        checkouts: &mut Checkouts,
    ) -> Option<(Version, Vec<u8>)> {
        let digest_now = now
            .as_ref()
            .map(|now| &now.sha256)
            .filter(|it| !it.is_empty());
        let content = match &old.held {
            ContentSource::Folder => {
                return Some((old.stat.version(String::new(), 0)?, Vec::new()));
            }
            ContentSource::Copied { sha256, .. } if Some(sha256) == digest_now => bytes.to_vec(),
            ContentSource::Copied {
                offset,
                size,
                sha256,
            } => self.slot.copy(*offset, *size, sha256)?,
            ContentSource::InGit(id) => {
                let blob = if digest_now.is_some() && is_blob(id, bytes) {
                    bytes.to_vec()
                } else {
                    let (folder, _) = self.slot.snapshot.rules.ignore.checkout_of(&path.0);
                    let open = || Repository::open(&self.root.absolute(folder));
                    checkouts
                        .entry(folder.into())
                        .or_insert_with(open)
                        .blob(id)?
                };
                // The size gives away a conversion whose setting has gone since the checkout.
                let has_size = |bytes: &Vec<u8>| bytes.len() as u64 == old.stat.size;
                if has_size(&blob) {
                    blob
                } else {
                    Some(with_crlf(&blob)).filter(has_size)?
                }
            }
            ContentSource::Wanted | ContentSource::Ignored | ContentSource::Uncovered(_) => {
                return None;
            }
        };
        Some((
            old.stat.version(sha256(&content), content.len() as u64)?,
            content,
        ))
    }

    /// Whether `path` is in a folder that stands where a file stood, and must go to restore that.
    fn takes_a_files_place(&self, path: &RawPath, journaled: &Journaled) -> bool {
        folders_of(&path.0).any(|folder| {
            let old = self.slot.snapshot.items.get(folder);
            let was_file = old.is_some_and(|old| old.is_watched() && !old.stat.is_folder());
            (was_file && !self.generated.contains_key(folder))
                || journaled.get(folder) == Some(&true)
        })
    }

    /// Whether `path` is in a folder that could not be listed, and so need not be new.
    fn was_hidden(&self, path: &RawPath) -> bool {
        let mut above = folders_of(&path.0).filter_map(|it| self.slot.snapshot.items.get(it));
        above.any(|old| old.stat.is_folder() && old.held != ContentSource::Folder)
    }
}

/// A generated file that a person has changed counts as theirs.
fn is_still(seen: &FileStat, old: &SnapshotEntry) -> bool {
    *seen == old.stat || (seen.is_folder() && old.stat.is_folder())
}
