//! Fetched tokens, kept until they near their end or are refused.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use secrecy::SecretString;
use tokio::time::Instant;

use super::Token;
use crate::upstream::{fault::Fault, guard::Refusal};

/// How long before its end a token is renewed; for a short-lived one, at half its life.
const MARGIN: Duration = Duration::from_secs(60);

/// Why there is no token. Each call that waited gets a copy.
#[derive(Debug, Clone)]
pub(super) enum NoToken {
    Blocked(Refusal),
    Failed(String),
}

impl NoToken {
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
pub(super) struct Tokens(Mutex<HashMap<Vec<String>, Arc<tokio::sync::Mutex<Slot>>>>);

#[derive(Default)]
struct Slot {
    held: Option<Held>,
    failure: Option<(Instant, NoToken)>,
}

struct Held {
    secret: Arc<SecretString>,
    asked_at: Instant,
    lifetime: Duration,
}

impl Held {
    fn is_valid(&self) -> bool {
        self.asked_at.elapsed() < self.lifetime
    }

    fn is_fresh(&self) -> bool {
        self.asked_at.elapsed() < self.lifetime - MARGIN.min(self.lifetime / 2)
    }
}

impl Tokens {
    /// A token for `scopes` other than the `refused` one. `fetch` runs only if none is held, and
    /// for one caller at a time; if that caller gives up, the next in line takes over.
    pub async fn get<F: Future<Output = Result<Token, NoToken>>>(
        &self,
        scopes: &[String],
        refused: Option<&Arc<SecretString>>,
        fetch: impl FnOnce() -> F,
    ) -> Result<Arc<SecretString>, NoToken> {
        let arrived = Instant::now();
        let slot = self.slot(scopes);
        let mut slot = slot.lock().await;
        // By identity, so that many calls refused with one token renew it once.
        slot.held.take_if(|held| refused.is_some_and(|refused| Arc::ptr_eq(refused, &held.secret)));
        if let Some(held) = slot.held.as_ref().filter(|held| held.is_fresh()) {
            return Ok(held.secret.clone());
        }
        let failure = match slot.failure.clone() {
            Some((at, failure)) if at > arrived => failure,
            _ => match slot.renew(fetch()).await {
                Ok(secret) => return Ok(secret),
                Err(failure) => failure,
            },
        };
        // An early renewal that fails costs nothing while the old token lasts.
        let still_valid = slot.held.as_ref().filter(|held| held.is_valid());
        still_valid.map(|held| held.secret.clone()).ok_or(failure)
    }

    fn slot(&self, scopes: &[String]) -> Arc<tokio::sync::Mutex<Slot>> {
        let mut key = scopes.to_vec();
        key.sort();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone()
    }
}

impl Slot {
    async fn renew(
        &mut self,
        fetch: impl Future<Output = Result<Token, NoToken>>,
    ) -> Result<Arc<SecretString>, NoToken> {
        let asked_at = Instant::now();
        let fetched = fetch.await;
        self.failure = fetched.as_ref().err().map(|failure| (Instant::now(), failure.clone()));
        let Token { secret, lifetime } = fetched?;
        let secret = Arc::new(secret);
        let lifetime = lifetime.unwrap_or(Duration::MAX);
        self.held = Some(Held { secret: secret.clone(), asked_at, lifetime });
        Ok(secret)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;
    use secrecy::ExposeSecret;
    use tokio::time::{advance, sleep};

    use super::*;

    /// Issues the tokens "1", "2" and so on, each for an hour, and takes a second over each.
    #[derive(Default)]
    struct Counter {
        tokens: Tokens,
        asked: Cell<u32>,
        down: Cell<bool>,
    }

    impl Counter {
        async fn get(&self, refused: Option<&Arc<SecretString>>) -> Option<Arc<SecretString>> {
            let fetch = || async {
                self.asked.set(self.asked.get() + 1);
                sleep(Duration::from_secs(1)).await;
                let token = Token::new(&self.asked.get().to_string());
                let token = token.with_lifetime(Duration::from_secs(3600));
                if self.down.get() { Err(NoToken::Failed("down".into())) } else { Ok(token) }
            };
            self.tokens.get(&[], refused, fetch).await.ok()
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
}
