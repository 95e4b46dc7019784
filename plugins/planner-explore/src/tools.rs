//! The four tools. Each is a request to the host, whose refusal becomes the tool's error.

use brass_agent_sdk::planner::{Refusal, Tool, ToolCall, commands, files};
use brass_agent_sdk::provider::wire::{items, text};
use planning::render;
use serde_json::Value;

const RESULT_BYTES: usize = 32 * 1024;
const DEFAULT_LINES: u32 = 500;
const MATCHES: u32 = 60;
const MATCH_BYTES: usize = 240;
const PATHS: u32 = 300;

pub fn definitions() -> Vec<Tool> {
    let tools: Value =
        serde_json::from_slice(include_bytes!("../prompts/tools.json")).unwrap_or_default();
    let definition = |tool: &Value| Tool {
        name: text(&tool["name"]).to_owned(),
        description: text(&tool["description"]).to_owned(),
        schema: tool["schema"].to_string(),
    };
    items(&tools).iter().map(definition).collect()
}

/// The result of a call, or what the model should know about its failure.
pub fn run(call: &ToolCall) -> Result<String, String> {
    let Ok(arguments @ Value::Object(_)) = serde_json::from_slice(call.arguments.as_bytes()) else {
        return Err("The arguments must be a JSON object.".to_owned());
    };
    let optional = |name| arguments[name].as_str().filter(|value| !value.is_empty());
    let required =
        |name| optional(name).ok_or_else(|| format!("The argument `{name}` must be a string."));
    let result = match call.name.as_str() {
        "read_file" => read_file(
            required("path")?,
            line(&arguments["start_line"]),
            line(&arguments["end_line"]),
        ),
        "search" => search(required("pattern")?, optional("glob")),
        "list_files" => list_files(optional("glob").unwrap_or("**")),
        "run_checks" => Ok(run_checks()),
        name => {
            return Err(format!(
                "There is no tool `{name}`. To change files, answer with a diff."
            ));
        }
    };
    result.map_err(|refusal| refusal.text().to_owned())
}

/// Small models write numbers as strings.
fn line(value: &Value) -> Option<u32> {
    let number = value.as_u64().or_else(|| text(value).parse().ok())?;
    u32::try_from(number).ok()
}

fn read_file(path: &str, start: Option<u32>, end: Option<u32>) -> Result<String, Refusal> {
    let first = start.unwrap_or(1).max(1);
    let lines = end
        .and_then(|end| end.checked_sub(first))
        .map_or(DEFAULT_LINES, |span| span + 1);
    let excerpt = files::read(path, first, lines)?;
    let shown = render::excerpt(&excerpt, RESULT_BYTES);
    Ok(shown.unwrap_or_else(|| format!("Line {first} is too long to show.")))
}

fn search(pattern: &str, glob: Option<&str>) -> Result<String, Refusal> {
    let matches = files::search(pattern, glob, MATCHES)?;
    let lines = matches.iter().map(|found| {
        let line = found.text.trim_end();
        let line = &line[..line.floor_char_boundary(MATCH_BYTES)];
        format!("{}:{}: {line}", found.path, found.first_line)
    });
    Ok(listing(lines.collect(), MATCHES))
}

fn list_files(glob: &str) -> Result<String, Refusal> {
    Ok(listing(files::paths(glob, PATHS)?, PATHS))
}

fn listing(mut lines: Vec<String>, limit: u32) -> String {
    if lines.is_empty() {
        lines.push("Nothing matches.".to_owned());
    } else if lines.len() >= limit as usize {
        lines.push("There may be more: narrow the request.".to_owned());
    }
    render::shorten(&lines.join("\n"), RESULT_BYTES).into_owned()
}

fn run_checks() -> String {
    match commands::validate().as_slice() {
        [] => "No check can be run here.".to_owned(),
        checks => render::checks(checks),
    }
}
