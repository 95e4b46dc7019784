//! Commits what turns changed, under a message that says how far it was checked.

pub mod message;
mod pending;

use std::collections::VecDeque;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::{Workspace, first_few, stored};
use crate::config::Folders;
use crate::effects::commit::{self, PreparedCommit};
use crate::effects::git::Git;
use crate::effects::tree::FileHistory;
use crate::gate::RunAccess;
use crate::session::prompt::{CommitRequest, Prompt};
use crate::session::report::{Commit, Outcome, Report};
use crate::session::setup::Project;

const KEPT_NOTES: usize = 1000;
const MAX_NAMED_FILES: usize = 20;

/// A turn that changed files.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnChange {
    pub goal: String,
    pub outcome: Outcome,
    /// See [`Report::evidence`].
    pub evidence: Vec<String>,
    /// The turn's id in the journal.
    pub run: String,
    pub changed_files: Vec<String>,
}

/// Where a commit's message comes from.
pub enum MessageSource<'a> {
    /// The turns' goals and outcomes.
    Goals,
    Given(&'a str),
    /// This function gets the diff, and returns a model's subject and body if it can. A person who is
    /// there sees the message first.
    Model(&'a dyn Fn(&str) -> Option<String>),
}

/// The commit that each run of the journal went into, oldest first.
#[derive(Default, Serialize, Deserialize)]
struct CommittedRuns {
    runs: VecDeque<(String, String)>,
}

impl TurnChange {
    /// The change of a turn that is to be committed, if the prompt asks for that and the change holds.
    pub(in crate::session) fn to_commit(prompt: &Prompt, report: &Report) -> Option<Self> {
        let holds = matches!(report.outcome, Outcome::Verified | Outcome::Applied)
            && !report.is_unfinished
            && prompt.requirement.is_none_or(|it| report.meets(it));
        Some(Self {
            goal: prompt.goal.clone(),
            outcome: report.outcome,
            evidence: report.evidence(),
            run: report
                .run
                .clone()
                .filter(|_| holds && prompt.commit.is_some())?,
            changed_files: report.changed_files.clone(),
        })
    }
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

    /// The files of `turns`, which are oldest first. Fails if the journal has lost one of them.
    pub(in crate::session) fn files_of(&self, turns: &[TurnChange]) -> Result<Vec<FileHistory>> {
        let (files, missing) =
            self.history_of(&Vec::from_iter(turns.iter().map(|it| it.run.clone())))?;
        let lost = turns
            .iter()
            .filter(|it| missing.contains(&it.run))
            .flat_map(|it| &it.changed_files);
        let git = self.git();
        // A file that git has as it is needs no journal.
        let is_dirty = |path: &&String| {
            let path = self.settings.workspace.root.join(path);
            let status = [
                "--literal-pathspecs",
                "status",
                "--porcelain",
                "--",
                &path.to_string_lossy(),
            ];
            !git.as_ref()
                .is_ok_and(|git| git.output(&status).is_ok_and(|it| it.is_empty()))
        };
        let lost = first_few(lost.filter(is_dirty), MAX_NAMED_FILES);
        ensure!(
            lost.is_empty(),
            "the journal no longer has the turns that changed {lost}. Commit those files yourself first."
        );
        Ok(files)
    }

    /// Makes one commit of what `turns` have left in `files`. Returns `None` if HEAD holds that already.
    pub(in crate::session) fn commit(
        &self,
        turns: &[TurnChange],
        files: &[FileHistory],
        source: MessageSource,
        new_branch: Option<&str>,
        commands: &RunAccess,
    ) -> Result<Option<Commit>> {
        let git = self.git()?;
        commit::check_ready(&git, new_branch)?;
        let Some(prepared) = PreparedCommit::new(&git, files, commands)? else {
            return Ok(None);
        };
        let has_part = |turn: &&TurnChange| {
            files
                .iter()
                .any(|it| it.runs.contains(&turn.run) && prepared.has(&it.path))
        };
        let included = Vec::from_iter(turns.iter().filter(has_part));
        let message = match source {
            MessageSource::Goals => message::compose(&included, None),
            MessageSource::Given(text) => message::given(text),
            MessageSource::Model(write) => {
                message::compose(&included, write(&prepared.diff()?).as_deref())
            }
        };
        let is_shown = matches!(source, MessageSource::Model(_));
        let message = self.masker().text(&message);
        let id = commands
            .gate()
            .commit(prepared, &message, new_branch, is_shown)?;
        if let Err(error) = note(&self.settings.folders, &self.settings.workspace, turns, &id) {
            commands
                .gate()
                .warn(format!("`undo` will not know of this commit: {error:#}"));
        }
        let subject = message.lines().next().unwrap_or_default().to_owned();
        Ok(Some(Commit {
            id,
            subject,
            branch: commit::current_branch(&git)?,
        }))
    }

    /// Commits the change of a turn that asked for it, and puts the result into its report.
    pub(in crate::session) fn commit_turn(
        &self,
        turn: TurnChange,
        request: &CommitRequest,
        report: &mut Report,
        commands: &RunAccess,
    ) {
        let (turns, branch) = ([turn], request.new_branch.as_deref());
        let commit = |files: Vec<FileHistory>| {
            self.commit(&turns, &files, MessageSource::Goals, branch, commands)
        };
        match self.files_of(&turns).and_then(commit) {
            Ok(Some(commit)) => report.commit = Some(commit),
            Ok(None) => {
                let note = "Not committed: HEAD holds the change already, git ignores it, or it is no longer in the files.";
                report.notes.push(note.to_owned().into());
            }
            Err(error) => {
                let text = format!("the change is in the files, but was not committed: {error:#}");
                (report.error, report.is_commit_missing) = (Some(self.masker().text(&text)), true);
                // The next run of this goal finishes a commit that a signal has cut short.
                report.was_cancelled |= commands.gate().cancel().is_set();
            }
        }
        if !(report.is_commit_missing && report.was_cancelled) {
            self.forget_pending_commit();
        }
    }

    fn git(&self) -> Result<Git> {
        Git::at(&self.settings.workspace.checkout)
    }
}

/// Looks up the commit that holds a run of the journal, if we made one.
pub fn commits_of_runs(
    folders: &Folders,
    workspace: &Workspace,
) -> impl Fn(&str) -> Option<String> + use<> {
    let committed: CommittedRuns = stored::load(&notes_file(folders, workspace))
        .ok()
        .flatten()
        .unwrap_or_default();
    move |run| {
        committed
            .runs
            .iter()
            .rfind(|(id, _)| id == run)
            .map(|(_, commit)| commit.clone())
    }
}

fn note(
    folders: &Folders,
    workspace: &Workspace,
    turns: &[TurnChange],
    commit: &str,
) -> Result<()> {
    let file = notes_file(folders, workspace);
    let mut committed: CommittedRuns = stored::load(&file)?.unwrap_or_default();
    committed.runs.extend(
        turns
            .iter()
            .map(|turn| (turn.run.clone(), commit.to_owned())),
    );
    committed
        .runs
        .drain(..committed.runs.len().saturating_sub(KEPT_NOTES));
    stored::save(&file, &committed)
}

fn notes_file(folders: &Folders, workspace: &Workspace) -> PathBuf {
    folders.of_checkout(workspace).join("commits.json")
}
