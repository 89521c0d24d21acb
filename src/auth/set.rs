//! Chooses the credentials for an operation's security requirements, and adds them to requests.

use std::{collections::HashMap, sync::Arc};

use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    Credential, DynSigner, issuer::Bound, oauth::Route, placement::Placement,
    token_exchange::SubjectToken, tokens::NoToken,
};
use crate::{
    api::{Location, SecurityRequirement, SecurityScheme, SecuritySchemeKind},
    base::setting::Setting,
    catalog::Dialect,
    net::{Deadline, Fault, Header, KnownSecrets, Network, Proxying, Secrets, Trust, is_distinct},
    request::Request,
};

/// One caller's credentials, by scheme. They are never stored.
pub(crate) type OwnCredentials<'a> = Option<&'a HashMap<String, SecretString>>;

/// What the user gave for one API, and where it may go.
#[derive(Default)]
pub(crate) struct Access {
    /// The base URL, or the document's root server.
    pub home: Option<Url>,
    pub headers: Vec<Header>,
    /// By name. Only those that are credentials matter here.
    pub pins: Vec<(String, String)>,
    pub schemes: Vec<SecurityScheme>,
    /// By scheme. Of two for one scheme, the later counts.
    pub credentials: Vec<(String, Credential)>,
    pub signer: Option<Arc<dyn DynSigner>>,
    /// It may give the API further origins.
    pub dialect: Option<Arc<dyn Dialect>>,
}

impl Access {
    /// The values of the pins and of the base URL's query that are credentials.
    fn secret_parameters(&self) -> Vec<String> {
        let query = self.home.iter().flat_map(|url| url.query_pairs().into_owned());
        let all = query.chain(self.pins.iter().cloned());
        let secret = all.filter(|(name, value)| is_secret_parameter(name, value, &self.schemes));
        secret.map(|(_, value)| value).collect()
    }

    #[cfg(feature = "http")]
    pub fn has_credential(&self) -> bool {
        let in_header = |header: &Header| {
            header.secrets().next().is_some() || is_api_key(header.name(), &self.schemes)
        };
        let in_url = |url: &Url| {
            !url.username().is_empty()
                || url.password().is_some()
                || url.query_pairs().any(|(name, _)| Header::is_secret_name(&name))
        };
        self.credentials.iter().any(|(_, credential)| !credential.is_proxy())
            || self.signer.is_some()
            || self.headers.iter().any(in_header)
            || self.home.as_ref().is_some_and(in_url)
            || !self.secret_parameters().is_empty()
    }
}

/// The credentials and configured headers of one API.
pub(crate) struct CredentialSet {
    pub(super) route: Route,
    headers: Vec<Header>,
    schemes: Vec<SecurityScheme>,
    pub(super) bound: HashMap<String, Bound>,
    pub signer: Option<Arc<dyn DynSigner>>,
    dialect: Option<Arc<dyn Dialect>>,
    known: KnownSecrets,
}

/// A credential chosen for one call.
pub(crate) struct Grant<'a> {
    pub(super) scheme: &'a SecurityScheme,
    pub(super) scopes: &'a [String],
    supply: Supply<'a>,
    pub(super) is_oauth: bool,
    placement: Option<Placement>,
    token: Option<Arc<SecretString>>,
}

#[derive(Clone, Copy)]
enum Supply<'a> {
    Own(&'a SecretString),
    Shared(&'a Bound),
}

impl CredentialSet {
    pub fn new(access: Access, network: &Network) -> Self {
        let given = access.secret_parameters();
        let Access { home, headers, schemes, credentials, signer, dialect, .. } = access;
        let headers: Vec<_> =
            headers.into_iter().map(|header| header.secret_if_named_by(&schemes)).collect();
        let configured = credentials.iter().flat_map(|(_, credential)| credential.secrets());
        let configured = configured.chain(headers.iter().flat_map(Header::secrets));
        let logins: Vec<_> = network.proxy.iter().flat_map(Proxying::logins).collect();
        let known =
            KnownSecrets::new(configured.chain(logins.iter().chain(&given).map(String::as_str)));
        let route = Route { network: network.clone(), home };
        let bind = |(name, credential)| {
            let scheme = schemes.iter().find(|scheme| scheme.name == name)?;
            Some((name, Bound::new(credential, scheme, &route)))
        };
        let bound = credentials.into_iter().filter_map(bind).collect();
        Self { route, headers, schemes, bound, signer, dialect, known }
    }

    /// Credentials go to the API's own origin, and to another only if the allow list names it.
    pub fn trust(&self, url: &Url) -> Trust {
        let home = self.route.home.as_ref();
        let at_home = home.is_some_and(|home| {
            (home.scheme(), home.host(), home.port()) == (url.scheme(), url.host(), url.port())
        });
        let at_home = at_home || self.dialect.as_ref().is_some_and(|it| it.is_own_origin(url));
        let guard = &self.route.network.guard;
        if at_home || guard.names(url) && guard.covers_securely(url, home) {
            Trust::Own
        } else {
            Trust::Foreign
        }
    }

    /// Picks among the alternatives: one with the caller's own credential, then one that is met
    /// in full, then the one nearest to that, then the first. A part is worth sending, since
    /// documents often write "all of these" where they mean "any". A scheme that the settings
    /// have added goes with every call, unless another takes its header.
    pub fn choose<'a>(
        &'a self,
        security: &'a [SecurityRequirement],
        own: OwnCredentials<'a>,
    ) -> Vec<Grant<'a>> {
        let candidates = security.iter().rev().map(|requirement| {
            let grant = |(name, scopes): &'a (String, Vec<String>)| self.grant(name, scopes, own);
            let grants: Vec<_> = requirement.schemes.iter().filter_map(grant).collect();
            let lacking = requirement.schemes.iter().filter(|(name, _)| !self.supplies(name, own));
            (grants, lacking.count())
        });
        let best =
            candidates.filter(|(grants, _)| !grants.is_empty()).max_by_key(|(grants, lacking)| {
                (grants.iter().any(Grant::is_own), std::cmp::Reverse(*lacking))
            });
        let mut grants = best.map(|(grants, _)| grants).unwrap_or_default();
        // Of two that want one header, the later is sent: the caller's own, or else the first.
        grants.reverse();
        grants.sort_by_key(Grant::is_own);
        for scheme in self.schemes.iter().filter(|scheme| scheme.is_added) {
            let is_taken =
                |header: &str| grants.iter().any(|grant| travels_in(grant.scheme, header));
            if !scheme.header().is_some_and(is_taken) {
                grants.extend(self.grant(&scheme.name, &[], own));
            }
        }
        grants
    }

    fn grant<'a>(
        &'a self,
        name: &str,
        scopes: &'a [String],
        own: OwnCredentials<'a>,
    ) -> Option<Grant<'a>> {
        let (own, bound) = (own.and_then(|own| own.get(name)), self.bound.get(name));
        let supply = own.map(Supply::Own).or(bound.map(Supply::Shared))?;
        let is_oauth = match supply {
            Supply::Own(_) => matches!(bound, Some(Bound::Proxy(_))),
            Supply::Shared(bound) => bound.is_oauth(),
        };
        let scheme = self.scheme(name)?;
        Some(Grant { scheme, scopes, supply, is_oauth, placement: None, token: None })
    }

    pub(super) fn scheme(&self, name: &str) -> Option<&SecurityScheme> {
        self.schemes.iter().find(|scheme| scheme.name == name)
    }

    pub fn is_bound(&self, name: &str) -> bool {
        self.bound.contains_key(name)
    }

    /// Whether it trades each caller's token for one for the API.
    #[cfg(feature = "http")]
    pub fn exchanges_tokens(&self) -> bool {
        self.bound.values().any(|bound| matches!(bound, Bound::Exchanged(_)))
    }

    /// Whether its calls are made as one person who has logged in.
    #[cfg(feature = "http")]
    pub fn has_login(&self) -> bool {
        self.bound.values().any(|bound| bound.login().is_some())
    }

    /// A client for each scheme that has an OAuth proxy.
    #[cfg(feature = "http")]
    pub fn proxies(&self, catalog: &crate::catalog::Catalog) -> Vec<super::ProxyClient> {
        let client = |(name, bound): (&String, &Bound)| {
            let Bound::Proxy(bound) = bound else { return None };
            Some(super::ProxyClient::new(bound.clone(), super::scopes::for_login(name, catalog)))
        };
        self.bound.iter().filter_map(client).collect()
    }

    /// Whether a credential, a configured header, the signer or the client certificate serves
    /// the scheme.
    pub fn supplies(&self, name: &str, own: OwnCredentials<'_>) -> bool {
        if self.is_bound(name) || own.is_some_and(|own| own.contains_key(name)) {
            return true;
        }
        let Some(scheme) = self.scheme(name) else { return false };
        match &scheme.kind {
            SecuritySchemeKind::MutualTls => return self.route.network.identity.is_some(),
            SecuritySchemeKind::ApiKey { location: Location::Cookie, name } => {
                return self.headers.iter().any(|header| header.cookie_names().contains(name));
            }
            _ => {}
        }
        let added = self.schemes.iter().filter(|it| it.is_added && self.is_bound(&it.name));
        let added = added.filter_map(SecurityScheme::header);
        let signed = self.signer.iter().flat_map(|signer| signer.header_names()).copied();
        let mut names = self.headers.iter().map(Header::name).chain(signed).chain(added);
        names.any(|name| travels_in(scheme, name))
    }

    /// Gets each grant its secret or, after a `refusal`, renews the tokens that it may concern.
    /// Says whether any token is a new one.
    pub async fn fetch_tokens(
        &self,
        grants: &mut [Grant<'_>],
        subject: Option<&Arc<SubjectToken>>,
        refusal: Option<StatusCode>,
        deadline: Deadline,
    ) -> Result<bool, Fault> {
        let mut renewed = false;
        for grant in grants {
            if refusal.is_some_and(|status| !grant.renews_after(status)) {
                continue;
            }
            let name = &grant.scheme.name;
            let kind = grant.kind();
            let place = |secret: &SecretString| {
                Placement::new(kind, secret.expose_secret()).map_err(|reason| {
                    Fault::Other(format!("cannot use the credential for `{name}`: {reason}"))
                })
            };
            let (scopes, refused) = (grant.scopes, grant.token.as_ref());
            let token = match grant.supply {
                Supply::Own(secret) | Supply::Shared(Bound::Fixed(secret)) => {
                    grant.placement = Some(place(secret)?);
                    continue;
                }
                Supply::Shared(Bound::Fetched(source, cache)) => {
                    source.token(cache, scopes, refused, deadline).await
                }
                Supply::Shared(Bound::Exchanged(tokens)) => {
                    tokens.token(subject, scopes, refused, deadline).await
                }
                Supply::Shared(Bound::Proxy(_)) => {
                    let (proxy, http) = (Setting::OauthProxy, Setting::Http);
                    Err(NoToken::Failed(format!(
                        "{proxy} serves only users who sign in over {http}"
                    )))
                }
            };
            let token = token.map_err(|failure| failure.into_fault(name))?;
            renewed |= grant.token() != Some(token.expose_secret());
            grant.placement = Some(place(grant.token.insert(token))?);
        }
        Ok(renewed)
    }

    /// Adds the configured headers and the credentials, with their fetched tokens.
    pub fn apply(&self, request: &mut Request, grants: &[Grant<'_>]) {
        self.headers.iter().for_each(|header| header.apply(&mut request.headers));
        grants.iter().flat_map(|grant| &grant.placement).for_each(|place| place.apply(request));
    }

    /// Like [`apply`](Self::apply), with a mask for each secret.
    pub fn apply_masked(&self, request: &mut Request, grants: &[Grant<'_>]) {
        self.headers.iter().for_each(|header| header.apply_masked(&mut request.headers));
        let masks = grants.iter().flat_map(|grant| Placement::masked(grant.kind()));
        masks.for_each(|mask| mask.apply(request));
    }

    /// All that must not be shown to the caller who has these grants, and `more`.
    pub fn secrets<'a>(
        &self,
        grants: &[Grant<'_>],
        own: OwnCredentials<'a>,
        more: impl IntoIterator<Item = &'a str>,
    ) -> Arc<Secrets> {
        let mut held: Vec<_> =
            grants.iter().filter_map(Grant::bound).flat_map(Bound::secrets).collect();
        held.extend(self.signer.iter().flat_map(|signer| signer.secrets()));
        let tokens = grants.iter().filter(|grant| !grant.is_own()).filter_map(Grant::token);
        let shared = self.known.including(tokens.chain(held.iter().map(String::as_str)));
        let own = own.into_iter().flat_map(HashMap::values).map(ExposeSecret::expose_secret);
        let mut of_this_call: Vec<&str> = own.chain(more).collect();
        of_this_call.extend(grants.iter().filter(|grant| grant.is_own()).filter_map(Grant::token));
        if of_this_call.is_empty() { shared } else { Arc::new(shared.and(of_this_call)) }
    }
}

fn travels_in(scheme: &SecurityScheme, header: &str) -> bool {
    scheme.header().is_some_and(|own| own.eq_ignore_ascii_case(header))
}

fn is_api_key(name: &str, schemes: &[SecurityScheme]) -> bool {
    schemes.iter().any(|scheme| {
        matches!(&scheme.kind, SecuritySchemeKind::ApiKey { name: key, .. } if key.eq_ignore_ascii_case(name))
    })
}

/// Whether a fixed parameter is a credential, going by the security schemes or by its name.
fn is_secret_parameter(name: &str, value: &str, schemes: &[SecurityScheme]) -> bool {
    let name = name.to_ascii_lowercase();
    // A signed URL grants access by itself. Like `key`, these names are also ordinary ones.
    let is_grant = ["sig", "code"].contains(&name.as_str()) || name.ends_with("signature");
    is_api_key(&name, schemes)
        || Header::is_credential(&name, value)
        || is_grant && is_distinct(value)
}

impl<'a> Grant<'a> {
    pub fn is_own(&self) -> bool {
        matches!(self.supply, Supply::Own(_) | Supply::Shared(Bound::Exchanged(_)))
    }

    pub(super) fn bound(&self) -> Option<&Bound> {
        if let Supply::Shared(bound) = self.supply { Some(bound) } else { None }
    }

    /// How its secret travels. An OAuth token has its prefix, also in a scheme that is a plain key.
    fn kind(&self) -> &'a SecuritySchemeKind {
        if self.is_oauth { &SecuritySchemeKind::Bearer } else { &self.scheme.kind }
    }

    /// Whether a response of this status is a reason to fetch another token.
    pub fn renews_after(&self, status: StatusCode) -> bool {
        self.bound()
            .zip(self.token.as_ref())
            .is_some_and(|(it, token)| it.renews_after(status, token))
    }

    /// The fetched token, if this grant has one.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref().map(ExposeSecret::expose_secret)
    }
}
