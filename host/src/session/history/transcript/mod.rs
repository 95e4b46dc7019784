//! All that was said in a conversation, stored as it happens.
//!
//! The model gets [`Transcript::messages`], which a summary may shorten. A person gets
//! [`Transcript::replay`], which stays whole. Both follow from the `record`s in the `store`.

mod record;
mod store;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;

pub use store::{ConversationInfo, ConversationStore};

use crate::contract::chat::{AssistantTurn, Message, ToolCall, ToolResult};
use crate::effects::tree::journal::{PastRun, RunState};
use crate::gate::{Masker, Usage};
use crate::redact::Redactor;
use crate::session::report::Report;
use record::{Record, Spoken, StoredMessage, TurnEnd};
use store::ConversationFile;

const MAX_TITLE_CHARACTERS: usize = 100;

const UNANSWERED: &str =
    "The turn was interrupted, so this call may have run in full, in part or not at all.";
const CUT_SHORT: &str = "[This turn ended before a reply.]";
const KILLED: &str = "The process was killed during the last turn. That turn's edits may be \
    taken back, so read a file again before you rely on them.";

pub struct Transcript {
    id: String,
    store: ConversationStore,
    redactor: Arc<Redactor>,
    file: FileState,
    spoken: Vec<Spoken>,
    said: Vec<DisplayItem>,
    changes: Vec<PastChange>,
    usage: Usage,
    /// The provider and the model of the current turn.
    model: String,
    is_in_turn: bool,
    /// Whether the planner has added a message in this turn.
    has_grown: bool,
}

enum FileState {
    /// A conversation without a turn leaves no file.
    NotYetMade,
    Open(ConversationFile),
    /// With the cause, until that has been reported.
    Lost(Option<anyhow::Error>),
}

/// One step of a conversation as a person saw it, masked.
#[derive(Clone, Debug)]
pub enum DisplayItem {
    /// What they typed, without the code that the planner sent along.
    Prompt(String),
    Reply(String),
    Call(ToolCall),
    /// Follows the calls of its reply.
    Result(ToolResult),
    /// Of a turn that changed files.
    Outcome(String),
}

/// A turn that left a run in the journal.
pub struct PastChange {
    pub run: String,
    pub prompt: String,
    pub outcome: Option<String>,
    pub evidence: Vec<String>,
    pub files: Vec<String>,
    /// As far as the model knows.
    is_in_place: bool,
}

impl Transcript {
    pub fn new(store: ConversationStore, redactor: Arc<Redactor>) -> Self {
        Self {
            id: ConversationStore::new_id(),
            store,
            redactor,
            file: FileState::NotYetMade,
            spoken: Vec::new(),
            said: Vec::new(),
            changes: Vec::new(),
            usage: Usage::default(),
            model: String::new(),
            is_in_turn: false,
            has_grown: false,
        }
    }

    /// Closes the turn that a kill left open.
    pub fn open(store: ConversationStore, id: &str, redactor: Arc<Redactor>) -> Result<Self> {
        let (log, records) = store.open(id)?;
        let mut transcript = Self {
            id: id.to_owned(),
            file: FileState::Open(log),
            ..Self::new(store, redactor)
        };
        for record in records {
            transcript.take_in(record);
        }
        if transcript.is_in_turn {
            transcript.close(TurnEnd::default());
            transcript.tell(KILLED);
        }
        Ok(transcript)
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.file, FileState::Open(_))
    }

    pub fn replay(&self) -> &[DisplayItem] {
        &self.said
    }

    /// Of all turns together.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Oldest first.
    pub(in crate::session) fn changes(&self) -> &[PastChange] {
        &self.changes
    }

    /// Of what the model is sent, in bytes.
    pub fn size(&self) -> usize {
        self.spoken.iter().map(|spoken| spoken.message.size()).sum()
    }

    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.said.iter().filter_map(|said| match said {
            DisplayItem::Prompt(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// For the model of the current turn, which cannot read another's state.
    pub fn messages(&self) -> Vec<Message> {
        let for_this_model = |spoken: &Spoken| {
            let mut message = spoken.message.clone();
            if let Message::Assistant(turn) = &mut message {
                turn.provider_state.take_if(|_| spoken.model != self.model);
            }
            message
        };
        self.spoken.iter().map(for_this_model).collect()
    }

    /// `prompt` is `None` for a turn that only shortens the transcript.
    pub fn begin_turn(&mut self, prompt: Option<&str>, model: String) {
        (self.model, self.has_grown) = (model, false);
        if let Some(prompt) = prompt {
            self.add(Record::Prompt(self.masker().text(prompt)));
        }
    }

    pub fn append(&mut self, message: Message) {
        self.has_grown = true;
        let spoken = self.spoken_now(message);
        self.add(Record::Message(StoredMessage::of(&spoken, self.masker())));
        // While the process lives, the model gets its own words back as it said them.
        self.spoken.pop();
        self.spoken.push(spoken);
    }

    pub fn replace(&mut self, messages: Vec<Message>) {
        let spoken = Vec::from_iter(messages.into_iter().map(|it| self.spoken_now(it)));
        let store = |spoken| StoredMessage::of(spoken, self.masker());
        self.add(Record::Replaced(spoken.iter().map(store).collect()));
        self.spoken = spoken;
    }

    /// Stands in for a planner that keeps no transcript.
    pub fn append_unless_kept(&mut self, prompt: &str, reply: &str) {
        if !self.has_grown && !reply.is_empty() {
            self.append(Message::User(prompt.to_owned()));
            self.append(plain_reply(reply));
        }
    }

    /// `report` is masked.
    pub fn end_turn(&mut self, report: &Report) {
        self.close(TurnEnd {
            outcome: report.patch.is_some().then(|| report.outcome.to_string()),
            run: report.run.clone(),
            evidence: report.evidence(),
            files: report.changed_files.clone(),
            ..TurnEnd::using(report.usage)
        });
    }

    /// Gives the model news from the host, ahead of the next prompt.
    pub fn tell(&mut self, news: &str) {
        let message = Message::User(format!("[From brass-agent, not the user: {news}]"));
        let stored = StoredMessage::of(&self.spoken_now(message), self.masker());
        self.add(Record::Message(stored));
    }

    /// Tells the model of each undo and redo since its last turn, wherever they were asked for.
    pub fn catch_up(&mut self, journal: &[PastRun]) {
        let news = |change: &PastChange| {
            let run = journal.iter().find(|run| run.id == change.run)?;
            let what = match (run.state, change.is_in_place) {
                (RunState::Undone, true) => "undid the changes",
                (RunState::Conflicted, true) => "undid some of the changes",
                (RunState::Kept, false) => "brought back the changes",
                _ => return None,
            };
            let (prompt, files) = (title(&change.prompt), run.files.join(", "));
            let text = format!(
                "The user {what} of the turn {prompt:?}. Read these again before you rely on \
                 them: {}.",
                console::truncate_str(&files, 1000, " and more")
            );
            let told = Record::Told {
                run: run.id.clone(),
                is_in_place: !change.is_in_place,
            };
            Some((text, told))
        };
        for (text, told) in Vec::from_iter(self.changes.iter().filter_map(news)) {
            self.tell(&text);
            self.add(told);
        }
    }

    /// Why the conversation is no longer stored. It is returned once.
    pub fn take_failure(&mut self) -> Option<anyhow::Error> {
        match &mut self.file {
            FileState::Lost(cause) => cause.take(),
            FileState::NotYetMade | FileState::Open(_) => None,
        }
    }

    /// Vendors refuse a call without a result, and some a prompt that follows no reply.
    fn close(&mut self, ending: TurnEnd) {
        if let Some(Message::Assistant(turn)) = self.last_message()
            && !turn.tool_calls.is_empty()
        {
            let answer = |call: &ToolCall| ToolResult {
                call_id: call.id.clone(),
                name: call.name.clone(),
                content: UNANSWERED.to_owned(),
                is_error: true,
            };
            self.append(Message::ToolResults(
                turn.tool_calls.iter().map(answer).collect(),
            ));
        }
        if let Some(Message::ToolResults(_)) = self.last_message() {
            self.append(plain_reply(CUT_SHORT));
        }
        self.add(Record::Ended(ending));
    }

    fn last_message(&self) -> Option<&Message> {
        self.spoken.last().map(|spoken| &spoken.message)
    }

    /// A conversation that cannot be stored goes on in memory.
    fn add(&mut self, record: Record) {
        if let (FileState::NotYetMade, Record::Prompt(prompt)) = (&self.file, &record) {
            self.file = match self.store.create(&self.id, title(prompt)) {
                Ok(log) => FileState::Open(log),
                Err(error) => FileState::Lost(Some(error)),
            };
            for news in self.spoken.clone() {
                self.write(&Record::Message(StoredMessage::of(&news, self.masker())));
            }
        }
        self.write(&record);
        self.take_in(record);
    }

    fn write(&mut self, record: &Record) {
        if let FileState::Open(log) = &mut self.file
            && let Err(error) = log.add(record)
        {
            self.file = FileState::Lost(Some(error));
        }
    }

    fn take_in(&mut self, record: Record) {
        match record {
            Record::Prompt(text) => {
                self.is_in_turn = true;
                self.said.push(DisplayItem::Prompt(text));
            }
            Record::Message(stored) => {
                let spoken = stored.into_spoken();
                self.said.extend(said_in(&spoken.message));
                self.spoken.push(spoken);
            }
            Record::Replaced(stored) => {
                self.spoken = stored.into_iter().map(StoredMessage::into_spoken).collect();
            }
            Record::Ended(ending) => {
                self.is_in_turn = false;
                ending.add_to(&mut self.usage);
                let prompt = self.prompts().next_back().unwrap_or_default().to_owned();
                self.said
                    .extend(ending.outcome.clone().map(DisplayItem::Outcome));
                self.changes.extend(ending.run.map(|run| PastChange {
                    run,
                    prompt,
                    outcome: ending.outcome,
                    evidence: ending.evidence,
                    files: ending.files,
                    is_in_place: true,
                }));
            }
            Record::Told { run, is_in_place } => {
                for change in self.changes.iter_mut().filter(|change| change.run == run) {
                    change.is_in_place = is_in_place;
                }
            }
        }
    }

    fn spoken_now(&self, message: Message) -> Spoken {
        let model = self.model.clone();
        Spoken { message, model }
    }

    fn masker(&self) -> Masker<'_> {
        Masker::new(&self.redactor)
    }
}

fn said_in(message: &Message) -> Vec<DisplayItem> {
    match message {
        Message::User(_) => Vec::new(),
        Message::Assistant(turn) => {
            let text =
                (!turn.text.trim().is_empty()).then(|| DisplayItem::Reply(turn.text.clone()));
            let calls = turn.tool_calls.iter().cloned().map(DisplayItem::Call);
            text.into_iter().chain(calls).collect()
        }
        Message::ToolResults(results) => results.iter().cloned().map(DisplayItem::Result).collect(),
    }
}

fn plain_reply(text: &str) -> Message {
    Message::Assistant(AssistantTurn {
        text: text.to_owned(),
        tool_calls: Vec::new(),
        provider_state: None,
    })
}

fn title(prompt: &str) -> String {
    let first_line = prompt.trim().lines().next().unwrap_or_default();
    first_line.chars().take(MAX_TITLE_CHARACTERS).collect()
}
