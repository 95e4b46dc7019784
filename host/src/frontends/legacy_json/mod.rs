//! The JSON of `--json`, `--events-json`, `--protocol-json` and `--save-run`, whose shapes come
//! from the original TypeScript program.

pub mod record;
pub mod saved;
pub mod shapes;

pub use record::RunInfo;
pub use shapes::{protocol_message, usage, without_nulls};
