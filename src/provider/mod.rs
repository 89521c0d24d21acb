//! Loads and configures an API, and turns it into a handler.

mod builder;
mod combine;
mod load;
mod lock;
mod options;

use std::{
    fmt,
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use indexmap::IndexSet;
use serde_json::Value;
use url::Url;

use crate::{
    OpenApiError, Result,
    api::{Api, SecurityScheme},
    auth::{CredentialAdvice, Login},
    base::setting::Setting,
    catalog::{ExtractedOperation, verify_settings},
    engine::{OpenApiHandler, Service, Target, call_alone},
    load::Loader,
    net::Network,
    reply::Reply,
    schema::Schemas,
    spec::{Document, Flaw},
};
use options::Options;

/// An OpenAPI document, and the settings with which it is exposed and called.
///
/// The `with_*` methods work in any order. Nothing is sent to the API until a call is made.
#[derive(Clone)]
pub struct OpenApiProvider {
    api: Arc<Api>,
    schemas: Arc<Schemas>,
    options: Options,
    /// Built from the options on first use, and dropped when one changes. Clones share it.
    service: Arc<OnceLock<Arc<Service>>>,
}

impl OpenApiProvider {
    pub(crate) fn new(document: Document, network: Network) -> Self {
        let api = Arc::new(Api::new(document));
        let schemas = Arc::new(Schemas::new(api.clone()));
        let options = Options { network, ..Options::default() };
        Self { api, schemas, options, service: Arc::default() }
    }

    /// Takes a document that is already parsed.
    pub fn from_spec(spec: openapiv3::OpenAPI) -> Self {
        // Every key of `OpenAPI` serializes as a string, so this cannot fail.
        let value = serde_json::to_value(spec).unwrap_or_default();
        Self::new(Document::from_value(&value), Network::new())
    }

    /// Reads a document in JSON or YAML. It can refer to no other file.
    ///
    /// # Errors
    ///
    /// [`ParseError`](OpenApiError::ParseError), with the line and column.
    pub fn from_string(content: &str) -> Result<Self> {
        Self::loader().load_string(content)
    }

    /// Reads a document, and the files in its folder that it refers to.
    ///
    /// # Errors
    ///
    /// [`IoError`](OpenApiError::IoError) or [`ParseError`](OpenApiError::ParseError).
    pub fn from_file(path: &Path) -> Result<Self> {
        Self::loader().load_file(path)
    }

    /// Fetches a document through the guard. To load from a private address, allow it on a
    /// [`loader`](Self::loader).
    ///
    /// # Errors
    ///
    /// [`InvalidUrl`](OpenApiError::InvalidUrl), [`SsrfBlocked`](OpenApiError::SsrfBlocked), a
    /// failure to fetch, or [`ParseError`](OpenApiError::ParseError).
    pub async fn from_url(url: &str) -> Result<Self> {
        Self::loader().load_url(Url::parse(url)?).await
    }

    /// Loads with options: allowed hosts, headers, overlays.
    pub fn loader() -> Loader {
        Loader::default()
    }

    fn service(&self) -> &Arc<Service> {
        self.service.get_or_init(|| {
            let options = &self.options;
            #[cfg(feature = "aws")]
            let options = options.with_aws_applied(&self.api);
            Arc::new(options.service(&self.api, &self.schemas))
        })
    }

    /// The document's `info.title`.
    pub fn title(&self) -> &str {
        &self.api.title
    }

    /// The document's `info.version`.
    pub fn version(&self) -> &str {
        &self.api.version
    }

    /// The time that one whole call may take.
    pub fn timeout(&self) -> Duration {
        self.options.settings.timeout
    }

    /// The exposed operations, in the document's order.
    pub fn operations(&self) -> &[ExtractedOperation] {
        &self.service().catalog.exposed
    }

    /// The operations that are exposed as tools.
    pub fn tools(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.operations().iter().filter(|operation| operation.is_tool())
    }

    /// The operations that are exposed as resources.
    pub fn resources(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.operations().iter().filter(|operation| operation.is_resource())
    }

    /// The operations that a route rule, the filter or the lock leaves out, and the internal ones.
    pub fn skipped(&self) -> &[ExtractedOperation] {
        &self.service().catalog.skipped
    }

    /// What the document seems to be, if it has no operations at all, exposed or not.
    #[doc(hidden)]
    pub fn why_empty(&self) -> Option<String> {
        let is_empty = self.operations().is_empty() && self.skipped().is_empty();
        let (document, setting) = (&self.api.document, Setting::SpecHeader);
        let advice = document.url().map(|_| {
            format!(". If its server shows more to a client with a token, send one with {setting}")
        });
        is_empty
            .then(|| document.guess_without_operations().to_owned() + &advice.unwrap_or_default())
    }

    /// The tags of all operations, exposed or not.
    pub fn tags(&self) -> Vec<&str> {
        let tags = self.operations().iter().chain(self.skipped()).flat_map(|op| op.tags());
        tags.map(String::as_str).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The security schemes that the document declares.
    pub fn security_schemes(&self) -> &[SecurityScheme] {
        &self.api.schemes
    }

    /// The schemes `header:NAME` that the settings add. They go with every call.
    #[doc(hidden)]
    pub fn added_schemes(&self) -> Vec<SecurityScheme> {
        self.options.added_schemes(&self.api)
    }

    /// Whether a credential was given for this scheme.
    pub fn has_credential(&self, scheme: &str) -> bool {
        self.options.credentials.iter().any(|(name, _)| name == scheme)
    }

    /// Whether anything serves this scheme: a credential, a configured header or cookie of its
    /// name, or the client certificate.
    #[doc(hidden)]
    pub fn is_supplied(&self, scheme: &str) -> bool {
        self.service().upstream.credentials.supplies(scheme, None)
    }

    /// Everything wrong with the document, as far as it bears on the exposed operations. It reads
    /// each of them in full.
    pub fn flaws(&self) -> Vec<Flaw> {
        let roots = self
            .service()
            .catalog
            .callable()
            .flat_map(|op| [Some(op.signature().root), op.response_id()]);
        self.schemas.read_all(roots.flatten());
        self.api.document.flaws()
    }

    /// Where calls go: the URL that was set, or else the document's first server.
    ///
    /// # Errors
    ///
    /// [`NoBaseUrl`](OpenApiError::NoBaseUrl) if there is neither.
    pub fn base_url(&self) -> Result<Url> {
        let home = self.service().settings.base_url.as_ref().or(self.api.server.as_ref());
        let of_an_operation =
            || self.service().catalog.callable().find_map(|op| op.detail().server.as_ref());
        home.or_else(of_an_operation).cloned().ok_or(OpenApiError::NoBaseUrl)
    }

    /// The document's base path, such as `/v2`, if the base URL that was set lacks it. That URL
    /// replaces the whole server, so calls may then get a 404.
    pub fn missing_base_path(&self) -> Option<String> {
        self.api.base_path_missing_from(self.options.settings.base_url.as_ref()?)
    }

    /// Checks, without any I/O, that calls have somewhere to go.
    ///
    /// # Errors
    ///
    /// [`NoBaseUrl`](OpenApiError::NoBaseUrl), or [`SsrfBlocked`](OpenApiError::SsrfBlocked) if the
    /// base URL is an address or a `localhost` name that the guard refuses.
    pub fn verify(&self) -> Result<()> {
        #[cfg(feature = "aws")]
        self.check_aws_service()?;
        self.service().upstream.check_url_without_dns(&self.base_url()?)
    }

    /// Checks that the settings which restrict the API hold for this document. Call it before
    /// serving, and after each reload: a mistyped `exclude` leaves out nothing.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) for a pattern, tag, name or route rule
    /// that matches no operation, or a pin that another setting overrides.
    /// [`ParseError`](OpenApiError::ParseError) if a path item or
    /// a parameter could not be loaded while there is a pin or a filter.
    pub fn verify_settings(&self) -> Result<()> {
        verify_settings(&[&self.service().catalog])
    }

    /// The login of a scheme that was given [`Credential::oauth_user`](crate::Credential::oauth_user).
    /// Unless the client has scopes of its own, it asks for enough for each exposed operation.
    ///
    /// ```no_run
    /// # use turbomcp_openapi::{Credential, OAuthClient, OpenApiProvider, Result};
    /// # async fn sign_in(provider: OpenApiProvider) -> Result<()> {
    /// let credential = Credential::oauth_user(OAuthClient::new("my-client"));
    /// let provider = provider.with_credential("oauth", credential)?;
    /// if let Some(login) = provider.login("oauth") {
    ///     login.with_browser(None, |url| eprintln!("open {url}")).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn login(&self, scheme: &str) -> Option<Login> {
        let service = self.service();
        service.upstream.credentials.login(scheme, &service.catalog)
    }

    /// The ways to give this scheme's credential, the likeliest first. A 401 names the same.
    #[doc(hidden)]
    pub fn credential_advice(&self, scheme: &str) -> Vec<CredentialAdvice> {
        let scheme = self.api.schemes.iter().find(|declared| declared.name == scheme);
        scheme.map(|it| self.service().upstream.credentials.ways_to_give(it)).unwrap_or_default()
    }

    /// Calls an exposed operation, tool or resource, by its [name](ExtractedOperation::name).
    ///
    /// # Errors
    ///
    /// A fault of the arguments, in which case nothing is sent; a refusal by the guard; a timeout;
    /// a failed request; or [`ApiError`](OpenApiError::ApiError) for a status of 400 or more.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<Reply> {
        let target = Target::named(self.service(), name);
        let target = target.ok_or_else(|| OpenApiError::OperationNotFound(name.to_owned()))?;
        Ok(call_alone(target, &self.options.interceptors, arguments).await?)
    }

    /// Turns it into an MCP handler.
    pub fn into_handler(self) -> OpenApiHandler {
        OpenApiHandler::of_one(&self)
    }
}

impl fmt::Debug for OpenApiProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenApiProvider")
            .field("title", &self.api.title)
            .field("version", &self.api.version)
            .field("timeout", &self.timeout())
            .finish_non_exhaustive()
    }
}
