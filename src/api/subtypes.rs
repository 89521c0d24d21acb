//! Finds the named schemas that extend a base through `allOf`.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use indexmap::IndexMap;

use super::{Api, Place};

/// A named schema that extends another through `allOf`.
#[derive(Clone)]
pub(crate) struct Subtype {
    pub pointer: String,
    /// The value of the discriminator that means it, unless a mapping says otherwise.
    pub tag: String,
}

/// The direct subtypes of each base, by its pointer.
pub(super) type Families = HashMap<String, Vec<Arc<Subtype>>>;

impl Api {
    /// The schemas that extend the one at `base`, directly or not, unless they are over `most`.
    pub fn subtypes(&self, base: &str, most: usize) -> Option<Vec<Subtype>> {
        let families = self.families.get_or_init(|| families(&Place::root(&self.document)));
        let direct = |pointer: &str| families.get(pointer).into_iter().flatten();
        let mut found = IndexMap::<&str, &Subtype>::new();
        let (mut next, mut done) = (Some(base), 0);
        while let Some(pointer) = next {
            for subtype in direct(pointer).filter(|subtype| subtype.pointer != base) {
                found.insert(&subtype.pointer, subtype);
                if found.len() > most {
                    return None;
                }
            }
            next = found.get_index(done).map(|(pointer, _)| *pointer);
            done += 1;
        }
        Some(found.into_values().cloned().collect())
    }
}

fn families(root: &Place) -> Families {
    let sections = [root.get("components").and_then(|c| c.get("schemas")), root.get("definitions")];
    let mut families = Families::new();
    for (name, schema) in sections.iter().flatten().flat_map(Place::members) {
        let bases = schema.node.get("allOf").into_iter().flat_map(|parts| parts.items());
        let bases = bases.filter_map(|part| part.reference());
        let own = schema.text("x-discriminator-value").or(schema.text("x-ms-discriminator-value"));
        let subtype =
            Arc::new(Subtype { pointer: schema.pointer.clone(), tag: own.unwrap_or(name) });
        for base in bases.collect::<HashSet<_>>() {
            families.entry(base).or_default().push(subtype.clone());
        }
    }
    families
}
