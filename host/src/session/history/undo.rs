//! Takes back the last run that changed a repository's files, or brings back what an undo took.

use anyhow::Result;
use serde::Serialize;

pub use crate::effects::tree::journal::UndoDirection;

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

/// An undo or a redo. Holds the writer's lock from the preview to the restoring.
pub struct Undo {
    writer: Writer,
    offer: Option<UndoPlan>,
}

/// What would be done. Paths are relative to the repository.
pub struct UndoPreview {
    pub run: PastRun,
    pub files: Vec<PlannedFile>,
    /// Masked, and without the files that have a [`PlannedFile::detail`] in its place.
    pub diff: String,
    /// The files that someone has changed since, and that will be left.
    pub conflicts: Vec<String>,
}

#[derive(Serialize)]
pub struct PlannedFile {
    pub path: String,
    pub action: FileAction,
    /// What the diff does not show.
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

impl Undo {
    /// Also restores the patches of a dead run. An undo then goes no further back than that run.
    pub fn begin(
        folders: &Folders,
        workspace: &Workspace,
        way: UndoDirection,
    ) -> Result<(Self, Option<Restored>)> {
        let repository = &workspace.repository;
        let goal = if way == UndoDirection::Undo {
            "undo"
        } else {
            "redo"
        };
        let (writer, recovered) =
            become_writer(&folders.of_repository(repository), repository, goal)?;
        let offer = match &recovered {
            Some(restored) => writer.offer_run(way, &restored.id)?,
            None => writer.offer(way)?,
        };
        let offer = offer.filter(|offer| recovered.is_none() || offer.writes().next().is_some());
        Ok((Self { writer, offer }, recovered))
    }

    /// `None` when there is nothing to do.
    pub fn preview(&self) -> Result<Option<UndoPreview>> {
        let Some(offer) = &self.offer else {
            return Ok(None);
        };
        // A secret stays one under another name.
        let secrets = offer
            .writes()
            .filter(|write| is_secret(&write.path.to_string()));
        let secrets: Vec<&String> = secrets.flat_map(sides).map(|side| &side.sha256).collect();
        let (mut files, mut changes, mut shown) = (Vec::new(), Vec::new(), 0);
        for write in offer.writes() {
            let size: u64 = sides(write).map(|side| side.size).max().unwrap_or(0);
            let detail = if sides(write).any(|side| side.kind != EntryKind::File) {
                Some(kinds(write))
            } else if sides(write).any(|side| side.size > 0 && secrets.contains(&&side.sha256)) {
                Some("holds secrets, not shown".to_owned())
            } else if size > LARGEST_SHOWN || shown > MAX_SHOWN {
                Some(format!("{size} bytes, not shown"))
            } else {
                shown += size;
                changes.push(self.writer.change(offer, write)?);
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
        Ok(Some(UndoPreview {
            run: offer.run.clone(),
            files,
            diff: redactor.mask(&String::from_utf8_lossy(&Patch::from_changes(changes).diff)),
            conflicts: offer.conflicts().map(ToString::to_string).collect(),
        }))
    }

    /// Does what [`Self::preview`] showed.
    pub fn restore(self) -> Result<Restored> {
        let restored = self.offer.map(|offer| self.writer.carry_out(offer));
        Ok(restored.transpose()?.unwrap_or_default())
    }
}

fn sides(write: &FileEntry) -> impl Iterator<Item = &Version> {
    write.before.iter().chain(&write.after)
}

/// Such as "link → file".
fn kinds(write: &FileEntry) -> String {
    let name = |side: &Version| match side.kind {
        EntryKind::File => "file",
        EntryKind::Link => "link",
        EntryKind::Folder => "folder",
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
