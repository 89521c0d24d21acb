//! A sentence in, the API's terms out: what each word may stand for, and how much it matters.

use super::english::{self, Action, Role, Verb};
use super::postings::Postings;
use super::sentence::{Part, Sentence, Word};
use super::synonyms::{self, Likeness};
use super::vocabulary::{Term, Vocabulary};

// How well a term stands for a word that it is not.
const SAME: f32 = 0.95;
const RELATIVE: f32 = 0.75;
const NEAR: f32 = 0.55;
const LOOKALIKE: f32 = 0.5;

// How much a word matters, by its part in the request. The object is 1.
const PLAIN_VERB: f32 = 0.25;
const TELLING_VERB: f32 = 1.0;
const PLACE: f32 = 0.7;
const DETAIL: f32 = 0.4;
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
    pub part: Part,
}

impl Concept {
    pub fn likeness(&self, term: Term) -> f32 {
        self.terms
            .iter()
            .filter(|(own, _)| *own == term)
            .map(|&(_, likeness)| likeness)
            .fold(0.0, f32::max)
    }
}

pub(super) struct Query {
    pub concepts: Vec<Concept>,
    pub action: Option<Action>,
    pub verb: Option<Verb>,
    /// The concept that the request is about.
    pub subject: Option<usize>,
    /// Whether it asks for a collection, if that can be told.
    pub many: Option<bool>,
}

impl Query {
    pub fn new(text: &str, vocabulary: &Vocabulary, postings: &Postings) -> Self {
        let sentence = Sentence::new(text, |word| vocabulary.term(word).is_some());
        let mut meanings: Vec<_> =
            sentence.words.iter().map(|word| meanings(word, vocabulary)).collect();
        add_phrases(&sentence.words, &mut meanings, vocabulary);
        add_guesses(&sentence.words, &mut meanings, vocabulary);

        let subject_at = sentence.subject(|at| !meanings[at].is_empty());
        let lists =
            sentence.words.iter().any(|word| word.part == Part::Verb && word.text == "list");
        let many = if lists { Some(true) } else { subject_at.map(|at| sentence.words[at].plural) };
        let has_verb = sentence.words.iter().any(|word| word.part == Part::Verb);
        let action = sentence.action().or(has_verb.then_some(Action::Other));

        let mut query =
            Self { concepts: Vec::new(), action, verb: sentence.verb, subject: None, many };
        for (at, (word, terms)) in sentence.words.iter().zip(meanings).enumerate() {
            let Some(&(best, _)) = terms.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                continue;
            };
            let repeated = query.concepts.iter().position(|earlier| earlier.terms == terms);
            if Some(at) == subject_at {
                query.subject = repeated.or(Some(query.concepts.len()));
            }
            if repeated.is_none() {
                let weight = weight(word, sentence.verb);
                query.concepts.push(Concept {
                    terms,
                    weight,
                    rarity: postings.rarity(best),
                    part: word.part,
                });
            }
        }
        query
    }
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
    let by_word = match &*word.text {
        "my" | "me" | "our" | "mine" => OWN,
        text if english::is_hollow(text) => HOLLOW,
        _ if word.proper => PROPER,
        _ => 1.0,
    };
    by_part * by_word
}

fn meanings(word: &Word, vocabulary: &Vocabulary) -> Vec<(Term, f32)> {
    if word.role != Role::Content {
        return Vec::new();
    }
    let own = vocabulary.term(&word.text).map(|term| (term, 1.0));
    let relatives = vocabulary.relatives(&word.text).map(|term| (term, RELATIVE));
    own.into_iter().chain(relatives).chain(synonyms(&word.text, vocabulary)).collect()
}

fn synonyms(phrase: &str, vocabulary: &Vocabulary) -> impl Iterator<Item = (Term, f32)> {
    synonyms::of(phrase).filter_map(|(synonym, likeness)| {
        Some((vocabulary.term(synonym)?, if likeness == Likeness::Same { SAME } else { NEAR }))
    })
}

/// Two words may be one to the API (`user group`, `usergroup`), or a phrase with synonyms (`turn off`).
fn add_phrases(words: &[Word], meanings: &mut [Vec<(Term, f32)>], vocabulary: &Vocabulary) {
    for (at, (first, second)) in words.iter().zip(words.iter().skip(1)).enumerate() {
        let joined =
            vocabulary.term(&format!("{}{}", first.text, second.text)).map(|term| (term, SAME));
        let phrase = format!("{}_{}", first.text, second.text);
        let terms: Vec<_> = joined.into_iter().chain(synonyms(&phrase, vocabulary)).collect();
        for (word, meaning) in [first, second].into_iter().zip(&mut meanings[at..]) {
            if word.role == Role::Content {
                meaning.extend(&terms);
            }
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
