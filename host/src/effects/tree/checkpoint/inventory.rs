//! Finds what is in the repository, by checking the status of the known paths or by walking all of
//! it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::io::Errno;

use super::snapshot::{
    ContentSource, Gap, IgnoreState, Snapshot, SnapshotDiff, SnapshotEntry, filter_map_in_parallel,
};
use crate::effects::git::{Conversions, IgnoreRules, Repository, Staged, read_text_file};
use crate::effects::tree::file_class::{FileClass, is_dependency_marker};
use crate::effects::tree::journal::EntryKind;
use crate::effects::tree::root::{FileStat, Listing, Root, child, name_of, now};

/// No folder is entered once this many paths are known.
pub const PATH_LIMIT: usize = 500_000;

pub struct Inventory<'a> {
    root: &'a Root,
    /// The ignore rules: borrowed from the checkpoint, or owned while a full walk reads them again.
    ignore: Cow<'a, IgnoreRules>,
    checkouts: BTreeMap<Vec<u8>, (Repository, Conversions)>,
    sources: Vec<PathBuf>,
    began: i64,
    known: usize,
}

impl<'a> Inventory<'a> {
    /// The paths that may differ from `snapshot`, by its own ignore rules. Only a folder whose status
    /// has changed is listed.
    pub fn differences(root: &'a Root, snapshot: &'a Snapshot) -> SnapshotDiff {
        let mut inventory = Inventory::new(root, Cow::Borrowed(&snapshot.rules.ignore));
        inventory.known = snapshot.items.len();
        let watched = Vec::from_iter(snapshot.items.iter().filter(|(_, item)| item.is_watched()));
        let suspects =
            filter_map_in_parallel(&watched, 500, |&(path, item)| match root.stat(path) {
                Ok(stat) if stat == item.stat && item.is_settled => None,
                Ok(stat) => Some((path, item, Some(stat))),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Some((path, item, None)),
                Err(_) => None,
            });
        let (mut found, mut new) = (SnapshotDiff::new(), Listing::new());
        for (path, item, stat) in suspects {
            if found.contains_key(path) {
                continue;
            }
            match stat {
                Some(stat) if item.held == ContentSource::Folder && stat.is_folder() => {
                    let is_listed = inventory.compare_listing(path, snapshot, &mut found, &mut new);
                    let mut item = inventory.item(stat, ContentSource::Folder);
                    item.is_settled &= is_listed;
                    found.insert(path.clone(), Some(item));
                }
                Some(stat) if stat.kind().is_some_and(|kind| kind != EntryKind::Folder) => {
                    found.insert(
                        path.clone(),
                        Some(inventory.item(stat, ContentSource::Wanted)),
                    );
                }
                _ => {
                    found.insert(path.clone(), None);
                    new.extend(stat.map(|stat| (path.clone(), stat)));
                }
            }
            // The status of the folder's old children could still be read, through a link that has
            // taken its place.
            if item.held == ContentSource::Folder && !stat.is_some_and(|stat| stat.is_folder()) {
                found.extend(
                    snapshot
                        .below(path)
                        .map(|(inside, _)| (inside.clone(), None)),
                );
            }
        }
        found.extend(
            inventory
                .walk(new)
                .into_iter()
                .map(|(path, item)| (path, Some(item))),
        );
        found
    }

    /// Walks the whole repository by the rules as they are now.
    pub fn everything(root: &'a Root) -> (Self, Vec<(Vec<u8>, SnapshotEntry)>) {
        let mut inventory = Inventory::new(root, Cow::Owned(IgnoreRules::default()));
        let start = root.stat(b"").map(|stat| (Vec::new(), stat));
        let items = inventory.walk(start.into_iter().collect());
        (inventory, items)
    }

    /// A file's entry in git's index, with a status only if that status proves the exact bytes.
    pub fn staged(&self, path: &[u8]) -> Option<Staged> {
        let (folder, inner) = self.ignore.checkout_of(path);
        let (repository, conversions) = self.checkouts.get(folder)?;
        let mut staged = repository.staged(inner)?;
        staged.stat.take_if(|_| conversions.may_apply_to(inner));
        Some(staged)
    }

    pub fn into_rules(self) -> IgnoreState {
        let source = |path: PathBuf| {
            let path = path.into_os_string().into_vec();
            let stat = FileStat::of_source(&path);
            stat.is_none_or(|stat| stat.is_settled(self.began))
                .then_some((path, stat))
        };
        IgnoreState {
            sources: BTreeSet::from_iter(self.sources)
                .into_iter()
                .map(source)
                .collect(),
            ignore: self.ignore.into_owned(),
        }
    }

    fn new(root: &'a Root, ignore: Cow<'a, IgnoreRules>) -> Self {
        Inventory {
            root,
            ignore,
            checkouts: BTreeMap::new(),
            sources: Vec::new(),
            began: now(),
            known: 0,
        }
    }

    /// Adds what has appeared or disappeared in a known folder.
    fn compare_listing(
        &self,
        folder: &[u8],
        snapshot: &Snapshot,
        found: &mut SnapshotDiff,
        new: &mut Listing,
    ) -> bool {
        let Ok(listing) = self.root.list(folder) else {
            return false;
        };
        let mut listed: BTreeMap<Vec<u8>, FileStat> = listing.into_iter().collect();
        let start = child(folder, b"").len();
        for (path, item) in snapshot.below(folder) {
            if path[start..].contains(&b'/') {
                continue;
            }
            let is_same_kind = |stat: &FileStat| stat.kind() == item.stat.kind();
            if listed
                .get(path)
                .is_some_and(|stat| item.is_watched() || is_same_kind(stat))
            {
                listed.remove(path);
            } else {
                // After a rename to another case, the old paths may still have a status.
                let gone = snapshot.below(path).map(|(inside, _)| inside).chain([path]);
                found.extend(gone.map(|path| (path.clone(), None)));
            }
        }
        new.extend(listed);
        true
    }

    /// Judges `paths` and all that is inside them, a level of folders at a time.
    fn walk(&mut self, mut paths: Listing) -> Vec<(Vec<u8>, SnapshotEntry)> {
        let mut items = Vec::new();
        while !paths.is_empty() {
            self.known += paths.len();
            let mut folders = Listing::new();
            for (path, stat) in std::mem::take(&mut paths) {
                match self.judge(&path, &stat) {
                    ContentSource::Folder => folders.push((path, stat)),
                    held => items.push((path, self.item(stat, held))),
                }
            }
            let root = self.root;
            let listings = filter_map_in_parallel(&folders, 32, |(it, _)| Some(root.list(it)));
            for ((path, stat), listing) in folders.into_iter().zip(listings) {
                let held = match &listing {
                    Ok(listing) => self.enter(&path, listing),
                    Err(_) => ContentSource::Uncovered(Gap::Unreadable),
                };
                paths.extend(
                    listing
                        .into_iter()
                        .flatten()
                        .filter(|_| held == ContentSource::Folder),
                );
                items.push((path, self.item(stat, held)));
            }
        }
        items
    }

    fn judge(&mut self, path: &[u8], stat: &FileStat) -> ContentSource {
        if path.is_empty() {
            return ContentSource::Folder;
        }
        self.open_checkout_of(path);
        let (repository, _) = &self.checkouts[self.ignore.checkout_of(path).0];
        let class = FileClass::of(path, stat.is_folder(), self.root, &self.ignore, repository);
        if stat.kind().is_none() || !class.is_covered() {
            ContentSource::Ignored
        } else if !stat.is_folder() {
            ContentSource::Wanted
        } else if self.known > PATH_LIMIT {
            ContentSource::Uncovered(Gap::TooMany)
        } else {
            ContentSource::Folder
        }
    }

    /// Classifies a folder by its contents. A full walk also reads the folder's rules here.
    fn enter(&mut self, folder: &[u8], listing: &Listing) -> ContentSource {
        let find = |name: &[u8]| listing.iter().find(|(path, _)| name_of(path) == name);
        if !folder.is_empty()
            && listing
                .iter()
                .any(|(path, _)| is_dependency_marker(name_of(path)))
        {
            let (checkout, inner) = self.ignore.checkout_of(folder);
            if !self.checkouts[checkout].0.tracks(inner, true) {
                return ContentSource::Ignored;
            }
        }
        let Cow::Owned(ignore) = &mut self.ignore else {
            return ContentSource::Folder;
        };
        if folder.is_empty() || find(b".git").is_some() {
            let repository = Repository::open(&self.root.absolute(folder));
            self.sources.extend_from_slice(repository.sources());
            if folder.is_empty() || repository.is_checkout() {
                ignore.add_checkout(folder, &repository);
                let conversions = Conversions::of(&repository);
                self.checkouts
                    .insert(folder.into(), (repository, conversions));
            }
        }
        // Git does not follow a link to one of these files.
        let regular = |name| find(name).filter(|(_, stat)| stat.kind() == Some(EntryKind::File));
        if let Some((path, _)) = regular(b".gitignore") {
            ignore.add_file(folder, read_text_file(&self.root.absolute(path)));
            self.sources.push(self.root.absolute(path));
        }
        if let Some((path, _)) = regular(b".gitattributes")
            && let (checkout, inner) = ignore.checkout_of(path)
            && let Some((_, conversions)) = self.checkouts.get_mut(checkout)
        {
            let folder = &inner[..inner.len() - name_of(inner).len()];
            conversions.add_file(folder, &read_text_file(&self.root.absolute(path)));
        }
        ContentSource::Folder
    }

    fn open_checkout_of(&mut self, path: &[u8]) {
        let (folder, _) = self.ignore.checkout_of(path);
        if !self.checkouts.contains_key(folder) {
            let repository = Repository::open(&self.root.absolute(folder));
            let conversions = Conversions::of(&repository);
            self.checkouts
                .insert(folder.into(), (repository, conversions));
        }
    }

    fn item(&self, stat: FileStat, held: ContentSource) -> SnapshotEntry {
        SnapshotEntry {
            stat,
            is_settled: stat.is_settled(self.began),
            held,
        }
    }
}
