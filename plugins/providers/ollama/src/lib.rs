//! Ollama's own chat API, which unlike its `/v1` can set the size of the context.

mod catalogue;
#[cfg(test)]
mod tests;

use brass_agent_sdk::provider::wire::{
    Content, Draft, Format, Streamed, Value, count, items, json, json_object, object, portable,
    saved_state, stopped_early, text,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Auth, Conversation, Failure, FailureKind, HttpRequest, Message, Service,
    Settings, StopReason, Tool, Usage,
};

/// Code takes three to four bytes a token. Guessing too many tokens only costs memory.
const BYTES_PER_TOKEN: u64 = 3;
/// A picture takes about as many tokens as a text of this size.
const PICTURE_BYTES: usize = 6000;
const DEFAULT_ROOM_TO_ANSWER: u32 = 8192;
/// Ollama reloads the model whenever the size changes, so it grows in large steps.
const CONTEXT_STEP: u64 = 16_384;

#[derive(Default)]
struct Ollama {
    thinking: String,
}

impl Format for Ollama {
    const NAME: &str = "ollama";
    const SUMMARY: &str = "Models served by Ollama";

    fn describe() -> Service {
        Service::new(
            Some("http://127.0.0.1:11434"),
            None,
            Auth::Bearer,
            &["OLLAMA_API_KEY"],
        )
    }

    fn request(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
        if settings.model.is_empty() {
            let message = "there is no default model; `ollama list` shows those that are pulled";
            return Err(Failure::new(FailureKind::UnknownModel, message));
        }
        let mut body = object([
            ("model", settings.model.as_str().into()),
            ("stream", true.into()),
            // By default Ollama silently drops whatever does not fit.
            ("truncate", false.into()),
            ("shift", false.into()),
            ("messages", messages(settings, conversation).into()),
            ("tools", conversation.tools.iter().map(tool).collect()),
            ("think", think(settings)),
        ]);
        body["options"] = object([
            (
                "num_ctx",
                context_size(settings, prompt_bytes(&body)).into(),
            ),
            ("num_predict", settings.max_output_tokens.into()),
            ("temperature", settings.temperature.into()),
            ("top_p", settings.number("topP")),
            ("top_k", settings.number("topK")),
        ]);
        HttpRequest::json("/api/chat", body, settings)
    }

    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let message = &event["message"];
        self.thinking.push_str(text(&message["thinking"]));
        draft.think(text(&message["thinking"]));
        draft.say(text(&message["content"]));
        for call in items(&message["tool_calls"]) {
            let function = &call["function"];
            draft.call(&call["id"], &function["name"], &function["arguments"]);
        }
        if event["done"] == true {
            self.end(event, draft)?;
        }
        Ok(())
    }
}

impl Ollama {
    fn end(&self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        draft.stop = Some(match text(&event["done_reason"]) {
            "stop" | "" => StopReason::Complete,
            "length" => StopReason::Length,
            reason => return Err(stopped_early(reason)),
        });
        draft.usage = Some(Usage {
            input_tokens: count(&event["prompt_eval_count"]),
            cached_input_tokens: count(&event["prompt_eval_cached_count"]),
            cache_write_tokens: 0,
            output_tokens: count(&event["eval_count"]),
        });
        if !self.thinking.is_empty() {
            draft.state.push(self.thinking.as_str().into());
        }
        draft.done = true;
        Ok(())
    }
}

/// Most models only switch thinking on or off, and some take a level.
fn think(settings: &Settings) -> Value {
    match settings
        .option("think")
        .or(settings.option("reasoningEffort"))
    {
        Some("false" | "none" | "off") => false.into(),
        Some("true" | "on") => true.into(),
        level => level.into(),
    }
}

fn prompt_bytes(body: &Value) -> usize {
    let pictures = items(&body["messages"])
        .iter()
        .flat_map(|it| items(&it["images"]));
    pictures.fold(body.to_string().len(), |bytes, it| {
        bytes - text(it).len() + PICTURE_BYTES
    })
}

fn context_size(settings: &Settings, prompt_bytes: usize) -> u64 {
    let answer = settings.max_output_tokens.unwrap_or(DEFAULT_ROOM_TO_ANSWER);
    let needed = prompt_bytes as u64 / BYTES_PER_TOKEN + u64::from(answer);
    let configured = settings.number("contextSize").as_u64();
    configured.unwrap_or(needed.next_multiple_of(CONTEXT_STEP))
}

fn messages(settings: &Settings, conversation: &Conversation) -> Vec<Value> {
    let mut messages = Vec::new();
    if !conversation.system.is_empty() {
        messages.push(json!({"role": "system", "content": conversation.system}));
    }
    for message in &portable(conversation, &|_| false, false).messages {
        match message {
            Message::User(text) => messages.push(with_content(json!({"role": "user"}), text)),
            Message::Assistant(turn) => messages.push(assistant(settings, turn)),
            Message::ToolResults(results) => messages.extend(results.iter().map(|result| {
                with_content(json!({"role": "tool", "tool_name": result.name, "tool_call_id": result.call_id}), &result.content)
            })),
        }
    }
    messages
}

fn with_content(mut message: Value, text: &str) -> Value {
    let Content { text, pictures } = Content::of(text);
    message["content"] = text.into();
    if !pictures.is_empty() {
        message["images"] = pictures.into_iter().map(|it| it.base64).collect();
    }
    message
}

fn assistant(settings: &Settings, turn: &AssistantTurn) -> Value {
    let thinking =
        saved_state(turn, Ollama::NAME, &settings.model).and_then(|mut state| state.pop());
    let calls = turn.tool_calls.iter().map(|call| {
        json!({"id": call.id, "function": {"name": call.name, "arguments": json_object(&call.arguments)}})
    });
    object([
        ("role", "assistant".into()),
        ("content", turn.text.as_str().into()),
        ("thinking", thinking.into()),
        ("tool_calls", calls.collect()),
    ])
}

fn tool(tool: &Tool) -> Value {
    json!({"type": "function", "function": {
        "name": tool.name, "description": tool.description, "parameters": json_object(&tool.schema),
    }})
}

brass_agent_sdk::export_provider!(Streamed<Ollama>);
brass_agent_sdk::export_catalogue!(Ollama);
