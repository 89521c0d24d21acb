//! Caches fetched tokens until they are about to expire or are refused.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::future::BoxFuture;
use secrecy::SecretString;
use tokio::time::{Instant, timeout};
use url::Url;

use super::Token;
use crate::{
    base::error::OpenApiError,
    net::{Deadline, Fault, Refusal},
};

/// How long before its expiry a token is renewed; for a short-lived one, at half its life.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);

/// The longest that a call waits for an early renewal before it goes on with the old token.
const MAX_RENEWAL_WAIT: Duration = Duration::from_secs(2);

type Fetch = BoxFuture<'static, Result<Token, NoToken>>;

/// Why there is no token. Each call that waited gets a copy.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum NoToken {
    #[error("blocked: {0}")]
    Blocked(Refusal),
    #[error("{0}")]
    Failed(String),
}

impl From<NoToken> for OpenApiError {
    fn from(failure: NoToken) -> Self {
        match failure {
            NoToken::Blocked(Refusal(reason)) => Self::SsrfBlocked(reason),
            NoToken::Failed(reason) => Self::ApiError(reason),
        }
    }
}

impl NoToken {
    /// For a request to `url` that failed.
    pub fn at(url: &Url, fault: Fault) -> Self {
        match fault {
            Fault::Blocked(refusal) => Self::Blocked(refusal),
            fault => Self::Failed(fault.describe(url)),
        }
    }

    pub fn into_fault(self, scheme: &str) -> Fault {
        let explain = |reason| format!("cannot get a token for `{scheme}`: {reason}");
        match self {
            Self::Blocked(Refusal(reason)) => Fault::Blocked(Refusal(explain(reason))),
            Self::Failed(reason) => Fault::Other(explain(reason)),
        }
    }
}

/// One scheme's tokens, by their scopes. The document bounds the number of scope sets.
#[derive(Default)]
pub(crate) struct TokenCache(Mutex<HashMap<Vec<String>, Arc<Slot>>>);

#[derive(Default)]
struct Slot {
    state: Mutex<State>,
    /// Held while a token is being fetched.
    fetching: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct State {
    cached: Option<Cached>,
    failure: Option<(Instant, NoToken)>,
}

#[derive(Clone)]
struct Cached {
    secret: Arc<SecretString>,
    asked_at: Instant,
    obtained_at: Instant,
    lifetime: Duration,
}

impl Cached {
    fn time_left(&self) -> Duration {
        self.lifetime.saturating_sub(self.asked_at.elapsed())
    }
}

/// Ignores poisoning: no token state is left half written by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether it is too early to renew a token.
pub(super) fn is_fresh(time_left: Duration, lifetime: Duration) -> bool {
    time_left > RENEWAL_MARGIN.min(lifetime / 2)
}

impl TokenCache {
    /// A token for `scopes` other than the `refused` one, for a call that ends at `deadline`.
    ///
    /// One token is fetched at a time. While the old one is valid, that happens in the background,
    /// and may fail or hang at no cost. Otherwise calls wait in line, and when the one that fetches
    /// gives up, the next takes over.
    pub async fn get<F: Future<Output = bool>>(
        &self,
        scopes: &[String],
        refused: Option<&Arc<SecretString>>,
        deadline: Deadline,
        is_current: impl Fn(Arc<SecretString>) -> F,
        fetch: impl Fn() -> Fetch,
    ) -> Result<Arc<SecretString>, NoToken> {
        let arrived = Instant::now();
        let slot = self.slot(scopes);
        let valid = || async {
            let cached = slot.valid(refused)?;
            is_current(cached.secret.clone()).await.then_some(cached)
        };
        if let Some(cached) = valid().await {
            if is_fresh(cached.time_left(), cached.lifetime) {
                return Ok(cached.secret);
            }
            if let Ok(guard) = slot.fetching.clone().try_lock_owned() {
                let time_left = deadline.remaining();
                let renewal = timeout(time_left, slot.clone().renew(fetch(), deadline));
                let renewal = tokio::spawn(async move { drop((renewal.await, guard)) });
                let wait = MAX_RENEWAL_WAIT.min(time_left.min(cached.time_left()) / 4);
                let _ = timeout(wait, renewal).await;
            }
            if let Some(cached) = valid().await {
                return Ok(cached.secret);
            }
        }
        let _guard = slot.fetching.lock().await;
        if let Some(cached) = valid().await {
            return Ok(cached.secret);
        }
        let failure = lock(&slot.state).failure.clone();
        match failure {
            Some((at, failure)) if at > arrived => Err(failure),
            _ => slot.clone().renew(fetch(), deadline).await,
        }
    }

    /// How long ago `token` was obtained, unless another has replaced it.
    pub fn age(&self, scopes: &[String], token: &Arc<SecretString>) -> Option<Duration> {
        let cached = lock(&self.slot(scopes).state).cached.clone()?;
        Arc::ptr_eq(&cached.secret, token).then(|| cached.obtained_at.elapsed())
    }

    fn slot(&self, scopes: &[String]) -> Arc<Slot> {
        let mut key = scopes.to_vec();
        key.sort();
        lock(&self.0).entry(key).or_default().clone()
    }
}

impl Slot {
    /// The cached token, unless it has expired or is the `refused` one.
    fn valid(&self, refused: Option<&Arc<SecretString>>) -> Option<Cached> {
        let cached = &mut lock(&self.state).cached;
        // By identity, so that many calls refused with one token renew it once.
        cached.take_if(|it| refused.is_some_and(|refused| Arc::ptr_eq(refused, &it.secret)));
        cached.clone().filter(|cached| !cached.time_left().is_zero())
    }

    async fn renew(
        self: Arc<Self>,
        fetch: Fetch,
        deadline: Deadline,
    ) -> Result<Arc<SecretString>, NoToken> {
        let asked_at = Instant::now();
        let fetched = fetch.await;
        let mut state = lock(&self.state);
        // One call's timeout must not fail the calls that wait behind it.
        let shared = fetched.as_ref().err().filter(|_| !deadline.remaining().is_zero());
        state.failure = shared.map(|failure| (Instant::now(), failure.clone()));
        let Token { secret, lifetime } = fetched?;
        let secret = Arc::new(secret);
        let lifetime = lifetime.unwrap_or(Duration::MAX);
        let obtained_at = Instant::now();
        state.cached = Some(Cached { secret: secret.clone(), asked_at, obtained_at, lifetime });
        Ok(secret)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::{FutureExt, future::join_all};
    use secrecy::ExposeSecret;
    use tokio::time::{advance, sleep};

    use super::*;

    /// Issues the tokens "1", "2" and so on, each for an hour, and takes a second over each.
    #[derive(Default)]
    struct Counter {
        tokens: TokenCache,
        asked: Cell<u32>,
        down: Cell<bool>,
    }

    impl Counter {
        async fn get(&self, refused: Option<&Arc<SecretString>>) -> Option<Arc<SecretString>> {
            let fetch = || {
                self.asked.set(self.asked.get() + 1);
                let token = Token::new(&self.asked.get().to_string());
                let token = token.with_lifetime(Duration::from_secs(3600));
                let down = self.down.get().then(|| NoToken::Failed("down".into()));
                sleep(Duration::from_secs(1)).map(|()| down.map_or(Ok(token), Err)).boxed()
            };
            let deadline = Deadline::after(Duration::from_secs(30));
            self.tokens.get(&[], refused, deadline, |_| async { true }, fetch).await.ok()
        }

        async fn after(&self, seconds: u64) -> Option<String> {
            advance(Duration::from_secs(seconds)).await;
            Some(self.get(None).await?.expose_secret().to_owned())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_token_is_renewed_early_and_outlasts_a_failed_renewal() {
        let counter = Counter::default();
        assert_eq!(counter.after(0).await.unwrap(), "1");
        assert_eq!(counter.after(3500).await.unwrap(), "1");
        assert_eq!(counter.after(50).await.unwrap(), "2");
        counter.down.set(true);
        assert_eq!(counter.after(3550).await.unwrap(), "2");
        assert_eq!(counter.after(60).await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn waiting_calls_share_one_token_one_renewal_and_one_failure() {
        let counter = Counter::default();
        let first = join_all((0..9).map(|_| counter.get(None))).await;
        assert_eq!(counter.asked.get(), 1);
        let second = join_all(first.iter().map(|token| counter.get(token.as_ref()))).await;
        assert_eq!(counter.asked.get(), 2);
        counter.down.set(true);
        let third = join_all(second.iter().map(|token| counter.get(token.as_ref()))).await;
        assert_eq!(counter.asked.get(), 3);
        assert!(third.iter().all(Option::is_none));
    }

    #[tokio::test(start_paused = true)]
    async fn a_fetch_that_times_out_with_its_call_does_not_fail_a_later_call() {
        let (counter, limit) = (Counter::default(), Duration::from_secs(4));
        let hang = || sleep(limit).map(|()| Err(NoToken::Failed("timed out".into()))).boxed();
        let first = counter.tokens.get(&[], None, Deadline::after(limit), |_| async { true }, hang);
        let (first, later) = tokio::join!(first, sleep(limit / 2).then(|()| counter.get(None)));
        assert!(first.is_err());
        assert_eq!(later.unwrap().expose_secret(), "1");
    }
}
