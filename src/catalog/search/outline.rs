//! Summarises an operation for ranking: its action, its object, and whether that is one or many.

use std::borrow::Cow;

use super::Entry;
use super::english::{Action, Role};
use super::vocabulary::{Builder, Term, Word};
use super::words;

const MAX_TITLE_BYTES: usize = 200;

pub(super) struct Outline {
    pub action: Action,
    /// Whether it is about a collection, if that can be told.
    pub many: Option<bool>,
    /// The terms of the name, of the title and of the path's fixed parts, each without the plain
    /// verb.
    pub name: Box<[Term]>,
    pub title: Box<[Term]>,
    pub path: Box<[Term]>,
    /// The terms of the last fixed segment of the path.
    pub object: Box<[Term]>,
    /// The things that the path picks one of: `pet` in `/pets/{id}/photos`.
    pub keyed: Box<[Term]>,
    /// The number of segments in the path.
    pub depth: usize,
    /// The noun that the title is about: `comment` in "Create an issue comment for a user".
    pub subject: Option<Term>,
    pub deprecated: bool,
}

impl Outline {
    pub fn new(entry: &Entry, vocabulary: &mut Builder) -> Self {
        let name: Vec<Word> = vocabulary.read(entry.name).collect();
        let title: Vec<Word> = vocabulary.read(&title(entry)).collect();
        let segments: Vec<Vec<Word>> = words::without(entry.path, "{", '}')
            .flat_map(|fixed| fixed.split(['/', '.', ':', '#']))
            .map(|segment| vocabulary.read(segment).filter(|word| word.term.is_some()).collect())
            .collect();
        let object =
            segments.iter().rev().find(|segment| segment.iter().any(|word| !is_padding(word)));
        let object = object.map_or(&[][..], Vec::as_slice);
        let ends_in_value = entry
            .path
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .is_some_and(|last| last.contains('{'));

        let verb = leading_verb(&title, &name).or_else(|| path_verb(&segments));
        let subject = subject(&title);
        let plural = |words: &[Word]| words.iter().rev().take(2).any(|word| word.plural);
        let list = vocabulary.read("list").next().and_then(|word| word.term);
        let lists = verb.is_some_and(|verb| verb.term == list);
        let many = match (ends_in_value, lists || plural(object) || plural(&subject)) {
            (true, _) => Some(false),
            (false, true) => Some(true),
            (false, false) => None,
        };
        Self {
            action: stated_action(&title, &name)
                .filter(|_| entry.method == "GET")
                .unwrap_or_else(|| action(entry.method, verb, ends_in_value)),
            many,
            name: terms(&name),
            title: terms(&title),
            path: distinct(segments.iter().flatten().filter(|word| !is_padding(word))),
            object: distinct(object.iter().filter(|word| !is_padding(word))),
            keyed: keyed(entry.path, vocabulary),
            depth: segments.iter().filter(|segment| !segment.is_empty()).count()
                + entry.path.matches('{').count(),
            subject: subject.last().and_then(|word| word.term),
            deprecated: entry.deprecated,
        }
    }
}

/// The summary or, without one, the first sentence of the description.
pub(super) fn title<'a>(entry: &Entry<'a>) -> Cow<'a, str> {
    if !entry.summary.trim().is_empty() {
        return words::head(entry.summary, MAX_TITLE_BYTES).into();
    }
    let text: String = words::prose(words::head(entry.description, 2 * MAX_TITLE_BYTES)).collect();
    let sentence =
        text.trim_start().split(['\n', '。']).next().and_then(|line| line.split(". ").next());
    words::head(sentence.unwrap_or_default(), MAX_TITLE_BYTES).to_owned().into()
}

fn is_plain_verb(word: &Word) -> bool {
    word.verb.is_some_and(|verb| verb.plain)
}

/// Whether a word of a path names no thing: `/pets/list`, `/pets.json`.
fn is_padding(word: &Word) -> bool {
    word.hollow || is_plain_verb(word) && !word.plural
}

/// Titles start with their verb. Names, and titles made from them, may have it anywhere:
/// `pets_list`.
fn leading_verb(title: &[Word], name: &[Word]) -> Option<Word> {
    let first = title.iter().find(|word| word.term.is_some()).filter(|word| word.verb.is_some());
    let bare =
        |words: &[Word]| words.iter().copied().find(|word| is_plain_verb(word) && !word.plural);
    first
        .copied()
        .or_else(|| bare(name))
        .or_else(|| title.last().copied().filter(|word| word.verb.is_some()))
}

/// The verb that a path ends in: `/pets.create`, `/pets/{id}/addTag`.
fn path_verb(segments: &[Vec<Word>]) -> Option<Word> {
    let last = segments.iter().rev().find_map(|segment| segment.first());
    last.copied().filter(|word| is_plain_verb(word) && !word.plural)
}

/// Some APIs write by GET. "Creates a pet" on an operation named `CreatePet` outweighs the method.
fn stated_action(title: &[Word], name: &[Word]) -> Option<Action> {
    let says = title.first().filter(|word| is_plain_verb(word) && word.plural)?;
    name.iter().find(|word| word.term == says.term && !word.plural)?.verb.map(|verb| verb.action)
}

/// Many APIs do everything by POST, so there the words decide.
fn action(method: &str, verb: Option<Word>, ends_in_value: bool) -> Action {
    let said = verb.and_then(|word| word.verb).map(|verb| verb.action);
    match (method, said) {
        ("GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY", _) => Action::Read,
        ("DELETE", _) => Action::Delete,
        ("PUT" | "PATCH", None | Some(Action::Read)) => Action::Update,
        (_, None) if ends_in_value => Action::Update,
        (_, None) => Action::Other,
        (_, Some(action)) => action,
    }
}

/// The first run of nouns after the verb.
fn subject(title: &[Word]) -> Vec<Word> {
    let is_noun = |word: &&Word| word.term.is_some() && !is_padding(word);
    let after_verb =
        title.iter().skip(usize::from(title.first().is_some_and(|word| word.verb.is_some())));
    let phrase = after_verb.skip_while(|word| !is_noun(word));
    phrase
        .take_while(|word| matches!(word.role, Role::Content | Role::Filler))
        .filter(is_noun)
        .copied()
        .collect()
}

/// The word before each placeholder, and the words in it.
fn keyed(path: &str, vocabulary: &mut Builder) -> Box<[Term]> {
    let mut keyed = Vec::new();
    for (before, placeholder) in path.split('}').filter_map(|piece| piece.split_once('{')) {
        keyed.extend(vocabulary.read(before).last());
        keyed.extend(vocabulary.read(placeholder));
    }
    distinct(keyed.iter())
}

/// The action is compared by itself, so the verb that only names it is left out.
fn terms(words: &[Word]) -> Box<[Term]> {
    let verb = words
        .iter()
        .enumerate()
        .position(|(at, word)| is_plain_verb(word) && (at == 0 || !word.plural));
    distinct(
        words
            .iter()
            .enumerate()
            .filter(|&(at, word)| Some(at) != verb && !word.hollow)
            .map(|(_, word)| word),
    )
}

fn distinct<'a>(words: impl Iterator<Item = &'a Word>) -> Box<[Term]> {
    let mut terms: Vec<Term> = words.filter_map(|word| word.term).collect();
    terms.sort_unstable();
    terms.dedup();
    terms.into()
}
