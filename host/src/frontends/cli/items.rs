//! Builds jobs from the items of a batch file, or from the flags alone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::job::Job;
use crate::base::{Workspace, decoding, stored};
use crate::config::{ItemFields, Mode, PatchFileMode, Preset, Settings};
use crate::gate::SuppliedPatch;
use crate::session::{PatchSource, Prompt};

const MAX_PATCH_FILE_BYTES: u64 = 64 << 20;

pub struct Item {
    pub job: Job,
    /// Whether the item or a flag chose the mode, and not a config.
    pub has_own_mode: bool,
    /// The item's key in the batch's log.
    pub key: String,
}

/// Makes items in the order of their list.
pub struct Items<'a> {
    settings: &'a Settings,
    /// The flags' values, for the fields that an item lacks.
    flags: &'a ItemFields,
    template: &'a Job,
    /// How often each distinct request has occurred.
    seen: HashMap<String, usize>,
}

impl<'a> Items<'a> {
    pub fn new(settings: &'a Settings, flags: &'a ItemFields, template: &'a Job) -> Self {
        Self {
            settings,
            flags,
            template,
            seen: HashMap::new(),
        }
    }

    pub fn make(&mut self, number: usize, item: &ItemFields) -> Result<Item> {
        let flags = self.flags;
        let preset = item.preset.or(flags.preset);
        let inspects = (preset == Some(Preset::Inspect)).then_some(Mode::ReadOnly);
        let mode = item.mode.or(flags.mode).or(inspects);
        let source = self.source(item)?;
        let save_folder = item.save_run_dir.as_ref().or(flags.save_run_dir.as_ref());
        let job = Job {
            number,
            prompt: Prompt {
                goal: self.goal(item, &source)?,
                source,
                ..self.template.prompt.clone()
            },
            workspace: self.workspace(item),
            save_folder: save_folder.map(|folder| self.in_root(folder)),
            mode: mode.unwrap_or(self.settings.config.mode),
            resume: self.template.resume.clone(),
        };
        Ok(Item {
            key: self.key(&job, mode),
            has_own_mode: mode.is_some(),
            job,
        })
    }

    fn goal(&self, item: &ItemFields, source: &PatchSource) -> Result<String> {
        let about_patch = |supplied: &SuppliedPatch| {
            if supplied.is_reversed {
                "Revert the supplied patch."
            } else {
                "Apply the supplied patch."
            }
        };
        let goal = (item.stated_goal().or(self.flags.stated_goal()))
            .or(source.supplied().map(about_patch))
            .context("it needs a goal, a preset or a patchFile. Add one, or type a goal for all such items")?;
        Ok(goal.to_owned())
    }

    fn source(&self, item: &ItemFields) -> Result<PatchSource> {
        let Some(path) = item.patch_file.as_ref().or(self.flags.patch_file.as_ref()) else {
            return Ok(PatchSource::Planner);
        };
        let mode = item.patch_file_mode.or(self.flags.patch_file_mode);
        Ok(PatchSource::File(SuppliedPatch {
            diff: read_patch_file(&self.in_root(path))?,
            is_reversed: mode == Some(PatchFileMode::Rollback),
        }))
    }

    fn workspace(&self, item: &ItemFields) -> Workspace {
        let Some(folder) = &item.cwd else {
            return self.settings.workspace.clone();
        };
        // A folder that is missing fails its own run, not the whole batch.
        Workspace::find(folder, false, &self.settings.folders.home).unwrap_or_else(|_| {
            Workspace::alone(std::path::absolute(folder).unwrap_or_else(|_| folder.clone()))
        })
    }

    /// The key leaves out the item's position, so that a list may be edited between two runs.
    fn key(&mut self, job: &Job, mode: Option<Mode>) -> String {
        let patch = job.prompt.source.supplied();
        let request = serde_json::json!([
            job.workspace.root.to_string_lossy(),
            job.prompt.goal,
            mode,
            patch.map(|patch| (stored::sha256(&patch.diff), patch.is_reversed)),
        ]);
        let digest = stored::sha256(request.to_string().as_bytes())[..16].to_owned();
        let count = self.seen.entry(digest.clone()).or_default();
        *count += 1;
        format!("{digest}-{count}")
    }

    fn in_root(&self, path: &Path) -> PathBuf {
        self.settings.workspace.root.join(path)
    }
}

/// A diff is bytes, in whatever encoding the patched files have. Only UTF-16, which PowerShell's
/// `>` writes, is an encoding of the patch file itself.
fn read_patch_file(path: &Path) -> Result<Vec<u8>> {
    let bytes = decoding::read_bytes(path, MAX_PATCH_FILE_BYTES)?;
    let diff = crate::edit::narrow(&bytes).map(Vec::from);
    diff.with_context(|| format!("{} is damaged UTF-16. Save it as UTF-8.", path.display()))
}
