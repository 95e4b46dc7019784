//! Fetches a web page for a model, from the hosts that its commands may reach and those that rules allow.

use super::run::RunAccess;
use crate::base::escapes::strip_escapes;
use crate::base::hosts::{Destination, HostPattern};
use crate::config::FetchRules;
use crate::effects::net::page;
use crate::effects::platform::{Network, Refusal};
use crate::gate::{Approved, Fault, FaultKind, Observation, ToolUse};

impl RunAccess {
    /// Returns the whole page, masked.
    pub fn fetch(&self, url: &str, rules: &FetchRules) -> Result<String, Fault> {
        let request = ToolUse::Fetch {
            method: "GET".to_owned(),
            url: url.to_owned(),
        };
        let destination = url::Url::parse(url)
            .ok()
            .as_ref()
            .and_then(Destination::of_url);
        let is_in = |list: &[HostPattern]| {
            list.iter()
                .any(|it| destination.as_ref().is_none_or(|to| it.matches(to)))
        };
        let asks = is_in(&rules.ask) && !is_in(&rules.deny);
        let fetch = |approved: &Approved<ToolUse>| {
            if is_in(&rules.deny) {
                return Err(self.gate.deny(
                    approved.step(),
                    "a WebFetch rule or permissions.fetch denies that host.".to_owned(),
                ));
            }
            let approved_host = destination.clone().filter(|_| asks).map(HostPattern::from);
            let text = self.get(
                approved,
                url,
                rules.allow.iter().cloned().chain(approved_host),
            )?;
            let shown = Observation::Content(format!("{} lines", text.lines().count()));
            Ok((text, shown))
        };
        let reason = asks
            .then(|| format!("a WebFetch rule or permissions.fetch asks before {url} is fetched"));
        self.gate
            .asking(reason, || self.gate.perform(request, fetch))
    }

    fn get(
        &self,
        approved: &Approved<ToolUse>,
        url: &str,
        more_hosts: impl Iterator<Item = HostPattern>,
    ) -> Result<String, Fault> {
        let mut sandbox = self
            .rules
            .sandbox
            .clone()
            .filter(|it| it.network != Network::Open);
        if let Some(sandbox) = &mut sandbox {
            if sandbox.network != Network::Restricted {
                return Err(self
                    .gate
                    .deny(approved.step(), "sandbox.network is false.".to_owned()));
            }
            sandbox.allowed_hosts.extend(more_hosts);
        }
        let failed = |error: anyhow::Error| FaultKind::Tool.because(format!("{error:#}"));
        let gateway = sandbox.map(|it| self.rules.launcher.gateway(&it, self.ask_about_host()));
        let proxy = gateway
            .as_ref()
            .map(|(gateway, _)| gateway.proxy())
            .transpose()
            .map_err(|error| failed(error.into()))?;
        let fetched = page::fetch(url, proxy, self.gate.cancel());
        gateway.iter().for_each(|(gateway, _)| gateway.close());
        let why = match gateway.and_then(|(_, refusals)| refusals.all().into_iter().next()) {
            None => {
                return Ok(self
                    .gate
                    .redactor()
                    .mask(&strip_escapes(&fetched.map_err(failed)?)));
            }
            Some(Refusal::Host(host)) => format!(
                "the sandbox refuses {host}. Add it to sandbox.allowedHosts, or pass --allow-host {host}."
            ),
            Some(Refusal::Declined(host)) => format!("the user did not allow {host}."),
            Some(_) => "the sandbox refuses that port.".to_owned(),
        };
        Err(self.gate.deny(approved.step(), why))
    }
}
