//! Builds the request, which always asks for prompt caching.

use brass_agent_sdk::provider::wire::{
    Format, Value, json, json_object, object, portable, saved_state,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Conversation, Failure, HttpRequest, Message, Settings, Tool, ToolResult,
};

use crate::Messages;

const VERSION: &str = "2026-10-21";
/// The last version that takes sampling settings.
const SAMPLING_VERSION: &str = "2023-06-01";
/// The API demands a limit, and thinking counts against it.
const DEFAULT_MAX_TOKENS: u32 = 32_000;

const NO_THINKING: &str = "without earlier thinking";
/// Gateways and cloud platforms may accept the cache mark only on a block.
const MARK_IN_BLOCK: &str = "with cache_control in the last block";
const NO_CACHING: &str = "without cache_control";

pub fn build(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
    let mark = (!settings.has_hint(NO_CACHING)).then(|| json!({"type": "ephemeral"}));
    let conversation = &portable(conversation, &|turn| saved(settings, turn).is_some(), false);
    let messages = conversation.messages.iter();
    let mut messages: Vec<_> = messages.filter_map(|it| message(settings, it)).collect();
    // A mark at the top level applies to the last block, so each turn reads what the one before
    // wrote.
    let mut top_mark = mark.clone();
    if settings.has_hint(MARK_IN_BLOCK)
        && let Some(mark) = top_mark.take()
        && let Some(last) =
            (messages.last_mut()).and_then(|it| it["content"].as_array_mut()?.last_mut())
    {
        last["cache_control"] = mark;
    }
    // The tools and the system prompt get their own mark, so they stay cached when the history is
    // shortened.
    let system = (!conversation.system.trim().is_empty()).then(|| {
        let text = conversation.system.as_str().into();
        vec![object([
            ("type", "text".into()),
            ("text", text),
            ("cache_control", mark.into()),
        ])]
    });
    let body = object([
        ("model", settings.model.as_str().into()),
        ("stream", true.into()),
        (
            "max_tokens",
            settings
                .max_output_tokens
                .unwrap_or(DEFAULT_MAX_TOKENS)
                .into(),
        ),
        ("cache_control", top_mark.into()),
        ("system", system.into()),
        ("messages", messages.into()),
        ("tools", conversation.tools.iter().map(tool).collect()),
        ("temperature", settings.temperature.into()),
        ("top_p", settings.number("topP")),
        ("top_k", settings.number("topK")),
        (
            "output_config",
            object([("effort", settings.option("reasoningEffort").into())]),
        ),
    ]);
    let sampled = ["temperature", "top_p", "top_k"]
        .iter()
        .any(|name| body.get(name).is_some());
    let version = settings.option("anthropicVersion").unwrap_or(if sampled {
        SAMPLING_VERSION
    } else {
        VERSION
    });
    let versioned = settings.base_url.trim_end_matches('/').ends_with("/v1");
    let path = if versioned {
        "/messages"
    } else {
        "/v1/messages"
    };
    let mut request = HttpRequest::json(path, body, settings)?;
    request
        .headers
        .push(("anthropic-version".to_owned(), version.to_owned()));
    Ok(request)
}

pub fn retry_hints(body: &str) -> Vec<&'static str> {
    let mut hints = Vec::new();
    if body.contains("bound to a different conversation") || body.contains("signature") {
        hints.push(NO_THINKING);
    }
    if body.contains("cache_control") {
        hints.extend([MARK_IN_BLOCK, NO_CACHING]);
    }
    hints
}

fn saved(settings: &Settings, turn: &AssistantTurn) -> Option<Vec<Value>> {
    saved_state(turn, Messages::NAME, &settings.model).filter(|_| !settings.has_hint(NO_THINKING))
}

/// Returns `None` for an empty turn, which the API refuses.
fn message(settings: &Settings, message: &Message) -> Option<Value> {
    let (role, mut blocks) = match message {
        Message::User(text) => ("user", vec![text_block(text)]),
        Message::ToolResults(results) => ("user", results.iter().map(result_block).collect()),
        Message::Assistant(turn) => (
            "assistant",
            saved(settings, turn).unwrap_or_else(|| plain_blocks(turn)),
        ),
    };
    blocks.retain(|block| {
        block["text"]
            .as_str()
            .is_none_or(|text| !text.trim().is_empty())
    });
    (!blocks.is_empty()).then(|| object([("role", role.into()), ("content", blocks.into())]))
}

fn plain_blocks(turn: &AssistantTurn) -> Vec<Value> {
    let calls = turn.tool_calls.iter().map(|call| {
        json!({"type": "tool_use", "id": call.id, "name": call.name, "input": json_object(&call.arguments)})
    });
    [text_block(&turn.text)].into_iter().chain(calls).collect()
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn result_block(result: &ToolResult) -> Value {
    json!({
        "type": "tool_result", "tool_use_id": result.call_id,
        "content": result.content, "is_error": result.is_error,
    })
}

fn tool(tool: &Tool) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": json_object(&tool.schema)})
}
