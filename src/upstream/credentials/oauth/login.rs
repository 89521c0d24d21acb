//! Signs a user in, with a browser or a device code, and out again.

use std::{collections::HashMap, fmt, path::PathBuf, sync::Arc, time::Duration};

use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, basic::BasicClient};
use tokio::time::timeout;
use url::Url;

use super::{
    StoredTokens, Subject,
    callback::Listener,
    discovery::Server,
    exchange::{AuthMethod, Exchange, TIMEOUT, revocable, to_scopes},
    identity,
    response::{Granted, QUOTED_CHARACTERS},
    store::{self, Entry, Record, TokenPair},
};
use crate::{
    api::SecuritySchemeKind,
    error::Result,
    setting::Setting,
    upstream::{Deadline, credentials::tokens::NoToken, guard::authority, transport::look_up},
};

const BROWSER_PATIENCE: Duration = Duration::from_secs(600);
const OFFLINE_ACCESS: &str = "offline_access";

/// Signs the user of one security scheme in and out.
/// [`OpenApiProvider::login`](crate::OpenApiProvider::login) gives one.
///
/// Each method fails with [`SsrfBlocked`](crate::OpenApiError::SsrfBlocked) for a URL that may not
/// be used, and else with [`ApiError`](crate::OpenApiError::ApiError). A login that fails leaves
/// the stored one as it was.
pub struct Login {
    tokens: Arc<StoredTokens>,
    /// Those that the exposed operations name.
    scopes: Vec<String>,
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
    pub(in crate::upstream::credentials) fn new(
        tokens: Arc<StoredTokens>,
        scopes: Vec<String>,
    ) -> Self {
        Self { tokens, scopes }
    }

    /// The stored login, if there is one. No request is made.
    pub fn status(&self) -> Result<Option<SignedIn>> {
        let entry = self.tokens.entry.clone()?;
        Ok(entry.read()?.map(|record| SignedIn::new(record, &entry)))
    }

    /// Runs the authorization code flow with PKCE. `show` is given the URL for the user to open.
    /// The redirect is awaited for ten minutes at `http://127.0.0.1:PORT/callback`; without a
    /// `port`, a free one is taken.
    pub async fn with_browser(
        &self,
        port: Option<u16>,
        show: impl FnOnce(&Url),
    ) -> Result<SignedIn> {
        let server = self.prepare().await?;
        let endpoint = server
            .authorization
            .clone()
            .ok_or_else(|| lacks("authorization endpoint", format!("try {}", Setting::Device)))?;
        self.judge_page(&endpoint).await?;
        let listener = Listener::bind(self.tokens.client.redirect.as_ref(), port).await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state) = self.authorization_url(endpoint, &server, &listener.url, challenge);
        show(&url);

        let callback = timeout(BROWSER_PATIENCE, listener.receive(state.secret())).await;
        let callback = callback.map_err(|_| no_redirect(&listener.url))?;
        let outcome = async {
            let code = code_in(&callback.parameters, &server)?;
            let mut exchange = self.exchange(&server.token, server.auth_method);
            let mut outcome = exchange.redeem_code(code, verifier.secret(), &listener.url).await;
            let is_bad_code = outcome.as_ref().is_err_and(|error| error.code() == "invalid_grant");
            if !is_bad_code && exchange.falls_back(&outcome) {
                outcome = exchange.redeem_code(code, verifier.secret(), &listener.url).await;
            }
            let granted = outcome.map_err(|error| error.at(&server.token))?;
            self.keep(&granted, &server, exchange.auth_method).await
        };
        let outcome = outcome.await;
        callback.answer(outcome.as_ref().err()).await;
        Ok(outcome?)
    }

    /// Runs the device flow (RFC 8628). `show` is given what the user must do.
    pub async fn with_device(&self, show: impl FnOnce(&DeviceCode)) -> Result<SignedIn> {
        let (mut server, route) = (self.prepare().await?, &self.tokens.route);
        match (&server.device, &server.issuer) {
            (Some(declared), None) => route.confirm(declared)?,
            (None, None) => {
                let owner = route.owner_of(&server.token, Deadline::after(TIMEOUT)).await;
                server = owner.unwrap_or(server);
            }
            _ => {}
        }
        let endpoint = server.device.as_ref().ok_or_else(|| {
            lacks("device authorization endpoint", "sign in with a browser".to_owned())
        })?;
        // A refusal by the guard would otherwise be taken for an outage, and waited out.
        self.judge_page(&server.token).await?;
        let (mut exchange, scopes) =
            (self.exchange(endpoint, server.auth_method), self.wanted(&server));
        let mut outcome = exchange.device_code(&scopes).await;
        if exchange.falls_back(&outcome) {
            outcome = exchange.device_code(&scopes).await;
        }
        let code = outcome.map_err(|error| error.at(endpoint))?;
        let complete = code.verification_uri_complete().and_then(|it| it.secret().parse().ok());
        let url = complete.unwrap_or_else(|| code.verification_uri().url().clone());
        self.judge_page(&url).await?;
        show(&DeviceCode { url, user_code: code.user_code().secret().clone() });

        let exchange = self.exchange(&server.token, exchange.auth_method);
        let granted = exchange.await_device(&code).await.map_err(|error| match error.code() {
            "expired_token" => again("the device code expired before it was confirmed"),
            "access_denied" => again("consent was refused (access_denied)"),
            _ => error.at(&server.token),
        })?;
        Ok(self.keep(&granted, &server, exchange.auth_method).await?)
    }

    /// Revokes the tokens (RFC 7009), and deletes them even if that fails.
    pub async fn logout(&self) -> Result<Logout> {
        let entry = self.tokens.entry.clone()?;
        if entry.read()?.is_none() {
            return Ok(Logout::NotSignedIn);
        }
        // So that no server refreshes the tokens between their reading and their end.
        let locked = entry.lock().await?;
        let Some(record) = entry.read()? else { return Ok(Logout::NotSignedIn) };
        let outcome = self.revoke(record).await;
        locked.delete().await?;
        Ok(outcome)
    }

    async fn revoke(&self, record: Record) -> Logout {
        let Record { revocation_endpoint: mut endpoint, refresh_endpoint, tokens, .. } = record;
        if endpoint.is_none() {
            let owner = self.tokens.route.owner_of(&refresh_endpoint, Deadline::after(TIMEOUT));
            endpoint = owner.await.and_then(|server| server.revocation);
        }
        let Some(endpoint) = endpoint else { return Logout::NotRevocable };
        let exchange = self.exchange(&endpoint, record.auth_method);
        let all = revocable(tokens.refresh_token.as_ref(), &tokens.access_token);
        for (position, token) in all.into_iter().enumerate() {
            // A server need not be able to revoke an access token (section 2).
            if let (0, Err(error)) = (position, exchange.revoke(token).await) {
                return Logout::RevocationFailed(error.at(&endpoint).to_string());
            }
        }
        Logout::Revoked
    }

    /// Finds all that would spoil the login before the user is asked for anything.
    async fn prepare(&self) -> Result<Server, NoToken> {
        let StoredTokens { client, scheme, route, entry, .. } = &*self.tokens;
        let entry = entry.clone()?;
        entry.read()?;
        entry.lock().await?;
        route.find(client, scheme, Subject::User, Deadline::after(TIMEOUT)).await
    }

    fn wanted(&self, server: &Server) -> Vec<String> {
        if let Some(given) = &self.tokens.client.scopes {
            return given.clone();
        }
        let offers = |scope: &str| server.scopes.iter().any(|offered| offered == scope);
        // An OpenID provider refuses a request that asks for nothing.
        let is_openid = matches!(self.tokens.scheme.kind, SecuritySchemeKind::OpenIdConnect { .. });
        let mut scopes = self.scopes.clone();
        let needs_openid = offers("openid") && (is_openid || scopes.is_empty());
        for (scope, is_needed) in
            [("openid", needs_openid), (OFFLINE_ACCESS, offers(OFFLINE_ACCESS))]
        {
            if is_needed && !scopes.iter().any(|named| named == scope) {
                scopes.push(scope.to_owned());
            }
        }
        scopes
    }

    fn authorization_url(
        &self,
        endpoint: Url,
        server: &Server,
        redirect: &Url,
        challenge: PkceCodeChallenge,
    ) -> (Url, CsrfToken) {
        let (client, scopes) = (&self.tokens.client, self.wanted(server));
        let (mut url, state) = BasicClient::new(ClientId::new(client.id.clone()))
            .set_auth_uri(AuthUrl::from_url(endpoint))
            .set_redirect_uri(RedirectUrl::from_url(redirect.clone()))
            .authorize_url(CsrfToken::new_random)
            .add_scopes(to_scopes(&scopes))
            .set_pkce_challenge(challenge)
            .url();
        url.query_pairs_mut().extend_pairs(&client.parameters);
        // Without it, the scope is ignored (OpenID Connect Core 1.0, section 11).
        if scopes.iter().any(|scope| scope == OFFLINE_ACCESS)
            && url.query_pairs().all(|(name, _)| name != "prompt")
        {
            url.query_pairs_mut().append_pair("prompt", "consent");
        }
        (url, state)
    }

    /// Judges a URL that a browser will open. A name that does not resolve here is left to it.
    async fn judge_page(&self, url: &Url) -> Result<(), NoToken> {
        let network = &self.tokens.route.network;
        network.guard.judge_url(url).map_err(NoToken::Blocked)?;
        let Some(name) = url.domain() else { return Ok(()) };
        let found = look_up(network.resolver.as_ref(), name).await.unwrap_or_default();
        let verdict = network.guard.judge_resolved(name, &found, url.port_or_known_default());
        verdict.map_err(NoToken::Blocked)
    }

    fn exchange(&self, url: &Url, auth_method: AuthMethod) -> Exchange {
        let (client, network) = (self.tokens.client.clone(), self.tokens.route.network.clone());
        Exchange { client, network, url: url.clone(), auth_method, deadline: None }
    }

    async fn keep(
        &self,
        granted: &Granted,
        server: &Server,
        auth_method: AuthMethod,
    ) -> Result<SignedIn, NoToken> {
        let (entry, network) = (self.tokens.entry.clone()?, &self.tokens.route.network);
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
            scopes: scopes.unwrap_or_else(|| self.wanted(server)),
            tokens,
        };
        entry.lock().await?.write(&record).await?;
        Ok(SignedIn::new(record, &entry))
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").field("scheme", &self.tokens.scheme.name).finish_non_exhaustive()
    }
}

impl SignedIn {
    fn new(Record { user, scopes, tokens, .. }: Record, entry: &Entry) -> Self {
        let ends_in = tokens.time_left().filter(|_| tokens.refresh_token.is_none());
        Self { user, scopes, ends_in, file: entry.path.clone() }
    }
}

/// RFC 6749, section 4.1.2.
fn code_in<'a>(response: &'a HashMap<String, String>, server: &Server) -> Result<&'a str, NoToken> {
    let quoted = |name| -> String {
        response.get(name).into_iter().flat_map(|it| it.chars()).take(QUOTED_CHARACTERS).collect()
    };
    if response.contains_key("error") {
        let words = format!("{} {}", quoted("error"), quoted("error_description"));
        let host = server.authorization.as_ref().map(authority).unwrap_or_default();
        return Err(again(&format!("{host} refused the login: {}", words.trim())));
    }
    // RFC 9207: a code from one server must not be sent to another.
    let is_from_another = match (response.get("iss"), &server.issuer) {
        (Some(sender), Some(issuer)) => sender != issuer,
        (None, _) => server.sends_issuer,
        (Some(_), None) => false,
    };
    if is_from_another {
        let why = format!("the redirect names the issuer {:?}, not the one asked", quoted("iss"));
        return Err(NoToken::Failed(format!("{why}; check {}", Setting::OauthIssuer)));
    }
    response.get("code").map(String::as_str).ok_or_else(|| again("the redirect has no `code`"))
}

fn again(what: &str) -> NoToken {
    NoToken::Failed(format!("{what}. Nothing was stored; run `login` again to retry"))
}

fn lacks(endpoint: &str, advice: String) -> NoToken {
    let issuer = Setting::OauthIssuer;
    NoToken::Failed(format!("found no {endpoint}; name the server with {issuer}, or {advice}"))
}

fn no_redirect(url: &Url) -> NoToken {
    NoToken::Failed(format!(
        "no browser came back within ten minutes; check that the client may redirect to {url}, or, \
         for a browser on another machine, use {}",
        Setting::Device
    ))
}
