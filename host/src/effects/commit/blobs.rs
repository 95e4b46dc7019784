//! Converts working files to git's stored form, and applies one change to another version of a file.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{CommitContent, CommitPlan, FileKind};
use crate::base::Cancel;
use crate::effects::git::Git;
use crate::effects::process;

const FILTER_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Clone, PartialEq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

pub struct Blobs<'a> {
    git: &'a Git,
    plan: &'a CommitPlan<'a>,
    scratch: &'a Path,
}

impl<'a> Blobs<'a> {
    pub fn new(git: &'a Git, plan: &'a CommitPlan, scratch: &'a Path) -> Self {
        Self { git, plan, scratch }
    }

    /// Converts line endings and runs the path's filter, as `git add` would.
    pub fn store(&self, path: &str, content: &Option<CommitContent>) -> Result<Option<Blob>> {
        let Some(CommitContent { bytes, kind }) = content else {
            return Ok(None);
        };
        let id = if *kind == FileKind::Link {
            self.store_exact(bytes)?
        } else if let Some(filter) = self.filter_of(path)? {
            let filtered = self.filter(path, &filter, bytes).with_context(|| {
                format!("{path} needs the git filter `{filter}`, so commit it yourself")
            })?;
            self.store_exact(&filtered)?
        } else {
            let path = format!("--path={path}");
            self.git
                .line(&["hash-object", "-w", "--stdin", &path], bytes)?
        };
        let mode = match kind {
            FileKind::Plain => "100644",
            FileKind::Executable => "100755",
            FileKind::Link => "120000",
        };
        Ok(Some(Blob {
            mode: mode.to_owned(),
            id,
        }))
    }

    /// Applies the change from `before` to `after`, and no other, to `target`.
    pub fn carry_over(
        &self,
        path: &str,
        target: &Option<Blob>,
        before: &Option<Blob>,
        after: &Option<Blob>,
    ) -> Result<Option<Blob>> {
        let id = |blob: &Option<Blob>| blob.as_ref().map(|blob| blob.id.clone());
        let carried = match (target, before, after) {
            (Some(target), Some(before), Some(after)) => {
                let mode = if before.mode == after.mode {
                    target
                } else {
                    after
                }
                .mode
                .clone();
                let merged = self.merge(&target.id, &before.id, &after.id)?;
                merged.map(|id| Some(Blob { mode, id }))
            }
            _ if id(target) == id(before) || id(target) == id(after) => Some(after.clone()),
            _ => None,
        };
        carried.with_context(|| {
            format!(
                "{path} also holds uncommitted work that cannot be parted from the run's change. \
                 Commit that work first, or commit both yourself."
            )
        })
    }

    /// Returns `None` when the two changes overlap.
    fn merge(&self, target: &str, before: &str, after: &str) -> Result<Option<String>> {
        if target == before || target == after {
            return Ok(Some(after.to_owned()));
        }
        let mut files = Vec::new();
        for (name, id) in [("target", target), ("before", before), ("after", after)] {
            let file = self.scratch.join(name);
            fs::write(&file, self.git.output(&["cat-file", "blob", id])?)?;
            files.push(file.to_string_lossy().into_owned());
        }
        let args = ["merge-file", "--stdout", &files[0], &files[1], &files[2]];
        let merged = self.git.attempt(&args, b"")?;
        (merged
            .status
            .success()
            .then(|| self.store_exact(&merged.stdout)))
        .transpose()
    }

    fn store_exact(&self, bytes: &[u8]) -> Result<String> {
        self.git
            .line(&["hash-object", "-w", "--stdin", "--no-filters"], bytes)
    }

    fn filter_of(&self, path: &str) -> Result<Option<String>> {
        let input = format!("{path}\0");
        let answer = self
            .git
            .line(&["check-attr", "-z", "--stdin", "filter"], input.as_bytes())?;
        let name = answer.split('\0').nth(2);
        Ok(name
            .filter(|name| self.git.has_filter(name))
            .map(str::to_owned))
    }

    /// The sandbox keeps `.git` read-only, so the result is fetched from a store of its own.
    fn filter(&self, path: &str, filter: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        let Some(sandbox) = self.plan.sandbox else {
            bail!("a filter runs only in the sandbox, which is switched off");
        };
        let own = tempfile::tempdir()?;
        let (input, objects) = (own.path().join("input"), own.path().join("objects"));
        fs::write(&input, bytes)?;
        fs::create_dir(&objects)?;
        // Git would otherwise store the unfiltered bytes when the filter fails.
        let (required, path) = (
            format!("filter.{filter}.required=true"),
            format!("--path={path}"),
        );
        let argv = [
            "git",
            "-c",
            &required,
            "hash-object",
            "-w",
            &path,
            &input.to_string_lossy(),
        ];
        let store = (
            "GIT_OBJECT_DIRECTORY".to_owned(),
            objects.to_string_lossy().into_owned(),
        );
        let command = process::CommandSpec {
            argv: &argv.map(str::to_owned),
            directory: self.git.folder(),
            timeout: FILTER_TIMEOUT,
            sandbox: Some(sandbox),
            extra_env: &[store],
            withheld_env: self.plan.withheld_env,
            needs: &Default::default(),
            cancel: &Cancel::default(),
        };
        let finished = process::run(&command, &mut |_| {}, None)?;
        ensure!(
            finished.exit_code == 0,
            "in the sandbox it said: {}",
            finished.stderr.trim()
        );
        let git = self.git.with("GIT_OBJECT_DIRECTORY", &objects);
        git.output(&[
            "cat-file",
            "blob",
            "--end-of-options",
            finished.stdout.trim(),
        ])
    }
}
