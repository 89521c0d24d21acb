//! Identifies a request's caller by its bearer token.

use std::{net::SocketAddr, sync::Arc};

use http::{HeaderMap, header::AUTHORIZATION};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use super::{
    HttpOptions,
    host_policy::{self, HostPolicy},
    identity::Identity,
    jwt::Jwt,
    proxy::{self, Proxy},
    refusal::Refusal,
};
use crate::{
    OpenApiHandler,
    auth::{placement::strip_scheme, token_exchange},
    base::setting::Setting::{self, AllowAnonymous, JwtIssuer, Token},
};

/// How callers prove who they are.
pub enum SignIn {
    Anonymous,
    Token(SecretString),
    Jwt(Arc<Jwt>),
    Proxy(Arc<Proxy>),
}

/// Refuses to serve without sign-in where other machines may connect, directly or through a proxy.
pub fn refuse_exposure(options: &HttpOptions, address: Option<SocketAddr>) -> Result<(), String> {
    let exposure = match (address, host_policy::public_url(options)?) {
        (None, _) => "the app that mounts this service perhaps".to_owned(),
        (Some(address), _) if !address.ip().is_loopback() => Setting::Http.with(address),
        (_, Some(url)) if !host_policy::is_loopback(&url) => Setting::PublicUrl.with(url),
        _ => return Ok(()),
    };
    Err(format!(
        "{exposure} lets other machines use the API through this server; have callers sign in \
         with {Token} or {JwtIssuer}, or waive that with {AllowAnonymous}"
    ))
}

/// For a server that nobody signs in to. Loopback is open to every user and program of the machine.
pub fn refuse_shared_credential(handler: &OpenApiHandler) -> Result<(), String> {
    if !handler.services().any(|service| service.upstream.has_shared_credential) {
        return Ok(());
    }
    Err(format!(
        "any user or program on this machine could use the API with this server's credential; have \
         callers sign in with {Token} or {JwtIssuer}, or waive that with {AllowAnonymous}"
    ))
}

pub fn warn_of_shared_login(handler: &OpenApiHandler) {
    if handler.services().any(|service| service.upstream.credentials.has_login()) {
        let (user, proxy, exchange) =
            (Setting::OauthUser, Setting::OauthProxy, Setting::OauthExchange);
        tracing::warn!(
            "with {user}, all callers share the login of one person; to have each act as \
             themselves, use {proxy} or {exchange}"
        );
    }
}

/// Refuses a handler that needs what only a JWT can tell.
pub fn refuse_without_jwt(handler: &OpenApiHandler) -> Result<(), String> {
    if handler.has_roles() {
        return Err(format!("`roles` are read from each caller's JWT, so they need {JwtIssuer}"));
    }
    if exchanges_tokens(handler) { Err(token_exchange::needs_jwt()) } else { Ok(()) }
}

pub fn exchanges_tokens(handler: &OpenApiHandler) -> bool {
    handler.services().any(|service| service.upstream.credentials.exchanges_tokens())
}

impl SignIn {
    pub fn new(
        options: &HttpOptions,
        hosts: &HostPolicy,
        proxy: Option<Proxy>,
    ) -> Result<Self, String> {
        let for_jwt = [
            (Setting::JwtAudience, options.jwt_audience.as_ref()),
            (Setting::JwtKeys, options.jwt_keys.as_ref()),
            (Setting::JwtScope, options.jwt_scopes.first()),
            (Setting::RolesClaim, options.roles_claim.as_ref()),
            (Setting::WriteRole, options.write_role.as_ref()),
            (Setting::WriteScope, options.write_scope.as_ref()),
        ];
        let stray = for_jwt.iter().find(|(_, value)| value.is_some());
        if let (Some((setting, _)), None) = (stray, &options.jwt_issuer) {
            return Err(format!("{setting} needs {JwtIssuer}"));
        }
        match (&options.token, &options.jwt_issuer, options.allows_anonymous) {
            (None, None, _) => Ok(proxy.map_or(Self::Anonymous, |proxy| Self::Proxy(proxy.into()))),
            (Some(token), None, false) if is_token(token.expose_secret()) => {
                Ok(Self::Token(token.clone()))
            }
            (Some(_), None, false) => Err(format!("{Token}: a token is ASCII without spaces")),
            (None, Some(issuer), false) => Ok(Self::Jwt(Jwt::new(issuer, options, hosts)?.into())),
            _ => Err(format!("give only one of {Token}, {JwtIssuer} and {AllowAnonymous}")),
        }
    }

    pub async fn identify(&self, headers: &HeaderMap) -> Result<Identity, Refusal> {
        let token = || bearer_token(headers).ok_or(Refusal::NoToken);
        match self {
            Self::Anonymous => {}
            Self::Token(known) => {
                if !bool::from(token()?.as_bytes().ct_eq(known.expose_secret().as_bytes())) {
                    return Err(Refusal::BadToken("the token is wrong"));
                }
            }
            Self::Proxy(proxy) => return proxy::identify(proxy, token()?),
            Self::Jwt(jwt) => return jwt.verify(token()?).await,
        }
        Ok(Identity { may_write: true, ..Identity::default() })
    }

    /// What the audit log calls a caller who has no name.
    pub fn unnamed_caller(&self) -> &'static str {
        if matches!(self, Self::Anonymous) { "anonymous" } else { "token" }
    }

    /// The value of `WWW-Authenticate` (RFC 6750 section 3, RFC 9728 section 5.1), for a refusal
    /// that signing in can fix.
    pub fn challenge(&self, refusal: &Refusal) -> Option<String> {
        let mut parameters = match refusal {
            // RFC 6750 section 3.1: no error code for a request that tried no token.
            Refusal::NoToken => Vec::new(),
            Refusal::BadToken(_) | Refusal::Scope => {
                let (_, code) = refusal.kind();
                vec![format!(r#"error="{code}", error_description="{refusal}""#)]
            }
            _ => return None,
        };
        let scopes = self.jwt().map(|jwt| jwt.scopes_to_ask_for(matches!(refusal, Refusal::Scope)));
        if let Some(scopes) = scopes.filter(|scopes| !scopes.is_empty()) {
            parameters.push(format!(r#"scope="{scopes}""#));
        }
        parameters.push(match self {
            Self::Jwt(jwt) => format!(r#"resource_metadata="{}""#, jwt.metadata_url),
            Self::Proxy(proxy) => format!(r#"resource_metadata="{}""#, proxy.metadata_url),
            _ => r#"realm="mcp""#.to_owned(),
        });
        Some(format!("Bearer {}", parameters.join(", ")))
    }

    /// Without an issuer there is no RFC 9728 metadata, or clients would start an OAuth flow that
    /// cannot finish.
    pub fn jwt(&self) -> Option<&Arc<Jwt>> {
        if let Self::Jwt(jwt) = self { Some(jwt) } else { None }
    }

    pub fn proxy(&self) -> Option<&Arc<Proxy>> {
        if let Self::Proxy(proxy) = self { Some(proxy) } else { None }
    }
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    strip_scheme("Bearer", headers.get(AUTHORIZATION)?.to_str().ok()?)
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}
