//! The JSON shapes of the original program, which scripts and editors rely on. The core knows
//! nothing of them, and a step that the original did not have is left out here.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::gate::{
    Action, Fault, FaultKind, Observation, PatchStage, ShownPatch, ToolUse, Usage, diff_text,
};

const KEPT_CHARACTERS: usize = 1000;
const KEPT_MATCHES: usize = 30;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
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

/// Options for how much of the long fields is printed.
#[derive(Clone, Copy)]
pub struct Shapes {
    pub shortens: bool,
    /// Whether patches are neither cut nor masked.
    pub keeps_patches_whole: bool,
}

impl Phase {
    /// The phase that a run is in once `action` has succeeded; `None` for a step that is left out.
    pub fn after(action: &Action) -> Option<Self> {
        Some(match action {
            Action::ReadFile(_) | Action::Exists(_) | Action::List(_) | Action::Search { .. } => {
                Self::Discovering
            }
            // A program takes the last run of a check for its result.
            Action::Run(command) if command.should_fail => return None,
            Action::Run(_) | Action::Apply(_) | Action::RollBack { .. } => Self::Validating,
            Action::Tool(ToolUse::Start(_)) => return None,
            Action::Complete { .. } | Action::Tool(_) => Self::Planning,
            Action::Propose(_) => Self::Proposing,
            Action::Commit { .. }
            | Action::Overwrite { .. }
            | Action::Exception(_)
            | Action::Hook(_)
            | Action::ReadInstructions
            | Action::Prepare => return None,
        })
    }
}

impl Shapes {
    pub fn action(self, action: &Action) -> Value {
        without_nulls(match action {
            Action::ReadFile(path) => json!({ "type": "fs.readFile", "path": path }),
            Action::Exists(path) => json!({ "type": "fs.exists", "path": path }),
            Action::List(path) => json!({ "type": "fs.list", "path": path }),
            Action::Search { query, globs } => {
                json!({ "type": "fs.searchText", "query": query, "globs": globs })
            }
            Action::Run(command) => {
                let cwd = Some(&command.directory).filter(|folder| !folder.is_root());
                json!({ "type": "shell.exec", "command": command.argv, "cwd": cwd })
            }
            Action::Complete { purpose, prompt } => {
                let (purpose, prompt) = (purpose.name(), self.text(prompt));
                json!({ "type": "llm.complete", "purpose": purpose, "prompt": prompt })
            }
            Action::Propose(patch) => {
                json!({ "type": "patch.propose", "patch": self.patch(patch) })
            }
            Action::Apply(patch) => json!({ "type": "patch.apply", "patch": self.patch(patch) }),
            Action::RollBack { patch, reason } => with_cause(
                json!({ "type": "patch.rollback", "patch": self.patch(patch) }),
                reason.as_deref(),
            ),
            Action::Tool(ToolUse::Call { tool, arguments }) => {
                json!({ "type": "tool.call", "name": tool.offered, "arguments": arguments })
            }
            Action::Tool(other) => json!({ "type": "tool.request", "name": other.to_string() }),
            Action::Commit { .. }
            | Action::Overwrite { .. }
            | Action::Exception(_)
            | Action::Hook(_)
            | Action::ReadInstructions
            | Action::Prepare => Value::Null,
        })
    }

    pub fn observation(self, action: &Action, observation: &Observation) -> Value {
        let mut asked = self.action(action);
        let mut field = |name: &str| asked.get_mut(name).map(Value::take);
        match (action, observation) {
            (_, Observation::Exists(exists)) => {
                json!({ "type": "fs.exists", "path": field("path"), "exists": exists })
            }
            (_, Observation::Count(count)) => {
                json!({ "type": "fs.listed", "path": field("path"), "count": count })
            }
            (Action::Complete { .. }, Observation::Content(text)) => {
                json!({ "type": "llm.response", "purpose": field("purpose"), "content": self.text(text) })
            }
            (Action::Tool(_), Observation::Content(text)) => {
                json!({ "type": "tool.result", "name": field("name"), "content": self.text(text) })
            }
            (_, Observation::Content(text)) => {
                json!({ "type": "fs.fileRead", "path": field("path"), "content": self.text(text) })
            }
            (_, Observation::Matches(matches)) => {
                let kept = if self.shortens {
                    KEPT_MATCHES
                } else {
                    usize::MAX
                };
                let listed = (matches.iter().take(kept))
                    .map(|it| json!({ "path": it.path, "line": it.line, "text": it.text }));
                without_nulls(json!({
                    "type": "fs.searchResult",
                    "query": field("query"),
                    "matches": listed.collect::<Value>(),
                    "omittedMatches": matches.len().checked_sub(kept).filter(|&count| count > 0),
                }))
            }
            (
                _,
                Observation::Finished {
                    exit_code,
                    stdout,
                    stderr,
                },
            ) => json!({
                "type": "shell.result",
                "command": field("command"),
                "exitCode": exit_code,
                "stdout": self.text(stdout),
                "stderr": self.text(stderr),
            }),
            (_, Observation::Running { output }) => {
                json!({ "type": "shell.running", "command": field("command"), "stdout": self.text(output) })
            }
            (Action::Apply(patch), _) => {
                json!({ "type": "patch.applied", "changedFiles": patch.paths, "patch": field("patch") })
            }
            (Action::RollBack { patch, reason }, _) => with_cause(
                json!({ "type": "patch.rolledBack", "changedFiles": patch.paths, "patch": field("patch") }),
                reason.as_deref(),
            ),
            (_, Observation::Done | Observation::Applied { .. }) => {
                json!({ "type": "patch.proposed", "patch": field("patch") })
            }
        }
    }

    /// The JSON of an error. `cwd` is the workspace.
    pub fn error(self, action: Option<&Action>, fault: &Fault, cwd: &Value) -> Value {
        let (action, text) = (
            action.map(|it| self.action(it)).unwrap_or_default(),
            &fault.text,
        );
        let failed = |tag, operation| json!({ "_tag": tag, "operation": operation, "cause": text });
        match fault.kind {
            FaultKind::Workspace => failed("FsError", "open"),
            FaultKind::Search => failed("FsError", "searchText"),
            FaultKind::Command => {
                json!({ "_tag": "ShellError", "operation": "exec", "command": action["command"], "cause": text })
            }
            FaultKind::Tool => {
                json!({ "_tag": "ToolError", "name": action["name"], "cause": text })
            }
            FaultKind::Patch(stage) => failed("PatchError", operation(stage)),
            FaultKind::ContextTooLong
            | FaultKind::ReplyCutOff
            | FaultKind::ModelDeclined
            | FaultKind::KeyRefused
            | FaultKind::ModelFailed
            | FaultKind::OverBudget => json!({ "_tag": "LLMError", "cause": text }),
            FaultKind::Denied => {
                json!({ "_tag": "PermissionDenied", "action": action, "reason": text })
            }
            FaultKind::NotApproved => {
                json!({ "_tag": "ApprovalRejected", "action": action, "reason": text })
            }
            FaultKind::OutsideRepository => {
                json!({ "_tag": "PathOutsideWorkspace", "path": action["path"], "cwd": cwd })
            }
            FaultKind::Stopped => json!({ "_tag": "AgentLoopError", "message": text }),
        }
    }

    pub fn text(self, text: &str) -> Cow<'_, str> {
        match text.char_indices().nth(KEPT_CHARACTERS) {
            Some((end, _)) if self.shortens => {
                let dropped = text[end..].chars().count();
                format!("{}… truncated {dropped} chars", &text[..end]).into()
            }
            _ => text.into(),
        }
    }

    fn patch(self, patch: &ShownPatch) -> Cow<'_, str> {
        if self.keeps_patches_whole {
            diff_text(patch.unmasked()).into()
        } else {
            self.text(&patch.diff)
        }
    }
}

fn operation(stage: PatchStage) -> &'static str {
    match stage {
        PatchStage::ReadingReply => "extract",
        PatchStage::ReadingFile => "apply.check",
        PatchStage::ReadingReversedFile => "rollback.check",
        PatchStage::Applying => "apply",
        PatchStage::RollingBack => "rollback",
    }
}

/// Marks a rollback that the host asked for.
pub fn with_cause(mut object: Value, reason: Option<&str>) -> Value {
    if let Some(reason) = reason {
        (object["automatic"], object["reason"]) = (true.into(), reason.into());
    }
    object
}

pub fn usage(usage: Usage) -> Value {
    without_nulls(json!({
        "requests": usage.requests,
        "inputTokens": usage.input_tokens,
        "cachedInputTokens": usage.cached_input_tokens,
        "outputTokens": usage.output_tokens,
        "cost": usage.cost,
    }))
}

/// The original program omits a field that has no value, where JSON would say `null`.
pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// One line of `--protocol-json`.
pub fn protocol_message(kind: &str, field: &str, content: Value) -> Value {
    json!({ "protocol": "brass-agent", "version": 1, "type": kind, field: content })
}
