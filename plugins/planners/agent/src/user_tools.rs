//! The user's own tools, and the search for those that a request has no room for.

use brass_agent_sdk::planner::{Tool, ToolCall, tool_search, tools};
use planning::tool_loop::{Effect, Outcome};
use planning::{Arguments, lookup};

pub use tools::guidance;

const SEARCH: &str = "search_tools";
const TOOLS_PER_SEARCH: u32 = 5;

pub fn current() -> Vec<Tool> {
    let mut tools = tool_search::current();
    if are_some_hidden() {
        let search = lookup::read_definitions(include_str!("../prompts/search-tools.json"));
        tools.splice(..0, search);
    }
    tools
}

pub fn are_some_hidden() -> bool {
    tool_search::hidden_count() > 0
}

pub fn call(call: &ToolCall) -> Outcome {
    if call.name == SEARCH {
        return (search(call), Effect::None);
    }
    let result = tools::call(call);
    let outcome = if result.is_error { Err } else { Ok };
    (outcome(result.content), Effect::Ran)
}

fn search(call: &ToolCall) -> Result<String, String> {
    let given = Arguments::of(call, &["query"])?;
    let found = tool_search::find(given.required("query")?, TOOLS_PER_SEARCH);
    if found.is_empty() {
        return Ok("No tool fits. Try other words, or the name of a server.".to_owned());
    }
    let names = Vec::from_iter(found.iter().map(|tool| tool.name.as_str()));
    Ok(format!("You can now call: {}.", names.join(", ")))
}
