//! The work of a conversation that has no goal: checks, a summary, a commit, an undo.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::history::commit::{TurnChange, commit_of_run};
use super::history::undo::{UndoDirection, UndoReport, undo};
use super::prompt::Prompt;
use super::report::Outcome;
use super::setup::Project;
use super::updates::Relay;
use super::worker::Worker;
use crate::base::lock;
use crate::config::Mode;
use crate::edit::{Change, Patch};
use crate::gate::ShownPatch;
use crate::verify::CheckSummary;

/// The planner that summarises for those that cannot.
const SUMMARISING_PLANNER: &str = "agent";

pub enum SessionCommand {
    Undo(UndoDirection),
    /// Gives the conversation's changes that are in the files, as one patch.
    Diff,
    /// Runs the checks. The model hears of the results with the next prompt.
    Check,
    /// Commits the changes that are in the files and that no commit holds yet.
    Commit {
        new_branch: Option<String>,
    },
    /// Has the model summarise the conversation, with the planner and the limits of this prompt.
    Compact(Box<Prompt>),
    /// Starts a new conversation in the same mode. The old one stays stored.
    Clear,
}

/// The result of a command, masked.
pub enum CommandOutput {
    Text(String),
    Patch(ShownPatch),
    Checks(Vec<CheckSummary>),
    Undo(Box<UndoReport>),
}

impl Worker {
    pub fn command(
        &mut self,
        command: SessionCommand,
        relay: &Arc<Relay>,
    ) -> Result<CommandOutput> {
        let project = &self.state.project();
        let text = |text: &str| CommandOutput::Text(text.to_owned());
        Ok(match command {
            SessionCommand::Undo(direction) => {
                let (folders, workspace) = (&project.settings.folders, &project.settings.workspace);
                let report = undo(folders, workspace, direction, |it| relay.confirm_undo(it))?;
                CommandOutput::Undo(Box::new(report))
            }
            SessionCommand::Diff => self.net_patch(project)?.map_or_else(
                || text("This conversation has no change in the files."),
                CommandOutput::Patch,
            ),
            SessionCommand::Check => CommandOutput::Checks(self.check(project, relay)?),
            SessionCommand::Commit { new_branch } => {
                text(&self.commit(project, new_branch.as_deref(), relay)?)
            }
            SessionCommand::Compact(prompt) => text(&self.compact(project, *prompt, relay)?),
            SessionCommand::Clear => {
                lock(&self.state.transcript).start_anew();
                self.consents = Arc::default();
                text("This is a new conversation. The files are as they were.")
            }
        })
    }

    /// The turns whose changes are in the files, oldest first, as the journal has them.
    fn changes_in_place(&self, project: &Project) -> Result<Vec<TurnChange>> {
        let changes = lock(&self.state.transcript).changes();
        let mut works = Vec::new();
        for past in changes {
            // A turn without an outcome changed files only through its checks.
            let Some(outcome) = past.outcome else {
                continue;
            };
            let patch = project.patch_of_run(&past.run)?;
            works.extend((!patch.changes.is_empty()).then(|| TurnChange {
                goal: past.prompt,
                outcome,
                evidence: past.evidence,
                run: Some(past.run),
                patch: Some(shown(project, patch)),
                changed_files: past.files,
            }));
        }
        Ok(works)
    }

    fn commit(
        &self,
        project: &Project,
        new_branch: Option<&str>,
        relay: &Arc<Relay>,
    ) -> Result<String> {
        ensure!(
            self.state.mode() != Mode::ReadOnly,
            "read-only mode makes no commit. Choose another mode first."
        );
        let (folders, workspace) = (&project.settings.folders, &project.settings.workspace);
        let is_committed = |run: &String| commit_of_run(folders, workspace, run).is_some();
        let mut works = self.changes_in_place(project)?;
        works.retain(|work| !work.run.as_ref().is_some_and(is_committed));
        let last = (works.last()).context("this conversation has no change left to commit.")?;
        ensure!(
            matches!(last.outcome, Outcome::Verified | Outcome::Applied),
            "nothing was committed, since the last change ended as {}. Have it fixed, or /undo it.",
            last.outcome
        );
        project.check_commit(new_branch).context("cannot commit")?;
        let gate = project.gate(Mode::Write, relay.clone(), relay.cancel.clone());
        Ok(match project.commit(&works, new_branch, &gate)? {
            Some(commit) => format!("Committed {commit}."),
            None => "HEAD holds these changes already, or git ignores them.".to_owned(),
        })
    }

    fn net_patch(&self, project: &Project) -> Result<Option<ShownPatch>> {
        let (mut net, mut places) = (Vec::<Change>::new(), HashMap::new());
        let works = self.changes_in_place(project)?;
        for patch in works.into_iter().flat_map(|work| work.patch) {
            for change in &patch.unmasked().changes {
                let place = *places.entry(change.path.clone()).or_insert(net.len());
                match net.get_mut(place) {
                    Some(earlier) => earlier.after.clone_from(&change.after),
                    None => net.push(change.clone()),
                }
            }
        }
        net.retain(|change| change.before != change.after);
        Ok((!net.is_empty()).then(|| shown(project, Patch::from_changes(net))))
    }

    /// The turn is read-only, so a planner that takes it for an ordinary one can change nothing.
    fn compact(&self, project: &Project, mut prompt: Prompt, relay: &Arc<Relay>) -> Result<String> {
        let planner_of =
            |it: &Prompt| project.planner(it.planner.as_deref(), self.policy.default_planner);
        if !planner_of(&prompt)?.keeps_transcript() {
            prompt.planner = Some(SUMMARISING_PLANNER.to_owned());
        }
        let chosen = planner_of(&prompt)?;
        let name = &chosen.manifest().name;
        let refusal =
            format!("the planner {name} does not shorten conversations. /clear starts a new one.");
        ensure!(chosen.keeps_transcript(), refusal);
        let (start, before) = {
            let transcript = lock(&self.state.transcript);
            (transcript.head(), transcript.size())
        };
        ensure!(before > 0, "nothing has been said yet.");

        prompt.goal.clear();
        let mut turn = self.new_turn(project, prompt, Mode::ReadOnly, relay);
        turn.is_summary = true;
        let report = self.run(project, turn);
        let mut transcript = lock(&self.state.transcript);
        let is_summarised = transcript.end_summary(start, report.usage);
        match report.error {
            Some(error) if !is_summarised => bail!(error),
            _ => ensure!(is_summarised, refusal),
        }
        let [before, after] = [before, transcript.size()].map(|size| size.div_ceil(1000));
        Ok(format!(
            "The conversation went from {before} kB to {after} kB."
        ))
    }

    fn check(&self, project: &Project, relay: &Arc<Relay>) -> Result<Vec<CheckSummary>> {
        let mode = self.state.mode();
        ensure!(
            mode != Mode::ReadOnly,
            "read-only mode runs no command. Choose another mode first."
        );
        project.require_safety()?;
        let mut access = project.access(mode, relay.clone(), relay.cancel.clone());
        let goals = lock(&self.state.transcript).last_prompts(self.policy.recalled_prompts);
        access.writing.begin("run the checks")?;
        let selected = access.checks.select(&goals.join("\n"));
        if selected.is_ok() {
            access.checks.run();
        }
        access.writing.end("checked").and(selected)?;
        let checks = project.masker().masked(access.checks.summaries());
        if !relay.cancel.is_set() {
            ensure!(
                !checks.is_empty(),
                "no check was found. Name one in project.validationCommands."
            );
            let lines: Vec<_> = checks.iter().map(ToString::to_string).collect();
            let notice = format!("The user ran the checks.\n{}", lines.join("\n"));
            lock(&self.state.transcript).add_notice(&notice);
        }
        Ok(checks)
    }
}

fn shown(project: &Project, patch: Patch) -> ShownPatch {
    project.masker().masked(ShownPatch::of(&Arc::new(patch)))
}
