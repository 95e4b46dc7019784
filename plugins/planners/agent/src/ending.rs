//! What follows a reply without a tool call: the end of the turn, or one more thing to do.

use brass_agent_sdk::note;
use brass_agent_sdk::planner::patches::{self, PrepareError};
use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{review, situation};
use planning::{WrittenCalls, render};

use crate::toolbox::Toolbox;

pub enum Next {
    Answer(String),
    Say(String),
}

pub struct Ending {
    written_calls: WrittenCalls,
    may_be_empty: bool,
    patch_retries_left: u32,
    repairs_left: u32,
    /// What the model had done, and what it said, when it was last asked for a repair.
    last_repair: Option<(u32, String)>,
    /// Patches that came in a reply instead of a call.
    applied: u32,
}

impl Ending {
    pub fn new() -> Self {
        Self {
            written_calls: WrittenCalls::default(),
            may_be_empty: false,
            patch_retries_left: 2,
            repairs_left: task::max_repair_attempts(),
            last_repair: None,
            applied: 0,
        }
    }

    pub fn consider(&mut self, reply: &str, toolbox: &Toolbox) -> Result<Next, String> {
        if let Some(advice) = self.written_calls.advice(reply, &toolbox.definitions())? {
            return Ok(Next::Say(advice));
        }
        if reply.trim().is_empty() && toolbox.edits == 0 {
            if std::mem::replace(&mut self.may_be_empty, true) {
                return Err("the model's reply was empty".to_owned());
            }
            return Ok(Next::Say(include_str!("../prompts/empty.md").to_owned()));
        }
        // After an edit, a diff in the reply only tells of it.
        let answer = match toolbox.edits {
            0 => match self.take_patch(reply, toolbox.commands > 0) {
                Next::Answer(answer) => answer,
                retry => return Ok(retry),
            },
            _ => reply.to_owned(),
        };
        Ok(self.repair(answer, toolbox.actions() + self.applied))
    }

    fn take_patch(&mut self, reply: &str, ran_commands: bool) -> Next {
        let mode = task::mode();
        let writes = matches!(mode, RunMode::Write | RunMode::Autonomous);
        if mode == RunMode::ReadOnly {
            return Next::Answer(reply.to_owned());
        }
        match patches::prepare(reply) {
            Ok(patch) => {
                // A person who is talking may have asked only to see it.
                let applies = writes && !situation::is_conversation();
                match if applies {
                    patches::apply(&patch)
                } else {
                    patches::propose(&patch)
                } {
                    Ok(()) => self.applied += u32::from(applies),
                    Err(refusal) => note(refusal.text()),
                }
                Next::Answer(patch.explanation())
            }
            // A diff that no longer fits may tell of what a command did.
            Err(PrepareError::Unusable(why))
                if self.patch_retries_left > 0 && !(writes && ran_commands) =>
            {
                self.patch_retries_left -= 1;
                Next::Say(render::unusable(&why))
            }
            Err(_) => Next::Answer(reply.to_owned()),
        }
    }

    fn repair(&mut self, answer: String, actions: u32) -> Next {
        let (is_idle, answer) = match self.last_repair.take() {
            Some((before, earlier)) if earlier != answer => {
                (before == actions, format!("{earlier}\n\n{answer}"))
            }
            Some((before, _)) => (before == actions, answer),
            None => (false, answer),
        };
        if is_idle || self.repairs_left == 0 {
            return Next::Answer(answer);
        }
        let due = review::repairs_due();
        if due.is_empty() {
            return Next::Answer(answer);
        }
        self.repairs_left -= 1;
        self.last_repair = Some((actions, answer));
        let checks = render::checks(&due);
        Next::Say(render::fill(
            include_str!("../prompts/repair.md"),
            &[("checks", &checks)],
        ))
    }
}
