//! Replies and failures, as the SDK's results.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use rmcp::{
    ErrorData, RoleServer,
    model::{CallToolResult, ContentBlock, ProtocolVersion, ReadResourceResult, ResourceContents},
    service::RequestContext,
};
use turbomcp_openapi::{CallError, Content, OpenApiError, Reply};

/// Why a call gave no reply.
pub enum Failure {
    Call(CallError),
    /// This caller may not make it, for this reason.
    Denied(String),
    Cancelled,
    Panicked,
}

impl Failure {
    fn into_message(self) -> String {
        match self {
            Self::Call(error) => error.message,
            Self::Denied(reason) => reason,
            Self::Cancelled => "the call was cancelled".to_owned(),
            Self::Panicked => "the call hit a bug in this server, and may or may not have reached \
                               the API; the server's log has the details"
                .to_owned(),
        }
    }
}

/// A failure is a result too: clients show those to the model, and hide protocol errors.
pub fn tool_result(
    tool: &str,
    outcome: Result<Reply, Failure>,
    context: &RequestContext<RoleServer>,
) -> CallToolResult {
    match outcome {
        Ok(reply) => {
            let blocks = reply.content.into_iter().filter_map(|item| block(item, tool, context));
            CallToolResult::success(blocks.collect())
        }
        Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.into_message())]),
    }
}

fn block(item: Content, tool: &str, context: &RequestContext<RoleServer>) -> Option<ContentBlock> {
    let knows_audio = || context.protocol_version() != Some(ProtocolVersion::V_2024_11_05);
    Some(match item {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image { data, media_type } => ContentBlock::image(BASE64.encode(data), media_type),
        Content::Audio { data, media_type } if knows_audio() => {
            ContentBlock::audio(BASE64.encode(data), media_type)
        }
        other => ContentBlock::resource(contents(other, &format!("openapi://reply/{tool}"), None)?),
    })
}

pub fn read_result(
    uri: &str,
    outcome: Result<Reply, Failure>,
) -> Result<ReadResourceResult, ErrorData> {
    let reply = outcome.map_err(read_error)?;
    let media_type = reply.media_type.as_deref();
    let items = reply.content.into_iter().filter_map(|item| contents(item, uri, media_type));
    Ok(ReadResourceResult::new(items.collect()))
}

fn contents(item: Content, uri: &str, text_type: Option<&str>) -> Option<ResourceContents> {
    match item {
        Content::Text(text) => Some(
            ResourceContents::text(text, uri).with_mime_type(text_type.unwrap_or("text/plain")),
        ),
        Content::Image { data, media_type }
        | Content::Audio { data, media_type }
        | Content::Blob { data, media_type } => {
            Some(ResourceContents::blob(BASE64.encode(data), uri).with_mime_type(media_type))
        }
        _ => None,
    }
}

fn read_error(failure: Failure) -> ErrorData {
    use OpenApiError::{InvalidParameter, MissingParameter, OperationNotFound};
    let error = match &failure {
        Failure::Call(
            CallError { error: OperationNotFound(_), .. }
            | CallError { status: Some(404 | 410), .. },
        ) => ErrorData::resource_not_found,
        Failure::Call(CallError { error: InvalidParameter(..) | MissingParameter(_), .. }) => {
            ErrorData::invalid_params
        }
        Failure::Denied(_) => ErrorData::invalid_request,
        _ => ErrorData::internal_error,
    };
    error(failure.into_message(), None)
}
