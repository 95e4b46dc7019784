//! End-to-end tests of the binary, with real components, processes and sockets. They are one
//! test binary because each would take its own time to link.

mod acp;
mod agent;
mod alongside;
mod architecture;
mod authoring;
mod batch;
mod cache;
mod chat;
mod checkpoints;
mod cli;
mod commits;
mod confinement;
mod context;
mod detection;
mod edits;
mod endings;
mod guards;
mod llama;
mod machines;
mod manual;
mod planners;
mod plugins;
mod provider_choice;
mod providers;
mod recovery;
mod registries;
mod releases;
mod sandbox;
mod spec;
mod support;
mod terminal;
mod tools;
mod trust;
mod verdict;
mod worktrees;
