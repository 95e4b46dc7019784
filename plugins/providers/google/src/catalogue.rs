//! The models that `models.list` names, without those that cannot chat.

use brass_agent_sdk::provider::catalogue::{Catalogue, Model, Request};
use brass_agent_sdk::provider::wire::{Value, items};

use crate::Gemini;
use crate::request::version_segment;

impl Catalogue for Gemini {
    fn request(base_url: &str) -> Request {
        let version = version_segment(base_url, None);
        Request::at(&format!("{version}/models?pageSize=1000"))
    }

    fn read(body: &Value) -> Option<Vec<Model>> {
        let model = |listed: &Value| {
            let methods = items(&listed["supportedGenerationMethods"]);
            methods.iter().find(|it| *it == "generateContent")?;
            let id = listed["name"].as_str()?.trim_start_matches("models/");
            Some(Model::new(id, &listed["inputTokenLimit"]))
        };
        Some(
            body["models"]
                .as_array()?
                .iter()
                .filter_map(model)
                .collect(),
        )
    }
}
