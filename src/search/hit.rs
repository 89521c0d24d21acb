//! Writes one search result, with enough about its arguments for a simple call.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::{describe::heading, found::Found};
use crate::{
    base::text::shorten,
    catalog::BODY,
    schema::{Direction, Id, Schema, Schemas, Types},
};

const MAX_OPTIONAL_NAMES: usize = 12;
/// How many are searched for a default, which takes reading their schemas.
const MAX_OPTIONAL_READ: usize = 100;
const MAX_REQUIRED_FIELDS: usize = 20;
const MAX_NESTED_SWITCHES: usize = 3;
const MAX_BRANCHES: usize = 16;
/// An optional body may be a union of `null` and a union.
const UNION_DEPTH: usize = 2;
const ON_BY_DEFAULT: &str = " (default true)";

pub(super) fn of(found: &Found) -> Value {
    let operation = found.operation;
    let (schemas, signature) = (operation.schemas(), operation.signature());
    let root = Object::read(schemas, signature.root, 0);
    let body = signature.body.as_ref().map(|body| Object::read(schemas, body.schema, UNION_DEPTH));
    let mut hit = heading(operation);
    let mut put = |key: &str, value: Value| hit.insert(key.to_owned(), value);
    put("summary", operation.plain_summary().unwrap_or_default().into());
    if operation.is_deprecated() {
        put("deprecated", true.into());
    }
    if operation.unusual_effect().is_some() {
        put("effect", json!(operation.effect()));
    }
    if !found.twins.is_empty() {
        put("sameAs", found.twins.iter().map(|twin| twin.name()).collect());
    }
    // It has the shape of the smallest call.
    let mut needed = root.needed();
    if let Some(fields) = body.as_ref().map(Object::needed).filter(|fields| !fields.is_empty()) {
        needed.insert(BODY.to_owned(), fields.into());
    }
    if !needed.is_empty() {
        put("required", needed.into());
    }
    let has_fields = body.iter().flat_map(|body| &body.forms).any(|it| !it.properties.is_empty());
    let is_listed = |(name, _): &(&String, Id)| {
        !(name.starts_with('_') && signature.is_control(name)) && (*name != BODY || !has_fields)
    };
    let arguments = |are_required| {
        let parameters = root.fields(are_required).filter(is_listed);
        let in_body = body.iter().flat_map(move |body| body.fields(are_required));
        (parameters.map(|(name, id)| (name.clone(), id)))
            .chain(in_body.map(|(name, id)| (format!("{BODY}.{name}"), id)))
            .take(MAX_OPTIONAL_READ)
    };
    let nested = nested_switches(schemas, arguments(true).chain(arguments(false)));
    let names = optional(schemas, arguments(false), nested);
    if !names.is_empty() {
        put("optional", names.join(", ").into());
    }
    hit.into()
}

/// An object together with the branches of its unions.
struct Object<'a> {
    schemas: &'a Schemas,
    forms: Vec<&'a Schema>,
    /// By the object itself, or by every branch.
    required: HashSet<&'a String>,
}

impl<'a> Object<'a> {
    fn read(schemas: &'a Schemas, id: Id, depth: usize) -> Self {
        let own = schemas.merged(id);
        let (mut forms, mut shared) = (vec![own], None::<HashSet<_>>);
        let limit = if depth > 0 { MAX_BRANCHES } else { 0 };
        for id in own.branches().take(limit).filter(|id| schemas.merged(*id).types != Types::NULL) {
            let mut branch = Self::read(schemas, id, depth - 1);
            branch.required.retain(|name| shared.as_ref().is_none_or(|it| it.contains(name)));
            forms.extend(branch.forms);
            shared = Some(branch.required);
        }
        let shared = shared.filter(|_| own.branches().nth(limit).is_none()).unwrap_or_default();
        Self { schemas, forms, required: own.required.iter().chain(shared).collect() }
    }

    /// The required or the optional fields. It is lazy, since telling whether a field is hidden
    /// reads its schema.
    fn fields(&self, are_required: bool) -> impl Iterator<Item = (&'a String, Id)> {
        let mut seen = HashSet::new();
        let all = self.forms.iter().flat_map(|form| &form.properties).map(|(name, id)| (name, *id));
        all.filter(move |(name, id)| {
            self.required.contains(name) == are_required
                && seen.insert(*name)
                && !self.schemas.merged(*id).is_hidden(Direction::Input)
        })
    }

    /// The required fields, each with what it takes in any branch.
    fn needed(&self) -> Map<String, Value> {
        let brief = |(name, id): (&String, Id)| {
            let ids = self.forms.iter().filter_map(|form| form.properties.get(name));
            let wanted: IndexSet<_> = ids.map(|id| self.schemas.expectation(*id)).collect();
            let wanted = Vec::from_iter(wanted).join(" or ");
            let default = if is_on_by_default(self.schemas, id) { ON_BY_DEFAULT } else { "" };
            (name.clone(), format!("{}{default}", shorten(&wanted, 120)).into())
        };
        let mut all = self.fields(true);
        let mut shown: Map<_, _> = all.by_ref().take(MAX_REQUIRED_FIELDS).map(brief).collect();
        shown.extend(all.next().map(|_| ("…".to_owned(), "and more".into())));
        shown
    }
}

/// The switches that are on by default one level down, such as `body.options.dry_run`.
fn nested_switches(schemas: &Schemas, owners: impl Iterator<Item = (String, Id)>) -> Vec<String> {
    let (mut switches, mut capacity) = (Vec::new(), MAX_OPTIONAL_READ);
    for (owner, id) in owners {
        if capacity == 0 {
            break;
        }
        for (name, id) in Object::read(schemas, id, 1).fields(false).take(capacity) {
            capacity -= 1;
            switches.extend(is_on_by_default(schemas, id).then(|| format!("{owner}.{name}")));
        }
    }
    switches.truncate(MAX_NESTED_SWITCHES);
    switches
}

/// The first names, with the switches that are on by default before all others: a call that leaves
/// out such a `dry_run` does nothing.
fn optional(
    schemas: &Schemas,
    all: impl Iterator<Item = (String, Id)>,
    nested: Vec<String>,
) -> Vec<String> {
    let (on, others): (Vec<_>, Vec<_>) = all.partition(|(_, id)| is_on_by_default(schemas, *id));
    let on = on.into_iter().map(|(name, _)| name).chain(nested).map(|name| name + ON_BY_DEFAULT);
    let mut all = on.chain(others.into_iter().map(|(name, _)| name));
    let mut names: Vec<_> = all.by_ref().take(MAX_OPTIONAL_NAMES).collect();
    names.extend(all.next().map(|_| "and more".to_owned()));
    names
}

/// Documents also write the default as a string.
fn is_on_by_default(schemas: &Schemas, id: Id) -> bool {
    schemas.merged(id).default_value().is_some_and(|it| *it == true || *it == "true")
}
