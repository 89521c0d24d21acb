//! Gets an access token with the client-credentials grant (RFC 6749, section 4.4).

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::FutureExt;
use http::StatusCode;
use oauth2::{
    AccessToken, AuthType, ClientId, ClientSecret, HttpRequest, HttpResponse, RefreshToken,
    RequestTokenError, Scope, StandardRevocableToken, TokenResponse, TokenUrl,
    basic::{
        BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
        BasicTokenType,
    },
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded::byte_serialize};

use super::{Token, tokens::NoToken};
use crate::{
    api::SecuritySchemeKind,
    request::Request,
    setting::Setting,
    upstream::{
        Deadline, Network,
        body::read_body,
        fault::Fault,
        fetch::Fetch,
        guard::{Refusal, authority},
        secrets::Secrets,
        transport::Trust,
    },
};

const MAX_REPLY_BYTES: usize = 1 << 20;
const QUOTED_CHARACTERS: usize = 400;

type Client = oauth2::Client<
    BasicErrorResponse,
    Granted,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

#[derive(Clone)]
pub(super) struct OAuthClient {
    id: String,
    secret: Arc<SecretString>,
}

/// The token endpoint and the way of signing in that have worked, to be used from then on.
pub(super) type Endpoint = OnceLock<(Url, AuthType)>;

/// One attempt to get a token.
pub(super) struct Flow {
    pub client: OAuthClient,
    pub endpoint: Arc<Endpoint>,
    pub network: Network,
    pub home: Option<Url>,
    pub deadline: Deadline,
}

#[derive(Debug, thiserror::Error)]
enum OAuthError {
    #[error("answered {0}: {1}")]
    Denied(StatusCode, String),
    #[error("sent no JSON with an `access_token`")]
    Unreadable,
    #[error("could not be reached")]
    Unreached(Fault),
}

impl OAuthClient {
    pub fn new(id: &str, secret: &str) -> Self {
        Self { id: id.trim().to_owned(), secret: Arc::new(secret.trim().into()) }
    }

    pub fn secret(&self) -> &str {
        self.secret.expose_secret()
    }

    pub fn fits(&self, kind: &SecuritySchemeKind) -> Result<(), String> {
        if self.id.is_empty() || self.secret().is_empty() {
            return Err("an OAuth client needs both its id and its secret".into());
        }
        declared_url(kind).map(drop).ok_or_else(|| {
            format!(
                "the scheme has no client-credentials flow or OpenID provider; give a token with \
             {} or {}",
                Setting::Auth,
                Setting::AuthCommand
            )
        })
    }

    /// The secret, also as `client_secret_basic` sends it.
    fn secrets(&self) -> Secrets {
        let encoded = [&self.id, self.secret()].map(|part| byte_serialize(part.as_bytes()));
        Secrets::new([self.secret(), &encoded.map(String::from_iter).join(":")])
    }
}

/// The token endpoint or the OpenID configuration, as the document writes it.
pub(super) fn declared_url(kind: &SecuritySchemeKind) -> Option<&str> {
    match kind {
        SecuritySchemeKind::OAuth2 { token_url: url }
        | SecuritySchemeKind::OpenIdConnect { discovery_url: url } => url.as_deref(),
        _ => None,
    }
}

impl Flow {
    pub async fn token(
        self,
        kind: SecuritySchemeKind,
        scopes: Vec<String>,
    ) -> Result<Token, NoToken> {
        let (url, mut style) = match self.endpoint.get() {
            Some(known) => known.clone(),
            None => self.find_endpoint(&kind).await?,
        };
        let mut outcome = self.ask(&url, &style, &scopes).await;
        // Every server must take Basic (section 2.3.1), but many take only the form.
        if self.endpoint.get().is_none()
            && matches!(style, AuthType::BasicAuth)
            && matches!(&outcome, Err(OAuthError::Denied(status, words))
                if matches!(status.as_u16(), 400 | 401 | 403) && !words.contains("invalid_scope"))
        {
            style = AuthType::RequestBody;
            outcome = self.ask(&url, &style, &scopes).await;
        }
        let token = outcome.map_err(|error| match error {
            OAuthError::Unreached(fault) => no_token(fault, &url),
            error => NoToken::Failed(format!("{} {error}", authority(&url))),
        })?;
        self.endpoint.get_or_init(|| (url, style));
        Ok(token)
    }

    async fn find_endpoint(&self, kind: &SecuritySchemeKind) -> Result<(Url, AuthType), NoToken> {
        let declared = declared_url(kind).unwrap_or_default();
        let home = self.home.as_ref();
        let url = Url::options().base_url(home).parse(declared).map_err(|error| {
            NoToken::Failed(format!("the document's `{declared}` is not a URL: {error}"))
        })?;
        self.network.guard.judge_url(&url).map_err(NoToken::Blocked)?;
        if home.is_none_or(|home| home.origin() != url.origin())
            && !self.network.guard.covers_securely(&url, home)
        {
            let host = authority(&url);
            return Err(NoToken::Blocked(Refusal(format!(
                "the document sends the client secret to {host}, which is not the API's origin; \
                 if that is your authorization server, name it with {}",
                Setting::AllowHost.with(&host)
            ))));
        }
        match kind {
            SecuritySchemeKind::OpenIdConnect { .. } => {
                self.discover(&url).await.map_err(|fault| no_token(fault, &url))
            }
            _ => Ok((url, AuthType::BasicAuth)),
        }
    }

    /// Reads an OpenID provider's configuration (OpenID Connect Discovery 1.0, section 3).
    async fn discover(&self, url: &Url) -> Result<(Url, AuthType), Fault> {
        #[derive(Deserialize)]
        struct Configuration {
            token_endpoint: String,
            token_endpoint_auth_methods_supported: Option<Vec<String>>,
        }
        let (network, deadline) = (&self.network, self.deadline);
        let fetch =
            Fetch { network, headers: &[], max_bytes: MAX_REPLY_BYTES, deadline, progress: None };
        let (found_at, body) = fetch.get(url.clone(), &Secrets::new([])).await?;
        let unusable = |why: &str| Fault::Other(format!("the configuration at {url} {why}"));
        // An open redirect on the trusted host must not choose where the secret goes.
        if found_at.origin() != url.origin() && !network.guard.covers(&found_at) {
            let host = authority(&found_at);
            return Err(unusable(&format!(
                "has moved to {host}; name that with {}",
                Setting::AllowHost
            )));
        }
        let configuration = serde_json::from_slice::<Configuration>(&body).ok();
        let (endpoint, methods) = configuration
            .and_then(|it| {
                Some((url.join(&it.token_endpoint).ok()?, it.token_endpoint_auth_methods_supported))
            })
            .ok_or_else(|| unusable("names no `token_endpoint`"))?;
        if url.scheme() == "https" && endpoint.scheme() != "https" {
            return Err(unusable("names a token endpoint without TLS"));
        }
        let basic = methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        Ok((endpoint, if basic { AuthType::BasicAuth } else { AuthType::RequestBody }))
    }

    async fn ask(
        &self,
        url: &Url,
        style: &AuthType,
        scopes: &[String],
    ) -> Result<Token, OAuthError> {
        let client = Client::new(ClientId::new(self.client.id.clone()))
            .set_client_secret(ClientSecret::new(self.client.secret().to_owned()))
            .set_auth_type(style.clone())
            .set_token_uri(TokenUrl::from_url(url.clone()));
        let request =
            client.exchange_client_credentials().add_scopes(scopes.iter().cloned().map(Scope::new));
        // The compiler sees that this is `Send` only if it is boxed and `post` borrows nothing.
        let post = |request| {
            let (network, client) = (self.network.clone(), self.client.clone());
            post(network, client, url.clone(), request, self.deadline).boxed()
        };
        match request.request_async(&post).boxed().await {
            Ok(granted) => Ok(Token {
                secret: granted.access_token.secret().as_str().into(),
                lifetime: granted.expires_in(),
            }),
            Err(RequestTokenError::Request(error)) => Err(error),
            Err(_) => Err(OAuthError::Unreadable),
        }
    }
}

/// Follows no redirect, since the body may hold the secret.
async fn post(
    network: Network,
    client: OAuthClient,
    url: Url,
    request: HttpRequest,
    deadline: Deadline,
) -> Result<HttpResponse, OAuthError> {
    let (http::request::Parts { method, mut headers, .. }, body) = request.into_parts();
    headers.values_mut().for_each(|value| value.set_sensitive(true));
    let request = Request { method, url, headers, body: Some(body.into()) };
    let exchange = async {
        let cleared = network.clear(request, Trust::Own, deadline).await?;
        let mut head = cleared.send().await?;
        Ok((head.status(), read_body(&mut head, MAX_REPLY_BYTES, None, None).await?))
    };
    let (status, body) = exchange.await.map_err(OAuthError::Unreached)?;
    if status.is_success() {
        return Ok(HttpResponse::new(body.into()));
    }
    // Hidden before it is cut, or the cut could leave half a secret.
    let words = client.secrets().hide_text(String::from_utf8_lossy(&body).into());
    Err(OAuthError::Denied(status, words.trim().chars().take(QUOTED_CHARACTERS).collect()))
}

fn no_token(fault: Fault, url: &Url) -> NoToken {
    match fault {
        Fault::Blocked(refusal) => NoToken::Blocked(refusal),
        fault => NoToken::Failed(fault.describe(url)),
    }
}

/// A token response as real servers write it: `token_type` may be missing, and `expires_in` may
/// be a string.
#[derive(Debug, Deserialize, Serialize)]
struct Granted {
    access_token: AccessToken,
    #[serde(default)]
    expires_in: Value,
}

impl TokenResponse for Granted {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        let seconds =
            self.expires_in.as_f64().or_else(|| self.expires_in.as_str()?.parse().ok())?;
        // Some servers write 0 for a token that does not expire.
        Duration::try_from_secs_f64(seconds).ok().filter(|lifetime| !lifetime.is_zero())
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        None
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}
