//! Answers questions about a schema, which is read and merged when it is first asked about.

use std::{
    collections::{HashSet, VecDeque},
    sync::PoisonError,
};

use serde_json::Value;

use super::{
    Direction, Id, Schema, Schemas, Types,
    merge::merge,
    node::{last_token, value_footprint},
    prose::Prose,
    read,
};
use crate::{
    api::SchemaSource,
    base::{
        number,
        text::{listed, shorten},
    },
};

/// A file or a field may lie in a union of media types, each a union or a list of unions.
pub(super) const MAX_WRAPPERS: usize = 3;
const MAX_VISITS: usize = 32;

impl Schemas {
    pub fn of(&self, source: &SchemaSource) -> Id {
        match source {
            SchemaSource::Open => Self::OPEN,
            SchemaSource::Text => Self::TEXT,
            #[cfg(feature = "aws")]
            SchemaSource::Bytes => {
                self.add(Schema::of_type(Types::STRING).with("format", "binary"))
            }
            SchemaSource::At(pointer) => {
                read::inline(self, pointer).unwrap_or_else(|| self.at(pointer))
            }
            SchemaSource::Fields(fields) => self.add(Schema {
                properties: fields.iter().map(|f| (f.name.clone(), self.at(&f.pointer))).collect(),
                required: fields.iter().filter(|f| f.required).map(|f| f.name.clone()).collect(),
                ..Schema::of_type(Types::OBJECT)
            }),
        }
    }

    pub fn at(&self, pointer: &str) -> Id {
        read::at(self, pointer)
    }

    /// The schema with nothing left to follow at its top: no `reference` and no `all_of`.
    pub fn merged(&self, id: Id) -> &Schema {
        self.get(self.merged_id(id))
    }

    pub(super) fn merged_id(&self, id: Id) -> Id {
        let entry = self.entry(id);
        if entry.schema.reference.is_none() && entry.schema.all_of.is_empty() {
            return id;
        }
        if let Some(merged) = entry.merged.get() {
            return *merged;
        }
        // All bare references to one schema share one merged schema.
        let merged = match &entry.schema.reference {
            Some(pointer) if entry.schema.is_bare_reference() => {
                *self.entry(self.at(pointer)).referenced.get_or_init(|| merge(self, id))
            }
            _ => merge(self, id),
        };
        *entry.merged.get_or_init(|| merged)
    }

    /// The schema of a whole argument, with the description that the document puts beside it. Equal ones
    /// are stored once.
    pub fn described(&self, id: Id, description: Option<&str>) -> Id {
        let known = || self.described.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (id, description.filter(|_| self.has_capacity()).map(str::to_owned));
        if let Some(id) = known().get(&key) {
            return *id;
        }
        let mut schema = self.copy(self.get(id));
        // A parameter often borrows the schema of a read-only field, such as an id.
        if self.merged(id).is_hidden(Direction::Input) {
            schema = schema.with("readOnly", false);
        }
        if let Some(text) = &key.1 {
            schema = schema.with("description", text.as_str());
        }
        let id = self.add(schema);
        *known().entry(key).or_insert(id)
    }

    /// A copy of a schema's one possible value, or else of its default. Past the limit the caller
    /// must give the value.
    pub fn default_of(&self, id: Id) -> Option<Value> {
        let schema = self.merged(id);
        let constant = match schema.choices() {
            [only] if !only.is_null() && !number::is_rounded(only) => Some(only),
            _ => None,
        };
        let default = constant.or(schema.default_value()).filter(|_| self.has_capacity())?;
        self.charge(value_footprint(default));
        Some(default.clone())
    }

    /// Reads every schema that `roots` lead to, so that each flaw in them is reported.
    pub fn read_all(&self, roots: impl Iterator<Item = Id>) {
        self.reachable(roots.collect()).for_each(drop);
    }

    /// The schemas that `roots` lead to, each once, the nearest first.
    fn reachable(&self, mut queue: VecDeque<Id>) -> impl Iterator<Item = &Schema> {
        let mut seen = HashSet::new();
        std::iter::from_fn(move || {
            let schema = self.get(queue.pop_front()?);
            let target = schema.reference.as_ref().map(|pointer| self.at(pointer));
            let next = schema.children().chain(schema.all_of.iter().copied()).chain(target);
            queue.extend(next.filter(|id| seen.insert(*id)));
            Some(schema)
        })
    }

    /// Read once, since a call may need it for each of its values.
    pub(super) fn prose(&self, id: Id) -> Prose {
        let entry = self.entry(self.merged_id(id));
        *entry.prose.get_or_init(|| Prose::of(&entry.schema))
    }

    /// The types that a schema or its branches admit, in short: `string|integer`.
    pub(super) fn kind(&self, id: Id) -> String {
        let types = self.alternatives(id).map(Schema::likely_types).reduce(Types::or);
        let mut names = types.unwrap_or_default().names();
        if names.len() > 1 {
            names.retain(|name| *name != "null");
        }
        if names.is_empty() { "any".to_owned() } else { names.join("|") }
    }

    /// Whether a schema says nothing of the type of its values.
    pub fn is_untyped(&self, id: Id) -> bool {
        self.alternatives(id).all(|schema| schema.likely_types().is_any())
    }

    /// Whether a schema or a branch of it says that it takes a list.
    pub fn takes_lists(&self, id: Id) -> bool {
        self.alternatives(id).any(|schema| schema.likely_types().has(Types::ARRAY))
    }

    /// Whether a schema is a list that says nothing of the type of its items.
    pub fn has_untyped_items(&self, id: Id) -> bool {
        let mut lists = self.alternatives(id).filter(|it| it.likely_types().has(Types::ARRAY));
        lists.next().is_some_and(|list| {
            list.prefix_items.is_empty() && list.items.is_none_or(|id| self.is_untyped(id))
        })
    }

    /// The schema that an object, or a branch of it, declares for a field.
    pub fn property(&self, id: Id, name: &str) -> Option<Id> {
        self.alternatives(id).find_map(|schema| schema.properties.get(name).copied())
    }

    /// What a schema wants, in a few words: `integer`, `one of "a", "b"`, `an object with name`.
    pub fn expectation(&self, id: Id) -> String {
        let schema = self.merged(id);
        let is_asked = |name: &&String| {
            let property = schema.properties.get(*name);
            property.is_none_or(|id| !self.merged(*id).is_hidden(Direction::Input))
        };
        let required: Vec<_> =
            schema.required.iter().filter(is_asked).map(String::as_str).collect();
        if !schema.choices().is_empty() {
            one_of(schema.choices())
        } else if required.is_empty() {
            self.kind(id)
        } else {
            format!("an object with {}", listed(&required))
        }
    }

    /// The merged schema, and the branches of its unions.
    pub fn alternatives(&self, id: Id) -> impl Iterator<Item = &Schema> {
        let schema = self.merged(id);
        std::iter::once(schema).chain(schema.branches().map(|branch| self.merged(branch)))
    }

    /// The schema of this name among those that `root` leads to.
    pub fn named(&self, root: Id, name: &str) -> Option<Id> {
        let mut pointers = self.reachable([root].into()).filter_map(|s| s.reference.as_deref());
        pointers.find(|pointer| last_token(pointer) == name).map(|pointer| self.at(pointer))
    }

    /// The schema at a dotted path of fields, looking through lists and unions.
    pub fn nested(&self, root: Id, path: &str) -> Option<Id> {
        self.property(root, path).or_else(|| {
            path.split('.').try_fold(root, |id, step| {
                // Faults name an item as `list[0]`.
                let name = step.split('[').next().unwrap_or(step);
                let mut lists = self.alternatives(id).filter_map(|schema| schema.items);
                self.property(id, name)
                    .or_else(|| lists.find_map(|items| self.property(items, name)))
            })
        })
    }

    /// The schema that a body, a branch of it, or the items of a list body give a top-level field.
    pub fn top_level_field(&self, body: Id, name: &str) -> Option<Id> {
        self.property(body, name).or_else(|| self.item_field(body, name))
    }

    /// The schema that the items of a list declare for a field.
    pub fn item_field(&self, list: Id, name: &str) -> Option<Id> {
        self.alternatives(list).find_map(|it| self.property(it.items?, name))
    }

    /// Whether the document's schema stands for raw bytes.
    pub fn is_binary(&self, id: Id) -> bool {
        let schema = self.merged(id);
        let is_raw = schema.text("contentMediaType").is_some_and(|media| !media.contains("json"))
            && schema.text("contentEncoding").is_none();
        (schema.types.is_any() || schema.types.has(Types::STRING))
            && (matches!(schema.text("format"), Some("binary" | "file")) || is_raw)
    }

    /// The media type that a field's schema gives to its content, or to that of its items.
    pub fn content_type<'a>(&'a self, field: &'a Schema) -> Option<&'a str> {
        let schema = field.items.map_or(field, |items| self.merged(items));
        schema.text("contentMediaType").filter(|_| schema.text("contentEncoding").is_none())
    }

    /// Whether the document says that a field, or each item of it, can be an object.
    pub fn takes_objects(&self, field: &Schema) -> bool {
        let mut level = vec![field];
        (0..MAX_WRAPPERS).any(|_| {
            let is_found = level.iter().any(|it| it.likely_types().has(Types::OBJECT));
            let inner = level.iter().flat_map(|it| it.items.into_iter().chain(it.branches()));
            level = inner.take(MAX_VISITS).map(|id| self.merged(id)).collect();
            is_found
        })
    }

    /// The schemas that `body` or a branch of it gives to a field.
    pub fn field(&self, body: Id, name: &str) -> impl Iterator<Item = &Schema> {
        let ids = self
            .alternatives(body)
            .filter_map(move |scope| scope.properties.get(name).copied().or(scope.additional));
        ids.map(|id| self.merged(id))
    }
}

/// A value as a message shows it.
pub(super) fn quote(value: &Value) -> String {
    if let Some(digits) = number::literal(value) {
        return shorten(digits, 60).to_string();
    }
    match value {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if text.len() > 60 => Value::from(shorten(text, 60)).to_string(),
        scalar => scalar.to_string(),
    }
}

pub(super) fn one_of(choices: &[Value]) -> String {
    const MAX_SHOWN: usize = 30;
    let shown: Vec<_> = choices.iter().take(MAX_SHOWN).map(quote).collect();
    match choices.len() {
        1 => shown.concat(),
        2..=MAX_SHOWN => format!("one of {}", shown.join(", ")),
        all => format!("one of {} and {} more", shown.join(", "), all - MAX_SHOWN),
    }
}
