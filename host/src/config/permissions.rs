//! The `permissions` section of the config.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::access_rules::{EditRules, FetchRules, ReadRules};

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    pub shell: ShellRules,
    /// Whether a patch may be written or rolled back: `allow`, `ask` (the default), `deny`, or
    /// `{decision, reason, risk, defaultAnswer}`.
    pub patch_apply: PatchRule,
    pub tools: ToolRules,
    pub read: ReadRules,
    pub edit: EditRules,
    pub fetch: FetchRules,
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
    #[serde(deserialize_with = "allow_patterns")]
    pub allow: Vec<String>,
    /// Commands that need approval: patterns, or `{pattern, reason, risk, defaultAnswer}`.
    #[serde(deserialize_with = "ask_rules")]
    pub ask: Vec<AskRule>,
    /// Commands that never run. Here and in `ask`, `*` crosses arguments.
    #[serde(deserialize_with = "patterns")]
    pub deny: Vec<String>,
}

fn patterns<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::<String>::deserialize(source)?;
    patterns.iter().try_for_each(|it| require_possible(it))?;
    Ok(patterns)
}

fn ask_rules<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<AskRule>, D::Error> {
    let rules = Vec::<AskRule>::deserialize(source)?;
    rules
        .iter()
        .try_for_each(|it| require_possible(it.pattern()))?;
    Ok(rules)
}

/// An allow rule is tried on each command of a chain, and never on the chain.
fn allow_patterns<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let patterns = patterns(source)?;
    let is_chain = |pattern: &&String| {
        !pattern.contains(" -c ")
            && pattern
                .split(' ')
                .any(|word| ["&&", "||", "|"].contains(&word))
    };
    match patterns.iter().find(is_chain) {
        Some(pattern) => Err(Error::custom(format!(
            "{pattern:?} can match no command. Give each command of the chain a rule"
        ))),
        None => Ok(patterns),
    }
}

/// A rule that matches nothing would seem to protect.
fn require_possible<E: Error>(pattern: &str) -> Result<(), E> {
    let fix = match pattern.trim() {
        "" => "Remove it",
        text if text.starts_with("Bash(") && text.ends_with(')') => {
            "Write the command alone, as in \"git push *\""
        }
        text if text.starts_with('^') => "It is no regular expression: only * is special",
        _ => return Ok(()),
    };
    Err(E::custom(format!(
        "{pattern:?} can match no command. {fix}"
    )))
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
