//! The parts of the contract that are designed but not served yet: a server's list of models, and a
//! search for tools. They may still change, and `plugin add` refuses a component that uses one. `wit/`
//! documents each.

/// Implement `catalogue::Guest` and call `export_catalogue!` beside `export_provider!`.
pub use crate::bindings::catalogue::{export_catalogue, exports::brass::agent::catalogue};
pub use crate::bindings::preview::brass::agent::tool_search;
