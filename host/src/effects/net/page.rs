//! Fetches a web page as Markdown.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use url::Url;

use super::http::Http;
use crate::base::{Cancel, decoding};

const MAX_BYTES: usize = 4 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// The converter recurses, so a deeper page could overflow the stack.
const MAX_DEPTH: usize = 500;
const SKIPPED: [&str; 8] = [
    "head", "script", "style", "noscript", "template", "svg", "nav", "iframe",
];
/// Elements that need no end tag.
#[rustfmt::skip]
const UNCLOSED: &[&str] = &[
    "a", "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta", "option", "p",
    "source", "td", "th", "tr", "track", "wbr",
];

/// With a `proxy`, every request goes through it, also after a redirect. `may_follow` judges each redirect.
pub fn fetch(
    url: &str,
    proxy: Option<SocketAddr>,
    may_follow: impl Fn(&Url) -> bool + Send + Sync + 'static,
    cancel: &Cancel,
) -> Result<String> {
    let parsed = Url::parse(url)
        .ok()
        .filter(|it| ["http", "https"].contains(&it.scheme()));
    let (began, url) = (
        Instant::now(),
        parsed.context("the address must begin with http:// or https://")?,
    );
    let http = Http::for_page(proxy, may_follow, TIME_LIMIT)?;
    let mut response = http.get(url, cancel)?;
    let (status, kind) = (
        response.status(),
        response
            .headers()
            .get("content-type")
            .and_then(|it| it.to_str().ok()),
    );
    let is_html = kind.is_some_and(|kind| kind.contains("html"));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk()? {
        body.extend(chunk);
        ensure!(
            body.len() <= MAX_BYTES,
            "the page is over the limit of {} MiB",
            MAX_BYTES >> 20
        );
        ensure!(
            began.elapsed() <= TIME_LIMIT,
            "the page took over a minute to arrive"
        );
    }
    let mut text = decoding::decode(&body).context("it is not text. Download it with a command")?;
    let opening = text
        .trim_start()
        .get(..14)
        .unwrap_or_default()
        .to_ascii_lowercase();
    if is_html || opening.starts_with("<!doctype html") || opening.starts_with("<html") {
        ensure!(
            depth(&text) <= MAX_DEPTH,
            "the page is nested too deeply to be read"
        );
        text = htmd::HtmlToMarkdown::builder()
            .skip_tags(SKIPPED.into())
            .build()
            .convert(&text)?;
    }
    Ok(if (200..300).contains(&status) {
        text
    } else {
        format!("HTTP {status}\n\n{text}")
    })
}

/// An end tag that fits nothing closes nothing, so the estimate errs on the deep side.
fn depth(html: &str) -> usize {
    let (mut open, mut deepest) = (Vec::<&str>::new(), 0);
    for tag in html.split('<').skip(1) {
        let name = tag
            .trim_start_matches('/')
            .split(|it: char| it.is_whitespace() || "/>".contains(it))
            .next()
            .unwrap_or_default();
        let is_drawing = ["path", "circle", "rect", "line", "polygon", "use", "stop"]
            .contains(&name)
            && tag.contains("/>");
        if tag.starts_with('/') {
            open.truncate(
                open.iter()
                    .rposition(|it| *it == name)
                    .unwrap_or(open.len()),
            );
        } else if name.starts_with(|it: char| it.is_ascii_alphabetic())
            && !UNCLOSED.contains(&name)
            && !is_drawing
        {
            open.push(name);
        }
        deepest = deepest.max(open.len());
        if deepest > MAX_DEPTH {
            break;
        }
    }
    deepest
}
