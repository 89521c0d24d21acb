//! Finds the schemas for the parts of a list or an object that is too large to check as one value.

use crate::schema::{Id, Schema, Schemas, Types};

/// Below this many nested unions, a part is not checked.
const MAX_UNIONS: usize = 3;
/// Each part is tried with each of its schemas.
const MAX_SCHEMAS: usize = 32;

/// The schemas of which a value must pass one.
#[derive(Clone)]
pub(super) struct Expected {
    pub ids: Vec<Id>,
    /// Whether they say less than the document does.
    pub is_loose: bool,
}

impl Expected {
    pub fn of(id: Id) -> Self {
        Self { ids: vec![id], is_loose: false }
    }

    /// The schemas that accept this type, if any does.
    pub fn taking(&self, schemas: &Schemas, kind: Types) -> Option<Self> {
        let ids = self.ids.iter().copied().filter(|id| takes(schemas, *id, kind));
        Some(Self { ids: ids.collect(), ..*self }).filter(|it| !it.ids.is_empty())
    }

    pub fn of_item(&self, schemas: &Schemas, index: usize) -> Self {
        self.of_part(schemas, Types::ARRAY, &|it| it.prefix_items.get(index).copied().or(it.items))
    }

    pub fn of_member(&self, schemas: &Schemas, name: &str) -> Self {
        self.of_part(schemas, Types::OBJECT, &|it| {
            let is_only_rule = it.pattern_properties.is_empty() && it.unions.is_empty();
            it.properties.get(name).copied().or(it.additional.filter(|_| is_only_rule))
        })
    }

    pub fn declares(&self, schemas: &Schemas, name: &str) -> bool {
        self.ids.iter().any(|id| {
            let schema = schemas.merged(*id);
            schemas.property(*id, name).is_some() || schema.required.iter().any(|it| it == name)
        })
    }

    /// The one schema that a value of this type must pass, through unions that leave no choice.
    pub fn only<'a>(&self, schemas: &'a Schemas, kind: Types) -> Option<&'a Schema> {
        let [id] = self.ids[..] else { return None };
        let schema = schemas.merged(id);
        let branches: Vec<_> = schema.branches().filter(|it| takes(schemas, *it, kind)).collect();
        match branches[..] {
            [] => Some(schema),
            [branch] => Some(schemas.merged(branch)),
            _ => None,
        }
    }

    fn of_part(&self, schemas: &Schemas, kind: Types, part: Part) -> Self {
        let mut found = Self { ids: Vec::new(), is_loose: self.is_loose };
        self.ids.iter().for_each(|id| found.add(schemas, *id, kind, part, MAX_UNIONS));
        if found.ids.len() > MAX_SCHEMAS || found.ids.is_empty() {
            return Self { ids: vec![Schemas::OPEN], is_loose: true };
        }
        found.is_loose |= found.ids.len() > 1;
        found
    }

    fn add(&mut self, schemas: &Schemas, id: Id, kind: Types, part: Part, unions: usize) {
        let schema = schemas.merged(id);
        let own = part(schema);
        if own.is_none() && !schema.unions.is_empty() && unions > 0 {
            for branch in schema.branches().filter(|it| takes(schemas, *it, kind)) {
                self.add(schemas, branch, kind, part, unions - 1);
            }
            return;
        }
        self.is_loose |= !schema.unions.is_empty()
            || !schema.conditions.is_empty()
            || !schema.residue.is_empty()
            || own.is_none() && !schema.pattern_properties.is_empty();
        let id = own.unwrap_or(Schemas::OPEN);
        if !self.ids.contains(&id) && self.ids.len() <= MAX_SCHEMAS {
            self.ids.push(id);
        }
    }
}

/// What one schema says of the part.
type Part<'a> = &'a dyn Fn(&Schema) -> Option<Id>;

fn takes(schemas: &Schemas, id: Id, kind: Types) -> bool {
    let admits = |it: &Schema| !it.never && (it.types.is_any() || it.types.has(kind));
    let schema = schemas.merged(id);
    admits(schema)
        && (schema.unions.is_empty() || schema.branches().any(|it| admits(schemas.merged(it))))
}
