//! One request to a registry, or to a place that it points to, and its bounded reply.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::header::{self, HeaderMap, HeaderName};
use reqwest::{Method, Request};
use serde_json::Value;
use url::Url;

use crate::base::Cancel;
use crate::base::escapes::reveal;
use crate::effects::net::http::{Http, HttpError, is_loopback};

const SILENCE: Duration = Duration::from_secs(30);
/// Nothing arrives during an upload, so it gets the time that it would take at this speed.
const SLOWEST_UPLOAD_BYTES_PER_SECOND: usize = 32 << 10;
/// The size limit for tokens and error messages.
pub const MAX_NOTICE_BYTES: u64 = 1 << 20;
const MAX_QUOTED_CHARACTERS: usize = 300;

pub struct RegistryResponse {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl RegistryResponse {
    /// The status, with the registry's message if it gave one.
    pub fn describe(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let message = body["errors"][0]["message"].as_str();
        let message = message.map(|text| format!(" ({})", quote(text)));
        format!(
            "the registry answered HTTP {}{}",
            self.status,
            message.unwrap_or_default()
        )
    }

    pub fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn location(&self, asked: &Url) -> Result<Url> {
        (self.header(header::LOCATION))
            .and_then(|location| asked.join(location).ok())
            .with_context(|| format!("{}, with no usable Location.", self.describe()))
    }
}

/// Refuses an address that `registry` pointed to, unless it is HTTPS or both are this machine.
pub fn check_destination(registry: &Url, url: &Url) -> Result<()> {
    ensure!(
        url.scheme() == "https"
            || (url.scheme() == "http" && is_loopback(url) && is_loopback(registry)),
        "the registry points to {}, which is not HTTPS. Plain HTTP is only for this machine.",
        url.origin().ascii_serialization()
    );
    Ok(())
}

pub fn with_body(method: Method, url: Url, media_type: &str, body: Vec<u8>) -> Result<Request> {
    let mut request = Request::new(method, url);
    (request.headers_mut()).insert(header::CONTENT_TYPE, media_type.parse()?);
    *request.body_mut() = Some(body.into());
    Ok(request)
}

/// Sends one request and returns its reply. `max_bytes` limits the body of a success.
pub fn exchange(request: Request, max_bytes: u64) -> Result<RegistryResponse> {
    let place = request.url().origin().ascii_serialization();
    let unanswered = |error| anyhow::Error::new::<HttpError>(error).context(place.clone());
    let sent = (request.body().and_then(|body| body.as_bytes())).map_or(0, <[u8]>::len);
    let upload = Duration::from_secs((sent / SLOWEST_UPLOAD_BYTES_PER_SECOND) as u64);
    let http = Http::for_address(request.url(), SILENCE + upload)?;
    let cancel = Cancel::default();
    let mut response = http.send(request, &cancel).map_err(unanswered)?;
    let status = response.status();
    let max_bytes = match status {
        200..=299 => max_bytes,
        _ => MAX_NOTICE_BYTES,
    };
    let body = (response.body_within(max_bytes).map_err(unanswered)?).ok_or_else(|| {
        anyhow!("{place} sent more than the {max_bytes} bytes that were expected.")
    })?;
    Ok(RegistryResponse {
        status,
        headers: response.headers().clone(),
        body,
    })
}

/// Cleans and shortens outside text for one line of a message.
pub fn quote(text: &str) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    reveal(&line.chars().take(MAX_QUOTED_CHARACTERS).collect::<String>()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_from_this_machine_to_this_machine() {
        for (registry, destination, is_allowed) in [
            ("https://a.example", "https://b.example", true),
            ("http://localhost:1", "http://127.0.0.1:2", true),
            ("https://a.example", "http://a.example", false),
            ("https://a.example", "http://localhost", false),
            ("http://localhost", "http://localhost.example", false),
            ("http://localhost", "ftp://localhost", false),
        ] {
            let [from, to] = [registry, destination].map(|url| Url::parse(url).unwrap());
            assert_eq!(check_destination(&from, &to).is_ok(), is_allowed, "{to}");
        }
    }
}
