//! Code shared by the built-in planners.
//!
//! [`tool_loop`] lets a model call tools until it answers, and `agent` and `explore` are two
//! configurations of it. `pipeline` serves models without tools, and shares only the prompt text:
//! [`render`] turns the host's data into that text.

mod arguments;
pub mod lookup;
mod prompt;
pub mod render;
#[cfg(test)]
mod tests;
pub mod tool_loop;
mod written_call;

pub use arguments::Arguments;
pub use prompt::{
    READ_ONLY_PROMPT, REPAIR_CODE_BYTES, REPAIR_PROMPT, describe_project, patch_system_prompt,
    relevant_code,
};
pub use written_call::WrittenCalls;
