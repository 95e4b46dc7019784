//! The conversation of one run. It only grows, so that vendors' caches hit, until a model reports
//! that it is too long.

use brass_agent_sdk::note;
use brass_agent_sdk::planner::commands::Check;
use brass_agent_sdk::planner::files::Excerpt;
use brass_agent_sdk::planner::model::{self, ModelError, Purpose};
use brass_agent_sdk::planner::{AssistantTurn, Message, task};
use planning::{REPAIR_CODE_BYTES, REPAIR_PROMPT, WrittenCalls, relevant_code, render};

use crate::first_request::{FirstRequest, texts};
use crate::more_files::MoreFiles;

/// This many halvings bring the default budget down to two kilobytes.
const MAX_HALVINGS: u32 = 5;

pub struct Requests {
    first: FirstRequest,
    more_files: MoreFiles,
    /// The code in the first message, as selected and as rendered.
    shown: Vec<Excerpt>,
    code: String,
    /// The messages after the first.
    later: Vec<Message>,
    requests_left: u32,
    written_calls: WrittenCalls,
}

impl Requests {
    pub fn new(first: FirstRequest) -> Self {
        let room = first.room_for_code(task::context_budget_bytes() as usize);
        let mut requests = Self {
            first,
            more_files: MoreFiles::new(),
            shown: Vec::new(),
            code: String::new(),
            later: Vec::new(),
            requests_left: task::max_steps(),
            written_calls: WrittenCalls::default(),
        };
        requests.choose_code(room);
        requests
    }

    pub fn say(&mut self, text: String) {
        self.later.push(Message::User(text));
    }

    /// Asks for a repair, showing the changed code and whatever else the new failure points to.
    pub fn report_failure(&mut self, changed: Vec<Excerpt>, checks: &[Check]) {
        let mut code = relevant_code(&self.first.goal, checks, REPAIR_CODE_BYTES / 2);
        code.excerpts.retain(|excerpt| {
            let covers =
                |known: &Excerpt| known.path == excerpt.path && known.text.contains(&excerpt.text);
            !self.shown.iter().chain(&changed).any(covers)
        });
        code.excerpts.splice(..0, changed);
        code.outline.clear();
        self.say(repair_message(
            checks,
            &render::selection(&code, REPAIR_CODE_BYTES),
        ));
    }

    /// Sends requests until the model stops asking for files, and returns its final reply.
    pub fn answer(&mut self, purpose: Purpose) -> Result<String, String> {
        loop {
            let turn = self.complete(purpose)?;
            let follow_up = self.more_files.answer(&turn.text, self.requests_left);
            let reply = turn.text.clone();
            self.later.push(Message::Assistant(turn));
            match follow_up {
                Some(files) => self.say(files),
                None if reply.trim().is_empty() => {
                    return Err("the model's reply was empty".to_owned());
                }
                None => match self.written_calls.advice(&reply, &[])? {
                    Some(advice) => self.say(advice),
                    None => return Ok(reply),
                },
            }
        }
    }

    fn complete(&mut self, purpose: Purpose) -> Result<AssistantTurn, String> {
        let mut halvings = 0;
        loop {
            let mut conversation = self.first.conversation(&self.code);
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

    /// Halves the code that was sent, and all other long input. Returns false when nothing can be
    /// halved.
    fn halve(&mut self) -> bool {
        let mut halved = !self.code.is_empty();
        if halved {
            self.choose_code(self.code.len() / 2);
        }
        let checks = self
            .first
            .checks
            .iter_mut()
            .filter_map(|check| check.ran.as_mut().ok());
        let mut input: Vec<&mut String> = checks.map(|ran| &mut ran.output).collect();
        input.push(&mut self.first.attachments);
        input.extend(self.first.history.iter_mut().flat_map(texts));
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
        let selection = relevant_code(&self.first.goal, &self.first.checks, room);
        self.code = render::selection(&selection, room);
        self.shown = selection.excerpts;
    }
}

pub fn repair_message(results: &[Check], code: &str) -> String {
    render::fill(
        REPAIR_PROMPT,
        &[("checks", &render::checks(results)), ("code", code)],
    )
}
