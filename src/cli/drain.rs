//! Lets a stop signal end `call` without losing a write's answer, its audit line or a token.

use std::time::Duration;

use tokio::{sync::mpsc, time::sleep};
use turbomcp_openapi::{CallContext, WriteTracker};

use super::{
    failure::{Failure, Result},
    signals::Signals,
    terminal,
};

/// As long as a server on stdio gives its calls.
const GRACE: Duration = Duration::from_secs(5);

/// Makes a call, and prints its result. A signal drops it at once, unless it has sent a write.
pub async fn run<T: Send + 'static>(
    call: impl AsyncFnOnce(&CallContext) -> Result<T>,
    print: fn(&T) -> Result<()>,
) -> Result<()> {
    let mut signals = Signals::stops_and_hangups()?;
    let tracker = WriteTracker::default();
    // The channel closes with the last copy of the context.
    let (in_use, mut released) = mpsc::channel::<()>(1);
    let context = CallContext::new().with_extension(tracker.clone()).with_extension(in_use);
    let mut work = Box::pin(async move {
        let result = call(&context).await?;
        // On a thread, so that a signal is heard while the reader of stdout takes nothing.
        tokio::task::spawn_blocking(move || print(&result)).await.map_err(Failure::work)?
    });
    tokio::select! {
        ended = &mut work => return ended,
        () = signals.next() => {}
    }
    if tracker.may_have_written() {
        terminal::note("the write has left; waiting for its answer, or a second signal");
        tokio::select! {
            ended = work => return ended,
            () = signals.next() => {}
            () = sleep(GRACE) => {}
        }
    } else {
        // A script makes no further call, but the writes that it has sent are still awaited.
        drop(work);
        if !released.is_closed() {
            terminal::note("stopped; waiting for what has left, or a second signal");
        }
        tokio::select! {
            _ = released.recv() => {}
            () = signals.next() => {}
            () = sleep(GRACE) => {}
        }
    }
    Err(Failure::work("stopped by a signal; a write that had left may have been carried out"))
}
