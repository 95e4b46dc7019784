//! Patches: reading one against the files, proposing it, and writing or restoring it through the
//! work tree.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::base::lock;
use crate::context::{self, Scope};
use crate::edit::{self, Change, Direction, EditError, File, Patch, Tree};
use crate::effects::tree::journal::Restored;
use crate::effects::tree::{Changes, Checkpoint, SavedChanges, WorkTree, patch_paths};
use crate::gate::protocol::action::{Action, Observation, ShownPatch, diff_text};
use crate::gate::protocol::event::EventKind;
use crate::gate::protocol::fault::{Fault, FaultKind, PatchStage};
use crate::gate::{Approved, Gate};
use crate::redact::masks;

pub struct WriteAccess {
    gate: Arc<Gate>,
    scope: Scope,
    tree: Arc<Mutex<WorkTree>>,
    /// Whether the goal asks for a change, and no patch has been read for it yet.
    awaits_edit: AtomicBool,
    /// Whether the goal speaks of redacting, so that a secret may give way to `[REDACTED]`.
    may_redact: AtomicBool,
}

/// A diff that the user handed over, to be used exactly as it is.
#[derive(Clone)]
pub struct SuppliedPatch {
    pub diff: Vec<u8>,
    pub is_reversed: bool,
}

/// A request to write a patch.
#[derive(Clone)]
pub enum Write {
    Apply(Arc<Patch>),
    /// The changes of an attempt, of which the patch shows those to regular files.
    Replay(Arc<Patch>, Arc<SavedChanges>),
    /// The patch takes back a diff that the user supplied.
    Revert(Arc<Patch>),
}

impl From<Write> for Action {
    fn from(write: Write) -> Self {
        match write {
            Write::Apply(patch) | Write::Replay(patch, _) => Self::Apply(ShownPatch::of(&patch)),
            Write::Revert(patch) => Self::RollBack {
                patch: ShownPatch::of(&patch),
                reason: None,
            },
        }
    }
}

impl WriteAccess {
    pub fn new(gate: Arc<Gate>, scope: Scope, tree: Arc<Mutex<WorkTree>>) -> Self {
        Self {
            gate,
            scope,
            tree,
            awaits_edit: AtomicBool::new(false),
            may_redact: AtomicBool::new(false),
        }
    }

    /// Opens the turn's record. In a mode that writes, this takes the writer's lock and restores a
    /// crashed run's files without asking.
    pub fn begin(&self, goal: &str) -> anyhow::Result<()> {
        self.awaits_edit
            .store(!context::is_question(goal), Ordering::Relaxed);
        self.may_redact
            .store(goal.to_lowercase().contains("redact"), Ordering::Relaxed);
        let (goal, mode) = (self.gate.redactor().mask(goal), self.gate.policy().mode());
        if let Some(restored) = lock(&self.tree).begin(&goal, mode.writes())? {
            self.gate.send(EventKind::recovered(restored));
        }
        Ok(())
    }

    /// Closes the record, and returns its id if the turn left one.
    pub fn end(&self, outcome: &str) -> anyhow::Result<Option<String>> {
        lock(&self.tree).end(outcome)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        lock(&self.tree).checkpoint()
    }

    pub fn changes_since(&self, checkpoint: Checkpoint) -> Changes {
        lock(&self.tree).changes_since(checkpoint)
    }

    pub fn patch_since(&self, checkpoint: Checkpoint) -> anyhow::Result<Arc<Patch>> {
        lock(&self.tree).patch_since(checkpoint)
    }

    pub fn saved_changes(&self) -> anyhow::Result<SavedChanges> {
        lock(&self.tree).saved_changes()
    }

    /// The turn's id in the journal, if it has one by now.
    pub fn run_id(&self) -> Option<String> {
        lock(&self.tree).run_id()
    }

    pub fn read_reply(&self, reply: &str) -> Result<Patch, EditError> {
        let reply = self.gate.redactor().unmask(reply);
        let read = if self.awaits_edit.load(Ordering::Relaxed) {
            edit::read_change
        } else {
            edit::read_reply
        };
        self.prepare(PatchStage::ReadingReply, |tree| {
            self.keeping_secrets(read(&reply, tree)?)
        })
    }

    /// A patch that replaces the one place in a file where `old` stands, or each place.
    pub fn prepare_replace(
        &self,
        path: &str,
        (old, new): (&str, &str),
        is_each: bool,
    ) -> Result<Patch, EditError> {
        let [path, old, new] = [path, old, new].map(|text| self.gate.redactor().unmask(text));
        self.prepare(PatchStage::ReadingReply, |tree| {
            let replace = if is_each {
                edit::replace_all
            } else {
                edit::replace
            };
            self.keeping_secrets(replace(&path, &old, &new, tree)?)
        })
    }

    /// A patch that creates a file, or replaces all of its text.
    pub fn prepare_write(&self, path: &str, content: &str) -> Result<Patch, EditError> {
        let [path, content] = [path, content].map(|text| self.gate.redactor().unmask(text));
        self.prepare(PatchStage::ReadingReply, |tree| {
            self.keeping_secrets(edit::write(&path, &content, tree)?)
        })
    }

    pub fn read_supplied(&self, supplied: &SuppliedPatch) -> Result<Patch, EditError> {
        let (stage, direction) = if supplied.is_reversed {
            (PatchStage::ReadingReversedFile, Direction::Reverse)
        } else {
            (PatchStage::ReadingFile, Direction::Forward)
        };
        self.prepare(stage, |tree| {
            let patch = edit::read_exact(&supplied.diff, direction, tree);
            let is_masked = masks(&String::from_utf8_lossy(&supplied.diff)).next().is_some();
            match patch.and_then(without_masks) {
                Err(EditError::Unusable(_)) if is_masked => Err(EditError::Unusable(
                    "the patch is a preview with masks in place of secrets. Use `brass-agent apply`, \
                     or a patch that was saved with --protocol-full-patches".into(),
                )),
                patch => patch,
            }
        })
    }

    pub fn propose(&self, patch: &Arc<Patch>) -> Result<(), Fault> {
        let action = Action::Propose(ShownPatch::of(patch));
        self.gate.perform(action, |_| Ok(((), Observation::Done)))
    }

    /// Asks for the permission that [`Self::apply`] needs. With `saved`, those changes are written in
    /// place of the patch.
    pub fn approve(
        &self,
        patch: Arc<Patch>,
        saved: Option<Arc<SavedChanges>>,
    ) -> Result<Approved<Write>, Fault> {
        self.gate.approve(match saved {
            Some(saved) => Write::Replay(patch, saved),
            None => Write::Apply(patch),
        })
    }

    pub fn apply(&self, approved: Approved<Write>, may_roll_back: bool) -> Result<(), Fault> {
        self.write(approved, Observation::Applied { may_roll_back })
    }

    /// Writes `reversed`, which takes back a diff that the user supplied.
    pub fn revert(&self, reversed: Arc<Patch>) -> Result<(), Fault> {
        self.write(
            self.gate.approve(Write::Revert(reversed))?,
            Observation::Done,
        )
    }

    /// Takes back what the turn changed since `checkpoint`, once that is approved.
    pub fn roll_back(&self, checkpoint: Checkpoint, reason: String) -> Result<Restored, Fault> {
        let action = self.rollback_to(checkpoint, reason)?;
        self.gate.perform(action, |_| self.restore(checkpoint))
    }

    /// Rolls back without asking, as for a cancelled turn.
    pub fn abandon(&self, checkpoint: Checkpoint, reason: &str) -> Result<Restored, Fault> {
        let action = self.rollback_to(checkpoint, reason.to_owned())?;
        self.gate.observe(&action, |_| self.restore(checkpoint))
    }

    /// Like [`without_masks`], for a model, which may also copy a mask without its label.
    fn keeping_secrets(&self, patch: Patch) -> Result<Patch, EditError> {
        let diff = diff_text(&patch);
        let lines = |sign| diff.lines().filter_map(move |line| line.strip_prefix(sign));
        let suspects: HashSet<&str> = lines('+')
            .filter(|line| line.contains("[REDACTED]"))
            .collect();
        let is_overwritten = |line: &str| {
            let masked = self.gate.redactor().mask(line);
            let bare =
                masks(&masked).fold(masked.clone(), |text, mask| text.replace(mask, "REDACTED"));
            masked != line && suspects.contains(&*bare)
        };
        let is_allowed = suspects.is_empty() || self.may_redact.load(Ordering::Relaxed);
        if !is_allowed && lines('-').any(is_overwritten) {
            return Err(EditError::Unusable(
                "the patch writes [REDACTED] over a secret; copy its mask whole, or leave its line alone".into(),
            ));
        }
        without_masks(patch)
    }

    /// Prepares a patch. An error quotes real lines, so it is masked.
    fn prepare(
        &self,
        stage: PatchStage,
        read: impl FnOnce(&dyn Tree) -> Result<Patch, EditError>,
    ) -> Result<Patch, EditError> {
        let mut is_denied = false;
        let prepared = self.gate.perform(Action::Prepare, |_| {
            let nearest = |path: &str| context::nearest_paths(&self.scope, path);
            match patch_paths::read_patch(&self.scope.files, &nearest, read) {
                Ok(patch) => {
                    self.awaits_edit.store(false, Ordering::Relaxed);
                    Ok((Some(patch), Observation::Done))
                }
                Err(EditError::NoEdit) => Ok((None, Observation::Done)),
                Err(error) => {
                    is_denied = matches!(error, EditError::Denied(_));
                    let text = self.gate.redactor().mask(&error.to_string());
                    Err(FaultKind::Patch(stage).because(text))
                }
            }
        });
        match prepared {
            Ok(patch) => patch.ok_or(EditError::NoEdit),
            Err(fault) if is_denied => Err(EditError::Denied(fault.text)),
            Err(fault) => Err(EditError::Unusable(fault.text)),
        }
    }

    fn write(&self, approved: Approved<Write>, observation: Observation) -> Result<(), Fault> {
        self.gate.carry_out(approved, |approved| {
            if self.gate.cancel().is_set() {
                return Err(Fault::cancelled());
            }
            let mut tree = lock(&self.tree);
            match approved.request() {
                Write::Apply(patch) => tree.apply(patch).map_err(failed(PatchStage::Applying)),
                Write::Replay(_, saved) => tree
                    .apply_saved(saved)
                    .map_err(failed(PatchStage::Applying)),
                Write::Revert(patch) => tree.apply(patch).map_err(failed(PatchStage::RollingBack)),
            }?;
            Ok(((), observation))
        })
    }

    fn rollback_to(&self, checkpoint: Checkpoint, reason: String) -> Result<Action, Fault> {
        let patch = self.patch_since(checkpoint);
        Ok(Action::RollBack {
            patch: ShownPatch::of(&patch.map_err(failed(PatchStage::RollingBack))?),
            reason: Some(reason),
        })
    }

    fn restore(&self, checkpoint: Checkpoint) -> Result<(Restored, Observation), Fault> {
        let restored = lock(&self.tree).restore(checkpoint);
        let restored = restored.map_err(failed(PatchStage::RollingBack))?;
        Ok((restored, Observation::Done))
    }
}

/// Refuses a patch that would write a mask, unless one of its files already has that very text.
fn without_masks(patch: Patch) -> Result<Patch, EditError> {
    let diff = diff_text(&patch);
    if masks(&diff).next().is_none() {
        return Ok(patch);
    }
    let texts = |side: fn(&Change) -> &Option<File>| -> String {
        let files = patch
            .changes
            .iter()
            .filter_map(|change| Some((change, side(change).as_ref()?)));
        let texts = files.map(|(change, file)| {
            [&change.path, "\n", &edit::decode(&file.bytes).0, "\n"].concat()
        });
        texts.collect()
    };
    let (before, after) = (
        texts(|change| &change.before),
        texts(|change| &change.after),
    );
    let known: HashSet<&str> = masks(&before).collect();
    let Some(mask) = masks(&after).find(|mask| !known.contains(mask)) else {
        return Ok(patch);
    };
    Err(EditError::Unusable(format!(
        "the patch contains the mask {mask}, which stands for no value that may be written; copy a \
         mask exactly as a file shows it now, leave its line alone, or ask the user for the value"
    )))
}

fn failed(stage: PatchStage) -> impl Fn(anyhow::Error) -> Fault {
    move |error| FaultKind::Patch(stage).because(format!("{error:#}"))
}
