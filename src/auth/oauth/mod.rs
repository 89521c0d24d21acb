//! Gets OAuth 2 tokens, for a client itself or for a user who has logged in.
//!
//! [`discovery`] finds the authorization server and [`exchange`] talks to it. [`login`] puts a
//! user's tokens into the [`store`], and [`stored`] serves them to calls.

mod client_credentials;
mod code_flow;
mod discovery;
mod exchange;
mod identity;
mod login;
#[cfg(feature = "http")]
pub(super) mod proxy;
mod response;
mod store;
mod stored;
pub(crate) mod token_exchange;

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
    path::{Path, PathBuf},
};

use indexmap::IndexSet;
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

pub use self::login::{DeviceCode, Login, Logout, SignedIn};
pub(crate) use self::store::create_private_folder;
pub(super) use self::{
    client_credentials::ClientTokens,
    discovery::{BoundClient, Declared, Route},
    stored::StoredTokens,
};
use crate::{
    api::SecurityScheme,
    base::{
        error::{OpenApiError, Result},
        setting::Setting,
    },
};

/// The flows write these themselves.
const RESERVED_PARAMETERS: [&str; 13] = [
    "client_id",
    "client_secret",
    "code",
    "code_challenge",
    "code_challenge_method",
    "code_verifier",
    "device_code",
    "grant_type",
    "refresh_token",
    "response_mode",
    "response_type",
    "state",
    "subject_token",
];

/// Marks a parameter that only the authorization request gets.
const AUTHORIZE_PREFIX: &str = "authorize:";

/// These mean nothing to a token endpoint, and some refuse what they do not expect.
const AUTHORIZATION_PARAMETERS: [&str; 4] =
    ["access_type", "login_hint", "prompt", "token_access_type"];

/// How a client gets its tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Client,
    /// From the token store, where `login` has put them.
    Login,
    Password,
    /// In exchange for each caller's own token (RFC 8693).
    Exchange,
    /// From each caller, who signs in through this server.
    Proxy,
}

/// A client that is registered at an OAuth 2 authorization server, and what it asks for.
///
/// ```
/// use turbomcp_openapi::{Credential, OAuthClient};
///
/// let client = OAuthClient::new("my-client")
///     .with_issuer("https://login.example.com")?
///     .with_param("audience", "https://api.example.com")?;
/// let credential = Credential::oauth_user(client);
/// # Ok::<(), turbomcp_openapi::OpenApiError>(())
/// ```
#[derive(Clone)]
pub struct OAuthClient {
    id: String,
    secret: Option<SecretString>,
    issuer: Option<Url>,
    scopes: Option<Vec<String>>,
    /// Whether `scopes` come beside those that the operations name.
    adds_scopes: bool,
    parameters: Vec<(String, String)>,
    /// The parameters that only the authorization request gets.
    authorization_parameters: Vec<(String, String)>,
    /// A user's name and password.
    password: Option<(String, SecretString)>,
    redirect: Option<Url>,
    store: Option<PathBuf>,
    login_command: Option<String>,
}

impl OAuthClient {
    /// A public client: one without a secret.
    pub fn new(id: &str) -> Self {
        Self {
            id: id.trim().to_owned(),
            secret: None,
            issuer: None,
            scopes: None,
            adds_scopes: false,
            parameters: Vec::new(),
            authorization_parameters: Vec::new(),
            password: None,
            redirect: None,
            store: None,
            login_command: None,
        }
    }

    /// Gives the client's secret. An empty one counts as none.
    #[must_use]
    pub fn with_secret(self, secret: &str) -> Self {
        Self { secret: Some(secret.trim()).filter(|it| !it.is_empty()).map(Into::into), ..self }
    }

    /// Finds the endpoints in this issuer's metadata (RFC 8414 or OpenID Connect Discovery), not in
    /// the document. Any scheme that sends a token in `Authorization` can then use OAuth. A URL
    /// with `/.well-known/` is taken for the metadata's own.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) unless it is an HTTP(S) URL without a
    /// user name or password.
    pub fn with_issuer(self, url: &str) -> Result<Self> {
        let is_usable =
            |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let reason = "write it as https://HOST or https://HOST/PATH, without a user or password";
        let issuer = Url::parse(url).ok().filter(is_usable);
        let issuer = issuer.ok_or_else(|| OpenApiError::invalid("issuer", reason))?;
        Ok(Self { issuer: Some(issuer), ..self })
    }

    /// Asks for these scopes, separated by spaces, in place of those that the operations name.
    /// With a `+` before the first, as in `+offline_access`, they come beside those.
    #[must_use]
    pub fn with_scopes(self, scopes: &str) -> Self {
        let adds_scopes = scopes.trim_start().starts_with('+');
        let scopes = scopes.split_whitespace().map(|it| it.trim_start_matches('+').to_owned());
        Self { scopes: Some(scopes.filter(|it| !it.is_empty()).collect()), adds_scopes, ..self }
    }

    /// Adds a parameter, such as `audience`, to the requests for authorization and for tokens. It
    /// replaces an earlier one of its name, except that `resource` may repeat (RFC 8707).
    /// `redirect_uri` sets the loopback address that a login listens at. A value that
    /// [is a credential](crate::Header::is_credential) is masked like the client's secret.
    ///
    /// A login's token endpoint gets neither `prompt`, `login_hint`, `access_type` and
    /// `token_access_type`, nor a name that is written `authorize:NAME`.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) for one that the flows write
    /// themselves, such as `state`.
    pub fn with_param(mut self, name: &str, value: &str) -> Result<Self> {
        let authorizes =
            name.starts_with(AUTHORIZE_PREFIX) || AUTHORIZATION_PARAMETERS.contains(&name);
        let name = name.strip_prefix(AUTHORIZE_PREFIX).unwrap_or(name);
        if name == "redirect_uri" {
            let url = Url::parse(value).ok().filter(|url| loopback_address(url).is_some());
            let reason = "it must be on this machine, as http://localhost:8123/callback is";
            self.redirect = Some(url.ok_or_else(|| OpenApiError::invalid(name, reason))?);
        } else if name == "scope" {
            let reason = format!("give scopes with {}", Setting::OauthScope);
            return Err(OpenApiError::invalid(name, reason));
        } else if RESERVED_PARAMETERS.contains(&name) {
            let reason = "the flow sets this parameter itself; leave it out";
            return Err(OpenApiError::invalid(name, reason));
        } else {
            for list in [&mut self.parameters, &mut self.authorization_parameters] {
                list.retain(|(earlier, _)| earlier != name || name == "resource");
            }
            let list =
                if authorizes { &mut self.authorization_parameters } else { &mut self.parameters };
            list.push((name.to_owned(), value.to_owned()));
        }
        Ok(self)
    }

    /// Keeps a user's tokens in this folder, not in the
    /// [default one](Self::default_token_store).
    #[must_use]
    pub fn with_token_store(self, folder: &Path) -> Self {
        Self { store: Some(folder.to_owned()), ..self }
    }

    /// Sets the command that a call's error tells the user to run when nobody is signed in.
    #[must_use]
    pub fn with_login_command(self, command: &str) -> Self {
        Self { login_command: Some(command.to_owned()), ..self }
    }

    /// `turbomcp-openapi/tokens` in the user's state folder, if they have one.
    #[doc(hidden)]
    pub fn default_token_store() -> Option<PathBuf> {
        store::default_folder()
    }

    pub(super) fn with_password(self, user: &str, password: &str) -> Self {
        Self { password: Some((user.to_owned(), password.into())), ..self }
    }

    /// Whether it asks for the same scopes for every operation.
    pub(super) fn has_fixed_scopes(&self) -> bool {
        self.scopes.is_some() && !self.adds_scopes
    }

    /// The scopes to ask for, where the defaults are `named`.
    fn scopes_with(&self, named: &[String]) -> Vec<String> {
        let named = named.iter().filter(|_| !self.has_fixed_scopes());
        let all: IndexSet<_> = named.chain(self.scopes.iter().flatten()).collect();
        all.into_iter().cloned().collect()
    }

    pub(super) fn secret(&self) -> Option<&str> {
        self.secret.as_ref().map(ExposeSecret::expose_secret)
    }

    /// Its secret, the password, and each credential among its parameters.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        let password = self.password.iter().map(|(_, password)| password.expose_secret());
        let given = self
            .parameters
            .iter()
            .chain(&self.authorization_parameters)
            .filter(|(name, value)| crate::Header::is_credential(name, value));
        self.secret().into_iter().chain(password).chain(given.map(|(_, value)| value.as_str()))
    }

    pub(super) fn fits(&self, scheme: &SecurityScheme, flow: Flow) -> Result<(), String> {
        match flow {
            Flow::Client | Flow::Exchange if self.id.is_empty() || self.secret.is_none() => {
                return Err("an OAuth client needs both its id and its secret".into());
            }
            Flow::Login | Flow::Proxy if self.id.is_empty() => {
                return Err("the client id is empty".into());
            }
            Flow::Proxy if self.redirect.is_some() => {
                return Err(
                    "the redirect_uri is /oauth/callback on the public URL; leave it out".into()
                );
            }
            _ => {}
        }
        let (auth, command) = (Setting::Auth, Setting::AuthCommand);
        if !scheme.takes_bearer_token() {
            return Err(format!("the scheme takes no OAuth token; use {auth} or {command}"));
        }
        if self.issuer.is_some() || Declared::of(scheme, flow).is_some() {
            return Ok(());
        }
        let name = match flow {
            Flow::Client => "client-credentials",
            Flow::Login | Flow::Proxy => "authorization-code",
            Flow::Password => "password",
            Flow::Exchange => return Ok(()),
        };
        Err(format!(
            "the scheme has no {name} flow or OpenID provider; name the authorization server with \
             {}, or give a token with {auth} or {command}",
            Setting::OauthIssuer.for_scheme(&scheme.name, "URL")
        ))
    }

    /// Advice for the end of a sentence, without a full stop.
    pub(super) fn how_to_log_in(&self) -> String {
        match &self.login_command {
            Some(command) => format!("have the user run `{command}` in a terminal"),
            None => format!("sign in with {}", Setting::Login),
        }
    }
}

impl fmt::Debug for OAuthClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthClient").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The address to listen at for this redirect URI, if it is a loopback one.
fn loopback_address(url: &Url) -> Option<IpAddr> {
    let address: IpAddr = match url.host().filter(|_| url.scheme() == "http")? {
        Host::Domain("localhost") => Ipv4Addr::LOCALHOST.into(),
        Host::Domain(_) => return None,
        Host::Ipv4(address) => address.into(),
        Host::Ipv6(address) => address.into(),
    };
    address.is_loopback().then_some(address)
}
