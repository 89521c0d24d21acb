//! Parses a query into its verb, its object and the remaining words.

use std::cmp::Ordering;

use super::english::{self, Action, Role, Verb};
use super::opening::Opening;
use super::values::{is_value, without_quotes};
use super::words;

/// Bounds the work of a search. Pairs of characters count as words.
const MAX_WORDS: usize = 64;

/// The part of a request that a word is in: "add | a label | to the issue | with a colour | named
/// sky blue".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Verb,
    Object,
    Place,
    Detail,
    Value,
}

pub(super) struct Word {
    /// In lower case and singular.
    pub text: String,
    pub plural: bool,
    pub role: Role,
    pub part: Part,
    /// Whether it is written like a name: with a capital inside a sentence, or as a piece of
    /// `web-frontend`.
    pub proper: bool,
    /// Whether a value follows it, as in "issue 17".
    pub identified: bool,
    ends_clause: bool,
}

impl Word {
    fn is_telling(&self) -> bool {
        self.role == Role::Content && english::verb(&self.text).is_none_or(|verb| !verb.plain)
    }

    pub fn is_noun(&self) -> bool {
        let is_content = self.role == Role::Content && self.part != Part::Verb;
        is_content
            && !english::is_hollow(&self.text)
            && !english::is_own(&self.text)
            && self.text != "list"
    }
}

pub(super) struct Sentence {
    pub words: Vec<Word>,
    /// A question has a plain verb that reads; keywords may have none.
    pub verb: Option<Verb>,
}

impl Sentence {
    /// `is_known` says whether the API itself uses a word with digits, such as `ipv6`, which is
    /// then no value.
    pub fn new(text: &str, is_known: impl Fn(&str) -> bool) -> Self {
        let is_value = |chunk: &str| is_value(chunk) && !is_known(&chunk.to_lowercase());
        let mut words = read_words(&without_quotes(text), is_value);
        if !words.iter().any(Word::is_telling) {
            // Nothing but values, so they are what is looked for.
            words = read_words(text, |_| false);
        }
        let clauses = words.split_inclusive(|word| word.ends_clause);
        let main = clauses.enumerate().filter_map(|(at, clause)| Some((at, Opening::of(clause)?)));
        // "For order 7, list the items": the request is the first clause that reads like one.
        let main = main.min_by_key(|(_, opening)| matches!(opening, Opening::UnknownVerb { .. }));
        let (verb_at, verb) = match main.map(|(_, opening)| opening) {
            Some(Opening::Command { at, verb }) => (Some(at), Some(verb)),
            Some(Opening::UnknownVerb { at }) => {
                (Some(at), Some(Verb { action: Action::Other, plain: false }))
            }
            Some(Opening::Question) => (None, Some(Verb { action: Action::Read, plain: true })),
            None => (None, None),
        };
        let main_at = main.map_or(0, |(at, _)| at);
        for (at, clause) in words.split_inclusive_mut(|word| word.ends_clause).enumerate() {
            match at.cmp(&main_at) {
                Ordering::Less => assign_parts(clause, Part::Place, None),
                Ordering::Equal => assign_parts(clause, Part::Object, verb_at),
                Ordering::Greater => assign_parts(clause, Part::Detail, None),
            }
        }
        Self { words, verb }
    }
}

fn read_words(text: &str, is_value: impl Fn(&str) -> bool) -> Vec<Word> {
    let mut words = Vec::<Word>::new();
    let is_title_case = !text
        .split_whitespace()
        .any(|chunk| chunk.len() > 3 && chunk.starts_with(char::is_lowercase));
    for written in text.split_whitespace() {
        let chunk = written.trim_matches(['.', ',', ';', ':', '?', '!', '(', ')']);
        let is_inside = words.last().is_some_and(|last| !last.ends_clause);
        let is_name = chunk.starts_with(char::is_uppercase) || chunk.contains(['.', '-']);
        if !is_value(chunk) {
            for spelling in words::split(chunk).take(MAX_WORDS - words.len()) {
                words.push(word(spelling, words.last(), is_inside && is_name && !is_title_case));
            }
        } else if let Some(named) =
            words.iter_mut().rev().find(|word| !matches!(&*word.text, "id" | "with" | "the"))
        {
            named.identified |= is_inside;
        }
        if let Some(last) = words.last_mut() {
            last.ends_clause |= written.ends_with(['.', ',', ';', ':', '?', '!']);
        }
    }
    words
}

fn word(spelling: &str, previous: Option<&Word>, proper: bool) -> Word {
    let lower = spelling.to_lowercase();
    let role = match (previous.map(|word| &*word.text), &*lower) {
        (Some("would" | "d"), "like")
        | (Some("show" | "give" | "tell" | "help" | "let" | "for"), "me") => Role::Filler,
        // "Which lists do I follow?" is about the one who asks; "I want a list" is not.
        (Some("do" | "did" | "am" | "have"), "i") => Role::Content,
        _ => english::role(&lower),
    };
    let text =
        if role == Role::Content { english::singular(&lower).into_owned() } else { lower.clone() };
    Word {
        plural: text != lower,
        text,
        role,
        part: Part::Object,
        proper,
        identified: false,
        ends_clause: false,
    }
}

fn assign_parts(clause: &mut [Word], mut part: Part, verb_at: Option<usize>) {
    let mut has_object = part != Part::Object;
    for (at, word) in clause.iter_mut().enumerate() {
        part = match word.role {
            _ if Some(at) == verb_at => Part::Object,
            Role::Naming => Part::Value,
            Role::Preposition if has_object => Part::Place,
            Role::Detail | Role::Question if has_object => Part::Detail,
            _ => part,
        };
        word.part = if Some(at) == verb_at { Part::Verb } else { part };
        has_object = has_object && word.part != Part::Verb || word.is_noun() || word.identified;
    }
}
