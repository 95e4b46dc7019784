//! What the host can do to the world. Nothing here knows of plugins, permissions or terminals.

pub mod context;
pub mod edit;
pub mod files;
pub mod http;
pub mod interrupt;
pub mod journal;
pub mod model;
pub mod platform;
pub mod process;
pub mod redact;
pub mod text;
pub mod tree;
