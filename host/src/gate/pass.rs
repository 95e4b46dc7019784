//! The way that every action takes.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::masking::Masker;
use super::policy::Policy;
use super::policy::consent::Consent;
use super::policy::evaluation::Evaluation;
use super::policy::mode_switch::{ModeSwitch, Standing};
use super::protocol::action::{Action, Observation};
use super::protocol::event::{Choice, Edit, Event, EventKind, Frontend, Question, Step};
use super::protocol::fault::{Fault, FaultKind};
use crate::base::Cancel;
use crate::config::{Approval, Decision};
use crate::redact::Redactor;

const NOBODY_ASKED: &str = "it needs approval, and nobody was asked. Pass --yes to approve.";
const NOBODY_TO_SWITCH: &str =
    "it needs a mode that writes, and nobody was asked to switch to one.";

/// Lives as long as a turn.
pub struct Gate {
    policy: Policy,
    /// Already settled: `Auto` counts as `Deny`.
    approval: Approval,
    redactor: Arc<Redactor>,
    frontend: Arc<dyn Frontend>,
    cancel: Cancel,
    sent: AtomicU64,
    standing: OnceLock<Standing>,
    is_planner_reading: AtomicBool,
}

/// Proof that `request` has passed. What runs a command or writes a file takes it from here, so
/// it cannot be another than the one that was judged and shown.
pub(super) struct Approved<R> {
    request: R,
    step: Arc<Step>,
}

/// What an effect returns to its caller, and what the front end is told of it.
pub(super) type Performed<T> = Result<(T, Observation), Fault>;

impl<R> Approved<R> {
    pub fn request(&self) -> &R {
        &self.request
    }

    pub fn step(&self) -> Arc<Step> {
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
            sent: AtomicU64::new(0),
            standing: OnceLock::new(),
            is_planner_reading: AtomicBool::new(false),
        }
    }

    /// Makes the turn one of a conversation.
    pub fn join(&self, standing: Standing) {
        self.standing.get_or_init(|| standing);
    }

    /// The one in force now, since a conversation's mode can change within a turn.
    pub fn policy(&self) -> &Policy {
        let made = self.switch().filter(|switch| switch.is_made());
        made.map_or(&self.policy, |switch| &switch.policy)
    }

    /// Marks the steps of `read` as asked for by the planner, and so as not routine.
    pub fn for_planner<T>(&self, read: impl FnOnce() -> T) -> T {
        self.is_planner_reading.store(true, Ordering::Relaxed);
        let result = read();
        self.is_planner_reading.store(false, Ordering::Relaxed);
        result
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

    pub fn warn(&self, text: impl Into<String>) {
        self.send(EventKind::Warning(text.into()));
    }

    /// The only way to the front end.
    pub fn send(&self, kind: EventKind) {
        self.send_as(self.next_number(), kind);
    }

    pub(super) fn perform<R: Clone + Into<Action>, T>(
        &self,
        request: R,
        effect: impl FnOnce(Approved<R>) -> Performed<T>,
    ) -> Result<T, Fault> {
        if self.cancel.is_set() {
            return Err(Fault::cancelled());
        }
        let action = request.clone().into();
        self.observe(&action, |step| {
            self.authorize(&action, &step)?;
            effect(Approved { request, step })
        })
    }

    /// A step that needs no permission and outlives a cancellation: putting back what was there.
    pub(super) fn observe<T>(
        &self,
        action: &Action,
        work: impl FnOnce(Arc<Step>) -> Performed<T>,
    ) -> Result<T, Fault> {
        let step = self.step(self.next_number(), action, self.masker());
        self.send_as(step.id, EventKind::Started(Arc::clone(&step)));
        let began = Instant::now();
        let result = work(Arc::clone(&step));
        let took = began.elapsed();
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

    /// Records a step that the policy always denies.
    pub(super) fn refuse(&self, action: Action) -> Fault {
        let reason = self.policy().judge(&action).rule;
        let Err(fault) = self.observe::<Infallible>(&action, |step| Err(self.deny(step, reason)));
        fault
    }

    pub(super) fn deny(&self, step: Arc<Step>, reason: String) -> Fault {
        let fault = FaultKind::Denied.because(&reason);
        self.send(EventKind::Denied { step, reason });
        fault
    }

    fn authorize(&self, action: &Action, step: &Arc<Step>) -> Result<(), Fault> {
        let mut evaluation = self.policy().judge(action);
        let switch = self.switch().filter(|switch| !switch.is_made());
        let switch = switch.filter(|_| evaluation.decision == Decision::Deny);
        if let Some(switch) = switch {
            evaluation = switch.policy.judge(action);
        }
        let Evaluation {
            decision,
            rule,
            wording,
        } = evaluation;
        let reason = wording.reason.unwrap_or_else(|| rule.clone());
        match (decision, switch) {
            (Decision::Deny, _) => return Err(self.deny(Arc::clone(step), reason)),
            (Decision::Allow, None) => return Ok(()),
            (Decision::Ask, _) | (Decision::Allow, Some(_)) => {}
        }
        let consents = self.standing.get().map(|standing| &standing.consents);
        let always = consents.zip(Consent::of(action));
        if switch.is_none() && (always.as_ref()).is_some_and(|(all, this)| all.cover(this, &rule)) {
            return Ok(());
        }
        let question = Question {
            step: Arc::clone(step),
            reason,
            risk: wording.risk,
            default: wording.default_answer,
            always: always.as_ref().map(|(_, consent)| consent.clone()),
            switches_to: switch.map(|switch| switch.policy.mode()),
        };
        if self.seek_approval(action, question)? == Choice::Always
            && let Some((consents, consent)) = always
        {
            consents.add(&consent, &rule);
        }
        switch.map_or(Ok(()), |switch| self.make_switch(switch))
    }

    fn seek_approval(&self, action: &Action, question: Question) -> Result<Choice, Fault> {
        let step = Arc::clone(&question.step);
        self.send(EventKind::ApprovalRequested(question.clone()));
        let choice = match (self.approval, question.switches_to) {
            (Approval::Approve, None) => Ok(Choice::Once),
            (Approval::Approve | Approval::Interactive, _) => match self.ask(action, question) {
                Choice::Reject(None) => Err("it was not approved.".to_owned()),
                Choice::Reject(Some(words)) => {
                    Err(format!("it was not approved. The user said: {words}"))
                }
                choice @ (Choice::Once | Choice::Always) => Ok(choice),
            },
            (Approval::Auto | Approval::Deny, None) => Err(NOBODY_ASKED.to_owned()),
            (Approval::Auto | Approval::Deny, Some(_)) => Err(NOBODY_TO_SWITCH.to_owned()),
        };
        let rejection = choice.clone().err();
        self.send(EventKind::ApprovalResolved { step, rejection });
        choice.map_err(|why| FaultKind::NotApproved.because(self.redactor.mask(&why)))
    }

    fn ask(&self, action: &Action, question: Question) -> Choice {
        let masker = Masker::for_approval(&self.redactor);
        let question = Question {
            step: self.step(question.step.id, action, masker),
            reason: masker.text(&question.reason),
            always: masker.masked(question.always),
            ..question
        };
        self.frontend.ask(question, &self.cancel)
    }

    fn switch(&self) -> Option<&ModeSwitch> {
        self.standing.get()?.switch.as_ref()
    }

    fn make_switch(&self, switch: &ModeSwitch) -> Result<(), Fault> {
        let recovered = switch.make();
        let fault = |error| FaultKind::Workspace.because(format!("{error:#}"));
        if let Some(restored) = recovered.map_err(fault)? {
            self.send(EventKind::recovered(restored));
        }
        self.send(EventKind::ModeChanged(switch.policy.mode()));
        Ok(())
    }

    fn step(&self, id: u64, action: &Action, masker: Masker) -> Arc<Step> {
        let is_read = matches!(
            action,
            Action::ReadFile(_)
                | Action::Exists(_)
                | Action::List(_)
                | Action::Search { .. }
                | Action::ReadInstructions
        );
        let edits = match action {
            Action::Apply(patch) | Action::Propose(patch) if self.frontend.shows_whole_files() => {
                Edit::all_of(patch.unmasked(), masker)
            }
            _ => Vec::new(),
        };
        Arc::new(Step {
            id,
            action: masker.masked(action.clone()),
            is_routine: is_read && !self.is_planner_reading.load(Ordering::Relaxed),
            edits,
        })
    }

    fn next_number(&self) -> u64 {
        self.sent.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn send_as(&self, number: u64, kind: EventKind) {
        let kind = self.masker().masked(kind);
        self.frontend.event(Event { number, kind });
    }
}
