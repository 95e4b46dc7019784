//! The subcommands that run no goal. Each returns the exit code.

pub mod context;
pub mod detect;
pub mod doctor;
pub mod explain;
pub mod history;
pub mod init;
pub mod mcp;
pub mod models;
pub mod plugin;
pub mod trust;
pub mod undo;
pub mod workspace;
pub mod worktree;
