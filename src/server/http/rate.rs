//! Limits the rate of each caller: their requests, and the further calls that a script makes.

use std::{
    net::IpAddr,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use tokio::time::{Instant, sleep};

use super::refusal::Refusal;
use crate::{
    ApiResponse, CallContext, CallError, Interceptor, Next, PreparedCall, base::setting::Setting,
};

/// Lets a client connect and list at any rate.
const MIN_BURST: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// Idle callers are evicted once in this many requests.
const SWEEP_EVERY: usize = 4_096;
/// How long a script's call may wait for the limiter. By then its client has likely given up.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// As an interceptor, it delays a request's second and later calls to keep to the rate. Refusing
/// them would leave a job half done.
#[derive(Clone)]
pub struct CallerRate {
    limiter: Arc<DefaultKeyedRateLimiter<RateKey>>,
    requests: Arc<AtomicUsize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum RateKey {
    Subject(String),
    Ipv6Prefix(u128),
    Address(Option<IpAddr>),
}

/// A request that has been counted. Stored in the context of its calls.
struct Counted {
    key: RateKey,
    has_called: AtomicBool,
}

impl CallerRate {
    pub fn new(per_second: f64) -> Result<Self, String> {
        let quota = quota(per_second).ok_or_else(|| {
            format!("{} must be between 0.001 and 1000000 a second", Setting::CallerRate)
        })?;
        Ok(Self::with(quota))
    }

    pub fn with(quota: Quota) -> Self {
        Self { limiter: Arc::new(RateLimiter::keyed(quota)), requests: Arc::default() }
    }

    /// Counts one request against the context's caller, or else against the address.
    pub fn charge(
        &self,
        context: CallContext,
        address: Option<IpAddr>,
    ) -> Result<CallContext, Refusal> {
        if self.requests.fetch_add(1, Relaxed).is_multiple_of(SWEEP_EVERY) {
            self.limiter.retain_recent();
            self.limiter.shrink_to_fit();
        }
        let key = match (context.caller(), address) {
            (Some(name), _) => RateKey::Subject(name.to_owned()),
            // One IPv6 client commonly has a whole /64.
            (None, Some(IpAddr::V6(address))) => RateKey::Ipv6Prefix(address.to_bits() >> 64),
            (None, address) => RateKey::Address(address),
        };
        self.take(&key).map_err(Refusal::Rate)?;
        Ok(context.with_extension(Arc::new(Counted { key, has_called: false.into() })))
    }

    /// The error is the time until there is an allowance again.
    fn take(&self, key: &RateKey) -> Result<(), Duration> {
        let limiter = &self.limiter;
        limiter.check_key(key).map_err(|until| until.wait_time_from(limiter.clock().now()))
    }

    async fn wait_to_take(&self, key: &RateKey) -> Result<(), CallError> {
        let deadline = Instant::now() + MAX_WAIT;
        while let Err(wait) = self.take(key) {
            if Instant::now() + wait > deadline {
                let (refusal, setting) = (Refusal::Rate(wait), Setting::CallerRate);
                return Err(CallError::denied(&format!("{refusal} (the limit is {setting})")));
            }
            sleep(wait).await;
        }
        Ok(())
    }
}

impl Interceptor for CallerRate {
    async fn intercept(
        &self,
        call: PreparedCall,
        next: Next<'_>,
    ) -> Result<ApiResponse, CallError> {
        if let Some(request) = call.context().extension::<Arc<Counted>>()
            && request.has_called.swap(true, Relaxed)
        {
            self.wait_to_take(&request.key).await?;
        }
        next.run(call).await
    }
}

/// A caller may spend a second's worth at once.
fn quota(per_second: f64) -> Option<Quota> {
    if !(0.001..=1e6).contains(&per_second) {
        return None;
    }
    let burst = NonZeroU32::new(per_second.ceil() as u32)?.max(MIN_BURST);
    Some(Quota::with_period(Duration::from_secs_f64(per_second.recip()))?.allow_burst(burst))
}
