//! Says what a checkpoint does not cover.

use std::collections::BTreeMap;

use super::before::COPY_LIMIT;
use super::inventory::PATH_LIMIT;
use super::snapshot::{ContentSource, Gap, Snapshot};
use crate::base::first_few;
use crate::effects::tree::command::JOURNAL_LIMIT;
use crate::effects::tree::file_class::{Classifier, FileClass};
use crate::effects::tree::journal::{FILE_LIMIT, RawPath};
use crate::effects::tree::root::Root;

/// One sentence for each kind of gap. An ignored file is named only once a command has changed it.
pub fn in_snapshot(snapshot: &Snapshot, root: &Root) -> Vec<String> {
    let mut gaps: BTreeMap<Gap, Vec<RawPath>> = BTreeMap::new();
    let mut classifier = Classifier::new(std::borrow::Cow::Borrowed(root));
    for (path, item) in &snapshot.items {
        if let ContentSource::Uncovered(gap) = item.held
            && classifier.classify(path, item.stat.is_folder()) == FileClass::Source
        {
            gaps.entry(gap).or_default().push(RawPath(path.clone()));
        }
    }
    let sentence = |(gap, paths): (Gap, Vec<RawPath>)| {
        let reason = match gap {
            Gap::TooLarge => format!("over the limit of {} MiB a file", FILE_LIMIT >> 20),
            Gap::NoRoom => format!("past the limit of {} MiB of copies", COPY_LIMIT >> 20),
            Gap::TooMany => format!("past the limit of {PATH_LIMIT} paths"),
            Gap::Unreadable => "cannot be read".to_owned(),
            Gap::Dependencies => "dependencies".to_owned(),
        };
        format!(
            "`undo` does not cover what commands do to {} ({reason}).",
            named(&paths)
        )
    };
    gaps.into_iter().map(sentence).collect()
}

pub fn lost(paths: &[RawPath]) -> String {
    format!(
        "{} changed during a command, and `undo` cannot take that back: a file over {} MiB, or past {} GiB \
         in one run, is not saved, nor is one that cannot be read.",
        named(paths),
        FILE_LIMIT >> 20,
        JOURNAL_LIMIT >> 30
    )
}

fn named(paths: &[RawPath]) -> String {
    const MAX_NAMED: usize = 10;
    first_few(paths, MAX_NAMED)
}
