//! A planner that asks the model once, and never repairs.

use brass_agent_sdk::planner::{Conversation, Planner, commands, files, model, patches, task};

struct OneShot;

impl Planner for OneShot {
    const NAME: &str = "one-shot";
    const SUMMARY: &str = "One request, one patch, no repair";

    fn plan() -> Result<String, String> {
        let goal = task::goal();
        let ran = commands::validate().into_iter().flat_map(|check| check.ran);
        let output: String = ran.map(|finished| finished.output).collect();
        let code = files::relevant(&goal, &output, task::context_budget_bytes());
        let mut question = format!("{goal}\n\n{output}");
        for excerpt in code.into_iter().flat_map(|selection| selection.excerpts) {
            question += &format!("\n\n{}:\n{}", excerpt.path, excerpt.text);
        }

        let conversation = Conversation::new("Reply with a unified diff.", question);
        let reply = model::complete(model::Purpose::Plan, &conversation);
        let reply = reply.map_err(|error| error.text().to_owned())?.turn.text;
        let Ok(patch) = patches::prepare(&reply) else {
            return Ok(reply);
        };
        // The host validates after a write, and rolls back if need be.
        let handed_in = match task::mode() {
            task::RunMode::ReadOnly => Ok(()),
            task::RunMode::Propose => patches::propose(&patch),
            task::RunMode::Write | task::RunMode::Autonomous => patches::apply(&patch),
        };
        Ok(handed_in.map_or_else(
            |refusal| refusal.text().to_owned(),
            |()| patch.explanation(),
        ))
    }
}

brass_agent_sdk::export_planner!(OneShot);
