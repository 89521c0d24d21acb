//! The handler as a TurboMCP `McpHandler`.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use turbomcp_core::{
    context::RequestContext,
    error::{ErrorKind, McpError, McpResult},
    handler::McpHandler,
};
use turbomcp_types as mcp;

use crate::{CallContext, CallError, Content, Mode, OpenApiError, OpenApiHandler, ToolDefinition};

/// An embedded resource needs a URI, though a reply can be read at none.
const REPLY_URI: &str = "openapi://reply";

impl McpHandler for OpenApiHandler {
    fn server_info(&self) -> mcp::ServerInfo {
        mcp::ServerInfo::new(self.title(), self.version())
    }

    fn instructions(&self) -> Option<String> {
        self.server_instructions()
    }

    /// The default would convert every schema, only to see whether there is a tool.
    fn server_capabilities(&self) -> mcp::ServerCapabilities {
        mcp::ServerCapabilities {
            tools: Some(Default::default()),
            resources: Some(Default::default()),
            ..Default::default()
        }
    }

    fn list_tools(&self) -> Vec<mcp::Tool> {
        self.tool_definitions().iter().map(tool).collect()
    }

    fn list_resources(&self) -> Vec<mcp::Resource> {
        let resources = self.resource_definitions().iter().cloned();
        resources
            .map(|resource| mcp::Resource {
                uri: resource.uri,
                name: resource.name,
                description: resource.description,
                mime_type: Some(resource.media_type),
                ..Default::default()
            })
            .collect()
    }

    fn list_resource_templates(&self) -> Vec<mcp::ResourceTemplate> {
        let resources = self.resource_definitions().iter().cloned();
        resources
            .filter_map(|resource| {
                Some(mcp::ResourceTemplate {
                    uri_template: resource.uri_template?,
                    name: resource.name,
                    description: resource.description,
                    mime_type: Some(resource.media_type),
                    ..Default::default()
                })
            })
            .collect()
    }

    fn list_prompts(&self) -> Vec<mcp::Prompt> {
        Vec::new()
    }

    async fn call_tool(
        &self,
        name: &str,
        args: Value,
        _: &RequestContext,
    ) -> McpResult<mcp::ToolResult> {
        match self.call_with(name, args, &CallContext::new()).await {
            Ok(reply) => {
                let content = reply.content.into_iter().map(content).collect();
                Ok(mcp::ToolResult { content, ..Default::default() })
            }
            // In search mode the name is an argument, which a model must be shown how to mend.
            Err(CallError { error: OpenApiError::OperationNotFound(_), message, .. })
                if self.mode() == Mode::Tools =>
            {
                Err(McpError::new(ErrorKind::ToolNotFound, message))
            }
            Err(failure) => Ok(mcp::ToolResult::error(failure.message)),
        }
    }

    async fn read_resource(&self, uri: &str, _: &RequestContext) -> McpResult<mcp::ResourceResult> {
        let reply =
            self.read_with(uri, &CallContext::new()).await.map_err(|f| read_error(uri, f))?;
        let contents =
            reply.content.into_iter().map(|c| contents(uri, c, reply.media_type.clone()));
        Ok(mcp::ResourceResult { contents: contents.collect(), meta: None })
    }

    async fn get_prompt(
        &self,
        name: &str,
        _: Option<Value>,
        _: &RequestContext,
    ) -> McpResult<mcp::PromptResult> {
        Err(McpError::prompt_not_found(name))
    }
}

fn tool(definition: &ToolDefinition) -> mcp::Tool {
    let mut keywords = (*definition.input_schema).clone();
    let required = keywords.shift_remove("required");
    mcp::Tool {
        name: definition.name.clone(),
        description: Some(definition.description.clone()),
        input_schema: mcp::ToolInputSchema {
            schema_type: keywords.shift_remove("type"),
            properties: keywords.shift_remove("properties"),
            required: required.and_then(|names| serde_json::from_value(names).ok()),
            additional_properties: keywords.shift_remove("additionalProperties"),
            extra_keywords: keywords.into_iter().collect(),
        },
        annotations: Some(mcp::ToolAnnotations {
            read_only_hint: Some(definition.read_only),
            destructive_hint: Some(definition.destructive),
            idempotent_hint: Some(definition.idempotent),
            ..Default::default()
        }),
        meta: (!definition.meta.is_empty()).then(|| definition.meta.clone().into_iter().collect()),
        ..Default::default()
    }
}

fn content(content: Content) -> mcp::Content {
    match content {
        Content::Text(text) => mcp::Content::text(text),
        Content::Image { data, media_type } => {
            mcp::Content::image(STANDARD.encode(data), media_type)
        }
        Content::Audio { data, media_type } => {
            mcp::Content::audio(STANDARD.encode(data), media_type)
        }
        blob @ Content::Blob { .. } => {
            let resource = contents(REPLY_URI, blob, None);
            mcp::Content::Resource(mcp::EmbeddedResource {
                resource,
                annotations: None,
                meta: None,
            })
        }
    }
}

fn contents(uri: &str, content: Content, mime_type: Option<String>) -> mcp::ResourceContents {
    let uri = uri.to_owned();
    match content {
        Content::Text(text) => mcp::ResourceContents::Text(mcp::TextResourceContents {
            uri,
            mime_type,
            text,
            meta: None,
        }),
        Content::Image { data, media_type }
        | Content::Audio { data, media_type }
        | Content::Blob { data, media_type } => {
            let (mime_type, blob) = (Some(media_type), STANDARD.encode(data));
            mcp::ResourceContents::Blob(mcp::BlobResourceContents {
                uri,
                mime_type,
                blob,
                meta: None,
            })
        }
    }
}

fn read_error(uri: &str, failure: CallError) -> McpError {
    match failure.error {
        OpenApiError::OperationNotFound(_) => McpError::resource_not_found(uri),
        OpenApiError::MissingParameter(_) | OpenApiError::InvalidParameter(..) => {
            McpError::invalid_params(failure.message)
        }
        OpenApiError::Timeout(_) => McpError::timeout(failure.message),
        _ => McpError::external_service(failure.message),
    }
}
