//! Tells observers of each call when it starts and ends, however it ends.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use super::{CallContext, Target};
use crate::{CallError, CallErrorKind, Effect, catalog::ExtractedOperation};

/// Hears of every call to a handler, as an audit log or metrics need to.
///
/// Unlike an [`Interceptor`](crate::Interceptor), it also hears of wrong names, wrong arguments,
/// searches and calls that were dropped. It runs on the call's task, so it must not block.
pub trait Observer: Send + Sync + 'static {
    /// A call has begun. [`finished`](Self::finished) follows exactly once.
    fn started(&self, context: &CallContext) {
        let _ = context;
    }

    /// A call has ended.
    fn finished(&self, call: &FinishedCall<'_>);
}

/// One call, after its end. It holds nothing of the arguments or the reply.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct FinishedCall<'a> {
    /// How it came.
    pub via: Via,
    /// The operation's name, or else the tool's. `None` for a name that the caller made up.
    pub name: Option<&'a str>,
    /// The operation that it named, also through a tool of search mode.
    pub operation: Option<&'a ExtractedOperation>,
    /// That operation's effect, or a worse one that its values or a method override may have had.
    pub effect: Option<Effect>,
    /// Who called.
    pub context: &'a CallContext,
    /// How it ended.
    pub outcome: Outcome,
    /// Why a policy [denied](CallError::denied) it.
    pub reason: Option<&'a str>,
    /// The status of the API's response, if one arrived.
    pub status: Option<u16>,
    /// How long it took.
    pub duration: Duration,
}

/// How a call came to the handler.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Via {
    /// As a call of a tool.
    Tool,
    /// As a read of a resource.
    Resource,
    /// Through [`execute`](crate::OpenApiHandler::execute), as from inside a
    /// [`Tool`](crate::Tool), whose own call is reported too. Or as a read that `_edit` or
    /// `_until` made on the way.
    Execute,
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It worked.
    Ok,
    /// It failed. A status of 400 or more counts as [`CallErrorKind::Api`], and a panic as
    /// [`CallErrorKind::Failed`].
    Failed(CallErrorKind),
    /// Its future was dropped. A write may have been sent.
    Cancelled,
    /// It had `_dry_run`, so its request was shown and not sent.
    DryRun,
}

impl Outcome {
    /// `ok`, `denied`, `asked`, `invalid`, `timeout`, `api_error`, `failed`, `cancelled` or
    /// `dry_run`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed(CallErrorKind::Denied) => "denied",
            Self::Failed(CallErrorKind::Asked) => "asked",
            Self::Failed(CallErrorKind::Invalid | CallErrorKind::NotFound) => "invalid",
            Self::Failed(CallErrorKind::Timeout) => "timeout",
            Self::Failed(CallErrorKind::Api) => "api_error",
            Self::Failed(CallErrorKind::Blocked | CallErrorKind::Failed) => "failed",
            Self::Cancelled => "cancelled",
            Self::DryRun => "dry_run",
        }
    }
}

/// A running call, which is reported when this is dropped.
pub(super) struct Observation<'a> {
    pub observers: &'a [Arc<dyn Observer>],
    via: Via,
    pub context: &'a CallContext,
    start: Instant,
    /// Set once the name has been found to be a tool's.
    pub tool: Option<&'a str>,
    pub target: OnceLock<Target>,
    /// Set once the request is built.
    pub effect: OnceLock<Effect>,
    end: Option<(Outcome, Option<u16>)>,
    reason: Option<String>,
}

impl<'a> Observation<'a> {
    pub fn start(observers: &'a [Arc<dyn Observer>], via: Via, context: &'a CallContext) -> Self {
        observers.iter().for_each(|observer| observer.started(context));
        let (start, target, effect) = (Instant::now(), OnceLock::new(), OnceLock::new());
        Self { observers, via, context, start, tool: None, target, effect, end: None, reason: None }
    }

    /// Tells of a read that began at `start`, and that its call goes on to repeat.
    pub fn report_read(
        observers: &'a [Arc<dyn Observer>],
        context: &'a CallContext,
        target: &Target,
        start: Instant,
        status: u16,
    ) {
        let mut read = Self::start(observers, Via::Execute, context);
        (read.start, read.target) = (start, target.clone().into());
        drop(read.finish(Ok(status), |status| Some(*status)));
    }

    /// `status` gives `None` if no request was sent.
    pub fn finish<T>(
        mut self,
        result: Result<T, CallError>,
        status: fn(&T) -> Option<u16>,
    ) -> Result<T, CallError> {
        self.end = Some(match result.as_ref().map(status) {
            // Only a dry run of an operation succeeds without a request.
            Ok(None) if self.target.get().is_some() => (Outcome::DryRun, None),
            Ok(status @ Some(400..)) => (Outcome::Failed(CallErrorKind::Api), status),
            Ok(status) => (Outcome::Ok, status),
            Err(failure) => (Outcome::Failed(failure.kind()), failure.status),
        });
        // The message may quote arguments beside the cause.
        let denial = result.as_ref().err().filter(|it| it.kind() == CallErrorKind::Denied);
        self.reason = denial.map(|denial| denial.error.to_string());
        result
    }
}

impl Drop for Observation<'_> {
    fn drop(&mut self) {
        let (outcome, status) = self.end.unwrap_or_else(|| match std::thread::panicking() {
            true => (Outcome::Failed(CallErrorKind::Failed), None),
            false => (Outcome::Cancelled, None),
        });
        let operation = self.target.get().map(Target::operation);
        let name = operation.map(ExtractedOperation::name).or(self.tool);
        let (via, context, duration) = (self.via, self.context, self.start.elapsed());
        let effect = self.effect.get().copied().or(operation.map(ExtractedOperation::effect));
        let reason = self.reason.as_deref();
        let call = FinishedCall {
            via,
            name,
            operation,
            effect,
            context,
            outcome,
            reason,
            status,
            duration,
        };
        self.observers.iter().for_each(|observer| observer.finished(&call));
    }
}
