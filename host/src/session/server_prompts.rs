//! Lets a person use the prompts of MCP servers as slash commands.

use std::sync::Arc;

use anyhow::Result;

use super::Session;
use super::setup::Project;
use super::setup::guidance::OfferedCommand;
use super::tools::Catalogue;
use super::turn::Turn;
use super::worker::Worker;
use crate::base::lock;

impl Session {
    /// The prompts that are known so far. There are none until a turn has started the servers.
    pub fn server_prompts(&self) -> Vec<OfferedCommand> {
        lock(&self.state.server_prompts).clone()
    }
}

impl Worker {
    /// Replaces a goal of the form `/mcp__SERVER__PROMPT ARGUMENTS` by that prompt's text, and adds its
    /// pictures. Any other goal stays, and starts no server.
    pub fn expand_server_prompt(&self, project: &Project, turn: &mut Turn) -> Result<()> {
        let command = turn.prompt.goal.trim().strip_prefix('/');
        let is_for_model = turn.prompt.source.supplied().is_none();
        let Some(command) = command.filter(|it| is_for_model && it.starts_with("mcp__")) else {
            return Ok(());
        };
        project.require_safety()?;
        let (access, mut slot) = (project.tool_access(&turn.gate), lock(&self.catalogue));
        let known = &self.state.server_prompts;
        let catalogue = Catalogue::up_to_date(&mut slot, project, &self.servers, &access, known)?;
        let output = catalogue.get_prompt(command, &access)?;
        let title = command
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .to_owned();
        let pictures = output
            .pictures
            .into_iter()
            .map(|it| (title.clone(), Arc::new(it)));
        turn.prompt.extras.pictures.extend(pictures);
        turn.prompt.goal = output.text;
        Ok(())
    }
}
