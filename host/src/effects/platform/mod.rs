//! Everything that depends on the operating system. Linux has all of it; other Unix systems run
//! commands without a sandbox.

mod user;

pub use user::{create_private_dir, is_private, read_answer};
