//! Compares a lock with what the documents and the settings give now.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    sync::Arc,
};

use serde::Serialize;

use super::{
    BODY, Catalog, ExtractedOperation, Lock,
    lock::{Entries, Entry, Target},
    required::{objects, required_members},
};
use crate::{schema::Direction, spec::printable};

/// One difference from a [`Lock`]. Its `Display` is a sentence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LockChange {
    /// The operation's name.
    pub operation: String,
    /// What happened to it, such as ``needs a new input, `title` ``.
    pub change: String,
    /// Whether it is gone or internal, has a worse effect, lost an input or needs a new one.
    pub is_breaking: bool,
}

impl fmt::Display for LockChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.operation, self.change)
    }
}

impl Entry {
    fn changed(&self, is_breaking: bool, change: &str) -> LockChange {
        LockChange { operation: self.name.clone(), change: printable(change), is_breaking }
    }

    fn changes_to(&self, now: &Self) -> Vec<LockChange> {
        let mut changes = Vec::new();
        if now.effect != self.effect {
            let text = format!("has the effect {}, and had {}", now.effect, self.effect);
            changes.push(self.changed(now.effect > self.effect, &text));
        }
        if now.is_internal != self.is_internal {
            let text = if now.is_internal { "is now internal" } else { "is no longer internal" };
            changes.push(self.changed(now.is_internal, text));
        }
        let lost = self.inputs.keys().filter(|name| !now.inputs.contains_key(*name));
        changes.extend(lost.map(|name| self.changed(true, &format!("lost its input `{name}`"))));
        for (name, is_required) in &now.inputs {
            // A call that gave no body before is still good.
            let is_in_new_option = name.starts_with("body.")
                && !self.inputs.contains_key("body")
                && now.inputs.get("body") == Some(&false);
            let (is_breaking, text) = match (self.inputs.get(name), is_required) {
                _ if is_in_new_option => continue,
                (None, true) => (true, "needs a new input,"),
                (Some(false), true) => (true, "now needs its input"),
                (None, false) => (false, "has a new optional input,"),
                (Some(true), false) => (false, "no longer needs its input"),
                (Some(true), true) | (Some(false), false) => continue,
            };
            changes.push(self.changed(is_breaking, &format!("{text} `{name}`")));
        }
        for (place, known) in &self.objects {
            let new =
                now.objects.get(place).into_iter().flatten().filter(|name| !known.contains(*name));
            let new = new.map(|name| format!("{place}.{name}"));
            for name in new.filter(|name| !now.inputs.contains_key(name)) {
                changes.push(self.changed(true, &format!("needs a new input, `{name}`")));
            }
        }
        changes
    }
}

impl Lock {
    /// The lock of what these catalogs would expose if their own locks left nothing out.
    pub(crate) fn of<'a>(catalogs: impl Iterator<Item = &'a Catalog>) -> Self {
        let section = |it: &Catalog| (it.shared.exposure.prefix.clone(), entries(it));
        Self { apis: Arc::new(catalogs.map(section).collect()), gives_names_only: false }
    }

    /// How these catalogs differ from it, the breaking changes first.
    pub(crate) fn changes(&self, catalogs: &[&Catalog]) -> Vec<LockChange> {
        let (mut changes, none) = (Vec::new(), Entries::new());
        for catalog in catalogs {
            let locked = self.apis.get(&catalog.shared.exposure.prefix).unwrap_or(&none);
            changes.extend(compare(locked, catalog));
        }
        for (prefix, entries) in self.apis.iter() {
            if catalogs.iter().all(|it| it.shared.exposure.prefix != *prefix) {
                changes.extend(entries.values().map(|it| it.changed(true, "is gone with its API")));
            }
        }
        changes.sort_by(|a, b| (b.is_breaking, &a.operation).cmp(&(a.is_breaking, &b.operation)));
        changes
    }
}

fn compare(locked: &Entries, catalog: &Catalog) -> Vec<LockChange> {
    let current = entries(catalog);
    let mut changes = missing(locked, catalog, |target| current.contains_key(target));
    let kept = locked.iter().filter_map(|(target, entry)| Some((entry, current.get(target)?)));
    changes.extend(kept.flat_map(|(entry, now)| entry.changes_to(now)));
    let new = current.iter().filter(|(target, _)| !locked.contains_key(*target));
    changes.extend(
        new.map(|((method, path), it)| it.changed(false, &format!("is new: {method} {path}"))),
    );
    changes
}

/// Why each entry is missing, unless it `is_kept` or only `read-only` hides it.
fn missing(
    locked: &Entries,
    catalog: &Catalog,
    is_kept: impl Fn(&Target) -> bool,
) -> Vec<LockChange> {
    let documented: HashMap<_, _> = catalog.all().map(|it| (it.target(), it.effect())).collect();
    let explain = |(target @ (method, path), entry): (&Target, &Entry)| {
        let why = match documented.get(target) {
            None => "is gone",
            Some(_) if !catalog.shared.exposure.filter.allows(entry.effect) => return None,
            Some(effect) if *effect > entry.effect => "has a worse effect",
            Some(_) => "is now left out by the settings",
        };
        Some(entry.changed(true, &format!("{why}: {method} {path}")))
    };
    locked.iter().filter(|(target, _)| !is_kept(target)).filter_map(explain).collect()
}

pub(super) fn uncallable(catalog: &Catalog) -> Vec<LockChange> {
    let Some(locked) = catalog.shared.exposure.locked() else { return Vec::new() };
    let callable: HashSet<_> = catalog.callable().map(ExtractedOperation::target).collect();
    missing(locked, catalog, |target| callable.contains(target))
}

fn entries(catalog: &Catalog) -> Entries {
    let exposure = &catalog.shared.exposure;
    let unlocked = exposure.limiting_lock().map(|lock| {
        catalog.with_exposure(|exposure| exposure.lock = Some(lock.clone().for_names_only()))
    });
    let entry = |it: &ExtractedOperation| {
        let (name, is_internal) = (it.name.clone(), it.is_internal());
        let body = it.signature().body.as_ref();
        let objects = body.map(|body| objects(it.schemas(), body.schema, BODY)).unwrap_or_default();
        (it.target(), Entry { name, effect: it.effect(), is_internal, inputs: inputs(it), objects })
    };
    // One lock serves with and without `read-only`, so an update keeps what that hides.
    let hidden = catalog.all().filter_map(|it| {
        let locked = it.locked().filter(|it| !exposure.filter.allows(it.effect))?;
        Some((it.target(), locked.clone()))
    });
    let mut entries: Entries = hidden.collect();
    entries.extend(unlocked.as_ref().unwrap_or(catalog).callable().map(entry));
    entries
}

fn inputs(operation: &ExtractedOperation) -> BTreeMap<String, bool> {
    let (signature, schemas) = (operation.signature(), operation.schemas());
    let mut inputs: BTreeMap<_, _> =
        signature.given().map(|it| (it.name.clone(), it.is_asked_for())).collect();
    let Some(body) = &signature.body else { return inputs };
    inputs.insert(BODY.to_owned(), body.required);
    let schema = schemas.merged(body.schema);
    let branches = schema.branches().map(|id| schemas.merged(id));
    let declared = branches.chain([schema]).flat_map(|it| it.properties.keys());
    for name in declared.chain(&schema.required) {
        let field = schemas.property(body.schema, name);
        if field.is_none_or(|id| !schemas.merged(id).is_hidden(Direction::Input)) {
            inputs.entry(format!("{BODY}.{name}")).or_insert(false);
        }
    }
    for name in required_members(schemas, body.schema) {
        inputs.entry(format!("{BODY}.{name}")).and_modify(|is_required| *is_required = true);
    }
    inputs
}
