//! The planner whose model looks around with tools and then answers with a diff. It is the shared
//! tool loop with no power, so a repository may choose it without being trusted.

#[cfg(test)]
mod tests;

use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{Planner, Tool};
use planning::lookup;
use planning::tool_loop::{self, Config};

struct Explore;

impl Planner for Explore {
    const NAME: &str = "explore";
    const SUMMARY: &str = "Lets the model read, search and run the checks before it patches";

    fn plan() -> Result<String, String> {
        tool_loop::run(&Self)
    }
}

impl Config for Explore {
    fn system_prompt(&self) -> String {
        planning::patch_system_prompt(include_str!("../prompts/strategy.md"))
    }

    fn mode_prompt(&self) -> &'static str {
        match task::mode() {
            RunMode::ReadOnly => planning::READ_ONLY_PROMPT,
            RunMode::Propose | RunMode::Write | RunMode::Autonomous => "",
        }
    }

    fn repair_prompt(&self) -> &'static str {
        planning::REPAIR_PROMPT
    }

    fn answers_with_patch(&self) -> bool {
        true
    }

    fn tools(&self) -> Vec<Tool> {
        let checks = lookup::read_definitions(include_str!("../prompts/tools.json"));
        [lookup::definitions(), checks].concat()
    }
}

brass_agent_sdk::export_planner!(Explore);
