//! What a run did, in the shapes that `--json`, `--events-json` and `--protocol-json` print.

use serde::Serialize;

use super::Fault;
use super::policy::Grant;
use crate::config::{Answer, Risk};

/// A request for an effect.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type")]
pub enum Action {
    #[serde(rename = "fs.readFile")]
    ReadFile { path: String },
    #[serde(rename = "fs.exists")]
    Exists { path: String },
    #[serde(rename = "fs.list")]
    List { path: String },
    #[serde(rename = "fs.searchText")]
    Search {
        query: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        globs: Option<Vec<String>>,
    },
    #[serde(rename = "shell.exec")]
    Shell {
        command: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cwd: Option<String>,
        #[serde(skip)]
        grant: Option<Grant>,
    },
    #[serde(rename = "llm.complete")]
    Complete {
        purpose: &'static str,
        prompt: String,
    },
    #[serde(rename = "patch.propose")]
    Propose { patch: String },
    #[serde(rename = "patch.apply")]
    Apply {
        patch: String,
        /// The model's words about it, for whoever approves.
        #[serde(skip)]
        explanation: String,
    },
    #[serde(rename = "patch.rollback")]
    Rollback {
        patch: String,
        #[serde(flatten)]
        cause: Option<RollbackCause>,
    },
    #[serde(rename = "agent.finish")]
    Finish { summary: String },
}

/// Present when the host, not the user, asked for a rollback.
#[derive(Clone, Debug, Serialize)]
pub struct RollbackCause {
    automatic: bool,
    pub reason: String,
}

impl RollbackCause {
    pub fn new(reason: String) -> Self {
        Self {
            automatic: true,
            reason,
        }
    }
}

/// What came of an action. One observation is one step.
#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum Observation {
    #[serde(rename = "fs.fileRead")]
    FileRead { path: String, content: String },
    #[serde(rename = "fs.exists")]
    Exists { path: String, exists: bool },
    #[serde(rename = "fs.listed")]
    Listed { path: String, count: usize },
    #[serde(rename = "fs.searchResult")]
    SearchResult { query: String, matches: Vec<Match> },
    #[serde(rename = "shell.result")]
    Shell {
        command: Vec<String>,
        exit_code: i32,
        stdout: String,
        stderr: String,
    },
    #[serde(rename = "llm.response")]
    Response {
        purpose: &'static str,
        content: String,
    },
    #[serde(rename = "patch.proposed")]
    Proposed { patch: String },
    #[serde(rename = "patch.applied")]
    Applied {
        changed_files: Vec<String>,
        patch: String,
    },
    #[serde(rename = "patch.rolledBack")]
    RolledBack {
        changed_files: Vec<String>,
        patch: String,
        #[serde(flatten)]
        cause: Option<RollbackCause>,
    },
    #[serde(rename = "agent.done")]
    Done { summary: String },
    #[serde(rename = "agent.error")]
    Error { error: Fault },
}

#[derive(Clone, Serialize)]
pub struct Match {
    pub path: String,
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    #[default]
    Boot,
    Discovering,
    Validating,
    Planning,
    Proposing,
    Done,
    Failed,
}

impl Observation {
    /// The phase that a run is in after this; an error leaves it as it was.
    pub fn phase(&self) -> Option<Phase> {
        Some(match self {
            Self::FileRead { .. }
            | Self::Exists { .. }
            | Self::Listed { .. }
            | Self::SearchResult { .. } => Phase::Discovering,
            Self::Shell { .. } | Self::Applied { .. } | Self::RolledBack { .. } => {
                Phase::Validating
            }
            Self::Response { .. } => Phase::Planning,
            Self::Proposed { .. } => Phase::Proposing,
            Self::Done { .. } => Phase::Done,
            Self::Error { .. } => return None,
        })
    }
}

/// How a run ended. The host alone decides it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Answered,
    Proposed,
    Verified,
    Applied,
    Failing,
    RolledBack,
    Reverted,
    Refused,
    Error,
}

/// Where in a run an event belongs.
#[derive(Clone, Copy, Serialize)]
pub struct Position {
    pub step: usize,
    pub phase: Phase,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum Event<'a> {
    #[serde(rename = "agent.run.started")]
    RunStarted { goal: &'a serde_json::Value },
    #[serde(rename = "agent.action.started")]
    ActionStarted { action: &'a Action },
    #[serde(rename = "agent.approval.requested")]
    ApprovalRequested {
        action: &'a Action,
        reason: &'a str,
        risk: Risk,
        default_answer: Answer,
        capability_id: String,
        operation_hash: String,
        expires_at: u64,
    },
    #[serde(rename = "agent.approval.resolved")]
    ApprovalResolved {
        action: &'a Action,
        approved: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
    },
    #[serde(rename = "agent.permission.denied")]
    PermissionDenied { action: &'a Action, reason: &'a str },
    #[serde(rename = "agent.tool.timeout")]
    Timeout {
        action: &'a Action,
        timeout_ms: u128,
    },
    #[serde(rename = "agent.action.completed")]
    ActionCompleted {
        action: &'a Action,
        observation: &'a Observation,
        duration_ms: u128,
    },
    #[serde(rename = "agent.action.failed")]
    ActionFailed {
        action: &'a Action,
        error: &'a Fault,
        duration_ms: u128,
    },
    #[serde(rename = "agent.observation.recorded")]
    Recorded { observation: &'a Observation },
    #[serde(rename = "agent.patch.applied")]
    PatchApplied {
        changed_files: &'a [String],
        automatic_rollback_eligible: bool,
    },
    #[serde(rename = "agent.patch.rolledBack")]
    PatchRolledBack {
        changed_files: &'a [String],
        #[serde(flatten)]
        cause: &'a Option<RollbackCause>,
    },
    #[serde(rename = "agent.run.completed")]
    RunCompleted {
        goal: &'a serde_json::Value,
        status: Phase,
        phase: Phase,
        outcome: Outcome,
        steps: usize,
        duration_ms: u128,
    },
}

/// The time as events give it.
pub fn epoch_ms() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_millis() as u64)
}
