//! The read-only tools, and code shared by all tools. Each tool is a request to the host, whose
//! refusal becomes the tool's error.

use brass_agent_sdk::planner::{Refusal, Tool, ToolCall, ToolResult, commands, files};
use brass_agent_sdk::provider::wire::{items, json_object, text};
use serde_json::Value;

use crate::render;

/// This note is appended to the result of a call that the model has made before.
pub const REPEATED: &str = include_str!("../prompts/repeated.md");
/// This note is appended to the last result before the run's last request.
pub const LAST_REQUEST: &str = include_str!("../prompts/last-request.md");

const RESULT_BYTES: usize = 32 * 1024;
const DEFAULT_LINES: u32 = 500;
const MATCHES: usize = 60;
/// Matches beyond those shown are only counted per file, up to this limit.
const COUNTED_MATCHES: u32 = 500;
const MATCH_BYTES: usize = 240;
const PATHS: u32 = 300;

/// `read_file`, `search` and `list_files`. Each planner describes `run_checks` in its own words.
pub fn definitions() -> Vec<Tool> {
    read_definitions(include_str!("../prompts/tools.json"))
}

/// Reads tools from a JSON list of `{name, description, schema}`.
pub fn read_definitions(json: &str) -> Vec<Tool> {
    let tools: Value = serde_json::from_slice(json.as_bytes()).unwrap_or_default();
    let definition = |tool: &Value| Tool {
        name: text(&tool["name"]).to_owned(),
        description: text(&tool["description"]).to_owned(),
        schema: tool["schema"].to_string(),
    };
    items(&tools).iter().map(definition).collect()
}

/// The arguments of a call. Each error tells the model what was wrong with them.
pub struct Arguments(Value);

impl Arguments {
    /// Fails unless the call's arguments are a JSON object.
    pub fn of(call: &ToolCall) -> Result<Self, String> {
        match serde_json::from_slice(call.arguments.as_bytes()) {
            Ok(arguments @ Value::Object(_)) => Ok(Self(arguments)),
            _ => Err("The arguments must be a JSON object.".to_owned()),
        }
    }

    /// A string argument that may be empty.
    pub fn text(&self, name: &str) -> Result<&str, String> {
        let text = self.0[name].as_str();
        text.ok_or_else(|| format!("The argument `{name}` must be a string."))
    }

    /// A string argument that must not be empty.
    pub fn required(&self, name: &str) -> Result<&str, String> {
        match self.text(name)? {
            "" => Err(format!("The argument `{name}` must not be empty.")),
            text => Ok(text),
        }
    }
}

/// Runs a call. The error is written for the model.
pub fn run(call: &ToolCall) -> Result<String, String> {
    let arguments = Arguments::of(call)?;
    let glob = arguments.required("glob").ok();
    let result = match call.name.as_str() {
        "read_file" => read_file(
            arguments.required("path")?,
            line(&arguments.0["start_line"]),
            line(&arguments.0["end_line"]),
        ),
        "search" => search(arguments.required("pattern")?, glob),
        "list_files" => list_files(glob.unwrap_or("**")),
        "run_checks" => Ok(run_checks()),
        name => return Err(format!("There is no tool `{name}`.")),
    };
    result.map_err(|refusal| refusal.text().to_owned())
}

/// Pairs a call with its outcome.
pub fn result(call: &ToolCall, outcome: Result<String, String>) -> ToolResult {
    let is_error = outcome.is_err();
    let (Ok(content) | Err(content)) = outcome;
    ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content,
        is_error,
    }
}

/// A key that is equal for calls that differ only in their id or the spacing of their arguments.
pub fn fingerprint(call: &ToolCall) -> String {
    format!("{} {}", call.name, json_object(&call.arguments))
}

/// The reason for ending a run whose model keeps repeating `call`.
pub fn repeating(call: &ToolCall) -> String {
    format!(
        "the model keeps repeating its call to {}; try a narrower goal, --file, or another model",
        call.name
    )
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
    if first > excerpt.total_lines {
        return Ok(format!("{path} has {} lines.", excerpt.total_lines));
    }
    let shown = render::excerpt(&excerpt, RESULT_BYTES);
    Ok(shown.unwrap_or_else(|| format!("Line {first} is too long to show.")))
}

fn search(pattern: &str, glob: Option<&str>) -> Result<String, Refusal> {
    let matches = files::search(pattern, glob, COUNTED_MATCHES)?;
    let (shown, more) = matches.split_at(matches.len().min(MATCHES));
    let lines = shown.iter().map(|found| {
        let line = found.text.trim_end();
        let line = &line[..line.floor_char_boundary(MATCH_BYTES)];
        format!("{}:{}: {line}", found.path, found.first_line)
    });
    let counts = more.chunk_by(|one, next| one.path == next.path);
    let counts = counts.map(|same| format!("{}: {} more, not shown", same[0].path, same.len()));
    let is_cut = matches.len() >= COUNTED_MATCHES as usize;
    Ok(listing(lines.chain(counts).collect(), is_cut))
}

fn list_files(glob: &str) -> Result<String, Refusal> {
    let paths = files::paths(glob, PATHS)?;
    let is_cut = paths.len() >= PATHS as usize;
    Ok(listing(paths, is_cut))
}

fn listing(mut lines: Vec<String>, is_cut: bool) -> String {
    if lines.is_empty() {
        lines.push("Nothing matches.".to_owned());
    } else if is_cut {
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
