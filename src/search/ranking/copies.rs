//! Finds the operations that a document lists under several path prefixes, as it may `/jobs` and
//! `/api/v1/jobs`.

use std::collections::HashMap;

use super::words;
use crate::catalog::ExtractedOperation;

/// An id and a summary that more operations share are boilerplate, not a sign of copies.
const MAX_COPIES: usize = 8;

/// For each operation that has copies, their positions and its own.
pub(super) struct Copies(HashMap<usize, Vec<usize>>);

impl Copies {
    pub fn new(operations: &[&ExtractedOperation]) -> Self {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for (position, it) in operations.iter().enumerate() {
            let summary = it.summary.as_deref().filter(|summary| !summary.trim().is_empty());
            if let (Some(id), Some(summary)) = (&it.operation_id, summary) {
                let kind = (&it.method, it.is_read_only(), it.is_deprecated());
                let key = (it.api_prefix(), id, summary, ending(&it.path), kind);
                groups.entry(key).or_default().push(position);
            }
        }
        let groups = groups.values().filter(|group| (2..=MAX_COPIES).contains(&group.len()));
        Self(groups.flat_map(|group| group.iter().map(|at| (*at, group.clone()))).collect())
    }

    pub fn of(&self, position: usize) -> &[usize] {
        self.0.get(&position).map_or(&[], Vec::as_slice)
    }
}

/// The path's last fixed segment, and how many follow it.
fn ending(path: &str) -> Option<(usize, &str)> {
    path.trim_end_matches('/').rsplit('/').enumerate().find(|(_, it)| !it.starts_with('{'))
}

/// Whether `query` has a word of the path of `copy` that the path of `other` lacks, such as `v2`.
pub(in crate::search) fn asks_for_prefix(
    query: &str,
    copy: &ExtractedOperation,
    other: &ExtractedOperation,
) -> bool {
    let has = |text: &str, word: &str| words::split(text).any(|it| it.eq_ignore_ascii_case(word));
    let mut asked = words::split(super::bounded(query));
    asked.any(|word| has(&copy.path, word) && !has(&other.path, word))
}
