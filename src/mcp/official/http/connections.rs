//! The listening socket and its connections, from the bind to the end of the drain.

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

use super::signals::Signals;

/// Further connections wait in the backlog.
const MAX_CONNECTIONS: usize = 4_096;
const BACKLOG: u32 = 1_024;
/// Room for large tokens. It is also about what a client that has not signed in can make us hold.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a connection that is due to close waits for what may be on its way. A proxy cannot
/// repeat a POST that meets a closing connection.
const LINGER: Duration = Duration::from_secs(1);

/// `PORT` is on loopback; anything else is `HOST:PORT`.
pub async fn resolve(address: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = address.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = tokio::net::lookup_host(address).await.ok();
    // Clients of `localhost` fall back to IPv4, and not always to IPv6.
    found.and_then(|all| all.min_by_key(SocketAddr::is_ipv6)).ok_or_else(|| {
        format!("--http: {address:?} is no address; give PORT or HOST:PORT, such as 0.0.0.0:8080")
    })
}

pub struct Listener {
    socket: TcpListener,
    signals: Signals,
}

impl Listener {
    /// Also takes over the signals, so that one which comes before `serve` is not fatal.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows the option would let another process share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        Ok(Self { socket: socket.listen(BACKLOG)?, signals: Signals::install()? })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    pub async fn serve(
        self,
        router: Router,
        read_timeout: Duration,
        call_timeout: Duration,
    ) -> io::Result<()> {
        let Self { socket, mut signals } = self;
        let terms = Terms { router, read_timeout, stopping: CancellationToken::new() };
        let mut open = JoinSet::new();
        loop {
            tokio::select! {
                () = signals.next() => break,
                Some(_) = open.join_next() => {}
                (stream, peer) = accept(&socket), if open.len() < MAX_CONNECTIONS => {
                    open.spawn(terms.clone().converse(stream, peer));
                }
            }
        }

        terms.stopping.cancel();
        for (stream, peer) in close(socket) {
            open.spawn(terms.clone().converse(stream, peer));
        }
        tracing::info!(connections = open.len(), "stopping once the calls in flight are finished");
        tokio::select! {
            () = async { while open.join_next().await.is_some() {} } => return Ok(()),
            () = signals.next() => {}
            () = sleep(call_timeout.saturating_add(read_timeout + LINGER)) => {}
        }
        Err(io::Error::other(format!("stopped with connections still open: {}", open.len())))
    }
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
struct Terms {
    router: Router,
    read_timeout: Duration,
    stopping: CancellationToken,
}

impl Terms {
    async fn converse(self, mut stream: TcpStream, peer: SocketAddr) {
        if let Err(error) = tune(&stream, self.read_timeout) {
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
fn tune(stream: &TcpStream, patience: Duration) -> io::Result<()> {
    // Drops a client that stops reading its reply; hyper has no timeout for writes.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(stream).set_tcp_user_timeout(Some(patience))?;
    stream.set_nodelay(true)
}
