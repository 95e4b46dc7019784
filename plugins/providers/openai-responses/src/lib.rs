//! OpenAI's Responses API, used without storage: a turn's output items come back as input.

#[cfg(test)]
mod tests;

use brass_agent_sdk::provider::wire::{
    Draft, Format, Streamed, Value, count, items, json, json_object, object, portable, saved_state,
    stopped_early, text,
};
use brass_agent_sdk::provider::{
    AssistantTurn, Auth, Conversation, Failure, HttpRequest, Message, Service, Settings,
    StopReason, Tool, Usage,
};

const NO_REASONING: &str = "without encrypted reasoning";

#[derive(Default)]
struct Responses {
    /// Whether the current message is commentary, which may hold drafts and is not the answer.
    in_commentary: bool,
    announced_commentary: bool,
}

impl Format for Responses {
    const NAME: &str = "openai-responses";
    const SUMMARY: &str = "OpenAI's Responses API";

    fn describe() -> Service {
        let base_url = Some("https://api.openai.com/v1");
        Service::new(
            base_url,
            Some("gpt-6.2-sol"),
            Auth::Bearer,
            &["OPENAI_API_KEY"],
        )
    }

    fn request(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
        let reasoning = settings.hint.as_deref() != Some(NO_REASONING);
        let body = object([
            ("model", settings.model.as_str().into()),
            ("stream", true.into()),
            ("store", false.into()),
            (
                "include",
                reasoning
                    .then(|| json!(["reasoning.encrypted_content"]))
                    .into(),
            ),
            ("instructions", conversation.system.as_str().into()),
            ("input", input(settings, conversation, reasoning).into()),
            ("tools", conversation.tools.iter().map(tool).collect()),
            ("max_output_tokens", settings.max_output_tokens.into()),
            ("temperature", settings.temperature.into()),
            ("top_p", settings.number("topP")),
            (
                "reasoning",
                object([("effort", settings.option("reasoningEffort").into())]),
            ),
        ]);
        Ok(HttpRequest {
            auth: settings.api_key_header(),
            ..HttpRequest::json("/responses", body, settings)?
        })
    }

    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let kind = text(&event["type"]);
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "output_text.delta" if self.in_commentary => draft.think(text(&event["delta"])),
            "output_text.delta" | "refusal.delta" => draft.say(text(&event["delta"])),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                draft.think(text(&event["delta"]))
            }
            "output_item.added" if event["item"]["type"] == "message" => {
                self.in_commentary = is_commentary(&event["item"]);
                self.announced_commentary |= self.in_commentary;
                if !self.in_commentary {
                    separate(draft);
                }
            }
            "output_item.done" => draft.state.push(event["item"].clone()),
            ending @ ("completed" | "incomplete" | "failed") => {
                end(&event["response"], ending, self.announced_commentary, draft)?
            }
            "" if event["output"].is_array() => end(event, "completed", false, draft)?,
            _ => {}
        }
        Ok(())
    }

    fn retry_hint(body: &str) -> Option<&'static str> {
        body.contains("encrypted").then_some(NO_REASONING)
    }
}

fn is_commentary(item: &Value) -> bool {
    item["phase"] == "commentary"
}

/// A turn may hold several messages, and a fence at the start of one needs a line of its own.
fn separate(draft: &mut Draft) {
    if draft.has_text() {
        draft.say("\n\n");
    }
}

fn end(
    response: &Value,
    ending: &str,
    announced_commentary: bool,
    draft: &mut Draft,
) -> Result<(), Failure> {
    if response["error"].is_object() {
        return draft.fail(response);
    }
    // The event's name and the status should agree. Whichever reports trouble counts.
    let status = match ending {
        "completed" => response["status"].as_str().unwrap_or(ending),
        _ => ending,
    };
    let stop = match (status, text(&response["incomplete_details"]["reason"])) {
        ("completed", _) => StopReason::Complete,
        ("incomplete", "content_filter") => StopReason::Refusal,
        ("incomplete", "max_output_tokens" | "") => StopReason::Length,
        ("incomplete", reason) | (reason, _) => return Err(stopped_early(reason)),
    };
    if draft.state.is_empty() {
        draft.state = items(&response["output"]).to_vec();
    }
    // Commentary that was labelled only at its end has been taken for the answer.
    if !announced_commentary && draft.state.iter().any(is_commentary) {
        draft.unsay();
    }
    let refused = read_items(draft);
    if stop == StopReason::Refusal {
        draft.decline("content_filter");
    }
    draft.usage = response["usage"]
        .is_object()
        .then(|| usage(&response["usage"]));
    draft.stop = Some(match stop {
        _ if refused => StopReason::Refusal,
        // llama.cpp calls a reply completed even when the limit cut it off.
        StopReason::Complete if draft.reached_limit() => StopReason::Length,
        stop => stop,
    });
    draft.done = true;
    Ok(())
}

/// Takes the calls from the output items, and the text unless it was streamed. Returns true for a
/// refusal.
fn read_items(draft: &mut Draft) -> bool {
    let output = std::mem::take(&mut draft.state);
    let streamed = draft.has_text();
    let mut refused = false;
    for item in &output {
        if item["type"] == "function_call" {
            draft.call(&item["call_id"], &item["name"], &item["arguments"]);
        } else if item["type"] == "message" {
            let parts = items(&item["content"]);
            refused |= parts.iter().any(|part| part["type"] == "refusal");
            if !streamed && !is_commentary(item) {
                separate(draft);
                for part in parts {
                    draft.say(text(part.get("refusal").unwrap_or(&part["text"])));
                }
            }
        }
    }
    draft.state = output;
    refused
}

fn usage(usage: &Value) -> Usage {
    let details = &usage["input_tokens_details"];
    Usage {
        input_tokens: count(&usage["input_tokens"]),
        cached_input_tokens: count(&details["cached_tokens"]),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
    }
}

fn input(settings: &Settings, conversation: &Conversation, replay: bool) -> Vec<Value> {
    let mut input = Vec::new();
    let saved = |turn: &_| saved_state(turn, Responses::NAME, &settings.model).filter(|_| replay);
    for message in &portable(conversation, &|turn| saved(turn).is_some(), false).messages {
        match message {
            Message::User(text) => input.push(json!({"role": "user", "content": text})),
            Message::Assistant(turn) => {
                input.extend(saved(turn).unwrap_or_else(|| plain_items(turn)));
            }
            Message::ToolResults(results) => input.extend(results.iter().map(|result| {
                json!({"type": "function_call_output", "call_id": result.call_id, "output": result.content})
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

brass_agent_sdk::export_provider!(Streamed<Responses>);
