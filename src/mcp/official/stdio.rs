//! MCP on the standard streams.

use std::error::Error;

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};

use super::{Served, adapter::Adapter, unreadable::Answering};

type Outcome = Result<bool, Box<dyn Error + Send + Sync>>;

/// Serves one client until it closes standard input. Gives whether any input came.
pub async fn serve_stdio(served: Served) -> Outcome {
    #[cfg(unix)]
    if let Some((input, output)) = sockets::standard_streams() {
        return serve(served, input, output).await;
    }
    // This falls back to blocking threads for files and terminals, and off Linux.
    let (input, output) = rmcp::transport::stdio_pipes();
    serve(served, input, output).await
}

async fn serve(
    served: Served,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Outcome {
    let mut input = BufReader::new(input);
    if input.fill_buf().await?.is_empty() {
        return Ok(false);
    }
    // The SDK drops a last line that no line break ends.
    let input = input.chain(&b"\n"[..]);
    match Adapter::for_connection(served).serve(Answering::new(input, output)).await {
        Ok(running) => Ok(running.waiting().await.map(|_| true)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(true),
        Err(error) => Err(error.into()),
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
