//! Checks the `body` argument.

use serde_json::{Map, Value};

use super::{
    Faults,
    bound::Payload,
    checks::Checks,
    multipart::omitted_from_parts,
    negotiation::ContentType,
    nesting::Nesting,
    omitted::Omitted,
    pins::Pins,
    reading::{Reading, best_reading, reading},
    style::is_container,
};
use crate::{
    api::{MediaKind, MediaType},
    base::setting::Setting,
    catalog::{
        BODY, BodyArgument, BodyFormat, ExtractedOperation,
        negotiation::{CONTENT_TYPE, body_types},
    },
    schema::{self, FileShape},
};

pub(super) fn payload<'a>(
    checks: &mut Checks<'a>,
    body: &'a BodyArgument,
    given: Option<Value>,
    content_type: ContentType<'a>,
    faults: &mut Faults,
) -> Option<Payload<'a>> {
    let operation = checks.operation;
    let given = given_body(checks, body, given, faults)?;
    let is_open = matches!(content_type, ContentType::Open);
    let reading = match (content_type, &body.formats[..]) {
        (ContentType::Refused, _) => return None,
        (ContentType::Chosen(format, media_type), _) => {
            reading(checks, format, media_type, given, &checks.budget)
        }
        (ContentType::Undeclared(format, media_type), _) => {
            let kind = undeclared_kind(format, &media_type, &given);
            reading(checks, format, MediaType { kind, ..media_type }, given, &checks.budget)
        }
        (ContentType::Open, [only]) => {
            reading(checks, only, only.media_type.clone(), given, &checks.budget)
        }
        (ContentType::Open, several) => best_reading(checks, several, &given),
    };
    let Reading { mut payload, mut findings } =
        reading.map_err(|limit| faults.invalid(BODY, limit)).ok()?;
    // The caller can neither see a pinned field nor fix it.
    body.pinned.iter().for_each(|field| findings.forget(&format!("{BODY}.{}", field.name)));
    // An item that came as JSON in a string has become an object only now.
    Pins(operation).add(&mut payload.value, payload.media_type.kind);
    Pins(operation).check(&payload, faults);
    let omitted = omitted_from_body(operation, &payload);
    let passes = checks.passes(omitted, &mut findings, faults);
    if passes {
        checks.files.encode_in(&mut payload.value, &mut findings, faults);
    }
    checks.remarks.absorb(findings);
    let choices = body_types(operation.schemas(), operation.http_method(), body);
    if let Some(choices) = choices.filter(|_| is_open) {
        let chosen = &payload.media_type.mime;
        checks.choice = Some(format!("The body was sent as {chosen}."));
        if !passes {
            let choices = choices.join(", ");
            faults.advise(format!(
                "The body was checked as {chosen}; `{CONTENT_TYPE}` picks one of {choices}."
            ));
        }
    }
    if let Value::Object(fields) = &mut payload.value {
        for (name, default) in &body.defaults {
            fields.entry(name).or_insert_with(|| default.clone());
        }
    }
    passes.then_some(payload)
}

fn omitted_from_body(operation: &ExtractedOperation, payload: &Payload) -> Omitted {
    let mut omitted = Omitted::at(BODY);
    match (payload.media_type.kind, payload.format) {
        (MediaKind::Form, Some(format)) => {
            let nesting = Nesting::of(operation, payload.schema);
            omitted.in_form(&payload.value, &format.source.encodings, nesting);
        }
        (MediaKind::Multipart, _) => omitted_from_parts(operation, payload, &mut omitted),
        _ => {}
    }
    omitted
}

/// The value to check, if a body is to be sent.
fn given_body(
    checks: &Checks,
    body: &BodyArgument,
    given: Option<Value>,
    faults: &mut Faults,
) -> Option<Value> {
    let operation = checks.operation;
    let schemas = operation.schemas();
    let admits_null = || {
        let (budget, leniency) = Default::default();
        let null = &mut Value::Null;
        schema::conform(schemas, &budget, body.schema, BODY, null, leniency).problems.is_empty()
    };
    let given = given.filter(|value| !value.is_null() || (body.required && admits_null()));
    if given.is_none() && body.required && checks.validates() {
        let mut expected = schemas.expectation(body.listed);
        let others = operation.exposure().control_usages().filter(|it| it.replaces_body);
        for other in others.filter(|it| (it.is_listed)(operation)) {
            expected += &format!(", or `{}` in its place", other.name);
        }
        faults.unless(Setting::NoValidate, |faults| faults.missing(BODY, &expected));
        return None;
    }
    let has_fields = !body.pinned.is_empty() || !body.defaults.is_empty();
    given.or((has_fields && !schemas.takes_lists(body.schema)).then(|| Map::new().into()))
}

/// How a body is written in a media type that the document does not declare.
fn undeclared_kind(format: &BodyFormat, media_type: &MediaType, given: &Value) -> MediaKind {
    let is_file = FileShape::of(given) != FileShape::None;
    match media_type.kind {
        _ if format.media_type.kind == MediaKind::Binary && (is_file || given.is_string()) => {
            MediaKind::Binary
        }
        MediaKind::Binary if is_container(given) && !is_file && media_type.names_no_format() => {
            MediaKind::Json
        }
        kind => kind,
    }
}
