//! Puts the hooks around a tool call, which they know by the names and fields of Claude Code's tools.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::base::{Workspace, decoding, lock, normalized};
use crate::config::{HookEvent, Settings};
use crate::contract::gate::Refusal;
use crate::edit::{Change, File, Patch};
use crate::gate::Gate;
use crate::session::news::News;
use crate::session::turn::Turn;

#[derive(Clone)]
pub struct ToolHooks {
    /// The turn in which hooks run. For a sub-agent it is the main agent's, which may write.
    pub runner: Arc<Mutex<Turn>>,
    gate: Arc<Gate>,
    settings: Arc<Settings>,
    news: Arc<News>,
}

/// A tool call as a hook sees it.
pub struct HookedCall {
    /// A hook is told the first, and a matcher may name any.
    names: Vec<String>,
    pub input: Value,
    /// Whether the call is made with `input`, so that a hook can change it.
    is_changeable: bool,
    pub is_changed: bool,
}

impl HookedCall {
    pub fn new(names: &[&str], mut input: Value) -> Self {
        input
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        Self {
            names: names.iter().map(|name| (*name).to_owned()).collect(),
            input,
            is_changeable: false,
            is_changed: false,
        }
    }

    pub fn changeable(self) -> Self {
        Self {
            is_changeable: true,
            ..self
        }
    }

    pub fn read(workspace: &Workspace, path: &str, offset: u32, limit: u32) -> Self {
        Self::new(
            &["Read", "read_file"],
            json!({ "file_path": normalized(&workspace.root.join(path)).to_string_lossy(), "offset": offset, "limit": limit }),
        )
    }

    /// One call for each file, whichever tool or reply the patch came from.
    pub fn edits(workspace: &Workspace, patch: &Patch, is_whole_file: bool) -> Vec<Self> {
        let text = |file: &Option<File>| {
            file.as_ref()
                .and_then(|it| decoding::decode(&it.bytes))
                .unwrap_or_default()
        };
        let call = |change: &Change| {
            let (path, old, new) = (
                normalized(&workspace.root.join(&change.path)),
                text(&change.before),
                text(&change.after),
            );
            let path = path.to_string_lossy();
            if is_whole_file || change.before.is_none() {
                return Self::new(
                    &["Write", "write_file", "apply_patch"],
                    json!({ "file_path": path, "content": new }),
                );
            }
            let (old, new) = without_shared_lines(&old, &new);
            let input = json!({ "file_path": path, "old_string": old, "new_string": new, "replace_all": false });
            Self::new(&["Edit", "MultiEdit", "edit_file", "apply_patch"], input)
        };
        patch.changes.iter().map(call).collect()
    }
}

impl ToolHooks {
    pub fn of(turn: &Arc<Mutex<Turn>>) -> Self {
        let own = lock(turn);
        Self {
            runner: Arc::clone(turn),
            gate: Arc::clone(&own.gate),
            settings: Arc::clone(&own.settings),
            news: Arc::clone(&own.news),
        }
    }

    /// Does `work` unless a hook refuses one of `calls`. `response` gives what the hooks after it are told,
    /// or why it counts as a failure.
    pub fn around<T>(
        &self,
        calls: impl FnOnce(&Workspace) -> Vec<HookedCall>,
        work: impl FnOnce(&[HookedCall]) -> Result<T, Refusal>,
        response: impl Fn(&T, &HookedCall) -> Result<Value, String>,
    ) -> Result<T, Refusal> {
        if self.settings.hooks.is_empty() {
            return work(&[]);
        }
        let (mut calls, mut questions) = (calls(&self.settings.workspace), Vec::new());
        for call in &mut calls {
            questions.extend(self.before(call)?);
        }
        let result = self
            .gate
            .asking(questions.into_iter().next(), || work(&calls));
        for call in &calls {
            let (event, key, value) = match result.as_ref().map(|value| response(value, call)) {
                Ok(Ok(response)) => (HookEvent::PostToolUse, "tool_response", response),
                Ok(Err(why)) => (HookEvent::PostToolUseFailure, "error", why.into()),
                Err(Refusal::Failed(why)) => {
                    (HookEvent::PostToolUseFailure, "error", why.clone().into())
                }
                Err(_) => continue,
            };
            let mut fields = self.fields(call);
            fields[key] = value;
            let answer = lock(&self.runner)
                .run_hooks(event, &call.names, fields)
                .unwrap_or_default();
            self.tell(answer.objections.into_iter().chain(answer.context));
        }
        result
    }

    /// Returns the reason if a person is to be asked.
    fn before(&self, call: &mut HookedCall) -> Result<Option<String>, Refusal> {
        let (fields, runner) = (self.fields(call), &mut lock(&self.runner));
        let answer = runner.run_hooks(HookEvent::PreToolUse, &call.names, fields)?;
        self.tell(answer.context);
        if let Some(why) = runner
            .stopped_by_hook
            .clone()
            .or((!answer.objections.is_empty()).then(|| answer.objections.join("\n")))
        {
            return Err(Refusal::Denied(format!("a hook refused it: {why}")));
        }
        match answer.input.filter(|input| *input != call.input) {
            Some(input) if call.is_changeable => {
                self.tell([format!(
                    "The call was made with this input instead: {input}"
                )]);
                (call.input, call.is_changed) = (input, true);
            }
            Some(input) => {
                return Err(Refusal::Denied(
                    self.gate
                        .redactor()
                        .mask(&format!("a hook wants this instead: {input}")),
                ));
            }
            None => {}
        }
        Ok(answer.question)
    }

    fn fields(&self, call: &HookedCall) -> Value {
        json!({ "tool_name": call.names[0], "tool_input": call.input, "tool_use_id": self.gate.call_id().unwrap_or_default() })
    }

    fn tell(&self, texts: impl IntoIterator<Item = String>) {
        texts
            .into_iter()
            .for_each(|text| self.news.add(format!("From a hook of the user's: {text}")));
    }
}

fn without_shared_lines(old: &str, new: &str) -> (String, String) {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let start = old
        .iter()
        .zip(&new)
        .take_while(|(one, other)| one == other)
        .count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(one, other)| one == other)
        .count();
    (
        old[start..old.len() - end].concat(),
        new[start..new.len() - end].concat(),
    )
}
