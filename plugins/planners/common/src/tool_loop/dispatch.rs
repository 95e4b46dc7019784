//! Carries out the model's tool calls, and notices when the model repeats itself.

use std::collections::VecDeque;

use brass_agent_sdk::planner::{Tool, ToolCall, ToolResult, calls, inbox};

use super::repeats::Repeats;
use super::{Config, Effect, Outcome};
use crate::lookup;

const CALLS_PER_REPLY: usize = 64;
const WARN_AFTER_REPEATS: u32 = 2;
const STOP_AFTER_REPEATS: u32 = 3;

pub struct Dispatcher<'a> {
    config: &'a dyn Config,
    tools: Vec<Tool>,
    repeats: Repeats,
    /// The outcomes of the next calls, which ran together with an earlier one.
    ready: VecDeque<Outcome>,
    /// How many edits were written.
    pub edits: u32,
    /// How many commands and user tools ran. Any of them may have changed files.
    pub commands: u32,
    /// The end of the turn, once it must end, with the reason if that is an error.
    pub end: Option<Result<(), String>>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(config: &'a dyn Config) -> Self {
        Self {
            config,
            tools: config.tools(),
            repeats: Repeats::default(),
            ready: VecDeque::new(),
            edits: 0,
            commands: 0,
            end: None,
        }
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// Returns the tools as they are now, since a search or a server may have changed them.
    pub fn refresh_tools(&mut self) -> Vec<Tool> {
        self.tools = self.config.tools();
        self.tools.clone()
    }

    pub fn actions(&self) -> u32 {
        self.edits + self.commands
    }

    /// After a new patch or a message from the user, an earlier call is worth making again.
    pub fn forget_repeats(&mut self) {
        self.repeats = Repeats::default();
    }

    /// Vendors demand a result for every call, so a call that is not made gets a result too.
    pub fn call_all(&mut self, batch: &[ToolCall], requests_left: u32) -> Vec<ToolResult> {
        let is_stale = |call| self.repeats.times_made(call) >= STOP_AFTER_REPEATS;
        let is_looping = batch.iter().take(CALLS_PER_REPLY).all(is_stale);
        if let Some(call) = batch.first().filter(|_| is_looping) {
            self.end = Some(Err(lookup::repeating(call)));
        }
        let mut results = Vec::new();
        for (index, call) in batch.iter().enumerate() {
            calls::begin(call);
            let following = batch
                .get(index + 1..batch.len().min(CALLS_PER_REPLY))
                .unwrap_or_default();
            let outcome = match index {
                _ if !self.ready.is_empty() => self.call(call, following),
                _ if self.end.is_some() => Err("Not run: the work has ended.".to_owned()),
                _ if inbox::is_user_waiting() => {
                    Err("Not run: the user has sent a message. Read it first.".to_owned())
                }
                CALLS_PER_REPLY.. => Err(format!(
                    "Not run: make at most {CALLS_PER_REPLY} calls at a time."
                )),
                _ => self.call(call, following),
            };
            let result = lookup::result(call, outcome);
            calls::end(&result);
            results.push(result);
        }
        if let Some(last) = results.last_mut().filter(|_| requests_left == 1) {
            last.content.push_str(lookup::LAST_REQUEST);
        }
        results
    }

    pub fn call(&mut self, call: &ToolCall, following: &[ToolCall]) -> Result<String, String> {
        let is_offered = self.tools.iter().any(|tool| tool.name == call.name);
        if self.ready.is_empty() && (is_offered || self.config.has_hidden_tools()) {
            self.ready = self.config.call(call, following).into();
        }
        let (mut outcome, effect) = (self.ready.pop_front())
            .unwrap_or_else(|| (Err(self.explain_unknown(&call.name)), Effect::None));
        match effect {
            Effect::None => {}
            Effect::Edited => self.edits += 1,
            Effect::Ran => self.commands += 1,
            Effect::Waited => {
                self.commands += 1;
                self.forget_repeats();
                return outcome;
            }
            Effect::Ended => self.end = Some(Ok(())),
        }
        let (Ok(content) | Err(content)) = &mut outcome;
        self.repeats.record(call, content, effect != Effect::None);
        if self.repeats.times_made(call) > WARN_AFTER_REPEATS {
            content.push_str(lookup::REPEATED);
        }
        outcome
    }

    fn explain_unknown(&self, name: &str) -> String {
        let names: Vec<_> = self.tools.iter().map(|tool| tool.name.as_str()).collect();
        let mut text = format!(
            "There is no tool `{name}` in this run. There are: {}.",
            names.join(", ")
        );
        if self.config.answers_with_patch() {
            text += " To change files, answer with a diff.";
        }
        text
    }
}
