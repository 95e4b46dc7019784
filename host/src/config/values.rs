//! The small value types that flags, config files and batch files have in common.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// The variants are ordered from the least to the most that a run may do.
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
    IntoStaticStr,
    VariantArray,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    ReadOnly,
    #[default]
    Propose,
    Write,
    Autonomous,
}

impl Mode {
    pub fn writes(self) -> bool {
        self >= Self::Write
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Approval {
    #[default]
    Auto,
    Interactive,
    Approve,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Preset {
    FixTests,
    Inspect,
    Typecheck,
    Lint,
}

impl Preset {
    /// Each text holds the word that selects its check, and no other check's word.
    pub fn goal(self) -> &'static str {
        match self {
            Self::FixTests => "Fix the failing tests.",
            Self::Inspect => "Inspect this project and summarise its state.",
            Self::Typecheck => "Run the typecheck and fix the errors that it reports.",
            Self::Lint => "Run lint and fix the errors that it reports.",
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Language {
    #[default]
    Auto,
    MatchUser,
    En,
    Es,
    Pt,
    Fr,
    De,
    It,
    Custom,
}

/// A count read from any number, rounded down and clamped to zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "f64")]
pub struct Count(pub u32);

impl From<f64> for Count {
    fn from(number: f64) -> Self {
        Self(number as u32)
    }
}

impl From<Count> for usize {
    fn from(count: Count) -> Self {
        count.0 as Self
    }
}

/// A count for which a negative number is a mistake.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct StrictCount(pub u32);

impl TryFrom<f64> for StrictCount {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        if number < 0.0 {
            Err("expected zero or more")
        } else {
            Ok(Self(number as u32))
        }
    }
}

pub fn is_truthy(value: &str) -> bool {
    ["1", "true", "yes"]
        .iter()
        .any(|word| value.trim().eq_ignore_ascii_case(word))
}
