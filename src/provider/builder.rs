//! The `with_*` methods of a provider.

use std::{path::Path, sync::Arc, time::Duration};

use indexmap::IndexSet;
use url::Url;

use super::{OpenApiProvider, options::Options};
#[cfg(feature = "aws")]
use crate::aws::Aws;
use crate::{
    OpenApiError, Result,
    api::{Location, PathKey, SecurityScheme},
    auth::{Credential, RequestSigner},
    base::{folder::Folder, setting::Setting, text::unknown},
    catalog::{
        Ask, BODY_PREFIX, Effect, ExtractedOperation, Filter, GetAs, Lists, Mode, NAME_LENGTHS,
        Nested, OperationEdit, RouteMapping, SchemaProfile, argument_name, is_unpinnable_header,
        matches_any_path, whole_path_pattern,
    },
    engine::{Approver, Interceptor},
    net::{Header, Network},
};

impl OpenApiProvider {
    pub(crate) fn changed(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        Self { service: Arc::default(), ..self }
    }

    /// Takes the command's defaults, which suit real clients better than the library's: a GET is a
    /// tool as well as a resource, schemas are portable, a large API is served in search mode, and
    /// a result is cut at 48,000 bytes. A method that sets one of these wins, in any order.
    #[must_use]
    pub fn with_command_defaults(self) -> Self {
        self.changed(|options| options.has_command_defaults = true)
    }

    /// Replaces every server of the document. A URL that the guard blocks is accepted here and
    /// refused when called, since a later option may allow it.
    ///
    /// # Errors
    ///
    /// [`InvalidUrl`](OpenApiError::InvalidUrl) unless it is an absolute URL.
    pub fn with_base_url(self, base_url: &str) -> Result<Self> {
        let url = Url::parse(base_url)?;
        // `localhost:8080` parses, as a scheme and a path.
        if url.cannot_be_a_base() {
            return Err(url::ParseError::RelativeUrlWithoutBase.into());
        }
        Ok(self.changed(|options| options.settings.base_url = Some(url)))
    }

    /// Sets the rules that make operations tools, resources or nothing.
    #[must_use]
    pub fn with_route_mapping(self, mapping: RouteMapping) -> Self {
        self.changed(|options| options.exposure.mapping = mapping)
    }

    /// Sends requests with this client in place of the guarded one.
    ///
    /// The timeout still holds, and each URL and the addresses that it resolves to are checked
    /// before it is sent. But the client's own redirects, resolver, proxy and retries are beyond
    /// the guard, and `reqwest` keeps headers such as `X-API-Key` along its own redirects. Prefer
    /// [`Network::with_client_builder`].
    #[must_use]
    pub fn with_client(self, client: reqwest::Client) -> Self {
        self.changed(|options| options.client = Some(client))
    }

    /// Sets the time for one whole call, with its redirects, retries, pages and body. The default
    /// is 30 seconds.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        self.changed(|options| options.settings.timeout = timeout)
    }

    /// Sets the guard, TLS, proxy and limits, in place of those of the [`Loader`](super::Loader).
    #[must_use]
    pub fn with_network(self, network: Network) -> Self {
        self.changed(|options| options.network = network)
    }

    /// Lets the guard pass `HOST`, `HOST:PORT` or a CIDR range.
    ///
    /// # Errors
    ///
    /// As [`Network::with_allowed_host`].
    pub fn with_allowed_host(self, host: &str) -> Result<Self> {
        Network::new().with_allowed_host(host)?;
        Ok(self.changed(|options| options.allowed_hosts.push(host.to_owned())))
    }

    /// Sends a header with each request to the API, and hides any parameter of its name.
    #[must_use]
    pub fn with_header(self, header: Header) -> Self {
        self.changed(|options| options.headers.push(header))
    }

    /// Gives the credential for one of the document's security schemes. For a header that the
    /// document lacks, `scheme` is `header:NAME`, and the credential goes with every call.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if the document has no such scheme, or
    /// the credential does not fit it.
    pub fn with_credential(self, scheme: &str, credential: Credential) -> Result<Self> {
        let declared = self.scheme_named(scheme).cloned();
        credential
            .fits(&declared.or_else(|error| SecurityScheme::for_header(scheme).ok_or(error))?)?;
        Ok(self.changed(|options| {
            options.exposure.schemes_with_credentials.push(scheme.to_owned());
            options.credentials.push((scheme.to_owned(), credential));
        }))
    }

    /// Says that each call brings its own credential for this scheme, in its
    /// [`CallContext`](crate::CallContext). A parameter that repeats the scheme's key is then
    /// hidden from the model, as it is by [`with_credential`](Self::with_credential).
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if the document has no such scheme.
    pub fn with_caller_credential(self, scheme: &str) -> Result<Self> {
        let name = self.scheme_named(scheme)?.name.clone();
        Ok(self.changed(|options| options.exposure.schemes_with_credentials.push(name)))
    }

    fn scheme_named(&self, scheme: &str) -> Result<&SecurityScheme> {
        self.api.schemes.iter().find(|declared| declared.name == scheme).ok_or_else(|| {
            let names: Vec<_> = self.api.schemes.iter().map(|s| format!("`{}`", s.name)).collect();
            let known = match names.as_slice() {
                [] => "the document declares no security scheme".to_owned(),
                _ => format!("no such security scheme; the document declares {}", names.join(", ")),
            };
            let reason = format!(
                "{known}; for a header that it lacks, name the scheme `header:NAME` (for OAuth, \
                 `header:Authorization` with {}), use {}, or add a scheme with {}",
                Setting::OauthIssuer,
                Setting::Header,
                Setting::Overlay
            );
            OpenApiError::InvalidParameter(scheme.to_owned(), reason)
        })
    }

    /// Keeps the API to [callers](crate::OpenApiHandler::for_roles) who have one of these roles.
    /// Where several lists apply, each must be met.
    #[must_use]
    pub fn with_roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.changed(|options| options.exposure.roles.push(crate::catalog::Roles::new(roles)))
    }

    /// Sets what a GET becomes when no route rule matches it. The default is a resource.
    #[must_use]
    pub fn with_get(self, get: GetAs) -> Self {
        self.changed(|options| options.get = Some(get))
    }

    /// Sets the profile of the schemas. The default is the faithful one.
    #[must_use]
    pub fn with_schemas(self, profile: SchemaProfile) -> Self {
        self.changed(|options| options.profile = Some(profile))
    }

    /// Sets how operations are listed. The default is one tool for each.
    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        self.changed(|options| options.mode = Some(mode))
    }

    /// Exposes only the operations that pass the filter.
    #[must_use]
    pub fn with_filter(self, filter: Filter) -> Self {
        self.changed(|options| options.exposure.filter = filter)
    }

    /// Lets the values of this path parameter hold slashes. `.` and `..` are still refused.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if no operation has such a parameter.
    pub fn with_slashes(self, name: &str) -> Result<Self> {
        let name = self.parameter_named(name)?;
        Ok(self.changed(|options| options.exposure.slashes.push(name)))
    }

    /// The wire name that a setting means. A typo must not silently leave a parameter unpinned.
    fn parameter_named(&self, name: &str) -> Result<String> {
        let mut known = IndexSet::new();
        for operation in &self.api.operations {
            known.extend(operation.parameter_names(&self.api));
            known.extend(
                PathKey::parse(&operation.path, &[], &[]).placeholders().map(str::to_owned),
            );
            if known.contains(name) {
                return Ok(name.to_owned());
            }
        }
        // The name of an argument that gave way in a clash, such as `id_query`.
        let clash =
            name.rsplit_once('_').filter(|(_, location)| Location::parse(location).is_some());
        if clash.is_some_and(|(stem, _)| known.iter().any(|wire| argument_name(wire) == stem)) {
            return Ok(name.to_owned());
        }
        let is_meant =
            |wire: &&String| wire.eq_ignore_ascii_case(name) || argument_name(wire) == name;
        known.iter().find(is_meant).cloned().ok_or_else(|| {
            let known: Vec<_> = known.iter().map(String::as_str).collect();
            OpenApiError::InvalidParameter(name.to_owned(), unknown("parameter", name, &known))
        })
    }

    /// Sets the one folder that uploads may come from and downloads go to.
    ///
    /// # Errors
    ///
    /// [`IoError`](OpenApiError::IoError) if it cannot be opened.
    pub fn with_files(self, dir: &Path) -> Result<Self> {
        let folder = Arc::new(Folder::open(dir)?);
        Ok(self.changed(|options| options.settings.folder = Some(folder)))
    }

    /// With `false`, sends arguments that the document's schemas would refuse.
    #[must_use]
    pub fn with_validation(self, validates: bool) -> Self {
        self.changed(|options| options.settings.validates = validates)
    }

    /// Cuts a tool's result to about this many bytes, with a note on what was cut. The default is
    /// no budget.
    #[must_use]
    pub fn with_result_budget(self, bytes: Option<usize>) -> Self {
        self.changed(|options| options.result_budget = Some(bytes))
    }

    /// Sets whether a long list is given with less in each record, where there is a
    /// [result budget](Self::with_result_budget). The default is [`Lists::Brief`].
    #[must_use]
    pub fn with_lists(self, lists: Lists) -> Self {
        self.changed(|options| options.settings.lists = lists)
    }

    /// Refuses a call whose arguments, or the files that they name, are larger. The default is
    /// 64 MiB.
    #[must_use]
    pub fn with_max_argument_bytes(self, bytes: usize) -> Self {
        self.changed(|options| options.settings.max_argument_bytes = bytes)
    }

    /// Sets how an object goes into a query or a form where the document declares no style. By
    /// default a query gets a pair for each key, and a form uses brackets.
    #[must_use]
    pub fn with_nested(self, nested: Nested) -> Self {
        self.changed(|options| options.exposure.nested = Some(nested))
    }

    /// With `true`, sends unknown arguments in the query, and the undeclared `body` of a write as
    /// JSON. Pins, credentials, hidden parameters and method overrides still cannot be set.
    #[must_use]
    pub fn with_undeclared_arguments(self, are_allowed: bool) -> Self {
        self.changed(|options| options.exposure.allows_undeclared = are_allowed)
    }

    /// With `true`, takes `_unchecked` away, so that no call can skip the checks that rest on the
    /// document. An overlay does the same.
    #[must_use]
    pub fn with_strict(self, is_strict: bool) -> Self {
        self.changed(|options| options.exposure.is_strict = is_strict)
    }

    /// Cuts the names of operations to this length, for clients that add a prefix. The default is
    /// 64. The name that an operation has by default can still be called.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) unless it is from 16 to 128.
    pub fn with_max_name_length(self, length: usize) -> Result<Self> {
        if !NAME_LENGTHS.contains(&length) {
            let (least, most) = NAME_LENGTHS.into_inner();
            let reason = format!("expected a length from {least} to {most}");
            return Err(OpenApiError::InvalidParameter(length.to_string(), reason));
        }
        Ok(self.changed(|options| options.exposure.max_name_length = Some(length)))
    }

    /// Fixes every parameter of this name, and hides it from the model. A top-level body field of
    /// that name must then be absent or equal.
    ///
    /// `body.NAME` fixes and hides that field in each body that declares it.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if no operation has such a parameter or
    /// field, or it is a header that only [`with_header`](Self::with_header) can set.
    pub fn with_pin(self, name: &str, value: &str) -> Result<Self> {
        let name = match (self.parameter_named(name), name.strip_prefix(BODY_PREFIX)) {
            (Err(_), Some(field)) => self.check_field(field).map(|()| name.to_owned())?,
            (parameter, _) => parameter?,
        };
        self.check_header(&name)?;
        Ok(self.changed(|options| options.exposure.pins.push((name, value.to_owned()))))
    }

    fn check_field(&self, name: &str) -> Result<()> {
        let mut known = IndexSet::new();
        for body in self.api.operations.iter().flat_map(|it| it.detail(&self.api).bodies()) {
            let schema = self.schemas.of(&body.schema);
            if self.schemas.top_level_field(schema, name).is_some() {
                return Ok(());
            }
            known.extend(self.schemas.merged(schema).properties.keys().map(String::as_str));
        }
        let reason = unknown("body field", name, &Vec::from_iter(known));
        Err(OpenApiError::InvalidParameter(format!("{BODY_PREFIX}{name}"), reason))
    }

    fn check_header(&self, name: &str) -> Result<()> {
        let mut parameters =
            self.api.operations.iter().flat_map(|it| &it.detail(&self.api).parameters);
        if !is_unpinnable_header(name)
            || parameters.any(|it| it.name == name && it.location != Location::Header)
        {
            return Ok(());
        }
        let reason = format!("this header cannot be pinned; set it with {}", Setting::Header);
        Err(OpenApiError::InvalidParameter(name.to_owned(), reason))
    }

    /// Treats the GETs and POSTs whose whole path matches, such as `.*/filter`, as reads. Otherwise
    /// the pattern works as in [`RouteRule::pattern`](crate::RouteRule::pattern). A rule's own
    /// [`effect`](crate::RouteRule::effect) comes first.
    ///
    /// # Errors
    ///
    /// [`InvalidPattern`](crate::OpenApiError::InvalidPattern) if it is no regular expression.
    pub fn with_reads(self, pattern: &str) -> Result<Self> {
        let whole = whole_path_pattern(pattern)?;
        if !matches_any_path(&self.api, &whole) {
            tracing::warn!(
                "{}: `{pattern}` matches no path from its start to its end; `.*` stands for any part",
                Setting::Reads
            );
        }
        Ok(self.changed(|options| options.exposure.reads.push(whole)))
    }

    /// Sends such calls only once they are approved, after all interceptors have run. A server
    /// asks the client's user, unless there is an [approver](Self::with_approver). A call for
    /// which nobody can be asked is refused.
    #[must_use]
    pub fn with_ask(self, ask: Ask) -> Self {
        let from = match ask {
            Ask::Deletes => Effect::Delete,
            Ask::Writes => Effect::Write,
        };
        self.changed(|options| options.settings.asking.from = Some(from))
    }

    /// Refuses a call whose approval takes longer. The default is five minutes. The wait is no part
    /// of the call's [timeout](Self::with_timeout).
    #[must_use]
    pub fn with_ask_timeout(self, timeout: Duration) -> Self {
        self.changed(|options| options.settings.asking.timeout = timeout)
    }

    /// Has `approver` decide on the calls that [`with_ask`](Self::with_ask) names, in place of the
    /// client's user. If that names none, it decides on all writes.
    #[must_use]
    pub fn with_approver(self, approver: impl Approver) -> Self {
        self.changed(|options| {
            let asking = &mut options.settings.asking;
            asking.approver = Some(Arc::new(approver));
            asking.from.get_or_insert(Effect::Write);
        })
    }

    /// Puts an interceptor around each call of this API. The first one added is outermost.
    #[must_use]
    pub fn with_interceptor(self, interceptor: impl Interceptor) -> Self {
        self.changed(|options| options.interceptors.push(Arc::new(interceptor)))
    }

    /// Lets `edit` rename, describe or remap each operation, after the route rules. Edits run in
    /// the order added. They cannot bring back what the [filter](Self::with_filter) leaves out.
    #[must_use]
    pub fn with_operation_edits(
        self,
        edit: impl Fn(&ExtractedOperation, &mut OperationEdit) + Send + Sync + 'static,
    ) -> Self {
        self.changed(|options| options.exposure.edits.push(Arc::new(edit)))
    }

    /// Has `signer` sign each request to the API's own origin, in place of any earlier signer.
    #[must_use]
    pub fn with_signer(self, signer: impl RequestSigner) -> Self {
        self.changed(|options| {
            options.signer = Some(Arc::new(signer));
            #[cfg(feature = "aws")]
            options.aws.take();
        })
    }

    /// Signs each request for AWS, as [`with_signer`](Self::with_signer) would. The service comes
    /// from the document unless it was given. Unless a base URL is set, calls go to the document's
    /// server for the region, over TLS where it offers that, and a global service is signed for
    /// its own region. With a document of one of AWS's own services, requests follow its protocol.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) if neither the document nor the base URL
    /// names the service. While no base URL is set, that is left to [`verify`](Self::verify).
    #[cfg(feature = "aws")]
    pub fn with_aws(self, aws: Aws) -> Result<Self> {
        let this = self.changed(|options| options.aws = Some(aws));
        if this.options.settings.base_url.is_some() {
            this.check_aws_service()?;
        }
        Ok(this)
    }

    #[cfg(feature = "aws")]
    pub(super) fn check_aws_service(&self) -> Result<()> {
        let Some(aws) = &self.options.aws else { return Ok(()) };
        let setup = aws.clone().set_up(&self.api, self.options.settings.base_url.as_ref());
        setup.signer.checked_service().map(drop)
    }
}
