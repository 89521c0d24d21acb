//! Trades each caller's own token for one for the API (RFC 8693).

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use aws_lc_rs::digest::{SHA256, digest};
use futures_util::FutureExt;
use http::StatusCode;
use oauth2::TokenResponse;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    BoundClient,
    exchange::{Exchange, OAuthError},
    response::Granted,
};
use crate::{
    auth::{
        Token,
        tokens::{NoToken, TokenCache, lock},
    },
    base::setting::Setting,
    net::{Deadline, authority},
};

/// Past this many, the callers whose tokens end soonest are forgotten.
const MAX_CALLERS: usize = 10_000;

/// A caller's verified JWT. Stored in a call's context, in an `Arc`.
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) struct SubjectToken {
    pub secret: SecretString,
    pub issuer: Url,
    /// Its `exp`: the time since 1970.
    pub expiry: Duration,
}

pub(in crate::auth) struct ExchangedTokens {
    bound: BoundClient,
    /// An issuer and its token endpoint, cached after a success.
    endpoint: Mutex<Option<(Url, Exchange)>>,
    cache: Mutex<Cache>,
}

/// The tokens for the API, by the expiry and the digest of the token that they were traded for.
#[derive(Default)]
struct Cache(BTreeMap<(Duration, Vec<u8>), Arc<TokenCache>>);

impl Cache {
    fn entry(&mut self, token: &str, expiry: Duration, now: Duration) -> Arc<TokenCache> {
        while let Some(ended) = self.0.first_entry().filter(|first| first.key().0 <= now) {
            ended.remove();
        }
        let key = (expiry, digest(&SHA256, token.as_bytes()).as_ref().to_vec());
        if self.0.len() >= MAX_CALLERS && !self.0.contains_key(&key) {
            self.0.pop_first();
        }
        self.0.entry(key).or_default().clone()
    }
}

impl ExchangedTokens {
    pub fn new(bound: BoundClient) -> Self {
        Self { bound, endpoint: Mutex::default(), cache: Mutex::default() }
    }

    /// The caller's token for an operation that names `scopes`, in place of the `refused` one.
    pub async fn token(
        self: &Arc<Self>,
        subject: Option<&Arc<SubjectToken>>,
        scopes: &[String],
        refused: Option<&Arc<SecretString>>,
        deadline: Deadline,
    ) -> Result<Arc<SecretString>, NoToken> {
        let subject = subject.ok_or_else(|| NoToken::Failed(needs_jwt()))?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let cache = lock(&self.cache).entry(subject.secret.expose_secret(), subject.expiry, now);
        let scopes = self.bound.client.scopes_with(scopes);
        let fetch = || {
            let (this, subject, scopes) = (self.clone(), subject.clone(), scopes.clone());
            async move { this.fetch(&subject, &scopes, deadline).await }.boxed()
        };
        cache.get(&scopes, refused, deadline, |_| async { true }, fetch).await
    }

    async fn fetch(
        &self,
        subject: &SubjectToken,
        scopes: &[String],
        deadline: Deadline,
    ) -> Result<Token, NoToken> {
        let known = lock(&self.endpoint).clone().filter(|(issuer, _)| *issuer == subject.issuer);
        let is_proven = known.is_some();
        let mut exchange = match known {
            Some((_, exchange)) => exchange,
            None => self.discover(&subject.issuer, deadline).await.map_err(with_retry_advice)?,
        };
        exchange.deadline = Some(deadline);
        let own = subject.secret.expose_secret();
        let mut outcome = exchange.exchange_token(own, scopes).await;
        // Any other refusal is about the caller, and would only be repeated.
        let is_client_refused = matches!(&outcome, Err(OAuthError::Denied(denial))
            if denial.code == "invalid_client" || denial.status == StatusCode::UNAUTHORIZED);
        if !is_proven && is_client_refused && exchange.fall_back_to_form(&outcome) {
            outcome = exchange.exchange_token(own, scopes).await;
        }
        let granted = outcome.map_err(|error| failure(error, &exchange.url))?;
        let token = usable(&granted, own)
            .map_err(|why| NoToken::Failed(format!("{} {why}", authority(&exchange.url))))?;
        *lock(&self.endpoint) = Some((subject.issuer.clone(), exchange));
        Ok(token)
    }

    /// The document has no say in where a caller's token goes. The operator named the issuer, so
    /// its host may be private, for these requests alone.
    async fn discover(&self, issuer: &Url, deadline: Deadline) -> Result<Exchange, NoToken> {
        let mut bound = self.bound.clone();
        bound.client.issuer.get_or_insert_with(|| issuer.clone());
        let network = bound.route.network.with_allowed_host(&authority(issuer));
        bound.route.network = network.map_err(|error| NoToken::Failed(error.to_string()))?;
        let server = bound.find_server(deadline).await?;
        Ok(bound.exchange(&server.token, server.auth_method))
    }
}

/// Why an exchange cannot work without JWT sign-in.
pub(crate) fn needs_jwt() -> String {
    let (exchange, http, issuer) = (Setting::OauthExchange, Setting::Http, Setting::JwtIssuer);
    format!("{exchange} trades each caller's own JWT, so it needs {http} with {issuer}")
}

fn usable(granted: &Granted, own: &str) -> Result<Token, &'static str> {
    let secret = granted.access_token.secret();
    // RFC 8693, section 2.2.1.
    if granted.token_type.as_str().is_some_and(|it| it.eq_ignore_ascii_case("N_A")) {
        return Err("issued a token that is no access token");
    }
    if secret.trim() == own {
        return Err("gave back the token for this server, which never goes to the API");
    }
    Ok(Token { secret: secret.as_str().into(), lifetime: granted.expires_in() })
}

fn failure(error: OAuthError, url: &Url) -> NoToken {
    let is_transient = match &error {
        OAuthError::Denied(denial) => denial.is_transient(),
        OAuthError::Unreachable(_) => true,
        OAuthError::Unreadable(_) => false,
    };
    if is_transient { with_retry_advice(error.at(url)) } else { error.at(url) }
}

fn with_retry_advice(failure: NoToken) -> NoToken {
    let NoToken::Failed(why) = failure else { return failure };
    NoToken::Failed(format!("{why}. The issuer may be down; the sign-in is good, so try again"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_bounded_and_ends_with_the_callers_token() {
        let (mut cache, at) = (Cache::default(), Duration::from_secs);
        let first = cache.entry("ada", at(100), at(0));
        assert!(Arc::ptr_eq(&first, &cache.entry("ada", at(100), at(99))));
        assert!(!Arc::ptr_eq(&first, &cache.entry("bob", at(100), at(99))));
        assert!(!Arc::ptr_eq(&first, &cache.entry("ada", at(100), at(100))));

        for number in 0..=MAX_CALLERS {
            cache.entry(&number.to_string(), at(200), at(100));
        }
        assert_eq!(cache.0.len(), MAX_CALLERS);
    }
}
