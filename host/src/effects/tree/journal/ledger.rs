//! The state that a log's records add up to: which changes are in the files, and which were undone.

use std::collections::{BTreeMap, BTreeSet};

use super::record::{Cause, Extent, JournalRecord, Step};
use super::report::RunState;
use super::version::{FileEntry, RawPath, folders_of};

#[derive(Default)]
pub struct Ledger {
    pub at: u64,
    pub goal: String,
    pub outcome: Option<String>,
    pub steps: usize,
    /// Every change of the run, oldest first.
    pub changes: Vec<RecordedChange>,
    /// An undo or a redo that has begun and not ended.
    pub pending: Option<Pending>,
    /// The undos that redo can reverse, newest last.
    undos: Vec<Undone>,
    /// The steps of format 1 that are in force, which its `keep` counts.
    patches: Vec<usize>,
    is_settled: bool,
    was_undone: bool,
}

pub struct RecordedChange {
    pub entry: FileEntry,
    pub by: Cause,
    pub step: usize,
    /// Whether git ignores the file, and a command changed it.
    pub is_ignored: bool,
    pub is_uncertain: bool,
    state: ChangeState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ChangeState {
    Applied,
    /// An undo found the file changed by someone else.
    Skipped,
    TakenBack,
}

pub enum Pending {
    Undo(Option<Undone>),
    Redo,
}

pub struct Undone {
    pub at: u64,
    /// Whether a redo has already found these files changed by someone else.
    pub was_skipped: bool,
    /// Indexes into [`Ledger::changes`].
    changes: Vec<usize>,
}

impl RecordedChange {
    pub fn is_applied(&self) -> bool {
        self.state == ChangeState::Applied
    }
}

impl Ledger {
    pub fn take_in(&mut self, record: JournalRecord) {
        match record {
            JournalRecord::Begun { at, goal } => (self.at, self.goal) = (at, goal),
            JournalRecord::Saved { .. } => {}
            JournalRecord::Changed(step) => self.add_step(step),
            JournalRecord::Patch { mut files, folders } => {
                files.extend(folders.into_iter().map(FileEntry::new_folder));
                self.patches.push(self.steps);
                self.add_step(Step::of_patch(files));
            }
            JournalRecord::RolledBack {
                extent,
                conflicts,
                at,
            } => {
                let mut chains = self.within(extent);
                for RawPath(path) in &conflicts {
                    for stays in folders_of(path).chain([&path[..]]) {
                        chains.remove(&RawPath(stays.into()));
                    }
                }
                let mut changes = Vec::from_iter(chains.into_values().flatten());
                changes.sort_unstable();
                for &place in &changes {
                    self.changes[place].state = ChangeState::TakenBack;
                }
                let at = at.filter(|_| !changes.is_empty());
                self.undos.extend(at.map(|at| Undone {
                    at,
                    was_skipped: false,
                    changes,
                }));
            }
            JournalRecord::Settled { outcome } => {
                (self.outcome, self.is_settled) = (Some(outcome), true)
            }
            JournalRecord::Undoing { at, untouched } => {
                let untouched = BTreeSet::from_iter(untouched);
                let is_touched = |at: &usize| !untouched.contains(&self.changes[*at].entry.path);
                let changes: Vec<usize> = self.undoable().filter(is_touched).collect();
                let undone = at.filter(|_| !changes.is_empty()).map(|at| Undone {
                    at,
                    was_skipped: false,
                    changes,
                });
                self.pending = Some(Pending::Undo(undone));
            }
            JournalRecord::Redoing => self.pending = Some(Pending::Redo),
            JournalRecord::Restored { keep, conflicts } => {
                let conflicts = BTreeSet::from_iter(conflicts);
                match self.pending.take() {
                    Some(Pending::Redo) => self.bring_back(&conflicts),
                    Some(Pending::Undo(undone)) => {
                        self.take_back(0, &conflicts);
                        self.undos.extend(undone);
                        self.was_undone = true;
                    }
                    None => {
                        let since = self.patches.get(keep).copied().unwrap_or(self.steps);
                        self.patches.truncate(keep);
                        self.take_back(since, &conflicts);
                    }
                }
            }
        }
    }

    pub fn applied(&self) -> impl Iterator<Item = &RecordedChange> {
        self.changes.iter().filter(|recorded| recorded.is_applied())
    }

    /// For each file that a rollback affects, the indexes of its changes from the first to the last
    /// one that is rolled back.
    pub fn within(&self, extent: Extent) -> BTreeMap<&RawPath, Vec<usize>> {
        let mut chains: BTreeMap<&RawPath, Vec<usize>> = BTreeMap::new();
        for (at, recorded) in self.changes.iter().enumerate() {
            let path = &recorded.entry.path;
            let is_reached = extent.takes(recorded.by) || chains.contains_key(path);
            if recorded.is_applied() && recorded.step >= extent.since && is_reached {
                chains.entry(path).or_default().push(at);
            }
        }
        for places in chains.values_mut() {
            let last = places
                .iter()
                .rposition(|&at| extent.takes(self.changes[at].by));
            places.truncate(last.map_or(0, |last| last + 1));
        }
        chains
    }

    /// The indexes of the changes that an undo takes back.
    pub fn undoable(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.changes.len()).filter(|&at| self.changes[at].state != ChangeState::TakenBack)
    }

    pub fn last_undo(&self) -> Option<&Undone> {
        self.undos.last()
    }

    /// The changes that a redo brings back, oldest first.
    pub fn redoable(&self) -> impl Iterator<Item = &RecordedChange> {
        let places = self.last_undo().into_iter().flat_map(|undo| &undo.changes);
        places.map(|&at| &self.changes[at])
    }

    pub fn needs_recovery(&self) -> bool {
        let is_patched = || self.applied().any(|it| it.by == Cause::Patch);
        self.pending.is_some() || (!self.is_settled && is_patched())
    }

    /// Whether this run ended as a writer. It recovered first, so no older run can be open.
    pub fn is_settled_writer(&self) -> bool {
        self.is_settled
            && self
                .changes
                .iter()
                .any(|recorded| recorded.by == Cause::Patch)
    }

    pub fn state(&self) -> RunState {
        let has = |state| self.changes.iter().any(|recorded| recorded.state == state);
        match (has(ChangeState::Applied), has(ChangeState::Skipped)) {
            _ if self.pending.is_some() => RunState::Open,
            (true, _) if !self.is_settled => RunState::Open,
            (true, _) => RunState::Kept,
            (false, true) => RunState::Conflicted,
            (false, false) if self.was_undone => RunState::Undone,
            (false, false) => RunState::Restored,
        }
    }

    fn add_step(
        &mut self,
        Step {
            by,
            files,
            ignored,
            is_uncertain,
        }: Step,
    ) {
        let (step, ignored) = (self.steps, BTreeSet::from_iter(ignored));
        self.changes
            .extend(files.into_iter().map(|entry| RecordedChange {
                is_ignored: ignored.contains(&entry.path),
                entry,
                by,
                step,
                is_uncertain,
                state: ChangeState::Applied,
            }));
        self.steps += 1;
    }

    fn take_back(&mut self, since: usize, conflicts: &BTreeSet<RawPath>) {
        for recorded in &mut self.changes {
            if recorded.step >= since && recorded.state != ChangeState::TakenBack {
                recorded.state = if conflicts.contains(&recorded.entry.path) {
                    ChangeState::Skipped
                } else {
                    ChangeState::TakenBack
                };
            }
        }
    }

    fn bring_back(&mut self, conflicts: &BTreeSet<RawPath>) {
        let Some(mut undone) = self.undos.pop() else {
            return;
        };
        undone.changes.retain(|&at| {
            let recorded = &mut self.changes[at];
            let is_conflict = conflicts.contains(&recorded.entry.path);
            if !is_conflict {
                recorded.state = ChangeState::Applied;
            }
            is_conflict
        });
        if !undone.changes.is_empty() {
            undone.was_skipped = true;
            self.undos.insert(0, undone);
        }
        self.is_settled = true;
    }
}
