//! One connection to a server, in the newer or the older version of the protocol.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use serde_json::{Map, Value};
use url::Url;

use super::program::Program;
use super::{McpError, ServerOptions, ToolOutput, content, failure};
use crate::base::Cancel;
use crate::config::{McpServer, McpTransport};
use crate::effects::net::http::{self, Http};

const MAX_PAGES: usize = 1000;
const CLOSING_TIME: Duration = Duration::from_millis(500);
/// After this long a silence, `rmcp` tries the older handshake by itself.
const PROBE_TIME: Duration = Duration::from_secs(10);

type McpClient = RunningService<RoleClient, ClientConfig>;

pub(super) struct Connection {
    client: McpClient,
    program: Option<Program>,
}

/// The tools that a server offers.
pub struct ServerTools {
    /// The version of the protocol that the server speaks.
    pub protocol: String,
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
}

impl Connection {
    pub async fn open(
        server: &McpServer,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<Self, McpError> {
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        match Self::open_as(either, server, options, cancel).await {
            Err(error @ McpError::TimedOut { limit, .. }) if limit > PROBE_TIME => Err(error),
            // Some older servers exit, or fall silent, on a request that precedes `initialize`.
            Err(McpError::Failed(_) | McpError::TimedOut { .. }) => {
                Self::open_as(ClientLifecycleMode::Initialize, server, options, cancel).await
            }
            opened => opened,
        }
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_transport_closed()
    }

    pub async fn list(
        &self,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<ServerTools, McpError> {
        let peer = self.client.peer_info().ok_or(McpError::Interrupted)?;
        let pages = self.client.list_all_tools_with_max_pages(MAX_PAGES);
        let tools = match within(options.start_timeout, "tool.start", cancel, pages).await? {
            Ok(merged) => merged.items,
            // The server has only prompts or resources.
            Err(ServiceError::McpError(_)) if peer.capabilities.tools.is_none() => Vec::new(),
            Err(error) => return Err(self.explain(error).await),
        };
        Ok(ServerTools {
            protocol: peer.protocol_version.to_string(),
            instructions: peer.instructions.clone(),
            tools,
        })
    }

    /// After an error the connection is not to be used again.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<ToolOutput, McpError> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let answer = self.client.call_tool(request);
        let refusal = |text| ToolOutput {
            pictures: Vec::new(),
            text,
            is_error: true,
        };
        match within(options.call_timeout, "tool.call", cancel, answer).await? {
            Ok(result) => Ok(content::output(result)),
            Err(ServiceError::McpError(error)) => Ok(refusal(error.message.into_owned())),
            Err(ServiceError::UnexpectedResponse | ServiceError::ResponseDecode { .. }) => Ok(
                refusal("The server answered, but in a form that MCP does not define.".to_owned()),
            ),
            Err(ServiceError::ResponseTooLarge { max_line_length }) => Ok(refusal(format!(
                "The result is larger than the limit of {} MiB. Ask for less.",
                max_line_length >> 20
            ))),
            Err(error) => Err(self.explain(error).await),
        }
    }

    /// Closes the server's input or ends its HTTP session, and then kills whatever still runs.
    pub async fn close(mut self) {
        let _ = self.client.close_with_timeout(CLOSING_TIME).await;
        if let Some(program) = &self.program {
            program.exit_message().await;
        }
    }

    async fn open_as(
        lifecycle: ClientLifecycleMode,
        server: &McpServer,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<Self, McpError> {
        let (greeted, program) = match &server.transport {
            McpTransport::Stdio {
                argv,
                env,
                directory,
            } => {
                let (program, pipes) = Program::start(argv, env, directory, options)
                    .map_err(|error| McpError::Failed(format!("could not start: {error:#}.")))?;
                (
                    greet(pipes, lifecycle, options, cancel).await?,
                    Some(program),
                )
            }
            McpTransport::Http { url, headers } => {
                let transport = over_http(url, headers).map_err(|error| {
                    McpError::Failed(format!(
                        "has a url or a header that cannot be used: {error:#}."
                    ))
                })?;
                (greet(transport, lifecycle, options, cancel).await?, None)
            }
        };
        match greeted {
            Ok(client) => Ok(Self { client, program }),
            Err(error) => Err(McpError::Failed(
                failure::of_greeting(error, program.as_ref()).await,
            )),
        }
    }

    async fn explain(&self, error: ServiceError) -> McpError {
        McpError::Failed(failure::of_request(error, self.program.as_ref()).await)
    }
}

async fn greet<E: Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    lifecycle: ClientLifecycleMode,
    options: &ServerOptions,
    cancel: &Cancel,
) -> Result<Result<McpClient, ClientInitializeError>, McpError> {
    let us = Implementation::new("brass-agent", env!("CARGO_PKG_VERSION"));
    let greeting = ClientConfig::new(ClientCapabilities::default(), us)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
        .serve_with_lifecycle(transport, lifecycle);
    within(options.start_timeout, "tool.start", cancel, greeting).await
}

fn over_http(
    url: &str,
    headers: &[(String, String)],
) -> anyhow::Result<StreamableHttpClientTransport<reqwest::Client>> {
    let client = Http::for_address(&Url::parse(url)?, Duration::MAX)?.client();
    let mut custom = HashMap::new();
    for (name, value) in headers {
        custom.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(custom);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// Runs a future with a time limit. `key` names the setting behind `limit`.
async fn within<T>(
    limit: Duration,
    key: &'static str,
    cancel: &Cancel,
    work: impl Future<Output = T>,
) -> Result<T, McpError> {
    tokio::select! {
        biased;
        () = http::cancelled(cancel) => Err(McpError::Interrupted),
        done = tokio::time::timeout(limit, work) => {
            done.map_err(|_| McpError::TimedOut { limit, key })
        }
    }
}
