//! Decides what a run does. The `files`, `commands` and `patches` modules offer the other steps.

use brass_agent_sdk::planner::{Conversation, Planner, model, task};

struct Plugin;

impl Planner for Plugin {
    const NAME: &str = "{{name}}";
    const SUMMARY: &str = "Passes the goal to the model and changes nothing";

    fn plan() -> Result<String, String> {
        let conversation = Conversation::new("Answer briefly.", task::goal());
        let reply = model::complete(model::Purpose::Explain, &conversation);
        Ok(reply.map_err(|error| error.text().to_owned())?.turn.text)
    }
}

brass_agent_sdk::export_planner!(Plugin);
