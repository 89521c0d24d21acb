//! Finds the fields of a body that are files, and gives them the schema of a file argument.

use serde_json::Value;

use super::{
    Id, Schema, Schemas, Types,
    node::{Union, UnionKind},
    query::MAX_WRAPPERS,
};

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

/// Builds the schemas of file arguments.
pub(crate) struct FileSchemas<'a> {
    pub schemas: &'a Schemas,
    /// Whether there is a folder to read, so that `path` is offered.
    pub with_path: bool,
}

impl FileSchemas<'_> {
    pub fn file(&self, description: Option<&str>) -> Id {
        let text = |words: &str| {
            self.schemas.add(Schema::of_type(Types::STRING).with("description", words))
        };
        let mut properties = vec![
            ("filename", Schemas::TEXT),
            ("contentType", Schemas::TEXT),
            ("text", text("The content, as text.")),
            ("base64", text("The content, in base64.")),
        ];
        if self.with_path {
            properties.push(("path", text("A file in the server's files folder.")));
        }
        // Other keys are refused when the file is read, with a word on `--files` for `path`.
        let object = self.schemas.add(Schema::object(properties));
        let how = "A file: its text, or an object that gives its content in one way.";
        let words = description
            .filter(|_| self.schemas.has_capacity())
            .map_or(how.to_owned(), |own| format!("{} {how}", own.trim()));
        let unions = vec![Union { kind: UnionKind::AnyOf, branches: vec![Schemas::TEXT, object] }];
        self.schemas
            .add(Schema { is_file: true, unions, ..Schema::default() }.with("description", words))
    }

    /// A multipart body's schema, with a file argument for each field of raw bytes.
    pub fn with_files(&self, body: Id) -> Id {
        self.fields_as_files(body, MAX_WRAPPERS).unwrap_or(body)
    }

    /// The same for a multipart body that is a list.
    pub fn with_file_items(&self, body: Id) -> Id {
        let mut schema = self.schemas.copy(self.schemas.merged(body));
        let items = schema.prefix_items.iter_mut().chain(&mut schema.items);
        let has_files = replace(items, |id| self.as_file(id, MAX_WRAPPERS));
        if has_files { self.schemas.add(Schema { origin: None, ..schema }) } else { body }
    }

    fn fields_as_files(&self, body: Id, depth: usize) -> Option<Id> {
        let mut schema = self.schemas.copy(self.schemas.merged(body));
        let as_file = |id| self.as_file(id, MAX_WRAPPERS);
        let fields = replace(schema.properties.values_mut().chain(&mut schema.additional), as_file);
        let branches = schema.unions.iter_mut().flat_map(|union| &mut union.branches);
        let branches = replace(branches, |id| self.fields_as_files(id, depth.checked_sub(2)?));
        (fields || branches).then(|| self.schemas.add(Schema { origin: None, ..schema }))
    }

    fn as_file(&self, field: Id, depth: usize) -> Option<Id> {
        let merged = self.schemas.merged(field);
        if self.schemas.is_binary(field) && !merged.is_hidden(super::Direction::Input) {
            return Some(self.file(merged.text("description")));
        }
        if !merged.properties.is_empty() || (merged.items.is_none() && merged.unions.is_empty()) {
            return None;
        }
        let mut schema = self.schemas.copy(merged);
        let inner = schema.unions.iter_mut().flat_map(|union| &mut union.branches);
        let as_file = |id| self.as_file(id, depth.checked_sub(1)?);
        replace(inner.chain(&mut schema.items), as_file)
            .then(|| self.schemas.add(Schema { is_file: true, origin: None, ..schema }))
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
