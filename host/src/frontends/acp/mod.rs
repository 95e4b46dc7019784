//! `brass-agent acp`: the Agent Client Protocol, version 1, on stdio.
//!
//! This thread answers the editor's requests through `rpc`, and never waits for a turn. Each session
//! has a `queue` with a thread of its own, which reports a turn to the editor through `updates`.

mod content;
mod diffs;
mod editor;
mod login;
mod modes;
pub mod open;
mod options;
mod queue;
mod replay;
pub mod rpc;
mod servers;
mod slash;
mod steps;
mod updates;
mod usage;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::thread::{self, Scope};
use std::time::Duration;

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::invocation::Cli;
use super::{signals, view};
use open::OpenRequest;
use options::Change;
use queue::PromptQueue;
use rpc::{Incoming, Rpc, read};

/// How soon an idle process notices a signal.
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(100);

struct Server<'scope, 'env> {
    cli: &'env Cli,
    scope: &'scope Scope<'scope, 'env>,
    rpc: Arc<Rpc>,
    queues: HashMap<acp::SessionId, PromptQueue<'scope>>,
}

pub fn run(cli: &Cli) -> Result<u8> {
    cli.args.require_conversational()?;
    ensure!(
        cli.args.task.files.is_empty() && cli.args.task.diff.is_none(),
        "acp takes neither --file nor --diff. Attach files in the editor."
    );
    let stop = signals::defer()?;
    let rpc = Arc::new(Rpc::default());
    let messages = rpc.listen();
    thread::scope(|scope| {
        let mut server = Server {
            cli,
            scope,
            rpc,
            queues: HashMap::new(),
        };
        while !stop.is_set() {
            match messages.recv_timeout(SIGNAL_POLL_INTERVAL) {
                Ok(message) => server.handle(message),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        server.queues.values().for_each(PromptQueue::cancel);
    });
    Ok(signals::exit_code().unwrap_or(0))
}

impl Server<'_, '_> {
    fn handle(&mut self, Incoming { id, method, params }: Incoming) {
        let result = match &id {
            Some(id) => self.answer(id, &method, params),
            None => self.take_notification(&method, params),
        };
        match (id, result) {
            (_, Ok(())) => {}
            (Some(id), Err(error)) => self.rpc.refuse(&id, error),
            (None, Err(error)) => view::warning(&format!("{method}: {}", error.message)),
        }
    }

    /// Handles a request. On success the response has been sent, or a queue will send it.
    fn answer(&mut self, id: &acp::RequestId, method: &str, params: Value) -> acp::Result<()> {
        let rpc = Arc::clone(&self.rpc);
        match method {
            "initialize" => rpc.respond(id, introduction(&read(params)?)),
            "authenticate" => rpc.respond(id, login::confirm(&read(params)?)?),
            "session/new" | "session/load" | "session/resume" => {
                self.open(id, OpenRequest::read(method, params)?)?;
            }
            "session/list" => rpc.respond(id, open::list(self.cli, read(params)?)?),
            "session/close" => {
                let asked: acp::CloseSessionRequest = read(params)?;
                self.queue(&asked.session_id)?;
                self.close(&asked.session_id);
                rpc.respond(id, acp::CloseSessionResponse::new());
            }
            "session/prompt" => {
                let asked: acp::PromptRequest = read(params)?;
                self.queue(&asked.session_id)?.prompt(id, asked.prompt);
            }
            "session/set_mode" => {
                let asked: acp::SetSessionModeRequest = read(params)?;
                (self.queue(&asked.session_id)?).set_mode(modes::named(&asked.mode_id.0)?)?;
                rpc.respond(id, acp::SetSessionModeResponse::new());
            }
            "session/set_config_option" => {
                let asked: acp::SetSessionConfigOptionRequest = read(params)?;
                let queue = self.queue(&asked.session_id)?;
                match Change::of(&asked)? {
                    Change::Mode(mode) => queue.set_mode(mode)?,
                    Change::Model(name) => queue.choose_model(|it| it.model = Some(name))?,
                    Change::Effort(level) => queue.choose_model(|it| it.effort = level)?,
                    Change::ListModels => {
                        self.scope.spawn(queue.model_listing(id));
                        return Ok(());
                    }
                }
                rpc.respond(id, queue.options());
            }
            _ => return Err(acp::Error::method_not_found().data(json!({ "method": method }))),
        }
        Ok(())
    }

    fn take_notification(&self, method: &str, params: Value) -> acp::Result<()> {
        match method {
            "session/cancel" => {
                let asked: acp::CancelNotification = read(params)?;
                self.queue(&asked.session_id)?.cancel();
            }
            "$/cancel_request" => {
                let asked: acp::CancelRequestNotification = read(params)?;
                (self.queues.values()).for_each(|queue| queue.cancel_one(&asked.request_id));
            }
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, id: &acp::RequestId, opening: OpenRequest) -> acp::Result<()> {
        // An editor may load a session that it has open, and a conversation can be open only once.
        if let Some(earlier) = opening.past.id() {
            self.close(earlier);
        }
        let opened = opening.carry_out(self.cli, &self.rpc, id)?;
        let session = opened.editor.session.clone();
        self.queues
            .insert(session, PromptQueue::start(self.scope, opened));
        Ok(())
    }

    fn close(&mut self, session: &acp::SessionId) {
        if let Some(queue) = self.queues.remove(session) {
            queue.finish();
        }
    }

    fn queue(&self, session: &acp::SessionId) -> acp::Result<&PromptQueue<'_>> {
        self.queues.get(session).ok_or_else(|| {
            let text = format!("no session {session} is open. Start or load one first.");
            acp::Error::new(acp::ErrorCode::ResourceNotFound.into(), text)
        })
    }
}

/// Version 1 is also the answer to an editor that asks for a later one.
fn introduction(asked: &acp::InitializeRequest) -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(
            acp::PromptCapabilities::new()
                .embedded_context(true)
                .image(true),
        )
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    let us = acp::Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .auth_methods(login::methods(&asked.client_capabilities))
        .agent_info(us)
}
