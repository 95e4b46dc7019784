//! What outlives a turn: the conversation, the last proposal, commits and undo.

pub mod commit;
pub mod follow_up;
pub mod proposal;
pub mod transcript;
pub mod undo;
