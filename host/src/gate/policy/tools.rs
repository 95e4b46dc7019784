//! The rules for the user's own tools.

use super::evaluation::Evaluation;
use super::pattern::{Star, matches};
use crate::config::{Decision, ToolRules};
use crate::gate::protocol::tool_use::{ToolName, ToolUse};

impl ToolUse {
    /// `may_ask` is false where `--yes` would answer a question that only a person may answer.
    pub(super) fn judge(&self, rules: &ToolRules, may_ask: bool) -> Evaluation {
        match self {
            Self::Start(_)
            | Self::Prompt(_)
            | Self::Question { .. }
            | Self::Fetch { .. }
            | Self::Job { .. }
            | Self::JobInput { .. } => Evaluation::new(Decision::Allow, ""),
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
            Self::Undeclared { plugin, request } => Evaluation::new(
                Decision::Deny,
                format!("the tool plugin {plugin} did not declare that it would {request}."),
            ),
        }
    }
}

impl ToolName {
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
                return Evaluation {
                    ask_rule: (decision == Decision::Ask).then(|| pattern.clone()),
                    ..Evaluation::new(decision, rule)
                };
            }
        }
        if self.is_confined {
            Evaluation::new(Decision::Allow, "")
        } else {
            Evaluation::new(Decision::Ask, "an MCP server runs outside the sandbox")
        }
    }
}
