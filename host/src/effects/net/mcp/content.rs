//! What a server returns, as text and pictures. Other binary content is named, and never passed on.

use rmcp::model::{
    CallToolResult, ContentBlock, GetPromptResult, ReadResourceResult, Resource, ResourceContents,
    ResourceTemplate, Role,
};
use serde_json::Value;

use super::ToolOutput;
use crate::effects::pictures::Picture;

pub(super) fn of_call(result: CallToolResult) -> ToolOutput {
    let mut output = ToolOutput {
        is_error: result.is_error.unwrap_or(false),
        ..ToolOutput::default()
    };
    let structured = result.structured_content;
    let structured = structured.filter(|value| !is_repeated(value, &result.content));
    result.content.into_iter().for_each(|it| output.add(it));
    if let Some(mut value) = structured {
        without_binary(&mut value);
        output.add_text(&value.to_string());
    }
    output
}

/// The messages become one text, which names the speakers if there are two.
pub(super) fn of_prompt(result: GetPromptResult) -> ToolOutput {
    let is_dialogue = result.messages.iter().any(|it| it.role != Role::User);
    let mut output = ToolOutput::default();
    for message in result.messages {
        output.add_text(match message.role {
            _ if !is_dialogue => "",
            Role::User => "User:",
            Role::Assistant => "Assistant:",
        });
        output.add(message.content);
    }
    output
}

pub(super) fn of_resource(result: ReadResourceResult) -> ToolOutput {
    let mut output = ToolOutput::default();
    (result.contents.into_iter()).for_each(|it| output.add_resource(it));
    output
}

pub(super) fn of_resource_list(
    resources: Vec<Resource>,
    templates: Vec<ResourceTemplate>,
) -> ToolOutput {
    let resources = resources
        .into_iter()
        .map(|it| (it.uri, it.name, it.description));
    let templates = templates
        .into_iter()
        .map(|it| (it.uri_template, it.name, it.description));
    let mut output = ToolOutput::default();
    for (uri, name, description) in resources.chain(templates) {
        let description = description.unwrap_or_default();
        output.add_text(format!("{} ({name}) {description}", address(&uri)).trim_end());
    }
    if output.text.is_empty() {
        output.add_text("The server lists no resources.");
    }
    output
}

impl ToolOutput {
    fn add(&mut self, block: ContentBlock) {
        match block {
            ContentBlock::Text(content) => self.add_text(&content.text),
            ContentBlock::Image(image) => self.add_binary(&image.mime_type, &image.data),
            ContentBlock::Audio(audio) => self.add_text(&left_out(&audio.mime_type, &audio.data)),
            ContentBlock::ResourceLink(link) => {
                self.add_text(&format!("[{}: {}]", link.name, address(&link.uri)))
            }
            ContentBlock::Resource(embedded) => self.add_resource(embedded.resource),
            _ => self.add_text("[content of an unknown kind, left out]"),
        }
    }

    fn add_resource(&mut self, resource: ResourceContents) {
        match resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                self.add_text(&format!("[{}]\n{text}", address(&uri)))
            }
            ResourceContents::BlobResourceContents { uri, blob, .. } => {
                self.add_binary(address(&uri), &blob)
            }
            _ => self.add_text("[a resource of an unknown kind, left out]"),
        }
    }

    fn add_binary(&mut self, what: &str, base64: &str) {
        match Picture::from_base64(base64) {
            Ok(picture) => self.pictures.push(picture),
            Err(_) => self.add_text(&left_out(what, base64)),
        }
    }

    fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }
}

/// A server is asked to repeat its structured content as text, and not all do. The SDKs wrap a value
/// that is no object in one, and write a list as one block for each item.
fn is_repeated(structured: &Value, blocks: &[ContentBlock]) -> bool {
    let texts = Vec::from_iter(blocks.iter().filter_map(|it| Some(&*it.as_text()?.text)));
    let says = |text: &str, value: &Value| {
        value == text || serde_json::from_str::<Value>(text).is_ok_and(|it| it == *value)
    };
    let is_said = |value: &Value| {
        let is_each_said = |items: &Vec<Value>| {
            items.len() == texts.len() && texts.iter().zip(items).all(|(text, it)| says(text, it))
        };
        texts.iter().any(|text| says(text, value)) || value.as_array().is_some_and(is_each_said)
    };
    let wrapper = structured.as_object().filter(|fields| fields.len() == 1);
    !texts.is_empty() && (is_said(structured) || wrapper.is_some_and(|it| it.values().all(is_said)))
}

/// Structured content may repeat a block of binary content.
fn without_binary(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(without_binary),
        Value::Object(fields) => {
            let is_block = fields.contains_key("mimeType");
            for (key, field) in fields {
                match (key.as_str(), &*field) {
                    ("data" | "blob", Value::String(data)) if is_block => {
                        *field = left_out("binary data", data).into()
                    }
                    _ => without_binary(field),
                }
            }
        }
        _ => {}
    }
}

fn left_out(what: &str, base64: &str) -> String {
    let bytes = base64.trim_end_matches('=').len() * 3 / 4;
    format!("[{what}, {bytes} bytes, left out]")
}

/// A `data:` address holds the content itself, after its comma.
fn address(uri: &str) -> &str {
    match uri.split_once(',') {
        Some((kind, _)) if kind.starts_with("data:") => kind,
        _ => uri,
    }
}
