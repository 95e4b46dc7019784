//! Lists and reads the repository's files.

pub mod glob;
pub mod ignore_rules;
pub mod kind;
pub mod reader;
pub mod walk;
