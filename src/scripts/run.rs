//! Runs one script: starts its child, makes its calls, and stops both when it ends.

use std::{io, pin::pin, sync::Mutex};

use futures_util::{
    FutureExt, StreamExt,
    future::{AbortHandle, Abortable, BoxFuture},
    stream::{self, FuturesUnordered},
};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{sleep, timeout},
};

use super::{
    Scripts,
    call::{Call, Run},
    code::{self, Shared},
    failure::Failure,
    files::{self, Action, FileCall},
    json, limits,
    permit::Permit,
    process::{Output, Process},
    protocol::{Message, read_from_child},
    report::{Report, Returned},
};
use crate::{CallContext, CallError, Reply, ToolCall, WriteTracker};

type Ending = Result<Returned, Failure>;
type Running<'a> = FuturesUnordered<Abortable<BoxFuture<'a, ()>>>;

/// A message of the child's. A call comes with its permits, unless it is too large for all of them.
struct Received<'a> {
    message: Message,
    payload: Vec<u8>,
    permits: Option<SemaphorePermit<'a>>,
}

#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub code: &'a str,
    /// The parts with which `code` begins.
    pub shared: &'a [Shared],
    /// The global `input` as JSON, or empty for none.
    pub input: &'a str,
}

/// Dropping the future kills the child, and drops the calls.
pub async fn run(
    scripts: &Scripts,
    script: Script<'_>,
    tool: ToolCall<'_>,
    context: CallContext,
) -> Result<Reply, CallError> {
    let code = script.code;
    let mut time_up = pin!(sleep(scripts.timeout));
    let (process, input, output) = tokio::select! {
        biased;
        () = &mut time_up => return Err(Failure::Busy.into_error(scripts, code)),
        started = Process::start(scripts, tool.handler().limits()) => {
            started.map_err(|error| Failure::NotStarted(error).into_error(scripts, code))?
        }
    };
    // The client hears of calls, and the pages of each would make its progress go back.
    let quota = files::quota();
    let context = context.with_progress(|_, _| {}).with_extension(quota.clone());
    let permits = Semaphore::new(limits::CALLS_AT_ONCE as usize);
    let is_saved = matches!(context.extension(), Some(Permit::Only(_)));
    let run = Run { tool, context, input, report: Mutex::new(Report::new(is_saved)), permits };
    let mut running = Running::new();
    let ending = tokio::select! {
        biased;
        () = &mut time_up => Err(Failure::Timeout),
        ending = run.converse(script, output, &mut running) => ending,
    };
    run.report().stop_unsent_calls();
    let exit = process.stop().await;
    if !matches!(ending, Err(Failure::Timeout)) {
        // Dropped now, a write that has left would have an unknown outcome.
        let _ = timeout(limits::GRACE, running.by_ref().count()).await;
    }
    drop(running);

    let budget = tool.result_budget();
    match ending {
        Ok(returned) => {
            let mut notes = run.report().notes(Some(&returned), budget);
            notes.extend(files::notes(&quota));
            if run.report().has_writes() {
                notes.extend(tool.save_if_over_budget(&returned.text).await);
            }
            Ok(tool.reply(returned.text, notes).await)
        }
        Err(mut failure) => {
            if let Failure::Ended(status) = &mut failure {
                *status = exit;
            }
            let own = code::locate(&mut failure, script.shared, code);
            let mut error = failure.into_error(scripts, own);
            let mut notes = run.report().notes(None, budget);
            notes.extend(files::notes(&quota));
            let may_write = run.context.extension().is_some_and(Permit::may_write);
            if may_write && !run.report().has_writes() {
                notes.insert(0, "No write was sent.".to_owned());
            }
            error.message.extend(notes.iter().flat_map(|note| ["\n", note]));
            Err(error)
        }
    }
}

impl Run<'_> {
    /// Sends the code, and then serves the child until it has no more to say.
    async fn converse<'a>(
        &'a self,
        script: Script<'_>,
        output: Output,
        running: &mut Running<'a>,
    ) -> Ending {
        self.input.send(script.input.as_bytes(), script.code.as_bytes()).await;
        // A stream keeps a message that is half read while a call is polled.
        let receive = |mut output| async move { Some((self.receive(&mut output).await, output)) };
        let mut messages = pin!(stream::unfold(output, receive));
        loop {
            let received = tokio::select! {
                biased;
                Some(received) = messages.next() => received,
                Some(_) = running.next() => continue,
            };
            let Received { message, payload, permits } = received.map_err(Failure::of_pipe)?;
            match message {
                Message::Call { id, name } => {
                    let permit = self.context.extension::<Permit>();
                    let name = permit.and_then(|it| it.name_of(&name)).unwrap_or(name);
                    running.push(self.start(Call { id, name, arguments: payload, permits })?);
                }
                Message::ReadFile { id, name, format } => {
                    let action = Action::Read(format);
                    running.push(self.start_file(FileCall { id, name, action, permits })?);
                }
                Message::WriteFile { id, name } => {
                    let action = Action::Write(payload);
                    running.push(self.start_file(FileCall { id, name, action, permits })?);
                }
                Message::Log => self.report().log(&payload)?,
                Message::Returned { has_value, unsent } => {
                    let text = String::from_utf8(payload).map_err(|_| Failure::Garbled)?;
                    return Ok(Returned { text, has_value, unsent });
                }
                Message::Failed { line } => return Err(Failure::Thrown { text: payload, line }),
                Message::OutOfMemory => return Err(Failure::OutOfMemory),
            }
        }
    }

    /// Nothing more is read while a call waits for permits, so the child cannot pile calls up here.
    async fn receive(&self, output: &mut Output) -> io::Result<Received<'_>> {
        const BYTES_PER_PERMIT: usize =
            limits::ARGUMENT_MEMORY_BYTES / limits::CALLS_AT_ONCE as usize;
        let (message, payload) = read_from_child(output).await?;
        let bytes = payload.len();
        let (weight, payload) = match message {
            Message::Call { .. } => {
                self.tool
                    .workers()
                    .run(bytes, move || (json::parsed_bytes(&payload), payload))
                    .await
            }
            Message::ReadFile { .. } | Message::WriteFile { .. } => (bytes, payload),
            _ => return Ok(Received { message, payload, permits: None }),
        };
        let needed = weight.div_ceil(BYTES_PER_PERMIT).max(1);
        let permits = match weight <= limits::ARGUMENT_MEMORY_BYTES {
            true => self.permits.acquire_many(needed as u32).await.ok(),
            false => None,
        };
        Ok(Received { message, payload, permits })
    }

    fn start<'a>(&'a self, call: Call<'a>) -> Result<Abortable<BoxFuture<'a, ()>>, Failure> {
        let (tracker, (abort, registration)) = (WriteTracker::default(), AbortHandle::new_pair());
        let number = self.report().start_call(&call.name, tracker.clone(), abort)?;
        Ok(Abortable::new(call.make(self, number, tracker).boxed(), registration))
    }

    /// It is never aborted, so that the result can name each file that was written.
    fn start_file<'a>(
        &'a self,
        call: FileCall<'a>,
    ) -> Result<Abortable<BoxFuture<'a, ()>>, Failure> {
        self.report().count_file_call()?;
        Ok(Abortable::new(call.make(self).boxed(), AbortHandle::new_pair().1))
    }
}
