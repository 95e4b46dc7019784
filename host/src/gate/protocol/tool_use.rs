//! The actions for the user's own tools.

use std::fmt;

use serde_json::Value;

use crate::effects::net::mcp::Expected;
use crate::gate::masking::{Mask, Masker};

#[derive(Clone, Debug)]
pub enum ToolUse {
    /// Starts the MCP servers of these names, which are the user's own or trusted.
    Start(Vec<String>),
    Call {
        tool: ToolName,
        /// The arguments, as a JSON object.
        arguments: Value,
    },
    /// Gets the prompt of an MCP server that a person named as this slash command.
    Prompt(String),
    /// Puts one question of an MCP server's form to a person.
    Question {
        server: String,
        /// Its last line is the question itself.
        text: String,
        expects: Expected,
    },
    /// A look at a job's output, or its end.
    Job {
        number: u32,
        stops: bool,
    },
    JobInput {
        number: u32,
        text: String,
    },
    /// A model's request for a page, or a tool plugin's to a host that it declared.
    Fetch {
        method: String,
        url: String,
    },
    /// A tool plugin asks for what it did not declare, which is always denied.
    Undeclared {
        plugin: String,
        /// The request in words, such as "read the repository".
        request: String,
    },
}

#[derive(Clone, Debug)]
pub struct ToolName {
    /// The name that the model is offered.
    pub offered: String,
    /// The name before it was made acceptable to vendors. A rule may use either name.
    pub full: String,
    /// Whether all of the tool's effects pass the gate. An MCP server's do not.
    pub is_confined: bool,
}

impl ToolName {
    /// Creates a name that every vendor accepts as it is.
    pub fn confined(name: &str) -> Self {
        Self {
            offered: name.to_owned(),
            full: name.to_owned(),
            is_confined: true,
        }
    }
}

impl fmt::Display for ToolUse {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Start(names) => write!(formatter, "start MCP: {}", names.join(", ")),
            Self::Call { tool, .. } => formatter.write_str(&tool.offered),
            Self::Prompt(name) => write!(formatter, "get /{name}"),
            Self::Question { server, text, .. } => {
                write!(formatter, "{server} asks: {}", text.replace('\n', " "))
            }
            Self::Job { number, stops } => write!(
                formatter,
                "{} job {number}",
                if *stops { "stop" } else { "look at" }
            ),
            Self::JobInput { number, text } => write!(formatter, "send job {number} {text:?}"),
            Self::Fetch { method, url } => write!(formatter, "{method} {url}"),
            Self::Undeclared { request, .. } => formatter.write_str(request),
        }
    }
}

impl Mask for ToolUse {
    fn mask(&mut self, masker: Masker) {
        match self {
            Self::Start(names) => names.mask(masker),
            Self::Call { tool, arguments } => {
                ((&mut tool.offered, &mut tool.full), arguments).mask(masker)
            }
            Self::Prompt(name) => name.mask(masker),
            Self::Question { server, text, .. } => (server, text).mask(masker),
            Self::Job { .. } => {}
            Self::JobInput { text, .. } => text.mask(masker),
            Self::Fetch { method, url } => (method, url).mask(masker),
            Self::Undeclared { plugin, request } => (plugin, request).mask(masker),
        }
    }
}
