use brass_agent_sdk::provider::{FailureKind, Reply};
use wire_testkit::{self as kit, after_tools, decode, decode_any_way, question, request, settings};

use super::*;

const STREAM: &str = r#": keep-alive

data: {"choices":[]}

data: {"choices":[{"delta":{"reasoning":"hm","reasoning_details":[{"data":"sealed"},{"type":"reasoning.text","text":"h"}]}}]}

data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"m","signature":"signed"}]}}]}

data: {"choices":[{"delta":{"content":"<thi"},"finish_reason":null}]}

data: {"choices":[{"delta":{"content":"nk>so</think>né 🎉"}}]}

data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{\"p\""}}]}}]}

data: {"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"read"}}]}}]}

data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]}}]}

data: {"choices":[{"delta":{},"finish_reason":"tool_calls"}]}

data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":4,"prompt_tokens_details":{"cached_tokens":2}}}

data: [DONE]

"#;

#[test]
fn a_stream_cut_anywhere_gives_the_same_reply() {
    let reply = decode_any_way::<Chat>(STREAM, "\"tool_calls\"}");
    assert_eq!(reply.turn.text, "né 🎉");
    assert_eq!(reply.stop, StopReason::ToolUse);
    assert_eq!(reply.usage, kit::usage([9, 2, 0, 4]));
}

#[test]
fn a_tool_exchange_takes_two_turns() {
    let conversation = after_tools(decode::<Chat>(200, STREAM).unwrap());
    let call = |id, arguments| json!({"id": id, "type": "function", "function": {"name": "read", "arguments": arguments}});
    let expected = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": {"name": "read", "description": "D", "parameters": {"type": "object"}}}],
        "messages": [
            {"role": "system", "content": "S"},
            {"role": "user", "content": "U"},
            {"role": "assistant", "content": "né 🎉",
             "reasoning_details": [{"data": "sealed"}, {"type": "reasoning.text", "text": "hm", "signature": "signed"}],
             "tool_calls": [call("a", "{\"p\":1}"), call("b", "{}")]},
            {"role": "tool", "tool_call_id": "a", "content": "one"},
            {"role": "tool", "tool_call_id": "b", "content": "denied"},
        ],
    });
    assert_eq!(request::<Chat>(&settings(), &conversation).1, expected);
}

#[test]
fn calls_without_ids_or_indexes_stay_apart() {
    let stream = r#"data: {"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"x","arguments":"{"}}]}}]}
data: {"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"}"}},{"function":{"name":"y","arguments":{"p":1}}}]}}]}
data: [DONE]"#;
    let calls = decode::<Chat>(200, stream).unwrap().turn.tool_calls;
    let read: Vec<_> = calls
        .iter()
        .map(|call| (&*call.name, &*call.arguments))
        .collect();
    assert_eq!(read, [("x", "{}"), ("y", "{\"p\":1}")]);
    assert_ne!(calls[0].id, calls[1].id);
}

fn reply_of(deltas: &[Value]) -> Reply {
    let event = |delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
    let stream: String = deltas.iter().map(event).collect();
    decode::<Chat>(200, &(stream + "data: [DONE]")).unwrap()
}

#[test]
fn calls_that_share_an_index_stay_apart_and_the_pieces_of_one_stay_together() {
    let (one, two) = (r#"{"p":1}"#, r#"{"p":2}"#);
    #[rustfmt::skip]
    let cases: [(&[[&str; 3]], &[&str]); 7] = [
        (&[["", "read", one], ["", "read", two]], &[one, two]),
        (&[["", "read", ""], ["", "", one], ["", "read", ""], ["", "", two]], &[one, two]),
        (&[["", "list", ""], ["", "read", two]], &["{}", two]),
        (&[["a", "read", one], ["b", "read", one]], &[one, one]),
        (&[["", "read", r#"{"p":"#], ["", "read", "{}"], ["", "read", "}"], ["", "read", ""]], &[r#"{"p":{}}"#]),
        (&[["a", "read", "{}"], ["", "", one]], &[one]),
        (&[["a", "read", one], ["a", "read", one]], &[one]),
    ];
    for (pieces, expected) in cases {
        let delta = |[id, name, arguments]: &[&str; 3]| json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]});
        let calls = reply_of(&Vec::from_iter(pieces.iter().map(delta)))
            .turn
            .tool_calls;
        let arguments = Vec::from_iter(calls.iter().map(|call| &*call.arguments));
        assert_eq!(arguments, expected, "{pieces:?}");
        assert_eq!(calls.last().unwrap().name, "read");
    }
}

#[test]
fn reasoning_signatures_and_ids_go_back_as_they_came_unless_they_are_refused() {
    for field in request::REASONING_FIELDS {
        let call = json!({"id": "functions.read:0", "function": {"name": "read"}, "extra_content": {"signed": 1}});
        let deltas = [
            json!({field: "Look "}),
            json!({field: "first.", "tool_calls": [call]}),
        ];
        let conversation = after_tools(reply_of(&deltas));
        let turn = &request::<Chat>(&settings(), &conversation).1["messages"][2];
        assert_eq!(turn[field], "Look first.");
        for kept in ["id", "extra_content"] {
            assert_eq!(turn["tool_calls"][0][kept], call[kept]);
        }
        let strict = kit::refused::<Chat>(settings(), &["reasoning_content is unsupported"]);
        assert_eq!(
            request::<Chat>(&strict, &conversation).1["messages"][2].get(field),
            None
        );
    }
}

#[test]
fn a_history_of_other_models_fits_and_gets_what_the_server_asks_for() {
    let messages = kit::after_other_models::<Chat>(&settings(), "messages");
    let call = |id, name, arguments| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let calls = [
        call("brassx000", "read", r#"{"p":1}"#),
        call("brassx001", "re_ad", "{}"),
    ];
    assert_eq!(
        messages[2],
        json!({"role": "assistant", "content": null, "tool_calls": calls})
    );
    let ids = [3, 4, 6, 7].map(|at| text(&messages[at]["tool_call_id"]));
    assert_eq!(ids, ["brassx000", "brassx001", "call_0", "brassx003"]);

    let demands = [
        "Missing reasoning_content",
        "no thought_signature",
        "Tool call id was call_0",
    ];
    let turn =
        &kit::after_other_models::<Chat>(&kit::refused::<Chat>(settings(), &demands), "messages")
            [5];
    assert_eq!(turn["reasoning_content"], " ");
    assert_eq!(turn["tool_calls"][0]["id"], "brassx002");
    assert!(turn["tool_calls"][0]["extra_content"]["google"]["thought_signature"].is_string());
}

#[test]
fn hints_add_up() {
    let settings = kit::refused::<Chat>(
        kit::tuned_settings(),
        &["stream_options", "max_completion_tokens"],
    );
    let body = request::<Chat>(&settings, &question()).1;
    assert_eq!(
        (body.get("stream_options"), body.get("max_tokens")),
        (None, None)
    );
}

#[test]
fn a_reply_that_is_not_whole_says_so() {
    let ending = |reason| decode::<Chat>(200, &STREAM.replace("\"tool_calls\"}", reason));
    let cut_off = ending("\"length\"}").unwrap();
    assert_eq!(
        (cut_off.stop, cut_off.turn.tool_calls.len()),
        (StopReason::Length, 0)
    );
    assert_eq!(
        ending("\"content_filter\"}").unwrap().stop,
        StopReason::Refusal
    );
    assert_eq!(
        ending("\"abort\"}").unwrap_err().kind,
        FailureKind::Unavailable
    );
    let refusal = r#"{"choices":[{"message":{"refusal":"no"},"finish_reason":"stop"}]}"#;
    assert_eq!(
        decode::<Chat>(200, refusal).unwrap().stop,
        StopReason::Refusal
    );
}

#[test]
fn a_server_need_not_stream() {
    for body in [
        r#"{"choices":[{"message":{"content":"hi"}}]}"#,
        r#"{"choices":[{"message":{"content":[{"type":"text","text":"hi"}]},"finish_reason":"stop"}]}"#,
        r#"{"output_text":"hi"}"#,
        r#"{"content":[{"text":"hi"}]}"#,
    ] {
        let reply = decode::<Chat>(200, body).unwrap();
        assert_eq!(
            (&*reply.turn.text, reply.stop),
            ("hi", StopReason::Complete)
        );
    }
}

#[test]
fn a_refused_field_is_left_out_of_the_next_attempt() {
    let retry = |body| {
        let hint = decode::<Chat>(400, body).unwrap_err().retry_hint;
        request::<Chat>(
            &Settings {
                hint,
                ..kit::tuned_settings()
            },
            &question(),
        )
        .1
    };
    let plain = retry(r#"{"detail":[{"loc":["body","stream_options"]}]}"#);
    assert_eq!(
        (plain.get("stream_options"), &plain["max_tokens"]),
        (None, &json!(100))
    );
    let renamed = retry("use 'max_completion_tokens' instead");
    assert_eq!(
        (renamed.get("max_tokens"), &renamed["max_completion_tokens"]),
        (None, &json!(100))
    );
    assert_eq!(decode::<Chat>(400, "no").unwrap_err().retry_hint, None);
}

#[test]
fn azure_is_known_by_its_host_alone() {
    let auth = |url: &str| {
        let settings = Settings {
            base_url: url.into(),
            ..settings()
        };
        request::<Chat>(&settings, &question()).0.auth
    };
    assert_eq!(
        auth("https://r.openai.azure.com/openai/v1"),
        Some(Auth::Header("api-key".into()))
    );
    assert_eq!(auth("https://example.com/r.openai.azure.com"), None);
}
