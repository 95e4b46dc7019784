//! Relays one session's prompts, one after another, on a thread of its own, so that the server
//! never waits for a turn.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{Scope, ScopedJoinHandle};

use agent_client_protocol_schema::v1 as acp;
use anyhow::Context;

use super::editor::Editor;
use super::rpc::{failed, invalid};
use super::updates::TurnView;
use super::{content, slash};
use crate::base::{Cancel, lock};
use crate::config::Mode;
use crate::session::{NO_MODEL, Project, Prompt, Session, Setting};

pub struct PromptQueue<'scope> {
    editor: Arc<Editor>,
    session: Arc<Session>,
    prompts: Sender<QueuedPrompt>,
    unanswered: Arc<Mutex<Vec<(acp::RequestId, Cancel)>>>,
    thread: ScopedJoinHandle<'scope, ()>,
}

pub struct OpenSession {
    pub editor: Arc<Editor>,
    pub session: Arc<Session>,
    pub project: Project,
    /// The flags' choices for every prompt.
    pub template: Prompt,
    /// Warnings about the settings. An editor has no place for them before the first turn.
    pub warnings: Vec<String>,
}

struct QueuedPrompt {
    request: acp::RequestId,
    blocks: Vec<acp::ContentBlock>,
    cancel: Cancel,
}

impl<'scope> PromptQueue<'scope> {
    pub fn start(scope: &'scope Scope<'scope, '_>, mut session: OpenSession) -> Self {
        let (prompts, received) = channel::<QueuedPrompt>();
        let unanswered = Arc::<Mutex<Vec<(acp::RequestId, Cancel)>>>::default();
        let (editor, open) = (Arc::clone(&session.editor), Arc::clone(&unanswered));
        let handle = Arc::clone(&session.session);
        let work = move || {
            for queued in received {
                let result = session.take(queued.blocks, &queued.cancel);
                lock(&open).retain(|(request, _)| *request != queued.request);
                let rpc = &session.editor.rpc;
                // The protocol wants no error for a prompt that was cancelled.
                let cancelled = Ok(acp::StopReason::Cancelled);
                match if queued.cancel.is_set() {
                    cancelled
                } else {
                    result
                } {
                    Ok(reason) => rpc.respond(&queued.request, acp::PromptResponse::new(reason)),
                    Err(error) => rpc.refuse(&queued.request, error),
                }
            }
        };
        Self {
            editor,
            session: handle,
            prompts,
            unanswered,
            thread: scope.spawn(work),
        }
    }

    pub fn prompt(&self, request: &acp::RequestId, blocks: Vec<acp::ContentBlock>) {
        let (request, cancel) = (request.clone(), Cancel::default());
        lock(&self.unanswered).push((request.clone(), cancel.clone()));
        let _ = self.prompts.send(QueuedPrompt {
            request,
            blocks,
            cancel,
        });
    }

    /// The prompts that wait here have not reached the session, so a stricter mode cancels them too.
    pub fn set_mode(&self, mode: Mode) -> acp::Result<()> {
        if mode < self.session.status().mode {
            self.cancel();
        }
        self.session.set(Setting::Mode(mode)).map_err(failed)?;
        self.editor.show_mode(mode);
        Ok(())
    }

    pub fn cancel(&self) {
        lock(&self.unanswered)
            .iter()
            .for_each(|(_, cancel)| cancel.set());
    }

    pub fn cancel_one(&self, request: &acp::RequestId) {
        let unanswered = lock(&self.unanswered);
        let found = unanswered.iter().filter(|(open, _)| open == request);
        found.for_each(|(_, cancel)| cancel.set());
    }

    /// Returns once the session's commands and servers have ended, and its conversation is unlocked.
    pub fn finish(self) {
        self.cancel();
        drop(self.prompts);
        let _ = self.thread.join();
    }
}

impl OpenSession {
    fn take(
        &mut self,
        blocks: Vec<acp::ContentBlock>,
        cancel: &Cancel,
    ) -> acp::Result<acp::StopReason> {
        if cancel.is_set() {
            return Ok(acp::StopReason::Cancelled);
        }
        let view = TurnView::new(Arc::clone(&self.editor));
        self.warnings
            .drain(..)
            .for_each(|warning| view.warn(&warning));
        let prompt = content::prompt(blocks, &self.template, &self.project.files);
        let prompt = prompt.map_err(|error| invalid(self.masked(&error)))?;
        if let Some(command) = slash::parse(&prompt) {
            let output = self.session.command(command, cancel.clone()).wait(&view);
            view.remark(
                &output
                    .and_then(slash::render)
                    .map_err(|error| failed(self.masked(&error)))?,
            );
            return Ok(acp::StopReason::EndTurn);
        }
        let model = self
            .project
            .chosen_model()
            .and_then(|it| it.context(NO_MODEL));
        model.map_err(|error| failed(self.masked(&error)))?;
        view.close(&self.session.prompt(prompt, cancel.clone()).wait(&view))
    }

    fn masked(&self, error: &anyhow::Error) -> String {
        self.project.masker().text(&format!("{error:#}"))
    }
}
