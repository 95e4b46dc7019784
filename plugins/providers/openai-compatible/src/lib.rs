//! OpenAI's Chat Completions API, which OpenRouter, Azure, vLLM, LM Studio and llama.cpp also serve.
//!
//! A turn's state is one object: its reasoning fields, and under `extras` what came with each call.

mod request;
#[cfg(test)]
mod tests;

use brass_agent_sdk::provider::wire::{
    Draft, Format, Streamed, Value, count, items, json, stopped_early, text,
};
use brass_agent_sdk::provider::{
    Auth, Conversation, Failure, HttpRequest, Service, Settings, StopReason, ToolCall, Usage,
};

#[derive(Default)]
struct Chat {
    /// The stream's `index` for each of the draft's calls.
    indexes: Vec<Option<u64>>,
    refused: bool,
}

impl Format for Chat {
    const NAME: &str = "openai-compatible";
    const SUMMARY: &str = "Chat Completions: OpenRouter, Azure, vLLM, LM Studio, llama.cpp";

    /// The server may be anyone's; the host keeps OpenAI's key from other vendors.
    fn describe() -> Service {
        Service::new(None, Some("gpt-6.2-sol"), Auth::Bearer, &["OPENAI_API_KEY"])
    }

    fn request(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure> {
        request::build(settings, conversation)
    }

    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let choice = &event["choices"][0];
        if choice["error"].is_object() {
            return draft.fail(choice);
        }
        let whole = choice["message"].is_object() && !choice["delta"].is_object();
        if !whole {
            self.read_message(&choice["delta"], draft);
        } else if !draft.has_text() && draft.calls.is_empty() {
            self.read_message(&choice["message"], draft);
        }
        match text(&choice["finish_reason"]) {
            "" if whole => self.stop(StopReason::Complete, draft),
            "" => {}
            "content_filter" if !self.refused => draft.decline("content_filter"),
            reason => self.stop(stop_reason(reason)?, draft),
        }
        if event["choices"].is_null() && !draft.has_text() {
            read_other_shapes(event, draft);
        }
        if event["usage"].is_object() {
            draft.usage = Some(usage(&event["usage"]));
        }
        Ok(())
    }

    /// Some servers send no finish reason at all.
    fn done_marker(&mut self, draft: &mut Draft) {
        self.stop(draft.stop.unwrap_or(StopReason::Complete), draft);
        draft.done = true;
    }

    fn retry_hints(body: &str) -> Vec<&'static str> {
        request::retry_hints(body)
    }
}

impl Chat {
    fn stop(&self, reason: StopReason, draft: &mut Draft) {
        let reason = if self.refused {
            StopReason::Refusal
        } else {
            reason
        };
        // A later chunk must not turn a reply that was cut off into a whole one.
        if draft
            .stop
            .is_none_or(|earlier| earlier == StopReason::Complete)
        {
            draft.stop = Some(reason);
        }
    }

    fn read_message(&mut self, message: &Value, draft: &mut Draft) {
        let fields = request::REASONING_FIELDS.map(|field| (field, text(&message[field])));
        if let Some((field, words)) = fields.into_iter().find(|(_, words)| !words.is_empty()) {
            draft.think(words);
            match &mut state(draft)[field] {
                Value::String(whole) => whole.push_str(words),
                unset => *unset = words.into(),
            }
        }
        draft.say(text(&message["content"]));
        for part in items(&message["content"]) {
            draft.say(text(&part["text"]));
        }
        let refusal = text(&message["refusal"]);
        self.refused |= !refusal.is_empty();
        draft.say(refusal);
        for detail in items(&message["reasoning_details"]) {
            match &mut state(draft)["reasoning_details"] {
                Value::Array(kept) => keep_reasoning(detail, kept),
                unset => *unset = json!([detail]),
            }
        }
        for piece in items(&message["tool_calls"]) {
            self.read_call(piece, draft);
        }
    }

    /// A piece continues the last call of its index, unless it starts another: some servers leave
    /// the index out, and others give every call index 0.
    fn read_call(&mut self, piece: &Value, draft: &mut Draft) {
        let (index, function) = (piece["index"].as_u64(), &piece["function"]);
        let name = text(&function["name"]);
        let arguments = match &function["arguments"] {
            whole @ Value::Object(_) => whole.to_string(),
            part => text(part).to_owned(),
        };
        let earlier = self.indexes.iter().rposition(|&known| known == index);
        let continued = earlier.filter(|&at| !starts_another(&draft.calls[at], piece, &arguments));
        let at = continued.unwrap_or(draft.calls.len());
        if continued.is_none() {
            let last_name = earlier.map(|at| draft.calls[at].name.as_str());
            let name = last_name.filter(|_| name.is_empty()).unwrap_or(name).into();
            self.indexes.push(index);
            draft.call(&piece["id"], &name, &Value::Null);
        }
        let call = &mut draft.calls[at];
        if call.name.is_empty() {
            call.name = name.to_owned();
        }
        if follows_whole(call, &arguments) {
            call.arguments.clear();
        }
        call.arguments.push_str(&arguments);
        // Even with nothing to keep, the state marks the call's id as this server's own.
        let state = state(draft);
        if let Some(extra) = piece.get("extra_content") {
            state["extras"][at.to_string()] = extra.clone();
        }
    }
}

fn state(draft: &mut Draft) -> &mut Value {
    if draft.state.is_empty() {
        draft.state.push(json!({}));
    }
    &mut draft.state[0]
}

/// Some servers repeat a call's id and name in every piece, send `{}` ahead of its arguments, or
/// send all of them again at the end.
fn starts_another(call: &ToolCall, piece: &Value, arguments: &str) -> bool {
    let (id, name) = (text(&piece["id"]), text(&piece["function"]["name"]));
    let has_other_id = !id.is_empty() && id != call.id;
    if !name.is_empty() && !call.name.is_empty() && (name != call.name || has_other_id) {
        return true;
    }
    let is_correction = (name.is_empty() && call.arguments == "{}")
        || (id == call.id && !id.is_empty() && arguments == call.arguments);
    follows_whole(call, arguments) && !is_correction
}

/// Whether `arguments` open a new object although the call's arguments are already complete.
fn follows_whole(call: &ToolCall, arguments: &str) -> bool {
    arguments.trim_start().starts_with('{')
        && call.arguments.trim_end().ends_with('}')
        && call.arguments.parse::<Value>().is_ok()
}

/// OpenRouter streams one block of reasoning text as many details, and its signature is for the whole.
fn keep_reasoning(detail: &Value, kept: &mut Vec<Value>) {
    let continued = kept.last_mut().filter(|last| {
        [&**last, detail]
            .iter()
            .all(|each| each["type"] == "reasoning.text")
            && last["index"] == detail["index"]
            && text(&last["signature"]).is_empty()
    });
    let Some(last) = continued else {
        return kept.push(detail.clone());
    };
    match &mut last["text"] {
        Value::String(whole) => whole.push_str(text(&detail["text"])),
        unset => *unset = detail["text"].clone(),
    }
    if let Some(signature) = detail.get("signature") {
        last["signature"] = signature.clone();
    }
}

/// An unknown reason fails, since it may mean that the server gave up halfway.
fn stop_reason(reason: &str) -> Result<StopReason, Failure> {
    match reason.to_ascii_lowercase().as_str() {
        "stop" | "tool_calls" | "function_call" | "eos" | "eos_token" | "end_turn"
        | "stop_sequence" => Ok(StopReason::Complete),
        "length" | "max_tokens" | "model_length" => Ok(StopReason::Length),
        "content_filter" => Ok(StopReason::Refusal),
        _ => Err(stopped_early(reason)),
    }
}

/// Gateways behind a full endpoint may answer with `output_text` or with `content[0].text`.
fn read_other_shapes(reply: &Value, draft: &mut Draft) {
    let shapes = [&reply["output_text"], &reply["content"][0]["text"]];
    if let Some(answer) = shapes.into_iter().find_map(Value::as_str) {
        draft.say(answer);
        let cut_off = reply["status"] == "incomplete" || reply["stop_reason"] == "max_tokens";
        draft.stop = Some(if cut_off {
            StopReason::Length
        } else {
            StopReason::Complete
        });
    }
}

fn usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    Usage {
        input_tokens: count(&usage["prompt_tokens"]),
        cached_input_tokens: count(&details["cached_tokens"]),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        output_tokens: count(&usage["completion_tokens"]),
    }
}

brass_agent_sdk::export_provider!(Streamed<Chat>);
brass_agent_sdk::export_catalogue!(brass_agent_sdk::provider::catalogue::OpenAiCatalogue);
