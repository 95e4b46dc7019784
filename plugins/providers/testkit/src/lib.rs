//! Drives a wire format natively, in the order in which the host calls a provider.

use brass_agent_sdk::provider::wire::{Format, Streamed, Value, items, json};
use brass_agent_sdk::provider::{
    AssistantTurn, Conversation, Failure, HttpRequest, Message, Provider, Reply, Settings,
    StopReason, Tool, ToolCall, ToolResult, Usage,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Settings with nothing configured but the model, which is "m".
pub fn settings() -> Settings {
    Settings {
        base_url: "http://127.0.0.1:1/v1".into(),
        hint: None,
        model: "m".into(),
        max_output_tokens: None,
        temperature: None,
        options: Vec::new(),
    }
}

/// Settings with temperature 0.5, a limit of 100 tokens, `topP` 0.25, `topK` 7 and low effort.
pub fn tuned_settings() -> Settings {
    let options = [("topP", "0.25"), ("topK", "7"), ("reasoningEffort", "low")];
    Settings {
        max_output_tokens: Some(100),
        temperature: Some(0.5),
        options: options.map(|(k, v)| (k.into(), v.into())).into(),
        ..settings()
    }
}

/// The system prompt "S" and the question "U".
pub fn question() -> Conversation {
    Conversation::new("S", "U")
}

/// The second turn of a tool exchange: the question with the tool `read`, then `reply`, then a
/// result for each of its calls. The first is "one"; any other is the error "denied".
pub fn after_tools(reply: Reply) -> Conversation {
    let calls = reply.turn.tool_calls.iter().enumerate();
    let results = calls.map(|(index, call)| ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content: if index == 0 { "one" } else { "denied" }.into(),
        is_error: index > 0,
    });
    let results = Message::ToolResults(results.collect());
    let mut conversation = question();
    conversation
        .messages
        .extend([Message::Assistant(reply.turn), results]);
    conversation.tools.push(Tool {
        name: "read".into(),
        description: "D".into(),
        schema: r#"{"type":"object"}"#.into(),
    });
    conversation
}

/// Returns the list `field` of a request whose history other models wrote. Asserts that it holds none
/// of their state and nothing that vendors reject, and that a later turn only appends to it.
///
/// The history is "U", then twice two calls with their results: `functions.read:0` and a call with
/// a long id, a bad name and broken arguments, and then two that are both `call_0`.
pub fn after_other_models<F: Format>(settings: &Settings, field: &str) -> Vec<Value> {
    let exchange = |writer: [&str; 2], calls: [[&str; 3]; 2]| {
        let state =
            json!({"version": 1, "provider": writer[0], "model": writer[1], "state": ["sealed"]});
        let call = |[id, name, arguments]: [&str; 3]| ToolCall {
            id: id.into(),
            name: name.into(),
            arguments: arguments.into(),
        };
        let turn = AssistantTurn {
            text: String::new(),
            tool_calls: calls.map(call).into(),
            provider_state: Some(state.to_string().into_bytes()),
        };
        after_tools(Reply {
            turn,
            stop: StopReason::ToolUse,
            usage: None,
        })
    };
    let (long, whole) = ("long".repeat(20), r#"{"p":1}"#);
    let first = [
        ["functions.read:0", "read", whole],
        [&long, "re ad", "{broken"],
    ];
    let mut conversation = exchange(["another", "m"], first);
    let earlier = request::<F>(settings, &conversation).1;
    let second = exchange([F::NAME, "another"], [["call_0", "read", whole]; 2]);
    conversation
        .messages
        .extend_from_slice(&second.messages[1..]);
    let later = request::<F>(settings, &conversation).1;
    for unfit in ["sealed", "functions.", "longlong", "re ad", "broken"] {
        assert!(!later.to_string().contains(unfit), "{unfit} in {later}");
    }
    assert!(items(&later[field]).starts_with(items(&earlier[field])));
    items(&later[field]).to_vec()
}

/// The settings after the server has refused one attempt with each of `bodies`.
pub fn refused<F: Format>(mut settings: Settings, bodies: &[&str]) -> Settings {
    for body in bodies {
        let (mut attempt, _) = Streamed::<F>::start(&settings, &question()).unwrap();
        attempt.head(400, &[]);
        attempt.feed(body.as_bytes()).unwrap();
        settings.hint = attempt.finish().unwrap_err().retry_hint;
    }
    settings
}

/// Token counts: input, cached input, cache writes and output.
pub fn usage([input, cached, written, output]: [u64; 4]) -> Option<Usage> {
    Some(Usage {
        input_tokens: input,
        cached_input_tokens: cached,
        cache_write_tokens: written,
        output_tokens: output,
    })
}

/// The request that a format builds, and its body as JSON.
pub fn request<F: Format>(
    settings: &Settings,
    conversation: &Conversation,
) -> (HttpRequest, Value) {
    let request = F::request(settings, conversation).unwrap();
    let body = serde_json::from_slice(&request.body).unwrap();
    (request, body)
}

/// Decodes a body that arrives whole under `status`.
pub fn decode<F: Format>(status: u16, body: &str) -> Result<Reply, Failure> {
    Ok(decode_chunks::<F>(status, &[body.as_bytes()])?.0)
}

/// Decodes `stream`. Asserts that neither its line endings nor its chunk boundaries change the reply
/// or the displayed text, and that a prefix which ends before `terminal` is not a reply.
pub fn decode_any_way<F: Format>(stream: &str, terminal: &str) -> Reply {
    let reply = decode::<F>(200, stream).unwrap();
    let config = Config {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    };
    let endings = prop::sample::select(vec!["\n", "\r\n", "\r"]);
    let cuts = prop::collection::vec(any::<prop::sample::Index>(), 0..200);
    let outcome = TestRunner::new(config).run(&(endings, cuts), |(ending, cuts)| {
        let bytes = stream.replace('\n', ending).into_bytes();
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(bytes.len())).collect();
        cuts.extend([0, bytes.len()]);
        cuts.sort_unstable();
        let chunks: Vec<&[u8]> = cuts.windows(2).map(|at| &bytes[at[0]..at[1]]).collect();
        let expected = (reply.clone(), reply.turn.text.clone());
        prop_assert_eq!(decode_chunks::<F>(200, &chunks), Ok(expected));
        Ok(())
    });
    outcome.unwrap();
    for end in 0..=stream.find(terminal).unwrap() {
        let decoded = decode_chunks::<F>(200, &[&stream.as_bytes()[..end]]);
        assert!(decoded.is_err(), "{end} bytes gave {decoded:?}");
    }
    reply
}

/// The reply, and the text that was displayed on the way.
fn decode_chunks<F: Format>(status: u16, chunks: &[&[u8]]) -> Result<(Reply, String), Failure> {
    let (mut attempt, _) = Streamed::<F>::start(&settings(), &question())?;
    attempt.head(status, &[]);
    let mut displayed = String::new();
    for chunk in chunks {
        let delta = attempt.feed(chunk)?;
        displayed.push_str(&delta.text);
        if delta.done {
            break;
        }
    }
    Ok((attempt.finish()?, displayed))
}
