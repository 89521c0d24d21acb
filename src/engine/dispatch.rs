//! Finds the tool or the operation that a request names, and runs it under observation.

use serde_json::Value;

use super::{CallContext, OpenApiHandler, Target, ToolCall, Via, observe::Observation, preview};
use crate::{
    CallError, OpenApiError, Result,
    base::{
        blocking::{self, Workers},
        number,
        text::{nearest, shorten},
    },
    catalog::ExtractedOperation,
    reply::{ApiResponse, Reply, render::Form},
    request::Request,
};

/// Which operations can be called by name.
#[derive(Clone, Copy, PartialEq)]
enum Callable {
    All,
    /// A client may not call what is only a resource.
    Tools,
}

impl OpenApiHandler {
    /// The operation that a call would run, also through the tools of search mode.
    pub fn operation_for_call(&self, tool: &str, arguments: &Value) -> Option<&ExtractedOperation> {
        let Some(named) = self.named_tool(tool) else { return self.operation(tool) };
        self.operation(&named.tool.operation_name(arguments)?)
    }

    /// The operation that reading a URI would run.
    pub fn operation_for_uri(&self, uri: &str) -> Option<&ExtractedOperation> {
        self.services().find_map(|service| service.catalog.resource_at(uri))
    }

    /// Calls any exposed operation by its name, or any other tool.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`](crate::OpenApiProvider::call).
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply> {
        Ok(self.call_tool(tool, arguments, &CallContext::new(), Callable::All).await?)
    }

    /// Calls a tool for a client. An operation that is only a resource is no tool.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`](crate::OpenApiProvider::call), with a message for the model.
    pub async fn call_with(
        &self,
        tool: &str,
        arguments: Value,
        context: &CallContext,
    ) -> Result<Reply, CallError> {
        self.call_tool(tool, arguments, context, Callable::Tools).await
    }

    /// Calls any exposed operation, and gives the response as data, whatever its status. `_pages`
    /// joins pages, but `_fields` and the result budget do not apply.
    ///
    /// # Errors
    ///
    /// An unknown name, a fault of the arguments, a refusal by an interceptor or the guard, a
    /// timeout, or a request that brought no response.
    pub async fn execute(
        &self,
        operation: &str,
        arguments: Value,
        context: &CallContext,
    ) -> Result<ApiResponse, CallError> {
        let observation = Observation::start(&self.parts.observers, Via::Execute, context);
        let call = ToolCall { handler: self, observation: &observation };
        let execute = async {
            let (target, arguments) = self.find_for(operation, arguments).await?;
            call.admit(target, arguments).await?.response().await
        };
        let result = Box::pin(execute).await;
        observation.finish(result, |response| (!response.is_dry_run()).then_some(response.status))
    }

    /// Reads a resource, such as `openapi://get/pets/7`.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`](crate::OpenApiProvider::call).
    pub async fn read(&self, uri: &str) -> Result<Reply> {
        Ok(self.read_with(uri, &CallContext::new()).await?)
    }

    /// Reads a resource for a client.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::call`](crate::OpenApiProvider::call), with a message for the model.
    pub async fn read_with(&self, uri: &str, context: &CallContext) -> Result<Reply, CallError> {
        let observation = Observation::start(&self.parts.observers, Via::Resource, context);
        let call = ToolCall { handler: self, observation: &observation };
        let read = async {
            let (handler, uri) = (self.clone(), Value::from(uri));
            // The URI is compared with that of each operation.
            let operations = self.services().map(|it| it.catalog.exposed.len()).sum::<usize>();
            let weight = blocking::weight(&uri).max(operations * 64);
            let find = move || (handler.resource(uri.as_str().unwrap_or_default()), uri);
            let (target, uri) = self.workers().run(weight, find).await;
            let arguments_in = |target: &Target, uri: Value| {
                Ok(target.operation().arguments_in(uri.as_str().unwrap_or_default())?.into())
            };
            let admitted = call.admit(target?, uri).await?;
            admitted.map_arguments(arguments_in).await?.reply(Form::Resource).await
        };
        let result = Box::pin(read).await;
        observation.finish(result, |reply| reply.status)
    }

    /// The request that a call would send, with its secrets masked. Nothing is sent. In place of a
    /// tool and its arguments, it takes a resource's URI alone. Interceptors and the signer do not
    /// run.
    ///
    /// # Errors
    ///
    /// An unknown name, a fault of the arguments, or no base URL.
    pub fn dry_run(&self, tool: &str, arguments: Value) -> Result<Request, CallError> {
        let has_arguments = arguments.as_object().is_some_and(|given| !given.is_empty());
        if !has_arguments
            && let Ok(target) = self.resource(tool)
            && self.shows(target.operation())
        {
            return preview(&target, target.operation().arguments_in(tool)?.into());
        }
        match self.named_tool(tool) {
            Some(named) => named.tool.dry_run(arguments, self),
            None => preview(&self.find(tool)?, arguments),
        }
    }

    async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
        context: &CallContext,
        callable: Callable,
    ) -> Result<Reply, CallError> {
        let named = self.named_tool(name);
        let in_run = named.map(|_| context.clone().in_run());
        let context = in_run.as_ref().unwrap_or(context);
        let mut observation = Observation::start(&self.parts.observers, Via::Tool, context);
        let is_tool = named.is_some() || self.parts.refused_tools.contains_key(name);
        observation.tool = is_tool.then_some(name);
        let call = ToolCall { handler: self, observation: &observation };
        let run = async {
            match named {
                Some(named) if named.takes_exact_numbers => named.tool.call(arguments, call).await,
                Some(named) => {
                    named
                        .tool
                        .call(with_plain_numbers(arguments, self.workers()).await?, call)
                        .await
                }
                None => {
                    let (target, arguments) = self.find_for(name, arguments).await?;
                    let operation = target.operation();
                    let is_refused = callable == Callable::Tools
                        && !operation.is_tool()
                        && self.shows(operation);
                    let Some(uri) = is_refused.then(|| operation.resource_uri()).flatten() else {
                        return Box::pin(call.admit(target, arguments).await?.reply(Form::Tool))
                            .await;
                    };
                    let message = format!("no tool is named `{name}`; read the resource {uri}");
                    observation.target.get_or_init(|| target);
                    self.workers().discard(arguments).await;
                    Err(not_found(name, message))
                }
            }
        };
        let result = run.await;
        observation.finish(result, |reply| reply.status)
    }

    pub(super) fn operation(&self, name: &str) -> Option<&ExtractedOperation> {
        self.services().find_map(|service| service.catalog.named(name))
    }

    fn target(&self, name: &str) -> Option<Target> {
        self.parts.services.iter().find_map(|service| Target::named(service, name))
    }

    /// The operation of this name if the caller may know of it, or an error that gives the nearest
    /// name.
    pub(crate) fn find(&self, name: &str) -> Result<Target, CallError> {
        let shown = self.target(name).filter(|target| self.shows(target.operation()));
        shown.ok_or_else(|| self.unknown_name(name))
    }

    /// The operation that a call names, a hidden one too, so that admission can say what it needs.
    /// The work on a wrong name is kept off the runtime's threads.
    pub(crate) async fn find_for(
        &self,
        name: &str,
        arguments: Value,
    ) -> Result<(Target, Value), CallError> {
        if let Some(target) = self.target(name) {
            return Ok((target, arguments));
        }
        self.workers().discard(arguments).await;
        if let Some(roles) = self.parts.refused_tools.get(name) {
            return Err(roles.denial());
        }
        let (handler, name) = (self.clone(), name.to_owned());
        Err(blocking::run(blocking::ALWAYS, move || handler.unknown_name(&name)).await)
    }

    /// Compares the name with every other, which takes a while in a large API.
    pub(super) fn unknown_name(&self, name: &str) -> CallError {
        let saved = self.saved_tools().map(|(tool, ..)| tool.name.as_str());
        let names = self.operations().map(ExtractedOperation::name).chain(saved);
        // A script that calls a saved tool has its name right, and still finds no operation.
        let near = nearest(name, names.filter(|known| *known != name));
        let advice = match (near, self.parts.discovery) {
            (Some(near), _) => format!("; did you mean `{near}`?"),
            (None, Some(discovery)) => format!("; {}", discovery.advice),
            (None, None) => String::new(),
        };
        let name = shorten(name, 200);
        not_found(&name, format!("no operation is named `{name}`{advice}"))
    }

    fn resource(&self, uri: &str) -> Result<Target, CallError> {
        self.operation_for_uri(uri).and_then(|it| self.target(it.name())).ok_or_else(|| {
            let uri = shorten(uri, 200);
            not_found(&uri, format!("no resource has the URI `{uri}`"))
        })
    }
}

fn not_found(name: &str, message: String) -> CallError {
    CallError::new(OpenApiError::OperationNotFound(name.to_owned()), message)
}

/// A user's own tool reads its arguments itself, so it gets plain numbers, or is not run.
async fn with_plain_numbers(mut arguments: Value, workers: &Workers) -> Result<Value, CallError> {
    workers
        .run(blocking::weight(&arguments), move || {
            let is_too_long =
                |it: &Value| number::literal(it).is_some() && number::exact(it).is_none();
            if let Some(long) = number::find(&arguments, &is_too_long) {
                let reason = format!(
                    "{} has more digits than this tool can take; round it, or give it as a string",
                    shorten(&number::to_json(long), 60)
                );
                return Err(CallError::invalid("arguments", reason));
            }
            number::simplify(&mut arguments);
            Ok(arguments)
        })
        .await
}
