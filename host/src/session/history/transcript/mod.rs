//! A conversation, stored as it happens.
//!
//! It is a tree of entries in which each names its parent. The conversation is the path from the
//! head back to the root, so an attempt that lost stays stored as a branch. `views` reads that path
//! for a model or for a person, and `store` keeps the files.

mod format_1;
mod notices;
mod record;
mod store;
#[cfg(test)]
mod tests;
mod views;

use std::sync::Arc;

use anyhow::{Context, Result};

pub use record::PlannerStart;
pub use store::{ConversationInfo, ConversationStore};
pub use views::{DisplayItem, PastChange, PastTurn};

use crate::contract::chat::{Message, ToolCall, ToolResult};
use crate::contract::situation::Attachment;
use crate::effects::model::ModelContext;
use crate::effects::pictures::{Picture, Pictures};
use crate::effects::tree::journal::{PastRun, RunState};
use crate::gate::{Masker, Usage};
use crate::redact::Redactor;
use crate::session::prompt::Extras;
use crate::session::report::Report;
use crate::session::step::FinishedStep;
use record::{Entry, Record, StoredMessage, TurnEnd};
use store::ConversationFile;

/// Which stored conversation a session goes on with.
#[derive(Clone, PartialEq)]
pub enum Resume {
    Nothing,
    /// The workspace's latest conversation, whether it was a run, a chat or an editor's.
    Latest,
    Id(String),
    /// A new conversation is started if this one is gone or open elsewhere.
    IdIfFree(String),
}

pub struct Transcript {
    id: String,
    store: ConversationStore,
    redactor: Arc<Redactor>,
    file: FileState,
    /// The entry with id `n` is at index `n - 1`.
    entries: Vec<Entry>,
    head: Head,
    /// The provider and the model of the current turn.
    model: String,
    pictures: Arc<Pictures>,
}

/// The id of the entry that the next one will follow. `None` in an empty conversation.
pub type Head = Option<u32>;

enum FileState {
    /// A conversation in which the model said nothing leaves no file.
    NotYetMade,
    Open(ConversationFile),
    /// Holds the cause until it has been reported.
    Lost(Option<anyhow::Error>),
}

impl Transcript {
    /// Also ends a turn that a kill left open.
    pub fn resume(
        store: ConversationStore,
        resume: &Resume,
        redactor: Arc<Redactor>,
    ) -> Result<Self> {
        let open = |id: &str| store.open(id).map(|opened| Some((id.to_owned(), opened)));
        let opened = match resume {
            Resume::Nothing => None,
            Resume::Latest => open(&store.latest()?.context(
                "there is no earlier run or chat in this workspace to continue. Start a new one.",
            )?)?,
            Resume::Id(id) => open(id)?,
            Resume::IdIfFree(id) => open(id).unwrap_or_default(),
        };
        let mut transcript = Self::new(store, redactor);
        if let Some((id, (file, entries))) = opened {
            (transcript.id, transcript.file) = (id, FileState::Open(file));
            (transcript.head, transcript.entries) = (entries.last().map(|it| it.id), entries);
        }
        for entry in &transcript.entries {
            if let Record::Picture(picture) = &entry.record {
                transcript.pictures.add(Arc::new(picture.clone()));
            }
        }
        if transcript.current_turn().is_some() {
            transcript.close_turn(TurnEnd::default());
            transcript.add_notice(notices::KILLED);
        }
        Ok(transcript)
    }

    fn new(store: ConversationStore, redactor: Arc<Redactor>) -> Self {
        Self {
            id: ConversationStore::new_id(),
            store,
            redactor,
            file: FileState::NotYetMade,
            entries: Vec::new(),
            head: None,
            model: String::new(),
            pictures: Arc::default(),
        }
    }

    /// A copy that is not stored, for an attempt that runs beside others.
    pub fn branch_in_memory(&self) -> Self {
        Self {
            file: FileState::Lost(None),
            entries: self.entries.clone(),
            head: self.head,
            model: self.model.clone(),
            pictures: Arc::clone(&self.pictures),
            ..Self::new(self.store.clone(), Arc::clone(&self.redactor))
        }
    }

    /// A conversation that is not stored, for a sub-agent.
    pub fn empty_in_memory(&self) -> Self {
        Self {
            file: FileState::Lost(None),
            ..Self::new(self.store.clone(), Arc::clone(&self.redactor))
        }
    }

    pub fn model_context(&self, is_watched: bool) -> ModelContext {
        ModelContext {
            pictures: Arc::clone(&self.pictures),
            cache_key: format!("brass-agent-{}", self.id),
            is_watched,
        }
    }

    /// Stores a picture, and returns the reference that stands for it in a message.
    pub fn add_picture(&mut self, picture: Arc<Picture>) -> String {
        let (reference, is_new) = self.pictures.add(Arc::clone(&picture));
        if is_new {
            self.add(Record::Picture(Arc::unwrap_or_clone(picture)));
        }
        reference
    }

    /// Stores the pictures, and returns them as attachments along with the others.
    pub fn attach(
        &mut self,
        Extras {
            mut attachments,
            pictures,
        }: Extras,
    ) -> Vec<Attachment> {
        for (title, picture) in pictures {
            attachments.push(Attachment {
                title,
                text: self.add_picture(picture),
            });
        }
        attachments
    }

    pub fn add_step(&mut self, step: FinishedStep) {
        self.add(Record::Step(step));
    }

    /// Goes on from before `turn`. Returns the id of a copy of the conversation as it was.
    pub fn rewind_to(&mut self, turn: &PastTurn) -> Result<Option<String>> {
        let copy = self.is_stored().then(ConversationStore::new_id);
        if let Some(id) = &copy {
            let title = notices::title(&format!("(rewound) {}", turn.prompt));
            self.store
                .create(id, title, &self.entries)?
                .put_behind_latest();
        }
        self.head = turn.start;
        // The head is stored only as the parent of an entry.
        self.add_usage(Usage::default());
        Ok(copy)
    }

    /// Goes on with what was added to a copy from [`Self::branch_in_memory`].
    pub fn adopt(&mut self, branch: Self) {
        let known = self.entries.len() as u32;
        for entry in branch.path().into_iter().filter(|entry| entry.id > known) {
            self.add(entry.record.clone());
        }
        self.model = branch.model;
    }

    /// Counts a request that belongs to no turn.
    pub fn add_usage(&mut self, usage: Usage) {
        self.add(Record::Ended(TurnEnd::using(usage)));
    }

    pub fn start_anew(&mut self) {
        *self = Self::new(self.store.clone(), Arc::clone(&self.redactor));
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.file, FileState::Open(_))
    }

    pub fn head(&self) -> Head {
        self.head
    }

    /// Goes on from another entry. No entry is deleted, and the next one records the move.
    pub fn set_head(&mut self, head: Head) {
        self.head = head;
    }

    pub fn set_model(&mut self, model: String) {
        self.model = model;
    }

    /// Returns the turn's number, counted from 1.
    pub fn begin_turn(&mut self, prompt: &str) -> u32 {
        self.add_prompt(prompt);
        self.turns().len() as u32
    }

    /// Records what a person typed, and returns it masked.
    pub fn add_prompt(&mut self, prompt: &str) -> String {
        let masked = self.masker().text(prompt);
        self.add(Record::Prompt(masked.clone()));
        masked
    }

    pub fn start_planner(&mut self, start: PlannerStart) {
        self.add(Record::Planner(start));
    }

    pub fn append(&mut self, message: Message) {
        self.add(Record::Message(StoredMessage::of(
            &message,
            &self.model,
            self.masker(),
        )));
        if let (Message::Assistant(reply), Some(entry)) = (message, self.entries.last_mut()) {
            entry.unmasked_reply = Some((reply, self.model.clone()));
        }
    }

    pub fn replace(&mut self, messages: &[Message]) {
        let store = |message| StoredMessage::of(message, &self.model, self.masker());
        self.add(Record::Replaced(messages.iter().map(store).collect()));
    }

    /// Records the end of a turn. `report` is masked. `unfinished` is what a person read of a reply
    /// before it broke off, which they may refer to.
    pub fn end_turn(&mut self, report: &Report, unfinished: &str) {
        let turn = self.current_turn().unwrap_or_default();
        let has_messages = turn.iter().any(|it| matches!(it, Record::Message(_)));
        let unfinished =
            Some(unfinished).filter(|text| !text.trim().is_empty() && !report.was_declined);
        let reply = unfinished.map_or_else(|| notices::reply(report), notices::broken_off);
        // The host writes the exchange for a planner that keeps no transcript.
        if let Some(Record::Prompt(prompt)) = turn.first()
            && !has_messages
            && !reply.is_empty()
            && !report.was_declined
        {
            self.append(Message::User(prompt.clone()));
            self.append(Message::plain_reply(&reply));
        } else if unfinished.is_some()
            && !matches!(self.last_message(), Some(Message::Assistant(_)))
        {
            self.append(Message::plain_reply(&reply));
        }
        self.close_turn(TurnEnd {
            outcome: report.patch.is_some().then_some(report.outcome),
            ..TurnEnd::of(report)
        });
        if let Some(notice) = notices::result(report) {
            self.add_notice(&notice);
        }
    }

    /// Records a change that the person made through the host, as a turn without the model.
    pub fn add_own_turn(&mut self, prompt: &str, report: &Report, notice: &str) {
        self.add_prompt(prompt);
        self.add(Record::Ended(TurnEnd::of(report)));
        self.add_notice(&notices::bounded(notice));
    }

    /// Records a verdict on the changes of earlier turns. `report` is masked.
    pub fn add_verdict(&mut self, report: &Report) {
        self.add(Record::Ended(TurnEnd {
            outcome: Some(report.outcome),
            evidence: report.evidence(),
            unverified: report.unverified.clone(),
            ..TurnEnd::default()
        }));
        self.add_notice(&format!("The user ran the checks.\n{}", report.summary()));
    }

    /// Ends a summary turn that began at `start`. If the planner did not replace the conversation,
    /// whatever else it added is left out, and the result is false.
    pub fn end_summary(&mut self, start: Head, usage: Usage) -> bool {
        let mut added = self
            .path()
            .into_iter()
            .filter(|entry| Some(entry.id) > start);
        let is_replaced = added.any(|entry| matches!(entry.record, Record::Replaced(_)));
        if !is_replaced {
            self.head = start;
        }
        self.add_usage(usage);
        is_replaced
    }

    /// Adds a message from the host, which the model gets before the next prompt.
    pub fn add_notice(&mut self, text: &str) {
        self.add(Record::Notice(self.as_notice(text)));
    }

    pub fn as_notice(&self, text: &str) -> String {
        self.masker()
            .text(&format!("[From brass-agent, not the user: {text}]"))
    }

    /// Tells the model of each undo and redo since its last turn, wherever they were asked for.
    pub fn note_undos(&mut self, journal: impl FnOnce() -> Vec<PastRun>) {
        let mut changes = self.changes();
        changes.retain(|change| {
            change
                .outcome
                .is_none_or(|outcome| outcome.is_in_place(&change.files))
        });
        let runs = if changes.is_empty() {
            Vec::new()
        } else {
            journal()
        };
        for change in changes {
            let Some(run) = runs.iter().find(|run| run.id == change.run) else {
                continue;
            };
            let what = match (run.state, change.is_believed_in_place) {
                (RunState::Undone, true) => "undid the changes",
                (RunState::Conflicted, true) => "undid some of the changes",
                (RunState::Kept, false) => "brought back the changes",
                _ => continue,
            };
            self.add_notice(&notices::undo(what, &change.prompt, &run.files));
            self.add(Record::Told {
                run: change.run,
                is_in_place: !change.is_believed_in_place,
            });
        }
    }

    /// Why the conversation is no longer stored. The cause is returned once.
    pub fn take_failure(&mut self) -> Option<anyhow::Error> {
        match &mut self.file {
            FileState::Lost(cause) => cause.take(),
            FileState::NotYetMade | FileState::Open(_) => None,
        }
    }

    /// Vendors refuse a call without a result, and some refuse a prompt that follows no reply.
    fn close_turn(&mut self, end: TurnEnd) {
        let mut last = self.last_message();
        if let Some(Message::Assistant(reply)) = &last
            && !reply.tool_calls.is_empty()
        {
            let answer = |call: &ToolCall| ToolResult {
                call_id: call.id.clone(),
                name: call.name.clone(),
                content: notices::UNANSWERED.to_owned(),
                is_error: true,
            };
            self.append(Message::ToolResults(
                reply.tool_calls.iter().map(answer).collect(),
            ));
            last = self.last_message();
        }
        if let Some(Message::ToolResults(_)) = last {
            self.append(Message::plain_reply(notices::CUT_SHORT));
        }
        self.add(Record::Ended(end));
    }

    /// A conversation that cannot be stored goes on in memory.
    fn add(&mut self, record: Record) {
        let (id, is_message) = (
            self.entries.len() as u32 + 1,
            matches!(record, Record::Message(_)),
        );
        self.entries.push(Entry::new(id, self.head, record));
        self.head = Some(id);
        let written = match &mut self.file {
            FileState::Open(file) => file.append(&self.entries[id as usize - 1..]),
            FileState::NotYetMade if is_message => {
                let title = notices::title(self.prompts().first().copied().unwrap_or_default());
                let created = self.store.create(&self.id, title, &self.entries);
                created.map(|file| self.file = FileState::Open(file))
            }
            FileState::NotYetMade | FileState::Lost(_) => Ok(()),
        };
        if let Err(error) = written {
            self.file = FileState::Lost(Some(error));
        }
    }

    pub fn masker(&self) -> Masker<'_> {
        Masker::new(&self.redactor)
    }
}
