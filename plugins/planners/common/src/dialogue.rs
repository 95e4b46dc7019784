//! The conversation of one run. It only grows, so that vendors' caches hit, until a model reports
//! that it is too long.

use brass_agent_sdk::note;
use brass_agent_sdk::planner::commands::Check;
use brass_agent_sdk::planner::files::{self, Excerpt, Selection};
use brass_agent_sdk::planner::model::{self, ModelError, Purpose};
use brass_agent_sdk::planner::{AssistantTurn, Message, task};

use crate::brief::{Brief, texts};
use crate::{Strategy, WrittenCalls, render};

/// Enough to bring the default budget down to two kilobytes.
const MAX_HALVINGS: u32 = 5;
const REPAIR_CODE_BYTES: usize = 32 * 1024;

pub struct Dialogue<S> {
    brief: Brief,
    strategy: S,
    /// The code in the first message, as selected and as rendered.
    shown: Vec<Excerpt>,
    code: String,
    /// What followed the first message.
    later: Vec<Message>,
    requests_left: u32,
    written_calls: WrittenCalls,
}

impl<S: Strategy> Dialogue<S> {
    pub fn new(brief: Brief, strategy: S) -> Self {
        let room = brief.room_for_code::<S>(task::context_budget_bytes() as usize);
        let mut dialogue = Self {
            brief,
            strategy,
            shown: Vec::new(),
            code: String::new(),
            later: Vec::new(),
            requests_left: task::max_steps(),
            written_calls: WrittenCalls::default(),
        };
        dialogue.choose_code(room);
        dialogue
    }

    pub fn say(&mut self, text: String) {
        self.later.push(Message::User(text));
    }

    /// Asks for a repair, showing the changed code and whatever else the new failure points to.
    pub fn report_failure(&mut self, changed: Vec<Excerpt>, checks: &[Check]) {
        let mut code = relevant_code(&self.brief.goal, checks, REPAIR_CODE_BYTES / 2);
        code.excerpts.retain(|excerpt| {
            let covers =
                |known: &Excerpt| known.path == excerpt.path && known.text.contains(&excerpt.text);
            !self.shown.iter().chain(&changed).any(covers)
        });
        code.excerpts.splice(..0, changed);
        code.outline.clear();
        self.say(render::repair(
            checks,
            &render::selection(&code, REPAIR_CODE_BYTES),
        ));
    }

    /// Goes on until the model stops asking for things, and returns what it then says.
    pub fn answer(&mut self, purpose: Purpose) -> Result<String, String> {
        loop {
            let turn = self.complete(purpose)?;
            let follow_up = self.strategy.follow_up(&turn, self.requests_left)?;
            let reply = turn.text.clone();
            self.later.push(Message::Assistant(turn));
            match follow_up {
                Some(message) => self.later.push(message),
                None if reply.trim().is_empty() => {
                    return Err("the model's reply was empty".to_owned());
                }
                None => match self.written_calls.advice(&reply, &S::tools())? {
                    Some(advice) => self.say(advice),
                    None => return Ok(reply),
                },
            }
        }
    }

    fn complete(&mut self, purpose: Purpose) -> Result<AssistantTurn, String> {
        let mut halvings = 0;
        loop {
            let mut conversation = self.brief.conversation::<S>(&self.code);
            conversation.messages.extend_from_slice(&self.later);
            self.requests_left = self.requests_left.saturating_sub(1);
            match model::complete(purpose, &conversation) {
                Ok(reply) => return Ok(reply.turn),
                Err(ModelError::ContextTooLong(reason)) => {
                    if halvings == MAX_HALVINGS || !self.halve() {
                        return Err(format!(
                            "the request is too long for the model, even with less code; \
                             use a model with a larger context: {reason}"
                        ));
                    }
                    halvings += 1;
                    note("the request was too long for the model; asking again with half the code");
                }
                Err(error) => return Err(error.text().to_owned()),
            }
        }
    }

    /// Halves the code that was sent, and all other long input. False when there is none left.
    fn halve(&mut self) -> bool {
        let mut halved = !self.code.is_empty();
        if halved {
            self.choose_code(self.code.len() / 2);
        }
        let checks = self
            .brief
            .checks
            .iter_mut()
            .filter_map(|check| check.ran.as_mut().ok());
        let mut input: Vec<&mut String> = checks.map(|ran| &mut ran.output).collect();
        input.push(&mut self.brief.attachments);
        input.extend(self.brief.history.iter_mut().flat_map(texts));
        for message in &mut self.later {
            match message {
                // Signed reasoning is bound to all that came before it, which is changing.
                Message::Assistant(turn) => turn.provider_state = None,
                asked => input.extend(texts(asked)),
            }
        }
        for text in input {
            halved |= render::halve(text);
        }
        halved
    }

    fn choose_code(&mut self, room: usize) {
        let selection = relevant_code(&self.brief.goal, &self.brief.checks, room);
        self.code = render::selection(&selection, room);
        self.shown = selection.excerpts;
    }
}

/// The host's choice of code. A model can still answer without any, so a refusal only leaves a note.
pub fn relevant_code(goal: &str, checks: &[Check], room: usize) -> Selection {
    // The host holds it to the configured budget, or to the named files.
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
