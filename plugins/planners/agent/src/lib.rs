//! The planner that lets the model edit, run commands and try again until it is done. It is the
//! shared tool loop, with every power.

mod commands;
#[cfg(test)]
mod tests;
mod tools;

use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{
    Message, Planner, Tool, ToolCall, agents, situation, tools as user_tools, transcript,
};
use planning::tool_loop::{self, Config, Effect, Outcome};
use planning::{lookup, render};

#[derive(Default)]
struct Agent {
    own_tools: Vec<Tool>,
    user_tools: Vec<Tool>,
}

/// Serves a `task`: it reads, and answers the main agent.
struct SubAgent;

impl Planner for Agent {
    const NAME: &str = "agent";
    const SUMMARY: &str = "Lets the model edit, run commands and try again";

    fn plan() -> Result<String, String> {
        if situation::wants_summary() {
            return tool_loop::summarise_all(&Self::default());
        }
        if agents::current().is_some() {
            return tool_loop::run(&SubAgent);
        }
        // The user may switch the mode at any time, and a changed tool list would invalidate the
        // vendor's cache.
        let mode = if situation::is_conversation() {
            RunMode::Autonomous
        } else {
            task::mode()
        };
        let all = tools::definitions(RunMode::Autonomous);
        let mut user_tools = user_tools::offered();
        user_tools.retain(|theirs| all.iter().all(|ours| ours.name != theirs.name));
        tool_loop::run(&Self {
            own_tools: tools::definitions(mode),
            user_tools,
        })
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
        [&self.own_tools[..], &self.user_tools].concat()
    }

    fn call(&self, call: &ToolCall, following: &[ToolCall]) -> Vec<Outcome> {
        if self.user_tools.iter().all(|tool| tool.name != call.name) {
            return tools::call(call, following);
        }
        let result = user_tools::call(call);
        let outcome = if result.is_error { Err } else { Ok };
        vec![(outcome(result.content), Effect::Ran)]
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
        include_str!("../prompts/role-sub-agent.md").to_owned()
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
        lookup::definitions()
    }
}

brass_agent_sdk::export_planner!(Agent);
