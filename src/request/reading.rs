//! Checks a body against the media type that the caller chose, or else the one that fits best.

use std::collections::HashSet;

use http::Method;
use serde_json::Value;

use super::{
    bound::Payload,
    checks::{Checks, parsed_if_open},
    file::stated_type,
    pins::Pins,
    style::{self, is_container},
};
use crate::{
    api::{MediaKind, MediaType},
    catalog::{BODY, BodyFormat, Effect, ExtractedOperation},
    schema::{
        self, Budget, Destination, FileShape, Findings, Id, Leniency, Schemas, Types,
        is_meant_as_json,
    },
};

/// A body as one media type would take it.
pub(super) struct Reading<'a> {
    pub payload: Payload<'a>,
    pub findings: Findings,
}

/// Fails at the limit on JSON in strings.
pub(super) fn reading<'a>(
    checks: &Checks<'a>,
    format: &'a BodyFormat,
    media_type: MediaType,
    given: Value,
    budget: &Budget,
) -> Result<Reading<'a>, String> {
    let operation = checks.operation;
    let schemas = operation.schemas();
    let (schema, destination) = schema_for(operation, format, &media_type, &given);
    let body = operation.signature().body.as_ref();
    let has_pins =
        media_type.kind < MediaKind::Text && body.is_some_and(|it| !it.pinned.is_empty());
    let mut value = parsed_if_open(given, schemas.is_untyped(schema) || has_pins, budget)?;
    Pins(operation).add(&mut value, media_type.kind);
    let mut leniency = body_leniency(checks, format, &media_type, destination);
    // Where the body as a whole is listed as JSON text, nothing within it is.
    let listed = body.map_or(schema, |body| body.listed);
    leniency.is_basic = leniency.is_basic
        && (listed == schema || schema::json_text_types(schemas, listed).is_none());
    let findings = schema::conform(schemas, budget, schema, BODY, &mut value, leniency);
    Ok(Reading { payload: Payload { value, media_type, format: Some(format), schema }, findings })
}

pub(super) fn body_leniency(
    checks: &Checks,
    format: &BodyFormat,
    media_type: &MediaType,
    destination: Destination,
) -> Leniency {
    let encodings = format.source.encodings.values();
    let mut part_types = encodings.filter_map(|encoding| encoding.media_type.as_ref());
    let mut leniency = checks.leniency(destination);
    leniency.takes_files = true;
    leniency.refuses_typos = true;
    leniency.refuses_blanks &= destination != Destination::Json || is_update(checks.operation);
    // A lost filter widens a delete.
    leniency.refuses_empty_strings = checks.operation.effect() == Effect::Delete;
    leniency.is_partial = media_type.is_merge_patch();
    leniency.nests_json |= part_types.any(|part| part.kind == MediaKind::Json);
    leniency
}

/// Whether a field that is left out keeps its value, so that `null` can only mean to clear it.
fn is_update(operation: &ExtractedOperation) -> bool {
    let method = operation.http_method();
    let ends_in_placeholder = || {
        let path = operation.detail().key.path.write(str::to_owned, |_| "{}".to_owned());
        path.trim_end_matches('/').trim_end_matches(".json").ends_with("{}")
    };
    method == Method::PATCH || (method == Method::POST && ends_in_placeholder())
}

pub(super) fn schema_for(
    operation: &ExtractedOperation,
    format: &BodyFormat,
    media_type: &MediaType,
    given: &Value,
) -> (Id, Destination) {
    let schemas = operation.schemas();
    let declared = schemas.merged(format.declared);
    let schema = match media_type.kind {
        MediaKind::Text if media_type.is_yaml() && is_container(given) => {
            let is_text = declared.types == Types::STRING;
            return (if is_text { Schemas::OPEN } else { format.declared }, Destination::Json);
        }
        MediaKind::Json
            if media_type.is_json_patch() && is_implied_patch(operation, format, given) =>
        {
            schemas.json_patch()
        }
        kind if kind == format.media_type.kind => format.schema(operation),
        // The caller has picked a type within a range such as `*/*`, or an undeclared one.
        MediaKind::Text => Schemas::TEXT,
        MediaKind::Binary => Schemas::OPEN,
        _ => format.declared,
    };
    let destination = match media_type.kind {
        MediaKind::Json => Destination::Json,
        MediaKind::Form => Destination::Form,
        MediaKind::Multipart => Destination::Multipart,
        MediaKind::Text | MediaKind::Binary => Destination::Text,
    };
    (schema, destination)
}

/// Whether the body is a JSON Patch, though its schema does not say so. Where that has fields,
/// or no other type could take an object, the API may well mean plain JSON.
fn is_implied_patch(operation: &ExtractedOperation, format: &BodyFormat, given: &Value) -> bool {
    let schemas = operation.schemas();
    if schemas.takes_lists(format.declared) {
        return false;
    }
    if given.is_array() || given.as_str().is_some_and(|text| text.trim_start().starts_with('[')) {
        return !schemas.is_untyped(format.declared);
    }
    schemas.merged(format.declared).properties.is_empty()
        && operation.detail().bodies().nth(1).is_some()
}

/// How badly a media type suits a body. Lower is better, and earlier fields weigh more.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    /// The body holds a file, which this type would send as the object that describes it.
    loses_file: bool,
    is_other_kind: bool,
    /// Its schema knows none of the fields, so passing it proves nothing.
    is_unrelated: bool,
    fails: bool,
    is_other_file_type: bool,
    undeclared: usize,
    problems: usize,
}

/// The first type that fits, or else the closest, whose faults are the ones to fix.
pub(super) fn best_reading<'a>(
    checks: &Checks<'a>,
    formats: &'a [BodyFormat],
    given: &Value,
) -> Result<Reading<'a>, String> {
    let operation = checks.operation;
    let parsed = Budget::default().parse(given.as_str().unwrap_or_default())?;
    let shape = parsed.as_ref().unwrap_or(given);
    // Files need multipart if a field is one, and bytes if the whole body is one.
    let takes_files = |format: &&BodyFormat| match format.media_type.kind {
        MediaKind::Multipart => has_file_parts(operation, format, shape),
        kind => kind == MediaKind::Binary && FileShape::of(shape) != FileShape::None,
    };
    let file = formats.iter().find(takes_files).map(|format| format.media_type.kind);
    let (mut best, mut tried) = (None::<(Distance, Reading)>, HashSet::new());
    for (position, format) in formats.iter().enumerate() {
        let media_type = &format.media_type;
        let traits = (format.declared, media_type.is_json_patch(), media_type.is_merge_patch());
        let is_repeat = media_type.kind == MediaKind::Json && !tried.insert(traits);
        if is_repeat || (position > 0 && !could_be_meant(operation.schemas(), format, given, shape))
        {
            continue;
        }
        let reading =
            reading(checks, format, media_type.clone(), given.clone(), &Budget::default())?;
        // An object for a string is a fault in JSON, and no reason to send a form.
        if position > 0 && reading.findings.made_json > 0 && file.is_none() {
            continue;
        }
        let mut distance = distance(operation, &reading, shape, file);
        distance.is_unrelated = position > 0 && is_unrelated(operation, format, shape);
        if distance == Distance::default() {
            return Ok(reading);
        }
        if best.as_ref().is_none_or(|(least, _)| distance < *least) {
            best = Some((distance, reading));
        }
    }
    best.map(|(_, reading)| reading).ok_or_else(|| "this operation takes no body".to_owned())
}

fn distance(
    operation: &ExtractedOperation,
    reading: &Reading,
    shape: &Value,
    file: Option<MediaKind>,
) -> Distance {
    let Reading { payload: Payload { value, media_type, schema, .. }, findings } = reading;
    let schema = operation.schemas().merged(*schema);
    let wants_list = value.is_array() || media_type.is_json_patch();
    let names_file_type =
        media_type.kind == MediaKind::Binary && media_type.mime != mime::APPLICATION_OCTET_STREAM;
    Distance {
        loses_file: match file.filter(|kind| *kind != media_type.kind) {
            Some(MediaKind::Multipart) => !findings.has_files(),
            // Declared fields may be named as those of a file are.
            Some(_) => schema.properties.is_empty(),
            None => false,
        },
        is_other_kind: findings.is_other_kind()
            || (wants_list && !shape.is_array())
            || (!schema.properties.is_empty() && !value.is_object()),
        is_unrelated: false,
        fails: !findings.problems.is_empty(),
        is_other_file_type: names_file_type
            && stated_type(shape).is_some_and(|stated| !media_type.covers(&stated)),
        undeclared: findings.undeclared.count,
        problems: findings.problems.count,
    }
}

/// Text and bytes pass almost any schema, so they must not catch a body that has a fault.
fn could_be_meant(schemas: &Schemas, format: &BodyFormat, given: &Value, shape: &Value) -> bool {
    let media_type = &format.media_type;
    let text = given.as_str().filter(|text| shape.is_string() && !is_meant_as_json(text));
    match media_type.kind {
        MediaKind::Json => true,
        MediaKind::Form => shape.is_object(),
        MediaKind::Multipart => shape.is_object() || media_type.takes_unnamed_parts(),
        MediaKind::Text if media_type.is_yaml() => text.is_some() || is_container(given),
        MediaKind::Text if media_type.mime.essence_str().ends_with("xml") => {
            text.is_some_and(|text| text.trim_start().starts_with('<'))
        }
        MediaKind::Text => text.is_some(),
        MediaKind::Binary => {
            let declared = schemas.merged(format.declared).likely_types();
            FileShape::of(shape) != FileShape::None
                || (text.is_some() && !declared.has(Types::OBJECT))
        }
    }
}

/// Whether a multipart type would send a file object in the body as a file.
fn has_file_parts(operation: &ExtractedOperation, format: &BodyFormat, body: &Value) -> bool {
    let Value::Object(fields) = body else { return false };
    let (schemas, budget) = (operation.schemas(), Budget::default());
    let shape = |value: &Value| match value.as_str().filter(|text| text.starts_with('{')) {
        Some(text) => {
            let parsed = budget.parse(text).ok().flatten().unwrap_or_default();
            Some(FileShape::of(&parsed)).filter(|shape| *shape == FileShape::Clear)
        }
        None => Some(FileShape::of(value)),
    };
    fields.iter().any(|(name, value)| {
        let items = style::items(value);
        let mut declared = schemas.field(format.schema(operation), name);
        match items.iter().filter_map(shape).max() {
            None | Some(FileShape::None) => false,
            Some(FileShape::Possible) => {
                declared.any(|it| it.is_file || !(it.types.is_any() || schemas.takes_objects(it)))
            }
            Some(FileShape::Clear) => declared.all(|it| it.is_file || !schemas.takes_objects(it)),
        }
    })
}

fn is_unrelated(operation: &ExtractedOperation, format: &BodyFormat, body: &Value) -> bool {
    let schemas = operation.schemas();
    let Some(fields) = body.as_object().filter(|_| format.media_type.kind != MediaKind::Binary)
    else {
        return false;
    };
    let schema =
        if format.media_type.is_yaml() { format.declared } else { format.schema(operation) };
    let knows = |name: &String| schemas.field(schema, name).next().is_some();
    let has_fields = !schemas.merged(schema).properties.is_empty();
    schemas.is_untyped(schema) || (has_fields && !fields.is_empty() && !fields.keys().any(knows))
}
