use brass_agent_sdk::planner::files::{Excerpt, Selection};

use super::*;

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
