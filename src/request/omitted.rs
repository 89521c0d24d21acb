//! Finds the `null`, `[]` and `{}` that a query, a header or a form has no way to write, and the
//! items that it would split.
//!
//! A write is refused for them: without its filter a delete acts on everything, and without its
//! field an update succeeds and changes nothing.

use std::{
    collections::HashMap,
    fmt::{Display, Write},
};

use serde_json::Value;

use super::{
    Faults,
    nesting::Nesting,
    style::{field_style, is_container},
};
use crate::{
    api::{Encoding, Location, MediaKind, Serialization, Style},
    base::text::shorten,
    catalog::{Argument, BODY, ExtractedOperation},
    schema::Findings,
};

/// More than a message shows.
const MAX_FOUND: usize = 100;
const MAX_NOTED: usize = 10;

/// The values within one argument that would not be sent.
pub(super) struct Omitted {
    /// The current value, as a message names it.
    place: String,
    /// Each place, and a description of what is there.
    found: Vec<(String, &'static str)>,
    /// The place of the first item that holds its list's delimiter, and that delimiter.
    split: Option<(String, char)>,
    writes_empty_lists: bool,
}

impl Omitted {
    pub fn at(name: &str) -> Self {
        Self { place: name.to_owned(), found: Vec::new(), split: None, writes_empty_lists: false }
    }

    pub fn of_parameter(
        operation: &ExtractedOperation,
        argument: &Argument,
        value: &Value,
    ) -> Self {
        let mut omitted = Self::at(&argument.name);
        if !is_container(value) {
            return omitted;
        }
        let (parameter, nesting) = (&argument.parameter, Nesting::of(operation, argument.schema));
        match (parameter.content.as_ref().map(|media| media.kind), parameter.location) {
            (None | Some(MediaKind::Form), Location::QueryString) => {
                omitted.in_form(value, &parameter.encodings, nesting);
            }
            (Some(MediaKind::Form), _) => {
                omitted.in_form(value, &HashMap::new(), Nesting::default())
            }
            (Some(_), _) => {}
            (None, Location::Query) => {
                let dialect = operation.exposure().dialect.as_ref();
                omitted.writes_empty_lists =
                    dialect.is_some_and(|it| it.writes_empty_lists(operation));
                let (value, how) = nesting.apply(value, parameter.serialization);
                omitted.in_pairs(&value, how);
            }
            (None, Location::Cookie) => omitted.in_pairs(value, parameter.serialization),
            // An empty header is how HTTP writes an empty list.
            (None, Location::Header) => {
                omitted.in_delimited(value, parameter.serialization.unescaped());
            }
            (None, _) => omitted.in_delimited(value, parameter.serialization),
        }
        omitted
    }

    /// Refuses a write for what would be omitted. For a read it gives the places, for a note.
    pub fn refuse(
        self,
        operation: &ExtractedOperation,
        findings: &mut Findings,
        faults: &mut Faults,
    ) -> Vec<String> {
        if operation.is_read_only() {
            return self.found.into_iter().map(|(place, _)| place).collect();
        }
        if let Some((place, delimiter)) = self.split {
            let reason = format!(
                "it holds {delimiter:?}, which separates the items, so the API would read it as \
                 several; if that is meant, give each as an item"
            );
            findings.fault(|| (place, reason));
        }
        for (place, what) in self.found {
            findings.forget(&place);
            let reason = if self.place == BODY {
                format!(
                    r#"a form cannot hold {what}; give a value, or leave the field out. Many APIs clear a field that is """#
                )
            } else {
                format!(
                    "a parameter cannot hold {what}, and without it the call may act on more than \
                     is meant; give a value"
                )
            };
            faults.invalid(&place, reason);
        }
        Vec::new()
    }

    /// Looks at a value that is written as pairs.
    pub fn in_pairs(&mut self, value: &Value, how: Serialization) {
        if how.explode || matches!(how.style, Style::DeepObject | Style::Dotted) {
            self.at_any_depth(value);
        } else {
            self.add_if_empty(value);
            self.in_delimited(value, how);
        }
    }

    /// Looks at a value that is one part of a multipart body, or if it is a list, one for each item.
    pub fn in_parts(&mut self, value: &Value) {
        match value {
            Value::Object(_) => {}
            Value::Array(items) if !items.is_empty() => self.each(value, |omitted, item| {
                if item.is_null() {
                    omitted.add_if_empty(item);
                }
            }),
            _ => self.add_if_empty(value),
        }
    }

    /// Calls `look` with the place moved one step down.
    pub fn under(&mut self, step: impl Display, look: impl FnOnce(&mut Self)) {
        let outer = self.place.len();
        // Writing to a string cannot fail.
        let _ = write!(self.place, "{step}");
        look(self);
        self.place.truncate(outer);
    }

    pub fn add_if_empty(&mut self, value: &Value) {
        let what = match value {
            Value::Null => "null",
            Value::Array(items) if items.is_empty() && !self.writes_empty_lists => "an empty list",
            Value::Object(members) if members.is_empty() => "an empty object",
            _ => return,
        };
        if self.found.len() < MAX_FOUND {
            self.found.push((self.place.clone(), what));
        }
    }

    fn at_any_depth(&mut self, value: &Value) {
        self.add_if_empty(value);
        self.each(value, Self::at_any_depth);
    }

    /// What nests deeper than a list of scalars is written as JSON, which loses nothing.
    fn in_delimited(&mut self, value: &Value, how: Serialization) {
        let delimiter = match how.style {
            Style::Delimited(delimiter) => Some(delimiter),
            // An item's own comma is escaped, unless reserved characters pass.
            _ => how.allow_reserved.then_some(','),
        };
        self.each(value, |omitted, piece| {
            // In a header, quotes keep an item together.
            let text = piece.as_str().filter(|text| !text.starts_with('"')).unwrap_or_default();
            if let Some(delimiter) = delimiter.filter(|it| text.contains(*it)) {
                omitted.split.get_or_insert_with(|| (omitted.place.clone(), delimiter));
            }
            if piece.is_null() || piece.as_array().is_some_and(|it| !it.iter().any(is_container)) {
                omitted.at_any_depth(piece);
            }
        });
    }

    pub fn in_form(
        &mut self,
        form: &Value,
        encodings: &HashMap<String, Encoding>,
        nesting: Nesting,
    ) {
        for (name, value) in form.as_object().into_iter().flatten() {
            if let Some(how) = field_style(value, encodings.get(name)) {
                let (value, how) = nesting.of_field(name).apply(value, how);
                self.under(format_args!(".{}", shorten(name, 80)), |it| it.in_pairs(&value, how));
            }
        }
    }

    fn each(&mut self, value: &Value, look: impl Fn(&mut Self, &Value)) {
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.under(format_args!("[{index}]"), |omitted| look(omitted, item));
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            self.under(format_args!(".{}", shorten(key, 80)), |omitted| look(omitted, member));
        }
    }
}

/// The note on the places that a read was sent without.
pub(super) fn note(places: &[String]) -> Option<String> {
    let named: Vec<_> =
        places.iter().take(MAX_NOTED).map(|place| format!("`{}`", shorten(place, 200))).collect();
    let more = if places.len() > MAX_NOTED { ", and more" } else { "" };
    (!named.is_empty()).then(|| format!("Left out, since it is empty: {}{more}.", named.join(", ")))
}
