use brass_agent_sdk::provider::FailureKind;
use brass_agent_sdk::provider::wire::json;
use wire_testkit::{self as kit, after_tools, decode, decode_any_way, question, request, settings};

use super::*;

const STREAM: &str = r#"data: {"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"né "}]}}]}

data: {"candidates":[{"content":{"parts":[{"text":"🎉"}]}}],"usageMetadata":{"promptTokenCount":9}}

data: {"candidates":[{"content":{"parts":[{"functionCall":{"id":"a","name":"read","args":{"p":1}},"thoughtSignature":"signed"},{"functionCall":{"name":"read"}},{"text":""}]}}]}

data: {"candidates":[{"finishReason":"STOP"}]}

data: {"usageMetadata":{"promptTokenCount":9,"cachedContentTokenCount":2,"candidatesTokenCount":3,"thoughtsTokenCount":1}}

"#;

#[test]
fn a_stream_cut_anywhere_gives_the_same_reply() {
    let reply = decode_any_way::<Gemini>(STREAM, "STOP");
    assert_eq!(reply.turn.text, "né 🎉");
    assert_eq!(reply.stop, StopReason::ToolUse);
    assert_eq!(reply.usage, kit::usage([9, 2, 0, 4]));
}

#[test]
fn a_tool_exchange_takes_two_turns() {
    let conversation = after_tools(decode::<Gemini>(200, STREAM).unwrap());
    let expected = json!({
        "systemInstruction": {"parts": [{"text": "S"}]},
        "tools": [{"functionDeclarations": [{"name": "read", "description": "D", "parametersJsonSchema": {"type": "object"}}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "U"}]},
            {"role": "model", "parts": [
                {"text": "né 🎉"},
                {"functionCall": {"id": "a", "name": "read", "args": {"p": 1}}, "thoughtSignature": "signed"},
                {"functionCall": {"name": "read"}},
            ]},
            {"role": "user", "parts": [
                {"functionResponse": {"id": "a", "name": "read", "response": {"output": "one"}}},
                {"functionResponse": {"name": "read", "response": {"error": "denied"}}},
            ]},
        ],
    });
    assert_eq!(request::<Gemini>(&settings(), &conversation).1, expected);

    let other = Settings {
        model: "other".into(),
        ..settings()
    };
    let parts = &request::<Gemini>(&other, &conversation).1["contents"][1]["parts"];
    assert_eq!(
        parts[1]["thoughtSignature"],
        "skip_thought_signature_validator"
    );
}

#[test]
fn a_reply_that_is_not_whole_says_so() {
    for (reason, expected) in [
        ("MAX_TOKENS", Ok(StopReason::Length)),
        ("RECITATION", Ok(StopReason::Refusal)),
        ("MALFORMED_FUNCTION_CALL", Err(FailureKind::Unavailable)),
    ] {
        let decoded = decode::<Gemini>(200, &STREAM.replace("STOP", reason));
        assert_eq!(
            decoded
                .map(|reply| reply.stop)
                .map_err(|failure| failure.kind),
            expected
        );
    }
    let blocked = decode::<Gemini>(200, r#"{"promptFeedback":{"blockReason":"OTHER"}}"#);
    assert_eq!(blocked.unwrap().stop, StopReason::Refusal);
}

#[test]
fn a_history_of_other_models_fits() {
    let contents = kit::after_other_models::<Gemini>(&settings(), "contents");
    let call = |name, args| json!({"functionCall": {"name": name, "args": args}, "thoughtSignature": "skip_thought_signature_validator"});
    let calls = [call("read", json!({"p": 1})), call("re_ad", json!({}))];
    assert_eq!(contents[1], json!({"role": "model", "parts": calls}));
    let results = [
        json!({"functionResponse": {"name": "read", "response": {"output": "one"}}}),
        json!({"functionResponse": {"name": "re_ad", "response": {"error": "denied"}}}),
    ];
    assert_eq!(contents[2], json!({"role": "user", "parts": results}));
}

#[test]
fn an_endpoint_need_not_stream() {
    let body =
        json!({"candidates": [{"content": {"parts": [{"text": "hi"}]}, "finishReason": "STOP"}]});
    assert_eq!(
        decode::<Gemini>(200, &format!("{body:#}"))
            .unwrap()
            .turn
            .text,
        "hi"
    );
}

#[test]
fn configured_settings_are_sent() {
    let mut settings = kit::tuned_settings();
    settings.base_url = "http://127.0.0.1:1".into();
    settings.model = "models/g".into();
    settings
        .options
        .push(("systemInstruction".into(), "mine".into()));
    let (sent, body) = request::<Gemini>(&settings, &question());
    assert_eq!(sent.path, "/v1beta/models/g:streamGenerateContent?alt=sse");
    assert_eq!(
        body["systemInstruction"]["parts"],
        json!([{"text": "mine"}, {"text": "S"}])
    );
    let generation = json!({
        "maxOutputTokens": 100, "temperature": 0.5, "topP": 0.25, "topK": 7,
        "thinkingConfig": {"thinkingLevel": "low"},
    });
    assert_eq!(body["generationConfig"], generation);
}
