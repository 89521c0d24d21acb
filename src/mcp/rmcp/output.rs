//! Writes messages to a client as lines, and counts the bytes that it has not read yet.

use std::{io, sync::Arc};

use bytes::Bytes;
use rmcp::{
    ErrorData,
    model::{ContentBlock, JsonRpcMessage, ServerJsonRpcMessage, ServerResult},
};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    sync::{Mutex, watch},
};

use super::{content, listing::SHORT_LIST};
use crate::base::{
    blocking::{self, Workers},
    folder::Folder,
    setting::Setting,
};

/// Counted for each line beside its length: the task that waits to write it.
const LINE_OVERHEAD: usize = 1 << 10;

#[derive(Clone)]
pub struct Output(Arc<Shared>);

struct Shared {
    writer: Mutex<Writer>,
    backlog: watch::Sender<usize>,
    max_bytes: Option<usize>,
    workers: Workers,
}

struct Writer {
    stream: Box<dyn AsyncWrite + Send + Unpin>,
    /// The rest of a line whose send was dropped midway, which must go out before the next.
    unfinished: Bytes,
}

/// A line's share of the backlog.
struct Unsent(Output, usize);

impl Output {
    pub fn new(
        stream: Box<dyn AsyncWrite + Send + Unpin>,
        max_bytes: Option<usize>,
        workers: Workers,
    ) -> Self {
        let writer = Mutex::new(Writer { stream, unfinished: Bytes::new() });
        Self(Arc::new(Shared { writer, backlog: watch::Sender::new(0), max_bytes, workers }))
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
            let Shared { max_bytes, ref workers, .. } = *unsent.0.0;
            let bytes = content_bytes(&message);
            let line = workers.run(bytes, move || bounded_line(*message, bytes, max_bytes)).await?;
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

/// An answer of over `max_bytes` gives way to an error, since some clients close at such a line.
fn bounded_line(
    mut message: ServerJsonRpcMessage,
    content_bytes: usize,
    max_bytes: Option<usize>,
) -> io::Result<Bytes> {
    let whole = line(&message, content_bytes)?;
    let Some(max_bytes) = max_bytes.filter(|max| whole.len() > *max) else { return Ok(whole) };
    let why = format!(
        "the answer has {} bytes, over the {max_bytes} of {}. Any request to the API was carried \
         out; ask for less",
        whole.len(),
        Setting::MaxMessageBytes
    );
    match &mut message {
        JsonRpcMessage::Response(response) => match &mut response.result {
            // A model sees only a result. It may be a write's, and then the only copy.
            ServerResult::CallToolResult(result) => {
                let why = match Folder::save_temporary("answer.json", "application/json", &whole) {
                    Ok(path) => format!("{why}\nSaved the whole answer to {}", path.display()),
                    Err(error) => format!("{why}\nIt could not be saved as a file: {error}"),
                };
                (result.content, result.is_error) = (vec![ContentBlock::text(why)], Some(true));
            }
            _ => {
                let id = Some(response.id.clone());
                message = ServerJsonRpcMessage::error(ErrorData::internal_error(why, None), id);
            }
        },
        JsonRpcMessage::Error(failure) => failure.error = ErrorData::internal_error(why, None),
        _ => return Ok(whole),
    }
    line(&message, 0)
}

fn line(message: &ServerJsonRpcMessage, content_bytes: usize) -> io::Result<Bytes> {
    // JSON inside a string grows by a backslash for each quote.
    let mut line = Vec::with_capacity(LINE_OVERHEAD + content_bytes + content_bytes / 4);
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    Ok(line.into())
}

/// About how much a message holds. Measuring a list would cost as much as serializing it.
fn content_bytes(message: &ServerJsonRpcMessage) -> usize {
    let JsonRpcMessage::Response(response) = message else { return 0 };
    let of_list = |items| if items > SHORT_LIST { blocking::ALWAYS } else { 0 };
    match &response.result {
        ServerResult::CallToolResult(result) => content::tool_result_bytes(result),
        ServerResult::ReadResourceResult(result) => content::read_result_bytes(result),
        ServerResult::ListToolsResult(list) => of_list(list.tools.len()),
        ServerResult::ListResourcesResult(list) => of_list(list.resources.len()),
        ServerResult::ListResourceTemplatesResult(list) => of_list(list.resource_templates.len()),
        _ => 0,
    }
}
