//! WebAssembly plugins: which there are ([`Registry`]), how they are compiled and confined
//! ([`Runtime`], [`limits`]), and the imports of each world.

mod builtin;
mod cache;
pub mod detector;
mod inspect;
mod installed;
mod limits;
mod manifest;
pub mod planner;
pub mod provider;
mod registry;
mod runtime;
mod wasi;

pub use builtin::is_built_in_name;
pub use inspect::{MAX_COMPONENT_BYTES, inspect};
pub use installed::Installed;
pub use manifest::{Kind, Manifest, Role, Service};
pub use registry::{Plugin, Registry};
pub use runtime::Runtime;

/// Shows a plugin's notes under its name.
fn log_to(frontend: std::sync::Arc<dyn crate::gate::Frontend>, plugin: &Plugin) -> runtime::Log {
    let name = plugin.manifest.name.clone();
    Box::new(move |text| {
        frontend.progress(crate::gate::Progress::Detail(&format!("{name}: {text}")))
    })
}
