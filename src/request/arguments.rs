//! Checks the arguments of a call, and gives a value for each parameter and for the body.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::{
    Faults,
    bound::Bound,
    checks::{Checks, parsed_if_open},
    faults::FIXED,
    negotiation::{accept, content_type},
    omitted::{self, Omitted},
    payload::payload,
    supplied::{BodyRules, BodySource, Supplied},
};
use crate::{
    OpenApiError,
    api::{Location, MediaKind},
    base::{json::Size, number, setting::Setting},
    catalog::{Argument, BODY, ExtractedOperation, Supply},
    schema::{self, Budget, Destination},
};

/// As deep as `serde_json` parses.
const MAX_DEPTH: usize = 128;

/// The arguments as an object. Models also give none, or the object's JSON in a string.
pub(crate) fn as_object(arguments: Value) -> Result<Map<String, Value>, OpenApiError> {
    let object = match arguments {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new()),
        Value::String(text) => match Budget::default().parse(&text) {
            Ok(Some(Value::Object(object))) => Ok(object),
            Ok(Some(_)) => Err(String::new()),
            Ok(None) => {
                let error = serde_json::from_str::<IgnoredAny>(&text).err();
                Err(error.map(|error| format!(": {error}")).unwrap_or_default())
            }
            Err(limit) => Err(format!(": {limit}")),
        },
        _ => Err(String::new()),
    };
    let reason = |why| format!("expected a JSON object{why}");
    object.map_err(|why| OpenApiError::invalid("arguments", reason(why)))
}

pub(super) fn bind<'a>(
    mut checks: Checks<'a>,
    body_source: &dyn BodySource,
    given: &mut Map<String, Value>,
    faults: &mut Faults,
) -> Bound<'a> {
    // Arguments that TurboMCP or a library's user has parsed may have lost digits already.
    for (name, value) in &*given {
        if let Some(rounded) = number::find(value, &number::is_rounded) {
            faults.invalid(name, format!("{rounded} may have lost digits; give it as a string"));
        }
    }
    let (operation, signature) = (checks.operation, checks.operation.signature());
    let mut bound = Bound::default();
    for argument in &signature.arguments {
        let value = take(operation, argument, given, faults);
        // `_edit` takes `If-Match` from its own read.
        let is_if_match = || argument.parameter.name.eq_ignore_ascii_case("if-match");
        let is_missing = value.is_none() && argument.is_asked_for();
        if is_missing && is_if_match() && operation.is_given_edit(given) {
            continue;
        }
        let value = checked_value(&mut checks, argument, value, faults);
        bound.values.extend(value.map(|value| (argument, value)));
    }
    bound.accept = accept(operation, given, faults);
    let content_type = content_type(&checks, given, faults);
    let notes = &mut bound.notes;
    let mut rules = BodyRules { checks: &mut checks, content_type: &content_type, notes, faults };
    match (body_source.supply(given, &mut rules), &signature.body) {
        (Supplied::Argument, Some(body)) => {
            let value = given.swap_remove(BODY);
            bound.body = payload(&mut checks, body, value, content_type, faults);
        }
        (Supplied::Argument, None) => {}
        (Supplied::Written(media_type, bytes), _) => bound.written = Some((media_type, bytes)),
        (Supplied::Refused, _) => drop(given.swap_remove(BODY)),
    }
    bound.notes.extend(checks.remarks.notes());
    bound.notes.extend(omitted::note(&checks.omitted));
    bound.notes.extend(checks.choice);
    bound
}

pub(super) fn checked_size(max_bytes: usize, arguments: &Value) -> Result<usize, OpenApiError> {
    let setting = Setting::MaxArgumentBytes;
    let size = Size::until(arguments, |size| size.depth > MAX_DEPTH);
    let reason = if size.depth > MAX_DEPTH {
        format!("nested deeper than {MAX_DEPTH} levels")
    } else if size.json_bytes > max_bytes {
        format!("larger than {max_bytes} bytes; {setting} raises the limit")
    } else {
        return Ok(size.json_bytes);
    };
    Err(OpenApiError::invalid("arguments", reason))
}

/// What the caller gave for an argument: under its name, or its wire name if that is unambiguous.
fn take(
    operation: &ExtractedOperation,
    argument: &Argument,
    given: &mut Map<String, Value>,
    faults: &mut Faults,
) -> Option<Value> {
    let signature = operation.signature();
    let wire = &argument.parameter.name;
    let named = given.swap_remove(&argument.name).filter(|value| !value.is_null());
    let is_unambiguous = || {
        let claims =
            signature.arguments.iter().filter(|a| a.name == *wire || a.parameter.name == *wire);
        claims.count() == 1 && !(wire == BODY && signature.body.is_some())
    };
    if !given.contains_key(wire) || !is_unambiguous() {
        return named;
    }
    let by_wire = given.swap_remove(wire).filter(|value| !value.is_null());
    if named.is_some() && by_wire.is_some() && named != by_wire {
        faults.invalid(wire, format!("this is `{}` again; give only one", argument.name));
    }
    named.or(by_wire)
}

fn checked_value(
    checks: &mut Checks,
    argument: &Argument,
    given: Option<Value>,
    faults: &mut Faults,
) -> Option<Value> {
    let operation = checks.operation;
    let schemas = operation.schemas();
    let validates = checks.validates();
    let is_blank = |value: &Value| {
        validates && !argument.is_asked_for() && schema::is_blank(schemas, argument.schema, value)
    };
    let is_path = argument.parameter.location == Location::Path;
    if given.as_ref().is_some_and(is_blank) && matches!(argument.supply, Supply::Caller) {
        if operation.is_read_only() {
            checks.omitted.push(argument.name.clone());
        } else if !is_path {
            let wanted = schemas.expectation(argument.schema);
            let reason = format!(r#"expected {wanted}, got ""; to set no value, leave it out"#);
            faults.unless(Setting::NoValidate, |faults| faults.invalid(&argument.name, reason));
        } else {
            return given;
        }
    }
    match (&argument.supply, given.filter(|value| !is_blank(value))) {
        (Supply::Settings, Some(_))
            if argument.parameter.name.eq_ignore_ascii_case("authorization") =>
        {
            let setting = Setting::Header.with("'Authorization: Bearer ${VAR}'");
            let reason =
                format!("only the settings give a credential, such as {setting}; leave it out");
            faults.invalid(&argument.name, reason);
            None
        }
        (Supply::Pinned(_) | Supply::Settings, Some(_)) => {
            faults.invalid(&argument.name, FIXED);
            None
        }
        (Supply::Pinned(value), None) => Some(value.clone()),
        (Supply::Settings, None) => None,
        (Supply::Caller, None) if argument.is_asked_for() => {
            let missing = |faults: &mut Faults| {
                faults.missing(&argument.name, &schemas.expectation(argument.schema));
            };
            if is_path {
                missing(faults);
            } else if validates {
                faults.unless(Setting::NoValidate, missing);
            }
            None
        }
        (Supply::Caller, None) => argument.default.clone(),
        // Whether a path value may be empty does not rest on its schema.
        (Supply::Caller, Some(value)) if is_path && value == "" => Some(value),
        (Supply::Caller, Some(value)) => conform(checks, argument, value, faults),
    }
}

/// The value in the schema's types, unless it has faults.
fn conform(
    checks: &mut Checks,
    argument: &Argument,
    value: Value,
    faults: &mut Faults,
) -> Option<Value> {
    let operation = checks.operation;
    let (schemas, Argument { name, parameter, schema, .. }) = (operation.schemas(), argument);
    let destination = match (parameter.content.as_ref().map(|it| it.kind), parameter.location) {
        (Some(MediaKind::Json), _) => Destination::Json,
        (None, Location::Query) => Destination::Query,
        (None | Some(MediaKind::Form), Location::QueryString) => Destination::Form,
        _ => Destination::Text,
    };
    let is_open = destination == Destination::Json && schemas.is_untyped(*schema);
    let mut value = parsed_if_open(value, is_open, &checks.budget)
        .map_err(|limit| faults.invalid(name, limit))
        .ok()?;
    let leniency = checks.leniency(destination);
    let mut findings =
        schema::conform(schemas, &checks.budget, *schema, name, &mut value, leniency);
    let omitted = Omitted::of_parameter(operation, argument, &value);
    let passes = checks.passes(omitted, &mut findings, faults);
    checks.remarks.absorb(findings);
    passes.then_some(value)
}
