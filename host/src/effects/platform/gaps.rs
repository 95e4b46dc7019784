//! The parts of the sandbox that a system may be unable to enforce.

pub use crate::config::GapKind;

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub kind: GapKind,
    /// What a command can or cannot do, as a clause.
    pub effect: String,
    /// What closes the gap, as a sentence.
    pub remedy: &'static str,
    /// Whether every run warns of it. The others take a program that is written to get through.
    pub is_serious: bool,
}

impl std::fmt::Display for Gap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "{} ({}). {}",
            self.effect, self.kind, self.remedy
        )
    }
}
