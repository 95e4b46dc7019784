//! The host side of each world in `wit/`: how a plugin is called, and what its imports do.

pub mod agent;
pub mod agent_imports;
pub mod detector;
pub mod files;
pub mod guest;
pub mod linker;
pub mod planner;
pub mod provider;
mod requests;
pub mod services;
pub mod tool;
pub mod wasi;
