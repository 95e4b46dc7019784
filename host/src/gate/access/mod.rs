//! One handle for each kind of effect. A handle acts only on an action that the gate has approved.

pub mod budget;
pub mod commit;
mod exceptions;
mod hooks;
pub mod job;
pub mod jobs;
mod launch;
pub mod model;
mod pages;
pub mod read;
pub mod run;
pub mod tools;
pub mod tree;
pub mod write;
