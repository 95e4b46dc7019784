//! The guest side of brass-agent's plugin contract.
//!
//! A plugin is a `cdylib` crate that implements one trait and calls one macro:
//!
//! | Kind | Trait | Macro |
//! | --- | --- | --- |
//! | detector | [`detector::Detector`] | [`export_detector!`] |
//! | provider | [`provider::Provider`] | [`export_provider!`] |
//! | planner | [`planner::Planner`] | [`export_planner!`] |
//! | tool | [`tool::Tools`] | [`export_tools!`] |
//!
//! Build it for `wasm32-wasip2` to get a component. It also compiles natively, for unit tests, but
//! there is no host to call there.

#[doc(hidden)]
pub mod bindings;
pub mod detector;
pub mod planner;
pub mod provider;
pub mod stack;
pub mod tool;

/// Writes a line that `--verbose` shows under the plugin's name. Does nothing in a native test.
pub fn note(text: &str) {
    if cfg!(target_arch = "wasm32") {
        bindings::common::brass::agent::log::note(text);
    }
}

/// The value of `name` in a plugin's options.
pub fn option<'a>(options: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, value) = options.iter().find(|(key, _)| key == name)?;
    Some(value)
}
