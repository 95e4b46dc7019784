//! The thread of one session, which takes its prompts one after another.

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
use crate::session::{NO_MODEL, Prompt, Session};

pub struct Worker<'scope> {
    editor: Arc<Editor>,
    orders: Sender<Order>,
    unanswered: Arc<Mutex<Vec<(acp::RequestId, Cancel)>>>,
    thread: ScopedJoinHandle<'scope, ()>,
}

pub struct OpenSession {
    pub editor: Arc<Editor>,
    pub session: Session,
    /// What the flags say of every prompt.
    pub template: Prompt,
    /// About the settings. An editor has no place for them before the first turn.
    pub warnings: Vec<String>,
}

struct Order {
    request: acp::RequestId,
    blocks: Vec<acp::ContentBlock>,
    cancel: Cancel,
}

impl<'scope> Worker<'scope> {
    pub fn start(scope: &'scope Scope<'scope, '_>, mut session: OpenSession) -> Self {
        let (orders, received) = channel::<Order>();
        let unanswered = Arc::<Mutex<Vec<(acp::RequestId, Cancel)>>>::default();
        let (editor, open) = (Arc::clone(&session.editor), Arc::clone(&unanswered));
        let work = move || {
            for order in received {
                let result = session.take(order.blocks, &order.cancel);
                lock(&open).retain(|(request, _)| *request != order.request);
                let wire = &session.editor.wire;
                // The protocol wants no error for a prompt that was cancelled.
                let cancelled = Ok(acp::StopReason::Cancelled);
                match if order.cancel.is_set() {
                    cancelled
                } else {
                    result
                } {
                    Ok(reason) => wire.respond(&order.request, acp::PromptResponse::new(reason)),
                    Err(error) => wire.refuse(&order.request, error),
                }
            }
        };
        Self {
            editor,
            orders,
            unanswered,
            thread: scope.spawn(work),
        }
    }

    pub fn prompt(&self, request: &acp::RequestId, blocks: Vec<acp::ContentBlock>) {
        let (request, cancel) = (request.clone(), Cancel::default());
        lock(&self.unanswered).push((request.clone(), cancel.clone()));
        let _ = self.orders.send(Order {
            request,
            blocks,
            cancel,
        });
    }

    /// A turn keeps the mode that it began with, so one that may do more than `mode` is ended.
    pub fn set_mode(&self, mode: Mode) {
        if mode < self.editor.mode() {
            self.cancel();
        }
        self.editor.set_mode(mode);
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

    /// Returns once its commands and servers have ended, and its conversation is free.
    pub fn finish(self) {
        self.cancel();
        drop(self.orders);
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
        let view = Arc::new(TurnView::new(Arc::clone(&self.editor)));
        self.warnings
            .drain(..)
            .for_each(|warning| view.warn(&warning));
        self.session.set_mode(self.editor.mode());
        let prompt = content::prompt(blocks, &self.template, &self.session.setup.files);
        let prompt = prompt.map_err(|error| invalid(self.masked(&error)))?;
        if let Some(result) = slash::obey(&prompt, &mut self.session, &view, cancel) {
            view.remark(&result.map_err(|error| failed(self.masked(&error)))?);
            return Ok(acp::StopReason::EndTurn);
        }
        let model = self
            .session
            .setup
            .chosen_model()
            .and_then(|it| it.context(NO_MODEL));
        model.map_err(|error| failed(self.masked(&error)))?;
        view.close(&self.session.turn(prompt, view.clone(), cancel.clone()))
    }

    fn masked(&self, error: &anyhow::Error) -> String {
        self.session.setup.masker().text(&format!("{error:#}"))
    }
}
