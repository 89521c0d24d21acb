//! The arguments of an operation: their names, their schemas, and who supplies each.

use std::{borrow::Cow, collections::HashSet};

use http::Method;
use serde_json::Value;
use url::Url;

use super::{BodyArgument, BodyFormat, Exposure, Shared, lock::Entry, names, negotiation};
use crate::{
    api::{
        Detail, Location, MediaKind, Parameter, SecurityRequirement, SecurityScheme,
        SecuritySchemeKind,
    },
    base::text::shorten,
    schema::{self, Destination, Id, Schema, Schemas, Types},
};

pub(crate) const BODY: &str = "body";

/// The headers and query parameters that frameworks read another method from.
pub(crate) const METHOD_OVERRIDES: [&str; 6] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "_method",
    "_httpmethod",
    "$httpmethod",
];

/// Headers that OpenAPI tells tools to ignore, and those that frame or route a request.
const NOT_FOR_CALLERS: [&str; 15] = [
    "accept",
    "content-type",
    "authorization",
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Whether it is one of the two headers that callers do not set, but a pin can.
pub(super) fn is_media_header(name: &str) -> bool {
    name.eq_ignore_ascii_case("accept") || name.eq_ignore_ascii_case("content-type")
}

/// Whether a header of this name is never sent as a parameter, so that its pin would be ignored.
pub(crate) fn is_unpinnable_header(name: &str) -> bool {
    !is_media_header(name) && NOT_FOR_CALLERS.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// The operation that a signature is made for.
pub(super) struct Source<'a> {
    pub shared: &'a Shared,
    pub method: &'a Method,
    pub detail: &'a Detail,
    pub is_read_only: bool,
    /// Its entry in a lock that limits its inputs.
    pub locked: Option<&'a Entry>,
    /// The name and the schema of each control that it lists.
    pub controls: Vec<(&'static str, Id)>,
    /// Whether one of those can take the place of `body`.
    pub is_body_replaceable: bool,
}

pub(crate) struct Signature {
    /// In the document's order.
    pub arguments: Vec<Argument>,
    pub body: Option<BodyArgument>,
    pub security: Vec<SecurityRequirement>,
    /// The object of everything that a caller can give.
    pub root: Id,
    /// The wire names of the query parameters that a caller can give.
    free_query: Vec<String>,
    /// The names on the wire that no caller may set.
    pub fixed: Vec<(Location, String)>,
}

pub(crate) struct Argument {
    pub name: String,
    pub parameter: Parameter,
    pub schema: Id,
    pub supply: Supply,
    pub allows_slashes: bool,
    /// Its default or its one possible value, sent when the caller leaves it out. Only a required
    /// parameter has one.
    pub default: Option<Value>,
}

pub(crate) enum Supply {
    Caller,
    Pinned(Value),
    /// A configured header, a credential, or the HTTP client. Nothing, for one that the lock lacks.
    Settings,
}

impl Argument {
    pub fn is_asked_for(&self) -> bool {
        matches!(self.supply, Supply::Caller) && self.parameter.required && self.default.is_none()
    }
}

impl Signature {
    pub(super) fn new(operation: &Source) -> Self {
        let Source { shared, method, detail, .. } = *operation;
        let body = BodyArgument::new(shared, method, detail);
        let names = argument_names(&detail.parameters, body.is_some());
        let named = detail.parameters.iter().zip(names);
        let arguments: Vec<_> = named.map(|(p, name)| argument(operation, p, name)).collect();
        let (open, closed): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|a| matches!(a.supply, Supply::Caller));
        let in_query = open.iter().filter(|a| a.parameter.location == Location::Query);
        let mut fixed = shared.exposure.supplied.clone();
        fixed.extend(closed.iter().map(|a| (a.parameter.location, a.parameter.name.clone())));
        fixed.extend(detail.key.query.iter().map(|(name, _)| (Location::Query, name.clone())));
        let mut signature = Self {
            free_query: in_query.map(|argument| argument.parameter.name.clone()).collect(),
            root: Schemas::OPEN,
            security: security_with_keys(shared, detail),
            fixed,
            arguments,
            body,
        };
        signature.root = signature.root_schema(operation);
        signature
    }

    /// The query names that the next page of `url` may change: the declared ones, and the keys of
    /// exploded objects, but none that is fixed.
    pub fn free_in(&self, url: &Url) -> Cow<'_, [String]> {
        let mut free = Cow::from(&self.free_query);
        let is_fixed =
            |name: &str| self.fixed.iter().any(|(at, n)| *at == Location::Query && n == name);
        for (name, _) in url.query_pairs() {
            let stem = name.split('[').next().unwrap_or_default();
            if !self.free_query.iter().any(|known| *known == name)
                && !is_fixed(&name)
                && !is_fixed(stem)
            {
                free.to_mut().push(name.into_owned());
            }
        }
        free
    }

    /// Whether a name such as `_fields` controls the call, or belongs to a real parameter.
    pub fn is_control(&self, name: &str) -> bool {
        self.arguments.iter().all(|argument| argument.name != name)
    }

    /// The arguments that a caller can give.
    pub fn given(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| matches!(argument.supply, Supply::Caller))
    }

    pub(super) fn given_in(&self, location: Location) -> impl Iterator<Item = &Argument> {
        self.given().filter(move |argument| argument.parameter.location == location)
    }

    pub(super) fn in_path(&self, placeholder: &str) -> Option<&Argument> {
        let mut arguments = self.arguments.iter();
        arguments
            .find(|a| a.parameter.location == Location::Path && a.parameter.name == placeholder)
    }

    /// The body's media types, the preferred first.
    pub fn formats(&self) -> &[BodyFormat] {
        self.body.as_ref().map_or(&[], |body| &body.formats)
    }

    /// Whether a pin or a configured header decides this header.
    pub fn fixes_header(&self, exposure: &Exposure, name: &str) -> bool {
        let is_it = |at: Location, known: &str| at == Location::Header && at.same_name(known, name);
        let mut pinned = self.arguments.iter().filter(|it| matches!(it.supply, Supply::Pinned(_)));
        exposure.supplied.iter().any(|(at, known)| is_it(*at, known))
            || pinned.any(|it| is_it(it.parameter.location, &it.parameter.name))
    }

    fn root_schema(&self, operation: &Source) -> Id {
        let Shared { schemas, exposure, .. } = operation.shared;
        let mut root = Schema::of_type(Types::OBJECT);
        let mut add = |name: &str, schema: Id, required: bool| {
            root.properties.insert(name.to_owned(), schema);
            root.required.extend(required.then(|| name.to_owned()));
        };
        for argument in self.given() {
            add(&argument.name, argument.schema, argument.is_asked_for());
        }
        if let Some(body) = &self.body {
            add(BODY, body.listed, body.required && !operation.is_body_replaceable);
        }
        let body = self.body.as_ref().filter(|_| !self.fixes_header(exposure, "content-type"));
        let content_type =
            body.and_then(|it| negotiation::content_type(schemas, operation.method, it));
        let accept = negotiation::accept(schemas, &operation.detail.response.offered);
        let choices = [
            content_type.map(|id| (negotiation::CONTENT_TYPE, id)),
            accept
                .filter(|_| !self.fixes_header(exposure, "accept"))
                .map(|id| (negotiation::ACCEPT, id)),
        ];
        for &(name, schema) in choices.iter().flatten().chain(&operation.controls) {
            if self.is_control(name) {
                add(name, schema, false);
            }
        }
        schemas.add(root)
    }
}

/// In a clash the order is body, path, query, header, cookie, and the later gets its location.
fn argument_names(parameters: &[Parameter], has_body: bool) -> Vec<String> {
    let mut names: Vec<_> = parameters.iter().map(|p| names::argument_name(&p.name)).collect();
    let mut in_order: Vec<_> = parameters.iter().zip(&mut names).collect();
    in_order.sort_by_key(|(parameter, name)| (parameter.location, parameter.name != **name));
    let mut taken: HashSet<_> = has_body.then(|| BODY.to_owned()).into_iter().collect();
    let (mut first, later): (Vec<_>, Vec<_>) =
        in_order.into_iter().partition(|(_, name)| taken.insert((*name).clone()));
    for (parameter, name) in later {
        *name = names::shortened(format!("{name}_{}", parameter.location.as_str()));
        first.push((parameter, name));
    }
    names::deduplicate(first.into_iter().map(|(_, name)| name).collect());
    names
}

fn argument(operation: &Source, parameter: &Parameter, name: String) -> Argument {
    let Shared { schemas, exposure, .. } = operation.shared;
    let is_named =
        |given: &String| *given == name || parameter.location.same_name(given, &parameter.name);
    let is_text =
        parameter.content.as_ref().is_some_and(|media| media.kind >= MediaKind::Multipart);
    let source = if is_text { Schemas::TEXT } else { schemas.of(&parameter.schema) };
    let schema = annotated(schemas, source, parameter);
    let is_closed = is_supplied(exposure, operation.is_read_only, parameter);
    let is_unreviewed = operation.locked.is_some_and(|entry| !entry.inputs.contains_key(&name));
    let supply = match exposure.pins.iter().rfind(|(pinned, _)| is_named(pinned)) {
        Some((_, value)) if !is_closed || is_media_header(&parameter.name) => {
            Supply::Pinned(typed(schemas, schema, value))
        }
        _ if is_closed => Supply::Settings,
        _ if !parameter.required && is_unreviewed => Supply::Settings,
        _ => Supply::Caller,
    };

    Argument {
        allows_slashes: exposure.slashes.iter().any(is_named)
            || parameter.serialization.allow_reserved,
        default: parameter.required.then(|| schemas.default_of(source)).flatten(),
        parameter: parameter.clone(),
        name,
        schema,
        supply,
    }
}

/// The schema with what the parameter says beside it.
fn annotated(schemas: &Schemas, source: Id, parameter: &Parameter) -> Id {
    let mut description = parameter.description.as_deref().map(Cow::from);
    if names::loses_letters(&parameter.name) {
        let own = description.as_deref().or(schemas.merged(source).text("description"));
        let text = format!("`{}`. {}", shorten(&parameter.name, 200), own.unwrap_or_default());
        description = Some(text.trim_end().to_owned().into());
    }
    let described = schemas.described(source, description.as_deref());
    if !parameter.deprecated && parameter.example.is_none() {
        return described;
    }
    let mut schema = schemas.copy(schemas.get(described));
    if parameter.deprecated {
        schema = schema.with("deprecated", true);
    }
    if let Some(example) = &parameter.example {
        schema = schema.with("examples", vec![example.clone()]);
    }
    schemas.add(schema)
}

fn is_supplied(exposure: &Exposure, reads: bool, parameter: &Parameter) -> bool {
    let Parameter { location, name, .. } = parameter;
    let is_among = |names: &[&str]| names.iter().any(|listed| listed.eq_ignore_ascii_case(name));
    exposure.supplied.iter().any(|(at, given)| at == location && location.same_name(given, name))
        || (*location == Location::Header
            && (is_among(&NOT_FOR_CALLERS) || (reads && is_among(&METHOD_OVERRIDES))))
}

/// A pinned value: its text as given, unless the schema wants a list or an object.
fn typed(schemas: &Schemas, schema: Id, text: &str) -> Value {
    let value = schema::coerced(schemas, schema, text, Destination::Text);
    if value.is_array() || value.is_object() { value } else { text.into() }
}

/// The operation's requirements, each with the supplied keys that it declares as parameters. Those
/// are hidden from callers, so they must be sent whichever alternative is chosen.
fn security_with_keys(shared: &Shared, detail: &Detail) -> Vec<SecurityRequirement> {
    let is_declared = |scheme: &&SecurityScheme| match &scheme.kind {
        SecuritySchemeKind::ApiKey { location, name } => {
            let mut there = detail.parameters.iter().filter(|p| p.location == *location);
            there.any(|parameter| location.same_name(name, &parameter.name))
        }
        _ => false,
    };
    let supplied = &shared.exposure.schemes_with_credentials;
    let schemes = shared.api.schemes.iter().filter(|scheme| supplied.contains(&scheme.name));
    let mut ways = detail.security.clone();
    for key in schemes.filter(is_declared) {
        let entry = || (key.name.clone(), Vec::new());
        if ways.iter().all(|way| way.schemes.is_empty()) {
            ways.push(SecurityRequirement { schemes: vec![entry()] });
        }
        // The empty alternative stays so, or it would compete with those that send more.
        for SecurityRequirement { schemes } in &mut ways {
            if !schemes.is_empty() && schemes.iter().all(|(name, _)| *name != key.name) {
                schemes.push(entry());
            }
        }
    }
    ways
}
