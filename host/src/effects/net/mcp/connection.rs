//! One connection to a server, in the newer or the older version of the protocol.

use std::collections::HashMap;
use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, GetPromptRequestParams, Prompt, ProtocolVersion,
    ReadResourceRequestParams, SubscriptionFilter, Tool,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt,
    RunningService, ServiceError,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{AuthClient, IntoTransport, StreamableHttpClientTransport};
use tokio::time::Instant;
use url::Url;

use super::form::{self, Ask};
use super::handler::Handler;
use super::program::Program;
use super::transport::RepairingClient;
use super::{McpError, Request, ServerOptions, ToolOutput, content, failure, repair};
use crate::base::Cancel;
use crate::config::{McpServer, McpTransport};
use crate::effects::net::http::{self, Http};

const MAX_PAGES: usize = 1000;
const CLOSING_TIME: Duration = Duration::from_millis(500);
/// After this long a silence, `rmcp` tries the older handshake by itself.
const PROBE_TIME: Duration = Duration::from_secs(10);
/// How long a server may take to confirm that it will tell us of changed lists.
const SUBSCRIBING_TIME: Duration = Duration::from_secs(2);

type McpClient = RunningService<RoleClient, Handler>;
type Greeted = Result<McpClient, ClientInitializeError>;

pub(super) struct Connection {
    name: String,
    client: McpClient,
    program: Option<Program>,
}

/// What a server offers.
#[derive(PartialEq)]
pub struct Listing {
    /// The version of the protocol that the server speaks.
    pub protocol: String,
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub has_resources: bool,
}

/// One try at a connection.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    server: &'a McpServer,
    options: &'a ServerOptions,
    cancel: &'a Cancel,
    lifecycle: &'a ClientLifecycleMode,
}

impl Connection {
    pub async fn open(
        server: &McpServer,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<(Self, Listing), McpError> {
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let first = Attempt {
            server,
            options,
            cancel,
            lifecycle: &either,
        };
        let lifecycle = &ClientLifecycleMode::Initialize;
        let second = Attempt { lifecycle, ..first };
        let connection = match first.connect().await {
            Err(error @ McpError::TimedOut { limit, .. }) if limit > PROBE_TIME => Err(error),
            // Some older servers exit, fall silent or refuse on a request that precedes `initialize`.
            Err(McpError::Failed(_) | McpError::TimedOut { .. }) => second.connect().await,
            Err(error @ McpError::NeedsLogin { .. }) => second.connect().await.or(Err(error)),
            opened => opened,
        }?;
        // A list is asked for only when it has changed, and a resource must be current.
        let no_cache = ClientCacheConfig::disabled();
        connection.client.set_response_cache_config(no_cache).await;
        let _ = within(SUBSCRIBING_TIME, "", cancel, connection.subscribe()).await;
        let listing = connection.list(options, cancel).await?;
        Ok((connection, listing))
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_transport_closed()
    }

    /// The server's offer, if it has told of a change since the last call.
    pub async fn list_if_changed(
        &self,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<Option<Listing>, McpError> {
        let handler = self.client.service();
        if !handler.take_change() {
            return Ok(None);
        }
        match self.list(options, cancel).await {
            // The next turn asks again.
            Err(McpError::Interrupted) => {
                handler.note_change();
                Ok(None)
            }
            listing => listing.map(Some),
        }
    }

    async fn list(&self, options: &ServerOptions, cancel: &Cancel) -> Result<Listing, McpError> {
        let peer = self.client.peer_info().ok_or(McpError::Interrupted)?;
        let limit = options.start_timeout;
        let pages = self.client.list_all_tools_with_max_pages(MAX_PAGES);
        let tools = match within(limit, "tool.start", cancel, pages).await? {
            Ok(merged) => merged.items,
            // The server has only prompts or resources.
            Err(ServiceError::McpError(_)) if peer.capabilities.tools.is_none() => Vec::new(),
            Err(error) => return Err(self.explain(error).await),
        };
        let mut prompts = Vec::new();
        if peer.capabilities.prompts.is_some() {
            let pages = self.client.list_all_prompts_with_max_pages(MAX_PAGES);
            // A server whose prompts fail still has its tools.
            if let Ok(Ok(merged)) = within(limit, "tool.start", cancel, pages).await {
                prompts = merged.items;
            }
        }
        Ok(Listing {
            protocol: peer.protocol_version.to_string(),
            instructions: peer.instructions.clone(),
            has_resources: peer.capabilities.resources.is_some(),
            tools,
            prompts,
        })
    }

    /// The time that a person takes over a form does not count. After an error the connection is not
    /// to be used again.
    pub async fn send(
        &self,
        request: Request,
        ask: Ask<'_>,
        options: &ServerOptions,
        cancel: &Cancel,
    ) -> Result<ToolOutput, McpError> {
        let (limit, began) = (options.call_timeout, Instant::now());
        let (mut forms, mut asking) = (self.client.service().receive_forms(), Duration::ZERO);
        let mut answer = pin!(self.answer(request));
        let answer = loop {
            let left = limit.saturating_sub(began.elapsed().saturating_sub(asking));
            tokio::select! {
                biased;
                () = http::cancelled(cancel) => return Err(McpError::Interrupted),
                answer = &mut answer => break answer,
                () = tokio::time::sleep(left) => {
                    return Err(McpError::TimedOut { limit, key: "tool.call" });
                }
                Some((form, reply)) = forms.recv() => {
                    let asked = Instant::now();
                    let filled = form::fill(form, ask);
                    asking += asked.elapsed();
                    if !cancel.is_set() {
                        let _ = reply.send(filled);
                    }
                }
            }
        };
        let text = match answer {
            Ok(output) => return Ok(output),
            Err(ServiceError::McpError(error)) => error.message.into_owned(),
            Err(ServiceError::UnexpectedResponse | ServiceError::ResponseDecode { .. }) => {
                repair::UNREADABLE.to_owned()
            }
            Err(ServiceError::ResponseTooLarge { .. }) => repair::too_large(),
            Err(error) => return Err(self.explain(error).await),
        };
        Ok(ToolOutput {
            pictures: Vec::new(),
            text,
            is_error: true,
        })
    }

    /// Closes the server's input or ends its HTTP session, and then kills whatever still runs.
    pub async fn close(mut self) {
        let _ = self.client.close_with_timeout(CLOSING_TIME).await;
        if let Some(program) = &self.program {
            program.exit_message().await;
        }
    }

    async fn answer(&self, request: Request) -> Result<ToolOutput, ServiceError> {
        let client = &self.client;
        Ok(match request {
            Request::Call { tool, arguments } => {
                let request = CallToolRequestParams::new(tool).with_arguments(arguments);
                content::of_call(client.call_tool(request).await?)
            }
            Request::Prompt { name, arguments } => {
                let mut request = GetPromptRequestParams::new(name);
                request.arguments = Some(arguments);
                content::of_prompt(client.get_prompt(request).await?)
            }
            Request::Resource(uri) => {
                let request = ReadResourceRequestParams::new(uri);
                content::of_resource(client.read_resource(request).await?)
            }
            Request::ListResources => {
                let resources = client.list_all_resources_with_max_pages(MAX_PAGES).await?;
                // Many servers that have resources do not know this request.
                let templates = client.list_all_resource_templates_with_max_pages(MAX_PAGES);
                let templates = templates.await.map(|merged| merged.items);
                content::of_resource_list(resources.items, templates.unwrap_or_default())
            }
        })
    }

    /// A server of the newer protocol tells of a changed list only when it is asked to.
    async fn subscribe(&self) -> Option<()> {
        let peer = self.client.peer_info()?;
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed =
            (peer.capabilities.tools.as_ref()).and_then(|it| it.list_changed);
        filter.prompts_list_changed =
            (peer.capabilities.prompts.as_ref()).and_then(|it| it.list_changed);
        let may_change =
            [filter.tools_list_changed, filter.prompts_list_changed].contains(&Some(true));
        if may_change && !peer.protocol_version.has_initialize() {
            let mut news = self.client.listen(filter).await.ok()?;
            let handler = self.client.service().clone();
            tokio::spawn(async move {
                while let Ok(Some(_)) = news.next().await {
                    handler.note_change();
                }
            });
        }
        Some(())
    }

    async fn explain(&self, error: ServiceError) -> McpError {
        failure::of_request(error, &self.name, self.program.as_ref()).await
    }
}

impl Attempt<'_> {
    async fn connect(self) -> Result<Connection, McpError> {
        let (greeted, program) = match &self.server.transport {
            McpTransport::Stdio {
                argv,
                env,
                directory,
            } => {
                let (program, pipes) = Program::start(argv, env, directory, self.options)
                    .map_err(|error| McpError::Failed(format!("could not start: {error:#}.")))?;
                (self.greet(pipes).await?, Some(program))
            }
            McpTransport::Http { url, headers } => (self.over_http(url, headers).await?, None),
        };
        let name = self.server.name.clone();
        match greeted {
            Ok(client) => Ok(Connection {
                name,
                client,
                program,
            }),
            Err(error) => Err(failure::of_greeting(error, &name, program.as_ref()).await),
        }
    }

    async fn over_http(self, url: &str, headers: &[(String, String)]) -> Result<Greeted, McpError> {
        let (address, client, headers) = http_parts(url, headers).map_err(|error| {
            McpError::Failed(format!(
                "has a url or a header that cannot be used: {error:#}."
            ))
        })?;
        let logins = (self.options.logins.as_ref()).filter(|_| !self.server.has_own_token());
        let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
        let resuming = async { logins?.of(&address).resume().await.transpose() };
        match self.within(resuming).await? {
            None => {
                self.greet(StreamableHttpClientTransport::with_client(client, config))
                    .await
            }
            Some(Ok(login)) => {
                let client = AuthClient::new(client, login);
                self.greet(StreamableHttpClientTransport::with_client(client, config))
                    .await
            }
            Some(Err(error)) => Err(McpError::Failed(format!(
                "has a login that cannot be used: {error:#}."
            ))),
        }
    }

    async fn greet<E: Error + Send + Sync + 'static, A>(
        self,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<Greeted, McpError> {
        let root = Url::from_file_path(&self.options.workspace).ok();
        let root = root.filter(|_| !self.options.without_roots.contains(&self.server.name));
        let greeting = Handler::new(root).serve_with_lifecycle(transport, self.lifecycle.clone());
        self.within(greeting).await
    }

    async fn within<T>(self, work: impl Future<Output = T>) -> Result<T, McpError> {
        within(self.options.start_timeout, "tool.start", self.cancel, work).await
    }
}

fn http_parts(
    url: &str,
    headers: &[(String, String)],
) -> anyhow::Result<(Url, RepairingClient, HashMap<HeaderName, HeaderValue>)> {
    let address = Url::parse(url)?;
    let client = RepairingClient(Http::within_origin(&address)?.client());
    let mut custom = HashMap::new();
    for (name, value) in headers {
        custom.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    Ok((address, client, custom))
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
