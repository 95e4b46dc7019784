//! The core: conversations, each on a worker thread behind the few verbs of [`Session`].
//!
//! A [`Host`] loads a [`Project`], and a session is opened on that. The worker carries out one
//! request at a time. For a [`Prompt`], a planner or a supplied patch acts on a `turn`, which ends
//! in a [`Report`]. A one-shot run is a session of one turn.

mod commands;
mod history;
mod inbox;
mod memory;
mod news;
mod output_schema;
mod parallel_attempts;
mod prompt;
mod report;
mod review;
mod rewind;
mod server_prompts;
mod services;
mod setup;
mod state;
pub mod step;
mod sub_agents;
#[cfg(test)]
mod tests;
mod tool_preview;
mod tools;
mod turn;
mod updates;
mod worker;
mod worktrees;

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};

pub use commands::{CommandOutput, SessionCommand};
pub use history::transcript::{ConversationInfo, ConversationStore, DisplayItem, PastTurn, Resume};
pub use history::undo::{UndoDirection, UndoPreview, UndoReport, undo};
pub use output_schema::OutputSchema;
pub use prompt::{CommitRequest, Extras, PatchSource, Prompt};
pub use report::{Note, Outcome, Report};
pub use review::Review;
pub use rewind::{RewindPreview, Rewound};
pub use setup::guidance::OfferedCommand;
pub use setup::host::Host;
pub use setup::{Access, NO_MODEL, Project, ProjectOptions};
pub use turn::policy::TurnPolicy;
pub use updates::{Client, Declined, Running, Update};
pub use worktrees::{WorktreeInfo, Worktrees};

use crate::base::{Cancel, lock};
use crate::config::{McpServer, Mode, ModelChoice};
use crate::gate::{JobHandle, Usage};
use history::transcript::Transcript;
use state::SharedState;
use updates::{Audience, Relay};
use worker::Worker;

/// One conversation. No verb waits for the worker, so each can be used while a turn runs.
/// Dropping the session cancels its work, and waits until its commands and servers have ended.
pub struct Session {
    state: Arc<SharedState>,
    audience: Audience,
    /// The worker's queue and thread. It is `None` only while the session is dropped.
    worker: Option<(Sender<Request>, JoinHandle<()>)>,
}

type Request = Box<dyn FnOnce(&mut Worker) + Send>;

pub struct SessionOptions {
    pub policy: TurnPolicy,
    pub mode: Mode,
    pub resume: Resume,
    /// The front end's own MCP servers. They are as trusted as the user's, and replace configured
    /// servers of the same names.
    pub servers: Vec<McpServer>,
    /// See [`crate::gate::Frontend::shows_whole_files`].
    pub shows_whole_files: bool,
}

/// An option that can change during a conversation.
pub enum Setting {
    /// A turn keeps the mode that it began with, so a stricter mode cancels the work in hand.
    Mode(Mode),
    /// A model that cannot be used changes nothing.
    Model(ModelChoice),
}

pub struct SessionStatus {
    pub id: String,
    /// Whether the conversation can be resumed.
    pub is_stored: bool,
    /// The mode of the next turn.
    pub mode: Mode,
    pub model: ModelChoice,
    /// The sum over all turns.
    pub usage: Usage,
}

impl SessionOptions {
    /// A new conversation for a front end without servers of its own.
    pub fn new(policy: TurnPolicy, mode: Mode) -> Self {
        Self {
            policy,
            mode,
            resume: Resume::Nothing,
            servers: Vec::new(),
            shows_whole_files: false,
        }
    }
}

impl Session {
    pub fn open(project: &Project, options: SessionOptions) -> Result<Self> {
        let store = project.conversations(options.policy.is_interactive);
        let transcript = Transcript::resume(store, &options.resume, Arc::clone(&project.redactor))?;
        let state = Arc::new(SharedState::new(project.clone(), options.mode, transcript));
        let mut worker = Worker::new(Arc::clone(&state), options.policy, options.servers);
        let (requests, queue) = channel::<Request>();
        let thread = (thread::Builder::new().stack_size(crate::plugin::STACK_BYTES))
            .spawn(move || {
                queue.into_iter().for_each(|request| request(&mut worker));
                worker.end_conversation();
            })
            .context("cannot start a thread for the conversation")?;
        Ok(Self {
            state,
            audience: Audience {
                shows_whole_files: options.shows_whole_files,
                is_person: options.policy.is_interactive,
            },
            worker: Some((requests, thread)),
        })
    }

    /// Queues a turn. Setting `cancel` ends it early, and it is concluded whatever happens.
    pub fn prompt(&self, prompt: Prompt, cancel: Cancel) -> Running<Report> {
        self.submit(cancel, |worker, relay| worker.prompt(prompt, relay))
    }

    /// Queues work that has no goal, such as an undo.
    pub fn command(
        &self,
        command: SessionCommand,
        cancel: Cancel,
    ) -> Running<Result<CommandOutput>> {
        self.submit(cancel, |worker, relay| worker.command(command, relay))
    }

    /// Adds a message to the running turn. The model gets it before its next step.
    pub fn add_message(&self, text: String, extras: Extras) {
        self.state.inbox.add(text, extras);
    }

    /// How many of the added messages no planner has read.
    pub fn unread_messages(&self) -> usize {
        self.state.inbox.len()
    }

    /// Takes back the messages that no planner has read. Call it when a turn ends, since a message
    /// can come too late, and not every planner reads them.
    pub fn take_back_messages(&self) -> Vec<String> {
        self.state
            .inbox
            .take()
            .into_iter()
            .map(|(text, _)| text)
            .collect()
    }

    /// Cancels the running request and those that wait behind it.
    pub fn cancel(&self) {
        lock(&self.state.unfinished).iter().for_each(Cancel::set);
    }

    pub fn set(&self, setting: Setting) -> Result<()> {
        match setting {
            Setting::Mode(mode) => {
                if mode < std::mem::replace(&mut lock(&self.state.mode), mode) {
                    self.cancel();
                }
            }
            Setting::Model(choice) => {
                *lock(&self.state.project) = self.state.project().with_model(choice)?;
            }
        }
        Ok(())
    }

    pub fn status(&self) -> SessionStatus {
        let (mode, model) = (self.state.mode(), self.state.project().options.model);
        let transcript = lock(&self.state.transcript);
        SessionStatus {
            id: transcript.id().to_owned(),
            is_stored: transcript.is_stored(),
            usage: transcript.usage(),
            mode,
            model,
        }
    }

    /// The conversation so far, as a person saw it.
    pub fn history(&self) -> Vec<DisplayItem> {
        lock(&self.state.transcript).display_items()
    }

    /// The turns so far, oldest first.
    pub fn turns(&self) -> Vec<PastTurn> {
        lock(&self.state.transcript).turns()
    }

    /// The bytes of the conversation that the model is sent.
    pub fn size(&self) -> usize {
        lock(&self.state.transcript).size()
    }

    pub fn running_jobs(&self) -> Vec<JobHandle> {
        let jobs = lock(&self.state.jobs).upgrade();
        jobs.map(|jobs| jobs.running()).unwrap_or_default()
    }

    fn submit<T: Send + 'static>(
        &self,
        cancel: Cancel,
        work: impl FnOnce(&mut Worker, &Arc<Relay>) -> T + Send + 'static,
    ) -> Running<T> {
        let (relay, result, running) =
            updates::channel(Arc::clone(&self.state), cancel.clone(), self.audience);
        // The lock is held until the request is queued, so that both lists have the same order.
        let mut unfinished = lock(&self.state.unfinished);
        unfinished.push_back(cancel);
        if let Some((requests, _)) = &self.worker {
            let _ = requests.send(Box::new(move |worker| {
                let relay = Arc::new(relay);
                worker.state.project().record_jobs_between_turns();
                let value = work(worker, &relay);
                relay.finish(&result, value);
            }));
        }
        running
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.state.is_closing.set();
        self.cancel();
        if let Some((requests, thread)) = self.worker.take() {
            drop(requests);
            let _ = thread.join();
        }
    }
}
