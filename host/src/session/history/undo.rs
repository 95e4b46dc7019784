//! Takes back the last run that changed a repository's files, or brings back what an undo took.

use anyhow::{Result, anyhow};
use serde::Serialize;

pub use crate::effects::tree::journal::UndoDirection;

use super::commit::commits_of_runs;
use crate::base::Workspace;
use crate::config::Folders;
use crate::edit::Patch;
use crate::effects::secret_files::is_secret;
use crate::effects::tree::become_writer;
use crate::effects::tree::journal::{
    EntryKind, FileEntry, FileMode, PastRun, Restored, UndoPlan, Version, Writer,
};
use crate::redact::Redactor;

/// A file larger than this, in bytes, is named and not shown.
const LARGEST_SHOWN: u64 = 1 << 20;
const MAX_SHOWN: u64 = 16 << 20;

/// What an undo or a redo did.
pub struct UndoReport {
    pub direction: UndoDirection,
    /// The preview, or `None` when there was only a crashed run to recover.
    pub preview: Option<UndoPreview>,
    /// The patches of a crashed run that were restored first.
    pub recovered: Option<Restored>,
    /// The error says why nothing was restored.
    pub restored: Result<Option<Restored>>,
    /// A commit of ours that still holds the undone change.
    pub commit: Option<String>,
}

/// A preview of an undo or a redo. Paths are relative to the repository.
#[derive(Clone)]
pub struct UndoPreview {
    pub direction: UndoDirection,
    /// The files of a crashed run that have been restored already.
    pub recovered: Option<Restored>,
    pub run: PastRun,
    pub files: Vec<PlannedFile>,
    /// Whether HEAD, branches or the index move too.
    pub moves_git: bool,
    /// The masked diff, without the files that have a [`PlannedFile::detail`] instead.
    pub diff: String,
    /// The files that someone has changed since, and that will be left.
    pub conflicts: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct PlannedFile {
    pub path: String,
    pub action: FileAction,
    /// A description of a change that the diff cannot show.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FileAction {
    Create,
    Change,
    Remove,
}

/// Shows `confirm` what would be done, and does that if it agrees. The writer's lock is held
/// throughout. A crashed run's patches are restored first, and an undo then goes no further back.
pub fn undo(
    folders: &Folders,
    workspace: &Workspace,
    direction: UndoDirection,
    confirm: impl FnOnce(&UndoPreview) -> Result<()>,
) -> Result<UndoReport> {
    let (checkout, verb) = (&workspace.checkout, direction.to_string());
    let (writer, mut recovered) = become_writer(&folders.of_checkout(workspace), checkout, &verb)?;
    let plan = match &recovered {
        Some(restored) => writer.plan_run(direction, &restored.id)?,
        None => writer.plan(direction)?,
    };
    let (mut preview, mut commit) = (None, None);
    let restored = match plan
        .filter(|it| recovered.is_none() || it.writes().next().is_some() || it.moves_git())
    {
        Some(plan) => {
            // The files that recovery had to leave are in the preview, or among its conflicts.
            recovered.iter_mut().for_each(|it| it.conflicts.clear());
            let shown = preview.insert(UndoPreview {
                recovered: recovered.clone(),
                ..describe(&writer, &plan, direction)?
            });
            let restored = confirm(shown).and_then(|()| writer.carry_out(plan));
            if restored.is_ok() && direction == UndoDirection::Undo {
                commit = commits_of_runs(folders, workspace)(&shown.run.id);
            }
            restored.map(Some)
        }
        None if recovered.is_some() => Ok(None),
        None => Err(anyhow!(
            "there is nothing to {verb} in {}.",
            checkout.display()
        )),
    };
    Ok(UndoReport {
        direction,
        preview,
        recovered,
        restored,
        commit,
    })
}

fn describe(
    writer: &Writer,
    undo_plan: &UndoPlan,
    direction: UndoDirection,
) -> Result<UndoPreview> {
    // A renamed secret file is still secret.
    let secrets = undo_plan
        .writes()
        .filter(|write| is_secret(&write.path.to_string()));
    let secrets: Vec<&String> = secrets.flat_map(sides).map(|side| &side.sha256).collect();
    let (mut files, mut changes, mut shown) = (Vec::new(), Vec::new(), 0);
    for write in undo_plan.writes() {
        let size: u64 = sides(write).map(|side| side.size).max().unwrap_or(0);
        let detail = if sides(write).any(|side| side.kind != EntryKind::File) {
            Some(kinds(write))
        } else if sides(write).any(|side| side.size > 0 && secrets.contains(&&side.sha256)) {
            Some("holds secrets, not shown".to_owned())
        } else if size > LARGEST_SHOWN || shown > MAX_SHOWN {
            Some(format!("{size} bytes, not shown"))
        } else {
            shown += size;
            changes.push(writer.change(undo_plan, write)?);
            permissions(write)
        };
        files.push(PlannedFile {
            path: write.path.to_string(),
            action: match (&write.before, &write.after) {
                (None, _) => FileAction::Create,
                (_, None) => FileAction::Remove,
                _ => FileAction::Change,
            },
            detail,
        });
    }
    let (redactor, _) = Redactor::new(true, &[], &[]);
    Ok(UndoPreview {
        direction,
        recovered: None,
        run: undo_plan.run.clone(),
        files,
        moves_git: undo_plan.moves_git(),
        diff: redactor.mask(&String::from_utf8_lossy(&Patch::from_changes(changes).diff)),
        conflicts: undo_plan.conflicts().map(ToString::to_string).collect(),
    })
}

fn sides(write: &FileEntry) -> impl Iterator<Item = &Version> {
    write.before.iter().chain(&write.after)
}

/// Describes a change of kind, such as "link → file".
fn kinds(write: &FileEntry) -> String {
    let name = |side: &Version| match side.kind {
        EntryKind::File => "file",
        EntryKind::Link => "link",
        EntryKind::Folder => "folder",
        EntryKind::Git => "git",
    };
    let mut names: Vec<&str> = sides(write).map(name).collect();
    names.dedup();
    match permissions(write).filter(|_| names.len() == 1) {
        Some(permissions) => format!("{}, {permissions}", names[0]),
        None => names.join(" → "),
    }
}

fn permissions(write: &FileEntry) -> Option<String> {
    let (old, new) = (write.before.as_ref()?, write.after.as_ref()?);
    match (old.mode, new.mode, old.owner, new.owner) {
        (FileMode::Exact(from), FileMode::Exact(to), ..) if from != to => {
            Some(format!("mode {from:o} → {to:o}"))
        }
        (.., Some(from), Some(to)) if from != to => {
            Some(format!("owner {}:{} → {}:{}", from.0, from.1, to.0, to.1))
        }
        _ => None,
    }
}
