//! The settings of the HTTP service.

use std::{fmt, time::Duration};

use secrecy::SecretString;
use url::Url;

use crate::{Network, base::setting::Setting};

/// Who may call the HTTP service, and within which limits.
///
/// The options are checked together, when a service or a server is made from them.
#[derive(Clone, Default)]
#[must_use]
pub struct HttpOptions {
    pub(super) public_url: Option<String>,
    pub(super) server_names: Vec<String>,
    pub(super) allowed_origins: Vec<String>,
    pub(super) token: Option<SecretString>,
    pub(super) jwt_issuer: Option<String>,
    pub(super) jwt_audience: Option<String>,
    pub(super) jwt_keys: Option<String>,
    pub(super) issuer_network: Network,
    pub(super) jwt_scopes: Vec<String>,
    pub(super) write_scope: Option<String>,
    pub(super) write_role: Option<String>,
    pub(super) roles_claim: Option<String>,
    pub(super) allows_anonymous: bool,
    pub(super) user_credentials: Vec<UserCredential>,
    pub(super) client_hosts: Vec<String>,
    pub(super) caller_rate: Option<f64>,
    pub(super) state_key: Option<SecretString>,
    pub(super) max_request_bytes: Option<usize>,
    pub(super) read_timeout: Option<Duration>,
}

#[derive(Clone)]
pub(super) struct UserCredential {
    pub prefix: String,
    pub scheme: String,
    pub header: String,
}

/// Why the HTTP service cannot serve with these options. The message names the one to change.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct HttpOptionsError(pub(super) String);

impl HttpOptions {
    /// No sign-in, which is enough for a server on loopback whose APIs have no shared credential.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the endpoint as clients see it, such as `https://mcp.example.com/mcp`. Its host and
    /// its origin are accepted.
    pub fn with_public_url(self, url: &str) -> Self {
        Self { public_url: Some(url.to_owned()), ..self }
    }

    /// Accepts this name in `Host`, as well as `localhost` and any IP address.
    pub fn with_server_name(mut self, host: &str) -> Self {
        self.server_names.push(host.to_owned());
        self
    }

    /// Lets web pages of this origin call the service.
    pub fn with_allowed_origin(mut self, origin: &str) -> Self {
        self.allowed_origins.push(origin.to_owned());
        self
    }

    /// Has callers sign in with this bearer token.
    pub fn with_token(self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Has callers sign in with a JWT from the issuer at this URL.
    pub fn with_jwt_issuer(self, url: &str) -> Self {
        Self { jwt_issuer: Some(url.to_owned()), ..self }
    }

    /// Sets the audience that a JWT must name. The default is the public URL.
    pub fn with_jwt_audience(self, audience: &str) -> Self {
        Self { jwt_audience: Some(audience.to_owned()), ..self }
    }

    /// Sets the URL of the issuer's key set. The default comes from the issuer's metadata.
    pub fn with_jwt_keys(self, url: &str) -> Self {
        Self { jwt_keys: Some(url.to_owned()), ..self }
    }

    /// Sets the proxy, the certificates and the allowed hosts with which the issuer is reached.
    pub fn with_issuer_network(self, network: Network) -> Self {
        Self { issuer_network: network, ..self }
    }

    /// Adds a scope that clients are told to ask for when they sign in. It is not checked.
    pub fn with_jwt_scope(mut self, scope: &str) -> Self {
        self.jwt_scopes.extend(scope.split(' ').map(str::to_owned));
        self
    }

    /// Sets where a JWT has its caller's [roles](crate::OpenApiHandler::for_roles): a claim, or a
    /// path such as `realm_access.roles`. The default is `roles`.
    pub fn with_roles_claim(self, path: &str) -> Self {
        Self { roles_claim: Some(path.to_owned()), ..self }
    }

    /// Restricts the operations that write to callers with this role. If a write scope is set too,
    /// either is enough, and those operations are listed for everyone.
    pub fn with_write_role(self, role: &str) -> Self {
        Self { write_role: Some(role.to_owned()), ..self }
    }

    /// Sets the scope that a JWT needs for operations that write. One that is a URI, such as
    /// `api://app/write`, is also granted by its last segment.
    pub fn with_write_scope(self, scope: &str) -> Self {
        Self { write_scope: Some(scope.to_owned()), ..self }
    }

    /// Serves without sign-in beyond loopback, or with a credential that all callers share, as when
    /// the app around the service signs them in.
    pub fn with_anonymous_callers(self) -> Self {
        Self { allows_anonymous: true, ..self }
    }

    /// Takes each user's own credential for a security scheme from this request header, and
    /// refuses the calls of a user who brings none. Use it with
    /// [`with_caller_credential`](crate::OpenApiProvider::with_caller_credential).
    pub fn with_user_credential(self, scheme: &str, header: &str) -> Self {
        self.with_api_user_credential("", scheme, header)
    }

    /// Like [`with_user_credential`](Self::with_user_credential), for the API with this prefix in
    /// a combined handler.
    pub fn with_api_user_credential(mut self, prefix: &str, scheme: &str, header: &str) -> Self {
        let [prefix, scheme, header] = [prefix, scheme, header].map(str::to_owned);
        self.user_credentials.push(UserCredential { prefix, scheme, header });
        self
    }

    /// Lets the [OAuth proxy](crate::Credential::oauth_proxy) fetch clients' metadata documents from
    /// this `HOST`, `HOST:PORT` or CIDR range, as well as from public addresses. It takes the proxy
    /// and the certificates of the [issuer's network](Self::with_issuer_network).
    pub fn with_allowed_client_host(mut self, host: &str) -> Self {
        self.client_hosts.push(host.to_owned());
        self
    }

    /// Sets the key, of at least 32 bytes, that replicas share. It signs the state of a question
    /// (`with_ask`), for which the default is a random key, and seals the OAuth proxy's tokens.
    pub fn with_state_key(self, key: &str) -> Self {
        Self { state_key: Some(key.into()), ..self }
    }

    /// Limits each caller to this many requests a second. The default is no limit.
    pub fn with_caller_rate(self, per_second: f64) -> Self {
        Self { caller_rate: Some(per_second), ..self }
    }

    /// Refuses a request whose body is larger. The default is 16 MiB.
    pub fn with_max_request_bytes(self, bytes: usize) -> Self {
        Self { max_request_bytes: Some(bytes), ..self }
    }

    /// Sets the time for a client to send a request's head, and again for its body. The default is
    /// 30 seconds.
    pub fn with_read_timeout(self, timeout: Duration) -> Self {
        Self { read_timeout: Some(timeout), ..self }
    }

    /// Whether sign-in is configured, or explicitly waived.
    pub(super) fn decides_sign_in(&self) -> bool {
        self.token.is_some() || self.jwt_issuer.is_some() || self.allows_anonymous
    }
}

impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpOptions").field("public_url", &self.public_url).finish_non_exhaustive()
    }
}

/// The value of `setting` as an HTTP(S) URL that is fit to publish.
pub(super) fn web_url(setting: Setting, value: &str) -> Result<Url, String> {
    match Url::parse(value) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(format!("{setting}: the URL must hold no user name or password"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(format!("{setting}: {value:?} is not an http:// or https:// URL")),
    }
}
