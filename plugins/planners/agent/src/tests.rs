//! These make only calls that fail before they reach the host.

use brass_agent_sdk::planner::task::RunMode;
use brass_agent_sdk::planner::{AssistantTurn, ToolCall};
use planning::lookup;

use super::*;
use crate::repeats::Repeats;

fn call(name: &str, arguments: &str) -> ToolCall {
    ToolCall {
        id: "a".into(),
        name: name.into(),
        arguments: arguments.into(),
    }
}

#[test]
fn a_mode_offers_only_the_tools_that_work_in_it() {
    let names = |mode| {
        let tools = Toolbox::with(mode, Vec::new()).definitions();
        tools
            .into_iter()
            .map(|tool| tool.name)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        names(RunMode::ReadOnly),
        "read_file search list_files give_up"
    );
    assert_eq!(
        names(RunMode::Propose),
        "read_file search list_files run_checks run give_up"
    );
    assert_eq!(
        names(RunMode::Write),
        "read_file search list_files run_checks run edit_file write_file apply_patch give_up"
    );
}

#[test]
fn a_bad_call_is_explained_to_the_model() {
    for (name, arguments, advice) in [
        ("bash", "{}", "There are: read_file, search"),
        ("run", "{\"command\": ", "JSON object"),
        ("edit_file", r#"{"path": "a", "old": "b"}"#, "`new`"),
        ("write_file", r#"{"path": "a", "content": {}}"#, "`content`"),
    ] {
        let results =
            Toolbox::with(RunMode::Write, Vec::new()).call_all(&[call(name, arguments)], 9);
        assert!(
            results[0].is_error && results[0].content.contains(advice),
            "{results:?}"
        );
    }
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
        repeats.record(&call(edit, "{}"), true);
        repeats.record(&test, false);
        assert_eq!(repeats.times_made(&test), times, "{edit}");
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
