//! Chooses the provider and gathers its settings: each comes from the strongest of the [`layers`]
//! that has it, and [`keys`] decides which key may go to the address.

mod keys;
mod known;
mod layers;
mod logins;
mod vendors;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use url::{Host, Url};

pub use keys::NoKey;
pub use known::{AS_OF as PRICES_AS_OF, KnownModel};
pub(super) use layers::Layers;
pub use logins::{Login, Logins};
pub(super) use vendors::Vendor;

use super::Settings;
use super::schema::{Llm, PluginOptions, Prices};
use keys::{Destination, is_for};
use layers::{Section, SettingSource};
use vendors::{ANTHROPIC_KEYS, BEARER_TOKEN, GOOGLE_KEYS, OPENAI_KEYS};

const GENERIC_KEY: &str = "BRASS_LLM_API_KEY";
const COMPATIBLE: &str = "openai-compatible";
const RESPONSES: &str = "openai-responses";
const GOOGLE: &str = "google";

#[derive(Clone, Default)]
pub struct ModelChoice {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

#[derive(Default)]
pub struct ProviderChoice {
    pub name: String,
    /// The reason why the provider was chosen automatically, if it was.
    pub picked_because: Option<String>,
    named_by_repository: bool,
    is_called_openai: bool,
}

/// What a provider plugin declared about its vendor.
pub struct ServiceDefaults<'a> {
    pub base_url: Option<&'a str>,
    pub model: Option<&'a str>,
    pub key_variables: &'a [String],
    pub takes_key: bool,
}

#[derive(Clone)]
pub struct ModelSettings {
    pub provider: String,
    pub model: String,
    /// The address, or `None` for a provider that needs no network.
    pub address: Option<Url>,
    /// Whether the address is that of the request itself, not a base URL.
    pub is_endpoint: bool,
    /// The setting that changes the address.
    pub address_setting: &'static str,
    pub key: Option<String>,
    /// The variable that the key came from, or should go in.
    pub key_variable: String,
    pub headers: PluginOptions,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub options: PluginOptions,
    /// The prices that the user has set.
    pub prices: Option<Prices>,
    pub known: Option<KnownModel>,
    pub silence: Duration,
    /// The number of retries. With `None`, it depends on the kind of failure.
    pub retries: Option<u32>,
}

impl Settings {
    /// Returns `None` when no provider is named and no key is set.
    pub fn choose_provider(&self, flags: &ModelChoice) -> Option<ProviderChoice> {
        let by_flag = flags.provider.as_ref().map(|name| (name, false));
        let Some((name, named_by_repository)) = by_flag.or(self.layers.named_provider()) else {
            return self.pick_provider().map(|(name, why)| ProviderChoice {
                name: name.to_owned(),
                picked_because: Some(why),
                ..ProviderChoice::default()
            });
        };
        Some(ProviderChoice {
            name: self.layers.canonical(name),
            picked_because: None,
            named_by_repository,
            is_called_openai: name.trim().eq_ignore_ascii_case("openai"),
        })
    }

    /// The plugin that a name or an alias stands for.
    pub fn provider_called(&self, name: &str) -> String {
        self.layers.canonical(name)
    }

    /// The first provider that has what it needs, and why.
    fn pick_provider(&self) -> Option<(&str, String)> {
        let mut chat = self.layers.sections(COMPATIBLE, true);
        chat.retain(Section::is_ours);
        let address = chat.iter().find_map(Section::address);
        let named = chat.iter().find_map(|it| it.values.api_key_env.as_deref());
        let chat_keys = match address {
            Some(_) => named.into_iter().chain([GENERIC_KEY]).collect(),
            None if self.layers.has_editors_endpoint() => vec![GENERIC_KEY],
            None => Vec::new(),
        };
        let in_order = [
            (GOOGLE, GOOGLE_KEYS),
            (COMPATIBLE, &chat_keys),
            ("anthropic", ANTHROPIC_KEYS),
            (RESPONSES, OPENAI_KEYS),
        ];
        let by_key = in_order.into_iter().find_map(|(name, keys)| {
            let key = keys.iter().find(|key| self.variable(key).is_some())?;
            Some((name, format!("{key} is set")))
        });
        let by_address = || {
            let is_local = is_local(&Url::parse(address?).ok()?);
            is_local.then(|| (COMPATIBLE, "a local address is set".to_owned()))
        };
        let by_login = || {
            let latest = self.logins.all().first()?;
            Some((&latest.provider[..], "it is your latest login".to_owned()))
        };
        by_key.or_else(by_address).or_else(by_login)
    }

    /// The address that a key for this provider is bound to.
    pub fn login_address(
        &self,
        choice: &ProviderChoice,
        service: &ServiceDefaults,
    ) -> Result<String> {
        let sections = self.layers.sections(&choice.name, false);
        let (address, ..) = self.address(&choice.name, &sections, service)?;
        Ok(without_credentials(
            &address.with_context(|| no_address(&choice.name))?,
        ))
    }

    /// Also says whether the address is an endpoint, and which setting changes it.
    fn address(
        &self,
        name: &str,
        sections: &[Section],
        service: &ServiceDefaults,
    ) -> Result<(Option<Url>, bool, &'static str)> {
        let addressed = sections.iter().find(|section| section.address().is_some());
        let is_endpoint = addressed.is_some_and(|section| section.values.endpoint.is_some());
        let address_setting = match addressed.map(|section| section.source) {
            Some(SettingSource::Vendor(variable)) => variable,
            _ if is_endpoint => "BRASS_LLM_ENDPOINT or llm.endpoint",
            _ => "BRASS_LLM_BASE_URL or llm.baseUrl",
        };
        let login = self.logins.all().iter().find(|it| it.provider == name);
        let address = (addressed.and_then(Section::address).or(service.base_url))
            .or(login.map(|it| &it.address[..]));
        // Guides give the address of Ollama's OpenAI-compatible API, and its own API lies beside
        // that.
        let address = address.map(
            |text| match text.trim_end_matches('/').strip_suffix("/v1") {
                Some(root) if name == "ollama" && !is_endpoint => root,
                _ => text,
            },
        );
        let address = (address.map(|text| parse_address(text, address_setting))).transpose()?;
        Ok((address, is_endpoint, address_setting))
    }

    pub fn model_settings(
        &self,
        choice: &ProviderChoice,
        flags: &ModelChoice,
        service: &ServiceDefaults,
    ) -> Result<ModelSettings> {
        let name = &choice.name;
        let sections = self.layers.sections(name, choice.picked_because.is_some());
        let (address, is_endpoint, address_setting) = self.address(name, &sections, service)?;
        let (key, key_variable) = match &address {
            _ if !service.takes_key => (None, GENERIC_KEY.to_owned()),
            Some(address) => {
                let destination = Destination {
                    settings: self,
                    choice,
                    sections: &sections,
                    address,
                };
                let key = destination.key(service.key_variables)?;
                (key.value, key.variable)
            }
            None => bail!(no_address(name)),
        };

        let values = || sections.iter().map(|section| &section.values);
        let login = (address.as_ref()).and_then(|server| self.logins.at(name, server));
        let model = (flags.model.as_deref())
            .or(values().find_map(|it| it.model.as_deref()))
            .or(login.and_then(|it| it.model.as_deref()))
            .or(service.model)
            .unwrap_or_default();
        // A header may be a credential too.
        let at_home = |it: &&Section| (address.iter()).any(|to| is_for(it.home.as_deref(), to));
        let headers = (sections.iter().rev().filter(at_home))
            .flat_map(|section| &section.values.headers)
            .map(|(name, value)| (name.to_lowercase(), value.clone()))
            .collect();
        Ok(ModelSettings {
            provider: name.clone(),
            model: model.to_owned(),
            known: KnownModel::find(name, model),
            address,
            is_endpoint,
            address_setting,
            key,
            key_variable,
            headers,
            temperature: values().find_map(|it| it.temperature),
            max_output_tokens: values().find_map(|it| Some(it.max_output_tokens?.0)),
            options: values()
                .rev()
                .flat_map(|it| it.options.clone())
                .chain(
                    flags
                        .effort
                        .clone()
                        .map(|it| ("reasoningEffort".to_owned(), it)),
                )
                .collect(),
            prices: values().find_map(|it| it.prices),
            silence: self.config.model_silence(),
            retries: self.config.model_retries(),
        })
    }

    /// The variables that the config files name as holding a key.
    pub fn named_key_variables(&self) -> Vec<String> {
        self.layers
            .written()
            .flat_map(named_key_variables)
            .collect()
    }
}

impl ModelSettings {
    /// The address without its user, password and query, any of which may hold a credential.
    pub fn public_address(&self) -> Option<String> {
        self.address.as_ref().map(without_credentials)
    }

    /// The prices of a request with this many input tokens: the user's, or else the built-in ones.
    pub fn prices_at(&self, input_tokens: u64) -> Option<Prices> {
        self.prices
            .or(self.known.map(|known| known.prices(input_tokens)))
    }

    pub fn has_bearer_token(&self) -> bool {
        self.key_variable == BEARER_TOKEN
    }
}

pub(super) fn named_key_variables(llm: &Llm) -> Vec<String> {
    let sections = llm.providers.values().map(|section| &section.api_key_env);
    let names = sections.chain([&llm.api_key_env]).flatten();
    names.cloned().collect()
}

fn without_credentials(address: &Url) -> String {
    address.origin().ascii_serialization() + address.path().trim_end_matches('/')
}

fn no_address(provider: &str) -> String {
    format!(
        "the provider {provider} has no default address. Set BRASS_LLM_BASE_URL (such as \
         http://127.0.0.1:8000/v1) or llm.providers.{provider}.baseUrl."
    )
}

fn parse_address(address: &str, setting: &str) -> Result<Url> {
    let url = Url::parse(address).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .with_context(|| {
            format!(
                "the model's address \"{address}\" in {setting} is not a URL. \
                 Start it with https:// or http://."
            )
        })
}

/// Whether the URL is on this machine or a private network, where servers often take no key.
fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => {
            address.is_loopback() || address.is_private() || address.is_unspecified()
        }
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
        Some(Host::Domain(name)) => {
            !name.contains('.')
                || [".localhost", ".local", ".internal", ".lan"]
                    .iter()
                    .any(|end| name.ends_with(end))
        }
        None => false,
    }
}
