//! What may be asked for on behalf of the user's own tools, and the ruling on it.

use std::fmt;

use serde_json::Value;

use crate::gate::masking::{Mask, Masker};

#[derive(Clone, Debug)]
pub enum ToolUse {
    /// Starts the MCP servers of these names, which are the user's own or trusted.
    Start(Vec<String>),
    Call {
        tool: ToolName,
        /// An object.
        arguments: Value,
    },
    /// A tool plugin's request to a host that it declared.
    Fetch { method: String, url: String },
    /// A tool plugin asks for what it did not declare, which is always denied.
    Undeclared {
        plugin: String,
        /// Such as "read the repository".
        wish: String,
    },
}

#[derive(Clone, Debug)]
pub struct ToolName {
    /// As the model knows it.
    pub offered: String,
    /// Before it was made acceptable to vendors. A rule may have either.
    pub full: String,
    /// Whether all that it does passes the gate. What an MCP server does, does not.
    pub is_confined: bool,
}

impl ToolName {
    /// For a name that every vendor takes as it is.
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
            Self::Fetch { method, url } => write!(formatter, "{method} {url}"),
            Self::Undeclared { wish, .. } => formatter.write_str(wish),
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
            Self::Fetch { method, url } => (method, url).mask(masker),
            Self::Undeclared { plugin, wish } => (plugin, wish).mask(masker),
        }
    }
}
