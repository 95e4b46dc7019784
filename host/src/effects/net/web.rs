//! A tool plugin's HTTPS request: with no credential of ours, no redirect, and a bounded answer.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::http::Http;
use crate::base::Cancel;
use crate::contract::web::{Request, Response};

const MAX_BODY_BYTES: usize = 8 << 20;
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
/// The starts of the names of headers that could take a request to another site.
#[rustfmt::skip]
const ROUTING_HEADERS: [&str; 8] = [
    "host", "connection", "upgrade", "content-length", "transfer-encoding", "forwarded",
    "x-forwarded-", "proxy-",
];

/// An HTTPS address's host as a plugin declares it: with a port if that is not 443.
pub fn host_of(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "https")?;
    let port = url.port().map(|port| format!(":{port}"));
    Some(format!("{}{}", url.host_str()?, port.unwrap_or_default()))
}

pub fn fetch(request: Request, limit: Duration, cancel: &Cancel) -> Result<Response> {
    let (began, url) = (Instant::now(), Url::parse(&request.url)?);
    let method = request.method.to_ascii_uppercase();
    ensure!(
        METHODS.contains(&method.as_str()),
        "the method {method} is not supported"
    );
    let mut headers = HeaderMap::new();
    for (name, value) in &request.headers {
        let name = HeaderName::try_from(name).with_context(|| format!("{name:?} is no header"))?;
        let reroutes = (ROUTING_HEADERS.iter()).any(|start| name.as_str().starts_with(start));
        ensure!(!reroutes, "a plugin may not set the header {name}");
        headers.append(name, HeaderValue::try_from(value)?);
    }
    let http = Http::for_address(&url, limit)?;
    let mut outgoing = reqwest::Request::new(method.parse()?, url);
    *outgoing.headers_mut() = headers;
    *outgoing.body_mut() = Some(request.body.into());
    let mut answer = http.send(outgoing, cancel)?;
    let mut body = Vec::new();
    while let Some(chunk) = answer.chunk()? {
        body.extend(chunk);
        ensure!(
            body.len() <= MAX_BODY_BYTES,
            "the response is larger than the limit of {} MiB",
            MAX_BODY_BYTES >> 20
        );
        ensure!(
            began.elapsed() <= limit,
            "the response took longer than tools.\"tool.call\".timeoutMs"
        );
    }
    let as_text = |(name, value): (&HeaderName, &HeaderValue)| {
        (
            name.to_string(),
            String::from_utf8_lossy(value.as_bytes()).into_owned(),
        )
    };
    Ok(Response {
        status: answer.status(),
        headers: answer.headers().iter().map(as_text).collect(),
        body,
    })
}
