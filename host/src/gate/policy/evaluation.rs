//! Allow, ask or deny, with the rule that decided it.

use crate::config::{AskRule, Decision, Wording};

pub struct Evaluation {
    pub decision: Decision,
    /// The deciding rule, and for a denial what would lift it.
    pub rule: String,
    pub wording: Wording,
}

impl Evaluation {
    pub fn new(decision: Decision, rule: impl Into<String>) -> Self {
        Self {
            decision,
            rule: rule.into(),
            wording: Wording::default(),
        }
    }

    pub fn denied_by(pattern: &str) -> Self {
        let rule =
            format!("permissions.shell.deny has \"{pattern}\". Remove that rule to allow it.");
        Self::new(Decision::Deny, rule)
    }

    pub fn asked_by(rule: &AskRule) -> Self {
        let text = format!("permissions.shell.ask has \"{}\"", rule.pattern());
        Self {
            wording: rule.wording(),
            ..Self::new(Decision::Ask, text)
        }
    }
}
