//! Finds the fields that routes redact in the reply to a request.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Catalog, ExtractedOperation, RouteRule, routing::lenient};
use crate::api::PathKey;

/// The paths of the fields to mask, by [`path_of`] an operation.
pub(super) type Redactions = HashMap<String, BTreeSet<String>>;

/// What the operations on one path share, whatever they call its placeholders.
pub(super) fn path_of(operation: &ExtractedOperation) -> String {
    lenient(&PathKey::parse_alone(&operation.path).path.write(str::to_owned, |_| "{}".to_owned()))
}

/// The names of the fields that these operations' replies declare, at any depth.
fn reply_fields<'a>(
    operations: impl Iterator<Item = &'a ExtractedOperation>,
) -> impl Iterator<Item = &'a str> {
    let (mut names, mut seen) = (BTreeSet::new(), HashSet::new());
    for operation in operations {
        let mut pending = Vec::from_iter(operation.response_id());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                let schema = operation.schemas().merged(id);
                names.extend(schema.properties.keys().map(String::as_str));
                pending.extend(schema.properties.values().copied().chain(schema.branches()));
                pending.extend(schema.items.into_iter().chain(schema.additional));
            }
        }
    }
    names.into_iter()
}

pub(super) fn by_path(catalog: &Catalog) -> Redactions {
    let mut found = Redactions::new();
    for rule in catalog.shared.exposure.mapping.rules.iter().filter(|it| !it.redact.is_empty()) {
        for operation in catalog.all().filter(|it| rule.matches(&it.route())) {
            found.entry(path_of(operation)).or_default().extend(rule.redact.iter().cloned());
        }
    }
    found
}

/// A name that `rule` redacts and no reply declares, with the declared one that it is a typo for.
/// Any other undeclared name stands, since documents leave fields out.
pub(super) fn misspelt<'a>(catalog: &'a Catalog, rule: &RouteRule) -> Option<(String, &'a str)> {
    let steps = rule.redact.iter().flat_map(|path| path.split(['.', '/', ',', '[', ']']));
    let names: Vec<_> = steps.map(|name| name.trim().to_ascii_lowercase()).collect();
    let matched = catalog.all().filter(|it| !names.is_empty() && rule.matches(&it.route()));
    let (named, others): (Vec<_>, Vec<_>) =
        reply_fields(matched).partition(|field| names.contains(&field.to_ascii_lowercase()));
    let is_declared = |name: &str| named.iter().any(|field| field.eq_ignore_ascii_case(name));
    names.into_iter().filter(|name| name.len() > 2 && !is_declared(name)).find_map(|name| {
        let is_close =
            |field: &&&str| strsim::osa_distance(&name, &field.to_ascii_lowercase()) == 1;
        others.iter().find(is_close).map(|field| (name, *field))
    })
}
