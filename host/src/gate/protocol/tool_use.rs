//! What may be asked for on behalf of the user's own tools, and the ruling on it.

use std::fmt;

use serde_json::Value;

use crate::config::{Decision, ToolRules};
use crate::gate::masking::{Mask, Masker};
use crate::gate::policy::evaluation::Evaluation;
use crate::gate::policy::pattern::{Star, matches};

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

impl ToolUse {
    /// `may_ask` is false where `--yes` would answer, and may not.
    pub(in crate::gate) fn judge(&self, rules: &ToolRules, may_ask: bool) -> Evaluation {
        match self {
            Self::Start(_) | Self::Fetch { .. } => Evaluation::new(Decision::Allow, ""),
            Self::Call { tool, .. } => match tool.judge(rules) {
                evaluation if may_ask || evaluation.decision != Decision::Ask => evaluation,
                _ => Evaluation::new(
                    Decision::Deny,
                    format!(
                        "it needs approval, which --yes gives only in a mode that writes. Pass \
                         --apply, or allow \"{}\" in permissions.tools.",
                        tool.offered
                    ),
                ),
            },
            Self::Undeclared { plugin, wish } => Evaluation::new(
                Decision::Deny,
                format!("the tool plugin {plugin} did not declare that it would {wish}."),
            ),
        }
    }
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

    pub fn is_denied(&self, rules: &ToolRules) -> bool {
        self.judge(rules).decision == Decision::Deny
    }

    fn judge(&self, rules: &ToolRules) -> Evaluation {
        let names = [&self.offered, &self.full].map(std::slice::from_ref);
        let fits = |pattern: &&String| {
            (names.iter()).any(|name| matches(pattern, name, Star::AcrossArguments))
        };
        for (decision, patterns) in [
            (Decision::Deny, &rules.deny),
            (Decision::Ask, &rules.ask),
            (Decision::Allow, &rules.allow),
        ] {
            if let Some(pattern) = patterns.iter().find(fits) {
                let rule = format!("permissions.tools.{decision} has \"{pattern}\"");
                return Evaluation::new(decision, rule);
            }
        }
        if self.is_confined {
            Evaluation::new(Decision::Allow, "")
        } else {
            Evaluation::new(Decision::Ask, "an MCP server runs outside the sandbox")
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
