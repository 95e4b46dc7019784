//! The ways to reach the agent: the command line, the chat and editors.
//!
//! `cli`, `chat` and `acp` are clients of a session. The other modules are shared among them:
//! `view` describes and prints what a session reports, and `legacy_json` writes it as JSON.

mod acp;
mod args;
mod attachments;
mod chat;
mod cli;
mod invocation;
mod legacy_json;
mod mentions;
mod models;
mod signals;
mod slash;
mod view;

pub use cli::main;
