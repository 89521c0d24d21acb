//! The settings of the guard, TLS, the proxy and the limits on requests.

use std::{
    collections::HashMap,
    fmt, io,
    net::IpAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::BoxFuture;
use percent_encoding::percent_decode_str;
use reqwest::{Client, ClientBuilder, Identity, Proxy};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use url::Url;

use super::{fault::causes, guard::Guard, tls};
use crate::base::error::{OpenApiError, Result};

pub(super) type Resolver =
    Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];
const PROXY_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];

/// Where requests may go and how they get there: the guard's allow list, TLS, a proxy, limits.
///
/// By default only public addresses are reached, directly, and proxy variables are ignored.
///
/// ```
/// # use turbomcp_openapi::Network;
/// let network = Network::new()
///     .with_allowed_host("localhost:8080")?
///     .with_allowed_host("10.20.0.0/16")?
///     .with_rate_limit(5.0)?;
/// # Ok::<(), turbomcp_openapi::OpenApiError>(())
/// ```
#[derive(Clone)]
pub struct Network {
    pub(crate) guard: Guard,
    pub(super) roots: Vec<CertificateDer<'static>>,
    /// The client certificate and its key, in PEM.
    pub(crate) identity: Option<Arc<[u8]>>,
    pub(crate) proxy: Option<Proxying>,
    pub(crate) resolver: Option<Resolver>,
    pub(super) customize: Option<Arc<dyn Fn(ClientBuilder) -> ClientBuilder + Send + Sync>>,
    pub(crate) own_client: Option<Client>,
    pub(crate) max_reply_bytes: usize,
    pub(crate) max_in_flight: usize,
    pub(crate) spacing: Option<Duration>,
    pub(crate) retries: u32,
    /// The clients built so far.
    pub(super) clients: Arc<Mutex<HashMap<Profile, Client>>>,
}

/// What a client is built for. The settings bound the number of profiles, whatever URLs come.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Profile {
    /// Reading the system's roots is slow and fails where there are none, so plain HTTP skips it.
    pub tls: bool,
    pub identity: bool,
    /// A resolver is not told the port, so each port in the allow list has a client of its own.
    pub port: Option<u16>,
    pub connect_timeout: Duration,
}

#[derive(Clone)]
pub(crate) struct Proxying {
    /// `None` leaves the choice to the environment.
    pub proxy: Option<Proxy>,
    /// The user chose these, so the guard does not check connections to them.
    pub urls: Vec<Url>,
}

impl Proxying {
    /// Each `user:password`, which a proxy's error page may quote.
    pub fn logins(&self) -> impl Iterator<Item = String> {
        self.urls.iter().filter_map(|url| {
            let login = format!("{}:{}", url.username(), url.password()?);
            Some(percent_decode_str(&login).decode_utf8_lossy().into_owned())
        })
    }
}

impl Default for Network {
    fn default() -> Self {
        Self {
            guard: Guard::default(),
            roots: Vec::new(),
            identity: None,
            proxy: None,
            resolver: None,
            customize: None,
            own_client: None,
            max_reply_bytes: 32 << 20,
            max_in_flight: 256,
            spacing: None,
            retries: 2,
            clients: Arc::default(),
        }
    }
}

impl Network {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the guard pass `HOST`, `HOST:PORT` or a CIDR range.
    ///
    /// A range opens no link-local address. A cloud metadata service is opened only by its own
    /// address.
    pub fn with_allowed_host(mut self, host: &str) -> Result<Self> {
        self.guard.allow(host).map_err(|reason| {
            // A pasted URL may hold a password.
            let shown = host.rsplit('@').next().unwrap_or(host);
            OpenApiError::invalid("allowed host", format!("cannot allow `{shown}`: {reason}"))
        })?;
        Ok(self.with_new_clients())
    }

    /// Trusts the certificate authorities in `pem`, beside the system's. It may also hold a
    /// server's own self-signed certificate, whose name and dates are still checked.
    pub fn with_root_certificates(mut self, pem: impl AsRef<[u8]>) -> Result<Self> {
        let wrong = |reason: String| OpenApiError::invalid("CA certificate", reason);
        let roots: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(without_bom(pem.as_ref())).collect();
        let roots = roots.map_err(|_| wrong("a block is malformed; it must be PEM".into()))?;
        if roots.is_empty() {
            return Err(wrong("found no `BEGIN CERTIFICATE` block; it must be PEM".into()));
        }
        tls::check(&roots, None).map_err(|error| wrong(causes(&error)))?;
        self.roots.extend(roots);
        Ok(self.with_new_clients())
    }

    /// Presents a TLS client certificate. `pem` holds its chain and its unencrypted private key.
    ///
    /// Like any credential, it is not shown to another origin that a redirect leads to.
    pub fn with_identity(mut self, pem: impl AsRef<[u8]>) -> Result<Self> {
        let wrong = |error| {
            let needed = "it must be PEM, with the certificate and its unencrypted private key";
            OpenApiError::invalid("client certificate", format!("{}; {needed}", causes(&error)))
        };
        let pem = without_bom(pem.as_ref());
        let identity = Identity::from_pem(pem).map_err(wrong)?;
        tls::check(&[], Some(&identity)).map_err(wrong)?;
        self.identity = Some(pem.into());
        Ok(self.with_new_clients())
    }

    /// Sends every request through an HTTP, HTTPS or SOCKS proxy. Its URL may hold `user:password@`.
    ///
    /// Destinations are still checked first, but the proxy resolves names again by itself, and a
    /// name that does not resolve here is left to it.
    pub fn with_proxy(mut self, url: &str) -> Result<Self> {
        let forms = "write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT";
        let wrong = || OpenApiError::invalid("proxy", forms);
        let url = proxy_url(url).ok_or_else(wrong)?;
        let proxy = Proxy::all(url.clone()).map_err(|_| wrong())?;
        self.proxy = Some(Proxying { proxy: Some(proxy), urls: vec![url] });
        Ok(self.with_new_clients())
    }

    /// Like [`with_proxy`](Self::with_proxy), with the proxies that `HTTPS_PROXY`, `HTTP_PROXY`,
    /// `ALL_PROXY` and `NO_PROXY` describe.
    #[must_use]
    pub fn with_proxy_from_env(mut self) -> Self {
        let url = |name| proxy_url(&std::env::var(name).ok()?);
        let urls = PROXY_VARIABLES.into_iter().filter_map(url).collect();
        self.proxy = Some(Proxying { proxy: None, urls });
        self.with_new_clients()
    }

    /// Looks names up with `resolve`, not the system's resolver. The guard checks its answers.
    #[must_use]
    pub fn with_resolver<F, Fut>(mut self, resolve: F) -> Self
    where
        F: Fn(String) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
    {
        self.resolver = Some(Arc::new(move |name| Box::pin(resolve(name))));
        self.with_new_clients()
    }

    /// Adjusts the guarded client before it is built, for a setting that has no method here.
    ///
    /// The resolver, redirect policy and retry policy are set afterwards, so they stay guarded.
    /// A proxy, a socket or a fixed address set here is not checked, and default headers set here
    /// go to every origin. reqwest then verifies certificates by its own rules, which refuse a
    /// server's certificate that has `CA:TRUE`.
    #[must_use]
    pub fn with_client_builder(
        mut self,
        customize: impl Fn(ClientBuilder) -> ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        self.customize = Some(Arc::new(customize));
        self.with_new_clients()
    }

    /// Refuses a reply that is larger than this after decompression. The default is 32 MiB.
    #[must_use]
    pub fn with_max_reply_bytes(mut self, bytes: usize) -> Self {
        self.max_reply_bytes = bytes;
        self
    }

    /// Limits the requests that are open at the API; further calls wait, within their timeout.
    /// The default is 256, and 0 means no cap.
    #[must_use]
    pub fn with_max_in_flight(mut self, requests: usize) -> Self {
        self.max_in_flight = requests;
        self
    }

    /// Spaces requests to the API evenly, at most this many a second. Retries count too.
    pub fn with_rate_limit(mut self, per_second: f64) -> Result<Self> {
        let spacing = Duration::try_from_secs_f64(per_second.recip()).ok();
        let spacing = spacing.filter(|gap| per_second > 0.0 && gap.as_secs() <= 24 * 3600);
        let reason = || format!("{per_second} a second is not a rate of at least one a day");
        self.spacing = Some(spacing.ok_or_else(|| OpenApiError::invalid("rate limit", reason()))?);
        Ok(self)
    }

    /// Repeats a failed read this many times. The default is 2. A write is never retried.
    #[must_use]
    pub fn with_retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }

    /// For URLs that anyone can name: the same proxy and roots, with no allowed host and no credential.
    #[cfg(feature = "http")]
    pub(crate) fn for_strangers(&self) -> Self {
        let (roots, proxy) = (self.roots.clone(), self.proxy.clone());
        Self { roots, proxy, resolver: self.resolver.clone(), ..Self::default() }
    }

    pub(crate) fn with_client(mut self, client: Client) -> Self {
        self.own_client = Some(client);
        self
    }

    /// Clones share their clients, and so their open connections, until a setting differs.
    pub(crate) fn with_new_clients(mut self) -> Self {
        self.clients = Arc::default();
        self
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("guard", &self.guard)
            .field("proxied", &self.proxy.is_some())
            .field("max_reply_bytes", &self.max_reply_bytes)
            .field("max_in_flight", &self.max_in_flight)
            .field("spacing", &self.spacing)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}

/// As curl does, reads a proxy without a scheme as HTTP.
fn proxy_url(text: &str) -> Option<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{}", text.trim())).ok()?;
    PROXY_SCHEMES.contains(&url.scheme()).then_some(url)
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}
