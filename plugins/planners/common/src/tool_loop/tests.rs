//! These tests make only calls that fail before they reach the host.

use crate::lookup;
use brass_agent_sdk::planner::{AssistantTurn, ToolCall};

use super::repeats::Repeats;
use super::*;

fn call(name: &str, arguments: &str) -> ToolCall {
    ToolCall {
        id: "a".into(),
        name: name.into(),
        arguments: arguments.into(),
    }
}

struct Reader;

impl Config for Reader {
    fn system_prompt(&self) -> String {
        String::new()
    }

    fn mode_prompt(&self) -> &'static str {
        ""
    }

    fn repair_prompt(&self) -> &'static str {
        ""
    }

    fn answers_with_patch(&self) -> bool {
        true
    }

    fn tools(&self) -> Vec<Tool> {
        lookup::definitions()
    }
}

#[test]
fn a_bad_call_is_explained_to_the_model() {
    for (name, arguments, advice) in [
        ("bash", "{}", "There are: read_file, search"),
        ("write_file", "{}", "answer with a diff"),
        ("read_file", "{\"path\": ", "JSON object"),
        ("search", "{\"pattern\": 1}", "`pattern`"),
    ] {
        let error = Dispatcher::new(&Reader)
            .call(&call(name, arguments), &[])
            .unwrap_err();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn a_repeated_call_is_warned_of_until_something_changes() {
    let mut dispatcher = Dispatcher::new(&Reader);
    let is_warned = |dispatcher: &mut Dispatcher, arguments| {
        let error = dispatcher.call(&call("ping", arguments), &[]).unwrap_err();
        error.contains("made this call before")
    };
    let warnings =
        ["{\"a\":1}", "{ \"a\": 1 }", "{\"a\":1}"].map(|it| is_warned(&mut dispatcher, it));
    assert_eq!(warnings, [false, false, true]);
    dispatcher.forget_repeats();
    assert!(!is_warned(&mut dispatcher, "{\"a\":1}"));
}

#[test]
fn only_a_new_action_makes_a_repeated_call_worth_while() {
    let (mut repeats, test) = (
        Repeats::default(),
        call("run", r#"{"command": "npm test"}"#),
    );
    for (edit, times) in [
        ("there", 1),
        ("back", 1),
        ("there", 2),
        ("back", 3),
        ("on", 1),
    ] {
        repeats.record(&call(edit, "{}"), "", true);
        repeats.record(&test, "", false);
        assert_eq!(repeats.times_made(&test), times, "{edit}");
    }
}

#[test]
fn an_answer_that_differs_in_more_than_its_durations_is_no_repeat() {
    let (mut repeats, poll) = (Repeats::default(), call("run", "{}"));
    for (answer, times) in [
        ("20% in 1.5s", 1),
        ("55% in 1.5s", 1),
        ("55% in 1.75s", 2),
        ("55% in (12ms)", 3),
        ("# duration_ms 41.2", 1),
        ("# duration_ms 39.9", 2),
    ] {
        repeats.record(&poll, answer, false);
        assert_eq!(repeats.times_made(&poll), times, "{answer}");
    }
}

#[test]
fn dropping_output_keeps_each_result_and_the_latest_whole() {
    let exchange = |output: String| {
        let call = call("run", "{}");
        let result = lookup::result(&call, Ok(output));
        let turn = AssistantTurn {
            tool_calls: vec![call],
            ..AssistantTurn::text("")
        };
        [Message::Assistant(turn), Message::ToolResults(vec![result])]
    };
    let outputs = ["old".repeat(200), "short".to_owned(), "new".repeat(200)];
    let mut messages: Vec<_> = outputs.into_iter().flat_map(exchange).collect();
    let latest = shrinking::latest_exchange(&messages);
    assert_eq!(
        (latest, shrinking::old_output_bytes(&messages[..latest])),
        (4, 600)
    );
    shrinking::drop_output(&mut messages[..latest]);
    let record = shrinking::record(&messages);
    assert_eq!(record.matches("[result of run]").count(), 3);
    assert!(!record.contains("oldold") && record.contains("short") && record.contains("newnew"));
}
