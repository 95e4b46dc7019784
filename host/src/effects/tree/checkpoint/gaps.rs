//! Says what a checkpoint does not cover.

use std::collections::BTreeMap;

use super::after::JOURNAL_LIMIT;
use super::before::COPY_LIMIT;
use super::inventory::PATH_LIMIT;
use super::snapshot::{ContentSource, Gap, Snapshot};
use crate::base::{RepoPath, first_few};
use crate::effects::tree::journal::{FILE_LIMIT, RawPath, folders_of};

/// One sentence for each kind of gap.
pub fn in_snapshot(snapshot: &Snapshot, workspace: &RepoPath) -> Vec<String> {
    let mut gaps: BTreeMap<Gap, Vec<RawPath>> = BTreeMap::new();
    for (path, item) in &snapshot.items {
        if let ContentSource::Uncovered(gap) = item.held {
            gaps.entry(gap).or_default().push(RawPath(path.clone()));
        }
    }
    let sentence = |(gap, paths): (Gap, Vec<RawPath>)| {
        let reason = match gap {
            Gap::TooLarge => format!("over the limit of {} MiB a file", FILE_LIMIT >> 20),
            Gap::NoRoom => format!("past the limit of {} MiB of copies", COPY_LIMIT >> 20),
            Gap::TooMany => format!("past the limit of {PATH_LIMIT} paths"),
            Gap::Unreadable => "cannot be read".to_owned(),
            Gap::Dependencies => "dependencies or build output that .gitignore lacks".to_owned(),
        };
        format!(
            "`undo` does not cover what commands do to {} ({reason}).",
            named(&paths)
        )
    };
    let mut sentences: Vec<String> = gaps.into_iter().map(sentence).collect();
    let path = workspace.as_str().as_bytes();
    let mut way = folders_of(path)
        .chain([path])
        .filter_map(|it| snapshot.items.get(it));
    if way.any(|folder| folder.held == ContentSource::Ignored) {
        sentences.push(format!(
            "`undo` does not cover what commands do to {workspace} (ignored)."
        ));
    }
    sentences
}

pub fn lost(paths: &[RawPath]) -> String {
    format!(
        "{} changed during a command, and `undo` cannot take that back: the content was not \
         covered, is gone from git, or is past the limit of {} GiB a run.",
        named(paths),
        JOURNAL_LIMIT >> 30
    )
}

fn named(paths: &[RawPath]) -> String {
    const MAX_NAMED: usize = 10;
    first_few(paths, MAX_NAMED)
}
