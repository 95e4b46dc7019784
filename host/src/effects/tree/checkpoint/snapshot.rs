//! A snapshot of every path in the repository: its status, and where its content is stored.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::effects::git::IgnoreRules;
use crate::effects::tree::root::{FileStat, child};

/// Paths are relative to the repository, whose root is the empty path.
#[derive(Default)]
pub struct Snapshot {
    pub items: BTreeMap<Vec<u8>, SnapshotEntry>,
    pub rules: IgnoreState,
}

/// For each path that may have changed, what is there now.
pub type SnapshotDiff = BTreeMap<Vec<u8>, Option<SnapshotEntry>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IgnoreState {
    pub ignore: IgnoreRules,
    /// The ignore files, indexes and configs that the snapshot depends on, by their absolute paths.
    /// It is `None` while one of them is too new to be trusted.
    pub sources: Option<Vec<(Vec<u8>, Option<FileStat>)>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SnapshotEntry {
    pub stat: FileStat,
    /// Whether any later change is sure to alter the file's status.
    pub is_settled: bool,
    pub held: ContentSource,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum ContentSource {
    Folder,
    /// A file or a link that has been found, and not yet copied.
    Wanted,
    /// Git holds the content, under this blob id.
    InGit(Vec<u8>),
    Copied {
        offset: u64,
        size: u64,
        sha256: String,
    },
    /// A path that undo leaves out. Its name is kept, so that it is not taken for new when a command
    /// changes the rules.
    Ignored,
    Uncovered(Gap),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Gap {
    TooLarge,
    NoRoom,
    TooMany,
    Unreadable,
    /// Only the checkpoint of a run that release 1.1.0 left behind has this.
    Dependencies,
}

impl Snapshot {
    /// Everything inside `folder`, at any depth.
    pub fn below(&self, folder: &[u8]) -> impl Iterator<Item = (&Vec<u8>, &SnapshotEntry)> {
        let prefix = child(folder, b"");
        let from_there = self
            .items
            .range(prefix.clone()..)
            .filter(|(path, _)| !path.is_empty());
        from_there.take_while(move |(path, _)| path.starts_with(&prefix))
    }

    pub fn take_in(
        &mut self,
        differences: impl IntoIterator<Item = (Vec<u8>, Option<SnapshotEntry>)>,
    ) {
        if self.items.is_empty() {
            let present = |(path, item): (_, Option<SnapshotEntry>)| Some((path, item?));
            self.items = differences.into_iter().filter_map(present).collect();
            return;
        }
        for (path, item) in differences {
            match item {
                Some(item) => self.items.insert(path, item),
                None => self.items.remove(&path),
            };
        }
    }
}

impl IgnoreState {
    pub fn are_current(&self) -> bool {
        let is_current = |(path, stat): &(Vec<u8>, _)| FileStat::of_source(path) == *stat;
        self.sources
            .as_ref()
            .is_some_and(|sources| sources.iter().all(is_current))
    }
}

impl SnapshotEntry {
    /// Whether each pass checks the entry's status.
    pub fn is_watched(&self) -> bool {
        !matches!(
            self.held,
            ContentSource::Ignored | ContentSource::Uncovered(Gap::TooMany | Gap::Dependencies)
        )
    }
}

/// Maps in parallel and keeps the order. It starts no thread for up to `few` items.
pub fn filter_map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    few: usize,
    work: impl Fn(&T) -> Option<R> + Sync + Send,
) -> Vec<R> {
    if items.len() <= few {
        items.iter().filter_map(work).collect()
    } else {
        items.par_iter().filter_map(work).collect()
    }
}
