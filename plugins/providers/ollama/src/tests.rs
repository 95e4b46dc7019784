use wire_testkit::{self as kit, after_tools, decode, decode_any_way, question, request, settings};

use super::*;

const STREAM: &str = r#"{"message":{"content":"","thinking":"hm"},"done":false}
{"message":{"content":"né "},"done":false}
{"message":{"content":"🎉","tool_calls":[{"id":"a","function":{"name":"read","arguments":{"p":1}}}]},"done":false}
{"message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":4}
"#;

#[test]
fn a_stream_cut_anywhere_gives_the_same_reply() {
    let reply = decode_any_way::<Ollama>(STREAM, "4}");
    assert_eq!(reply.turn.text, "né 🎉");
    assert_eq!(reply.stop, StopReason::ToolUse);
    assert_eq!(reply.usage, kit::usage([9, 0, 0, 4]));
}

#[test]
fn a_tool_exchange_takes_two_turns() {
    let conversation = after_tools(decode::<Ollama>(200, STREAM).unwrap());
    let expected = json!({
        "model": "m", "stream": true, "truncate": false, "shift": false, "options": {"num_ctx": 16384},
        "tools": [{"type": "function", "function": {"name": "read", "description": "D", "parameters": {"type": "object"}}}],
        "messages": [
            {"role": "system", "content": "S"},
            {"role": "user", "content": "U"},
            {"role": "assistant", "content": "né 🎉", "thinking": "hm",
             "tool_calls": [{"id": "a", "function": {"name": "read", "arguments": {"p": 1}}}]},
            {"role": "tool", "tool_name": "read", "tool_call_id": "a", "content": "one"},
        ],
    });
    assert_eq!(request::<Ollama>(&settings(), &conversation).1, expected);
}

#[test]
fn a_reply_that_was_cut_off_runs_no_tool() {
    let reply = decode::<Ollama>(200, &STREAM.replace("stop", "length")).unwrap();
    assert_eq!(
        (reply.stop, reply.turn.tool_calls.len()),
        (StopReason::Length, 0)
    );
}

#[test]
fn a_history_of_other_models_fits() {
    let messages = kit::after_other_models::<Ollama>(&settings(), "messages");
    let call = json!({"id": "brassx001", "function": {"name": "re_ad", "arguments": {}}});
    assert_eq!(messages[2]["tool_calls"][1], call);
    let result = json!({"role": "tool", "tool_name": "re_ad", "tool_call_id": "brassx001", "content": "denied"});
    assert_eq!(messages[4], result);
}

#[test]
fn thinking_is_switched_or_given_a_level() {
    for (option, word, sent) in [
        ("think", "false", json!(false)),
        ("think", "true", json!(true)),
        ("reasoningEffort", "none", json!(false)),
        ("reasoningEffort", "low", json!("low")),
    ] {
        let mut settings = settings();
        settings.options.push((option.into(), word.into()));
        assert_eq!(request::<Ollama>(&settings, &question()).1["think"], sent);
    }
}

#[test]
fn a_model_must_be_named() {
    let unnamed = Settings {
        model: String::new(),
        ..settings()
    };
    let failure = Ollama::request(&unnamed, &question()).unwrap_err();
    assert_eq!(failure.kind, FailureKind::UnknownModel);
}

#[test]
fn the_context_fits_the_prompt_unless_configured() {
    let long = Conversation::new("S", "x".repeat(72 * 1024));
    assert_eq!(
        request::<Ollama>(&settings(), &long).1["options"]["num_ctx"],
        49_152
    );

    let mut tuned = kit::tuned_settings();
    tuned.options.push(("contextSize".into(), "4096".into()));
    let options =
        json!({"num_ctx": 4096, "num_predict": 100, "temperature": 0.5, "top_p": 0.25, "top_k": 7});
    assert_eq!(request::<Ollama>(&tuned, &question()).1["options"], options);
}
