//! Logs in to a server with OAuth. `rmcp` speaks the protocol: discovery, registration, PKCE and
//! the renewal of tokens.

mod callback;
mod store;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, InMemoryStateStore,
    OAuthAddressPolicy, StateStore,
};
use serde_json::Value;
use url::Url;

pub use callback::PastedAddress;
pub use store::{LoginFile, ServerLogins};

use super::connection::Connection;
use super::{McpError, ServerOptions, failure};
use crate::base::Cancel;
use crate::config::{McpServer, OAuthSettings};
use crate::effects::net::http;
use crate::effects::runtime::BackgroundRuntime;
use callback::{Callback, parameter};
use store::{Login, distinct};

const BROWSER_TIME: Duration = Duration::from_mins(10);

/// Stores a login to `server`. `show` gets the page on which the person agrees.
pub fn log_in(
    server: &McpServer,
    settings: &OAuthSettings,
    mut options: ServerOptions,
    show: impl FnOnce(&Url, PastedAddress),
) -> Result<()> {
    let address = server
        .address()
        .context("it has no url, and only a server over HTTP has a login")?;
    require_https(address.as_str())?;
    // The server is first asked without a token, so that it says where to get one.
    let file = options
        .logins
        .take()
        .context("no login can be stored")?
        .of(&address);
    BackgroundRuntime::start()?.block_on(async {
        let manager = discover(server, &address, &options).await?;
        let login = authorize(manager, settings, file.read().ok().flatten(), show).await?;
        let _lock = file.lock().await?;
        file.write(&login)
    })
}

async fn discover(
    server: &McpServer,
    address: &Url,
    options: &ServerOptions,
) -> Result<(AuthorizationManager, AuthorizationMetadata)> {
    let challenge = match Connection::open(server, options, &Cancel::default()).await {
        Err(McpError::NeedsLogin { challenge, .. }) => Ok(challenge),
        Err(error) => Err(anyhow!("it {error}")),
        // It may still ask when a tool is called.
        Ok((connection, _)) => {
            connection.close().await;
            Err(anyhow!("it asks for no login, and offers none."))
        }
    };
    let mut manager = manager_for(address).await?;
    let found = manager
        .resolve_metadata_from_challenge(challenge.as_deref().ok())
        .await;
    let found = match (found, challenge) {
        (Ok(found), challenge) if found.source.is_discovered() || challenge.is_ok() => found,
        (Err(error), Ok(_)) => return Err(explain(error)),
        (_, challenge) => return Err(challenge.err().context("it offers no login")?),
    };
    let metadata = found.metadata;
    let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
    (endpoints.into_iter().chain(&metadata.registration_endpoint))
        .try_for_each(|it| require_https(it))?;
    manager.set_metadata(metadata.clone());
    Ok((manager, metadata))
}

async fn authorize(
    (mut manager, mut metadata): (AuthorizationManager, AuthorizationMetadata),
    settings: &OAuthSettings,
    earlier: Option<Login>,
    show: impl FnOnce(&Url, PastedAddress),
) -> Result<Login> {
    let has_moved = (earlier.as_ref()).is_some_and(|it| it.metadata.issuer != metadata.issuer);
    ensure!(
        !has_moved || settings.client_secret.is_none(),
        "it now names another authorization server, which would get your client secret. If that is \
         right, run `brass-agent mcp logout` for it first."
    );
    let scopes = match &settings.scopes {
        Some(scopes) => scopes.split_whitespace().map(String::from).collect(),
        None => {
            let mut scopes = manager.select_initial_scopes(&[]).await;
            if let Some(login) = earlier.filter(|_| !has_moved) {
                scopes.extend(login.credentials.granted_scopes);
                scopes.extend(login.wanted_scopes);
            }
            distinct(scopes)
        }
    };
    let scopes = Vec::from_iter(scopes.iter().map(String::as_str));
    let callback = Callback::listen(settings.callback_port).await?;
    let redirect = callback.address.as_str();
    let client = match known_client(settings, &metadata, redirect) {
        Some(client) => client,
        None => (manager.register_client("brass-agent", redirect, &scopes).await).map_err(|error| {
            anyhow!(
                "it registers no new client ({}). Register one with its owner, and name that in \
                 oauth.clientId.",
                explain(error)
            )
        })?,
    };
    let (received, states) = (InMemoryCredentialStore::new(), InMemoryStateStore::new());
    manager.configure_client(client.clone())?;
    manager.set_credential_store(received.clone());
    manager.set_state_store(states.clone());
    let page = Url::parse(&manager.get_authorization_url(&scopes).await?)?;

    show(&page, callback.for_pasting(&page));
    let answer = tokio::time::timeout(BROWSER_TIME, callback.wait(&page)).await;
    let answer = answer.map_err(|_| {
        let limit = humantime::format_duration(BROWSER_TIME);
        anyhow!("the browser did not return within {limit}.")
    })??;
    let part = |name| parameter(&answer, name);
    let (Some(code), Some(state)) = (part("code"), part("state")) else {
        let why = part("error_description")
            .or(part("error"))
            .unwrap_or_default();
        bail!("the login was refused: {}", failure::shortened(&why));
    };
    let (issuer, pending) = (part("iss"), states.load(&state).await?);
    let exchange = async |manager: &AuthorizationManager| {
        manager
            .exchange_code_for_token_with_issuer(&code, &state, issuer.as_deref())
            .await
    };
    let mut exchanged = exchange(&manager).await;
    if let (Err(error), Some(pending), Some(_)) = (&exchanged, pending, &client.client_secret)
        && ["invalid_client", "unauthorized_client"]
            .iter()
            .any(|it| error.to_string().contains(it))
        && move_secret_to_body(&mut metadata)
    {
        states.save(&state, pending).await?;
        manager.set_metadata(metadata.clone());
        manager.configure_client(client.clone())?;
        exchanged = exchange(&manager).await;
    }
    exchanged.map_err(explain)?;
    Ok(Login {
        resource: parameter(&page, "resource"),
        credentials: received.load().await?.context("it gave no token.")?,
        wanted_scopes: Vec::new(),
        metadata,
        client_secret: client.client_secret,
    })
}

/// A server may take a secret in a header or in the body, and hold each client to the way that it was
/// registered with. Returns false if the body is not the untried way.
fn move_secret_to_body(metadata: &mut AuthorizationMetadata) -> bool {
    let methods = metadata
        .additional_fields
        .get_mut("token_endpoint_auth_methods_supported");
    let Some(Value::Array(methods)) = methods else {
        return false;
    };
    let in_header = methods
        .extract_if(.., |it| it == "client_secret_basic")
        .count();
    in_header > 0 && methods.contains(&"client_secret_post".into())
}

/// The client that the settings name: one that is registered, or else a document that describes one.
fn known_client(
    settings: &OAuthSettings,
    metadata: &AuthorizationMetadata,
    redirect: &str,
) -> Option<OAuthClientConfig> {
    let takes_document = (metadata
        .additional_fields
        .get("client_id_metadata_document_supported"))
    .is_some_and(|it| it == true);
    let document = settings
        .client_metadata_url
        .as_ref()
        .filter(|_| takes_document);
    let mut client = OAuthClientConfig::new(settings.client_id.as_ref().or(document)?, redirect);
    client.client_secret =
        (settings.client_secret.clone()).filter(|_| settings.client_id.is_some());
    Some(client)
}

/// Only a server that is itself in a private network may send us to an address there.
async fn manager_for(address: &Url) -> Result<AuthorizationManager> {
    let (policy, url) = (OAuthAddressPolicy::new(address), address.clone());
    let found = tokio::task::spawn_blocking(move || url.socket_addrs(|| None)).await?;
    let is_private =
        found.is_ok_and(|all| all.iter().all(|it| !policy.allows_resolved_ip(it.ip())));
    Ok(if is_private {
        AuthorizationManager::new_allowing_private_addresses(address.clone()).await?
    } else {
        AuthorizationManager::new(address.clone()).await?
    })
}

/// A token must not travel as plain text, and a browser must not be sent to a file or a script.
fn require_https(address: &str) -> Result<()> {
    let is_private =
        |url: Url| url.scheme() == "https" || (url.scheme() == "http" && http::is_loopback(&url));
    ensure!(
        Url::parse(address).is_ok_and(is_private),
        "a login needs HTTPS, or an address on this machine, and it uses {}.",
        failure::shortened(address.split(['?', '#']).next().unwrap_or_default())
    );
    Ok(())
}

/// An error may quote a whole page.
fn explain(error: AuthError) -> anyhow::Error {
    anyhow!("{}", failure::shortened(&format!("{:#}", anyhow!(error))))
}
