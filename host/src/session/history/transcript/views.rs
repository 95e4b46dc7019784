//! Reads the path to a transcript's head: as messages for a model, as items for a person, and as a
//! list of changes.

use super::record::{Entry, PlannerStart, Record, StoredMessage};
use super::{Head, Transcript};
use crate::config::Mode;
use crate::contract::chat::{Message, ToolCall, ToolResult};
use crate::gate::Usage;
use crate::session::report::{Outcome, Unverified};
use crate::session::step::FinishedStep;

/// One step of a conversation as a person saw it, masked.
#[derive(Clone, Debug)]
pub enum DisplayItem {
    /// What the person typed, without the code that the planner sent along.
    Prompt(String),
    Reply(String),
    Call(ToolCall),
    /// A tool's result, which follows the calls of its reply.
    Result(ToolResult),
    /// The steps of a turn that a person watched follow their calls.
    Step(FinishedStep),
    /// Ends a turn that had a patch.
    Outcome {
        outcome: Outcome,
        evidence: Vec<String>,
        files: Vec<String>,
    },
}

pub struct PastTurn {
    /// The message that began it, masked.
    pub prompt: String,
    pub outcome: Option<Outcome>,
    /// Its id in the journal, if it changed files.
    pub run: Option<String>,
    /// The conversation before it.
    pub(super) start: Head,
}

/// A turn that left a run in the journal.
pub struct PastChange {
    pub run: String,
    pub prompt: String,
    /// The outcome, or `None` if only a check changed files.
    pub outcome: Option<Outcome>,
    pub evidence: Vec<String>,
    pub files: Vec<String>,
    /// Whether the model was last told that the change is in the files.
    pub is_believed_in_place: bool,
}

impl PastChange {
    fn is_in_place(&self) -> bool {
        self.is_believed_in_place && self.outcome.is_some_and(|it| it.is_in_place(&self.files))
    }
}

impl Transcript {
    /// What the model of the current turn is sent. A summary may have shortened it.
    pub fn messages(&self) -> Vec<Message> {
        let path = self.path();
        let is_replacement = |entry: &&Entry| matches!(entry.record, Record::Replaced(_));
        let first = path.iter().rposition(is_replacement).unwrap_or(0);
        (path[first..]
            .iter()
            .flat_map(|entry| entry.messages(&self.model)))
        .collect()
    }

    /// The earlier turns for a planner that may offer no tools: what was typed and what was
    /// answered, without calls and results.
    pub fn plain_messages(&self) -> Vec<Message> {
        let (mut messages, mut unanswered, mut is_in_turn) = (Vec::new(), Vec::new(), false);
        for entry in self.path() {
            match &entry.record {
                Record::Prompt(text) => {
                    unanswered.push(Message::User(text.clone()));
                    is_in_turn = true;
                }
                Record::Message(StoredMessage::Assistant { text, .. })
                    if !text.trim().is_empty() =>
                {
                    messages.append(&mut unanswered);
                    match messages.last_mut() {
                        Some(Message::Assistant(earlier)) => earlier.text.extend(["\n\n", text]),
                        _ => messages.push(Message::plain_reply(text)),
                    }
                }
                Record::Notice(text) => messages.push(Message::User(text.clone())),
                Record::Replaced(_) if !is_in_turn => messages = entry.messages(""),
                Record::Ended(_) => (unanswered, is_in_turn) = (Vec::new(), false),
                _ => {}
            }
        }
        messages
    }

    /// See `previous-mode` in `wit/turn.wit`.
    pub fn previous_mode(&self, now: &PlannerStart) -> Option<Mode> {
        let (mut last, mut is_in_turn) = (None, false);
        for entry in self.path() {
            match &entry.record {
                Record::Prompt(_) => is_in_turn = true,
                Record::Ended(_) => is_in_turn = false,
                Record::Planner(start) => last = Some(start),
                Record::Replaced(_) if !is_in_turn => last = None,
                _ => {}
            }
        }
        let is_same = |it: &&PlannerStart| {
            it.planner == now.planner && it.is_interactive == now.is_interactive
        };
        last.filter(is_same).map(|start| start.mode)
    }

    /// The bytes of text that the model is sent.
    pub fn size(&self) -> usize {
        self.messages().iter().map(Message::size).sum()
    }

    /// No summary shortens this list.
    pub fn display_items(&self) -> Vec<DisplayItem> {
        let mut items = Vec::new();
        for entry in self.path() {
            match &entry.record {
                Record::Prompt(text) => items.push(DisplayItem::Prompt(text.clone())),
                Record::Step(step) => items.push(DisplayItem::Step(step.clone())),
                Record::Ended(end) => {
                    items.extend(end.outcome.map(|outcome| DisplayItem::Outcome {
                        outcome,
                        evidence: end.evidence.clone(),
                        files: end.files.clone(),
                    }))
                }
                Record::Message(stored) => match stored.to_message("") {
                    Message::User(_) => {}
                    Message::Assistant(reply) => {
                        let has_text = !reply.text.trim().is_empty();
                        items.extend(has_text.then_some(DisplayItem::Reply(reply.text)));
                        items.extend(reply.tool_calls.into_iter().map(DisplayItem::Call));
                    }
                    Message::ToolResults(results) => {
                        items.extend(results.into_iter().map(DisplayItem::Result));
                    }
                },
                _ => {}
            }
        }
        items
    }

    pub fn turns(&self) -> Vec<PastTurn> {
        let (mut turns, mut is_in_turn) = (Vec::<PastTurn>::new(), false);
        for entry in self.path() {
            match (&entry.record, turns.last_mut()) {
                (Record::Prompt(text), _) if !std::mem::replace(&mut is_in_turn, true) => turns
                    .push(PastTurn {
                        prompt: text.clone(),
                        outcome: None,
                        run: None,
                        start: entry.parent,
                    }),
                (Record::Ended(end), Some(turn)) if std::mem::take(&mut is_in_turn) => {
                    (turn.outcome, turn.run) = (end.outcome, end.run.clone());
                }
                _ => {}
            }
        }
        turns
    }

    /// The sum over all turns.
    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        for entry in &self.entries {
            if let Record::Ended(end) = &entry.record {
                total = total.plus(end.usage());
            }
        }
        total
    }

    /// The turns that changed files, oldest first.
    pub fn changes(&self) -> Vec<PastChange> {
        let (mut changes, mut prompt) = (Vec::<PastChange>::new(), None);
        for entry in self.path() {
            match &entry.record {
                Record::Prompt(text) => prompt = prompt.or(Some(text)),
                // A verdict that was given later.
                Record::Ended(end)
                    if prompt.is_none() && end.outcome.is_some() && end.run.is_none() =>
                {
                    if let Some(last) = changes.iter_mut().rfind(|it| it.is_in_place()) {
                        (last.outcome, last.evidence) = (end.outcome, end.evidence.clone());
                    }
                }
                Record::Ended(end) => {
                    let prompt = prompt.take().cloned().unwrap_or_default();
                    changes.extend(end.run.clone().map(|run| PastChange {
                        run,
                        prompt,
                        outcome: end.outcome,
                        evidence: end.evidence.clone(),
                        files: end.files.clone(),
                        is_believed_in_place: true,
                    }));
                }
                Record::Told { run, is_in_place } => {
                    for change in changes.iter_mut().filter(|change| change.run == *run) {
                        change.is_believed_in_place = *is_in_place;
                    }
                }
                _ => {}
            }
        }
        changes
    }

    /// The changes that the next turn is judged with. A turn that was undone has settled nothing.
    pub fn unverified(&self) -> Unverified {
        let undone = Vec::from_iter(
            self.changes()
                .into_iter()
                .filter(|it| !it.is_believed_in_place)
                .map(|it| it.run),
        );
        let latest = self
            .path()
            .into_iter()
            .rev()
            .find_map(|entry| match &entry.record {
                Record::Ended(end) if end.run.as_ref().is_none_or(|run| !undone.contains(run)) => {
                    end.unverified.clone()
                }
                _ => None,
            });
        latest.unwrap_or_default()
    }

    /// Up to `count` of the latest prompts, oldest first.
    pub fn last_prompts(&self, count: usize) -> Vec<String> {
        let prompts = self.prompts();
        let latest = &prompts[prompts.len().saturating_sub(count)..];
        latest.iter().map(|text| (*text).to_owned()).collect()
    }

    pub(super) fn prompts(&self) -> Vec<&str> {
        let texts = self
            .path()
            .into_iter()
            .filter_map(|entry| match &entry.record {
                Record::Prompt(text) => Some(text.as_str()),
                _ => None,
            });
        texts.collect()
    }

    /// The records of the turn that has not ended, from its prompt on.
    pub(super) fn current_turn(&self) -> Option<Vec<&Record>> {
        let mut records: Vec<_> = self.path().into_iter().map(|entry| &entry.record).collect();
        let ended = records
            .iter()
            .rposition(|it| matches!(it, Record::Ended(_)));
        records.drain(..ended.map_or(0, |at| at + 1));
        let prompt = records
            .iter()
            .position(|it| matches!(it, Record::Prompt(_)))?;
        Some(records.split_off(prompt))
    }

    pub(super) fn last_message(&self) -> Option<Message> {
        (self.path().iter().rev()).find_map(|entry| entry.messages(&self.model).pop())
    }

    /// The entries from the root to the head.
    pub(super) fn path(&self) -> Vec<&Entry> {
        let entry = |id: Option<u32>| self.entries.get(id? as usize - 1);
        let mut path = Vec::from_iter(std::iter::successors(entry(self.head), |it| {
            entry(it.parent)
        }));
        path.reverse();
        path
    }
}
