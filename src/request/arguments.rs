//! Checks the arguments of a call, and gives a value for each parameter and for the body.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::{Builder, Controls, Faults, faults::MAX_SHOWN};
use crate::{
    CallError, OpenApiError,
    api::{Location, MediaKind},
    catalog::{Argument, BODY, BodyArgument, Supply},
    schema::{Budget, Findings, Id, Leniency, first_rounded, unknown},
    setting::Setting,
};

/// As deep as `serde_json` parses.
const MAX_DEPTH: usize = 128;

pub(super) type Values<'a> = [(&'a Argument, Value)];

#[derive(Default)]
pub(super) struct Bound<'a> {
    /// Those that will be sent, in the document's order.
    pub values: Vec<(&'a Argument, Value)>,
    pub body: Option<Value>,
    pub controls: Controls,
    pub notes: Vec<String>,
}

/// What the arguments of one call share while they are checked.
#[derive(Default)]
struct Checks {
    budget: Budget,
    remarks: Findings,
}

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
    let invalid = |why| {
        OpenApiError::InvalidParameter(
            "arguments".to_owned(),
            format!("expected a JSON object{why}"),
        )
    };
    object.map_err(invalid)
}

/// About how many bytes a value has, unless it nests deeper than `depth`.
fn size(value: &Value, depth: usize) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.len() + 2),
        Value::Array(items) => {
            items.iter().map(|item| Some(size(item, depth.checked_sub(1)?)? + 1)).sum()
        }
        Value::Object(members) => members
            .iter()
            .map(|(key, item)| Some(key.len() + size(item, depth.checked_sub(1)?)? + 4))
            .sum(),
        _ => Some(1),
    }
}

impl<'a> Builder<'a> {
    pub(super) fn bind(
        &self,
        arguments: Value,
        faults: &mut Faults,
    ) -> Result<Bound<'a>, CallError> {
        let mut given = as_object(arguments)?;
        let signature = self.operation.signature();
        let mut bound = Bound::default();
        let mut checks = Checks::default();
        for argument in &signature.arguments {
            let value = self.take(argument, &mut given, faults);
            bound
                .values
                .extend(self.value(argument, value, faults, &mut checks).map(|v| (argument, v)));
        }
        if let Some(body) = &signature.body {
            bound.body = self.body_value(body, given.swap_remove(BODY), faults, &mut checks);
        }
        bound.controls = self.controls(&mut given, faults);
        for name in given
            .iter()
            .filter(|(name, value)| !(*name == BODY && is_empty(value)))
            .map(|(name, _)| name)
        {
            faults.invalid(name, self.unknown_argument(name, faults.count()));
        }
        bound.notes = checks.remarks.notes();
        if let Some(number) = bound.body.as_ref().and_then(first_rounded) {
            bound.notes.push(format!(
                "A number in `{BODY}` may have lost digits in JSON: {number} was sent."
            ));
        }
        Ok(bound)
    }

    pub(super) fn checked_size(&self, arguments: &Value) -> Result<usize, OpenApiError> {
        let reason = match size(arguments, MAX_DEPTH) {
            Some(bytes) if bytes <= self.max_bytes => return Ok(bytes),
            Some(_) => format!(
                "larger than {} bytes; {} raises the limit",
                self.max_bytes,
                Setting::MaxArgumentBytes
            ),
            None => format!("nested deeper than {MAX_DEPTH} levels"),
        };
        Err(OpenApiError::InvalidParameter("arguments".to_owned(), reason))
    }

    /// What the caller gave for an argument: under its name, or its wire name if that is unambiguous.
    fn take(
        &self,
        argument: &Argument,
        given: &mut Map<String, Value>,
        faults: &mut Faults,
    ) -> Option<Value> {
        let signature = self.operation.signature();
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

    fn value(
        &self,
        argument: &Argument,
        given: Option<Value>,
        faults: &mut Faults,
        checks: &mut Checks,
    ) -> Option<Value> {
        let parameter = &argument.parameter;
        match (&argument.supply, given) {
            (Supply::Pinned(_) | Supply::Settings, Some(_)) => {
                faults
                    .invalid(&argument.name, "the server's settings fix this value; leave it out");
                None
            }
            (Supply::Pinned(value), None) => Some(value.clone()),
            (Supply::Settings, None) => None,
            (Supply::Caller, None) => {
                if argument.is_asked_for()
                    && (self.validates || parameter.location == Location::Path)
                {
                    faults.missing(
                        &argument.name,
                        &self.operation.schemas().expectation(argument.schema),
                    );
                }
                argument.default.clone()
            }
            (Supply::Caller, Some(value)) => {
                let is_json =
                    parameter.content.as_ref().is_some_and(|media| media.kind == MediaKind::Json);
                let is_open = is_json && self.operation.schemas().is_untyped(argument.schema);
                let value = parsed_if_open(value, is_open, &checks.budget)
                    .map_err(|limit| faults.invalid(&argument.name, limit))
                    .ok()?;
                let leniency = Leniency { textual: !is_json, keeps_null: false };
                self.conform(argument.schema, &argument.name, value, leniency, faults, checks)
            }
        }
    }

    fn body_value(
        &self,
        body: &BodyArgument,
        given: Option<Value>,
        faults: &mut Faults,
        checks: &mut Checks,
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
            faults.missing(BODY, &schemas.expectation(body.schema));
            return None;
        }
        let is_json = body.media_type.kind == MediaKind::Json;
        let keeps_null = body.media_type.mime.essence_str().contains("merge-patch");
        let given = given
            .or((!body.pinned.is_empty() || !body.defaults.is_empty()).then(|| Map::new().into()))?;
        let leniency = Leniency { textual: !is_json, keeps_null };
        let given = parsed_if_open(given, schemas.is_untyped(body.schema), &checks.budget)
            .map_err(|limit| faults.invalid(BODY, limit))
            .ok()?;
        let mut value = self.conform(body.schema, BODY, given, leniency, faults, checks)?;
        for (name, default) in &body.defaults {
            value.as_object_mut()?.entry(name).or_insert_with(|| default.clone());
        }
        for (name, pinned) in &body.pinned {
            if value.as_object_mut()?.insert(name.clone(), pinned.clone()).is_some() {
                faults.invalid(
                    &format!("{BODY}.{name}"),
                    "the server's settings fix this value; leave it out",
                );
            }
        }
        Some(value)
    }

    /// The value in the schema's types, unless it has faults.
    fn conform(
        &self,
        schema: Id,
        name: &str,
        mut value: Value,
        mut leniency: Leniency,
        faults: &mut Faults,
        checks: &mut Checks,
    ) -> Option<Value> {
        leniency.keeps_null |= !self.validates;
        let mut findings = self.operation.schemas().conform_within(
            &checks.budget,
            schema,
            name,
            &mut value,
            leniency,
        );
        let problems = findings.take_problems();
        checks.remarks.absorb(findings);
        if problems.is_empty() || !self.validates {
            return Some(value);
        }
        faults.extend(problems.kept, problems.count);
        None
    }

    /// The words for an argument that the operation does not have.
    fn unknown_argument(&self, name: &str, faults_so_far: usize) -> String {
        let (schemas, signature) = (self.operation.schemas(), self.operation.signature());
        let is_field = |body: &BodyArgument| schemas.nested(body.schema, name).is_some();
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
}

/// Models give an empty `body` to operations that take none.
fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Map::is_empty)
}

/// JSON without a schema is far more likely an object in a string than a lone JSON string.
fn parsed_if_open(value: Value, is_open: bool, budget: &Budget) -> Result<Value, String> {
    let text = value.as_str().filter(|_| is_open).unwrap_or_default();
    Ok(budget.parse(text)?.unwrap_or(value))
}
