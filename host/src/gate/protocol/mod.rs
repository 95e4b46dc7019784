//! The types that cross the gate: actions, faults, events and questions.

pub mod action;
pub mod consent;
pub mod event;
pub mod exception;
pub mod fault;
pub mod question;
pub mod step;
pub mod tool_use;
