//! Times each feature through each way of calling it, on a usual input and on one of ten times the size.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::script::{call, text};
use crate::support::{Answer, Model, Project, Terminal, png, script, swap};
use crate::{median, run};

const ROUNDS: usize = 3;
const FLAGS: [&str; 6] = [
    "--planner",
    "agent",
    "--mode",
    "autonomous",
    "--yes",
    "--trust",
];
const GOAL: &str = "where does parse_invoice round its total?";

/// Fills the project for a size of 1 or 10, and returns what the model does before it ends.
type Feature = fn(&Project, usize) -> Vec<Answer>;

const FEATURES: [(&str, Feature); 11] = [
    ("question about 500 files", |project, size| {
        for file in 0..500 * size {
            let function = |line| {
                format!("def parse_{file}_{line}(invoice):\n    return invoice.total + {line}\n")
            };
            project.write(
                &format!("src/{}/{file}.py", file / 20),
                String::from_iter((0..40).map(function)),
            );
        }
        Vec::new()
    }),
    ("edit in 2,000 lines", |project, size| {
        project.write(
            "a.js",
            String::from_iter((0..2000 * size).map(|line| format!("const a{line} = {line};\n"))),
        );
        vec![call(
            "edit_file",
            json!({ "path": "a.js", "old": "a7 = 7", "new": "a7 = 8" }),
        )]
    }),
    ("patch of 20 files", |project, size| {
        let names = Vec::from_iter((0..20 * size).map(|file| format!("{file}.txt")));
        names.iter().for_each(|name| project.write(name, "old\n"));
        vec![call(
            "apply_patch",
            json!({ "patch": String::from_iter(names.iter().map(|it| swap(it, "old", "new"))) }),
        )]
    }),
    ("10 commands", |_, size| commands(size)),
    ("the same with a hook", |project, size| {
        project.configure_user(
            json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "command": "cat" }] }] } }),
        );
        commands(size)
    }),
    ("1 MB of output", |_, size| {
        vec![script::run(&format!("seq {}", 160_000 * size))]
    }),
    ("reply of 20 KB", |_, size| {
        let piece = |part| json!({ "choices": [{ "delta": { "content": format!("Part **{part}** is:\n\n```js\nlet a = {part};\n```\n\n") } }] });
        let function = json!({ "name": "list_files", "arguments": "{}" });
        let end = json!({ "choices": [{ "delta": { "tool_calls": [{ "index": 0, "id": "a", "function": function }] }, "finish_reason": "tool_calls" }] });
        vec![Answer::events(&Vec::from_iter(
            (0..450 * size).map(piece).chain([end]),
        ))]
    }),
    ("picture of 1 megapixel", |project, size| {
        project.write("a.png", png(1000, 1000 * size as u32));
        vec![call("read_file", json!({ "path": "a.png" }))]
    }),
    ("20 skills, agents and rules", |project, size| {
        for number in 0..20 * size {
            for path in [
                format!("skills/s{number}/SKILL"),
                format!("agents/a{number}"),
                format!("rules/r{number}"),
            ] {
                project.write(
                    &format!(".claude/{path}.md"),
                    "---\ndescription: Helps.\npaths: [\"*.sql\"]\n---\nHelp.\n",
                );
            }
        }
        Vec::new()
    }),
    ("call to a server of 30 tools", |project, size| {
        let tool = |number| json!({ "name": format!("t{number}"), "description": "Counts.", "inputSchema": { "type": "object" } });
        let result = json!({
            "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "s", "version": "1" },
            "tools": Vec::from_iter((0..30 * size).map(tool)), "content": [],
        });
        let answer =
            format!(r#"s/.*"id":\([0-9]*\),.*/{{"jsonrpc":"2.0","id":\1,"result":{result}}}/p"#);
        let refusal = r#"/server.discover/s/.*"id":\([0-9]*\),.*/{"jsonrpc":"2.0","id":\1,"error":{"code":-32601,"message":"no"}}/p"#;
        let server =
            json!({ "command": "sed", "args": ["-un", "-e", refusal, "-e", "t", "-e", answer] });
        project.configure_user(json!({ "mcpServers": { "s": server } }));
        vec![call("mcp__s__t1", json!({}))]
    }),
    ("2 sub-agents", |_, size| {
        let tasks = Answer::calling(&vec![("task", json!({ "prompt": "look" })); 2 * size]);
        [tasks]
            .into_iter()
            .chain(vec![text("Found."); 2 * size])
            .collect()
    }),
];

fn commands(size: usize) -> Vec<Answer> {
    (0..10 * size)
        .map(|step| script::run(&format!("echo {step}")))
        .collect()
}

pub fn measure() {
    println!(
        "\nms, usual → ten times the size, median of {ROUNDS}: run | batch | chat | editor | peak MiB in the editor"
    );
    for (name, feature) in FEATURES {
        let cells = [run_once, batch, chat, editor].map(|way| {
            [1, 10].map(|size| {
                let round = |_| {
                    let mut project = Project::checked_by("true");
                    let model = Model::answering(
                        [feature(&project, size), vec![text("Finished.")]].concat(),
                    );
                    way(project.using(&model))
                };
                median((0..ROUNDS).map(round))
            })
        });
        let times = cells.map(|[(usual, _), (large, _)]| {
            format!("{} → {}", usual.as_millis(), large.as_millis())
        });
        println!(
            "| {name} | {} | {} → {} |",
            times.join(" | "),
            cells[3][0].1 / 1024,
            cells[3][1].1 / 1024
        );
    }
}

fn run_once(project: &Project) -> (Duration, i64) {
    run(project.command(&[&FLAGS[..], &[GOAL]].concat()))
}

fn batch(project: &Project) -> (Duration, i64) {
    let file = project.write_outside("goals", GOAL);
    run(project.command(&[&FLAGS[..], &["--batch-file", &file]].concat()))
}

fn chat(project: &Project) -> (Duration, i64) {
    let began = Instant::now();
    let mut terminal = Terminal::start(project, 100, &[&["chat", GOAL], &FLAGS[..]].concat());
    terminal.wait_for("Finished.");
    terminal.wait_for_ending("›");
    (began.elapsed(), 0)
}

fn editor(project: &Project) -> (Duration, i64) {
    let began = Instant::now();
    let mut agent = project
        .command(&[&["acp"], &FLAGS[..]].concat())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut lines) = (
        agent.stdin.take().unwrap(),
        BufReader::new(agent.stdout.take().unwrap()).lines(),
    );
    let mut ask = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
        )
        .unwrap();
        let mut messages = lines
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let response = messages.find(|message| message["id"] == 1).unwrap();
        response
            .get("result")
            .unwrap_or_else(|| panic!("{response}"))
            .clone()
    };
    ask("initialize", json!({ "protocolVersion": 1 }));
    let session = ask(
        "session/new",
        json!({ "cwd": project.dir, "mcpServers": [] }),
    );
    ask(
        "session/prompt",
        json!({ "sessionId": session["sessionId"], "prompt": [{ "type": "text", "text": GOAL }] }),
    );
    let took = began.elapsed();
    // The peak that `wait4` reports would start at this process's own.
    let status = std::fs::read_to_string(format!("/proc/{}/status", agent.id())).unwrap();
    let mut words = status.split_whitespace().skip_while(|it| *it != "VmHWM:");
    let peak = words.nth(1).unwrap().parse().unwrap();
    drop(input);
    agent.wait().unwrap();
    (took, peak)
}
