//! Fetches a web page for a model, from the hosts that its commands may reach and those that rules allow.

use url::Url;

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
        let destination = Url::parse(url).ok().as_ref().and_then(Destination::of_url);
        let is_in = |list: &[HostPattern]| covers(list, destination.as_ref());
        let asks = is_in(&rules.ask) && !is_in(&rules.deny);
        let fetch = |approved: &Approved<ToolUse>| {
            if is_in(&rules.deny) {
                return Err(self.gate.deny(
                    approved.step(),
                    "a WebFetch rule or permissions.fetch denies that host.".to_owned(),
                ));
            }
            let approved_host = destination.clone().filter(|_| asks).map(HostPattern::from);
            let (own_rules, first) = (rules.clone(), destination.clone());
            let text = self.get(
                approved,
                url,
                rules.allow.iter().cloned().chain(approved_host),
                move |next| check_redirect(&own_rules, first.as_ref(), next),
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
        check_redirect: impl Fn(&Url) -> Result<(), String> + Send + Sync + 'static,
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
        let fetched = page::fetch(url, proxy, check_redirect, self.gate.cancel());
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

/// An address without a readable host falls under every rule.
fn covers(list: &[HostPattern], destination: Option<&Destination>) -> bool {
    list.iter()
        .any(|it| destination.is_none_or(|to| it.matches(to)))
}

/// An approval holds for the `first` host alone, so another that needs one takes a call of its own.
fn check_redirect(
    rules: &FetchRules,
    first: Option<&Destination>,
    next: &Url,
) -> Result<(), String> {
    let destination = Destination::of_url(next);
    let to = destination.as_ref();
    if covers(&rules.deny, to) {
        Err(format!(
            "it redirects to {next}, whose host a WebFetch rule or permissions.fetch denies."
        ))
    } else if covers(&rules.ask, to) && (to.is_none() || to != first) {
        Err(format!(
            "it redirects to {next}, whose host needs approval. Fetch that address to ask for it."
        ))
    } else {
        Ok(())
    }
}
