//! Commits what turns changed, under a message that says how far it was checked.

mod message;

use std::collections::VecDeque;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::base::{Workspace, stored};
use crate::config::Folders;
use crate::edit::{self, File};
use crate::effects::commit::{self, CommitContent, CommitPlan, FileChange, FileKind};
use crate::effects::git::Git;
use crate::gate::{Gate, ShownPatch};
use crate::session::prompt::Prompt;
use crate::session::report::{Commit, Outcome, Report};
use crate::session::setup::Project;

/// This matches the number of runs that the journal keeps.
const KEPT_NOTES: usize = 50;

/// A turn whose change is in the files.
#[derive(Default)]
pub struct TurnChange {
    pub goal: String,
    pub outcome: Outcome,
    /// See [`Report::evidence`].
    pub evidence: Vec<String>,
    /// The turn's id in the journal.
    pub run: Option<String>,
    pub patch: Option<ShownPatch>,
    pub changed_files: Vec<String>,
}

impl TurnChange {
    fn of(goal: &str, report: &Report) -> Self {
        Self {
            goal: goal.to_owned(),
            outcome: report.outcome,
            evidence: report.evidence(),
            run: report.run.clone(),
            patch: report.patch.clone(),
            changed_files: report.changed_files.clone(),
        }
    }
}

/// The commit that each run of the journal went into, oldest first.
#[derive(Default, Serialize, Deserialize)]
struct CommittedRuns {
    runs: VecDeque<(String, String)>,
}

impl Project {
    /// Fails if a commit would, for a reason that is known before any turn.
    pub fn check_commit(&self, new_branch: Option<&str>) -> Result<()> {
        commit::check_ready(&self.git()?, new_branch)
    }

    /// Returns `None` when HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        commit::current_branch(&self.git()?)
    }

    /// Makes one commit of `works`, which are oldest first. Returns `None` if HEAD holds their
    /// changes already.
    pub(in crate::session) fn commit(
        &self,
        works: &[TurnChange],
        new_branch: Option<&str>,
        gate: &Gate,
    ) -> Result<Option<Commit>> {
        let git = self.git()?;
        let workspace = &self.settings.workspace;
        let mut changes = Vec::new();
        for work in works {
            changes.extend(changes_of(work, workspace)?);
        }
        let sandbox = self.sandbox();
        let plan = CommitPlan {
            changes: &changes,
            message: &self.masker().text(&message::compose(works)),
            branch: new_branch,
            sandbox: sandbox.as_ref(),
            withheld_env: self.key_variables(),
        };
        let Some(id) = gate.commit(&git, &plan)? else {
            return Ok(None);
        };
        if let Err(error) = note(&self.settings.folders, workspace, works, &id) {
            gate.warn(format!("`undo` will not know of this commit: {error:#}"));
        }
        let branch = commit::current_branch(&git)?;
        Ok(Some(Commit { id, branch }))
    }

    /// Commits a turn's change if the prompt asks for that and the change holds.
    pub(in crate::session) fn commit_if_asked(
        &self,
        prompt: &Prompt,
        report: &mut Report,
        gate: &Gate,
    ) {
        let holds = matches!(report.outcome, Outcome::Verified | Outcome::Applied)
            && prompt.requirement.is_none_or(|it| report.meets(it));
        let Some(request) = prompt.commit.as_ref().filter(|_| holds) else {
            return;
        };
        match self.commit(
            &[TurnChange::of(&prompt.goal, report)],
            request.new_branch.as_deref(),
            gate,
        ) {
            Ok(Some(commit)) => report.commit = Some(commit),
            Ok(None) => {
                let note = "Not committed: HEAD holds the change already, or git ignores it.";
                report.notes.push(note.to_owned().into());
            }
            Err(error) => {
                let text = format!("the change is in the files, but was not committed: {error:#}");
                (report.error, report.is_commit_missing) = (Some(self.masker().text(&text)), true);
            }
        }
    }

    fn git(&self) -> Result<Git> {
        Git::at(&self.settings.workspace.checkout)
    }
}

/// The commit that holds a run of the journal, if we made one.
pub fn commit_of_run(folders: &Folders, workspace: &Workspace, run: &str) -> Option<String> {
    let committed: CommittedRuns = stored::load(&notes_file(folders, workspace)).ok()??;
    let (_, commit) = committed.runs.into_iter().rfind(|(id, _)| id == run)?;
    Some(commit)
}

fn note(
    folders: &Folders,
    workspace: &Workspace,
    works: &[TurnChange],
    commit: &str,
) -> Result<()> {
    let file = notes_file(folders, workspace);
    let mut committed: CommittedRuns = stored::load(&file)?.unwrap_or_default();
    let runs = works.iter().filter_map(|work| work.run.clone());
    committed
        .runs
        .extend(runs.map(|run| (run, commit.to_owned())));
    committed
        .runs
        .drain(..committed.runs.len().saturating_sub(KEPT_NOTES));
    stored::save(&file, &committed)
}

fn notes_file(folders: &Folders, workspace: &Workspace) -> PathBuf {
    folders.of_checkout(workspace).join("commits.json")
}

/// The changes of the patch, and then those of links, which a patch cannot hold.
fn changes_of(work: &TurnChange, workspace: &Workspace) -> Result<Vec<FileChange>> {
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
