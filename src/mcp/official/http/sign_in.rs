//! A request's bearer token in, its caller out.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, header::AUTHORIZATION};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use subtle::ConstantTimeEq;
use turbomcp_openapi::Network;

use super::{
    HttpSettings,
    jwt::Jwt,
    refusal::Refusal,
    site::{self, Site},
};

/// How callers prove who they are.
pub enum SignIn {
    Anonymous,
    Token(SecretString),
    Jwt(Box<Jwt>),
}

/// Who made a request.
pub struct Caller {
    /// A JWT's subject, or else the way in: `token` or `anonymous`.
    pub name: String,
    /// The far end of the connection, which may be a proxy.
    pub address: IpAddr,
    pub may_write: bool,
}

/// Refuses to serve beyond this machine, directly or through a proxy, with the door open.
pub fn require_when_exposed(settings: &HttpSettings, address: SocketAddr) -> Result<(), String> {
    let signs_in = settings.token_env.is_some() || settings.jwt_issuer.is_some();
    let exposure = match site::public_url(settings)? {
        _ if !address.ip().is_loopback() => format!("--http {address}"),
        Some(url) if !site::is_loopback(&url) => format!("--public-url {url}"),
        _ => return Ok(()),
    };
    if signs_in || settings.allow_anonymous {
        return Ok(());
    }
    Err(format!(
        "{exposure} lets other machines use the API through this server; have callers sign in \
         with --token-env or --jwt-issuer, or waive that with --allow-anonymous"
    ))
}

impl SignIn {
    pub fn new(settings: &HttpSettings, site: &Site, network: Network) -> Result<Self, String> {
        let for_jwt = [
            ("--jwt-audience", &settings.jwt_audience),
            ("--jwt-keys", &settings.jwt_keys),
            ("--write-scope", &settings.write_scope),
        ];
        let stray = for_jwt.iter().find(|(_, value)| value.is_some());
        if let (Some((flag, _)), None) = (stray, &settings.jwt_issuer) {
            return Err(format!("{flag} needs --jwt-issuer"));
        }
        match (&settings.token_env, &settings.jwt_issuer, settings.allow_anonymous) {
            (None, None, _) => Ok(Self::Anonymous),
            (Some(variable), None, false) => token_from(variable).map(Self::Token),
            (None, Some(issuer), false) => {
                Jwt::new(issuer, settings, site, network).map(|jwt| Self::Jwt(Box::new(jwt)))
            }
            _ => Err("give only one of --token-env, --jwt-issuer and --allow-anonymous".to_owned()),
        }
    }

    pub async fn identify(&self, headers: &HeaderMap, address: IpAddr) -> Result<Caller, Refusal> {
        let token = || bearer_token(headers).ok_or(Refusal::NoToken);
        let (name, may_write) = match self {
            Self::Anonymous => ("anonymous".to_owned(), true),
            Self::Token(known) => {
                if !bool::from(token()?.as_bytes().ct_eq(known.expose_secret().as_bytes())) {
                    return Err(Refusal::BadToken("the token is wrong"));
                }
                ("token".to_owned(), true)
            }
            Self::Jwt(jwt) => jwt.verify(token()?).await?,
        };
        Ok(Caller { name, address, may_write })
    }

    /// Whether callers have names of their own.
    pub fn names_callers(&self) -> bool {
        matches!(self, Self::Jwt(_))
    }

    /// The value of `WWW-Authenticate` (RFC 6750 section 3, RFC 9728 section 5.1).
    pub fn challenge(&self, error: Option<(&str, &Refusal)>) -> String {
        let mut parameters = Vec::new();
        if let Some((code, refusal)) = error {
            parameters.push(format!(r#"error="{code}", error_description="{refusal}""#));
        }
        match self {
            Self::Jwt(jwt) => {
                if let (Some((_, Refusal::Scope)), Some(scope)) = (error, &jwt.write_scope) {
                    parameters.push(format!(r#"scope="{scope}""#));
                }
                parameters.push(format!(r#"resource_metadata="{}""#, jwt.metadata_url));
            }
            _ => parameters.push(r#"realm="mcp""#.to_owned()),
        }
        format!("Bearer {}", parameters.join(", "))
    }

    /// RFC 9728 metadata. Without an issuer there is none, or clients would start an OAuth flow
    /// that cannot finish.
    pub fn metadata(&self) -> Option<&Value> {
        match self {
            Self::Jwt(jwt) => Some(&jwt.metadata),
            _ => None,
        }
    }
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    without_bearer(headers.get(AUTHORIZATION)?.to_str().ok()?)
}

/// What follows the word `Bearer`, if `value` starts with it.
pub fn without_bearer(value: &str) -> Option<&str> {
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The messages show only what looks like a name, in case the token itself was given by mistake.
fn token_from(variable: &str) -> Result<SecretString, String> {
    let is_name = variable.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let shown = if is_name { variable } else { "that it names" };
    let value = std::env::var(variable).unwrap_or_default();
    match value.trim() {
        "" => Err(format!("--token-env: the variable {shown} is empty or not set")),
        token if token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token.into()),
        _ => Err(format!("--token-env: the variable {shown} must hold ASCII without spaces")),
    }
}
