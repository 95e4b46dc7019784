//! The MCP client. Its calls block, and end on a timeout or when they are cancelled.
//!
//! [`Servers`] holds one conversation's connections. A server that hangs or dies is dropped, and
//! started again by the next call to it.

mod connection;
mod content;
mod failure;
mod form;
mod handler;
pub mod oauth;
mod program;
pub mod repair;
mod transport;

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

pub use connection::Listing;
pub use failure::login_command;
pub use form::{Ask, Expected, FormQuestion, FormReply};

use crate::base::Cancel;
use crate::config::McpServer;
use crate::effects::pictures::Picture;
use crate::effects::runtime::BackgroundRuntime;
use connection::Connection;
use oauth::{LoginFile, ServerLogins};

pub struct Servers {
    /// Its thread answers the servers' pings between our calls.
    runtime: BackgroundRuntime,
    options: ServerOptions,
    slots: Vec<Slot>,
}

struct Slot {
    server: McpServer,
    connection: Option<Connection>,
    /// What the server last offered, if it ever started.
    listing: Option<Listing>,
    /// Whether `listing` has changed since [`Servers::take_change`].
    has_changed: bool,
    /// The date of the login when the server last failed, so that only a newer one is tried.
    refused_login: Option<SystemTime>,
}

/// The options for every server.
pub struct ServerOptions {
    pub workspace: PathBuf,
    /// The names of the servers that are not told of the workspace.
    pub without_roots: Vec<String>,
    /// The variables that hold provider keys.
    pub withheld_env: Vec<String>,
    pub start_timeout: Duration,
    pub call_timeout: Duration,
    /// Hears the writes of the servers that are programs.
    pub observer: Option<crate::effects::platform::Observer>,
    /// Without them, no server is sent a stored token.
    pub logins: Option<ServerLogins>,
}

/// Each name is the one that the server gave.
pub enum Request {
    Call {
        tool: String,
        arguments: Map<String, Value>,
    },
    Prompt {
        name: String,
        arguments: Map<String, Value>,
    },
    ListResources,
    /// Reads the resource at this URI.
    Resource(String),
}

/// The answer to a [`Request`], as text that is not yet masked or limited.
#[derive(Default)]
pub struct ToolOutput {
    pub pictures: Vec<Picture>,
    pub text: String,
    pub is_error: bool,
}

/// Each variant's text reads as the rest of a sentence about the server.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    #[error("was interrupted")]
    Interrupted,
    #[error(
        "did not answer within {}. Raise tools.\"{key}\".timeoutMs to give it longer.",
        humantime::format_duration(*.limit)
    )]
    TimedOut { limit: Duration, key: &'static str },
    #[error("{text}")]
    NeedsLogin {
        text: String,
        /// The server's `WWW-Authenticate` header, which may be empty.
        challenge: String,
    },
    #[error("{0}")]
    Failed(String),
}

impl Servers {
    /// Creates the set without starting any server.
    pub fn new(servers: Vec<McpServer>, options: ServerOptions) -> std::io::Result<Self> {
        let slot = |server| Slot {
            server,
            connection: None,
            listing: None,
            has_changed: false,
            refused_login: None,
        };
        Ok(Self {
            runtime: BackgroundRuntime::start()?,
            options,
            slots: servers.into_iter().map(slot).collect(),
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.slots.iter().map(|it| it.server.name.clone()).collect()
    }

    /// The number, the name and the offer of each server that has started.
    pub fn listings(&self) -> impl Iterator<Item = (usize, &str, &Listing)> {
        let slots = self.slots.iter().enumerate();
        slots.filter_map(|(number, it)| Some((number, &*it.server.name, it.listing.as_ref()?)))
    }

    /// Whether [`Self::listings`] has changed since the last call.
    pub fn take_change(&mut self) -> bool {
        let has_changed = self.slots.iter().any(|slot| slot.has_changed);
        (self.slots.iter_mut()).for_each(|slot| slot.has_changed = false);
        has_changed
    }

    /// Starts all servers at once. Returns a sentence about each that failed.
    pub fn start(&mut self, cancel: &Cancel) -> Vec<String> {
        self.for_each(async |slot, options| slot.open(options, cancel).await)
    }

    /// Asks again for the lists that have changed, and starts the servers that waited for a login
    /// and now have one. Returns a sentence about each that failed.
    pub fn refresh(&mut self, cancel: &Cancel) -> Vec<String> {
        self.for_each(async |slot, options| slot.refresh(options, cancel).await)
    }

    /// `server` is an index into the list that [`Self::new`] was given. The error is a sentence.
    pub fn send(
        &mut self,
        server: usize,
        request: Request,
        ask: Ask,
        cancel: &Cancel,
    ) -> Result<ToolOutput, String> {
        let (options, slot) = (&self.options, &mut self.slots[server]);
        self.runtime.block_on(async {
            let output = slot.send(request, ask, options, cancel).await;
            // News of a changed list that came before the answer is handled before this task runs.
            let _ = tokio::spawn(tokio::task::yield_now()).await;
            match output {
                Ok(output) => Ok(output),
                Err(error) => Err(slot.note_failure(&error, options).await),
            }
        })
    }

    fn for_each(
        &mut self,
        work: impl AsyncFn(&mut Slot, &ServerOptions) -> Result<(), McpError>,
    ) -> Vec<String> {
        let (options, work) = (&self.options, &work);
        let each = self.slots.iter_mut().map(|slot| async move {
            let error = work(slot, options).await.err()?;
            Some(slot.note_failure(&error, options).await)
        });
        let failures = self.runtime.block_on(futures_util::future::join_all(each));
        failures.into_iter().flatten().collect()
    }
}

impl Slot {
    async fn open(&mut self, options: &ServerOptions, cancel: &Cancel) -> Result<(), McpError> {
        let (connection, listing) = Connection::open(&self.server, options, cancel).await?;
        self.connection = Some(connection);
        self.set_listing(listing);
        Ok(())
    }

    async fn refresh(&mut self, options: &ServerOptions, cancel: &Cancel) -> Result<(), McpError> {
        if let Some(connection) = &self.connection {
            if let Some(listing) = connection.list_if_changed(options, cancel).await? {
                self.set_listing(listing);
            }
        } else if self.listing.is_none() {
            let login = self.login(options).and_then(|it| it.stored_at());
            if login > self.refused_login {
                self.open(options, cancel).await?;
            }
        }
        Ok(())
    }

    async fn send(
        &mut self,
        request: Request,
        ask: Ask<'_>,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<ToolOutput, McpError> {
        self.connection.take_if(|it| !it.is_open());
        if self.connection.is_none() {
            self.open(options, cancel).await?;
        }
        let connection = self.connection.take().ok_or(McpError::Interrupted)?;
        let output = connection.send(request, ask, options, cancel).await;
        match output {
            Ok(_) => self.connection = Some(connection),
            // A server that is left running could change files while nothing records it.
            Err(_) => connection.close().await,
        }
        output
    }

    fn set_listing(&mut self, listing: Listing) {
        self.has_changed |= self.listing.as_ref() != Some(&listing);
        self.listing = Some(listing);
    }

    /// Returns the error as a sentence.
    async fn note_failure(&mut self, error: &McpError, options: &ServerOptions) -> String {
        if let Some(login) = self.login(options) {
            if let McpError::NeedsLogin { challenge, .. } = error
                && login.stored_at().is_some()
            {
                // Without the note, the next login only asks for the usual scopes.
                let _ = login.note_challenge(challenge).await;
            }
            self.refused_login = login.stored_at();
        }
        self.describe(error)
    }

    fn describe(&self, error: &McpError) -> String {
        format!("the MCP server {} {error}", self.server.name)
    }

    fn login(&self, options: &ServerOptions) -> Option<LoginFile> {
        Some(options.logins.as_ref()?.of(&self.server.address()?))
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        let connections = self.slots.drain(..).filter_map(|slot| slot.connection);
        let (done, all_done) = std::sync::mpsc::channel::<()>();
        for connection in connections {
            let done = done.clone();
            self.runtime.spawn(async move {
                connection.close().await;
                drop(done);
            });
        }
        drop(done);
        // Unlike `block_on`, this may wait on any thread. It ends when the last sender is gone.
        let _ = all_done.recv();
    }
}
