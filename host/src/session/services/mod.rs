//! Serves the imports of planners and tool plugins from the running turn.

pub mod files;
pub mod planner;
pub mod task;
pub mod tool_hooks;
pub mod tool_plugin;
pub mod tools;
pub mod transcript;
