//! The OAuth proxy's client at the API's authorization server. It stores no token.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use oauth2::{
    CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RefreshToken, StandardRevocableToken,
    TokenResponse,
};
use serde_json::Value;
use url::Url;

use super::{
    discovery::{BoundClient, Server},
    exchange::{AuthMethod, Exchange, OAuthError},
    identity,
    response::Granted,
};
use crate::{
    auth::tokens::{NoToken, lock},
    base::setting::Setting,
    net::Deadline,
};

/// How long the endpoints that were found are used before they are looked up again.
const ENDPOINTS_LIFETIME: Duration = Duration::from_secs(300);
/// A person is waiting for a page.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// OpenID Connect Core 1.0, section 2.
const MAX_SUBJECT_BYTES: usize = 255;
/// These errors are about the server or our own client, and say nothing of a user's grant.
const SERVER_ERRORS: [&str; 4] =
    ["invalid_client", "server_error", "slow_down", "temporarily_unavailable"];

pub(crate) struct ProxyClient {
    bound: Arc<BoundClient>,
    /// The scopes that the exposed operations need.
    needed_scopes: Vec<String>,
    found: Mutex<Option<(Instant, Server)>>,
    /// Set once the server has refused Basic and taken the form.
    uses_form: AtomicBool,
}

/// The API's tokens for one user.
pub(crate) struct UserTokens {
    pub access_token: String,
    pub lifetime: Option<Duration>,
    pub refresh_token: Option<String>,
    pub scope: String,
    /// The ID token's `sub`.
    pub subject: Option<String>,
}

/// Why the API's authorization server did not do as it was asked. It holds no secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum IssuerError {
    /// The code or the token is no good.
    #[error("{0}")]
    Refused(NoToken),
    /// It did not process the request, so the same one may work later.
    #[error(transparent)]
    Unavailable(#[from] NoToken),
    #[error("the API's authorization server cannot revoke this token")]
    NotRevocable,
}

impl ProxyClient {
    pub(in crate::auth) fn new(bound: Arc<BoundClient>, needed_scopes: Vec<String>) -> Self {
        Self { bound, needed_scopes, found: Mutex::default(), uses_form: false.into() }
    }

    pub fn scheme(&self) -> &str {
        &self.bound.scheme.name
    }

    /// Names the authorization server, the client and the API's origin, which a user's tokens must
    /// never leave. It fails for a server that the guard refuses, and takes no request.
    pub fn binding(&self) -> Result<[String; 3], NoToken> {
        let BoundClient { client, route, .. } = &*self.bound;
        let server = self.bound.server_url()?;
        match client.issuer {
            Some(_) => route.network.guard.check_url(&server).map_err(NoToken::Blocked)?,
            None => route.check_trusted(&server)?,
        }
        let origin = route.home.as_ref().map(|home| home.origin().ascii_serialization());
        let server = server.as_str().trim_end_matches('/').to_owned();
        Ok([server, client.id.clone(), origin.unwrap_or_default()])
    }

    /// The page at which users sign in, and the scopes that they are asked for there.
    pub async fn sign_in_page(&self) -> Result<(Url, Vec<String>), IssuerError> {
        let server = self.server().await?;
        let scopes = self.bound.scopes_for(&server, &self.needed_scopes);
        let missing = || format!("found no authorization endpoint; give {}", Setting::OauthIssuer);
        Ok((server.authorization.ok_or_else(|| NoToken::Failed(missing()))?, scopes))
    }

    /// `verifier` must have 43 to 128 characters.
    pub async fn authorization_url(
        &self,
        redirect: &Url,
        scopes: &[String],
        state: String,
        verifier: String,
    ) -> Result<Url, IssuerError> {
        let (endpoint, _) = self.sign_in_page().await?;
        let challenge =
            PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(verifier));
        let state = CsrfToken::new(state);
        Ok(self.bound.authorization_url(endpoint, scopes, redirect, state, challenge))
    }

    /// Whether an authorization response with this `iss` may be from the API's server.
    pub async fn may_have_sent(&self, iss: Option<&str>) -> Result<bool, IssuerError> {
        Ok(self.server().await?.may_have_sent(iss))
    }

    pub async fn exchange_code(
        &self,
        code: &str,
        verifier: &str,
        redirect: &Url,
    ) -> Result<UserTokens, IssuerError> {
        let server = self.server().await?;
        let request = |exchange: Exchange| {
            async move { exchange.exchange_code(code, verifier, redirect).await }.boxed()
        };
        Ok(self.tokens(&self.send(&server, &server.token, request).await?, &server))
    }

    pub async fn refresh(&self, token: &str) -> Result<UserTokens, IssuerError> {
        let (server, token) = (self.server().await?, &RefreshToken::new(token.to_owned()));
        let request = |exchange: Exchange| async move { exchange.refresh(token).await }.boxed();
        Ok(self.tokens(&self.send(&server, &server.refresh, request).await?, &server))
    }

    pub async fn revoke(&self, token: &StandardRevocableToken) -> Result<(), IssuerError> {
        let server = self.server().await?;
        let endpoint = match &server.issuer {
            Some(_) => server.revocation.clone(),
            None => {
                self.bound.route.discover_server(&server.token).await?.and_then(|it| it.revocation)
            }
        };
        let request = |exchange: Exchange| {
            let revoke = async move {
                match exchange.revoke(token.clone()).await {
                    // Some servers refuse a token that has ended already (against RFC 7009, 2.2).
                    Err(error) if error.code() == "invalid_token" => Ok(()),
                    outcome => outcome,
                }
            };
            revoke.boxed()
        };
        self.send(&server, &endpoint.ok_or(IssuerError::NotRevocable)?, request).await
    }

    /// Sends `request`, and again with the secret in the form if Basic may have been refused.
    async fn send<'a, T>(
        &self,
        server: &Server,
        url: &Url,
        request: impl Fn(Exchange) -> BoxFuture<'a, Result<T, OAuthError>>,
    ) -> Result<T, IssuerError> {
        let method =
            if self.uses_form.load(Relaxed) { AuthMethod::Form } else { server.auth_method };
        let mut exchange = self.bound.exchange(url, method);
        let first = match request(exchange.clone()).await {
            Err(error) if error.code() == "invalid_grant" => return Err(classify(error, url)),
            outcome => outcome,
        };
        if !exchange.fall_back_to_form(&first) {
            return first.map_err(|error| classify(error, url));
        }
        match (first, request(exchange).await) {
            (_, Ok(answer)) => {
                self.uses_form.store(true, Relaxed);
                Ok(answer)
            }
            // A server that takes only Basic gave its real answer the first time.
            (Err(first), Err(second)) if second.code() == "invalid_client" => {
                Err(classify(first, url))
            }
            (_, Err(second)) => Err(classify(second, url)),
        }
    }

    fn tokens(&self, granted: &Granted, server: &Server) -> UserTokens {
        let asked = || self.bound.scopes_for(server, &self.needed_scopes).join(" ");
        UserTokens {
            access_token: granted.access_token.secret().clone(),
            lifetime: granted.expires_in(),
            refresh_token: granted.refresh_token().map(|token| token.secret().clone()),
            scope: granted.scope.as_str().map_or_else(asked, str::to_owned),
            subject: granted.id_token.as_str().and_then(subject),
        }
    }

    /// While the server is down, the endpoints that are known stay in use.
    async fn server(&self) -> Result<Server, NoToken> {
        let known = match &mut *lock(&self.found) {
            Some((since, server)) if since.elapsed() < ENDPOINTS_LIFETIME => {
                return Ok(server.clone());
            }
            // One request looks again, and the others do not wait for it.
            Some((since, server)) => {
                *since = Instant::now();
                Some(server.clone())
            }
            None => None,
        };
        let server = self.discover().await.or_else(|failure| known.ok_or(failure))?;
        *lock(&self.found) = Some((Instant::now(), server.clone()));
        Ok(server)
    }

    async fn discover(&self) -> Result<Server, NoToken> {
        let server = self.bound.find_server(Deadline::after(DISCOVERY_TIMEOUT)).await?;
        self.bound.check_with_dns(&server.token).await?;
        if let Some(page) = &server.authorization {
            self.bound.check_with_dns(page).await?;
        }
        Ok(server)
    }
}

/// A client discards its tokens after `invalid_grant`, so a gateway's error page must not be one.
fn classify(error: OAuthError, url: &Url) -> IssuerError {
    let is_refusal = matches!(&error, OAuthError::Denied(denial)
        if !denial.is_transient()
            && !SERVER_ERRORS.contains(&denial.code.as_str())
            && (!denial.code.is_empty() || matches!(denial.status.as_u16(), 400 | 401)));
    match error.code() {
        "unsupported_token_type" => IssuerError::NotRevocable,
        _ if is_refusal => IssuerError::Refused(error.at(url)),
        _ => IssuerError::Unavailable(error.at(url)),
    }
}

/// The token came straight from the token endpoint, so its signature need not be checked (OpenID
/// Connect Core 1.0, section 3.1.3.7).
fn subject(id_token: &str) -> Option<String> {
    let subject = match identity::claims(id_token)?.get("sub")? {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.as_u64()?.to_string(),
        _ => return None,
    };
    (1..=MAX_SUBJECT_BYTES).contains(&subject.len()).then_some(subject)
}
