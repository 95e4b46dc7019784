//! What the built-in planners share: validate, ask, then propose or apply, and repair.
//!
//! `pipeline` and `explore` differ only in how the model may look further before it answers, which
//! is a [`Strategy`]. [`run`] does the rest. `agent` has a loop of its own, and shares [`lookup`]
//! and [`render`], which turns the host's data into prompt text.

mod brief;
mod dialogue;
pub mod lookup;
pub mod render;
#[cfg(test)]
mod tests;
mod written_call;

use brass_agent_sdk::note;
use brass_agent_sdk::planner::model::Purpose;
use brass_agent_sdk::planner::patches::{self, Patch, PrepareError};
use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{AssistantTurn, Message, Tool, review};

use brief::Brief;
use dialogue::Dialogue;

pub use brief::{describe_project, system_prompt};
pub use dialogue::relevant_code;
pub use written_call::WrittenCalls;

/// How a planner lets the model look further.
pub trait Strategy {
    /// The part of the system prompt that explains it.
    const PROMPT: &str;

    /// The tools on offer, the same in every request.
    fn tools() -> Vec<Tool> {
        Vec::new()
    }

    /// What to send back for a turn that asks for something; none when the turn is the answer.
    /// `requests_left` is what remains of the run's limit.
    fn follow_up(
        &mut self,
        turn: &AssistantTurn,
        requests_left: u32,
    ) -> Result<Option<Message>, String>;
}

/// Carries out a run and returns the answer. It fails only when the model gives no first answer:
/// whatever goes wrong with a patch is known to the host, which decides the outcome.
pub fn run(strategy: impl Strategy) -> Result<String, String> {
    let mut dialogue = Dialogue::new(Brief::gather(), strategy);
    let reply = dialogue.answer(Purpose::Plan)?;
    let mode = task::mode();
    if mode == RunMode::ReadOnly {
        return Ok(reply);
    }
    let patch = match usable_patch(&mut dialogue, reply) {
        Ok(patch) => patch,
        Err(answer) => return Ok(answer),
    };
    let mut answers = vec![patch.explanation()];
    let taken = match mode {
        RunMode::Propose => patches::propose(&patch),
        _ => patches::apply(&patch),
    };
    let stopped = match taken {
        Ok(()) if mode == RunMode::Propose => None,
        Ok(()) => repair(&mut dialogue, patch, &mut answers).err(),
        Err(refusal) => Some(refusal.text().to_owned()),
    };
    if let Some(reason) = stopped {
        note(&reason);
    }
    answers.retain(|answer| !answer.trim().is_empty());
    answers.dedup();
    Ok(answers.join("\n\n"))
}

/// The reply's patch, after one retry if it does not fit. Without one, the reply to show.
fn usable_patch(dialogue: &mut Dialogue<impl Strategy>, reply: String) -> Result<Patch, String> {
    let reason = match patches::prepare(&reply) {
        Ok(patch) => return Ok(patch),
        Err(PrepareError::NoEdit | PrepareError::Denied(_)) => return Err(reply),
        Err(PrepareError::Unusable(reason)) => reason,
    };
    dialogue.say(render::unusable(&reason));
    match dialogue.answer(Purpose::Patch) {
        Ok(retry) => patches::prepare(&retry).map_err(|_| retry),
        Err(reason) => {
            note(&reason);
            Err(reply)
        }
    }
}

/// Validates and asks for further patches while checks fail. The error says why it gave up early.
fn repair(
    dialogue: &mut Dialogue<impl Strategy>,
    mut patch: Patch,
    answers: &mut Vec<String>,
) -> Result<(), String> {
    for _ in 0..task::max_repair_attempts() {
        let checks = review::repairs_due();
        if checks.is_empty() {
            break;
        }
        dialogue.report_failure(patch.changed(), &checks);
        let reply = dialogue.answer(Purpose::Patch)?;
        patch = match patches::prepare(&reply) {
            Ok(patch) => patch,
            Err(PrepareError::NoEdit) => {
                answers.push(reply);
                break;
            }
            Err(PrepareError::Unusable(reason) | PrepareError::Denied(reason)) => {
                return Err(reason);
            }
        };
        patches::apply(&patch).map_err(|refusal| refusal.text().to_owned())?;
        answers.push(patch.explanation());
    }
    Ok(())
}
