//! Signs a user in, with a [`browser`] or a device code, and out again.

mod browser;

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use futures_util::TryFutureExt;
use url::Url;

use super::{
    StoredTokens,
    discovery::Server,
    exchange::{AuthMethod, TIMEOUT},
    identity,
    response::Granted,
    store::{self, Entry, Record, TokenPair},
    stored::REFRESHES,
};
use crate::{
    auth::tokens::NoToken,
    base::{error::Result, setting::Setting},
    net::Deadline,
};

/// Signs the user of one security scheme in and out.
/// [`OpenApiProvider::login`](crate::OpenApiProvider::login) gives one.
///
/// Each method fails with [`SsrfBlocked`](crate::OpenApiError::SsrfBlocked) for a URL that may not
/// be used, and else with [`ApiError`](crate::OpenApiError::ApiError). A login that fails leaves
/// the stored one as it was.
pub struct Login {
    pub(in crate::auth) tokens: Arc<StoredTokens>,
    /// The scopes that the exposed operations need.
    pub(in crate::auth) scopes: Vec<String>,
}

/// A stored login.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SignedIn {
    /// Who it is, if the authorization server has said so.
    pub user: Option<String>,
    /// The scopes that were granted.
    pub scopes: Vec<String>,
    /// How long the login lasts, if it has no refresh token and its access token expires.
    pub ends_in: Option<Duration>,
    /// The file that holds its tokens.
    pub file: PathBuf,
}

/// What the user must do to finish a [device login](Login::with_device).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DeviceCode {
    /// The page to open, on any device.
    pub url: Url,
    /// The code to enter or to confirm there.
    pub user_code: String,
}

/// How a [logout](Login::logout) has ended. In each case no token is stored any more.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Logout {
    /// There was no login.
    NotSignedIn,
    /// The authorization server has revoked the login.
    Revoked,
    /// The authorization server offers no revocation.
    NotRevocable,
    /// The revocation failed, for this reason.
    RevocationFailed(String),
}

impl Login {
    /// The stored login, if there is one. No request is made.
    pub fn status(&self) -> Result<Option<SignedIn>> {
        let entry = self.tokens.entry.clone()?;
        Ok(entry.read_blocking()?.map(|record| SignedIn::new(record, &entry)))
    }

    /// Waits until each refresh that this process has sent is stored or has failed, which takes at
    /// most 30 seconds. Await it before the runtime ends: a refresh outlives a call that gives up,
    /// and its answer may hold the only refresh token that still works.
    pub async fn finish_refreshes() {
        drop(REFRESHES.write().await);
    }

    /// Runs the device flow (RFC 8628). `show` is given what the user must do.
    pub async fn with_device(&self, show: impl FnOnce(&DeviceCode)) -> Result<SignedIn> {
        let server = self.with_device_endpoint(self.prepare().await?).await?;
        let missing =
            || not_found("device authorization endpoint", "sign in with a browser".into());
        let endpoint = server.device.as_ref().ok_or_else(missing)?;
        let scopes = self.scopes_for(&server);
        let mut exchange = self.tokens.bound.exchange(endpoint, server.auth_method);
        let mut outcome = exchange.device_code(&scopes).await;
        if exchange.fall_back_to_form(&outcome) {
            outcome = exchange.device_code(&scopes).await;
        }
        let code = outcome.map_err(|error| error.at(endpoint))?;
        let complete = code.verification_uri_complete().and_then(|it| it.secret().parse().ok());
        let url = complete.unwrap_or_else(|| code.verification_uri().url().clone());
        self.tokens.bound.check_with_dns(&url).await?;
        show(&DeviceCode { url, user_code: code.user_code().secret().clone() });

        let exchange = self.tokens.bound.exchange(&server.token, exchange.auth_method);
        let granted = exchange.await_device(&code).await.map_err(|error| match error.code() {
            "expired_token" => login_failed("the device code expired before it was confirmed"),
            "access_denied" => login_failed("consent was refused (access_denied)"),
            _ => error.at(&server.token),
        })?;
        Ok(self.store_tokens(&granted, &server, exchange.auth_method).await?)
    }

    /// If the endpoints come from the document, checks the device endpoint or discovers one.
    async fn with_device_endpoint(&self, server: Server) -> Result<Server, NoToken> {
        let route = &self.tokens.bound.route;
        match (&server.issuer, &server.device) {
            (Some(_), _) => Ok(server),
            (None, Some(declared)) => route.check_trusted(declared).map(|()| server),
            (None, None) => Ok(route.discover_server(&server.token).await?.unwrap_or(server)),
        }
    }

    /// Revokes the tokens (RFC 7009), and deletes them even if that fails. Only when the guard
    /// refuses the server are they kept, since another setting will get them revoked.
    pub async fn logout(&self) -> Result<Logout> {
        let entry = self.tokens.entry.clone()?;
        if entry.read().await?.is_none() {
            return Ok(Logout::NotSignedIn);
        }
        // Keeps a running server from refreshing the tokens while they are being revoked.
        let locked = entry.lock().await?;
        let Some(record) = entry.read().await? else { return Ok(Logout::NotSignedIn) };
        let outcome = match self.revoke(record).await {
            Err(NoToken::Failed(why)) => Logout::RevocationFailed(why),
            outcome => outcome?,
        };
        locked.delete().await?;
        Ok(outcome)
    }

    async fn revoke(&self, record: Record) -> Result<Logout, NoToken> {
        let Record { revocation_endpoint: mut endpoint, refresh_endpoint, tokens, .. } = record;
        if endpoint.is_none() {
            let owner = self.tokens.bound.route.discover_server(&refresh_endpoint).await?;
            endpoint = owner.and_then(|server| server.revocation);
        }
        let Some(endpoint) = endpoint else { return Ok(Logout::NotRevocable) };
        let exchange = self.tokens.bound.exchange(&endpoint, record.auth_method);
        let revoke = |token| exchange.revoke(token).map_err(|error| error.at(&endpoint));
        match tokens.refresh_token {
            Some(refresh_token) => {
                revoke(refresh_token.into()).await?;
                // A server need not be able to revoke an access token (section 2).
                let _ = revoke(tokens.access_token.into()).await;
            }
            None => revoke(tokens.access_token.into()).await?,
        }
        Ok(Logout::Revoked)
    }

    /// Checks the token store and the server before the user is asked for anything.
    async fn prepare(&self) -> Result<Server, NoToken> {
        let entry = self.tokens.entry.clone()?;
        entry.read().await?;
        entry.lock().await?;
        let server = self.tokens.bound.find_server(Deadline::after(TIMEOUT)).await?;
        self.tokens.bound.check_with_dns(&server.token).await?;
        Ok(server)
    }

    fn scopes_for(&self, server: &Server) -> Vec<String> {
        self.tokens.bound.scopes_for(server, &self.scopes)
    }

    async fn store_tokens(
        &self,
        granted: &Granted,
        server: &Server,
        auth_method: AuthMethod,
    ) -> Result<SignedIn, NoToken> {
        let (entry, network) = (self.tokens.entry.clone()?, &self.tokens.bound.route.network);
        let tokens = TokenPair::new(granted, store::now());
        let scopes =
            granted.scope.as_str().map(|it| it.split_whitespace().map(Into::into).collect());
        let record = Record {
            version: store::VERSION,
            key: entry.key.clone(),
            refresh_endpoint: server.refresh.clone(),
            revocation_endpoint: server.revocation.clone(),
            auth_method,
            user: identity::user(granted, server.userinfo.as_ref(), network).await,
            scopes: scopes.unwrap_or_else(|| self.scopes_for(server)),
            tokens,
        };
        entry.lock().await?.write(&record).await?;
        Ok(SignedIn::new(record, &entry))
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login")
            .field("scheme", &self.tokens.bound.scheme.name)
            .finish_non_exhaustive()
    }
}

impl SignedIn {
    fn new(Record { user, scopes, tokens, .. }: Record, entry: &Entry) -> Self {
        let ends_in = tokens.time_left().filter(|_| tokens.refresh_token.is_none());
        Self { user, scopes, ends_in, file: entry.path.clone() }
    }
}

fn login_failed(what: &str) -> NoToken {
    NoToken::Failed(format!("{what}. Nothing was stored; run `login` again to retry"))
}

fn not_found(endpoint: &str, advice: String) -> NoToken {
    let issuer = Setting::OauthIssuer;
    NoToken::Failed(format!(
        "found no {endpoint}; give {issuer} the server's issuer or its metadata's /.well-known/ \
         URL, or {advice}"
    ))
}
