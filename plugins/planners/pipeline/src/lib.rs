//! The default planner of a run: validate, ask, then propose or apply, and repair. One request is
//! usually enough, and it needs no tools: a model that lacks some code names it in plain text.

mod first_request;
mod more_files;
mod needs;
mod requests;
#[cfg(test)]
mod tests;

use brass_agent_sdk::note;
use brass_agent_sdk::planner::model::Purpose;
use brass_agent_sdk::planner::patches::{self, Patch, PrepareError};
use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{Planner, review};
use planning::render;

use first_request::FirstRequest;
use requests::Requests;

struct Pipeline;

impl Planner for Pipeline {
    const NAME: &str = "pipeline";
    const SUMMARY: &str = "Validates, asks once with the relevant code, then patches and repairs";

    fn plan() -> Result<String, String> {
        run()
    }
}

brass_agent_sdk::export_planner!(Pipeline);

/// Carries out a run and returns the answer. It fails only when the model gives no first answer:
/// whatever goes wrong with a patch is known to the host, which decides the outcome.
fn run() -> Result<String, String> {
    let mut requests = Requests::new(FirstRequest::gather());
    let reply = requests.answer(Purpose::Plan)?;
    let mode = task::mode();
    if mode == RunMode::ReadOnly {
        return Ok(reply);
    }
    let patch = match usable_patch(&mut requests, reply) {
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
        Ok(()) => repair(&mut requests, patch, &mut answers).err(),
        Err(refusal) => Some(refusal.text().to_owned()),
    };
    if let Some(reason) = stopped {
        note(&reason);
    }
    answers.retain(|answer| !answer.trim().is_empty());
    answers.dedup();
    Ok(answers.join("\n\n"))
}

/// Returns the reply's patch, after one retry if it does not apply. The error is the reply to show.
fn usable_patch(requests: &mut Requests, reply: String) -> Result<Patch, String> {
    let reason = match patches::prepare(&reply) {
        Ok(patch) => return Ok(patch),
        Err(PrepareError::NoEdit | PrepareError::Denied(_)) => return Err(reply),
        Err(PrepareError::Unusable(reason)) => reason,
    };
    requests.say(render::unusable(&reason));
    match requests.answer(Purpose::Patch) {
        Ok(retry) => patches::prepare(&retry).map_err(|_| retry),
        Err(reason) => {
            note(&reason);
            Err(reply)
        }
    }
}

/// Validates and asks for further patches while checks fail. The error says why it gave up early.
fn repair(
    requests: &mut Requests,
    mut patch: Patch,
    answers: &mut Vec<String>,
) -> Result<(), String> {
    for _ in 0..task::max_repair_attempts() {
        let checks = review::repairs_due();
        if checks.is_empty() {
            break;
        }
        requests.report_failure(patch.changed(), &checks);
        let reply = requests.answer(Purpose::Patch)?;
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
