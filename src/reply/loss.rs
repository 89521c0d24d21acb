//! Cuts a reply to the result budget, and says what was left out and how to get it.

use std::{collections::BTreeSet, ops::Range, slice};

use serde_json::Value;

use super::{
    Note, excerpt,
    json::{
        Json,
        cut::{Gap, cut},
        fields::Selection,
        outline::Outline,
        path::{Slice, Step},
        rest::{Rest, Source},
    },
};
use crate::base::{
    mark::{self, Cut},
    text::{leading, trailing},
};

/// How many gaps a note spells out: one for so many bytes of the budget, up to the limit.
const BUDGET_PER_GAP: usize = 1500;
const MAX_GAPS: usize = 6;
/// Strings of more bytes are cut before items are dropped.
const LONG_STRING: usize = 500;
/// The most that a list of fields may take of a note.
const OUTLINE_BYTES: usize = 1200;

/// What the budget cut from a reply.
pub(crate) struct Loss {
    pub note: Note,
    /// Whether it is part of a text. The note may then end with the text's end, so it must be last.
    pub is_text: bool,
    /// The lists that lost items, by their dotted paths, and how many each shows.
    lists: Vec<(String, usize)>,
}

impl Loss {
    /// How many leading items of the reply's `list` are shown, if the others were dropped. A bare
    /// array's path is empty. `None` if the call has a range, since they need not be the first.
    pub fn shown_items(&self, list: &str) -> Option<usize> {
        self.lists.iter().find(|(path, _)| path == list).map(|(_, shown)| *shown)
    }
}

/// The budget of a result that is over it.
pub(super) struct Budget<'a> {
    pub bytes: usize,
    /// The other notes, which share it.
    pub notes: &'a [Note],
    pub offers_fields: bool,
    /// The call's `_fields`.
    pub paths: &'a [String],
    pub has_range: bool,
    pub is_brief: bool,
}

impl Budget<'_> {
    /// Cuts the selection, or without one all of `root`.
    pub fn cut_json(&self, root: Json, selection: Option<&Selection>) -> (String, Loss) {
        let shown = selection.map_or(root, |it| Json(&it.text));
        let source = Source::new(root, selection, self.bytes / 16, self.is_brief);
        let advice = self.advice(shown);
        // A range asks for whole items, or the rest of many cut strings would be cut alike again.
        let long = if self.has_range { LONG_STRING.max(self.bytes / 4) } else { LONG_STRING };
        let attempt = |reserved| {
            let (text, gaps) = cut(shown, self.for_body(reserved), long);
            let (over, told) = (self.exceeded_by(shown.0), self.describe(&gaps, &source));
            (text, gaps, format!("{over} Shown: {told}{advice}"))
        };
        // The note's length is known only after the cut.
        let reserved = advice.len() + 200 + 200 * self.named_gaps();
        let (mut text, mut gaps, mut note) = attempt(reserved);
        if note.len() > reserved && text.len() > self.for_body(note.len()) {
            (text, gaps, note) = attempt(note.len() + note.len() / 4);
        }
        let lists = gaps.iter().filter(|_| !self.has_range);
        let lists = lists.filter_map(|gap| Some((gap.list_path()?, gap.kept))).collect();
        (text, Loss { note: Note::Other(note), is_text: false, lists })
    }

    /// Cuts a text, which is the characters at `range` of the reply.
    pub fn cut_text(&self, text: &str, range: Range<usize>) -> (String, Loss) {
        const NOTE_BYTES: usize = 200;
        let bytes = self.for_body(NOTE_BYTES + Cut::Characters(text.len()).to_string().len());
        // The end is kept too, since it is what matters in a log. A range reads on from its start.
        let end_bytes = if self.has_range { 0 } else { bytes / 3 };
        let (beginning, end) = (leading(text, bytes - end_bytes), trailing(text, end_bytes));
        let whole_lines = end.split_once('\n').filter(|(cut, rest)| cut.len() < rest.len());
        let end = whole_lines.map_or(end, |(_, rest)| rest);
        let kept = beginning.chars().count();
        let rest = Step::Items(Slice::from(range.start + kept..range.end));
        let rest = self.way_to(&[rest.to_string()]);
        let mut note =
            format!("{} Shown: the first {kept} characters{rest}", self.exceeded_by(text));
        note += &match end.chars().count() {
            0 => ".".to_owned(),
            count => format!(", and here the last {count}:\n{end}"),
        };
        let loss = Loss { note: Note::Other(note), is_text: true, lists: Vec::new() };
        (mark::cut_text(text, beginning.len()).into_owned(), loss)
    }

    fn named_gaps(&self) -> usize {
        (self.bytes / BUDGET_PER_GAP).clamp(1, MAX_GAPS)
    }

    /// Names the first gaps and the outermost one, which is where a list ends. One `_fields` then
    /// covers all the others.
    fn describe<'a>(&self, gaps: &[Gap<'a>], source: &Source<'a>) -> String {
        // `errors` come back with every call, and must not crowd out the way to what was asked for.
        let (mut asked, mut unasked) = (Vec::new(), BTreeSet::new());
        for gaps in gaps.chunk_by(|a, b| a.outer_position() == b.outer_position()) {
            match gaps.first().and_then(|gap| source.unasked(gap)) {
                Some(name) => _ = unasked.insert(name),
                None => asked.extend(gaps),
            }
        }
        if asked.is_empty() {
            (asked, unasked) = (gaps.iter().collect(), BTreeSet::new());
        }
        let mut later = asked.split_off(asked.len().min(self.named_gaps()));
        let first = asked;
        let outermost = later.iter().enumerate().min_by_key(|(_, gap)| gap.depth());
        let outermost = outermost.filter(|(_, gap)| gap.is_container() || later.len() == 1);
        let outermost = outermost.map(|(at, _)| at).map(|at| later.remove(at));
        let name = |gap: &Gap<'a>| {
            let Rest { path, fields } = source.rest(gap);
            let of = if path.is_empty() { path } else { format!(" of `{}`", excerpt(&path, 120)) };
            let (kept, total, unit) = (gap.kept, gap.total, gap.unit());
            format!("the first {kept} of {total} {unit}{of}{}", self.way_to(&fields))
        };
        let mut phrases: Vec<_> =
            outermost.into_iter().chain(first.iter().copied()).map(name).collect();
        if let Some(earlier) = first.last().filter(|_| !later.is_empty()) {
            let ranges = source.around(&later, earlier);
            let ways: String = ranges.iter().map(|it| self.way_to(&it.fields)).collect();
            phrases.push(format!("and parts of {} more values{ways}", later.len()));
        }
        let of_unasked =
            |name: String| format!("a part of `{name}`{}", self.way_to(slice::from_ref(&name)));
        phrases.extend(unasked.into_iter().map(of_unasked));
        let mut told = phrases.join("; ") + ".";
        if self.offers_fields {
            told += " For a rest, repeat the call with its `_fields`; `[-N:]` is the last N.";
        }
        told
    }

    fn way_to(&self, fields: &[String]) -> String {
        match fields {
            _ if !self.offers_fields => String::new(),
            // The same call would be cut the same way.
            _ if fields.is_empty() || fields == self.paths => {
                " (`_fields` cannot reach the rest)".to_owned()
            }
            _ => format!(" (the rest: `_fields: {}`)", Value::from(fields)),
        }
    }

    fn advice(&self, root: Json) -> String {
        let outline = Outline::of(root);
        if outline.is_empty() {
            return String::new();
        }
        let lead = if self.offers_fields { "Or ask for fewer fields" } else { "Fields" };
        format!(" {lead}: {}.", outline.list(outline_bytes(Some(self.bytes))))
    }

    /// The body's part: what the notes leave, but no less than half.
    fn for_body(&self, reserved: usize) -> usize {
        /// For the notes that are added after a cut.
        const LATER_NOTES: usize = 200;
        let written: usize = self.notes.iter().map(|note| note.to_string().len() + 1).sum();
        self.bytes.saturating_sub(written + reserved + LATER_NOTES).max(self.bytes / 2)
    }

    fn exceeded_by(&self, text: &str) -> String {
        let (bytes, budget) = (text.len(), self.bytes);
        format!("The reply was cut: its {bytes} bytes are over the budget of {budget}.")
    }
}

/// The bytes that a note may spend on the reply's fields.
pub(super) fn outline_bytes(budget: Option<usize>) -> usize {
    budget.map_or(OUTLINE_BYTES, |budget| (budget / 8).clamp(100, OUTLINE_BYTES))
}
