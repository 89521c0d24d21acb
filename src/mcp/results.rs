//! Makes a client's call on the handler, and gives its result in MCP's terms, for either SDK.

use std::{iter, panic::AssertUnwindSafe, pin::pin};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use futures_util::FutureExt;
use serde_json::Value;
use turbomcp_types::{BlobResourceContents, ResourceContents as Contents, TextResourceContents};

use crate::{CallContext, CallError, CallErrorKind, Content, OpenApiError, OpenApiHandler, Reply};

pub(super) enum Block {
    Text(String),
    Image { base64: String, media_type: String },
    Audio { base64: String, media_type: String },
    Resource(Contents),
}

pub(super) struct ToolResult {
    pub blocks: Vec<Block>,
    /// The first block as data, if the tool has an output schema.
    pub structured: Option<Value>,
}

/// A failure must become a result too: clients show those to the model, and hide protocol errors.
pub(super) async fn call_tool(
    handler: &OpenApiHandler,
    name: &str,
    arguments: Value,
    context: &CallContext,
    client_knows_audio: bool,
) -> Result<ToolResult, CallError> {
    let reply = outcome(pin!(handler.call_with(name, arguments, context))).await?;
    let json = reply.text().filter(|_| handler.has_output_schema(name)).map(str::to_owned);
    let (bytes, name) =
        (binary_bytes(&reply) + json.as_ref().map_or(0, String::len), name.to_owned());
    let convert = move || ToolResult {
        structured: json.and_then(|json| serde_json::from_str(&json).ok()).filter(Value::is_object),
        blocks: reply.content.into_iter().map(|c| block(c, &name, client_knows_audio)).collect(),
    };
    Ok(handler.workers().run(bytes, convert).await)
}

pub(super) async fn read_resource(
    handler: &OpenApiHandler,
    uri: &str,
    context: &CallContext,
) -> Result<Vec<Contents>, CallError> {
    let reply = outcome(pin!(handler.read_with(uri, context))).await?;
    let (bytes, uri) = (binary_bytes(&reply), uri.to_owned());
    // What follows the body is notes.
    let media_types = iter::once(reply.media_type).chain(iter::repeat(Some("text/plain".into())));
    let items = reply.content.into_iter().zip(media_types);
    let each = move |(item, media_type)| contents(item, uri.clone(), media_type);
    Ok(handler.workers().run(bytes, move || items.map(each).collect()).await)
}

/// Left to an SDK, a call that panicked might never be answered.
async fn outcome(call: impl Future<Output = Result<Reply, CallError>>) -> Result<Reply, CallError> {
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|_| {
        let reason = "the call hit a bug in this server, and may or may not have reached the API; \
                      the server's log has the details";
        Err(OpenApiError::ApiError(reason.to_owned()).into())
    })
}

/// Decides the protocol error of a failed read. The API can say "not found" too.
pub(super) fn kind(failure: &CallError) -> CallErrorKind {
    if matches!(failure.status, Some(404 | 410)) { CallErrorKind::NotFound } else { failure.kind() }
}

/// How much there is to encode.
fn binary_bytes(reply: &Reply) -> usize {
    let bytes = |item: &Content| match item {
        Content::Text(_) => 0,
        Content::Image { data, .. } | Content::Audio { data, .. } | Content::Blob { data, .. } => {
            data.len()
        }
    };
    reply.content.iter().map(bytes).sum()
}

fn block(item: Content, tool: &str, client_knows_audio: bool) -> Block {
    match item {
        Content::Text(text) => Block::Text(text),
        Content::Image { data, media_type } => {
            Block::Image { base64: BASE64.encode(data), media_type }
        }
        Content::Audio { data, media_type } if client_knows_audio => {
            Block::Audio { base64: BASE64.encode(data), media_type }
        }
        // An embedded resource needs a URI, though a reply can be read at none.
        blob => Block::Resource(contents(blob, format!("openapi://reply/{tool}"), None)),
    }
}

fn contents(item: Content, uri: String, text_type: Option<String>) -> Contents {
    match item {
        Content::Text(text) => {
            Contents::Text(TextResourceContents { uri, text, mime_type: text_type, meta: None })
        }
        Content::Image { data, media_type }
        | Content::Audio { data, media_type }
        | Content::Blob { data, media_type } => {
            let (blob, mime_type) = (BASE64.encode(data), Some(media_type));
            Contents::Blob(BlobResourceContents { uri, blob, mime_type, meta: None })
        }
    }
}
