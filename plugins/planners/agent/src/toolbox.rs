//! The model's tools. Each is a request to the host, whose refusal becomes the tool's error.

use brass_agent_sdk::planner::patches::{self, Patch, PrepareError};
use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{
    Tool, ToolCall, ToolResult, edits, review, shell, situation, tools,
};
use planning::lookup::{self, Arguments};

use crate::repeats::Repeats;

const CALLS_PER_TURN: usize = 64;
const WARN_AFTER_REPEATS: u32 = 2;
const STOP_AFTER_REPEATS: u32 = 3;
const EDITING: [&str; 3] = ["edit_file", "write_file", "apply_patch"];
const RUNNING: [&str; 2] = ["run", "run_checks"];

pub struct Toolbox {
    own: Vec<Tool>,
    users: Vec<Tool>,
    repeats: Repeats,
    /// How many edits were written.
    pub edits: u32,
    /// How many commands and tools of the user's ran, any of which may have changed files.
    pub commands: u32,
    /// Set when the work must end here, with the reason if it is an error.
    pub end: Option<Result<(), String>>,
}

impl Toolbox {
    pub fn new() -> Self {
        // A person may switch the mode at any time, and other tools would spoil the vendor's cache.
        let mode = if situation::is_conversation() {
            RunMode::Autonomous
        } else {
            task::mode()
        };
        Self::with(mode, tools::offered())
    }

    pub fn with(mode: RunMode, mut users: Vec<Tool>) -> Self {
        let mut own = lookup::definitions();
        own.extend(lookup::read_definitions(include_str!(
            "../prompts/tools.json"
        )));
        users.retain(|theirs| own.iter().all(|ours| ours.name != theirs.name));
        own.retain(|tool| match mode {
            RunMode::ReadOnly => ![&EDITING[..], &RUNNING]
                .concat()
                .contains(&tool.name.as_str()),
            RunMode::Propose => !EDITING.contains(&tool.name.as_str()),
            RunMode::Write | RunMode::Autonomous => true,
        });
        Self {
            own,
            users,
            repeats: Repeats::default(),
            edits: 0,
            commands: 0,
            end: None,
        }
    }

    pub fn definitions(&self) -> Vec<Tool> {
        [&self.own[..], &self.users].concat()
    }

    pub fn actions(&self) -> u32 {
        self.edits + self.commands
    }

    /// Vendors demand a result for every call, so one that is not made has a result too.
    pub fn call_all(&mut self, calls: &[ToolCall], requests_left: u32) -> Vec<ToolResult> {
        let is_stale = |call| self.repeats.times_made(call) >= STOP_AFTER_REPEATS;
        if let Some(call) = calls
            .first()
            .filter(|_| calls.iter().take(CALLS_PER_TURN).all(is_stale))
        {
            self.end = Some(Err(lookup::repeating(call)));
        }
        let mut results = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let outcome = match index {
                _ if self.end.is_some() => Err("Not run: the work has ended.".to_owned()),
                CALLS_PER_TURN.. => Err(format!(
                    "Not run: make at most {CALLS_PER_TURN} calls at a time."
                )),
                _ => self.call_and_count(call),
            };
            results.push(lookup::result(call, outcome));
        }
        if let Some(last) = results.last_mut().filter(|_| requests_left == 1) {
            last.content.push_str(lookup::LAST_REQUEST);
        }
        results
    }

    fn call_and_count(&mut self, call: &ToolCall) -> Result<String, String> {
        let actions = self.actions();
        let mut outcome = self.call(call);
        self.repeats.record(call, self.actions() > actions);
        if self.repeats.times_made(call) > WARN_AFTER_REPEATS {
            let (Ok(content) | Err(content)) = &mut outcome;
            content.push_str(lookup::REPEATED);
        }
        outcome
    }

    fn call(&mut self, call: &ToolCall) -> Result<String, String> {
        let is_among = |tools: &[Tool]| tools.iter().any(|tool| tool.name == call.name);
        if is_among(&self.users) {
            self.commands += 1;
            let ToolResult {
                content, is_error, ..
            } = tools::call(call);
            return if is_error { Err(content) } else { Ok(content) };
        }
        if !is_among(&self.own) {
            let names: Vec<_> = self
                .own
                .iter()
                .chain(&self.users)
                .map(|it| it.name.as_str())
                .collect();
            return Err(format!(
                "There is no tool `{}` in this run. There are: {}.",
                call.name,
                names.join(", ")
            ));
        }
        let arguments = Arguments::of(call)?;
        let (text, path) = (|name| arguments.text(name), || arguments.required("path"));
        match call.name.as_str() {
            "edit_file" => self.write(edits::replace(path()?, text("old")?, text("new")?)),
            "write_file" => self.write(edits::write(path()?, text("content")?)),
            "apply_patch" => self.write(patches::prepare(arguments.required("patch")?)),
            "run" => self.run(arguments.required("command")?),
            "give_up" => {
                review::give_up(arguments.required("reason")?);
                self.end = Some(Ok(()));
                Ok("The work has ended, and your changes are taken back.".to_owned())
            }
            _ => lookup::run(call),
        }
    }

    fn write(&mut self, patch: Result<Patch, PrepareError>) -> Result<String, String> {
        let patch = patch.map_err(|error| match error {
            PrepareError::NoEdit => "Nothing was written: that holds no change. A diff needs \
                `--- a/path` and `+++ b/path` lines."
                .to_owned(),
            PrepareError::Unusable(why) | PrepareError::Denied(why) => {
                format!("Nothing was written: {why}")
            }
        })?;
        patches::apply(&patch)
            .map_err(|refusal| format!("Nothing was written: {}", refusal.text()))?;
        self.edits += 1;
        Ok(format!("Changed {}.", patch.paths().join(", ")))
    }

    fn run(&mut self, command: &str) -> Result<String, String> {
        let ran = shell::run(command).map_err(|refusal| format!("Not run: {}", refusal.text()))?;
        self.commands += 1;
        let output = match ran.output.trim_end().trim_start_matches('\n') {
            "" => "(no output)",
            output => output,
        };
        Ok(format!("Exit code {}\n{output}", ran.exit_code))
    }
}
