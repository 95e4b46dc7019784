//! Before a command: brings the checkpoint up to date, and copies what git does not hold.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::inventory::Inventory;
use super::slot::Slot;
use super::snapshot::{ContentSource, Gap, SnapshotEntry, filter_map_in_parallel};
use crate::effects::git::is_blob;
use crate::effects::tree::journal::{Disk, DiskEntry, EntryKind, FILE_LIMIT, RawPath, step};
use crate::effects::tree::root::{Root, name_of};

/// The most that one checkpoint copies, in bytes.
pub const COPY_LIMIT: u64 = 512 << 20;

/// A file that has to be read, with the blob that it may turn out to equal.
struct FileToCopy<'a> {
    path: &'a [u8],
    item: &'a mut SnapshotEntry,
    blob: Option<Vec<u8>>,
}

pub fn take_checkpoint(slot: &mut Slot, root: &Root) -> Result<()> {
    if slot.is_mostly_stale() {
        slot.clear()?;
    }
    let snapshot = &slot.snapshot;
    let brings_rules = |path: &Vec<u8>| {
        matches!(name_of(path), b".gitignore" | b".git") && !snapshot.items.contains_key(path)
    };
    let quick = snapshot
        .rules
        .are_current()
        .then(|| Inventory::differences(root, snapshot));
    let (inventory, mut found) = match quick.filter(|found| !found.keys().any(brings_rules)) {
        Some(found) => (None, Vec::from_iter(found)),
        None => {
            let (inventory, items) = Inventory::everything(root);
            let mut found = Vec::from_iter(items.into_iter().map(|(path, it)| (path, Some(it))));
            found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            let is_gone = |path: &&Vec<u8>| found.binary_search_by(|it| it.0.cmp(path)).is_err();
            let gone = Vec::from_iter(snapshot.items.keys().filter(is_gone).cloned());
            found.extend(gone.into_iter().map(|path| (path, None)));
            (Some(inventory), found)
        }
    };

    let mut wanted = Vec::new();
    for (path, item) in &mut found {
        let Some(item) = item
            .as_mut()
            .filter(|item| item.held == ContentSource::Wanted)
        else {
            continue;
        };
        let old = snapshot.items.get(path);
        let unchanged = old.filter(|old| old.is_settled && old.stat == item.stat);
        let is_file = item.stat.kind() == Some(EntryKind::File);
        let staged = inventory
            .as_ref()
            .filter(|_| is_file)
            .and_then(|it| it.staged(path));
        item.held = match (staged, unchanged.map(|old| &old.held)) {
            _ if item.stat.size > FILE_LIMIT => ContentSource::Uncovered(Gap::TooLarge),
            (Some(staged), _) if staged.stat.is_some_and(|stat| item.stat.is(&stat)) => {
                ContentSource::InGit(staged.id)
            }
            (Some(staged), Some(ContentSource::InGit(id))) if staged.id == *id => {
                ContentSource::InGit(staged.id)
            }
            (_, Some(copy @ ContentSource::Copied { .. })) => copy.clone(),
            (staged, _) => {
                // A quick pass is made only while the index is unchanged, so the old blob is there.
                let blob = match old.map(|old| &old.held) {
                    Some(ContentSource::InGit(id)) if inventory.is_none() && is_file => {
                        Some(id.clone())
                    }
                    _ => staged.map(|staged| staged.id),
                };
                wanted.push(FileToCopy { path, item, blob });
                continue;
            }
        };
    }
    let copies_end = copy(wanted, slot, root)?;

    let rules = inventory.map(Inventory::into_rules);
    found.retain(|(path, item)| match (snapshot.items.get(path), item) {
        (Some(old), Some(new)) if !new.is_watched() => {
            (&old.held, old.stat.kind()) != (&new.held, new.stat.kind())
        }
        (old, new) => old != new.as_ref(),
    });
    slot.copies_end = copies_end;
    if !found.is_empty() || rules.is_some() {
        slot.add((found, rules))?;
    }
    Ok(())
}

/// Decides for each file, smallest first, whether git holds it or it is copied. Returns the new end
/// of the copies.
fn copy(mut wanted: Vec<FileToCopy>, slot: &Slot, root: &Root) -> Result<u64> {
    if wanted.is_empty() {
        return Ok(slot.copies_end);
    }
    let disk = Disk::open(&root.path)?;
    let old = |file: &FileToCopy| slot.snapshot.items.get(file.path).map(|old| &old.held);
    let replaced = wanted.iter().filter_map(|file| match old(file)? {
        ContentSource::Copied { size, .. } => Some(size),
        _ => None,
    });
    let room = AtomicU64::new(COPY_LIMIT.saturating_sub(slot.copied() - replaced.sum::<u64>()));
    let end = AtomicU64::new(slot.copies_end);
    let hold = |file: &FileToCopy| -> Result<ContentSource> {
        if file.blob.is_none() && file.item.stat.size > room.load(Relaxed) {
            return Ok(ContentSource::Uncovered(Gap::NoRoom));
        }
        let (version, bytes) = match disk.read(&RawPath(file.path.into())) {
            Ok(DiskEntry::Present(version, bytes)) if !version.is_folder() => (version, bytes),
            _ => return Ok(ContentSource::Uncovered(Gap::Unreadable)),
        };
        if let Some(id) = file.blob.as_ref().filter(|id| is_blob(id, &bytes)) {
            return Ok(ContentSource::InGit(id.clone()));
        }
        let (size, sha256) = (version.size, version.sha256);
        if room
            .try_update(Relaxed, Relaxed, |room| room.checked_sub(size))
            .is_err()
        {
            return Ok(ContentSource::Uncovered(Gap::NoRoom));
        }
        let offset = match old(file) {
            Some(ContentSource::Copied {
                offset,
                sha256: same,
                ..
            }) if *same == sha256 => *offset,
            _ => {
                let offset = end.fetch_add(size, Relaxed);
                slot.copies.write_all_at(&bytes, offset)?;
                offset
            }
        };
        Ok(ContentSource::Copied {
            offset,
            size,
            sha256,
        })
    };
    // Files of similar size are grouped, so that parallel threads still copy small files first.
    let mut by_size: BTreeMap<u32, Vec<FileToCopy>> = BTreeMap::new();
    for file in wanted.drain(..) {
        let class = file.item.stat.size.max(1 << 16).ilog2();
        by_size.entry(class).or_default().push(file);
    }
    for files in by_size.into_values() {
        let holds = filter_map_in_parallel(&files, 32, |file| Some(hold(file)));
        for (file, held) in files.into_iter().zip(holds) {
            file.item.held = held?;
        }
    }
    let end = end.into_inner();
    if end > slot.copies_end {
        step()?;
        slot.copies.sync_data()?;
    }
    Ok(end)
}
