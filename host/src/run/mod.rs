//! One run, from its start to its outcome.
//!
//! An [`Agent`] holds what the runs of one invocation share. [`Agent::run`] opens a gate, selects
//! the checks, lets a planner or a supplied patch act on a [`session::Session`], and concludes.

mod agent;
mod check;
mod conclusion;
mod coverage;
mod detection;
mod memory;
mod report;
mod selection;
mod services;
mod session;
mod undo;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

pub use agent::{Agent, Options};
pub use check::Check;
pub use detection::Packages;
pub use memory::Memory;
pub use report::Report;
pub use selection::select;
pub use undo::Undo;

use crate::config::{Language, Mode, Workspace};
use crate::contract::task::RunMode;
use crate::gate::{
    Event, Fault, Frontend, Gate, Observation, Outcome, Phase, Record, Supplied, epoch_ms, lock,
};
use crate::plugin::Kind;
use crate::plugin::planner::{self, Task};
use session::Session;

pub const NO_MODEL: &str = "no model is configured. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, \
    or name a local one with --provider ollama --model NAME.";

#[derive(Clone)]
pub struct Request {
    /// Its place in a batch, from 1.
    pub number: usize,
    pub goal: String,
    pub mode: Mode,
    pub workspace: Workspace,
    pub source: Source,
}

/// Where the patch comes from.
#[derive(Clone)]
pub enum Source {
    Planner,
    /// A file that the user has seen, which stays even when checks fail.
    PatchFile(Supplied),
    /// The diff of an earlier run. With `keep` it is not rolled back.
    Proposal {
        supplied: Supplied,
        keep: bool,
    },
}

impl Request {
    fn supplied(&self) -> Option<&Supplied> {
        match &self.source {
            Source::PatchFile(supplied) | Source::Proposal { supplied, .. }
                if self.mode != Mode::ReadOnly =>
            {
                Some(supplied)
            }
            _ => None,
        }
    }

    pub fn needs_model(&self) -> bool {
        self.supplied().is_none()
    }
}

impl Agent {
    pub fn run(&self, request: &Request, frontend: Arc<dyn Frontend>) -> Result<Report> {
        let began = Instant::now();
        let gate = Arc::new(self.gate(&request.workspace, request.mode, frontend)?);
        let goal = self.describe_goal(request);
        gate.frontend
            .event(&Event::RunStarted { goal: &goal }, None);

        let memory = Memory::new(&self.settings.folders, &request.workspace);
        let session = Arc::new(Mutex::new(Session::new(self, request, Arc::clone(&gate))));
        let answer = self
            .work(request, &gate, &memory, &session)
            .map_err(|error| format!("{error:#}"));
        let mut report = lock(&session).conclude(answer);
        if let Err(error) = gate.close_journal(report.outcome) {
            report.fail(format!("{error:#}"));
        }
        if let Err(error) =
            memory.remember(request, &report, self.options.follows_up, &self.redactor)
        {
            gate.warn(&format!(
                "`apply` and --continue will not know of this run: {error:#}"
            ));
        }

        report.usage = gate.usage();
        report.duration = began.elapsed();
        report.exit_code = report.exit_code_under(&self.options, request);
        report.record = gate.finish(report.summary());
        if matches!(report.outcome, Outcome::Error | Outcome::Refused) {
            report.record.phase = Phase::Failed;
        }
        let (phase, steps) = (report.record.phase, report.record.observations.len());
        let duration_ms = report.duration.as_millis();
        gate.frontend.event(
            &Event::RunCompleted {
                goal: &goal,
                status: phase,
                phase,
                outcome: report.outcome,
                steps,
                duration_ms,
            },
            None,
        );
        report.goal = goal;
        Ok(report)
    }

    /// The report of a run whose workspace could not be opened.
    pub fn report_unstarted(&self, request: &Request, error: &anyhow::Error) -> Report {
        let mut report = Report::new("");
        report.fail(format!("{error:#}"));
        let error = Fault::File {
            operation: "open",
            cause: format!("{error:#}"),
        };
        report.record = Record {
            phase: Phase::Failed,
            observations: vec![
                Observation::Error { error },
                Observation::Done {
                    summary: report.summary(),
                },
            ],
        };
        Report {
            exit_code: 1,
            goal: self.describe_goal(request),
            ..report
        }
    }

    /// Everything up to the planner's answer. Whatever it returns, the run is concluded.
    fn work(
        &self,
        request: &Request,
        gate: &Arc<Gate>,
        memory: &Memory,
        session: &Arc<Mutex<Session>>,
    ) -> Result<String> {
        if request.mode.writes() {
            gate.open_journal(
                &self
                    .settings
                    .folders
                    .of_repository(&request.workspace.repository),
                &request.goal,
            )?;
        }
        if let Some(supplied) = request.supplied() {
            let mut session = lock(session);
            session.find_checks(&request.goal)?;
            session.use_supplied(supplied);
            return Ok(String::new());
        }

        let config = &self.settings.config;
        let earlier = if self.options.follows_up {
            memory.turns()?
        } else {
            Vec::new()
        };
        // A follow-up such as "keep the old signature" names neither the checks nor the code.
        let whole_goal = earlier
            .iter()
            .map(|turn| turn.goal.as_str())
            .chain([request.goal.as_str()])
            .collect::<Vec<_>>()
            .join("\n");
        if config.context.enabled {
            gate.begin_survey(&gate.redactor.mask(&whole_goal));
        }
        let profiles = self.while_loading_plugins(|| lock(session).find_checks(&whole_goal))?;
        let Some(model) = self.model(&gate.frontend)? else {
            lock(session).run_checks();
            anyhow::bail!(NO_MODEL);
        };
        gate.connect(model);

        let plugin = self.plugins.require(Kind::Planner, self.planner_name())?;
        let task = Task {
            goal: gate.redactor.mask(&request.goal),
            mode: match request.mode {
                Mode::ReadOnly => RunMode::ReadOnly,
                Mode::Propose => RunMode::Propose,
                Mode::Write => RunMode::Write,
                Mode::Autonomous => RunMode::Autonomous,
            },
            profiles,
            history: memory::as_messages(&earlier),
            named_files: self.options.named_files.clone(),
            max_repair_attempts: if config.patch_quality.enabled {
                config.patch_quality.max_repair_attempts.0
            } else {
                0
            },
            max_steps: self.options.limits.requests,
            context_budget_bytes: if config.context.enabled {
                config.context.max_bytes.0
            } else {
                0
            },
            instructions: self.instructions(gate),
            options: config.options_for(&plugin.manifest.name),
        };
        let component = plugin.component(&self.plugins.runtime)?;
        planner::plan(
            plugin,
            &component,
            Arc::clone(&gate.frontend),
            task,
            session.clone(),
        )
        .map_err(anyhow::Error::msg)
    }

    fn instructions(&self, gate: &Gate) -> String {
        let choice = &self.settings.config.language;
        let language = match self.options.language.unwrap_or(choice.response) {
            Language::Auto => None,
            Language::MatchUser => Some("the language of the goal"),
            Language::En => Some("English"),
            Language::Es => Some("Spanish"),
            Language::Pt => Some("Portuguese"),
            Language::Fr => Some("French"),
            Language::De => Some("German"),
            Language::It => Some("Italian"),
            Language::Custom => choice.custom.as_deref(),
        };
        let language = language.map(|name| {
            format!("Write your answer in {name}. Leave code, paths and diffs as they are.\n\n")
        });
        language.unwrap_or_default() + &gate.redactor.mask_file(&gate.instructions())
    }

    /// The `goal` object of events and of the state.
    fn describe_goal(&self, request: &Request) -> Value {
        let mut goal = json!({
            "id": format!("agent-{}-{}", epoch_ms(), request.number),
            "cwd": request.workspace.root.to_string_lossy(),
            "text": request.goal,
            "mode": request.mode,
            "llmAvailable": self.settings.choose_provider(&self.options.model).is_some(),
            "rewardHistory": [],
        });
        if let Source::PatchFile(supplied) | Source::Proposal { supplied, .. } = &request.source {
            goal["initialPatch"] = String::from_utf8_lossy(&supplied.diff).into();
            goal["initialPatchMode"] = if supplied.is_reversed {
                "rollback"
            } else {
                "apply"
            }
            .into();
        }
        for section in [
            "project",
            "context",
            "patchQuality",
            "rollback",
            "redaction",
            "language",
            "patchStrategy",
        ] {
            if let Some(value) = self.settings.json.get(section) {
                goal[section] = value.clone();
            }
        }
        if let Some(language) = self.options.language {
            goal["language"] = json!({ "response": language });
        }
        goal
    }
}
