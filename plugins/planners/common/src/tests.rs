use brass_agent_sdk::planner::commands::{Check, Finished};
use brass_agent_sdk::planner::files::{Excerpt, Selection};
use brass_agent_sdk::planner::{Command, CommandKind, Profile, Refusal};

use super::*;

struct Plain;

impl Strategy for Plain {
    const PROMPT: &str = "";

    fn follow_up(&mut self, _: &AssistantTurn, _: u32) -> Result<Option<Message>, String> {
        Ok(None)
    }
}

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

fn brief() -> Brief {
    let mut node = Profile::new("node", ".");
    node.package_manager = Some("pnpm".into());
    node.evidence = vec!["package.json".into(), "pnpm-lock.yaml".into()];
    let validation: Vec<_> = checks().into_iter().map(|check| check.command).collect();
    Brief {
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

fn messages(brief: &Brief, code: &str) -> Vec<String> {
    let mut messages = brief.conversation::<Plain>(code).messages;
    messages
        .iter_mut()
        .flat_map(brief::texts)
        .map(|text| text.clone())
        .collect()
}

#[test]
fn first_message() {
    insta::assert_snapshot!(messages(&brief(), &render::selection(&code(), 1000))[0]);
}

#[test]
fn first_message_of_a_read_only_run() {
    let brief = Brief {
        read_only: true,
        checks: Vec::new(),
        instructions: String::new(),
        ..brief()
    };
    insta::assert_snapshot!(messages(&brief, "")[0]);
}

#[test]
fn repair_message() {
    insta::assert_snapshot!(render::repair(&checks(), &render::selection(&code(), 100)));
}

#[test]
fn retry_message() {
    insta::assert_snapshot!(render::unusable("src/add.js has no line `{reason}`\n"));
}

#[test]
fn text_never_outgrows_its_room() {
    let whole = render::selection(&code(), 1000);
    for room in 0..whole.len() + 5 {
        let code = render::selection(&code(), room);
        assert!(code.len() <= room, "{room}: {code}");
        assert_eq!(
            code.contains("lines 1-3 of 3\n```\n"),
            code.contains("\n}\n"),
            "{code}"
        );
        assert!(render::shorten(&whole, room).len() <= room);
    }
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
    let brief = Brief {
        instructions: long.clone(),
        history: ["oldest", "older", "newest"]
            .into_iter()
            .flat_map(run)
            .collect(),
        ..brief()
    };
    let code = Selection {
        excerpts: vec![excerpt("long.txt", &long)],
        outline: String::new(),
    };
    let code = render::selection(&code, brief.room_for_code::<Plain>(64 * 1024));
    let messages = messages(&brief, &code);
    let size = brief.conversation::<Plain>("").system.len() + messages.concat().len();
    assert!((70 * 1024..72 * 1024).contains(&size), "{size}");
    assert!(messages.contains(&"newest".into()) && !messages.contains(&"oldest".into()));
}

#[test]
fn a_budget_above_the_default_is_honoured() {
    assert!(brief().room_for_code::<Plain>(200_000) > 200_000);
}

#[test]
fn a_call_written_as_text_is_told_from_an_answer_that_quotes_one() {
    let tools = lookup::definitions();
    let json = r#"{"name": "read_file", "arguments": {"path": "a"}}"#;
    for (reply, is_call) in [
        ("I will look.\n<tool_call>\n<function=read_file>", true),
        ("[TOOL_CALLS]read_file{}", true),
        (json, true),
        (&format!("First this:\n```json\n{json}\n```\n"), true),
        (r#"[{"name": "open", "parameters": {}}]"#, true),
        ("The parser looks for `<tool_call>` first.", false),
        ("It expects:\n```\n<tool_call>\n```\nand no more.", false),
        ("--- a/t\n+++ b/t\n@@\n <tool_call>\n-a\n+b", false),
        (r#"Send {"name": "weather", "arguments": {}}"#, false),
        ("<think>\n<tool_call>\n</think>It is four.", false),
        (r#"{"name": "app", "version": "1"}"#, false),
    ] {
        assert_eq!(written_call::holds_call(reply, &tools), is_call, "{reply}");
    }
}
