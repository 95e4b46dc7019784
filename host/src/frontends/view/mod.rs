//! Everything that is printed. Results go to stdout; progress, questions and warnings to stderr.
//!
//! The functions of `plain` print a subcommand's text. A [`Printer`] prints a turn: to its
//! [`Console`] for a person, and through a `Record` as JSON.

pub mod console;
pub mod diff;
mod format;
pub mod keyboard;
pub mod live;
pub mod markdown;
pub mod plain;
mod question;
pub mod round;
mod sink;
pub mod stream;
pub mod summary;

pub use console::{Console, Verbosity, describe_recovery, describe_retry};
pub use format::{Format, OutputOptions};
pub use plain::{
    confirm, counted, duration, error, json, json_line, note, say, say_diff, say_patch,
    say_wrapped, table, warning, with_progress,
};
pub use round::Round;
pub use sink::Sink;
pub use stream::finish;
pub use summary::summary_rows;
