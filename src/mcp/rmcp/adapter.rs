//! Implements the SDK's `ServerHandler`: answers each MCP request from the current handler.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, DiscoverResult, GetPromptRequestParams,
        GetPromptResponse, GetPromptResult, Implementation, InitializeRequestParams,
        InitializeResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
        ListToolsResult, MetaObject, PaginatedRequestParams, PromptMessage,
        ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Role,
        ServerCapabilities, ServerConfig,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};
use tokio::sync::{Notify, OwnedSemaphorePermit};

use super::{
    ReloadableHandler,
    ask::{self, Pending, Retry},
    content, listing,
    message::RawArguments,
    progress::Progress,
    reloadable::LoadedHandler,
    revision,
};
use crate::{CallContext, OpenApiHandler, base::blocking::INLINE_BYTES, mcp::results};

type Context = RequestContext<RoleServer>;

/// A handler as the SDK's [`ServerHandler`], for one client.
///
/// A call is made in the [`CallContext`] that is among the extensions of its MCP request or of its
/// HTTP request, if there is one.
#[derive(Debug)]
pub struct Adapter {
    handler: ReloadableHandler,
    /// Whether the client stays connected, so that it can be told of a reload.
    connected: bool,
    /// Whether the client can open a temporary file of this machine.
    is_local: bool,
    is_announcing: AtomicBool,
}

/// Among a request's extensions, it is notified before a result that takes long to serialize.
#[derive(Clone, Default)]
pub(crate) struct LargeResult(pub Arc<Notify>);

/// Among a request's extensions, it says that the client takes no message but the result.
#[derive(Clone)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) struct ResultOnly;

/// Among an HTTP request's extensions: the roles that its handler is narrowed to.
#[derive(Clone)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) struct CallerRoles(pub Vec<String>);

impl Adapter {
    /// Serves a client that stays connected, and tells it when a reload changes the lists.
    pub fn new(handler: impl Into<ReloadableHandler>) -> Self {
        Self {
            handler: handler.into(),
            connected: true,
            is_local: false,
            is_announcing: AtomicBool::new(false),
        }
    }

    pub(super) fn on_streams(handler: ReloadableHandler) -> Self {
        Self { is_local: true, ..Self::new(handler) }
    }

    #[cfg(feature = "http")]
    pub(crate) fn for_one_request(handler: ReloadableHandler) -> Self {
        Self { connected: false, ..Self::new(handler) }
    }

    /// The current handler, as the request's caller may see it.
    fn loaded(&self, context: &Context) -> Arc<LoadedHandler> {
        let loaded = self.handler.loaded();
        match context.extensions.get::<Parts>().and_then(|head| head.extensions.get()) {
            Some(CallerRoles(roles)) if loaded.handler.has_roles() => loaded.for_roles(roles),
            _ => loaded,
        }
    }

    fn details(loaded: &LoadedHandler, announces_reloads: bool) -> ServerConfig {
        // Even where there are no prompts, some clients list them unasked, and give up on an error.
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts();
        let capabilities = match announces_reloads {
            true => capabilities.enable_tool_list_changed().enable_resources_list_changed(),
            false => capabilities,
        };
        let server = Implementation::new(loaded.handler.title(), loaded.handler.version());
        let mut details = ServerConfig::new(capabilities.build()).with_server_info(server);
        details.instructions = loaded.instructions();
        details
    }

    /// Without a handshake, each result names the server.
    fn result_meta(&self, context: &Context) -> Option<MetaObject> {
        revision::is_stateless(context).then(|| {
            let handler = &self.loaded(context).handler;
            let server = json!({ "name": handler.title(), "version": handler.version() });
            MetaObject(
                [("io.modelcontextprotocol/serverInfo".to_owned(), server)].into_iter().collect(),
            )
        })
    }

    /// A call that may ask takes over its `memory` and its permit of the transport, so that it can
    /// give them back while it waits.
    fn call_context(
        &self,
        handler: &OpenApiHandler,
        context: &mut Context,
        retry: Retry,
        memory: &mut Option<OwnedSemaphorePermit>,
    ) -> (CallContext, Option<Pending>) {
        let mut call: CallContext = take(context).unwrap_or_default();
        if self.is_local {
            call = call.with_temporary_downloads();
        } else if context.extensions.get::<Parts>().is_some() {
            call = call.with_private_downloads();
        }
        if let Some(traceparent) = context.meta.get_traceparent() {
            call = call.with_traceparent(traceparent);
        }
        let permits = take(context).into_iter().chain(memory.take().map(Arc::new));
        call = call.holding(permits.collect());
        if !handler.wants_approver(&call) {
            return (call, None);
        }
        let key = self.handler.state_key();
        let (call, pending) = ask::through_client(call, context, retry, key, self.connected);
        (call, Some(pending))
    }

    async fn answer_call(
        &self,
        request: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (loaded, name) = (self.loaded(&context), &request.name);
        let (arguments, mut memory) = match take::<RawArguments>(&mut context) {
            Some(raw) => {
                let parse = pin!(raw.parse(loaded.handler.workers()));
                let (arguments, memory) = until_cancelled(&context, parse).await??;
                (arguments, Some(memory))
            }
            None => (Value::Object(request.arguments.unwrap_or_default()), None),
        };
        let retry = Retry { state: request.request_state, responses: request.input_responses };
        let (call, pending) = self.call_context(&loaded.handler, &mut context, retry, &mut memory);
        let token = context.meta.get_progress_token();
        let token = token.filter(|_| take::<ResultOnly>(&mut context).is_none());
        let (call, progress) = Progress::listen(call, token);
        let knows_audio = revision::knows_audio(&context);

        let result = pin!(results::call_tool(&loaded.handler, name, arguments, &call, knows_audio));
        let result =
            until_cancelled(&context, pin!(progress.report_during(result, &context))).await?;
        if let Some(question) = pending.and_then(|it| it.result(result.as_ref().err()?)) {
            let mut question = question?;
            question.meta = self.result_meta(&context);
            return Ok(question.into());
        }
        let mut result = content::tool_result(result);
        result.meta = self.result_meta(&context);
        if content::tool_result_bytes(&result) > INLINE_BYTES {
            warn_of_large_result(&mut context);
        }
        Ok(result.into())
    }

    async fn list<T: Send + 'static>(
        &self,
        page: fn(&OpenApiHandler, Option<String>) -> Result<T, ErrorData>,
        asked: Option<PaginatedRequestParams>,
        mut context: Context,
    ) -> Result<T, ErrorData> {
        let cursor = asked.and_then(|asked| asked.cursor);
        let listing =
            self.handler.list(self.loaded(&context), move |handler| page(handler, cursor));
        let page = until_cancelled(&context, pin!(listing)).await?.ok_or_else(|| {
            ErrorData::internal_error("listing hit a bug in this server; see its log", None)
        })?;
        warn_of_large_result(&mut context);
        page
    }
}

// The SDK copies the future of each request several times, so the large ones are boxed.
impl ServerHandler for Adapter {
    fn get_info(&self) -> ServerConfig {
        Self::details(&self.handler.loaded(), self.connected)
    }

    /// The default would give every caller the details of the whole handler.
    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut details = Self::details(&self.loaded(&context), self.connected);
        details.protocol_version = self.negotiate_initialize(&request)?.protocol_version;
        Ok(details)
    }

    /// Clients that discover learn of a reload when their lists expire.
    async fn discover(&self, context: Context) -> Result<DiscoverResult, ErrorData> {
        let versions = self.supported_protocol_versions().into_owned();
        let found = DiscoverResult::from_server_info(
            versions,
            Self::details(&self.loaded(&context), false),
        );
        Ok(found.with_ttl_ms(listing::TTL_MS))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if !self.connected || self.is_announcing.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut changes = self.handler.list_changes();
        while changes.changed().await.is_ok()
            && context.peer.notify_tool_list_changed().await.is_ok()
            && context.peer.notify_resource_list_changed().await.is_ok()
        {}
    }

    async fn list_tools(
        &self,
        asked: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let meta = self.result_meta(&context);
        let page = Box::pin(self.list(listing::tools, asked, context)).await?;
        Ok(ListToolsResult { meta, ..page })
    }

    async fn list_resources(
        &self,
        asked: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let meta = self.result_meta(&context);
        let page = Box::pin(self.list(listing::resources, asked, context)).await?;
        Ok(ListResourcesResult { meta, ..page })
    }

    async fn list_resource_templates(
        &self,
        asked: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let meta = self.result_meta(&context);
        let page = Box::pin(self.list(listing::templates, asked, context)).await?;
        Ok(ListResourceTemplatesResult { meta, ..page })
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        let prompts = listing::prompts(&self.loaded(&context).handler);
        Ok(ListPromptsResult { meta: self.result_meta(&context), ..prompts })
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let loaded = self.loaded(&context);
        let filled =
            loaded.handler.fill_prompt(&request.name, &request.arguments.unwrap_or_default());
        let (prompt, text) =
            filled.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let mut result = GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]);
        result.meta = self.result_meta(&context);
        Ok(result.with_description(&prompt.description).into())
    }

    fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + Send {
        Box::pin(self.answer_call(request, context))
    }

    fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        mut context: Context,
    ) -> impl Future<Output = Result<ReadResourceResponse, ErrorData>> + Send {
        Box::pin(async move {
            let loaded = self.loaded(&context);
            let retry = Retry { state: request.request_state, responses: request.input_responses };
            let (call, pending) =
                self.call_context(&loaded.handler, &mut context, retry, &mut None);
            let read = results::read_resource(&loaded.handler, &request.uri, &call);
            let items = until_cancelled(&context, pin!(read)).await?;
            if let Some(question) = pending.and_then(|it| it.result(items.as_ref().err()?)) {
                let mut question = question?;
                question.meta = self.result_meta(&context);
                return Ok(question.into());
            }
            let items = items.map_err(|failure| content::read_error(failure, &request.uri))?;
            let mut result =
                ReadResourceResult::new(items.into_iter().map(content::contents).collect());
            result.meta = self.result_meta(&context);
            if content::read_result_bytes(&result) > INLINE_BYTES {
                warn_of_large_result(&mut context);
            }
            Ok(result.into())
        })
    }
}

/// Takes what a transport has attached to the MCP request, or to the HTTP request that held it.
fn take<T: Send + Sync + 'static>(context: &mut Context) -> Option<T> {
    let extensions = &mut context.extensions;
    extensions.remove().or_else(|| extensions.get_mut::<Parts>()?.extensions.remove())
}

fn warn_of_large_result(context: &mut Context) {
    if let Some(LargeResult(transport)) = take(context) {
        transport.notify_one();
    }
}

/// Left to the SDK, a cancelled request would run on.
async fn until_cancelled<T>(
    context: &Context,
    work: impl Future<Output = T> + Unpin,
) -> Result<T, ErrorData> {
    let finished = context.ct.run_until_cancelled(work).await;
    finished.ok_or_else(|| ErrorData::internal_error("the request was cancelled", None))
}
