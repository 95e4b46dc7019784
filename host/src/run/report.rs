//! What a finished run has to tell.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Options, Request, Source};
use crate::effects::edit::Patch;
use crate::gate::{Observation, Outcome, Record, Usage};

/// Its text is not yet masked.
pub struct Report {
    pub outcome: Outcome,
    pub exit_code: u8,
    pub answer: String,
    /// What was proposed, applied or attempted.
    pub patch: Option<Arc<Patch>>,
    /// Each check, before and after.
    pub checks: Vec<String>,
    pub checks_fail: bool,
    pub package_manager: Option<String>,
    pub notes: Vec<String>,
    pub error: Option<String>,
    pub signal: Option<i32>,
    pub usage: Usage,
    pub duration: Duration,
    pub goal: Value,
    pub record: Record,
}

impl Report {
    pub(super) fn new(answer: &str) -> Self {
        Self {
            outcome: Outcome::Answered,
            exit_code: 0,
            answer: answer.to_owned(),
            patch: None,
            checks: Vec::new(),
            checks_fail: false,
            package_manager: None,
            notes: Vec::new(),
            error: None,
            signal: None,
            usage: Usage::default(),
            duration: Duration::ZERO,
            goal: Value::Null,
            record: Record::default(),
        }
    }

    pub fn fail(&mut self, error: String) {
        (self.outcome, self.error) = (Outcome::Error, Some(error));
    }

    pub(super) fn exit_code_under(&self, options: &Options, request: &Request) -> u8 {
        if let Some(signal) = self.signal {
            return 128 + signal as u8;
        }
        match self.outcome {
            _ if options.ci && self.checks_fail => 1,
            Outcome::Answered => u8::from(request.mode.writes() && self.checks_fail),
            Outcome::Proposed if options.fail_on_proposal => 2,
            Outcome::Failing if matches!(request.source, Source::PatchFile(_)) => 0,
            Outcome::Proposed | Outcome::Verified | Outcome::Applied | Outcome::Reverted => 0,
            Outcome::Failing | Outcome::RolledBack | Outcome::Refused | Outcome::Error => 1,
        }
    }

    /// The answer and how the run ended, as plain text for programs that show one message.
    pub fn summary(&self) -> String {
        let mut lines = vec![format!("Outcome: {}", self.outcome)];
        lines.extend(self.error.iter().map(|error| format!("Error: {error}")));
        lines.extend(
            self.package_manager
                .iter()
                .map(|manager| format!("Package manager: {manager}")),
        );
        lines.extend(self.checks.iter().map(|check| format!("Check: {check}")));
        lines.extend(
            self.patch
                .iter()
                .map(|patch| format!("Files: {}", patch.paths().join(", "))),
        );
        lines.extend(self.notes.iter().cloned());
        lines.extend(self.describe_usage().map(|usage| format!("Model: {usage}")));
        format!("{}\n\n{}", self.answer, lines.join("\n"))
            .trim_start()
            .to_owned()
    }

    /// `None` when no model was asked.
    pub fn describe_usage(&self) -> Option<String> {
        let Usage {
            requests,
            input_tokens,
            cached_input_tokens,
            output_tokens,
            cost,
        } = self.usage;
        let mut text = format!("{requests} request{}", if requests == 1 { "" } else { "s" });
        if input_tokens > 0 || output_tokens > 0 {
            let cached = if cached_input_tokens > 0 {
                format!(" ({cached_input_tokens} cached)")
            } else {
                String::new()
            };
            text += &format!(", {input_tokens} tokens in{cached}, {output_tokens} out");
        }
        text.extend(cost.map(|cost| format!(", cost {cost:.4}")));
        (requests > 0).then_some(text)
    }

    /// The object that `--json` prints.
    pub fn state(&self) -> Value {
        let observations = &self.record.observations;
        let errors = observations
            .iter()
            .filter_map(|observation| match observation {
                Observation::Error { error } => Some(error),
                _ => None,
            });
        json!({
            "goal": self.goal,
            "phase": self.record.phase,
            "outcome": self.outcome,
            "observations": observations,
            "errors": errors.collect::<Vec<_>>(),
            "steps": observations.len(),
            "usage": self.usage,
        })
    }
}
