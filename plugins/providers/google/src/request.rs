//! Builds the request, whose path names the API version and the model.

use brass_agent_sdk::provider::wire::{
    Content, Draft, Format, Value, json, json_object, object, portable, saved_state,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Conversation, Failure, FailureKind, HttpRequest, Message, Settings, Tool,
    ToolResult,
};

use crate::Gemini;

/// Gemini 3 refuses a call without a signature, but takes this one for a call that it did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub const NO_DEFAULT_THINKING: &str = "without default thinking settings";

pub fn build(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
    let is_own = |turn: &_| saved_state(turn, Gemini::NAME, &settings.model).is_some();
    let conversation = &portable(conversation, &is_own, false);
    let configured = settings.option("systemInstruction").unwrap_or_default();
    let system = [configured, &conversation.system]
        .into_iter()
        .filter_map(text_part);
    let declarations: Vec<Value> = conversation.tools.iter().map(declaration).collect();
    let tools = (!declarations.is_empty()).then(|| json!([{"functionDeclarations": declarations}]));
    let generation = object([
        ("maxOutputTokens", settings.max_output_tokens.into()),
        ("temperature", settings.temperature.into()),
        ("topP", settings.number("topP")),
        ("topK", settings.number("topK")),
        ("thinkingConfig", thinking(settings)),
    ]);
    let messages = conversation.messages.iter();
    let body = object([
        ("systemInstruction", object([("parts", system.collect())])),
        (
            "contents",
            messages
                .filter_map(|message| content(settings, message))
                .collect(),
        ),
        ("tools", tools.into()),
        ("generationConfig", generation),
    ]);
    HttpRequest::json(&path(settings)?, body, settings)
}

/// The default level is Gemini CLI's.
fn thinking(settings: &Settings) -> Value {
    let has_defaults =
        settings.model.contains("gemini-3") && !settings.has_hint(NO_DEFAULT_THINKING);
    let level = settings
        .option("reasoningEffort")
        .or(has_defaults.then_some("high"));
    let shows = (has_defaults && settings.shows_reasoning()).then_some(true);
    object([
        ("thinkingLevel", level.into()),
        ("includeThoughts", shows.into()),
    ])
}

fn path(settings: &Settings) -> Result<String, Failure> {
    let model = settings
        .model
        .strip_prefix("models/")
        .unwrap_or(&settings.model);
    if model.contains(['?', '#', ' ']) {
        let message = format!("\"{model}\" cannot be the name of a Gemini model");
        return Err(Failure::new(FailureKind::UnknownModel, message));
    }
    let version = version_segment(&settings.base_url, settings.option("apiVersion"));
    Ok(format!(
        "{version}/models/{model}:streamGenerateContent?alt=sse"
    ))
}

/// The start of a path, which is empty if the base URL names the API's version itself.
pub fn version_segment(base_url: &str, chosen: Option<&str>) -> String {
    match base_url.trim_end_matches('/').rsplit('/').next() {
        Some("v1" | "v1beta" | "v1alpha") => String::new(),
        _ => format!("/{}", chosen.unwrap_or("v1beta")),
    }
}

/// Returns `None` for an empty turn, which the API refuses.
fn content(settings: &Settings, message: &Message) -> Option<Value> {
    let (role, parts): (_, Vec<Value>) = match message {
        Message::User(text) => {
            let content = Content::of(text);
            (
                "user",
                text_part(&content.text)
                    .into_iter()
                    .chain(picture_parts(&content))
                    .collect(),
            )
        }
        Message::ToolResults(results) => ("user", result_parts(settings, results)),
        Message::Assistant(turn) => {
            let saved = saved_state(turn, Gemini::NAME, &settings.model);
            ("model", saved.unwrap_or_else(|| plain_parts(turn)))
        }
    };
    (!parts.is_empty()).then(|| object([("role", role.into()), ("parts", parts.into())]))
}

fn plain_parts(turn: &AssistantTurn) -> Vec<Value> {
    let calls = turn.tool_calls.iter().map(|call| {
        let mut function = object([
            ("id", given_id(&call.id)),
            ("name", call.name.as_str().into()),
        ]);
        function["args"] = json_object(&call.arguments);
        object([
            ("functionCall", function),
            ("thoughtSignature", FOREIGN_SIGNATURE.into()),
        ])
    });
    text_part(&turn.text).into_iter().chain(calls).collect()
}

fn text_part(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| json!({"text": text}))
}

fn picture_parts(content: &Content) -> Vec<Value> {
    let pictures = content.pictures.iter();
    pictures
        .map(|it| json!({"inlineData": {"mimeType": it.media_type, "data": it.base64}}))
        .collect()
}

/// Models before Gemini 3 take a picture only beside the responses, and not within one.
fn result_parts(settings: &Settings, results: &[ToolResult]) -> Vec<Value> {
    let is_older = ["gemini-1", "gemini-2"]
        .iter()
        .any(|it| settings.model.contains(it));
    let (mut parts, mut beside) = (Vec::new(), Vec::new());
    for result in results {
        let content = Content::of(&result.content);
        let mut within = picture_parts(&content);
        if is_older {
            beside.append(&mut within);
        }
        let field = if result.is_error { "error" } else { "output" };
        let response = object([
            ("id", given_id(&result.call_id)),
            ("name", result.name.as_str().into()),
            ("response", json!({field: content.text})),
            ("parts", within.into()),
        ]);
        parts.push(object([("functionResponse", response)]));
    }
    parts.append(&mut beside);
    parts
}

fn given_id(id: &str) -> Value {
    (!Draft::made_up(id)).then_some(id).into()
}

fn declaration(tool: &Tool) -> Value {
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": json_object(&tool.schema)})
}
