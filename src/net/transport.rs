//! Sends one request that the guard has passed. No other code uses an HTTP client.

use std::{
    error::Error,
    io,
    net::{IpAddr, SocketAddr},
    sync::PoisonError,
    time::Duration,
};

use http::{HeaderValue, header::ACCEPT_ENCODING};
use reqwest::{
    Client, Identity,
    dns::{Addrs, Name, Resolve, Resolving},
};
use url::Url;

use super::{
    body::CODINGS,
    deadline::Deadline,
    fault::Fault,
    guard::{Guard, Refusal, is_localhost},
    network::{Network, Profile, Resolver},
    tls,
};
use crate::request::Request;

pub(crate) const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));

/// Below the minute after which common load balancers drop an idle connection. A write that meets
/// a dead connection cannot be sent again.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

/// Whether a destination is one that credentials were given for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    Own,
    Foreign,
}

/// A request that the guard has passed. Only [`Network::check_destination`] makes one.
pub(crate) struct Checked<'a> {
    network: &'a Network,
    client: Client,
    request: Request,
}

impl Network {
    /// Checks a request's destination. Nothing is sent yet.
    pub(crate) async fn check_destination(
        &self,
        request: Request,
        trust: Trust,
        deadline: Deadline,
    ) -> Result<Checked<'_>, Fault> {
        self.check_with_dns(&request.url).await?;
        let tls = request.url.scheme() == "https";
        let client = self.client(Profile {
            tls,
            identity: tls && trust == Trust::Own && self.identity.is_some(),
            port: self.guard.listed_port(&request.url),
            connect_timeout: deadline.connect_timeout(),
        })?;
        Ok(Checked { network: self, client, request })
    }

    /// The guarded client checks a name as it connects. A proxy or the user's own client resolves
    /// names where the guard cannot check, so for them the name is resolved and checked first.
    async fn check_with_dns(&self, url: &Url) -> Result<(), Refusal> {
        self.guard.check_url(url)?;
        let is_external = self.proxy.is_some() || self.own_client.is_some();
        let Some(name) = url.domain().filter(|name| is_external && !is_localhost(name)) else {
            return Ok(());
        };
        match look_up(self.resolver.as_ref(), name).await {
            Ok(found) => self.guard.check_resolved(name, &found, url.port_or_known_default()),
            // Networks that force a proxy often have no outside DNS.
            Err(_) if self.own_client.is_none() || self.guard.names(url) => Ok(()),
            Err(error) => Err(Refusal(format!(
                "{name} cannot be checked, since it does not resolve ({error}); if the custom \
                 client can reach it, allow it with `with_allowed_host`"
            ))),
        }
    }

    fn client(&self, profile: Profile) -> Result<Client, Fault> {
        if let Some(client) = &self.own_client {
            return Ok(client.clone());
        }
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&profile) {
            return Ok(client.clone());
        }
        let client = self.build(profile)?;
        clients.insert(profile, client.clone());
        Ok(client)
    }

    fn build(&self, profile: Profile) -> Result<Client, Fault> {
        let mut builder = Client::builder()
            .user_agent(USER_AGENT)
            .default_headers([(ACCEPT_ENCODING, CODINGS)].into_iter().collect())
            .no_gzip()
            .connect_timeout(profile.connect_timeout)
            .pool_idle_timeout(IDLE_TIMEOUT);
        builder = match self.proxy.as_ref().map(|proxying| &proxying.proxy) {
            None => builder.no_proxy(),
            Some(None) => builder,
            Some(Some(proxy)) => builder.proxy(proxy.clone()),
        };
        let proxies = self.proxy.as_ref().map(|proxying| proxying.urls.clone()).unwrap_or_default();
        let uses_tls = profile.tls || proxies.iter().any(|url| url.scheme() == "https");
        let identity = self.identity.as_deref().filter(|_| profile.identity);
        builder = if !uses_tls {
            builder.tls_certs_only([])
        } else if self.roots.is_empty() || self.customize.is_some() {
            // A configuration of our own would silently drop the TLS settings of `customize`.
            let identity = identity.map(Identity::from_pem).transpose()?;
            let builder = builder.tls_certs_merge(tls::to_reqwest(&self.roots)?);
            identity.into_iter().fold(builder, |builder, it| builder.identity(it))
        } else {
            let unusable = |error| Fault::Other(format!("cannot set up TLS: {error}"));
            builder.tls_backend_preconfigured(tls::config(&self.roots, identity).map_err(unusable)?)
        };
        if let Some(customize) = &self.customize {
            builder = customize(builder);
        }
        let resolver = GuardedResolver {
            guard: self.guard.clone(),
            resolver: self.resolver.clone(),
            port: profile.port,
            proxies,
        };
        // Below this, hyper still moves a request off a stale pooled connection, but only when
        // none of it was written.
        builder
            .dns_resolver(resolver)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .build()
            .map_err(Fault::from)
    }
}

impl Checked<'_> {
    /// Sends the request once, and waits for the head of the response.
    pub async fn send(self) -> Result<reqwest::Response, Fault> {
        let Request { method, url, headers, body } = self.request;
        let asked = self.network.own_client.is_some().then(|| url.origin());
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = body.map(Into::into);
        let response = self.client.execute(request).await?;
        // The user's own client may have followed a redirect. That cannot be undone, but what it
        // found there need not be passed on.
        if asked.is_some_and(|origin| origin != response.url().origin()) {
            self.network.check_with_dns(response.url()).await?;
        }
        Ok(response)
    }
}

/// Gives the client only addresses that the guard has checked, so that no second answer from DNS
/// can come between the check and the connection.
#[derive(Clone)]
struct GuardedResolver {
    guard: Guard,
    resolver: Option<Resolver>,
    port: Option<u16>,
    proxies: Vec<Url>,
}

impl GuardedResolver {
    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, Box<dyn Error + Send + Sync>> {
        let is_proxy = self.proxies.iter().any(|proxy| proxy.domain() == Some(name));
        if is_localhost(name) && !is_proxy {
            return Ok(self.guard.open_loopback(name, self.port)?);
        }
        let found = look_up(self.resolver.as_ref(), name).await?;
        if !is_proxy {
            self.guard.check_resolved(name, &found, self.port)?;
        }
        Ok(found)
    }
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let this = self.clone();
        Box::pin(async move {
            let addresses = this.addresses(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|ip| SocketAddr::new(ip, 0))) as Addrs)
        })
    }
}

pub(crate) async fn look_up(resolver: Option<&Resolver>, name: &str) -> io::Result<Vec<IpAddr>> {
    let found = match resolver {
        Some(resolve) => resolve(name.to_owned()).await?,
        None => tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect(),
    };
    if found.is_empty() { Err(io::Error::other("the name has no address")) } else { Ok(found) }
}
