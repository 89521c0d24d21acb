//! Scores operations against a query, and picks the best.
//!
//! BM25F says how much of the query an operation covers. Alone it cannot tell "list issues" from
//! "list the labels of an issue", so the score also counts how much of the operation the query
//! covers, and whether the two agree on the action, the thing acted on, and its number.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::english::Action;
use super::outline::Outline;
use super::postings::Postings;
use super::query::Query;
use super::vocabulary::Term;
use super::{Fit, Match};

// What each agreement adds, where covering the whole query is 1.
const NAME_COVERED: f32 = 0.1;
const TITLE_COVERED: f32 = 0.15;
const PATH_COVERED: f32 = 0.15;
const SAME_SUBJECT: f32 = 0.1;
const SAME_ACTION: f32 = 0.3;
const SAME_NUMBER: f32 = 0.12;
const TAKES_IDS: f32 = 0.06;
/// Of operations that match alike, the one with the shorter path is the more general.
const SHALLOW: f32 = 0.1;

/// A word of this weight or more is surely asked for.
const FULL_WEIGHT: f32 = 0.7;
/// Lets a current operation pass a deprecated one that matches somewhat better.
const DEPRECATED: f32 = 0.7;
/// A match with less of the query than this is more often wrong than right.
const THIN: f32 = 0.3;

/// The operations that share a term with the query, best first.
pub(super) fn best(
    query: &Query,
    postings: &Postings,
    outlines: &[Outline],
) -> impl Iterator<Item = Match> + use<> {
    let scorer = Scorer::new(query, postings);
    let covered = query_covered(query, postings, outlines.len());
    let candidates = covered.into_iter().zip(outlines).enumerate();
    // Scores are positive, so their bits are in the same order as they are.
    let mut scored: BinaryHeap<_> = candidates
        .filter(|(_, (covered, _))| *covered > 0.0)
        .map(|(position, (covered, outline))| {
            let score = covered + scorer.shape(outline) + scorer.wording(outline);
            let score = score * if outline.deprecated { DEPRECATED } else { 1.0 };
            (score.to_bits(), Reverse(position), covered < THIN)
        })
        .collect();
    std::iter::from_fn(move || scored.pop()).map(|(_, Reverse(position), is_thin)| Match {
        position,
        fit: if is_thin { Fit::Thin } else { Fit::Good },
    })
}

/// BM25F for each operation, as a share of the most that the query could score. A word counts once,
/// by its best term.
fn query_covered(query: &Query, postings: &Postings, operations: usize) -> Vec<f32> {
    let total: f32 = query.concepts.iter().map(|concept| concept.weight * concept.rarity).sum();
    let mut covered = vec![0.0; operations];
    let mut best = vec![0.0_f32; operations];
    for concept in &query.concepts {
        for &(term, likeness) in &concept.terms {
            // A rare synonym must not beat the word itself, nor a common one count as if it were
            // rare.
            let worth = likeness * postings.rarity(term).min(concept.rarity);
            for posting in postings.of(term) {
                let best = &mut best[posting.operation as usize];
                *best = best.max(worth * posting.strength);
            }
        }
        for (covered, best) in covered.iter_mut().zip(&mut best) {
            *covered += std::mem::take(best) * concept.weight / total;
        }
    }
    covered
}

struct Scorer<'a> {
    query: &'a Query,
    postings: &'a Postings,
    /// For each term of the API, how surely the query asks for it.
    asked: Vec<f32>,
}

impl<'a> Scorer<'a> {
    fn new(query: &'a Query, postings: &'a Postings) -> Self {
        let mut asked = vec![0.0_f32; postings.term_count()];
        for concept in &query.concepts {
            for &(term, likeness) in &concept.terms {
                if let Some(asked) = asked.get_mut(term.number()) {
                    *asked = asked.max(likeness * (concept.weight / FULL_WEIGHT).min(1.0));
                }
            }
        }
        Self { query, postings, asked }
    }

    /// The agreements that are quick to tell.
    fn shape(&self, outline: &Outline) -> f32 {
        SAME_ACTION * same_action(self.query.action, outline.action)
            + SAME_NUMBER * self.same_number(outline)
            + SHALLOW / (1.0 + outline.depth as f32).sqrt()
    }

    fn wording(&self, outline: &Outline) -> f32 {
        let title = if outline.title.is_empty() { &outline.name } else { &outline.title };
        PATH_COVERED * self.covered(&outline.path)
            + TITLE_COVERED * self.covered(title)
            + NAME_COVERED * self.covered(&outline.name)
            + SAME_SUBJECT * self.same_subject(outline)
            + TAKES_IDS * self.takes_ids(outline)
    }

    /// The share of the things that the query identifies for which the path has a placeholder.
    fn takes_ids(&self, outline: &Outline) -> f32 {
        let identified = self.query.concepts.iter().filter(|concept| concept.identified);
        let taken: f32 =
            identified.clone().map(|concept| concept.best_likeness(&outline.keyed)).sum();
        taken / identified.count().max(1) as f32
    }

    /// The share of `terms`, by rarity, that the query asks for.
    fn covered(&self, terms: &[Term]) -> f32 {
        let (mut asked, mut total) = (0.0, f32::EPSILON);
        for &term in terms {
            let rarity = self.postings.rarity(term);
            asked += rarity * self.asked.get(term.number()).unwrap_or(&0.0);
            total += rarity;
        }
        asked / total
    }

    fn same_subject(&self, outline: &Outline) -> f32 {
        let Some(subject) = self.query.subject.and_then(|at| self.query.concepts.get(at)) else {
            return 0.0;
        };
        let in_path = subject.best_likeness(&outline.object);
        let in_title = outline.subject.map_or(in_path, |term| subject.best_likeness(&[term]));
        in_path.max(in_title)
    }

    fn same_number(&self, outline: &Outline) -> f32 {
        match (self.query.many, outline.many) {
            // A new thing is posted to a collection, whatever the number.
            _ if outline.action == Action::Create => 0.5,
            (Some(asked), Some(offered)) => f32::from(asked == offered),
            _ => 0.5,
        }
    }
}

/// How well an operation's action serves the one asked for, from 0 to 1.
fn same_action(asked: Option<Action>, offered: Action) -> f32 {
    match (asked, offered) {
        // Nouns alone more likely want to see a thing than to change it.
        (None, Action::Read) => 0.4,
        (None, _) => 0.0,
        (Some(asked), _) if asked == offered => 1.0,
        (Some(Action::Read), _) | (_, Action::Read) => 0.0,
        // To close an issue is to update it, and to cancel a subscription may be to delete it.
        (Some(Action::Other), Action::Create | Action::Update) => 0.7,
        (Some(Action::Other), _) | (_, Action::Other) => 0.5,
        (Some(Action::Delete), _) | (_, Action::Delete) => 0.0,
        // One API adds a label where another updates the issue.
        _ => 0.3,
    }
}
