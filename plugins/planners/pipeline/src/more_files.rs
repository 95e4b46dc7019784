//! Sends the files that a reply asks for.

use brass_agent_sdk::planner::files;
use planning::render;

use crate::needs::{self, Need};

const ROUNDS: u32 = 2;
const FILES_PER_ROUND: usize = 12;
const BYTES_PER_ROUND: usize = 48 * 1024;

pub struct MoreFiles {
    rounds_left: u32,
}

impl MoreFiles {
    pub fn new() -> Self {
        Self {
            rounds_left: ROUNDS,
        }
    }

    /// The message that answers `reply`, or `None` when the reply is the model's answer.
    pub fn answer(&mut self, reply: &str, requests_left: u32) -> Option<String> {
        let mut needs = needs::read(reply);
        if needs.is_empty() || self.rounds_left == 0 {
            return None;
        }
        self.rounds_left -= 1;
        needs.truncate(FILES_PER_ROUND);
        let mut files = String::new();
        for (served, need) in needs.iter().enumerate() {
            // Each file gets an equal share of the rest, so that one long file cannot crowd out the
            // others.
            let room = BYTES_PER_ROUND.saturating_sub(files.len()) / (needs.len() - served);
            files.push_str(&show(need, room));
        }
        let template = if self.rounds_left == 0 || requests_left == 1 {
            include_str!("../prompts/last-files.md")
        } else {
            include_str!("../prompts/files.md")
        };
        Some(render::fill(template, &[("files", &files)]))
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
