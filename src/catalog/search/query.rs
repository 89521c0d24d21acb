//! Maps each word of a query to the API's terms that it may stand for, with a weight.

use super::english::{self, Action, Role, Verb};
use super::postings::Postings;
use super::sentence::{Part, Sentence, Word};
use super::synonyms::{self, Likeness};
use super::vocabulary::{Term, Vocabulary};

// How well a term stands for a word that it is not.
const SAME: f32 = 0.95;
const RELATIVE: f32 = 0.85;
const NEAR: f32 = 0.55;
const LOOKALIKE: f32 = 0.5;

// How much a word matters, by its part in the request. The object is 1.
const PLAIN_VERB: f32 = 0.25;
const TELLING_VERB: f32 = 1.0;
const PLACE: f32 = 0.6;
const DETAIL: f32 = 0.55;
const VALUE: f32 = 0.15;
const PROPER: f32 = 0.7;
const HOLLOW: f32 = 0.3;
const OWN: f32 = 0.5;

/// Each word that the API does not use costs a pass over its vocabulary.
const MAX_UNKNOWN_WORDS: usize = 6;
const MAX_LOOKALIKES: usize = 16;

/// One word of the query.
pub(super) struct Concept {
    /// The terms that may stand for it, each with how well, from 0 to 1.
    pub terms: Vec<(Term, f32)>,
    /// From 0 to 1, by its part in the request.
    pub weight: f32,
    pub rarity: f32,
    /// Whether the query says which one, as in "issue 17".
    pub identified: bool,
}

impl Concept {
    /// How well the best of `terms` stands for this word.
    pub fn best_likeness(&self, terms: &[Term]) -> f32 {
        self.terms
            .iter()
            .filter(|(own, _)| terms.contains(own))
            .map(|&(_, likeness)| likeness)
            .fold(0.0, f32::max)
    }
}

pub(super) struct Query {
    pub concepts: Vec<Concept>,
    pub action: Option<Action>,
    /// The concept that the request is about.
    pub subject: Option<usize>,
    /// Whether it asks for a collection, if that can be told.
    pub many: Option<bool>,
}

impl Query {
    pub fn new(text: &str, vocabulary: &Vocabulary, postings: &Postings) -> Self {
        let Sentence { mut words, verb } =
            Sentence::new(text, |word| vocabulary.term(word).is_some());
        let mut meanings: Vec<_> = words.iter().map(|word| meanings(word, vocabulary)).collect();
        add_phrases(&words, &mut meanings, vocabulary);
        // A word that means nothing to the API is most likely a value: "the user alice".
        for at in 1..words.len() {
            let is_name = words[at].is_noun() && meanings[at].is_empty() && !words[at - 1].plural;
            words[at - 1].identified |= is_name;
        }
        add_guesses(&words, &mut meanings, vocabulary);

        let subject_at = subject(&words, &meanings);
        let lists = words.iter().any(|word| word.part == Part::Verb && word.text == "list");
        let many = if lists { Some(true) } else { subject_at.map(|at| words[at].plural) };

        let mut query = Self {
            concepts: Vec::new(),
            action: verb.map(|verb| verb.action),
            subject: None,
            many,
        };
        for (at, (word, terms)) in words.iter().zip(meanings).enumerate() {
            let Some(&(best, _)) = terms.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                continue;
            };
            let (weight, rarity) = (weight(word, verb), postings.rarity(best));
            let position =
                query.add(Concept { terms, weight, rarity, identified: word.identified });
            if Some(at) == subject_at {
                query.subject = Some(position);
            }
        }
        query
    }

    /// Gives the concept's position. A word that is said twice counts once.
    fn add(&mut self, concept: Concept) -> usize {
        let mut concepts = self.concepts.iter_mut().enumerate();
        if let Some((position, earlier)) =
            concepts.find(|(_, earlier)| earlier.terms == concept.terms)
        {
            earlier.weight = earlier.weight.max(concept.weight);
            earlier.identified |= concept.identified;
            return position;
        }
        self.concepts.push(concept);
        self.concepts.len() - 1
    }
}

/// The position of the noun that the request is about: `labels` in "list the issue labels defined
/// in acme/web".
fn subject(words: &[Word], meanings: &[Vec<(Term, f32)>]) -> Option<usize> {
    let nouns =
        (0..words.len()).filter(|&at| words[at].part == Part::Object && words[at].is_noun());
    let mut nouns = nouns.filter(|&at| !meanings[at].is_empty() && !words[at].text.ends_with("ed"));
    let until = nouns.clone().find(|&at| words[at].identified).unwrap_or(usize::MAX);
    let is_plural = |at: usize| words[at].plural && !words[at].proper;
    nouns
        .clone()
        .rfind(|&at| at <= until && is_plural(at))
        .or_else(|| nouns.rfind(|&at| at <= until))
}

fn weight(word: &Word, verb: Option<Verb>) -> f32 {
    let by_part = match word.part {
        Part::Verb if verb.is_some_and(|verb| verb.plain) => PLAIN_VERB,
        Part::Verb => TELLING_VERB,
        Part::Object => 1.0,
        Part::Place => PLACE,
        Part::Detail => DETAIL,
        Part::Value => VALUE,
    };
    let by_word = match &word.text {
        text if english::is_own(text) => OWN,
        text if english::is_hollow(text) || word.role != Role::Content => HOLLOW,
        _ if word.proper => PROPER,
        _ => 1.0,
    };
    by_part * by_word
}

fn meanings(word: &Word, vocabulary: &Vocabulary) -> Vec<(Term, f32)> {
    if word.role != Role::Content && word.text != "who" {
        // It means something only to an API that ends a path with it.
        return vocabulary.term(&word.text).map(|term| (term, 1.0)).into_iter().collect();
    }
    let own = vocabulary.term(&word.text).map(|term| (term, 1.0));
    let relatives = vocabulary.relatives(&word.text).map(|term| (term, RELATIVE));
    let undone = english::undone(&word.text).and_then(|done| vocabulary.term(done));
    own.into_iter()
        .chain(relatives)
        .chain(undone.map(|term| (term, NEAR)))
        .chain(synonyms(&word.text, vocabulary))
        .collect()
}

fn synonyms(phrase: &str, vocabulary: &Vocabulary) -> impl Iterator<Item = (Term, f32)> {
    synonyms::of(phrase).filter_map(|(synonym, likeness)| {
        Some((vocabulary.term(synonym)?, if likeness == Likeness::Same { SAME } else { NEAR }))
    })
}

/// Two words may be one to the API (`user group`, `usergroup`), or a phrase with synonyms (`turn
/// off`).
fn add_phrases(words: &[Word], meanings: &mut [Vec<(Term, f32)>], vocabulary: &Vocabulary) {
    let neighbours = (1..words.len()).map(|at| (at - 1, at));
    // A verb's particle may come after its object: "turn the alerts off".
    let verb = words.iter().position(|word| word.part == Part::Verb).into_iter();
    let parted = verb.flat_map(|verb| (verb + 2..words.len()).map(move |at| (verb, at)));
    for (first, second) in
        neighbours.chain(parted.filter(|&(_, at)| english::is_particle(&words[at].text)))
    {
        let (start, end) = (&words[first].text, &words[second].text);
        let joined = vocabulary.term(&format!("{start}{end}")).map(|term| (term, SAME));
        let terms: Vec<_> =
            joined.into_iter().chain(synonyms(&format!("{start}_{end}"), vocabulary)).collect();
        for at in [first, second].into_iter().filter(|&at| words[at].role == Role::Content) {
            meanings[at].extend(&terms);
        }
    }
}

/// A word that the API does not use may be two of its words (`voicemail`), or look like one.
fn add_guesses(words: &[Word], meanings: &mut [Vec<(Term, f32)>], vocabulary: &Vocabulary) {
    let unknown = words.iter().zip(meanings).filter(|(word, meaning)| {
        word.role == Role::Content && word.part <= Part::Place && meaning.is_empty()
    });
    for (word, meaning) in unknown.take(MAX_UNKNOWN_WORDS) {
        let halves = (3..word.text.len().saturating_sub(2)).find_map(|at| {
            let (first, second) = word.text.split_at_checked(at)?;
            Some([vocabulary.term(first)?, vocabulary.term(second)?])
        });
        meaning.extend(halves.into_iter().flatten().map(|term| (term, RELATIVE)));
        meaning.extend(
            vocabulary.lookalikes(&word.text).take(MAX_LOOKALIKES).map(|term| (term, LOOKALIKE)),
        );
    }
}
