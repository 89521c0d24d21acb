//! `_save`: writes a reply to a file, and gives a receipt in its place.

use std::{io, path::PathBuf};

use bytes::Bytes;
use http::{
    HeaderValue,
    header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE},
};
use serde_json::{Map, Value};

use super::text::file_name;
use crate::{
    ApiResponse, CallError, Effect, Note, OpenApiError,
    base::{
        caller_folder::{CallerFolder, Saved},
        mark::cut_text,
    },
    catalog::{Control, Usage},
    reply::{
        body::Body,
        json::{Json, envelope::Envelope},
        note::Stop,
        render::Rendering,
        shape::{self, Shape},
    },
    schema::Schemas,
};

const DESCRIPTION: &str = "File name: save the reply, and get only its path";

/// The most that a receipt shows of each error in the reply.
const ERROR_BYTES: usize = 500;

pub(crate) const SAVE: Control<String> = Control {
    usage: Usage {
        is_refused_in_body: true,
        ..Usage::listed("_save", Schemas::TEXT, DESCRIPTION, |it| it.exposure().has_folder)
    },
    parse: file_name,
};

/// A file that a call's reply is to become.
pub(crate) struct Save {
    folder: CallerFolder,
    name: PathBuf,
    fields: Vec<String>,
    is_read: bool,
    budget: Option<usize>,
}

impl Save {
    /// Checks the name, before the call is made.
    pub fn new(name: &str, rendering: &Rendering) -> Result<Self, CallError> {
        let refuse = |why| CallError::invalid(SAVE.usage.name, format!("{why}. Nothing was sent."));
        let folder = rendering.destination.clone().ok_or_else(CallerFolder::missing);
        let folder = folder.map_err(refuse)?;
        Ok(Self {
            name: folder.check_name(name).map_err(refuse)?,
            folder,
            fields: rendering.fields.clone(),
            is_read: rendering.effect == Effect::Read,
            budget: rendering.budget,
        })
    }

    /// Whether to save the response. A success without content gets a note instead.
    pub fn takes(response: &mut ApiResponse) -> bool {
        if response.is_dry_run() || response.status >= 400 {
            return false;
        }
        let has_content = response.status < 300 && !response.body.is_empty();
        let note = || Note::Other("No file was saved, since the reply has no content.".to_owned());
        response.notes.extend((!has_content).then(note));
        has_content
    }

    /// The response with a receipt as its body. Its status and notes stay.
    pub fn write(self, mut response: ApiResponse) -> Result<ApiResponse, CallError> {
        let mut body = response.decode();
        self.select(&mut body, &mut response.notes);
        let saved = match self.folder.save(&self.name, &body.data) {
            Ok(saved) => saved,
            Err(error) => return Err(self.failure(error, response.status, body)),
        };
        response.body = Value::from(receipt(&saved, &body, &response)).to_string().into();
        // The usual note on a write's pages is left to its reply, which the model does not see now.
        if response.notes.iter().any(|it| matches!(it, Note::Pages(it) if it.stop == Stop::Write)) {
            response.notes.push(Note::Other("The file has one page, and more remain.".to_owned()));
        }
        response.headers.remove(CONTENT_LENGTH);
        response.headers.remove(CONTENT_DISPOSITION);
        response.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(response)
    }

    /// Applies `_fields`. Where it does not apply, the bytes stay as the API sent them.
    fn select(&self, body: &mut Body, notes: &mut Vec<Note>) {
        if self.fields.is_empty() {
            return;
        }
        let Some(text) = body.text.take() else { return notes.push(Note::FieldsNotApplied) };
        let (fields, is_repeatable) = (&self.fields, self.is_read);
        let shape = Shape { fields, is_repeatable, ..Shape::default() };
        let (selected, _) = shape.apply(text, notes);
        if notes.contains(&Note::FieldsNotApplied) {
            return;
        }
        if body.is_lossy {
            let lossy = "Bytes that are not valid in the reply's charset were saved as \u{FFFD}.";
            notes.push(Note::Other(lossy.to_owned()));
        }
        body.data = Bytes::from(selected);
    }

    /// A read can be repeated. A write's reply is the only copy, so the error holds what fits of it.
    fn failure(&self, error: io::Error, status: u16, body: Body) -> CallError {
        let mut message = format!(
            "The call was made and answered {status}, but its reply could not be saved as {:?}: \
             {error}. No file was left.",
            self.name
        );
        if !self.is_read {
            let words = match str::from_utf8(&body.data) {
                Ok(text) => shape::fit(text.to_owned(), self.budget, &mut Vec::new()),
                Err(_) => body.describe(),
            };
            message += &format!(" Do not repeat the write. Its reply: {words}");
        }
        let error = OpenApiError::IoError(io::Error::new(error.kind(), message.clone()));
        CallError { status: Some(status), ..CallError::new(error, message) }
    }
}

fn receipt(saved: &Saved, body: &Body, response: &ApiResponse) -> Map<String, Value> {
    let mut receipt = Map::new();
    let mut put = |name: &str, value: Value| drop(receipt.insert(name.to_owned(), value));
    put("path", saved.path.to_string_lossy().into());
    put("bytes", saved.bytes.into());
    if let Some(media_type) = &body.media_type {
        put("mediaType", media_type.as_str().into());
    }
    let text = body.text.as_deref().or_else(|| str::from_utf8(&body.data).ok());
    let records = text.and_then(|text| records(text, body.media_type.as_deref()));
    let count = records.as_ref().map(|(_, count)| *count);
    if let Some((list, count)) = records {
        put("records", count.into());
        list.into_iter().for_each(|list| put("recordsIn", list.into()));
    }

    // `complete` is never true, since nothing here proves that.
    if response.is_part(count) {
        put("complete", false.into());
    }
    receipt.extend(errors(Json(text.unwrap_or_default().trim_ascii_start())));
    receipt
}

/// The members by which a reply tells of a failure in spite of its status.
fn errors(root: Json) -> impl Iterator<Item = (String, Value)> {
    root.always_kept().into_iter().filter_map(move |name| {
        let Json(json) = root.get(name)?;
        let shown = cut_text(json, ERROR_BYTES);
        let value = serde_json::from_str(&shown).unwrap_or_else(|_| Value::from(shown));
        let is_blank = matches!(json, "null" | "\"\"" | "[]" | "{}" | "0")
            || json == "false" && name.starts_with("error");
        (!is_blank).then(|| (name.to_owned(), value))
    })
}

/// How many records a list has, and its path if it lies in an object.
fn records(text: &str, media_type: Option<&str>) -> Option<(Option<String>, usize)> {
    let is = |words: &[&str]| words.iter().any(|it| media_type.unwrap_or_default().contains(it));
    let root = Json(text.trim_ascii());
    let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(root.0).is_ok();
    if root.is_array() && is_json() {
        Some((None, root.items().count()))
    } else if is(&["ndjson", "jsonl", "json-seq", "json-lines"]) {
        Some((None, text.lines().filter(|line| !line.trim().is_empty()).count()))
    } else if is(&["csv"]) {
        // A quoted field may hold line breaks, and the first row names the columns. A quote opens
        // only at a field's start, or as the second of a pair.
        let (mut is_quoted, mut may_open) = (false, true);
        let rows = root.0.split(|character| {
            let toggles = character == '"' && (is_quoted || may_open);
            is_quoted ^= toggles;
            may_open = toggles
                || matches!(character, ',' | ';' | '\t' | '|' | '\n')
                || may_open && character == ' ';
            character == '\n' && !is_quoted
        });
        Some((None, rows.filter(|row| !row.trim().is_empty()).skip(1).count()))
    } else if root.is_object() && is_json() {
        let envelope = Envelope::of(root);
        envelope.list().map(|list| (Some(list.path.clone()), list.value.items().count()))
    } else {
        None
    }
}
