//! One attempt: send what the provider built, and feed it the reply as it arrives.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use super::scrub::Scrubber;
use super::{Model, Provider, Streaming, failure, request};
use crate::base::Cancel;
use crate::contract::chat::{Conversation, Reply};
use crate::contract::provider::{Failure, FailureKind, Settings};
use crate::effects::net::http::{Http, HttpError, Response};

const MAX_REPLY_BYTES: usize = 64 << 20;

impl Model {
    pub(super) fn attempt(
        &mut self,
        settings: &Settings,
        conversation: &Conversation,
        cancel: &Cancel,
        watch: &mut dyn FnMut(Streaming),
    ) -> Result<Reply, Failure> {
        let Some(built) = self.provider.start(settings, conversation)? else {
            return self.provider.finish();
        };
        let url = request::url(&self.settings, &built.path)?;
        let headers = request::headers(
            &self.settings,
            built.auth.as_ref().unwrap_or(&self.auth),
            &built.headers,
        )?;
        let http = match &mut self.http {
            Some(http) => http,
            empty => empty.insert(Http::for_address(&url, self.settings.silence)?),
        };
        let mut response = http.post(url, headers, built.body, cancel)?;
        let mut scrubber = Scrubber::new(self.settings.key.as_deref());

        let status = response.status();
        let shown = |value: &[u8]| String::from_utf8_lossy(&scrubber.whole(value)).into_owned();
        if (300..400).contains(&status) {
            let target = response
                .headers()
                .get("location")
                .map_or_else(|| "another address".to_owned(), |to| shown(to.as_bytes()));
            let message = format!(
                "the server redirects to {target} (HTTP {status}), and the key is never sent on."
            );
            return Err(failure(FailureKind::BadResponse, message));
        }
        let head: Vec<_> = response
            .headers()
            .iter()
            .map(|(name, value)| (shown(name.as_ref()), shown(value.as_bytes())))
            .collect();
        self.provider.head(status, &head)?;
        let decoded = decode(&mut *self.provider, &mut response, &mut scrubber, watch);
        let decoded = decoded.map_err(|failure| follow_server_advice(failure, response.headers()));
        if decoded.is_ok() {
            response.keep_connection();
        }
        decoded
    }
}

fn decode(
    provider: &mut dyn Provider,
    response: &mut Response,
    scrubber: &mut Scrubber,
    watch: &mut dyn FnMut(Streaming),
) -> Result<Reply, Failure> {
    let mut received = 0;
    loop {
        let chunk = response.chunk()?;
        received += chunk.as_ref().map_or(0, Vec::len);
        if received > MAX_REPLY_BYTES {
            let message = format!(
                "the reply is larger than the limit of {} MiB.",
                MAX_REPLY_BYTES >> 20
            );
            return Err(failure(FailureKind::BadResponse, message));
        }
        let bytes = match &chunk {
            Some(chunk) => scrubber.push(chunk),
            None => scrubber.finish(),
        };
        let delta = provider.feed(&bytes)?;
        if !delta.reasoning.is_empty() {
            watch(Streaming::Reasoning(&delta.reasoning));
        }
        if !delta.text.is_empty() {
            watch(Streaming::Text(&delta.text));
        }
        if delta.done || chunk.is_none() {
            return provider.finish();
        }
    }
}

fn follow_server_advice(mut failure: Failure, headers: &HeaderMap) -> Failure {
    let header = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .map(str::trim)
    };
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until = |date| {
        Some(
            httpdate::parse_http_date(date)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    let asked = (header("retry-after-ms")
        .and_then(seconds)
        .map(|wait| wait / 1000))
    .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))));
    failure.retry_after_ms = asked
        .map(|wait| wait.as_millis().try_into().unwrap_or(u32::MAX))
        .or(failure.retry_after_ms);
    failure.kind = match (header("x-should-retry"), failure.kind) {
        (Some("true"), FailureKind::BadRequest | FailureKind::BadResponse) => {
            FailureKind::Unavailable
        }
        (Some("false"), FailureKind::RateLimited | FailureKind::Unavailable) => {
            FailureKind::BadResponse
        }
        (_, kind) => kind,
    };
    failure
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        let kind = match error {
            HttpError::Certificate(_) => FailureKind::BadResponse,
            _ => FailureKind::Unavailable,
        };
        failure(kind, format!("the connection failed: {error}"))
    }
}
