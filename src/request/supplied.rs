//! Lets a body come from elsewhere than the `body` argument, under the same rules.

use std::{any::Any, time::Duration};

use bytes::Bytes;
use serde_json::{Map, Value};

use super::{
    Controls, Faults,
    body::in_utf8,
    bound::Payload,
    checks::{Checks, Validation},
    marks,
    negotiation::{ContentType, pinned_content_type},
    omitted::Omitted,
    pins::Pins,
    reading::{body_leniency, schema_for},
};
use crate::{
    api::{MediaKind, MediaType},
    catalog::{BODY, BodyFormat, Control, ExtractedOperation},
    schema::{self, Destination, Findings, Id, Leniency, Schemas},
};

pub(crate) trait BodySource {
    /// Takes its own arguments out of `given`, and may put a `body` there.
    fn supply(&self, given: &mut Map<String, Value>, rules: &mut BodyRules) -> Supplied;
}

pub(crate) enum Supplied {
    /// The `body` argument is the body.
    Argument,
    /// The `Content-Type` and the bytes.
    Written(String, Bytes),
    /// The faults say why.
    Refused,
}

/// A value within a JSON body, or all of it.
pub(crate) struct Piece<'a> {
    pub format: &'a BodyFormat,
    pub media_type: &'a MediaType,
    /// It must pass one of them.
    pub schemas: &'a [Id],
    pub place: &'a str,
    pub position: Position,
}

/// Pins apply to the fields of a body, and to those of its items.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Position {
    Body,
    Item,
    Deeper,
}

/// The checks of one call, for a [`BodySource`].
pub(crate) struct BodyRules<'a, 'b> {
    pub(super) checks: &'b mut Checks<'a>,
    pub(super) content_type: &'b ContentType<'a>,
    pub(super) notes: &'b mut Vec<String>,
    pub faults: &'b mut Faults,
}

impl<'a> BodyRules<'a, '_> {
    pub fn operation(&self) -> &'a ExtractedOperation {
        self.checks.operation
    }

    pub fn formats(&self) -> &'a [BodyFormat] {
        self.operation().signature().formats()
    }

    /// The type that `_content_type` or a pin has picked.
    pub fn chosen(&self) -> Option<(&'a BodyFormat, MediaType)> {
        match self.content_type {
            ContentType::Chosen(format, it) | ContentType::Undeclared(format, it) => {
                Some((format, it.clone()))
            }
            ContentType::Open | ContentType::Refused => None,
        }
    }

    pub fn max_bytes(&self) -> usize {
        self.checks.files.capacity
    }

    /// Whether a file's name and size are to stand for its content.
    pub fn is_only_shown(&self) -> bool {
        self.checks.files.names_only
    }

    /// Takes a control out of `given`.
    pub fn take<T: Any + Clone + Send + Sync>(
        &mut self,
        control: &Control<T>,
        given: &mut Map<String, Value>,
    ) -> Option<T> {
        let mut controls = Controls::default();
        controls.read(&[control], self.operation(), Duration::ZERO, given, self.faults);
        controls.get(control).cloned()
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    pub fn note_unchecked(&mut self) {
        if self.checks.validates() {
            self.note("A body this large is checked in parts, so not against every rule.".into());
        }
    }

    /// Refuses a `body` argument that is wrong if the document is right.
    pub fn refuse_unless_unchecked(&mut self, reason: String) -> Supplied {
        if self.checks.validation == Validation::Unchecked {
            return Supplied::Argument;
        }
        self.faults.unless_unchecked(|faults| faults.invalid(BODY, reason));
        Supplied::Refused
    }

    /// Adds a fault against the schema.
    pub fn mismatch(&mut self, place: &str, reason: String) {
        let mut findings = Findings::default();
        findings.fault(|| (place.to_owned(), reason));
        self.checks.passes(Omitted::at(BODY), &mut findings, self.faults);
    }

    /// The `Content-Type` for JSON of this type.
    pub fn content_type(&self, media_type: &MediaType) -> String {
        pinned_content_type(self.operation()).unwrap_or_else(|| in_utf8(&media_type.mime, false))
    }

    pub fn json_schema(&self, format: &BodyFormat, media_type: &MediaType, is_list: bool) -> Id {
        let like = if is_list { Value::Array(Vec::new()) } else { Map::new().into() };
        schema_for(self.operation(), format, media_type, &like).0
    }

    /// For a `body` that is put among the arguments, which have been searched by then.
    pub fn check_marks(&mut self, body: &Value) {
        marks::search_value(self.operation(), BODY, body, self.faults);
    }

    /// Checks bytes that are sent as they are for marks and pins, and gives their `Content-Type`.
    pub fn check_bytes(
        &mut self,
        format: &BodyFormat,
        media_type: MediaType,
        content_type: String,
        bytes: &[u8],
    ) -> String {
        let operation = self.operation();
        let content_type = pinned_content_type(operation).unwrap_or(content_type);
        marks::search_bytes(operation, bytes, media_type.kind != MediaKind::Binary, self.faults);
        let media_type = MediaType { kind: MediaKind::Binary, ..media_type };
        let payload =
            Payload { value: Value::Null, media_type, format: Some(format), schema: Schemas::OPEN };
        Pins(operation).check_raw(&payload, &content_type, bytes, self.faults);
        content_type
    }

    /// Checks a piece for marks, against its schema and against the pins, and makes it as it is sent.
    pub fn check_piece(&mut self, piece: &Piece, value: &mut Value) {
        let operation = self.operation();
        marks::search_value(operation, piece.place, value, self.faults);
        self.as_body(piece, value, |body, _| Pins(operation).add(&mut body.value, MediaKind::Json));
        let mut findings = self.conform(piece, value);
        if piece.position != Position::Deeper {
            for field in operation.signature().body.iter().flat_map(|body| &body.pinned) {
                findings.forget(&format!("{}.{}", piece.place, field.name));
            }
        }
        self.as_body(piece, value, |body, faults| {
            // An item that came as JSON in a string has become an object only now.
            Pins(operation).add(&mut body.value, MediaKind::Json);
            Pins(operation).check(body, faults);
        });
        if self.checks.passes(Omitted::at(BODY), &mut findings, self.faults) {
            self.checks.files.encode_in(value, &mut findings, self.faults);
            self.checks.remarks.absorb(findings);
        }
    }

    /// Nothing tells which of several schemas is meant, so the value is then left as it is.
    fn conform(&self, piece: &Piece, value: &mut Value) -> Findings {
        let Checks { operation, budget, .. } = &*self.checks;
        let leniency = Leniency {
            // A file's JSON needs no spelling that a client's limits would force.
            is_basic: false,
            has_parts_apart: true,
            ..body_leniency(self.checks, piece.format, piece.media_type, Destination::Json)
        };
        let conform = |id, value: &mut Value, leniency| {
            schema::conform(operation.schemas(), budget, id, piece.place, value, leniency)
        };
        if let [only] = piece.schemas {
            return conform(*only, value, leniency);
        }
        let leniency = Leniency { takes_files: false, ..leniency };
        let trials = piece.schemas.iter().map(|id| conform(*id, &mut value.clone(), leniency));
        let best = trials.min_by_key(|findings| findings.problems.count);
        best.filter(|findings| !findings.problems.is_empty()).unwrap_or_default()
    }

    /// Gives `visit` the piece as a body: itself, or a list of this one item.
    fn as_body(
        &mut self,
        piece: &Piece,
        value: &mut Value,
        visit: impl Fn(&mut Payload, &mut Faults),
    ) {
        let has_pins = self.operation().exposure().field_pins().next().is_some();
        if !has_pins || piece.position == Position::Deeper {
            return;
        }
        let is_item = piece.position == Position::Item;
        let mut body = Payload {
            value: if is_item { Value::Array(vec![value.take()]) } else { value.take() },
            media_type: piece.media_type.clone(),
            format: Some(piece.format),
            schema: Schemas::OPEN,
        };
        visit(&mut body, self.faults);
        *value = match body.value.get_mut(0).filter(|_| is_item) {
            Some(item) => item.take(),
            None => body.value,
        };
    }
}
