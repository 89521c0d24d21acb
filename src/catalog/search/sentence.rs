//! A query in, its grammar out: the verb, the thing it acts on, and which words are only values.

use super::english::{self, Action, Role, Verb};
use super::words;

/// Bounds the work of a search. Pairs of characters count as words.
const MAX_WORDS: usize = 64;

/// The part of a request that a word is in: "*add* *a label* *to the issue* *with the colour* named *sky blue*".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Verb,
    Object,
    Place,
    Detail,
    Value,
}

#[derive(Debug)]
pub(super) struct Word {
    /// In lower case and singular.
    pub text: String,
    pub plural: bool,
    pub role: Role,
    pub part: Part,
    /// Whether it is written like a name: with a capital inside a sentence, or as a piece of `web-frontend`.
    pub proper: bool,
    /// Whether a value follows it, as in "issue 17".
    pub identified: bool,
}

#[derive(Debug)]
pub(super) struct Sentence {
    pub words: Vec<Word>,
    pub verb: Option<Verb>,
    pub is_question: bool,
}

impl Sentence {
    /// `is_known` says whether the API itself uses a word with digits, such as `ipv6`, which is then no value.
    pub fn new(text: &str, is_known: impl Fn(&str) -> bool) -> Self {
        let mut words = read_words(&without_quotes(text), |chunk| {
            is_value(chunk) && !is_known(&chunk.to_lowercase())
        });
        if words.iter().all(|word| word.role != Role::Content) {
            // Nothing but values, so they are what is looked for.
            words = read_words(text, |_| false);
        }
        let opening = words.iter().take_while(|word| word.role != Role::Content);
        let asks_how_to = words.first().is_some_and(|word| word.text == "how")
            && words.get(1).is_some_and(|word| word.role != Role::Content);
        let is_question = !asks_how_to && { opening }.any(|word| word.role == Role::Question);

        let verb_at = if is_question { None } else { find_verb(&words) };
        assign_parts(&mut words, verb_at);
        let verb = verb_at.and_then(|at| english::verb(&words.get(at)?.text));
        Self { words, verb, is_question }
    }

    pub fn action(&self) -> Option<Action> {
        self.verb.map(|verb| verb.action).or(self.is_question.then_some(Action::Read))
    }

    /// The position of the noun that the request is about: the last of its object.
    pub fn subject(&self, is_known: impl Fn(usize) -> bool) -> Option<usize> {
        let nouns =
            self.words.iter().enumerate().filter(|&(at, word)| is_noun(word) && is_known(at));
        let mut nouns = nouns.filter(|(_, word)| word.part == Part::Object);
        let identified = nouns.clone().find(|(_, word)| word.identified || word.plural);
        identified.or_else(|| nouns.next_back()).map(|(at, _)| at)
    }
}

fn is_noun(word: &Word) -> bool {
    word.role == Role::Content
        && !english::is_hollow(&word.text)
        && !matches!(&*word.text, "my" | "me" | "our")
}

/// `text` with a `0`, which is a value like any other, for each quotation.
fn without_quotes(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match after_quotation(c, rest)
            .filter(|_| !kept.ends_with(|last: char| last.is_ascii_alphanumeric()))
        {
            Some(after) => {
                kept.push_str(" 0 ");
                rest = after;
            }
            None => kept.push(c),
        }
    }
    kept
}

/// What follows the quotation that `open` starts, if it does start one. The apostrophe of "it's" ends none.
fn after_quotation(open: char, text: &str) -> Option<&str> {
    let close = match open {
        '"' | '\'' | '`' => open,
        '“' => '”',
        '‘' => '’',
        '„' => '“',
        '«' => '»',
        '「' => '」',
        _ => return None,
    };
    let mut ends = text.match_indices(close).filter_map(|(at, mark)| text.get(at + mark.len()..));
    ends.find(|after| !after.starts_with(|next: char| next.is_ascii_alphanumeric()))
}

/// Whether text between spaces is a number, an id, an address, a handle or a name such as `acme/web`.
fn is_value(chunk: &str) -> bool {
    let is_path = chunk.starts_with('/');
    let has_marks = chunk.contains(|c: char| c.is_ascii_digit() || matches!(c, '@' | '#' | '/'));
    !is_path && has_marks && !chunk.contains(words::is_unspaced)
}

fn read_words(text: &str, is_value: impl Fn(&str) -> bool) -> Vec<Word> {
    let mut words = Vec::<Word>::new();
    let is_title_case = !text
        .split_whitespace()
        .any(|chunk| chunk.len() > 3 && chunk.starts_with(char::is_lowercase));
    for chunk in text.split_whitespace() {
        let chunk = chunk.trim_matches(['.', ',', ';', ':', '?', '!', '(', ')']);
        if is_value(chunk) {
            words.last_mut().into_iter().for_each(|word| word.identified = true);
            continue;
        }
        let is_inside = !words.is_empty();
        let proper = is_inside
            && !is_title_case
            && (chunk.starts_with(char::is_uppercase) || chunk.contains(['.', '-']));
        for spelling in words::split(chunk).take(MAX_WORDS - words.len()) {
            let lower = spelling.to_lowercase();
            let role = english::role(&lower);
            let text = if role == Role::Content {
                english::singular(&lower).into_owned()
            } else {
                lower.clone()
            };
            words.push(Word {
                plural: text != lower,
                text,
                role,
                part: Part::Object,
                proper,
                identified: false,
            });
        }
    }
    // In "show me", "me" is not what is asked for.
    if let Some(at) = words
        .windows(2)
        .position(|pair| pair[1].text == "me" && english::verb(&pair[0].text).is_some())
    {
        words[at + 1].role = if words.len() > at + 2 { Role::Filler } else { Role::Content };
    }
    words
}

/// A request starts with its verb. Keywords may end with it, or have none.
fn find_verb(words: &[Word]) -> Option<usize> {
    let mut content = words.iter().enumerate().filter(|(_, word)| word.role == Role::Content);
    let (first_at, first) = content.next()?;
    let verb = |word: &Word| english::verb(&word.text).filter(|_| !word.plural);
    let is_keywords = words.iter().all(|word| word.role == Role::Content);
    let takes_object =
        words.get(first_at + 1).is_some_and(|next| next.role == Role::Filler || next.text == "my");
    if verb(first).is_some_and(|verb| verb.plain) {
        return Some(first_at);
    }
    let later = content.find(|(_, word)| is_keywords && verb(word).is_some_and(|verb| verb.plain));
    later
        .map(|(at, _)| at)
        .or((verb(first).is_some() || takes_object && !first.plural).then_some(first_at))
}

fn assign_parts(words: &mut [Word], verb_at: Option<usize>) {
    let mut part = Part::Object;
    let mut has_object = false;
    for (at, word) in words.iter_mut().enumerate() {
        part = match word.role {
            Role::Naming => Part::Value,
            Role::Preposition if has_object => Part::Place,
            Role::Detail | Role::Question if has_object => Part::Detail,
            _ => part,
        };
        word.part = if Some(at) == verb_at { Part::Verb } else { part };
        has_object |= word.part == Part::Object && is_noun(word) || word.identified;
    }
}
