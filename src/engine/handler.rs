//! What a handler is made of. It holds tools, and a running tool holds it, so the two stand together.
//!
//! Its lists are in `listing`, its calls in `dispatch`, and those of a tool in `tool_call`.

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    CallContext, Interceptor, Interceptors, Observer, Prompt, Service, SharedLimits, Target,
    intercept::Chain, observe::Observation,
};
use crate::{
    CallError, OpenApiError, Result,
    base::{blocking::Workers, dyn_trait},
    catalog::{Effect, ExtractedOperation, ResourceDefinition, Rights, Roles, ToolDefinition},
    reply::Reply,
    request::Request,
};

/// One API or several, as an MCP server sees them. Clones are cheap and share their caches.
///
/// It implements TurboMCP's [`McpHandler`](turbomcp_core::handler::McpHandler). Its own methods
/// serve any other SDK. Dropping the future of a call drops its request.
#[derive(Clone)]
pub struct OpenApiHandler {
    pub(super) parts: Arc<Parts>,
}

#[derive(Clone, Default)]
pub(super) struct Parts {
    pub title: String,
    pub version: String,
    pub guide: Option<String>,
    pub prompts: Vec<Prompt>,
    pub services: Vec<Arc<Service>>,
    limits: Arc<SharedLimits>,
    pub interceptors: Interceptors,
    /// Those of each API's provider, by its prefix.
    api_interceptors: Vec<(String, Interceptors)>,
    pub observers: Vec<Arc<dyn Observer>>,
    pub tools: Vec<NamedTool>,
    pub discovery: Option<Discovery>,
    /// What each operation that is no read needs.
    pub write_role: Option<Roles>,
    /// Set once it is narrowed to a caller's roles.
    pub rights: Option<Rights>,
    /// The tools that narrowing has taken away, each with what it needs.
    pub refused_tools: HashMap<String, Roles>,
    /// Its narrowed handlers, by which of the requirements their callers meet.
    pub views: Arc<Mutex<IndexMap<Vec<bool>, OpenApiHandler>>>,
    pub tool_listing: OnceLock<Vec<ToolDefinition>>,
    pub resource_listing: OnceLock<Vec<ResourceDefinition>>,
    /// `None` if there are no internal operations.
    with_internal: OnceLock<Option<OpenApiHandler>>,
    pub cache: Arc<Mutex<http::Extensions>>,
}

/// How a model is told to find operations that are not listed.
#[derive(Clone, Copy)]
pub(crate) struct Discovery {
    pub instructions: fn(&OpenApiHandler) -> String,
    /// What to do about a name that is like no operation's.
    pub advice: &'static str,
}

impl OpenApiHandler {
    pub(crate) fn new(apis: impl Iterator<Item = (Arc<Service>, Interceptors)>) -> Self {
        let (api_interceptors, services): (_, Vec<_>) =
            apis.map(|(service, own)| ((service.prefix.clone(), own), service)).unzip();
        let (title, version) = Self::heading(services.iter().map(Arc::as_ref));
        let limits = services.first().map(|first| first.limits.clone()).unwrap_or_default();
        let parts = Parts { title, version, services, api_interceptors, ..Parts::default() };
        Self { parts: Arc::new(parts) }.with_limits(&limits)
    }

    /// The title and the version of these APIs together.
    pub(super) fn heading<'a>(services: impl Iterator<Item = &'a Service>) -> (String, String) {
        let (titles, versions): (Vec<_>, Vec<_>) =
            services.map(|it| (it.api.title.as_str(), it.api.version.as_str())).unzip();
        (titles.join(", "), versions.join(", "))
    }

    fn with_limits(self, limits: &Arc<SharedLimits>) -> Self {
        self.changed(|parts| {
            parts.limits = limits.clone();
            for service in parts.services.iter_mut().filter(|it| !Arc::ptr_eq(&it.limits, limits)) {
                Arc::make_mut(service).limits = limits.clone();
            }
        })
    }

    pub(crate) fn limits(&self) -> &Arc<SharedLimits> {
        &self.parts.limits
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.parts.limits.workers
    }

    /// The interceptors around the calls of `target`.
    pub(super) fn chain(&self, target: &Target) -> Chain<'_> {
        let Parts { interceptors, api_interceptors, .. } = &*self.parts;
        let own = api_interceptors.iter().find(|(prefix, _)| *prefix == target.service.prefix);
        Chain { of_handler: interceptors, of_api: own.map_or(&[], |(_, own)| own) }
    }

    pub(super) fn changed(mut self, change: impl FnOnce(&mut Parts)) -> Self {
        let parts = Arc::make_mut(&mut self.parts);
        (parts.tool_listing, parts.resource_listing, parts.views) = Default::default();
        parts.with_internal = OnceLock::new();
        change(parts);
        self
    }

    /// Puts an interceptor around the calls of all its APIs, outside those of their providers.
    #[must_use]
    pub fn with_interceptor(self, interceptor: impl Interceptor) -> Self {
        self.changed(|parts| parts.interceptors.push(Arc::new(interceptor)))
    }

    /// Tells `observer` of every call.
    #[must_use]
    pub fn with_observer(self, observer: impl Observer) -> Self {
        self.changed(|parts| parts.observers.push(Arc::new(observer)))
    }

    /// Lists a tool after the API's, in any mode. It replaces a tool of the same name, whose
    /// operation it can still [`execute`](Self::execute).
    #[must_use]
    pub fn with_tool(self, tool: impl Tool) -> Self {
        self.with_named_tool(NamedTool::new(tool))
    }

    pub(crate) fn with_named_tool(self, tool: NamedTool) -> Self {
        self.changed(|parts| {
            parts.tools.retain(|other| other.definition.name != tool.definition.name);
            parts.tools.push(tool);
        })
    }

    /// Sets the server's name, in place of the document's title.
    #[must_use]
    pub fn with_name(self, name: &str) -> Self {
        self.changed(|parts| parts.title = name.to_owned())
    }

    /// Gives the model a guide to the API. It is sent in every mode, before search mode's own
    /// instructions.
    #[must_use]
    pub fn with_instructions(self, guide: &str) -> Self {
        self.changed(|parts| parts.guide = Some(guide.trim().to_owned()))
    }

    /// Lists a prompt.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if its name is blank or another prompt's.
    pub fn with_prompt(self, prompt: Prompt) -> Result<Self> {
        let name = &prompt.name;
        if name.trim().is_empty() {
            return Err(OpenApiError::invalid("name", "a prompt needs a name"));
        }
        if self.parts.prompts.iter().any(|other| other.name == *name) {
            let reason = format!("another prompt is named `{name}`; choose another name");
            return Err(OpenApiError::invalid("name", reason));
        }
        for argument in prompt.unused_arguments() {
            tracing::warn!(
                "the prompt `{name}` has no `{{{{{argument}}}}}`, so it ignores that argument"
            );
        }
        Ok(self.changed(|parts| parts.prompts.push(prompt)))
    }

    /// Stops listing the operations. They can still be called and read.
    pub(crate) fn with_discovery(self, discovery: Discovery) -> Self {
        self.changed(|parts| parts.discovery = Some(discovery))
    }

    /// Prepares this handler to replace `previous`, as after a reload. Each API then counts its
    /// requests together with its predecessor's, unless its limits have changed. It also keeps the
    /// files folder that is open, in case its path now leads elsewhere. And no name comes to mean
    /// another method or path: an operation keeps its name, and a new one of that name gets a number.
    ///
    /// The two also share the memory for replies, the cap on scripts, and the record of used approvals.
    #[must_use]
    pub fn inherit_limits_from(self, previous: &Self) -> Self {
        self.with_limits(previous.limits()).changed(|parts| {
            parts.cache = Arc::default();
            for service in &mut parts.services {
                if let Some(before) = previous.services().find(|it| it.prefix == service.prefix) {
                    Arc::make_mut(service).inherit_from(before);
                }
            }
        })
    }

    /// The same handler, in which the internal operations are exposed too. It is for tools.
    pub(crate) fn with_internal_operations(&self) -> &Self {
        let expose = |parts: &mut Parts| {
            parts.cache = Arc::default();
            for service in &mut parts.services {
                let catalog = service.catalog.with_internal_exposed();
                Arc::make_mut(service).catalog = Arc::new(catalog);
            }
        };
        let view = self.parts.with_internal.get_or_init(|| {
            let mut skipped = self.services().flat_map(|service| &service.catalog.skipped);
            skipped.any(ExtractedOperation::is_internal).then(|| self.clone().changed(expose))
        });
        view.as_ref().unwrap_or(self)
    }

    pub(crate) fn services(&self) -> impl ExactSizeIterator<Item = &Service> {
        self.parts.services.iter().map(Arc::as_ref)
    }

    pub(crate) fn may_ask(&self) -> bool {
        self.services().any(|service| service.settings.asking.from.is_some())
    }

    /// Whether a call may need approval, and the server has yet to say how its client gives it.
    pub(crate) fn wants_approver(&self, context: &CallContext) -> bool {
        self.may_ask() && context.approver().is_none()
    }

    /// The longest that a call of an operation or a tool may take.
    #[cfg(feature = "http")]
    pub(crate) fn longest_call(&self) -> Duration {
        let of_tools = self.parts.tools.iter().filter_map(|tool| tool.time_limit);
        self.services().map(|api| api.settings.timeout).chain(of_tools).max().unwrap_or_default()
    }

    pub(super) fn named_tool(&self, name: &str) -> Option<&NamedTool> {
        self.parts.tools.iter().find(|tool| tool.definition.name == name)
    }

    /// A value that is worked out from the operations on first use, and that clones share.
    pub(crate) fn cached<T: Send + Sync + 'static>(&self) -> Arc<OnceLock<T>> {
        let mut cache = self.parts.cache.lock().unwrap_or_else(PoisonError::into_inner);
        cache.get_or_insert_default::<Arc<OnceLock<T>>>().clone()
    }
}

impl fmt::Debug for OpenApiHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenApiHandler").field("title", &self.title()).finish_non_exhaustive()
    }
}

/// A tool that a handler lists and runs. Add one with [`OpenApiHandler::with_tool`].
///
/// ```
/// use serde_json::{Map, Value, json};
/// use turbomcp_openapi::{CallError, Reply, Tool, ToolCall, ToolDefinition};
///
/// struct CountPets;
///
/// impl Tool for CountPets {
///     fn definition(&self) -> ToolDefinition {
///         ToolDefinition::new("countPets", "Count the pets.", Map::new()).read_only()
///     }
///
///     async fn call(&self, _: Value, call: ToolCall<'_>) -> Result<Reply, CallError> {
///         let response = call.execute("listPets", json!({"_pages": 100})).await?;
///         let pets: Vec<Value> = response.error_for_status()?.json()?;
///         Ok(Reply::from_text(pets.len().to_string()))
///     }
/// }
/// ```
pub trait Tool: Send + Sync + 'static {
    /// How clients list it. It is asked for once, when the tool is added.
    fn definition(&self) -> ToolDefinition;

    /// Runs it. The `arguments` are the client's, and have not been checked against the schema.
    fn call(
        &self,
        arguments: Value,
        call: ToolCall<'_>,
    ) -> impl Future<Output = Result<Reply, CallError>> + Send;

    /// How long it may run, if that can be longer than one call of an operation. An HTTP server
    /// that is stopping waits this long for it.
    fn time_limit(&self) -> Option<Duration> {
        None
    }

    /// For a tool that stands for one operation: the name of the one that these arguments run.
    fn operation_name(&self, arguments: &Value) -> Option<String> {
        let _ = arguments;
        None
    }

    /// For a tool that stands for one operation: the request that it would send.
    ///
    /// # Errors
    ///
    /// As [`OpenApiHandler::dry_run`]. By default, always.
    fn dry_run(&self, arguments: Value, handler: &OpenApiHandler) -> Result<Request, CallError> {
        let _ = (arguments, handler);
        Err(no_single_request(&self.definition().name))
    }
}

pub(crate) fn no_single_request(tool: &str) -> CallError {
    CallError::invalid(tool, "this tool does not stand for one request, so there is none to show")
}

/// What a running [`Tool`] works with.
#[derive(Clone, Copy)]
pub struct ToolCall<'a> {
    pub(super) handler: &'a OpenApiHandler,
    pub(super) observation: &'a Observation<'a>,
}

dyn_trait! {
    pub(super) trait DynTool: Tool {
        async fn call(arguments: Value, call: ToolCall<'a>) -> Result<Reply, CallError>;
        fn operation_name(arguments: &Value) -> Option<String>;
        fn dry_run(arguments: Value, handler: &OpenApiHandler) -> Result<Request, CallError>;
    }
}

/// A tool that is no operation, with its definition.
#[derive(Clone)]
pub(crate) struct NamedTool {
    pub definition: ToolDefinition,
    #[cfg_attr(not(feature = "http"), allow(dead_code))]
    pub time_limit: Option<Duration>,
    /// Whether it reads the tagged strings of `base::number`, so that no digit is lost.
    pub takes_exact_numbers: bool,
    /// For a saved tool: its effect, and the names of the operations that it may call.
    pub saved: Option<(Effect, Vec<String>)>,
    pub roles: Vec<Roles>,
    pub(super) tool: Arc<dyn DynTool>,
}

impl NamedTool {
    pub fn new(tool: impl Tool) -> Self {
        let (definition, time_limit) = (tool.definition(), tool.time_limit());
        Self {
            definition,
            time_limit,
            takes_exact_numbers: false,
            saved: None,
            roles: Vec::new(),
            tool: Arc::new(tool),
        }
    }
}
