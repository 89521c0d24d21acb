//! Makes one call for a script, and gives its child the answer.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{HeaderMap, header::SET_COOKIE};
use indexmap::IndexMap;
use serde_json::{Map, Value};
use tokio::{
    runtime::Handle,
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use super::{
    binary, doubt, limits,
    process::Input,
    protocol::{Answer, Format},
    report::Report,
    unread::Fingerprint,
};
use crate::{
    ApiResponse, CallContext, CallError, Note, OpenApiError, OpenApiHandler, ToolCall,
    WriteTracker,
    api::MediaKind,
    base::{blocking, media::Syntax, number::Exact},
    net::Reservation,
    parse_arguments,
    reply::{body::Body, excerpt, note::Stop},
    request::as_object,
};

/// So much of a write's arguments tells it apart from others in the result.
const LABEL_BYTES: usize = 120;

const LOSSY: &str = "Bytes that are not valid in the reply's charset became \u{FFFD}.";

/// What the calls of a script share.
pub struct Run<'a> {
    pub tool: ToolCall<'a>,
    /// The caller's, with what the script may call.
    pub context: CallContext,
    pub input: Input,
    pub report: Mutex<Report>,
    /// A running call takes one permit, or several if its arguments are large.
    pub permits: Semaphore,
}

impl Run<'_> {
    pub fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A call as the child asked for it.
pub struct Call<'a> {
    pub id: u32,
    pub name: String,
    pub arguments: Vec<u8>,
    /// `None` if the arguments are too large to parse.
    pub permits: Option<SemaphorePermit<'a>>,
}

impl Call<'_> {
    /// `number` is the call's in the report.
    pub async fn make(mut self, run: &Run<'_>, number: u32, tracker: WriteTracker) {
        // The body counts among the replies in flight until the child has it.
        let reservation = Arc::new(Reservation::new(&run.tool.handler().limits().budget));
        let context =
            run.context.clone().with_extension(tracker.clone()).with_extension(reservation);
        // The script reports its calls, and the steps of a wait would make that progress go back.
        let context = context.with_step_listener(|_, _| {});
        let handler = run.tool.handler();
        let (result, fingerprint) = match self.parse(handler).await {
            Ok(Parsed { arguments, label, fingerprint }) => {
                run.report().label_call(number, label);
                let (handler, name, context) =
                    (handler.clone(), self.name.clone(), context.clone());
                let call = async move { handler.execute(&name, arguments, &context).await };
                (Lingering::new(tracker, call).await, fingerprint)
            }
            Err(error) => (Err(error), Fingerprint::default()),
        };
        let done = run.report().finish_call(number, &fingerprint, &result);
        let operation = handler.operation_for_call(&self.name, &Value::Null);
        let name = operation.map_or("an unknown operation", |operation| operation.name());
        run.tool.report_step(done, &format!("called {name}"));

        let declared = operation.and_then(|it| it.detail().response.offered.first());
        let declares_json = declared.is_some_and(|it| it.kind == MediaKind::Json);
        let bytes = result.as_ref().map_or(0, |response| response.body.len());
        let (answer, body, is_lossy) =
            handler.workers().run(bytes, move || answer(result, declares_json)).await;
        if is_lossy {
            run.report().notes.add(&self.name, LOSSY);
        }
        let head = serde_json::to_vec(&Answer { id: self.id, ..answer }).unwrap_or_default();
        run.input.send(&head, &body).await;
    }

    async fn parse(&mut self, handler: &OpenApiHandler) -> Result<Parsed, CallError> {
        /// Parsing a byte can take as long as scanning this many.
        const PER_BYTE: usize = 32;
        let json = std::mem::take(&mut self.arguments);
        if self.permits.is_none() {
            let most = limits::ARGUMENT_MEMORY_BYTES >> 20;
            return Err(unreadable(format!("they would take over {most} MiB; send less at once")));
        }
        let has = |key: &str| memchr::memmem::find(&json, key.as_bytes()).is_some();
        let needs_schemas = has(binary::BYTES) || has(doubt::DIGITS);
        let target = needs_schemas.then(|| (handler.clone(), self.name.clone()));
        let weight = json.len().saturating_mul(PER_BYTE);
        let parse = move || {
            let value = parse_arguments(&json).map_err(|error| unreadable(error.to_string()))?;
            let mut members = as_object(value)?;
            if let Some((handler, name)) = target {
                let operation = handler.operation_for_call(&name, &Value::Null);
                if let Some(operation) = operation {
                    doubt::resolve(&mut members, operation).map_err(unreadable)?;
                }
                binary::place(&mut members, operation).map_err(|why| unreadable(why.to_owned()))?;
            }
            let (label, fingerprint) = (label(&members), Fingerprint::of(&members));
            Ok(Parsed { arguments: members.into(), label, fingerprint })
        };
        handler
            .workers()
            .run(if needs_schemas { weight.max(blocking::ALWAYS) } else { weight }, parse)
            .await
    }
}

struct Parsed {
    arguments: Value,
    label: String,
    fingerprint: Fingerprint,
}

fn label(members: &Map<String, Value>) -> String {
    // Parameters name what is changed, so a long body must not crowd them out.
    let mut shown: Vec<_> = members.iter().map(|(name, it)| (name, Exact(it))).collect();
    shown.sort_by_key(|(name, _)| *name == "body");
    let shown = serde_json::to_string(&IndexMap::<_, _>::from_iter(shown)).unwrap_or_default();
    excerpt(&shown, LABEL_BYTES)
}

fn unreadable(reason: String) -> CallError {
    OpenApiError::InvalidParameter("arguments".to_owned(), reason).into()
}

/// The answer, its payload, and whether bytes were replaced to make that text.
fn answer(result: Result<ApiResponse, CallError>, declares_json: bool) -> (Answer, Bytes, bool) {
    let response = match result {
        Ok(response) => response,
        Err(CallError { status, message, .. }) => {
            let answer = Answer { status, failure: Some(message), ..Answer::default() };
            return (answer, Bytes::new(), false);
        }
    };
    let body = Body::read(&response.headers, response.body.clone());
    let (format, shortfall) = (format(&body, declares_json), shortfall(&response));
    let answer = Answer {
        format,
        status: Some(response.status),
        headers: Some(headers(&response.headers)),
        complete: response.is_complete(),
        failure: response.error_for_status().err().map(|error| error.message).or(shortfall),
        ..Answer::default()
    };
    let text = body.text.filter(|_| format != Format::Binary);
    (answer, text.map_or(body.data, Bytes::from), body.is_lossy)
}

/// Why `call` does not give a reply that lacks pages or a state that were asked for: a script would
/// go on as if it had them.
fn shortfall(response: &ApiResponse) -> Option<String> {
    response.notes.iter().find_map(|note| {
        let pages = match note {
            Note::Pages(pages) => pages,
            Note::ConditionNotMet(why) => {
                return Some(format!("{why} `request` gives the last reply."));
            }
            _ => return None,
        };
        let is_missed =
            matches!(pages.stop, Stop::Failure(_) | Stop::Size(_) | Stop::CannotFollow(_));
        (is_missed && pages.read < pages.asked)
            .then(|| format!("{pages} `request` gives the part that was read."))
    })
}

/// APIs often send JSON under another type, but a file that holds JSON is to stay text.
fn format(body: &Body, declares_json: bool) -> Format {
    let Some(text) = &body.text else {
        return if body.data.is_empty() { Format::Empty } else { Format::Binary };
    };
    let syntax = body.media_type.as_deref().map(Syntax::of);
    let subtype = body.media_type.as_deref().and_then(|it| it.rsplit(['/', '+']).next());
    match (subtype, text.trim_start().chars().next()) {
        _ if text.is_empty() => Format::Empty,
        _ if syntax == Some(Syntax::Json) => Format::Json,
        _ if syntax == Some(Syntax::Xml) => Format::Xml,
        (None, Some('<')) if text.starts_with("<?xml") => Format::Xml,
        (None, Some('{' | '[')) => Format::Json,
        (Some("plain" | "html"), Some('{' | '[')) if declares_json => Format::Json,
        // As a string, a file would lose its byte order mark or its encoding.
        _ if !body.is_declared_text && text.as_bytes() != body.data => Format::Binary,
        _ => Format::Text,
    }
}

/// Without cookies, which are credentials.
fn headers(headers: &HeaderMap) -> IndexMap<String, String> {
    let joined = |name| {
        let values = headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    };
    let names = headers.keys().filter(|name| *name != SET_COOKIE);
    names.map(|name| (name.as_str().to_owned(), joined(name))).collect()
}

/// A call that goes on in a task of its own if it is dropped after its write has left. Its
/// observers, such as the audit log, then learn how the write ended.
pub struct Lingering<T: Send + 'static> {
    call: Option<BoxFuture<'static, T>>,
    tracker: WriteTracker,
}

impl<T: Send + 'static> Lingering<T> {
    pub fn new(tracker: WriteTracker, call: impl Future<Output = T> + Send + 'static) -> Self {
        Self { call: Some(call.boxed()), tracker }
    }
}

impl<T: Send + 'static> Future for Lingering<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        // Taken out, so that a call which has ended or panicked is never polled again.
        let Some(mut call) = self.call.take() else { return Poll::Pending };
        let progress = call.poll_unpin(context);
        self.call = progress.is_pending().then_some(call);
        progress
    }
}

impl<T: Send + 'static> Drop for Lingering<T> {
    fn drop(&mut self) {
        if let Some(call) = self.call.take().filter(|_| self.tracker.may_have_written())
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(async move { drop(timeout(limits::GRACE, call).await) });
        }
    }
}
