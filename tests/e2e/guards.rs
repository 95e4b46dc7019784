//! What a repository's scripts or a model's reply must not be able to do. Every secret is made up.

#[cfg(target_os = "linux")]
mod commands;
mod patches;
mod secrets;
mod terminal;

const GOAL: &str = "make it right";
