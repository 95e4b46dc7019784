//! Commits what turns changed, under a message that says how far it was checked.

mod message;

use std::collections::VecDeque;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::base::{Cancel, Workspace, stored};
use crate::config::{Folders, Mode};
use crate::edit::{self, File};
use crate::effects::commit::{self, CommitContent, CommitPlan, FileChange, FileKind};
use crate::effects::git::Git;
use crate::gate::{Frontend, ShownPatch};
use crate::session::report::{Commit, Report};
use crate::session::worker::Session;

/// As many as the journal keeps runs.
const KEPT_NOTES: usize = 50;

/// A turn whose change is in the files.
#[derive(Default)]
pub struct Work {
    pub goal: String,
    pub(in crate::session) outcome: String,
    /// See [`Report::evidence`].
    pub evidence: Vec<String>,
    /// Its id in the journal.
    pub(in crate::session) run: Option<String>,
    pub(in crate::session) patch: Option<ShownPatch>,
    pub changed_files: Vec<String>,
}

impl Work {
    pub fn of(goal: &str, report: &Report) -> Self {
        Self {
            goal: goal.to_owned(),
            outcome: report.outcome.to_string(),
            evidence: report.evidence(),
            run: report.run.clone(),
            patch: report.patch.clone(),
            changed_files: report.changed_files.clone(),
        }
    }
}

/// Which run of the journal went into which commit, oldest first.
#[derive(Default, Serialize, Deserialize)]
struct CommittedRuns {
    runs: VecDeque<(String, String)>,
}

impl Session {
    /// Fails if a commit would, for a reason that is known before any turn.
    pub fn check_commit(&self, new_branch: Option<&str>) -> Result<()> {
        commit::check_ready(&self.git()?, new_branch)
    }

    /// `None` when HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        commit::current_branch(&self.git()?)
    }

    /// One commit of `works`, oldest first. `None` when HEAD holds their changes already.
    pub fn commit(
        &self,
        works: &[Work],
        new_branch: Option<&str>,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Option<Commit>> {
        let (setup, git) = (&self.setup, self.git()?);
        let workspace = &setup.settings.workspace;
        let mut changes = Vec::new();
        for work in works {
            changes.extend(changes_of(work, workspace)?);
        }
        let sandbox = setup.sandbox();
        let plan = CommitPlan {
            changes: &changes,
            message: &setup.masker().text(&message::compose(works)),
            branch: new_branch,
            sandbox: sandbox.as_ref(),
            withheld_env: setup.key_variables(),
        };
        let gate = self.access(Mode::Write, frontend, Cancel::default()).gate;
        let Some(id) = gate.commit(&git, &plan)? else {
            return Ok(None);
        };
        if let Err(error) = note(&setup.settings.folders, workspace, works, &id) {
            gate.warn(format!("`undo` will not know of this commit: {error:#}"));
        }
        let branch = commit::current_branch(&git)?;
        Ok(Some(Commit { id, branch }))
    }

    fn git(&self) -> Result<Git> {
        Git::at(&self.setup.settings.workspace.repository)
    }
}

/// The commit that holds a run of the journal, if we made one.
pub fn commit_of_run(folders: &Folders, workspace: &Workspace, run: &str) -> Option<String> {
    let noted: CommittedRuns = stored::load(&notes_file(folders, workspace)).ok()??;
    let (_, commit) = noted.runs.into_iter().rfind(|(id, _)| id == run)?;
    Some(commit)
}

fn note(folders: &Folders, workspace: &Workspace, works: &[Work], commit: &str) -> Result<()> {
    let file = notes_file(folders, workspace);
    let mut noted: CommittedRuns = stored::load(&file)?.unwrap_or_default();
    let runs = works.iter().filter_map(|work| work.run.clone());
    noted.runs.extend(runs.map(|run| (run, commit.to_owned())));
    noted
        .runs
        .drain(..noted.runs.len().saturating_sub(KEPT_NOTES));
    stored::save(&file, &noted)
}

fn notes_file(folders: &Folders, workspace: &Workspace) -> PathBuf {
    folders
        .of_repository(&workspace.repository)
        .join("commits.json")
}

/// The patch, and then the links, which a patch cannot hold.
fn changes_of(work: &Work, workspace: &Workspace) -> Result<Vec<FileChange>> {
    let locate = |path: &str| {
        (workspace.locate(&path.into()))
            .with_context(|| format!("{path} is outside the repository"))
    };
    let content = |file: &File| CommitContent {
        bytes: file.bytes.clone(),
        kind: if file.executable {
            FileKind::Executable
        } else {
            FileKind::Plain
        },
    };
    let patched = work
        .patch
        .as_ref()
        .map_or(&[][..], |it| &it.unmasked().changes);
    let mut changes = Vec::new();
    for change in patched {
        changes.push(FileChange {
            path: locate(&change.path)?,
            before: change.before.as_ref().map(content),
            after: change.after.as_ref().map(content),
            is_whole: false,
        });
    }
    // Names in a report are masked, and so are those of its patch.
    let shown = work.patch.as_ref().map_or(&[][..], |patch| &patch.paths);
    for path in &work.changed_files {
        let file = workspace.root.join(path);
        let after = match (fs::read_link(&file), file.symlink_metadata()) {
            (Ok(target), _) => Some(CommitContent {
                bytes: target.into_os_string().into_vec(),
                kind: FileKind::Link,
            }),
            _ if shown.contains(path) => continue,
            (_, Err(_)) => None,
            (_, Ok(found)) if found.len() <= edit::SIZE_LIMIT as u64 => continue,
            (_, Ok(_)) => bail!("{path} is too large to have been recorded. Commit it yourself."),
        };
        changes.push(FileChange {
            path: locate(path)?,
            before: None,
            after,
            is_whole: true,
        });
    }
    Ok(changes)
}
