//! The policy's answer to one action: allow, ask or deny, with the rule that decided it.

use crate::config::{ApprovalText, AskRule, Decision};

pub struct Evaluation {
    pub decision: Decision,
    /// Names the deciding rule for a person, and for a denial says what would lift it.
    pub rule: String,
    /// The pattern of the configured `ask` rule that decided, if one did.
    pub ask_rule: Option<String>,
    /// Whether the only reason to ask is that no rule lists this one command.
    pub is_only_unlisted: bool,
    pub wording: ApprovalText,
}

impl Evaluation {
    pub fn new(decision: Decision, rule: impl Into<String>) -> Self {
        Self {
            decision,
            rule: rule.into(),
            ask_rule: None,
            is_only_unlisted: false,
            wording: ApprovalText::default(),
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
            ask_rule: Some(rule.pattern().to_owned()),
            wording: rule.wording(),
            ..Self::new(Decision::Ask, text)
        }
    }
}
