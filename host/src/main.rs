//! brass-agent: a coding agent whose plugins decide and whose host acts.
//!
//! Imports point down this list and never up: `cli`, `run`, `plugin`, `gate`, `effects`, `config`.
//! `contract` holds the types of `wit/`, which every layer may use.

mod cli;
mod config;
mod contract;
mod effects;
mod gate;
#[cfg(test)]
mod generated;
mod plugin;
mod run;

fn main() -> std::process::ExitCode {
    cli::main()
}
