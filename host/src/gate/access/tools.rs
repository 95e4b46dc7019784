//! Calls the user's own tools. Every result is masked and limited in size.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, Value};

use crate::base::escapes::strip_escapes;
use crate::base::lock;
use crate::config::{Answer, Approval, Risk};
use crate::contract::web::{Request, Response};
use crate::effects::net::mcp::{self, Expected, FormQuestion, FormReply, Servers, ToolOutput};
use crate::effects::net::web;
use crate::effects::pictures::Picture;
use crate::effects::platform::Observer;
use crate::effects::tree::{Author, Watch, WorkTree};
use crate::gate::protocol::action::{Action, Observation};
use crate::gate::protocol::fault::{Fault, FaultKind};
use crate::gate::protocol::tool_use::{ToolName, ToolUse};
use crate::gate::{Choice, Gate, Question};

const MAX_RESULT_BYTES: usize = 32 << 10;
/// A skill or a prompt has a larger limit, since instructions are useless without their middle.
const MAX_INSTRUCTION_BYTES: usize = 128 << 10;
const MAX_QUESTION_BYTES: usize = 4 << 10;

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

    /// Starts the servers, and returns a sentence about each that failed.
    pub fn start(&self, servers: &mut Servers) -> Result<Vec<String>, Fault> {
        self.gate.perform(ToolUse::Start(servers.names()), |_| {
            let failures = servers.start(self.gate.cancel());
            if self.gate.cancel().is_set() {
                return Err(Fault::cancelled());
            }
            let tools = servers.listings().map(|(.., listing)| listing.tools.len());
            Ok((failures, Observation::Count(tools.sum())))
        })
    }

    /// Sends server number `server` the request that a call stands for. What the server writes meanwhile
    /// counts as the run's change. `keep` turns a picture into its reference.
    pub fn call_server(
        &self,
        tool: &ToolName,
        arguments: Map<String, Value>,
        servers: &mut Servers,
        (server, request): (usize, mcp::Request),
        keep: impl Fn(Picture) -> String,
    ) -> Result<String, Fault> {
        self.call(tool, arguments, || {
            let watch = Watch {
                is_server_call: true,
                ask: self.gate.ask_to_lose(),
                ..Watch::by(Author::Run)
            };
            let watched = lock(&self.tree).watch(watch, |_| self.send(servers, server, request));
            let ToolOutput { text, pictures, .. } =
                watched.map_err(|error| format!("{error:#}"))??;
            Ok((pictures.into_iter()).fold(text, |text, it| format!("{text}\n{}", keep(it))))
        })
    }

    /// Gets the prompt that a person asked for as the slash command `name`.
    pub fn get_prompt(
        &self,
        name: &str,
        request: mcp::Request,
        servers: &mut Servers,
        server: usize,
    ) -> Result<ToolOutput, Fault> {
        self.gate.perform(ToolUse::Prompt(name.to_owned()), |_| {
            let failed =
                |text: &str| FaultKind::Tool.because(self.presentable(text, MAX_QUESTION_BYTES));
            let mut output = self
                .send(servers, server, request)
                .map_err(|text| failed(&text))?;
            if output.text.len() > MAX_INSTRUCTION_BYTES {
                let limit = MAX_INSTRUCTION_BYTES >> 10;
                return Err(failed(&format!(
                    "its text is longer than the limit of {limit} KiB."
                )));
            }
            output.text = self.presentable(&output.text, usize::MAX);
            let observation = Observation::Content(output.text.clone());
            Ok((output, observation))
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
        self.call_within(MAX_INSTRUCTION_BYTES, tool, arguments, work)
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

    fn send(
        &self,
        servers: &mut Servers,
        server: usize,
        request: mcp::Request,
    ) -> Result<ToolOutput, String> {
        let name = servers.names().swap_remove(server);
        let ask = |question| self.ask_for_server(&name, question);
        match servers.send(server, request, &ask, self.gate.cancel())? {
            output if output.is_error => Err(output.text),
            output => Ok(output),
        }
    }

    /// `--yes` answers no form, but in a conversation a person is there all the same.
    fn ask_for_server(&self, server: &str, question: FormQuestion) -> FormReply {
        let (gate, expects) = (&self.gate, question.expects);
        let (server, text) = (
            server.to_owned(),
            self.presentable(&question.text, MAX_QUESTION_BYTES),
        );
        if !(gate.has_person() || (gate.approval == Approval::Approve && gate.consents.is_some())) {
            let asked = text.lines().next().unwrap_or_default();
            gate.warn(format!(
                "the MCP server {server} had a question, which was declined since nobody is there: {asked}"
            ));
            return FormReply::No;
        }
        let reply = gate.perform(
            ToolUse::Question {
                server,
                text,
                expects,
            },
            |approved| {
                let question = Question {
                    step: approved.step(),
                    reason: "an MCP server asks".to_owned(),
                    is_only_unlisted: false,
                    risk: Risk::High,
                    default: match expects {
                        Expected::YesOrNo { default: false } => Answer::Reject,
                        Expected::YesOrNo { default: true } | Expected::Words => Answer::Approve,
                    },
                    always: None,
                    switches_to: None,
                };
                let (reply, said) = match gate.frontend.ask(question, gate.cancel()) {
                    Choice::Once | Choice::Always | Choice::Keep => (FormReply::Yes, "answered"),
                    Choice::Reject(Some(words)) => (FormReply::Words(words), "answered"),
                    Choice::Reject(None) => (FormReply::No, "no"),
                };
                Ok((reply, Observation::Content(said.to_owned())))
            },
        );
        reply.unwrap_or(FormReply::No)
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
