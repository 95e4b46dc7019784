//! What each mode allows, in a few words.

use crate::config::Mode;

pub fn describe_mode(mode: Mode) -> String {
    format!("The mode is {mode}: {}.", meaning_of(mode))
}

pub fn meaning_of(mode: Mode) -> &'static str {
    match mode {
        Mode::ReadOnly => "nothing is written or run",
        Mode::Propose => "nothing is written until you say yes",
        Mode::Write => "edits, and the commands that rules allow",
        Mode::Autonomous => "edits, and any command that is approved",
    }
}
