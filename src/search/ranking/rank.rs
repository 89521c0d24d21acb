//! Scores operations against a query, and orders them.
//!
//! BM25F says how much of the query an operation covers. Alone it cannot tell "list issues" from
//! "list the labels of an issue", so the score also counts how much of the operation the query
//! covers, and whether the two agree on the action and on one or many.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::english::Action;
use super::outline::Outline;
use super::postings::Postings;
use super::query::Query;
use super::vocabulary::Term;
use super::{Fit, Match};

// What each agreement adds, where the best BM25F is 1.
const SAME_ACTION: f32 = 0.4;
const SAME_NUMBER: f32 = 0.15;
const NAME_COVERED: f32 = 0.2;
const PATH_COVERED: f32 = 0.2;
/// The query is the name but for its verb, as "list db instances" is `DescribeDBInstances`.
const WHOLE_NAME: f32 = 0.25;

/// How many of the best matches feed their path terms back, and the weight of that feedback.
const FEEDBACK_MATCHES: usize = 5;
const FEEDBACK: f32 = 0.25;
/// An operation that matches nothing itself needs this share of the feedback.
const MIN_FEEDBACK: f32 = 0.2;

/// Lets a current operation pass a deprecated one that matches somewhat better.
const DEPRECATED: f32 = 0.7;
/// A match with less than this share of the BM25F that the query could score is a guess.
const WEAK_SHARE: f32 = 0.23;

/// The operations that match the query, or are on a path like those that do, best first.
pub(super) fn best(
    query: &Query,
    postings: &Postings,
    outlines: &[Outline],
) -> impl Iterator<Item = Match> + use<> {
    let mut shares = postings.bm25f(&query.concepts);
    add_feedback(&mut shares, postings, outlines);
    let highest = shares.iter().copied().fold(0.0, f32::max);
    let asked = query.concepts.iter().flat_map(|concept| concept.terms.iter().copied());
    let asked = TermWeights::new(asked, f32::max, postings);
    let specific_words = query.concepts.iter().filter(|concept| concept.weight >= 1.0).count();
    let matching = shares.iter().zip(outlines).enumerate().filter(|(_, (share, _))| **share > 0.0);
    let scored = matching.map(|(position, (share, outline))| {
        let name = asked.share_of(&outline.name);
        let score = share / highest
            + WHOLE_NAME * f32::from(name > 0.9 && outline.name.len() >= specific_words)
            + SAME_ACTION * same_action(query.action, outline.action)
            + SAME_NUMBER * same_number(query.many, outline)
            + NAME_COVERED * name
            + PATH_COVERED * asked.share_of(&outline.path);
        let score = if outline.deprecated { score * DEPRECATED } else { score };
        // Scores are positive, so their bits are in the same order as they are.
        (score.to_bits(), Reverse(position), *share < WEAK_SHARE)
    });
    let mut heap: BinaryHeap<_> = scored.collect();
    std::iter::from_fn(move || heap.pop()).map(|(_, Reverse(position), is_weak)| Match {
        position,
        fit: if is_weak { Fit::Weak } else { Fit::Good },
    })
}

/// Pseudo-relevance feedback. A query often describes a thing by a word that only one of its
/// operations uses, and the path of that one leads to the others.
fn add_feedback(shares: &mut [f32], postings: &Postings, outlines: &[Outline]) {
    let mut best: BinaryHeap<_> =
        shares.iter().map(|it| it.to_bits()).zip((0..outlines.len()).map(Reverse)).collect();
    let top = std::iter::from_fn(|| best.pop()).take(FEEDBACK_MATCHES);
    let top: Vec<_> =
        top.map(|(bits, Reverse(at))| (f32::from_bits(bits), &outlines[at])).collect();
    let least = MIN_FEEDBACK * top.iter().map(|(share, _)| share).sum::<f32>();
    let fed_back = top
        .iter()
        .flat_map(|&(share, outline)| outline.path.iter().map(move |&term| (term, share)));
    let fed_back = TermWeights::new(fed_back, |a, b| a + b, postings);
    for (share, outline) in shares.iter_mut().zip(outlines) {
        let feedback = fed_back.share_of(&outline.path);
        if *share > 0.0 || feedback > least {
            *share += FEEDBACK * feedback / FEEDBACK_MATCHES as f32;
        }
    }
}

/// For each term of the API, its inverse document frequency and its weight in the query.
struct TermWeights(Vec<(f32, f32)>);

impl TermWeights {
    /// `join` adds up a term that is asked for twice.
    fn new(
        asked: impl Iterator<Item = (Term, f32)>,
        join: fn(f32, f32) -> f32,
        postings: &Postings,
    ) -> Self {
        let mut terms: Vec<_> = postings.rarities().iter().map(|&rarity| (rarity, 0.0)).collect();
        for (term, weight) in asked {
            if let Some((_, sum)) = terms.get_mut(term.number()) {
                *sum = join(*sum, weight);
            }
        }
        Self(terms)
    }

    /// The share of `terms`, by rarity, that is asked for.
    fn share_of(&self, terms: &[Term]) -> f32 {
        let (mut asked, mut total) = (0.0, f32::EPSILON);
        for (rarity, weight) in terms.iter().filter_map(|term| self.0.get(term.number())) {
            asked += rarity * weight;
            total += rarity;
        }
        asked / total
    }
}

fn same_number(asked: Option<bool>, outline: &Outline) -> f32 {
    // A new thing is posted to a collection, whatever the number.
    let offered = outline.many.filter(|_| outline.action != Action::Create);
    asked.zip(offered).map_or(0.5, |(asked, offered)| f32::from(asked == offered))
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
