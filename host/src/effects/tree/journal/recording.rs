//! A run's own side of the journal: its patches, what its commands changed, and its rollback.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};

use super::content::Content;
use super::disk::{Disk, DiskEntry, changed_meanwhile};
use super::ledger::RecordedChange;
use super::log::RunLog;
use super::plan::RestorePlan;
use super::record::{Cause, Extent, JournalRecord};
use super::report::{PastRun, Restored};
use super::store::JournalStore;
use super::version::{EntryKind, FileEntry, RawPath, Version, folders_of};
use crate::base::RepoPath;
use crate::edit::Change;

pub struct Recording {
    pub goal: String,
    store: JournalStore,
    repository: PathBuf,
    /// The log, which exists from the first change on.
    log: Option<RunLog>,
    /// Whether a rollback failed, and so left the files half restored.
    is_restoring: bool,
    /// Whether the log is a crashed run's, whose last copies may be torn.
    is_resumed: bool,
}

/// The time at which each run's log was last appended to.
pub struct LogTimes(Vec<(u64, SystemTime)>);

impl Recording {
    /// `folder` is the repository's own state folder. Nothing is made until the first change.
    pub fn new(folder: &Path, repository: &Path, goal: &str) -> Self {
        Self {
            goal: goal.into(),
            store: JournalStore::at(folder),
            repository: repository.into(),
            log: None,
            is_restoring: false,
            is_resumed: false,
        }
    }

    /// Continues a crashed run's log. If that is impossible, its last changes get a new log.
    pub fn resume(&mut self, id: &str) {
        self.log = self.store.claim(id, false).ok();
        self.is_resumed = true;
    }

    pub fn id(&self) -> Option<String> {
        self.log.as_ref().map(|log| log.id.clone())
    }

    pub fn steps(&self) -> usize {
        self.log.as_ref().map_or(0, |log| log.ledger.steps)
    }

    /// The log's size in bytes.
    pub fn size(&self) -> u64 {
        self.log.as_ref().map_or(0, RunLog::size)
    }

    /// The changes that have not been rolled back, oldest first.
    pub fn applied(&self) -> impl Iterator<Item = &RecordedChange> {
        self.log.iter().flat_map(|log| log.ledger.applied())
    }

    pub fn content(&self, path: &RawPath, version: &Version) -> Result<Vec<u8>> {
        let log = self.log.as_ref().context("the run has changed nothing")?;
        log.content(path, version)
    }

    /// Writes all of `changes` or none, and refuses when a file no longer equals its `before`.
    /// Their paths are relative to `workspace`. Only the repository's writer may call this.
    pub fn apply(&mut self, workspace: &RepoPath, changes: &[Change]) -> Result<()> {
        ensure!(
            !self.is_restoring,
            "an earlier patch is only half restored; run `brass-agent undo` first"
        );
        let disk = Disk::open(&self.repository)?;
        let files = entries_for(workspace, changes, &disk)?;
        let mut written = HashMap::new();
        for (entry, change) in files.iter().zip(changes) {
            let before = entry.before.iter().zip(&change.before);
            for (version, file) in before.chain(entry.after.iter().zip(&change.after)) {
                self.save(version, &file.bytes)?;
                written.insert(version.sha256.clone(), &file.bytes[..]);
            }
        }
        self.write(Cause::Patch, files, &written, &disk)
    }

    /// Gives each path its content, until [`Self::end_trial`]. A path that has that content already
    /// is only noted.
    pub fn try_out<'a>(
        &mut self,
        files: impl Iterator<Item = (&'a RawPath, Option<&'a Content>)>,
    ) -> Result<()> {
        let disk = Disk::open(&self.repository)?;
        let (mut entries, mut written) = (Vec::new(), HashMap::new());
        for (path, wanted) in files {
            let now = match disk.read(path)? {
                DiskEntry::Nothing => None,
                DiskEntry::Present(version, bytes) => Some(Content::new(version, bytes)),
                DiskEntry::Other => return Err(changed_meanwhile(path)),
            };
            for content in now.iter().chain(wanted) {
                self.save(&content.version, &content.bytes)?;
            }
            written.extend(wanted.map(|it| (it.version.sha256.clone(), &it.bytes[..])));
            let after = if now.as_ref() == wanted {
                now.as_ref()
            } else {
                wanted
            };
            entries.push(FileEntry {
                path: path.clone(),
                after: after.map(|it| it.version.clone()),
                before: now.map(|it| it.version),
            });
        }
        self.write(Cause::Trial, entries, &written, &disk)
    }

    /// Takes back the trial that began at step `since`, and what checks did to its `paths`.
    pub fn end_trial(&mut self, since: usize, paths: &[RawPath]) -> Result<Restored> {
        // A rollback skips a file whose last change is a check's, so the trial records itself as the
        // last change.
        let later = self.applied().filter(|recorded| recorded.step > since);
        let last: HashMap<_, _> = later.map(|it| (&it.entry.path, &it.entry.after)).collect();
        let unchanged = |path: &RawPath| {
            last.get(path).map(|&version| FileEntry {
                path: path.clone(),
                before: version.clone(),
                after: version.clone(),
            })
        };
        let entries = paths.iter().filter_map(unchanged).collect();
        self.record(Cause::Trial, entries)?;
        self.restore(since, false)
    }

    /// Writes entries. `contents` is keyed by digest.
    fn write(
        &mut self,
        by: Cause,
        files: Vec<FileEntry>,
        contents: &HashMap<String, &[u8]>,
        disk: &Disk,
    ) -> Result<()> {
        let created = (files.iter()).filter(|it| it.before.is_none() && it.after.is_some());
        let folders: BTreeSet<&[u8]> = created.flat_map(|new| folders_of(&new.path.0)).collect();
        let missing = folders.into_iter().filter(|folder| disk.is_missing(folder));
        let folders = missing.map(|folder| FileEntry::new_folder(RawPath(folder.into())));
        let mut writes: Vec<FileEntry> = folders.chain(files.iter().cloned()).collect();

        let since = self.steps();
        self.record(by, writes.clone())?;
        writes.retain(|write| by == Cause::Patch || write.before != write.after);
        let content = |_: &RawPath, version: &Version| Ok(contents[&version.sha256].into());
        disk.write_all(&writes, content)
            .map_err(|error| match self.restore(since, true) {
                Ok(_) => anyhow!("{error:#}; the patch was not applied"),
                Err(second) => anyhow!(
                    "{error:#}; restoring failed too ({second:#}). Remove the cause, then run \
                 `brass-agent undo`"
                ),
            })
    }

    /// Keeps a content for the next [`Self::record`].
    pub fn save(&mut self, version: &Version, bytes: &[u8]) -> Result<()> {
        if !version.has_content() {
            return Ok(());
        }
        let is_resumed = self.is_resumed;
        let log = self.log()?;
        if is_resumed {
            log.holds(version);
        }
        log.save(version, bytes)
    }

    /// Adds a step, unless `entries` is empty.
    pub fn record(&mut self, by: Cause, entries: Vec<FileEntry>) -> Result<()> {
        let mut files = Vec::new();
        for mut entry in entries {
            // No call swaps a file for a folder, so the empty place in between is a version too.
            if entry.before.is_some()
                && entry.after.is_some()
                && entry.was_folder() != entry.becomes_folder()
            {
                files.push(FileEntry {
                    path: entry.path.clone(),
                    before: entry.before.take(),
                    after: None,
                });
            }
            files.push(entry);
        }
        if files.is_empty() {
            return Ok(());
        }
        self.log()?.add(JournalRecord::Changed { by, files })
    }

    /// Takes back what patches and the model's commands changed from step `since` on.
    pub fn roll_back(&mut self, since: usize) -> Result<Restored> {
        // After a failed restore, only the start of the run is a known state.
        self.restore(if self.is_restoring { 0 } else { since }, false)
    }

    /// Marks what is still applied as kept on purpose, so that recovery leaves it and undo can
    /// take it, and drops the oldest runs. A run whose restoring failed stays open for recovery.
    pub fn settle(mut self, outcome: &str) -> Result<()> {
        if let Some(log) = self.log.as_mut().filter(|_| !self.is_restoring) {
            let outcome = outcome.into();
            log.add(JournalRecord::Settled { outcome })?;
            self.store.prune();
        }
        Ok(())
    }

    /// Ends the log of a crashed run, unless it has patches, which are for the next writer to
    /// recover.
    pub fn settle_as_killed(self) -> Result<()> {
        match &self.log {
            Some(log) if log.ledger.outcome.is_none() && !log.ledger.needs_recovery() => {
                self.settle(PastRun::KILLED)
            }
            _ => Ok(()),
        }
    }

    pub fn times(&self) -> LogTimes {
        LogTimes(self.store.times())
    }

    /// Each path and digest that another run's patch, rollback or undo may have written since.
    pub fn written_by_others(&self, since: &LogTimes) -> HashSet<(RawPath, Option<String>)> {
        let mut written = HashSet::new();
        let active = self
            .store
            .times()
            .into_iter()
            .filter(|it| !since.0.contains(it));
        for log in active.filter_map(|(number, _)| self.store.read(number).ok()?) {
            let is_others = |recorded: &&RecordedChange| {
                matches!(recorded.by, Cause::Patch | Cause::Trial) || !recorded.is_applied()
            };
            for RecordedChange { entry, .. } in log.ledger.changes.iter().filter(is_others) {
                for version in [&entry.before, &entry.after] {
                    let digest = version.as_ref().map(|version| version.sha256.clone());
                    written.insert((entry.path.clone(), digest));
                }
            }
        }
        written
    }

    fn restore(&mut self, since: usize, is_failed_patch: bool) -> Result<Restored> {
        let Some(log) = &mut self.log else {
            return Ok(Restored {
                goal: self.goal.clone(),
                ..Restored::default()
            });
        };
        self.is_restoring = true;
        let disk = Disk::open(&self.repository)?;
        let extent = Extent {
            since,
            commands: true,
        };
        let mut plan = RestorePlan::for_rollback(extent, log, &disk)?;
        // A file that someone else changed made the patch fail, and so holds nothing of the patch.
        plan.conflicts.retain(|_, _| !is_failed_patch);
        let restored = plan.carry_out(None, log, &disk, &self.store)?;
        self.is_restoring = false;
        Ok(restored)
    }

    fn log(&mut self) -> Result<&mut RunLog> {
        let log = match self.log.take() {
            Some(log) => log,
            None => self.store.new_log(&self.goal)?,
        };
        Ok(self.log.insert(log))
    }
}

/// Checks each change against the disk, and works out the mode and owner that its file will have.
fn entries_for(workspace: &RepoPath, changes: &[Change], disk: &Disk) -> Result<Vec<FileEntry>> {
    let mut entries: Vec<FileEntry> = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        let path = workspace.join(&change.path);
        let path = path.with_context(|| format!("{} is outside the repository", change.path))?;
        let path = RawPath(path.as_str().into());
        let before = match (disk.read(&path)?, &change.before) {
            (DiskEntry::Nothing, None) => None,
            (DiskEntry::Present(now, bytes), Some(seen))
                if now.kind == EntryKind::File
                    && bytes == seen.bytes
                    && now.mode.is_executable() == seen.executable =>
            {
                Some(now)
            }
            _ => return Err(changed_meanwhile(&path)),
        };
        let source = match at.checked_sub(1) {
            Some(last) if changes[last].is_renamed_by(change) => &entries[last].before,
            _ => &before,
        };
        let after = change.after.as_ref();
        let after = after.map(|file| Version::of_patched(file, source.as_ref()));
        entries.push(FileEntry {
            path,
            before,
            after,
        });
    }
    Ok(entries)
}
