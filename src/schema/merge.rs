//! A schema with its `$ref` followed and its `allOf` merged.

use std::{collections::HashSet, sync::Arc};

use serde_json::{Value, json};

use super::{
    Id, Schema, Schemas,
    discriminator::{MAX_SUBTYPES, tag_name},
    node::{Union, UnionKind, footprint, value_footprint},
    read,
};
use crate::api::Subtype;

/// Real inheritance is a dozen schemas deep. The limit keeps the work on a long chain linear.
const MAX_PARTS: usize = 256;

pub(super) fn merge(schemas: &Schemas, id: Id) -> Id {
    if !schemas.has_capacity() {
        return Schemas::OPEN;
    }
    let mut parts = Vec::new();
    collect(schemas, id, &mut HashSet::new(), &mut parts);
    let mut merged = Schema { origin: origin(schemas, id), ..Schema::default() };
    for part in parts.iter().map(|part| schemas.get(*part)) {
        schemas.charge(footprint(part));
        absorb(schemas, &mut merged, part);
    }
    // `Cat: allOf [Pet]` with `Pet: oneOf [Cat, Dog]` has already chosen its branch.
    let is_part = |branch: &Id| {
        let target = schemas.get(*branch).reference.as_ref();
        target.is_some_and(|pointer| parts.contains(&read::at(schemas, pointer)))
    };
    merged.unions.retain(|union| !union.branches.iter().any(is_part));
    let mut seen = HashSet::new();
    merged.required.retain(|name| seen.insert(name.clone()));
    add_subtypes(schemas, &mut merged);
    schemas.add(merged)
}

/// Lists what `id` is made of, the most general part first.
fn collect(schemas: &Schemas, id: Id, seen: &mut HashSet<Id>, parts: &mut Vec<Id>) {
    if seen.len() >= MAX_PARTS || !seen.insert(id) {
        return;
    }
    let schema = schemas.get(id);
    let target = schema.reference.as_ref().map(|pointer| read::at(schemas, pointer));
    for part in target.iter().chain(&schema.all_of) {
        collect(schemas, *part, seen, parts);
    }
    parts.push(id);
}

/// The named schema that `id` stands for: its reference, or that of the one part of its
/// `allOf` if the other parts only annotate it.
fn origin(schemas: &Schemas, id: Id) -> Option<Arc<str>> {
    let schema = schemas.get(id);
    let parts = || schema.all_of.iter().map(|part| schemas.get(*part)).chain([schema]);
    let mut references = parts().filter_map(|part| part.reference.clone());
    let only = references.next().filter(|_| references.next().is_none());
    only.filter(|_| parts().all(|part| part.children().next().is_none()))
}

fn absorb(schemas: &Schemas, merged: &mut Schema, part: &Schema) {
    let both = |earlier: Option<Id>, later: Id| match earlier {
        Some(earlier) if earlier != later => {
            schemas.add(Schema { all_of: vec![earlier, later], ..Schema::default() })
        }
        _ => later,
    };
    merged.never |= part.never;
    merged.nullable |= part.nullable;
    merged.is_file |= part.is_file;
    // A subtype may override a type on purpose, but a wrapper that contradicts what it wraps
    // has only been filled in by a generator.
    let is_wrapper = part.reference.is_some() || !part.all_of.is_empty();
    merged.types = if is_wrapper {
        part.types.narrowed_by(merged.types)
    } else {
        merged.types.narrowed_by(part.types)
    };
    // Keeps the assertions that `part` is about to replace, where no one value says both.
    for keyword in ["pattern", "multipleOf", "dependentRequired"] {
        if let (Some(earlier), Some(later)) =
            (merged.keywords.get(keyword), part.keywords.get(keyword))
            && earlier != later
        {
            merged.residue.push(schemas.add(Schema::default().with(keyword, earlier.clone())));
        }
    }
    for (keyword, value) in &part.keywords {
        let value = stricter(keyword, merged.keywords.get(keyword), value);
        merged.keywords.insert(keyword.clone(), value);
    }
    merged.inherit_discriminator(part);
    if part.meanings.is_some() {
        merged.meanings.clone_from(&part.meanings);
    }
    for (name, later) in &part.properties {
        let property = both(merged.properties.get(name).copied(), *later);
        merged.properties.insert(name.clone(), property);
    }
    merged.required.extend(part.required.iter().cloned());
    merged.pattern_properties.extend(part.pattern_properties.iter().cloned());
    // A closed part closes the whole, over the properties of all parts. Read to the letter it
    // would refuse the other parts' properties, which no author means.
    merged.additional = part.additional.map(|a| both(merged.additional, a)).or(merged.additional);
    merged.items = part.items.map(|items| both(merged.items, items)).or(merged.items);
    if !part.prefix_items.is_empty() {
        merged.prefix_items.clone_from(&part.prefix_items);
    }
    merged.unions.extend(part.unions.iter().cloned());
    if merged.conditions.is_empty() {
        merged.conditions.clone_from(&part.conditions);
    } else if !part.conditions.is_empty() {
        // An `if` keeps its own `then` and `else`, so the conditions of two parts do not mix.
        let conditions = part.conditions.clone();
        merged.residue.push(schemas.add(Schema { conditions, ..Schema::default() }));
    }
    merged.residue.extend(&part.residue);
    merged.dependent.extend(part.dependent.clone());
}

/// A base that has a discriminator but no union stands for the schemas that extend it. This
/// gives its merged form a union of them, and a mapping.
fn add_subtypes(schemas: &Schemas, merged: &mut Schema) {
    let is_base =
        |pointer: &&Arc<str>| schemas.get(read::at(schemas, pointer)).tag_property().is_some();
    let Some(base) = merged.origin.as_ref().filter(|_| merged.unions.is_empty()).filter(is_base)
    else {
        return;
    };
    let subtypes = schemas.api.subtypes(base, MAX_SUBTYPES).unwrap_or_default();
    if subtypes.is_empty() {
        return;
    }
    let mapped: Vec<_> = merged.mapping().map(|(_, name)| name).collect();
    let is_unmapped = |subtype: &&Subtype| !mapped.contains(&tag_name(&subtype.pointer));
    let unmapped: Vec<_> = subtypes.iter().filter(is_unmapped).collect();
    let discriminator = match &mut merged.large_discriminator {
        Some(_) if unmapped.is_empty() => None,
        Some(shared) => {
            schemas.charge(value_footprint(shared));
            Some(Arc::make_mut(shared))
        }
        None => merged.keywords.get_mut("discriminator"),
    };
    let members = discriminator.and_then(Value::as_object_mut);
    if let Some(Value::Object(mapping)) = members.map(|d| d.entry("mapping").or_insert(json!({}))) {
        let entry = |subtype: &Subtype| (subtype.tag.clone(), subtype.pointer.as_str().into());
        mapping.extend(unmapped.into_iter().map(entry));
    }
    let branch = |subtype: &Subtype| {
        let reference = Some(subtype.pointer.as_str().into());
        schemas.add(Schema { reference, ..Schema::default() })
    };
    let branches = subtypes.iter().map(branch).collect();
    merged.types = merged.likely_types();
    merged.unions.push(Union { kind: UnionKind::Subtypes, branches });
}

/// The stricter of two bounds, the values common to two enums, and otherwise the later.
fn stricter(keyword: &str, earlier: Option<&Value>, later: &Value) -> Value {
    let Some(earlier) = earlier else { return later.clone() };
    let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
    let is_upper = keyword.starts_with("max") || keyword == "exclusiveMaximum";
    match (earlier, later) {
        _ if is_lower && earlier.as_f64() > later.as_f64() => earlier.clone(),
        _ if is_upper && earlier.as_f64() < later.as_f64() => earlier.clone(),
        (Value::Array(allowed), Value::Array(values)) if keyword == "enum" => {
            let allowed: HashSet<_> = allowed.iter().collect();
            let common: Vec<_> = values.iter().filter(|v| allowed.contains(v)).cloned().collect();
            if common.is_empty() { later.clone() } else { common.into() }
        }
        _ => later.clone(),
    }
}
