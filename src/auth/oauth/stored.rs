//! Serves the tokens that a login has stored, and refreshes them.

use std::sync::{Arc, Mutex};

use oauth2::RefreshToken;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::RwLock;

use super::{
    BoundClient,
    exchange::OAuthError,
    store::{self, Entry, Key, Record, TokenPair},
};
use crate::{
    auth::{
        Token,
        tokens::{NoToken, is_fresh, lock},
    },
    base::setting::Setting,
    net::authority,
};

/// Each refresh holds this for reading, from its request until its tokens are stored. It is a
/// static, since `Login::finish_refreshes` takes no value that could hold it.
pub(super) static REFRESHES: RwLock<()> = RwLock::const_new(());

/// The login of one scheme.
pub(in crate::auth) struct StoredTokens {
    pub bound: BoundClient,
    pub(super) entry: Result<Entry, NoToken>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// The access token that the API has answered with 401 since the last was handed out.
    refused: Option<SecretString>,
    refresh_token: Option<RefreshToken>,
}

impl StoredTokens {
    pub fn new(bound: BoundClient) -> Self {
        Self { entry: entry(&bound), bound, seen: Mutex::default() }
    }

    async fn record(&self) -> Result<Record, NoToken> {
        let nobody = || format!("nobody is signed in; {}", self.bound.client.how_to_log_in());
        self.entry.clone()?.read().await?.ok_or_else(|| NoToken::Failed(nobody()))
    }

    async fn usable(self: &Arc<Self>) -> Result<TokenPair, NoToken> {
        let refused = lock(&self.seen).refused.take();
        let stored = self.record().await?.tokens;
        let is_refused =
            refused.is_some_and(|it| it.expose_secret() == stored.access_token.secret());
        let is_due = stored.time_left().zip(stored.lifetime());
        let is_due = is_due.is_some_and(|(left, whole)| !is_fresh(left, whole));
        if stored.refresh_token.is_none() && stored.has_expired() {
            let how = self.bound.client.how_to_log_in();
            return Err(NoToken::Failed(format!("the login has expired; {how}")));
        }
        if stored.refresh_token.is_none() || !(is_refused || is_due) {
            return Ok(stored);
        }
        // In a task, since a call that gives up must not drop the new refresh token unwritten.
        let refreshing = tokio::spawn(refresh(self.clone(), stored.obtained_at));
        match refreshing.await.unwrap_or_else(|error| Err(NoToken::Failed(error.to_string()))) {
            Err(failure) if !is_refused && !stored.has_expired() => {
                tracing::warn!(
                    "cannot refresh the token for `{}`: {failure}",
                    self.bound.scheme.name
                );
                Ok(stored)
            }
            outcome => outcome,
        }
    }

    pub async fn token(self: &Arc<Self>) -> Result<Token, NoToken> {
        let tokens = self.usable().await?;
        lock(&self.seen).refresh_token.clone_from(&tokens.refresh_token);
        let secret = tokens.access_token.secret().as_str().into();
        Ok(Token { secret, lifetime: tokens.time_left() })
    }

    /// Another process may have refreshed, logged out, or logged in as someone else.
    pub async fn is_current(&self, token: &str) -> bool {
        let is_refused =
            lock(&self.seen).refused.as_ref().is_some_and(|it| it.expose_secret() == token);
        let (Ok(entry), false) = (&self.entry, is_refused) else { return false };
        matches!(entry.read().await, Ok(Some(it)) if it.tokens.access_token.secret() == token)
    }

    pub fn refused(&self, token: &str) {
        lock(&self.seen).refused = Some(token.into());
    }

    pub fn secrets(&self) -> Vec<String> {
        lock(&self.seen).refresh_token.iter().map(|token| token.secret().clone()).collect()
    }
}

fn entry(bound @ BoundClient { client, route, .. }: &BoundClient) -> Result<Entry, NoToken> {
    let lacking = |what, setting| NoToken::Failed(format!("{what}; give one with {setting}"));
    let home = route.home.as_ref().ok_or_else(|| {
        lacking("a login belongs to a base URL, and the document has none", Setting::BaseUrl)
    })?;
    let folder = client.store.clone().or_else(store::default_folder).ok_or_else(|| {
        lacking("this user has no home to hold a folder for tokens", Setting::TokenStore)
    })?;
    let key = Key {
        server: bound.server_url()?.as_str().trim_end_matches('/').into(),
        client_id: client.id.clone(),
        api_origin: home.origin().ascii_serialization(),
    };
    Ok(Entry::new(&folder, key))
}

/// Replaces the tokens that were obtained at `stale`, unless another process already has. A
/// refresh token that is used twice may end the login (RFC 9700, section 4.14.2).
async fn refresh(login: Arc<StoredTokens>, stale: u64) -> Result<TokenPair, NoToken> {
    let locked = login.entry.clone()?.lock().await?;
    let _under_way = REFRESHES.read().await;
    let mut record = login.record().await?;
    let is_stale = record.tokens.obtained_at == stale || record.tokens.has_expired();
    let Some(old) = record.tokens.refresh_token.clone().filter(|_| is_stale) else {
        return Ok(record.tokens);
    };
    let exchange = login.bound.exchange(&record.refresh_endpoint, record.auth_method);
    // Never the same as `stale`, since the others tell new tokens by it.
    let asked_at = Some(store::now()).filter(|now| *now != stale).unwrap_or(stale + 1);
    let granted = exchange.refresh(&old).await.map_err(|error| match error {
        OAuthError::Denied(denial) if !denial.is_transient() => NoToken::Failed(format!(
            "the login was not renewed, so it may have expired or been revoked ({} {denial}); {}",
            authority(&exchange.url),
            exchange.client.how_to_log_in()
        )),
        error => error.at(&exchange.url),
    })?;
    record.tokens = TokenPair::new(&granted, asked_at);
    // A server that does not rotate sends none.
    record.tokens.refresh_token.get_or_insert(old);
    locked.write(&record).await?;
    Ok(record.tokens)
}
