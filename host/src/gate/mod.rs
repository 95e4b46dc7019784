//! The one gate. Every effect of a turn goes permission, approval, limits, effect, observation, in
//! [`Gate::perform`], and all that a front end learns of it leaves here as a masked [`Event`].
//!
//! [`ReadAccess`], [`RunAccess`], [`ModelAccess`], [`ToolAccess`] and [`WriteAccess`] own the handles that their effects need,
//! and use them only on an action that has passed.

mod access;
mod masking;
mod pass;
mod policy;
mod protocol;
#[cfg(test)]
mod tests;

pub use access::budget::SharedBudget;
pub use access::model::{Limits, ModelAccess, Usage};
pub use access::read::ReadAccess;
pub use access::run::{CommandResult, CommandRules, Reporting, RunAccess};
pub use access::tools::ToolAccess;
pub use access::tree::TreeAccess;
pub use access::write::{Supplied, WriteAccess};
pub use masking::{Mask, Masker};
pub use pass::Gate;
pub use policy::Policy;
pub use policy::consent::{Consent, Consents};
pub use policy::mode_switch::{ModeSwitch, Standing};
pub use policy::pattern::allows;
pub use policy::shell::ShellScope;
pub use protocol::action::{Action, Command, Grant, Observation, ShownPatch, diff_text};
pub use protocol::event::{Choice, Edit, Event, EventKind, Frontend, Question, Step};
pub use protocol::fault::{Fault, FaultKind, PatchStage};
pub use protocol::tool_use::{ToolName, ToolUse};
