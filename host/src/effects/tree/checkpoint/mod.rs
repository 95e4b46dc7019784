//! Checkpoints: the state of every file before a command, compared with the state after it.
//!
//! They serve where writes cannot be heard, and cannot tell who changed a file.

pub mod after;
pub mod before;
pub mod gaps;
pub mod inventory;
pub mod slot;
pub mod snapshot;
