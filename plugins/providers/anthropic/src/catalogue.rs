//! The models that the Models API lists.

use brass_agent_sdk::provider::catalogue::{Catalogue, Model, Request};
use brass_agent_sdk::provider::wire::Value;

use crate::Messages;
use crate::request::{VERSION, versioned_path};

impl Catalogue for Messages {
    fn request(base_url: &str) -> Request {
        Request {
            path: versioned_path(base_url, "/models?limit=1000"),
            headers: vec![("anthropic-version".to_owned(), VERSION.to_owned())],
        }
    }

    fn read(body: &Value) -> Option<Vec<Model>> {
        let model = |listed: &Value| {
            Some(Model {
                has_sight: listed["capabilities"]["image_input"]["supported"].as_bool(),
                ..Model::new(listed["id"].as_str()?, &listed["max_input_tokens"])
            })
        };
        Some(body["data"].as_array()?.iter().filter_map(model).collect())
    }
}
