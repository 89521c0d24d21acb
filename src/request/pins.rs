//! Checks a body and a query against the pins. A top-level field or an undeclared query parameter
//! of a pinned name is absent, or has the pin's value.

use std::collections::HashSet;

use memchr::memmem;
use serde_json::{Map, Value};
use url::form_urlencoded;

use super::{
    Faults,
    bound::{Payload, Values},
    faults::FIXED,
    style,
};
use crate::{
    CallError,
    api::{Location, MediaKind, MediaType, Style},
    base::{number, text::shorten},
    catalog::{Argument, BODY, ExtractedOperation, PinnedField, first_step},
    schema::Budget,
};

const UNREADABLE: &str = "the server's settings fix a field that this body may hold, and it cannot \
                          be checked in this form; give an object, as JSON or a form";

/// The pins as they apply to one operation.
pub(super) struct Pins<'a>(pub &'a ExtractedOperation);

impl Pins<'_> {
    /// Adds the pinned fields that an object, or each object of a list, lacks.
    pub fn add(&self, body: &mut Value, kind: MediaKind) {
        if kind == MediaKind::Binary {
            return;
        }
        for field in self.pinned_fields() {
            let may_be_patch = body.is_array() && !self.items_declare(&field.name);
            let records = match &mut *body {
                Value::Array(items) => items.as_mut_slice(),
                other => std::slice::from_mut(other),
            };
            let records = records.iter_mut().filter_map(Value::as_object_mut);
            for record in records.filter(|record| !may_be_patch || patch_step(record).is_none()) {
                record.entry(&field.name).or_insert_with(|| field.value(kind));
            }
        }
    }

    /// Checks a body that is written from its value.
    pub fn check(&self, payload: &Payload, faults: &mut Faults) {
        let kind = payload.media_type.kind;
        if self.0.exposure().field_pins().next().is_none() || payload.is_raw() {
            return;
        }
        match &payload.value {
            Value::String(text)
                if kind == MediaKind::Form || text.trim_start().starts_with(['{', '[']) =>
            {
                self.check_bytes(payload, kind, text.as_bytes(), faults);
            }
            value if style::is_container(value) => self.check_records(value, faults),
            _ if self.pinned_fields().is_empty() => {}
            _ => faults.invalid(BODY, UNREADABLE),
        }
        // The keys of an exploded object become fields of the form.
        for (name, encoding) in payload.format.iter().flat_map(|format| &format.source.encodings) {
            let is_exploded = encoding.serialization.is_some_and(|how| {
                how.explode && how.style == Style::Form && kind != MediaKind::Json
            });
            if let Some(Value::Object(members)) = payload.value.get(name).filter(|_| is_exploded) {
                members.iter().for_each(|(key, value)| self.check_field(key, Some(value), faults));
            }
        }
    }

    /// Checks a body that was given as text or as a file.
    pub fn check_raw(&self, payload: &Payload, sent_as: &str, bytes: &[u8], faults: &mut Faults) {
        if self.0.exposure().field_pins().next().is_none() || !payload.is_raw() {
            return;
        }
        let sent_as = MediaType::parse(sent_as).unwrap_or(MediaType::JSON);
        let essence = sent_as.mime.essence_str();
        let has_fields = sent_as.kind < MediaKind::Text
            || ["json", "yaml", "xml"].iter().any(|format| essence.contains(format));
        if has_fields || self.expects_pinned_field(payload) {
            self.check_bytes(payload, sent_as.kind, bytes, faults);
        }
    }

    /// The keys of an exploded object become names in the query, which many servers merge with the
    /// path's values and the body's fields.
    pub fn check_query(&self, values: &Values, query: &str, faults: &mut Faults) {
        let is_free_form =
            |(argument, value): &&(&Argument, Value)| match argument.parameter.location {
                Location::Query => value.is_object(),
                location => location == Location::QueryString,
            };
        let objects = || values.iter().filter(is_free_form).map(|(argument, _)| argument.schema);
        if self.0.exposure().pins.is_empty() || objects().next().is_none() {
            return;
        }
        let (schemas, signature) = (self.0.schemas(), self.0.signature());
        // A key that repeats a fixed name has been refused already.
        let fixed = signature.fixed.iter().map(|(at, name)| (*at, name));
        let declared = signature.given().map(|it| (it.parameter.location, &it.parameter.name));
        let known = fixed.chain(declared).filter(|(at, _)| *at == Location::Query);
        let known: HashSet<_> = known.map(|(_, name)| name.as_str()).collect();
        for (name, value) in form_pairs(query) {
            let stem = name.split(['[', '.']).next().unwrap_or_default();
            let is_declared = || objects().any(|id| schemas.nested(id, &name).is_some());
            if !known.contains(&*name)
                && !known.contains(stem)
                && self.breaks_pin(&name, Some(&value), is_declared)
            {
                faults.invalid(&name, FIXED);
            }
        }
    }

    fn check_bytes(&self, payload: &Payload, kind: MediaKind, bytes: &[u8], faults: &mut Faults) {
        // Bytes are sent as they are, so no field can be added to them.
        let text = str::from_utf8(bytes).ok().filter(|_| self.pinned_fields().is_empty());
        if let Some(form) = text.filter(|_| kind == MediaKind::Form) {
            form_pairs(form)
                .for_each(|(name, value)| self.check_field(&name, Some(&value), faults));
        } else if let Some(documents) = text.and_then(json_documents) {
            documents.iter().for_each(|document| self.check_records(document, faults));
        } else if self.expects_pinned_field(payload) || self.mentions_pin(bytes) {
            faults.invalid(BODY, UNREADABLE);
        }
    }

    /// Whether the document declares a field of a pinned name, or says nothing of this media type.
    fn expects_pinned_field(&self, payload: &Payload) -> bool {
        let mut pins = self.0.exposure().field_pins();
        !payload.is_declared() || pins.any(|(name, _)| self.declares(name))
    }

    /// Whether the bytes hold a pinned name as a word, or what could hide one: an escape, or UTF-16.
    fn mentions_pin(&self, bytes: &[u8]) -> bool {
        let lower = bytes.to_ascii_lowercase();
        let is_letter = |at: Option<usize>| {
            at.and_then(|at| lower.get(at)).is_some_and(u8::is_ascii_alphabetic)
        };
        let has_word = |word: String| {
            let mut starts = memmem::find_iter(&lower, &word);
            starts.any(|at| !is_letter(at.checked_sub(1)) && !is_letter(Some(at + word.len())))
        };
        let has_escape = |sign: &str| memmem::find(&lower, sign.as_bytes()).is_some();
        self.0.exposure().field_pins().map(|(name, _)| name.to_ascii_lowercase()).any(has_word)
            || [r"\u00", "\0\"\0"].into_iter().any(has_escape)
    }

    fn check_records(&self, body: &Value, faults: &mut Faults) {
        let records = style::items(body);
        for record in records.iter().filter_map(Value::as_object) {
            let is_step = body.is_array() && patch_step(record).is_some();
            let is_field = |name: &str| {
                !is_step
                    || !["op", "path", "from", "value"].contains(&name)
                    || self
                        .pinned_fields()
                        .iter()
                        .any(|it| it.name == name && self.items_declare(name))
            };
            for (name, value) in record.iter().filter(|(name, _)| is_field(name)) {
                self.check_field(name, Some(value), faults);
            }
            if is_step {
                self.check_patch_step(record, faults);
            }
        }
    }

    /// A step of a JSON Patch (RFC 6902) may test a pinned field, copy it, or set it to the pin.
    fn check_patch_step(&self, step: &Map<String, Value>, faults: &mut Faults) {
        let Some((op, path)) = patch_step(step) else { return };
        let value = step.get("value").filter(|_| matches!(op, "add" | "replace"));
        let moved = step.get("from").and_then(Value::as_str).filter(|_| op == "move");
        let changed = (op != "test").then_some((path, value));
        for (pointer, value) in changed.into_iter().chain(moved.map(|from| (from, None))) {
            let pointer = pointer.trim_start_matches('/');
            match (pointer.split('/').next().unwrap_or_default(), value) {
                ("", Some(whole)) if whole.is_object() && self.pinned_fields().is_empty() => {
                    self.check_records(whole, faults);
                }
                ("", _) => faults.invalid(
                    BODY,
                    "the server's settings fix a field; patch the others one by one",
                ),
                (name, _) => {
                    let value = value.filter(|_| name == pointer);
                    self.check_field(&crate::spec::unescape(name), value, faults);
                }
            }
        }
    }

    /// `value` is None where the field is removed, or changed in part.
    fn check_field(&self, name: &str, value: Option<&Value>, faults: &mut Faults) {
        if self.breaks_pin(name, value, || self.declares(name)) {
            faults.invalid(&format!("{BODY}.{}", shorten(name, 80)), FIXED);
        }
    }

    fn breaks_pin(
        &self,
        name: &str,
        value: Option<&Value>,
        is_declared: impl Fn() -> bool,
    ) -> bool {
        let spellings = [letters(name), letters(first_step(name))];
        // Servers read many spellings as one, but a field that the document declares is its own.
        let is_it = |pinned: &str| {
            pinned.eq_ignore_ascii_case(name)
                || (spellings.contains(&letters(pinned)) && !is_declared())
        };
        let mut pins = self.0.exposure().field_pins();
        let Some((pinned, text)) = pins.find(|(pinned, _)| is_it(pinned)) else { return false };
        let typed = self.pinned_fields().iter().find(|field| field.name == pinned);
        !value.is_some_and(|value| {
            typed.is_some_and(|field| field.json == *value)
                || (!value.is_null() && style::text(value) == text)
        })
    }

    fn declares(&self, name: &str) -> bool {
        let mut formats = self.0.signature().formats().iter();
        formats.any(|format| self.0.schemas().top_level_field(format.declared, name).is_some())
    }

    fn items_declare(&self, name: &str) -> bool {
        let mut formats = self.0.signature().formats().iter();
        formats.any(|format| self.0.schemas().item_field(format.declared, name).is_some())
    }

    fn pinned_fields(&self) -> &[PinnedField] {
        self.0.signature().body.as_ref().map_or(&[], |body| &body.pinned)
    }
}

/// Checks a JSON body that was not built from arguments.
pub(crate) fn check_pins(operation: &ExtractedOperation, json: &[u8]) -> Result<(), CallError> {
    let mut faults = Faults::default();
    if operation.exposure().field_pins().next().is_some() {
        match str::from_utf8(json).ok().and_then(json_documents) {
            Some(all) => all.iter().for_each(|it| Pins(operation).check_records(it, &mut faults)),
            None => faults.invalid(BODY, UNREADABLE),
        }
    }
    faults.finish()
}

/// Each pair as servers may read it: some split at `;` and others do not.
fn form_pairs(form: &str) -> impl Iterator<Item = (String, Value)> {
    let pieces = form.split('&').chain(form.split(['&', ';']));
    let pairs = pieces.flat_map(|piece| form_urlencoded::parse(piece.as_bytes()));
    pairs.map(|(name, value)| (name.into_owned(), value.into()))
}

/// The `op` and `path` of a step of a JSON Patch.
fn patch_step(record: &Map<String, Value>) -> Option<(&str, &str)> {
    Some((record.get("op")?.as_str()?, record.get("path")?.as_str()?))
}

/// By way of upper case, since Go reads `ſ` as `s`.
fn letters(name: &str) -> String {
    let upper = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_uppercase);
    upper.flat_map(char::to_lowercase).collect()
}

/// The JSON of a text, or of each of its lines. None if a key is repeated, since servers differ on
/// which of its values counts.
fn json_documents(text: &str) -> Option<Vec<Value>> {
    let budget = Budget::default();
    let count = |json: &str| number::text::tokens(json.as_bytes()).count();
    let parse = |text: &str| {
        let value = budget.parse(text).ok()??;
        (count(text) == count(&number::to_json(&value))).then_some(value)
    };
    let lines = || text.lines().filter(|line| !line.trim().is_empty()).map(parse).collect();
    parse(text).map(|whole| vec![whole]).or_else(lines)
}
