//! Why an action did not happen.

use serde::Serialize;

use super::Action;
use crate::contract::gate::Refusal;

/// Its text is fit for a person or a model; its JSON is the `error` of events and of the state.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(tag = "_tag")]
pub enum Fault {
    #[serde(rename = "FsError")]
    #[error("{cause}")]
    File {
        operation: &'static str,
        cause: String,
    },
    #[serde(rename = "ShellError")]
    #[error("{cause}")]
    Shell {
        operation: &'static str,
        command: Vec<String>,
        cause: String,
    },
    #[serde(rename = "LLMError")]
    #[error("{cause}")]
    Model {
        cause: String,
        #[serde(skip)]
        kind: ModelFault,
    },
    #[serde(rename = "PatchError")]
    #[error("{cause}")]
    Patch {
        operation: &'static str,
        cause: String,
    },
    #[error("{reason}")]
    PermissionDenied { action: Box<Action>, reason: String },
    #[error("{reason}")]
    ApprovalRejected { action: Box<Action>, reason: String },
    #[error("{path} lies outside the repository")]
    PathOutsideWorkspace { path: String, cwd: String },
    #[serde(rename = "AgentLoopError")]
    #[error("{message}")]
    Stopped { message: String },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelFault {
    ContextTooLong,
    CutOff,
    Declined,
    OverBudget,
    Failed,
}

impl Fault {
    pub fn interrupted() -> Self {
        Self::Stopped {
            message: "interrupted".to_owned(),
        }
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        let text = fault.to_string();
        match fault {
            Fault::PermissionDenied { .. } | Fault::PathOutsideWorkspace { .. } => {
                Self::Denied(text)
            }
            Fault::ApprovalRejected { .. } => Self::NotApproved(text),
            Fault::Model {
                kind: ModelFault::OverBudget,
                ..
            } => Self::OverBudget(text),
            Fault::File { .. }
            | Fault::Shell { .. }
            | Fault::Model { .. }
            | Fault::Patch { .. }
            | Fault::Stopped { .. } => Self::Failed(text),
        }
    }
}
