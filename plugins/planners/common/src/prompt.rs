//! The parts of a first request that several planners ask the host for.

use brass_agent_sdk::note;
use brass_agent_sdk::planner::commands::Check;
use brass_agent_sdk::planner::files::{self, Selection};
use brass_agent_sdk::planner::{situation, task};

use crate::render;

/// Tells a model that would answer with a diff not to give one.
pub const READ_ONLY_PROMPT: &str = include_str!("../prompts/read-only.md");
/// Asks for another diff. It has the placeholders `{checks}` and `{code}`.
pub const REPAIR_PROMPT: &str = include_str!("../prompts/repair.md");
/// The size limit of the code in a repair request.
pub const REPAIR_CODE_BYTES: usize = 32 * 1024;
const PROFILE_BYTES: usize = 6 * 1024;

/// The system prompt for a model that answers with a diff. `strategy` says how it can see more code.
/// The prompt holds nothing of one run, so that a vendor can cache it across runs.
pub fn patch_system_prompt(strategy: &str) -> String {
    let template = include_str!("../prompts/system.md");
    render::fill(template, &[("strategy", strategy)])
}

/// The stacks, their checks, and what is not installed.
pub fn describe_project() -> String {
    let missing = situation::missing_installs();
    let project = render::project(&task::profiles(), &task::validation(), &missing);
    render::shorten(&project, PROFILE_BYTES).into_owned()
}

/// The code that the host selects. A model can still answer without any, so a refusal only leaves a
/// note.
pub fn relevant_code(goal: &str, checks: &[Check], room: usize) -> Selection {
    // The host limits the selection to the configured budget, or to the named files.
    let budget = u32::try_from(room).unwrap_or(u32::MAX);
    if budget > 0 {
        match files::relevant(goal, &render::failures(checks), budget) {
            Ok(selection) => return selection,
            Err(refusal) => note(refusal.text()),
        }
    }
    Selection {
        excerpts: Vec::new(),
        outline: String::new(),
    }
}
