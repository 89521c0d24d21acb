//! What the user supplies to prove who they are, and how it gets into a request.

mod advice;
pub(crate) mod command;
mod issuer;
pub(crate) mod metadata;
mod oauth;
pub(crate) mod placement;
mod scopes;
mod set;
pub(crate) mod tokens;

use std::{error::Error, fmt, sync::Arc, time::Duration};

use secrecy::{ExposeSecret, SecretString};

use self::{command::TokenCommand, oauth::Flow, placement::Placement};
use crate::{
    api::{SecurityScheme, SecuritySchemeKind},
    base::{
        dyn_trait,
        error::{OpenApiError, Result},
    },
    request::Request,
};

#[cfg(feature = "http")]
pub(crate) use self::oauth::proxy::{IssuerError, ProxyClient, UserTokens};
pub(crate) use self::oauth::{create_private_folder, token_exchange};
pub(super) use self::set::{Access, CredentialSet, Grant, OwnCredentials};
pub use self::{
    advice::CredentialAdvice,
    command::split_command,
    oauth::{DeviceCode, Login, Logout, OAuthClient, SignedIn},
};

/// The credential for one security scheme. The scheme decides where in a request it goes.
#[derive(Clone)]
pub struct Credential(Kind);

#[derive(Clone)]
enum Kind {
    Fixed(SecretString),
    Command(TokenCommand),
    OAuth(Box<OAuthClient>, Flow),
    Source(Arc<dyn DynSource>),
}

impl Credential {
    /// A key or a token, or `user:password` for Basic.
    ///
    /// A final line break is dropped, and a leading `Bearer ` is not sent twice. An API key is
    /// sent as given, also in the `Authorization` header.
    pub fn secret(secret: &str) -> Self {
        Self(Kind::Fixed(secret.into()))
    }

    /// A program that prints the token, such as `gh auth token`.
    ///
    /// The line is split into words as a shell would split it, but no shell runs. The program is
    /// run at the first call that needs it, and again after a 401 or 403 if its token is over a
    /// second old.
    pub fn command(line: &str) -> Result<Self> {
        let command = TokenCommand::parse(line)
            .map_err(|reason| OpenApiError::InvalidParameter("command".into(), reason.into()))?;
        Ok(Self(Kind::Command(command)))
    }

    /// An OAuth 2 client, for the scheme's client-credentials flow or its OpenID provider.
    ///
    /// The document says where the token endpoint is, so the secret goes there only if that is on
    /// the API's own origin or on an allowed host.
    pub fn oauth_client(id: &str, secret: &str) -> Self {
        Self::oauth(OAuthClient::new(id).with_secret(secret))
    }

    /// Like [`oauth_client`](Self::oauth_client), for a client with an issuer, scopes or
    /// parameters of its own.
    pub fn oauth(client: OAuthClient) -> Self {
        Self(Kind::OAuth(client.into(), Flow::Client))
    }

    /// The tokens that a user's [`Login`] with this client has stored. They are refreshed as they
    /// expire, and until there are any a call fails without sending anything.
    pub fn oauth_user(client: OAuthClient) -> Self {
        Self(Kind::OAuth(client.into(), Flow::Login))
    }

    /// A user's name and password, for the scheme's password flow. Where the server knows no
    /// clients, as is common, give `OAuthClient::new("")`.
    pub fn oauth_password(client: OAuthClient, user: &str, password: &str) -> Self {
        Self(Kind::OAuth(client.with_password(user, password).into(), Flow::Password))
    }

    /// Each caller's own token for the API, for which this client trades their JWT at its issuer
    /// (RFC 8693). It needs the HTTP service, with `HttpOptions::with_jwt_issuer`.
    pub fn oauth_exchange(client: OAuthClient) -> Self {
        Self(Kind::OAuth(client.into(), Flow::Exchange))
    }

    /// Each caller's own token for the API. The HTTP service becomes the authorization server that
    /// MCP clients see, and signs their users in at the API's as this client, whose redirect URI is
    /// `/oauth/callback`. It needs `HttpOptions::with_public_url` and `with_state_key`.
    pub fn oauth_proxy(client: OAuthClient) -> Self {
        Self(Kind::OAuth(client.into(), Flow::Proxy))
    }

    /// Tokens from your own code.
    pub fn source(source: impl CredentialSource) -> Self {
        Self(Kind::Source(Arc::new(source)))
    }

    /// Checks, without I/O, that this can serve `scheme`.
    pub(crate) fn fits(&self, scheme: &SecurityScheme) -> Result<()> {
        let verdict = match (&self.0, &scheme.kind) {
            (_, SecuritySchemeKind::MutualTls) => Err(placement::needs_certificate()),
            (Kind::Fixed(secret), kind) => Placement::new(kind, secret.expose_secret()).map(drop),
            (Kind::OAuth(client, flow), _) => client.fits(scheme, *flow),
            (Kind::Command(_) | Kind::Source(_), kind) if scheme.is_added => {
                Placement::masked(kind).map(drop)
            }
            (Kind::Command(_) | Kind::Source(_), _) => Ok(()),
        };
        verdict.map_err(|reason| OpenApiError::InvalidParameter(scheme.name.clone(), reason))
    }

    #[cfg(feature = "http")]
    fn is_proxy(&self) -> bool {
        matches!(self.0, Kind::OAuth(_, Flow::Proxy))
    }

    /// What is secret before any token is fetched.
    fn secrets(&self) -> Vec<&str> {
        match &self.0 {
            Kind::Fixed(secret) => vec![secret.expose_secret()],
            Kind::OAuth(client, _) => client.secrets().collect(),
            Kind::Command(_) | Kind::Source(_) => Vec::new(),
        }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match &self.0 {
            Kind::Fixed(_) => "Credential::secret(..)",
            Kind::Command(_) => "Credential::command(..)",
            Kind::OAuth(_, Flow::Client) => "Credential::oauth_client(..)",
            Kind::OAuth(_, Flow::Login) => "Credential::oauth_user(..)",
            Kind::OAuth(_, Flow::Password) => "Credential::oauth_password(..)",
            Kind::OAuth(_, Flow::Exchange) => "Credential::oauth_exchange(..)",
            Kind::OAuth(_, Flow::Proxy) => "Credential::oauth_proxy(..)",
            Kind::Source(_) => "Credential::source(..)",
        })
    }
}

/// Your own supplier of tokens, such as a vault or a cloud SDK.
///
/// A token is kept for its scopes until it nears its end or the API answers 401. Calls that need
/// one at the same time share one request for it.
///
/// ```
/// use std::{error::Error, time::Duration};
/// use turbomcp_openapi::{Credential, CredentialSource, Token};
///
/// struct MountedFile;
///
/// impl CredentialSource for MountedFile {
///     async fn token(&self, _scopes: &[String]) -> Result<Token, Box<dyn Error + Send + Sync>> {
///         let text = std::fs::read_to_string("/run/secrets/api-token")?;
///         Ok(Token::new(&text).with_lifetime(Duration::from_secs(300)))
///     }
/// }
///
/// let credential = Credential::source(MountedFile);
/// ```
pub trait CredentialSource: Send + Sync + 'static {
    /// A fresh token for the scopes that an operation needs. An error's text is shown to the
    /// caller, so it must hold no secret.
    fn token(
        &self,
        scopes: &[String],
    ) -> impl Future<Output = Result<Token, Box<dyn Error + Send + Sync>>> + Send;

    /// Whether a kept token may serve another call. Each call asks, so it must be quick.
    fn is_current(&self, _token: &str) -> bool {
        true
    }

    /// Learns that the API has answered this token with 401, before another is asked for.
    fn refused(&self, _token: &str) {}

    /// What it holds beside its tokens, such as a refresh token, to be hidden should a response
    /// hold one.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What a [`CredentialSource`] gives: a secret as for
/// [`Credential::secret`], and its lifetime.
#[derive(Debug, Clone)]
pub struct Token {
    secret: SecretString,
    lifetime: Option<Duration>,
}

impl Token {
    /// A token that is used until the API refuses it.
    pub fn new(secret: &str) -> Self {
        Self { secret: secret.into(), lifetime: None }
    }

    /// Has the token renewed shortly before this time is over. With zero, it is never reused.
    #[must_use]
    pub fn with_lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = Some(lifetime);
        self
    }
}

dyn_trait! {
    trait DynSource: CredentialSource {
        async fn token(scopes: &'a [String]) -> Result<Token, Box<dyn Error + Send + Sync>>;
        fn is_current(token: &str) -> bool;
        fn refused(token: &str);
        fn secrets() -> Vec<String>;
    }
}

type Signed = Result<(), Box<dyn Error + Send + Sync>>;

/// Signs requests to the API's own origin.
///
/// It runs last, when headers and credentials are in place, and again for each retry, page and
/// redirect. A header value that it [marks as sensitive](http::HeaderValue::set_sensitive) is
/// hidden in the response. A URL that it changes still passes the guard.
///
/// ```
/// use std::error::Error;
/// use turbomcp_openapi::{Request, RequestSigner};
///
/// struct Checksum;
///
/// impl RequestSigner for Checksum {
///     async fn sign(&self, request: &mut Request) -> Result<(), Box<dyn Error + Send + Sync>> {
///         let sum = crc32fast::hash(request.body.as_deref().unwrap_or_default());
///         request.headers.insert("x-checksum", sum.into());
///         Ok(())
///     }
/// }
/// ```
pub trait RequestSigner: Send + Sync + 'static {
    /// Adds the signature. After an error nothing is sent. Its text is shown to the caller, so it
    /// must hold no secret.
    fn sign(
        &self,
        request: &mut Request,
    ) -> impl Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send;

    /// The headers that the signer owns. Parameters of these names are hidden from the
    /// model, and a security scheme that travels in one counts as supplied.
    fn header_names(&self) -> &[&str] {
        &[]
    }

    /// The keys that it signs with, to be hidden should a response hold one.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

dyn_trait! {
    pub(crate) trait DynSigner: RequestSigner {
        async fn sign(request: &'a mut Request) -> Signed;
        fn header_names() -> &[&str];
        fn secrets() -> Vec<String>;
    }
}
