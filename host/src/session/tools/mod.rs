//! The user's own tools as one list: those of tool plugins and MCP servers, and `read_skill`.
//!
//! A [`Catalogue`] is gathered when a planner first asks for it, and lasts as long as the session, and
//! so do its servers.

pub mod names;
mod schema;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::setup::Project;
use crate::config::{McpServer, Settings};
use crate::contract::chat::Tool;
use crate::effects::net::mcp::{ServerOptions, ServerTools, Servers};
use crate::effects::skills::{self, Skill};
use crate::gate::{Fault, FaultKind, ToolAccess, ToolName};
use crate::plugin::{Kind, Plugin};

const READ_SKILL: &str = "read_skill";
const MAX_DESCRIPTION_BYTES: usize = 2048;
/// OpenAI takes 128, and the planner has tools of its own.
const MANY_TOOLS: usize = 115;

#[derive(Default)]
pub struct Catalogue {
    pub tools: Vec<OfferedTool>,
    pub guidance: String,
    pub sources: Vec<ToolSource>,
    pub warnings: Vec<String>,
    pub(super) servers: Option<Servers>,
    pub skills: Vec<Skill>,
}

pub struct OfferedTool {
    pub name: ToolName,
    description: String,
    schema: Value,
    /// The names of arguments that a vendor would refuse, by the names that are offered for them.
    renamed: HashMap<String, String>,
    pub(super) target: Target,
}

/// A tool of a plugin or a server is called by the name that its source gave it.
pub(super) enum Target {
    Plugin(Arc<Plugin>, String),
    Server(usize, String),
    Skills,
}

/// A plugin or a server that started without error.
pub struct ToolSource {
    pub title: String,
    pub tools: Vec<String>,
}

impl Catalogue {
    /// Starts the servers. A server that fails causes a warning.
    pub fn gather(
        project: &Project,
        added_servers: &[McpServer],
        tool_access: &ToolAccess,
    ) -> Result<Self, Fault> {
        let mut catalogue = Self::default();
        catalogue.add_skills(project);
        for plugin in project.plugins.of_kind(Kind::Tool) {
            if plugin.is_unreviewed(&project.settings) {
                catalogue.warnings.push(format!(
                    "ignored until you trust this repository: {plugin}. Review it with \
                     `brass-agent trust`."
                ));
            } else {
                catalogue.add_plugin(plugin);
            }
        }
        catalogue.add_servers(project, added_servers, tool_access)?;

        let wanted: Vec<_> = catalogue
            .tools
            .iter()
            .map(|tool| tool.name.full.as_str())
            .collect();
        let (names, masker) = (names::acceptable(&wanted), tool_access.gate().masker());
        for (tool, name) in catalogue.tools.iter_mut().zip(names) {
            tool.name.offered = name;
            tool.description = shortened(&masker.text(&tool.description)).to_owned();
            tool.schema = masker.masked(schema::acceptable(&tool.schema));
            tool.renamed = schema::rename_properties(&mut tool.schema);
        }
        catalogue.guidance = masker.text(catalogue.guidance.trim());
        let rules = &project.settings.config.permissions.tools;
        catalogue.tools.retain(|tool| !tool.name.is_denied(rules));
        if catalogue.tools.len() > MANY_TOOLS {
            catalogue.warnings.push(format!(
                "{} tools are offered, which some vendors refuse. Leave some out with \
                 permissions.tools.deny.",
                catalogue.tools.len()
            ));
        }
        Ok(catalogue)
    }

    fn add(&mut self, full: String, description: &str, schema: Value, target: Target) {
        let name = ToolName {
            offered: String::new(),
            full,
            is_confined: !matches!(target, Target::Server(..)),
        };
        self.tools.push(OfferedTool {
            name,
            description: description.to_owned(),
            schema,
            renamed: HashMap::new(),
            target,
        });
    }

    fn add_skills(&mut self, project: &Project) {
        let Settings { config, .. } = &*project.settings;
        if ToolName::confined(READ_SKILL).is_denied(&config.permissions.tools) {
            return;
        }
        self.skills = skills::find(&project.places(), &mut self.warnings);
        self.skills.retain(|skill| skill.is_for_models);
        if self.skills.is_empty() {
            return;
        }
        self.guidance += "Skills are instructions for particular tasks. When one fits your task, \
            call read_skill first and follow it.\n";
        for skill in &self.skills {
            self.guidance += &format!("- {}: {}\n", skill.name, skill.description);
        }
        let schema = json!({
            "properties": {
                "name": { "type": "string" },
                "file": { "type": "string", "description": "One of its other files, to read alone" },
            },
            "required": ["name"],
        });
        let description = "Gives a skill's instructions and its other files.";
        self.add(READ_SKILL.to_owned(), description, schema, Target::Skills);
    }

    fn add_plugin(&mut self, plugin: &Arc<Plugin>) {
        let (name, tools) = (&plugin.manifest.name, plugin.manifest.tools());
        for tool in tools {
            let target = Target::Plugin(Arc::clone(plugin), tool.name.clone());
            let full = format!("{name}__{}", tool.name);
            self.add(full, &tool.description, tool.schema.clone(), target);
        }
        self.sources.push(ToolSource {
            title: format!("the tool plugin {name}"),
            tools: tools.iter().map(|tool| tool.name.clone()).collect(),
        });
    }

    fn add_servers(
        &mut self,
        project: &Project,
        added_servers: &[McpServer],
        tool_access: &ToolAccess,
    ) -> Result<(), Fault> {
        let (settings, key_variables) = (&project.settings, project.key_variables());
        let ready = settings.mcp_servers(added_servers, key_variables, &mut self.warnings);
        if ready.is_empty() {
            return Ok(());
        }
        let secrets: Vec<_> = ready.iter().flat_map(McpServer::secrets).collect();
        tool_access.gate().redactor().add_keys(&secrets);
        let options = ServerOptions {
            workspace: settings.workspace.root.clone(),
            withheld_env: key_variables.to_vec(),
            start_timeout: settings.config.tool_start_timeout(),
            call_timeout: settings.config.tool_timeout(),
            observer: tool_access.observer_for_servers(),
        };
        let mut servers = Servers::new(ready.clone(), options)
            .map_err(|error| FaultKind::Tool.because(format!("cannot start MCP: {error}")))?;
        for (index, listing) in tool_access.start(&mut servers)?.into_iter().enumerate() {
            let name = &ready[index].name;
            match listing {
                Ok(listing) => self.add_server(index, name, listing, tool_access),
                Err(error) => self.warnings.push(format!("the MCP server {name} {error}")),
            }
        }
        self.servers = Some(servers);
        Ok(())
    }

    fn add_server(
        &mut self,
        index: usize,
        name: &str,
        listing: ServerTools,
        tool_access: &ToolAccess,
    ) {
        for tool in &listing.tools {
            let description = tool.description.as_deref().or(tool.title.as_deref());
            self.add(
                format!("mcp__{name}__{}", tool.name),
                description.unwrap_or(&tool.name),
                Value::Object((*tool.input_schema).clone()),
                Target::Server(index, tool.name.to_string()),
            );
        }
        if let Some(text) = listing.instructions.filter(|text| !text.trim().is_empty()) {
            let text = tool_access.gate().masker().text(text.trim());
            self.guidance += &format!("\nThe MCP server {name} says:\n{}\n", shortened(&text));
        }
        self.sources.push(ToolSource {
            title: format!("the MCP server {name} ({})", listing.protocol),
            tools: listing
                .tools
                .iter()
                .map(|tool| tool.name.to_string())
                .collect(),
        });
    }
}

impl OfferedTool {
    pub fn with_own_names(&self, arguments: Map<String, Value>) -> Map<String, Value> {
        arguments
            .into_iter()
            .map(|(name, value)| (self.renamed.get(&name).cloned().unwrap_or(name), value))
            .collect()
    }

    pub fn definition(&self) -> Tool {
        Tool {
            name: self.name.offered.clone(),
            description: self.description.clone(),
            schema: self.schema.to_string(),
        }
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_DESCRIPTION_BYTES)]
}
