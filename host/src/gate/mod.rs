//! The one gate. Every effect of a run goes permission, approval, limits, effect, observation,
//! in [`Gate::perform`].
//!
//! The effects themselves are methods of [`Gate`], grouped in [`reading`], [`commands`], [`model`]
//! and [`writing`]. The gate owns the handles that they need, so nothing else can reach them.

mod commands;
mod events;
mod fault;
mod frontend;
mod model;
mod pattern;
mod policy;
mod reading;
mod writing;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub use commands::{CommandRules, Ran};
pub use events::{Action, Event, Observation, Outcome, Phase, Position, RollbackCause, epoch_ms};
pub use fault::{Fault, ModelFault};
pub use frontend::{Frontend, Progress};
pub use model::{Limits, Usage};
pub use policy::{Grant, Policy};
pub use writing::{Supplied, describe_conflicts, diff_text};

use crate::config::{Approval, Decision, folders};
use crate::effects::context::Scope;
use crate::effects::files::Files;
use crate::effects::interrupt;
use crate::effects::journal::Journal;
use crate::effects::model::Model;
use crate::effects::redact::Redactor;

/// An approval never lapses, but the event has a field for when it does.
const NEVER_MS: u64 = 8_640_000_000_000_000;

pub struct Gate {
    pub policy: Policy,
    /// Already settled: `Auto` counts as `Deny`.
    approval: Approval,
    pub frontend: Arc<dyn Frontend>,
    pub redactor: Arc<Redactor>,
    files: Files,
    scope: Scope,
    command_rules: CommandRules,
    model: Mutex<model::Access>,
    /// The walk of the repository, with the goal that it was made for.
    survey: Mutex<Option<(String, reading::Surveying)>>,
    journal: Mutex<Option<Journal>>,
    record: Mutex<Record>,
}

/// What a gate is made of.
pub struct Parts {
    pub policy: Policy,
    pub approval: Approval,
    pub frontend: Arc<dyn Frontend>,
    pub redactor: Arc<Redactor>,
    pub files: Files,
    pub scope: Scope,
    pub command_rules: CommandRules,
    pub limits: Limits,
}

#[derive(Default)]
pub struct Record {
    pub phase: Phase,
    pub observations: Vec<Observation>,
}

impl Gate {
    pub fn new(parts: Parts) -> Self {
        let Parts {
            policy,
            approval,
            frontend,
            redactor,
            files,
            scope,
            command_rules,
            limits,
        } = parts;
        let model = Mutex::new(model::Access::new(limits));
        Self {
            policy,
            approval,
            frontend,
            redactor,
            files,
            scope,
            command_rules,
            model,
            survey: Mutex::default(),
            journal: Mutex::default(),
            record: Mutex::default(),
        }
    }

    pub fn connect(&self, model: Model) {
        lock(&self.model).model = Some(model);
    }

    pub fn warn(&self, text: &str) {
        self.frontend.progress(Progress::Warning(text));
    }

    /// Records a fault that belongs to no action.
    pub fn record_fault(&self, error: Fault) {
        self.record(Observation::Error { error });
    }

    /// Records the last step, and hands over the record.
    pub fn finish(&self, summary: String) -> Record {
        let action = Action::Finish {
            summary: summary.clone(),
        };
        // Finishing is always permitted and has no effect that could fail.
        let _ = self.observe(&action, || Ok(((), Observation::Done { summary })));
        std::mem::take(&mut lock(&self.record))
    }

    fn perform<T>(
        &self,
        action: &Action,
        effect: impl FnOnce() -> Result<(T, Observation), Fault>,
    ) -> Result<T, Fault> {
        if interrupt::signal().is_some() {
            return Err(Fault::interrupted());
        }
        self.observe(action, || {
            self.authorize(action)?;
            effect()
        })
    }

    fn authorize(&self, action: &Action) -> Result<(), Fault> {
        let verdict = self.policy.judge(action);
        let reason = verdict.question.reason.unwrap_or(verdict.rule);
        match verdict.decision {
            Decision::Allow => return Ok(()),
            Decision::Deny => return Err(self.deny(action, reason)),
            Decision::Ask => {}
        }
        let default_answer = verdict.question.default_answer;
        self.emit(&Event::ApprovalRequested {
            action,
            reason: &reason,
            risk: verdict.question.risk,
            default_answer,
            capability_id: format!("{:032x}", fastrand::u128(..)),
            operation_hash: folders::sha256(&serde_json::to_vec(action).unwrap_or_default()),
            expires_at: NEVER_MS,
        });
        let rejection = match self.approval {
            Approval::Approve => None,
            Approval::Interactive if self.frontend.ask(action, &reason, default_answer) => None,
            Approval::Interactive => Some("it was not approved."),
            Approval::Auto | Approval::Deny => {
                Some("it needs approval, and nobody was asked. Pass --yes to approve.")
            }
        };
        self.emit(&Event::ApprovalResolved {
            action,
            approved: rejection.is_none(),
            reason: rejection,
        });
        match rejection {
            Some(reason) => Err(Fault::ApprovalRejected {
                action: Box::new(action.clone()),
                reason: reason.to_owned(),
            }),
            None => Ok(()),
        }
    }

    fn deny(&self, action: &Action, reason: String) -> Fault {
        self.emit(&Event::PermissionDenied {
            action,
            reason: &reason,
        });
        Fault::PermissionDenied {
            action: Box::new(action.clone()),
            reason,
        }
    }

    fn observe<T>(
        &self,
        action: &Action,
        work: impl FnOnce() -> Result<(T, Observation), Fault>,
    ) -> Result<T, Fault> {
        self.emit(&Event::ActionStarted { action });
        let began = Instant::now();
        let result = work();
        let duration_ms = began.elapsed().as_millis();
        match result {
            Ok((value, observation)) => {
                self.emit(&Event::ActionCompleted {
                    action,
                    observation: &observation,
                    duration_ms,
                });
                self.record(observation);
                Ok(value)
            }
            Err(error) => {
                self.emit(&Event::ActionFailed {
                    action,
                    error: &error,
                    duration_ms,
                });
                self.record_fault(error.clone());
                Err(error)
            }
        }
    }

    fn record(&self, observation: Observation) {
        let mut record = lock(&self.record);
        record.phase = observation.phase().unwrap_or(record.phase);
        let position = Position {
            step: record.observations.len() + 1,
            phase: record.phase,
        };
        self.frontend.event(
            &Event::Recorded {
                observation: &observation,
            },
            Some(position),
        );
        record.observations.push(observation);
    }

    /// Sends an event of the step that is under way.
    fn emit(&self, event: &Event) {
        let last = self.last_step();
        self.frontend.event(
            event,
            Some(Position {
                step: last.step + 1,
                ..last
            }),
        );
    }

    fn last_step(&self) -> Position {
        let record = lock(&self.record);
        Position {
            step: record.observations.len(),
            phase: record.phase,
        }
    }
}

/// A panic elsewhere must not stop a run from restoring its files.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
