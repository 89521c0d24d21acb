//! Chooses the scopes that a login asks for.
//!
//! Any one of an operation's alternatives is enough, and a document does not say which is the
//! narrowest. This guesses it from the other operations that each one opens.

use std::{cmp::Reverse, collections::HashMap};

use indexmap::IndexSet;

use crate::{api::SecurityRequirement, catalog::Catalog};

/// Documents write this for an operation that needs no scope.
const NO_SCOPE: &str = "none";

/// The facts about an operation that choosing scopes needs.
struct ScopeUse<'a> {
    security: &'a [SecurityRequirement],
    is_read: bool,
    is_exposed: bool,
}

/// How many operations one set of scopes allows.
#[derive(Default, Clone, Copy)]
struct Reach {
    /// Reads, exposed or not, and exposed writes. A scope that opens few often shows only a part of
    /// the data, even there.
    harmless: i64,
    hidden_writes: i64,
}

impl<'a> ScopeUse<'a> {
    fn alternatives(&self, scheme: &str) -> IndexSet<&'a [String]> {
        let named = self.security.iter().flat_map(|way| &way.schemes);
        named.filter(|(name, _)| name == scheme).map(|(_, scopes)| scopes.as_slice()).collect()
    }
}

/// The scopes of one alternative of each exposed operation.
pub(super) fn for_login(scheme: &str, catalog: &Catalog) -> Vec<String> {
    let exposed = catalog.exposed.iter().map(|operation| (operation, true));
    let all = exposed.chain(catalog.skipped.iter().map(|it| (it, it.is_internal())));
    let uses = all.map(|(operation, is_exposed)| ScopeUse {
        security: operation.security(),
        is_read: operation.is_read_only(),
        is_exposed,
    });
    let operations: Vec<_> = uses.collect();
    let mut reach: HashMap<_, Reach> = HashMap::new();
    for operation in &operations {
        for scopes in operation.alternatives(scheme) {
            let reach = reach.entry(scopes).or_default();
            if operation.is_read || operation.is_exposed {
                reach.harmless += 1;
            } else {
                reach.hidden_writes += 1;
            }
        }
    }
    let best = |operation: &ScopeUse<'_>| {
        let rank = |scopes: &&[String]| {
            let Reach { harmless, hidden_writes } = reach.get(scopes).copied().unwrap_or_default();
            let says_read = scopes.iter().all(|it| it.to_ascii_lowercase().contains("read"));
            let worth = if operation.is_read { harmless - hidden_writes } else { harmless };
            (Reverse(worth), hidden_writes, says_read != operation.is_read)
        };
        operation.alternatives(scheme).into_iter().min_by_key(rank).map(<[String]>::to_vec)
    };
    let chosen = operations.iter().filter(|it| it.is_exposed).filter_map(best).flatten();
    chosen.filter(|scope| scope != NO_SCOPE).collect::<IndexSet<_>>().into_iter().collect()
}
