//! The one process that may write to a repository, and what it does to the runs before it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;

use super::disk::{Disk, DiskEntry};
use super::folders::{create_synced_folder, sync_folder};
use super::ledger::Pending;
use super::lock::Locked;
use super::log::RunLog;
use super::plan::RestorePlan;
use super::record::{Cause, Extent, JournalRecord, undo_time};
use super::report::{PastRun, Restored};
use super::store::JournalStore;
use super::version::{EntryKind, FileEntry, RawPath, Version};
use crate::edit::{self, Change};
use crate::effects::git::Repository;

/// This file exists during an undo or a redo, which can leave a log of any age unfinished.
const RESTORING: &str = "restoring";

/// Holds the repository's writer lock until it is dropped.
pub struct Writer {
    store: JournalStore,
    disk: Disk,
    repository: PathBuf,
    _lock: Locked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum UndoDirection {
    Undo,
    Redo,
}

/// An undo or a redo that has been worked out, and can be shown before it is carried out.
pub struct UndoPlan {
    pub run: PastRun,
    way: UndoDirection,
    log: RunLog,
    plan: RestorePlan,
}

impl Writer {
    /// `folder` is this repository's own state folder, and need not exist yet. Fails at once,
    /// naming the holder, when another writer has the lock.
    pub fn lock(folder: &Path, repository: &Path, goal: &str) -> Result<Self> {
        create_synced_folder(folder)?;
        Ok(Self {
            _lock: Locked::as_writer(&folder.join("lock"), goal)?,
            store: JournalStore::at(folder),
            disk: Disk::open(repository)?,
            repository: repository.into(),
        })
    }

    /// Fails like [`Self::lock`] if another writer has the lock now.
    pub fn require_free(folder: &Path) -> Result<()> {
        let path = folder.join("lock");
        if path.exists() {
            Locked::as_writer(&path, "").map(drop)
        } else {
            Ok(())
        }
    }

    /// Takes back the patches of a crashed run, or finishes an undo or a redo that was cut short.
    /// Returns `None` when nothing was left open.
    pub fn recover(&self) -> Result<Option<Restored>> {
        let marker = self.store.folder.join(RESTORING);
        let was_restoring = marker.exists();
        let mut restored = None;
        for log in self.store.logs()? {
            let log = log?;
            if log.ledger.needs_recovery() {
                restored = Some(self.recover_run(self.store.claim(&log.id, true)?)?);
                break;
            }
            if log.ledger.is_settled_writer() && !was_restoring {
                break;
            }
        }
        if was_restoring {
            let _ = fs::remove_file(marker);
        }
        Ok(restored)
    }

    /// Plans an undo of the newest run whose changes are still in place, or a redo of the run that
    /// was undone last. A run that met a conflict comes up again only once that file can be restored.
    pub fn plan(&self, way: UndoDirection) -> Result<Option<UndoPlan>> {
        let logs: Box<dyn Iterator<Item = Result<RunLog>>> = match way {
            UndoDirection::Undo => Box::new(self.store.logs()?),
            UndoDirection::Redo => {
                let mut logs: Vec<RunLog> = self.store.logs()?.collect::<Result<_>>()?;
                logs.sort_by_key(|log| log.ledger.last_undo().map(|undo| undo.at));
                Box::new(logs.into_iter().rev().map(Ok))
            }
        };
        for log in logs {
            let log = log?;
            if self.restore_plan(way, &log)?.is_some() {
                return self.plan_run(way, &log.id);
            }
        }
        Ok(None)
    }

    pub fn plan_run(&self, way: UndoDirection, id: &str) -> Result<Option<UndoPlan>> {
        let log = self.store.claim(id, false)?;
        Ok(self.restore_plan(way, &log)?.map(|plan| UndoPlan {
            run: log.summary(),
            way,
            log,
            plan,
        }))
    }

    /// The bytes on both sides of one of a plan's writes, as far as those are regular files.
    pub fn change(&self, undo_plan: &UndoPlan, write: &FileEntry) -> Result<Change> {
        self.change_in(&undo_plan.log, &undo_plan.plan, write)
    }

    pub fn carry_out(&self, mut undo_plan: UndoPlan) -> Result<Restored> {
        // The person may have saved a file while they read the preview. That makes it a conflict.
        let shown = std::mem::take(&mut undo_plan.plan.writes);
        let mut plan = self
            .restore_plan(undo_plan.way, &undo_plan.log)?
            .unwrap_or(undo_plan.plan);
        plan.writes.retain(|write| {
            shown
                .binary_search_by(|it| it.path.cmp(&write.path))
                .is_ok()
        });
        let intent = match undo_plan.way {
            UndoDirection::Undo => JournalRecord::Undoing {
                at: undo_time(),
                untouched: plan.untouched(),
            },
            UndoDirection::Redo => JournalRecord::Redoing,
        };
        // A full disk must not stand in the way of an undo.
        let marker = self.store.folder.join(RESTORING);
        let _ = File::create(&marker);
        sync_folder(&self.store.folder);
        let restored = plan.carry_out(Some(intent), &mut undo_plan.log, &self.disk, &self.store)?;
        let _ = fs::remove_file(marker);
        Ok(restored)
    }

    fn restore_plan(&self, way: UndoDirection, log: &RunLog) -> Result<Option<RestorePlan>> {
        let ledger = &log.ledger;
        let (plan, is_due) = match way {
            UndoDirection::Undo => {
                let plan = RestorePlan::for_undo(log, &self.disk)?;
                // A file that only a check changed, and that is back as it was, leaves nothing to
                // undo.
                let is_due = ledger.applied().any(|recorded| {
                    recorded.by != Cause::Check || plan.conflicts.contains_key(&recorded.entry.path)
                });
                (plan, is_due)
            }
            UndoDirection::Redo => {
                let is_due = ledger.last_undo().is_some_and(|undo| !undo.was_skipped);
                (RestorePlan::for_redo(log, &self.disk)?, is_due)
            }
        };
        Ok((is_due || !plan.is_empty()).then_some(plan))
    }

    fn recover_run(&self, mut log: RunLog) -> Result<Restored> {
        let (disk, store) = (&self.disk, &self.store);
        if let Some(pending) = &log.ledger.pending {
            let plan = match pending {
                Pending::Undo(_) => RestorePlan::for_undo(&log, disk)?,
                Pending::Redo => RestorePlan::for_redo(&log, disk)?,
            };
            return plan.carry_out(None, &mut log, disk, store);
        }
        let restored = if self.is_in_git(&log) {
            disk.remove_staged(log.ledger.applied().map(|recorded| &recorded.entry.path));
            Restored {
                id: log.id.clone(),
                goal: log.ledger.goal.clone(),
                is_committed: true,
                ..Restored::default()
            }
        } else {
            let patches = Extent {
                since: 0,
                commands: false,
            };
            let plan = RestorePlan::for_rollback(patches, undo_time(), &log, disk)?;
            let diff = self.attempted_diff(&log, &plan)?;
            let restored = plan.carry_out(None, &mut log, disk, store)?;
            let attempt = (!diff.is_empty()).then(|| store.save_attempt(&log.id, &diff));
            Restored {
                attempt: attempt.flatten(),
                ..restored
            }
        };
        let outcome = PastRun::KILLED.into();
        log.add(JournalRecord::Settled { outcome })?;
        Ok(restored)
    }

    /// Whether someone has committed or staged a file of the run's patches since they were written.
    fn is_in_git(&self, log: &RunLog) -> bool {
        let began = UNIX_EPOCH.checked_add(Duration::from_secs(log.ledger.at));
        let patched = log
            .ledger
            .applied()
            .filter(|recorded| recorded.by == Cause::Patch);
        let mut repositories = BTreeMap::new();
        let mut files = patched.filter(|recorded| !recorded.entry.is_only_folder());
        files.any(|recorded| {
            let FileEntry {
                path,
                before,
                after,
            } = &recorded.entry;
            let (folder, inner) = Repository::around(&self.repository, &path.0);
            let git = repositories
                .entry(folder.clone())
                .or_insert_with(|| Repository::open(&folder));
            git.index_time() >= began
                && match (before, after) {
                    (Some(old), Some(new)) if old.sha256 == new.sha256 => {
                        git.is_executable(inner) == Some(new.mode.is_executable())
                    }
                    (_, Some(new)) => git.has_staged(inner, &new.sha256),
                    (Some(old), None) => {
                        let was_in_git = |bytes: Vec<u8>| git.has_blob_of(&bytes);
                        !git.tracks(inner, false) && log.content(path, old).is_ok_and(was_in_git)
                    }
                    (None, None) => false,
                }
        })
    }

    fn attempted_diff(&self, log: &RunLog, plan: &RestorePlan) -> Result<Vec<u8>> {
        let mut changes = Vec::new();
        for write in plan.writes.iter().filter(|write| !write.is_only_folder()) {
            let mut change = self.change_in(log, plan, write)?;
            std::mem::swap(&mut change.before, &mut change.after);
            changes.push(change);
        }
        Ok(edit::Patch::from_changes(changes).diff)
    }

    fn change_in(&self, log: &RunLog, plan: &RestorePlan, write: &FileEntry) -> Result<Change> {
        let is_file = |version: &&Version| version.kind == EntryKind::File;
        let file = |version: &Version, bytes| edit::File {
            bytes,
            executable: version.mode.is_executable(),
        };
        let before = match self.disk.read(&write.path)? {
            DiskEntry::Present(now, bytes) if now.kind == EntryKind::File => {
                Some(file(&now, bytes))
            }
            _ => None,
        };
        let after = write.after.as_ref().filter(is_file);
        let after = after.map(|new| anyhow::Ok(file(new, plan.content(log, &write.path, new)?)));
        Ok(Change {
            path: write.path.to_string(),
            before,
            after: after.transpose()?,
        })
    }
}

impl UndoPlan {
    /// Whether HEAD, refs or the index move too.
    pub fn moves_git(&self) -> bool {
        self.plan.git.is_some()
    }

    /// The writes, each from what its path holds now. Folders that only come or go with files are
    /// left out.
    pub fn writes(&self) -> impl Iterator<Item = &FileEntry> {
        self.plan.named()
    }

    /// The files that someone has changed since, and that will be left.
    pub fn conflicts(&self) -> impl Iterator<Item = &RawPath> {
        self.plan.conflicts.keys()
    }
}
