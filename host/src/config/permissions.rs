//! The `permissions` section of the config.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    pub shell: ShellRules,
    /// Whether a patch may be written or rolled back: `allow`, `ask` (the default), `deny`, or
    /// `{decision, reason, risk, defaultAnswer}`.
    pub patch_apply: PatchRule,
    pub tools: ToolRules,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolRules {
    /// Tools that are called without approval, by name. `*` is any text, as in `mcp__files__*`.
    pub allow: Vec<String>,
    /// Tools that need approval even when `allow` lists them.
    pub ask: Vec<String>,
    /// Tools that are not offered.
    pub deny: Vec<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ShellRules {
    /// Allow the usual test, type check and lint commands, and those of each detector.
    pub inherit_defaults: bool,
    /// Commands that may run. `*` stays within one argument unless it ends the pattern.
    pub allow: Vec<String>,
    /// Commands that need approval: patterns, or `{pattern, reason, risk, defaultAnswer}`.
    pub ask: Vec<AskRule>,
    /// Commands that never run. Here and in `ask`, `*` crosses arguments.
    pub deny: Vec<String>,
}

impl Default for ShellRules {
    fn default() -> Self {
        Self {
            inherit_defaults: true,
            allow: Vec::new(),
            ask: Vec::new(),
            deny: Vec::new(),
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a pattern, or {pattern, reason?, risk?: low|medium|high, defaultAnswer?: approve|reject}"
)]
pub enum AskRule {
    Pattern(String),
    Detailed {
        pattern: String,
        #[serde(flatten)]
        wording: ApprovalText,
    },
}

impl AskRule {
    pub fn pattern(&self) -> &str {
        match self {
            Self::Pattern(pattern) | Self::Detailed { pattern, .. } => pattern,
        }
    }

    pub fn wording(&self) -> ApprovalText {
        match self {
            Self::Pattern(_) => ApprovalText::default(),
            Self::Detailed { wording, .. } => wording.clone(),
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected allow, ask, deny, or {decision?, reason?, risk?: low|medium|high, defaultAnswer?: approve|reject}"
)]
pub enum PatchRule {
    Decision(Decision),
    Detailed {
        #[serde(default)]
        decision: Decision,
        #[serde(flatten)]
        wording: ApprovalText,
    },
}

impl Default for PatchRule {
    fn default() -> Self {
        Self::Decision(Decision::Ask)
    }
}

impl PatchRule {
    pub fn decision(&self) -> Decision {
        match self {
            Self::Decision(decision) | Self::Detailed { decision, .. } => *decision,
        }
    }

    pub fn wording(&self) -> ApprovalText {
        match self {
            Self::Decision(_) => ApprovalText::default(),
            Self::Detailed { wording, .. } => wording.clone(),
        }
    }
}

/// The variants are ordered from the strictest.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    PartialOrd,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Deny,
    #[default]
    Ask,
    Allow,
}

/// The wording of a request for approval.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ApprovalText {
    pub reason: Option<String>,
    pub risk: Risk,
    pub default_answer: Answer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    Medium,
    #[default]
    High,
}

/// The variants are ordered from the strictest.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    #[default]
    Reject,
    Approve,
}
