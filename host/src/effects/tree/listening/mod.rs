//! Learns what a command changes by hearing each write before it happens.
//!
//! The `recorder` saves a file's old bytes in a `spool` when the first write to it is heard, and notes
//! the file again as soon as the command has closed it. So what a person saves before or after that
//! is never taken for the command's. `effects` then moves the real changes into the journal.

pub mod effects;
pub mod recorder;
pub mod spool;
