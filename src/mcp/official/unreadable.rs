//! Answers the requests that the SDK's stdio transport drops.
//!
//! Half of a surrogate pair, `1e999` and very deep nesting are JSON to a client, but not to the
//! SDK, which ignores the line. The client would wait for its answer for ever.

use std::io;

use rmcp::{
    ErrorData, RoleServer,
    model::RequestId,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::{
        Transport,
        async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH},
    },
};
use serde::{Deserialize, de::IgnoredAny};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};
use tokio_util::io::InspectReader;

type Outgoing = TxJsonRpcMessage<RoleServer>;

/// The SDK's transport, with a watch on its input.
pub(super) struct Answering<W: AsyncWrite> {
    inner: AsyncRwTransport<RoleServer, Box<dyn AsyncRead + Send + Unpin>, W>,
    /// The lines that the SDK has taken in, and that may have been dropped.
    lines: UnboundedReceiver<Vec<u8>>,
}

impl<W: AsyncWrite + Send + Unpin + 'static> Answering<W> {
    pub fn new(input: impl AsyncRead + Send + Unpin + 'static, output: W) -> Self {
        let (seen, lines) = unbounded_channel();
        let mut line = Vec::new();
        let watched = InspectReader::new(input, move |bytes: &[u8]| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                // The SDK itself answers a longer line, and a part of one is no request.
                if line.len() + piece.len() <= DEFAULT_MAX_LINE_LENGTH {
                    line.extend_from_slice(piece);
                }
                if piece.ends_with(b"\n") {
                    drop(seen.send(std::mem::take(&mut line)));
                }
            }
        });
        Self { inner: AsyncRwTransport::new(Box::new(watched), output), lines }
    }

    /// Answers whichever is unreadable of `line` and the lines after it.
    fn answer_from(&mut self, mut line: Option<Vec<u8>>) {
        while let Some(text) = line {
            if let Some(refusal) = text.strip_suffix(b"\n").and_then(refusal) {
                // The SDK may drop `receive` at any wait, so the write is a task of its own.
                tokio::spawn(self.send(refusal));
            }
            line = self.lines.try_recv().ok();
        }
    }
}

fn refusal(line: &[u8]) -> Option<Outgoing> {
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }

    let cause = serde_json::from_slice::<serde_json::Value>(line).err()?;
    let Request { id, .. } = serde_json::from_slice(line).ok()?;
    let message = format!("the request cannot be read, so nothing was sent: {cause}");
    Some(Outgoing::error(ErrorData::invalid_params(message, None), Some(id)))
}

impl<W: AsyncWrite + Send + Unpin + 'static> Transport<RoleServer> for Answering<W> {
    type Error = io::Error;

    fn send(&mut self, item: Outgoing) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(item)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            tokio::select! {
                biased;
                message = self.inner.receive() => {
                    // The SDK reads on only when it has no whole line left, so a lone line is
                    // the one that became this message, and need not be parsed again.
                    let first = self.lines.try_recv().ok();
                    if message.is_none() || !self.lines.is_empty() {
                        self.answer_from(first);
                    }
                    return message;
                }
                Some(line) = self.lines.recv() => self.answer_from(Some(line)),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}
