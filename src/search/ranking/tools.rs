//! Ranks saved tools. They are few and always listed, so they need no index.

use super::{bounded, query::Query, vocabulary};
use crate::catalog::ToolDefinition;

/// A tool with less of the query is not shown, since it would come before the operations.
const MIN_SHARE: f32 = 0.5;

/// The tools that have enough of `query` in their name and description, best first, and the words
/// of the query that none has.
pub(in crate::search) fn rank_tools<'a>(
    tools: &[&'a ToolDefinition],
    query: &str,
) -> (Vec<&'a ToolDefinition>, Vec<String>) {
    let mut vocabulary = vocabulary::Builder::default();
    let mut terms_of = |tool: &&ToolDefinition| -> Vec<_> {
        let text = format!("{} {}", tool.name, tool.description);
        vocabulary.read(&text).filter_map(|word| word.term).collect()
    };
    let terms: Vec<_> = tools.iter().map(&mut terms_of).collect();
    let Query { concepts, unknown_words, .. } = Query::new(bounded(query), &vocabulary.finish());
    let most = concepts.iter().map(|concept| concept.weight).sum::<f32>().max(f32::EPSILON);
    let share = |own: &Vec<_>| {
        let found = concepts.iter().map(|concept| {
            let held = concept.terms.iter().filter(|(term, _)| own.contains(term));
            concept.weight * held.map(|(_, likeness)| *likeness).fold(0.0, f32::max)
        });
        found.sum::<f32>() / most
    };
    let score = |(tool, own): (&&'a ToolDefinition, _)| {
        (*tool, if tool.name == query.trim() { f32::INFINITY } else { share(own) })
    };
    let mut scored: Vec<_> = tools.iter().zip(&terms).map(score).collect();
    scored.retain(|(_, share)| *share >= MIN_SHARE);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    (scored.into_iter().map(|(tool, _)| tool).collect(), unknown_words)
}
