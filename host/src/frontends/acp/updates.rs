//! The updates and questions that an editor gets during a turn.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};

use super::editor::Editor;
use super::login;
use super::rpc::failed;
use super::steps::{self, fenced};
use crate::base::escapes::{reveal, strip_escapes};
use crate::base::{Cancel, lock};
use crate::contract::chat::ToolResult;
use crate::frontends::view::{self, undo};
use crate::gate::{Action, Choice, Event, EventKind, Fault, FaultKind, Frontend, Question, Step};
use crate::session::step;
use crate::session::{Client, Declined, Outcome, Report, UndoPreview};

const ONCE: &str = "once";
const ALWAYS: &str = "always";

pub struct TurnView {
    editor: Arc<Editor>,
    /// A number that keeps this turn's call ids apart from those of other turns and processes.
    mark: u32,
    state: Mutex<ViewState>,
}

#[derive(Default)]
struct ViewState {
    /// The steps that are shown as calls.
    shown: HashSet<u64>,
    running: Option<u64>,
    has_replied: bool,
    /// Whether the model has said anything since it was last asked.
    is_in_reply: bool,
    /// Whether the next text continues the last, and needs a blank line to stand apart.
    follows_text: bool,
    model_fault: Option<FaultKind>,
}

impl TurnView {
    pub fn new(editor: Arc<Editor>) -> Self {
        Self {
            editor,
            mark: fastrand::u32(..),
            state: Mutex::default(),
        }
    }

    /// Sends a paragraph of the host's own Markdown.
    pub fn remark(&self, text: &str) {
        self.set_off();
        self.say(text);
    }

    pub fn warn(&self, text: &str) {
        self.remark(&format!(
            "**warning**\n\n{}\n\n",
            fenced(&strip_escapes(text))
        ));
        lock(&self.state).follows_text = false;
    }

    /// Reports the outcome. A turn that failed and changed nothing is an error of its request.
    pub fn close(&self, report: &Report) -> acp::Result<acp::StopReason> {
        let (has_replied, fault) = {
            let state = lock(&self.state);
            (state.has_replied, state.model_fault)
        };
        if !has_replied && !report.answer.is_empty() {
            self.remark(&report.answer);
        }
        let reason = match fault {
            Some(FaultKind::OverBudget) => acp::StopReason::MaxTurnRequests,
            Some(FaultKind::ModelDeclined) => acp::StopReason::Refusal,
            Some(FaultKind::ReplyCutOff) => acp::StopReason::MaxTokens,
            _ => acp::StopReason::EndTurn,
        };
        let is_unchanged = report.patch.is_none();
        match &report.error {
            _ if is_unchanged && report.was_cancelled => {}
            Some(error) if is_unchanged && fault == Some(FaultKind::KeyRefused) => {
                return Err(login::required(error));
            }
            Some(error) if is_unchanged && reason == acp::StopReason::EndTurn => {
                return Err(failed(error));
            }
            None if is_unchanged && report.notes.is_empty() => {}
            _ => self.remark(&closing(report)),
        }
        Ok(reason)
    }

    fn say(&self, text: &str) {
        lock(&self.state).follows_text = true;
        self.editor
            .update(SessionUpdate::AgentMessageChunk(acp::ContentChunk::new(
                text.into(),
            )));
    }

    fn set_off(&self) {
        if lock(&self.state).follows_text {
            self.say("\n\n");
            lock(&self.state).follows_text = false;
        }
    }

    fn call_id(&self, number: u64) -> String {
        format!("{:08x}-{number}", self.mark)
    }

    fn call(&self, step: &Step) -> Option<acp::ToolCall> {
        steps::call(self.call_id(step.id), step, |path| self.editor.place(path))
    }

    fn show(&self, number: u64, call: acp::ToolCall) {
        let mut state = lock(&self.state);
        state.shown.insert(number);
        state.running = Some(number);
        self.editor.update(SessionUpdate::ToolCall(call));
    }

    fn amend(&self, number: u64, fields: acp::ToolCallUpdateFields) {
        let update = acp::ToolCallUpdate::new(self.call_id(number), fields);
        self.editor.update(SessionUpdate::ToolCallUpdate(update));
    }

    fn is_shown(&self, step: &Step) -> bool {
        lock(&self.state).shown.contains(&step.id)
    }

    fn failed(&self, step: &Step, fault: &Fault) {
        match step.action {
            Action::Complete { .. } => lock(&self.state).model_fault = Some(fault.kind),
            // The diff that was refused stays in view.
            Action::Apply(_) if fault.kind == FaultKind::NotApproved => {
                self.amend(step.id, steps::ended(false, ""));
            }
            Action::Prepare => {
                let call = acp::ToolCall::new(self.call_id(step.id), "edit");
                self.show(step.id, call.kind(acp::ToolKind::Edit));
                self.amend(step.id, steps::ended(false, &fault.text));
            }
            _ if self.is_shown(step) => self.amend(step.id, steps::ended(false, &fault.text)),
            _ => {}
        }
    }

    /// Shows a call that no step has reported the end of, such as one with bad arguments.
    fn show_result(&self, number: u64, result: &ToolResult) {
        let why = if result.is_error { &result.content } else { "" };
        let mut call = acp::ToolCall::new(self.call_id(number), reveal(&result.name));
        call.update(steps::ended(!result.is_error, why));
        self.editor.update(SessionUpdate::ToolCall(call));
    }

    fn permit(
        &self,
        call: acp::ToolCall,
        once: String,
        always: Option<String>,
        cancel: &Cancel,
    ) -> Choice {
        use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        let offers_always = always.is_some();
        let options = [
            Some(acp::PermissionOption::new(ONCE, once, AllowOnce)),
            always.map(|name| acp::PermissionOption::new(ALWAYS, name, AllowAlways)),
            Some(acp::PermissionOption::new("reject", "Reject", RejectOnce)),
        ];
        let request = acp::RequestPermissionRequest::new(
            self.editor.session.clone(),
            call.status(acp::ToolCallStatus::Pending).into(),
            options.into_iter().flatten().collect(),
        );
        let answer = self
            .editor
            .rpc
            .ask("session/request_permission", request, cancel);
        let answer = serde_json::from_value::<acp::RequestPermissionResponse>(answer);
        match answer.map(|response| response.outcome) {
            Ok(acp::RequestPermissionOutcome::Selected(chosen)) => match &*chosen.option_id.0 {
                ONCE => Choice::Once,
                ALWAYS if offers_always => Choice::Always,
                _ => Choice::Reject(None),
            },
            _ => Choice::Reject(None),
        }
    }
}

impl Frontend for TurnView {
    fn event(
        &self,
        Event {
            number,
            source,
            kind,
        }: Event,
    ) {
        match kind {
            EventKind::Started(step) if matches!(step.action, Action::Complete { .. }) => {
                let mut state = lock(&self.state);
                (state.is_in_reply, state.model_fault) = (false, None);
            }
            EventKind::Started(step) if let Some(call) = self.call(&step) => {
                self.show(step.id, call)
            }
            EventKind::ApprovalResolved {
                step,
                rejection: None,
            } if self.is_shown(&step) => {
                let fields = acp::ToolCallUpdateFields::new();
                self.amend(step.id, fields.status(acp::ToolCallStatus::InProgress));
            }
            EventKind::Completed {
                step,
                observation,
                took,
            } if self.is_shown(&step) => {
                self.amend(
                    step.id,
                    steps::finished(&step::completed(&step, &observation, took)),
                );
            }
            EventKind::Failed { step, fault, .. } => self.failed(&step, &fault),
            EventKind::Output(line) => {
                let running = lock(&self.state).running;
                running
                    .into_iter()
                    .for_each(|step| self.amend(step, steps::showing(&line)));
            }
            EventKind::CallEnded {
                result,
                is_shown_by_steps: false,
            } => self.show_result(number, &result),
            EventKind::Reply(text) => {
                if !std::mem::replace(&mut lock(&self.state).is_in_reply, true) {
                    self.set_off();
                }
                lock(&self.state).has_replied = true;
                self.say(&text);
            }
            EventKind::Reasoning(text) => {
                let chunk = acp::ContentChunk::new(text.into());
                self.editor.update(SessionUpdate::AgentThoughtChunk(chunk));
            }
            EventKind::Retrying(retry) => {
                self.warn(&view::describe_retry(&retry));
            }
            EventKind::Recovered { goal, lines } => {
                self.warn(&view::describe_recovery(&goal, &lines))
            }
            // A request outside a turn, as for a commit's message, is not about the conversation.
            EventKind::Spent { tokens, cost } if source.turn > 0 => {
                (self.editor).change_usage(|usage| usage.add_reply(tokens, cost));
            }
            EventKind::Warning(text) => self.warn(&text),
            EventKind::ModeChanged(mode) => self.editor.show_mode(mode),
            _ => {}
        }
    }

    fn ask(&self, question: Question, cancel: &Cancel) -> Choice {
        let step = &question.step;
        let mut call = (self.call(step))
            .unwrap_or_else(|| acp::ToolCall::new(self.call_id(step.id), reveal(&question.reason)));
        call.title = steps::whole_title(step).unwrap_or(call.title);
        // CodeCompanion puts its own labels in place of the options' names.
        if let Some(mode) = question.switches_to {
            self.remark(&format!("Allowing this also switches to {mode} mode."));
        }
        let switch = question
            .switches_to
            .map(|mode| format!(", and switch to {mode} mode"));
        let switch = switch.unwrap_or_default();
        let always = question
            .always
            .map(|consent| reveal(&format!("Always allow {consent}{switch}")).into_owned());
        self.permit(call, format!("Allow{switch}"), always, cancel)
    }
}

impl Client for TurnView {
    fn confirm_undo(&self, preview: &UndoPreview, cancel: &Cancel) -> anyhow::Result<()> {
        let title = format!("{} \"{}\"", preview.direction, preview.run.goal);
        let details = undo::as_text(&undo::describe_preview(preview));
        let call = acp::ToolCall::new(self.call_id(0), reveal(&title))
            .kind(acp::ToolKind::Edit)
            .content(vec![fenced(&reveal(details.trim_end())).into()]);
        self.editor.update(SessionUpdate::ToolCall(call.clone()));
        let is_allowed = self.permit(call, "Allow".to_owned(), None, cancel) == Choice::Once;
        self.amend(0, steps::ended(is_allowed, ""));
        is_allowed.then_some(()).ok_or(Declined.into())
    }
}

fn closing(report: &Report) -> String {
    let next = match report.outcome {
        Outcome::Failing => Some(view::AFTER_FAILING.to_owned()),
        _ => None,
    };
    let error = report.error.iter().map(|error| ("error", error.clone()));
    let rows = error.chain(view::summary_rows(report, false, next));
    let lines = Vec::from_iter(rows.map(|(label, text)| format!("{label:5}  {text}")));
    format!(
        "**{}**\n\n{}",
        report.outcome,
        fenced(&strip_escapes(&lines.join("\n")))
    )
}
