//! List, call and read, in the project's own types: one or more APIs behind one listing.

mod context;
mod discovery;
mod exchange;
mod folder;
mod indexing;
mod service;

use std::sync::{Arc, OnceLock};

use serde_json::Value;

pub use context::CallContext;
pub(crate) use folder::Folder;
pub(crate) use service::{Service, Settings};

use crate::{
    CallError, OpenApiError,
    catalog::{ExtractedOperation, Mode, ResourceDefinition, ToolDefinition, search::Index},
    reply::Reply,
    request::Request,
    schema::{nearest, shorten},
};
use discovery::SearchTool;

/// Clients cap tools at 128 or fewer, and a larger listing crowds out the conversation.
const MAX_AUTO_TOOLS: usize = 100;
const MAX_AUTO_BYTES: usize = 100_000;

pub(crate) struct Engine {
    pub title: String,
    pub version: String,
    services: Vec<Arc<Service>>,
    wanted: Mode,
    mode: OnceLock<Mode>,
    tools: OnceLock<Vec<ToolDefinition>>,
    resources: OnceLock<Vec<ResourceDefinition>>,
    index: OnceLock<Index>,
}

/// An exposed operation, with the API that it belongs to.
type Found<'a> = (&'a Service, &'a ExtractedOperation);

impl Engine {
    pub fn new(title: String, version: String, services: Vec<Arc<Service>>, wanted: Mode) -> Self {
        let (mode, tools, resources, index) = Default::default();
        Self { title, version, services, wanted, mode, tools, resources, index }
    }

    pub fn operations(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.services.iter().flat_map(|service| &service.catalog.exposed)
    }

    /// What `Auto` comes to.
    pub fn mode(&self) -> Mode {
        *self.mode.get_or_init(|| {
            let tools = || self.operations().filter(|operation| operation.is_tool());
            let mut bytes = 0;
            let is_too_large = |tool: &ExtractedOperation| {
                bytes += tool.tool_definition().size();
                bytes > MAX_AUTO_BYTES
            };
            match self.wanted {
                Mode::Auto if tools().count() > MAX_AUTO_TOOLS || tools().any(is_too_large) => {
                    Mode::Search
                }
                Mode::Auto => Mode::Tools,
                chosen => chosen,
            }
        })
    }

    pub fn tools(&self) -> &[ToolDefinition] {
        self.tools.get_or_init(|| match self.mode() {
            Mode::Search => SearchTool::ALL.map(SearchTool::definition).into(),
            _ => {
                self.operations().filter(|op| op.is_tool()).map(|op| op.tool_definition()).collect()
            }
        })
    }

    pub fn resources(&self) -> &[ResourceDefinition] {
        self.resources.get_or_init(|| match self.mode() {
            Mode::Search => Vec::new(),
            _ => self.operations().filter_map(ExtractedOperation::resource_definition).collect(),
        })
    }

    pub fn search(&self, query: &str, limit: usize) -> Vec<&ExtractedOperation> {
        let build = || indexing::index(&self.operations().collect::<Vec<_>>());
        let positions = self.index.get_or_init(build).search(query, limit);
        positions.into_iter().filter_map(|position| self.operations().nth(position)).collect()
    }

    fn named(&self, name: &str) -> Option<Found<'_>> {
        self.services.iter().find_map(|service| Some((&**service, service.catalog.named(name)?)))
    }

    /// The operation of this name, or an error that gives the nearest name.
    fn find(&self, name: &str) -> Result<Found<'_>, CallError> {
        self.named(name).ok_or_else(|| {
            let near = nearest(name, self.operations().map(ExtractedOperation::name));
            let error = OpenApiError::OperationNotFound(shorten(name, 200).into_owned());
            let message = match (near, self.mode()) {
                (Some(near), _) => format!("{error}; did you mean `{near}`?"),
                (None, Mode::Search) => format!("{error}; find one with `search_operations`"),
                (None, _) => error.to_string(),
            };
            CallError::new(error, message)
        })
    }

    fn search_tool(&self, name: &str) -> Option<SearchTool> {
        SearchTool::named(name).filter(|_| self.mode() == Mode::Search)
    }

    /// What a call of `tool` would run.
    pub fn operation_for_call(&self, tool: &str, arguments: &Value) -> Option<&ExtractedOperation> {
        let found = match self.search_tool(tool) {
            Some(SearchTool::Search | SearchTool::Describe) => return None,
            Some(_) => self.named(&discovery::name_in(arguments)?),
            None => self.named(tool),
        };
        found.map(|(_, operation)| operation)
    }

    /// The operation that a call means, and its own arguments.
    fn resolve(&self, tool: &str, arguments: Value) -> Result<(Found<'_>, Value), CallError> {
        match self.search_tool(tool) {
            Some(search_tool) => self.unwrap_call(search_tool, arguments),
            None => Ok((self.find(tool)?, arguments)),
        }
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: Value,
        context: &CallContext,
    ) -> Result<Reply, CallError> {
        match self.search_tool(tool) {
            Some(SearchTool::Search) => self.answer_search(arguments),
            Some(SearchTool::Describe) => self.answer_describe(arguments),
            _ => {
                let ((service, operation), arguments) = self.resolve(tool, arguments)?;
                service.call(operation, arguments, context).await
            }
        }
    }

    /// Like [`call`](Self::call), but a client may not call what is only a resource.
    pub async fn call_tool(
        &self,
        tool: &str,
        arguments: Value,
        context: &CallContext,
    ) -> Result<Reply, CallError> {
        let only_resource =
            self.named(tool).filter(|(_, op)| !op.is_tool() && self.search_tool(tool).is_none());
        if let Some(uri) = only_resource.and_then(|(_, operation)| operation.resource_uri()) {
            let message = format!("no tool is named `{tool}`; read the resource {uri}");
            return Err(CallError::new(OpenApiError::OperationNotFound(tool.to_owned()), message));
        }
        self.call(tool, arguments, context).await
    }

    pub fn dry_run(&self, tool: &str, arguments: Value) -> Result<Request, CallError> {
        let has_arguments = arguments.as_object().is_some_and(|given| !given.is_empty());
        if let Some((service, operation)) = self.resource_at(tool).filter(|_| !has_arguments) {
            return service.preview(operation, operation.arguments_in(tool)?.into());
        }
        let ((service, operation), arguments) = self.resolve(tool, arguments)?;
        service.preview(operation, arguments)
    }

    pub fn resource_at(&self, uri: &str) -> Option<Found<'_>> {
        self.services
            .iter()
            .find_map(|service| Some((&**service, service.catalog.resource_at(uri)?)))
    }

    pub async fn read(&self, uri: &str, context: &CallContext) -> Result<Reply, CallError> {
        let Some((service, operation)) = self.resource_at(uri) else {
            let uri = shorten(uri, 200).into_owned();
            let message = format!("no resource has the URI `{uri}`");
            return Err(CallError::new(OpenApiError::OperationNotFound(uri), message));
        };
        service.read(operation, operation.arguments_in(uri)?.into(), context).await
    }
}
