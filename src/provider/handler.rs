//! The handler: what a server lists, calls and reads, in this crate's own types.

use std::{fmt, sync::Arc};

use serde_json::Value;

use super::OpenApiProvider;
use crate::{
    CallError, OpenApiError, Result,
    catalog::{ExtractedOperation, Mode, ResourceDefinition, ToolDefinition},
    engine::{CallContext, Engine},
    reply::Reply,
    request::Request,
};

const MAX_PREFIX_LENGTH: usize = 24;

/// One API or several, as an MCP server sees them. Clones are cheap and share their caches.
///
/// It implements TurboMCP's [`McpHandler`](turbomcp_core::handler::McpHandler). Its own methods
/// serve any other SDK. Dropping the future of a call drops its request.
#[derive(Clone)]
pub struct OpenApiHandler {
    engine: Arc<Engine>,
}

impl OpenApiHandler {
    pub(super) fn of_one(provider: &OpenApiProvider) -> Self {
        Self::of_all(std::slice::from_ref(provider), provider.options.mode)
    }

    fn of_all(providers: &[OpenApiProvider], mode: Mode) -> Self {
        let joined = |part: fn(&OpenApiProvider) -> &str| {
            providers.iter().map(part).collect::<Vec<_>>().join(", ")
        };
        let services = providers.iter().map(|provider| provider.service().clone()).collect();
        let engine = Engine::new(
            joined(OpenApiProvider::title),
            joined(OpenApiProvider::version),
            services,
            mode,
        );
        Self { engine: Arc::new(engine) }
    }

    /// Serves several APIs under one listing and one search. Each keeps its own settings and
    /// credentials. Its names become `{prefix}_{name}`, and its URIs `openapi://{prefix}/get/…`.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) for a prefix that is no short word, or
    /// whose names could be taken for another's.
    pub fn combine(apis: Vec<(String, OpenApiProvider)>, mode: Mode) -> Result<Self> {
        let prefixes: Vec<_> = apis.iter().map(|(prefix, _)| prefix.as_str()).collect();
        for prefix in &prefixes {
            check_prefix(prefix, &prefixes)
                .map_err(|why| OpenApiError::InvalidParameter((*prefix).to_owned(), why))?;
        }
        let prefixed = |(prefix, provider): (String, OpenApiProvider)| {
            provider.changed(|options| options.exposure.prefix = prefix)
        };
        Ok(Self::of_all(&apis.into_iter().map(prefixed).collect::<Vec<_>>(), mode))
    }

    /// The document's `info.title`, or those of all APIs.
    pub fn title(&self) -> &str {
        &self.engine.title
    }

    /// The document's `info.version`, or those of all APIs.
    pub fn version(&self) -> &str {
        &self.engine.version
    }

    /// In search mode, how to use the four tools, and a short map of the API.
    pub fn server_instructions(&self) -> Option<String> {
        self.engine.instructions()
    }

    /// [`Mode::Tools`] or [`Mode::Search`]: what [`Mode::Auto`] came to.
    pub fn mode(&self) -> Mode {
        self.engine.mode()
    }

    /// The exposed operations of all APIs.
    pub fn operations(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.engine.operations()
    }

    /// The tools to list, in a stable order.
    pub fn tool_definitions(&self) -> &[ToolDefinition] {
        self.engine.tools()
    }

    /// The resources to list, in a stable order. In search mode none is listed, though all can be
    /// read.
    pub fn resource_definitions(&self) -> &[ResourceDefinition] {
        self.engine.resources()
    }

    /// The operations that best fit a query, best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&ExtractedOperation> {
        self.engine.search(query, limit)
    }

    /// The operation that a call would run, also through the tools of search mode.
    pub fn operation_for_call(&self, tool: &str, arguments: &Value) -> Option<&ExtractedOperation> {
        self.engine.operation_for_call(tool, arguments)
    }

    /// The operation that reading a URI would run.
    pub fn operation_for_uri(&self, uri: &str) -> Option<&ExtractedOperation> {
        self.engine.resource_at(uri).map(|(_, operation)| operation)
    }

    /// Calls any exposed operation by its name, or a tool of search mode.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`].
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply> {
        Ok(self.engine.call(tool, arguments, &CallContext::new()).await?)
    }

    /// Calls a tool for a client. An operation that is only a resource is no tool.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`], with a message for the model.
    pub async fn call_with(
        &self,
        tool: &str,
        arguments: Value,
        context: &CallContext,
    ) -> Result<Reply, CallError> {
        self.engine.call_tool(tool, arguments, context).await
    }

    /// Reads a resource, such as `openapi://get/pets/7`.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`].
    pub async fn read(&self, uri: &str) -> Result<Reply> {
        Ok(self.read_with(uri, &CallContext::new()).await?)
    }

    /// Reads a resource for a client.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`], with a message for the model.
    pub async fn read_with(&self, uri: &str, context: &CallContext) -> Result<Reply, CallError> {
        self.engine.read(uri, context).await
    }

    /// The request that a call would send, with its secrets masked. Nothing is sent. In place of a
    /// tool and its arguments, it takes a resource's URI alone.
    ///
    /// # Errors
    ///
    /// An unknown name, a fault of the arguments, or no base URL.
    pub fn dry_run(&self, tool: &str, arguments: Value) -> Result<Request, CallError> {
        self.engine.dry_run(tool, arguments)
    }
}

fn check_prefix(prefix: &str, all: &[&str]) -> Result<(), String> {
    let is_word = prefix.starts_with(|c: char| c.is_ascii_alphabetic())
        && prefix.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
        && prefix.len() <= MAX_PREFIX_LENGTH;
    let lead = format!("{prefix}_");
    if !is_word {
        Err(format!(
            "a prefix starts with a letter, and has up to {MAX_PREFIX_LENGTH} letters, digits, `_` or `-`"
        ))
    } else if all.iter().filter(|other| format!("{other}_").starts_with(&lead)).count() > 1 {
        Err(format!("another API's names also start with `{lead}`; choose another prefix"))
    } else {
        Ok(())
    }
}

impl fmt::Debug for OpenApiHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenApiHandler").field("title", &self.title()).finish_non_exhaustive()
    }
}
