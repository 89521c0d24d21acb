//! An operation as users of the library see it.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use http::Method;
use serde_json::{Map, Value};

use super::{
    Argument, BodyFormat, Effect, Exposure, GetAs, McpType, OperationEdit, Paging, Roles, Shared,
    lock::{Entry, Target},
    names,
    route::{Becomes, Route},
    signature::{Signature, Source},
    verbs,
};
use crate::{
    api::{
        DeclaredHeaders, Detail, Location, MediaKind, MediaType, Operation, SecurityRequirement,
    },
    schema::{Id, Schemas},
};

pub(crate) const EDIT_NAME: &str = "_edit";

/// One operation of the document. Whatever is not a field is computed on first use.
#[derive(Clone)]
#[non_exhaustive]
pub struct ExtractedOperation {
    /// The HTTP method, in upper case.
    pub method: String,
    /// The path, as the document writes it.
    pub path: String,
    /// The document's `operationId`.
    pub operation_id: Option<String>,
    /// The document's summary.
    pub summary: Option<String>,
    /// The document's description.
    pub description: Option<String>,
    /// What it is exposed as. Under [`GetAs::Both`] a resource is a tool as well.
    pub mcp_type: McpType,
    pub(super) name: String,
    /// Its name before any edit. Only set if a rule or the filter names operations.
    pub(super) name_for_rules: Option<String>,
    pub(super) is_renamed: bool,
    tags: Vec<String>,
    deprecated: bool,
    effect: Effect,
    is_also_tool: bool,
    is_internal: bool,
    is_listed: bool,
    /// Whether it is a PUT or a PATCH, and a GET of its path is exposed.
    has_read: bool,
    roles: Vec<Roles>,
    pub(super) shared: Arc<Shared>,
    pub(super) source: Arc<Operation>,
    /// Only under a dialect. The source keeps what the document says.
    corrected: OnceLock<Arc<Detail>>,
    signature: OnceLock<Arc<Signature>>,
    pub(super) input: OnceLock<Arc<Map<String, Value>>>,
    response_id: OnceLock<Option<Id>>,
    pub(super) response: OnceLock<Option<Arc<Value>>>,
}

/// A parameter that a caller can give.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name on the wire.
    pub name: String,
    /// Its name among the arguments of a call.
    pub argument: String,
    /// Where it travels.
    pub location: Location,
    /// Whether the API needs it.
    pub required: bool,
    /// The document's description.
    pub description: Option<String>,
}

impl ExtractedOperation {
    /// The operation as the document has it, before [`apply_settings`](Self::apply_settings).
    pub(super) fn new(shared: &Arc<Shared>, source: &Arc<Operation>) -> Self {
        let Shared { api, exposure, .. } = &**shared;
        let heading = source.heading(api);
        let is_resource = source.method == Method::GET && exposure.get != GetAs::Tool;
        let method = source.method.as_str();
        Self {
            name: names::tool_name(&exposure.prefix, heading.id.as_deref(), method, &source.path),
            name_for_rules: None,
            effect: Effect::of_method(&source.method),
            method: method.to_ascii_uppercase(),
            path: source.path.clone(),
            operation_id: heading.id,
            summary: heading.summary,
            description: heading.description,
            mcp_type: if is_resource { McpType::Resource } else { McpType::Tool },
            is_renamed: false,
            tags: heading.tags,
            deprecated: heading.deprecated,
            is_also_tool: exposure.get == GetAs::Both,
            is_internal: false,
            is_listed: false,
            has_read: false,
            roles: Vec::new(),
            shared: shared.clone(),
            source: source.clone(),
            corrected: OnceLock::new(),
            signature: OnceLock::new(),
            input: OnceLock::new(),
            response_id: OnceLock::new(),
            response: OnceLock::new(),
        }
    }

    /// Applies the filter, the route rules, the edits and the lock.
    pub(super) fn apply_settings(&mut self) {
        let shared = self.shared.clone();
        let (exposure, route) = (&shared.exposure, self.route());
        let is_admitted = exposure.filter.admits(&route, &self.tags);
        let ruled = exposure.mapping.decide(&route, |rule| rule.becomes);
        let is_listed = exposure.mapping.decide(&route, |rule| rule.listed) == Some(true);
        let (method, id) = (self.http_method(), self.operation_id.as_deref());
        let effect =
            exposure.effect(&route).unwrap_or_else(|| verbs::effect(method, &self.path, id));
        let roles = exposure.roles.iter().chain(exposure.mapping.roles(&route)).cloned().collect();
        (self.effect, self.roles) = (effect, roles);
        match if is_admitted { ruled } else { Some(Becomes::Type(McpType::Skip)) } {
            Some(Becomes::Type(mcp_type)) => self.set_type(mcp_type),
            Some(Becomes::Internal) => {
                self.set_type(McpType::Skip);
                self.is_internal = true;
            }
            None => {}
        }
        for edit in &exposure.edits {
            let mut changes = OperationEdit::default();
            edit(self, &mut changes);
            self.apply(changes, is_admitted);
        }
        if !exposure.filter.allows(self.effect) || !self.is_within_lock() {
            self.set_type(McpType::Skip);
        }
        self.is_listed = is_listed;
        self.is_also_tool |= is_listed && self.is_resource();
    }

    /// False if there is a lock that lacks it, or has it with a lesser effect, or only for saved
    /// tools.
    fn is_within_lock(&self) -> bool {
        let allows =
            |entry: &Entry| self.effect <= entry.effect && (self.is_internal || !entry.is_internal);
        self.exposure().limiting_lock().is_none() || self.locked().is_some_and(allows)
    }

    pub(super) fn locked(&self) -> Option<&Entry> {
        self.exposure().locked()?.get(&self.target())
    }

    pub(super) fn target(&self) -> Target {
        (self.method.clone(), self.path.clone())
    }

    fn set_type(&mut self, mcp_type: McpType) {
        (self.mcp_type, self.is_also_tool, self.is_internal) = (mcp_type, false, false);
    }

    /// An edit may have looked at the arguments, which depend on this.
    pub(super) fn set_has_read(&mut self, has_read: bool) {
        (self.has_read, self.signature, self.input) = (has_read, OnceLock::new(), OnceLock::new());
    }

    fn apply(&mut self, edit: OperationEdit, is_admitted: bool) {
        if let Some(name) = edit.name {
            self.name = names::tool_name(self.api_prefix(), Some(&name), &self.method, &self.path);
            self.is_renamed = true;
        }
        if edit.description.is_some() {
            (self.summary, self.description) = (None, edit.description);
        }
        if let Some(mcp_type) = edit.mcp_type.filter(|_| is_admitted) {
            self.set_type(mcp_type);
        }
        self.is_also_tool |= edit.adds_tool && self.is_resource();
        if let Some(effect) = edit.effect {
            // The edit may have looked at the arguments, which depend on the effect.
            (self.effect, self.signature, self.input) = (effect, OnceLock::new(), OnceLock::new());
        }
    }

    /// The name under which it is called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The prefix of its API in a combined handler, and otherwise empty.
    pub fn api_prefix(&self) -> &str {
        &self.shared.exposure.prefix
    }

    /// The document's tags for it.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// Whether the document marks it deprecated.
    pub fn is_deprecated(&self) -> bool {
        self.deprecated
    }

    /// What it does to the API.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Whether its effect is to read.
    pub fn is_read_only(&self) -> bool {
        self.effect == Effect::Read
    }

    /// Whether it is exposed as a tool.
    pub fn is_tool(&self) -> bool {
        self.mcp_type == McpType::Tool || self.is_also_tool
    }

    /// Whether it is exposed as a resource.
    pub fn is_resource(&self) -> bool {
        self.mcp_type == McpType::Resource
    }

    /// Whether only tools may call it, by [`RouteRule::internal`](crate::RouteRule::internal).
    pub fn is_internal(&self) -> bool {
        self.is_internal
    }

    pub(crate) fn roles(&self) -> &[Roles] {
        &self.roles
    }

    /// Whether a route keeps it in the listing in search mode.
    pub(crate) fn is_listed(&self) -> bool {
        self.is_listed
    }

    pub(crate) fn is_given_edit(&self, arguments: &Map<String, Value>) -> bool {
        arguments.get(EDIT_NAME).is_some_and(|it| !it.is_null() && it != "")
            && self.signature().is_control(EDIT_NAME)
    }

    /// A dialect has its own way to write a body.
    pub(crate) fn is_editable(&self) -> bool {
        let is_json =
            |it: &MediaType| it.kind == MediaKind::Json || it.covers(&mime::APPLICATION_JSON);
        self.has_read
            && !self.is_read_only()
            && self.exposure().dialect.is_none()
            && self.detail().bodies().map(|body| &body.media_type).any(is_json)
    }

    pub(super) fn gives_record(&self) -> bool {
        self.http_method() == Method::GET && self.is_read_only()
    }

    pub(super) fn route(&self) -> Route<'_> {
        let name = self.name_for_rules.as_deref().unwrap_or(&self.name);
        let unprefixed = name.strip_prefix(self.api_prefix()).and_then(|it| it.strip_prefix('_'));
        let unprefixed = unprefixed.filter(|_| !self.api_prefix().is_empty());
        let mut route = Route::new(&self.shared.api, &self.source);
        route.names = [Some(name), unprefixed, self.operation_id.as_deref()];
        route
    }

    /// The parameters that a caller can give. Pinned ones and those that settings supply are left
    /// out, and so is the body.
    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |argument: &Argument| Parameter {
            name: argument.parameter.name.clone(),
            argument: argument.name.clone(),
            location: argument.parameter.location,
            required: argument.parameter.required,
            description: argument.parameter.description.clone(),
        };
        self.signature().given().map(parameter).collect()
    }

    /// The ways to satisfy its security, any one of which will do. Empty if it needs none.
    pub fn security(&self) -> &[SecurityRequirement] {
        &self.signature().security
    }

    pub(crate) fn response_id(&self) -> Option<Id> {
        let source = || self.detail().response.schema.as_ref();
        *self.response_id.get_or_init(|| source().map(|source| self.schemas().of(source)))
    }

    pub(crate) fn response_member_names(&self) -> impl Iterator<Item = &str> {
        self.detail().response.member_names(&self.shared.api.document)
    }

    /// How a route says that its list is paged.
    pub(crate) fn paging(&self) -> Option<&Paging> {
        self.exposure().mapping.decide(&self.route(), |rule| rule.paging.as_ref())
    }

    /// What a route says that a model is shown of its reply.
    pub(crate) fn default_fields(&self) -> Option<&[String]> {
        self.exposure().mapping.decide(&self.route(), |rule| rule.fields.as_deref())
    }

    pub(crate) fn http_method(&self) -> &Method {
        &self.source.method
    }

    pub(crate) fn detail(&self) -> &Detail {
        let Shared { api, exposure, .. } = &*self.shared;
        match &exposure.dialect {
            Some(dialect) => self.corrected.get_or_init(|| dialect.read(api, &self.source).into()),
            None => self.source.detail(api),
        }
    }

    pub(crate) fn exposure(&self) -> &Exposure {
        &self.shared.exposure
    }

    pub(crate) fn schemas(&self) -> &Schemas {
        &self.shared.schemas
    }

    pub(crate) fn signature(&self) -> &Signature {
        self.signature.get_or_init(|| {
            let listed: Vec<_> =
                self.exposure().control_usages().filter(|it| (it.is_listed)(self)).collect();
            Arc::new(Signature::new(&Source {
                shared: &self.shared,
                method: self.http_method(),
                detail: self.detail(),
                is_read_only: self.is_read_only(),
                locked: self.exposure().limiting_lock().and_then(|_| self.locked()),
                controls: listed
                    .iter()
                    .map(|it| (it.name, it.listed_schema(self.schemas())))
                    .collect(),
                is_body_replaceable: listed.iter().any(|it| it.replaces_body),
            }))
        })
    }

    /// The names of its parameters and of the top-level fields of its body. No schema is converted.
    pub(crate) fn input_names(&self) -> Vec<String> {
        let api = &self.shared.api;
        [self.source.parameter_names(api), self.source.field_names(api)].concat()
    }

    /// The statuses and headers that the document declares for its responses.
    pub(crate) fn declared_headers(&self) -> &DeclaredHeaders {
        let read = || DeclaredHeaders::read(&self.shared.api, self.http_method(), &self.path);
        self.detail().response.headers.get_or_init(read)
    }
}

impl fmt::Debug for ExtractedOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExtractedOperation")
            .field("name", &self.name)
            .field("method", &self.method)
            .field("path", &self.path)
            .field("mcp_type", &self.mcp_type)
            .finish_non_exhaustive()
    }
}

impl BodyFormat {
    pub fn schema(&self, operation: &ExtractedOperation) -> Id {
        self.schema_in(&operation.shared)
    }
}
