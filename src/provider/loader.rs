//! Loading a document with options.

use std::{
    fmt,
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use url::{Origin, Url};

use super::OpenApiProvider;
use crate::{
    OpenApiError, Result,
    setting::Setting,
    spec::{self, Document, MAX_DOCUMENT_BYTES, Overlay, Source},
    upstream::{Deadline, Header, Network, fetch_document},
};

type Progress = Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;

/// Loads documents. The providers that it makes keep its [`Network`].
///
/// ```no_run
/// # async fn load() -> turbomcp_openapi::Result<()> {
/// use turbomcp_openapi::OpenApiProvider;
///
/// let provider = OpenApiProvider::loader()
///     .with_allowed_host("localhost:3000")?
///     .load("http://localhost:3000/openapi.json")
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Loader {
    network: Network,
    /// Kept apart from `network`, which a later call may replace.
    allowed_hosts: Vec<String>,
    headers: Vec<Header>,
    options: spec::Options,
    timeout: Duration,
    progress: Option<Progress>,
}

impl Default for Loader {
    fn default() -> Self {
        Self {
            network: Network::new(),
            allowed_hosts: Vec::new(),
            headers: Vec::new(),
            options: spec::Options::default(),
            timeout: Duration::from_secs(30),
            progress: None,
        }
    }
}

impl Loader {
    /// Sets the guard, TLS, proxy and limits.
    #[must_use]
    pub fn with_network(self, network: Network) -> Self {
        Self { network, ..self }
    }

    /// Lets the guard pass `HOST`, `HOST:PORT` or a CIDR range, and lets references reach it.
    ///
    /// # Errors
    ///
    /// As [`Network::with_allowed_host`].
    pub fn with_allowed_host(mut self, host: &str) -> Result<Self> {
        Network::new().with_allowed_host(host)?;
        self.allowed_hosts.push(host.to_owned());
        Ok(self)
    }

    /// Sends a header when fetching from the document's own origin. Calls do not get it.
    #[must_use]
    pub fn with_header(mut self, header: Header) -> Self {
        self.headers.push(header);
        self
    }

    /// Sets the folder that file references may reach. The default is the document's.
    #[must_use]
    pub fn with_ref_root(mut self, dir: &Path) -> Self {
        self.options.ref_root = Some(dir.to_owned());
        self
    }

    /// Applies an OpenAPI Overlay, in JSON or YAML, after those already added.
    ///
    /// # Errors
    ///
    /// [`ParseError`](OpenApiError::ParseError) if it is no overlay.
    pub fn with_overlay(mut self, overlay: &str) -> Result<Self> {
        self.options.overlays.push(Overlay::from_text(overlay)?);
        Ok(self)
    }

    /// Like [`with_overlay`](Self::with_overlay), from a file.
    ///
    /// # Errors
    ///
    /// [`IoError`](OpenApiError::IoError) or [`ParseError`](OpenApiError::ParseError).
    pub fn with_overlay_file(mut self, path: &Path) -> Result<Self> {
        self.options.overlays.push(Overlay::from_file(path)?);
        Ok(self)
    }

    /// Sets the time for fetching a document with all that it refers to. The default is 30 seconds.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Calls `listener` during a download, with the bytes so far and the total if it is known.
    #[must_use]
    pub fn with_progress(
        self,
        listener: impl Fn(u64, Option<u64>) + Send + Sync + 'static,
    ) -> Self {
        Self { progress: Some(Arc::new(listener)), ..self }
    }

    /// Loads from a path or a URL. Remote references are fetched from the document's own origin
    /// and from allowed hosts.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::from_file`] and [`OpenApiProvider::from_url`].
    pub async fn load(&self, path_or_url: &str) -> Result<OpenApiProvider> {
        if path_or_url.contains("://") {
            return self.load_url(Url::parse(path_or_url)?).await;
        }
        self.load_fetching(Source::File(Path::new(path_or_url)), None).await
    }

    /// Loads from text, without the network.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::from_string`].
    pub fn load_string(&self, content: &str) -> Result<OpenApiProvider> {
        self.provider(spec::load(Source::Text(content), &self.options)?)
    }

    /// Loads from a file, without the network.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::from_file`].
    pub fn load_file(&self, path: &Path) -> Result<OpenApiProvider> {
        self.provider(spec::load(Source::File(path), &self.options)?)
    }

    pub(super) async fn load_url(&self, url: Url) -> Result<OpenApiProvider> {
        self.load_fetching(Source::Url(url.clone()), Some(url.origin())).await
    }

    async fn load_fetching(
        &self,
        source: Source<'_>,
        given: Option<Origin>,
    ) -> Result<OpenApiProvider> {
        let allow = |network: Network, host: &String| network.with_allowed_host(host);
        let fetcher = Fetcher {
            loader: self,
            network: self.allowed_hosts.iter().try_fold(self.network.clone(), allow)?,
            deadline: Deadline::after(self.timeout),
            given,
            reached: OnceLock::new(),
        };
        self.provider(spec::load_with(source, &self.options, |url| fetcher.fetch(url)).await?)
    }

    fn provider(&self, document: Document) -> Result<OpenApiProvider> {
        let provider = OpenApiProvider::new(document, self.network.clone());
        self.allowed_hosts
            .iter()
            .try_fold(provider, |provider, host| provider.with_allowed_host(host))
    }
}

struct Fetcher<'a> {
    loader: &'a Loader,
    network: Network,
    deadline: Deadline,
    /// The origin of the document's URL, as given and after redirects.
    given: Option<Origin>,
    reached: OnceLock<Origin>,
}

impl Fetcher<'_> {
    async fn fetch(&self, url: Url) -> Result<(Url, Vec<u8>)> {
        let origin = url.origin();
        let is_given = self.given.as_ref() == Some(&origin);
        if !is_given && self.reached.get() != Some(&origin) && !self.network.names_host(&url) {
            let host = url.host_str().unwrap_or_default();
            let reason = format!(
                "{host} is not the document's origin; allow it with {}",
                Setting::AllowHost
            );
            return Err(OpenApiError::SsrfBlocked(reason));
        }
        let headers = if is_given { self.loader.headers.as_slice() } else { &[] };
        let progress = self.loader.progress.as_deref();
        let fetched = fetch_document(
            &self.network,
            url,
            headers,
            MAX_DOCUMENT_BYTES,
            self.deadline,
            progress,
        )
        .await?;
        if is_given {
            self.reached.get_or_init(|| fetched.0.origin());
        }
        Ok(fetched)
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loader").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
