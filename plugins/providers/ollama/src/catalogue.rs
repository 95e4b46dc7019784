//! The models that an Ollama server has pulled.

use brass_agent_sdk::provider::catalogue::{Catalogue, Model, Request};
use brass_agent_sdk::provider::wire::Value;

use crate::Ollama;

impl Catalogue for Ollama {
    fn request(_: &str) -> Request {
        Request::at("/api/tags")
    }

    fn read(body: &Value) -> Option<Vec<Model>> {
        let model = |listed: &Value| Some(Model::new(listed["name"].as_str()?, &Value::Null));
        Some(
            body["models"]
                .as_array()?
                .iter()
                .filter_map(model)
                .collect(),
        )
    }
}
