//! The default planner. One request is usually enough, and it needs no tools: a model that lacks
//! some code names it in plain text.

mod needs;
#[cfg(test)]
mod tests;

use brass_agent_sdk::planner::{AssistantTurn, Message, Planner, files};
use planning::{Strategy, render};

use needs::Need;

const ROUNDS: u32 = 2;
const FILES_PER_ROUND: usize = 12;
const BYTES_PER_ROUND: usize = 48 * 1024;

struct Pipeline {
    rounds_left: u32,
}

impl Planner for Pipeline {
    const NAME: &str = "pipeline";
    const SUMMARY: &str = "Validates, asks once with the relevant code, then patches and repairs";

    fn plan() -> Result<String, String> {
        planning::run(Self {
            rounds_left: ROUNDS,
        })
    }
}

impl Strategy for Pipeline {
    const PROMPT: &str = include_str!("../prompts/strategy.md");

    fn follow_up(
        &mut self,
        turn: &AssistantTurn,
        requests_left: u32,
    ) -> Result<Option<Message>, String> {
        let mut needs = needs::read(&turn.text);
        if needs.is_empty() || self.rounds_left == 0 {
            return Ok(None);
        }
        self.rounds_left -= 1;
        needs.truncate(FILES_PER_ROUND);
        let mut files = String::new();
        for (served, need) in needs.iter().enumerate() {
            // An equal share of what is left, so that one long file cannot crowd out the rest.
            let room = BYTES_PER_ROUND.saturating_sub(files.len()) / (needs.len() - served);
            files.push_str(&show(need, room));
        }
        let template = if self.rounds_left == 0 || requests_left == 1 {
            include_str!("../prompts/last-files.md")
        } else {
            include_str!("../prompts/files.md")
        };
        Ok(Some(Message::User(render::fill(
            template,
            &[("files", &files)],
        ))))
    }
}

fn show(need: &Need, room: usize) -> String {
    let unavailable = |reason: &str| format!("\n## {} cannot be shown\n{reason}\n", need.path);
    match files::read(need.path, need.first_line, need.lines) {
        Ok(excerpt) => render::excerpt(&excerpt, room)
            .unwrap_or_else(|| unavailable("Its lines are too long.")),
        Err(refusal) => unavailable(refusal.text()),
    }
}

brass_agent_sdk::export_planner!(Pipeline);
