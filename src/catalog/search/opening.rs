//! How a clause opens: with a command, with a question, or with neither.

use super::english::{self, Role, Verb};
use super::sentence::Word;

/// `at` is the position of the verb in its clause.
#[derive(Clone, Copy)]
pub(super) enum Opening {
    Command {
        at: usize,
        verb: Verb,
    },
    Question,
    /// A word stands where a verb would, as in "transition the ticket".
    UnknownVerb {
        at: usize,
    },
}

impl Opening {
    pub fn of(words: &[Word]) -> Option<Self> {
        let clause = Clause(words);
        let tells = |word: &Word| {
            word.role == Role::Content && word.text != "i" && !english::is_adverb(&word.text)
        };
        let first = words.iter().position(tells)?;
        let asks = words.iter().take(first).any(|word| word.role == Role::Question)
            || matches!(clause.text(0), "can" | "has" | "have");
        // "Can you add...", "is it possible to add..." and "how do I add..." are commands.
        let is_polite = matches!(clause.text(1), "you" | "i" | "we" | "it" | "to")
            || clause.text(0) == "how" && matches!(clause.text(2), "you" | "i" | "we");
        if asks && !is_polite {
            return Some(Self::Question);
        }
        if words.iter().all(|word| word.role == Role::Content) {
            // Keywords may have their verb anywhere: "issue comment create".
            let is_plain =
                |opening: &Self| matches!(opening, Self::Command { verb, .. } if verb.plain);
            return (first..words.len())
                .filter_map(|at| clause.command(at))
                .find(is_plain)
                .or(clause.command(first));
        }
        clause
            .imperative(first)
            .or_else(|| clause.later_command())
            .or(asks.then_some(Self::Question))
    }
}

struct Clause<'a>(&'a [Word]);

impl Clause<'_> {
    /// Empty past the end.
    fn text(&self, at: usize) -> &str {
        self.0.get(at).map_or("", |word| &word.text)
    }

    fn command(&self, at: usize) -> Option<Opening> {
        let is_subject = matches!(self.text(at + 1), "is" | "was" | "has");
        let word = self
            .0
            .get(at)
            .filter(|word| word.role == Role::Content && !word.plural && !is_subject)?;
        let rest = self.0.iter().skip(at + 1).map(|word| word.text.as_str());
        english::verb_before(&word.text, rest).map(|verb| Opening::Command { at, verb })
    }

    /// The command of a clause whose first telling word is at `first`.
    fn imperative(&self, first: usize) -> Option<Opening> {
        let (word, before) = (self.0.get(first)?, self.0.get(..first)?.last());
        match (before.map_or("", |before| &before.text), word.text.as_str()) {
            ("a" | "an", "new") | (_, "list") => return self.command(first),
            ("a" | "an" | "the", _) | (_, "use") => return None,
            _ => {}
        }
        let is_placed = before.is_none_or(|before| {
            before.role == Role::Filler || matches!(&*before.text, "to" | "i")
        });
        let takes_object = match self.text(first + 1) {
            "a" | "an" | "the" | "this" | "that" | "my" | "all" | "to" => true,
            "of" | "for" | "in" | "on" | "by" => false,
            // Keywords, and other languages, have no "the".
            _ => self.0.iter().any(|word| word.text == "the"),
        };
        let may_be_verb = takes_object && word.is_noun() && !word.plural && !word.identified;
        self.command(first)
            .or(may_be_verb.then_some(Opening::UnknownVerb { at: first }))
            .filter(|_| is_placed)
    }

    /// "Use the API to *add*...", "it was a mistake so *delete* it".
    fn later_command(&self) -> Option<Opening> {
        (1..self.0.len())
            .filter(|at| matches!(self.text(at - 1), "to" | "so" | "please"))
            .find_map(|at| self.command(at))
    }
}
