//! Google's Gemini API. A turn's parts are kept as its state, so that each thought signature goes
//! back on the part that it came with.

mod catalogue;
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
struct Gemini;

impl Format for Gemini {
    const NAME: &str = "google";
    const SUMMARY: &str = "Google's Gemini API";

    fn describe() -> Service {
        Service::new(
            Some("https://generativelanguage.googleapis.com"),
            Some("gemini-3.8-flash"),
            Auth::Header("x-goog-api-key".to_owned()),
            &["BRASS_GOOGLE_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY"],
        )
    }

    fn request(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
        request::build(settings, conversation)
    }

    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            read_part(part, draft);
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            draft.decline(reason);
        } else if let Some(reason) = candidate["finishReason"].as_str() {
            match stop_reason(reason)? {
                Some(StopReason::Refusal) => draft.decline(reason),
                stop => draft.stop = draft.stop.or(stop),
            }
        }
        if event["usageMetadata"]["promptTokenCount"].is_u64() {
            draft.usage = Some(usage(&event["usageMetadata"]));
            // The final counts come with the finish reason or after it.
            draft.done = draft.stop.is_some();
        }
        Ok(())
    }

    fn retry_hints(body: &str) -> Vec<&'static str> {
        Vec::from_iter(
            body.contains("thinking")
                .then_some(request::NO_DEFAULT_THINKING),
        )
    }
}

fn read_part(part: &Value, draft: &mut Draft) {
    let (call, words) = (&part["functionCall"], text(&part["text"]));
    if call.is_object() {
        draft.call(&call["id"], &call["name"], &call["args"]);
    } else if part["thought"] == true {
        draft.think(words);
        // A summary of the thoughts need not go back, unless it carries their signature.
        if part["thoughtSignature"].is_null() {
            return;
        }
    } else {
        draft.say(words);
    }
    // A stream has a part for every few words. Parts that hold only text are joined.
    if !is_plain_text(part) {
        draft.state.push(part.clone());
    } else if let Some(last) = draft.state.last_mut().filter(|last| is_plain_text(last))
        && let Value::String(whole) = &mut last["text"]
    {
        whole.push_str(words);
    } else if !words.is_empty() {
        draft.state.push(part.clone());
    }
}

fn is_plain_text(part: &Value) -> bool {
    part["text"].is_string() && part.as_object().is_some_and(|fields| fields.len() == 1)
}

fn stop_reason(reason: &str) -> Result<Option<StopReason>, Failure> {
    match reason {
        "" | "FINISH_REASON_UNSPECIFIED" => Ok(None),
        "STOP" => Ok(Some(StopReason::Complete)),
        "MAX_TOKENS" | "CONTINUATION" => Ok(Some(StopReason::Length)),
        "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "LANGUAGE" => {
            Ok(Some(StopReason::Refusal))
        }
        _ => Err(stopped_early(reason)),
    }
}

fn usage(usage: &Value) -> Usage {
    let thoughts = count(&usage["thoughtsTokenCount"]);
    Usage {
        input_tokens: count(&usage["promptTokenCount"]),
        cached_input_tokens: count(&usage["cachedContentTokenCount"]),
        cache_write_tokens: 0,
        output_tokens: count(&usage["candidatesTokenCount"]).saturating_add(thoughts),
    }
}

brass_agent_sdk::export_provider!(Streamed<Gemini>);
brass_agent_sdk::export_catalogue!(Gemini);
