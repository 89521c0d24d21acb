//! What a running tool can do, be it built in or a user's own.

use std::{collections::HashSet, fmt, sync::Arc};

use bytes::Bytes;
use serde_json::{Map, Value};

use super::{CallContext, OpenApiHandler, Target, ToolCall, ask, call::Admitted};
use crate::{
    CallError,
    base::blocking::{self, Workers},
    catalog::{ExtractedOperation, ToolDefinition},
    reply::{ApiResponse, Note, Reply, download::Download, shape},
};

impl<'a> ToolCall<'a> {
    /// The handler that the tool belongs to.
    pub fn handler(self) -> &'a OpenApiHandler {
        self.handler
    }

    /// The same call, in which the [internal](crate::RouteRule::internal) operations can be run too.
    #[must_use]
    pub fn with_internal_operations(self) -> Self {
        Self { handler: self.handler.with_internal_operations(), ..self }
    }

    /// Who is calling, and what they brought.
    pub fn context(self) -> &'a CallContext {
        self.observation.context
    }

    pub(crate) fn workers(self) -> &'a Workers {
        self.handler.workers()
    }

    /// Calls an operation for the same caller, under the same interceptors as any call.
    ///
    /// # Errors
    ///
    /// As [`OpenApiHandler::execute`].
    pub async fn execute(
        self,
        operation: &str,
        arguments: Value,
    ) -> Result<ApiResponse, CallError> {
        self.handler.execute(operation, arguments, self.context()).await
    }

    /// The operation of this name, if every interceptor [admits](crate::Interceptor::admit) this
    /// caller to it. With it, a tool can refuse a job before its first call.
    ///
    /// # Errors
    ///
    /// An unknown name, or an interceptor's refusal.
    pub async fn check_access(self, operation: &str) -> Result<&'a ExtractedOperation, CallError> {
        let (target, _) = self.handler.find_for(operation, Value::Null).await?;
        self.handler.chain(&target).admit(target.operation(), self.context())?;
        self.handler.operation(operation).ok_or_else(|| self.handler.unknown_name(operation))
    }

    /// Asks once for all the calls that a tool will make of these operations, if any of them needs
    /// approval. The question names the operations, and shows `details` whole.
    ///
    /// In the context that it gives, their calls go out without a question, and any other call
    /// that needs approval is refused. Ask before doing anything else: on MCP 2026-07-28 the error
    /// carries the question to the client, and the answer runs the tool again from its start.
    ///
    /// # Errors
    ///
    /// An unknown name, `details` over 64 KiB, a refusal by an interceptor, or anything but
    /// approval. Return it from the tool.
    pub async fn ask(self, operations: &[&str], details: &str) -> Result<CallContext, CallError> {
        let (mut targets, mut seen) = (Vec::new(), HashSet::new());
        for name in operations.iter().filter(|name| seen.insert(**name)) {
            targets.push(self.handler.find_for(name, Value::Null).await?.0);
        }
        if targets.iter().any(ask::needs_approval) {
            for target in &targets {
                self.handler.chain(target).admit(target.operation(), self.context())?;
            }
        }
        ask::approve_tool(&targets, details, self.context()).await
    }

    /// The bytes that a result may take: the least that any API of the handler allows.
    pub fn result_budget(self) -> Option<usize> {
        self.handler.services().filter_map(|service| service.settings.result_budget).min()
    }

    /// A reply of `text` and then the `notes`. Text past the budget is cut as an API's reply is, so
    /// JSON stays JSON.
    pub async fn reply(self, text: String, notes: Vec<String>) -> Reply {
        let budget = self.result_budget();
        let mut notes = notes.into_iter().map(Note::Other).collect();
        let bytes = text.len();
        let write =
            move || Reply::from_text(shape::fit(text, budget, &mut notes)).with_notes(&notes);
        self.workers().run(bytes, write).await
    }

    /// Saves a result that is over the budget and cannot be had again, and gives a note on where.
    #[cfg_attr(not(feature = "scripts"), allow(dead_code))]
    pub(crate) async fn save_if_over_budget(self, text: &str) -> Option<String> {
        self.result_budget().filter(|budget| text.len() > *budget)?;
        let folder = self.handler.services().find_map(|service| service.settings.folder.clone());
        let download = Download {
            destination: self.context().destination(folder)?,
            name: "result.txt".to_owned(),
            media_type: "text/plain".to_owned(),
            data: Bytes::copy_from_slice(text.as_bytes()),
        };
        let (Ok(note) | Err(note)) = blocking::run(blocking::ALWAYS, move || download.save()).await;
        Some(note)
    }

    /// Tells the caller, if they listen, that `done` steps are done. It must grow with each report.
    pub fn report_step(self, done: u32, message: &str) {
        self.context().steps.as_ref().inspect(|listener| listener(done, message));
    }

    /// Goes on as a call of `target`.
    pub(crate) async fn admit(
        self,
        target: Target,
        arguments: Value,
    ) -> Result<Admitted<'a>, CallError> {
        let chain = self.handler.chain(&target);
        Admitted::new(target, arguments, chain, self.observation).await
    }
}

impl fmt::Debug for ToolCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall").field("context", self.context()).finish_non_exhaustive()
    }
}

impl ToolDefinition {
    /// A tool whose arguments have this JSON Schema, to which `"type": "object"` is added if it
    /// has no type. Like MCP, it assumes the worst: a write that destroys, and is not idempotent.
    pub fn new(name: &str, description: &str, mut input_schema: Map<String, Value>) -> Self {
        input_schema.entry("type").or_insert_with(|| "object".into());
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            input_schema: Arc::new(input_schema),
            output_schema: None,
            read_only: false,
            destructive: true,
            idempotent: false,
            meta: Map::new(),
        }
    }

    /// Tells clients that the tool changes nothing.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, destructive: false, idempotent: true, ..self }
    }
}
