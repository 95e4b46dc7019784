//! The places that model settings come from, and which provider the settings of each are for.
//!
//! The generic settings of a layer belong to the provider that they were set with, so that naming
//! another provider never sends it a key or an address that was meant for the first.

use super::{COMPATIBLE, GENERIC_KEY, GOOGLE};
use crate::config::schema::{Llm, Options, ProviderSection};
use crate::config::values::Count;
use crate::config::variables::Variables;

#[derive(Clone, Default)]
pub(in crate::config) struct Layers {
    pub user_file: Llm,
    pub repository_file: Llm,
    pub repository_variables: Variables,
    pub environment: Variables,
}

/// One layer's say, with variables put in the shape of the `llm` section.
pub(super) struct Layer {
    pub llm: Llm,
    pub is_repository: bool,
    pub has_generic_key: bool,
    /// `BRASS_LLM_ENDPOINT`, which only ever means an OpenAI-compatible server.
    chat_endpoint: Option<String>,
}

impl Layers {
    pub(super) fn strongest_first(&self) -> [Layer; 4] {
        let file = |llm: &Llm, is_repository| Layer {
            llm: llm.clone(),
            is_repository,
            has_generic_key: false,
            chat_endpoint: None,
        };
        [
            Layer::of_variables(&self.environment, false),
            Layer::of_variables(&self.repository_variables, true),
            file(&self.repository_file, true),
            file(&self.user_file, false),
        ]
    }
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
pub(super) fn owner(layer: &Layer, layers: &[Layer]) -> Option<String> {
    let mut others = layers
        .iter()
        .filter(|other| layer.is_repository || !other.is_repository);
    layer
        .provider(layers)
        .or_else(|| others.find_map(|other| other.provider(layers)))
}

/// Each setting from the strongest layer that has it for this provider.
pub(super) fn gather(name: &str, layers: &[Layer]) -> ProviderSection {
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

/// The plugin that a name or an alias stands for.
pub(super) fn canonical(name: &str, layers: &[Layer]) -> String {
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
