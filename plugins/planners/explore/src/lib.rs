//! A planner for capable models: from the same first request, they look around with tools until
//! they can answer.

#[cfg(test)]
mod tests;

use brass_agent_sdk::planner::{AssistantTurn, Message, Planner, Tool, ToolCall, ToolResult};
use planning::Strategy;
use planning::lookup::{self, fingerprint};

const CALLS_PER_TURN: usize = 16;

#[derive(Default)]
struct Explore {
    /// The calls since the last answer. No file has changed in between, so a repeat learns nothing.
    made: Vec<String>,
}

impl Planner for Explore {
    const NAME: &str = "explore";
    const SUMMARY: &str = "Lets the model read, search and run the checks before it patches";

    fn plan() -> Result<String, String> {
        planning::run(Self::default())
    }
}

impl Strategy for Explore {
    const PROMPT: &str = include_str!("../prompts/strategy.md");

    fn tools() -> Vec<Tool> {
        let checks = lookup::read_definitions(include_str!("../prompts/tools.json"));
        [lookup::definitions(), checks].concat()
    }

    fn follow_up(
        &mut self,
        turn: &AssistantTurn,
        requests_left: u32,
    ) -> Result<Option<Message>, String> {
        let calls = &turn.tool_calls;
        let Some(first) = calls.first() else {
            self.made.clear();
            return Ok(None);
        };
        if calls
            .iter()
            .take(CALLS_PER_TURN)
            .all(|call| self.times_made(call) >= 2)
        {
            return Err(lookup::repeating(first));
        }
        let numbered = calls.iter().enumerate();
        let mut results: Vec<ToolResult> = numbered
            .map(|(index, call)| self.result(index, call))
            .collect();
        if let Some(last) = results.last_mut().filter(|_| requests_left == 1) {
            last.content.push_str(lookup::LAST_REQUEST);
        }
        self.made
            .extend(calls.iter().take(CALLS_PER_TURN).map(fingerprint));
        Ok(Some(Message::ToolResults(results)))
    }
}

impl Explore {
    /// Vendors demand a result for every call, so a refusal is one too.
    fn result(&self, index: usize, call: &ToolCall) -> ToolResult {
        let outcome = if index < CALLS_PER_TURN {
            lookup::run(call)
        } else {
            Err(format!(
                "Not run: make at most {CALLS_PER_TURN} calls at a time."
            ))
        };
        let mut result = lookup::result(call, outcome);
        if self.times_made(call) > 0 {
            result.content.push_str(lookup::REPEATED);
        }
        result
    }

    fn times_made(&self, call: &ToolCall) -> usize {
        let call = fingerprint(call);
        self.made.iter().filter(|made| **made == call).count()
    }
}

brass_agent_sdk::export_planner!(Explore);
