//! Streamable HTTP whose responses are repaired as a program's are. `rmcp`'s own client parses a body
//! before anyone else sees it, so it serves only the handshake and the messages without a result.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt, future};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, RequestId, ServerJsonRpcMessage};
use rmcp::transport::common::http_header::{
    EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE,
};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, SseError, StreamableHttpClient, StreamableHttpError,
    StreamableHttpPostResponse as Posted,
};
use sse_stream::{Sse, SseStream};

use super::repair::{self, MAX_MESSAGE_BYTES};

type Headers = HashMap<HeaderName, HeaderValue>;
type Failure = StreamableHttpError<reqwest::Error>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

#[derive(Clone)]
pub struct RepairingClient(pub reqwest::Client);

impl StreamableHttpClient for RepairingClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Failure> {
        let Some(id) = id_of_plain_request(&message) else {
            return (self.0.post_message(uri, message, session, token, headers)).await;
        };
        let mut request = (self.0.post(&*uri))
            .header(
                ACCEPT,
                format!("{EVENT_STREAM_MIME_TYPE}, {JSON_MIME_TYPE}"),
            )
            .header(CONTENT_TYPE, JSON_MIME_TYPE)
            .headers(headers.into_iter().collect())
            .body(serde_json::to_vec(&message)?);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        let response = request.send().await?;
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let new_session = header(HEADER_SESSION_ID);
        let kind = header(CONTENT_TYPE.as_str()).unwrap_or_default();
        match (response.status(), header(WWW_AUTHENTICATE.as_str())) {
            (StatusCode::UNAUTHORIZED, challenge) => Err(Failure::AuthRequired(
                AuthRequiredError::new(challenge.unwrap_or_default()),
            )),
            (StatusCode::FORBIDDEN, Some(challenge)) => Err(Failure::InsufficientScope(
                InsufficientScopeError::new(challenge, None),
            )),
            (StatusCode::NOT_FOUND, _) if session.is_some() => Err(Failure::SessionExpired),
            (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => Ok(Posted::Accepted),
            (StatusCode::OK, _) if kind.to_lowercase().starts_with(EVENT_STREAM_MIME_TYPE) => {
                Ok(Posted::Sse(events(response, id), new_session))
            }
            _ => Ok(Posted::Json(answer(response, id).await?, new_session)),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, Failure> {
        let events = self.0.get_stream(uri, session, last_event, token, headers);
        Ok(events.await?.map_ok(repaired).boxed())
    }
}

fn id_of_plain_request(message: &ClientJsonRpcMessage) -> Option<RequestId> {
    let ClientJsonRpcMessage::Request(request) = message else {
        return None;
    };
    match request.request {
        ClientRequest::DiscoverRequest(_)
        | ClientRequest::InitializeRequest(_)
        | ClientRequest::SubscriptionsListenRequest(_) => None,
        _ => Some(request.id.clone()),
    }
}

async fn answer(mut response: Response, id: RequestId) -> Result<ServerJsonRpcMessage, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > MAX_MESSAGE_BYTES {
            return Ok(repair::error(id, &repair::too_large()));
        }
    }
    let (status, text) = (response.status(), String::from_utf8_lossy(&body));
    match serde_json::from_str(&repair::message(&text)) {
        // An error from a server's middleware cannot name the request.
        Ok(ServerJsonRpcMessage::Error(it)) => Ok(ServerJsonRpcMessage::error(it.error, Some(id))),
        _ if !status.is_success() => Err(Failure::UnexpectedServerResponse(
            format!("HTTP {status}: {text}").into(),
        )),
        Ok(message) => Ok(message),
        Err(_) => Ok(repair::error(id, repair::UNREADABLE)),
    }
}

/// A stream that passes the limit ends with an error for the request.
fn events(response: Response, id: RequestId) -> Events {
    let total = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&total);
    let bytes = response.bytes_stream().take_while(move |chunk| {
        let size = chunk.as_ref().map_or(0, |chunk| chunk.len());
        future::ready(counted.fetch_add(size, Ordering::Relaxed) + size <= MAX_MESSAGE_BYTES)
    });
    let refusal = stream::once(async move {
        let error = serde_json::to_string(&repair::error(id, &repair::too_large())).ok()?;
        (total.load(Ordering::Relaxed) > MAX_MESSAGE_BYTES).then(|| Ok(Sse::default().data(error)))
    });
    (SseStream::from_bytes_stream(bytes).map_ok(repaired))
        .chain(refusal.filter_map(future::ready))
        .boxed()
}

fn repaired(event: Sse) -> Sse {
    let data = event.data.as_deref().map(repair::message);
    Sse { data, ..event }
}
