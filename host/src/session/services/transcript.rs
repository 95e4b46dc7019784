//! The conversation, as a planner reads and extends it.

use std::sync::{Arc, Mutex};

use crate::base::lock;
use crate::contract::chat::Message;
use crate::contract::situation::Attachment;
use crate::plugin::TranscriptServices;
use crate::session::history::transcript::PlannerStart;
use crate::session::state::SharedState;
use crate::session::turn::Turn;

/// One planner instance's view of the conversation.
pub struct TurnTranscript {
    state: Arc<SharedState>,
    /// The messages before this turn, or what the planner has replaced them with.
    earlier: Vec<Message>,
    /// Recorded with the planner's first message.
    start: Option<PlannerStart>,
    turn: Arc<Mutex<Turn>>,
}

impl TurnTranscript {
    pub fn new(state: Arc<SharedState>, start: PlannerStart, turn: Arc<Mutex<Turn>>) -> Self {
        let earlier = lock(&state.transcript).messages();
        Self {
            state,
            earlier,
            start: Some(start),
            turn,
        }
    }
}

impl TranscriptServices for TurnTranscript {
    fn messages(&mut self) -> Vec<Message> {
        self.earlier.clone()
    }

    fn append(&mut self, message: Message) {
        let mut transcript = lock(&self.state.transcript);
        if let Some(start) = self.start.take() {
            transcript.start_planner(start);
        }
        transcript.append(message);
    }

    fn replace(&mut self, messages: Vec<Message>) {
        lock(&self.state.transcript).replace(&messages);
        lock(&self.turn).news.repeat_instructions();
        self.earlier = messages;
    }

    fn is_user_waiting(&self) -> bool {
        self.state.inbox.len() > 0
    }

    fn take_waiting(&mut self) -> Vec<String> {
        let (mut typed, turn) = (self.state.inbox.take(), &mut lock(&self.turn));
        typed.retain_mut(|(text, extras)| {
            let added = turn
                .submit_prompt(text)
                .map(|added| extras.attachments.extend(added));
            added
                .inspect_err(|error| turn.gate.warn(error.to_string()))
                .is_ok()
        });
        let is_known = |text: &str| {
            self.earlier
                .iter()
                .any(|it| matches!(it, Message::User(said) if said.contains(text)))
        };
        let (news, mut transcript) = (
            [turn.memory.jobs.take_endings(), turn.news.take(is_known)].concat(),
            lock(&self.state.transcript),
        );
        let mut messages = Vec::from_iter(news.iter().map(|text| transcript.as_notice(text)));
        for (text, extras) in typed {
            let mut message = transcript.add_prompt(&text);
            for Attachment { title, text } in transcript.attach(extras) {
                message += &transcript
                    .masker()
                    .text(&format!("\n\n## {title}\n\n{text}"));
            }
            messages.push(message);
        }
        messages
    }
}

/// A notice from the host and a prompt that got no reply are user messages of their own, and some
/// models' templates refuse two in a row.
pub fn join_user_messages(messages: &mut Vec<Message>) {
    messages.dedup_by(|later, earlier| match (earlier, later) {
        (Message::User(earlier), Message::User(later)) => {
            *earlier = format!("{earlier}\n\n{later}");
            true
        }
        _ => false,
    });
}
