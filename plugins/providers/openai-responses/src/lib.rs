//! OpenAI's Responses API, used without storage: a turn's output items come back as input.

mod request;
#[cfg(test)]
mod tests;

use brass_agent_sdk::provider::wire::{
    Draft, Format, Streamed, Value, count, items, stopped_early, text,
};
use brass_agent_sdk::provider::{
    Auth, Conversation, Failure, HttpRequest, Service, Settings, StopReason, Usage,
};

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
        request::build(settings, conversation)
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

    fn retry_hints(body: &str) -> Vec<&'static str> {
        request::retry_hints(body)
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
    // Azure may encrypt the reasoning only in the last event.
    for item in draft
        .state
        .iter_mut()
        .filter(|item| request::is_unencrypted_reasoning(item))
    {
        if let Some(last) = items(&response["output"])
            .iter()
            .find(|it| it["id"] == item["id"] && it["type"] == "reasoning")
        {
            *item = last.clone();
        }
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

brass_agent_sdk::export_provider!(Streamed<Responses>);
brass_agent_sdk::export_catalogue!(brass_agent_sdk::provider::catalogue::OpenAiCatalogue);
