//! Numbers the words of an API, and finds them by stem, by prefix or despite a typo.

use std::collections::HashMap;

use indexmap::IndexSet;
use rust_stemmers::{Algorithm, Stemmer};

use super::english::{self, Role, Verb};
use super::words;

/// A word of the API, in lower case and singular.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term(u32);

impl Term {
    /// Terms are numbered from zero without gaps.
    pub fn number(self) -> usize {
        self.0 as usize
    }
}

/// One word of an operation's text.
#[derive(Clone, Copy)]
pub(super) struct Word {
    /// Numbers and words of grammar have none.
    pub term: Option<Term>,
    pub role: Role,
    pub verb: Option<Verb>,
    /// Whether it ends in the `s` of a plural or a third person.
    pub plural: bool,
    pub hollow: bool,
}

#[derive(Default)]
pub(super) struct Builder {
    terms: IndexSet<Box<str>>,
    /// A large API says a few thousand words millions of times, so each spelling is analysed once.
    spellings: HashMap<Box<str>, Word>,
}

impl Builder {
    /// The words of `text`; new ones join the vocabulary.
    pub fn read(&mut self, text: &str) -> impl Iterator<Item = Word> {
        words::split(text).map(|spelling| match self.spellings.get(spelling) {
            Some(&word) => word,
            None => self.learn(spelling),
        })
    }

    /// The term for a word of grammar that an API uses as a name, as in `GET /about`.
    pub fn adopt(&mut self, word: &str) -> Option<Term> {
        (english::role(word) != Role::Content).then(|| self.term(word))
    }

    fn term(&mut self, word: &str) -> Term {
        Term(self.terms.insert_full(word.into()).0 as u32)
    }

    fn learn(&mut self, spelling: &str) -> Word {
        let lower = spelling.to_lowercase();
        let singular = english::singular(&lower);
        let role = english::role(&lower);
        let is_term = role == Role::Content && !lower.chars().all(char::is_numeric);
        let word = Word {
            term: is_term.then(|| self.term(&singular)),
            role,
            verb: english::verb(&singular),
            plural: singular != lower,
            hollow: english::is_hollow(&singular),
        };
        self.spellings.insert(spelling.into(), word);
        word
    }

    pub fn finish(self) -> Vocabulary {
        let mut families = HashMap::<_, Vec<_>>::new();
        for (number, word) in (0..).zip(&self.terms) {
            families.entry(stem(word)).or_default().push(Term(number));
        }
        Vocabulary { terms: self.terms, families }
    }
}

pub(super) struct Vocabulary {
    terms: IndexSet<Box<str>>,
    /// The terms that share a stem.
    families: HashMap<Box<str>, Vec<Term>>,
}

impl Vocabulary {
    /// The term for a lower-case, singular word.
    pub fn term(&self, word: &str) -> Option<Term> {
        self.terms.get_index_of(word).map(|number| Term(number as u32))
    }

    /// The terms with the stem of `word`: `assigned` and `assignment` for `assign`.
    pub fn relatives(&self, word: &str) -> impl Iterator<Item = Term> {
        self.families.get(&stem(word)).into_iter().flatten().copied()
    }

    /// The terms that `word` may be a slip for, the start of, or another form of in a language we
    /// cannot stem.
    pub fn lookalikes(&self, word: &str) -> impl Iterator<Item = Term> {
        let letters = word.chars().count();
        let root = word
            .char_indices()
            .nth(letters.saturating_sub(2).max(5))
            .and_then(|(end, _)| word.get(..end));
        let resembles = move |term: &str| {
            term.starts_with(root.unwrap_or(word))
                || letters >= 5 && term.ends_with(word)
                || letters >= 5
                    && term.len().abs_diff(word.len()) <= 2
                    && term.chars().next() == word.chars().next()
                    && strsim::osa_distance(term, word) == 1
        };
        (0..)
            .zip(&self.terms)
            .filter(move |(_, term)| letters >= 4 && resembles(term))
            .map(|(number, _)| Term(number))
    }
}

fn stem(word: &str) -> Box<str> {
    Stemmer::create(Algorithm::English).stem(word).into()
}
