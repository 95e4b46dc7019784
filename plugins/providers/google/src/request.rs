//! Builds the request, whose path names the API version and the model.

use brass_agent_sdk::provider::wire::{
    Draft, Format, Value, json, json_object, object, portable, saved_state,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Conversation, Failure, FailureKind, HttpRequest, Message, Settings, Tool,
    ToolResult,
};

use crate::Gemini;

/// Gemini 3 refuses a call without a signature, but takes this one for a call that it did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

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
        (
            "thinkingConfig",
            object([("thinkingLevel", settings.option("reasoningEffort").into())]),
        ),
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

fn path(settings: &Settings) -> Result<String, Failure> {
    let model = settings
        .model
        .strip_prefix("models/")
        .unwrap_or(&settings.model);
    if model.contains(['?', '#', ' ']) {
        let message = format!("\"{model}\" cannot be the name of a Gemini model");
        return Err(Failure::new(FailureKind::UnknownModel, message));
    }
    let last_segment = settings.base_url.trim_end_matches('/').rsplit('/').next();
    let version = match last_segment {
        Some("v1" | "v1beta" | "v1alpha") => String::new(),
        _ => format!("/{}", settings.option("apiVersion").unwrap_or("v1beta")),
    };
    Ok(format!(
        "{version}/models/{model}:streamGenerateContent?alt=sse"
    ))
}

/// Returns `None` for an empty turn, which the API refuses.
fn content(settings: &Settings, message: &Message) -> Option<Value> {
    let (role, parts): (_, Vec<Value>) = match message {
        Message::User(text) => ("user", text_part(text).into_iter().collect()),
        Message::ToolResults(results) => ("user", results.iter().map(result_part).collect()),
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

fn result_part(result: &ToolResult) -> Value {
    let field = if result.is_error { "error" } else { "output" };
    let response = object([
        ("id", given_id(&result.call_id)),
        ("name", result.name.as_str().into()),
        ("response", json!({field: result.content})),
    ]);
    object([("functionResponse", response)])
}

fn given_id(id: &str) -> Value {
    (!Draft::made_up(id)).then_some(id).into()
}

fn declaration(tool: &Tool) -> Value {
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": json_object(&tool.schema)})
}
