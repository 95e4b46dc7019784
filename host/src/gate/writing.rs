//! Patches: reading one against the files, proposing it, and writing or restoring it through the
//! journal.

use std::path::Path;

use super::{Action, Event, Fault, Gate, Observation, Outcome, RollbackCause, lock};
use crate::effects::edit::{self, Direction, EditError, Patch};
use crate::effects::journal::{Journal, Restored};
use crate::effects::tree;

/// A diff that the user handed over, to be used exactly as it is.
#[derive(Clone)]
pub struct Supplied {
    pub diff: Vec<u8>,
    pub is_reversed: bool,
}

impl Gate {
    /// Becomes the repository's one writer, and restores what a dead run left behind.
    pub fn open_journal(&self, folder: &Path, goal: &str) -> anyhow::Result<()> {
        let mut journal = Journal::lock(
            folder,
            &self.workspace().repository,
            &self.redactor.mask(goal),
        )?;
        if let Some(restored) = journal.recover()? {
            let (goal, files) = (&restored.goal, restored.describe());
            self.warn(&format!("the run \"{goal}\" was interrupted. {files}"));
            for conflict in describe_conflicts(&restored) {
                self.warn(&conflict);
            }
        }
        *lock(&self.journal) = Some(journal);
        Ok(())
    }

    /// The dry run: nothing is written.
    pub fn read_reply(&self, reply: &str) -> Result<Patch, EditError> {
        let read = |text: &str| tree::read_patch(&self.files, |tree| edit::read_reply(text, tree));
        let patch = match self.redactor.unmask(reply) {
            Ok(unmasked) => read(&unmasked),
            // The mask may stand in the explanation, where it does no harm.
            Err(unknown) => {
                read(reply).and_then(|patch| match self.redactor.unmask(&diff_text(&patch)) {
                    Ok(unmasked) if unmasked == diff_text(&patch) => Ok(patch),
                    _ => Err(EditError::Unusable(unknown.to_string())),
                })
            }
        };
        self.checked("extract", patch)
    }

    pub fn read_supplied(&self, supplied: &Supplied) -> Result<Patch, EditError> {
        let (operation, direction) = if supplied.is_reversed {
            ("rollback.check", Direction::Reverse)
        } else {
            ("apply.check", Direction::Forward)
        };
        self.checked(
            operation,
            tree::read_patch(&self.files, |tree| {
                edit::read_exact(&supplied.diff, direction, tree)
            }),
        )
    }

    pub fn propose(&self, patch: &Patch) -> Result<(), Fault> {
        let text = diff_text(patch);
        self.perform(
            &Action::Propose {
                patch: text.clone(),
            },
            || Ok(((), Observation::Proposed { patch: text })),
        )
    }

    pub fn apply(&self, patch: &Patch, automatic_rollback_eligible: bool) -> Result<(), Fault> {
        let (text, changed_files) = (diff_text(patch), patch.paths());
        self.perform(
            &Action::Apply {
                patch: text.clone(),
                explanation: patch.explanation.clone(),
            },
            || {
                self.with_journal("apply", |journal| {
                    journal.apply(&self.workspace().root, &patch.changes)
                })?;
                Ok((
                    (),
                    Observation::Applied {
                        changed_files: changed_files.clone(),
                        patch: text,
                    },
                ))
            },
        )?;
        self.frontend.event(
            &Event::PatchApplied {
                changed_files: &changed_files,
                automatic_rollback_eligible,
            },
            Some(self.last_step()),
        );
        Ok(())
    }

    /// Writes `reversed`, which takes back a diff that the user supplied.
    pub fn revert(&self, reversed: &Patch) -> Result<(), Fault> {
        self.take_back(reversed, None, |journal| {
            journal.apply(&self.workspace().root, &reversed.changes)
        })
    }

    /// Restores the newest `count` patches of this run, which add up to `applied`.
    pub fn roll_back(
        &self,
        applied: &Patch,
        count: usize,
        reason: String,
    ) -> Result<Restored, Fault> {
        self.take_back(applied, Some(RollbackCause::new(reason)), |journal| {
            journal.roll_back(count)
        })
    }

    /// After a signal. Putting back what was there needs no approval.
    pub fn restore(&self, applied: &Patch, count: usize) -> Result<Restored, Fault> {
        let cause = Some(RollbackCause::new("the run was interrupted".to_owned()));
        let action = Action::Rollback {
            patch: diff_text(applied),
            cause: cause.clone(),
        };
        let restored = self.observe(&action, || {
            Ok((
                self.with_journal("rollback", |journal| journal.roll_back(count))?,
                rolled_back(applied, &cause),
            ))
        })?;
        self.announce_rollback(applied, &cause);
        Ok(restored)
    }

    /// Marks what is still applied as kept on purpose, and lets the next writer in.
    pub fn close_journal(&self, outcome: Outcome) -> anyhow::Result<()> {
        lock(&self.journal)
            .take()
            .map_or(Ok(()), |mut journal| journal.settle(&outcome.to_string()))
    }

    fn take_back<T>(
        &self,
        patch: &Patch,
        cause: Option<RollbackCause>,
        write: impl FnOnce(&mut Journal) -> anyhow::Result<T>,
    ) -> Result<T, Fault> {
        let action = Action::Rollback {
            patch: diff_text(patch),
            cause: cause.clone(),
        };
        let value = self.perform(&action, || {
            Ok((
                self.with_journal("rollback", write)?,
                rolled_back(patch, &cause),
            ))
        })?;
        self.announce_rollback(patch, &cause);
        Ok(value)
    }

    fn announce_rollback(&self, patch: &Patch, cause: &Option<RollbackCause>) {
        self.frontend.event(
            &Event::PatchRolledBack {
                changed_files: &patch.paths(),
                cause,
            },
            Some(self.last_step()),
        );
    }

    fn with_journal<T>(
        &self,
        operation: &'static str,
        write: impl FnOnce(&mut Journal) -> anyhow::Result<T>,
    ) -> Result<T, Fault> {
        let failed = |cause| Fault::Patch { operation, cause };
        let mut journal = lock(&self.journal);
        let journal = journal
            .as_mut()
            .ok_or_else(|| failed("this run holds no journal, so it cannot write".to_owned()))?;
        write(journal).map_err(|error| failed(format!("{error:#}")))
    }

    /// Records a refusal, masked because it quotes real lines. It quotes the model's lines too, so
    /// a mask in it proves nothing about the files.
    fn checked(
        &self,
        operation: &'static str,
        patch: Result<Patch, EditError>,
    ) -> Result<Patch, EditError> {
        let record = |text: String| {
            let cause = self.redactor.mask(&text);
            self.record_fault(Fault::Patch {
                operation,
                cause: cause.clone(),
            });
            cause
        };
        patch.map_err(|error| match error {
            EditError::NoEdit => EditError::NoEdit,
            EditError::Unusable(text) => EditError::Unusable(record(text)),
            EditError::Denied(text) => EditError::Denied(record(text)),
        })
    }
}

/// The diff as JSON and people get it: without its last line feed, and with any byte that is not
/// UTF-8 replaced.
pub fn diff_text(patch: &Patch) -> String {
    String::from_utf8_lossy(patch.diff.strip_suffix(b"\n").unwrap_or(&patch.diff)).into_owned()
}

/// One line for each file that was not restored.
pub fn describe_conflicts(restored: &Restored) -> Vec<String> {
    restored.conflicts.iter().map(ToString::to_string).collect()
}

fn rolled_back(patch: &Patch, cause: &Option<RollbackCause>) -> Observation {
    Observation::RolledBack {
        changed_files: patch.paths(),
        patch: diff_text(patch),
        cause: cause.clone(),
    }
}
