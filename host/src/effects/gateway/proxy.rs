//! An HTTP proxy for one command. It judges each request by its host, and never looks into a tunnel.

use std::io;
use std::sync::Arc;

use http_body_util::Either;
use hyper::body::Incoming;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::CommandGateway;
use crate::base::hosts::Destination;

type Reply = Response<Either<Incoming, String>>;

pub(super) async fn serve(
    gateway: Arc<CommandGateway>,
    listener: std::net::TcpListener,
) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        // This fails for a client that has already gone, which must not end the proxy.
        let _ = stream.set_nodelay(true);
        let shared = Arc::clone(&gateway);
        let service = service_fn(move |request| answer(Arc::clone(&shared), request));
        let server = hyper::server::conn::http1::Builder::new();
        gateway.spawn(
            server
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades(),
        )?;
    }
}

async fn answer(gateway: Arc<CommandGateway>, request: Request<Incoming>) -> io::Result<Reply> {
    let (uri, is_tunnel) = (request.uri(), request.method() == Method::CONNECT);
    let port = uri.port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
    let named = uri
        .host()
        .filter(|_| is_tunnel || uri.scheme_str() == Some("http"));
    let Some(to) = named.and_then(|host| Destination::new(host, port)) else {
        return Ok(plain(
            StatusCode::BAD_REQUEST,
            "The request names no HTTP host.\n".to_owned(),
        ));
    };
    let (judge, asked) = (Arc::clone(&gateway), to.clone());
    if !tokio::task::spawn_blocking(move || judge.admits(&asked)).await? {
        let text = format!(
            "The sandbox does not allow {}. See sandbox.allowedHosts.\n",
            to.host
        );
        return Ok(plain(StatusCode::FORBIDDEN, text));
    }
    let passed_on = if is_tunnel {
        tunnel(&gateway, request, &to).await
    } else {
        forward(&gateway, request, &to).await
    };
    Ok(passed_on.unwrap_or_else(|error| {
        plain(
            StatusCode::BAD_GATEWAY,
            format!("Cannot reach {to}: {error}\n"),
        )
    }))
}

async fn tunnel(
    gateway: &CommandGateway,
    request: Request<Incoming>,
    to: &Destination,
) -> io::Result<Reply> {
    let mut far = gateway.rules().proxies.connect(to).await?;
    gateway.spawn(async move {
        let near = hyper::upgrade::on(request)
            .await
            .map_err(io::Error::other)?;
        tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await
    })?;
    Ok(plain(StatusCode::OK, String::new()))
}

async fn forward(
    gateway: &CommandGateway,
    mut request: Request<Incoming>,
    to: &Destination,
) -> io::Result<Reply> {
    // The next server goes by these, so they must name the host that was judged.
    let authority = to.to_string();
    let authority = authority.strip_suffix(":80").unwrap_or(&authority);
    let path = request
        .uri()
        .path_and_query()
        .map_or("/", |it| it.as_str())
        .to_owned();
    let headers = request.headers_mut();
    headers.insert(
        HOST,
        HeaderValue::from_str(authority).map_err(io::Error::other)?,
    );
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    let proxies = &gateway.rules().proxies;
    let (stream, target) = match proxies.connect_for_plain_http(to).await? {
        Some((stream, login)) => {
            headers.extend(login.map(|login| (PROXY_AUTHORIZATION, login)));
            (stream, format!("http://{authority}{path}"))
        }
        None => (proxies.connect(to).await?, path),
    };
    *request.uri_mut() = Uri::try_from(target).map_err(io::Error::other)?;
    let client = hyper::client::conn::http1::Builder::new()
        .title_case_headers(true)
        .handshake(TokioIo::new(stream));
    let (mut sender, connection) = client.await.map_err(io::Error::other)?;
    gateway.spawn(connection)?;
    Ok(sender
        .send_request(request)
        .await
        .map_err(io::Error::other)?
        .map(Either::Left))
}

fn plain(status: StatusCode, text: String) -> Reply {
    let mut reply = Response::new(Either::Right(text));
    *reply.status_mut() = status;
    reply
}
