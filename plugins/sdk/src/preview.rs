//! The part of the contract that is designed but not served yet: a search for tools. It may still
//! change, and `plugin add` refuses a component that uses it. `wit/` documents it.

pub use crate::bindings::preview::brass::agent::tool_search;
