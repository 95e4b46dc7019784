use brass_agent_sdk::provider::FailureKind;
use brass_agent_sdk::provider::wire::json;
use wire_testkit::{self as kit, after_tools, decode, decode_any_way, question, request, settings};

use super::*;

const STREAM: &str = r#"event: message_start
data: {"type":"message_start","message":{"usage":{"input_tokens":4,"output_tokens":1,"cache_read_input_tokens":2,"cache_creation_input_tokens":3}}}

data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}

data: {"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"signed"}}

data: {"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"sealed"}}

event: ping
data: {"type":"ping"}

data: {"type":"content_block_start","index":2,"content_block":{"type":"text","text":""}}

data: {"type":"content_block_delta","index":2,"delta":{"type":"text_delta","text":"né 🎉"}}

data: {"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"read","input":{}}}

data: {"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"p\""}}

data: {"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":":1}"}}

data: {"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"b","name":"read","input":{}}}

data: {"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":4}}

data: {"type":"message_stop"}

"#;

#[test]
fn a_stream_cut_anywhere_gives_the_same_reply() {
    let reply = decode_any_way::<Messages>(STREAM, "message_stop");
    assert_eq!(reply.turn.text, "né 🎉");
    assert_eq!(reply.turn.tool_calls[0].arguments, "{\"p\":1}");
    assert_eq!(reply.stop, StopReason::ToolUse);
    assert_eq!(reply.usage, kit::usage([9, 2, 3, 4]));
}

#[test]
fn a_tool_exchange_takes_two_turns() {
    let conversation = after_tools(decode::<Messages>(200, STREAM).unwrap());
    let expected = json!({
        "model": "m", "stream": true, "max_tokens": 64000,
        "system": [{"type": "text", "text": "S", "cache_control": {"type": "ephemeral"}}],
        "cache_control": {"type": "ephemeral"},
        "tools": [{"name": "read", "description": "D", "input_schema": {"type": "object"}, "eager_input_streaming": true}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "U"}]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "", "signature": "signed"},
                {"type": "redacted_thinking", "data": "sealed"},
                {"type": "text", "text": "né 🎉"},
                {"type": "tool_use", "id": "a", "name": "read", "input": {"p": 1}},
                {"type": "tool_use", "id": "b", "name": "read", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": "one", "is_error": false},
                {"type": "tool_result", "tool_use_id": "b", "content": "denied", "is_error": true},
            ]},
        ],
    });
    assert_eq!(request::<Messages>(&settings(), &conversation).1, expected);

    let hint = decode::<Messages>(400, "bound to a different conversation")
        .unwrap_err()
        .retry_hint;
    assert_eq!(hint.unwrap(), brass_agent_sdk::provider::wire::STALE_STATE);
}

#[test]
fn a_reply_that_is_not_whole_says_so() {
    for (reason, expected) in [
        ("max_tokens", Ok(StopReason::Length)),
        (
            "model_context_window_exceeded",
            Err(FailureKind::ContextTooLong),
        ),
        ("refusal", Ok(StopReason::Refusal)),
        ("pause_turn", Err(FailureKind::Unavailable)),
    ] {
        let stream = STREAM.replace("reason\":\"tool_use", &format!("reason\":\"{reason}"));
        let decoded = decode::<Messages>(200, &stream);
        assert_eq!(
            decoded
                .map(|reply| reply.stop)
                .map_err(|failure| failure.kind),
            expected
        );
    }
}

#[test]
fn a_history_of_other_models_fits() {
    let messages = kit::after_other_models::<Messages>(&settings(), "messages");
    let call =
        |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let first = [
        call("brassx000", "read", json!({"p": 1})),
        call("brassx001", "re_ad", json!({})),
    ];
    assert_eq!(messages[1], json!({"role": "assistant", "content": first}));
    let ids = |at: usize, field| [0, 1].map(|block| messages[at]["content"][block][field].clone());
    assert_eq!(ids(2, "tool_use_id"), ids(1, "id"));
    assert_eq!(ids(3, "id"), ["call_0", "brassx003"]);
    assert_eq!(ids(4, "tool_use_id"), ids(3, "id"));
}

#[test]
fn a_refused_cache_mark_moves_into_the_last_block_and_then_goes() {
    let after =
        |bodies| request::<Messages>(&kit::refused::<Messages>(settings(), bodies), &question()).1;
    let moved = after(&["cache_control"]);
    assert_eq!(moved.get("cache_control"), None);
    assert_eq!(
        moved["messages"][0]["content"][0]["cache_control"]["type"],
        "ephemeral"
    );
    assert!(
        !after(&["cache_control"; 2])
            .to_string()
            .contains("cache_control")
    );
}

#[test]
fn a_refusal_keeps_its_details() {
    let details = r#"reason":"refusal","stop_details":{"category":"cyber","explanation":"No."}"#;
    let reply = decode::<Messages>(200, &STREAM.replace(r#"reason":"tool_use""#, details));
    assert_eq!(reply.unwrap().turn.text, "cyber: No.");
}

#[test]
fn a_server_need_not_stream() {
    let body =
        r#"{"type":"message","stop_reason":"end_turn","content":[{"type":"text","text":"hi"}]}"#;
    assert_eq!(decode::<Messages>(200, body).unwrap().turn.text, "hi");
}

#[test]
fn sampling_settings_choose_the_version_that_takes_them() {
    let version = |settings| {
        request::<Messages>(&settings, &question())
            .0
            .headers
            .pop()
            .unwrap()
            .1
    };
    assert_eq!(version(settings()), "2026-10-21");
    assert_eq!(version(kit::tuned_settings()), "2023-06-01");
}
