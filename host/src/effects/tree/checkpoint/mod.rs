//! Checkpoints: the state of every file before a command, compared with the state after it.

pub mod after;
pub mod before;
pub mod gaps;
pub mod inventory;
pub mod slot;
pub mod snapshot;
