//! Where a body holds the bytes of a file, and how an argument gives one.

use super::{Id, Schema, Schemas, Types, node::Union};

/// A file may lie in a list, in a union, or in both.
const MAX_WRAPPERS: usize = 3;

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
        let mut path = Schema::of_type(Types::STRING)
            .with("description", "A file in the server's files folder.");
        if !with_path {
            // Declared but hidden, so that a call which gives it is told of `--files`.
            path = path.with("readOnly", true);
        }
        properties.push(("path", self.add(path)));
        let object = Schema {
            properties: properties.into_iter().map(|(name, id)| (name.to_owned(), id)).collect(),
            additional: Some(self.add(Schema { never: true, ..Schema::default() })),
            ..Schema::of_type(Types::OBJECT)
        };
        let how = "A file: its text, or an object that gives its content in one way.";
        let words = description.map_or(how.to_owned(), |own| format!("{} {how}", own.trim()));
        let unions = vec![Union { keyword: "anyOf", branches: vec![Self::TEXT, self.add(object)] }];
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

    /// A multipart body's schema, with a file argument for each field of raw bytes.
    pub fn with_files(&self, body: Id, with_path: bool) -> Id {
        self.fields_as_files(body, with_path, MAX_WRAPPERS).unwrap_or(body)
    }

    fn fields_as_files(&self, body: Id, with_path: bool, depth: usize) -> Option<Id> {
        let mut schema = self.merged(body).clone();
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
        let mut schema = merged.clone();
        let inner = schema.unions.iter_mut().flat_map(|union| &mut union.branches);
        let as_file = |id| self.as_file(id, with_path, depth.checked_sub(1)?);
        replace(inner.chain(&mut schema.items), as_file)
            .then(|| self.add(Schema { is_file: true, origin: None, ..schema }))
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
    ids.filter_map(|id| with(*id).map(|other| *id = other)).count() > 0
}
