//! Fetches a web page for a model, from the hosts that its commands may reach and those that rules allow.

use std::sync::{Arc, OnceLock};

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
            let refused = Arc::new(OnceLock::new());
            let may_follow = {
                let (rules, first, refused) =
                    (rules.clone(), destination.clone(), Arc::clone(&refused));
                move |next: &Url| {
                    if let Some(why) = redirect_refusal(&rules, first.as_ref(), next) {
                        refused.get_or_init(|| why);
                    }
                    refused.get().is_none()
                }
            };
            let text = self.get(
                approved,
                url,
                rules.allow.iter().cloned().chain(approved_host),
                may_follow,
            )?;
            if let Some(why) = refused.get() {
                return Err(self
                    .gate
                    .deny(approved.step(), self.gate.redactor().mask(why)));
            }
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
        may_follow: impl Fn(&Url) -> bool + Send + Sync + 'static,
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
        let fetched = page::fetch(url, proxy, may_follow, self.gate.cancel());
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

/// Why a redirect is not followed. The user was asked only about the `first` host.
fn redirect_refusal(rules: &FetchRules, first: Option<&Destination>, next: &Url) -> Option<String> {
    let destination = Destination::of_url(next);
    let to = destination.as_ref();
    let is_first_host = to.is_some() && to == first;
    let why = if covers(&rules.deny, to) {
        "a WebFetch rule or permissions.fetch denies that host"
    } else if covers(&rules.ask, to) && !is_first_host {
        "that host needs approval. Fetch the new address to ask for it"
    } else {
        return None;
    };
    Some(format!("the page redirects to {next}, and {why}."))
}
