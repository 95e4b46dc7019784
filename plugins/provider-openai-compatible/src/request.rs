//! The request, and the places where servers of this format disagree about it.

use brass_agent_sdk::provider::wire::{Format, Value, json, json_object, object, saved_state};
use brass_agent_sdk::provider::{
    AssistantTurn, Auth, Conversation, Failure, HttpRequest, Message, Settings, Tool,
};

use crate::Chat;

const NO_STREAM_OPTIONS: &str = "without stream_options";
const NEW_LIMIT_FIELD: &str = "with max_completion_tokens";

pub fn build(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
    let hint = settings.hint.as_deref();
    let host = host(&settings.base_url);
    let azure = host.ends_with(".azure.com") || host.ends_with(".azure.us");
    let limit_field = if azure || host == "api.openai.com" || hint == Some(NEW_LIMIT_FIELD) {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let stream_options = (hint != Some(NO_STREAM_OPTIONS)).then(|| json!({"include_usage": true}));
    // OpenRouter passes this on to Anthropic's models, which cache only when asked.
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
            "cache_control",
            caching.then(|| json!({"type": "ephemeral"})).into(),
        ),
    ]);
    let mut request = HttpRequest::json("/chat/completions", body, settings)?;
    if settings
        .option("auth")
        .map_or(azure, |auth| auth == "api-key")
    {
        request.auth = Some(Auth::Header("api-key".to_owned()));
    }
    Ok(request)
}

pub fn retry_hint(body: &str) -> Option<&'static str> {
    // A strict server does not always name the field that it refuses.
    let signs = [
        "stream_options",
        "include_usage",
        "extra inputs",
        "unknown field",
        "unrecognized",
    ];
    if body.contains("max_completion_tokens") {
        Some(NEW_LIMIT_FIELD)
    } else {
        signs
            .iter()
            .any(|sign| body.contains(sign))
            .then_some(NO_STREAM_OPTIONS)
    }
}

fn host(url: &str) -> &str {
    let address = url.split_once("://").map_or(url, |(_, rest)| rest);
    address.split(['/', ':', '?']).next().unwrap_or_default()
}

fn messages(settings: &Settings, conversation: &Conversation) -> Vec<Value> {
    let mut messages = Vec::new();
    if !conversation.system.is_empty() {
        messages.push(json!({"role": "system", "content": conversation.system}));
    }
    for message in &conversation.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(turn) => messages.push(assistant(settings, turn)),
            Message::ToolResults(results) => messages.extend(results.iter().map(|result| {
                json!({"role": "tool", "tool_call_id": result.call_id, "content": result.content})
            })),
        }
    }
    messages
}

fn assistant(settings: &Settings, turn: &AssistantTurn) -> Value {
    let calls = turn.tool_calls.iter().map(|call| {
        // Servers that parse the history refuse all of it for one call whose arguments are not JSON.
        let arguments = json_object(&call.arguments).to_string();
        json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
    });
    let mut message = object([
        ("role", "assistant".into()),
        ("tool_calls", calls.collect()),
        (
            "reasoning_details",
            saved_state(turn, Chat::NAME, &settings.model).into(),
        ),
    ]);
    let calls_only = turn.text.is_empty() && !turn.tool_calls.is_empty();
    message["content"] = (!calls_only).then_some(turn.text.as_str()).into();
    message
}

fn tool(tool: &Tool) -> Value {
    json!({"type": "function", "function": {
        "name": tool.name, "description": tool.description, "parameters": json_object(&tool.schema),
    }})
}
