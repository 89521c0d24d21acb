//! Limits the size of a request, the time to send it, and the rate of each caller.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{HttpOptions, rate::CallerRate, refusal::Refusal};
use crate::{
    base::setting::Setting,
    mcp::rmcp::message::{ArgumentMemory, DEFAULT_MAX_BYTES, IncomingMessage, Message, TooLarge},
};

const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// Caps the bytes of all unparsed bodies, as a multiple of the request limit or its default,
/// whichever is larger.
const LARGEST_BODIES_AT_ONCE: usize = 16;
/// The start of each body needs no permits, so that large requests cannot starve small ones.
const UNCOUNTED_BYTES: usize = 64 << 10;

pub struct Limits {
    pub max_request_bytes: usize,
    pub read_timeout: Duration,
    pub rate: Option<CallerRate>,
    /// One permit for each byte of `max_waiting_bytes`.
    capacity: Arc<Semaphore>,
    max_waiting_bytes: usize,
    argument_memory: ArgumentMemory,
}

impl Limits {
    pub fn new(options: &HttpOptions) -> Result<Self, String> {
        let max_request_bytes = options.max_request_bytes.unwrap_or(DEFAULT_MAX_BYTES);
        if max_request_bytes == 0 {
            return Err(format!("{} must be above 0", Setting::MaxRequestBytes));
        }
        let read_timeout = options.read_timeout.unwrap_or(READ_TIMEOUT);
        if !(Duration::from_millis(1)..=Duration::from_secs(86_400)).contains(&read_timeout) {
            let setting = Setting::ReadTimeout;
            return Err(format!("{setting} must be between 0.001 and 86400 seconds"));
        }
        let max_waiting_bytes =
            max_request_bytes.max(DEFAULT_MAX_BYTES).saturating_mul(LARGEST_BODIES_AT_ONCE);
        let max_waiting_bytes = max_waiting_bytes.min(Semaphore::MAX_PERMITS);
        Ok(Self {
            max_request_bytes,
            read_timeout,
            rate: options.caller_rate.map(CallerRate::new).transpose()?,
            capacity: Arc::new(Semaphore::new(max_waiting_bytes)),
            max_waiting_bytes,
            argument_memory: ArgumentMemory::new(),
        })
    }

    /// Reads the whole body within the read timeout. The SDK has none.
    pub async fn read(&self, body: Body) -> Result<Message, Refusal> {
        let read = tokio::time::timeout(self.read_timeout, self.collect(body)).await;
        let (mut incoming, permit) = read.map_err(|_| Refusal::TooSlow)??;
        let mut message = incoming.finish(&self.argument_memory).map_err(|why| match why {
            TooLarge::Envelope => Refusal::EnvelopeTooLarge(why),
            _ => Refusal::TooLarge(why),
        })?;
        if let Some(arguments) = &mut message.arguments {
            arguments.transport_permit = permit.map(Arc::new);
        }
        Ok(message)
    }

    /// Permits are taken as bytes arrive, so a client cannot hold any by promising a large body.
    async fn collect(
        &self,
        mut body: Body,
    ) -> Result<(IncomingMessage, Option<OwnedSemaphorePermit>), Refusal> {
        let limit = self.max_request_bytes;
        let (mut incoming, mut permit) =
            (IncomingMessage::new(limit), None::<OwnedSemaphorePermit>);
        while body.size_hint().lower() <= limit as u64 && incoming.len() <= limit {
            let Some(frame) = body.frame().await else { return Ok((incoming, permit)) };
            let data = frame.map_err(|_| Refusal::Broken)?.into_data().unwrap_or_default();
            for chunk in data.chunks(UNCOUNTED_BYTES) {
                incoming.push(chunk);
                if incoming.len() > UNCOUNTED_BYTES {
                    let more =
                        Arc::clone(&self.capacity).try_acquire_many_owned(chunk.len() as u32);
                    let mut more = more.map_err(|_| Refusal::Busy(self.max_waiting_bytes))?;
                    permit.take().into_iter().for_each(|earlier| more.merge(earlier));
                    permit = Some(more);
                    // Other requests go on while a long body is scanned.
                    tokio::task::yield_now().await;
                }
            }
        }
        Err(Refusal::TooLarge(TooLarge::Bytes(limit)))
    }
}
