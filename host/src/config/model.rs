//! Chooses the provider and gathers its address, model and key from the layers.
//!
//! The generic settings of a layer belong to the provider that they were set with, so that naming
//! another provider never sends it a key or an address that was meant for the first.

use anyhow::{Context, Result, bail, ensure};
use url::{Host, Url};

use super::Settings;
use super::schema::{Config, Llm, Options, Prices, ProviderSection};
use super::values::Count;
use super::variables::Variables;

const GENERIC_KEY: &str = "BRASS_LLM_API_KEY";
const COMPATIBLE: &str = "openai-compatible";
const GOOGLE: &str = "google";
const GOOGLE_KEYS: [&str; 3] = ["BRASS_GOOGLE_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY"];

#[derive(Clone, Default)]
pub(super) struct Layers {
    pub user_file: Llm,
    pub repository_file: Llm,
    pub repository_variables: Variables,
    pub environment: Variables,
}

#[derive(Clone, Default)]
pub struct ModelFlags {
    pub provider: Option<String>,
    pub model: Option<String>,
}

pub struct ProviderChoice {
    pub name: String,
    /// Why it was picked, when nobody named it.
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
    /// None for a provider that needs no network.
    pub address: Option<Url>,
    /// The address is that of the request itself, not a base.
    pub is_endpoint: bool,
    pub key: Option<String>,
    /// Where the key came from, or where it should go.
    pub key_variable: String,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub options: Options,
    pub prices: Option<Prices>,
}

/// One layer's say, with variables put in the shape of the `llm` section.
struct Layer {
    llm: Llm,
    is_repository: bool,
    has_generic_key: bool,
    /// `BRASS_LLM_ENDPOINT`, which only ever means an OpenAI-compatible server.
    chat_endpoint: Option<String>,
}

impl Settings {
    /// `None` when no provider is named and no key is set.
    pub fn choose_provider(&self, flags: &ModelFlags) -> Option<ProviderChoice> {
        let layers = self.model_layers();
        let from_layer = || {
            layers
                .iter()
                .find_map(|layer| Some((layer.llm.provider.as_ref()?, layer.is_repository)))
        };
        if let Some((name, named_by_repository)) = flags
            .provider
            .as_ref()
            .map(|name| (name, false))
            .or_else(from_layer)
        {
            return Some(ProviderChoice {
                name: canonical(name, &layers),
                picked_because: None,
                named_by_repository,
                is_called_openai: name.trim().eq_ignore_ascii_case("openai"),
            });
        }
        let pick = |name: &str, why: String| ProviderChoice {
            name: name.to_owned(),
            picked_because: Some(why),
            named_by_repository: false,
            is_called_openai: false,
        };
        let by_key = |name, variables: &[&str]| {
            variables
                .iter()
                .find(|key| self.variable(key).is_some())
                .map(|key| pick(name, format!("{key} is set")))
        };
        let section = gather(COMPATIBLE, &layers);
        let address = section.endpoint.or(section.base_url);
        let generic_keys: Vec<_> = section
            .api_key_env
            .as_deref()
            .into_iter()
            .chain([GENERIC_KEY])
            .collect();
        let is_local_server = address
            .as_ref()
            .and_then(|address| Url::parse(address).ok())
            .is_some_and(|url| is_local(&url));
        by_key(GOOGLE, &GOOGLE_KEYS)
            .or_else(|| address.as_ref().and(by_key(COMPATIBLE, &generic_keys)))
            .or_else(|| by_key("anthropic", &["ANTHROPIC_API_KEY"]))
            .or_else(|| by_key("openai-responses", &["OPENAI_API_KEY"]))
            .or_else(|| {
                is_local_server.then(|| pick(COMPATIBLE, "a local address is set".to_owned()))
            })
    }

    pub fn model_settings(
        &self,
        choice: &ProviderChoice,
        flags: &ModelFlags,
        service: &ServiceDefaults,
    ) -> Result<ModelSettings> {
        let name = choice.name.as_str();
        let layers = self.model_layers();
        let section = gather(name, &layers);
        let is_endpoint = section.endpoint.is_some();
        let configured = section.endpoint.as_deref().or(section.base_url.as_deref());
        let address = configured
            .or(service.base_url)
            .map(parse_address)
            .transpose()?;
        ensure!(
            address.is_some() || !service.takes_key,
            "the provider {name} has no default address. Set BRASS_LLM_BASE_URL (such as http://127.0.0.1:8000/v1) or llm.providers.{name}.baseUrl."
        );

        // A key set with no provider is not one for whichever vendor a repository names.
        let repository_chose_vendor = choice.named_by_repository && configured.is_none();
        let generic_key_applies = layers
            .iter()
            .find(|layer| layer.has_generic_key)
            .is_some_and(|layer| match owner(layer, &layers) {
                Some(owner) => owner == name,
                None => !repository_chose_vendor,
            });
        // OpenAI's own key is not for the other vendors that speak its format.
        let is_openai = |url: &Url| {
            url.host_str() == Some("api.openai.com") || (choice.is_called_openai && is_local(url))
        };
        let is_other_vendor = name == COMPATIBLE && !address.as_ref().is_some_and(is_openai);
        let mut variables: Vec<&str> = service
            .key_variables
            .iter()
            .map(String::as_str)
            .filter(|_| !is_other_vendor)
            .collect();
        if generic_key_applies {
            variables.insert(
                if name == GOOGLE { variables.len() } else { 0 },
                GENERIC_KEY,
            );
        }
        variables.splice(..0, section.api_key_env.as_deref());
        variables.retain(|_| service.takes_key);
        let found = variables
            .iter()
            .find_map(|variable| Some((*variable, self.variable(variable)?.trim().to_owned())));
        let key_variable = found
            .as_ref()
            .map(|(variable, _)| *variable)
            .or(variables.first().copied())
            .unwrap_or(GENERIC_KEY);
        if service.takes_key && found.is_none() && !address.as_ref().is_some_and(is_local) {
            let wanted = if variables.is_empty() {
                GENERIC_KEY.to_owned()
            } else {
                variables.join(" or ")
            };
            bail!(
                "the provider {name} needs a key. Set {wanted}, or name another variable in llm.providers.{name}.apiKeyEnv."
            );
        }

        Ok(ModelSettings {
            provider: name.to_owned(),
            model: flags
                .model
                .clone()
                .or(section.model)
                .or(service.model.map(str::to_owned))
                .unwrap_or_default(),
            address,
            is_endpoint,
            key_variable: key_variable.to_owned(),
            key: found.map(|(_, key)| key),
            temperature: section.temperature,
            max_output_tokens: section.max_output_tokens.map(|count| count.0),
            options: section.options,
            prices: section.prices,
        })
    }

    /// The variables that the config files name as holding a key.
    pub fn named_key_variables(&self) -> Vec<String> {
        [&self.layers.user_file, &self.layers.repository_file]
            .into_iter()
            .flat_map(key_variables_of)
            .collect()
    }

    /// The strongest first.
    fn model_layers(&self) -> [Layer; 4] {
        let file = |llm: &Llm, is_repository| Layer {
            llm: llm.clone(),
            is_repository,
            has_generic_key: false,
            chat_endpoint: None,
        };
        [
            Layer::of_variables(&self.layers.environment, false),
            Layer::of_variables(&self.layers.repository_variables, true),
            file(&self.layers.repository_file, true),
            file(&self.layers.user_file, false),
        ]
    }
}

pub(super) fn named_key_variables(config: &Config) -> Vec<String> {
    key_variables_of(&config.llm)
}

fn key_variables_of(llm: &Llm) -> Vec<String> {
    llm.providers
        .values()
        .map(|section| &section.api_key_env)
        .chain([&llm.api_key_env])
        .flatten()
        .cloned()
        .collect()
}

impl Layer {
    fn of_variables(variables: &Variables, is_repository: bool) -> Self {
        let number = |name| {
            variables
                .trimmed(name)?
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite())
        };
        let google = ProviderSection {
            model: variables.trimmed("BRASS_GOOGLE_MODEL"),
            base_url: variables.trimmed("BRASS_GOOGLE_BASE_URL"),
            endpoint: variables.trimmed("BRASS_GOOGLE_ENDPOINT"),
            temperature: number("BRASS_GOOGLE_TEMPERATURE"),
            max_output_tokens: number("BRASS_GOOGLE_MAX_OUTPUT_TOKENS").map(Count::from),
            options: options(
                variables.trimmed("BRASS_GOOGLE_API_VERSION"),
                variables.trimmed("BRASS_GOOGLE_SYSTEM_INSTRUCTION"),
                number("BRASS_GOOGLE_TOP_P"),
                number("BRASS_GOOGLE_TOP_K"),
            ),
            ..ProviderSection::default()
        };
        let llm = Llm {
            provider: variables.trimmed("BRASS_LLM_PROVIDER"),
            model: variables.trimmed("BRASS_LLM_MODEL"),
            base_url: variables.trimmed("BRASS_LLM_BASE_URL"),
            fake_response: variables.get("BRASS_FAKE_LLM_RESPONSE").map(str::to_owned),
            providers: [(GOOGLE.to_owned(), google)].into(),
            ..Llm::default()
        };
        let has_generic_key = variables.get(GENERIC_KEY).is_some();
        Self {
            llm,
            is_repository,
            has_generic_key,
            chat_endpoint: variables.trimmed("BRASS_LLM_ENDPOINT"),
        }
    }

    fn generic_section(&self) -> ProviderSection {
        let llm = self.llm.clone();
        ProviderSection {
            model: llm.model,
            base_url: llm.base_url,
            endpoint: llm.endpoint,
            api_key_env: llm.api_key_env,
            temperature: llm.temperature,
            max_output_tokens: llm.max_output_tokens,
            prices: llm.prices,
            options: options(
                llm.api_version,
                llm.system_instruction,
                llm.top_p,
                llm.top_k,
            ),
        }
    }

    /// The provider that this layer names, or implies by an endpoint. `fake` has no use for a key
    /// or an address, so none can have been meant for it.
    fn provider(&self, layers: &[Layer]) -> Option<String> {
        let named = self
            .llm
            .provider
            .as_ref()
            .map(|name| canonical(name, layers))
            .filter(|name| name != "fake");
        named.or_else(|| {
            self.chat_endpoint
                .as_ref()
                .or(self.llm.endpoint.as_ref())
                .map(|_| COMPATIBLE.to_owned())
        })
    }
}

fn options(
    version: Option<String>,
    instruction: Option<String>,
    top_p: Option<f64>,
    top_k: Option<f64>,
) -> Options {
    let number = |value: Option<f64>| value.map(|value| value.to_string());
    [
        ("apiVersion", version),
        ("systemInstruction", instruction),
        ("topP", number(top_p)),
        ("topK", number(top_k)),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some((name.to_owned(), value?)))
    .collect()
}

/// The provider that a layer's generic settings were set with. A repository has no say over whose
/// the user's settings are.
fn owner(layer: &Layer, layers: &[Layer]) -> Option<String> {
    let mut others = layers
        .iter()
        .filter(|other| layer.is_repository || !other.is_repository);
    layer
        .provider(layers)
        .or_else(|| others.find_map(|other| other.provider(layers)))
}

/// Each setting from the strongest layer that has it for this provider.
fn gather(name: &str, layers: &[Layer]) -> ProviderSection {
    let mut all = ProviderSection::default();
    for layer in layers {
        let specific = layer
            .llm
            .providers
            .iter()
            .filter(|(key, _)| canonical(key, layers) == name);
        let chat = ProviderSection {
            endpoint: layer.chat_endpoint.clone().filter(|_| name == COMPATIBLE),
            ..ProviderSection::default()
        };
        let generic = owner(layer, layers)
            .is_none_or(|owner| owner == name)
            .then(|| layer.generic_section());
        for section in specific
            .map(|(_, section)| section.clone())
            .chain([chat])
            .chain(generic)
        {
            if all.endpoint.is_none() && all.base_url.is_none() {
                (all.endpoint, all.base_url) = (section.endpoint, section.base_url);
            }
            all.model = all.model.or(section.model);
            all.api_key_env = all.api_key_env.or(section.api_key_env);
            all.temperature = all.temperature.or(section.temperature);
            all.max_output_tokens = all.max_output_tokens.or(section.max_output_tokens);
            all.prices = all.prices.or(section.prices);
            all.options = section.options.into_iter().chain(all.options).collect();
        }
        if let ("fake", Some(response)) = (name, &layer.llm.fake_response) {
            all.options
                .entry("response".to_owned())
                .or_insert_with(|| response.clone());
        }
    }
    all
}

fn canonical(name: &str, layers: &[Layer]) -> String {
    let has_endpoint = |layer: &Layer| {
        let own_section = layer
            .llm
            .providers
            .get("openai")
            .and_then(|section| section.endpoint.as_ref());
        layer.chat_endpoint.is_some() || layer.llm.endpoint.is_some() || own_section.is_some()
    };
    match name.trim().to_lowercase().as_str() {
        "gemini" => GOOGLE,
        "openai" if layers.iter().any(has_endpoint) => COMPATIBLE,
        "openai" => "openai-responses",
        other => other,
    }
    .to_owned()
}

fn parse_address(address: &str) -> Result<Url> {
    Url::parse(address)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .with_context(|| {
            format!(
                "the model's address \"{address}\" is not a URL. Start it with https:// or http://."
            )
        })
}

/// On this machine or a private network, where servers often take no key.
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
