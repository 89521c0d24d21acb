//! Keeps calls that wait, for a person or a condition, from holding up other calls.
//!
//! A waiting call gives back its share of the limits on running calls, and counts against a limit
//! of its own. Past that limit a call is refused: it cannot wait for capacity, since the answers
//! that would free some may never come.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::CallContext;

/// For the bodies of all of an API's waiting calls. A larger body waits alone.
const MAX_BYTES: usize = 256 << 20;
/// The least that a call counts for, so that at most 1,024 wait.
const LEAST_BYTES: usize = 256 << 10;

/// The capacity for calls that wait, with one permit for each byte.
#[derive(Clone)]
pub(crate) struct Waiting(Arc<Semaphore>);

impl Default for Waiting {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_BYTES)))
    }
}

impl Waiting {
    /// Counts a call as waiting if there is capacity, and gives back the server's permits for it.
    pub fn try_enter(&self, bytes: usize, context: &CallContext) -> Option<OwnedSemaphorePermit> {
        let permits = bytes.clamp(LEAST_BYTES, MAX_BYTES) as u32;
        let permit = Arc::clone(&self.0).try_acquire_many_owned(permits).ok()?;
        context.release_permits();
        Some(permit)
    }
}
