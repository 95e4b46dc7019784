//! Reads a goal: its search terms, the names that it would change, and whether it is a question.

pub mod query;
pub mod question;
pub mod rewrite;
pub mod subject;
pub mod text;
