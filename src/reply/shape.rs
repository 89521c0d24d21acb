//! Applies `_fields` and the result budget to a reply, and notes all that is left out.
//! What the budget cuts is also marked in the value itself.

use std::{borrow::Cow, ops::Range};

use http::StatusCode;

use super::{
    Note,
    body::Body,
    excerpt, head, html,
    json::{
        self, Json,
        fields::{self, Selection, Unmatched},
        outline::Outline,
        path::{Slice, covering},
        paths::{has_range, paths_in},
    },
    loss::{Budget, Loss, outline_bytes},
};

/// How many wrong paths a note spells out.
const MAX_NAMED: usize = 6;
/// The most that an error quotes of a web page.
const PAGE_CHARS: usize = 1000;

/// What a call asks of its reply.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape<'a> {
    pub fields: &'a [String],
    pub budget: Option<usize>,
    /// Whether notes may advise `_fields`.
    pub offers_fields: bool,
    /// Whether the call can safely be made again, to ask for other fields.
    pub is_repeatable: bool,
    /// Whether the text has lost members already.
    pub is_brief: bool,
}

/// `text` cut to the budget, with notes on what was left out.
pub(crate) fn fit(text: String, budget: Option<usize>, notes: &mut Vec<Note>) -> String {
    let shape = Shape { budget, ..Shape::default() };
    let (text, loss) = shape.apply(text, notes);
    notes.extend(loss.map(|loss| loss.note));
    text
}

/// The message for a status of 400 or more, with the API's own words cut to `budget`.
pub(crate) fn describe_refusal(
    label: &str,
    status: StatusCode,
    body: Body,
    mut notes: Vec<Note>,
    budget: Option<usize>,
) -> String {
    let body = body.with_letters();
    let max_chars = budget.map_or(PAGE_CHARS, |budget| PAGE_CHARS.min(budget / 2));
    let of_page = html::page(&body).map(|page| html::words(page, max_chars));
    let words = match body.text {
        _ if body.data.is_empty() => String::new(),
        _ if of_page.is_some() => format!(", a web page: {}", of_page.unwrap_or_default()),
        Some(text) => format!(": {}", fit(text, budget, &mut notes).trim()),
        None => format!(": {}", body.describe()),
    };
    let mut message = format!("{label} failed with {}{words}", head::status_line(status));
    message.extend(notes.iter().map(|note| format!("\n{note}")));
    message
}

impl Shape<'_> {
    /// Shapes whatever parses as JSON, since APIs often send it under another type.
    pub fn apply(self, text: String, notes: &mut Vec<Note>) -> (String, Option<Loss>) {
        let paths = paths_in(self.fields, &text);
        if paths.is_empty() && self.exceeded_by(&text).is_none() {
            return (text, None);
        }
        if has_range(&paths)
            && notes.iter().any(|it| matches!(it, Note::Pages(it) if it.has_more()))
        {
            notes.push(Note::Other("For another page, leave the range out of `_fields`.".into()));
        }
        // A text of digits alone has characters to take.
        let is_number = |json: &str| has_range(&paths) && !json.starts_with(['[', '{', '"']);
        let Some(json) = as_json(&text, notes).filter(|json| !is_number(json)) else {
            return self.apply_to_text(&text, &paths, notes);
        };
        let root = Json(&json);
        let selection = (!paths.is_empty()).then(|| self.select(root, &paths, notes)).flatten();
        match self.exceeded_by(selection.as_ref().map_or(root.0, |it| &it.text)) {
            Some(bytes) => {
                let budget = self.budget(bytes, &paths, notes);
                let (text, loss) = budget.cut_json(root, selection.as_ref());
                (text, Some(loss))
            }
            None => (selection.map_or_else(|| json.into_owned(), |it| it.text), None),
        }
    }

    /// A text has no fields, but it has ranges of characters.
    fn apply_to_text(
        self,
        text: &str,
        paths: &[String],
        notes: &mut Vec<Note>,
    ) -> (String, Option<Loss>) {
        let (mut shown, mut range, mut applied) = (text, 0..Slice::OPEN, &[][..]);
        let slices: Option<Vec<_>> = paths.iter().map(|path| Slice::of_root(path)).collect();
        match slices {
            None => notes.push(Note::FieldsNotApplied),
            Some(slices) if slices.is_empty() => {}
            Some(slices) => {
                let length = text.chars().count();
                let wanted = covering(slices.iter().map(|it| it.within(length))).unwrap_or(0..0);
                let part = characters(text, wanted.clone());
                if part.is_empty() {
                    let note = format!("The range is empty: the text has {length} characters.");
                    notes.push(Note::Other(note));
                }
                if !part.is_empty() || self.is_repeatable {
                    (shown, range, applied) = (part, wanted, paths);
                }
            }
        }
        let Some(bytes) = self.exceeded_by(shown) else { return (shown.to_owned(), None) };
        let (text, loss) = self.budget(bytes, applied, notes).cut_text(shown, range);
        (text, Some(loss))
    }

    fn exceeded_by(self, text: &str) -> Option<usize> {
        self.budget.filter(|budget| text.len() > *budget)
    }

    fn budget<'a>(self, bytes: usize, paths: &'a [String], notes: &'a [Note]) -> Budget<'a> {
        let (offers_fields, has_range) = (self.offers_fields, has_range(paths));
        Budget { bytes, notes, offers_fields, paths, has_range, is_brief: self.is_brief }
    }

    /// `None` when the reply is to stay whole.
    fn select<'a>(
        self,
        root: Json,
        paths: &'a [String],
        notes: &mut Vec<Note>,
    ) -> Option<Selection<'a>> {
        let selection = fields::select(root, paths);
        if let Some(list) = &selection.inside {
            let list = excerpt(list, 120);
            notes.push(Note::Other(format!("`_fields` was applied to the items of `{list}`.")));
        }
        if selection.unmatched.is_empty() {
            return Some(selection);
        }
        let outline = Outline::of(root);
        let wrong = wrong_paths(&selection.unmatched, &outline);
        notes.push(Note::Other(if selection.unmatched.iter().all(|it| it.length.is_some()) {
            format!("Nothing matches {wrong}.")
        } else if outline.is_empty() {
            format!("Nothing matches {wrong}: the reply has no fields.")
        } else {
            let known = outline.list(outline_bytes(self.budget));
            format!("Nothing matches {wrong}. The reply's fields: {known}.")
        }));
        // A write's answer, such as a new id, cannot be asked for again.
        if !self.is_repeatable {
            let note = "The reply is given whole, so that the call need not be repeated.";
            notes.push(Note::Other(note.into()));
            return None;
        }
        Some(selection)
    }
}

fn as_json<'a>(text: &'a str, notes: &mut Vec<Note>) -> Option<Cow<'a, str>> {
    let json = json::compact(text).or_else(|| {
        let array = json::lines_as_array(text)?;
        notes.push(Note::Other("The reply's lines of JSON are given as one array.".into()));
        Some(array.into())
    })?;
    Some(json::with_letters(&json).map_or(json, Cow::Owned))
}

fn characters(text: &str, range: Range<usize>) -> &str {
    let offset = |text: &str, count| text.char_indices().nth(count).map_or(text.len(), |it| it.0);
    let (_, rest) = text.split_at(offset(text, range.start));
    rest.split_at(offset(rest, range.len())).0
}

fn wrong_paths(all: &[Unmatched], outline: &Outline) -> String {
    let describe = |wrong: &Unmatched| {
        let hint = (wrong.length.map(|length| format!(" (the length is {length})")))
            .or_else(|| Some(format!(" (did you mean `{}`?)", outline.nearest(wrong.path)?)));
        format!("`{}`{}", excerpt(wrong.path, 120), hint.unwrap_or_default())
    };
    let named = all.iter().take(MAX_NAMED).map(describe).collect::<Vec<_>>().join(", ");
    match all.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named}, and {more} more"),
    }
}
