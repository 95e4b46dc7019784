//! The user's tools outside a conversation, for the subcommands that show or try them.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::prompt::Prompt;
use super::services::tool_plugin::call_plugin;
use super::services::tools::arguments;
use super::setup::{Access, Project};
use super::tools::Catalogue;
use super::turn::policy::TurnPolicy;
use super::turn::{Progress, Turn};
use crate::base::{Cancel, lock};
use crate::config::Mode;
use crate::gate::{Fault, Frontend, ToolName};
use crate::plugin::Plugin;

impl Project {
    /// The catalogue's servers run until it is dropped.
    pub fn gather_tools(
        &self,
        frontend: Arc<dyn Frontend>,
        cancel: Cancel,
    ) -> Result<Catalogue, Fault> {
        let gate = Arc::new(self.gate(Mode::ReadOnly, frontend, cancel));
        Catalogue::gather(self, &[], &self.tool_access(&gate))
    }

    /// Calls one tool as a model would. Returns its result, and whether it had an edit that it could
    /// only propose. What it writes is left unchecked, and `undo` takes it back.
    pub fn try_tool(
        &self,
        plugin: &Plugin,
        (name, json): (&str, &str),
        prompt: Prompt,
        access: Access,
    ) -> Result<(String, bool)> {
        self.require_safety()?;
        let arguments = arguments(json)?;
        access.writing.begin(&prompt.goal)?;
        let tools = self.tool_access(&access.gate);
        let turn = Turn::new(
            access,
            Arc::clone(&self.settings),
            prompt,
            TurnPolicy::UNATTENDED,
        );
        let turn = Arc::new(Mutex::new(turn));
        let tool = ToolName::confined(&format!("{}__{name}", plugin.manifest.name));
        let result = tools.call(&tool, arguments.clone(), || {
            call_plugin(
                plugin,
                &self.plugins.runtime,
                (&turn, &tools),
                name,
                arguments,
            )
        });
        let turn = lock(&turn);
        turn.writing.end("applied")?;
        let proposed = matches!(turn.progress, Progress::Proposed(_));
        Ok((result?, proposed))
    }
}
