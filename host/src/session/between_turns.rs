//! What a front end does with a conversation between its turns.

use std::collections::HashMap;
use std::sync::{Arc, MutexGuard};

use anyhow::{Context, Result, bail, ensure};

use super::history::commit::{Work, commit_of_run};
use super::history::transcript::{ConversationInfo, Transcript};
use super::prompt::Prompt;
use super::report::Outcome;
use super::setup::NO_MODEL;
use super::talk::Talk;
use super::worker::Session;
use crate::base::{Cancel, lock};
use crate::config::{Mode, ModelChoice};
use crate::edit::{Change, Patch};
use crate::gate::{Frontend, ShownPatch};
use crate::verify::CheckSummary;

impl Session {
    /// That of the conversation's next turn, whatever its prompt says. It starts as the config's.
    pub fn mode(&self) -> Mode {
        self.talk.mode
    }

    /// Makes `prompt` one of the conversation, whose default planner is `agent`.
    pub fn in_conversation(&self, prompt: Prompt) -> Result<Prompt> {
        let configured = self.setup.settings.config.planner.clone();
        let planner = (prompt.planner.clone().or(configured)).unwrap_or_else(|| "agent".to_owned());
        self.setup.planner(Some(&planner))?;
        Ok(Prompt {
            is_conversation: true,
            attempts: 1,
            planner: Some(planner),
            ..prompt
        })
    }

    pub fn set_mode(&mut self, mode: Mode) {
        self.talk.mode = mode;
    }

    /// A choice that cannot be used changes nothing.
    pub fn set_model(&mut self, choice: ModelChoice) -> Result<()> {
        let before = std::mem::replace(&mut self.setup.options.model, choice);
        let checked = (self.setup.chosen_model()).and_then(|it| it.map(drop).context(NO_MODEL));
        if checked.is_err() {
            self.setup.options.model = before;
        }
        checked
    }

    pub fn transcript(&self) -> MutexGuard<'_, Transcript> {
        lock(&self.talk.transcript)
    }

    /// Those of this workspace, the latest first.
    pub fn stored_conversations(&self) -> Vec<ConversationInfo> {
        self.store.list()
    }

    /// Goes on with a stored conversation. What was allowed in it is asked for again.
    pub fn resume(&mut self, id: &str) -> Result<()> {
        let redactor = Arc::clone(&self.setup.redactor);
        let transcript = Transcript::open(self.store.clone(), id, redactor)?;
        self.talk = Talk::new(self.talk.mode, transcript);
        Ok(())
    }

    /// Starts a new conversation in the same mode. The old one stays stored.
    pub fn start_anew(&mut self) {
        let transcript = Transcript::new(self.store.clone(), Arc::clone(&self.setup.redactor));
        self.talk = Talk::new(self.talk.mode, transcript);
    }

    /// The turns whose changes are in the files, oldest first, from the journal.
    fn changes_in_place(&self) -> Result<Vec<Work>> {
        let (tree, transcript) = (lock(&self.tree), self.transcript());
        let mut works = Vec::new();
        for past in transcript.changes() {
            // Without an outcome, only a check changed files.
            let Some(outcome) = &past.outcome else {
                continue;
            };
            let patch = tree.patch_of(&past.run)?;
            works.extend((!patch.changes.is_empty()).then(|| Work {
                goal: past.prompt.clone(),
                outcome: outcome.clone(),
                evidence: past.evidence.clone(),
                run: Some(past.run.clone()),
                patch: Some(self.shown(patch)),
                changed_files: past.files.clone(),
            }));
        }
        Ok(works)
    }

    /// Commits the conversation's changes that are in place and that no commit holds yet, and
    /// says what came of it.
    pub fn commit_changes(
        &self,
        new_branch: Option<&str>,
        frontend: Arc<dyn Frontend>,
    ) -> Result<String> {
        ensure!(
            self.mode() != Mode::ReadOnly,
            "read-only mode makes no commit. Choose another mode first."
        );
        let (folders, workspace) = (&self.setup.settings.folders, &self.setup.settings.workspace);
        let is_committed = |run: &String| commit_of_run(folders, workspace, run).is_some();
        let mut works = self.changes_in_place()?;
        works.retain(|work| !work.run.as_ref().is_some_and(is_committed));
        let last = (works.last()).context("this conversation has no change left to commit.")?;
        ensure!(
            [Outcome::Verified, Outcome::Applied]
                .iter()
                .any(|it| it.to_string() == last.outcome),
            "nothing was committed, since the last change ended as {}. Have it mended, or /undo it.",
            last.outcome
        );
        self.check_commit(new_branch).context("cannot commit")?;
        Ok(match self.commit(&works, new_branch, frontend)? {
            Some(commit) => format!("Committed {commit}."),
            None => "HEAD holds these changes already, or git ignores them.".to_owned(),
        })
    }

    /// All of [`Self::changes_in_place`] as one patch.
    pub fn net_patch(&self) -> Result<Option<ShownPatch>> {
        let mut net: Vec<Change> = Vec::new();
        let mut places = HashMap::new();
        for patch in self
            .changes_in_place()?
            .into_iter()
            .flat_map(|work| work.patch)
        {
            for change in &patch.unmasked().changes {
                let place = *places.entry(change.path.clone()).or_insert(net.len());
                match net.get_mut(place) {
                    Some(earlier) => earlier.after.clone_from(&change.after),
                    None => net.push(change.clone()),
                }
            }
        }
        net.retain(|change| change.before != change.after);
        Ok((!net.is_empty()).then(|| self.shown(Patch::from_changes(net))))
    }

    /// Has the model summarise the conversation, and says how much shorter that is.
    pub fn compact(
        &mut self,
        template: &Prompt,
        frontend: Arc<dyn Frontend>,
        cancel: Cancel,
    ) -> Result<String> {
        let before = self.transcript().size();
        ensure!(before > 0, "nothing has been said yet.");
        let prompt = Prompt {
            goal: String::new(),
            wants_summary: true,
            ..template.clone()
        };
        if let Some(error) = self.turn(prompt, frontend, cancel).error {
            bail!(error);
        }
        let [before, after] = [before, self.transcript().size()].map(|size| size.div_ceil(1000));
        Ok(format!(
            "The conversation went from {before} kB to {after} kB."
        ))
    }

    fn shown(&self, patch: Patch) -> ShownPatch {
        self.setup.masker().masked(ShownPatch::of(&Arc::new(patch)))
    }

    /// Runs the checks with no model, which hears of the results with the next prompt.
    pub fn check(
        &mut self,
        frontend: Arc<dyn Frontend>,
        cancel: Cancel,
    ) -> Result<Vec<CheckSummary>> {
        ensure!(
            self.mode() != Mode::ReadOnly,
            "read-only mode runs no command. Choose another mode first."
        );
        self.setup.require_safety()?;
        let mut access = self.access(self.talk.mode, frontend, cancel);
        access.writing.begin("run the checks")?;
        let selected = access.checks.select(&self.talk.recent_prompts().join("\n"));
        if selected.is_ok() {
            access.checks.run();
        }
        access.writing.end("checked").and(selected)?;
        let checks = access.gate.masker().masked(access.checks.summaries());
        if !access.gate.cancel().is_set() {
            ensure!(
                !checks.is_empty(),
                "no check was found. Name one in project.validationCommands."
            );
            let lines: Vec<_> = checks.iter().map(ToString::to_string).collect();
            let news = format!("The user ran the checks.\n{}", lines.join("\n"));
            self.transcript().tell(&news);
        }
        Ok(checks)
    }
}
