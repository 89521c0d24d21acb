//! Finds an issuer's metadata (RFC 8414 and OpenID Connect Discovery).

use serde::Deserialize;
use url::Url;

use crate::net::{Deadline, Fault, Fetch, FetchOptions, Fetched, Network, refuse_failure};

/// The limit for any response of an authorization server.
pub(super) const MAX_REPLY_BYTES: usize = 1 << 20;

/// RFC 8414, section 2.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    pub jwks_uri: Option<String>,
    pub issuer: Option<String>,
    pub token_endpoint: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub userinfo_endpoint: Option<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub scopes_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

impl Metadata {
    /// Empty if the body is no metadata.
    pub fn of(fetched: &Fetched) -> Self {
        serde_json::from_slice(&fetched.body).unwrap_or_default()
    }
}

/// Tries each well-known URL, and gives the first metadata that names `issuer` and passes `read`.
pub(crate) async fn discover<T>(
    network: &Network,
    issuer: &Url,
    deadline: Deadline,
    read: impl Fn(&Url, &Fetched) -> Result<T, String>,
) -> Result<T, Fault> {
    let trimmed = |url: &Url| url.as_str().trim_end_matches('/').to_owned();
    let mut faults = Vec::new();
    for url in well_known(issuer, issuer.path().trim_end_matches('/')) {
        let fetched = fetch(network, &url, deadline).await.and_then(|fetched| {
            refuse_failure(fetched.status).map(|()| fetched).map_err(|it| unreadable(&url, it))
        });
        match fetched.map(|it| (read(&url, &it), Metadata::of(&it).issuer.unwrap_or_default())) {
            // RFC 8414, section 3.3.
            Ok((Ok(found), name))
                if name.parse().is_ok_and(|it| trimmed(&it) == trimmed(issuer)) =>
            {
                return Ok(found);
            }
            Ok((Ok(_), name)) => faults.push(format!("{url} names another issuer, {name:?}")),
            Ok((Err(why), _)) => faults.push(unusable(&url, &why)),
            Err(Fault::Other(why)) => faults.push(why),
            Err(fault) => return Err(fault),
        }
    }
    Err(Fault::Other(faults.join("; ")))
}

pub(super) async fn fetch(
    network: &Network,
    url: &Url,
    deadline: Deadline,
) -> Result<Fetched, Fault> {
    let fetch =
        Fetch { network, headers: &[], max_bytes: MAX_REPLY_BYTES, deadline, progress: None };
    let fetching = fetch.follow(url.clone(), FetchOptions::default());
    deadline.bound(fetching).await.map_err(|fault| unreadable(url, fault))
}

pub(super) fn unreadable(url: &Url, fault: Fault) -> Fault {
    let Fault::Other(why) = fault else { return fault };
    Fault::Other(unusable(url, &format!("cannot be read: {why}")))
}

pub(super) fn unusable(url: &Url, why: &str) -> String {
    format!("the configuration at {url} {why}")
}

/// Where the issuer at `path` on this origin has its metadata: OpenID Connect puts the well-known
/// part last, and RFC 8414 first.
pub(super) fn well_known(origin: &Url, path: &str) -> impl Iterator<Item = Url> + use<> {
    let origin = origin.origin().ascii_serialization();
    let urls = [
        format!("{origin}{path}/.well-known/openid-configuration"),
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
    ];
    urls.into_iter().filter_map(|url| Url::parse(&url).ok())
}
