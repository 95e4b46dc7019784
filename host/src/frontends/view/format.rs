//! The form of the output, as the flags choose it.

use super::console::Verbosity;

/// What the output flags ask for.
#[derive(Clone, Copy)]
pub struct OutputOptions {
    pub format: Format,
    pub verbosity: Verbosity,
    pub keeps_patches_whole: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Human,
    Json,
    Events,
    Protocol,
}

impl OutputOptions {
    /// With JSON output, progress is shown only on request.
    pub fn progress(self) -> Verbosity {
        match self.verbosity {
            Verbosity::Normal if self.format != Format::Human => Verbosity::Quiet,
            chosen => chosen,
        }
    }
}
