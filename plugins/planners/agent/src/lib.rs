//! A planner that lets the model edit, run commands and try again until it is done.
//!
//! [`Agent::plan`] is the loop. `talk` keeps the conversation, and `shrinking` keeps it within the
//! model's context. `toolbox` carries out calls, and `ending` decides whether a reply is the last.

mod ending;
mod opening;
mod repeats;
mod shrinking;
mod talk;
#[cfg(test)]
mod tests;
mod toolbox;

use brass_agent_sdk::planner::{Message, Planner, situation};

use ending::{Ending, Next};
use talk::Talk;
use toolbox::Toolbox;

struct Agent;

impl Planner for Agent {
    const NAME: &str = "agent";
    const SUMMARY: &str = "Lets the model edit, run commands and try again";

    fn plan() -> Result<String, String> {
        if situation::wants_summary() {
            return Talk::summarise_all();
        }
        let mut toolbox = Toolbox::new();
        let mut talk = Talk::open(toolbox.definitions());
        let mut ending = Ending::new();
        loop {
            let turn = talk.ask()?;
            if turn.tool_calls.is_empty() {
                match ending.consider(&turn.text, &toolbox)? {
                    Next::Answer(answer) => return Ok(answer),
                    Next::Say(text) => talk.add(Message::User(text)),
                }
                continue;
            }
            let results = toolbox.call_all(&turn.tool_calls, talk.requests_left());
            talk.add(Message::ToolResults(results));
            if let Some(end) = toolbox.end.take() {
                return end.map(|()| turn.text);
            }
        }
    }
}

brass_agent_sdk::export_planner!(Agent);
