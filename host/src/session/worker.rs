//! A conversation about one workspace: its turns, one after another.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, bail};

use super::history::follow_up::FollowUps;
use super::history::proposal::Proposals;
use super::history::transcript::{ConversationStore, Transcript};
use super::prompt::{PatchSource, Prompt};
use super::report::Report;
use super::services::planner::{Planning, task, usual_requests};
use super::services::tools::Toolbox;
use super::services::transcript::Dialogue;
use super::setup::{Access, NO_MODEL, Project};
use super::talk::Talk;
use super::tools::{Catalogue, Supplies};
use super::turn::conclusion::conclude;
use super::turn::if_failing::NOTHING_TO_DO;
use super::turn::{Turn, attempts};
use crate::base::{Cancel, lock};
use crate::config::{McpServer, Mode};
use crate::effects::tree::WorkTree;
use crate::gate::{Frontend, Gate, ModelAccess, ToolAccess};
use crate::plugin::{PlannerContext, planner};

pub struct Session {
    pub setup: Project,
    pub(super) talk: Talk,
    pub(super) store: ConversationStore,
    follow_ups: FollowUps,
    proposals: Proposals,
    pub(super) tree: Arc<Mutex<WorkTree>>,
    /// A front end's own MCP servers.
    pub(super) added_servers: Vec<McpServer>,
    /// The user's tools and their servers, once a planner has asked for them.
    catalogue: Arc<Mutex<Option<Catalogue>>>,
}

impl Session {
    pub(super) fn new(setup: Project) -> Self {
        let workspace = &setup.settings.workspace;
        let state = setup.settings.folders.of_repository(&workspace.repository);
        let own = setup.settings.folders.of_workspace(workspace);
        let store = ConversationStore::of(&setup.settings.folders, workspace);
        let transcript = Transcript::new(store.clone(), Arc::clone(&setup.redactor));
        Self {
            talk: Talk::new(setup.settings.config.mode, transcript),
            store,
            follow_ups: FollowUps::new(&own, &state),
            added_servers: Vec::new(),
            catalogue: Arc::default(),
            proposals: Proposals::new(&own),
            tree: Arc::new(Mutex::new(WorkTree::new(workspace, state))),
            setup,
        }
    }

    /// Whatever happens on the way, the turn is concluded. It blocks, and must not be called from
    /// an async runtime's thread.
    pub fn turn(
        &mut self,
        mut prompt: Prompt,
        frontend: Arc<dyn Frontend>,
        cancel: Cancel,
    ) -> Report {
        let began = Instant::now();
        if prompt.is_conversation {
            prompt.mode = self.talk.mode;
        }
        let access = self.access(prompt.mode, frontend, cancel);
        let gate = Arc::clone(&access.gate);
        let settings = Arc::clone(&self.setup.settings);
        let turn = Arc::new(Mutex::new(Turn::new(access, settings, prompt.clone())));
        if prompt.is_conversation {
            self.talk.begin(&mut lock(&turn), &self.setup, &self.tree);
        }
        let answer = self.work(&prompt, &gate, &turn);

        let mut turn = lock(&turn);
        let mut report = conclude(&mut turn, answer.map_err(|error| format!("{error:#}")));
        let ended = turn.writing.end(&report.outcome.to_string());
        report.was_green = turn.was_green;
        report.run = ended.unwrap_or_else(|error| {
            report.fail(format!("{error:#}"));
            None
        });
        report.duration = began.elapsed();
        let report = gate.masker().masked(report);
        if prompt.is_conversation {
            self.talk.end(&turn, &report);
        }
        if let Err(error) = self.remember(&turn, &report) {
            gate.warn(format!(
                "`apply` and --continue will not know of this run: {error:#}"
            ));
        }
        report
    }

    /// Adds a front end's own servers, which are as trusted as the user's and replace configured
    /// ones of their names. All start when a planner next asks for tools.
    pub fn add_mcp_servers(&mut self, servers: Vec<McpServer>) {
        self.added_servers.extend(servers);
        *lock(&self.catalogue) = None;
    }

    /// A gate outside any turn, for subcommands that show what one would see.
    pub fn access(&self, mode: Mode, frontend: Arc<dyn Frontend>, cancel: Cancel) -> Access {
        self.setup.access(&self.tree, mode, frontend, cancel)
    }

    /// The goal and the diff of the last patch that is not in place.
    pub fn proposal(&self, keep: bool) -> Result<(String, PatchSource)> {
        self.proposals.last(keep)
    }

    /// Everything up to the planner's answer.
    fn work(
        &mut self,
        prompt: &Prompt,
        gate: &Arc<Gate>,
        turn: &Arc<Mutex<Turn>>,
    ) -> Result<String> {
        self.setup.require_safety()?;
        lock(turn).writing.begin(&prompt.goal)?;
        if let Some(supplied) = prompt.supplied() {
            let mut turn = lock(turn);
            if let PatchSource::Proposal { earlier_goals, .. } = &prompt.source {
                turn.earlier_goals.clone_from(earlier_goals);
            }
            turn.select_checks()?;
            if turn.has_nothing_to_do()? {
                return Ok(NOTHING_TO_DO.to_owned());
            }
            turn.use_supplied(supplied);
            return Ok(String::new());
        }
        let mut history = Vec::new();
        let transcript = prompt
            .is_conversation
            .then(|| Arc::clone(&self.talk.transcript));
        if let Some(transcript) = &transcript {
            history = lock(transcript).messages();
        } else if prompt.follows_up {
            self.follow_ups.resume()?;
            history = self.follow_ups.messages();
            lock(turn).earlier_goals = self.follow_ups.goals();
        }

        let setup = &self.setup;
        let planner = setup.planner(prompt.planner.as_deref())?;
        lock(turn).planner = Some(Arc::clone(planner));
        let profiles = setup.while_loading(planner, || lock(turn).survey())?;
        if lock(turn).has_nothing_to_do()? {
            return Ok(NOTHING_TO_DO.to_owned());
        }
        let Some(model) = setup.model(gate)? else {
            lock(turn).checks.run();
            bail!(NO_MODEL);
        };
        let limits = prompt
            .limits
            .or_requests(usual_requests(planner).saturating_mul(prompt.attempts));
        // A key that was refused ends a batch, but a person may try again.
        let budget = if prompt.is_conversation {
            Arc::default()
        } else {
            Arc::clone(&setup.options.budget)
        };
        let model_access = Arc::new(Mutex::new(ModelAccess::new(
            Arc::clone(gate),
            model,
            limits,
            budget,
        )));
        let component = planner.component(&setup.plugins.runtime)?;
        attempts::best_of(turn, || {
            let dialogue = Dialogue::new(history.clone(), transcript.clone(), Arc::clone(gate));
            let (name, steps) = (&planner.manifest.name, lock(&model_access).requests_left());
            let task = task(&lock(turn), name, profiles.clone(), history.clone(), steps)?;
            let toolbox = Toolbox {
                catalogue: Arc::clone(&self.catalogue),
                supplies: Supplies::new(setup, &self.added_servers),
                tool_access: ToolAccess::new(Arc::clone(gate), Arc::clone(&self.tree)),
                turn: Arc::clone(turn),
            };
            let assignment =
                PlannerContext::new(task, Planning::new(turn, &model_access), toolbox, dialogue);
            let (powers, caller) = (planner.manifest.planner_powers(), planner.called_from(gate));
            planner::plan(&component, powers, caller, assignment).map_err(anyhow::Error::msg)
        })
    }

    fn remember(&mut self, turn: &Turn, report: &Report) -> Result<()> {
        if report.patch.is_none() && report.answer.is_empty() {
            return Ok(());
        }
        let prompt = &turn.prompt;
        let goal = self.setup.masker().text(&prompt.goal);
        self.proposals.update(&goal, &turn.earlier_goals, report)?;
        if prompt.is_conversation {
            return Ok(());
        }
        if prompt.follows_up || matches!(prompt.source, PatchSource::Proposal { .. }) {
            // A conversation that cannot be read is replaced, so that the next follow-up works.
            let _ = self.follow_ups.resume();
        } else {
            self.follow_ups.clear();
        }
        self.follow_ups.add(&goal, report)
    }
}
