//! Explains why a server failed, as the rest of a sentence about it.

use std::error::Error;

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::McpError;
use super::program::Program;
use crate::effects::net::http;

/// An error may quote a whole page of HTML.
const MAX_CAUSE_BYTES: usize = 300;

pub async fn of_greeting(
    error: ClientInitializeError,
    name: &str,
    program: Option<&Program>,
) -> McpError {
    match error {
        _ if let Some(challenge) = error.auth_challenge() => needs_login(name, challenge),
        ClientInitializeError::TransportError { error, .. } => broken(&error, name, program).await,
        ClientInitializeError::ConnectionClosed(_) => broken(&error, name, program).await,
        error => describe(&error, name),
    }
}

pub async fn of_request(error: ServiceError, name: &str, program: Option<&Program>) -> McpError {
    match error {
        _ if let Some(challenge) = error.auth_challenge() => needs_login(name, challenge),
        ServiceError::TransportSend(error) => broken(&error, name, program).await,
        ServiceError::TransportClosed => broken(&error, name, program).await,
        error => describe(&error, name),
    }
}

/// The command that logs in to the server.
pub fn login_command(name: &str) -> String {
    let name = shlex::try_quote(name).unwrap_or_default();
    format!("`brass-agent mcp login {name}`")
}

pub fn shortened(cause: &str) -> &str {
    &cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)]
}

fn needs_login(name: &str, challenge: &str) -> McpError {
    let command = login_command(name);
    let text = if challenge.contains("insufficient_scope") {
        format!("asks for more rights than its login has. Run {command} again.")
    } else {
        format!("asks for a login. Run {command}, or give it a valid token in its `headers`.")
    };
    let challenge = challenge.to_owned();
    McpError::NeedsLogin { text, challenge }
}

/// A program's last output explains more than a closed pipe does.
async fn broken(
    error: &(dyn Error + Send + Sync + 'static),
    name: &str,
    program: Option<&Program>,
) -> McpError {
    let ending = match program {
        Some(program) => program.exit_message().await,
        None => None,
    };
    ending.map_or_else(|| describe(error, name), McpError::Failed)
}

fn describe(error: &(dyn Error + 'static), name: &str) -> McpError {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    let over_http = causes.find_map(|it| it.downcast_ref::<StreamableHttpError<reqwest::Error>>());
    let cause = match over_http {
        // `rmcp` ends the chain at reqwest's error, which names no cause but the address, and that
        // may hold a token.
        Some(StreamableHttpError::Client(client)) => client.source().unwrap_or(error),
        Some(StreamableHttpError::Auth(error)) => {
            let (error, command) = (error.to_string(), login_command(name));
            return McpError::NeedsLogin {
                text: format!(
                    "could not renew its login ({}). Run {command}.",
                    shortened(&error)
                ),
                challenge: String::new(),
            };
        }
        _ => error,
    };
    match http::failed(cause).to_string() {
        cause if cause.contains("HTTP 401") => needs_login(name, ""),
        cause => McpError::Failed(format!("failed: {}", shortened(&cause))),
    }
}
