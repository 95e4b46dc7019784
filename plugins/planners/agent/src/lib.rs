//! The planner that lets the model edit, run commands and try again until it is done. It is the
//! shared tool loop, with every power.

mod commands;
#[cfg(test)]
mod tests;
mod tools;
mod user_tools;

use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{Message, Planner, Tool, ToolCall, agents, situation, transcript};
use planning::tool_loop::{self, Config, Outcome};
use planning::{lookup, render};

#[derive(Default)]
struct Agent {
    own_tools: Vec<Tool>,
}

/// Serves a `task`: it reads, and answers the main agent.
struct SubAgent(agents::Definition);

impl Planner for Agent {
    const NAME: &str = "agent";
    const SUMMARY: &str = "Lets the model edit, run commands and try again";

    fn plan() -> Result<String, String> {
        if situation::wants_summary() {
            return tool_loop::summarise_all(&Self::default());
        }
        if let Some(definition) = agents::current() {
            return tool_loop::run(&SubAgent(definition));
        }
        // The user may switch the mode at any time, and a changed tool list would invalidate the
        // vendor's cache.
        let mode = if situation::is_conversation() {
            RunMode::Autonomous
        } else {
            task::mode()
        };
        let mut own_tools = tools::definitions(mode);
        own_tools
            .iter_mut()
            .filter(|tool| tool.name == "task")
            .for_each(tools::offer_agents);
        tool_loop::run(&Self { own_tools })
    }
}

impl Config for Agent {
    fn system_prompt(&self) -> String {
        let role = if situation::is_conversation() {
            include_str!("../prompts/role-conversation.md")
        } else {
            include_str!("../prompts/role-run.md")
        };
        let further = render::sections(&[("Further tools", &user_tools::guidance())]);
        [role, include_str!("../prompts/working.md"), &further].join("\n")
    }

    fn mode_prompt(&self) -> &'static str {
        match task::mode() {
            RunMode::ReadOnly => include_str!("../prompts/mode-read-only.md"),
            RunMode::Propose if situation::is_conversation() => {
                include_str!("../prompts/mode-propose-asking.md")
            }
            RunMode::Propose => include_str!("../prompts/mode-propose.md"),
            RunMode::Write => include_str!("../prompts/mode-write.md"),
            RunMode::Autonomous => include_str!("../prompts/mode-autonomous.md"),
        }
    }

    fn repair_prompt(&self) -> &'static str {
        include_str!("../prompts/repair.md")
    }

    fn answers_with_patch(&self) -> bool {
        false
    }

    fn tools(&self) -> Vec<Tool> {
        [self.own_tools.clone(), user_tools::current()].concat()
    }

    fn has_hidden_tools(&self) -> bool {
        user_tools::are_some_hidden()
    }

    fn call(&self, call: &ToolCall, following: &[ToolCall]) -> Vec<Outcome> {
        if self.own_tools.iter().any(|tool| tool.name == call.name) {
            return tools::call(call, following);
        }
        vec![user_tools::call(call)]
    }

    fn earlier_messages(&self) -> Vec<Message> {
        transcript::messages()
    }

    fn store(&self, message: &Message) {
        transcript::append(message);
    }

    fn replace_stored(&self, messages: &[Message]) {
        transcript::replace(messages);
    }
}

impl Config for SubAgent {
    fn system_prompt(&self) -> String {
        [
            include_str!("../prompts/role-sub-agent.md"),
            &render::sections(&[("Your role", &self.0.instructions)]),
        ]
        .join("\n")
    }

    fn mode_prompt(&self) -> &'static str {
        ""
    }

    fn repair_prompt(&self) -> &'static str {
        ""
    }

    fn answers_with_patch(&self) -> bool {
        false
    }

    fn tools(&self) -> Vec<Tool> {
        let mut tools = lookup::definitions();
        tools.retain(|tool| {
            self.0
                .tools
                .as_ref()
                .is_none_or(|names| names.contains(&tool.name))
        });
        tools
    }
}

brass_agent_sdk::export_planner!(Agent);
