//! Asks a person for what the sandbox does not allow.

use std::sync::Arc;

use super::run::RunAccess;
use crate::base::lock;
use crate::effects::gateway::AskAboutHost;
use crate::effects::platform::Facilities;
use crate::gate::{Action, Command, Exception, Fault, FaultKind, Gate, Observation};

const NO_SANDBOX: &str = "this system cannot confine a command, and the repository is not trusted. Review it \
    and run `brass-agent trust`, or pass --trust or --no-sandbox.";

impl Gate {
    pub fn grants(&self, exception: Exception) -> bool {
        self.can_ask_for(&exception)
            && (self.perform(Action::Exception(exception), |_| {
                Ok(((), Observation::Done))
            }))
            .is_ok()
    }
}

impl RunAccess {
    /// Returns the way to ask about a new host, if a person is there.
    pub(super) fn ask_about_host(&self) -> Option<AskAboutHost> {
        let (gate, answers) = (Arc::clone(&self.gate), Arc::clone(&self.answers));
        let ask = move |host: &str| {
            let mut declined = lock(&answers.declined_hosts);
            let is_allowed =
                !declined.contains(host) && gate.grants(Exception::Host(host.to_owned()));
            declined.extend((!is_allowed).then(|| host.to_owned()));
            is_allowed
        };
        self.gate
            .can_ask_for(&Exception::Host(String::new()))
            .then(|| Arc::new(ask) as AskAboutHost)
    }

    pub(super) fn may_run_outside(&self, command: &Command) -> bool {
        let text = command
            .shell_text()
            .filter(|_| self.gate.policy().mode().writes());
        text.is_some_and(|text| self.gate.grants(Exception::Outside(text.to_owned())))
    }

    /// Fails if a stranger's code would run unconfined and nobody has agreed to that.
    pub(super) fn require_confinement(&self) -> Result<(), Fault> {
        if self.rules.sandbox.as_ref().is_none_or(|it| it.is_trusted) || Facilities::can_confine() {
            return Ok(());
        }
        let is_allowed = *lock(&self.answers.runs_unconfined)
            .get_or_insert_with(|| self.gate.grants(Exception::Unconfined));
        is_allowed
            .then_some(())
            .ok_or_else(|| FaultKind::NotApproved.because(NO_SANDBOX))
    }
}
