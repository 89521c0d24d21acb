//! The names that the server answers to, and the web pages that may call it.
//!
//! The SDK can check both, but only on its own route and after our sign-in has answered.

use std::net::{IpAddr, SocketAddr};

use http::{
    HeaderMap, HeaderValue,
    header::{HOST, ORIGIN},
    uri::Authority,
};
use url::{Host, Url};

use super::{HttpSettings, refusal::Refusal, settings::web_url};

pub struct Site {
    /// The MCP endpoint as clients see it.
    pub endpoint: Url,
    names: Vec<String>,
    origins: Vec<String>,
}

impl Site {
    pub fn new(settings: &HttpSettings, address: SocketAddr) -> Result<Self, String> {
        let endpoint = match public_url(settings)? {
            Some(url) => url,
            None => web_url("--http", &format!("http://{address}/mcp"))?,
        };

        let mut names = vec!["localhost".to_owned()];
        names.extend(endpoint.host_str().map(str::to_owned));
        names.extend(settings.http.as_deref().filter(|at| at.contains(':')).and_then(host_of));
        for name in &settings.server_name {
            let wrong = || format!("--server-name: {name:?} is not a host name");
            names.push(host_of(name).filter(|host| !host.contains('*')).ok_or_else(wrong)?);
        }

        let local = ["localhost", "127.0.0.1", "[::1]"];
        let mut origins = local.map(|host| format!("http://{host}:{}", address.port())).to_vec();
        origins.push(endpoint.origin().ascii_serialization());
        for origin in &settings.allow_origin {
            origins.push(origin_of(origin).ok_or_else(|| {
                format!("--allow-origin: {origin:?} is not an origin like https://app.example.com")
            })?);
        }
        Ok(Self { endpoint, names, origins })
    }

    /// Checks `Host` and `Origin`, and gives the origin if the request has one.
    pub fn admit<'a>(&self, headers: &'a HeaderMap) -> Result<Option<&'a HeaderValue>, Refusal> {
        let host = headers.get(HOST).and_then(|host| host_of(host.to_str().ok()?));
        // DNS rebinding needs a name, so any address may pass.
        let is_address = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if !host.is_some_and(|host| self.names.contains(&host) || is_address(&host)) {
            return Err(Refusal::Host);
        }
        let allowed = |origin: &HeaderValue| self.origins.iter().any(|known| origin == known);
        match headers.get_all(ORIGIN).iter().all(allowed) {
            true => Ok(headers.get(ORIGIN)),
            false => Err(Refusal::Origin),
        }
    }
}

/// `--public-url`, with `/mcp` as the path if it has none.
pub fn public_url(settings: &HttpSettings) -> Result<Option<Url>, String> {
    let Some(text) = &settings.public_url else { return Ok(None) };
    let mut url = web_url("--public-url", text)?;
    if url.query().is_some() || url.fragment().is_some() {
        return Err("--public-url: the URL must have no query or fragment".to_owned());
    }
    if url.path() == "/" {
        url.set_path("/mcp");
    }
    Ok(Some(url))
}

pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

fn host_of(authority: &str) -> Option<String> {
    let parsed: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(parsed.host().trim_end_matches('.').to_ascii_lowercase())
}

/// As a browser writes it. `Url::origin` would turn that of an extension or an app into `null`.
fn origin_of(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.path(), "" | "/"))?;
    let host = url.host_str().filter(|host| !host.contains('*'))?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}://{host}{port}", url.scheme()))
}
