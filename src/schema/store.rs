//! The schemas of one API, read as they are first needed.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, atomic::AtomicUsize},
};

use super::{Id, Schema, Types, allowance::footprint, read::Reader};
use crate::api::{Api, Place, SchemaSource};

/// Schemas refer to each other by [`Id`], in an arena: shared pointers would leak at every cycle.
pub(crate) struct Schemas {
    pub(super) api: Arc<Api>,
    entries: boxcar::Vec<Entry>,
    by_pointer: Mutex<HashMap<String, Id>>,
    /// The bytes that count toward the limit on all schemas.
    pub(super) spent: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Entry {
    pub schema: Schema,
    pub merged: OnceLock<Id>,
    /// What a bare reference to this schema merges into.
    pub referenced: OnceLock<Id>,
    pub validator: OnceLock<Option<Box<super::assertions::Assertions>>>,
}

impl Schemas {
    /// Admits any value.
    pub const OPEN: Id = Id(0);
    /// Admits any string.
    pub const TEXT: Id = Id(1);

    pub fn new(api: Arc<Api>) -> Self {
        let (entries, by_pointer, spent) = Default::default();
        let schemas = Self { api, entries, by_pointer, spent };
        schemas.add(Schema::default());
        schemas.add(Schema::of_type(Types::STRING));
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

    pub fn of(&self, source: &SchemaSource) -> Id {
        match source {
            SchemaSource::Open => Self::OPEN,
            SchemaSource::Text => Self::TEXT,
            SchemaSource::At(pointer) => self.at(pointer),
            SchemaSource::Fields(fields) => self.add(Schema {
                properties: fields.iter().map(|f| (f.name.clone(), self.at(&f.pointer))).collect(),
                required: fields.iter().filter(|f| f.required).map(|f| f.name.clone()).collect(),
                ..Schema::of_type(Types::OBJECT)
            }),
        }
    }

    /// The schema at a pointer. One that cannot be found or read is open.
    pub fn at(&self, pointer: &str) -> Id {
        let known = || self.by_pointer.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(id) = known().get(pointer) {
            return *id;
        }
        let id = match Place::at(&self.api.document, pointer) {
            Some(place) if self.has_room() => {
                self.charge(place.node.json().len());
                Reader::read(self, &place)
            }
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
