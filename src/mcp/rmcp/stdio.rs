//! Serves one client on the standard streams, or on any pair of streams.

use std::io;

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{Adapter, ReloadableHandler, transport::LineTransport};

/// Serves one client until it closes standard input. Gives whether any input came.
///
/// # Errors
///
/// If a stream fails before the client has initialized, or its first message is no request.
pub async fn serve_stdio(handler: impl Into<ReloadableHandler>) -> io::Result<bool> {
    #[cfg(unix)]
    if let Some((input, output)) = sockets::standard_streams() {
        return serve_streams(handler, input, output).await;
    }
    // This falls back to blocking threads for files and terminals, and off Linux.
    let (input, output) = rmcp::transport::stdio_pipes();
    serve_streams(handler, input, output).await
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
    let mut transport = LineTransport::new(Box::new(input), Box::new(output));
    if !transport.has_input().await? {
        return Ok(false);
    }
    match Adapter::new(handler).serve(transport).await {
        Ok(running) => running.waiting().await.map(|_| true).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(true),
        Err(error) => Err(io::Error::other(error)),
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
