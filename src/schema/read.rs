//! Reads a schema of any OpenAPI version into a [`Schema`].

use std::{
    cell::Cell,
    sync::{Arc, PoisonError},
};

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{
    Id, Schema, Schemas, Types,
    keywords::{self, ANNOTATIONS},
    node::{PatternProperty, Union, UnionKind},
};
use crate::{api::Place, base::number, spec};

/// The text of a longer schema is not kept for comparison.
const MAX_COMPARED_BYTES: usize = 8 << 10;
const CONDITIONS: [&str; 9] = [
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "unevaluatedProperties",
    "unevaluatedItems",
    "contentSchema",
];

/// The schema at a pointer. One that cannot be found or read is open.
pub(super) fn at(schemas: &Schemas, pointer: &str) -> Id {
    let known = || schemas.by_pointer.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(id) = known().get(pointer) {
        return *id;
    }
    let id = match Place::at(&schemas.api.document, pointer) {
        Some(place) if schemas.has_capacity() => Reader::read(schemas, &place).0,
        _ => Schemas::OPEN,
    };
    *known().entry(pointer.to_owned()).or_insert(id)
}

/// A schema that an operation writes out. Generated documents repeat these for thousands of
/// operations, so equal ones are read once, unless a reference or a flaw ties one to its place.
pub(super) fn inline(schemas: &Schemas, pointer: &str) -> Option<Id> {
    let json = schemas.api.document.at(pointer)?.json();
    if json.len() > MAX_COMPARED_BYTES || json.contains("$ref") || json.contains(r"\u00") {
        return None;
    }
    let known = || schemas.by_text.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(id) = known().get(json) {
        return Some(*id);
    }
    let place = Place::at(&schemas.api.document, pointer).filter(|_| schemas.has_capacity())?;
    let (id, has_flaw) = Reader::read(schemas, &place);
    Some(if has_flaw { id } else { *known().entry(json.to_owned()).or_insert(id) })
}

struct Reader<'a> {
    schemas: &'a Schemas,
    root: &'a Place<'a>,
    /// The keys from the root to the current schema. A pointer is made only when needed.
    keys: Vec<String>,
    has_flaw: &'a Cell<bool>,
}

impl<'a> Reader<'a> {
    /// The schema, and whether it has a flaw.
    fn read(schemas: &'a Schemas, root: &'a Place<'a>) -> (Id, bool) {
        schemas.charge(root.node.json().len());
        let has_flaw = &Cell::new(false);
        let id = Reader { schemas, root, keys: Vec::new(), has_flaw }.schema(root.node.to_value());
        (id, has_flaw.get())
    }

    fn pointer(&self) -> String {
        self.keys.iter().fold(self.root.pointer.clone(), |at, key| spec::child(&at, key))
    }

    fn report(&self, message: String) {
        self.has_flaw.set(true);
        self.root.document.report(&self.pointer(), message);
    }

    fn under<T>(&mut self, key: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        self.keys.push(key.to_owned());
        let read = read(self);
        self.keys.pop();
        read
    }

    fn schema(&mut self, value: Value) -> Id {
        let schema = match value {
            Value::Object(written) => self.object(written),
            Value::Bool(false) => Schema { never: true, ..Schema::default() },
            Value::Bool(true) | Value::Null => return Schemas::OPEN,
            _ => {
                self.report("a schema must be an object; any value is accepted here".to_owned());
                return Schemas::OPEN;
            }
        };
        self.schemas.add(schema)
    }

    fn object(&mut self, written: Map<String, Value>) -> Schema {
        let mut schema = Schema::default();
        let mut plain = Map::new();
        let is_tuple = written.get("items").is_some_and(Value::is_array);
        for (key, value) in written {
            match (key.as_str(), value) {
                ("$ref", Value::String(target)) => schema.reference = self.reference(&target),
                ("type", value) => self.types(&value, &mut schema),
                ("nullable" | "x-nullable", value) => schema.nullable |= value == true,
                ("required", Value::Array(names)) => schema.required = keywords::names(names),
                // At the root it may be a Swagger parameter's own field.
                ("required", Value::Bool(true)) if !self.keys.is_empty() => {
                    let flaw =
                        "`required: true` is ignored; list the name in the object's `required`";
                    self.report(flaw.to_owned());
                }
                ("properties", value) => schema.properties = self.map(&key, value),
                ("dependentSchemas", value) => schema.dependent = self.map(&key, value),
                ("patternProperties", value) => schema.pattern_properties = self.patterns(value),
                ("additionalProperties", value) => {
                    schema.additional = Some(self.child(&key, value))
                }
                ("prefixItems", value) | ("items", value @ Value::Array(_)) => {
                    schema.prefix_items = self.list(&key, value);
                }
                ("items", value) => schema.items = Some(self.child(&key, value)),
                ("additionalItems", value) if is_tuple => {
                    schema.items = Some(self.child(&key, value))
                }
                ("allOf", value) => schema.all_of = self.list(&key, value),
                ("oneOf", value) => schema.unions.extend(self.union(UnionKind::OneOf, value)),
                ("anyOf", value) => schema.unions.extend(self.union(UnionKind::AnyOf, value)),
                (_, value) => match CONDITIONS.iter().find(|known| **known == key) {
                    Some(known) => schema.conditions.push((*known, self.child(known, value))),
                    None => plain.extend([(key, value)]),
                },
            }
        }
        schema.meanings = keywords::meanings(&plain).map(Into::into);
        if schema.types == Types::ARRAY {
            self.move_choices(&mut plain, &mut schema);
        }
        if schema.types.has(Types::STRING) && !schema.types.has(Types::NUMBER) {
            self.restore_spelling(&mut plain);
        }
        let digits = self.long_default(&plain);
        keywords::clean(plain, &mut schema, &|flaw| self.report(flaw));
        if let Some((default, digits)) = schema.keywords.get_mut("default").zip(digits) {
            *default = digits;
        }
        // Authors do mean the descriptions, `nullable` and further fields that they put there.
        if schema.reference.is_some() && self.schemas.api.ignores_reference_siblings {
            schema.types = Types::default();
            schema.required.clear();
            schema.keywords.retain(|keyword, _| ANNOTATIONS.contains(&keyword.as_str()));
        }
        schema.share_discriminator();
        schema
    }

    /// A default that a float would round, as a string, in which a call can give it too.
    fn long_default(&self, plain: &Map<String, Value>) -> Option<Value> {
        let float = plain.get("default")?.as_number().filter(|it| it.is_f64())?;
        let digits = self.root.document.at(&spec::child(&self.pointer(), "default"))?.text()?;
        (!number::has_value(float, &digits)).then(|| digits.into())
    }

    /// An unquoted `1.10` that stands for a string must not become `1.1`.
    fn restore_spelling(&self, plain: &mut Map<String, Value>) {
        let restore = |value: &mut Value, place: &dyn Fn() -> String| {
            if value.is_f64()
                && let Some(text) = self.root.document.at(&place()).and_then(|node| node.text())
            {
                *value = text.into();
            }
        };
        for (key, value) in plain {
            match (key.as_str(), value) {
                ("enum", Value::Array(choices)) => {
                    for (index, choice) in choices.iter_mut().enumerate() {
                        restore(choice, &|| format!("{}/enum/{index}", self.pointer()));
                    }
                }
                ("default" | "const" | "example", value) => {
                    restore(value, &|| spec::child(&self.pointer(), key));
                }
                _ => {}
            }
        }
    }

    /// Authors often put the `enum` of a list's items on the list.
    fn move_choices(&self, plain: &mut Map<String, Value>, list: &mut Schema) {
        let is_of_items = |choices: &Value| {
            choices.as_array().is_some_and(|all| !all.iter().any(Value::is_array))
        };
        if !plain.get("enum").is_some_and(is_of_items) {
            return;
        }
        let choices = plain.shift_remove_entry("enum");
        let mut items = self.schemas.get(list.items.unwrap_or(Schemas::OPEN)).clone();
        if items.choices().is_empty() && items.reference.is_none() {
            keywords::clean(choices.into_iter().collect(), &mut items, &|flaw| self.report(flaw));
            list.items = Some(self.schemas.add(items));
        }
    }

    /// The pointer of a reference that leads to a schema.
    fn reference(&self, target: &str) -> Option<Arc<str>> {
        let pointer = target.strip_prefix('#');
        let place = pointer.and_then(|pointer| Place::at(self.root.document, pointer));
        let flaw = match place.map(|place| place.resolve()) {
            Some(Ok(_)) => return pointer.map(Into::into),
            Some(Err(flaw)) => flaw,
            None => {
                let shown = pointer.filter(|p| p.starts_with("/$files/")).map(spec::shown);
                format!("the reference `{}` points to nothing", shown.as_deref().unwrap_or(target))
            }
        };
        self.report(format!("{flaw}; any value is accepted here"));
        None
    }

    fn types(&self, written: &Value, schema: &mut Schema) {
        let names = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
        for name in names {
            let types = match name {
                // YAML reads an unquoted `null` as the value.
                Value::Null if written.is_array() => Some(Types::NULL),
                Value::String(name) if name == "file" => {
                    schema.keywords.insert("format".to_owned(), "binary".into());
                    Some(Types::STRING)
                }
                name => name.as_str().and_then(Types::named),
            };
            let Some(types) = types else {
                self.report(format!("`type: {name}` is no JSON type; it is ignored"));
                schema.types = Types::default();
                return;
            };
            schema.types = schema.types.or(types);
        }
    }

    fn child(&mut self, key: &str, value: Value) -> Id {
        self.under(key, |reader| reader.schema(value))
    }

    fn list(&mut self, key: &str, value: Value) -> Vec<Id> {
        let Value::Array(items) = value else {
            self.report(format!("`{key}` must be a list; it is ignored"));
            return Vec::new();
        };
        self.under(key, |reader| {
            let items = items.into_iter().enumerate();
            items.map(|(index, item)| reader.child(&index.to_string(), item)).collect()
        })
    }

    fn map(&mut self, key: &str, value: Value) -> IndexMap<String, Id> {
        let Value::Object(members) = value else {
            self.report(format!("`{key}` must be an object; it is ignored"));
            return IndexMap::new();
        };
        self.under(key, |reader| {
            members.into_iter().map(|(name, it)| (name.clone(), reader.child(&name, it))).collect()
        })
    }

    fn union(&mut self, kind: UnionKind, value: Value) -> Option<Union> {
        let branches = self.list(kind.keyword(), value);
        (!branches.is_empty()).then_some(Union { kind, branches })
    }

    fn patterns(&mut self, value: Value) -> Vec<PatternProperty> {
        let property = |(pattern, value): (String, Id)| {
            // Dropping it would close the object to names that the author meant to allow.
            let pattern = if keywords::is_pattern(&pattern) { pattern } else { ".*".to_owned() };
            let name = self.schemas.add(Schema::default().with("pattern", pattern.as_str()));
            PatternProperty { pattern, name, value }
        };
        let schemas = Self { keys: self.keys.clone(), ..*self }.map("patternProperties", value);
        schemas.into_iter().map(property).collect()
    }
}
