//! Builds the schemas of a body that may come in several forms.

use std::collections::{HashMap, HashSet};

use super::{
    Id, Schema, Schemas, Types,
    node::{Union, UnionKind},
    query::MAX_WRAPPERS,
};

/// A schema that admits what any of `branches` does.
pub(crate) fn any_of(schemas: &Schemas, branches: Vec<Id>) -> Id {
    if let [only] = branches[..] {
        return only;
    }
    let unions = vec![Union { kind: UnionKind::AnyOf, branches }];
    schemas.add(Schema { unions, ..Schema::default() })
}

/// An object with the fields of both, unless one is no plain object. A field that only `other`
/// has says `remark`, and only what both require is required.
pub(crate) fn with_fields_of(schemas: &Schemas, own: Id, other: Id, remark: &str) -> Option<Id> {
    let (first, second) = (schemas.merged(own), schemas.merged(other));
    let is_plain = |it: &Schema| it.likely_types() == Types::OBJECT && it.unions.is_empty();
    if !is_plain(first) || !is_plain(second) {
        return None;
    }
    // A file field also takes the string that it replaces.
    let is_added = |(name, field): &(&String, &Id)| match first.properties.get(*name) {
        Some(known) => schemas.merged(**field).is_file && !schemas.merged(*known).is_file,
        None => true,
    };
    let mut added = second.properties.iter().filter(is_added).peekable();
    if added.peek().is_none() {
        return Some(own);
    }
    let mut both = schemas.copy(first);
    for (name, field) in added {
        let mut schema = schemas.copy(schemas.get(*field));
        if !first.properties.contains_key(name) {
            let text = schemas.merged(*field).text("description").unwrap_or_default();
            schema = schema.with("description", format!("{remark} {text}").trim_end());
        }
        both.properties.insert(name.clone(), schemas.add(schema));
    }
    let required: HashSet<_> = second.required.iter().collect();
    both.required.retain(|name| required.contains(name));
    Some(schemas.add(Schema { origin: None, ..both }))
}

/// A body's schema without these top-level fields.
pub(crate) fn without_fields(schemas: &Schemas, body: Id, names: &[&str]) -> Id {
    strip(schemas, body, names, MAX_WRAPPERS, &mut HashMap::new())
}

fn strip(
    schemas: &Schemas,
    id: Id,
    names: &[&str],
    depth: usize,
    done: &mut HashMap<Id, Id>,
) -> Id {
    let merged = schemas.merged(id);
    let has_any = names.iter().any(|name| merged.properties.contains_key(*name));
    let is_wrapper = depth > 0 && (merged.items.is_some() || !merged.unions.is_empty());
    if names.is_empty() || !(has_any || is_wrapper) {
        return id;
    }
    if let Some(stripped) = done.get(&schemas.merged_id(id)) {
        return *stripped;
    }
    let mut schema = Schema { origin: None, ..schemas.copy(merged) };
    schema.properties.retain(|name, _| !names.contains(&name.as_str()));
    schema.required.retain(|name| !names.contains(&name.as_str()));
    let branches = schema.unions.iter_mut().flat_map(|union| &mut union.branches);
    for inner in branches.chain(&mut schema.items).filter(|_| is_wrapper) {
        *inner = strip(schemas, *inner, names, depth - 1, done);
    }
    *done.entry(schemas.merged_id(id)).or_insert(schemas.add(schema))
}
