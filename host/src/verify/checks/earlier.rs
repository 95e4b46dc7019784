//! What a turn takes over from the earlier turns of its conversation: their results, and their changes
//! that were never verified.

use anyhow::Result;

use super::{Checks, lacks_baseline};
use crate::base::RepoPath;
use crate::effects::tree::{FileHistory, FileStates, Versions};
use crate::verify::check::{Check, CheckRun};

/// The checks of a turn that has ended, and the files as they saw them last.
pub struct EarlierResults {
    files: FileStates,
    checks: Vec<Check>,
}

pub enum Memory {
    Nothing,
    /// The files may have changed since.
    Uncompared(EarlierResults),
    Current(EarlierResults),
}

impl Checks {
    pub fn remember(&mut self, results: EarlierResults) {
        self.earlier = Memory::Uncompared(results);
    }

    /// The results that the next turn may reuse, if nobody changes a file until then.
    pub fn take_results(&mut self) -> Option<EarlierResults> {
        match (
            self.saved.seen.take(),
            std::mem::replace(&mut self.earlier, Memory::Nothing),
        ) {
            (Some(files), _) => self.saved.meanwhile.is_empty().then(|| EarlierResults {
                files,
                checks: self.list.clone(),
            }),
            (None, Memory::Uncompared(results) | Memory::Current(results)) => Some(results),
            (None, Memory::Nothing) => None,
        }
    }

    /// The files will be judged against their versions without these changes.
    pub fn carry(&mut self, files: Vec<FileHistory>) {
        let versions = |mut file: FileHistory| {
            let before = file.versions.pop()?;
            let now = file
                .versions
                .into_iter()
                .next()
                .filter(|now| *now != before)?;
            Some(Versions {
                path: RepoPath::new(str::from_utf8(&file.path.0).ok()?)?,
                is_by_run: true,
                before,
                written: now.clone(),
                now,
                is_rewritten_by_check: false,
                has_lines_of_run: true,
            })
        };
        self.carried = files.into_iter().filter_map(versions).collect();
    }

    pub fn carried_paths(&self) -> Vec<&RepoPath> {
        self.carried.iter().map(|file| &file.path).collect()
    }

    /// Judges the turn's own change from here on.
    pub fn accept_carried(&mut self) {
        self.carried.clear();
        self.evidence = None;
        for check in &mut self.list {
            (check.before, check.trials) = (None, Default::default());
        }
        self.reuse_earlier_results();
        if self.has_changed && self.list.iter().any(lacks_baseline) {
            self.on_old_files(Self::complete_baseline);
        }
    }

    /// The changed files, from their versions before any unverified turn.
    pub(super) fn versions(&self) -> Result<Vec<Versions>> {
        let mut files = self.trials.versions()?;
        for carried in &self.carried {
            match files.iter_mut().find(|file| file.path == carried.path) {
                Some(file) => {
                    file.before.clone_from(&carried.before);
                    file.is_by_run = file.before != file.written;
                }
                None => files.push(carried.clone()),
            }
        }
        Ok(files)
    }

    /// Call it before the turn can have changed a file.
    pub(super) fn compare_with_earlier_files(&mut self) {
        self.earlier = match std::mem::replace(&mut self.earlier, Memory::Nothing) {
            Memory::Uncompared(results)
                if self
                    .trials
                    .differences(&results.files, &self.trials.file_states())
                    .is_empty() =>
            {
                Memory::Current(results)
            }
            Memory::Uncompared(_) => Memory::Nothing,
            known => known,
        };
    }

    pub(super) fn reuse_earlier_results(&mut self) {
        let Memory::Current(earlier) = &self.earlier else {
            return;
        };
        for check in self.list.iter_mut().filter(|it| lacks_baseline(it)) {
            let same = earlier.checks.iter().find(|it| it.is_same_command(check));
            // An unverified turn was judged against the same old files as this one.
            let run = same.and_then(|it| {
                if self.carried.is_empty() {
                    it.after.as_ref()
                } else {
                    it.before.as_ref()
                }
            });
            check.before = run
                .filter(|it| it.measured.is_some() && it.flaky.is_none())
                .map(|run| CheckRun {
                    is_reused: true,
                    ..run.clone()
                });
        }
    }
}
