//! Conversations under a real pseudo-terminal, with a scripted model.

mod between_turns;
mod first_start;
mod keys;
mod questions;
mod resuming;
mod rewinding;
mod screens;
mod turns;
mod typing;
mod verdicts;

use serde_json::{Value, json};

use crate::support::script::{call, edit, project, run, text};
use crate::support::{Answer, Model, Project, Request, Terminal};

const WRITING: &[&str] = &["chat", "--mode", "autonomous"];
const UNASKED: &[&str] = &["chat", "--mode", "autonomous", "--yes"];
const PROMPT: &str = "›";
const QUESTION: &str = "[y/a/N]";

struct Chat(Terminal);

impl Chat {
    fn start(project: &Project, args: &[&str]) -> Self {
        let mut terminal = Terminal::start(project, 80, args);
        terminal.wait_for_typed(PROMPT);
        Self(terminal)
    }

    fn enter(&mut self, line: &str) {
        self.0.type_keys(line);
        self.0.wait_for_typed(line);
        self.0.type_keys("\r");
    }

    /// Returns what was printed between `line` and `ending`.
    fn exchange(&mut self, line: &str, ending: &str) -> String {
        let before = self.0.before_cursor();
        self.enter(line);
        self.0.wait_for_ending(ending);
        let after = self.0.before_cursor();
        let kept = before
            .lines()
            .zip(after.lines())
            .take_while(|(old, new)| old == new)
            .count();
        let printed = Vec::from_iter(after.lines().skip(kept)).join("\n");
        printed
            .strip_prefix(&format!("{PROMPT} {line}"))
            .unwrap_or(&printed)
            .to_owned()
    }

    fn say(&mut self, line: &str) -> String {
        self.exchange(line, PROMPT)
    }

    fn leave(mut self) -> String {
        self.0.type_keys("\x04");
        let (code, screen) = self.0.finish();
        assert_eq!((code, self.0.is_sound()), (0, true), "{screen}");
        screen
    }
}

fn messages(request: &Request) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}

/// The roles of a request's messages, without the system prompt.
fn roles(request: &Request) -> String {
    let roles = messages(request)[1..]
        .iter()
        .map(|it| it["role"].as_str().unwrap());
    Vec::from_iter(roles).join(" ")
}

fn last_message(model: &Model) -> String {
    let requests = model.requests();
    messages(requests.last().unwrap()).last().unwrap()["content"].to_string()
}
