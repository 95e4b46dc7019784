//! Turns what a provider asks for into a request that stays under the configured address.

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::failure;
use crate::config::ModelSettings;
use crate::contract::provider::{Auth, Failure, FailureKind};

/// Headers that could send a request elsewhere, or have the reply come in a form that hides the key.
const RESERVED_HEADERS: &[&str] = &[
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "te",
    "range",
    "accept-encoding",
    "proxy-authorization",
    "forwarded",
    "x-forwarded-host",
];

pub fn url(settings: &ModelSettings, path: &str) -> Result<Url, Failure> {
    let base = settings
        .address
        .as_ref()
        .ok_or_else(|| refused("the plugin declared no address, and none is configured"))?;
    if settings.is_endpoint {
        return Ok(base.clone());
    }
    under(base, path)
        .ok_or_else(|| refused(&format!("the plugin's path \"{path}\" leaves the base URL")))
}

fn under(base: &Url, path: &str) -> Option<Url> {
    let (path, query) = path
        .split_once('?')
        .map_or((path, None), |(path, query)| (path, Some(query)));
    // A server may decode these escapes before it resolves the path.
    let decoded = path
        .to_ascii_lowercase()
        .replace("%2e", ".")
        .replace("%2f", "/")
        .replace("%5c", "/")
        .replace('\\', "/");
    let climbs = decoded.split(['/', ';']).any(|part| part == "..");
    if !path.starts_with('/')
        || decoded.starts_with("//")
        || climbs
        || path.contains(char::is_control)
    {
        return None;
    }
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    let queries: Vec<_> = base.query().into_iter().chain(query).collect();
    url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
    Some(url)
}

pub fn headers(
    settings: &ModelSettings,
    auth: &Auth,
    asked: &[(String, String)],
) -> Result<HeaderMap, Failure> {
    let name = |name: &str| {
        HeaderName::try_from(name)
            .ok()
            .filter(|name| !RESERVED_HEADERS.contains(&name.as_str()))
            .ok_or_else(|| refused(&format!("the plugin may not set the header \"{name}\"")))
    };
    let mut headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    for (key, value) in asked {
        let value = HeaderValue::try_from(value)
            .map_err(|_| refused(&format!("the plugin's header \"{key}\" is malformed")))?;
        headers
            .try_insert(name(key)?, value)
            .map_err(|_| refused("the plugin sets too many headers"))?;
    }
    for (key, value) in &settings.headers {
        let setting = format!("llm.providers.{}.headers", settings.provider);
        let unfit = || refused(&format!("\"{key}\" in {setting} is malformed or reserved"));
        let name = name(key).map_err(|_| unfit())?;
        let value = HeaderValue::try_from(value).map_err(|_| unfit())?;
        headers.try_insert(name, value).map_err(|_| unfit())?;
    }
    let auth = if settings.has_bearer_token() {
        &Auth::Bearer
    } else {
        auth
    };
    let (header, value) = match (auth, &settings.key) {
        (Auth::Bearer, Some(key)) => (AUTHORIZATION, format!("Bearer {key}")),
        (Auth::Header(header), Some(key)) => (name(header)?, key.clone()),
        (Auth::None, _) | (_, None) => return Ok(headers),
    };
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        failure(
            FailureKind::Auth,
            "the key holds a line break or control character.",
        )
    })?;
    value.set_sensitive(true);
    headers
        .try_insert(header, value)
        .map_err(|_| refused("the plugin sets too many headers"))?;
    Ok(headers)
}

fn refused(why: &str) -> Failure {
    failure(FailureKind::BadRequest, format!("nothing was sent: {why}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_appended_and_cannot_leave() {
        let base = Url::parse("http://127.0.0.1:1/v1/?api-version=2").unwrap();
        let joined = under(&base, "/models/m:stream?alt=sse").unwrap();
        assert_eq!(
            joined.as_str(),
            "http://127.0.0.1:1/v1/models/m:stream?api-version=2&alt=sse"
        );
        for path in [
            "/../admin",
            "/a/%2E%2e/%2e./b",
            "/a\\..\\..\\b",
            "/..%2fb",
            "/.\t./b",
            "//127.0.0.1:2/",
            "@127.0.0.1:2/",
            "http://127.0.0.1:2/",
        ] {
            assert_eq!(under(&base, path), None, "{path}");
        }
    }
}
