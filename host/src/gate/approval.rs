//! Applies the policy to an action, and asks a person where the policy says so.

use std::sync::Arc;

use super::policy::evaluation::Evaluation;
use super::{
    Action, Choice, Consent, EventKind, Fault, FaultKind, Gate, Masker, ModeSwitch, Question, Step,
};
use crate::base::lock;
use crate::config::{Approval, Decision};

const NOBODY_ASKED: &str = "it needs approval, and nobody was asked. Pass --yes to approve.";
const NOBODY_TO_SWITCH: &str =
    "it needs a mode that writes, and nobody was asked to switch to one.";

impl Gate {
    pub(super) fn authorize(&self, action: &Action, step: &Arc<Step>) -> Result<(), Fault> {
        let mut evaluation = self.policy().judge(action);
        let is_denied = evaluation.decision == Decision::Deny;
        let switch = (self.mode_switch.as_ref()).filter(|switch| is_denied && !switch.is_made());
        if let Some(switch) = switch {
            evaluation = switch.policy().judge(action);
        }
        let is_check = matches!(action, Action::Run(command) if !command.is_models());
        let is_asked = evaluation.decision != Decision::Deny && !is_check && !step.is_routine;
        let hooks_question = lock(&self.current).question.take_if(|_| is_asked);
        if let Some(reason) = hooks_question {
            // The question about a patch gives no reason.
            if matches!(action, Action::Apply(_)) {
                self.send(EventKind::Notice(reason.clone()));
            }
            evaluation = Evaluation {
                ask_rule: Some(reason.clone()),
                ..Evaluation::new(Decision::Ask, reason)
            };
        }
        let Evaluation {
            decision,
            rule,
            ask_rule,
            is_only_unlisted,
            wording,
        } = evaluation;
        let reason = wording.reason.unwrap_or(rule);
        match (decision, switch) {
            (Decision::Deny, _) => return Err(self.deny(Arc::clone(step), reason)),
            (Decision::Allow, None) => return Ok(()),
            (Decision::Ask, _) | (Decision::Allow, Some(_)) => {}
        }
        let is_free = switch.map_or(Ok(()), ModeSwitch::require_no_writer);
        is_free.map_err(|error| FaultKind::Workspace.because(format!("{error:#}")))?;
        let always = self.consents.as_ref().zip(Consent::of(action));
        let is_covered = (always.as_ref()).is_some_and(|(all, this)| all.cover(this, &ask_rule));
        if is_covered && switch.is_none() {
            return Ok(());
        }
        let question = Question {
            step: Arc::clone(step),
            reason,
            is_only_unlisted,
            risk: wording.risk,
            default: wording.default_answer,
            always: always.as_ref().map(|(_, consent)| consent.clone()),
            switches_to: switch.map(|switch| switch.policy().mode()),
        };
        match (self.seek_approval(action, question)?, always) {
            (Choice::Always, Some((consents, consent))) => consents.add(&consent, &ask_rule),
            (Choice::Keep, Some((consents, consent))) => {
                if let Err(error) = consents.keep(&consent, &ask_rule) {
                    self.warn(format!("that holds only for this conversation: {error:#}"));
                    consents.add(&consent, &ask_rule);
                }
            }
            _ => {}
        }
        switch.map_or(Ok(()), |switch| self.switch_mode(switch))
    }

    fn seek_approval(&self, action: &Action, question: Question) -> Result<Choice, Fault> {
        let step = Arc::clone(&question.step);
        self.send(EventKind::ApprovalRequested(question.clone()));
        let choice = match (self.approval, question.switches_to) {
            (Approval::Approve, None) if !matches!(action, Action::Exception(_)) => {
                Ok(Choice::Once)
            }
            (Approval::Approve | Approval::Interactive, _) => match self.ask(action, question) {
                Choice::Reject(None) => Err("it was not approved.".to_owned()),
                Choice::Reject(Some(words)) => {
                    Err(format!("it was not approved. The user said: {words}"))
                }
                choice @ (Choice::Once | Choice::Always | Choice::Keep) => Ok(choice),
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

    fn switch_mode(&self, switch: &ModeSwitch) -> Result<(), Fault> {
        let fault = |error| FaultKind::Workspace.because(format!("{error:#}"));
        if let Some(restored) = switch.make().map_err(fault)? {
            self.send(EventKind::recovered(restored));
        }
        self.send(EventKind::ModeChanged(switch.policy().mode()));
        Ok(())
    }
}
