//! Decides which operations of an API are exposed, as what, and under which names.

mod address;
mod body;
mod choices;
mod controls;
mod dialect;
mod edit;
mod filter;
mod listing;
mod lock;
mod lock_changes;
mod markup;
mod names;
mod naming;
pub(crate) mod negotiation;
mod operation;
mod paging;
mod reach;
mod redaction;
mod required;
mod reserved;
mod resource;
mod rights;
mod roles;
mod route;
mod routing;
mod signature;
#[cfg(test)]
mod tests;
mod tool;
mod verbs;
mod verify;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use http::Method;

pub(crate) use body::{BODY_PREFIX, BodyArgument, BodyFormat, PinnedField};
pub use choices::{Ask, Effect, GetAs, Lists, McpType, Mode, Nested, SchemaProfile};
pub(crate) use controls::{AnyControl, Control, Given, Usage};
pub(crate) use dialect::{Dialect, Draft, Refusal};
pub use edit::OperationEdit;
pub use filter::Filter;
pub use lock::Lock;
pub use lock_changes::LockChange;
pub(crate) use names::{NAME_LENGTHS, argument_name};
pub(crate) use naming::NameHistory;
pub(crate) use operation::EDIT_NAME;
pub use operation::{ExtractedOperation, Parameter};
pub use paging::Paging;
pub(crate) use reach::Among;
pub(crate) use required::required_members;
pub(crate) use reserved::{Reserved, first_step};
pub use resource::ResourceDefinition;
pub(crate) use resource::URL_LITERAL;
pub(crate) use rights::Rights;
pub(crate) use roles::Roles;
pub use route::{RouteMapping, RouteRule};
pub(crate) use route::{matches_any_path, whole_path_pattern};
pub(crate) use signature::{Argument, BODY, METHOD_OVERRIDES, Supply, is_unpinnable_header};
pub use tool::ToolDefinition;
pub(crate) use verify::verify_settings;

use crate::{
    api::{Api, Location},
    schema::{MAX_DESCRIPTION, Schemas},
};

/// A function that is shown each operation, and may change it.
type Edit = Arc<dyn Fn(&ExtractedOperation, &mut OperationEdit) + Send + Sync>;

/// The settings that decide what a model sees of an API.
#[derive(Clone, Default)]
pub(crate) struct Exposure {
    /// Empty for a lone API.
    pub prefix: String,
    pub mapping: RouteMapping,
    pub get: GetAs,
    pub filter: Filter,
    /// What each operation needs, beside the roles of its rules.
    pub roles: Vec<Roles>,
    /// The whole paths of the GETs and POSTs that only read.
    pub reads: Vec<regex::Regex>,
    /// Applied to each operation in this order, after the filter and the route rules.
    pub edits: Vec<Edit>,
    pub lock: Option<Lock>,
    /// The names that a reload must keep.
    pub kept_names: Arc<HashMap<lock::Target, String>>,
    pub profile: SchemaProfile,
    pub max_name_length: Option<usize>,
    pub nested: Option<Nested>,
    pub allows_undeclared: bool,
    /// Either of these takes `_unchecked` away.
    pub is_strict: bool,
    pub has_overlay: bool,
    /// The name is that of a parameter, or `body.NAME`.
    pub pins: Vec<(String, String)>,
    /// The path parameters whose values may hold slashes.
    pub slashes: Vec<String>,
    /// The headers, query parameters and cookies that settings or credentials supply.
    pub supplied: Vec<(Location, String)>,
    /// The security schemes whose credential the settings or each call supply.
    pub schemes_with_credentials: Vec<String>,
    pub has_folder: bool,
    pub dialect: Option<Arc<dyn Dialect>>,
    pub controls: &'static [&'static dyn AnyControl],
}

impl Exposure {
    pub fn control_usages(&self) -> impl Iterator<Item = &Usage> {
        self.controls.iter().map(|control| control.usage())
    }

    /// The values that top-level fields of these names must have. The first of a name holds.
    pub fn field_pins(&self) -> impl Iterator<Item = (&str, &str)> {
        let pins = || self.pins.iter().rev().map(|(name, value)| (name.as_str(), value.as_str()));
        let own = pins().filter_map(|(name, value)| Some((name.strip_prefix(BODY_PREFIX)?, value)));
        let is_about_body =
            |name: &str| !name.starts_with(BODY_PREFIX) && !signature::is_media_header(name);
        own.chain(pins().filter(move |(name, _)| is_about_body(name)))
    }

    /// The effect that a rule or `reads` gives an operation.
    fn effect(&self, route: &route::Route) -> Option<Effect> {
        let is_named_a_read = || {
            [Method::GET, Method::POST].contains(&route.operation.method)
                && self.reads.iter().any(|pattern| route.matches(pattern))
        };
        let ruled = self.mapping.decide(route, |rule| rule.effect);
        ruled.or_else(|| is_named_a_read().then_some(Effect::Read))
    }

    /// This API's part of the lock.
    fn locked(&self) -> Option<&lock::Entries> {
        self.lock.as_ref()?.apis.get(&self.prefix)
    }

    fn limiting_lock(&self) -> Option<&Lock> {
        self.lock.as_ref().filter(|lock| !lock.gives_names_only)
    }

    fn max_description(&self) -> usize {
        if self.profile == SchemaProfile::Faithful { usize::MAX } else { MAX_DESCRIPTION }
    }

    /// Whether the filter or a rule picks operations by their names.
    fn selects_by_name(&self) -> bool {
        !self.filter.operations.is_empty()
            || self.mapping.rules.iter().any(|rule| rule.operations.is_some())
    }
}

/// What every operation of a catalog reads from.
pub(crate) struct Shared {
    pub api: Arc<Api>,
    pub schemas: Arc<Schemas>,
    pub exposure: Exposure,
}

pub(crate) struct Catalog {
    pub exposed: Vec<ExtractedOperation>,
    /// The internal operations too.
    pub skipped: Vec<ExtractedOperation>,
    /// Whether every read is exposed, with nothing pinned.
    pub exposes_all_reads: bool,
    shared: Arc<Shared>,
    by_name: HashMap<String, usize>,
    redactions: OnceLock<redaction::Redactions>,
    routes: reach::Routes,
    addresses: OnceLock<Vec<address::UriPattern>>,
}

impl Catalog {
    pub fn new(shared: Shared) -> Self {
        shared.schemas.reset_usage();
        let shared = Arc::new(shared);
        let extract = |source| ExtractedOperation::new(&shared, source);
        let mut all: Vec<_> = shared.api.operations.iter().map(extract).collect();
        if shared.exposure.selects_by_name() {
            let mut named = all.clone();
            naming::assign(&mut named, &shared.exposure);
            all.iter_mut().zip(named).for_each(|(it, named)| it.name_for_rules = Some(named.name));
        }
        all.iter_mut().for_each(ExtractedOperation::apply_settings);
        // Skipped operations take their names too, so that a filter changes no other's.
        naming::assign(&mut all, &shared.exposure);
        let mut ids = HashSet::new();
        for (operation, source) in all.iter().zip(&shared.api.operations) {
            if let Some(id) = operation.operation_id.as_ref().filter(|id| !ids.insert(*id)) {
                let flaw = format!(
                    "the operationId `{id}` is taken; this operation is named `{}`",
                    operation.name
                );
                shared.api.document.report(&source.pointer, flaw);
            }
        }
        Self::of(shared, all)
    }

    fn of(shared: Arc<Shared>, all: Vec<ExtractedOperation>) -> Self {
        let (skipped, mut exposed): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|operation| operation.mcp_type == McpType::Skip);
        pair_with_reads(&mut exposed);
        let by_name = exposed.iter().enumerate().map(|(at, op)| (op.name.clone(), at)).collect();
        let exposes_all_reads = shared.exposure.pins.is_empty()
            && !skipped.iter().any(ExtractedOperation::is_read_only);
        Self {
            exposed,
            skipped,
            exposes_all_reads,
            shared,
            by_name,
            redactions: OnceLock::new(),
            routes: reach::Routes::default(),
            addresses: OnceLock::new(),
        }
    }

    /// The catalog of the same document under other settings.
    fn with_exposure(&self, change: impl FnOnce(&mut Exposure)) -> Self {
        let Shared { api, schemas, exposure } = &*self.shared;
        let (api, schemas, mut exposure) = (api.clone(), schemas.clone(), exposure.clone());
        change(&mut exposure);
        Self::new(Shared { api, schemas, exposure })
    }

    /// The same with its internal operations exposed as tools, after the others.
    pub fn with_internal_exposed(&self) -> Self {
        let mut all: Vec<_> = self.all().cloned().collect();
        all.iter_mut().filter(|it| it.is_internal()).for_each(|it| it.mcp_type = McpType::Tool);
        Self::of(self.shared.clone(), all)
    }

    pub fn all(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.exposed.iter().chain(&self.skipped)
    }

    /// The exposed operations and the internal ones.
    pub fn callable(&self) -> impl Iterator<Item = &ExtractedOperation> {
        self.exposed.iter().chain(self.skipped.iter().filter(|it| it.is_internal()))
    }

    pub fn is_basic(&self) -> bool {
        self.shared.exposure.profile == SchemaProfile::Basic
    }

    /// The exposed operation that has this name.
    pub fn named(&self, name: &str) -> Option<&ExtractedOperation> {
        self.exposed.get(*self.by_name.get(name)?)
    }

    pub fn resource_at(&self, uri: &str) -> Option<&ExtractedOperation> {
        let addresses = self.addresses.get_or_init(|| {
            let resources = self.exposed.iter().enumerate().filter(|(_, op)| op.is_resource());
            resources.map(|(position, op)| address::UriPattern::new(position, op)).collect()
        });
        address::find(addresses, &self.exposed, uri)
    }

    pub fn read_for_edit(&self, write: &ExtractedOperation) -> Option<&ExtractedOperation> {
        self.exposed.iter().find(|read| read.path == write.path && read.gives_record())
    }

    /// Every requirement that its settings make.
    pub fn roles(&self) -> impl Iterator<Item = &Roles> {
        let exposure = &self.shared.exposure;
        exposure.roles.iter().chain(exposure.mapping.rules.iter().flat_map(|rule| &rule.roles))
    }

    /// Whether any route redacts anything.
    pub fn redacts(&self) -> bool {
        self.shared.exposure.mapping.rules.iter().any(|rule| !rule.redact.is_empty())
    }

    /// The operations of its lock that cannot be called. Unlike a comparison, it reads no schema.
    pub fn lost_from_lock(&self) -> Vec<LockChange> {
        lock_changes::uncallable(self)
    }
}

/// Tells each PUT and PATCH whether a GET of its path is among the `exposed`, which `_edit` needs.
fn pair_with_reads(exposed: &mut [ExtractedOperation]) {
    let reads = exposed.iter().filter(|it| it.gives_record());
    let paths: HashSet<_> = reads.map(|read| read.path.clone()).collect();
    for write in
        exposed.iter_mut().filter(|it| matches!(*it.http_method(), Method::PUT | Method::PATCH))
    {
        write.set_has_read(paths.contains(&write.path));
    }
}
