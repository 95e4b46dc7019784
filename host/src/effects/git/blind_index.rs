//! A copy of the index with which git does not read some files.

use std::path::PathBuf;
use std::time::SystemTime;

use gix_index::entry::Flags;

use super::Repository;

pub struct BlindIndex {
    /// The path of the real index.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// The real index's modification time. Git re-reads each file that is as new as its index.
    pub modified: SystemTime,
}

impl Repository {
    /// Builds an index that marks `paths` as unchanged. Returns `None` if none of them is tracked.
    pub fn into_index_blind_to(self, paths: &[&[u8]]) -> Option<BlindIndex> {
        let mut index = self.index?;
        let tracked: Vec<_> = (paths.iter())
            .filter_map(|&path| index.entry_range(path.into()))
            .flatten()
            .collect();
        if tracked.is_empty() {
            return None;
        }
        for at in tracked {
            index.entries_mut()[at].flags |= Flags::ASSUME_VALID;
        }
        let mut bytes = Vec::new();
        index.write_to(&mut bytes, Default::default()).ok()?;
        Some(BlindIndex {
            path: self.layout.index,
            bytes,
            modified: self.index_time?,
        })
    }
}
