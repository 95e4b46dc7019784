//! Code shared by the built-in detectors.
//!
//! A [`Folder`] is their view of the repository. [`manifest`] reads JSON and TOML into one kind of
//! value, [`MemberGlobs`] finds a workspace's packages, [`Scripts`] picks checks among named scripts,
//! and a [`Definition`] gathers the text that a check depends on.

mod definition;
mod dependents;
pub mod environment;
mod folder;
pub mod manifest;
mod members;
pub mod recipes;
pub mod scripts;
pub mod testing;

pub use definition::Definition;
pub use dependents::dependents;
pub use folder::Folder;
pub use members::{MemberGlobs, glob_matches, literal_glob};
pub use scripts::Scripts;

/// Owned copies of `words`.
pub fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}
