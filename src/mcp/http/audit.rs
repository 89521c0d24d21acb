//! Logs one line for each finished call. It holds nothing of the arguments.

use super::caller::CallerRequest;
use crate::{CallErrorKind, FinishedCall, Observer, Outcome, Via};

/// Stands for a name that a caller made up, which belongs in no log or label.
const UNKNOWN: &str = "(unknown)";

pub struct AuditLog;

impl Observer for AuditLog {
    fn finished(&self, call: &FinishedCall<'_>) {
        let address = CallerRequest::of(call.context).and_then(|request| request.address);
        let via = match call.via {
            Via::Tool => "tools/call",
            Via::Resource => "resources/read",
            Via::Execute => "execute",
        };
        tracing::info!(
            target: "audit",
            caller = call.context.caller(),
            address = address.map(tracing::field::display),
            via,
            operation = operation_name(call),
            method = call.operation.map(|operation| operation.method.as_str()),
            path = call.operation.map(|operation| operation.path.as_str()),
            outcome = call.outcome.as_str(),
            status = call.status,
            duration_ms = call.duration.as_micros() as f64 / 1e3,
            trace_id = call.context.traceparent().and_then(trace_id),
            "call"
        );
    }
}

/// What ran. A wrong call that found no operation has no name, even through a search tool.
pub fn operation_name<'a>(call: &FinishedCall<'a>) -> &'a str {
    use CallErrorKind::{Invalid, NotFound};
    let is_wrong = matches!(call.outcome, Outcome::Failed(Invalid | NotFound));
    match call.operation {
        Some(operation) => operation.name(),
        None => call.name.filter(|_| !is_wrong).unwrap_or(UNKNOWN),
    }
}

fn trace_id(traceparent: &str) -> Option<&str> {
    let id = traceparent.split('-').nth(1)?;
    (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}
