//! The user's tools outside a planner's turn, for the subcommands that show or try them.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::prompt::Prompt;
use super::services::tool_plugin::call_plugin;
use super::services::tools::arguments;
use super::tools::{Catalogue, Supplies};
use super::turn::{Progress, Turn};
use super::worker::Session;
use crate::base::{Cancel, lock};
use crate::config::Mode;
use crate::gate::{Fault, Frontend, ToolAccess, ToolName};
use crate::plugin::Plugin;

impl Session {
    /// Its servers run until it is dropped.
    pub fn gather_tools(
        &self,
        frontend: Arc<dyn Frontend>,
        cancel: Cancel,
    ) -> Result<Catalogue, Fault> {
        let gate = self.access(Mode::ReadOnly, frontend, cancel).gate;
        let supplies = Supplies::new(&self.setup, &self.added_servers);
        Catalogue::gather(&supplies, &ToolAccess::new(gate, Arc::clone(&self.tree)))
    }

    /// Calls one tool as a model would. Returns its result, and whether it had an edit that it could
    /// only propose. What it writes is left unchecked, for `undo`.
    pub fn try_tool(
        &self,
        plugin: &Plugin,
        (name, json): (&str, &str),
        prompt: Prompt,
        frontend: Arc<dyn Frontend>,
        cancel: Cancel,
    ) -> Result<(String, bool)> {
        self.setup.require_safety()?;
        let arguments = arguments(json)?;
        let access = self.access(prompt.mode, frontend, cancel);
        access.writing.begin(&prompt.goal)?;
        let tool_access = ToolAccess::new(Arc::clone(&access.gate), Arc::clone(&self.tree));
        let turn = Turn::new(access, Arc::clone(&self.setup.settings), prompt);
        let turn = Arc::new(Mutex::new(turn));
        let tool = ToolName::confined(&format!("{}__{name}", plugin.manifest.name));
        let result = tool_access.call(&tool, arguments.clone(), || {
            let runtime = &self.setup.plugins.runtime;
            call_plugin(plugin, runtime, (&turn, &tool_access), name, arguments)
        });
        let turn = lock(&turn);
        turn.writing.end("applied")?;
        let proposed = matches!(turn.progress, Progress::Proposed(_));
        Ok((result?, proposed))
    }
}
