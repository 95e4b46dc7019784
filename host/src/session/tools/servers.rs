//! The MCP servers' part of the catalogue: their start, and what they offer.

use std::sync::Arc;

use serde_json::{Value, json};

use super::prompts::OfferedPrompt;
use super::{Catalogue, Target, ToolSource, shortened};
use crate::config::McpServer;
use crate::effects::net::mcp::oauth::ServerLogins;
use crate::effects::net::mcp::{Listing, ServerOptions, Servers};
use crate::effects::platform::Observer;
use crate::gate::{Fault, FaultKind, Masker, ToolAccess};
use crate::session::setup::Project;

impl Project {
    pub fn server_logins(&self) -> ServerLogins {
        ServerLogins::new(&self.settings.folders, Arc::clone(&self.redactor))
    }

    pub fn server_options(&self, observer: Option<Observer>) -> ServerOptions {
        let settings = &self.settings;
        ServerOptions {
            workspace: settings.workspace.root.clone(),
            without_roots: settings.servers_without_roots(),
            withheld_env: self.key_variables().to_vec(),
            start_timeout: settings.config.tool_start_timeout(),
            call_timeout: settings.config.tool_timeout(),
            logins: Some(self.server_logins()),
            observer,
        }
    }
}

impl Catalogue {
    pub(super) fn start_servers(
        &mut self,
        project: &Project,
        added: &[McpServer],
        tool_access: &ToolAccess,
    ) -> Result<(), Fault> {
        let ready =
            (project.settings).mcp_servers(added, project.key_variables(), &mut self.warnings);
        if ready.is_empty() {
            return Ok(());
        }
        let secrets: Vec<_> = ready.iter().flat_map(McpServer::secrets).collect();
        tool_access.gate().redactor().add_keys(&secrets);
        let options = project.server_options(tool_access.observer_for_servers());
        let mut servers = Servers::new(ready, options)
            .map_err(|error| FaultKind::Tool.because(format!("cannot start MCP: {error}")))?;
        self.warnings.extend(tool_access.start(&mut servers)?);
        servers.take_change();
        self.servers = Some(servers);
        Ok(())
    }

    pub(super) fn add_server(
        &mut self,
        number: usize,
        name: &str,
        listing: &Listing,
        masker: Masker,
    ) {
        for tool in &listing.tools {
            let description = tool.description.as_deref().or(tool.title.as_deref());
            self.add(
                format!("mcp__{name}__{}", tool.name),
                description.unwrap_or(&tool.name),
                Value::Object((*tool.input_schema).clone()),
                Target::Server(number, tool.name.to_string()),
            );
        }
        if listing.has_resources {
            self.add(
                format!("mcp__{name}__read_resource"),
                &format!("Reads a resource of the server {name}. Without `uri`, lists them."),
                json!({ "properties": { "uri": { "type": "string" } } }),
                Target::Resources(number),
            );
        }
        let prompts = listing.prompts.iter();
        (self.prompts).extend(prompts.map(|it| OfferedPrompt::new(number, name, it, masker)));
        if let Some(text) = listing
            .instructions
            .as_ref()
            .filter(|it| !it.trim().is_empty())
        {
            let text = masker.text(text.trim());
            self.guidance += &format!("\nThe MCP server {name} says:\n{}\n", shortened(&text));
        }
        self.sources.push(ToolSource {
            title: format!("the MCP server {name} ({})", listing.protocol),
            tools: listing.tools.iter().map(|it| it.name.to_string()).collect(),
            prompts: listing.prompts.iter().map(|it| it.name.clone()).collect(),
        });
    }
}
