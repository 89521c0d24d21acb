//! One admitted request: what its caller may run, and the record of what it did.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use http::{HeaderValue, request::Parts};
use rmcp::{RoleServer, service::RequestContext};
use turbomcp_openapi::{CallContext, ExtractedOperation, OpenApiError, Reply};

use super::{Service, refusal::Refusal, sign_in::Caller, user_credentials::Presented};
use crate::mcp::official::{adapter::Ask, content::Failure};

/// Stands for a name that a caller made up, which belongs in no log or label.
const UNKNOWN: &str = "(unknown)";

pub struct Visit {
    service: Arc<Service>,
    caller: Caller,
    credentials: Presented,
    traceparent: Option<HeaderValue>,
    lacked_scope: AtomicBool,
}

impl Visit {
    /// Attaches a visit to a request that is about to go to the SDK.
    pub(super) fn attach(
        request: &mut Parts,
        service: Arc<Service>,
        caller: Caller,
    ) -> Result<Arc<Self>, Refusal> {
        let visit = Arc::new(Self {
            credentials: service.user_credentials.take(&mut request.headers)?,
            traceparent: request.headers.remove("traceparent"),
            lacked_scope: AtomicBool::new(false),
            service,
            caller,
        });
        request.extensions.insert(Arc::clone(&visit));
        Ok(visit)
    }

    /// The visit that an MCP request came with; on stdio there is none.
    pub fn of(context: &RequestContext<RoleServer>) -> Option<&Self> {
        context.extensions.get::<Parts>()?.extensions.get::<Arc<Self>>().map(Arc::as_ref)
    }

    pub fn traceparent(&self) -> Option<&str> {
        self.traceparent.as_ref()?.to_str().ok()
    }

    /// Adds the caller's credentials to `call`, or says why the caller may not run `operation`.
    /// Judging here, on the message as the SDK parsed it, leaves no second reading to disagree.
    pub fn authorize(
        &self,
        operation: Option<&ExtractedOperation>,
        call: CallContext,
    ) -> Result<CallContext, String> {
        let Some(operation) = operation else { return Ok(call) };
        if !operation.is_read_only() && !self.caller.may_write {
            self.lacked_scope.store(true, Ordering::Release);
            return Err(Refusal::Scope.to_string());
        }
        self.service.user_credentials.lend(&self.credentials, operation.api_prefix(), call)
    }

    /// Whether the call was denied for its scope, which HTTP answers with 403 and a challenge.
    pub(super) fn lacked_scope(&self) -> bool {
        self.lacked_scope.load(Ordering::Acquire)
    }

    pub fn begin<'a>(
        &'a self,
        ask: &Ask<'a>,
        operation: Option<&'a ExtractedOperation>,
        traceparent: Option<&'a str>,
    ) -> Record<'a> {
        self.service.metrics.in_flight.inc();
        let tool = match ask {
            Ask::Tool(name, _) => Some(*name),
            Ask::Resource(_) => None,
        };
        let trace_id = traceparent.and_then(|header| header.split('-').nth(1));
        let trace_id =
            trace_id.filter(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        Record { visit: self, tool, operation, trace_id, start: Instant::now() }
    }
}

/// A call that is running.
pub struct Record<'a> {
    visit: &'a Visit,
    tool: Option<&'a str>,
    operation: Option<&'a ExtractedOperation>,
    trace_id: Option<&'a str>,
    start: Instant,
}

impl Record<'_> {
    /// Writes the audit line, which holds nothing of the arguments, and counts the call.
    pub fn finish(self, result: &Result<Reply, Failure>) {
        let duration = self.start.elapsed();
        let (outcome, status) = outcome(result);
        let name = match (self.operation, self.tool) {
            (Some(operation), _) => operation.name(),
            // Only a search tool succeeds without an operation.
            (None, Some(tool)) if result.is_ok() => tool,
            (None, _) => UNKNOWN,
        };
        let Visit { service, caller, .. } = self.visit;
        service.metrics.in_flight.dec();
        service.metrics.count_call(name, outcome, duration);
        tracing::info!(
            target: "audit",
            caller = caller.name.as_str(),
            address = %caller.address,
            via = if self.tool.is_some() { "tools/call" } else { "resources/read" },
            operation = name,
            method = self.operation.map(|operation| operation.method.as_str()),
            path = self.operation.map(|operation| operation.path.as_str()),
            outcome,
            status,
            duration_ms = duration.as_micros() as f64 / 1e3,
            trace_id = self.trace_id,
            "call"
        );
    }
}

/// One of a few fixed words, and the status of the API's reply if there was one.
fn outcome(result: &Result<Reply, Failure>) -> (&'static str, Option<u16>) {
    use OpenApiError::{InvalidParameter, MissingParameter, OperationNotFound, Timeout};
    match result {
        Ok(reply) => ("ok", reply.status),
        Err(Failure::Denied(_)) => ("denied", None),
        Err(Failure::Cancelled) => ("cancelled", None),
        Err(Failure::Panicked) => ("failed", None),
        Err(Failure::Call(failure)) => {
            let word = match failure.error {
                InvalidParameter(..) | MissingParameter(_) | OperationNotFound(_) => "invalid",
                Timeout(_) => "timeout",
                _ if failure.status.is_some_and(|status| status >= 400) => "api_error",
                _ => "failed",
            };
            (word, failure.status)
        }
    }
}
