//! Holds the proxy's keys, its URLs and the API that it stands in front of.

use std::sync::{Arc, PoisonError, RwLock};

use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use super::{clients::GRANT_TYPES, seal::Keys};
use crate::{
    Network, OpenApiHandler,
    auth::ProxyClient,
    base::{
        setting::Setting::{self, OauthProxy},
        text::shorten,
    },
    server::http::{HttpOptions, host_policy, jwt::METADATA_PATH},
};

pub const AUTHORIZE_PATH: &str = "/oauth/authorize";
pub const CALLBACK_PATH: &str = "/oauth/callback";
pub const REGISTER_PATH: &str = "/oauth/register";
pub const REVOKE_PATH: &str = "/oauth/revoke";
pub const TOKEN_PATH: &str = "/oauth/token";
const MAX_TITLE_BYTES: usize = 80;

pub struct Proxy {
    pub(super) keys: Keys,
    /// The public URL.
    pub(super) resource: Url,
    /// The public URL's origin.
    pub(super) issuer: String,
    /// The redirect URI of the API's app.
    pub(super) callback: Url,
    /// For clients' metadata documents.
    pub(super) client_network: Network,
    pub metadata_url: String,
    api: RwLock<Arc<Api>>,
}

/// What comes from the handler, and so changes with a reload.
pub struct Api {
    pub(super) title: String,
    pub(super) prefix: String,
    pub(super) client: ProxyClient,
    binding: [String; 3],
}

impl Api {
    /// `None` if no scheme has a proxy.
    fn of(handler: &OpenApiHandler) -> Result<Option<Self>, String> {
        let mut proxied = handler.services().flat_map(|service| {
            let clients = service.upstream.credentials.proxies(&service.catalog);
            clients.into_iter().map(move |client| (service, client))
        });
        let Some((service, client)) = proxied.next() else { return Ok(None) };
        if proxied.next().is_some() || handler.services().len() > 1 {
            return Err(format!(
                "{OauthProxy} serves one scheme of one API; run a server for each"
            ));
        }
        if service.upstream.has_shared_credential {
            return Err(format!(
                "{OauthProxy} has each user call the API as themselves; remove the credential that \
                 all callers would share"
            ));
        }
        Ok(Some(Self {
            title: shorten(&service.api.title, MAX_TITLE_BYTES).into_owned(),
            prefix: service.prefix.clone(),
            binding: client.binding().map_err(|error| format!("{OauthProxy}: {error}"))?,
            client,
        }))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        (&self.binding, &self.prefix, self.client.scheme())
            == (&other.binding, &other.prefix, other.client.scheme())
    }
}

impl Proxy {
    /// `None` if the handler has no scheme with a proxy.
    pub fn new(options: &HttpOptions, handler: &OpenApiHandler) -> Result<Option<Self>, String> {
        let Some(api) = Api::of(handler)? else {
            return match options.client_hosts.is_empty() {
                true => Ok(None),
                false => Err(format!("{} needs {OauthProxy}", Setting::AllowClientHost)),
            };
        };
        refuse_other_sign_in(options)?;
        let is_secure = |url: &Url| url.scheme() == "https" || host_policy::is_loopback(url);
        let resource = host_policy::public_url(options)?.filter(is_secure).ok_or_else(|| {
            format!("{OauthProxy} needs {}, on HTTPS or on loopback", Setting::PublicUrl)
        })?;
        let secret = options.state_key.as_ref().ok_or_else(|| {
            let key = Setting::StateKey;
            format!("{OauthProxy} needs {key}; `openssl rand -hex 32` makes a key")
        })?;
        let keys = Keys::derive(secret.expose_secret(), resource.as_str(), &api.binding)
            .map_err(|_| format!("{}: cannot derive keys from it", Setting::StateKey))?;
        let mut client_network = options.issuer_network.for_strangers();
        for host in &options.client_hosts {
            let wrong = |error| format!("{}: {error}", Setting::AllowClientHost);
            client_network = client_network.with_allowed_host(host).map_err(wrong)?;
        }
        let issuer = resource.origin().ascii_serialization();
        let mut callback = resource.clone();
        callback.set_path(CALLBACK_PATH);
        let metadata_url = format!("{issuer}{METADATA_PATH}{}", resource.path());
        let api = RwLock::new(api.into());
        Ok(Some(Self { keys, resource, issuer, callback, client_network, metadata_url, api }))
    }

    /// Takes the scopes and endpoints of a handler that replaces the one that `proxy` was made for.
    pub fn reload(proxy: Option<&Self>, handler: &OpenApiHandler) -> Result<(), String> {
        match (proxy, Api::of(handler)?) {
            (None, None) => Ok(()),
            (Some(proxy), Some(new)) if proxy.api().is_same_as(&new) => {
                *proxy.api.write().unwrap_or_else(PoisonError::into_inner) = new.into();
                Ok(())
            }
            _ => Err(format!(
                "{OauthProxy}: the scheme, its authorization server, its client or the API's origin \
                 has changed, which takes a restart"
            )),
        }
    }

    pub(super) fn api(&self) -> Arc<Api> {
        Arc::clone(&self.api.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// RFC 9728, section 2. It names no scopes, since a client cannot choose among them.
    pub(super) fn resource_metadata(&self) -> Value {
        json!({
            "resource": self.resource.as_str(),
            "resource_name": self.api().title,
            "authorization_servers": [self.issuer],
            "bearer_methods_supported": ["header"],
        })
    }

    /// RFC 8414, section 2.
    pub(super) fn server_metadata(&self) -> Value {
        let url = |path| format!("{}{path}", self.issuer);
        let auth_methods = ["none", "client_secret_basic", "client_secret_post"];
        json!({
            "issuer": self.issuer,
            "authorization_endpoint": url(AUTHORIZE_PATH),
            "token_endpoint": url(TOKEN_PATH),
            "registration_endpoint": url(REGISTER_PATH),
            "revocation_endpoint": url(REVOKE_PATH),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": auth_methods,
            "revocation_endpoint_auth_methods_supported": auth_methods,
            "authorization_response_iss_parameter_supported": true,
            "client_id_metadata_document_supported": true,
        })
    }
}

fn refuse_other_sign_in(options: &HttpOptions) -> Result<(), String> {
    let others = [
        (Setting::Token, options.token.is_some()),
        (Setting::JwtIssuer, options.jwt_issuer.is_some()),
        (Setting::AllowAnonymous, options.allows_anonymous),
        (Setting::UserCredential, !options.user_credentials.is_empty()),
    ];
    match others.into_iter().find(|(_, is_given)| *is_given) {
        Some((other, _)) => Err(format!("{OauthProxy} signs callers in itself; leave out {other}")),
        None => Ok(()),
    }
}
