//! Building a JSON request: the body, the user's additions to it, and state from earlier turns.

use serde_json::{Map, Value};

use crate::provider::{AssistantTurn, Auth, Failure, FailureKind, HttpRequest, Settings};

const STATE_VERSION: u64 = 1;
pub(super) const HINT_SEPARATOR: char = ';';

impl HttpRequest {
    /// A request with a JSON body, into which the `extraBody` option is merged.
    pub fn json(path: &str, mut body: Value, settings: &Settings) -> Result<Self, Failure> {
        if let Some(extra) = settings.option("extraBody") {
            let Ok(extra @ Value::Object(_)) = serde_json::from_slice(extra.as_bytes()) else {
                let message = "the provider option extraBody must be a JSON object";
                return Err(Failure::new(FailureKind::BadRequest, message));
            };
            merge(&mut body, extra);
        }
        Ok(Self {
            path: path.to_owned(),
            auth: None,
            headers: Vec::new(),
            body: super::json_text::to_bytes(&body),
        })
    }
}

impl Settings {
    /// Whether one of [`Format::retry_hints`](super::Format::retry_hints) is in force.
    pub fn has_hint(&self, hint: &str) -> bool {
        let hints = self.hint.as_deref().unwrap_or_default();
        hints.split(HINT_SEPARATOR).any(|known| known == hint)
    }

    /// Whether a person watches, so that the model's reasoning is worth asking for.
    pub fn shows_reasoning(&self) -> bool {
        self.option("showsReasoning") == Some("true")
    }

    /// The host of the base URL.
    pub fn host(&self) -> &str {
        let url = self.base_url.as_str();
        let address = url.split_once("://").map_or(url, |(_, rest)| rest);
        address.split(['/', ':', '?']).next().unwrap_or_default()
    }

    /// Whether the server is one of Azure's.
    pub fn is_azure(&self) -> bool {
        let domains = [".azure.com", ".azure.us", ".azure.cn"];
        domains.iter().any(|domain| self.host().ends_with(domain))
    }

    /// For OpenAI's formats: the `api-key` header, on Azure or when the option `auth` asks for it.
    pub fn api_key_header(&self) -> Option<Auth> {
        let is_wanted = self
            .option("auth")
            .map_or(self.is_azure(), |it| it == "api-key");
        is_wanted.then(|| Auth::Header("api-key".to_owned()))
    }

    /// An option as a JSON number; null when it is unset or no number.
    pub fn number(&self, name: &str) -> Value {
        let value = self.option(name).unwrap_or_default();
        match serde_json::from_slice(value.as_bytes()) {
            Ok(number @ Value::Number(_)) => number,
            _ => Value::Null,
        }
    }
}

/// An object of those fields that are set: null, `""`, `[]` and `{}` are left out.
pub fn object(fields: impl Into<Vec<(&'static str, Value)>>) -> Value {
    object_of(fields.into())
}

// This function is not generic, so that a component holds one copy for any number of fields.
fn object_of(fields: Vec<(&str, Value)>) -> Value {
    let mut object = Map::new();
    for (name, value) in fields {
        let unset = match &value {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        };
        if !unset {
            object.insert(name.to_owned(), value);
        }
    }
    Value::Object(object)
}

/// A tool's schema or a call's arguments as an object; `{}` when the text is not one.
pub fn json_object(json: &str) -> Value {
    match serde_json::from_slice(json.as_bytes()) {
        Ok(object @ Value::Object(_)) => object,
        _ => Value::Object(Map::new()),
    }
}

/// The [`Draft::state`](super::Draft::state) of an earlier turn, if this provider and this model
/// wrote it: signed reasoning means nothing to any other.
pub fn saved_state(turn: &AssistantTurn, provider: &str, model: &str) -> Option<Vec<Value>> {
    let mut saved: Value = serde_json::from_slice(turn.provider_state.as_ref()?).ok()?;
    if saved["version"] != STATE_VERSION || saved["provider"] != provider || saved["model"] != model
    {
        return None;
    }
    saved.get_mut("state")?.as_array_mut().map(std::mem::take)
}

pub(super) fn saved_form(provider: &str, model: &str, state: Vec<Value>) -> Option<Vec<u8>> {
    if state.is_empty() {
        return None;
    }
    let saved = object([
        ("version", STATE_VERSION.into()),
        ("provider", provider.into()),
        ("model", model.into()),
        ("state", state.into()),
    ]);
    Some(saved.to_string().into_bytes())
}

/// A JSON merge patch (RFC 7396): objects merge, null removes a field, all else replaces.
fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(fields), Value::Object(patch)) => {
            for (name, value) in patch {
                if value.is_null() {
                    fields.shift_remove(&name);
                } else {
                    merge(fields.entry(name).or_insert(Value::Null), value);
                }
            }
        }
        (target, patch) => *target = patch,
    }
}
