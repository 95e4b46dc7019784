//! Everything that is printed. Results go to stdout; progress, questions and warnings to stderr.
//!
//! `undo` and `question` describe things once, for every front end. The functions of `plain` print a
//! subcommand's text, and a [`Console`] prints the progress of a turn.

pub mod console;
pub mod diff;
mod format;
mod highlight;
pub mod keyboard;
pub mod live;
pub mod markdown;
pub mod mode;
pub mod plain;
pub mod question;
mod sink;
pub mod stream;
pub mod summary;
pub mod undo;

pub use crate::base::{counted, duration};
pub use console::{Console, Verbosity, describe_recovery, describe_retry};
pub use format::{Format, OutputOptions};
pub use mode::{describe_mode, meaning_of};
pub use plain::{
    confirm, error, failure, json, json_line, note, say, say_patch, say_wrapped, table, tokens,
    warning, with_progress,
};
pub use sink::Sink;
pub use stream::finish;
pub use summary::summary_rows;

/// The next step in a conversation whose checks fail.
pub const AFTER_FAILING: &str = "say how to go on, or /undo takes it back";
pub const MODE_NAMES: &str = "the modes are read-only, propose, write and autonomous.";
