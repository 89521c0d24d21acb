//! Writes messages to a client as lines, and counts the bytes that it has not read yet.

use std::{io, sync::Arc};

use bytes::Bytes;
use rmcp::model::{JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    sync::{Mutex, watch},
};

use super::content;
use crate::blocking;

/// Counted for each line beside its length: the task that waits to write it.
const LINE_OVERHEAD: usize = 1 << 10;
/// A list with more items is serialized off the runtime's threads.
const SHORT_LIST: usize = 20;

#[derive(Clone)]
pub struct Output(Arc<Shared>);

struct Shared {
    writer: Mutex<Writer>,
    backlog: watch::Sender<usize>,
}

struct Writer {
    stream: Box<dyn AsyncWrite + Send + Unpin>,
    /// The rest of a line whose send was dropped midway, which must go out before the next.
    unfinished: Bytes,
}

/// A line's share of the backlog.
struct Unsent(Output, usize);

impl Output {
    pub fn new(stream: Box<dyn AsyncWrite + Send + Unpin>) -> Self {
        let writer = Mutex::new(Writer { stream, unfinished: Bytes::new() });
        Self(Arc::new(Shared { writer, backlog: watch::Sender::new(0) }))
    }

    pub fn send(
        &self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + use<> {
        let mut unsent = Unsent(self.clone(), 0);
        unsent.add(LINE_OVERHEAD);
        // Boxed, since the SDK moves this future into a task.
        let message = Box::new(message);
        async move {
            let work = if is_large(&message) { blocking::ALWAYS } else { 0 };
            let line = blocking::run(work, move || line(&message)).await?;
            unsent.add(line.len());
            unsent.0.write(line).await
        }
    }

    /// Waits until no more than `bytes` are still to be written.
    pub async fn drained_to(&self, bytes: usize) {
        if *self.0.backlog.borrow() > bytes {
            // The sender is ours, so the channel cannot close.
            let _ = self.0.backlog.subscribe().wait_for(|backlog| *backlog <= bytes).await;
        }
    }

    pub async fn finish(&self) -> io::Result<()> {
        self.drained_to(0).await;
        self.write(Bytes::new()).await
    }

    async fn write(&self, line: Bytes) -> io::Result<()> {
        let Writer { stream, unfinished } = &mut *self.0.writer.lock().await;
        stream.write_all_buf(unfinished).await?;
        *unfinished = line;
        stream.write_all_buf(unfinished).await?;
        *unfinished = Bytes::new();
        stream.flush().await
    }
}

impl Unsent {
    fn add(&mut self, bytes: usize) {
        self.1 += bytes;
        // Nobody waits for the backlog to grow.
        self.0.0.backlog.send_if_modified(|backlog| {
            *backlog += bytes;
            false
        });
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        let backlog = &self.0.0.backlog;
        backlog.send_if_modified(|bytes| {
            *bytes -= self.1;
            !backlog.is_closed()
        });
    }
}

fn line(message: &ServerJsonRpcMessage) -> io::Result<Bytes> {
    let mut line = Vec::with_capacity(LINE_OVERHEAD);
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    Ok(line.into())
}

fn is_large(message: &ServerJsonRpcMessage) -> bool {
    let JsonRpcMessage::Response(response) = message else { return false };
    match &response.result {
        ServerResult::CallToolResult(result) => content::is_large_tool_result(result),
        ServerResult::ReadResourceResult(result) => content::is_large_read_result(result),
        ServerResult::ListToolsResult(list) => list.tools.len() > SHORT_LIST,
        ServerResult::ListResourcesResult(list) => list.resources.len() > SHORT_LIST,
        ServerResult::ListResourceTemplatesResult(list) => {
            list.resource_templates.len() > SHORT_LIST
        }
        _ => false,
    }
}
