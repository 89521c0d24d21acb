//! Which named schemas extend which, since a base does not say so itself.

use std::collections::HashMap;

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
pub(super) type Families = HashMap<String, Vec<Subtype>>;

impl Api {
    /// The schemas that extend the one at `base`, directly or not.
    pub fn subtypes(&self, base: &str) -> Vec<Subtype> {
        let families = self.families.get_or_init(|| families(&Place::root(&self.document)));
        let direct = |pointer: &str| families.get(pointer).into_iter().flatten();
        let mut found: IndexMap<&str, &Subtype> =
            direct(base).map(|s| (s.pointer.as_str(), s)).collect();
        let mut done = 0;
        while let Some((&pointer, _)) = found.get_index(done) {
            found.extend(direct(pointer).map(|subtype| (subtype.pointer.as_str(), subtype)));
            done += 1;
        }
        found.into_values().filter(|subtype| subtype.pointer != base).cloned().collect()
    }
}

fn families(root: &Place) -> Families {
    let sections = [root.get("components").and_then(|c| c.get("schemas")), root.get("definitions")];
    let mut families = Families::new();
    for (name, schema) in sections.iter().flatten().flat_map(Place::members) {
        let bases = schema.list("allOf").into_iter().filter_map(|part| part.node.reference());
        for base in bases {
            let own =
                schema.text("x-discriminator-value").or(schema.text("x-ms-discriminator-value"));
            let subtype =
                Subtype { pointer: schema.pointer.clone(), tag: own.unwrap_or(name.clone()) };
            families.entry(base).or_default().push(subtype);
        }
    }
    families
}
