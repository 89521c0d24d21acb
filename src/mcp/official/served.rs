//! The handler that is being served, which a reload replaces.

use std::sync::{Arc, OnceLock};

use tokio::sync::watch;
use turbomcp_openapi::OpenApiHandler;

/// The current handler. Clones share it.
#[derive(Clone)]
pub struct Served(watch::Sender<Arc<Edition>>);

/// One handler, from its load until the last call that began on it ends.
pub(super) struct Edition {
    pub handler: OpenApiHandler,
    instructions: OnceLock<Option<String>>,
}

impl Served {
    /// Starts with this handler.
    pub fn new(handler: OpenApiHandler) -> Self {
        Self(watch::Sender::new(Edition::new(handler)))
    }

    /// Answers later requests with `handler`. Calls in flight finish on the old one.
    pub fn replace(&self, handler: OpenApiHandler) {
        self.0.send_replace(Edition::new(handler));
    }

    pub(super) fn current(&self) -> Arc<Edition> {
        Arc::clone(&self.0.borrow())
    }

    pub(super) fn replacements(&self) -> watch::Receiver<Arc<Edition>> {
        self.0.subscribe()
    }
}

impl Edition {
    fn new(handler: OpenApiHandler) -> Arc<Self> {
        Arc::new(Self { handler, instructions: OnceLock::new() })
    }

    /// Computed once, since the SDK asks for the server's details on every HTTP request.
    pub fn instructions(&self) -> Option<&str> {
        self.instructions.get_or_init(|| self.handler.server_instructions()).as_deref()
    }
}
