//! Finds the fields of a body that are files, and gives them the schema of a file argument.

use serde_json::Value;

use super::{
    Id, Schema, Schemas, Types,
    node::{Union, UnionKind},
};

/// A file may lie in a list, in a union, or in both.
const MAX_WRAPPERS: usize = 3;
const MAX_LOOKS: usize = 32;

/// How much a value looks like a file object, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileShape {
    None,
    /// `{"text": …}` or `{"path": …}`, which an API's own object could be too.
    Possible,
    /// It has `base64`, or a `filename` beside its content.
    Clear,
}

impl FileShape {
    pub fn of(value: &Value) -> Self {
        const KEYS: [&str; 5] = ["filename", "contentType", "text", "base64", "path"];
        let Value::Object(members) = value else { return Self::None };
        let is_known = |(key, value): (&String, &Value)| {
            KEYS.contains(&key.as_str()) && (value.is_string() || value.is_null())
        };
        let has = |key| members.get(key).is_some_and(Value::is_string);
        if !members.iter().all(is_known) || !(has("text") || has("base64") || has("path")) {
            Self::None
        } else if has("base64") || has("filename") {
            Self::Clear
        } else {
            Self::Possible
        }
    }
}

impl Schemas {
    /// The schema of a file argument. `path` is offered only where there is a folder to read.
    pub fn file(&self, description: Option<&str>, with_path: bool) -> Id {
        let text =
            |words: &str| self.add(Schema::of_type(Types::STRING).with("description", words));
        let mut properties = vec![
            ("filename", Self::TEXT),
            ("contentType", Self::TEXT),
            ("text", text("The content, as text.")),
            ("base64", text("The content, in base64.")),
        ];
        if with_path {
            properties.push(("path", text("A file in the server's files folder.")));
        }
        // Other keys are refused when the file is read, with a word on `--files` for `path`.
        let object = Schema {
            properties: properties.into_iter().map(|(name, id)| (name.to_owned(), id)).collect(),
            ..Schema::of_type(Types::OBJECT)
        };
        let how = "A file: its text, or an object that gives its content in one way.";
        let words = description
            .filter(|_| self.has_room())
            .map_or(how.to_owned(), |own| format!("{} {how}", own.trim()));
        let unions =
            vec![Union { kind: UnionKind::AnyOf, branches: vec![Self::TEXT, self.add(object)] }];
        self.add(Schema { is_file: true, unions, ..Schema::default() }.with("description", words))
    }

    /// Whether the document's schema stands for raw bytes.
    pub fn is_binary(&self, id: Id) -> bool {
        let schema = self.merged(id);
        let is_raw = schema.text("contentMediaType").is_some_and(|media| !media.contains("json"))
            && schema.text("contentEncoding").is_none();
        (schema.types.is_any() || schema.types.has(Types::STRING))
            && (matches!(schema.text("format"), Some("binary" | "file")) || is_raw)
    }

    /// Whether a body in a JSON or text media type is given as raw bytes all the same.
    pub fn is_upload(&self, id: Id) -> bool {
        self.is_binary(id) && self.merged(id).text("format").is_some()
    }

    /// A multipart body's schema, with a file argument for each field of raw bytes.
    pub fn with_files(&self, body: Id, with_path: bool) -> Id {
        self.fields_as_files(body, with_path, MAX_WRAPPERS).unwrap_or(body)
    }

    /// The same for a multipart body that is a list.
    pub fn with_file_items(&self, body: Id, with_path: bool) -> Id {
        let mut schema = self.copy(self.merged(body));
        let items = schema.prefix_items.iter_mut().chain(&mut schema.items);
        let has_files = replace(items, |id| self.as_file(id, with_path, MAX_WRAPPERS));
        if has_files { self.add(Schema { origin: None, ..schema }) } else { body }
    }

    /// The media type that a field's schema gives to its content, or to that of its items.
    pub fn content_type<'a>(&'a self, field: &'a Schema) -> Option<&'a str> {
        let schema = field.items.map_or(field, |items| self.merged(items));
        schema.text("contentMediaType").filter(|_| schema.text("contentEncoding").is_none())
    }

    fn fields_as_files(&self, body: Id, with_path: bool, depth: usize) -> Option<Id> {
        let mut schema = self.copy(self.merged(body));
        let as_file = |id| self.as_file(id, with_path, MAX_WRAPPERS);
        let fields = replace(schema.properties.values_mut().chain(&mut schema.additional), as_file);
        let branches = schema.unions.iter_mut().flat_map(|union| &mut union.branches);
        let branches =
            replace(branches, |id| self.fields_as_files(id, with_path, depth.checked_sub(2)?));
        (fields || branches).then(|| self.add(Schema { origin: None, ..schema }))
    }

    fn as_file(&self, field: Id, with_path: bool, depth: usize) -> Option<Id> {
        let merged = self.merged(field);
        if self.is_binary(field) && !merged.is_hidden(super::Direction::Input) {
            return Some(self.file(merged.text("description"), with_path));
        }
        if !merged.properties.is_empty() || (merged.items.is_none() && merged.unions.is_empty()) {
            return None;
        }
        let mut schema = self.copy(merged);
        let inner = schema.unions.iter_mut().flat_map(|union| &mut union.branches);
        let as_file = |id| self.as_file(id, with_path, depth.checked_sub(1)?);
        replace(inner.chain(&mut schema.items), as_file)
            .then(|| self.add(Schema { is_file: true, origin: None, ..schema }))
    }

    /// Whether the document says that a field, or each item of it, can be an object.
    pub fn takes_objects(&self, field: &Schema) -> bool {
        let mut level = vec![field];
        (0..MAX_WRAPPERS).any(|_| {
            let is_found = level.iter().any(|it| it.likely_types().has(Types::OBJECT));
            let inner = level.iter().flat_map(|it| it.items.into_iter().chain(it.branches()));
            level = inner.take(MAX_LOOKS).map(|id| self.merged(id)).collect();
            is_found
        })
    }

    /// The schemas that `body` or a branch of it gives to a field.
    pub fn field(&self, body: Id, name: &str) -> impl Iterator<Item = &Schema> {
        let body = self.merged(body);
        let scopes = std::iter::once(body).chain(body.branches().map(|id| self.merged(id)));
        let ids = scopes
            .filter_map(move |scope| scope.properties.get(name).copied().or(scope.additional));
        ids.map(|id| self.merged(id))
    }
}

/// Replaces each id for which `with` has another, and tells whether it did.
fn replace<'a>(ids: impl Iterator<Item = &'a mut Id>, with: impl Fn(Id) -> Option<Id>) -> bool {
    let mut has_replaced = false;
    for id in ids {
        if let Some(other) = with(*id) {
            *id = other;
            has_replaced = true;
        }
    }
    has_replaced
}
