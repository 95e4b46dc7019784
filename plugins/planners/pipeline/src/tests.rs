use brass_agent_sdk::planner::commands::{Check, Finished};
use brass_agent_sdk::planner::files::{Excerpt, Selection};
use brass_agent_sdk::planner::{Command, CommandKind, Profile, Refusal};

use brass_agent_sdk::planner::{AssistantTurn, Message};

use super::*;

fn checks() -> Vec<Check> {
    let check = |line: &str, directory, ran| {
        let argv: Vec<&str> = line.split(' ').collect();
        Check {
            command: Command::new(CommandKind::Test, &argv, directory, "a script"),
            ran,
        }
    };
    let ended = |exit_code, output: &str| {
        Ok(Finished {
            exit_code,
            output: output.into(),
        })
    };
    vec![
        check(
            "pnpm test",
            ".",
            ended(1, "expected 5, got -1\n    at src/add.js:2:3\n"),
        ),
        check("cargo check", "src-tauri", ended(0, "")),
        check(
            "pnpm run lint",
            ".",
            Err(Refusal::Denied("no rule allows it".into())),
        ),
    ]
}

fn first() -> FirstRequest {
    let mut node = Profile::new("node", ".");
    node.package_manager = Some("pnpm".into());
    node.evidence = vec!["package.json".into(), "pnpm-lock.yaml".into()];
    let validation: Vec<_> = checks().into_iter().map(|check| check.command).collect();
    FirstRequest {
        goal: "fix the {failing} tests".into(),
        read_only: false,
        project: render::project(&[node, Profile::new("rust", "src-tauri")], &validation, &[]),
        attachments: String::new(),
        checks: checks(),
        instructions: "Indent with two spaces.\n".into(),
        history: Vec::new(),
    }
}

fn excerpt(path: &str, text: &str) -> Excerpt {
    let lines = text.lines().count() as u32;
    Excerpt {
        path: path.into(),
        first_line: 1,
        last_line: lines,
        total_lines: lines,
        reason: String::new(),
        text: text.into(),
    }
}

fn code() -> Selection {
    Selection {
        excerpts: vec![
            excerpt(
                "src/add.js",
                "export function add(a, b) {\n  return a - b; // é\n}\n",
            ),
            excerpt("README.md", "```sh\npnpm test\n```"),
        ],
        outline: "src/sum.js: sum, mean\n".into(),
    }
}

fn messages(first: &FirstRequest, code: &str) -> Vec<String> {
    let mut messages = first.conversation(code).messages;
    messages
        .iter_mut()
        .flat_map(first_request::texts)
        .map(|text| text.clone())
        .collect()
}

#[test]
fn first_message() {
    insta::assert_snapshot!(messages(&first(), &render::selection(&code(), 1000))[0]);
}

#[test]
fn first_message_of_a_read_only_run() {
    let first = FirstRequest {
        read_only: true,
        checks: Vec::new(),
        instructions: String::new(),
        ..first()
    };
    insta::assert_snapshot!(messages(&first, "")[0]);
}

#[test]
fn repair_message() {
    insta::assert_snapshot!(requests::repair_message(
        &checks(),
        &render::selection(&code(), 100)
    ));
}

#[test]
fn retry_message() {
    insta::assert_snapshot!(render::unusable("src/add.js has no line `{reason}`\n"));
}

#[test]
fn long_instructions_and_history_take_their_room_from_the_code() {
    let long = "a line of text\n".repeat(10_000);
    let run = |goal: &str| {
        [
            Message::User(goal.into()),
            Message::Assistant(AssistantTurn::text(&*long)),
        ]
    };
    let first = FirstRequest {
        instructions: long[..16 * 1024].to_owned(),
        history: ["oldest", "older", "newest"]
            .into_iter()
            .flat_map(run)
            .collect(),
        ..first()
    };
    let code = Selection {
        excerpts: vec![excerpt("long.txt", &long)],
        outline: String::new(),
    };
    let code = render::selection(&code, first.room_for_code(64 * 1024));
    let messages = messages(&first, &code);
    let size = first.conversation("").system.len() + messages.concat().len();
    assert!((70 * 1024..72 * 1024).contains(&size), "{size}");
    assert!(messages.contains(&"newest".into()) && !messages.contains(&"oldest".into()));
}

#[test]
fn a_budget_above_the_default_is_honoured() {
    assert!(first().room_for_code(200_000) > 200_000);
}

#[test]
fn system_prompt() {
    insta::assert_snapshot!(first().conversation("").system);
}

#[test]
fn needs_are_read_through_markdown() {
    let reply = "I must see:\r\n- **NEED:** `a b.js`, c.rs:20-29\r\nNEED: d.py:0\nNEED: a b.js\nNEED:\nI NEED: x";
    let needs = needs::read(reply);
    let read: Vec<_> = needs
        .iter()
        .map(|need| (need.path, need.first_line, need.lines))
        .collect();
    assert_eq!(
        read,
        [("a b.js", 1, 2000), ("c.rs", 20, 10), ("d.py", 1, 2000)]
    );
}

#[test]
fn a_line_of_a_patch_asks_for_nothing() {
    let reply = "--- a/notes\n+++ b/notes\n@@ -1 +1 @@\n-NEED: milk\n+NEED: tea\n";
    assert_eq!(needs::read(reply), []);
}
