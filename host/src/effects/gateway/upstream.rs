//! Connects to an allowed host, through the user's own proxy if they have one.

use std::io;
use std::time::Duration;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;
use url::Url;

use crate::base::hosts::Destination;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct UserProxies {
    matcher: Option<Matcher>,
    /// Every proxy that the user's variables or tool settings name.
    addresses: Vec<Destination>,
}

impl UserProxies {
    /// `variable` looks up `http_proxy` and its kin. The first proxy `in_settings` counts where those
    /// name none.
    pub fn new(variable: impl Fn(&str) -> Option<String>, in_settings: &[Url]) -> Self {
        let either_case = |name: &str| variable(&name.to_uppercase()).or_else(|| variable(name));
        let [all, http, https] = ["all_proxy", "http_proxy", "https_proxy"]
            .map(|name| either_case(name).unwrap_or_default());
        let parse = |text: &&String| {
            Url::parse(&if text.contains("://") {
                (*text).clone()
            } else {
                format!("http://{text}")
            })
            .ok()
        };
        let in_variables = Vec::from_iter([&all, &http, &https].iter().filter_map(parse));
        let all = in_settings
            .first()
            .filter(|_| in_variables.is_empty())
            .map_or(all, Url::to_string);
        let matcher = Matcher::builder()
            .all(all)
            .http(http)
            .https(https)
            .no(either_case("no_proxy").unwrap_or_default());
        Self {
            matcher: Some(matcher.build_lossy()),
            addresses: in_variables
                .iter()
                .chain(in_settings)
                .filter_map(Destination::of_url)
                .collect(),
        }
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = Destination> {
        self.addresses.iter().cloned()
    }

    pub(super) async fn connect(&self, to: &Destination) -> io::Result<TcpStream> {
        let target = Uri::try_from(format!("https://{to}")).map_err(io::Error::other)?;
        let Some(proxy) = self
            .proxy_for(if to.port == 80 { "http" } else { "https" }, to)
            .or_else(|| self.proxy_for("http", to).filter(|_| to.port != 443))
        else {
            return dial(connector(), target).await;
        };
        let address = proxy.uri().clone();
        match (address.scheme_str(), proxy.basic_auth(), proxy.raw_auth()) {
            (Some("http"), None, _) => dial(Tunnel::new(address, connector()), target).await,
            (Some("http"), Some(login), _) => {
                dial(
                    Tunnel::new(address, connector()).with_auth(login.clone()),
                    target,
                )
                .await
            }
            (Some("socks4" | "socks4a"), ..) => {
                dial(SocksV4::new(address, connector()), target).await
            }
            (Some("socks5" | "socks5h"), _, None) => {
                dial(SocksV5::new(address, connector()), target).await
            }
            (Some("socks5" | "socks5h"), _, Some((user, password))) => {
                dial(
                    SocksV5::new(address, connector()).with_auth(user.into(), password.into()),
                    target,
                )
                .await
            }
            _ => Err(io::Error::other(
                "the sandbox cannot use a proxy that is reached over TLS. Set sandbox.network to true",
            )),
        }
    }

    /// Connects to the HTTP proxy for `to`, if there is one, and returns the login for it. Many proxies
    /// open a tunnel only to port 443.
    pub(super) async fn connect_for_plain_http(
        &self,
        to: &Destination,
    ) -> io::Result<Option<(TcpStream, Option<HeaderValue>)>> {
        match self
            .proxy_for("http", to)
            .filter(|proxy| proxy.uri().scheme_str() == Some("http"))
        {
            Some(proxy) => Ok(Some((
                dial(connector(), proxy.uri().clone()).await?,
                proxy.basic_auth().cloned(),
            ))),
            None => Ok(None),
        }
    }

    fn proxy_for(&self, scheme: &str, to: &Destination) -> Option<Intercept> {
        let matcher = self.matcher.as_ref().filter(|_| !to.is_this_machine())?;
        matcher.intercept(&format!("{scheme}://{to}").parse().ok()?)
    }
}

fn connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector
}

async fn dial(
    mut service: impl Service<
        Uri,
        Response = TokioIo<TcpStream>,
        Error: std::error::Error + Send + Sync + 'static,
    >,
    target: Uri,
) -> io::Result<TcpStream> {
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, service.call(target)).await?;
    connected.map(TokioIo::into_inner).map_err(|error| {
        // A program should see the system's own error, such as a refused connection.
        let mut causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        let code = causes.find_map(|it| it.downcast_ref::<io::Error>()?.raw_os_error());
        code.map_or_else(|| io::Error::other(error), io::Error::from_raw_os_error)
    })
}
