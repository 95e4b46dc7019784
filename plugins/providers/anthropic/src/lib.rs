//! Anthropic's Messages API. A turn's content blocks are kept as its state, so that signed
//! thinking goes back unchanged and in its place.

mod catalogue;
mod request;
#[cfg(test)]
mod tests;

use brass_agent_sdk::provider::wire::{
    Draft, Format, Streamed, Value, count, items, json_object, stopped_early, text,
};
use brass_agent_sdk::provider::{
    Auth, Conversation, Failure, FailureKind, HttpRequest, Service, Settings, StopReason, Usage,
};

#[derive(Default)]
struct Messages {
    blocks: Vec<Block>,
    stop_reason: String,
    /// The reason for a refusal.
    stop_details: Value,
    /// Running totals, under the vendor's names.
    usage: Value,
}

struct Block {
    index: u64,
    content: Value,
    /// A tool's input, which arrives as pieces of JSON text.
    input: String,
}

impl Format for Messages {
    const NAME: &str = "anthropic";
    const SUMMARY: &str = "Anthropic's Messages API";

    fn describe() -> Service {
        let (base_url, model) = ("https://api.anthropic.com", "claude-opus-5-6");
        let auth = Auth::Header("x-api-key".to_owned());
        let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
        Service::new(Some(base_url), Some(model), auth, &keys)
    }

    fn request(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
        request::build(settings, conversation)
    }

    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let index = count(&event["index"]);
        match text(&event["type"]) {
            "message_start" => self.count_tokens(&event["message"]["usage"]),
            "content_block_start" => self.start_block(index, &event["content_block"], draft),
            "content_block_delta" => self.extend_block(index, &event["delta"], draft),
            "message_delta" => self.note_ending(&event["delta"], &event["usage"]),
            "message_stop" => self.end(draft)?,
            // The whole reply of a server that does not stream.
            "message" | "" if event["content"].is_array() => {
                for content in items(&event["content"]) {
                    self.start_block(index, content, draft);
                }
                self.note_ending(event, &event["usage"]);
                self.end(draft)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn retry_hints(body: &str) -> Vec<&'static str> {
        request::retry_hints(body)
    }
}

impl Messages {
    fn start_block(&mut self, index: u64, content: &Value, draft: &mut Draft) {
        draft.say(text(&content["text"]));
        self.blocks.push(Block {
            index,
            content: content.clone(),
            input: String::new(),
        });
    }

    fn extend_block(&mut self, index: u64, delta: &Value, draft: &mut Draft) {
        draft.say(text(&delta["text"]));
        draft.think(text(&delta["thinking"]));
        let Some(block) = self.blocks.iter_mut().rfind(|block| block.index == index) else {
            return;
        };
        block.input.push_str(text(&delta["partial_json"]));
        let Some(content) = block.content.as_object_mut() else {
            return;
        };
        for field in ["text", "thinking", "signature"] {
            if let Some(piece) = delta[field].as_str()
                && let Value::String(whole) = content.entry(field).or_insert("".into())
            {
                whole.push_str(piece);
            }
        }
    }

    fn note_ending(&mut self, message: &Value, usage: &Value) {
        if let Some(reason) = message["stop_reason"].as_str() {
            self.stop_reason = reason.to_owned();
            self.stop_details = message["stop_details"].clone();
        }
        self.count_tokens(usage);
    }

    fn count_tokens(&mut self, usage: &Value) {
        for (name, total) in usage.as_object().into_iter().flatten() {
            if total.is_u64() {
                self.usage[name] = total.clone();
            }
        }
    }

    fn end(&mut self, draft: &mut Draft) -> Result<(), Failure> {
        draft.stop = Some(match self.stop_reason.as_str() {
            "end_turn" | "tool_use" | "stop_sequence" => StopReason::Complete,
            "max_tokens" => StopReason::Length,
            "model_context_window_exceeded" => {
                return Err(Failure::new(
                    FailureKind::ContextTooLong,
                    "the context window filled up during the reply",
                ));
            }
            "refusal" => StopReason::Refusal,
            "" => return Err(stopped_early("it gave no reason")),
            reason => return Err(stopped_early(reason)),
        });
        if draft.stop == Some(StopReason::Refusal) {
            let details = ["category", "explanation"].map(|it| self.stop_details[it].as_str());
            draft.decline(&Vec::from_iter(details.into_iter().flatten()).join(": "));
        }
        for Block {
            mut content, input, ..
        } in self.blocks.drain(..)
        {
            if content["type"] == "tool_use" && input.is_empty() {
                draft.call(&content["id"], &content["name"], &content["input"]);
            } else if content["type"] == "tool_use" {
                content["input"] = json_object(&input);
                draft.call(&content["id"], &content["name"], &input.into());
            }
            draft.state.push(content);
        }
        draft.usage = self.usage.is_object().then(|| usage(&self.usage));
        draft.done = true;
        Ok(())
    }
}

/// Anthropic's `input_tokens` leaves out what was read from or written to the cache.
fn usage(usage: &Value) -> Usage {
    let read = count(&usage["cache_read_input_tokens"]);
    let written = count(&usage["cache_creation_input_tokens"]);
    Usage {
        input_tokens: count(&usage["input_tokens"])
            .saturating_add(read)
            .saturating_add(written),
        cached_input_tokens: read,
        cache_write_tokens: written,
        output_tokens: count(&usage["output_tokens"]),
    }
}

brass_agent_sdk::export_provider!(Streamed<Messages>);
brass_agent_sdk::export_catalogue!(Messages);
