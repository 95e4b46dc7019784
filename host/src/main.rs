//! brass-agent: a coding agent whose plugins decide and whose host acts.
//!
//! Imports point down this list and never up: `frontends`, `session`, `verify`, `plugin`, `gate`,
//! `context`, `effects`, `config`, `base`. `edit`, `redact` and `stacks` import nothing of ours,
//! and `contract` holds the types of `wit/`.

mod base;
mod config;
mod context;
mod contract;
mod edit;
mod effects;
mod frontends;
mod gate;
#[cfg(test)]
mod generated;
mod plugin;
mod redact;
mod session;
mod stacks;
mod verify;

fn main() -> std::process::ExitCode {
    frontends::main()
}
