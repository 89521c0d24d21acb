//! Serves one client on the standard streams, or on any pair of streams.

use std::{future::pending, io, pin::pin};

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use super::{Adapter, ReloadableHandler, output::Output, transport::LineTransport};

/// Serves one client until it closes standard input. Gives whether any input came.
///
/// # Errors
///
/// If a stream fails before the client has initialized, or its first message is no request.
pub async fn serve_stdio(handler: impl Into<ReloadableHandler>) -> io::Result<bool> {
    StdioOptions::new().serve_stdio(handler).await
}

/// Like [`serve_stdio`], on other streams, such as the halves of a socket.
///
/// # Errors
///
/// As [`serve_stdio`].
pub async fn serve_streams(
    handler: impl Into<ReloadableHandler>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> io::Result<bool> {
    StdioOptions::new().serve_streams(handler, input, output).await
}

/// The settings of a server for one client on a pair of streams.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct StdioOptions {
    max_message_bytes: Option<usize>,
}

impl Default for StdioOptions {
    fn default() -> Self {
        // The TypeScript SDK closes the connection at a longer message.
        Self { max_message_bytes: Some(10 << 20) }
    }
}

impl StdioOptions {
    /// Those of [`serve_stdio`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends an error in place of an answer that is larger, for a client that would close at it.
    /// The default is 10 MiB, and 0 is no limit.
    pub fn with_max_message_bytes(self, bytes: usize) -> Self {
        Self { max_message_bytes: Some(bytes).filter(|bytes| *bytes > 0) }
    }

    /// [`serve_stdio`] with these options.
    ///
    /// # Errors
    ///
    /// As [`serve_stdio`].
    pub async fn serve_stdio(self, handler: impl Into<ReloadableHandler>) -> io::Result<bool> {
        self.serve_stdio_until(handler, pending()).await
    }

    /// Like [`serve_stdio`](Self::serve_stdio), but the end of `stop` counts as the end of the
    /// input: nothing more is read, and calls in flight get 5 seconds. It then gives true.
    ///
    /// # Errors
    ///
    /// As [`serve_stdio`].
    pub async fn serve_stdio_until(
        self,
        handler: impl Into<ReloadableHandler>,
        stop: impl Future<Output = ()>,
    ) -> io::Result<bool> {
        #[cfg(unix)]
        if let Some((input, output)) = sockets::standard_streams() {
            return self.serve(handler, input, output, stop).await;
        }
        // This falls back to blocking threads for files and terminals, and off Linux.
        let (input, output) = rmcp::transport::stdio_pipes();
        self.serve(handler, input, output, stop).await
    }

    /// [`serve_streams`] with these options.
    ///
    /// # Errors
    ///
    /// As [`serve_stdio`].
    pub async fn serve_streams(
        self,
        handler: impl Into<ReloadableHandler>,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<bool> {
        self.serve(handler, input, output, pending()).await
    }

    async fn serve(
        self,
        handler: impl Into<ReloadableHandler>,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        stop: impl Future<Output = ()>,
    ) -> io::Result<bool> {
        let (handler, stopping) = (handler.into(), CancellationToken::new());
        let workers = handler.loaded().handler.workers().clone();
        let output = Output::new(Box::new(output), self.max_message_bytes, workers);
        let mut transport = LineTransport::new(Box::new(input), output, stopping.clone());
        let mut stop = pin!(stop);
        tokio::select! {
            () = &mut stop => return Ok(true),
            has_input = transport.has_input() => if !has_input? {
                return Ok(false);
            },
        }
        let mut serving = pin!(async {
            match Adapter::on_streams(handler).serve(transport).await {
                Ok(running) => running.waiting().await.map(|_| true).map_err(io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(true),
                Err(error) => Err(io::Error::other(error)),
            }
        });
        tokio::select! {
            ended = &mut serving => return ended,
            () = stop => stopping.cancel(),
        }
        serving.await
    }
}

/// Node.js, and so most desktop clients, gives a child socket pairs where others give pipes. The
/// SDK would serve those through blocking threads.
#[cfg(unix)]
mod sockets {
    use std::{
        fs::File,
        io,
        os::{
            fd::{AsFd, OwnedFd},
            unix::{fs::MetadataExt, net},
        },
    };

    use tokio::net::UnixStream;

    pub fn standard_streams() -> Option<(UnixStream, UnixStream)> {
        let (input, output) = (private_socket(io::stdin())?, private_socket(io::stdout())?);
        Some((register(input).ok()?, register(output).ok()?))
    }

    /// The stream as a Unix socket, unless standard error shares it: the log needs it blocking.
    fn private_socket(stream: impl AsFd) -> Option<net::UnixStream> {
        let socket = net::UnixStream::from(duplicate(&stream)?);
        socket.local_addr().ok()?;
        (inode(&stream) != inode(&io::stderr())).then_some(socket)
    }

    fn register(socket: net::UnixStream) -> io::Result<UnixStream> {
        socket.set_nonblocking(true)?;
        UnixStream::from_std(socket)
    }

    fn inode(stream: &impl AsFd) -> Option<(u64, u64)> {
        let metadata = File::from(duplicate(stream)?).metadata().ok()?;
        Some((metadata.dev(), metadata.ino()))
    }

    fn duplicate(stream: &impl AsFd) -> Option<OwnedFd> {
        stream.as_fd().try_clone_to_owned().ok()
    }
}
