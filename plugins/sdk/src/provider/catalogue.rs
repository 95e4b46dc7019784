//! The list of models that a provider's server offers.

use serde_json::Value;

pub use crate::bindings::catalogue::exports::brass::agent::catalogue::{Model, Request};

/// What a provider may export besides [`Provider`](super::Provider), with
/// [`export_catalogue!`](crate::export_catalogue).
pub trait Catalogue {
    /// Says where the list is. The host sends a GET there, with the key.
    fn request(base_url: &str) -> Request;

    /// Reads the body of the response. Returns `None` if it is no such list.
    fn read(body: &Value) -> Option<Vec<Model>>;
}

/// The [`Catalogue`] of a server with OpenAI's `/models`, with what OpenRouter and vLLM add to it.
pub struct OpenAiCatalogue;

impl Catalogue for OpenAiCatalogue {
    fn request(_: &str) -> Request {
        Request::at("/models")
    }

    fn read(body: &Value) -> Option<Vec<Model>> {
        let model = |listed: &Value| {
            let size = ["context_length", "context_window", "max_model_len"]
                .into_iter()
                .find_map(|name| listed.get(name));
            let inputs = listed["architecture"]["input_modalities"].as_array();
            Some(Model {
                has_sight: inputs.map(|all| all.iter().any(|input| input == "image")),
                ..Model::new(listed["id"].as_str()?, size.unwrap_or(&Value::Null))
            })
        };
        let listed = body["data"].as_array().or(body.as_array())?;
        Some(listed.iter().filter_map(model).collect())
    }
}

impl Request {
    /// A request for this path below the base URL, without headers.
    pub fn at(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            headers: Vec::new(),
        }
    }
}

impl Model {
    /// A model whose context window is `tokens`, if that is a number.
    pub fn new(id: &str, tokens: &Value) -> Self {
        Self {
            id: id.to_owned(),
            context_window_tokens: tokens.as_u64().and_then(|count| count.try_into().ok()),
            has_sight: None,
        }
    }
}

#[doc(hidden)]
pub fn read<C: Catalogue>(body: &[u8]) -> Result<Vec<Model>, String> {
    let json = serde_json::from_slice(body).unwrap_or_default();
    C::read(&json).ok_or_else(|| "the server's answer is not a list of models".to_owned())
}

/// Adds a type's [`Catalogue`](crate::provider::catalogue::Catalogue) to this crate's provider.
#[macro_export]
macro_rules! export_catalogue {
    ($catalogue:ty) => {
        const _: () = {
            use $crate::bindings::catalogue::exports::brass::agent::catalogue as exports;
            use $crate::provider::catalogue as sdk;

            struct ExportedCatalogue;

            impl exports::Guest for ExportedCatalogue {
                fn locate(base_url: String) -> exports::Request {
                    <$catalogue as sdk::Catalogue>::request(&base_url)
                }

                fn read(body: Vec<u8>) -> Result<Vec<exports::Model>, String> {
                    sdk::read::<$catalogue>(&body)
                }
            }

            #[cfg(target_arch = "wasm32")]
            $crate::bindings::catalogue::export_catalogue_world!(ExportedCatalogue with_types_in $crate::bindings::catalogue);
            let _ = ExportedCatalogue;
        };
    };
}
