//! The MCP client. Its calls block, and end on a timeout or when they are cancelled.
//!
//! [`Servers`] holds one conversation's connections. A server that hangs or dies is dropped, and
//! started again by the next call to it.

mod connection;
mod content;
mod failure;
mod program;
pub mod utf8;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::runtime::Runtime;

pub use connection::ServerTools;

use crate::base::Cancel;
use crate::config::McpServer;
use crate::effects::pictures::Picture;
use connection::Connection;

pub struct Servers {
    /// The runtime. It is an option only so that `drop` can take it.
    runtime: Option<Runtime>,
    options: Arc<ServerOptions>,
    slots: Vec<(McpServer, Option<Connection>)>,
}

/// The options for every server.
pub struct ServerOptions {
    pub workspace: PathBuf,
    /// The variables that hold provider keys.
    pub withheld_env: Vec<String>,
    pub start_timeout: Duration,
    pub call_timeout: Duration,
    /// Hears the writes of the servers that are programs.
    pub observer: Option<crate::effects::platform::Observer>,
}

/// A tool's output, as text that is not yet masked or limited.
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
    #[error("{0}")]
    Failed(String),
}

impl Servers {
    /// Creates the set without starting any server.
    pub fn new(servers: Vec<McpServer>, options: ServerOptions) -> std::io::Result<Self> {
        // A thread of its own answers the servers' pings between our calls.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        Ok(Self {
            runtime: Some(runtime),
            options: Arc::new(options),
            slots: servers.into_iter().map(|server| (server, None)).collect(),
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.slots
            .iter()
            .map(|(server, _)| server.name.clone())
            .collect()
    }

    /// Starts all servers at once, and returns the tools of each in the same order.
    pub fn start(&mut self, cancel: &Cancel) -> Vec<Result<ServerTools, McpError>> {
        let Some(runtime) = &self.runtime else {
            return Vec::new();
        };
        let launch = |(server, _): &(McpServer, _)| {
            let (server, options, cancel) = (server.clone(), self.options.clone(), cancel.clone());
            runtime.spawn(async move {
                let connection = Connection::open(&server, &options, &cancel).await?;
                let listing = connection.list(&options, &cancel).await?;
                Ok((connection, listing))
            })
        };
        let tasks: Vec<_> = self.slots.iter().map(launch).collect();
        let mut listings = Vec::new();
        for (task, (_, slot)) in tasks.into_iter().zip(&mut self.slots) {
            let started = (runtime.block_on(task)).unwrap_or(Err(McpError::Interrupted));
            listings.push(started.map(|(connection, listing)| {
                *slot = Some(connection);
                listing
            }));
        }
        listings
    }

    /// Calls a tool. `server` is an index into the list that [`Self::new`] was given.
    pub fn call(
        &mut self,
        server: usize,
        tool: &str,
        arguments: Map<String, Value>,
        cancel: &Cancel,
    ) -> Result<ToolOutput, McpError> {
        let runtime = self.runtime.as_ref().ok_or(McpError::Interrupted)?;
        let (options, (server, slot)) = (&self.options, &mut self.slots[server]);
        runtime.block_on(async {
            let connection = match slot.take().filter(Connection::is_open) {
                Some(connection) => connection,
                None => {
                    let connection = Connection::open(server, options, cancel).await?;
                    // Over HTTP, the list says which arguments must also be sent as headers.
                    connection.list(options, cancel).await?;
                    connection
                }
            };
            let output = connection.call(tool, arguments, options, cancel).await;
            match output {
                Ok(_) => *slot = Some(connection),
                // A server that is left running could change files while nothing records it.
                Err(_) => connection.close().await,
            }
            output
        })
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take() else {
            return;
        };
        let connections = self.slots.drain(..).filter_map(|(_, slot)| slot);
        let (done, all_done) = std::sync::mpsc::channel::<()>();
        for connection in connections {
            let done = done.clone();
            runtime.spawn(async move {
                connection.close().await;
                drop(done);
            });
        }
        drop(done);
        // Unlike `block_on`, this may wait on any thread. It ends when the last sender is gone.
        let _ = all_done.recv();
        // A name lookup cannot be cancelled, and a plain drop would wait for it.
        runtime.shutdown_background();
    }
}
