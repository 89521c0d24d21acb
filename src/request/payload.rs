//! Checks the `body` argument against the schema of its media type.

use serde_json::{Map, Value};

use super::{
    Builder, Faults,
    arguments::{Checks, FIXED, parsed_if_open},
    negotiation::ContentType,
    style::is_container,
};
use crate::{
    api::{MediaKind, MediaType},
    catalog::{BODY, BodyArgument, BodyFormat, negotiation::CONTENT_TYPE},
    schema::{Budget, Destination, Findings, Id, Leniency, Schemas, Types, shorten},
    setting::Setting,
};

/// A body that is ready to be written.
pub(super) struct Payload<'a> {
    pub value: Value,
    pub media_type: MediaType,
    /// None for a body that the document does not declare.
    pub format: Option<&'a BodyFormat>,
    /// What it was checked against.
    pub schema: Id,
}

impl Payload<'_> {
    /// Names the fields that are `null`, which a form has no way to write.
    pub fn note_on_nulls(&self) -> Option<String> {
        const MAX_NAMED: usize = 10;
        let kind = self.media_type.kind;
        let fields = self
            .value
            .as_object()
            .filter(|_| matches!(kind, MediaKind::Form | MediaKind::Multipart))?;
        let is_json = |name: &str| {
            let encoding = self.format.and_then(|format| format.source.encodings.get(name));
            let media_type = encoding.and_then(|encoding| encoding.media_type.as_ref());
            kind == MediaKind::Form && media_type.is_some_and(|it| it.kind == MediaKind::Json)
        };
        let nulls =
            fields.iter().filter(|(name, value)| value.is_null() && !is_json(name.as_str()));
        let places: Vec<_> = nulls
            .take(MAX_NAMED)
            .map(|(name, _)| format!("`{BODY}.{}`", shorten(name, 80)))
            .collect();
        let advice = r#"Many APIs clear a field that is ""."#;
        (!places.is_empty())
            .then(|| format!("Left out, since a form has no null: {}. {advice}", places.join(", ")))
    }
}

/// A body as one media type would take it.
pub(super) struct Reading<'a> {
    pub payload: Payload<'a>,
    pub findings: Findings,
}

impl<'a> Builder<'a> {
    pub(super) fn payload(
        &self,
        body: &'a BodyArgument,
        given: Option<Value>,
        content_type: ContentType<'a>,
        faults: &mut Faults,
        checks: &mut Checks,
    ) -> Option<Payload<'a>> {
        let given = self.given_body(body, given, faults)?;
        let is_open = matches!(content_type, ContentType::Open);
        let reading = match (content_type, &body.formats[..]) {
            (ContentType::Refused, _) => return None,
            (ContentType::Chosen(format, media_type), _) => {
                self.reading(format, media_type, given, &checks.budget)
            }
            (ContentType::Open, [only]) => {
                self.reading(only, only.media_type.clone(), given, &checks.budget)
            }
            (ContentType::Open, several) => self.best_reading(several, &given),
        };
        let Reading { mut payload, mut findings } =
            reading.map_err(|limit| faults.invalid(BODY, limit)).ok()?;
        let passes = self.passes(&mut findings, faults);
        if passes {
            self.encode_files(&mut payload.value, &mut findings, faults);
        }
        checks.remarks.absorb(findings);
        if let Some(choices) = body.choices(self.operation).filter(|_| is_open) {
            let chosen = &payload.media_type.mime;
            checks.choice = Some(format!("The body was sent as {chosen}."));
            if !passes {
                let choices = choices.join(", ");
                faults.advise(format!(
                    "The body was checked as {chosen}; `{CONTENT_TYPE}` picks one of {choices}."
                ));
            }
        }
        passes.then(|| add_fixed_fields(body, &mut payload.value, faults))??;
        Some(payload)
    }

    /// The value to check, if a body is to be sent.
    fn given_body(
        &self,
        body: &BodyArgument,
        given: Option<Value>,
        faults: &mut Faults,
    ) -> Option<Value> {
        let schemas = self.operation.schemas();
        let admits_null = || {
            schemas
                .conform(body.schema, BODY, &mut Value::Null, Leniency::default())
                .problems
                .is_empty()
        };
        let given = given.filter(|value| !value.is_null() || (body.required && admits_null()));
        if given.is_none() && body.required && self.validates {
            let expected = schemas.expectation(body.listed);
            faults.unless(Setting::NoValidate, |faults| faults.missing(BODY, &expected));
            return None;
        }
        given.or((!body.pinned.is_empty() || !body.defaults.is_empty()).then(|| Map::new().into()))
    }

    /// Fails at the limit on JSON in strings.
    pub(super) fn reading(
        &self,
        format: &'a BodyFormat,
        media_type: MediaType,
        given: Value,
        budget: &Budget,
    ) -> Result<Reading<'a>, String> {
        let schemas = self.operation.schemas();
        let (schema, destination) = self.schema_for(format, &media_type, &given);
        let mut value = parsed_if_open(given, schemas.is_untyped(schema), budget)?;
        let encodings = format.source.encodings.values();
        let mut part_types = encodings.filter_map(|encoding| encoding.media_type.as_ref());
        let mut leniency = self.leniency(destination);
        leniency.takes_files = true;
        leniency.is_partial = media_type.is_merge_patch();
        leniency.nests_json |= part_types.any(|part| part.kind == MediaKind::Json);
        // Where the body as a whole is listed as JSON text, nothing within it is.
        let listed = self.operation.signature().body.as_ref().map_or(schema, |body| body.listed);
        leniency.is_basic =
            leniency.is_basic && (listed == schema || schemas.json_text_types(listed).is_none());
        let findings = schemas.conform_within(budget, schema, BODY, &mut value, leniency);
        Ok(Reading {
            payload: Payload { value, media_type, format: Some(format), schema },
            findings,
        })
    }

    fn schema_for(
        &self,
        format: &BodyFormat,
        media_type: &MediaType,
        given: &Value,
    ) -> (Id, Destination) {
        let schemas = self.operation.schemas();
        let declared = schemas.merged(format.declared);
        let schema = match media_type.kind {
            MediaKind::Text if media_type.is_yaml() && is_container(given) => {
                let is_text = declared.types == Types::STRING;
                return (if is_text { Schemas::OPEN } else { format.declared }, Destination::Json);
            }
            MediaKind::Json if self.is_hidden_patch(format, media_type, given) => {
                schemas.json_patch()
            }
            kind if kind == format.media_type.kind => format.schema(self.operation),
            // The caller has picked a type within a range such as `*/*`.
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
    fn is_hidden_patch(&self, format: &BodyFormat, media_type: &MediaType, given: &Value) -> bool {
        let schemas = self.operation.schemas();
        if !media_type.is_json_patch() || schemas.takes_lists(format.declared) {
            return false;
        }
        if given.is_array() || given.as_str().is_some_and(|text| text.trim_start().starts_with('['))
        {
            return !schemas.is_untyped(format.declared);
        }
        schemas.merged(format.declared).properties.is_empty()
            && self.operation.detail().bodies().nth(1).is_some()
    }
}

/// None if there are such fields, and the body is no object.
fn add_fixed_fields(body: &BodyArgument, value: &mut Value, faults: &mut Faults) -> Option<()> {
    for (name, default) in &body.defaults {
        value.as_object_mut()?.entry(name).or_insert_with(|| default.clone());
    }
    for (name, pinned) in &body.pinned {
        if value.as_object_mut()?.insert(name.clone(), pinned.clone()).is_some() {
            faults.invalid(&format!("{BODY}.{name}"), FIXED);
        }
    }
    Some(())
}
