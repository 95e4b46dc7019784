//! Records one turn in the original program's form: a stream of events, and a state at the end.

use std::sync::Arc;

use serde_json::{Value, json};

use super::shapes::{self, Phase, Shapes, with_cause, without_nulls};
use crate::base::{Workspace, stored};
use crate::config::Mode;
use crate::gate::{
    Action, Event, EventKind, Fault, FaultKind, Mask, Masker, Observation, Question, Step,
};
use crate::redact::Redactor;
use crate::session::{Outcome, Project, Prompt, Report};

/// The size limit of the record. A long run reads and prints far more than anyone wants in one
/// object.
const MAX_WHOLE_BYTES: usize = 32 << 20;
/// The sections of the config that the goal repeats.
const ECHOED_SECTIONS: [&str; 6] = [
    "project",
    "context",
    "patchQuality",
    "rollback",
    "redaction",
    "language",
];

/// The goal and settings of a turn.
pub struct RunInfo<'a> {
    /// The run's position in a batch, from 1.
    pub number: usize,
    pub prompt: &'a Prompt,
    pub mode: Mode,
    pub workspace: &'a Workspace,
    pub is_saved: bool,
}

/// The record of one turn. Each method that adds to it returns the events to print.
pub struct RunRecord {
    /// The goal object, masked, with its patch uncut.
    goal: Value,
    shapes: Shapes,
    redactor: Arc<Redactor>,
    phase: Phase,
    entries: Vec<RecordedStep>,
    /// The size of the text in the entries that are kept whole.
    whole_bytes: usize,
}

/// One observation, which is one step.
enum RecordedStep {
    Completed(Arc<Step>, Observation),
    Failed(Option<Arc<Step>>, Fault),
    /// An observation as its event showed it, once the record is full.
    Shortened(Value),
    Done(String),
}

impl RecordedStep {
    /// The size of the text that a read, a search, a command or a request holds. A patch is always
    /// kept whole.
    fn bulk(&self) -> usize {
        let Self::Completed(step, observation) = self else {
            return 0;
        };
        match (&step.action, observation) {
            (Action::Complete { prompt, .. }, Observation::Content(text)) => {
                prompt.len() + text.len()
            }
            (_, Observation::Content(text)) => text.len(),
            (_, Observation::Matches(matches)) => matches.iter().map(|it| it.text.len()).sum(),
            (_, Observation::Finished { stdout, stderr, .. }) => stdout.len() + stderr.len(),
            _ => 0,
        }
    }
}

impl RunRecord {
    pub fn new(info: &RunInfo, project: &Project, keeps_patches_whole: bool) -> Self {
        Self {
            goal: goal(info, project, keeps_patches_whole),
            shapes: Shapes {
                shortens: true,
                keeps_patches_whole,
            },
            redactor: Arc::clone(&project.redactor),
            phase: Phase::Boot,
            entries: Vec::new(),
            whole_bytes: 0,
        }
    }

    pub fn begin(&self) -> Vec<Value> {
        vec![json!({ "type": "agent.run.started", "goal": self.goal(self.shapes) })]
    }

    pub fn take_in(&mut self, Event { source, kind, .. }: &Event) -> Vec<Value> {
        let mut events = self.translate(kind);
        for event in &mut events {
            (event["turn"], event["agent"]) = (source.turn.into(), source.agent.into());
            if let Some(id) = &source.call_id {
                event["toolCallId"] = id.as_str().into();
            }
        }
        events
    }

    fn translate(&mut self, event: &EventKind) -> Vec<Value> {
        match event {
            EventKind::Started(step) => self.about(step, "agent.action.started", json!({})),
            EventKind::ApprovalRequested(question) => self.approval_requested(question),
            EventKind::ApprovalResolved { step, rejection } => {
                let fields = json!({ "approved": rejection.is_none(), "reason": rejection });
                self.about(step, "agent.approval.resolved", without_nulls(fields))
            }
            EventKind::Denied { step, reason } => {
                self.about(step, "agent.permission.denied", json!({ "reason": reason }))
            }
            EventKind::TimedOut { step, limit } => {
                let fields = json!({ "timeoutMs": limit.as_millis() });
                self.about(step, "agent.tool.timeout", fields)
            }
            EventKind::Completed {
                step,
                observation,
                took,
            } => self.completed(step, observation, took.as_millis()),
            EventKind::Failed { step, fault, took } => {
                let error = (self.shapes).error(Some(&step.action), fault, &self.goal["cwd"]);
                let fields = json!({ "error": error, "durationMs": took.as_millis() });
                let mut events = self.about(step, "agent.action.failed", fields);
                events.push(self.add(RecordedStep::Failed(Some(Arc::clone(step)), fault.clone())));
                events
            }
            EventKind::Fault(fault) => vec![self.add(RecordedStep::Failed(None, fault.clone()))],
            _ => Vec::new(),
        }
    }

    pub fn end(&mut self, report: &Report) -> Vec<Value> {
        let (summary, step) = (report.summary(), self.entries.len() + 1);
        let action = json!({ "type": "agent.finish", "summary": summary });
        let done = RecordedStep::Done(summary);
        let started = json!({ "type": "agent.action.started", "action": action });
        let completed = json!({
            "type": "agent.action.completed",
            "action": action,
            "observation": self.observation(&done, self.shapes),
            "durationMs": 0,
        });
        let mut events = vec![self.placed(started, step), self.placed(completed, step)];
        self.phase = Phase::Done;
        events.push(self.add(done));
        if matches!(report.outcome, Outcome::Error | Outcome::Refused) {
            self.phase = Phase::Failed;
        }
        events.push(json!({
            "type": "agent.run.completed",
            "goal": self.goal(self.shapes),
            "status": self.phase,
            "phase": self.phase,
            "outcome": report.outcome.to_string(),
            "proof": report.proof.map(|proof| proof.to_string()),
            "steps": step,
            "durationMs": report.duration.as_millis(),
        }));
        events
    }

    /// Records a turn whose workspace could not be opened.
    pub fn never_began(&mut self, report: &Report) {
        let fault = FaultKind::Workspace.because(report.error.clone().unwrap_or_default());
        self.entries = vec![
            RecordedStep::Failed(None, fault),
            RecordedStep::Done(report.summary()),
        ];
        self.phase = Phase::Failed;
    }

    /// The object that `--json` prints.
    pub fn state(&mut self, report: &Report, shortens: bool) -> Value {
        // A value that was found to be a secret later in the turn may be unmasked in an earlier step.
        for entry in &mut self.entries {
            let masker = Masker::new(&self.redactor);
            match entry {
                RecordedStep::Completed(_, observation) => observation.mask(masker),
                RecordedStep::Shortened(observation) => observation.mask(masker),
                RecordedStep::Failed(..) | RecordedStep::Done(_) => {}
            }
        }
        let shapes = Shapes {
            shortens,
            ..self.shapes
        };
        let observations: Vec<_> = (self.entries.iter())
            .map(|entry| self.observation(entry, shapes))
            .collect();
        let errors: Vec<_> = observations
            .iter()
            .filter_map(|it| it.get("error"))
            .collect();
        json!({
            "goal": self.goal(shapes),
            "phase": self.phase,
            "outcome": report.outcome.to_string(),
            "proof": report.proof.map(|proof| proof.to_string()),
            "changedFiles": report.changed_files,
            "checks": Vec::from_iter(report.checks.iter().map(|check| check.json())),
            "notes": Vec::from_iter(report.notes.iter().map(|note| &note.text)),
            "observations": observations,
            "errors": errors,
            "steps": observations.len(),
            "usage": shapes::usage(report.usage),
            "commit": report.commit.as_ref().map(|it| json!({ "id": it.id, "branch": it.branch })),
        })
    }

    fn completed(&mut self, step: &Arc<Step>, observation: &Observation, took: u128) -> Vec<Value> {
        let Some(phase) = Phase::after(&step.action) else {
            return Vec::new();
        };
        let entry = RecordedStep::Completed(Arc::clone(step), observation.clone());
        let shown = self.observation(&entry, self.shapes);
        let fields = json!({ "observation": shown, "durationMs": took });
        let mut events = self.about(step, "agent.action.completed", fields);
        self.phase = phase;
        events.push(self.add(entry));
        let written = match (&step.action, observation) {
            (Action::Apply(patch), Observation::Applied { may_roll_back }) => json!({
                "type": "agent.patch.applied",
                "changedFiles": patch.paths,
                "automaticRollbackEligible": may_roll_back,
            }),
            (Action::RollBack { patch, reason }, _) => with_cause(
                json!({ "type": "agent.patch.rolledBack", "changedFiles": patch.paths }),
                reason.as_deref(),
            ),
            _ => return events,
        };
        events.push(self.placed(written, self.entries.len()));
        events
    }

    fn approval_requested(&self, question: &Question) -> Vec<Value> {
        let whole = Shapes {
            shortens: false,
            keeps_patches_whole: true,
        };
        let action = whole.action(&question.step.action).to_string();
        let fields = json!({
            "reason": question.reason,
            "risk": question.risk,
            "defaultAnswer": question.default,
            "operationHash": stored::sha256(action.as_bytes()),
        });
        self.about(&question.step, "agent.approval.requested", fields)
    }

    /// An event of the step that is under way.
    fn about(&self, step: &Step, kind: &str, fields: Value) -> Vec<Value> {
        let (Some(_), Value::Object(fields)) = (Phase::after(&step.action), fields) else {
            return Vec::new();
        };
        let mut event = json!({ "type": kind, "action": self.shapes.action(&step.action) });
        for (name, value) in fields {
            event[name] = value;
        }
        vec![self.placed(event, self.entries.len() + 1)]
    }

    fn add(&mut self, entry: RecordedStep) -> Value {
        let observation = self.observation(&entry, self.shapes);
        let bytes = entry.bulk();
        if self.whole_bytes + bytes > MAX_WHOLE_BYTES {
            self.entries
                .push(RecordedStep::Shortened(observation.clone()));
        } else {
            self.whole_bytes += bytes;
            self.entries.push(entry);
        }
        let event = json!({ "type": "agent.observation.recorded", "observation": observation });
        self.placed(event, self.entries.len())
    }

    fn placed(&self, mut event: Value, step: usize) -> Value {
        (event["step"], event["phase"]) = (json!(step), json!(self.phase));
        event
    }

    fn observation(&self, entry: &RecordedStep, shapes: Shapes) -> Value {
        match entry {
            RecordedStep::Completed(step, observation) => {
                shapes.observation(&step.action, observation)
            }
            RecordedStep::Failed(step, fault) => {
                let action = step.as_ref().map(|step| &step.action);
                let error = shapes.error(action, fault, &self.goal["cwd"]);
                json!({ "type": "agent.error", "error": error })
            }
            RecordedStep::Shortened(observation) => observation.clone(),
            RecordedStep::Done(summary) => json!({ "type": "agent.done", "summary": summary }),
        }
    }

    fn goal(&self, shapes: Shapes) -> Value {
        let mut goal = self.goal.clone();
        if let Some(patch) = self.goal["initialPatch"].as_str()
            && !shapes.keeps_patches_whole
        {
            goal["initialPatch"] = shapes.text(patch).into();
        }
        goal
    }
}

/// The current time in milliseconds since the epoch.
pub fn epoch_ms() -> u64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |elapsed| elapsed.as_millis() as u64)
}

fn goal(info: &RunInfo, project: &Project, keeps_patches_whole: bool) -> Value {
    let (prompt, masker) = (info.prompt, project.masker());
    let mut goal = json!({
        "id": format!("agent-{}-{}", epoch_ms(), info.number),
        "cwd": masker.text(&info.workspace.root.to_string_lossy()),
        "text": masker.text(&prompt.goal),
        "mode": info.mode,
        "llmAvailable": project.settings.choose_provider(&project.options.model).is_some(),
    });
    if let Some(supplied) = prompt.source.supplied() {
        let diff = String::from_utf8_lossy(&supplied.diff).into_owned();
        let diff = if keeps_patches_whole {
            diff
        } else {
            masker.masked(diff)
        };
        let mode = if supplied.is_reversed {
            "rollback"
        } else {
            "apply"
        };
        (goal["initialPatch"], goal["initialPatchMode"]) = (diff.into(), mode.into());
    }
    for section in ECHOED_SECTIONS {
        if let Some(value) = project.settings.json.get(section) {
            goal[section] = masker.masked(value.clone());
        }
    }
    if let Some(language) = prompt.language {
        goal["language"] = json!({ "response": language });
    }
    goal
}
