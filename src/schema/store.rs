//! The schemas of one API, read as they are first needed.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, atomic::AtomicUsize},
};

use super::{Direction, Id, Schema, Types, allowance::footprint, read::Reader};
use crate::api::{Api, Place, SchemaSource};

/// The text of a longer schema is not kept for comparison.
const MAX_COMPARED_BYTES: usize = 8 << 10;

/// Schemas refer to each other by [`Id`], in an arena: shared pointers would leak at every cycle.
pub(crate) struct Schemas {
    pub(super) api: Arc<Api>,
    entries: boxcar::Vec<Entry>,
    by_pointer: Mutex<HashMap<String, Id>>,
    by_text: Mutex<HashMap<String, Id>>,
    described: Mutex<HashMap<(Id, Option<String>), Id>>,
    json_patch: OnceLock<Id>,
    /// The bytes that count toward the limit on all schemas.
    pub(super) spent: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Entry {
    pub schema: Schema,
    pub merged: OnceLock<Id>,
    /// What a bare reference to this schema merges into.
    pub referenced: OnceLock<Id>,
    pub prose: OnceLock<super::prose::Prose>,
    pub validator: OnceLock<Option<Box<super::assertions::Assertions>>>,
}

impl Schemas {
    /// Admits any value.
    pub const OPEN: Id = Id(0);
    /// Admits any string.
    pub const TEXT: Id = Id(1);
    /// Admits any integer.
    pub const INTEGER: Id = Id(2);
    /// Admits any list of strings.
    pub const TEXTS: Id = Id(3);
    /// Admits true and false.
    pub const BOOLEAN: Id = Id(4);

    pub fn new(api: Arc<Api>) -> Self {
        let (entries, by_pointer, by_text, described, json_patch, spent) = Default::default();
        let schemas = Self { api, entries, by_pointer, by_text, described, json_patch, spent };
        schemas.add(Schema::default());
        schemas.add(Schema::of_type(Types::STRING));
        schemas.add(Schema::of_type(Types::INTEGER));
        schemas.add(Schema { items: Some(Self::TEXT), ..Schema::of_type(Types::ARRAY) });
        schemas.add(Schema::of_type(Types::BOOLEAN));
        schemas
    }

    /// Admits a JSON Patch.
    pub fn json_patch(&self) -> Id {
        *self.json_patch.get_or_init(|| self.new_json_patch())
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

    pub fn of(&self, source: &SchemaSource) -> Id {
        match source {
            SchemaSource::Open => Self::OPEN,
            SchemaSource::Text => Self::TEXT,
            SchemaSource::At(pointer) => self.inline(pointer).unwrap_or_else(|| self.at(pointer)),
            SchemaSource::Fields(fields) => self.add(Schema {
                properties: fields.iter().map(|f| (f.name.clone(), self.at(&f.pointer))).collect(),
                required: fields.iter().filter(|f| f.required).map(|f| f.name.clone()).collect(),
                ..Schema::of_type(Types::OBJECT)
            }),
        }
    }

    /// A schema that an operation writes out. Generated documents repeat these for thousands of
    /// operations, so equal ones are read once, unless a reference or a flaw ties one to its place.
    fn inline(&self, pointer: &str) -> Option<Id> {
        let json = self.api.document.at(pointer)?.json();
        if json.len() > MAX_COMPARED_BYTES || json.contains("$ref") || json.contains(r"\u00") {
            return None;
        }
        let known = || self.by_text.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(id) = known().get(json) {
            return Some(*id);
        }
        let place = Place::at(&self.api.document, pointer).filter(|_| self.has_room())?;
        let (id, has_flaw) = Reader::read(self, &place);
        Some(if has_flaw { id } else { *known().entry(json.to_owned()).or_insert(id) })
    }

    /// The schema of a whole argument, with the words that the document puts beside it. Equal ones
    /// are stored once.
    pub fn described(&self, id: Id, description: Option<&str>) -> Id {
        let known = || self.described.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (id, description.filter(|_| self.has_room()).map(str::to_owned));
        if let Some(id) = known().get(&key) {
            return *id;
        }
        let mut schema = self.copy(self.get(id));
        // A parameter often borrows the schema of a read-only field, such as an id.
        if self.merged(id).is_hidden(Direction::Input) {
            schema = schema.with("readOnly", false);
        }
        if let Some(words) = &key.1 {
            schema = schema.with("description", words.as_str());
        }
        let id = self.add(schema);
        *known().entry(key).or_insert(id)
    }

    /// The schema at a pointer. One that cannot be found or read is open.
    pub fn at(&self, pointer: &str) -> Id {
        let known = || self.by_pointer.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(id) = known().get(pointer) {
            return *id;
        }
        let id = match Place::at(&self.api.document, pointer) {
            Some(place) if self.has_room() => Reader::read(self, &place).0,
            _ => Self::OPEN,
        };
        *known().entry(pointer.to_owned()).or_insert(id)
    }

    /// Reads every schema that `roots` lead to, so that each flaw in them is reported.
    pub fn read_all(&self, roots: impl Iterator<Item = Id>) {
        self.reachable(roots.collect()).for_each(drop);
    }

    /// The schemas that `roots` lead to, each once, the nearest first.
    pub(super) fn reachable(&self, mut queue: VecDeque<Id>) -> impl Iterator<Item = &Schema> {
        let mut seen = HashSet::new();
        std::iter::from_fn(move || {
            let schema = self.get(queue.pop_front()?);
            let target = schema.reference.as_ref().map(|pointer| self.at(pointer));
            let next = schema.children().chain(schema.all_of.iter().copied()).chain(target);
            queue.extend(next.filter(|id| seen.insert(*id)));
            Some(schema)
        })
    }
}
