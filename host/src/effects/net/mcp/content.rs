//! A tool's result as text and pictures. Other binary content is named, and never passed on.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use super::ToolOutput;
use crate::effects::pictures::Picture;

pub(super) fn output(result: CallToolResult) -> ToolOutput {
    let has_text = (result.content.iter()).any(|block| matches!(block, ContentBlock::Text(_)));
    // A server that has structured content is asked to repeat it as text.
    let mut structured = result.structured_content.filter(|_| !has_text);
    structured.iter_mut().for_each(without_binary);
    let mut pictures = Vec::new();
    let without_picture = |block: &ContentBlock| {
        let ContentBlock::Image(image) = block else {
            return true;
        };
        Picture::from_base64(&image.data)
            .map(|it| pictures.push(it))
            .is_err()
    };
    let parts: Vec<_> = (result.content.into_iter().filter(without_picture).map(text))
        .chain(structured.map(|value| value.to_string()))
        .collect();
    ToolOutput {
        text: parts.join("\n"),
        pictures,
        is_error: result.is_error.unwrap_or(false),
    }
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

fn text(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(content) => content.text,
        ContentBlock::Image(image) => left_out(&image.mime_type, &image.data),
        ContentBlock::Audio(audio) => left_out(&audio.mime_type, &audio.data),
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, address(&link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                format!("[{}]\n{text}", address(&uri))
            }
            ResourceContents::BlobResourceContents { uri, blob, .. } => {
                left_out(address(&uri), &blob)
            }
            _ => "[a resource of an unknown kind, left out]".to_owned(),
        },
        _ => "[content of an unknown kind, left out]".to_owned(),
    }
}

/// A `data:` address holds the content itself, after its comma.
fn address(uri: &str) -> &str {
    match uri.split_once(',') {
        Some((kind, _)) if kind.starts_with("data:") => kind,
        _ => uri,
    }
}
