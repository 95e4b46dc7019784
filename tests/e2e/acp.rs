//! `brass-agent acp`, as editors drive it.

mod editor;
mod harbor;
mod limits;
mod login;
mod options;
mod sessions;
mod turns;
mod usage;

use serde_json::{Value, json};

use self::editor::{Editor, is_question};
use crate::support::script::{call, edit, project, run, text};
use crate::support::{Answer, Model, Output, Project, assert_has, assert_lacks, binary, wait_for};

const WRITING: &[&str] = &["--mode", "autonomous"];
const UNASKED: &[&str] = &["--mode", "autonomous", "--yes"];
const WAIT: &str = "touch waiting; sleep 600";

/// A model of the built-in table: a million tokens of context, $4 for as many in and $20 out.
const PRICED_MODEL: &str = "claude-opus-5-6";

/// A reply in Anthropic's format, of 50,000 tokens in and 1,000 out. With `PRICED_MODEL` it costs $0.22.
fn claude(block: Value) -> Answer {
    let reason = if block["type"] == "text" {
        "end_turn"
    } else {
        "tool_use"
    };
    let usage = json!({ "input_tokens": 50_000, "output_tokens": 1000 });
    Answer::status(
        200,
        json!({ "type": "message", "content": [block], "stop_reason": reason, "usage": usage }),
    )
}

fn claude_says(text: &str) -> Answer {
    claude(json!({ "type": "text", "text": text }))
}

/// Makes `model` stand for Anthropic, with nothing set but its key and address.
fn use_anthropic(project: &mut Project, model: &Model) {
    project
        .unset("BRASS_LLM_PROVIDER")
        .set("HTTPS_PROXY", &model.url)
        .set("ANTHROPIC_BASE_URL", &model.url)
        .set("ANTHROPIC_API_KEY", Model::KEY);
}

#[test]
fn the_official_client_gets_a_change_made() {
    let (project, _model) = project(&[edit("old", "new"), text("Done.")]);
    let mut client = editor::node(include_str!("acp/client.mjs"));
    client
        .arg(binary())
        .arg(&project.dir)
        .arg("fix it")
        .env_clear()
        .envs(&project.env);
    let seen = Output::of(client.spawn().unwrap()).assert_code(0).json();
    assert_eq!(seen["ending"]["stopReason"], "end_turn");
    assert_eq!(seen["asked"], json!(["edit note.txt"]));
    assert_eq!(seen["listed"]["sessions"][0]["title"], "fix it");
    assert_has(&seen["updates"].to_string(), "**verified**");
    assert_eq!(project.read("note.txt"), "new\n");
}

#[test]
fn the_validator_refuses_a_wrong_value() {
    let answer = |reason| json!(["session/prompt", { "jsonrpc": "2.0", "id": 1, "result": { "stopReason": reason } }]);
    editor::validate(&[answer("end_turn")]).assert_code(0);
    editor::validate(&[answer("done")]).assert_code(1);
}

#[test]
fn bad_messages_get_errors_and_it_keeps_running() {
    let (project, _model) = project(&[text("Fine.")]);
    let mut editor = Editor::start(&project, &[]);
    let too_long = "x".repeat(17 << 20);
    for line in [
        "{ not json",
        "",
        "[]",
        "{}",
        &too_long,
        r#"{"id": "nobody", "result": 1}"#,
    ] {
        editor.write(line);
    }
    editor.notify("session/cancel", json!({ "sessionId": "absent" }));
    let load = |id| json!({ "sessionId": id, "cwd": project.dir, "mcpServers": [] });
    for (method, params, code, words) in [
        ("no/such", json!({}), -32601, "not found"),
        ("session/new", json!({ "mcpServers": [] }), -32602, "cwd"),
        (
            "session/new",
            json!({ "cwd": "work", "mcpServers": [] }),
            -32602,
            "absolute",
        ),
        (
            "session/load",
            load("../../absent"),
            -32002,
            "no conversation",
        ),
        ("session/load", load("0123abcd"), -32002, "no conversation"),
        (
            "session/prompt",
            json!({ "sessionId": "x", "prompt": [] }),
            -32002,
            "no session x",
        ),
    ] {
        let error = &editor.call(method, params)["error"];
        assert_eq!(error["code"], code, "{error}");
        assert_has(error["message"].as_str().unwrap(), words);
    }
    let unowned = editor.seen.iter().filter(|message| message["id"].is_null());
    let codes: Vec<_> = unowned.map(|message| &message["error"]["code"]).collect();
    assert_eq!(codes, [-32700, -32600, -32600, -32600]);
    let session = editor.open(&project);
    assert_has(&editor.prompt(&session, " "), "empty");
    assert_eq!(editor.prompt(&session, "hello"), "end_turn");
}

#[test]
fn closed_input_or_a_signal_ends_it_with_its_commands() {
    for code in [0, 143] {
        let (project, _model) = project(&[run(WAIT)]);
        let mut editor = Editor::start(&project, UNASKED);
        let session = editor.open(&project);
        let waiting = editor.begin(&session, "wait");
        wait_for("the command", || project.has("waiting"));
        if code == 0 {
            editor.agent.stdin = None;
        } else {
            let agent = rustix::process::Pid::from_child(&editor.agent);
            rustix::process::kill_process(agent, rustix::process::Signal::TERM).unwrap();
        }
        assert_eq!(editor.ending(waiting), "cancelled");
        let _input = editor.agent.stdin.take();
        assert_eq!(editor.agent.wait().unwrap().code(), Some(code));
        assert!(!project.has_processes());
    }
}

#[test]
fn flags_that_cannot_hold_are_refused() {
    let (project, _model) = project(&[text("Fine.")]);
    for (flag, hint) in [("--commit", "/commit"), ("--file=-", "in the editor")] {
        assert_has(&project.run(&["acp", flag]).assert_code(1).stderr, hint);
    }
    for words in [
        ["chat", "--keep-jobs"],
        ["--batch-file=goals", "--keep-jobs"],
    ] {
        assert_has(&project.run(&words).assert_code(1).stderr, "or for acp");
    }
}
