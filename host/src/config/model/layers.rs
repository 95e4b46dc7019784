//! The places that model settings come from, read as one list of [`Section`]s for a provider.
//!
//! The generic settings of a layer belong to the provider that they were set with, so that naming
//! another provider never sends it a key or an address that was meant for the first.

use url::Url;

use super::vendors::{GOOGLE_KEYS, VENDORS};
use super::{COMPATIBLE, GENERIC_KEY, GOOGLE, RESPONSES, is_local};
use crate::config::schema::{Llm, PluginOptions, ProviderSection};
use crate::config::values::Count;
use crate::config::variables::Variables;

/// The values that the original's VS Code extension sets when its user chose nothing.
const EDITOR_DEFAULTS: [(&str, &str); 3] = [
    (
        "BRASS_LLM_ENDPOINT",
        "https://api.openai.com/v1/chat/completions",
    ),
    ("BRASS_LLM_MODEL", "gpt-4.1"),
    ("BRASS_GOOGLE_MODEL", "gemini-2.5-flash"),
];

#[derive(Clone, Default)]
pub(in crate::config) struct Layers {
    environment: Variables,
    repository_variables: Variables,
    /// The layers, strongest first.
    ours: Vec<Layer>,
    editor_defaults: Variables,
}

/// A config file, or variables put in the shape of one.
#[derive(Clone)]
struct Layer {
    llm: Llm,
    is_repository: bool,
    generic_key: Option<String>,
    /// Whether the generic settings have an endpoint, which implies an OpenAI-compatible server.
    has_endpoint: bool,
    /// The provider that the generic settings are for when this layer names none.
    presumed_owner: Option<&'static str>,
}

/// Settings that were written together.
#[derive(Default)]
pub(super) struct Section {
    pub values: ProviderSection,
    pub source: SettingSource,
    /// The address that the section's key and headers are for: its own, else that of its layer.
    pub home: Option<String>,
    /// The value of `BRASS_LLM_API_KEY`.
    pub generic_key: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SettingSource {
    /// brass-agent's settings for this provider.
    #[default]
    Own,
    /// brass-agent's generic settings, when nothing says which provider they are for.
    Unclaimed,
    /// The vendor's address variable of this name.
    Vendor(&'static str),
    Editor,
}

impl Layers {
    pub fn new(
        environment: Variables,
        repository_variables: Variables,
        repository_file: Llm,
        user_file: Llm,
    ) -> Self {
        let in_editor = environment.get("BRASS_AGENT_VSCODE_EXTENSION") == Some("1");
        let (defaults, chosen) = (environment.0.clone().into_iter()).partition(|(name, value)| {
            in_editor && EDITOR_DEFAULTS.contains(&(name.as_str(), value.as_str()))
        });
        let mut process = Layer::of_variables(&Variables(chosen), false);
        // The extension's stored key and its model setting are for an OpenAI-compatible server.
        process.presumed_owner =
            (in_editor && process.llm.base_url.is_none()).then_some(COMPATIBLE);
        Self {
            ours: vec![
                process,
                Layer::of_variables(&repository_variables, true),
                Layer::of_file(repository_file, true),
                Layer::of_file(user_file, false),
            ],
            editor_defaults: Variables(defaults),
            environment,
            repository_variables,
        }
    }

    /// Puts the repository of a batch's item above the batch's own.
    pub fn put_on_top(&mut self, item: &Self) {
        let theirs = item.ours.iter().filter(|layer| layer.is_repository);
        self.ours.splice(1..1, theirs.cloned());
        (self.repository_variables.0).extend(item.repository_variables.0.clone());
    }

    /// The sources of variables, strongest first.
    pub fn variables(&self) -> [&Variables; 2] {
        [&self.environment, &self.repository_variables]
    }

    pub(super) fn written(&self) -> impl Iterator<Item = &Llm> {
        self.ours.iter().map(|layer| &layer.llm)
    }

    /// The provider as it was spelt, and whether a repository named it.
    pub(super) fn named_provider(&self) -> Option<(&String, bool)> {
        (self.ours.iter()).find_map(|it| Some((it.llm.provider.as_ref()?, it.is_repository)))
    }

    pub(super) fn has_editors_endpoint(&self) -> bool {
        self.editor_defaults.get("BRASS_LLM_ENDPOINT").is_some()
    }

    /// The plugin that a name or an alias stands for.
    pub(super) fn canonical(&self, name: &str) -> String {
        let has_endpoint = |layer: &Layer| {
            let own = layer.llm.providers.get("openai");
            layer.has_endpoint || own.is_some_and(|section| section.endpoint.is_some())
        };
        match name.trim().to_lowercase().as_str() {
            "gemini" => GOOGLE,
            "openai" if self.has_editors_endpoint() || self.ours.iter().any(has_endpoint) => {
                COMPATIBLE
            }
            "openai" => RESPONSES,
            other => other,
        }
        .to_owned()
    }

    /// All settings for a provider, strongest first. `is_picked` says that the provider was chosen
    /// automatically.
    pub(super) fn sections(&self, provider: &str, is_picked: bool) -> Vec<Section> {
        // A gateway's address and key go together, even when another vendor's key comes first.
        let last_owner = (is_picked && self.has_gateway()).then(|| COMPATIBLE.to_owned());
        let mut sections = Vec::new();
        for layer in &self.ours {
            let owner = self.owner(layer).or(last_owner.clone());
            sections.extend(self.sections_of(layer, owner, provider));
        }
        sections.extend(self.vendors_section(provider));
        // Its default models are retired, so only its address counts.
        let mut editor = Layer::of_variables(&self.editor_defaults, false);
        editor.llm.model = None;
        editor
            .llm
            .providers
            .values_mut()
            .for_each(|section| section.model = None);
        let defaults = self.sections_of(&editor, Some(COMPATIBLE.to_owned()), provider);
        sections.extend(defaults.into_iter().map(|section| Section {
            source: SettingSource::Editor,
            ..section
        }));
        sections
    }

    fn sections_of(&self, layer: &Layer, owner: Option<String>, provider: &str) -> Vec<Section> {
        let named = layer.llm.providers.iter();
        let mut sections: Vec<_> = named
            .filter(|(name, _)| self.canonical(name) == provider)
            .map(|(_, values)| Section::of(values.clone(), SettingSource::Own))
            .collect();
        if owner.as_ref().is_none_or(|owner| owner == provider) {
            let source = owner.map_or(SettingSource::Unclaimed, |_| SettingSource::Own);
            sections.push(Section {
                generic_key: layer.generic_key.clone(),
                ..Section::of(generic_values(layer.llm.clone()), source)
            });
        }
        if let ("fake", Some(response)) = (provider, &layer.llm.fake_response) {
            let mut section = Section::default();
            section.values.options = [("response".to_owned(), response.clone())].into();
            sections.push(section);
        }
        let layers_address = sections.iter().find_map(|section| section.home.clone());
        for section in &mut sections {
            section.home = section.home.take().or(layers_address.clone());
        }
        sections
    }

    fn vendors_section(&self, provider: &str) -> Option<Section> {
        let vendor = VENDORS.iter().find(|it| it.providers.contains(&provider))?;
        let values = ProviderSection {
            base_url: Some(self.variables().iter().find_map(|it| vendor.address(it))?),
            ..ProviderSection::default()
        };
        Some(Section::of(
            values,
            SettingSource::Vendor(vendor.address_variable),
        ))
    }

    /// The provider that a layer's generic settings were set with. A repository cannot decide this
    /// for the user's settings.
    fn owner(&self, layer: &Layer) -> Option<String> {
        // `fake` has no use for a key or an address, so none can have been meant for it.
        let claim = |layer: &Layer| {
            let named = layer.llm.provider.as_ref().map(|name| self.canonical(name));
            let implied = layer.has_endpoint.then(|| COMPATIBLE.to_owned());
            named.filter(|name| name != "fake").or(implied)
        };
        let mut others = (self.ours.iter()).filter(|it| layer.is_repository || !it.is_repository);
        claim(layer)
            .or(layer.presumed_owner.map(str::to_owned))
            .or_else(|| others.find_map(claim))
    }

    /// Whether the generic settings hold a key that is not Google's, and another machine's address.
    fn has_gateway(&self) -> bool {
        let has_key = |layer: &Layer| {
            let named = layer.llm.api_key_env.as_deref();
            layer.generic_key.is_some() || named.is_some_and(|name| !GOOGLE_KEYS.contains(&name))
        };
        let address = (self.written()).find_map(|llm| Url::parse(llm.base_url.as_ref()?).ok());
        self.ours.iter().any(has_key) && address.is_some_and(|address| !is_local(&address))
    }
}

impl Section {
    fn of(values: ProviderSection, source: SettingSource) -> Self {
        Self {
            home: values.endpoint.clone().or(values.base_url.clone()),
            values,
            source,
            generic_key: None,
        }
    }

    pub fn address(&self) -> Option<&str> {
        (self.values.endpoint.as_deref()).or(self.values.base_url.as_deref())
    }

    /// Whether the user wrote this section for brass-agent, and not for a vendor's SDK.
    pub fn is_ours(&self) -> bool {
        matches!(self.source, SettingSource::Own | SettingSource::Unclaimed)
    }
}

impl Layer {
    fn of_file(llm: Llm, is_repository: bool) -> Self {
        Self {
            has_endpoint: llm.endpoint.is_some(),
            llm,
            is_repository,
            generic_key: None,
            presumed_owner: None,
        }
    }

    fn of_variables(variables: &Variables, is_repository: bool) -> Self {
        let text = |name| variables.trimmed(name);
        let number = |name| text(name)?.parse().ok().filter(|it: &f64| it.is_finite());
        let google = ProviderSection {
            model: text("BRASS_GOOGLE_MODEL"),
            base_url: text("BRASS_GOOGLE_BASE_URL"),
            endpoint: text("BRASS_GOOGLE_ENDPOINT"),
            temperature: number("BRASS_GOOGLE_TEMPERATURE"),
            max_output_tokens: number("BRASS_GOOGLE_MAX_OUTPUT_TOKENS").map(Count::from),
            options: options(
                text("BRASS_GOOGLE_API_VERSION"),
                text("BRASS_GOOGLE_SYSTEM_INSTRUCTION"),
                number("BRASS_GOOGLE_TOP_P"),
                number("BRASS_GOOGLE_TOP_K"),
            ),
            ..ProviderSection::default()
        };
        let chat = ProviderSection {
            endpoint: text("BRASS_LLM_ENDPOINT"),
            ..ProviderSection::default()
        };
        Self {
            has_endpoint: chat.endpoint.is_some(),
            llm: Llm {
                provider: text("BRASS_LLM_PROVIDER"),
                model: text("BRASS_LLM_MODEL"),
                base_url: text("BRASS_LLM_BASE_URL"),
                fake_response: variables.get("BRASS_FAKE_LLM_RESPONSE").map(str::to_owned),
                providers: [(GOOGLE.to_owned(), google), (COMPATIBLE.to_owned(), chat)].into(),
                ..Llm::default()
            },
            is_repository,
            generic_key: text(GENERIC_KEY),
            presumed_owner: None,
        }
    }
}

fn generic_values(llm: Llm) -> ProviderSection {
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
        ..ProviderSection::default()
    }
}

fn options(
    version: Option<String>,
    instruction: Option<String>,
    top_p: Option<f64>,
    top_k: Option<f64>,
) -> PluginOptions {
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
