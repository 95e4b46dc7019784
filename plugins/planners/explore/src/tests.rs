//! These make only calls that fail before they reach the host.

use brass_agent_sdk::provider::wire::json_object;

use super::*;

fn turn(name: &str, arguments: &str) -> AssistantTurn {
    let call = ToolCall {
        id: "a".into(),
        name: name.into(),
        arguments: arguments.into(),
    };
    AssistantTurn {
        tool_calls: vec![call],
        ..AssistantTurn::text("")
    }
}

fn result(explore: &mut Explore, turn: &AssistantTurn, requests_left: u32) -> ToolResult {
    match explore.follow_up(turn, requests_left) {
        Ok(Some(Message::ToolResults(mut results))) => results.remove(0),
        other => panic!("{other:?}"),
    }
}

#[test]
fn system_prompt() {
    insta::assert_snapshot!(planning::system_prompt::<Explore>());
}

#[test]
fn the_tools_are_defined() {
    let tools = Explore::tools();
    let names: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
    assert_eq!(names, ["read_file", "search", "list_files", "run_checks"]);
    assert!(
        tools
            .iter()
            .all(|tool| json_object(&tool.schema)["type"] == "object")
    );
}

#[test]
fn a_bad_call_is_explained_to_the_model() {
    for (name, arguments, advice) in [
        ("write_file", "{}", "no tool `write_file`"),
        ("read_file", "{\"path\": ", "JSON object"),
        ("search", "{\"pattern\": 1}", "`pattern`"),
    ] {
        let result = result(&mut Explore::default(), &turn(name, arguments), 9);
        assert!(
            result.is_error && result.content.contains(advice),
            "{result:?}"
        );
    }
}

#[test]
fn a_cycle_of_calls_is_warned_of_and_then_stopped() {
    let mut explore = Explore::default();
    for warned in [false, true] {
        for name in ["ping", "pong"] {
            let result = result(&mut explore, &turn(name, "{\"a\":1}"), 9);
            assert_eq!(result.content.contains("made this call before"), warned);
        }
    }
    let stopped = explore.follow_up(&turn("ping", "{ \"a\": 1 }"), 9);
    assert!(stopped.unwrap_err().contains("repeating its call to ping"));

    assert_eq!(
        explore.follow_up(&AssistantTurn::text("a patch"), 9),
        Ok(None)
    );
    assert!(
        !result(&mut explore, &turn("ping", "{\"a\":1}"), 9)
            .content
            .contains("before")
    );
}

#[test]
fn the_model_hears_of_its_last_request() {
    let result = result(&mut Explore::default(), &turn("ping", "{}"), 1);
    assert!(result.content.contains("Only one request is left"));
}
