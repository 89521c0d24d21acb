//! The assertions of one schema on one value, through the `jsonschema` crate.

use jsonschema::{Draft, Validator, error::ValidationErrorKind};
use serde_json::{Map, Value};

use super::{
    Direction, Id, Schema, Schemas,
    keywords::ANNOTATIONS,
    words::{not_a_choice, quote, shorten},
};

/// The keywords with a schema that need no coercion within. The walk applies the others itself.
const COMPILED: [&str; 3] = ["not", "contains", "propertyNames"];
/// Enough for any real one of them.
const CONDITION_BYTES: usize = 64 * 1024;

impl Schemas {
    fn validator(&self, id: Id) -> Option<&Validator> {
        self.entry(id).validator.get_or_init(|| self.compile(self.get(id))).as_deref()
    }

    /// Whether a merged schema asserts anything beside its types, fields, items and unions.
    pub(super) fn asserts(&self, id: Id) -> bool {
        self.validator(id).is_some()
    }

    pub(super) fn satisfies(&self, id: Id, value: &Value) -> bool {
        self.validator(id).is_none_or(|validator| validator.is_valid(value))
    }

    /// What those assertions hold against `value`.
    pub(super) fn objections(&self, id: Id, value: &Value, hints: bool) -> Vec<String> {
        let describe = |error: jsonschema::ValidationError| match error.kind() {
            // A pattern too costly to run is no reason to refuse a call.
            ValidationErrorKind::BacktrackLimitExceeded { .. } => None,
            ValidationErrorKind::Enum { .. } | ValidationErrorKind::Constant { .. }
                if error.instance_path().is_empty() =>
            {
                Some(not_a_choice(value, self.get(id).choices(), hints))
            }
            _ => Some(shorten(&error.masked_with(quote(error.instance())).to_string(), 400).into()),
        };
        self.validator(id)
            .into_iter()
            .flat_map(|v| v.iter_errors(value))
            .filter_map(describe)
            .collect()
    }

    fn compile(&self, schema: &Schema) -> Option<Box<Validator>> {
        let own =
            schema.keywords.iter().filter(|(keyword, _)| !ANNOTATIONS.contains(&keyword.as_str()));
        let mut assertions: Map<_, _> =
            own.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
        for keyword in COMPILED {
            let written = schema.condition(keyword).and_then(|id| self.without_references(id));
            assertions.extend(written.map(|written| (keyword.to_owned(), written)));
        }
        let build = |assertions: &Map<String, Value>| {
            let options =
                jsonschema::options().with_draft(Draft::Draft202012).should_validate_formats(false);
            (!assertions.is_empty()).then(|| options.build(&assertions.clone().into()).ok())?
        };
        // The engine lacks a few forms of ECMA-262 patterns.
        let without_pattern = |mut assertions: Map<_, _>| {
            assertions.shift_remove("pattern")?;
            build(&assertions)
        };
        build(&assertions).or_else(|| without_pattern(assertions)).map(Box::new)
    }

    fn without_references(&self, id: Id) -> Option<Value> {
        let written = self.faithful(id, Direction::Input, CONDITION_BYTES)?;
        let carries =
            ["components", "definitions", "$defs"].iter().any(|key| written.contains_key(*key));
        (!carries).then_some(Value::Object(written))
    }
}
