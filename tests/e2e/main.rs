//! End-to-end tests of the binary, with real components, processes and sockets. They are one
//! test binary because each would take its own time to link.

mod spec;
mod support;
