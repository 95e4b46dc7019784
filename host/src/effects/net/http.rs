//! The HTTP client. Calls block, and end on silence or when they are cancelled.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, Request, redirect};
use rustls::CertificateError;
use tokio::task::JoinHandle;
use url::{Host, Url};

use crate::base::{Cancel, lock};
use crate::effects::runtime::BackgroundRuntime;

/// Routers forget a quiet connection without telling either end.
const LONGEST_IDLE: Duration = Duration::from_mins(1);
/// How long the end of the last response may hold up the next request.
const LONGEST_DRAIN: Duration = Duration::from_millis(50);

pub struct Http {
    client: Client,
    runtime: BackgroundRuntime,
    silence: Duration,
    /// The task that reads the end of the last response, after which its connection can serve again.
    draining: Mutex<Option<JoinHandle<()>>>,
    may_hold_connection: AtomicBool,
}

pub struct Response<'a> {
    http: &'a Http,
    cancel: &'a Cancel,
    inner: reqwest::Response,
}

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("interrupted")]
    Interrupted,
    #[error("nothing arrived for {}", humantime::format_duration(*.0))]
    Silent(Duration),
    #[error("{0}")]
    Certificate(String),
    #[error("{0}")]
    Failed(String),
}

impl Http {
    /// A client for requests that carry a key. It follows no redirect, since the key would go along.
    pub fn for_address(address: &Url, silence: Duration) -> Result<Self, HttpError> {
        Self::with_redirects(address, redirect::Policy::none(), silence)
    }

    /// Like [`Self::for_address`], but it follows a redirect that keeps the request and the origin.
    pub(super) fn within_origin(address: &Url) -> Result<Self, HttpError> {
        let first = address.clone();
        let policy = redirect::Policy::custom(move |attempt| {
            let (next, status) = (attempt.url(), attempt.status().as_u16());
            if next.origin() == first.origin() && matches!(status, 307 | 308) {
                return redirect::Policy::default().redirect(attempt);
            }
            // The path that the user gave may hold a token, so it is not repeated.
            let place = match next.path().trim_end_matches('/') {
                path if path == first.path().trim_end_matches('/') => "/…",
                _ => next.path(),
            };
            let origin = next.origin().ascii_serialization();
            let error = format!(
                "it redirects to {origin}{place} (HTTP {status}). If that is right, put it in `url`."
            );
            attempt.error(error)
        });
        Self::with_redirects(address, policy, Duration::MAX)
    }

    fn with_redirects(
        address: &Url,
        policy: redirect::Policy,
        silence: Duration,
    ) -> Result<Self, HttpError> {
        let proxy_needs_tls = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
            .iter()
            .any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https:")));
        Self::new(silence, |builder| {
            let mut builder = (builder.redirect(policy))
                .pool_max_idle_per_host(1)
                .pool_idle_timeout(LONGEST_IDLE);
            // A proxy would resolve `localhost` to itself.
            if is_loopback(address) {
                builder = builder.no_proxy();
            }
            // Reading the system's certificates takes longer than the rest of a small run.
            if address.scheme() == "https" || proxy_needs_tls {
                builder
            } else {
                builder.tls_certs_only([])
            }
        })
    }

    /// A client for web pages. Without a `proxy` of ours it uses the user's.
    pub fn for_page(
        proxy: Option<SocketAddr>,
        may_follow: impl Fn(&Url) -> bool + Send + Sync + 'static,
        silence: Duration,
    ) -> Result<Self, HttpError> {
        let policy = redirect::Policy::custom(move |attempt| {
            if may_follow(attempt.url()) {
                redirect::Policy::default().redirect(attempt)
            } else {
                attempt.stop()
            }
        });
        let proxy = proxy
            .map(|address| reqwest::Proxy::all(format!("http://{address}")))
            .transpose()
            .map_err(|error| failed(&error))?;
        Self::new(silence, |builder| {
            proxy
                .into_iter()
                .fold(builder.redirect(policy), reqwest::ClientBuilder::proxy)
        })
    }

    /// A client for public files, which stays on HTTPS through redirects.
    pub fn for_download() -> Result<Self, HttpError> {
        Self::new(Duration::from_mins(1), |builder| builder.https_only(true))
    }

    fn new(
        silence: Duration,
        adjust: impl FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder,
    ) -> Result<Self, HttpError> {
        // An error here only means that the provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds wherever Rust does"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = BackgroundRuntime::start().map_err(|error| failed(&error))?;
        let builder = Client::builder()
            .user_agent(concat!("brass-agent/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(30))
            // Only `post` retries on a kept connection that has closed.
            .pool_max_idle_per_host(0);
        let client = adjust(builder).build().map_err(|error| failed(&error))?;
        Ok(Self {
            client,
            runtime,
            silence,
            draining: Mutex::default(),
            may_hold_connection: AtomicBool::new(false),
        })
    }

    /// Uses the connection of the last call, or a new one if the server has closed that.
    pub fn post<'a>(
        &'a self,
        url: Url,
        headers: HeaderMap,
        body: Vec<u8>,
        cancel: &'a Cancel,
    ) -> Result<Response<'a>, HttpError> {
        let may_reuse = self.may_hold_connection.swap(false, Ordering::Relaxed);
        let inner = self.wait(cancel, async {
            let request = self.client.post(url).headers(headers).body(body);
            if may_reuse && let Some(first) = request.try_clone() {
                let draining = lock(&self.draining).take();
                if let Some(mut draining) = draining {
                    let _ = tokio::time::timeout(LONGEST_DRAIN, &mut draining).await;
                    draining.abort();
                }
                match first.send().await {
                    Err(error) if !error.is_connect() => {}
                    settled => return settled,
                }
            }
            request.send().await
        })?;
        self.may_hold_connection.store(true, Ordering::Relaxed);
        Ok(Response {
            http: self,
            cancel,
            inner,
        })
    }

    /// The client, for a library that sends its own requests on its own runtime.
    pub(super) fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn get<'a>(&'a self, url: Url, cancel: &'a Cancel) -> Result<Response<'a>, HttpError> {
        self.send(Request::new(Method::GET, url), cancel)
    }

    /// Unlike [`Self::post`], it never sends twice.
    pub fn send<'a>(
        &'a self,
        request: Request,
        cancel: &'a Cancel,
    ) -> Result<Response<'a>, HttpError> {
        let inner = self.wait(cancel, async { self.client.execute(request).await })?;
        Ok(Response {
            http: self,
            cancel,
            inner,
        })
    }

    fn wait<T>(
        &self,
        cancel: &Cancel,
        work: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, HttpError> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = cancelled(cancel) => Err(HttpError::Interrupted),
                done = tokio::time::timeout(self.silence, work) => match done {
                    Ok(result) => result.map_err(|error| failed(&error.without_url())),
                    Err(_) => Err(HttpError::Silent(self.silence)),
                },
            }
        })
    }
}

impl Response<'_> {
    pub fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    /// Keeps a response of which only the closing bytes are unread. Dropping it would close the
    /// connection.
    pub fn keep_connection(self) {
        let mut response = self.inner;
        let drain = async move { while let Ok(Some(_)) = response.chunk().await {} };
        *lock(&self.http.draining) = Some(self.http.runtime.spawn(drain));
    }

    /// The whole body; `None` as soon as it passes `max_bytes`.
    pub fn body_within(&mut self, max_bytes: u64) -> Result<Option<Vec<u8>>, HttpError> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk()? {
            body.extend(chunk);
            if body.len() as u64 > max_bytes {
                return Ok(None);
            }
        }
        Ok(Some(body))
    }

    /// The next bytes of the body; `None` at its end.
    pub fn chunk(&mut self) -> Result<Option<Vec<u8>>, HttpError> {
        Ok(self
            .http
            .wait(self.cancel, self.inner.chunk())?
            .map(Vec::from))
    }
}

pub(super) async fn cancelled(cancel: &Cancel) {
    while !cancel.is_set() {
        tokio::time::sleep(Cancel::POLL_INTERVAL).await;
    }
}

/// Reports the innermost cause, which says what happened.
pub(super) fn failed(error: &(dyn Error + 'static)) -> HttpError {
    let cause = std::iter::successors(Some(error), |&error| cause_of(error))
        .last()
        .unwrap_or(error);
    let Some(rustls::Error::InvalidCertificate(fault)) = cause.downcast_ref() else {
        return HttpError::Failed(cause.to_string());
    };
    HttpError::Certificate(match fault {
        CertificateError::Other(other)
            if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
        {
            "the server presents the certificate of an authority (CA:TRUE) as its own. Make it \
             again with `openssl req -x509 … -addext basicConstraints=critical,CA:FALSE`, and \
             name that file in SSL_CERT_FILE."
                .to_owned()
        }
        CertificateError::UnknownIssuer => {
            "the server's certificate is signed by nobody whom this machine trusts. Name it, or \
             its authority's, in SSL_CERT_FILE."
                .to_owned()
        }
        _ => cause.to_string(),
    })
}

/// `io::Error::source` skips the error that it wraps, which is where a TLS error lies.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<std::io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let address: std::net::IpAddr = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        Some(Host::Domain(name)) => {
            return name.trim_end_matches('.').rsplit('.').next() == Some("localhost");
        }
        None => return false,
    };
    address.is_loopback() || address.is_unspecified()
}
