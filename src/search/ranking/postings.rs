//! The inverted index, scored by BM25F (Robertson, Zaragoza and Taylor, 2004).

use super::{
    query::Concept,
    vocabulary::{self, Term},
    words,
};
use crate::{base::text::leading, catalog::ExtractedOperation};

/// Descriptions go on to permissions, limits and examples, which match everything.
const MAX_TEXT_BYTES: usize = 600;

// What one use of a word counts in each field.
const NAME: f32 = 2.0;
const TITLE: f32 = 3.0;
const PATH: f32 = 2.0;
const TAGS: f32 = 1.0;
const DESCRIPTION: f32 = 0.7;
const PARAMETERS: f32 = 0.6;
const FIELDS: usize = 6;

/// BM25's `k1`: the weighted count at which a term has half of its full strength.
const SATURATION: f32 = 1.5;
/// BM25's `b`: how much a long field dilutes its words.
const DILUTION: f32 = 0.6;
/// Keeps a word that is used once from outweighing the rest of a query.
const RARITY_DAMPING: f32 = 4.0;
/// What a word is worth that every operation uses.
const RARITY_FLOOR: f32 = 1.2;

#[derive(Default)]
pub(super) struct Builder {
    /// The terms of every field of every operation, end to end.
    terms: Vec<Term>,
    lengths: Vec<[usize; FIELDS]>,
}

impl Builder {
    pub fn add(
        &mut self,
        operation: &ExtractedOperation,
        title: &str,
        inputs: &[String],
        vocabulary: &mut vocabulary::Builder,
    ) {
        let mut field = |texts: &mut dyn Iterator<Item = &str>| {
            let before = self.terms.len();
            for text in texts {
                let words = vocabulary.read(leading(text, MAX_TEXT_BYTES));
                self.terms.extend(words.filter_map(|word| word.term));
            }
            self.terms.len() - before
        };
        let description = operation.description.as_deref().unwrap_or_default();
        let lengths = [
            field(&mut [operation.name()].into_iter()),
            field(&mut [title].into_iter()),
            field(&mut words::without(&operation.path, "{", '}')),
            field(&mut operation.tags().iter().map(String::as_str)),
            field(&mut words::prose(leading(description, MAX_TEXT_BYTES))),
            field(&mut inputs.iter().map(String::as_str)),
        ];
        self.lengths.push(lengths);
    }

    pub fn finish(self) -> Postings {
        let weights = [NAME, TITLE, PATH, TAGS, DESCRIPTION, PARAMETERS];
        let averages: [f32; FIELDS] = std::array::from_fn(|field| {
            let lengths =
                self.lengths.iter().map(|lengths| lengths[field]).filter(|&length| length > 0);
            lengths.clone().sum::<usize>() as f32 / lengths.count().max(1) as f32
        });
        let term_count = self.terms.iter().max().map_or(0, |last| last.number() + 1);
        let mut lists = vec![Vec::<Posting>::new(); term_count];
        let mut terms = self.terms.iter();
        for (operation, lengths) in (0..).zip(&self.lengths) {
            for ((&length, weight), average) in lengths.iter().zip(weights).zip(averages) {
                let count = weight / (1.0 - DILUTION + DILUTION * length as f32 / average);
                for term in terms.by_ref().take(length) {
                    let list = &mut lists[term.number()];
                    match list.last_mut() {
                        Some(last) if last.operation == operation => last.strength += count,
                        _ => list.push(Posting { operation, strength: count }),
                    }
                }
            }
        }
        for posting in lists.iter_mut().flatten() {
            posting.strength /= posting.strength + SATURATION;
        }
        let operations = self.lengths.len();
        let uses = |list: &Vec<Posting>| list.iter().map(|posting| posting.strength).sum();
        let rarities = lists.iter().map(|list| rarity(uses(list), operations)).collect();
        let lists = lists.into_iter().map(Vec::into_boxed_slice).collect();
        Postings { lists, rarities, operations }
    }
}

/// Inverse document frequency, where a passing mention counts as a part of a use.
fn rarity(uses: f32, operations: usize) -> f32 {
    ((operations as f32 + 1.0) / (uses + RARITY_DAMPING)).ln().max(0.0) + RARITY_FLOOR
}

#[derive(Clone, Copy)]
struct Posting {
    operation: u32,
    /// From 0 to 1.
    strength: f32,
}

pub(super) struct Postings {
    lists: Vec<Box<[Posting]>>,
    rarities: Vec<f32>,
    operations: usize,
}

impl Postings {
    /// How well each term tells operations apart, by the term's number.
    pub fn rarities(&self) -> &[f32] {
        &self.rarities
    }

    /// Each operation's score, as a share of the most that these words could score.
    ///
    /// A word counts once, by its best term, and is as rare as all its terms together. So a rare
    /// synonym cannot beat the word itself.
    pub fn bm25f(&self, concepts: &[Concept]) -> Vec<f32> {
        let mut scores = vec![0.0; self.operations];
        let mut strengths = vec![0.0_f32; self.operations];
        let mut most = f32::EPSILON;
        for concept in concepts {
            for &(term, likeness) in &concept.terms {
                for posting in self.lists.get(term.number()).into_iter().flatten() {
                    let strength = &mut strengths[posting.operation as usize];
                    *strength = strength.max(likeness * posting.strength);
                }
            }
            let worth = concept.weight * rarity(strengths.iter().sum(), self.operations);
            most += worth;
            for (score, strength) in scores.iter_mut().zip(&mut strengths) {
                *score += worth * std::mem::take(strength);
            }
        }
        scores.into_iter().map(|score| score / most).collect()
    }
}
