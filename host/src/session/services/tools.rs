//! The user's own tools, as a planner with the `tools` power reaches them.

use std::sync::{Arc, Mutex};

use anyhow::Context;
use serde_json::{Map, Value, json};

use super::tool_hooks::{HookedCall, ToolHooks};
use super::tool_plugin::call_plugin;
use crate::base::{first_few, lock};
use crate::config::McpServer;
use crate::contract::chat::{Tool, ToolCall, ToolResult};
use crate::contract::gate::Refusal;
use crate::effects::guidance::skills::Skill;
use crate::effects::net::mcp::Request;
use crate::effects::tree::files::Files;
use crate::gate::{Fault, FaultKind, ToolAccess};
use crate::plugin::ToolServices;
use crate::redact::masks;
use crate::session::setup::Project;
use crate::session::state::SharedState;
use crate::session::tools::{Catalogue, Target};
use crate::session::turn::Turn;

/// One turn's access to the session's tools.
pub struct UserTools {
    /// The tools, which are gathered when a planner first asks for them.
    pub catalogue: Arc<Mutex<Option<Catalogue>>>,
    pub project: Project,
    /// The front end's own MCP servers.
    pub servers: Vec<McpServer>,
    pub access: ToolAccess,
    pub turn: Arc<Mutex<Turn>>,
    pub state: Arc<SharedState>,
}

impl ToolServices for UserTools {
    fn offered(&mut self) -> Vec<Tool> {
        (self.with_catalogue(|it| Ok(it.offered(self.access.gate())))).unwrap_or_default()
    }

    fn current(&mut self) -> Vec<Tool> {
        self.with_catalogue(|it| Ok(it.current()))
            .unwrap_or_default()
    }

    fn hidden_count(&mut self) -> u32 {
        let count = self
            .with_catalogue(|it| Ok(it.hidden_count()))
            .unwrap_or_default();
        count.try_into().unwrap_or(u32::MAX)
    }

    fn find(&mut self, query: &str, limit: u32) -> Vec<Tool> {
        (self.with_catalogue(|it| Ok(it.find(query, limit as usize)))).unwrap_or_default()
    }

    fn guidance(&mut self) -> String {
        (self.with_catalogue(|catalogue| Ok(catalogue.guidance.clone()))).unwrap_or_default()
    }

    fn call(&mut self, call: ToolCall) -> ToolResult {
        let names = if call.name == "read_skill" {
            vec!["Skill", "read_skill"]
        } else {
            vec![&*call.name]
        };
        let hooked = |_: &_| {
            vec![
                HookedCall::new(
                    &names,
                    arguments(&call.arguments).unwrap_or_default().into(),
                )
                .changeable(),
            ]
        };
        let dispatch = |hooked: &[HookedCall]| {
            let changed = hooked
                .first()
                .filter(|it| it.is_changed)
                .map(|it| ToolCall {
                    arguments: it.input.to_string(),
                    ..call.clone()
                });
            Ok(self.with_catalogue(|catalogue| {
                self.dispatch(catalogue, changed.as_ref().unwrap_or(&call))
            })?)
        };
        let result = ToolHooks::of(&self.turn).around(hooked, dispatch, |text, _| {
            Ok(json!([{ "type": "text", "text": text }]))
        });
        let is_error = result.is_err();
        let text = result.unwrap_or_else(
            |(Refusal::Denied(why)
             | Refusal::NotApproved(why)
             | Refusal::TimedOut(why)
             | Refusal::OverBudget(why)
             | Refusal::Failed(why))| self.access.gate().masker().text(&why),
        );
        ToolResult {
            call_id: call.id,
            name: call.name,
            is_error,
            // Some vendors refuse an empty result.
            content: if text.trim().is_empty() {
                "(no output)".to_owned()
            } else {
                text
            },
        }
    }
}

impl UserTools {
    fn with_catalogue<T>(
        &self,
        work: impl FnOnce(&mut Catalogue) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let Self {
            project,
            servers,
            access,
            state,
            ..
        } = self;
        let mut slot = lock(&self.catalogue);
        work(Catalogue::up_to_date(
            &mut slot,
            project,
            servers,
            access,
            &state.server_prompts,
        )?)
    }

    fn dispatch(&self, catalogue: &mut Catalogue, call: &ToolCall) -> Result<String, Fault> {
        let unknown = || FaultKind::Tool.because(format!("There is no tool `{}`.", call.name));
        // A model may know a hidden tool from an earlier session, or guess its arguments.
        catalogue.reveal(&call.name);
        let tool = (catalogue.tools.iter()).find(|tool| tool.name.offered == call.name);
        let (tool, tool_access) = (tool.ok_or_else(unknown)?, &self.access);
        let arguments = tool.with_own_names(arguments(&call.arguments)?);
        let mut send = |server: usize, request| {
            refuse_masks(&call.arguments)?;
            let servers = catalogue.servers.as_mut().ok_or_else(unknown)?;
            let keep = |picture| lock(&self.state.transcript).add_picture(Arc::new(picture));
            call_server(&mut lock(&self.turn), || {
                let shown = arguments.clone();
                tool_access.call_server(&tool.name, shown, servers, (server, request), keep)
            })
        };
        match &tool.target {
            Target::Server(server, own_name) => {
                let (tool, arguments) = (own_name.clone(), arguments.clone());
                send(*server, Request::Call { tool, arguments })
            }
            Target::Resources(server) => match arguments.get("uri").and_then(Value::as_str) {
                None | Some("") => send(*server, Request::ListResources),
                Some(uri) => send(*server, Request::Resource(uri.to_owned())),
            },
            Target::Plugin(plugin, own_name) => {
                tool_access.call(&tool.name, arguments.clone(), || {
                    let runtime = &self.project.plugins.runtime;
                    call_plugin(
                        plugin,
                        runtime,
                        (&self.turn, tool_access),
                        own_name,
                        arguments,
                    )
                })
            }
            Target::Skills => tool_access.read_skill(&tool.name, arguments.clone(), || {
                read_skill(&catalogue.skills, &self.project.files, &arguments)
            }),
        }
    }
}

/// Unlike a command, an approved call can change files in a mode that does not write.
fn call_server(
    turn: &mut Turn,
    call: impl FnOnce() -> Result<String, Fault>,
) -> Result<String, Fault> {
    let before = turn.writing.checkpoint();
    let result = turn.as_own_work(false, |_| call());
    let changed = turn.writing.changes_since(before).paths_by_run();
    if !changed.is_empty() && !turn.gate.policy().mode().writes() {
        let names = first_few(&changed, 1);
        turn.gate.warn(format!(
            "an MCP server changed {names}, and this mode checks no change. \
             `brass-agent undo` takes that back."
        ));
    }
    result
}

pub fn arguments(text: &str) -> Result<Map<String, Value>, Fault> {
    if matches!(text.trim(), "" | "null") {
        return Ok(Map::new());
    }
    serde_json::from_str(text).map_err(|error| {
        FaultKind::Tool.because(format!("The arguments must be a JSON object: {error}"))
    })
}

/// A server must not learn the secret, and would write the mask over it.
fn refuse_masks(arguments: &str) -> Result<(), Fault> {
    match masks(arguments).next() {
        None => Ok(()),
        Some(_) => Err(FaultKind::Denied.because(
            "The arguments hold a mask that stands for a secret, which no server is given. \
             To change such a file, use your own tools for editing.",
        )),
    }
}

fn read_skill(
    skills: &[Skill],
    files: &Files,
    arguments: &Map<String, Value>,
) -> anyhow::Result<String> {
    let text = |key| arguments.get(key).and_then(Value::as_str);
    let skill = (skills.iter()).find(|skill| Some(skill.name.as_str()) == text("name"));
    let skill = skill.with_context(|| {
        let names: Vec<_> = skills.iter().map(|skill| skill.name.as_str()).collect();
        format!("`name` must be one of: {}", names.join(", "))
    })?;
    match text("file").filter(|file| !file.is_empty()) {
        Some(file) => skill.file(file, files),
        None => skill.body(files),
    }
}
