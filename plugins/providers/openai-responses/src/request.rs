//! Builds the request, in which the output items of earlier turns are input.

use brass_agent_sdk::provider::wire::{
    Content, Format, Value, items, json, json_object, object, portable, saved_state, text,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Conversation, Failure, HttpRequest, Message, Settings, Tool,
};

use crate::Responses;

const NO_REASONING: &str = "without encrypted reasoning";
const NO_CACHE_KEY: &str = "without prompt_cache_key";
/// Summaries are for verified organisations only.
const NO_SUMMARY: &str = "without a reasoning summary";
const NO_DEFAULT_EFFORT: &str = "without a default effort";

pub fn build(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
    let replay = !settings.has_hint(NO_REASONING);
    let cache_key = settings
        .option("cacheKey")
        .filter(|_| !settings.has_hint(NO_CACHE_KEY));
    let body = object([
        ("model", settings.model.as_str().into()),
        ("stream", true.into()),
        ("store", false.into()),
        (
            "include",
            replay
                .then(|| json!(["reasoning.encrypted_content"]))
                .into(),
        ),
        ("instructions", conversation.system.as_str().into()),
        ("input", input(settings, conversation, replay).into()),
        ("tools", conversation.tools.iter().map(tool).collect()),
        ("max_output_tokens", settings.max_output_tokens.into()),
        ("temperature", settings.temperature.into()),
        ("top_p", settings.number("topP")),
        ("reasoning", reasoning(settings)),
        ("prompt_cache_key", cache_key.into()),
    ]);
    Ok(HttpRequest {
        auth: settings.api_key_header(),
        ..HttpRequest::json("/responses", body, settings)?
    })
}

pub fn retry_hints(body: &str) -> Vec<&'static str> {
    [
        ("encrypted", NO_REASONING),
        ("prompt_cache_key", NO_CACHE_KEY),
        ("summar", NO_SUMMARY),
        ("effort", NO_DEFAULT_EFFORT),
    ]
    .into_iter()
    .filter_map(|(sign, hint)| body.contains(sign).then_some(hint))
    .collect()
}

/// Open models give their reasoning as plain content, which needs no encryption to go back.
pub fn is_unencrypted_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning"
        && text(&item["encrypted_content"]).is_empty()
        && items(&item["content"]).is_empty()
}

/// The default effort is Codex's.
fn reasoning(settings: &Settings) -> Value {
    let has_default = settings.model.starts_with("gpt-6") && !settings.has_hint(NO_DEFAULT_EFFORT);
    let effort = settings
        .option("reasoningEffort")
        .or(has_default.then_some("low"));
    let reasons = effort.is_some() || settings.model.starts_with("gpt-5");
    let shows = reasons && settings.shows_reasoning() && !settings.has_hint(NO_SUMMARY);
    object([
        ("effort", effort.into()),
        ("summary", shows.then_some("auto").into()),
    ])
}

fn content(text: &str) -> Value {
    let Content { text, pictures } = Content::of(text);
    if pictures.is_empty() {
        return text.into();
    }
    let pictures = pictures
        .iter()
        .map(|it| json!({"type": "input_image", "image_url": it.url(), "detail": "auto"}));
    [json!({"type": "input_text", "text": text})]
        .into_iter()
        .chain(pictures)
        .collect()
}

fn input(settings: &Settings, conversation: &Conversation, replay: bool) -> Vec<Value> {
    let mut input = Vec::new();
    // The server stores nothing, so it would not find a reasoning item by its id.
    let is_whole = |items: &Vec<Value>| replay && !items.iter().any(is_unencrypted_reasoning);
    let saved = |turn: &_| saved_state(turn, Responses::NAME, &settings.model).filter(is_whole);
    for message in &portable(conversation, &|turn| saved(turn).is_some(), false).messages {
        match message {
            Message::User(text) => input.push(object([
                ("role", "user".into()),
                ("content", content(text)),
            ])),
            Message::Assistant(turn) => {
                input.extend(saved(turn).unwrap_or_else(|| plain_items(turn)));
            }
            Message::ToolResults(results) => input.extend(results.iter().map(|result| {
                let mut item = json!({"type": "function_call_output", "call_id": result.call_id});
                item["output"] = content(&result.content);
                item
            })),
        }
    }
    input
}

/// Builds input items for a turn that has no output items to replay.
fn plain_items(turn: &AssistantTurn) -> Vec<Value> {
    // An output message would need the id and status that only the server gives.
    let message =
        (!turn.text.is_empty()).then(|| json!({"role": "assistant", "content": turn.text}));
    let calls = turn.tool_calls.iter().map(|call| {
        let arguments = json_object(&call.arguments).to_string();
        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    });
    message.into_iter().chain(calls).collect()
}

/// Without `strict: false`, optional arguments can become required.
fn tool(tool: &Tool) -> Value {
    json!({
        "type": "function", "name": tool.name, "description": tool.description,
        "parameters": json_object(&tool.schema), "strict": false,
    })
}
