//! A run's own side of the journal: its patches, what its commands changed, and its rollback.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};

use super::disk::{Disk, DiskEntry, changed_meanwhile};
use super::ledger::RecordedChange;
use super::log::{RunLog, Source};
use super::moves::make_moves;
use super::plan::RestorePlan;
use super::record::{Cause, Extent, JournalRecord, Step, undo_time};
use super::report::{PastRun, Restored};
use super::store::JournalStore;
use super::version::{EntryKind, FileEntry, GIT_PATH, RawPath, Version, folders_of};
use crate::base::RepoPath;
use crate::edit::Change;
use crate::effects::git::GitState;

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

/// The net changes of a run, with their contents, so that they can be made again or elsewhere.
#[derive(Default)]
pub struct SavedChanges {
    /// The changes, in the order of their paths.
    pub entries: Vec<FileEntry>,
    pub ignored: Vec<RawPath>,
    /// The contents, by digest.
    pub contents: HashMap<String, Vec<u8>>,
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

    /// A run that has ended, to be read. Returns `None` if the journal no longer has it.
    pub fn of_ended_run(folder: &Path, repository: &Path, id: &str) -> Result<Option<Self>> {
        let mut recording = Self::new(folder, repository, "");
        recording.log = recording.store.read(id.parse()?)?;
        Ok(recording.log.is_some().then_some(recording))
    }

    pub fn id(&self) -> Option<String> {
        self.log
            .as_ref()
            .filter(|log| log.ledger.steps > 0)
            .map(|log| log.id.clone())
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

    /// Like [`Self::applied`], from step `since` on.
    pub fn applied_since(&self, since: usize) -> impl Iterator<Item = &RecordedChange> {
        let changes = self.log.as_ref().map_or(&[][..], |log| &log.ledger.changes);
        let recent = &changes[changes.partition_point(|it| it.step < since)..];
        recent.iter().filter(|it| it.is_applied())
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
        self.write(Step::of_patch(files), &written, &disk)
    }

    /// Like [`Self::apply`]. Lines that someone else has changed since the changes were saved stay.
    pub fn apply_saved(&mut self, saved: &SavedChanges) -> Result<()> {
        let disk = Disk::open(&self.repository)?;
        let (mut files, mut merged) = (Vec::new(), HashMap::new());
        let aliases = disk.aliases_among(saved.entries.iter().map(|entry| &entry.path));
        for entry in &saved.entries {
            let (now, bytes) = match disk.read_unless_alias(&entry.path, &aliases)? {
                DiskEntry::Nothing => (None, Vec::new()),
                DiskEntry::Present(version, bytes) => (Some(version), bytes),
                DiskEntry::Other => return Err(changed_meanwhile(&entry.path)),
            };
            let read = |it: &Version| Ok(saved.contents.get(&it.sha256).unwrap_or(&bytes).clone());
            let moved = make_moves(now.clone(), std::slice::from_ref(entry), read)?;
            ensure!(moved.is_complete, changed_meanwhile(&entry.path));
            now.iter().try_for_each(|now| self.save(now, &bytes))?;
            if let Some(after) = &moved.version {
                let content = moved.merged.map_or_else(|| read(after), Ok)?;
                self.save(after, &content)?;
                merged.insert(after.sha256.clone(), content);
            }
            let entry = FileEntry {
                path: entry.path.clone(),
                before: now,
                after: moved.version,
            };
            files.extend((entry.before != entry.after).then_some(entry));
        }
        let contents = merged
            .iter()
            .map(|(digest, bytes)| (digest.clone(), &bytes[..]))
            .collect();
        self.write(
            Step {
                ignored: saved.ignored.clone(),
                ..Step::of_patch(files)
            },
            &contents,
            &disk,
        )
    }

    /// Records a step and writes it. `contents` is keyed by digest.
    fn write(
        &mut self,
        mut step: Step,
        contents: &HashMap<String, &[u8]>,
        disk: &Disk,
    ) -> Result<()> {
        let created = (step.files.iter()).filter(|it| it.before.is_none() && it.after.is_some());
        let mut folders: BTreeSet<&[u8]> =
            created.flat_map(|new| folders_of(&new.path.0)).collect();
        for entry in &step.files {
            folders.remove(&entry.path.0[..]);
        }
        let missing = folders.into_iter().filter(|folder| disk.is_missing(folder));
        let folders =
            Vec::from_iter(missing.map(|folder| FileEntry::new_folder(RawPath(folder.into()))));
        step.files.splice(..0, folders);

        let (since, writes) = (self.steps(), step.files.clone());
        self.record(step)?;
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

    /// Like [`Self::save`]. Returns the content's digest and size.
    pub fn save_from(&mut self, source: Source) -> Result<(String, u64)> {
        let is_resumed = self.is_resumed;
        let log = self.log()?;
        let (sha256, size) = log.save_from(&source)?;
        let version = Version::of_content(EntryKind::File, sha256.clone(), size);
        if is_resumed && log.sync().is_ok() && !log.holds(&version) {
            log.save_from(&source)?;
        }
        Ok((sha256, size))
    }

    /// Saves both states for the next [`Self::record`], and returns their entry if they differ.
    pub fn save_git_move(
        &mut self,
        mut before: GitState,
        mut after: GitState,
    ) -> Result<Option<FileEntry>> {
        if before == after {
            return Ok(None);
        }
        before.keep_differences(&mut after);
        let mut save = |state: &GitState| {
            let (sha256, size) = self.save_from(Source::Bytes(&serde_json::to_vec(state)?))?;
            anyhow::Ok(Some(Version::of_content(EntryKind::Git, sha256, size)))
        };
        Ok(Some(FileEntry {
            path: RawPath(GIT_PATH.into()),
            before: save(&before)?,
            after: save(&after)?,
        }))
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
        log.save(&version.sha256, bytes)
    }

    /// Adds a step, unless it has no file.
    pub fn record(&mut self, mut step: Step) -> Result<()> {
        let mut files = Vec::new();
        for mut entry in step.files.drain(..) {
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
        self.log()?
            .add(JournalRecord::Changed(Step { files, ..step }))
    }

    /// Takes back what patches and the model's commands changed from step `since` on.
    pub fn roll_back(&mut self, since: usize) -> Result<Restored> {
        // After a failed restore, only the start of the run is a known state.
        self.restore(if self.is_restoring { 0 } else { since }, false)
    }

    /// Marks what is still applied as kept on purpose, so that recovery leaves it and undo can
    /// take it, and drops the oldest runs but the `spared`. A run whose restoring failed stays open for recovery.
    pub fn settle(mut self, outcome: &str, spared: &[String]) -> Result<()> {
        if let Some(log) = self.log.as_mut().filter(|_| !self.is_restoring) {
            let outcome = outcome.into();
            log.add(JournalRecord::Settled { outcome })?;
            self.store.prune(spared);
        }
        Ok(())
    }

    /// Ends the log of a crashed run, unless it has patches, which are for the next writer to
    /// recover.
    pub fn settle_as_killed(self) -> Result<()> {
        match &self.log {
            Some(log) if log.ledger.outcome.is_none() && !log.ledger.needs_recovery() => {
                self.settle(PastRun::KILLED, &[])
            }
            _ => Ok(()),
        }
    }

    pub fn times(&self) -> LogTimes {
        LogTimes(self.store.times())
    }

    /// Each path and digest that another run's patch, command, rollback or undo may have written since.
    pub fn written_by_others(&self, since: &LogTimes) -> HashSet<(RawPath, Option<String>)> {
        let mut written = HashSet::new();
        let active = self
            .store
            .times()
            .into_iter()
            .filter(|it| !since.0.contains(it));
        for log in active.filter_map(|(number, _)| self.store.read(number).ok()?) {
            let is_others =
                |recorded: &&RecordedChange| recorded.by != Cause::Check || !recorded.is_applied();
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
        let mut plan = RestorePlan::for_rollback(
            extent,
            undo_time().filter(|_| !is_failed_patch),
            log,
            &disk,
        )?;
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
