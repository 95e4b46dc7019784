//! A conversation's change in hunks, of which a person can drop any.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use similar::{Algorithm, capture_diff_slices, group_diff_ops};

use super::report::{Outcome, Report, Unverified};
use super::setup::Project;
use super::updates::Relay;
use super::worker::Worker;
use crate::base::lock;
use crate::config::{Approval, Mode};
use crate::edit::{Change, File, Patch};

const CONTEXT_LINES: usize = 3;
const GOAL: &str = "/review";

pub struct Review {
    pub hunks: Vec<Hunk>,
    changes: Vec<Change>,
}

pub struct Hunk {
    /// The diff of this hunk alone, masked.
    pub diff: String,
    pub is_dropped: bool,
    /// Its file among the changes.
    file: usize,
    /// The old lines and those in their place, or `None` for the change of a whole file.
    lines: Option<(Range<usize>, Range<usize>)>,
}

impl Review {
    pub(super) fn of(project: &Project, changes: Vec<Change>) -> Self {
        let mut hunks = Vec::new();
        for (file, change) in changes.iter().enumerate() {
            for lines in changed_lines(change) {
                let mut hunk = Hunk {
                    diff: String::new(),
                    is_dropped: false,
                    file,
                    lines,
                };
                let alone = Change {
                    before: without(change, &[&hunk]),
                    ..change.clone()
                };
                hunk.diff = project.shown(Patch::from_changes(vec![alone])).diff;
                hunks.push(hunk);
            }
        }
        Self { hunks, changes }
    }

    /// The patch that takes the dropped hunks out of the files.
    fn dropping(&self) -> Patch {
        let change = |(file, change): (usize, &Change)| {
            let dropped = Vec::from_iter(
                self.hunks
                    .iter()
                    .filter(|it| it.is_dropped && it.file == file),
            );
            (!dropped.is_empty()).then(|| Change {
                path: change.path.clone(),
                before: change.after.clone(),
                after: without(change, &dropped),
            })
        };
        Patch::from_changes(self.changes.iter().enumerate().filter_map(change).collect())
    }
}

impl Worker {
    /// The drop is a turn of its own, so that it can be undone. Returns whether any change is left. That
    /// has to be judged anew, since an earlier verdict was about other code.
    pub(super) fn drop_hunks(
        &self,
        project: &Project,
        review: &Review,
        relay: &Arc<Relay>,
    ) -> Result<bool> {
        ensure!(
            self.state.mode() != Mode::ReadOnly,
            "read-only mode changes no file. Choose another mode first."
        );
        let mut approved = project.clone();
        approved.options.approval = Approval::Approve;
        let writing = approved
            .access(Mode::Write, relay.clone(), relay.cancel.clone())
            .writing;
        let patch = Arc::new(review.dropping());
        writing.begin(GOAL)?;
        let written =
            (writing.approve(Arc::clone(&patch), None)).and_then(|it| writing.apply(it, false));
        let run = writing.end(&Outcome::Applied.to_string())?;
        written.context("nothing was dropped")?;

        let patch = project.shown(Arc::unwrap_or_clone(patch));
        let notice = format!(
            "The user reviewed your changes, and dropped some with this diff. Do not make them again unasked.\n{}",
            patch.diff
        );
        let runs = self
            .changing_runs()
            .into_iter()
            .chain(run.clone())
            .collect();
        {
            let mut transcript = lock(&self.state.transcript);
            let report = Report {
                outcome: Outcome::Applied,
                changed_files: patch.paths,
                unverified: Some(Unverified {
                    runs,
                    ..transcript.unverified()
                }),
                run,
                ..Report::default()
            };
            transcript.add_own_turn(GOAL, &report, &notice);
        }
        Ok(review.hunks.iter().any(|hunk| !hunk.is_dropped))
    }
}

fn lines(file: &File) -> Vec<&[u8]> {
    file.bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

/// A file that comes, goes, changes its mode or is no plain text is one hunk.
fn changed_lines(change: &Change) -> Vec<Option<(Range<usize>, Range<usize>)>> {
    let is_text = |file: &File| !file.bytes.contains(&0);
    match (&change.before, &change.after) {
        (Some(old), Some(new))
            if old.executable == new.executable && is_text(old) && is_text(new) =>
        {
            let steps = capture_diff_slices(Algorithm::Patience, &lines(old), &lines(new));
            let span = |group: Vec<similar::DiffOp>| {
                let (first, last) = (group.first()?, group.last()?);
                Some((
                    first.old_range().start..last.old_range().end,
                    first.new_range().start..last.new_range().end,
                ))
            };
            group_diff_ops(steps, CONTEXT_LINES)
                .into_iter()
                .map(span)
                .collect()
        }
        _ => vec![None],
    }
}

/// The changed file without `hunks`, which are in the order of their lines.
fn without(change: &Change, hunks: &[&Hunk]) -> Option<File> {
    let spans: Option<Vec<_>> = hunks.iter().map(|hunk| hunk.lines.clone()).collect();
    let (Some(spans), Some(old), Some(new)) = (spans, &change.before, &change.after) else {
        return change.before.clone();
    };
    let (earlier, mut kept) = (lines(old), lines(new));
    for (was, is) in spans.into_iter().rev() {
        kept.splice(is, earlier[was].iter().copied());
    }
    Some(File {
        bytes: kept.concat(),
        executable: new.executable,
    })
}
