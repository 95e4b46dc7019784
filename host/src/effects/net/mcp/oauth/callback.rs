//! Receives the browser's return from an authorization server, on loopback.

use std::convert::Infallible;
use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use url::Url;

const PAGE: &str =
    "brass-agent has the answer. You can close this page, and return to the terminal.";

pub(super) struct Callback {
    pub address: Url,
    listener: TcpListener,
    sender: UnboundedSender<Url>,
    returns: UnboundedReceiver<Url>,
}

/// Takes the address at which a browser on another machine ended.
pub struct PastedAddress {
    state: Option<String>,
    sender: UnboundedSender<Url>,
}

impl Callback {
    pub async fn listen(port: Option<u16>) -> Result<Self> {
        let number = port.unwrap_or(0);
        let listener =
            (TcpListener::bind((Ipv4Addr::LOCALHOST, number)).await).with_context(|| {
                format!("cannot listen on port {number}. Free it, or change oauth.callbackPort")
            })?;
        // A fixed port belongs to a client that was registered by hand, as other agents spell it.
        let host = port.map_or("127.0.0.1", |_| "localhost");
        let address = format!("http://{host}:{}/callback", listener.local_addr()?.port());
        let (sender, returns) = mpsc::unbounded_channel();
        Ok(Self {
            address: Url::parse(&address)?,
            listener,
            sender,
            returns,
        })
    }

    /// `page` is the authorization page, whose `state` a return must repeat.
    pub fn for_pasting(&self, page: &Url) -> PastedAddress {
        PastedAddress {
            state: parameter(page, "state"),
            sender: self.sender.clone(),
        }
    }

    /// Waits for the return from `page`. Any other request is refused, and ends nothing.
    pub async fn wait(mut self, page: &Url) -> Result<Url> {
        loop {
            let (stream, _) = tokio::select! {
                Some(address) = self.returns.recv() => return Ok(address),
                accepted = self.listener.accept() => accepted?,
            };
            let (base, inlet) = (self.address.clone(), self.for_pasting(page));
            tokio::spawn(async move {
                let seen = std::sync::OnceLock::new();
                let service = service_fn(|request: Request<_>| {
                    let address = base.join(&request.uri().to_string()).ok();
                    let mut response = Response::new(String::new());
                    match address.filter(|it| inlet.fits(it)) {
                        Some(address) => {
                            let _ = seen.set(address);
                            *response.body_mut() = PAGE.to_owned();
                        }
                        None => *response.status_mut() = StatusCode::NOT_FOUND,
                    }
                    async { Ok::<_, Infallible>(response) }
                });
                let mut server = http1::Builder::new();
                let _ = (server
                    .keep_alive(false)
                    .serve_connection(TokioIo::new(stream), service))
                .await;
                // The login may end the process, so the browser gets its page first.
                seen.into_inner().map(|address| inlet.sender.send(address))
            });
        }
    }
}

impl PastedAddress {
    /// Returns false if `text` is no return of this login.
    pub fn offer(&self, text: &str) -> bool {
        let address = Url::parse(text.trim()).ok().filter(|it| self.fits(it));
        address.is_some_and(|address| self.sender.send(address).is_ok())
    }

    fn fits(&self, address: &Url) -> bool {
        let is_answer = parameter(address, "code")
            .or(parameter(address, "error"))
            .is_some();
        is_answer && parameter(address, "state") == self.state
    }
}

pub(super) fn parameter(address: &Url, name: &str) -> Option<String> {
    let (_, value) = address.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned())
}
