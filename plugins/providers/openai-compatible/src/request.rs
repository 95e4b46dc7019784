//! Builds the request, allowing for the differences between servers of this format.

use brass_agent_sdk::provider::wire::{
    Content, Format, Value, json, json_object, object, portable, saved_state,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Conversation, Failure, HttpRequest, Message, Settings, Tool, ToolResult,
};

use crate::Chat;

/// The fields in which servers send reasoning text and expect it back.
pub const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

const NO_STREAM_OPTIONS: &str = "without stream_options";
const NEW_LIMIT_FIELD: &str = "with max_completion_tokens";
const NO_REASONING: &str = "without earlier reasoning";
// The next three hints are for calls made by another model, which lack the fields that this server
// adds.
const BLANK_REASONING: &str = "with blank reasoning";
const STAND_IN_SIGNATURE: &str = "with a stand-in signature";
const SHORT_IDS: &str = "with short ids";

pub fn build(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
    let host = settings.host();
    let is_openai = settings.is_azure() || host == "api.openai.com";
    let limit_field = if is_openai || settings.has_hint(NEW_LIMIT_FIELD) {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let stream_options =
        (!settings.has_hint(NO_STREAM_OPTIONS)).then(|| json!({"include_usage": true}));
    // OpenRouter passes the cache mark on to Anthropic's models, which cache only when asked.
    let caching = host == "openrouter.ai" && settings.model.starts_with("anthropic/");
    let body = object([
        ("model", settings.model.as_str().into()),
        ("stream", true.into()),
        ("stream_options", stream_options.into()),
        ("messages", messages(settings, conversation).into()),
        ("tools", conversation.tools.iter().map(tool).collect()),
        (limit_field, settings.max_output_tokens.into()),
        ("temperature", settings.temperature.into()),
        ("top_p", settings.number("topP")),
        (
            "reasoning_effort",
            settings.option("reasoningEffort").into(),
        ),
        (
            "prompt_cache_key",
            settings
                .option("cacheKey")
                .filter(|_| host == "api.openai.com")
                .into(),
        ),
        (
            "cache_control",
            caching.then(|| json!({"type": "ephemeral"})).into(),
        ),
    ]);
    Ok(HttpRequest {
        auth: settings.api_key_header(),
        ..HttpRequest::json("/chat/completions", body, settings)?
    })
}

pub fn retry_hints(body: &str) -> Vec<&'static str> {
    let says = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
    let is_missing = says(&["missing", "must be passed", "required", "lacks"]);
    // A strict server does not always name the field that it refuses.
    let is_strict = says(&["extra inputs", "unknown field", "unrecognized"]);
    let kept = ["reasoning_content", "reasoning_details", "extra_content"];
    [
        (says(&["max_completion_tokens"]), NEW_LIMIT_FIELD),
        (
            says(&["stream_options", "include_usage"]),
            NO_STREAM_OPTIONS,
        ),
        (is_missing && says(&["reasoning_content"]), BLANK_REASONING),
        (says(&["thought_signature"]), STAND_IN_SIGNATURE),
        (says(&["tool call id"]), SHORT_IDS),
        (!is_missing && says(&kept), NO_REASONING),
        (is_strict, NO_STREAM_OPTIONS),
        (is_strict, NO_REASONING),
    ]
    .into_iter()
    .filter_map(|(applies, hint)| applies.then_some(hint))
    .collect()
}

fn saved(settings: &Settings, turn: &AssistantTurn) -> Option<Value> {
    saved_state(turn, Chat::NAME, &settings.model)?.pop()
}

fn messages(settings: &Settings, conversation: &Conversation) -> Vec<Value> {
    let mut messages = Vec::new();
    if !conversation.system.is_empty() {
        messages.push(json!({"role": "system", "content": conversation.system}));
    }
    let is_own = |turn: &_| saved(settings, turn).is_some();
    for message in &portable(conversation, &is_own, settings.has_hint(SHORT_IDS)).messages {
        match message {
            Message::User(text) => messages.push(user(Content::of(text))),
            Message::Assistant(turn) => messages.push(assistant(settings, turn)),
            Message::ToolResults(results) => messages.extend(tool_messages(results)),
        }
    }
    messages
}

fn user(Content { text, pictures }: Content) -> Value {
    let mut message = json!({"role": "user"});
    message["content"] = if pictures.is_empty() {
        text.into()
    } else {
        let pictures = pictures
            .iter()
            .map(|it| json!({"type": "image_url", "image_url": {"url": it.url()}}));
        [json!({"type": "text", "text": text})]
            .into_iter()
            .chain(pictures)
            .collect()
    };
    message
}

/// A tool's message takes only text, so the pictures follow in a message from the user.
fn tool_messages(results: &[ToolResult]) -> Vec<Value> {
    let (mut messages, mut pictures) = (Vec::new(), Vec::new());
    for result in results {
        let content = Content::of(&result.content);
        messages
            .push(json!({"role": "tool", "tool_call_id": result.call_id, "content": content.text}));
        pictures.extend(content.pictures);
    }
    if !pictures.is_empty() {
        messages.push(user(Content {
            text: "The pictures of the results above, in order:".into(),
            pictures,
        }));
    }
    messages
}

fn assistant(settings: &Settings, turn: &AssistantTurn) -> Value {
    let state = saved(settings, turn).filter(|_| !settings.has_hint(NO_REASONING));
    let state = state.unwrap_or_default();
    let calls = turn.tool_calls.iter().enumerate().map(|(at, call)| {
        // Servers that parse the history refuse all of it for one call whose arguments are not JSON.
        let arguments = json_object(&call.arguments).to_string();
        let mut extra = state["extras"][at.to_string()].clone();
        if extra.is_null() && at == 0 && settings.has_hint(STAND_IN_SIGNATURE) {
            extra = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
        }
        object([
            ("id", call.id.as_str().into()),
            ("type", "function".into()),
            (
                "function",
                json!({"name": call.name, "arguments": arguments}),
            ),
            ("extra_content", extra),
        ])
    });
    let details = &state["reasoning_details"];
    let mut message = object([
        ("role", "assistant".into()),
        ("tool_calls", calls.collect()),
        ("reasoning_details", details.clone()),
    ]);
    // The details hold the text too. Some servers refuse it on a turn without calls, and others demand it.
    let is_demanded = settings.has_hint(BLANK_REASONING);
    if details.is_null() && (is_demanded || !turn.tool_calls.is_empty()) {
        if is_demanded {
            message["reasoning_content"] = " ".into();
        }
        for field in REASONING_FIELDS
            .into_iter()
            .filter(|&it| state[it].is_string())
        {
            message[field] = state[field].clone();
        }
    }
    let calls_only = turn.text.is_empty() && !turn.tool_calls.is_empty();
    message["content"] = (!calls_only).then_some(turn.text.as_str()).into();
    message
}

fn tool(tool: &Tool) -> Value {
    json!({"type": "function", "function": {
        "name": tool.name, "description": tool.description, "parameters": json_object(&tool.schema),
    }})
}
