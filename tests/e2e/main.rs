//! End-to-end tests of the binary, with real components, processes and sockets. They are one
//! test binary because each would take its own time to link.

mod batch;
mod cache;
mod cli;
mod confinement;
mod context;
mod guards;
mod llama;
mod planners;
mod provider_choice;
mod providers;
mod spec;
mod support;
mod terminal;
mod trust;
