//! After a command: moves the files that it really changed from its spool into the journal.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::recorder::{ClosedFile, HeardCommand, HeardWrite, SMALL_FILE};
use super::spool::Original;
use crate::effects::tree::command::{CommandEffects, Generated, JOURNAL_LIMIT};
use crate::effects::tree::file_class::{Classifier, FileClass};
use crate::effects::tree::journal::{
    FILE_LIMIT, FileEntry, RawPath, Recording, Source, Version, folders_of,
};
use crate::effects::tree::root::FileStat;

impl HeardCommand {
    pub fn effects(
        &mut self,
        generated: &Generated,
        recording: &mut Recording,
    ) -> Result<CommandEffects> {
        let mut effects = CommandEffects {
            reproducible: std::mem::take(&mut self.reproducible),
            heard: Some(self.files.keys().cloned().collect()),
            in_dependencies: self.in_dependencies.take().unwrap_or_default(),
            has_unheard_writes: self.has_unheard_writes,
            ..CommandEffects::default()
        };
        let mut by_git = BTreeSet::new();
        let found = |path: &[u8]| self.files.get(path).map(|writes| writes[0].original.stat);
        let was_file = |path: &[u8]| found(path).flatten().is_some_and(|it| !it.is_folder());
        let mut rules_now = Classifier::new(Cow::Borrowed(&self.root));
        for (path, writes) in &self.files {
            let first = &writes[0].original;
            let now = self.root.stat_without_links(&path.0);
            // A folder that the command made may have brought an ignore file or a marker of its own.
            let is_new = |path| found(path) == Some(None);
            let class = (first.stat.is_none()
                && folders_of(&path.0).chain([&path.0[..]]).any(is_new))
            .then(|| rules_now.classify(&path.0, now.is_some_and(|it| it.is_folder())));
            if class.is_some_and(|class| !class.is_covered()) {
                continue;
            }
            if generated.includes(path, first.stat.as_ref(), was_file) {
                effects
                    .generated
                    .extend((first.stat != now).then(|| (path.clone(), now)));
                continue;
            }
            for write in writes {
                match self.entry(write, now, recording)? {
                    Some(entry) => effects
                        .entries
                        .extend((entry.before != entry.after).then_some(entry)),
                    None => effects.lost.push(path.clone()),
                }
            }
            let has_own_rules =
                folders_of(&path.0).any(is_new) && class == Some(FileClass::Ignored);
            let is_ignored_folder = first.stat.is_none()
                && class == Some(FileClass::Ignored)
                && now.is_some_and(|it| it.is_folder());
            effects.ignored.extend(
                (first.is_ignored || has_own_rules || is_ignored_folder).then(|| path.clone()),
            );
            by_git.extend(writes.iter().all(|it| it.is_by_git).then(|| path.clone()));
        }
        effects.written_by_git = Some(by_git);
        Ok(effects)
    }

    /// Saves both sides of a write. Returns `None` for a change that cannot be taken back.
    fn entry(
        &self,
        write: &HeardWrite,
        now: Option<FileStat>,
        recording: &mut Recording,
    ) -> Result<Option<FileEntry>> {
        let Original {
            path,
            stat,
            size,
            offset,
            ..
        } = &write.original;
        let entry = |before, after| {
            Ok(Some(FileEntry {
                path: path.clone(),
                before,
                after,
            }))
        };
        let (left, bytes) = match &write.closed {
            Some(ClosedFile { stat, bytes }) => (*stat, bytes.as_deref()),
            None => (now, None),
        };
        let left = left.filter(|it| it.kind().is_some());
        let sizes = stat
            .iter()
            .chain(&left)
            .filter(|it| !it.is_folder())
            .map(|it| it.size);
        let is_too_large = sizes.clone().any(|size| size > FILE_LIMIT)
            || recording.size() + sizes.sum::<u64>() > JOURNAL_LIMIT;
        let old = match (stat, size, &self.spool) {
            (None, ..) => None,
            (Some(stat), Some(size), Some(spool)) => {
                Some((stat, Source::Part(&spool.file, *offset, *size)))
            }
            // Without the old bytes, only the status can show that nothing happened.
            _ => {
                return if *stat == left {
                    entry(None, None)
                } else {
                    Ok(None)
                };
            }
        };
        if *stat == left && (is_too_large || stat.is_none_or(|it| it.size > SMALL_FILE)) {
            return entry(None, None);
        }
        if is_too_large && (old.is_none() || recording.size() + size.unwrap_or(0) > JOURNAL_LIMIT) {
            return Ok(None);
        }
        let (file, target);
        let new = match (left, bytes) {
            (None, _) => None,
            (Some(_), Some(bytes)) => Some(Source::Bytes(bytes)),
            // Someone else has changed the file since the command closed it, or it cannot be kept.
            (Some(_), None) if left != now || is_too_large => None,
            (Some(left), None) if left.is_file() => {
                file = self.root.open_file(&path.0).ok();
                file.as_ref().map(|file| Source::Part(file, 0, left.size))
            }
            (Some(_), None) => {
                target = self.root.read_small(&path.0, FILE_LIMIT);
                target.as_deref().map(Source::Bytes)
            }
        };
        let has_same_permissions = stat
            .zip(left)
            .is_some_and(|(old, new)| (old.mode, old.owner) == (new.mode, new.owner));
        if let (Some((_, old)), Some(new), true) = (&old, &new, has_same_permissions)
            && old.is_known_to_equal(new)
        {
            return entry(None, None);
        }
        let cannot_save = || format!("cannot save {path}");
        let before = old
            .map(|(stat, source)| save(recording, stat, Some(source)))
            .transpose()
            .with_context(cannot_save)?;
        let after = left
            .map(|left| save(recording, &left, new))
            .transpose()
            .with_context(cannot_save)?;
        entry(before.flatten(), after.flatten())
    }

    /// A command of a killed run, of whose writes only the start is known.
    pub fn add_from_killed_run(&mut self, originals: Vec<Original>) {
        for original in originals {
            let path: RawPath = original.path.clone();
            let write = HeardWrite {
                original,
                closed: None,
                is_by_git: false,
            };
            // With several, someone else changed the file in between, and only the last can be undone.
            self.files.insert(path, vec![write]);
        }
    }
}

/// A version without a `content` has no digest, so that no restore mistakes a file for it.
fn save(
    recording: &mut Recording,
    stat: &FileStat,
    content: Option<Source>,
) -> Result<Option<Version>> {
    let (sha256, size) = match content.filter(|_| !stat.is_folder()) {
        Some(content) => recording.save_from(content)?,
        None => Default::default(),
    };
    Ok(stat.version(sha256, size))
}
