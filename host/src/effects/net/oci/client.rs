//! The requests of the distribution specification, for one name in one registry.

use anyhow::{Context, Result, bail};
use oci_spec::image::{Descriptor, MediaType};
use reqwest::header::{self, HeaderName, HeaderValue};
use reqwest::{Method, Request};
use url::Url;

use super::address::Address;
use super::exchange::{MAX_NOTICE_BYTES, RegistryResponse, check_destination, exchange, with_body};
use super::login::Login;
use crate::effects::net::http::{HttpError, is_loopback};

const MAX_REDIRECTS: usize = 10;
/// A registry calls a manifest unknown unless its type is asked for, which would hide the real fault.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

pub struct RegistryClient<'a> {
    address: &'a Address,
    /// The base URL, which ends in `/v2/NAME/`.
    base: Url,
    /// The scope for which a token is requested.
    scope: String,
    /// The login, once the registry has asked for one.
    login: Option<Login>,
    authorization: Option<HeaderValue>,
}

impl<'a> RegistryClient<'a> {
    /// `actions` is "pull" or "pull,push".
    pub fn connect(address: &'a Address, actions: &str) -> Result<Self> {
        let (host, name) = (address.host(), address.name());
        let base = |scheme| Url::parse(&format!("{scheme}://{host}/v2/{name}/"));
        let plain = base("http")?;
        let is_plain = is_loopback(&plain) && speaks_plain_http(&plain)?;
        Ok(Self {
            address,
            base: if is_plain { plain } else { base("https")? },
            scope: format!("repository:{name}:{actions}"),
            login: None,
            authorization: None,
        })
    }

    /// The manifest, and the digest that the registry gives for it.
    pub fn get_manifest(&mut self, max_bytes: u64) -> Result<(Vec<u8>, Option<String>)> {
        let mut request = Request::new(Method::GET, self.manifest_url()?);
        let accepted = HeaderValue::from_static(MANIFEST_TYPES);
        request.headers_mut().insert(header::ACCEPT, accepted);
        let reply = self.send(request, max_bytes)?;
        let digest = reply.header(HeaderName::from_static("docker-content-digest"));
        let digest = digest.map(str::to_owned);
        Ok((reply.body, digest))
    }

    pub fn get_blob(&mut self, blob: &Descriptor) -> Result<Vec<u8>> {
        let url = self.base.join(&format!("blobs/{}", blob.digest()))?;
        Ok(self.send(Request::new(Method::GET, url), blob.size())?.body)
    }

    pub fn put_blob(&mut self, digest: &str, bytes: &[u8]) -> Result<()> {
        let uploads = self.base.join("blobs/uploads/")?;
        let mut start = Request::new(Method::POST, uploads.clone());
        start.headers_mut().insert(header::CONTENT_LENGTH, 0.into());
        let mut url = self.send(start, MAX_NOTICE_BYTES)?.location(&uploads)?;
        (url.query_pairs_mut()).append_pair("digest", digest);
        self.put(url, "application/octet-stream", bytes)
    }

    pub fn put_manifest(&mut self, bytes: &[u8]) -> Result<()> {
        self.put(
            self.manifest_url()?,
            MediaType::ImageManifest.as_ref(),
            bytes,
        )
    }

    fn manifest_url(&self) -> Result<Url> {
        Ok((self.base).join(&format!("manifests/{}", self.address.version()))?)
    }

    fn put(&mut self, url: Url, media_type: &str, bytes: &[u8]) -> Result<()> {
        let request = with_body(Method::PUT, url, media_type, bytes.to_vec())?;
        self.send(request, MAX_NOTICE_BYTES).map(drop)
    }

    /// Logs in when the registry asks, and follows it elsewhere without the login.
    fn send(&mut self, mut request: Request, max_bytes: u64) -> Result<RegistryResponse> {
        let mut has_logged_in = false;
        for _ in 0..=MAX_REDIRECTS {
            let url = request.url().clone();
            check_destination(&self.base, &url)?;
            let is_registry = url.origin() == self.base.origin();
            let mut attempt = request.try_clone().context("cannot repeat the request")?;
            if is_registry && let Some(value) = self.authorization.clone() {
                attempt.headers_mut().insert(header::AUTHORIZATION, value);
            }
            let reply = exchange(attempt, max_bytes)?;
            match reply.status {
                200..=299 => return Ok(reply),
                301 | 302 | 303 | 307 | 308 => *request.url_mut() = reply.location(&url)?,
                401 if is_registry && !has_logged_in => {
                    let login =
                        (self.login).get_or_insert_with(|| Login::find(self.address.host()));
                    let challenge = reply.header(header::WWW_AUTHENTICATE).unwrap_or_default();
                    self.authorization = Some(login.answer(challenge, &self.base, &self.scope)?);
                    has_logged_in = true;
                }
                401 | 403 if is_registry && let Some(login) = &self.login => {
                    return Err(login.refusal(&reply.describe()));
                }
                404 => bail!("{}. Check the name and the tag.", reply.describe()),
                _ => bail!("{}.", reply.describe()),
            }
        }
        bail!("the registry redirects more than {MAX_REDIRECTS} times.")
    }
}

/// A server that wants TLS answers a plain request with 400, or hangs up.
fn speaks_plain_http(base: &Url) -> Result<bool> {
    let probe = Request::new(Method::GET, base.join("/v2/")?);
    match exchange(probe, MAX_NOTICE_BYTES) {
        Ok(reply) => Ok(reply.status != 400),
        Err(error) if matches!(error.downcast_ref(), Some(HttpError::Failed(_))) => Ok(false),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_on_another_machine_is_asked_over_https() {
        let address = "oci://registry.example:80/team/plugin:1".parse().unwrap();
        let url = RegistryClient::connect(&address, "pull")
            .unwrap()
            .manifest_url();
        assert_eq!(
            url.unwrap().as_str(),
            "https://registry.example:80/v2/team/plugin/manifests/1"
        );
    }
}
