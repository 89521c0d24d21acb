//! MCP requests in, calls on the handler out.

use std::{panic::AssertUnwindSafe, pin::pin, sync::Arc};

use futures_util::FutureExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::Value;
use turbomcp_openapi::{CallContext, CallError, ExtractedOperation, OpenApiHandler, Reply};

use super::{
    Served,
    content::{self, Failure},
    http::Visit,
    listing,
    progress::Progress,
};

type Context = RequestContext<RoleServer>;

/// The served handler, as the SDK's [`ServerHandler`].
pub struct Adapter {
    served: Served,
    /// Whether the client stays connected, so that it can be told of a reload.
    connected: bool,
}

impl Adapter {
    pub fn for_connection(served: Served) -> Self {
        Self { served, connected: true }
    }

    pub fn for_one_request(served: Served) -> Self {
        Self { served, connected: false }
    }

    fn details(&self, announces_reloads: bool) -> ServerConfig {
        let edition = self.served.current();
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources();
        let capabilities = match announces_reloads {
            true => capabilities.enable_tool_list_changed().enable_resources_list_changed(),
            false => capabilities,
        };
        let server = Implementation::new(edition.handler.title(), edition.handler.version());
        let mut details = ServerConfig::new(capabilities.build()).with_server_info(server);
        details.instructions = edition.instructions().map(str::to_owned);
        details
    }
}

impl ServerHandler for Adapter {
    fn get_info(&self) -> ServerConfig {
        self.details(self.connected)
    }

    /// Clients that discover learn of a reload when their lists expire.
    async fn discover(&self, _: Context) -> Result<DiscoverResult, ErrorData> {
        let versions = self.supported_protocol_versions().into_owned();
        let found = DiscoverResult::from_server_info(versions, self.details(false));
        Ok(found.with_ttl_ms(listing::TTL_MS))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut replacements = self.served.replacements();
        let mut known = Arc::clone(&replacements.borrow_and_update());
        while self.connected && replacements.changed().await.is_ok() {
            let before =
                std::mem::replace(&mut known, Arc::clone(&replacements.borrow_and_update()));
            // Most reloads at an interval change nothing.
            if listing::are_same(&before.handler, &known.handler) {
                continue;
            }
            if context.peer.notify_tool_list_changed().await.is_err()
                || context.peer.notify_resource_list_changed().await.is_err()
            {
                break;
            }
        }
    }

    async fn list_tools(
        &self,
        asked: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        contained(|| listing::tools(&self.served.current().handler, asked))
    }

    async fn list_resources(
        &self,
        asked: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        contained(|| listing::resources(&self.served.current().handler, asked))
    }

    async fn list_resource_templates(
        &self,
        asked: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        contained(|| listing::templates(&self.served.current().handler, asked))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let ask = Ask::Tool(&request.name, arguments);
        // The SDK moves this future several times, and unboxed it is large.
        let outcome = Box::pin(ask.answer(&self.served.current().handler, &context)).await;
        Ok(content::tool_result(&request.name, outcome, &context).into())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let ask = Ask::Resource(&request.uri);
        let outcome = Box::pin(ask.answer(&self.served.current().handler, &context)).await;
        content::read_result(&request.uri, outcome).map(Into::into)
    }
}

/// A request that may reach the API.
pub enum Ask<'a> {
    Tool(&'a str, Value),
    Resource(&'a str),
}

impl Ask<'_> {
    /// The operation that this would run.
    pub fn operation<'h>(&self, handler: &'h OpenApiHandler) -> Option<&'h ExtractedOperation> {
        match self {
            Self::Tool(name, arguments) => handler.operation_for_call(name, arguments),
            Self::Resource(uri) => handler.operation_for_uri(uri),
        }
    }

    async fn answer(self, handler: &OpenApiHandler, context: &Context) -> Result<Reply, Failure> {
        let visit = Visit::of(context);
        let traceparent = context.meta.get_traceparent().or_else(|| visit?.traceparent());
        let mut call = Ok(match traceparent {
            Some(traceparent) => CallContext::new().with_traceparent(traceparent),
            None => CallContext::new(),
        });
        let mut record = None;
        if let Some(visit) = visit {
            let operation = self.operation(handler);
            record = Some(visit.begin(&self, operation, traceparent));
            call = call.and_then(|call| visit.authorize(operation, call));
        }
        let outcome = match call {
            Ok(call) => supervised(pin!(self.run(handler, call, context)), context).await,
            Err(reason) => Err(Failure::Denied(reason)),
        };
        if let Some(record) = record {
            record.finish(&outcome);
        }
        outcome
    }

    async fn run(
        self,
        handler: &OpenApiHandler,
        call: CallContext,
        context: &Context,
    ) -> Result<Reply, CallError> {
        match self {
            Self::Resource(uri) => handler.read_with(uri, &call).await,
            Self::Tool(name, arguments) => {
                let (call, progress) = Progress::listen(call, context);
                let call = pin!(handler.call_with(name, arguments, &call));
                match progress {
                    Some(progress) => progress.report_during(call, context).await,
                    None => call.await,
                }
            }
        }
    }
}

/// Ends `call` when its client cancels it or it panics. Left to the SDK, a cancelled call would
/// run on, and one that panicked would never be answered.
async fn supervised(
    call: impl Future<Output = Result<Reply, CallError>>,
    context: &Context,
) -> Result<Reply, Failure> {
    match context.ct.run_until_cancelled(AssertUnwindSafe(call).catch_unwind()).await {
        Some(Ok(result)) => result.map_err(Failure::Call),
        Some(Err(_)) => Err(Failure::Panicked),
        None => Err(Failure::Cancelled),
    }
}

/// Turns a panic in `list` into an answer.
fn contained<T>(list: impl FnOnce() -> Result<T, ErrorData>) -> Result<T, ErrorData> {
    std::panic::catch_unwind(AssertUnwindSafe(list)).unwrap_or_else(|_| {
        Err(ErrorData::internal_error("listing hit a bug in this server; see its log", None))
    })
}

#[cfg(test)]
mod tests {
    use rmcp::{model::RequestId, service::serve_directly};
    use turbomcp_openapi::OpenApiProvider;

    use super::*;

    #[tokio::test]
    async fn a_panic_in_a_call_becomes_an_error_result() {
        let document = r#"{"openapi": "3.0.0", "info": {"title": "T"}, "paths": {}}"#;
        let served = Served::new(OpenApiProvider::from_string(document).unwrap().into_handler());
        let (stream, _client) = tokio::io::duplex(64);
        let running = serve_directly(Adapter::for_connection(served), stream, None);
        let context = Context::new(RequestId::Number(1), running.peer().clone());

        let outcome = supervised(async { panic!("a bug") }, &context).await;
        let result = content::tool_result("op", outcome, &context);
        assert_eq!(result.is_error, Some(true));
        assert!(result.content[0].as_text().unwrap().text.contains("a bug in this server"));
    }
}
