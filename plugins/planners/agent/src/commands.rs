//! The tools `run` and `job`.

use brass_agent_sdk::planner::ToolCall;
use brass_agent_sdk::planner::jobs::{self, Launch, Progress, State};
use planning::Arguments;
use planning::tool_loop::Effect;

/// Some models give a timeout in milliseconds. One that meant seconds only gets a job sooner.
const LEAST_MILLISECONDS: u32 = 1000;

pub fn run(call: &ToolCall) -> Result<(String, Effect), String> {
    let arguments = Arguments::of(
        call,
        &["command", "cwd", "timeout", "timeout_ms", "background"],
    )?;
    let timeout = arguments.number("timeout")?.map(|it| {
        if it < LEAST_MILLISECONDS {
            it * 1000
        } else {
            it
        }
    });
    let launch = Launch {
        text: arguments.required("command")?.to_owned(),
        directory: arguments.optional("cwd")?.map(String::from),
        wait_ms: timeout
            .or(arguments.number("timeout_ms")?)
            .filter(|it| *it > 0),
        is_background: arguments.flag("background")?,
    };
    let progress =
        jobs::start(&launch).map_err(|refusal| format!("Not run: {}", refusal.text()))?;
    Ok((describe(&progress, "(no output)"), Effect::Ran))
}

pub fn job(call: &ToolCall) -> Result<(String, Effect), String> {
    let arguments = Arguments::of(call, &["id", "input", "stop"])?;
    let id = arguments
        .number("id")?
        .ok_or("The argument `id` must be a job's number.")?;
    let progress = match (arguments.optional("input")?, arguments.flag("stop")?) {
        (Some(_), true) => {
            return Err("Nothing was done: give `input` or `stop`, and not both.".to_owned());
        }
        (None, true) => jobs::stop(id)?,
        (input, false) => jobs::poll(id, input)?,
    };
    let effect = match progress.state {
        State::Running(_) => Effect::Waited,
        State::Exited(_) => Effect::Ran,
    };
    Ok((describe(&progress, "(no new output)"), effect))
}

fn describe(progress: &Progress, silence: &str) -> String {
    let state = match progress.state {
        State::Running(id) => format!("Still running, as job {id}"),
        State::Exited(code) => format!("Exit code {code}"),
    };
    let output = match progress.output.trim_end().trim_start_matches('\n') {
        "" => silence,
        output => output,
    };
    let rest = progress
        .full_output
        .as_ref()
        .map(|path| format!("\nread_file gives all of the output at {path}"));
    format!("{state}\n{output}{}", rest.unwrap_or_default())
}
