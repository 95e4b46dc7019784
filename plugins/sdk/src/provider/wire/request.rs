//! Building a JSON request: the body, the user's additions to it, and state from earlier turns.

use serde_json::{Map, Value};

use crate::provider::{AssistantTurn, Failure, FailureKind, HttpRequest, Settings};

const STATE_VERSION: u64 = 1;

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
            body: body.to_string().into_bytes(),
        })
    }
}

impl Settings {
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

// Not generic, so that a component holds one copy whatever the numbers of fields.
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
                    fields.remove(&name);
                } else {
                    merge(fields.entry(name).or_insert(Value::Null), value);
                }
            }
        }
        (target, patch) => *target = patch,
    }
}
