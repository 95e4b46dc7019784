//! What a session's verbs and its worker share.

use std::collections::VecDeque;
use std::sync::{Mutex, Weak};

use super::history::transcript::Transcript;
use super::inbox::Inbox;
use super::setup::Project;
use super::setup::guidance::OfferedCommand;
use crate::base::{Cancel, lock};
use crate::config::Mode;
use crate::gate::Jobs;

/// No lock here is held while a command, a model or a person is waited for.
pub struct SharedState {
    pub project: Mutex<Project>,
    pub mode: Mutex<Mode>,
    pub transcript: Mutex<Transcript>,
    pub inbox: Inbox,
    /// The worker owns the jobs.
    pub jobs: Mutex<Weak<Jobs>>,
    pub server_prompts: Mutex<Vec<OfferedCommand>>,
    /// The flags that cancel the running request and the queued ones, in their order.
    pub unfinished: Mutex<VecDeque<Cancel>>,
    /// This flag is set when the session is dropped.
    pub is_closing: Cancel,
}

impl SharedState {
    pub fn new(project: Project, mode: Mode, transcript: Transcript) -> Self {
        Self {
            project: Mutex::new(project),
            mode: Mutex::new(mode),
            transcript: Mutex::new(transcript),
            inbox: Inbox::default(),
            jobs: Mutex::default(),
            server_prompts: Mutex::default(),
            unfinished: Mutex::default(),
            is_closing: Cancel::default(),
        }
    }

    /// A copy, so that a change of model does not reach a turn that has begun.
    pub fn project(&self) -> Project {
        lock(&self.project).clone()
    }

    pub fn mode(&self) -> Mode {
        *lock(&self.mode)
    }
}
