//! Whole screens in each state of a chat, on a narrow terminal and on a wide one.

use insta::assert_snapshot;
use regex::Regex;

use super::*;

const SUM: &str =
    "def total(prices):\n    \"\"\"The sum of a basket.\"\"\"\n    return sum(prices) - 1\n";
const REPLY: &str = "## Cause\n\nThe **total** is one too low, since `total` takes one off after it has added \
    up all the prices\x1b[2J.\n\n```python\nsum(prices) - 1\n```";

/// Each screen is kept from where the one before it stopped changing.
struct Screens {
    chat: Chat,
    shown: String,
    last: String,
}

impl Screens {
    fn keep(&mut self, state: &str) {
        let unsteady =
            Regex::new(r" +(\d+ ms|\d+\.\d s|\d+s)|[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]|\b[0-9a-f]{8}\b| +(?m:$)").unwrap();
        let screen = unsteady
            .replace_all(&self.chat.0.contents(), "")
            .into_owned();
        let same = screen
            .lines()
            .zip(self.last.lines())
            .take_while(|(new, old)| new == old)
            .count();
        self.shown += &format!(
            "━━ {state}\n{}\n",
            Vec::from_iter(screen.lines().skip(same)).join("\n")
        );
        self.last = screen;
    }

    fn after(&mut self, keys: &str, awaited: &str, state: &str) {
        self.chat.0.type_keys(keys);
        self.chat.0.wait_for(awaited);
        self.keep(state);
    }

    fn after_line(&mut self, line: &str, ending: &str, state: &str) {
        self.chat.exchange(line, ending);
        self.keep(state);
    }
}

fn screens(columns: u16) -> String {
    let thinking =
        "I will look at how the basket is added up, and then at what the test expects of it.\n";
    let test = "import unittest\nfrom shop import total\n\n\nclass Total(unittest.TestCase):\n    def test_sum(self):\n        self.assertEqual(total([1, 2]), 3)\n";
    let (mut project, model) = (
        Project::new(&[
            ("shop.py", SUM),
            ("pyproject.toml", "[project]\nname = 'shop'\n"),
            (".git/HEAD", "ref: refs/heads/main\n"),
            (
                "test_import.py",
                "import unittest\nimport shop\n\n\nclass Shop(unittest.TestCase):\n    def test_empty(self):\n        shop.total([])\n",
            ),
        ]),
        Model::answering(vec![
            Answer::halting(&[json!({ "reasoning_content": thinking })]),
            Answer::calling(&[
                ("read_file", json!({ "path": "shop.py" })),
                ("search", json!({ "pattern": "total" })),
                ("shout", json!({})),
            ]),
            text(REPLY),
            call(
                "edit_file",
                json!({ "path": "shop.py", "old": "sum(prices) - 1", "new": "sum(prices) + 0" }),
            ),
            call(
                "write_file",
                json!({ "path": "test_total.py", "content": test }),
            ),
            run("seq 9; until test -e ../home/go; do sleep 0.02; done"),
            text("Fixed, with a test."),
        ]),
    );
    let home = project.dir.parent().unwrap().display().to_string();
    project
        .using(&model)
        .set("HOME", &home)
        .set("BRASS_LLM_MODEL", "gpt-6.2-sol")
        .set("PYTHONDONTWRITEBYTECODE", "1");
    let mut terminal = Terminal::start(
        &project,
        columns,
        &["chat", "--no-sandbox", "--check", "python3 -m unittest"],
    );
    terminal.wait_for_ending(PROMPT);
    let mut screens = Screens {
        chat: Chat(terminal),
        shown: String::new(),
        last: String::new(),
    };
    screens.keep("start");
    screens.after("/re", "▸ /re", "commands");
    screens.after("\x15see @sh", "▸ shop.py", "files");
    screens.after(
        &format!("\x15look at \x1b[200~{}\x1b[201~", "line\r".repeat(40)),
        "40 lines]",
        "paste",
    );
    screens.after("\r", "expects of it.", "reasoning");
    screens.after("why is it wrong?\r", "(waiting)", "waiting");
    screens.chat.0.type_keys("\x1b");
    screens.chat.0.wait_for_ending("› why is it wrong?");
    screens.keep("interrupted");
    screens.after_line("?", PROMPT, "answer");
    screens.after_line("fix it", QUESTION, "question");
    screens.after_line("a", QUESTION, "edits");
    screens.after("y\r", "│ 9", "command");
    project.write_outside("home/go", "");
    screens.chat.0.wait_for_ending(PROMPT);
    screens.keep("verdict");
    screens.after("\x0f", "▸ ", "steps");
    screens.chat.0.type_keys("\x1b");
    screens.chat.0.wait_for_ending(PROMPT);
    screens.after_line("/review", "[Y/n/b/q]", "review");
    screens.chat.say("q");
    screens.after_line("/rewind 1", "[y/N]", "rewind");
    screens.after_line("y", "› fix it", "rewound");
    screens.chat.0.type_keys("\x15");
    screens.chat.0.wait_for_ending(PROMPT);
    screens.after_line("/help", PROMPT, "help");
    screens.shown
}

#[test]
fn at_60_columns() {
    assert_snapshot!(screens(60));
}

#[test]
fn at_120_columns() {
    assert_snapshot!(screens(120));
}
