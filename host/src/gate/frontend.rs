//! The person or program that watches a run and answers its questions.

use super::{Action, Event, Position};
use crate::config::Answer;
use crate::effects::model::Streaming;

/// Text reaches a frontend as it came; masking and making it safe to show is the frontend's job.
pub trait Frontend: Send + Sync {
    /// Events that frame the run have no position.
    fn event(&self, event: &Event, position: Option<Position>);
    fn progress(&self, progress: Progress);
    /// Shows the whole action and waits for a person's answer.
    fn ask(&self, action: &Action, reason: &str, default: Answer) -> bool;
}

/// What is worth showing but is no part of the record.
pub enum Progress<'a> {
    Warning(&'a str),
    /// Shown with --verbose.
    Detail(&'a str),
    /// The latest line of the running command.
    Output(&'a str),
    Model(Streaming<'a>),
}
