//! Runs the turn's planner again for each task that it hands off, with a context of its own, and read-only.

use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result};
use serde_json::json;

use super::history::transcript::{PlannerStart, Transcript};
use super::prompt::Prompt;
use super::services::planner::{Delegate, Planning};
use super::services::task::task;
use super::services::tool_hooks::ToolHooks;
use super::services::transcript::TurnTranscript;
use super::setup::planner::Planner;
use super::setup::{NO_MODEL, Project};
use super::state::SharedState;
use super::turn::Turn;
use crate::base::{Cancel, lock};
use crate::config::Mode;
use crate::contract::agents::{Definition, Request};
use crate::contract::chat::{Tool, ToolCall, ToolResult};
use crate::contract::gate::Refusal;
use crate::effects::guidance::agents::{self, CustomAgent};
use crate::gate::{
    Action, Choice, Event, EventKind, Frontend, Gate, Limits, ModelAccess, Question, ToolName,
};
use crate::plugin::{PlannerContext, STACK_BYTES, ToolServices};

const AT_ONCE: usize = 8;
const MAX_REQUESTS: u32 = 50;

pub struct SubAgents {
    pub project: Project,
    pub planner: Arc<dyn Planner>,
    pub turn: Arc<Mutex<Turn>>,
    pub state: Arc<SharedState>,
    pub model: Arc<Mutex<ModelAccess>>,
    pub kinds: Vec<CustomAgent>,
}

/// Shows a sub-agent's reads as the progress of the call that started it.
struct SubAgentFrontend(Arc<Gate>);

/// The user's tools may write.
struct NoTools;

/// The sub-agents that files define, masked.
pub fn kinds(turn: &Turn) -> Vec<CustomAgent> {
    let mut warnings = Vec::new();
    let mut kinds = agents::find(&turn.places(), &mut warnings);
    warnings.into_iter().for_each(|text| turn.warn_once(text));
    for Definition {
        description,
        instructions,
        ..
    } in kinds.iter_mut().map(|it| &mut it.definition)
    {
        for text in [description, instructions] {
            *text = turn.gate.redactor().mask_file(text);
        }
    }
    kinds
}

impl Delegate for SubAgents {
    fn run(&self, requests: Vec<Request>) -> Vec<Result<String, Refusal>> {
        let gate = Arc::clone(&lock(&self.turn).gate);
        let arguments = json!({ "prompts": Vec::from_iter(requests.iter().map(|it| &it.prompt)) });
        let mut answers = Vec::new();
        let work = || {
            answers = requests
                .chunks(AT_ONCE)
                .flat_map(|some| self.run_at_once(some, &gate))
                .collect();
            let texts = answers.iter().map(|answer: &Result<String>| {
                answer
                    .as_ref()
                    .map_or_else(|error| format!("{error:#}"), String::clone)
            });
            Ok(Vec::from_iter(texts).join("\n\n"))
        };
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let shown =
            self.project
                .tool_access(&gate)
                .call(&ToolName::confined("task"), arguments, work);
        lock(&self.turn).usage = lock(&self.model).usage();
        if let Err(fault) = shown {
            return requests.iter().map(|_| Err(fault.clone().into())).collect();
        }
        let masked = |text: String| gate.redactor().mask(&text);
        answers
            .into_iter()
            .map(|answer| {
                answer
                    .map(masked)
                    .map_err(|error| Refusal::Failed(masked(format!("{error:#}"))))
            })
            .collect()
    }
}

impl SubAgents {
    fn run_at_once(&self, requests: &[Request], gate: &Arc<Gate>) -> Vec<Result<String>> {
        // The main agent keeps a share, to make use of the answers.
        let mut limits = lock(&self.model)
            .limits_left()
            .divided_by(requests.len() as u32 + 1);
        limits.requests = limits.requests.map(|share| share.min(MAX_REQUESTS));
        thread::scope(|scope| {
            let start = |request| {
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, move || self.run_one(request, limits, gate))
            };
            let threads = Vec::from_iter(requests.iter().map(start));
            threads
                .into_iter()
                .map(|thread| thread?.join().ok().context("the sub-agent failed")?)
                .collect()
        })
    }

    fn run_one(&self, request: &Request, limits: Limits, parent: &Arc<Gate>) -> Result<String> {
        let custom = |name: &String| {
            let names = Vec::from_iter(self.kinds.iter().map(|it| it.definition.name.as_str()));
            let found = self
                .kinds
                .iter()
                .find(|it| it.definition.name.eq_ignore_ascii_case(name));
            found.with_context(|| {
                let advice = "there is no agent of that name. Leave `agent` out";
                if names.is_empty() {
                    format!("{advice}.")
                } else {
                    format!("{advice}, or name one of: {}", names.join(", "))
                }
            })
        };
        let custom = request.agent.as_ref().map(custom).transpose()?;
        let most = custom
            .and_then(|it| it.max_requests)
            .unwrap_or(u32::MAX)
            .max(1);
        let limits = Limits {
            requests: limits.requests.map(|share| share.min(most)),
            ..limits
        };
        anyhow::ensure!(
            lock(&self.model).requests_left() > 1,
            "too few requests are left for a sub-agent."
        );
        let (project, policy) = (&self.project, lock(&self.turn).policy);
        let prompt = Prompt {
            goal: request.prompt.clone(),
            named_files: Vec::new(),
            extras: Default::default(),
            output_schema: None,
            ..lock(&self.turn).prompt.clone()
        };
        let access = project.access(
            Mode::ReadOnly,
            Arc::new(SubAgentFrontend(Arc::clone(parent))),
            parent.cancel().clone(),
        );
        let (gate, mut turn) = (
            Arc::clone(&access.gate),
            Turn::new(access, Arc::clone(&project.settings), prompt, policy),
        );
        let profiles = turn.detect()?;
        let transcript: Transcript = lock(&self.state.transcript).empty_in_memory();
        let model = project
            .model(&gate, transcript.model_context(false))?
            .context(NO_MODEL)?;
        let state = Arc::new(SharedState::new(
            project.clone(),
            Mode::ReadOnly,
            transcript,
        ));
        let model = lock(&self.model).for_sub_agent(Arc::clone(&gate), model, limits);
        let start = PlannerStart {
            planner: self.planner.manifest().name.clone(),
            mode: Mode::ReadOnly,
            is_interactive: false,
        };
        let mut task = task(&turn, &start.planner, profiles, model.requests_left())?;
        task.agent = Some(custom.map_or_else(
            || Definition {
                name: "general".to_owned(),
                description: String::new(),
                instructions: String::new(),
                tools: None,
            },
            |it| it.definition.clone(),
        ));
        let (turn, model) = (Arc::new(Mutex::new(turn)), Arc::new(Mutex::new(model)));
        let mut hooks = ToolHooks::of(&turn);
        hooks.runner = Arc::clone(&self.turn);
        let services = Planning::new(&turn, &model, &state, None, hooks);
        let context = PlannerContext::new(
            task,
            services,
            NoTools,
            TurnTranscript::new(state, start, Arc::clone(&turn)),
        );
        let answer = self.planner.plan(&project.plugins.runtime, &gate, context);
        lock(&self.model).add_use_of(&lock(&model));
        answer
    }
}

impl Frontend for SubAgentFrontend {
    fn event(&self, event: Event) {
        let line = match event.kind {
            EventKind::Warning(text) => return self.0.warn(text),
            EventKind::Started(step) if !step.is_routine => match &step.action {
                Action::ReadFile(path) => format!("read {path}"),
                Action::List(glob) => format!("list {glob}"),
                Action::Search { query, .. } => format!("search {query}"),
                Action::Tool(tool_use) => tool_use.to_string(),
                _ => return,
            },
            _ => return,
        };
        self.0.send(EventKind::Output(line));
    }

    fn ask(&self, _: Question, _: &Cancel) -> Choice {
        Choice::Reject(None)
    }
}

impl ToolServices for NoTools {
    fn offered(&mut self) -> Vec<Tool> {
        Vec::new()
    }

    fn guidance(&mut self) -> String {
        String::new()
    }

    fn call(&mut self, call: ToolCall) -> ToolResult {
        ToolResult {
            content: format!("There is no tool `{}`.", call.name),
            call_id: call.id,
            name: call.name,
            is_error: true,
        }
    }
}
