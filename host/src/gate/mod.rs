//! The one gate. Every effect of a turn goes through permission, approval, limits, effect and
//! observation, in [`Gate::perform`]. A front end learns of it only through masked [`Event`]s.
//!
//! `protocol` has the types that cross the gate, `policy` the rules, and `access` the handles that
//! carry out approved actions.

mod access;
mod approval;
mod masking;
mod policy;
mod protocol;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use access::budget::SharedBudget;
pub use access::job::JobHandle;
pub use access::jobs::{JobProgress, Jobs, Wait};
pub use access::model::{Limits, ModelAccess, Usage};
pub use access::read::{PathContent, ReadAccess};
pub use access::run::{CommandResult, CommandRules, Reporting, RunAccess};
pub use access::tools::ToolAccess;
pub use access::tree::TreeAccess;
pub use access::write::{SuppliedPatch, WriteAccess};
pub use masking::{Mask, Masker};
pub use policy::Policy;
pub use policy::consent::{Consents, GivenConsent};
pub use policy::mode_switch::ModeSwitch;
pub use policy::pattern::allows;
pub use policy::shell::acting::leaves_something_running;
pub use policy::shell::command_matches;
pub use policy::shell::secrets::check_masks;
pub use protocol::action::{
    Action, Command, Grant, Observation, ShellScope, ShownPatch, diff_text,
};
pub use protocol::consent::Consent;
pub use protocol::event::{Event, EventKind, EventSource, Frontend};
pub use protocol::exception::Exception;
pub use protocol::fault::{Fault, FaultKind, PatchStage};
pub use protocol::question::{Choice, Question};
pub use protocol::step::{Edit, Step};
pub use protocol::tool_use::{ToolName, ToolUse};

use crate::base::{Cancel, lock};
use crate::config::Approval;
use crate::contract::chat::{ToolCall, ToolResult};
use crate::redact::Redactor;

/// A gate lives as long as one turn.
pub struct Gate {
    policy: Policy,
    /// `Auto` has been resolved by now, and counts as `Deny`.
    approval: Approval,
    redactor: Arc<Redactor>,
    frontend: Arc<dyn Frontend>,
    cancel: Cancel,
    /// What a person has allowed with "always". `None` where that answer is not offered.
    consents: Option<Arc<Consents>>,
    mode_switch: Option<ModeSwitch>,
    events_sent: AtomicU64,
    current: Mutex<CurrentCall>,
    is_planner_reading: AtomicBool,
}

/// Whom the next steps are for, and how the steps of that tool call have gone so far.
#[derive(Default)]
struct CurrentCall {
    source: EventSource,
    has_step: bool,
    has_failed_step: bool,
    /// Why its next step needs approval whatever the rules allow.
    question: Option<String>,
}

/// Proof that `request` has passed the gate. Code that runs a command or writes a file takes the
/// request from here, so it cannot differ from the request that was judged and shown.
#[must_use = "its step stays open until it is carried out"]
pub struct Approved<R> {
    request: R,
    step: Arc<Step>,
    began: Instant,
}

/// What an effect returns to its caller, and what the front end is told about it.
type Performed<T> = Result<(T, Observation), Fault>;

impl<R> Approved<R> {
    fn request(&self) -> &R {
        &self.request
    }

    /// The same approval for the thread that runs the command.
    fn for_job(&self) -> Self
    where
        R: Clone,
    {
        Self {
            request: self.request.clone(),
            step: self.step(),
            began: self.began,
        }
    }

    fn step(&self) -> Arc<Step> {
        Arc::clone(&self.step)
    }
}

impl Gate {
    pub fn new(
        policy: Policy,
        approval: Approval,
        redactor: Arc<Redactor>,
        frontend: Arc<dyn Frontend>,
        cancel: Cancel,
    ) -> Self {
        Self {
            policy,
            approval,
            redactor,
            frontend,
            cancel,
            consents: None,
            mode_switch: None,
            events_sent: AtomicU64::new(0),
            current: Mutex::default(),
            is_planner_reading: AtomicBool::new(false),
        }
    }

    /// Lets a person answer "always", and remembers such answers in `consents`.
    pub fn with_consents(self, consents: Option<Arc<Consents>>) -> Self {
        Self { consents, ..self }
    }

    /// Asks a person to switch modes for an action that the present mode denies.
    pub fn with_mode_switch(self, mode_switch: Option<ModeSwitch>) -> Self {
        Self {
            mode_switch,
            ..self
        }
    }

    /// The policy in force now. A person can switch the mode within a turn.
    pub fn policy(&self) -> &Policy {
        let made = self.mode_switch.as_ref().filter(|switch| switch.is_made());
        made.map_or(&self.policy, ModeSwitch::policy)
    }

    /// Whether questions go to a person.
    pub fn has_person(&self) -> bool {
        self.approval == Approval::Interactive
    }

    /// `--yes` grants no exception, but in a conversation a person is there to be asked all the same.
    fn can_ask_for(&self, exception: &Exception) -> bool {
        let is_conversation = self.consents.is_some();
        match self.approval {
            Approval::Interactive => is_conversation || !exception.needs_conversation(),
            Approval::Approve => is_conversation,
            Approval::Auto | Approval::Deny => false,
        }
    }

    pub fn frontend(&self) -> &dyn Frontend {
        &*self.frontend
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub fn masker(&self) -> Masker<'_> {
        Masker::new(&self.redactor)
    }

    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    pub fn set_turn(&self, number: u32) {
        lock(&self.current).source.turn = number;
    }

    /// Also ends a tool call that the last planner instance left open.
    pub fn set_agent(&self, number: u32) {
        let source = &mut lock(&self.current).source;
        (source.agent, source.call_id) = (number, None);
    }

    /// The events until [`Self::end_call`] name this call.
    pub fn begin_call(&self, call: &ToolCall) {
        let current = &mut *lock(&self.current);
        current.source.call_id = Some(self.masker().text(&call.id));
        (current.has_step, current.has_failed_step) = (false, false);
    }

    pub fn end_call(&self, result: ToolResult) {
        let is_shown_by_steps = {
            let current = lock(&self.current);
            current.has_step && (current.has_failed_step || !result.is_error)
        };
        self.send(EventKind::CallEnded {
            result,
            is_shown_by_steps,
        });
        lock(&self.current).source.call_id = None;
    }

    pub fn call_id(&self) -> Option<String> {
        lock(&self.current).source.call_id.clone()
    }

    /// With a `reason`, the model's step in `work` needs approval. That lifts no denial.
    pub fn asking<T>(&self, reason: Option<String>, work: impl FnOnce() -> T) -> T {
        if reason.is_none() {
            return work();
        }
        lock(&self.current).question = reason;
        let result = work();
        lock(&self.current).question = None;
        result
    }

    /// Marks the steps of `read` as asked for by the planner, so that they do not count as routine.
    pub fn for_planner<T>(&self, read: impl FnOnce() -> T) -> T {
        self.is_planner_reading.store(true, Ordering::Relaxed);
        let result = read();
        self.is_planner_reading.store(false, Ordering::Relaxed);
        result
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.send(EventKind::Warning(text.into()));
    }

    /// Masks an event and sends it to the front end.
    pub fn send(&self, kind: EventKind) {
        self.send_as(self.next_number(), kind);
    }

    fn perform<R: Clone + Into<Action>, T>(
        &self,
        request: R,
        effect: impl FnOnce(&Approved<R>) -> Performed<T>,
    ) -> Result<T, Fault> {
        self.carry_out(self.approve(request)?, effect)
    }

    /// The first half of [`Self::perform`]: opens a step, and applies the rules and the user's answer.
    fn approve<R: Clone + Into<Action>>(&self, request: R) -> Result<Approved<R>, Fault> {
        if self.cancel.is_set() {
            return Err(Fault::cancelled());
        }
        let action = request.clone().into();
        let (step, began) = (self.open_step(&action), Instant::now());
        match self.authorize(&action, &step) {
            Ok(()) => Ok(Approved {
                request,
                step,
                // The wait for an answer is no part of the step's time.
                began: Instant::now(),
            }),
            Err(fault) => self.close_step(step, began, Err(fault)),
        }
    }

    /// The second half of [`Self::perform`].
    fn carry_out<R, T>(
        &self,
        approved: Approved<R>,
        effect: impl FnOnce(&Approved<R>) -> Performed<T>,
    ) -> Result<T, Fault> {
        let result = effect(&approved);
        self.close_step(approved.step, approved.began, result)
    }

    /// Records a step that needs no permission and that cancelling does not stop, such as a restore.
    fn observe<T>(
        &self,
        action: &Action,
        work: impl FnOnce(Arc<Step>) -> Performed<T>,
    ) -> Result<T, Fault> {
        let (step, began) = (self.open_step(action), Instant::now());
        let result = work(Arc::clone(&step));
        self.close_step(step, began, result)
    }

    /// Records a step that the policy always denies.
    fn refuse(&self, action: Action) -> Fault {
        let reason = self.policy().judge(&action).rule;
        let Err(fault) = self.observe::<Infallible>(&action, |step| Err(self.deny(step, reason)));
        fault
    }

    fn deny(&self, step: Arc<Step>, reason: String) -> Fault {
        let fault = FaultKind::Denied.because(&reason);
        self.send(EventKind::Denied { step, reason });
        fault
    }

    fn open_step(&self, action: &Action) -> Arc<Step> {
        let step = self.step(self.next_number(), action, self.masker());
        self.send_as(step.id, EventKind::Started(Arc::clone(&step)));
        step
    }

    fn close_step<T>(
        &self,
        step: Arc<Step>,
        began: Instant,
        result: Performed<T>,
    ) -> Result<T, Fault> {
        let took = began.elapsed();
        if !step.is_routine {
            let current = &mut *lock(&self.current);
            current.has_step = true;
            // A file that is missing or is no text is observed, though the call then fails.
            current.has_failed_step |= matches!(result, Err(_) | Ok((_, Observation::Exists(_))));
        }
        match result {
            Ok((value, observation)) => {
                self.send(EventKind::Completed {
                    step,
                    observation,
                    took,
                });
                Ok(value)
            }
            Err(fault) => {
                self.send(EventKind::Failed {
                    step,
                    fault: fault.clone(),
                    took,
                });
                Err(fault)
            }
        }
    }

    fn step(&self, id: u64, action: &Action, masker: Masker) -> Arc<Step> {
        let edits = match action {
            Action::Apply(patch) | Action::Propose(patch) if self.frontend.shows_whole_files() => {
                Edit::all_of(patch.unmasked(), masker)
            }
            _ => Vec::new(),
        };
        Arc::new(Step {
            id,
            action: masker.masked(action.clone()),
            is_routine: matches!(action, Action::Hook(_))
                || (action.is_read() && !self.is_planner_reading.load(Ordering::Relaxed)),
            edits,
        })
    }

    fn next_number(&self) -> u64 {
        self.events_sent.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn send_as(&self, number: u64, kind: EventKind) {
        let (source, kind) = (
            lock(&self.current).source.clone(),
            self.masker().masked(kind),
        );
        self.frontend.event(Event {
            number,
            source,
            kind,
        });
    }
}
