//! The read-only tools, and code shared by all tools. Each tool is a request to the host, whose
//! refusal becomes the tool's error.

use brass_agent_sdk::planner::files::Excerpt;
use brass_agent_sdk::planner::lookup::{self, Content, Matches, Query, Range};
use brass_agent_sdk::planner::{Tool, ToolCall, ToolResult, commands, files};
use brass_agent_sdk::provider::wire::{items, json_object, text};
use serde_json::Value;

use crate::{Arguments, render};

/// This note is appended to the result of a call that the model has made before.
pub const REPEATED: &str = include_str!("../prompts/repeated.md");
/// This note is appended to the last result before the run's last request.
pub const LAST_REQUEST: &str = include_str!("../prompts/last-request.md");

const RESULT_BYTES: usize = 32 * 1024;
const DEFAULT_LINES: u32 = 500;
const MATCHES: usize = 60;
/// Matches beyond those shown are only counted per file, up to this limit.
const COUNTED_MATCHES: u32 = 500;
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

/// Runs a call. The error is written for the model.
pub fn run(call: &ToolCall) -> Result<String, String> {
    let taking = |names| Arguments::of(call, names);
    match call.name.as_str() {
        "read_file" => read_file(&taking(&[
            "path",
            "start_line",
            "end_line",
            "limit",
            "column",
        ])?),
        "search" => search(&taking(&[
            "pattern",
            "glob",
            "path",
            "context",
            "files_only",
            "ignore_case",
        ])?),
        "list_files" => list_files(&taking(&["glob", "path"])?),
        "run_checks" => taking(&[]).map(|_| run_checks()),
        name => Err(format!("There is no tool `{name}`.")),
    }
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

fn read_file(arguments: &Arguments) -> Result<String, String> {
    let path = arguments.required("path")?;
    let first_line = arguments.number("start_line")?.unwrap_or(1).max(1);
    let span = arguments
        .number("end_line")?
        .and_then(|end| end.checked_sub(first_line - 1));
    let range = Range {
        first_line,
        max_lines: span
            .or(arguments.number("limit")?)
            .filter(|it| *it > 0)
            .unwrap_or(DEFAULT_LINES),
        first_column: arguments.number("column")?.unwrap_or(1),
    };
    Ok(match lookup::read(path, range)? {
        Content::Picture(reference) => reference,
        Content::Folder(names) if names.is_empty() => format!("{path} is an empty folder."),
        Content::Folder(names) => listing(names, false),
        Content::Text(excerpt) if first_line > excerpt.total_lines => {
            format!("{path} has {} lines.", excerpt.total_lines)
        }
        Content::Text(excerpt) => render::numbered(&excerpt),
    })
}

/// The files that `path` and `glob` name together.
fn glob(arguments: &Arguments) -> Result<Option<String>, String> {
    let folder = arguments.optional("path")?.filter(|it| *it != ".");
    Ok(match (folder, arguments.optional("glob")?) {
        (Some(folder), Some(glob)) => Some(format!("{folder}/**/{glob}")),
        (folder, glob) => folder.or(glob).map(String::from),
    })
}

fn search(arguments: &Arguments) -> Result<String, String> {
    let case = if arguments.flag("ignore_case")? {
        "(?i)"
    } else {
        ""
    };
    let query = Query {
        pattern: [case, arguments.required("pattern")?].concat(),
        glob: glob(arguments)?,
        context_lines: arguments.number("context")?.unwrap_or(0),
        is_one_per_file: arguments.flag("files_only")?,
        limit: COUNTED_MATCHES,
    };
    let Matches { excerpts, skipped } = lookup::search(&query)?;
    let is_cut = excerpts.len() >= COUNTED_MATCHES as usize;
    let lines = if query.is_one_per_file {
        excerpts.into_iter().map(|found| found.path).collect()
    } else {
        matching_lines(&excerpts, query.context_lines > 0)
    };
    Ok([vec![listing(lines, is_cut)], skipped].concat().join("\n"))
}

fn matching_lines(matches: &[Excerpt], has_context: bool) -> Vec<String> {
    let (shown, more) = matches.split_at(matches.len().min(MATCHES));
    let mut lines = Vec::new();
    for found in shown {
        lines.extend((has_context && !lines.is_empty()).then(|| "--".to_owned()));
        let text = found.text.strip_suffix('\n').unwrap_or(&found.text);
        let numbered = (found.first_line..).zip(text.split('\n'));
        lines.extend(
            numbered.map(|(number, line)| format!("{}:{number}: {}", found.path, line.trim_end())),
        );
    }
    let counts = more.chunk_by(|one, next| one.path == next.path);
    lines.extend(counts.map(|same| format!("{}: {} more, not shown", same[0].path, same.len())));
    lines
}

fn list_files(arguments: &Arguments) -> Result<String, String> {
    let paths = files::paths(glob(arguments)?.as_deref().unwrap_or("**"), PATHS)?;
    let note = if paths.len() >= PATHS as usize {
        "\nOnly the files nearest to the top are listed. Name a folder for more."
    } else {
        ""
    };
    Ok(listing(paths, false) + note)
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
