//! Gives each operation a name of its own, and keeps it with its method and path across reloads.
//!
//! A client, or a model's memory, holds names from before a reload. Operations that share an id are
//! numbered in the document's order, so a new one could take the name of an old one.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use super::{
    Catalog, Exposure, ExtractedOperation, McpType,
    lock::Target,
    names::{MAX_LENGTH, cut, deduplicate, deduplicate_among, full_name},
};

pub(super) fn assign(all: &mut [ExtractedOperation], exposure: &Exposure) {
    let limit = exposure.max_name_length.unwrap_or(MAX_LENGTH);
    assign_in_order(all, limit);
    if exposure.lock.is_some() {
        keep(all, limit, |operation| Some(operation.locked()?.name.clone()));
    }
    if !exposure.kept_names.is_empty() {
        keep(all, limit, |it| exposure.kept_names.get(&it.target()).cloned());
    }
}

/// Gives operations the names that they are known by. Another that has one of these gets a number.
fn keep(
    all: &mut [ExtractedOperation],
    limit: usize,
    known_as: impl Fn(&ExtractedOperation) -> Option<String>,
) {
    let (mut kept, mut others) = (Vec::new(), Vec::new());
    for operation in all {
        match known_as(operation) {
            Some(name) => {
                operation.name = cut(name, limit);
                kept.push(&mut operation.name);
            }
            None => others.push(&mut operation.name),
        }
    }
    kept.append(&mut others);
    deduplicate_among(HashSet::new(), kept, limit);
}

fn assign_in_order(all: &mut [ExtractedOperation], limit: usize) {
    deduplicate(all.iter_mut().map(|operation| &mut operation.name).collect());
    if all.iter().all(|operation| better_name(operation, limit).is_none()) {
        return;
    }
    // Every name so far stays taken, so that none comes to mean another operation.
    let taken = all.iter().map(|operation| operation.name.clone()).collect();
    let renamed = all.iter_mut().filter_map(|operation| {
        operation.name = better_name(operation, limit)?;
        Some(&mut operation.name)
    });
    deduplicate_among(taken, renamed.collect(), limit);
}

fn better_name(operation: &ExtractedOperation, limit: usize) -> Option<String> {
    let ExtractedOperation { name, operation_id, method, path, is_renamed, .. } = operation;
    let id = operation_id.as_deref();
    let has_letter = |id: &&str| id.contains(|c: char| c.is_ascii_alphabetic());
    let is_number =
        id.is_some_and(|id| !has_letter(&id) && id.contains(|c: char| c.is_ascii_digit()));
    let may_grow = limit > MAX_LENGTH && name.len() == MAX_LENGTH;
    let wanted = match (is_number || may_grow) && !is_renamed {
        true => Cow::from(full_name(operation.api_prefix(), id.filter(has_letter), method, path)),
        false => Cow::from(name),
    };
    (wanted != **name || name.len() > limit).then(|| cut(wanted.into_owned(), limit))
}

/// The names that the earlier catalogs of one API have given out.
#[derive(Clone, Default)]
pub(crate) struct NameHistory {
    targets: HashMap<String, Target>,
    /// By what each name was made from: the target, and its id or the name that an edit gave it.
    names: HashMap<(Target, Option<String>), String>,
}

fn origin(operation: &ExtractedOperation) -> (Target, Option<String>) {
    let edited = operation.is_renamed.then(|| operation.name.clone());
    (operation.target(), edited.or_else(|| operation.operation_id.clone()))
}

/// The operations whose names are in use. A setting may name one that it leaves out.
fn known(catalog: &Catalog) -> impl Iterator<Item = &ExtractedOperation> {
    let are_all_known = catalog.shared.exposure.selects_by_name();
    let is_callable = |it: &ExtractedOperation| it.mcp_type != McpType::Skip || it.is_internal();
    catalog.all().filter(move |it| are_all_known || is_callable(it))
}

impl NameHistory {
    pub fn record(&mut self, catalog: &Catalog) {
        self.targets.extend(known(catalog).map(|it| (it.name.clone(), it.target())));
        self.names.extend(known(catalog).map(|it| (origin(it), it.name.clone())));
    }

    /// `catalog` with names that mean what they have always meant. `None` if it has those already.
    pub fn reconcile(&mut self, catalog: &Catalog) -> Option<Catalog> {
        let limit = catalog.shared.exposure.max_name_length.unwrap_or(MAX_LENGTH);
        let names = self.names_for(catalog, limit);
        if names.iter().eq(known(catalog).map(|operation| &operation.name)) {
            return None;
        }
        let mut kept = HashMap::new();
        for (operation, name) in known(catalog).zip(names) {
            let ExtractedOperation { method, path, name: wanted, .. } = operation;
            if self.names.insert(origin(operation), name.clone()).is_none() && name != *wanted {
                let text = format!("`{wanted}` has meant another operation, so {method} {path}");
                tracing::warn!("{} is `{name}` until a restart", crate::spec::printable(&text));
            }
            kept.insert(operation.target(), name);
        }
        Some(catalog.with_exposure(|exposure| exposure.kept_names = kept.into()))
    }

    /// For each known operation: the name that it had, or else its own, or else a numbered one.
    fn names_for(&self, catalog: &Catalog, limit: usize) -> Vec<String> {
        let (mut names, mut is_settled, mut given) = (Vec::new(), Vec::new(), HashSet::new());
        for operation in known(catalog) {
            let had = self.names.get(&origin(operation)).filter(|name| name.len() <= limit);
            let name = had.unwrap_or(&operation.name);
            let is_free = self.targets.get(name).is_none_or(|known| *known == operation.target());
            is_settled.push(is_free && given.insert(name));
            names.push(name.clone());
        }
        let unsettled = names.iter_mut().zip(is_settled).filter(|(_, is_settled)| !is_settled);
        let taken = self.targets.keys().chain(known(catalog).map(|it| &it.name)).cloned().collect();
        deduplicate_among(taken, unsettled.map(|(name, _)| name).collect(), limit);
        names
    }
}
