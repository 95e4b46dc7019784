//! Runs the hooks of an event, and reads what they say.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Turn;
use crate::config::{Hook, HookEvent, Mode, PathRules, Rule};
use crate::contract::situation::Attachment;
use crate::effects::process::ProcessOutput;
use crate::gate::{EventKind, Fault, command_matches};

/// With this exit code a hook objects, and its standard error says why.
const OBJECTS: i32 = 2;
const MAX_TEXT_CHARACTERS: usize = 10_000;

/// What the hooks of one event have said together, masked.
#[derive(Default)]
pub struct HookAnswer {
    pub objections: Vec<String>,
    /// Why a person is to be asked.
    pub question: Option<String>,
    /// Text for the model.
    pub context: Vec<String>,
    /// The input that a tool is to get instead.
    pub input: Option<Value>,
}

impl Turn {
    /// `names` are what a matcher is tried on, and `fields` what a hook reads besides those of every event.
    pub fn run_hooks(
        &mut self,
        event: HookEvent,
        names: &[String],
        mut fields: Value,
    ) -> Result<HookAnswer, Fault> {
        let settings = std::sync::Arc::clone(&self.settings);
        let mut hooks = Vec::<&Hook>::new();
        for hook in settings
            .hooks
            .iter()
            .filter(|it| it.event == event && it.matches(names))
        {
            let is_new = hooks
                .iter()
                .all(|it| (&it.command, &it.args) != (&hook.command, &hook.args));
            hooks.extend(
                (is_new
                    && hook
                        .condition
                        .as_ref()
                        .is_none_or(|rule| self.meets(hook, rule, names, &fields["tool_input"])))
                .then_some(hook),
            );
        }
        let mut answer = HookAnswer::default();
        fields["hook_event_name"] = event.to_string().into();
        fields["session_id"] = self.conversation_id.clone().into();
        fields["transcript_path"] = Value::Null;
        fields["cwd"] = settings.workspace.root.to_string_lossy().into();
        fields["permission_mode"] = if self.gate.policy().mode() == Mode::ReadOnly {
            "plan"
        } else {
            "default"
        }
        .into();
        for hook in hooks {
            let (before, needs) = (self.writing.checkpoint(), self.needs());
            match self.as_own_work(true, |turn| {
                turn.commands
                    .run_hook(hook, &format!("{fields}\n"), &settings.folders, &needs)
            }) {
                Err(fault) if self.gate.cancel().is_set() => return Err(fault),
                Err(fault) => self.gate.warn(format!("the {hook} did not run: {fault}")),
                Ok(finished) => self.take_in(hook, &finished, &mut answer),
            }
            if let Some(changes) = self
                .describe_changes(before)
                .filter(|_| event == HookEvent::PostToolUse)
            {
                answer.context.push(changes);
            }
        }
        Ok(answer)
    }

    /// Runs the hooks for a person's message, and returns what they add to it. It fails if they refuse it.
    pub fn submit_prompt(&mut self, prompt: &str) -> Result<Vec<Attachment>> {
        let answer = self.run_hooks(
            HookEvent::UserPromptSubmit,
            &[],
            json!({ "prompt": prompt }),
        )?;
        if let Some(why) = answer.objections.first().or(self.stopped_by_hook.as_ref()) {
            bail!("a hook refused the message: {why}");
        }
        Ok(attachments(answer.context))
    }

    pub fn start_session(&mut self, is_resumed: bool) -> Result<Vec<Attachment>> {
        let source = if is_resumed { "resume" } else { "startup" }.to_owned();
        let answer = self.run_hooks(
            HookEvent::SessionStart,
            std::slice::from_ref(&source),
            json!({ "source": source }),
        )?;
        answer
            .objections
            .iter()
            .for_each(|text| self.gate.warn(format!("a SessionStart hook says: {text}")));
        Ok(attachments(answer.context))
    }

    /// Why the model is to go on after this answer, if a hook wants that.
    pub fn objection_to_stopping(
        &mut self,
        answer: &str,
        has_gone_on: bool,
    ) -> Result<Option<String>> {
        let fields = json!({ "stop_hook_active": has_gone_on, "last_assistant_message": answer });
        let HookAnswer {
            objections,
            context,
            ..
        } = self.run_hooks(HookEvent::Stop, &[], fields)?;
        let is_wanted = !objections.is_empty() && self.stopped_by_hook.is_none();
        Ok(is_wanted.then(|| [objections, context].concat().join("\n")))
    }

    fn meets(&self, hook: &Hook, rule: &Rule, names: &[String], input: &Value) -> bool {
        let (workspace, home) = (&self.settings.workspace, &self.settings.folders.home);
        let folder = hook.project.clone().unwrap_or_else(|| workspace.folder());
        let is_for_tool = names.contains(&rule.tool)
            || (rule.tool == "Edit" && names.iter().any(|name| name == "Write"));
        is_for_tool
            && match (input["command"].as_str(), input["file_path"].as_str()) {
                (Some(command), _) => command_matches(command, &rule.command()),
                (_, Some(path)) => PathRules::is_match(
                    &rule.path(""),
                    path.as_ref(),
                    &crate::base::normalized(&workspace.checkout.join(folder.as_str())),
                    home,
                ),
                _ => true,
            }
    }

    fn take_in(&mut self, hook: &Hook, finished: &ProcessOutput, answer: &mut HookAnswer) {
        let gate = std::sync::Arc::clone(&self.gate);
        let clean = |text: &str| {
            console::truncate_str(
                &gate.redactor().mask(text.trim()),
                MAX_TEXT_CHARACTERS,
                "… [cut short]",
            )
            .into_owned()
        };
        let or_hook = |text: Option<String>| {
            text.filter(|it| !it.is_empty())
                .unwrap_or_else(|| format!("the {hook} gave no reason."))
        };
        if finished.timed_out {
            return gate.warn(format!(
                "the {hook} was stopped after {}, and had no say. Raise its timeout.",
                humantime::format_duration(hook.timeout)
            ));
        } else if ![0, OBJECTS].contains(&finished.exit_code) {
            let cause = finished
                .stderr
                .trim()
                .lines()
                .next_back()
                .unwrap_or_default();
            let words = format!(
                "the {hook} failed with exit code {}. {cause} {}",
                finished.exit_code,
                finished.notes.join(" ")
            );
            gate.warn(words.trim_end());
        }
        if !hook.is_heeded {
            return;
        }
        let said = serde_json::from_str::<Value>(&finished.stdout)
            .ok()
            .filter(Value::is_object);
        let is_context = said.is_none()
            && finished.exit_code == 0
            && matches!(
                hook.event,
                HookEvent::SessionStart | HookEvent::UserPromptSubmit
            );
        if is_context {
            answer
                .context
                .extend(Some(clean(&finished.stdout)).filter(|text| !text.is_empty()));
        } else if said.is_none() && finished.stdout.trim_start().starts_with('{') {
            gate.warn(format!(
                "the {hook} printed JSON that cannot be read, and it was ignored."
            ));
        }
        let (said, text) = (said.unwrap_or_default(), |value: &Value| {
            value.as_str().map(clean)
        });
        let specific = &said["hookSpecificOutput"];
        let reason = text(&specific["permissionDecisionReason"]).or(text(&said["reason"]));
        let decision = [
            &specific["permissionDecision"],
            &said["decision"],
            &said["permissionDecision"],
        ]
        .into_iter()
        .find_map(Value::as_str);
        match decision {
            _ if finished.exit_code == OBJECTS => answer
                .objections
                .push(or_hook(reason.or(Some(clean(&finished.stderr))))),
            Some("deny" | "block") => answer.objections.push(or_hook(reason)),
            Some("ask") => answer.question = Some(or_hook(reason)),
            _ => {}
        }
        answer
            .context
            .extend(text(&specific["additionalContext"]).or(text(&said["additionalContext"])));
        answer.input = specific
            .get("updatedInput")
            .filter(|it| it.is_object())
            .cloned()
            .or(answer.input.take());
        text(&said["systemMessage"])
            .into_iter()
            .for_each(|text| gate.send(EventKind::Notice(text)));
        if said["continue"] == false {
            self.stopped_by_hook = Some(or_hook(text(&said["stopReason"])));
        }
    }
}

fn attachments(texts: Vec<String>) -> Vec<Attachment> {
    texts
        .into_iter()
        .map(|text| Attachment {
            title: "From a hook".to_owned(),
            text,
        })
        .collect()
}
