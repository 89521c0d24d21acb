//! Refuses the arguments that an operation does not declare, or sends them where that is allowed.

use std::cell::LazyCell;

use serde_json::{Map, Value};

use super::{
    Faults, NameBudget,
    bound::{Bound, Payload},
    checks::parsed_if_open,
    faults::MAX_SHOWN,
    nesting::Nesting,
    omitted::Omitted,
    pins::Pins,
    style::{self, Escape},
};
use crate::{
    api::{MediaType, Serialization, Style},
    base::{
        setting::Setting,
        text::{shorten, unknown},
    },
    catalog::{BODY, BodyArgument, ExtractedOperation, Reserved},
    schema::{Budget, Findings, Schemas},
};

const MAX_NOTED: usize = 10;
/// Some clients add this to the arguments of every call.
const CALL_ID: &str = "toolCallId";
const RESERVED: &str = "it names what no call may set, such as a pin or a credential; leave it out";

/// Takes the arguments that nothing else has claimed.
pub(super) fn bind_undeclared<'a>(
    operation: &'a ExtractedOperation,
    mut given: Map<String, Value>,
    bound: &mut Bound<'a>,
    faults: &mut Faults,
) {
    // Models give an empty `body` to operations that take none.
    given.retain(|name, value| {
        name != BODY || !(value.is_null() || *value == Value::Object(Map::new()))
    });
    given.swap_remove(CALL_ID);
    if given.is_empty() {
        return;
    }
    let is_allowed = operation.exposure().allows_undeclared;
    let reserved = Reserved::of(operation);
    let takes_body = !operation.http_method().is_safe();
    let mut sent = Vec::new();
    for (name, value) in given {
        let is_possible = if name == BODY { takes_body } else { !reserved.forbids_in_query(&name) };
        let refuse = |faults: &mut Faults| {
            faults.invalid(&name, unknown_argument(operation, &name, faults.count()));
        };
        if !is_possible {
            refuse(faults);
        } else if !is_allowed {
            faults.unless(Setting::AllowUndeclared, refuse);
        } else if !value.is_null() {
            sent.extend((sent.len() < MAX_NOTED).then(|| format!("`{}`", shorten(&name, 80))));
            if name == BODY {
                bound.body = undeclared_body(value, &reserved, faults);
                if faults.count() == 0 {
                    bound.body.iter().for_each(|body| Pins(operation).check(body, faults));
                }
            } else {
                bound.undeclared.insert(name, value);
            }
        }
    }
    let note = || format!("Sent, though the API does not declare it: {}.", sent.join(", "));
    bound.notes.extend((!sent.is_empty()).then(note));
}

/// The part of the query for each undeclared argument.
pub(super) fn undeclared_query(
    operation: &ExtractedOperation,
    arguments: &Map<String, Value>,
    names: &NameBudget,
    faults: &mut Faults,
) -> Vec<String> {
    let reserved = LazyCell::new(|| Reserved::of(operation));
    let part = |(name, value): (&String, &Value)| {
        let style = if value.is_object() { Style::DeepObject } else { Style::Form };
        let how = Serialization { style, ..Serialization::FORM };
        let (value, how) = Nesting::undeclared(operation).apply(value, how);
        let mut omitted = Omitted::at(name);
        omitted.in_pairs(&value, how);
        omitted.refuse(operation, &mut Findings::default(), faults);
        let pairs = style::pairs(name, &value, how, Escape::Strict, names);
        // An object's keys become part of the names.
        if pairs.iter().any(|(sent, _)| reserved.is_fixed(sent)) {
            faults.invalid(name, RESERVED);
        }
        style::query(&pairs)
    };
    arguments.iter().map(part).collect()
}

/// The message for an argument that the operation does not have.
fn unknown_argument(operation: &ExtractedOperation, name: &str, faults_so_far: usize) -> String {
    let (schemas, signature) = (operation.schemas(), operation.signature());
    let is_field = |body: &BodyArgument| schemas.nested(body.listed, name).is_some();
    if faults_so_far >= MAX_SHOWN {
        "unknown argument".to_owned()
    } else if signature.body.as_ref().is_some_and(is_field) {
        format!("unknown argument; it is a field of the body, so put it inside `{BODY}`")
    } else {
        let known: Vec<_> =
            schemas.get(signature.root).properties.keys().map(String::as_str).collect();
        unknown("argument", name, &known)
    }
}

/// Frameworks merge a body's fields with the query's, so they have the same reserved names.
fn undeclared_body<'a>(
    value: Value,
    reserved: &Reserved,
    faults: &mut Faults,
) -> Option<Payload<'a>> {
    let value = parsed_if_open(value, true, &Budget::default())
        .map_err(|limit| faults.invalid(BODY, limit))
        .ok()?;
    let names = value.as_object().into_iter().flat_map(Map::keys);
    for name in names.filter(|name| reserved.is_fixed(name)) {
        faults.invalid(&format!("{BODY}.{}", shorten(name, 80)), RESERVED);
    }
    Some(Payload { value, media_type: MediaType::JSON, format: None, schema: Schemas::OPEN })
}
