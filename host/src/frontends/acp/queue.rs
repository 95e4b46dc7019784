//! Relays one session's prompts, one after another, on a thread of its own, so that the server
//! never waits for a turn.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{Scope, ScopedJoinHandle};

use agent_client_protocol_schema::v1 as acp;

use super::editor::Editor;
use super::rpc::{failed, invalid};
use super::updates::TurnView;
use super::{content, login, slash, usage};
use crate::base::{Cancel, lock};
use crate::config::{Mode, ModelChoice};
use crate::gate::Usage;
use crate::session::{Project, Prompt, Session, Setting};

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
                let mut spent = Usage::default();
                let result = session.take(queued.blocks, &queued.cancel, &mut spent);
                lock(&open).retain(|(request, _)| *request != queued.request);
                let (rpc, request) = (&session.editor.rpc, &queued.request);
                // The protocol wants no error for a prompt that was cancelled.
                let cancelled = (queued.cancel.is_set()).then_some(Ok(acp::StopReason::Cancelled));
                match cancelled.unwrap_or(result) {
                    Ok(reason) => rpc.respond(request, usage::prompt_response(reason, spent)),
                    Err(error) => rpc.refuse(request, error),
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

    pub fn choose_model(&self, change: impl FnOnce(&mut ModelChoice)) -> acp::Result<()> {
        choose_model(&self.editor, &self.session, change)
    }

    pub fn options(&self) -> acp::SetSessionConfigOptionResponse {
        acp::SetSessionConfigOptionResponse::new(self.editor.options().all())
    }

    /// Returns the work of answering `request` with the server's models, which waits for that server.
    pub fn model_listing(&self, request: &acp::RequestId) -> impl FnOnce() + use<> {
        let (request, cancel) = (request.clone(), Cancel::default());
        lock(&self.unanswered).push((request.clone(), cancel.clone()));
        let (editor, unanswered) = (Arc::clone(&self.editor), Arc::clone(&self.unanswered));
        move || {
            let project = editor.options().project.clone();
            let offered = project.offered_models(&cancel);
            lock(&unanswered).retain(|(open, _)| *open != request);
            match offered {
                Ok(offered) => {
                    editor.change_options(|options| options.offered = offered);
                    let response = acp::SetSessionConfigOptionResponse::new(editor.options().all());
                    editor.rpc.respond(&request, response);
                }
                Err(_) if cancel.is_set() => {
                    editor.rpc.refuse(&request, acp::Error::request_cancelled());
                }
                Err(error) => (editor.rpc).refuse(&request, failed(masked(&project, &error))),
            }
        }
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
    /// `spent` gets the usage of the turn, if there is one.
    fn take(
        &mut self,
        blocks: Vec<acp::ContentBlock>,
        cancel: &Cancel,
        spent: &mut Usage,
    ) -> acp::Result<acp::StopReason> {
        if cancel.is_set() {
            return Ok(acp::StopReason::Cancelled);
        }
        let (editor, session, project) = (&self.editor, &self.session, &self.project);
        let view = TurnView::new(Arc::clone(editor));
        self.warnings
            .drain(..)
            .for_each(|warning| view.warn(&warning));
        let prompt = content::prompt(blocks, &self.template, &project.files);
        let prompt = prompt.map_err(|error| invalid(masked(project, &error)))?;
        // The person may have logged in since the last prompt.
        let usable = choose_model(editor, session, |_| {});
        editor.change_usage(|usage| usage.use_model(&editor.options()));
        if let Some(command) = slash::parse(&prompt) {
            let size = session.size();
            let output = session.command(command, cancel.clone()).wait(&view);
            editor.change_usage(|usage| {
                usage.cost = session.status().usage.cost;
                if session.size() < size {
                    usage.estimate(session.size());
                }
            });
            let text = output.and_then(slash::render);
            view.remark(&text.map_err(|error| failed(masked(project, &error)))?);
            return Ok(acp::StopReason::EndTurn);
        }
        usable?;
        let known = session.server_prompts();
        let report = session.prompt(prompt, cancel.clone()).wait(&view);
        if session.server_prompts() != known {
            editor.update(slash::offer(project, session.server_prompts()));
        }
        *spent = report.usage;
        // No event tells what sub-agents have cost.
        editor.change_usage(|usage| usage.cost = session.status().usage.cost);
        view.close(&report)
    }
}

fn choose_model(
    editor: &Editor,
    session: &Session,
    change: impl FnOnce(&mut ModelChoice),
) -> acp::Result<()> {
    editor.change_options(|options| {
        options.choose(session, change).map_err(|error| {
            let why = masked(&options.project, &error);
            if login::would_mend(&error) {
                login::required(why)
            } else {
                failed(why)
            }
        })
    })
}

fn masked(project: &Project, error: &anyhow::Error) -> String {
    project.masker().text(&format!("{error:#}"))
}
