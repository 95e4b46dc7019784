//! Describes a step and its result. The console, the chat and an editor only lay this out.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{counted, duration};
use crate::contract::chat::ToolCall;
use crate::contract::model::Purpose;
use crate::edit::{self, FileCounts};
use crate::gate::{Action, EventKind, Fault, FaultKind, Observation, ShownPatch, Step, ToolUse};

pub struct Description {
    pub kind: StepKind,
    /// A few words, such as "edit src/a.js". They may hold outside text.
    pub title: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StepKind {
    Read,
    Search,
    Edit,
    Propose,
    Run,
    Tool,
    Fetch,
    Model,
    Permit,
}

pub struct StepResult {
    pub mark: Mark,
    /// A few words to put after the title, such as "+1 -1".
    pub detail: String,
    /// What the step printed or found, or why it failed. It may be long.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    Done,
    Failed,
    /// The step was refused, or had nothing to work on.
    NotDone,
}

/// A step as a conversation shows it once it has ended, and stores it to show it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishedStep {
    pub kind: StepKind,
    pub title: String,
    pub mark: Mark,
    pub detail: String,
    /// For an edit that was made, this is its diff.
    pub output: String,
}

impl FinishedStep {
    /// Returns `None` for an event that ends no step of the model's or of the checks.
    pub fn of(event: &EventKind) -> Option<Self> {
        let (described, result) = match event {
            EventKind::Completed { step, .. } | EventKind::Failed { step, .. }
                if step.is_routine =>
            {
                return None;
            }
            EventKind::Completed {
                step,
                observation,
                took,
            } => {
                let described = describe(step).filter(|it| it.kind != StepKind::Model)?;
                let mut result = completed(step, observation, *took);
                match (&step.action, observation) {
                    (Action::Apply(patch), _) => result.output.clone_from(&patch.diff),
                    (Action::ReadFile(_), Observation::Content(text)) => {
                        result.output.clone_from(text)
                    }
                    _ => {}
                }
                (described, result)
            }
            EventKind::Failed { step, fault, .. } if fault.kind != FaultKind::Stopped => {
                let (kind, title) = (StepKind::Edit, "the edit could not be used".to_owned());
                (
                    describe(step).unwrap_or(Description { kind, title }),
                    failed(step, fault),
                )
            }
            EventKind::CallEnded {
                result,
                is_shown_by_steps: false,
            } => {
                let why = result.content.lines().next().filter(|_| result.is_error);
                return Some(Self {
                    kind: StepKind::Tool,
                    title: result.name.clone(),
                    mark: if result.is_error {
                        Mark::NotDone
                    } else {
                        Mark::Done
                    },
                    detail: why.unwrap_or_default().to_owned(),
                    output: result.content.clone(),
                });
            }
            _ => return None,
        };
        let (
            Description { kind, title },
            StepResult {
                mark,
                detail,
                output,
            },
        ) = (described, result);
        (!matches!(kind, StepKind::Model | StepKind::Propose)).then_some(Self {
            kind,
            title,
            mark,
            detail,
            output,
        })
    }

    /// Keeps as much of the output as stays on a screen: the start of a diff, and the end of anything else.
    pub(super) fn for_storing(mut self) -> Self {
        const KEPT_BYTES: usize = 8 << 10;
        let excess = self.output.len().saturating_sub(KEPT_BYTES);
        match self.kind {
            StepKind::Read | StepKind::Search => self.output.clear(),
            StepKind::Edit => self
                .output
                .truncate(self.output.floor_char_boundary(KEPT_BYTES)),
            _ => drop(self.output.drain(..self.output.ceil_char_boundary(excess))),
        }
        self
    }
}

impl Description {
    /// Whether a person waits for such a step, so that it is shown while it runs.
    pub fn takes_time(&self) -> bool {
        matches!(
            self.kind,
            StepKind::Run | StepKind::Tool | StepKind::Fetch | StepKind::Model
        )
    }
}

/// Returns `None` for a step of the host's own bookkeeping.
pub fn describe(step: &Step) -> Option<Description> {
    let (kind, title) = match &step.action {
        Action::ReadFile(path) => (StepKind::Read, format!("read {path}")),
        Action::Exists(path) => (StepKind::Read, format!("look for {path}")),
        Action::List(glob) => (StepKind::Read, format!("list {glob}")),
        Action::Search { .. } if step.is_routine => (StepKind::Search, "find the code".to_owned()),
        Action::Search { query, .. } => (StepKind::Search, format!("search {query}")),
        Action::Apply(patch) => (StepKind::Edit, format!("edit {}", files(patch))),
        Action::RollBack { patch, .. } => (StepKind::Edit, format!("restore {}", files(patch))),
        Action::Propose(patch) => (
            StepKind::Propose,
            format!("propose a change to {}", files(patch)),
        ),
        Action::Run(command) => (StepKind::Run, command.to_string()),
        Action::Hook(name) => (StepKind::Run, name.clone()),
        Action::Tool(fetch @ ToolUse::Fetch { .. }) => (StepKind::Fetch, fetch.to_string()),
        Action::Tool(tool_use) => (StepKind::Tool, tool_use.to_string()),
        Action::Complete {
            purpose: Purpose::Patch,
            ..
        } => (
            StepKind::Model,
            "ask the model for a better patch".to_owned(),
        ),
        Action::Complete { .. } => (StepKind::Model, "ask the model".to_owned()),
        Action::Exception(exception) => (StepKind::Permit, format!("let {exception}")),
        Action::Overwrite { path, .. } => (StepKind::Edit, format!("overwrite {path} for good")),
        Action::Commit {
            shown_message: Some(message),
        } => (
            StepKind::Edit,
            format!("commit \"{}\"", message.lines().next().unwrap_or_default()),
        ),
        Action::ReadInstructions | Action::Prepare | Action::Commit { .. } => return None,
    };
    Some(Description { kind, title })
}

/// A few words on a stored call whose steps were not stored.
pub fn title_of_call(call: &ToolCall) -> String {
    let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let names = [
        "path",
        "file_path",
        "command",
        "query",
        "glob",
        "url",
        "prompt",
    ];
    let subject = names
        .iter()
        .find_map(|key| arguments[key].as_str()?.lines().next());
    format!("{} {}", call.name, subject.unwrap_or_default())
        .trim_end()
        .to_owned()
}

pub fn completed(step: &Step, observation: &Observation, took: Duration) -> StepResult {
    let result = |mark, detail: &str, output: &str| StepResult {
        mark,
        detail: detail.to_owned(),
        output: output.to_owned(),
    };
    match (&step.action, observation) {
        (
            _,
            Observation::Finished {
                exit_code,
                stdout,
                stderr,
            },
        ) => {
            let (output, took) = (
                format!("{}\n{}", stdout.trim_end(), stderr.trim_end()),
                duration(took),
            );
            let should_fail = matches!(&step.action, Action::Run(command) if command.should_fail);
            match exit_code {
                0 if should_fail => result(Mark::NotDone, &format!("passes there too, {took}"), ""),
                _ if should_fail => result(
                    Mark::Done,
                    &format!("fails there, as it should, {took}"),
                    "",
                ),
                0 => result(Mark::Done, &took, output.trim()),
                _ => result(
                    Mark::Failed,
                    &format!("exit {exit_code}, {took}"),
                    output.trim(),
                ),
            }
        }
        (_, Observation::Running { output }) => {
            result(Mark::Done, "goes on as a job", output.trim())
        }
        (Action::Tool(_), Observation::Content(text)) => result(Mark::Done, &duration(took), text),
        (Action::Tool(_) | Action::Complete { .. }, _) => result(Mark::Done, &duration(took), ""),
        (Action::Apply(patch), _) => result(Mark::Done, &totals(&patch.files), ""),
        (_, Observation::Exists(false)) => result(Mark::NotDone, "not found", ""),
        (Action::ReadFile(_), Observation::Exists(true)) => result(Mark::NotDone, "not text", ""),
        (_, Observation::Count(count)) => result(Mark::Done, &counted(*count, "file"), ""),
        (_, Observation::Matches(matches)) => {
            let detail = if step.is_routine {
                counted(
                    BTreeSet::from_iter(matches.iter().map(|it| &it.path)).len(),
                    "file",
                )
            } else {
                counted(matches.len(), "result")
            };
            let lines =
                (matches.iter()).map(|it| format!("{}:{}: {}\n", it.path, it.line, it.text.trim()));
            result(Mark::Done, &detail, &String::from_iter(lines))
        }
        _ => result(Mark::Done, "", ""),
    }
}

pub fn failed(step: &Step, fault: &Fault) -> StepResult {
    let mark = match step.action {
        Action::Complete { .. } | Action::Tool(_) => Mark::Failed,
        _ => Mark::NotDone,
    };
    let detail = match fault.kind {
        FaultKind::NotApproved => "not approved".to_owned(),
        _ => edit::short_reason(&fault.text)
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned(),
    };
    StepResult {
        mark,
        detail,
        output: fault.text.clone(),
    }
}

fn files(patch: &ShownPatch) -> String {
    const MAX_NAMED: usize = 3;
    match patch.paths.len() {
        ..=MAX_NAMED => patch.paths.join(", "),
        count => counted(count, "file"),
    }
}

/// The added and removed lines of all files, such as "+3 -1".
fn totals(files: &[FileCounts]) -> String {
    let sum = |count: fn(&FileCounts) -> usize| files.iter().map(count).sum::<usize>();
    format!("+{} -{}", sum(|file| file.added), sum(|file| file.removed))
}
