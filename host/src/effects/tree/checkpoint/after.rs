//! After a command: finds what differs from the checkpoint, and moves it into the journal.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::inventory::Inventory;
use super::slot::Slot;
use super::snapshot::{ContentSource, SnapshotEntry};
use crate::base::stored::sha256;
use crate::effects::git::{Repository, is_blob, with_crlf};
use crate::effects::tree::command::{CommandEffects, Generated, JOURNAL_LIMIT};
use crate::effects::tree::file_class::{Classifier, FileClass};
use crate::effects::tree::journal::{
    Disk, DiskEntry, FileEntry, RawPath, Recording, Version, folders_of,
};
use crate::effects::tree::root::Root;

pub struct Comparison<'a> {
    pub slot: &'a Slot,
    pub root: &'a Root,
    /// Each path and digest that another run wrote.
    pub of_others: HashSet<(RawPath, Option<String>)>,
}

type Checkouts = BTreeMap<Vec<u8>, Repository>;

impl Comparison<'_> {
    pub fn effects(
        &self,
        generated: &Generated,
        recording: &mut Recording,
    ) -> Result<CommandEffects> {
        let snapshot = &self.slot.snapshot;
        let mut differences = Inventory::differences(self.root, snapshot);
        differences.remove(&b""[..]);
        let mut effects = CommandEffects::default();
        if differences.is_empty() {
            return Ok(effects);
        }
        let (disk, mut checkouts) = (Disk::open(&self.root.path)?, Checkouts::new());
        let mut rules_now = Classifier::new(Cow::Borrowed(self.root));
        let was_file = |path: &[u8]| {
            snapshot
                .items
                .get(path)
                .is_some_and(|old| old.is_watched() && !old.stat.is_folder())
        };
        for (path, new) in differences {
            let old = snapshot
                .items
                .get(&path)
                .filter(|old| old.held != ContentSource::Ignored);
            let path = RawPath(path);
            let stats = (old.map(|old| old.stat), new.as_ref().map(|new| new.stat));
            let is_untouched = stats.0 == stats.1;
            let is_new =
                |new: &SnapshotEntry| new.held != ContentSource::Ignored && !self.was_hidden(&path);
            if old.is_none() && !new.as_ref().is_some_and(is_new) {
                continue;
            } else if generated.includes(&path, stats.0.as_ref(), was_file) {
                effects
                    .generated
                    .extend((!is_untouched).then_some((path, stats.1)));
                continue;
            } else if matches!(
                old.or(new.as_ref()).map(|it| &it.held),
                Some(ContentSource::Uncovered(_))
            ) {
                effects.lost.extend((!is_untouched).then_some(path));
                continue;
            }

            // A path that is gone may still lead to a file of another case.
            let now = new
                .as_ref()
                .map_or(Ok(DiskEntry::Nothing), |_| disk.read(&path))?;
            let (after, bytes) = match now {
                DiskEntry::Present(version, bytes) => (Some(version), bytes),
                DiskEntry::Nothing => (None, Vec::new()),
                DiskEntry::Other => (
                    stats.1.and_then(|it| it.version(String::new(), 0)),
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
                        effects.lost.push(path);
                        continue;
                    }
                },
            };
            // The run's diff and a merge need both sides of a change.
            if let Some(version) = &after {
                let is_readable = version.is_folder() || version.has_content();
                if is_readable && recording.size() + version.size <= JOURNAL_LIMIT {
                    recording.save(version, &bytes)?;
                } else if before.is_none() {
                    effects.lost.push(path);
                    continue;
                }
            }
            let is_folder = stats.1.or(stats.0).is_some_and(|it| it.is_folder());
            let (folder, _) = snapshot.rules.ignore.checkout_of(&path.0);
            let repository = self.checkout(folder, &mut checkouts);
            // A folder that the command made may have brought an ignore file of its own.
            let is_ignored = snapshot
                .rules
                .ignore
                .ignores(&path.0, is_folder, repository)
                || (folders_of(&path.0).any(|folder| !snapshot.items.contains_key(folder))
                    && rules_now.classify(&path.0, is_folder) == FileClass::Ignored);
            effects.ignored.extend(is_ignored.then(|| path.clone()));
            effects
                .entries
                .extend((before != after).then_some(FileEntry {
                    path,
                    before,
                    after,
                }));
        }
        Ok(effects)
    }

    fn checkout<'c>(&self, folder: &[u8], checkouts: &'c mut Checkouts) -> &'c Repository {
        let open = || Repository::open(&self.root.absolute(folder));
        checkouts.entry(folder.into()).or_insert_with(open)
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
                    self.checkout(folder, checkouts).blob(id)?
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

    /// Whether `path` is in a folder that could not be listed, and so need not be new.
    fn was_hidden(&self, path: &RawPath) -> bool {
        let mut above = folders_of(&path.0).filter_map(|it| self.slot.snapshot.items.get(it));
        above.any(|old| old.stat.is_folder() && old.held != ContentSource::Folder)
    }
}
