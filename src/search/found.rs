//! Turns a ranking into operations: those of one group, with equivalent ones merged.

use std::{collections::HashSet, mem};

use super::ranking::{Fit, Index, Match, are_equivalent, asks_for_prefix};
use crate::{OpenApiHandler, catalog::ExtractedOperation};

/// How far to look for an equivalent operation on the same path.
const MAX_NEIGHBOURS: usize = 8;

pub(super) struct Found<'a> {
    pub operation: &'a ExtractedOperation,
    /// The operations that do the same by another method, or under another path prefix.
    pub twins: Vec<&'a ExtractedOperation>,
    pub fit: Fit,
}

/// The matches of `query`, best first, or without one all operations in order. `group` limits them
/// to these sorted positions.
pub(super) fn all<'a>(
    handler: &'a OpenApiHandler,
    query: Option<&str>,
    group: Option<Vec<usize>>,
) -> impl Iterator<Item = Found<'a>> {
    let operations: Vec<_> = handler.operations().collect();
    let cached = handler.cached();
    let index = || cached.get_or_init(|| Index::new(&operations));
    let ranked = query.map(|query| index().search(query, &operations)).into_iter().flatten();
    let asked = query.map(str::to_owned);
    let unranked = (0..if query.is_none() { operations.len() } else { 0 })
        .map(|position| Match { position, fit: Fit::Good });
    let mut seen = HashSet::new();
    ranked.chain(unranked).filter_map(move |Match { position, fit }| {
        let is_kept = |at| group.as_ref().is_none_or(|group| group.binary_search(&at).is_ok());
        // Gives each operation of the group once.
        let mut claim = |at| operations.get(at).copied().filter(|_| is_kept(at) && seen.insert(at));
        let matched = claim(position)?;
        // The operations of a path are next to each other.
        let near = position.saturating_sub(MAX_NEIGHBOURS)..position + MAX_NEIGHBOURS;
        let is_twin =
            |at: &usize| operations.get(*at).is_some_and(|it| are_equivalent(matched, it));
        let mut twins: Vec<_> = near.filter(is_twin).filter_map(&mut claim).collect();
        // A read needs no approval, so it stands for the others.
        let read = twins.iter_mut().find(|twin| twin.is_read_only() && fit != Fit::Exact);
        let mut operation = read.map_or(matched, |read| mem::replace(read, matched));
        if let Some((index, query)) = cached.get().zip(asked.as_ref())
            && matched.method == operation.method
        {
            for mut copy in index.copies(position).iter().copied().filter_map(claim) {
                let is_shorter = copy.name().len() < operation.name().len();
                if is_shorter && fit != Fit::Exact && !asks_for_prefix(query, operation, copy) {
                    mem::swap(&mut operation, &mut copy);
                }
                twins.push(copy);
            }
        }
        Some(Found { operation, twins, fit })
    })
}

/// The words of `query` that no operation has.
pub(super) fn unknown_words(handler: &OpenApiHandler, query: &str) -> Vec<String> {
    let build = || Index::new(&handler.operations().collect::<Vec<_>>());
    handler.cached().get_or_init(build).unknown_words(query)
}

/// The next `count`, with the deprecated ones last unless the query names them.
pub(super) fn take<'a>(found: impl Iterator<Item = Found<'a>>, count: usize) -> Vec<Found<'a>> {
    let mut taken: Vec<_> = found.take(count).collect();
    taken.sort_by_key(|found| found.operation.is_deprecated() && found.fit != Fit::Exact);
    taken
}
