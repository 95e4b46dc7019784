//! Finds those of a model's calls that never became a step, as with bad arguments, so that a person
//! sees each call once.

use crate::contract::chat::ToolResult;
use crate::gate::{Action, EventKind, Observation};

/// The steps since the model was last asked.
#[derive(Default)]
pub struct Round {
    has_step: bool,
    /// Words that the error of a call holds if one of these steps is its cause.
    causes: Vec<String>,
}

impl Round {
    pub fn note(&mut self, kind: &EventKind) {
        let cause = match kind {
            EventKind::Started(step) if matches!(step.action, Action::Complete { .. }) => {
                return *self = Self::default();
            }
            EventKind::Failed { fault, .. } => Some(fault.text.as_str()),
            EventKind::Completed {
                step, observation, ..
            } => match (&step.action, observation) {
                (Action::Complete { .. }, _) => return,
                _ if step.is_routine => return,
                (Action::ReadFile(path), Observation::Exists(_)) => Some(path.as_str()),
                (Action::ReadFile(_), _) => None,
                (_, Observation::Content(text)) => Some(text.as_str()),
                _ => None,
            },
            _ => return,
        };
        self.has_step = true;
        self.causes
            .extend(cause.and_then(|it| it.lines().next()).map(str::to_owned));
    }

    pub fn strays<'a>(&self, results: &'a [ToolResult]) -> Vec<&'a ToolResult> {
        let is_stray = |result: &&ToolResult| {
            let is_explained = self
                .causes
                .iter()
                .any(|cause| result.content.contains(cause));
            !self.has_step || (result.is_error && !is_explained)
        };
        results.iter().filter(is_stray).collect()
    }
}
