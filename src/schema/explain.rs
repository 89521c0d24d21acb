//! Assertions on one value, through the `jsonschema` crate, and the words for what fails.

use jsonschema::{Draft, Validator, error::ValidationErrorKind};
use serde_json::{Map, Value};

use super::{Direction, Id, Schema, Schemas, keywords::ANNOTATIONS, shorten};

/// Enough for any real `not` or `if`.
const CONDITION_BYTES: usize = 64 * 1024;

impl Schema {
    /// Whether it has assertions beside its types, fields, items and unions.
    pub(super) fn asserts(&self) -> bool {
        !self.conditions.is_empty()
            || !self.dependent.is_empty()
            || self.keywords.keys().any(|keyword| !ANNOTATIONS.contains(&keyword.as_str()))
    }
}

impl Schemas {
    /// What a merged schema's own assertions hold against `value`. Its types, fields, items and
    /// unions are left to the caller, who walks them.
    pub(super) fn objections(&self, id: Id, value: &Value) -> Vec<String> {
        let validator = self.entry(id).validator.get_or_init(|| self.compile(self.get(id)));
        let Some(validator) = validator.as_ref().filter(|v| !v.is_valid(value)) else {
            return Vec::new();
        };
        let describe = |error: jsonschema::ValidationError| match error.kind() {
            // A pattern too costly to run is no reason to refuse a call.
            ValidationErrorKind::BacktrackLimitExceeded { .. } => None,
            ValidationErrorKind::Enum { .. } | ValidationErrorKind::Constant { .. }
                if error.instance_path().is_empty() =>
            {
                Some(not_a_choice(value, self.get(id).choices()))
            }
            _ => Some(shorten(&error.masked_with(quote(error.instance())).to_string(), 400).into()),
        };
        validator.iter_errors(value).filter_map(describe).collect()
    }

    fn compile(&self, schema: &Schema) -> Option<Box<Validator>> {
        let mut assertions = schema.keywords.clone();
        assertions.retain(|keyword, _| !ANNOTATIONS.contains(&keyword.as_str()));
        assertions.extend(self.conditions(schema).unwrap_or_default());
        let build = |assertions: &Map<String, Value>| {
            let options = jsonschema::options().with_draft(Draft::Draft202012);
            let options = options.should_validate_formats(false);
            (!assertions.is_empty()).then(|| options.build(&assertions.clone().into()).ok())?
        };
        // The engine lacks a few forms of ECMA-262 patterns.
        let without_pattern = |mut assertions: Map<_, _>| {
            assertions.shift_remove("pattern")?;
            build(&assertions)
        };
        build(&assertions).or_else(|| without_pattern(assertions)).map(Box::new)
    }

    /// `not`, `if` and the like, if all of them can be written without references.
    fn conditions(&self, schema: &Schema) -> Option<Map<String, Value>> {
        let write = |id: Id| {
            let written = self.faithful(id, Direction::Input, CONDITION_BYTES)?;
            let carries =
                ["components", "definitions", "$defs"].iter().any(|k| written.contains_key(*k));
            (!carries).then_some(Value::Object(written))
        };
        // `unevaluated…` depends on keywords that this validator does not hold.
        let own =
            schema.conditions.iter().filter(|(keyword, _)| !keyword.starts_with("unevaluated"));
        let mut written: Map<_, _> = own
            .map(|(keyword, id)| Some(((*keyword).to_owned(), write(*id)?)))
            .collect::<Option<_>>()?;
        if !schema.dependent.is_empty() {
            let dependent =
                schema.dependent.iter().map(|(name, id)| Some((name.clone(), write(*id)?)));
            written.insert("dependentSchemas".to_owned(), dependent.collect::<Option<_>>()?);
        }
        Some(written)
    }

    /// What a schema wants, in a few words: `integer`, `one of "a", "b"`, `object with `name``.
    pub fn expectation(&self, id: Id) -> String {
        let schema = self.merged(id);
        let is_asked = |name: &&String| {
            let property = schema.properties.get(*name);
            property.is_none_or(|id| !self.merged(*id).is_hidden(Direction::Input))
        };
        let required: Vec<_> =
            schema.required.iter().filter(is_asked).map(String::as_str).collect();
        if !schema.choices().is_empty() {
            one_of(schema.choices())
        } else if required.is_empty() {
            self.kind(id)
        } else {
            format!("an object with {}", listed(&required))
        }
    }
}

/// A value as a message shows it.
pub(super) fn quote(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if text.len() > 60 => Value::from(shorten(text, 60)).to_string(),
        scalar => scalar.to_string(),
    }
}

pub(super) fn not_a_choice(value: &Value, choices: &[Value]) -> String {
    let near = value.as_str().and_then(|v| nearest(v, choices.iter().filter_map(Value::as_str)));
    let hint =
        near.map(|near| format!("; did you mean {}?", Value::from(near))).unwrap_or_default();
    format!("expected {}, got {}{hint}", one_of(choices), quote(value))
}

fn one_of(choices: &[Value]) -> String {
    const MAX_SHOWN: usize = 30;
    let shown: Vec<_> = choices.iter().take(MAX_SHOWN).map(quote).collect();
    match choices.len() {
        1 => shown.concat(),
        2..=MAX_SHOWN => format!("one of {}", shown.join(", ")),
        all => format!("one of {} and {} more", shown.join(", "), all - MAX_SHOWN),
    }
}

fn listed(names: &[&str]) -> String {
    const MAX_SHOWN: usize = 30;
    let shown: Vec<_> = names.iter().take(MAX_SHOWN).map(|name| format!("`{name}`")).collect();
    shown.join(", ") + if names.len() > MAX_SHOWN { ", …" } else { "" }
}

/// The words for a name that is none of `known`: the nearest of them, or else all.
pub(crate) fn unknown(what: &str, name: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("unknown {what}; did you mean `{near}`?"),
        None if known.is_empty() => format!("unknown {what}; there are none"),
        None => format!("unknown {what}; expected one of {}", listed(known)),
    }
}

/// The candidate that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    const MAX_COMPARED: usize = 100;
    let plain = |text: &str| -> String {
        let letters = text.chars().filter(|c| c.is_alphanumeric()).take(MAX_COMPARED);
        letters.flat_map(char::to_lowercase).collect()
    };
    let name = plain(name);
    let likeness = |candidate: &'a str| {
        let other = plain(candidate);
        let holds =
            name.len().min(other.len()) >= 2 && (other.contains(&name) || name.contains(&other));
        let edits = strsim::normalized_damerau_levenshtein(&name, &other);
        (if holds { 0.5 + edits / 2.0 } else { edits }, candidate)
    };
    let close = candidates.map(likeness).filter(|(likeness, _)| *likeness >= 0.6);
    close.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}
