//! Explains why a server failed, as the rest of a sentence about it.

use std::error::Error;

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::program::Program;
use crate::effects::net::http;

/// An error may quote a whole page of HTML.
const MAX_CAUSE_BYTES: usize = 300;
const LOGIN: &str = "asks for a login. Give it a token in its `headers`; OAuth is not supported.";

pub async fn of_greeting(error: ClientInitializeError, program: Option<&Program>) -> String {
    match error {
        error if error.is_authorization_required() => LOGIN.to_owned(),
        ClientInitializeError::TransportError { error, .. } => broken(&error, program).await,
        ClientInitializeError::ConnectionClosed(_) => broken(&error, program).await,
        error => describe(&error),
    }
}

pub async fn of_request(error: ServiceError, program: Option<&Program>) -> String {
    match error {
        error if error.auth_challenge().is_some() => LOGIN.to_owned(),
        ServiceError::TransportSend(_) | ServiceError::TransportClosed => {
            broken(&error, program).await
        }
        error => describe(&error),
    }
}

/// A program's last output explains more than a closed pipe does.
async fn broken(error: &(dyn Error + Send + Sync + 'static), program: Option<&Program>) -> String {
    let ending = match program {
        Some(program) => program.exit_message().await,
        None => None,
    };
    ending.unwrap_or_else(|| describe(error))
}

fn describe(error: &(dyn Error + 'static)) -> String {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    // `rmcp` ends the chain at reqwest's error, which names no cause but the address, and that may
    // hold a token.
    let below = causes.find_map(|cause| match cause.downcast_ref()? {
        StreamableHttpError::<reqwest::Error>::Client(client) => client.source(),
        _ => None,
    });
    let cause = http::failed(below.unwrap_or(error)).to_string();
    if cause.contains("HTTP 401") {
        return LOGIN.to_owned();
    }
    format!(
        "failed: {}",
        &cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)]
    )
}
