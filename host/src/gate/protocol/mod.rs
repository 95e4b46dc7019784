//! The types that cross the gate: actions, faults, events and questions.

pub mod action;
pub mod event;
pub mod fault;
pub mod tool_use;
