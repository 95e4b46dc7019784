//! WebAssembly plugins: which there are ([`Registry`]), how they are compiled and confined
//! ([`Runtime`], [`limits`]), and the imports of each world.

mod manifest;
mod registry;
mod runtime;
mod worlds;

pub use manifest::{Kind, Manifest, Power, Role, Service};
pub use registry::builtin::{is_built_in_name, is_reserved_name};
pub use registry::inspect::{MAX_COMPONENT_BYTES, inspect, interfaces};
pub use registry::installed::{Installation, Installed};
pub use registry::{Plugin, Registry};
pub use runtime::{Engines, Runtime};
pub use worlds::services::{
    FileServices, PlannerContext, PlannerServices, PreparedPatch, Task, ToolContext, ToolEffects,
    ToolServices, TranscriptServices,
};
pub use worlds::{detector, planner, provider, tool};

/// A thread on which plugins run gets as much stack as the main thread.
pub const STACK_BYTES: usize = 8 << 20;
