//! Sends a planner back to work while a Stop hook or the output schema speaks against its answer.

use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::Turn;
use crate::base::lock;
use crate::contract::chat::Message;
use crate::gate::EventKind;
use crate::session::history::transcript::Transcript;

const MAX_FOR_HOOKS: usize = 8;
const MAX_FOR_SCHEMA: usize = 2;

/// `plan` gets the goal, and the earlier goals and answers of this attempt.
pub fn until_accepted(
    turn: &Mutex<Turn>,
    transcript: &Mutex<Transcript>,
    plan: impl Fn(&str, &[Message]) -> Result<String>,
) -> Result<String> {
    let mut goal = lock(turn).prompt.goal.clone();
    let (mut earlier, mut for_hooks, mut for_schema) = (Vec::new(), 0, 0);
    loop {
        goal = lock(transcript).masker().text(&goal);
        let answer = plan(&goal, &earlier)?;
        let turn = &mut *lock(turn);
        if turn.is_summary
            || turn.gate.cancel().is_set()
            || turn.failures.gave_up.is_some()
            || turn.failures.model_failure.is_some()
        {
            return Ok(answer);
        }
        let misfit = turn
            .prompt
            .output_schema
            .as_ref()
            .and_then(|schema| schema.read(&answer).err());
        let objection = if let Some(why) = misfit {
            for_schema += 1;
            ensure!(
                for_schema <= MAX_FOR_SCHEMA && !turn.failures.is_out_of_requests,
                "the answer does not fit --output-schema: {why}"
            );
            format!(
                "That answer does not fit the schema: {why}. Change nothing more, and give only the JSON."
            )
        } else if let Some(why) = turn.objection_to_stopping(&answer, for_hooks > 0)? {
            for_hooks += 1;
            ensure!(
                for_hooks <= MAX_FOR_HOOKS && !turn.failures.is_out_of_requests,
                "a Stop hook still objects, and the model is not sent back again: {why}"
            );
            format!("A hook of the user's asks you to go on: {why}")
        } else {
            return Ok(answer);
        };
        turn.gate.send(EventKind::Notice(objection.clone()));
        let next = lock(transcript).as_notice(&objection);
        earlier.extend([
            Message::User(std::mem::replace(&mut goal, next)),
            Message::plain_reply(&answer),
        ]);
    }
}
