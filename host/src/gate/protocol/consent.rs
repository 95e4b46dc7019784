//! What the answer "always" allows.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::gate::masking::{Mask, Masker};

/// A kind of step that a person can allow for the rest of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Consent {
    Edits,
    /// Patterns such as `npm install *`, each of which is allowed separately.
    Commands(Vec<String>),
    /// This shell text and no other.
    Text(String),
    /// One tool, with any arguments.
    Tool(String),
    /// One host, for every command.
    Host(String),
    /// Commands without a sandbox, on a system that has none.
    Unconfined,
}

impl fmt::Display for Consent {
    /// Writes the words that follow "always allow".
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Edits => formatter.write_str("edits"),
            Self::Commands(patterns) => write!(formatter, "`{}`", patterns.join("` and `")),
            Self::Text(_) => formatter.write_str("this exact command"),
            Self::Tool(name) => write!(formatter, "the tool {name}"),
            Self::Host(host) => formatter.write_str(host),
            Self::Unconfined => formatter.write_str("unconfined commands"),
        }
    }
}

impl Mask for Consent {
    fn mask(&mut self, masker: Masker) {
        match self {
            Self::Edits | Self::Unconfined => {}
            Self::Commands(patterns) => patterns.mask(masker),
            Self::Text(text) | Self::Tool(text) | Self::Host(text) => text.mask(masker),
        }
    }
}
