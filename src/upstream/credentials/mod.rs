//! What the user supplies to prove who they are, and how it gets into a request.

mod advice;
mod command;
mod header;
mod oauth;
mod placement;
mod set;
mod tokens;

use std::{error::Error, fmt, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};

pub(super) use self::set::{CredentialSet, Grant, OwnCredentials};
use self::{command::TokenCommand, oauth::OAuthClient, placement::Placement};
pub use header::Header;

use crate::{
    api::{SecurityScheme, SecuritySchemeKind},
    error::{OpenApiError, Result},
};

type SourceError = Box<dyn Error + Send + Sync>;
type Source =
    Arc<dyn Fn(Vec<String>) -> BoxFuture<'static, Result<Token, SourceError>> + Send + Sync>;

/// The credential for one security scheme. The scheme decides where in a request it goes.
#[derive(Clone)]
pub struct Credential(Kind);

#[derive(Clone)]
enum Kind {
    Fixed(SecretString),
    Fetched(Issuer),
}

/// Where tokens that come and go are fetched from.
#[derive(Clone)]
enum Issuer {
    Command(TokenCommand),
    OAuth(OAuthClient),
    Source(Source),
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
    /// run at the first call that needs it, and again after a 401.
    pub fn command(line: &str) -> Result<Self> {
        let command = TokenCommand::parse(line)
            .map_err(|reason| OpenApiError::InvalidParameter("command".into(), reason.into()))?;
        Ok(Self(Kind::Fetched(Issuer::Command(command))))
    }

    /// An OAuth 2 client, for the scheme's client-credentials flow or its OpenID provider.
    ///
    /// The document says where the token endpoint is, so the secret goes there only if that is on
    /// the API's own origin or on an allowed host.
    pub fn oauth_client(id: &str, secret: &str) -> Self {
        Self(Kind::Fetched(Issuer::OAuth(OAuthClient::new(id, secret))))
    }

    /// Tokens from your own code.
    pub fn source(source: impl CredentialSource) -> Self {
        let source = Arc::new(source);
        Self(Kind::Fetched(Issuer::Source(Arc::new(move |scopes| {
            let source = source.clone();
            Box::pin(async move { source.token(&scopes).await })
        }))))
    }

    /// Checks that this can serve `scheme`, as far as that can be told without I/O.
    pub(crate) fn fits(&self, scheme: &SecurityScheme) -> Result<()> {
        let verdict = match (&self.0, &scheme.kind) {
            (_, SecuritySchemeKind::MutualTls) => Err(placement::needs_certificate()),
            (Kind::Fixed(secret), kind) => Placement::new(kind, secret.expose_secret()).map(drop),
            (Kind::Fetched(Issuer::OAuth(client)), kind) => client.fits(kind),
            (Kind::Fetched(_), _) => Ok(()),
        };
        verdict.map_err(|reason| OpenApiError::InvalidParameter(scheme.name.clone(), reason))
    }

    /// What is secret before any token is fetched.
    fn secrets(&self) -> Vec<&str> {
        match &self.0 {
            Kind::Fixed(secret) => vec![secret.expose_secret()],
            Kind::Fetched(Issuer::OAuth(client)) => vec![client.secret()],
            Kind::Fetched(_) => Vec::new(),
        }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match &self.0 {
            Kind::Fixed(_) => "Credential::secret(..)",
            Kind::Fetched(Issuer::Command(_)) => "Credential::command(..)",
            Kind::Fetched(Issuer::OAuth(_)) => "Credential::oauth_client(..)",
            Kind::Fetched(Issuer::Source(_)) => "Credential::source(..)",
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
}

/// What a [`CredentialSource`] gives: a secret as for [`Credential::secret`], and its lifetime.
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
