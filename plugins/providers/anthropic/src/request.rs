//! Builds the request, which always asks for prompt caching.

use brass_agent_sdk::provider::wire::{
    Content, Format, STALE_STATE, Value, json, json_object, object, portable, saved_state,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Conversation, Failure, HttpRequest, Message, Settings, Tool, ToolResult,
};

use crate::Messages;

pub const VERSION: &str = "2026-10-21";
/// The last version that takes sampling settings.
const SAMPLING_VERSION: &str = "2023-06-01";
/// The API demands a limit, and thinking counts against it.
const DEFAULT_MAX_TOKENS: u32 = 64_000;
const OLDER_MAX_TOKENS: u32 = 32_000;
/// These models decide for themselves how much to think. Some think only when they are asked to.
const ADAPTIVE_MODELS: [&str; 6] = [
    "opus-4-6",
    "opus-4-7",
    "opus-4-8",
    "sonnet-4-6",
    "opus-5",
    "sonnet-5",
];

const FEWER_TOKENS: &str = "with fewer output tokens";
const NO_EAGER_INPUT: &str = "without eager_input_streaming";
const NO_THINKING: &str = "without thinking";
const NO_DEFAULT_EFFORT: &str = "without a default effort";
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
    let most_tokens = if settings.has_hint(FEWER_TOKENS) {
        OLDER_MAX_TOKENS
    } else {
        DEFAULT_MAX_TOKENS
    };
    let (top_p, top_k) = (settings.number("topP"), settings.number("topK"));
    let sampled = settings.temperature.is_some() || top_p.is_number() || top_k.is_number();
    let tools = conversation.tools.iter().map(|it| tool(settings, it));
    let body = object([
        ("model", settings.model.as_str().into()),
        ("stream", true.into()),
        (
            "max_tokens",
            settings.max_output_tokens.unwrap_or(most_tokens).into(),
        ),
        ("cache_control", top_mark.into()),
        ("system", system.into()),
        ("messages", messages.into()),
        ("tools", tools.collect()),
        ("temperature", settings.temperature.into()),
        ("top_p", top_p),
        ("top_k", top_k),
        // The API refuses thinking together with sampling settings.
        ("thinking", thinking(settings).filter(|_| !sampled).into()),
        (
            "output_config",
            object([("effort", effort(settings).into())]),
        ),
    ]);
    let version = settings.option("anthropicVersion").unwrap_or(if sampled {
        SAMPLING_VERSION
    } else {
        VERSION
    });
    let path = versioned_path(&settings.base_url, "/messages");
    let mut request = HttpRequest::json(&path, body, settings)?;
    request
        .headers
        .push(("anthropic-version".to_owned(), version.to_owned()));
    Ok(request)
}

/// People write the base URL with and without its `/v1`.
pub fn versioned_path(base_url: &str, path: &str) -> String {
    let has_version = base_url.trim_end_matches('/').ends_with("/v1");
    format!("{}{path}", if has_version { "" } else { "/v1" })
}

pub fn retry_hints(body: &str) -> Vec<&'static str> {
    let says = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
    [
        (
            says(&["bound to a different conversation", "signature"]),
            STALE_STATE,
        ),
        (says(&["cache_control"]), MARK_IN_BLOCK),
        (says(&["cache_control"]), NO_CACHING),
        (says(&["max_tokens"]), FEWER_TOKENS),
        (says(&["eager_input_streaming"]), NO_EAGER_INPUT),
        (says(&["thinking"]), NO_THINKING),
        (says(&["effort", "output_config"]), NO_DEFAULT_EFFORT),
    ]
    .into_iter()
    .filter_map(|(applies, hint)| applies.then_some(hint))
    .collect()
}

fn thinking(settings: &Settings) -> Option<Value> {
    let is_adaptive = ADAPTIVE_MODELS.iter().any(|it| settings.model.contains(it));
    let display = settings.shows_reasoning().then_some("summarized");
    (is_adaptive && !settings.has_hint(NO_THINKING))
        .then(|| object([("type", "adaptive".into()), ("display", display.into())]))
}

/// The default is Claude Code's.
fn effort(settings: &Settings) -> Option<&str> {
    let has_default = settings.model.contains("opus-5") && !settings.has_hint(NO_DEFAULT_EFFORT);
    settings
        .option("reasoningEffort")
        .or(has_default.then_some("medium"))
}

fn saved(settings: &Settings, turn: &AssistantTurn) -> Option<Vec<Value>> {
    saved_state(turn, Messages::NAME, &settings.model)
}

/// Returns `None` for an empty turn, which the API refuses.
fn message(settings: &Settings, message: &Message) -> Option<Value> {
    let (role, mut blocks) = match message {
        Message::User(text) => ("user", content_blocks(&Content::of(text))),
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

fn content_blocks(content: &Content) -> Vec<Value> {
    let pictures = content.pictures.iter().map(|it| {
        json!({"type": "image", "source": {"type": "base64", "media_type": it.media_type, "data": it.base64}})
    });
    [text_block(&content.text)]
        .into_iter()
        .chain(pictures)
        .collect()
}

fn result_block(result: &ToolResult) -> Value {
    let content = Content::of(&result.content);
    let mut block =
        json!({"type": "tool_result", "tool_use_id": result.call_id, "is_error": result.is_error});
    block["content"] = if content.pictures.is_empty() {
        content.text.into()
    } else {
        content_blocks(&content).into()
    };
    block
}

/// Without eager streaming, a long input comes after minutes of silence.
fn tool(settings: &Settings, tool: &Tool) -> Value {
    let mut tool = json!({"name": tool.name, "description": tool.description, "input_schema": json_object(&tool.schema)});
    if !settings.has_hint(NO_EAGER_INPUT) {
        tool["eager_input_streaming"] = true.into();
    }
    tool
}
