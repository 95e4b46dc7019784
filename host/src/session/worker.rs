//! The thread of one session, which carries out its turns one after another.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, bail};

use super::history::commit::TurnChange;
use super::history::transcript::PlannerStart;
use super::memory::Memory;
use super::prompt::{PatchSource, Prompt};
use super::report::{Report, Unverified};
use super::services::planner::Planning;
use super::services::task::{default_requests, task};
use super::services::tool_hooks::ToolHooks;
use super::services::tools::UserTools;
use super::services::transcript::TurnTranscript;
use super::setup::planner::Planner;
use super::setup::{NO_MODEL, Project};
use super::state::SharedState;
use super::sub_agents::{self, SubAgents};
use super::tools::Catalogue;
use super::turn::conclusion::conclude;
use super::turn::continuing::until_accepted;
use super::turn::facts::PendingStatus;
use super::turn::if_failing::NOTHING_TO_DO;
use super::turn::policy::TurnPolicy;
use super::turn::{Turn, attempts};
use super::updates::Relay;
use crate::base::lock;
use crate::config::{McpServer, Mode};
use crate::contract::chat::Message;
use crate::effects::guidance::commands::Piece;
use crate::gate::{Consents, Jobs, ModelAccess};
use crate::plugin::PlannerContext;
use crate::verify::EarlierResults;

/// The planner for a custom command, whose text usually counts on tools.
const COMMAND_PLANNER: &str = "agent";

pub struct Worker {
    pub state: Arc<SharedState>,
    pub policy: TurnPolicy,
    pub consents: Arc<Consents>,
    pub servers: Vec<McpServer>,
    /// Whether the person has turned the checks off.
    pub are_checks_off: bool,
    memory: Arc<Memory>,
    /// The checks' results on the files as the last turn left them.
    results: Mutex<Option<EarlierResults>>,
    /// The user's tools and their servers, once a planner has asked for them.
    pub catalogue: Arc<Mutex<Option<Catalogue>>>,
}

impl Worker {
    pub fn new(state: Arc<SharedState>, policy: TurnPolicy, servers: Vec<McpServer>) -> Self {
        let project = state.project();
        Self {
            memory: new_memory(
                &state,
                project.options.kept_jobs.clone().unwrap_or_default(),
            ),
            consents: project.consents(),
            state,
            policy,
            servers,
            are_checks_off: false,
            results: Mutex::default(),
            catalogue: Arc::default(),
        }
    }

    /// Carries out one turn, stores it, and commits its change if the prompt asks for that.
    pub fn prompt(&mut self, prompt: Prompt, relay: &Arc<Relay>) -> Report {
        let project = self.state.project();
        let mut turn = self.new_turn(&project, prompt, self.state.mode(), relay);
        if let Err(error) = self.expand_server_prompt(&project, &mut turn) {
            return project
                .masker()
                .masked(conclude(&mut turn, Err(format!("{error:#}"))));
        }
        let prompt = turn.prompt.clone();
        let (gate, commands) = (Arc::clone(&turn.gate), turn.commands.clone());
        let request = prompt
            .commit
            .as_ref()
            .filter(|_| self.state.mode().writes());
        if let Some(request) = request
            && let Some((change, mut report)) = project.pending_commit(&prompt.goal)
        {
            project.commit_turn(change, request, &mut report, &commands);
            return report;
        }
        {
            let mut transcript = lock(&self.state.transcript);
            turn.earlier_goals = match &prompt.source {
                PatchSource::Proposal { earlier_goals, .. } => earlier_goals.clone(),
                _ => transcript.last_prompts(self.policy.recalled_prompts),
            };
            transcript.note_undos(|| project.past_runs());
            gate.set_turn(transcript.begin_turn(&prompt.goal));
            let extras = std::mem::take(&mut turn.prompt.extras);
            turn.prompt.extras.attachments = transcript.attach(extras);
        }
        let start = lock(&self.state.transcript).head();
        turn.are_checks_off = self.are_checks_off;
        self.continue_from_last_turn(&project, &mut turn);
        let earlier_goals = turn.earlier_goals.clone();
        let mut report = self.run(&project, turn);

        let (id, failure) = {
            let mut transcript = lock(&self.state.transcript);
            // A vendor goes on refusing while the refused words are in the conversation.
            if report.was_declined {
                transcript.set_head(start);
            }
            transcript.end_turn(&report, &relay.unfinished_reply());
            (transcript.id().to_owned(), transcript.take_failure())
        };
        if let Some(error) = failure {
            gate.warn(format!(
                "this conversation cannot be resumed from here on: {error:#}"
            ));
        }
        let goal = project.masker().text(&prompt.goal);
        if let Err(error) = project
            .proposals()
            .update(&goal, &earlier_goals, id, &report)
        {
            gate.warn(format!("`apply` will not know of this run: {error:#}"));
        }
        if let Some((change, request)) = TurnChange::to_commit(&prompt, &report).zip(request) {
            project.commit_turn(change, request, &mut report, &commands);
        }
        report
    }

    /// Ends the jobs, unless they are to be kept, and lets another process have the conversation.
    pub fn end_conversation(&mut self) {
        self.memory = new_memory(&self.state, Arc::default());
        self.state.project().record_jobs_between_turns();
        lock(&self.state.transcript).start_anew();
    }

    pub fn continue_from_last_turn(&self, project: &Project, turn: &mut Turn) {
        let Unverified {
            mut runs,
            ignored_edits,
        } = lock(&self.state.transcript).unverified();
        turn.checks
            .carry(project.uncommitted_changes(&mut runs, &turn.commands.tree_access()));
        (turn.unverified_runs, turn.checks.ignored_edits) = (runs, ignored_edits);
        if let Some(results) = lock(&self.results).take() {
            turn.checks.remember(results);
        }
    }

    pub fn keep_results(&self, turn: &mut Turn) {
        if let Some(results) = turn.checks.take_results() {
            *lock(&self.results) = Some(results);
        }
    }

    pub fn new_turn(
        &self,
        project: &Project,
        prompt: Prompt,
        mode: Mode,
        relay: &Arc<Relay>,
    ) -> Turn {
        let may_switch = self.policy.offers_mode_switch && mode == Mode::Propose;
        let gate = (project.gate(mode, relay.clone(), relay.cancel.clone()))
            .with_consents(
                self.policy
                    .offers_always
                    .then(|| Arc::clone(&self.consents)),
            )
            .with_mode_switch(may_switch.then(|| project.mode_switch(Mode::Autonomous)));
        let mut turn = Turn::new(
            project.access_through(gate),
            Arc::clone(&project.settings),
            prompt,
            self.policy,
        );
        turn.memory = Arc::clone(&self.memory);
        lock(&self.state.transcript)
            .id()
            .clone_into(&mut turn.conversation_id);
        turn
    }

    /// Lets the planner or the supplied patch act, and concludes the turn. The report is masked.
    pub fn run(&self, project: &Project, turn: Turn) -> Report {
        let (began, turn) = (Instant::now(), Arc::new(Mutex::new(turn)));
        let answer = self
            .act(project, &turn)
            .map_err(|error| format!("{error:#}"));
        let mut turn = lock(&turn);
        turn.note_job_writes(true);
        let mut report = conclude(&mut turn, answer);
        if !self.policy.is_interactive && project.options.kept_jobs.is_none() {
            turn.stop_jobs();
        }
        self.keep_results(&mut turn);
        (report.was_green, report.run) = (turn.was_green, turn.writing.run_id());
        let mut report = project.masker().masked(report);
        if let Some(change) = TurnChange::to_commit(&turn.prompt, &report) {
            let change = TurnChange {
                goal: project.masker().text(&change.goal),
                ..change
            };
            // Without the note, a kill before the commit only goes unnoticed.
            let _ = project.note_pending_commit(change, report.proof);
        }
        report.run = (turn.writing.end(&report.outcome.to_string())).unwrap_or_else(|error| {
            report.fail(project.masker().text(&format!("{error:#}")));
            None
        });
        report.duration = began.elapsed();
        report
    }

    /// Returns the planner's answer.
    pub fn act(&self, project: &Project, turn: &Arc<Mutex<Turn>>) -> Result<String> {
        project.require_safety()?;
        let (prompt, mode) = {
            let turn = lock(turn);
            (turn.prompt.clone(), turn.mode)
        };
        let pieces = (prompt.supplied(mode).is_none() && !project.is_copy())
            .then(|| lock(turn).expand_command())
            .flatten();
        {
            let turn = &mut lock(turn);
            turn.writing.begin(&turn.prompt.goal)?;
            if pieces.is_some() && project.settings.config.planner.is_none() {
                turn.prompt
                    .planner
                    .get_or_insert_with(|| COMMAND_PLANNER.to_owned());
            }
        }
        if let Some(supplied) = prompt.supplied(mode) {
            let mut turn = lock(turn);
            turn.select_checks()?;
            if turn.has_nothing_to_do()? {
                return Ok(NOTHING_TO_DO.to_owned());
            }
            turn.use_supplied(supplied);
            return Ok(String::new());
        }
        let planner = project.planner(
            lock(turn).prompt.planner.as_deref(),
            self.policy.default_planner,
        )?;
        self.plan(project, turn, (&prompt.goal, pieces), &planner)
    }

    /// Runs the hooks that come before the model, and the commands in a custom command's text.
    fn prepare(&self, turn: &mut Turn, typed: &str, pieces: Option<Vec<Piece>>) -> Result<()> {
        if !self.memory.has_started.load(Ordering::Relaxed) {
            let is_resumed = lock(&self.state.transcript).size() > 0;
            let added = turn.start_session(is_resumed)?;
            turn.prompt.extras.attachments.extend(added);
        }
        // A refused message leaves the conversation, as one that a vendor refuses does.
        let added = turn
            .submit_prompt(typed)
            .inspect_err(|_| turn.failures.was_declined = !turn.gate.cancel().is_set())?;
        turn.prompt.extras.attachments.extend(added);
        self.memory.has_started.store(true, Ordering::Relaxed);
        pieces
            .into_iter()
            .for_each(|pieces| turn.run_pieces(pieces));
        Ok(())
    }

    fn plan(
        &self,
        project: &Project,
        turn: &Arc<Mutex<Turn>>,
        (typed, pieces): (&str, Option<Vec<Piece>>),
        planner: &Arc<dyn Planner>,
    ) -> Result<String> {
        let gate = Arc::clone(&lock(turn).gate);
        lock(turn).planner = Some(Arc::clone(planner));
        if planner.has_powers() {
            lock(turn).status = Some(PendingStatus::of(&project.settings.workspace.root));
        }
        let profiles = project.while_loading(&**planner, || lock(turn).detect())?;
        if lock(turn).has_nothing_to_do()? {
            return Ok(NOTHING_TO_DO.to_owned());
        }
        let context = lock(&self.state.transcript).model_context(self.policy.is_interactive);
        let Some(model) = project.model(&gate, context)? else {
            lock(turn).checks.run();
            bail!(NO_MODEL);
        };
        if !project.is_copy() && !lock(turn).is_summary {
            self.prepare(&mut lock(turn), typed, pieces)?;
        }
        let prompt = &lock(turn).prompt.clone();
        if prompt.attempts > 1 && prompt.jobs > 1 {
            return self.attempt_in_parallel(project, turn, prompt);
        }
        let start = PlannerStart {
            planner: planner.manifest().name.clone(),
            mode: lock(turn).mode,
            is_interactive: self.policy.is_interactive,
        };
        let (history, previous_mode) = {
            let mut transcript = lock(&self.state.transcript);
            transcript.set_model(format!(
                "{}/{}",
                model.settings.provider, model.settings.model
            ));
            (
                transcript.plain_messages(),
                transcript.previous_mode(&start),
            )
        };
        let requests = default_requests(&**planner).saturating_mul(prompt.attempts);
        let budget = if self.policy.shares_budget {
            Arc::clone(&project.options.budget)
        } else {
            Arc::default()
        };
        let model = ModelAccess::new(
            Arc::clone(&gate),
            model,
            prompt.limits.or_requests(requests),
            budget,
        );
        let model = Arc::new(Mutex::new(model));
        // `earlier` holds the goals and the answers of this attempt so far.
        let plan_once = |number, goal: &str, earlier: &[Message]| {
            gate.set_agent(number);
            let max_steps = lock(&model).requests_left();
            let mut task = task(&lock(turn), &start.planner, profiles.clone(), max_steps)?;
            (task.history, task.previous_mode) = (history.clone(), previous_mode.map(Into::into));
            if !earlier.is_empty() {
                (task.goal, task.previous_mode) = (goal.to_owned(), Some(task.mode));
                task.history.extend_from_slice(earlier);
                if planner.keeps_transcript() {
                    (task.attachments, task.named_files) = Default::default();
                }
            }
            let tools = UserTools {
                catalogue: Arc::clone(&self.catalogue),
                project: project.clone(),
                servers: self.servers.clone(),
                access: project.tool_access(&gate),
                turn: Arc::clone(turn),
                state: Arc::clone(&self.state),
            };
            let transcript =
                TurnTranscript::new(Arc::clone(&self.state), start.clone(), Arc::clone(turn));
            let sub_agents = SubAgents {
                project: project.clone(),
                planner: Arc::clone(planner),
                turn: Arc::clone(turn),
                state: Arc::clone(&self.state),
                model: Arc::clone(&model),
                kinds: if planner.has_powers() {
                    sub_agents::kinds(&lock(turn))
                } else {
                    Vec::new()
                },
            };
            task.offered_agents
                .extend(sub_agents.kinds.iter().map(|it| it.definition.clone()));
            let services = Planning::new(
                turn,
                &model,
                &self.state,
                Some(Box::new(sub_agents)),
                ToolHooks::of(turn),
            );
            let context = PlannerContext::new(task, services, tools, transcript);
            let answer = planner.plan(&project.plugins.runtime, &gate, context);
            gate.set_agent(number);
            answer
        };
        attempts::best_of(turn, &self.state.transcript, |number| {
            until_accepted(turn, &self.state.transcript, |goal, earlier| {
                plan_once(number, goal, earlier)
            })
        })
    }
}

fn new_memory(state: &SharedState, jobs: Arc<Jobs>) -> Arc<Memory> {
    *lock(&state.jobs) = Arc::downgrade(&jobs);
    Arc::new(Memory {
        jobs,
        ..Memory::default()
    })
}
