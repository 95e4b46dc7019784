//! The host's effects on files, processes and the network. Nothing here knows of plugins, permissions
//! or terminals.

pub mod commit;
pub mod gateway;
pub mod git;
pub mod guidance;
pub mod model;
pub mod net;
pub mod pictures;
pub mod platform;
pub mod process;
mod runtime;
pub mod secret_files;
pub mod tree;
