//! The agent's own tools. Each is a request to the host, whose refusal becomes the tool's error.

use brass_agent_sdk::planner::patches::{self, Patch, PrepareError};
use brass_agent_sdk::planner::task::RunMode;
use brass_agent_sdk::planner::{Tool, ToolCall, agents, bulk_edits, edits, pages, review};
use brass_agent_sdk::provider::wire::json_object;
use planning::tool_loop::{Effect, Outcome};
use planning::{Arguments, lookup};

use crate::commands;

const EDITING: [&str; 3] = ["edit_file", "write_file", "apply_patch"];
const RUNNING: [&str; 3] = ["run", "job", "run_checks"];
/// What other agents call their general sub-agent, or the one that only reads.
const GENERAL_AGENTS: [&str; 3] = ["general", "general-purpose", "explore"];

/// The tools that work in `mode`.
pub fn definitions(mode: RunMode) -> Vec<Tool> {
    let mut tools = lookup::definitions();
    tools.extend(lookup::read_definitions(include_str!(
        "../prompts/tools.json"
    )));
    tools.retain(|tool| {
        let name = tool.name.as_str();
        match mode {
            RunMode::ReadOnly => !EDITING.contains(&name) && !RUNNING.contains(&name),
            RunMode::Propose => !EDITING.contains(&name),
            RunMode::Write | RunMode::Autonomous => true,
        }
    });
    tools
}

/// Lets `task` name the kinds of sub-agent that the user has, if there are any.
pub fn offer_agents(task: &mut Tool) {
    let kinds = agents::offered();
    if !kinds.is_empty() {
        task.description += " `agent` chooses a specialist, which only reads too:";
        task.description.extend(
            kinds
                .iter()
                .map(|kind| format!("\n- {}: {}", kind.name, kind.description)),
        );
        let mut schema = json_object(&task.schema);
        schema["properties"]["agent"] = json_object(r#"{"type": "string"}"#);
        task.schema = schema.to_string();
    }
}

/// Carries out `call`. A `task` runs together with those that directly follow it.
pub fn call(call: &ToolCall, following: &[ToolCall]) -> Vec<Outcome> {
    let outcome = match call.name.as_str() {
        "task" => match task(call) {
            Ok(first) => return delegate(first, following),
            Err(why) => Err(why),
        },
        _ => call_alone(call),
    };
    vec![outcome.map_or_else(
        |why| (Err(why), Effect::None),
        |(text, effect)| (Ok(text), effect),
    )]
}

fn call_alone(call: &ToolCall) -> Result<(String, Effect), String> {
    let taking = |names| Arguments::of(call, names);
    match call.name.as_str() {
        "edit_file" => {
            let given = taking(&["path", "old", "new", "replace_all"])?;
            let replace = if given.flag("replace_all")? {
                bulk_edits::replace_all
            } else {
                edits::replace
            };
            write(replace(
                given.required("path")?,
                given.text("old")?,
                given.text("new")?,
            ))
        }
        "write_file" => {
            let given = taking(&["path", "content"])?;
            write(edits::write(
                given.required("path")?,
                given.text("content")?,
            ))
        }
        "apply_patch" => write(patches::prepare(taking(&["patch"])?.required("patch")?)),
        "run" => commands::run(call),
        "job" => commands::job(call),
        // Models add a `prompt` that says what they look for. They get the whole page.
        "fetch" => Ok((
            pages::fetch(taking(&["url", "prompt"])?.required("url")?)?,
            Effect::None,
        )),
        "give_up" => {
            review::give_up(taking(&["reason"])?.required("reason")?);
            Ok(("The work has ended.".to_owned(), Effect::Ended))
        }
        _ => Ok((lookup::run(call)?, Effect::None)),
    }
}

fn task(call: &ToolCall) -> Result<agents::Request, String> {
    let given = Arguments::of(call, &["prompt", "agent"])?;
    let is_defined = |name: &str| {
        agents::offered()
            .iter()
            .any(|kind| kind.name.eq_ignore_ascii_case(name))
    };
    let agent = given
        .optional("agent")?
        .filter(|it| is_defined(it) || !GENERAL_AGENTS.contains(&it.to_ascii_lowercase().as_str()));
    Ok(agents::Request {
        prompt: given.required("prompt")?.to_owned(),
        agent: agent.map(String::from),
    })
}

fn delegate(first: agents::Request, following: &[ToolCall]) -> Vec<Outcome> {
    let others = following
        .iter()
        .take_while(|it| it.name == "task")
        .map_while(|it| task(it).ok());
    let answers = agents::run(&Vec::from_iter([first].into_iter().chain(others)));
    answers
        .into_iter()
        .map(|answer| (answer.map_err(String::from), Effect::None))
        .collect()
}

fn write(patch: Result<Patch, PrepareError>) -> Result<(String, Effect), String> {
    let not_written = |why: &str| format!("Nothing was written: {why}");
    let patch = patch.map_err(|error| match error {
        PrepareError::NoEdit => {
            not_written("that holds no change. A diff needs `--- a/path` and `+++ b/path` lines.")
        }
        PrepareError::Unusable(why) | PrepareError::Denied(why) => not_written(&why),
    })?;
    patches::apply(&patch).map_err(|refusal| not_written(refusal.text()))?;
    Ok((
        format!("Changed {}.", patch.paths().join(", ")),
        Effect::Edited,
    ))
}
