//! Decides what follows a reply without a tool call: the end of the turn, or one more request.

use crate::{WrittenCalls, render};
use brass_agent_sdk::note;
use brass_agent_sdk::planner::files::{Excerpt, Selection};
use brass_agent_sdk::planner::patches::{self, PrepareError};
use brass_agent_sdk::planner::task::{self, RunMode};
use brass_agent_sdk::planner::{review, situation};

use super::Config;
use super::dispatch::Dispatcher;

pub enum Next {
    Answer(String),
    Say(String),
}

pub struct Reviewer<'a> {
    config: &'a dyn Config,
    written_calls: WrittenCalls,
    /// The model's count of actions when its reply was last empty.
    asked_again_at: Option<u32>,
    patch_retries_left: u32,
    repairs_left: u32,
    /// The model's count of actions and its reply when it was last asked for a repair.
    last_repair: Option<(u32, String)>,
    /// Patches that came in a reply instead of a call.
    applied: u32,
    /// The code that the last of those patches changed, as it now reads.
    changed: Vec<Excerpt>,
}

impl<'a> Reviewer<'a> {
    pub fn new(config: &'a dyn Config) -> Self {
        Self {
            config,
            written_calls: WrittenCalls::default(),
            asked_again_at: None,
            patch_retries_left: 2,
            repairs_left: task::max_repair_attempts(),
            last_repair: None,
            applied: 0,
            changed: Vec::new(),
        }
    }

    pub fn review(&mut self, reply: &str, dispatcher: &mut Dispatcher) -> Result<Next, String> {
        if let Some(advice) = self.written_calls.advice(reply, dispatcher.tools())? {
            return Ok(Next::Say(advice));
        }
        // After an edit an empty reply may mean "done", or that the model stopped halfway.
        if reply.trim().is_empty()
            && self.asked_again_at.replace(dispatcher.actions()) != Some(dispatcher.actions())
        {
            return Ok(Next::Say(include_str!("../../prompts/empty.md").to_owned()));
        }
        if reply.trim().is_empty() && dispatcher.edits == 0 {
            return Err("the model's reply was empty".to_owned());
        }
        // After an edit, a diff in the reply only describes that edit.
        let answer = match dispatcher.edits {
            0 => match self.take_patch(reply, dispatcher) {
                Next::Answer(answer) => answer,
                retry => return Ok(retry),
            },
            _ => reply.to_owned(),
        };
        Ok(self.repair(answer, dispatcher.actions() + self.applied))
    }

    fn take_patch(&mut self, reply: &str, dispatcher: &mut Dispatcher) -> Next {
        let mode = task::mode();
        let writes = matches!(mode, RunMode::Write | RunMode::Autonomous);
        if mode == RunMode::ReadOnly {
            return Next::Answer(reply.to_owned());
        }
        match patches::prepare(reply) {
            Ok(patch) => {
                // In a chat, the user may have asked only to see the diff.
                let applies =
                    writes && (self.config.answers_with_patch() || !situation::is_conversation());
                match if applies {
                    patches::apply(&patch)
                } else {
                    patches::propose(&patch)
                } {
                    Ok(()) if applies => {
                        self.applied += 1;
                        self.changed = patch.changed();
                        dispatcher.forget_repeats();
                    }
                    Ok(()) => {}
                    Err(refusal) => note(refusal.text()),
                }
                Next::Answer(patch.explanation())
            }
            // A diff that no longer applies may describe what a command did.
            Err(PrepareError::Unusable(why))
                if self.patch_retries_left > 0 && !(writes && dispatcher.commands > 0) =>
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
        let changed = Selection {
            excerpts: std::mem::take(&mut self.changed),
            outline: String::new(),
        };
        let (checks, code) = (
            render::checks(&due),
            render::selection(&changed, crate::REPAIR_CODE_BYTES),
        );
        Next::Say(render::fill(
            self.config.repair_prompt(),
            &[("checks", &checks), ("code", &code)],
        ))
    }
}
