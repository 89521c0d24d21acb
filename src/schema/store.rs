//! Stores the schemas of one API, within a limit on their memory.

use std::{
    collections::HashMap,
    sync::{
        Arc, LazyLock, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use super::{Id, Schema, Types, assertions::Assertions, node::footprint, prose::Prose};
use crate::api::Api;

/// The limit on the memory of all schemas. A merged schema copies all that it inherits, so many that
/// extend a wide one take far more than the document. Past the limit, a schema that has not been
/// read yet accepts any value, which leaves checking it to the API.
const BASE_BYTES: usize = 128 << 20;
const BYTES_PER_DOCUMENT_BYTE: usize = 64;

/// Schemas refer to each other by [`Id`], in an arena: shared pointers would leak at every cycle.
pub(crate) struct Schemas {
    pub(super) api: Arc<Api>,
    entries: boxcar::Vec<Entry>,
    pub(super) by_pointer: Mutex<HashMap<String, Id>>,
    pub(super) by_text: Mutex<HashMap<String, Id>>,
    pub(super) described: Mutex<HashMap<(Id, Option<String>), Id>>,
    json_patch: OnceLock<Id>,
    /// The bytes that count toward the limit on all schemas.
    spent: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Entry {
    pub schema: Schema,
    pub merged: OnceLock<Id>,
    /// What a bare reference to this schema merges into.
    pub referenced: OnceLock<Id>,
    pub prose: OnceLock<Prose>,
    pub validator: OnceLock<Option<Box<Assertions>>>,
}

impl Schemas {
    /// Admits any value.
    pub const OPEN: Id = Id(0);
    pub const TEXT: Id = Id(1);
    pub const INTEGER: Id = Id(2);
    pub const TEXTS: Id = Id(3);
    pub const BOOLEAN: Id = Id(4);
    pub const OBJECT: Id = Id(5);
    pub const OBJECTS: Id = Id(6);

    pub fn new(api: Arc<Api>) -> Self {
        let (entries, by_pointer, by_text, described, json_patch, spent) = Default::default();
        let schemas = Self { api, entries, by_pointer, by_text, described, json_patch, spent };
        schemas.add(Schema::default());
        schemas.add(Schema::of_type(Types::STRING));
        schemas.add(Schema::of_type(Types::INTEGER));
        schemas.add(Schema { items: Some(Self::TEXT), ..Schema::of_type(Types::ARRAY) });
        schemas.add(Schema::of_type(Types::BOOLEAN));
        schemas.add(Schema::of_type(Types::OBJECT));
        schemas.add(Schema { items: Some(Self::OBJECT), ..Schema::of_type(Types::ARRAY) });
        schemas
    }

    pub fn add(&self, schema: Schema) -> Id {
        self.charge(size_of::<Entry>() + footprint(&schema));
        Id(self.entries.push(Entry { schema, ..Entry::default() }))
    }

    pub(super) fn entry(&self, id: Id) -> &Entry {
        static OPEN: LazyLock<Entry> = LazyLock::new(Entry::default);
        self.entries.get(id.0).unwrap_or_else(|| &OPEN)
    }

    /// The schema as the document writes it.
    pub fn get(&self, id: Id) -> &Schema {
        &self.entry(id).schema
    }

    /// Counts from zero again, since each catalog adds its own argument schemas to the store.
    pub fn reset_usage(&self) {
        self.spent.store(0, Ordering::Relaxed);
    }

    /// Whether more may be read or copied. If not, that is reported as a flaw.
    pub(super) fn has_capacity(&self) -> bool {
        let document = &self.api.document;
        let scaled = document.bytes().saturating_mul(BYTES_PER_DOCUMENT_BYTE);
        let limit = scaled.saturating_add(BASE_BYTES);
        let has_capacity = self.spent.load(Ordering::Relaxed) <= limit;
        if !has_capacity {
            let megabytes = limit >> 20;
            let flaw = format!(
                "its schemas expand past the limit of {megabytes} MiB for a document of its size; \
                 the remaining ones accept any value"
            );
            document.report("", flaw);
        }
        has_capacity
    }

    pub(super) fn charge(&self, bytes: usize) {
        self.spent.fetch_add(bytes, Ordering::Relaxed);
    }

    /// A copy to be changed. Past the limit it keeps only the types.
    pub fn copy(&self, schema: &Schema) -> Schema {
        if !self.has_capacity() {
            return Schema::of_type(schema.types);
        }
        self.charge(footprint(schema));
        schema.clone()
    }

    /// The list of RFC 6902, for documents that call a JSON Patch an object.
    pub fn json_patch(&self) -> Id {
        *self.json_patch.get_or_init(|| {
            let ops = ["add", "remove", "replace", "move", "copy", "test"];
            let op = self.add(Schema::of_type(Types::STRING).with("enum", ops));
            let fields =
                [("op", op), ("path", Self::TEXT), ("value", Self::OPEN), ("from", Self::TEXT)];
            let step =
                Schema { required: vec!["op".into(), "path".into()], ..Schema::object(fields) };
            let list = Schema { items: Some(self.add(step)), ..Schema::of_type(Types::ARRAY) };
            self.add(list.with("description", "A JSON Patch."))
        })
    }
}
