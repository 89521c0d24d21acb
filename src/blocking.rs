//! Keeps long work off the runtime's threads, where it would hold up every other call.

use std::{future::pending, panic::resume_unwind};

use serde_json::Value;
use tokio::{runtime::Handle, task::spawn_blocking};

/// Work on this many bytes takes about a millisecond. Below it, changing threads costs more than
/// it saves.
pub(crate) const INLINE_BYTES: usize = 256 << 10;

/// The size to give for work whose cost does not follow from its input.
pub(crate) const ALWAYS: usize = usize::MAX;

/// Runs `work`, whose time grows with `bytes`: here if they are few, else on a blocking thread.
pub(crate) async fn run<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if bytes <= INLINE_BYTES || Handle::try_current().is_err() {
        return work();
    }
    match spawn_blocking(work).await.map_err(|failure| failure.try_into_panic()) {
        Ok(done) => done,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => pending().await,
    }
}

/// The size to give for checking and encoding `arguments`. Counting stops past [`INLINE_BYTES`].
pub(crate) fn weight(arguments: &Value) -> usize {
    fn add(so_far: usize, value: &Value) -> Option<usize> {
        // Judging one value takes as long as scanning this many bytes of a reply.
        const PER_VALUE: usize = 256;
        const PER_BYTE: usize = 8;
        let text = value.as_str().map_or(0, str::len);
        let total = Some(so_far + PER_VALUE + text * PER_BYTE).filter(|it| *it <= INLINE_BYTES)?;
        match value {
            Value::Array(items) => items.iter().try_fold(total, add),
            Value::Object(members) => members
                .iter()
                .try_fold(total, |total, (key, item)| add(total + key.len() * PER_BYTE, item)),
            _ => Some(total),
        }
    }
    add(0, arguments).unwrap_or(ALWAYS)
}

/// Drops arguments that were not needed. Freeing millions of values takes as long as making them.
pub(crate) async fn discard(arguments: Value) {
    run(weight(&arguments), move || drop(arguments)).await;
}

#[cfg(test)]
mod tests {
    use std::thread;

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
}
