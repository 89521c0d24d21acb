//! Finds an authorization server's endpoints: in the document, or in the server's metadata.

use url::Url;

use super::{
    Flow, OAuthClient,
    exchange::{AuthMethod, Exchange, TIMEOUT},
};
use crate::{
    api::{SecurityScheme, SecuritySchemeKind},
    auth::{
        metadata::{self, Metadata, well_known},
        tokens::NoToken,
    },
    base::setting::Setting,
    net::{Deadline, Fault, Fetched, Network, Refusal, authority, refuse_failure},
};

/// How many leading segments of a token endpoint's path may belong to its issuer.
const MAX_ISSUER_SEGMENTS: usize = 3;

/// What a scheme says of its authorization server, as the document writes it.
#[derive(Clone, Copy)]
pub(in crate::auth) enum Declared<'a> {
    TokenEndpoint(&'a str),
    Metadata(&'a str),
}

impl<'a> Declared<'a> {
    pub fn of(scheme: &'a SecurityScheme, flow: Flow) -> Option<Self> {
        let token_url = match (&scheme.kind, flow) {
            (SecuritySchemeKind::OpenIdConnect { discovery_url }, _) => {
                return discovery_url.as_deref().map(Self::Metadata);
            }
            (SecuritySchemeKind::OAuth2 { token_url }, Flow::Client) => token_url,
            (SecuritySchemeKind::OAuth2 { .. }, Flow::Login | Flow::Proxy) => {
                &scheme.flows.token_url
            }
            (SecuritySchemeKind::OAuth2 { .. }, Flow::Password) => &scheme.flows.password_url,
            _ => return None,
        };
        let metadata = scheme.flows.metadata_url.as_deref().map(Self::Metadata);
        token_url.as_deref().map(Self::TokenEndpoint).or(metadata)
    }

    pub fn text(self) -> &'a str {
        let (Self::TokenEndpoint(text) | Self::Metadata(text)) = self;
        text
    }
}

/// An authorization server.
#[derive(Clone)]
pub(super) struct Server {
    pub token: Url,
    /// The token endpoint, unless the document names another for refreshing.
    pub refresh: Url,
    pub authorization: Option<Url>,
    pub device: Option<Url>,
    pub revocation: Option<Url>,
    pub userinfo: Option<Url>,
    pub auth_method: AuthMethod,
    pub scopes: Vec<String>,
    pub issuer: Option<String>,
    /// Whether it puts `iss` into each authorization response (RFC 9207).
    pub sends_issuer: bool,
}

/// What finding and reaching one API's authorization servers takes: its network and base URL.
#[derive(Clone)]
pub(in crate::auth) struct Route {
    pub network: Network,
    pub home: Option<Url>,
}

/// A client, bound to one security scheme of one API.
#[derive(Clone)]
pub(in crate::auth) struct BoundClient {
    pub client: OAuthClient,
    pub scheme: SecurityScheme,
    pub route: Route,
    pub flow: Flow,
}

impl BoundClient {
    pub(super) fn exchange(&self, url: &Url, auth_method: AuthMethod) -> Exchange {
        let (client, network) = (self.client.clone(), self.route.network.clone());
        Exchange { client, network, url: url.clone(), auth_method, deadline: None }
    }

    /// The URL by which the settings or the document name the server. It takes no request.
    pub(super) fn server_url(&self) -> Result<Url, NoToken> {
        let declared = Declared::of(&self.scheme, self.flow).map_or("", Declared::text);
        self.client.issuer.clone().map_or_else(|| self.route.resolve(declared), Ok)
    }

    pub(super) async fn find_server(&self, deadline: Deadline) -> Result<Server, NoToken> {
        let (Self { client, scheme, route, flow }, url) = (self, self.server_url()?);
        if client.issuer.is_some() {
            return route.of_issuer(&url, deadline).await.map_err(|it| NoToken::at(&url, it));
        }
        route.check_trusted(&url)?;
        if let Some(Declared::Metadata(_)) = Declared::of(scheme, *flow) {
            return route.read(&url, deadline).await.map_err(|fault| NoToken::at(&url, fault));
        }
        let flows = &scheme.flows;
        let resolve = |text: &Option<String>| route.resolve(text.as_deref()?).ok();
        let refresh = resolve(&flows.refresh_url).filter(|it| route.check_trusted(it).is_ok());
        Ok(Server {
            refresh: refresh.unwrap_or_else(|| url.clone()),
            token: url,
            authorization: resolve(&flows.authorization_url),
            device: resolve(&flows.device_url),
            revocation: None,
            userinfo: None,
            auth_method: AuthMethod::Basic,
            scopes: flows.scopes.clone(),
            issuer: None,
            sends_issuer: false,
        })
    }
}

impl Server {
    fn is_issuer_at(&self, origin: &Url, path: &str) -> bool {
        let issuer = self.issuer.as_deref().and_then(|it| Url::parse(it).ok());
        issuer.is_some_and(|it| {
            it.origin() == origin.origin() && it.path().trim_end_matches('/') == path
        })
    }
}

/// The paths at which the issuer of a token endpoint may be, the shortest first. The last is for
/// an issuer `/a/b` whose endpoint is `/a/oauth2/b/token`.
fn issuer_paths(token: &Url) -> Vec<String> {
    let path = token.path();
    let folders = path.match_indices('/').filter_map(|(end, _)| path.get(..end));
    let around = path.rsplit_once('/').and_then(|(folder, _)| folder.split_once("/oauth2/"));
    let joined = around.map(|(before, after)| format!("{before}/{after}"));
    folders.take(1 + MAX_ISSUER_SEGMENTS).map(str::to_owned).chain(joined).collect()
}

impl Route {
    /// The server whose metadata names this token endpoint, looked for on that endpoint's origin.
    /// Documents name no endpoint for revoking, and hardly ever one for devices.
    ///
    /// A document may name an older endpoint than the metadata does. So if none names it, the
    /// nearest issuer above it is taken.
    pub(super) async fn discover_server(&self, token: &Url) -> Result<Option<Server>, NoToken> {
        let deadline = Deadline::after(TIMEOUT);
        let (mut outage, mut nearest) = (None, None);
        let issuers = issuer_paths(token);
        for (path, url) in
            issuers.iter().flat_map(|path| well_known(token, path).map(move |url| (path, url)))
        {
            match metadata::fetch(&self.network, &url, deadline).await {
                Ok(fetched) if fetched.status.is_server_error() => {
                    outage = Some(format!("{url} answered {}", fetched.status));
                }
                Ok(fetched) => match self.server_in(&url, &fetched) {
                    Ok(server) if server.token == *token => return Ok(Some(server)),
                    Ok(server) if server.is_issuer_at(token, path) => nearest = Some(server),
                    _ => {}
                },
                Err(Fault::Other(_)) => {}
                Err(fault) => return Err(NoToken::at(&url, fault)),
            }
        }
        outage.map_or(Ok(nearest), |why| Err(NoToken::Failed(why)))
    }

    pub fn resolve(&self, declared: &str) -> Result<Url, NoToken> {
        Url::options().base_url(self.home.as_ref()).parse(declared).map_err(|error| {
            NoToken::Failed(format!("the document's `{declared}` is not a URL: {error}"))
        })
    }

    /// Refuses a URL off the API's origin and the allow list: a document must not choose where
    /// secrets go.
    pub fn check_trusted(&self, url: &Url) -> Result<(), NoToken> {
        let (guard, home) = (&self.network.guard, self.home.as_ref());
        guard.check_url(url).map_err(NoToken::Blocked)?;
        if home.is_some_and(|home| home.origin() == url.origin())
            || guard.covers_securely(url, home)
        {
            return Ok(());
        }
        let host = authority(url);
        Err(NoToken::Blocked(Refusal(format!(
            "the document sends the client's credentials to {host}, which is not the API's \
             origin; if that is your authorization server, name it with {}",
            Setting::AllowHost.with(&host)
        ))))
    }

    async fn of_issuer(&self, issuer: &Url, deadline: Deadline) -> Result<Server, Fault> {
        if issuer.path().contains("/.well-known/") {
            return self.read(issuer, deadline).await;
        }
        let server_in = |url: &Url, fetched: &Fetched| self.server_in(url, fetched);
        let found = metadata::discover(&self.network, issuer, deadline, server_in).await;
        found.map_err(|fault| match fault {
            Fault::Other(why) => Fault::Other(format!(
                "{why}; check {}, or give it the metadata's own /.well-known/ URL, which may name \
                 any issuer",
                Setting::OauthIssuer
            )),
            fault => fault,
        })
    }

    async fn read(&self, url: &Url, deadline: Deadline) -> Result<Server, Fault> {
        let fetched = metadata::fetch(&self.network, url, deadline).await?;
        refuse_failure(fetched.status).map_err(|fault| metadata::unreadable(url, fault))?;
        self.server_in(url, &fetched).map_err(|why| Fault::Other(metadata::unusable(url, &why)))
    }

    fn server_in(&self, url: &Url, fetched: &Fetched) -> Result<Server, String> {
        // An open redirect on the trusted host must not choose where the secret goes.
        if fetched.url.origin() != url.origin() && !self.network.guard.covers(&fetched.url) {
            let (host, allow) = (authority(&fetched.url), Setting::AllowHost);
            return Err(format!("has moved to {host}; name that with {allow}"));
        }
        Ok(Metadata::of(fetched).into_server(url)?)
    }
}

impl Metadata {
    fn into_server(self, url: &Url) -> Result<Server, &'static str> {
        let keeps_tls = |endpoint: &Url| url.scheme() != "https" || endpoint.scheme() == "https";
        let resolve = |text: Option<String>| url.join(&text?).ok();
        let token = resolve(self.token_endpoint).ok_or("names no `token_endpoint`")?;
        if !keeps_tls(&token) {
            return Err("names a token endpoint without TLS");
        }
        let methods = self.token_endpoint_auth_methods_supported;
        let basic = methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        Ok(Server {
            refresh: token.clone(),
            token,
            authorization: resolve(self.authorization_endpoint).filter(keeps_tls),
            device: resolve(self.device_authorization_endpoint).filter(keeps_tls),
            revocation: resolve(self.revocation_endpoint).filter(keeps_tls),
            userinfo: resolve(self.userinfo_endpoint).filter(keeps_tls),
            auth_method: if basic { AuthMethod::Basic } else { AuthMethod::Form },
            scopes: self.scopes_supported.unwrap_or_default(),
            issuer: self.issuer,
            sends_issuer: self.authorization_response_iss_parameter_supported == Some(true),
        })
    }
}
