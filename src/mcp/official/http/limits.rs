//! What one caller may take: the size of a request, the time to send it, and a rate.

use std::{
    net::IpAddr,
    num::NonZeroU32,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::{HttpSettings, refusal::Refusal};

/// The same as the SDK's limit for a message on stdio.
const MAX_REQUEST_BYTES: usize = 16 << 20;
const READ_TIMEOUT_SECONDS: f64 = 30.0;
/// Lets a client connect and list at any rate.
const LEAST_BURST: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// Callers whose allowance is full again are forgotten once in this many requests.
const SWEEP_EVERY: usize = 4_096;

pub struct Limits {
    pub max_request_bytes: usize,
    pub read_timeout: Duration,
    rate: Option<DefaultKeyedRateLimiter<Account>>,
    requests: AtomicUsize,
}

/// Whose allowance a request draws on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Account {
    Subject(String),
    Address(IpAddr),
}

impl Account {
    /// One IPv6 client commonly has a whole /64.
    pub fn of_address(address: IpAddr) -> Self {
        Self::Address(match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
        })
    }
}

impl Limits {
    pub fn new(settings: &HttpSettings) -> Result<Self, String> {
        let max_request_bytes = settings.max_request_bytes.unwrap_or(MAX_REQUEST_BYTES);
        if max_request_bytes == 0 {
            return Err("--max-request-bytes must be above 0".to_owned());
        }
        let seconds = settings.read_timeout.unwrap_or(READ_TIMEOUT_SECONDS);
        if !(0.001..=86_400.0).contains(&seconds) {
            return Err("--read-timeout must be between 0.001 and 86400 seconds".to_owned());
        }
        let rate = settings.caller_rate.map(|rate| {
            quota(rate).ok_or("--caller-rate must be between 0.001 and 1000000 a second")
        });
        Ok(Self {
            max_request_bytes,
            read_timeout: Duration::from_secs_f64(seconds),
            rate: rate.transpose()?.map(RateLimiter::keyed),
            requests: AtomicUsize::new(0),
        })
    }

    /// Counts one request against an account.
    pub fn charge(&self, account: impl FnOnce() -> Account) -> Result<(), Refusal> {
        let Some(rate) = &self.rate else { return Ok(()) };
        if self.requests.fetch_add(1, Relaxed).is_multiple_of(SWEEP_EVERY) {
            rate.retain_recent();
            rate.shrink_to_fit();
        }
        rate.check_key(&account())
            .map_err(|until| Refusal::Rate(until.wait_time_from(rate.clock().now())))
    }

    /// The whole body. The SDK would wait for it without end.
    pub async fn read(&self, body: Body) -> Result<Bytes, Refusal> {
        let limit = self.max_request_bytes;
        if body.size_hint().lower() > limit as u64 {
            return Err(Refusal::TooLarge(limit));
        }
        match tokio::time::timeout(self.read_timeout, Limited::new(body, limit).collect()).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal::TooLarge(limit)),
            Ok(Err(_)) => Err(Refusal::Broken),
            Err(_) => Err(Refusal::TooSlow),
        }
    }
}

/// A caller may spend a second's worth at once.
fn quota(per_second: f64) -> Option<Quota> {
    if !(0.001..=1e6).contains(&per_second) {
        return None;
    }
    let burst = NonZeroU32::new(per_second.ceil() as u32)?.max(LEAST_BURST);
    Some(Quota::with_period(Duration::from_secs_f64(per_second.recip()))?.allow_burst(burst))
}
