//! Collects one message from a client within its limits, on any transport.
//!
//! The SDK parses on the runtime's threads, and through several copies. So it gets a costly
//! message without the arguments, which the adapter parses later, in the call's own task. The same
//! goes for arguments with a number that it would change.

use std::{borrow::Cow, fmt::Display, sync::Arc};

use bytes::Bytes;
use rmcp::ErrorData;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::scanner::{Scanner, Size};
use crate::{
    base::{blocking::Workers, number},
    parse_arguments,
};

/// The SDK's own limit.
pub const DEFAULT_MAX_BYTES: usize = 16 << 20;
/// A message may hold a value for each this many bytes that it may have, and at least the default.
const BYTES_FOR_A_VALUE: usize = 16;
/// The limits of all that is not a tool's arguments, such as the id and `_meta`.
const MAX_ENVELOPE: Size = Size { bytes: 1 << 20, values: 10_000 };
/// The memory of a parsed value, for the lists and objects of one item that take the most.
const VALUE_MEMORY: usize = 384;
/// A message that takes no more memory than this is parsed at once.
const SMALL_MEMORY: usize = 128 << 10;

pub struct IncomingMessage {
    /// Empty once the message is over `max_bytes`.
    bytes: Vec<u8>,
    pub(super) scanner: Scanner,
    max_bytes: usize,
}

pub struct Message {
    /// What the SDK is to parse.
    pub json: Vec<u8>,
    /// The arguments, if `json` has an empty object in their place.
    pub arguments: Option<RawArguments>,
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum TooLarge {
    #[error("the request is larger than {0} bytes")]
    Bytes(usize),
    #[error("the request holds more than the limit of {0} JSON values")]
    Values(usize),
    #[error(
        "apart from a tool's arguments, a request may hold at most {} bytes and {} JSON values",
        MAX_ENVELOPE.bytes,
        MAX_ENVELOPE.values
    )]
    Envelope,
}

impl IncomingMessage {
    pub fn new(max_bytes: usize) -> Self {
        Self { bytes: Vec::new(), scanner: Scanner::default(), max_bytes }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.scanner.scan(chunk);
        if self.len() <= self.max_bytes {
            self.bytes.extend_from_slice(chunk);
        } else {
            self.bytes = Vec::new();
        }
    }

    pub fn len(&self) -> usize {
        self.scanner.size().bytes
    }

    /// Takes the message out. Its id can still be asked for.
    pub fn finish(&mut self, memory: &ArgumentMemory) -> Result<Message, TooLarge> {
        let (size, json) = (self.scanner.size(), std::mem::take(&mut self.bytes));
        let max_values = self.max_bytes.max(DEFAULT_MAX_BYTES) / BYTES_FOR_A_VALUE;
        let (place, values) = self.scanner.arguments().unwrap_or_default();
        if size.bytes > self.max_bytes {
            return Err(TooLarge::Bytes(self.max_bytes));
        }
        if size.values > max_values {
            return Err(TooLarge::Values(max_values));
        }
        if size.bytes - place.len() > MAX_ENVELOPE.bytes
            || size.values - values > MAX_ENVELOPE.values
        {
            return Err(TooLarge::Envelope);
        }
        let needed = place.len().saturating_add(values.saturating_mul(VALUE_MEMORY));
        // The SDK would round a long number.
        let has_literal = |arguments| matches!(number::tag_literals(arguments), Cow::Owned(_));
        let is_deferred = needed > SMALL_MEMORY || json.get(place.clone()).is_some_and(has_literal);
        match (json.get(..place.start), json.get(place.end..)) {
            (Some(before), Some(after)) if is_deferred => {
                let envelope = [before, b"{}", after].concat();
                let arguments = memory.defer(Bytes::from(json).slice(place), needed);
                Ok(Message { json: envelope, arguments: Some(arguments) })
            }
            _ => Ok(Message { json, arguments: None }),
        }
    }
}

/// For the large arguments of all calls in flight. A call that needs more has it all to itself.
const MAX_MEMORY: u32 = 512 << 20;

/// One permit for each byte.
pub struct ArgumentMemory(Arc<Semaphore>);

/// The arguments of a tool call, as the client wrote them.
#[derive(Clone)]
pub struct RawArguments {
    json: Bytes,
    needed: u32,
    memory: Arc<Semaphore>,
    /// The transport's permit for `json`, which is released once that is parsed.
    pub transport_permit: Option<Arc<OwnedSemaphorePermit>>,
}

impl ArgumentMemory {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(Semaphore::MAX_PERMITS.min(MAX_MEMORY as usize))))
    }

    /// `needed` is about how much memory `json` takes when parsed.
    pub(super) fn defer(&self, json: Bytes, needed: usize) -> RawArguments {
        let needed = needed.min(Semaphore::MAX_PERMITS).min(MAX_MEMORY as usize) as u32;
        RawArguments { json, needed, memory: Arc::clone(&self.0), transport_permit: None }
    }
}

impl RawArguments {
    /// Waits for memory, which stays taken until the permit is dropped.
    pub(super) async fn parse(
        self,
        workers: &Workers,
    ) -> Result<(Value, OwnedSemaphorePermit), ErrorData> {
        let Self { json, needed, memory, transport_permit } = self;
        let permit = memory.acquire_many_owned(needed).await.map_err(unreadable)?;
        let parse = move || {
            let _held = transport_permit;
            Ok((parse_arguments(&json).map_err(unreadable)?, permit))
        };
        workers.run(needed as usize, parse).await
    }
}

/// Half of a surrogate pair, `1e999` and very deep nesting are JSON to a client, but not to us.
pub(super) fn unreadable(cause: impl Display) -> ErrorData {
    let message = format!("the request cannot be read, so nothing was sent: {cause}");
    ErrorData::invalid_params(message, None)
}
