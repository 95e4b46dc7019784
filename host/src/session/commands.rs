//! The work of a conversation that has no goal: checks, a summary, a commit, an undo.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::history::commit::{MessageSource, TurnChange, commits_of_runs, message};
use super::history::transcript::PastChange;
use super::history::undo::{UndoDirection, UndoReport, undo};
use super::prompt::Prompt;
use super::report::{Outcome, Report};
use super::review::Review;
use super::rewind::{RewindPreview, Rewound};
use super::setup::Project;
use super::turn::conclusion::judge_earlier_turns;
use super::updates::Relay;
use super::worker::Worker;
use crate::base::escapes::reveal_line;
use crate::base::lock;
use crate::config::Mode;
use crate::contract::catalogue;
use crate::contract::chat::{Conversation, Message};
use crate::contract::model::Purpose;
use crate::edit::{self, Patch};
use crate::effects::secret_files::without_secret_diffs;
use crate::gate::{Consent, Gate, GivenConsent, Limits, ModelAccess, ShownPatch};
use crate::verify::CheckSummary;

/// The planner that summarises for those that cannot.
const SUMMARISING_PLANNER: &str = "agent";

/// The most of the goals, and of the diff, that a commit message is written from.
const MESSAGE_INPUT_BYTES: usize = 24 << 10;

pub enum SessionCommand {
    Undo(UndoDirection),
    /// Gives the conversation's changes that are in the files, as one patch.
    Diff,
    /// Runs the checks. The model hears of the results with the next prompt.
    Check,
    /// Turns the checks at the end of each turn on or off. `None` only tells which they are.
    SetChecks(Option<bool>),
    /// Gives the verdict on the changes that are not verified yet. The prompt has the flags' choices.
    Judge(Box<Prompt>),
    /// Commits the changes that are in the files and that no commit holds yet.
    Commit {
        new_branch: Option<String>,
        /// The message. Without one, the model writes it.
        message: Option<String>,
    },
    /// Has the model summarise the conversation, with the planner and the limits of this prompt.
    Compact(Box<Prompt>),
    /// Starts a new conversation in the same mode. The old one stays stored.
    Clear,
    /// Says what going back this many turns would do.
    PreviewRewind(usize),
    Rewind(usize),
    /// Gives the conversation's changes that are in the files, in hunks.
    Review,
    /// Takes the dropped hunks out of the files, and judges the rest with this prompt's choices.
    Drop(Review, Box<Prompt>),
    /// Lists what the person has allowed, after removing the entry with this number, if any.
    Permissions(Option<usize>),
    /// Asks the server which models it offers.
    Models,
}

/// The result of a command, masked.
pub enum CommandOutput {
    Text(String),
    Patch(ShownPatch),
    Checks(Vec<CheckSummary>),
    Undo(Box<UndoReport>),
    Verdict(Box<Report>),
    RewindPreview(RewindPreview),
    Rewound(Rewound),
    Review(Review),
    Models(Vec<catalogue::Model>),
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
            SessionCommand::Diff | SessionCommand::Review => {
                let changes = project.net_changes(&self.changing_runs())?;
                match command {
                    _ if changes.is_empty() => {
                        text("This conversation has no change in the files.")
                    }
                    SessionCommand::Review => CommandOutput::Review(Review::of(project, changes)),
                    _ => CommandOutput::Patch(project.shown(Patch::from_changes(changes))),
                }
            }
            SessionCommand::Drop(review, prompt) => {
                let is_any_left = self.drop_hunks(project, &review, relay)?;
                if is_any_left && !self.are_checks_off {
                    self.judge(project, *prompt, Mode::Write, relay)?
                } else {
                    text("Dropped. /undo brings it back.")
                }
            }
            SessionCommand::PreviewRewind(count) => {
                CommandOutput::RewindPreview(self.preview_rewind(project, count)?)
            }
            SessionCommand::Rewind(count) => CommandOutput::Rewound(self.rewind(project, count)?),
            SessionCommand::Permissions(removed) => {
                text(&project.masker().text(&self.permissions(removed)?))
            }
            SessionCommand::Models => CommandOutput::Models(project.offered_models(&relay.cancel)?),
            SessionCommand::Check => CommandOutput::Checks(self.check(project, relay)?),
            SessionCommand::SetChecks(are_on) => {
                self.are_checks_off = are_on.map_or(self.are_checks_off, |are_on| !are_on);
                text(if self.are_checks_off {
                    "The checks are off, so no turn is verified. `/checks now` judges all that has changed."
                } else {
                    "The checks run at the end of each turn that changes files."
                })
            }
            SessionCommand::Judge(prompt) => {
                self.judge(project, *prompt, self.state.mode(), relay)?
            }
            SessionCommand::Commit {
                new_branch,
                message,
            } => text(&self.commit(project, new_branch.as_deref(), message.as_deref(), relay)?),
            SessionCommand::Compact(prompt) => text(&self.compact(project, *prompt, relay)?),
            SessionCommand::Clear => {
                self.end_conversation();
                self.consents = project.consents();
                text("This is a new conversation. The files are as they were.")
            }
        })
    }

    fn permissions(&self, removed: Option<usize>) -> Result<String> {
        if let Some(number) = removed {
            let all = self.consents.list()?;
            let (unwanted, _) = (all.get(number.wrapping_sub(1)))
                .with_context(|| format!("there is no rule {number}. /permissions lists them."))?;
            self.consents.remove(unwanted)?;
        }
        let line = |(number, (given, is_kept)): (usize, (GivenConsent, bool))| {
            let what = match given.consent {
                Consent::Text(text) => format!("`{}`", reveal_line(&text)),
                other => other.to_string(),
            };
            format!(
                "{number}. {what}, in this {}\n",
                if is_kept {
                    "repository"
                } else {
                    "conversation"
                }
            )
        };
        Ok(
            match String::from_iter((1..).zip(self.consents.list()?).map(line)) {
                lines if lines.is_empty() => {
                    "No answer of yours allows anything without a question.".to_owned()
                }
                lines => format!(
                    "Allowed without a question:\n{lines}/permissions remove N removes one."
                ),
            },
        )
    }

    pub(super) fn changing_runs(&self) -> Vec<String> {
        self.changing_turns()
            .into_iter()
            .map(|turn| turn.run)
            .collect()
    }

    /// The turns that changed files, oldest first.
    fn changing_turns(&self) -> Vec<TurnChange> {
        let changes = lock(&self.state.transcript).changes().into_iter();
        // A turn without an outcome changed files only through its checks.
        let turn = |past: PastChange| {
            Some(TurnChange {
                goal: past.prompt,
                outcome: past.outcome?,
                evidence: past.evidence,
                run: past.run,
                changed_files: past.files,
            })
        };
        changes.filter_map(turn).collect()
    }

    fn commit(
        &self,
        project: &Project,
        new_branch: Option<&str>,
        message: Option<&str>,
        relay: &Arc<Relay>,
    ) -> Result<String> {
        ensure!(
            self.state.mode() != Mode::ReadOnly,
            "read-only mode makes no commit. Choose another mode first."
        );
        let commit_of = commits_of_runs(&project.settings.folders, &project.settings.workspace);
        let mut turns = self.changing_turns();
        turns.retain(|turn| commit_of(&turn.run).is_none());
        let files = project.files_of(&turns).context("nothing was committed")?;
        turns.retain(|turn| files.iter().any(|file| file.runs.contains(&turn.run)));
        let last = (turns.last()).context("this conversation has no change left to commit.")?;
        ensure!(
            matches!(last.outcome, Outcome::Verified | Outcome::Applied),
            "nothing was committed, since the last change ended as {}. Have it fixed, or /undo it.",
            last.outcome
        );
        let access = project.access(Mode::Write, relay.clone(), relay.cancel.clone());
        let write = |diff: &str| self.write_message(project, &access.gate, &turns, diff);
        let source = message.map_or(MessageSource::Model(&write), MessageSource::Given);
        let commit = project.commit(&turns, &files, source, new_branch, &access.commands);
        Ok(match commit.context("nothing was committed")? {
            Some(commit) => format!("Committed {commit}: {}", commit.subject),
            None => "HEAD holds these changes already, or git ignores them.".to_owned(),
        })
    }

    /// Returns `None` if the model cannot be asked. The gate has then said why.
    fn write_message(
        &self,
        project: &Project,
        gate: &Arc<Gate>,
        turns: &[TurnChange],
        diff: &str,
    ) -> Option<String> {
        let diff = gate.redactor().mask(&without_secret_diffs(diff));
        let goals: String = turns
            .iter()
            .flat_map(|turn| [&turn.goal[..], "\n"])
            .collect();
        let [goals, diff] =
            [&goals, &diff].map(|text| &text[..text.floor_char_boundary(MESSAGE_INPUT_BYTES)]);
        let conversation = Conversation {
            system: message::PROMPT.to_owned(),
            messages: vec![Message::User(format!(
                "# Request\n\n{goals}\n# Diff\n\n{diff}"
            ))],
            tools: Vec::new(),
        };
        let limits = Limits {
            requests: Some(1),
            tokens: None,
            cost: None,
        };
        let context = lock(&self.state.transcript).model_context(false);
        let mut model = ModelAccess::new(
            Arc::clone(gate),
            project.model(gate, context).ok()??,
            limits,
            Arc::default(),
        );
        let reply = model.complete(Purpose::Explain, conversation);
        lock(&self.state.transcript).add_usage(model.usage());
        Some(edit::without_thinking(&reply.ok()?.turn.text))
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

    pub(super) fn judge(
        &self,
        project: &Project,
        mut prompt: Prompt,
        mode: Mode,
        relay: &Arc<Relay>,
    ) -> Result<CommandOutput> {
        lock(&self.state.transcript).note_undos(|| project.past_runs());
        prompt.goal = lock(&self.state.transcript)
            .last_prompts(self.policy.recalled_prompts)
            .join("\n");
        let mut turn = self.new_turn(project, prompt, mode, relay);
        self.continue_from_last_turn(project, &mut turn);
        if turn.unverified_runs.is_empty() || !mode.writes() {
            self.keep_results(&mut turn);
            return Ok(CommandOutput::Checks(self.check(project, relay)?));
        }
        project.require_safety()?;
        turn.writing.begin("run the checks")?;
        turn.checks.prepare_for(&[], false);
        let report = turn
            .select_checks()
            .map(|()| judge_earlier_turns(&mut turn));
        self.keep_results(&mut turn);
        let report = project
            .masker()
            .masked(turn.writing.end("checked").and(report)?);
        ensure!(!relay.cancel.is_set(), "interrupted.");
        lock(&self.state.transcript).add_verdict(&report);
        Ok(CommandOutput::Verdict(Box::new(report)))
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
