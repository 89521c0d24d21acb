//! The limits that hold for all of a handler's APIs together.

use std::sync::Arc;
#[cfg(feature = "rmcp")]
use std::{
    collections::BTreeSet,
    sync::{Mutex, OnceLock},
};

use crate::{base::blocking::Workers, net::Budget};

/// A handler's APIs and clones share one of these, and a reload inherits it.
#[derive(Default)]
pub(crate) struct SharedLimits {
    /// The bytes of the replies and uploads in flight.
    pub budget: Arc<Budget>,
    pub workers: Workers,
    /// A permit for each script's child process, from the first script on.
    #[cfg(feature = "scripts")]
    pub children: std::sync::OnceLock<Arc<tokio::sync::Semaphore>>,
    /// Signs questions, unless replicas share a key.
    #[cfg(feature = "rmcp")]
    pub own_key: OnceLock<[u8; 32]>,
    /// The answers that were accepted: when each may be forgotten, and its nonce. Neither a reload
    /// nor another connection may make one valid again.
    #[cfg(feature = "rmcp")]
    pub used_answers: Mutex<BTreeSet<(u64, [u64; 2])>>,
}
