//! Selects the checks for a change, runs them, and judges their results.
//!
//! `detection` asks the detectors, `selection` picks among their commands, and [`Checks`] keeps a
//! turn's checks with their results, test by test where there are `reports`. Where the turn changed
//! the `test_setup`, they also run with it as it was, and `source` reads the change itself. The
//! `verdict` on that evidence is a pure function.

mod check;
mod checks;
mod coverage;
mod detection;
mod fixers;
mod formatting;
mod reports;
mod selection;
mod source;
mod summary;
mod test_setup;
mod verdict;

pub use check::Check;
pub use checks::{Checks, EarlierResults};
pub use detection::Packages;
pub use selection::{asks_for_fix, words_of_check};
pub use source::{IgnoredEdit, edited_by};
pub use summary::CheckSummary;
pub use verdict::proof::{Proof, Requirement};
pub use verdict::{Doubt, Evidence, Names, Verdict, verdict};
