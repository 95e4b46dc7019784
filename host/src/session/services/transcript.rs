//! The conversation, as a planner with the `transcript` power reads and extends it.

use std::sync::{Arc, Mutex};

use crate::base::lock;
use crate::contract::chat::Message;
use crate::gate::{EventKind, Gate};
use crate::plugin::TranscriptServices;
use crate::session::history::transcript::Transcript;

/// It lasts for one turn.
pub struct Dialogue {
    /// What was said before this turn, or has replaced that.
    earlier: Vec<Message>,
    /// A one-shot run keeps none.
    transcript: Option<Arc<Mutex<Transcript>>>,
    gate: Arc<Gate>,
}

impl Dialogue {
    pub fn new(
        earlier: Vec<Message>,
        transcript: Option<Arc<Mutex<Transcript>>>,
        gate: Arc<Gate>,
    ) -> Self {
        Self {
            earlier,
            transcript,
            gate,
        }
    }
}

impl TranscriptServices for Dialogue {
    fn messages(&mut self) -> Vec<Message> {
        self.earlier.clone()
    }

    fn append(&mut self, message: Message) {
        let Some(transcript) = &self.transcript else {
            return;
        };
        if let Message::ToolResults(results) = &message {
            self.gate.send(EventKind::Answered(results.clone()));
        }
        lock(transcript).append(message);
    }

    fn replace(&mut self, messages: Vec<Message>) {
        if let Some(transcript) = &self.transcript {
            lock(transcript).replace(messages.clone());
        }
        self.earlier = messages;
    }
}

/// The host's news and a prompt that got no reply stand as user messages of their own, and some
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
