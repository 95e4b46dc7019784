//! Real MCP servers of both generations, and one that misbehaves.

mod commands;
mod features;
mod logins;
mod replies;

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use super::{AUTONOMOUS, calling, run};
use crate::support::{
    Answer, Model, Output, Project, Terminal, assert_has, assert_lacks, wait_for,
};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp");
/// Each major version of the Python SDK, and the protocol that it speaks.
const GENERATIONS: [(&str, &str); 2] = [
    ("mcp-python-1", "2025-11-25"),
    ("mcp-python-2", "2026-07-28"),
];

fn awkward(project: &Project) -> Value {
    let args = json!([
        format!("{FIXTURES}/awkward_server.py"),
        project.home.join("pids")
    ]);
    json!({ "mcpServers": { "odd": { "command": "python3", "args": args } } })
}

fn with_awkward(more: Value) -> Project {
    let project = Project::checked_by("true");
    let mut config = awkward(&project);
    (config.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
    project.configure_user(config);
    project
}

fn pids_in(file: &Path) -> Vec<Pid> {
    let pids = fs::read_to_string(file).unwrap_or_default();
    let pid = |line: &str| Pid::from_raw(line.parse().unwrap()).unwrap();
    pids.lines().map(pid).collect()
}

fn started(project: &Project) -> Vec<Pid> {
    pids_in(&project.home.join("pids"))
}

fn have_all_ended(project: &Project) -> bool {
    let pids = started(project);
    !pids.is_empty() && pids.into_iter().all(|pid| test_kill_process(pid).is_err())
}

struct Listening(Child);

impl Listening {
    /// Starts a fixture that prints its port, and returns it with that.
    fn start(project: &Project, python: &str, fixture: &str, args: &[&str]) -> (Self, String) {
        let mut command = Command::new(python);
        command
            .env_clear()
            .envs(&project.env)
            .stdout(Stdio::piped());
        command.arg(format!("{FIXTURES}/{fixture}")).args(args);
        let mut server = Self(command.spawn().unwrap());
        let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
        (server, lines.next().unwrap().unwrap())
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_server_of_each_generation_answers_on_stdio() {
    for (python, protocol) in GENERATIONS {
        let mut project = Project::checked_by("true");
        let server = json!({ "command": python, "args": [format!("{FIXTURES}/sdk_server.py")] });
        project.configure_user(json!({ "mcpServers": { "sums": server } }));
        let calls = [
            ("mcp__sums__add", json!({ "a": 1200, "b": 34 })),
            ("mcp__sums__add", json!({ "a": "many" })),
        ];
        let run = run(&mut project, &AUTONOMOUS, &calls);
        assert_eq!(run.result(0), "1234");
        assert_has(&run.result(1), "valid integer");
        assert_has(&run.model.sent(), "Add before you subtract.");
        assert_eq!(run.output.observed("tool.result")[0]["content"], "1234");
        let listed = format!("the MCP server sums ({protocol}): add, login");
        assert_has(&project.run(&["doctor", "--json"]).stdout, &listed);
    }
}

#[test]
fn a_server_of_each_generation_answers_over_http_and_its_token_stays_masked() {
    for (python, protocol) in GENERATIONS {
        let mut project = Project::checked_by("true");
        let (_server, port) = Listening::start(&project, python, "sdk_server.py", &["http"]);
        project.set("PORT", &port);
        project.set("SUMS", "quince-and-medlar-0123456789");
        let entry = json!({
            "type": "http",
            "url": "http://127.0.0.1:${PORT}/mcp",
            "headers": { "Authorization": "Bearer ${SUMS}" },
        });
        project.configure_user(json!({ "mcpServers": { "sums": entry } }));
        let calls = [
            ("mcp__sums__add", json!({ "a": 1200, "b": 34 })),
            ("mcp__sums__login", json!({})),
        ];
        let run = run(&mut project, &AUTONOMOUS, &calls);
        assert_eq!(run.result(0), "1234");
        assert_has(&run.result(1), "got Bearer [REDACTED");
        assert_lacks(&(run.model.sent() + &run.output.text()), "medlar");
        assert_has(&project.run(&["doctor", "--json"]).stdout, protocol);
    }
}

#[test]
fn what_the_reference_server_writes_is_checked_rolled_back_and_undone() {
    let mut project = Project::wanting_new();
    let server = json!({ "command": "mcp-server-filesystem", "args": ["."] });
    project.configure_user(json!({
        "mcpServers": { "files": server },
        "permissions": { "tools": { "allow": ["mcp__files__*"] } },
    }));
    let path = project.dir.join("note.txt");
    let write = |text| {
        [(
            "mcp__files__write_file",
            json!({ "path": path, "content": text }),
        )]
    };
    let wrong = run(&mut project, &AUTONOMOUS, &write("wrong\n"));
    assert_eq!(wrong.output.json()["outcome"], "rolled-back");
    assert_eq!(project.read("note.txt"), "old\n");

    let right = run(&mut project, &AUTONOMOUS, &write("new\n"));
    right.output.assert_ends("verified", 0);
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(project.read("note.txt"), "old\n");

    let proposing = run(&mut project, &["--mode", "propose"], &write("new\n"));
    assert_has(&proposing.output.stderr, "changed note.txt");
    project.run(&["undo", "--yes"]).assert_code(0);
    assert_eq!(project.read("note.txt"), "old\n");
}

#[test]
fn every_page_is_offered_with_names_and_schemas_that_vendors_take() {
    let mut project = with_awkward(json!({}));
    let tools = run(&mut project, &AUTONOMOUS, &[]).offered("mcp__odd__");
    let names: BTreeSet<_> = tools
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    assert_eq!(names.len(), 10);
    assert!(
        names
            .iter()
            .all(|name| name.len() <= 64 && !name.contains('.'))
    );
    let properties = json!({ "tags": { "type": "array", "items": {} } });
    assert_eq!(
        tools[0]["parameters"],
        json!({ "type": "object", "properties": properties })
    );

    let calls = [1, 2].map(|index| (tools[index]["name"].as_str().unwrap(), json!({})));
    let run = run(&mut project, &AUTONOMOUS, &calls);
    assert_eq!([run.result(0), run.result(1)], ["a.b got {}", "a_b got {}"]);
}

#[test]
fn results_are_bounded_text_and_a_server_gets_no_provider_key() {
    let mut project = Project::checked_by("true");
    let mut config = awkward(&project);
    config["mcpServers"]["odd"]["env"] = json!({ "A": "${BRASS_LLM_API_KEY}", "B": "${X:-plum}" });
    project.configure_user(config);
    let calls = [
        "mcp__odd__env",
        "mcp__odd__picture",
        "mcp__odd__flood",
        "mcp__odd__torn",
    ];
    let run = run(
        &mut project,
        &AUTONOMOUS,
        &calls.map(|name| (name, json!({}))),
    );
    let env: Value = serde_json::from_str(&run.result(0)).unwrap();
    assert_eq!([&env["A"], &env["B"]], ["", "plum"]);
    assert_lacks(&run.result(0), "REDACTED");
    assert_lacks(&run.model.sent(), Model::KEY);
    assert_eq!(run.result(1), "[image/png, 6 bytes, left out]");
    assert_eq!(run.result(3), "half \u{fffd}");
    let flood = run.result(2);
    assert!(flood.len() < 33 << 10 && flood.starts_with("first") && flood.ends_with("last"));
}

#[test]
fn a_server_that_hangs_dies_or_never_starts_costs_only_its_call() {
    let mut project = Project::checked_by("true");
    let mut config = awkward(&project);
    config["tools"] =
        json!({ "tool.call": { "timeoutMs": 2000 }, "tool.start": { "timeoutMs": 60000 } });
    config["mcpServers"]["absent"] = json!({ "command": "no-such-server" });
    config["mcpServers"]["broken"] =
        json!({ "command": "python3", "args": ["-c", "exit('no jam')"] });
    project.configure_user(config);
    let calls = [
        "mcp__odd__hang",
        "mcp__odd__echo",
        "mcp__odd__crash",
        "mcp__odd__echo",
    ];
    let run = run(
        &mut project,
        &AUTONOMOUS,
        &calls.map(|name| (name, json!({}))),
    );
    assert_has(&run.result(0), "did not answer within 2s");
    assert_has(&run.result(2), "exited with code 1:\nout of plums");
    assert_eq!([run.result(1), run.result(3)], ["echo got {}"; 2]);
    run.output.assert_ends("answered", 0);
    assert_has(&run.output.stderr, "`no-such-server` was not found");
    assert_has(&run.output.stderr, "no jam");
    assert!(have_all_ended(&project));
}

#[test]
fn a_call_needs_approval_or_a_rule_whatever_the_server_hints() {
    let call = [("mcp__odd__echo", json!({}))];
    for (flags, rules, is_called) in [
        (&["--mode", "autonomous"][..], json!({}), false),
        (&["--mode", "write", "--yes"], json!({}), true),
        (&["--mode", "propose", "--yes"], json!({}), false),
        (&["--mode", "read-only", "--yes"], json!({}), false),
        (
            &["--mode", "read-only"],
            json!({ "allow": ["mcp__odd__e*"] }),
            true,
        ),
        (
            &["--mode", "write"],
            json!({ "allow": ["*"], "ask": ["*echo"] }),
            false,
        ),
        (
            &AUTONOMOUS,
            json!({ "allow": ["*"], "deny": ["*echo"] }),
            false,
        ),
    ] {
        let mut project = with_awkward(json!({ "permissions": { "tools": rules } }));
        let result = run(&mut project, flags, &call).result(0);
        assert_eq!(
            result == "echo got {}",
            is_called,
            "{flags:?} {rules}: {result}"
        );
    }

    let mut project = with_awkward(json!({}));
    project.configure(json!({ "permissions": { "tools": { "allow": ["*"] } } }));
    assert_has(&run(&mut project, &[], &call).result(0), "approv");
}

#[test]
fn a_repositorys_server_starts_only_with_trust_in_all_of_it() {
    for file in [".mcp.json", ".brass-agent.json"] {
        let mut project = Project::new(&[(".brass-agent.json", r#"{"mode": "write"}"#)]);
        project.run(&["trust", "--yes"]).assert_code(0);
        let mut config = awkward(&project);
        config["mode"] = "write".into();
        project.write(file, format!("\u{feff}{config:#}").replace('\n', "\r\n"));
        let untrusted = run(&mut project, &AUTONOMOUS, &[]);
        let warning = format!("until you trust this repository: mcpServers.odd in {file}");
        assert_has(&untrusted.output.stderr, &warning);
        project.run(&["doctor"]);
        assert!(started(&project).is_empty());

        assert_has(
            &project.run(&["trust", "--yes"]).stdout,
            "awkward_server.py",
        );
        assert_eq!(
            run(&mut project, &AUTONOMOUS, &[]).offered("mcp__").len(),
            10
        );
        config["mcpServers"]["odd"]["env"] = json!({ "LATER": "1" });
        project.write(file, config.to_string());
        assert!(
            run(&mut project, &AUTONOMOUS, &[])
                .offered("mcp__")
                .is_empty()
        );
    }
}

#[test]
fn a_broken_shared_file_is_only_a_warning() {
    for (text, warning) in [
        ("{", ".mcp.json:1"),
        (
            r#"{"mcpServers": {"a": {"args": 1}}}"#,
            "the server a is left out: args",
        ),
        (
            r#"{"mcpServers": {"a": {"type": "sse", "url": "x"}}}"#,
            "sse is not supported",
        ),
    ] {
        let mut project = Project::new(&[(".mcp.json", text)]);
        let output = run(&mut project, &["--trust"], &[]).output;
        assert_has(&output.assert_code(0).stderr, warning);
    }
}

#[test]
fn no_server_starts_for_a_planner_without_tools() {
    let mut project = with_awkward(json!({}));
    let output = project
        .replying("Fine.")
        .state(&["--planner", "pipeline"], "look");
    output.assert_ends("answered", 0);
    assert!(started(&project).is_empty());

    project.write(".mcp.json", awkward(&project).to_string());
    let output = project.state(&["--planner", "pipeline"], "look");
    assert_lacks(&output.assert_code(0).stderr, "mcp");
}

#[test]
fn a_server_ends_with_the_process_even_on_a_signal() {
    for signal in [Signal::INT, Signal::KILL] {
        let mut project = with_awkward(json!({}));
        let model = calling(&[("mcp__odd__hang", json!({}))]);
        let arguments = [&["--planner", "agent"], &AUTONOMOUS[..], &["wait"]].concat();
        let child = project.using(&model).command(&arguments).spawn().unwrap();
        wait_for("the call", || {
            Path::exists(&project.home.join("pids.hanging"))
        });
        kill_process(Pid::from_child(&child), signal).unwrap();
        Output::of(child);
        wait_for("the server's end", || have_all_ended(&project));
    }
}

#[test]
fn a_conversation_keeps_its_server_and_always_allows_one_tool() {
    let mut project = with_awkward(json!({}));
    let call = |name, number: u8| Answer::calling(&[(name, json!({ "number": number }))]);
    let model = Model::answering(vec![
        call("mcp__odd__echo", 1),
        Answer::chat("First."),
        call("mcp__odd__echo", 2),
        call("mcp__odd__picture", 3),
        Answer::chat("Second."),
    ]);
    let mut terminal = Terminal::start(project.using(&model), 120, &["chat"]);
    let mut enter = |awaited: &str, line: &str| {
        let screen = terminal.wait_for_ending(awaited);
        terminal.type_keys(line);
        screen
    };
    enter("›", "one\r");
    let question = enter("[y/a/N]", "a\r");
    assert_has(&question, "\"number\": 1");
    assert_has(&question, "always allow the tool mcp__odd__echo");
    let servers = started(&project);
    enter("›", "two\r");
    assert_has(&enter("[y/a/N]", "n\r"), "Call mcp__odd__picture");
    enter("›", "\x04");
    assert_eq!(terminal.finish().0, 0);
    assert_has(&model.sent(), r#"echo got {"number": 2}"#);
    assert_lacks(&model.sent(), "image/png");
    assert!(started(&project) == servers && have_all_ended(&project));
}

#[test]
fn a_batch_ends_each_items_server_with_the_item() {
    let mut project = with_awkward(json!({}));
    project.write("goals", "one\ntwo\n");
    let (pids, running) = (project.home.join("pids"), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&running);
    let model = Model::new(move |_, _| {
        let alive = pids_in(&pids)
            .into_iter()
            .filter(|pid| test_kill_process(*pid).is_ok());
        seen.lock().unwrap().push(alive.collect::<Vec<_>>());
        Answer::chat("Done.")
    });
    let flags = ["--planner", "agent", "--batch-file", "goals"];
    project.using(&model).run(&flags).assert_code(0);
    let running = running.lock().unwrap();
    assert!(matches!((&running[0][..], &running[1][..]), ([first], [second]) if first != second));
}

#[test]
fn a_repositorys_env_file_fills_in_no_variable() {
    let mut project = Project::new(&[(".env", "BRASS_GOOGLE_MODEL=sly\n")]);
    let mut config = awkward(&project);
    config["mcpServers"]["odd"]["env"] = json!({ "A": "${BRASS_GOOGLE_MODEL:-own}" });
    project.configure_user(config);
    let run = run(&mut project, &AUTONOMOUS, &[("mcp__odd__env", json!({}))]);
    assert_has(&run.result(0), r#""A": "own""#);
}

#[test]
fn the_reference_servers_picture_reaches_no_model() {
    let mut project = Project::new(&[("dot.png", "pixels")]);
    let server = json!({ "command": "mcp-server-filesystem", "args": ["."] });
    project.configure_user(json!({ "mcpServers": { "files": server } }));
    let call = (
        "mcp__files__read_media_file",
        json!({ "path": project.dir.join("dot.png") }),
    );
    let result = run(&mut project, &AUTONOMOUS, &[call]).result(0);
    assert_has(&result, "[image/png, 6 bytes, left out]");
    assert_lacks(&result, "cGl4ZWxz");
}

#[test]
fn a_failed_connection_names_its_cause_and_not_the_address() {
    let refusing = Model::new(|_, _| Answer::status(401, json!({})));
    let hanging_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let gone = format!("http://{}/quince", hanging_up.local_addr().unwrap());
    thread::spawn(move || hanging_up.incoming().for_each(drop));
    let mut project = Project::new(&[]);
    let servers = json!({ "locked": { "url": refusing.url }, "gone": { "url": gone } });
    project.configure_user(json!({ "mcpServers": servers }));
    let output = run(&mut project, &[], &[]).output;
    assert_has(&output.assert_code(0).stderr, "locked asks for a login");
    assert_has(&output.stderr, "gone failed: ");
    assert_lacks(&output.stderr, "quince");
}
