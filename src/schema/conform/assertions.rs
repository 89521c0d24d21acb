//! Checks a schema's own assertions on one value, through the `jsonschema` crate.

use std::borrow::Cow;

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::{Map, Value};

use super::{Budget, Findings, Walk, findings::MAX_KEPT, weight};
use crate::{
    base::{
        number,
        text::{nearest, shorten},
    },
    schema::{
        Direction, Id, Schema, Schemas,
        assertions::Assertions,
        faithful,
        keywords::ANNOTATIONS,
        query::{one_of, quote},
    },
};

/// The keywords with a schema that need no coercion within. The walk applies the others itself.
const COMPILED: [&str; 3] = ["not", "contains", "propertyNames"];
/// Enough for any real one of them.
const CONDITION_BYTES: usize = 64 * 1024;

/// What assertions make of a value.
struct Verdict<'a> {
    refusals: [Option<&'a Validator>; 3],
    /// A pattern was too costly to run, which is no reason to refuse a call.
    is_undecided: bool,
}

impl Verdict<'_> {
    fn refuses(&self) -> bool {
        self.refusals.iter().any(Option::is_some)
    }
}

pub(super) fn assertions(schemas: &Schemas, id: Id) -> Option<&Assertions> {
    schemas.entry(id).validator.get_or_init(|| compile(schemas, schemas.get(id))).as_deref()
}

fn compile(schemas: &Schemas, schema: &Schema) -> Option<Box<Assertions>> {
    let own =
        schema.keywords.iter().filter(|(keyword, _)| !ANNOTATIONS.contains(&keyword.as_str()));
    let mut assertions: Map<_, _> =
        own.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
    for keyword in COMPILED {
        let written = schema.condition(keyword).and_then(|id| without_references(schemas, id));
        assertions.extend(written.map(|written| (keyword.to_owned(), written)));
    }
    Assertions::compile(assertions)
}

fn without_references(schemas: &Schemas, id: Id) -> Option<Value> {
    let written = faithful(schemas, id, Direction::Input, CONDITION_BYTES)?;
    let carries =
        ["components", "definitions", "$defs"].iter().any(|key| written.contains_key(*key));
    (!carries).then_some(Value::Object(written))
}

/// While `budget` allows it, the message also gives the nearest choice.
pub(super) fn not_a_choice(value: &Value, choices: &[Value], budget: &Budget) -> String {
    let near = value
        .as_str()
        .filter(|_| budget.allows_hint(choices.len()))
        .and_then(|v| nearest(v, choices.iter().filter_map(Value::as_str)));
    let hint =
        near.map(|near| format!("; did you mean {}?", Value::from(near))).unwrap_or_default();
    format!("expected {}, got {}{hint}", one_of(choices), quote(value))
}

impl Walk<'_> {
    pub(super) fn assert(
        &self,
        schema: &Schema,
        assertions: &Assertions,
        value: &Value,
        out: &mut Findings,
    ) {
        // In a schema that holds itself, these would read the leaves once for each level.
        if assertions.are_deep && (value.is_array() || value.is_object()) {
            if self.budget.is_spent() {
                return;
            }
            self.budget.spend(weight(value));
        }
        let value = &*without_literals(value, assertions.are_deep);
        let verdict = self.verdict(assertions, value);
        if !verdict.refuses() {
            return;
        }
        let errors = verdict.refusals.iter().flatten().flat_map(|it| it.iter_errors(value));
        let reasons = if out.problems.is_full() {
            vec![String::new()]
        } else {
            errors.filter_map(|error| self.reason(schema, value, &error)).take(MAX_KEPT).collect()
        };
        for reason in reasons {
            let describe = || (self.place.clone(), reason);
            match schema.choices() {
                [_constant] => out.mismatch(self.level, describe),
                _ => out.fault(describe),
            }
        }
    }

    fn reason(&self, schema: &Schema, value: &Value, error: &ValidationError) -> Option<String> {
        match error.kind() {
            ValidationErrorKind::BacktrackLimitExceeded { .. } => None,
            ValidationErrorKind::Enum { .. } | ValidationErrorKind::Constant { .. }
                if error.instance_path().is_empty() =>
            {
                Some(not_a_choice(value, schema.choices(), self.budget))
            }
            _ => Some(shorten(&error.masked_with(quote(error.instance())).to_string(), 400).into()),
        }
    }

    /// Whether a name satisfies the pattern in the schema `id`, if that can be told.
    pub(super) fn matches(&self, id: Id, name: &str) -> Option<bool> {
        let Some(assertions) = assertions(self.schemas, id) else { return Some(true) };
        let verdict = self.verdict(assertions, &name.into());
        (!verdict.is_undecided).then(|| !verdict.refuses())
    }

    fn verdict<'v>(&self, assertions: &'v Assertions, value: &Value) -> Verdict<'v> {
        let Assertions { linear, of_all_fields, backtracking, .. } = assertions;
        let refuses = |validator: &&Validator| !validator.is_valid(value);
        let fields = of_all_fields.as_ref().filter(|_| !self.leniency.is_partial).filter(refuses);
        let may_read = |bytes| self.budget.allows_pattern(bytes);
        let costly = backtracking.as_ref().map_or(Ok(None), |it| it.refusal(value, may_read));
        let is_undecided = costly.is_err();
        self.undecided.update(|count| count + usize::from(is_undecided));
        let refusals = [linear.as_ref().filter(refuses), fields, costly.unwrap_or(None)];
        Verdict { refusals, is_undecided }
    }
}

/// A value as the `jsonschema` crate can read it. Within a list or an object nothing is rounded,
/// since two items could then seem the same.
fn without_literals(value: &Value, is_deep: bool) -> Cow<'_, Value> {
    let is_literal = |value: &Value| number::literal(value).is_some();
    if let Some(nearest) = number::nearest(value) {
        Cow::Owned(nearest.into())
    } else if is_deep && number::find(value, &is_literal).is_some() {
        let mut copy = value.clone();
        number::simplify(&mut copy);
        Cow::Owned(copy)
    } else {
        Cow::Borrowed(value)
    }
}
