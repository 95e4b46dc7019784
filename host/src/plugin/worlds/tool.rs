//! The tool world: a plugin whose imports work only as far as its manifest declared them.

use wasmtime::component::{Component, HasSelf};
use wasmtime::{Error, Store};

use super::guest::{Caller, Guest, GuestContext};
use super::linker;
use super::requests::Served;
use super::services::{ToolContext, ToolEffects};
use crate::contract::commands::{self, Finished};
use crate::contract::gate::Refusal;
use crate::contract::tool_world::ToolPlugin;
use crate::contract::{files, programs, proposals, web};
use crate::effects::net::web::host_of;
use crate::plugin::manifest::tools::{ToolDefinition, ToolSet};
use crate::plugin::manifest::{Kind, Manifest, Role};
use crate::plugin::runtime::limits;

/// Each call gets a new instance, so one that breaks down costs only that call.
pub fn call(
    component: &Component,
    caller: Caller,
    tool_context: ToolContext,
    tool: &str,
    arguments: &str,
) -> Result<String, String> {
    let name = caller.plugin.clone();
    instantiate(
        component,
        GuestContext::Tool(Box::new(tool_context)),
        Some(caller),
    )
    .and_then(|(mut store, exports)| {
        (exports.brass_agent_tool()).call_call(&mut store, tool, arguments)
    })
    .unwrap_or_else(|error| {
        Err(format!(
            "the tool plugin {name} {}.",
            limits::explain(&error)
        ))
    })
}

pub fn describe(component: &Component) -> wasmtime::Result<Manifest> {
    let (mut store, exports) = instantiate(component, GuestContext::Nothing, None)?;
    let identity = exports.brass_agent_plugin().call_identify(&mut store)?;
    let needs = exports.brass_agent_tool().call_describe(&mut store)?;
    let mut tools = Vec::new();
    for tool in exports.brass_agent_tool().call_definitions(&mut store)? {
        let schema = serde_json::from_str(&tool.schema).map_err(|error| {
            Error::msg(format!(
                "the schema of its tool {} is not JSON: {error}",
                tool.name
            ))
        })?;
        tools.push(ToolDefinition {
            name: tool.name,
            description: tool.description,
            schema,
        });
    }
    Ok(Manifest {
        name: identity.name,
        version: identity.version,
        summary: identity.summary,
        role: Role::Tool(ToolSet {
            reads_repository: needs.reads_repository,
            command_patterns: needs.command_patterns,
            proposes_edits: needs.proposes_edits,
            hosts: needs.hosts,
            tools,
        }),
    })
}

fn instantiate(
    component: &Component,
    backing: GuestContext,
    caller: Option<Caller>,
) -> wasmtime::Result<(Store<Guest>, ToolPlugin)> {
    let mut linker = linker::for_component(component)?;
    files::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    // This interface only supplies a type, but JavaScript and Python import its function too. A call
    // to that traps.
    commands::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    programs::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    proposals::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    web::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    let mut store = Guest::store(component, Kind::Tool, backing, caller);
    let exports = ToolPlugin::instantiate(&mut store, component, &linker)?;
    Ok((store, exports))
}

impl Guest {
    /// Serves a tool plugin's request if the plugin declared it. `request` describes the request for a
    /// refusal.
    pub(super) fn if_declared<T>(
        &mut self,
        request: &str,
        is_declared: impl FnOnce(&ToolSet) -> bool,
        serve: impl FnOnce(&dyn ToolEffects) -> Result<T, Refusal>,
    ) -> Served<T> {
        let GuestContext::Tool(tool_context) = &self.backing else {
            return Err(Error::msg("it called the host outside a tool call"));
        };
        self.meter.serve(|| {
            if is_declared(&tool_context.declared) {
                serve(&*tool_context.effects)
            } else {
                Err(tool_context
                    .effects
                    .refuse(&request[..request.floor_char_boundary(limits::MAX_NOTE_BYTES)]))
            }
        })
    }
}

impl programs::Host for Guest {
    fn run(&mut self, argv: Vec<String>) -> Served<Finished> {
        self.if_declared(
            &format!("run `{}`", argv.join(" ")),
            |declared| crate::gate::allows(&declared.command_patterns, &argv),
            |effects| effects.run(argv.clone()),
        )
    }
}

impl proposals::Host for Guest {
    fn submit(&mut self, edits: String) -> Served<String> {
        self.if_declared(
            "edit files",
            |declared| declared.proposes_edits,
            |effects| effects.submit(&edits),
        )
    }
}

impl web::Host for Guest {
    fn fetch(&mut self, request: web::Request) -> Served<web::Response> {
        let host = host_of(&request.url);
        self.if_declared(
            &format!("reach {}", request.url),
            |declared| host.is_some_and(|host| declared.hosts.contains(&host)),
            |effects| effects.fetch(request),
        )
    }
}
