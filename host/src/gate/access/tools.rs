//! Calls the user's own tools. Every result is masked and limited in size.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, Value};

use crate::base::escapes::strip_escapes;
use crate::base::lock;
use crate::contract::web::{Request, Response};
use crate::effects::net::mcp::{McpError, ServerTools, Servers, ToolOutput};
use crate::effects::net::web;
use crate::effects::pictures::Picture;
use crate::effects::platform::Observer;
use crate::effects::tree::{Author, Watch, WorkTree};
use crate::gate::Gate;
use crate::gate::protocol::action::{Action, Observation};
use crate::gate::protocol::fault::{Fault, FaultKind};
use crate::gate::protocol::tool_use::{ToolName, ToolUse};

const MAX_RESULT_BYTES: usize = 32 << 10;
/// A skill has a larger limit, since instructions are useless without their middle.
const MAX_SKILL_BYTES: usize = 128 << 10;

#[derive(Clone)]
pub struct ToolAccess {
    gate: Arc<Gate>,
    tree: Arc<Mutex<WorkTree>>,
}

impl From<ToolUse> for Action {
    fn from(tool_use: ToolUse) -> Self {
        Self::Tool(tool_use)
    }
}

impl ToolAccess {
    pub fn new(gate: Arc<Gate>, tree: Arc<Mutex<WorkTree>>) -> Self {
        Self { gate, tree }
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.gate
    }

    pub fn observer_for_servers(&self) -> Option<Observer> {
        lock(&self.tree).observer_for_servers()
    }

    /// Starts the servers, and returns the tools of each in the same order.
    pub fn start(
        &self,
        servers: &mut Servers,
    ) -> Result<Vec<Result<ServerTools, McpError>>, Fault> {
        self.gate.perform(ToolUse::Start(servers.names()), |_| {
            let listings = servers.start(self.gate.cancel());
            if self.gate.cancel().is_set() {
                return Err(Fault::cancelled());
            }
            let tools = listings.iter().flatten().map(|listing| listing.tools.len());
            let count = Observation::Count(tools.sum());
            Ok((listings, count))
        })
    }

    /// Calls the tool that server number `server` knows as `own_name`. What the server writes meanwhile
    /// counts as the run's change. `keep` turns a picture into its reference.
    pub fn call_server(
        &self,
        tool: &ToolName,
        arguments: Map<String, Value>,
        servers: &mut Servers,
        (server, own_name): (usize, &str),
        keep: impl Fn(Picture) -> String,
    ) -> Result<String, Fault> {
        self.call(tool, arguments.clone(), || {
            let watch = Watch {
                is_server_call: true,
                ask: self.gate.ask_to_lose(),
                ..Watch::by(Author::Run)
            };
            let call = |_| servers.call(server, own_name, arguments, self.gate.cancel());
            match lock(&self.tree).watch(watch, call) {
                Ok(Ok(ToolOutput { text, is_error, .. })) if is_error => Err(text),
                Ok(Ok(output)) => Ok(output
                    .pictures
                    .into_iter()
                    .fold(output.text, |text, picture| {
                        format!("{text}\n{}", keep(picture))
                    })),
                Ok(Err(error)) => Err(format!(
                    "the MCP server {} {error}",
                    servers.names()[server]
                )),
                Err(error) => Err(format!("{error:#}")),
            }
        })
    }

    /// Calls a tool whose own effects are further steps. The tool's error is returned as a fault.
    pub fn call(
        &self,
        tool: &ToolName,
        arguments: Map<String, Value>,
        work: impl FnOnce() -> Result<String, String>,
    ) -> Result<String, Fault> {
        self.call_within(MAX_RESULT_BYTES, tool, arguments, work)
    }

    pub fn read_skill(
        &self,
        tool: &ToolName,
        arguments: Map<String, Value>,
        read: impl FnOnce() -> anyhow::Result<String>,
    ) -> Result<String, Fault> {
        let work = || read().map_err(|error| format!("{error:#}"));
        self.call_within(MAX_SKILL_BYTES, tool, arguments, work)
    }

    fn call_within(
        &self,
        limit: usize,
        tool: &ToolName,
        arguments: Map<String, Value>,
        work: impl FnOnce() -> Result<String, String>,
    ) -> Result<String, Fault> {
        let (tool, arguments) = (tool.clone(), arguments.into());
        self.gate.perform(ToolUse::Call { tool, arguments }, |_| {
            let result = work();
            let (Ok(text) | Err(text)) = &result;
            let text = self.presentable(text, limit);
            match result {
                Ok(_) => Ok((text.clone(), Observation::Content(text))),
                Err(_) if self.gate.cancel().is_set() => Err(Fault::cancelled()),
                Err(_) => Err(FaultKind::Tool.because(text)),
            }
        })
    }

    /// The caller has made sure that the plugin declared the address.
    pub fn fetch(&self, request: Request, limit: Duration) -> Result<Response, Fault> {
        let (method, url) = (request.method.clone(), request.url.clone());
        self.gate.perform(ToolUse::Fetch { method, url }, |_| {
            let response = web::fetch(request, limit, self.gate.cancel())
                .map_err(|error| FaultKind::Tool.because(format!("{error:#}")))?;
            let status = Observation::Content(format!("HTTP {}", response.status));
            Ok((response, status))
        })
    }

    /// Records that a plugin asked for more than it declared.
    pub fn refuse(&self, plugin: &str, request: &str) -> Fault {
        let (plugin, request) = (plugin.to_owned(), request.to_owned());
        self.gate
            .refuse(ToolUse::Undeclared { plugin, request }.into())
    }

    /// Masks the text and then cuts it, since half a secret would not be recognised.
    fn presentable(&self, text: &str, limit: usize) -> String {
        if text.contains('\0') {
            return format!("[binary data, {} bytes, left out]", text.len());
        }
        let text = self.gate.redactor().mask(&strip_escapes(text));
        if text.len() <= limit {
            return text;
        }
        let head = text.floor_char_boundary(limit / 4 * 3);
        let tail = text.ceil_char_boundary(text.len() - limit / 4);
        let (start, end) = (&text[..head], &text[tail..]);
        format!(
            "{start}\n[… {} bytes left out. Ask for less.]\n{end}",
            tail - head
        )
    }
}
