//! Puts other versions of the run's files in place for a while, so that checks can run on them.
//!
//! A trial goes through the journal like a patch that is rolled back, so a kill at any point is
//! recovered from, and `undo` sees nothing of it.

use anyhow::{Context, Result, ensure};

use super::journal::{Cause, Content, Disk, DiskEntry, RawPath, Restored, Version};
use super::{WorkTree, changes};
use crate::base::RepoPath;

/// A file that has changed since the run began. `None` stands for no file.
pub struct Versions {
    pub path: RepoPath,
    pub is_by_run: bool,
    pub before: Option<Content>,
    /// The file as the run itself left it, or else `before`.
    pub written: Option<Content>,
    pub now: Option<Content>,
}

/// A trial in progress, which the caller must end.
#[must_use]
pub struct Trial {
    first_step: usize,
    paths: Vec<RawPath>,
}

impl WorkTree {
    /// The changed files, without those that checks generated and those too large to keep.
    pub fn versions(&self) -> Result<Vec<Versions>> {
        let recording = &self.run.recording;
        let disk = Disk::open(&self.workspace.checkout)?;
        let mut found = Vec::new();
        for chain in changes::chains(recording.applied()) {
            let own = Vec::from_iter(chain.iter().filter(|recorded| recorded.by != Cause::Check));
            let first = &own.first().copied().unwrap_or(&chain[0]).entry;
            let last = own
                .last()
                .map_or(&first.before, |recorded| &recorded.entry.after);
            let is_unkept = |it: &Version| !it.is_folder() && !it.has_content();
            let path = str::from_utf8(&first.path.0).ok().and_then(RepoPath::new);
            let Some(path) = path.filter(|_| !first.before.iter().chain(last).any(is_unkept))
            else {
                continue;
            };
            let kept = |version: &Option<Version>| {
                let read = |it: &Version| {
                    anyhow::Ok(Content::new(
                        it.clone(),
                        recording.content(&first.path, it)?,
                    ))
                };
                version
                    .as_ref()
                    .filter(|it| !it.is_folder())
                    .map(read)
                    .transpose()
            };
            let now = match disk.read(&first.path)? {
                DiskEntry::Present(now, bytes) if !now.is_folder() => {
                    Some(Content::new(now, bytes))
                }
                DiskEntry::Present(..) | DiskEntry::Nothing => None,
                DiskEntry::Other => continue,
            };
            let (before, written) = (kept(&first.before)?, kept(last)?);
            found.extend((before != written || before != now).then_some(Versions {
                path,
                is_by_run: before != written,
                before,
                written,
                now,
            }));
        }
        Ok(found)
    }

    /// Gives each of `files` that content until the trial ends, which restores all of them, whatever
    /// a check has done to them.
    pub fn begin_trial(&mut self, files: &[(RepoPath, Option<Content>)]) -> Result<Trial> {
        self.run.writer.as_ref().context("this run may not write")?;
        let paths = Vec::from_iter(files.iter().map(|(path, _)| RawPath(path.as_str().into())));
        let first_step = self.run.recording.steps();
        let contents = files.iter().map(|(_, content)| content.as_ref());
        self.run.moment += 1;
        self.run.recording.try_out(paths.iter().zip(contents))?;
        Ok(Trial { first_step, paths })
    }

    pub fn end_trial(&mut self, trial: Trial) -> Result<Restored> {
        self.run.moment += 1;
        let restored = (self.run.recording).end_trial(trial.first_step, &trial.paths)?;
        let conflicts = Vec::from_iter(restored.conflicts.iter().map(ToString::to_string));
        ensure!(conflicts.is_empty(), "{}", conflicts.join(" "));
        Ok(restored)
    }
}
