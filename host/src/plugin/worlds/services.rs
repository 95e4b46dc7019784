//! A turn, as far as a planner or a tool plugin can reach it. The session implements the traits.

use std::collections::HashMap;
use std::sync::Arc;

use crate::contract::chat::{Conversation, Message, Reply, Tool, ToolCall, ToolResult};
use crate::contract::commands::{Check, Finished};
use crate::contract::files::{Excerpt, Selection};
use crate::contract::gate::Refusal;
use crate::contract::model::{ModelError, Purpose};
use crate::contract::patches::PrepareError;
use crate::contract::project::{Command, Profile};
use crate::contract::situation::{Attachment, MissingInstall};
use crate::contract::task::RunMode;
use crate::contract::{agents, environment, jobs, lookup, web};
use crate::edit::Patch;
use crate::plugin::manifest::tools::ToolSet;

/// All that a planner is given.
pub struct PlannerContext {
    pub task: Task,
    pub services: Box<dyn PlannerServices>,
    pub tools: Box<dyn ToolServices>,
    pub transcript: Box<dyn TranscriptServices>,
    /// The patches that the planner still holds, by handle number.
    pub(super) patches: HashMap<u32, PreparedPatch>,
    pub(super) last_handle: u32,
}

/// What a planner is told about its turn.
pub struct Task {
    pub goal: String,
    pub mode: RunMode,
    pub profiles: Vec<Profile>,
    pub history: Vec<Message>,
    pub named_files: Vec<String>,
    pub max_repair_attempts: u32,
    pub max_steps: u32,
    pub context_budget_bytes: u32,
    pub instructions: String,
    pub options: Vec<(String, String)>,
    pub attachments: Vec<Attachment>,
    pub is_conversation: bool,
    pub wants_summary: bool,
    pub previous_mode: Option<RunMode>,
    pub shorten_at_tokens: Option<u32>,
    /// What the planner runs as, if it is a sub-agent.
    pub agent: Option<agents::Definition>,
    pub offered_agents: Vec<agents::Definition>,
    pub output_schema: Option<String>,
}

/// A patch, and the masked parts of it that a planner may see.
pub struct PreparedPatch {
    pub patch: Arc<Patch>,
    pub diff: String,
    pub explanation: String,
    pub changed: Vec<Excerpt>,
}

pub trait PlannerServices: Send {
    fn validation(&self) -> Vec<Command>;
    fn files(&self) -> &dyn FileServices;
    fn validate(&mut self) -> Vec<Check>;
    fn complete(
        &mut self,
        purpose: Purpose,
        conversation: Conversation,
    ) -> Result<Reply, ModelError>;
    fn prepare(&mut self, reply: &str) -> Result<PreparedPatch, PrepareError>;
    fn propose(&mut self, patch: Arc<Patch>) -> Result<(), Refusal>;
    fn apply(&mut self, patch: Arc<Patch>) -> Result<(), Refusal>;
    fn missing_installs(&mut self) -> Vec<MissingInstall>;
    fn context_window_tokens(&self) -> Option<u32>;
    fn repairs_due(&mut self) -> Vec<Check>;
    fn give_up(&mut self, reason: String);
    fn replace(&mut self, path: &str, old: &str, new: &str) -> Result<PreparedPatch, PrepareError>;
    fn write(&mut self, path: &str, content: &str) -> Result<PreparedPatch, PrepareError>;
    fn begin_call(&self, call: &ToolCall);
    fn end_call(&self, result: ToolResult);
    fn run_shell(&mut self, text: &str) -> Result<Finished, Refusal>;
    fn replace_all(
        &mut self,
        path: &str,
        old: &str,
        new: &str,
    ) -> Result<PreparedPatch, PrepareError>;
    fn look_at(&self, path: &str, range: lookup::Range) -> Result<lookup::Content, Refusal>;
    fn look_for(&self, query: &lookup::Query) -> Result<lookup::Matches, Refusal>;
    fn facts(&mut self) -> environment::Facts;
    fn start_job(&mut self, launch: jobs::Launch) -> Result<jobs::Progress, Refusal>;
    fn poll_job(
        &mut self,
        job: u32,
        input: Option<&str>,
        stops: bool,
    ) -> Result<jobs::Progress, Refusal>;
    fn fetch(&mut self, url: &str) -> Result<String, Refusal>;
    fn delegate(&mut self, requests: Vec<agents::Request>) -> Vec<Result<String, Refusal>>;
}

/// Serves `files`, as `wit/planner.wit` describes it.
pub trait FileServices {
    fn paths(&self, glob: &str, limit: u32) -> Result<Vec<String>, Refusal>;
    fn read(&self, path: &str, first_line: u32, max_lines: u32) -> Result<Excerpt, Refusal>;
    fn search(
        &self,
        pattern: &str,
        glob: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Excerpt>, Refusal>;
    fn relevant(&self, goal: &str, failures: &str, budget_bytes: u32)
    -> Result<Selection, Refusal>;
}

/// All that one call of a tool plugin is given.
pub struct ToolContext {
    pub declared: ToolSet,
    pub effects: Box<dyn ToolEffects>,
}

/// Serves the requests that a tool plugin declared.
pub trait ToolEffects: Send {
    fn files(&self) -> &dyn FileServices;
    fn run(&self, argv: Vec<String>) -> Result<Finished, Refusal>;
    fn submit(&self, edits: &str) -> Result<String, Refusal>;
    fn fetch(&self, request: web::Request) -> Result<web::Response, Refusal>;
    /// Records a request that the plugin did not declare.
    fn refuse(&self, request: &str) -> Refusal;
}

/// Serves the interfaces `tools` and `tool-search`. The default methods hide no tool.
pub trait ToolServices: Send {
    fn offered(&mut self) -> Vec<Tool>;
    fn guidance(&mut self) -> String;
    fn call(&mut self, call: ToolCall) -> ToolResult;

    fn current(&mut self) -> Vec<Tool> {
        self.offered()
    }

    fn hidden_count(&mut self) -> u32 {
        0
    }

    fn find(&mut self, _query: &str, _limit: u32) -> Vec<Tool> {
        Vec::new()
    }
}

/// Serves the interfaces `transcript` and `inbox`.
pub trait TranscriptServices: Send {
    fn messages(&mut self) -> Vec<Message>;
    fn append(&mut self, message: Message);
    fn replace(&mut self, messages: Vec<Message>);
    fn is_user_waiting(&self) -> bool;
    fn take_waiting(&mut self) -> Vec<String>;
}

impl PlannerContext {
    pub fn new(
        task: Task,
        services: impl PlannerServices + 'static,
        tools: impl ToolServices + 'static,
        transcript: impl TranscriptServices + 'static,
    ) -> Self {
        Self {
            task,
            services: Box::new(services),
            tools: Box::new(tools),
            transcript: Box::new(transcript),
            patches: HashMap::new(),
            last_handle: 0,
        }
    }
}
