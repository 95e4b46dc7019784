//! The agent's own tools. Each is a request to the host, whose refusal becomes the tool's error.

use brass_agent_sdk::planner::patches::{self, Patch, PrepareError};
use brass_agent_sdk::planner::task::RunMode;
use brass_agent_sdk::planner::{Tool, ToolCall, edits, review, shell};
use planning::lookup::{self, Arguments};
use planning::tool_loop::Effect;

const EDITING: [&str; 3] = ["edit_file", "write_file", "apply_patch"];
const RUNNING: [&str; 2] = ["run", "run_checks"];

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

pub fn call(call: &ToolCall) -> Result<(String, Effect), String> {
    let arguments = Arguments::of(call)?;
    let (text, path) = (|name| arguments.text(name), || arguments.required("path"));
    match call.name.as_str() {
        "edit_file" => write(edits::replace(path()?, text("old")?, text("new")?)),
        "write_file" => write(edits::write(path()?, text("content")?)),
        "apply_patch" => write(patches::prepare(arguments.required("patch")?)),
        "run" => run(arguments.required("command")?),
        "give_up" => {
            review::give_up(arguments.required("reason")?);
            let text = "The work has ended, and your changes are taken back.";
            Ok((text.to_owned(), Effect::Ended))
        }
        _ => Ok((lookup::run(call)?, Effect::None)),
    }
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

fn run(command: &str) -> Result<(String, Effect), String> {
    let ran = shell::run(command).map_err(|refusal| format!("Not run: {}", refusal.text()))?;
    let output = match ran.output.trim_end().trim_start_matches('\n') {
        "" => "(no output)",
        output => output,
    };
    Ok((
        format!("Exit code {}\n{output}", ran.exit_code),
        Effect::Ran,
    ))
}
