//! Runs the HTTP service on a listener of its own.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use axum::{Router, extract::ConnectInfo};
use futures_util::TryFutureExt;
use http::{HeaderValue, header::CONNECTION};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{HttpOptions, HttpOptionsError, HttpService, routes};
use crate::{OpenApiHandler, base::setting::Setting};

const BACKLOG: u32 = 1_024;
/// Further connections wait in the backlog.
const MAX_CONNECTIONS: usize = 4_096;
/// Enough for large tokens. It is also about what a client that has not signed in can make us hold.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a connection that is due to close waits for what may be on its way. A proxy cannot
/// repeat a POST that meets a closing connection.
const LINGER: Duration = Duration::from_secs(1);

/// The HTTP service on a port, with `/healthz` and `/metrics` beside `/mcp`.
#[derive(Debug)]
pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    service: HttpService,
    call_timeout: Duration,
}

/// Why [`HttpServer::bind`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BindError {
    /// The system refused the address. It may work later, as when a port becomes free.
    #[error("{setting}: cannot listen on {0}: {1}", setting = Setting::Http)]
    Listen(SocketAddr, io::Error),
    /// The address or an option is wrong.
    #[error(transparent)]
    Options(#[from] HttpOptionsError),
}

impl HttpServer {
    /// Listens on `PORT`, which is on loopback, or on `HOST:PORT`.
    ///
    /// # Errors
    ///
    /// If the address cannot be used, and as [`new`](Self::new).
    pub async fn bind(
        address: &str,
        handler: OpenApiHandler,
        mut options: HttpOptions,
    ) -> Result<Self, BindError> {
        let wanted = resolve(address).await.map_err(HttpOptionsError)?;
        let listener = listen(wanted).map_err(|error| BindError::Listen(wanted, error))?;
        if address.parse::<u16>().is_err() && address.parse::<SocketAddr>().is_err() {
            options = options.with_server_name(address);
        }
        Ok(Self::new(listener, handler, options)?)
    }

    /// Takes a listener that is bound already.
    ///
    /// # Errors
    ///
    /// If an option is wrong, or does not fit the others or the handler's documents. Beyond
    /// loopback, or with a credential that all callers share, they must name a way to sign in, or
    /// [waive that](HttpOptions::with_anonymous_callers).
    pub fn new(
        listener: TcpListener,
        handler: OpenApiHandler,
        options: HttpOptions,
    ) -> Result<Self, HttpOptionsError> {
        let address = listener.local_addr().map_err(|error| {
            HttpOptionsError(format!("cannot tell the listener's address: {error}"))
        })?;
        let call_timeout = handler.longest_call();
        let service =
            HttpService::at(Some(address), handler, &options).map_err(HttpOptionsError)?;
        Ok(Self { listener, address, service, call_timeout })
    }

    /// The MCP endpoint at the bound address.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// The service that it runs. Keep a clone to [replace](HttpService::replace) the handler.
    pub fn service(&self) -> &HttpService {
        &self.service
    }

    /// Serves until `stop` ends, then closes the port and finishes the calls in flight.
    ///
    /// # Errors
    ///
    /// If connections are still open after the time for one call and one request.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let Self { listener: socket, service, call_timeout, .. } = self;
        let router = routes::standalone(&service.checks, &service.handler);
        let read_timeout = service.checks.limits.read_timeout;
        let config = ConnectionConfig { router, read_timeout, stopping: CancellationToken::new() };
        let (mut open, mut stop) = (JoinSet::new(), pin!(stop));
        loop {
            tokio::select! {
                () = &mut stop => break,
                Some(_) = open.join_next() => {}
                (stream, peer) = accept(&socket), if open.len() < MAX_CONNECTIONS => {
                    open.spawn(config.clone().serve_connection(stream, peer));
                }
            }
        }

        config.stopping.cancel();
        for (stream, peer) in close(socket) {
            open.spawn(config.clone().serve_connection(stream, peer));
        }
        tracing::info!(connections = open.len(), "stopping once the calls in flight are finished");
        let limit = call_timeout.saturating_add(read_timeout + LINGER);
        let drained = timeout(limit, async { while open.join_next().await.is_some() {} }).await;
        drained.map_err(|_| {
            io::Error::other(format!("stopped with connections still open: {}", open.len()))
        })
    }
}

async fn resolve(address: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = address.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = tokio::net::lookup_host(address).await.ok();
    // Clients of `localhost` fall back to IPv4, and not always to IPv6.
    found.and_then(|all| all.min_by_key(SocketAddr::is_ipv6)).ok_or_else(|| {
        let setting = Setting::Http;
        format!(
            "{setting}: {address:?} is no address; give PORT or HOST:PORT, such as 0.0.0.0:8080"
        )
    })
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows the option would let another process share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn accept(socket: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match socket.accept().await {
            Ok(accepted) => return accepted,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Most likely out of file descriptors, which closing connections will free.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

/// Closes the socket and gives the connections of its backlog. Their clients have sent requests
/// already, which closing alone would lose.
fn close(socket: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    let Ok(socket) = socket.into_std() else { return Vec::new() };
    let waiting: Vec<_> =
        std::iter::from_fn(|| socket.accept().ok()).take(MAX_CONNECTIONS).collect();
    drop(socket);
    let register = |(stream, peer): (std::net::TcpStream, _)| {
        stream.set_nonblocking(true).ok()?;
        Some((TcpStream::from_std(stream).ok()?, peer))
    };
    waiting.into_iter().filter_map(register).collect()
}

/// What every connection is served with.
#[derive(Clone)]
struct ConnectionConfig {
    router: Router,
    read_timeout: Duration,
    stopping: CancellationToken,
}

impl ConnectionConfig {
    async fn serve_connection(self, mut stream: TcpStream, peer: SocketAddr) {
        if let Err(error) = set_socket_options(&stream, self.read_timeout) {
            tracing::debug!(%peer, "cannot set socket options: {error}");
        }
        let refused = AtomicBool::new(false);
        if let Err(error) = self.answer_requests(&mut stream, peer, &refused).await {
            tracing::debug!(%peer, "connection ended: {error}");
        }
        // A refused request may still be arriving. Closing on unread data resets the connection,
        // and the client would never see why it was refused (RFC 9112 section 9.6).
        if refused.into_inner() {
            let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
        }
    }

    /// Keeps in `refused` whether the last response was an error.
    async fn answer_requests(
        &self,
        stream: &mut TcpStream,
        peer: SocketAddr,
        refused: &AtomicBool,
    ) -> hyper::Result<()> {
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request: http::Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.call(request).map_ok(|mut response| {
                refused.store(!response.status().is_success(), Ordering::Relaxed);
                if self.stopping.is_cancelled() {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                response
            })
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.read_timeout)
                .max_header_size(MAX_HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        tokio::select! {
            biased;
            ended = &mut connection => ended,
            () = async { self.stopping.cancelled().await; sleep(LINGER).await } => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    }
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn set_socket_options(stream: &TcpStream, limit: Duration) -> io::Result<()> {
    // Drops a client that stops reading its reply; hyper has no timeout for writes.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(stream).set_tcp_user_timeout(Some(limit))?;
    stream.set_nodelay(true)
}
