//! Carries one request's events, questions and result from the worker to the front end's thread.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender, TrySendError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::history::undo::UndoPreview;
use super::state::SharedState;
use super::step::FinishedStep;
use crate::base::{Cancel, lock};
use crate::gate::{Choice, Event, EventKind, Frontend, Question};

/// The worker waits once a front end is this far behind, so a flood of output cannot fill memory.
const QUEUED_UPDATES: usize = 1024;
const FULL_QUEUE_PAUSE: Duration = Duration::from_millis(1);

/// The error for an undo or a redo that the user declined.
#[derive(Debug, thiserror::Error)]
#[error("nothing was changed.")]
pub struct Declined;

/// The front end of a session.
pub trait Client: Frontend {
    /// Shows what an undo or a redo would do, and asks. The error says why it may not go ahead.
    fn confirm_undo(&self, _preview: &UndoPreview, _cancel: &Cancel) -> Result<()> {
        Err(Declined.into())
    }
}

/// A request that the worker is carrying out, or has queued.
#[must_use = "the worker stalls unless its updates are read"]
pub struct Running<T> {
    updates: Receiver<Update<()>>,
    result: Receiver<T>,
    cancel: Cancel,
}

/// The worker's end of a [`Running`] request.
pub struct Relay {
    updates: SyncSender<Update<()>>,
    pub cancel: Cancel,
    audience: Audience,
    session: Arc<SharedState>,
    /// As much of a reply as has come, until it is whole.
    reply: Mutex<String>,
}

/// What a session's front end wants besides the events.
#[derive(Clone, Copy)]
pub struct Audience {
    pub shows_whole_files: bool,
    /// Whether a person watches. What they saw is then stored with the conversation.
    pub is_person: bool,
}

/// News of a request. Dropping a sender answers no.
pub enum Update<T> {
    Event(Event),
    Question(Question, Sender<Choice>),
    ConfirmUndo(Box<UndoPreview>, Sender<Result<()>>),
    Finished(T),
}

pub fn channel<T>(
    session: Arc<SharedState>,
    cancel: Cancel,
    audience: Audience,
) -> (Relay, Sender<T>, Running<T>) {
    let (sender, updates) = mpsc::sync_channel(QUEUED_UPDATES);
    let (result_sender, result) = mpsc::channel();
    let relay = Relay {
        updates: sender,
        cancel: cancel.clone(),
        audience,
        session,
        reply: Mutex::default(),
    };
    (
        relay,
        result_sender,
        Running {
            updates,
            result,
            cancel,
        },
    )
}

impl<T> Running<T> {
    /// Passes every update to `client`, and returns the request's result.
    pub fn wait(self, client: &dyn Client) -> T {
        loop {
            match self.next(Duration::MAX) {
                Some(Update::Event(event)) => client.event(event),
                Some(Update::Question(question, answer)) => {
                    drop(answer.send(client.ask(question, &self.cancel)));
                }
                Some(Update::ConfirmUndo(preview, answer)) => {
                    drop(answer.send(client.confirm_undo(&preview, &self.cancel)));
                }
                Some(Update::Finished(result)) => return result,
                None => {}
            }
        }
    }

    /// Waits up to `timeout` for an update, for a front end that has other input to watch.
    pub fn next(&self, timeout: Duration) -> Option<Update<T>> {
        Some(match self.updates.recv_timeout(timeout) {
            Err(RecvTimeoutError::Timeout) => return None,
            Ok(Update::Event(event)) => Update::Event(event),
            Ok(Update::Question(question, answer)) => Update::Question(question, answer),
            Ok(Update::ConfirmUndo(preview, answer)) => Update::ConfirmUndo(preview, answer),
            Ok(Update::Finished(())) | Err(RecvTimeoutError::Disconnected) => Update::Finished(
                self.result
                    .recv()
                    .expect("the worker finishes every request"),
            ),
        })
    }
}

impl Relay {
    pub fn finish<T>(&self, result: &Sender<T>, value: T) {
        lock(&self.session.unfinished).pop_front();
        let _ = result.send(value);
        self.send(Update::Finished(()));
    }

    /// What a person has read of a reply that never ended.
    pub fn unfinished_reply(&self) -> String {
        std::mem::take(&mut lock(&self.reply))
    }

    fn remember(&self, event: &Event) {
        match &event.kind {
            EventKind::Reply(text) => lock(&self.reply).push_str(text),
            EventKind::Spent { .. } | EventKind::Retrying(_) => lock(&self.reply).clear(),
            kind if event.source.turn > 0 => {
                if let Some(step) = FinishedStep::of(kind) {
                    lock(&self.session.transcript).add_step(step.for_storing());
                }
            }
            _ => {}
        }
    }

    pub fn confirm_undo(&self, preview: &UndoPreview) -> Result<()> {
        let answer = self.ask_for(|answer| Update::ConfirmUndo(Box::new(preview.clone()), answer));
        answer.unwrap_or_else(|| Err(Declined.into()))
    }

    /// Once the session is closing, an update that finds the queue full is dropped.
    fn send(&self, mut update: Update<()>) {
        while let Err(TrySendError::Full(unsent)) = self.updates.try_send(update) {
            if self.session.is_closing.is_set() {
                return;
            }
            update = unsent;
            std::thread::sleep(FULL_QUEUE_PAUSE);
        }
    }

    /// Returns `None` if the request is cancelled, or the front end has stopped listening.
    fn ask_for<A>(&self, question: impl FnOnce(Sender<A>) -> Update<()>) -> Option<A> {
        let (sender, answer) = mpsc::channel();
        self.send(question(sender));
        loop {
            match answer.recv_timeout(Cancel::POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) if !self.cancel.is_set() => {}
                received => return received.ok(),
            }
        }
    }
}

impl Frontend for Relay {
    fn event(&self, event: Event) {
        // A switch of mode within a turn holds for the later turns too.
        if let EventKind::ModeChanged(mode) = event.kind {
            *lock(&self.session.mode) = mode;
        }
        if self.audience.is_person {
            self.remember(&event);
        }
        self.send(Update::Event(event));
    }

    fn ask(&self, question: Question, _: &Cancel) -> Choice {
        (self.ask_for(|answer| Update::Question(question, answer))).unwrap_or(Choice::Reject(None))
    }

    fn shows_whole_files(&self) -> bool {
        self.audience.shows_whole_files
    }
}
