use brass_agent_sdk::provider::wire::json;
use brass_agent_sdk::provider::{FailureKind, Provider};
use wire_testkit::{self as kit, after_tools, decode, decode_any_way, question, request, settings};

use super::*;

const STREAM: &str = r#"event: response.output_item.added
data: {"type":"response.output_item.added","item":{"type":"reasoning","id":"r","encrypted_content":"sea"}}

data: {"type":"response.output_item.done","item":{"type":"reasoning","id":"r","encrypted_content":"sealed"}}

data: {"type":"keepalive"}

data: {"type":"response.output_item.added","item":{"type":"message"}}

data: {"type":"response.output_text.delta","delta":"né "}

data: {"type":"response.output_text.delta","delta":"🎉"}

data: {"type":"response.output_item.done","item":{"type":"message","phase":"final_answer","content":[{"text":"né 🎉"}]}}

data: {"type":"response.output_item.done","item":{"type":"function_call","id":"f","call_id":"a","name":"read","arguments":"{}"}}

data: {"type":"response.completed","response":{"error":null,"usage":{"input_tokens":9,"output_tokens":4,"input_tokens_details":{"cached_tokens":2,"cache_write_tokens":3}}}}

"#;

#[test]
fn a_stream_cut_anywhere_gives_the_same_reply() {
    let reply = decode_any_way::<Responses>(STREAM, "}}}}");
    assert_eq!(reply.turn.text, "né 🎉");
    assert_eq!(reply.stop, StopReason::ToolUse);
    assert_eq!(reply.usage, kit::usage([9, 2, 3, 4]));
}

#[test]
fn a_tool_exchange_takes_two_turns() {
    let conversation = after_tools(decode::<Responses>(200, STREAM).unwrap());
    let expected = json!({
        "model": "m", "stream": true, "store": false, "instructions": "S",
        "include": ["reasoning.encrypted_content"],
        "tools": [{"type": "function", "name": "read", "description": "D", "parameters": {"type": "object"}, "strict": false}],
        "input": [
            {"role": "user", "content": "U"},
            {"type": "reasoning", "id": "r", "encrypted_content": "sealed"},
            {"type": "message", "phase": "final_answer", "content": [{"text": "né 🎉"}]},
            {"type": "function_call", "id": "f", "call_id": "a", "name": "read", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": "one"},
        ],
    });
    assert_eq!(request::<Responses>(&settings(), &conversation).1, expected);

    let hint = decode::<Responses>(400, "Encrypted content is not supported")
        .unwrap_err()
        .retry_hint;
    let plain = request::<Responses>(&Settings { hint, ..settings() }, &conversation).1;
    assert!(!plain.to_string().contains("encrypted"), "{plain}");
    assert_eq!(
        plain["input"][1],
        json!({"role": "assistant", "content": "né 🎉"})
    );
    assert_eq!(plain["input"][2]["call_id"], "a");
}

#[test]
fn a_reply_that_is_not_whole_says_so() {
    let ending = |kind: &str, response: Value| {
        let event = json!({"type": format!("response.{kind}"), "response": response});
        decode::<Responses>(200, &format!("data: {event}\n\n"))
            .map(|reply| reply.stop)
            .map_err(|failure| failure.kind)
    };
    let because = |reason| json!({"incomplete_details": {"reason": reason}});
    assert_eq!(
        ending("incomplete", because("max_output_tokens")),
        Ok(StopReason::Length)
    );
    assert_eq!(
        ending("incomplete", because("content_filter")),
        Ok(StopReason::Refusal)
    );
    assert_eq!(
        ending("completed", json!({"status": "incomplete"})),
        Ok(StopReason::Length)
    );
    assert_eq!(ending("failed", json!({})), Err(FailureKind::Unavailable));
    let too_long = json!({"error": {"code": "context_length_exceeded"}});
    assert_eq!(ending("failed", too_long), Err(FailureKind::ContextTooLong));
    let blocked = json!({"error": {"code": "bio_policy"}});
    assert_eq!(ending("failed", blocked), Ok(StopReason::Refusal));
    let refusal =
        json!({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "no"}]}]});
    assert_eq!(ending("completed", refusal), Ok(StopReason::Refusal));
}

#[test]
fn a_completed_reply_that_reached_the_limit_was_cut_off() {
    for (limit, stop) in [(4, StopReason::Length), (5, StopReason::ToolUse)] {
        let settings = Settings {
            max_output_tokens: Some(limit),
            ..settings()
        };
        let (mut attempt, _) = Streamed::<Responses>::start(&settings, &question()).unwrap();
        attempt.feed(STREAM.as_bytes()).unwrap();
        assert_eq!(attempt.finish().unwrap().stop, stop);
    }
}

#[test]
fn a_history_of_other_models_fits() {
    let input = kit::after_other_models::<Responses>(&settings(), "input");
    let call = json!({"type": "function_call", "call_id": "brassx001", "name": "re_ad", "arguments": "{}"});
    assert_eq!(input[2], call);
    let ids = Vec::from_iter(input[1..].iter().map(|item| text(&item["call_id"])));
    assert_eq!(ids[..4], ["brassx000", "brassx001"].repeat(2));
    assert_eq!(ids[4..], ["call_0", "brassx003"].repeat(2));
}

#[test]
fn commentary_is_not_the_answer_whenever_it_is_labelled() {
    for is_announced in [true, false] {
        let mut stream = String::new();
        for (phase, words) in [("commentary", "a draft"), ("final_answer", "the patch")] {
            let early = json!({"type": "message", "phase": is_announced.then_some(phase)});
            let whole = json!({"type": "message", "phase": phase, "content": [{"text": words}]});
            for event in [
                json!({"type": "response.output_item.added", "item": early}),
                json!({"type": "response.output_text.delta", "delta": words}),
                json!({"type": "response.output_item.done", "item": whole}),
            ] {
                stream += &format!("data: {event}\n\n");
            }
        }
        stream += r#"data: {"type":"response.completed"}"#;
        let reply = decode::<Responses>(200, &stream).unwrap();
        assert_eq!(reply.turn.text, "the patch");
        let input = &request::<Responses>(&settings(), &after_tools(reply)).1["input"];
        assert_eq!(input[1]["phase"], "commentary");
    }
}

#[test]
fn azure_takes_its_key_in_a_header_of_its_own() {
    let settings = Settings {
        base_url: "https://r.openai.azure.com/openai/v1".into(),
        ..settings()
    };
    let auth = request::<Responses>(&settings, &question()).0.auth;
    assert_eq!(auth, Some(Auth::Header("api-key".into())));
}

#[test]
fn a_server_need_not_stream() {
    let message =
        |text| json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
    let body = json!({"status": "completed", "output": [message("a"), message("b")]});
    assert_eq!(
        decode::<Responses>(200, &body.to_string())
            .unwrap()
            .turn
            .text,
        "a\n\nb"
    );
}

#[test]
fn configured_settings_are_sent() {
    let body = request::<Responses>(&kit::tuned_settings(), &question()).1;
    let sent = ["temperature", "top_p", "max_output_tokens", "reasoning"].map(|name| &body[name]);
    assert_eq!(json!(sent), json!([0.5, 0.25, 100, {"effort": "low"}]));
}
