//! Replies that bend the protocol, from a program and over HTTP.

use serde_json::{Value, json};

use super::{AUTONOMOUS, run, with_awkward};
use crate::support::{Answer, Model, Project, assert_has, assert_lacks};

/// A server over HTTP whose tool `say` has its argument `result`, or else `large`, as its result.
pub fn echoing(is_stream: bool, large: String) -> Model {
    Model::new(move |_, request| echo(&request.body, is_stream, &large))
}

pub fn echo(message: &Value, is_stream: bool, large: &str) -> Answer {
    let tools = json!({ "tools": [
        { "name": "say", "inputSchema": {} },
        { "name": "slow", "inputSchema": {}, "execution": { "taskSupport": "required" } },
    ] });
    let greeting = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": { "tools": {} },
        "serverInfo": { "name": "echo", "version": "1" },
    });
    let given = message["params"]["arguments"]["result"].as_str();
    let result = match message["method"].as_str() {
        Some("initialize") => greeting.to_string(),
        Some("tools/list") => tools.to_string(),
        Some("tools/call") => given.unwrap_or(large).to_owned(),
        Some("notifications/initialized") => return Answer::status(202, Value::Null),
        _ => return Answer::status(405, json!({})),
    };
    let body = format!(
        r#"{{"jsonrpc": "2.0", "id": {}, "result": {result}}}"#,
        message["id"]
    );
    let (kind, body) = match is_stream {
        true => ("text/event-stream", format!("data: {body}\n\n")),
        false => ("application/json", body),
    };
    Answer {
        status: 200,
        headers: vec![("content-type", kind.to_owned())],
        body,
    }
}

#[test]
fn a_reply_over_http_is_repaired_or_refused_at_once() {
    let text = |text: &str| format!(r#""content": [{{"type": "text", "text": "{text}"}}]"#);
    let deep = "[".repeat(200) + &"]".repeat(200);
    let results = [
        format!("{{{}}}", text(r"half \ud83d")),
        format!(
            r#"{{{}, "structuredContent": {{"mean": NaN}}}}"#,
            text("No rows.")
        ),
        format!(
            r#"{{{}, "structuredContent": {{"deep": {deep}}}}}"#,
            text("")
        ),
    ];
    let mut calls = Vec::from_iter(results.map(|it| ("mcp__echo__say", json!({ "result": it }))));
    calls.push(("mcp__echo__say", json!({})));
    for is_stream in [false, true] {
        let server = echoing(is_stream, format!("{{{}}}", text(&"a".repeat(17 << 20))));
        let mut project = Project::checked_by("true");
        project.configure_user(json!({ "mcpServers": { "echo": { "url": server.url } } }));
        let run = run(&mut project, &AUTONOMOUS, &calls);
        assert_eq!(run.offered("mcp__").len(), 1);
        assert_eq!(run.result(0), "half \u{fffd}");
        assert_eq!(run.result(1), "No rows.\n{\"mean\":null}");
        assert_has(&run.result(2), "in a form that MCP does not define");
        assert_has(&run.result(3), "larger than the limit of 16 MiB");
    }
}

#[test]
fn a_programs_reply_is_found_behind_stray_text() {
    let call = [("mcp__odd__echo", json!({ "stray": "Loading… 50%" }))];
    let run = run(&mut with_awkward(json!({})), &AUTONOMOUS, &call);
    assert_has(&run.result(0), "echo got");
}

#[test]
fn what_a_server_keeps_in_an_ignored_folder_of_its_own_is_no_change() {
    for method in ["auto", "checkpoints"] {
        let mut project = with_awkward(json!({ "undo": { "watch": method } }));
        let call = [("mcp__odd__echo", json!({ "keep": ".snapshots" }))];
        let run = run(&mut project, &AUTONOMOUS, &call);
        assert!(project.has(".snapshots/page.yml"));
        run.output.assert_ends("answered", 0);
    }
}

#[test]
fn a_redirect_to_another_origin_is_named_and_not_followed() {
    let elsewhere = echoing(false, String::new());
    let location = format!("{}/new?key=quince", elsewhere.url);
    let moved = Model::new(move |_, _| Answer {
        status: 307,
        headers: vec![("location", location.clone())],
        body: String::new(),
    });
    let mut project = Project::new(&[]);
    project.configure_user(json!({ "mcpServers": { "moved": { "url": moved.url } } }));
    let output = run(&mut project, &[], &[]).output;
    assert_has(&output.stderr, &format!("{}/new", elsewhere.url));
    assert_lacks(&output.stderr, "quince");
    assert!(elsewhere.requests().is_empty());
}
