//! Fetches a web page for a model, from the hosts that its commands may reach.

use super::run::RunAccess;
use crate::base::escapes::strip_escapes;
use crate::effects::net::page;
use crate::effects::platform::{Network, Refusal};
use crate::gate::{Fault, FaultKind, Observation, ToolUse};

impl RunAccess {
    /// Returns the whole page, masked.
    pub fn fetch(&self, url: &str) -> Result<String, Fault> {
        let request = ToolUse::Fetch {
            method: "GET".to_owned(),
            url: url.to_owned(),
        };
        self.gate.perform(request, |approved| {
            let sandbox = self.rules.sandbox.as_ref().filter(|it| it.network != Network::Open);
            if sandbox.is_some_and(|it| it.network != Network::Restricted) {
                return Err(self.gate.deny(approved.step(), "sandbox.network is false.".to_owned()));
            }
            let failed = |error: anyhow::Error| FaultKind::Tool.because(format!("{error:#}"));
            let gateway = sandbox.map(|it| self.rules.launcher.gateway(it, self.ask_about_host()));
            let proxy = gateway.as_ref().map(|(gateway, _)| gateway.proxy()).transpose().map_err(|error| failed(error.into()))?;
            let fetched = page::fetch(url, proxy, self.gate.cancel());
            gateway.iter().for_each(|(gateway, _)| gateway.close());
            let why = match gateway.and_then(|(_, refusals)| refusals.all().into_iter().next()) {
                None => {
                    let text = self.gate.redactor().mask(&strip_escapes(&fetched.map_err(failed)?));
                    let shown = Observation::Content(format!("{} lines", text.lines().count()));
                    return Ok((text, shown));
                }
                Some(Refusal::Host(host)) => format!("the sandbox refuses {host}. Add it to sandbox.allowedHosts, or pass --allow-host {host}."),
                Some(Refusal::Declined(host)) => format!("the user did not allow {host}."),
                Some(_) => "the sandbox refuses that port.".to_owned(),
            };
            Err(self.gate.deny(approved.step(), why))
        })
    }
}
