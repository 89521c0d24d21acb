//! Writes the names and types of a schema's fields.

use serde_json::{Map, Value, json};

use super::{Direction, Id, Schemas};

const MAX_LEVELS: usize = 4;
/// Branches, hidden fields and fields that branches repeat take no space, so they are counted apart.
const MAX_VISITS: usize = 200_000;

/// The names and types of the fields, as deep as fits in about `bytes`.
pub(crate) fn outline(schemas: &Schemas, id: Id, direction: Direction, bytes: usize) -> Value {
    let write = |levels, bytes_left| {
        OutlineWriter { schemas, direction, bytes_left, visits: MAX_VISITS }.of(id, levels, 0)
    };
    let fitting = (2..=MAX_LEVELS).rev().find_map(|levels| write(levels, bytes));
    // The top level is worth more space: it is what `_fields` chooses from.
    fitting.or_else(|| write(1, bytes * 8)).unwrap_or_else(|| "too many fields to list".into())
}

struct OutlineWriter<'a> {
    schemas: &'a Schemas,
    direction: Direction,
    bytes_left: usize,
    visits: usize,
}

impl OutlineWriter<'_> {
    fn of(&mut self, id: Id, levels: usize, lists: usize) -> Option<Value> {
        let schemas = self.schemas;
        self.visits = self.visits.checked_sub(schemas.merged(id).branches().count())?;
        if let Some(items) = schemas.alternatives(id).find_map(|schema| schema.items) {
            let item = if lists < 2 { self.of(items, levels, lists + 1)? } else { "array".into() };
            return Some(json!([item]));
        }
        let mut fields = Map::new();
        let properties = schemas.alternatives(id).flat_map(|schema| &schema.properties);
        for (name, field) in properties.take_while(|_| levels > 0) {
            self.visits = self.visits.checked_sub(1)?;
            if !schemas.merged(*field).is_hidden(self.direction) && !fields.contains_key(name) {
                self.bytes_left = self.bytes_left.checked_sub(name.len() + 12)?;
                fields.insert(name.clone(), self.of(*field, levels - 1, 0)?);
            }
        }
        if !fields.is_empty() {
            return Some(fields.into());
        }
        Some(schemas.kind(id).into())
    }
}
