//! Chooses the API key for a request. A key that was set beside an address goes to that server alone.

use anyhow::{Result, bail};
use url::Url;

use super::layers::{Section, SettingSource};
use super::vendors::Vendor;
use super::{COMPATIBLE, GENERIC_KEY, GOOGLE, ProviderChoice, is_local};
use crate::config::Settings;

/// The error for a provider that lacks only its key.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoKey(String);

pub(super) struct ApiKey {
    pub variable: String,
    pub value: Option<String>,
    /// The address that was set beside the key.
    home: Option<String>,
}

/// Where a request is about to go.
pub(super) struct Destination<'a> {
    pub settings: &'a Settings,
    pub choice: &'a ProviderChoice,
    pub sections: &'a [Section],
    pub address: &'a Url,
}

impl Destination<'_> {
    /// Returns the key. For a local server without one, it names the variable in which a key would
    /// go.
    pub fn key(&self, vendors_variables: &[String]) -> Result<ApiKey> {
        let (mut keys, foreign): (Vec<_>, Vec<_>) = (self.candidates(vendors_variables))
            .into_iter()
            .partition(|key| is_for(key.home.as_deref(), self.address));
        if let Some(found) = keys.iter().position(|key| key.value.is_some()) {
            return Ok(keys.swap_remove(found));
        }
        let name = &self.choice.name;
        if let Some(key) =
            (self.settings.logins.at(name, self.address)).and_then(|it| it.key.clone())
        {
            return Ok(ApiKey {
                variable: format!("your login, which `brass-agent login {name}` replaces"),
                value: Some(key),
                home: None,
            });
        }
        let mut wanted: Vec<_> = keys.iter().map(|key| key.variable.as_str()).collect();
        wanted.dedup();
        if wanted.is_empty() {
            wanted.push(GENERIC_KEY);
        }
        if is_local(self.address) {
            return Ok(ApiKey {
                variable: wanted[0].to_owned(),
                value: None,
                home: None,
            });
        }
        let wanted = wanted.join(" or ");
        let withheld = foreign.iter().find(|key| key.value.is_some()).map(|key| {
            let (variable, server) = (&key.variable, self.address.origin().ascii_serialization());
            format!(" {variable} was set beside another address, so it is not sent to {server}.")
        });
        bail!(NoKey(format!(
            "the provider {name} needs a key.{} Set {wanted}, or name another variable in \
             llm.providers.{name}.apiKeyEnv, or run `brass-agent login {name}`.",
            withheld.unwrap_or_default()
        )))
    }

    /// The keys for this provider at any address, best first.
    fn candidates(&self, vendors_variables: &[String]) -> Vec<ApiKey> {
        let addressed = (self.sections.iter()).find(|it| it.is_ours() && it.address().is_some());
        // Otherwise a repository could name any vendor, and have the user's key sent there.
        let takes_unclaimed = addressed.is_some() || !self.choice.named_by_repository;
        let sections = (self.sections.iter())
            .filter(|section| takes_unclaimed || section.source != SettingSource::Unclaimed);

        let mut keys: Vec<_> = sections.clone().filter_map(|it| self.named(it)).collect();
        let after_named = keys.len();
        keys.extend(vendors_variables.iter().filter_map(|it| self.vendors(it)));

        // The editor's stored key is no fallback for an address that names a key of its own.
        let is_superseded = self.settings.layers.has_editors_endpoint()
            && addressed.is_some_and(|section| section.values.api_key_env.is_some());
        if let Some(section) = sections.clone().find(|it| it.generic_key.is_some())
            && !is_superseded
        {
            // Unless a provider or an address says whose the generic key is, the vendor's own
            // variable is the safer guess.
            let is_meant = section.source == SettingSource::Own || addressed.is_some();
            let comes_early = is_meant && self.choice.name != GOOGLE;
            let key = ApiKey {
                variable: GENERIC_KEY.to_owned(),
                value: section.generic_key.clone(),
                home: section.home.clone(),
            };
            keys.insert(if comes_early { after_named } else { keys.len() }, key);
        }
        keys
    }

    fn named(&self, section: &Section) -> Option<ApiKey> {
        let variable = section.values.api_key_env.clone()?;
        Some(ApiKey {
            value: self.value(&variable),
            home: section.home.clone(),
            variable,
        })
    }

    fn vendors(&self, variable: &str) -> Option<ApiKey> {
        let home = Vendor::of_key(variable).and_then(|it| self.address_beside(variable, it));
        let is_kept_back = self.choice.name == COMPATIBLE && home.is_none() && !self.is_openai();
        (!is_kept_back).then(|| ApiKey {
            variable: variable.to_owned(),
            value: self.value(variable),
            home,
        })
    }

    fn value(&self, variable: &str) -> Option<String> {
        Some(self.settings.variable(variable)?.trim().to_owned())
    }

    /// An address that is ignored for lack of trust still says which server its file's key is for.
    fn address_beside(&self, key_variable: &str, vendor: &Vendor) -> Option<String> {
        let [process, repository] = self.settings.layers.variables();
        if process.get(key_variable).is_some() {
            return vendor.address(process);
        }
        repository.get(key_variable)?;
        let mut privileges = self.settings.trust.privileges.iter();
        let asked = privileges.find(|it| it.keys == [vendor.address_variable]);
        (vendor.address(repository)).or(asked.map(|privilege| privilege.value.clone()))
    }

    /// OpenAI's own key is not for the other vendors that speak its format.
    fn is_openai(&self) -> bool {
        let addressed = self.sections.iter().find(|it| it.address().is_some());
        self.address.host_str() == Some("api.openai.com")
            || (self.choice.is_called_openai && is_local(self.address))
            || addressed.is_some_and(|section| matches!(section.source, SettingSource::Vendor(_)))
    }
}

/// Whether a key or header that was set beside the address `home` may be sent to `address`.
pub(super) fn is_for(home: Option<&str>, address: &Url) -> bool {
    home.is_none_or(|home| Url::parse(home).is_ok_and(|home| home.origin() == address.origin()))
}
