//! Keeps long work off the runtime's threads, where it would hold up every other call.

use std::{
    future::{pending, ready},
    panic::resume_unwind,
    sync::Arc,
    thread,
};

use futures_util::future::Either;
use serde_json::Value;
use tokio::{
    runtime::Handle,
    sync::Semaphore,
    task::{JoinError, spawn_blocking},
};

use super::json::Size;

/// Work on this many bytes takes about a millisecond. Below it, changing threads costs more than
/// it saves.
pub(crate) const INLINE_BYTES: usize = 256 << 10;

/// The size to give for work that is brief, but whose cost does not follow from its input.
pub(crate) const ALWAYS: usize = INLINE_BYTES + 1;

/// Work on more bytes than this is limited to half the cores. A thread for each would leave the
/// runtime's own threads only a sliver of the processor.
const HEAVY_BYTES: usize = 4 << 20;

/// The permits for heavy work. Work on a reply or on arguments, which may be of any size, runs here.
#[derive(Clone)]
pub(crate) struct Workers(Arc<Semaphore>);

impl Default for Workers {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Semaphore::new(cores.div_ceil(2))))
    }
}

impl Workers {
    /// As [`run`], but heavy work first waits for a permit.
    pub fn run<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        bytes: usize,
        work: F,
    ) -> impl Future<Output = T> + use<T, F> {
        start(bytes, (bytes > HEAVY_BYTES).then(|| self.0.clone()), work)
    }

    /// Drops arguments that were not needed. Freeing millions of values takes as long as making them.
    pub async fn discard(&self, arguments: Value) {
        self.run(weight(&arguments), move || drop(arguments)).await;
    }
}

/// Runs `work`, whose time grows with `bytes`: here and now if they are few, else on a blocking thread.
pub(crate) fn run<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = T> {
    start(bytes, None, work)
}

/// No `async fn`, or the future of every call would have space for `work` several times.
fn start<T: Send + 'static>(
    bytes: usize,
    permits: Option<Arc<Semaphore>>,
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = T> {
    if bytes <= INLINE_BYTES || Handle::try_current().is_err() {
        return Either::Left(ready(work()));
    }
    Either::Right(Box::pin(async move {
        let permit = match permits {
            Some(permits) => permits.acquire_owned().await.ok(),
            None => None,
        };
        // The permit goes with the work, which runs to its end even if this future is dropped.
        let done = spawn_blocking(move || (work(), drop(permit)).0).await;
        match done.map_err(JoinError::try_into_panic) {
            Ok(done) => done,
            Err(Ok(panic)) => resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this future.
            Err(Err(_)) => pending().await,
        }
    }))
}

/// The size to give for checking and encoding `arguments`. Counting stops once they are heavy.
pub(crate) fn weight(arguments: &Value) -> usize {
    // Checking one value can take as long as scanning this many bytes of a reply.
    const PER_VALUE: usize = 1024;
    const PER_BYTE: usize = 8;
    const MAX_DEPTH: usize = 128;
    let weight = |size: &Size| size.values * PER_VALUE + size.text_bytes * PER_BYTE;
    let is_heavy = |size: &Size| weight(size) > HEAVY_BYTES || size.depth > MAX_DEPTH;
    let size = Size::until(arguments, is_heavy);
    if is_heavy(&size) { usize::MAX } else { weight(&size) }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicUsize, Ordering::SeqCst},
        time::Duration,
    };

    use futures_util::future::join_all;
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn only_large_work_changes_threads() {
        let stays = async |arguments: Value| {
            run(weight(&arguments), || thread::current().id()).await == thread::current().id()
        };
        assert!(stays(json!({"title": "A bug", "labels": ["a", "b"]})).await);
        assert!(!stays(json!({"body": vec![0; 2000]})).await);
        assert!(!stays(json!({"body": "x".repeat(100_000)})).await);
        assert!(!stays(json!({"k".repeat(100_000): 1})).await);
    }

    #[tokio::test]
    async fn heavy_work_takes_at_most_half_the_cores() {
        static RUNNING: AtomicUsize = AtomicUsize::new(0);
        let work = || {
            let at_once = RUNNING.fetch_add(1, SeqCst) + 1;
            thread::sleep(Duration::from_millis(10));
            RUNNING.fetch_sub(1, SeqCst);
            at_once
        };
        let cores = thread::available_parallelism().unwrap().get();
        let workers = Workers::default();
        let counts = join_all((0..4 * cores).map(|_| workers.run(usize::MAX, work))).await;
        assert!(counts.iter().all(|at_once| *at_once <= cores.div_ceil(2)), "{counts:?}");
    }
}
