//! Finds the members that an object must have, whichever branch of a union it takes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::schema::{Direction, Id, Schema, Schemas, Types};

/// How many unions, one inside another, are looked into.
const UNION_LEVELS: usize = 2;
/// Limits on the objects that are listed for one body, whose schema may be recursive.
const OBJECT_LEVELS: usize = 3;
const MAX_PLACES: usize = 200;

/// The members that each object requires, by its place, such as `body.lines[]`.
pub(super) type Objects = BTreeMap<String, BTreeSet<String>>;

/// The members that every object of this schema must be sent with.
pub(crate) fn required_members(schemas: &Schemas, id: Id) -> BTreeSet<&str> {
    required(schemas, schemas.merged(id), UNION_LEVELS)
}

fn required<'a>(schemas: &'a Schemas, schema: &'a Schema, levels: usize) -> BTreeSet<&'a str> {
    let mut names: BTreeSet<_> = schema.required.iter().map(String::as_str).collect();
    for union in schema.unions.iter().filter(|_| levels > 0) {
        let branches = union.branches.iter().map(|id| schemas.merged(*id));
        let objects = branches.filter(|it| {
            let types = it.likely_types();
            !it.never && (types.is_any() || types.has(Types::OBJECT))
        });
        let each = objects.map(|it| required(schemas, it, levels - 1));
        names.extend(each.reduce(|a, b| &a & &b).unwrap_or_default());
    }
    names.retain(|name| schema.properties.get(*name).is_none_or(|id| is_sent(schemas, *id)));
    names
}

fn is_sent(schemas: &Schemas, id: Id) -> bool {
    !schemas.merged(id).is_hidden(Direction::Input)
}

/// The objects of a body that is called `name`, with what they require beyond the body's own
/// `required`.
pub(super) fn objects(schemas: &Schemas, body: Id, name: &str) -> Objects {
    let (mut found, mut pending) = (Objects::new(), VecDeque::from([(name.to_owned(), body, 0)]));
    while let Some((place, id, level)) = pending.pop_front().filter(|_| found.len() < MAX_PLACES) {
        let schema = schemas.merged(id);
        let mut needs = required_members(schemas, id);
        if level == 0 {
            needs.retain(|name| !schema.required.iter().any(|own| own == name));
        }
        let is_object = |it: &Schema| it.likely_types().has(Types::OBJECT);
        let is_listed = schema.branches().any(|id| is_object(schemas.merged(id)))
            || level > 0 && is_object(schema);
        if is_listed || !needs.is_empty() {
            found.insert(place.clone(), needs.into_iter().map(str::to_owned).collect());
        }
        for form in certain_forms(schemas, schema).filter(|_| level < OBJECT_LEVELS) {
            let members = form.properties.iter().filter(|(_, id)| is_sent(schemas, **id));
            pending.extend(members.map(|(name, id)| (format!("{place}.{name}"), *id, level + 1)));
            pending.extend(form.items.map(|id| (format!("{place}[]"), id, level + 1)));
        }
    }
    found
}

/// The schema, and the branch of each union that has only one beside `null`.
fn certain_forms<'a>(schemas: &'a Schemas, schema: &'a Schema) -> impl Iterator<Item = &'a Schema> {
    let sole = schema.unions.iter().filter_map(|union| {
        let branches = union.branches.iter().map(|id| schemas.merged(*id));
        let mut others = branches.filter(|it| it.likely_types() != Types::NULL);
        others.next().filter(|_| others.next().is_none())
    });
    [schema].into_iter().chain(sole)
}
