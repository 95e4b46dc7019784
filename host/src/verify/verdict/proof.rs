//! The strength of the proof that the checks gave, and the level that a user may require.

/// The evidence for a verified change, beyond that nothing broke.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Proof {
    /// A test or check that failed before passes now, unchanged.
    Fixed,
    /// A test that the run added fails on the old code and passes on the new.
    NewTest,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Requirement {
    Verified,
    Proven,
    NoWorse,
}

impl Proof {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Fixed => "what failed before passes now, unchanged",
            Self::NewTest => "a new test fails on the old code and passes on the new",
            Self::None => "nothing broke, and nothing shows that the goal was reached",
        }
    }
}
