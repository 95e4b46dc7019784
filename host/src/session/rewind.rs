//! Goes back some turns: the files, what commands changed and the conversation, together.

use anyhow::{Result, ensure};

use super::history::commit::commits_of_runs;
use super::history::transcript::PastTurn;
use super::history::undo::UndoDirection;
use super::setup::Project;
use super::worker::Worker;
use crate::base::{counted, lock};
use crate::edit::Patch;
use crate::effects::tree::become_writer;
use crate::effects::tree::journal::{Restored, RunState};
use crate::gate::ShownPatch;

/// What a rewind would do.
pub struct RewindPreview {
    pub turns: Vec<PastTurn>,
    /// From the files as they are to the files as they would be.
    pub patch: Option<ShownPatch>,
    /// What else is restored, such as ignored files.
    pub other_files: Vec<String>,
    /// The number of turns whose changes the journal no longer has.
    pub forgotten: usize,
}

pub struct Rewound {
    /// The message of the oldest turn that was taken back, masked.
    pub prompt: String,
    /// The id of a conversation that still has those turns.
    pub copy: Option<String>,
    pub restored: Vec<Restored>,
    /// The commits of ours that still hold changes of those turns.
    pub commits: Vec<String>,
}

impl Worker {
    pub(super) fn preview_rewind(&self, project: &Project, count: usize) -> Result<RewindPreview> {
        let turns = self.last_turns(count)?;
        let (runs, journal) = (runs_of(&turns), project.past_runs());
        let mut changes = project.net_changes(&runs)?;
        for change in &mut changes {
            std::mem::swap(&mut change.before, &mut change.after);
        }
        let known = Vec::from_iter(journal.iter().filter(|run| runs.contains(&run.id)));
        let in_place = known.iter().filter(|run| run.state != RunState::Undone);
        let mut other_files = Vec::from_iter(in_place.flat_map(|run| run.files.clone()));
        let workspace = &project.settings.workspace;
        let is_shown = |path: &String| {
            let mut located = changes
                .iter()
                .filter_map(|it| workspace.locate(&it.path.as_str().into()));
            located.any(|shown| shown.as_str() == path)
        };
        other_files.retain(|path| !is_shown(path));
        other_files.sort();
        other_files.dedup();
        Ok(RewindPreview {
            turns,
            patch: (!changes.is_empty()).then(|| project.shown(Patch::from_changes(changes))),
            other_files: project.masker().masked(other_files),
            forgotten: runs.len() - known.len(),
        })
    }

    /// If a file cannot be written, the conversation stays, and the model hears what was undone.
    pub(super) fn rewind(&self, project: &Project, count: usize) -> Result<Rewound> {
        let turns = self.last_turns(count)?;
        let (mut runs, journal) = (runs_of(&turns), project.past_runs());
        runs.retain(|id| journal.iter().any(|run| run.id == *id));
        let (folders, workspace) = (&project.settings.folders, &project.settings.workspace);
        let mut restored = Vec::new();
        if !runs.is_empty() {
            let (writer, recovered) = become_writer(
                &folders.of_checkout(workspace),
                &workspace.checkout,
                "rewind",
            )?;
            restored.extend(recovered);
            for run in runs.iter().rev() {
                if let Some(plan) = writer.plan_run(UndoDirection::Undo, run)? {
                    restored.push(writer.carry_out(plan)?);
                }
            }
        }
        let commit_of = commits_of_runs(folders, workspace);
        let mut commits = Vec::from_iter(runs.iter().filter_map(|run| commit_of(run)));
        commits.dedup();
        Ok(Rewound {
            copy: lock(&self.state.transcript).rewind_to(&turns[0])?,
            prompt: turns[0].prompt.clone(),
            restored,
            commits,
        })
    }

    fn last_turns(&self, count: usize) -> Result<Vec<PastTurn>> {
        let mut turns = lock(&self.state.transcript).turns();
        ensure!(
            (1..=turns.len()).contains(&count),
            "this conversation has {}. /rewind lists them.",
            counted(turns.len(), "turn")
        );
        Ok(turns.split_off(turns.len() - count))
    }
}

fn runs_of(turns: &[PastTurn]) -> Vec<String> {
    turns.iter().filter_map(|turn| turn.run.clone()).collect()
}
