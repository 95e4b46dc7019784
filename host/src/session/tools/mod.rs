//! The user's own tools as one list: those of tool plugins and MCP servers, and `read_skill`.
//!
//! A [`Catalogue`] is gathered when a planner first asks for it, and lasts as long as the session, and
//! so do its servers. It follows their lists as those change.

pub mod names;
mod prompts;
mod schema;
mod search;
mod servers;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

use super::setup::Project;
use super::setup::guidance::OfferedCommand;
use crate::base::lock;
use crate::config::{McpServer, Settings};
use crate::contract::chat::Tool;
use crate::effects::guidance::skills::{self, Skill};
use crate::effects::net::mcp::Servers;
use crate::gate::{Fault, Gate, ToolAccess, ToolName};
use crate::plugin::{Kind, Plugin};
use prompts::OfferedPrompt;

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
    plugins: Vec<Arc<Plugin>>,
    prompts: Vec<OfferedPrompt>,
    /// The names of the hidden tools that the model has found, the earliest first.
    found: Vec<String>,
    /// What [`Self::offered`] first returned.
    first_offer: Option<Vec<Tool>>,
}

pub struct OfferedTool {
    pub name: ToolName,
    description: String,
    schema: Value,
    /// The names of arguments that a vendor would refuse, by the names that are offered for them.
    renamed: HashMap<String, String>,
    pub(super) target: Target,
    /// Its place in [`Catalogue::sources`].
    source: usize,
    /// Whether the model must search for it.
    is_hidden: bool,
}

/// A tool of a plugin or a server is called by the name that its source gave it.
pub(super) enum Target {
    Plugin(Arc<Plugin>, String),
    Server(usize, String),
    Resources(usize),
    Skills,
}

/// A plugin or a server that started without error.
pub struct ToolSource {
    pub title: String,
    pub tools: Vec<String>,
    pub prompts: Vec<String>,
}

impl Catalogue {
    /// Starts the servers. A server that fails causes a warning.
    pub fn gather(
        project: &Project,
        added_servers: &[McpServer],
        tool_access: &ToolAccess,
    ) -> Result<Self, Fault> {
        let mut catalogue = Self::default();
        catalogue.find_skills(project);
        for plugin in project.plugins.of_kind(Kind::Tool) {
            if plugin.is_unreviewed(&project.settings) {
                catalogue.warnings.push(format!(
                    "ignored until you trust this repository: {plugin}. Review it with \
                     `brass-agent trust`."
                ));
            } else {
                catalogue.plugins.push(Arc::clone(plugin));
            }
        }
        catalogue.start_servers(project, added_servers, tool_access)?;
        catalogue.list_tools(project, tool_access.gate());
        Ok(catalogue)
    }

    /// Gathers the session's catalogue into `slot`, or else follows what its servers have changed.
    /// `known_prompts` gets a copy of the prompts, which can be read while a call holds `slot`.
    pub(super) fn up_to_date<'a>(
        slot: &'a mut Option<Self>,
        project: &Project,
        added_servers: &[McpServer],
        tool_access: &ToolAccess,
        known_prompts: &Mutex<Vec<OfferedCommand>>,
    ) -> Result<&'a mut Self, Fault> {
        let gate = tool_access.gate();
        let catalogue = match slot {
            Some(catalogue) => catalogue,
            None => slot.insert(Self::gather(project, added_servers, tool_access)?),
        };
        if let Some(servers) = catalogue
            .servers
            .as_mut()
            .filter(|_| !gate.cancel().is_set())
        {
            catalogue.warnings.extend(servers.refresh(gate.cancel()));
            if servers.take_change() {
                catalogue.list_tools(project, gate);
            }
        }
        catalogue
            .warnings
            .drain(..)
            .for_each(|text| gate.warn(text));
        *lock(known_prompts) = catalogue.server_prompts();
        Ok(catalogue)
    }

    /// All tools, for a planner that does not search. The list stays as it first was.
    pub fn offered(&mut self, gate: &Gate) -> Vec<Tool> {
        let first_offer = self.first_offer.get_or_insert_with(|| {
            if self.tools.len() > MANY_TOOLS {
                gate.warn(format!(
                    "{} tools are offered, which some vendors refuse. Leave some out with \
                     permissions.tools.deny.",
                    self.tools.len()
                ));
            }
            self.tools.iter().map(OfferedTool::definition).collect()
        });
        first_offer.clone()
    }

    fn tool(&self, name: &str) -> Option<&OfferedTool> {
        self.tools.iter().find(|tool| tool.name.offered == name)
    }

    /// Makes the tools, the prompts and the guidance anew from their sources.
    fn list_tools(&mut self, project: &Project, gate: &Gate) {
        (self.tools, self.prompts, self.sources, self.guidance) = Default::default();
        let masker = gate.masker();
        self.add_skills();
        self.plugins
            .clone()
            .iter()
            .for_each(|it| self.add_plugin(it));
        let servers = self.servers.take();
        for (number, name, listing) in servers.iter().flat_map(Servers::listings) {
            self.add_server(number, name, listing, masker);
        }
        self.servers = servers;

        let wanted = Vec::from_iter(self.tools.iter().map(|tool| tool.name.full.as_str()));
        let names = names::acceptable(&wanted);
        for (tool, name) in self.tools.iter_mut().zip(names) {
            tool.name.offered = name;
            tool.description = shortened(&masker.text(&tool.description)).to_owned();
            tool.schema = masker.masked(schema::acceptable(&tool.schema));
            tool.renamed = schema::rename_properties(&mut tool.schema);
        }
        let rules = &project.settings.config.permissions.tools;
        self.tools.retain(|tool| !tool.name.is_denied(rules));
        self.hide_excess();
        self.guidance = masker.text(self.guidance.trim());
    }

    /// Adds a tool of the source that is pushed next.
    fn add(&mut self, full: String, description: &str, schema: Value, target: Target) {
        let name = ToolName {
            offered: String::new(),
            full,
            is_confined: !matches!(target, Target::Server(..) | Target::Resources(_)),
        };
        self.tools.push(OfferedTool {
            name,
            description: description.to_owned(),
            schema,
            renamed: HashMap::new(),
            target,
            source: self.sources.len(),
            is_hidden: false,
        });
    }

    fn find_skills(&mut self, project: &Project) {
        let Settings { config, .. } = &*project.settings;
        if ToolName::confined(READ_SKILL).is_denied(&config.permissions.tools) {
            return;
        }
        self.skills = skills::find(&project.places(), &mut self.warnings);
        self.skills.retain(|skill| skill.is_for_models);
    }

    fn add_skills(&mut self) {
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
            prompts: Vec::new(),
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
