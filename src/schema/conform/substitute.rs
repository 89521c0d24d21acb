//! Converts a value that stands in for what a schema wants: one of another type, a file or an
//! object for a string, and in the basic profile, JSON text for any value.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Destination, Edit, Findings, Leniency, Walk, weight};
use crate::{
    base::number,
    schema::{
        FileShape, Id, Schema, Schemas, Types, coerce, node::Union, prose::Prose, query::quote,
    },
};

/// Each value would pay for a longer union, and none that is meant here has so many branches.
const MAX_BRANCHES: usize = 32;

pub(super) enum Substitute {
    None,
    For(Value),
    /// There is nothing left to check.
    Done,
}

impl Walk<'_> {
    /// Looks at a schema with all its branches, so that no branch for a string can take an object
    /// that its own branch would refuse.
    pub(super) fn substitute(&mut self, id: Id, value: &Value, out: &mut Findings) -> Substitute {
        let is_json_text = value.as_str().is_some_and(|text| text.starts_with('{'));
        if value.is_object() || value.is_array() || is_json_text {
            match self.for_string(id, value, out) {
                Substitute::None => {}
                found => return found,
            }
        }
        if !self.leniency.is_basic || self.is_in_json {
            return Substitute::None;
        }
        let types = json_text_types(self.schemas, id);
        // The strings within a value that came as JSON are what they are.
        self.is_in_json = types.is_some() || value.as_str().is_some_and(coerce::is_meant_as_json);
        let Some(types) = types else { return Substitute::None };
        match value.as_str().map(|text| self.json_in(text)) {
            Some(Ok(Some(meant))) if types.admits(&meant) => Substitute::For(meant),
            Some(Err(limit)) => {
                out.fault(|| (self.place.clone(), limit));
                Substitute::For(value.clone())
            }
            _ => Substitute::None,
        }
    }

    /// What a container, or an object's JSON, means where the schema takes only strings.
    fn for_string(&self, id: Id, value: &Value, out: &mut Findings) -> Substitute {
        let is_text = takes_only_text(self.schemas, id) || is_untyped_base64(self.schemas, id);
        if !is_text || self.is_exhausted() {
            return Substitute::None;
        }
        let is_field = self.leniency.is_field_at(self.objects);
        let is_part = is_field && self.leniency.destination == Destination::Multipart;
        let base64 = self.base64(id);
        let alphabet = base64.and_then(|prose| prose.base64);
        // Text that spells a file object could be meant as it is, unless it must be base64.
        let least = match base64 {
            None if !is_part => None,
            _ if !value.is_string() => Some(FileShape::Possible),
            Some(prose) if prose.is_only_base64 || self.leniency.is_basic => {
                Some(FileShape::Possible)
            }
            _ => Some(FileShape::Clear),
        };
        if let Some(least) = least {
            let parsed = value.as_str().and_then(|text| self.budget.parse(text).ok()?);
            if FileShape::of(parsed.as_ref().unwrap_or(value)) >= least {
                parsed.into_iter().for_each(|file| out.edit(Edit::Set(file.into())));
                alphabet.into_iter().for_each(|alphabet| out.edit(Edit::File(alphabet)));
                return Substitute::Done;
            }
        }
        if alphabet.is_some() && value.is_object() && !is_field {
            let reason = r#"expected base64, or a file such as {"text": "…"}"#;
            out.mismatch(self.level, || (self.place.clone(), reason.to_owned()));
            return Substitute::Done;
        }
        let is_file = |item: &Value| FileShape::of(item) != FileShape::None;
        let are_files = |items: &[Value]| !items.is_empty() && items.iter().all(is_file);
        let is_nested = match value {
            Value::Array(items) if is_part && are_files(items) => return Substitute::Done,
            // A list of scalars could as well mean commas or repeats.
            Value::Array(items) => items.iter().any(|item| item.is_object() || item.is_array()),
            other => other.is_object(),
        };
        if !is_field || !is_nested {
            return Substitute::None;
        }
        out.made_json += 1;
        self.budget.spend(if self.branches_open > 0 { weight(value) } else { 0 });
        Substitute::For(number::to_json(value).into())
    }

    /// Whether it is base64 that may be given as a file, by the description of the schema, of a
    /// branch, or of the list or map around it.
    fn base64(&self, id: Id) -> Option<Prose> {
        let Leniency { takes_files, destination, .. } = self.leniency;
        let all = std::iter::once(id).chain(self.schemas.merged(id).branches().take(MAX_BRANCHES));
        let has_no_fields = |id: &Id| {
            self.schemas.alternatives(*id).take(MAX_BRANCHES).all(|it| it.properties.is_empty())
        };
        let all = all.chain(self.container.filter(has_no_fields));
        let found = all.map(|id| self.schemas.prose(id)).find(|prose| prose.base64.is_some());
        let is_encoded = match destination {
            Destination::Json | Destination::Form => true,
            // A field can be a file itself, but nothing within its JSON can.
            Destination::Multipart => self.objects > 1,
            Destination::Query | Destination::Text => false,
        };
        found.filter(|_| takes_files && is_encoded)
    }

    /// The value whose JSON `text` is. Where it is sent as text, a number keeps its spelling.
    fn json_in(&self, text: &str) -> Result<Option<Value>, String> {
        Ok(match text.trim_start().bytes().next() {
            Some(b'{' | b'[') => self.budget.parse(text)?,
            Some(b'"') => serde_json::from_str(text).ok(),
            _ if self.leniency.is_textual() => None,
            _ if matches!(text, "null" | "true" | "false") => text.parse().ok(),
            _ => coerce::other_scalar(&text.into(), Types::NUMBER),
        })
    }

    pub(super) fn retype(&self, schema: &Schema, value: &Value) -> Typed {
        let types = schema.likely_types();
        let takes_floats = types.is_any() || types.has(Types::NUMBER);
        match value {
            _ if schema.never => Typed::Wrong("no value is allowed here".to_owned()),
            Value::Number(number) if number::is_large(number) && !takes_floats => Typed::Wrong(
                "a number this large loses digits in JSON; give it as a string".to_owned(),
            ),
            _ if types.admits(value) => as_integer(value, types).map_or(Typed::AsItIs, Typed::As),
            Value::Null if schema.choices().contains(value) => Typed::Unchecked,
            _ => self.convert(schema, types, value),
        }
    }

    /// Whether `given`, read as a number, is sent as it was written: `1.10` may be a version, and
    /// `1678901234.567890` an id.
    pub(super) fn keeps_spelling(&self, schema: &Schema, given: &Value, reading: &Value) -> bool {
        let (Value::String(text), Value::Number(number)) = (given, reading) else { return false };
        self.leniency.writes_text_at(self.objects)
            && schema.likely_types().has(Types::NUMBER)
            && text.trim() == text
            && number.to_string() != *text
    }

    fn convert(&self, schema: &Schema, types: Types, value: &Value) -> Typed {
        match self.converted(value, types) {
            Ok(Some(reading)) => return Typed::As(as_integer(&reading, types).unwrap_or(reading)),
            Ok(None) => {}
            Err(limit) => return Typed::Wrong(limit),
        }
        let text = value.as_str().unwrap_or_default();
        if schema.types.is_any() {
            return Typed::AsItIs;
        }
        let takes_json = types.has(Types::OBJECT) || types.has(Types::ARRAY);
        let is_json = takes_json && coerce::is_meant_as_json(text);
        let got = match is_json.then(|| serde_json::from_str::<IgnoredAny>(text)) {
            Some(Err(error)) => format!("a string of broken JSON ({error})"),
            _ => quote(value),
        };
        Typed::Wrong(format!("expected {}, got {got}", types.names().join(" or ")))
    }

    /// The one reading of a value that `types` does not admit. Fails at the limit of made values.
    fn converted(&self, value: &Value, types: Types) -> Result<Option<Value>, String> {
        let takes_list = types.has(Types::ARRAY);
        let scalar = coerce::other_scalar(value, types);
        if scalar.is_some() || value.is_null() || !takes_list && !types.has(Types::OBJECT) {
            return Ok(scalar);
        }
        // A lone value may stand for a list, but not for a list of lists.
        let may_be_list = takes_list && self.made_list_at != Some(self.level);
        let text = value.as_str().unwrap_or_default();
        let reading = match self.budget.parse(text)? {
            Some(parsed) if types.admits(&parsed) => Some(parsed),
            Some(parsed) => may_be_list.then(|| Value::Array(vec![parsed])),
            None if may_be_list && !coerce::is_meant_as_json(text) => {
                // Inside another such list, this is a copy of a copy.
                if self.made_list_at.is_some() {
                    self.budget.make(weight(value))?;
                }
                Some(Value::Array(vec![value.clone()]))
            }
            None => None,
        };
        if self.branches_open > 0 {
            self.budget.spend(reading.as_ref().map_or(0, weight));
        }
        Ok(reading.filter(|reading| may_be_list || !reading.is_array()))
    }
}

/// The schema itself, or if it is a short union, its branches. None that admits only `null`.
fn forms(schemas: &Schemas, id: Id) -> Option<impl Iterator<Item = &Schema>> {
    let schema = schemas.merged(id);
    let is_whole = schema.unions.is_empty() || !schema.types.is_any();
    let forms = schemas.alternatives(id).skip(usize::from(!is_whole));
    let forms = forms.take(if is_whole { 1 } else { MAX_BRANCHES });
    (is_whole || schema.branches().nth(MAX_BRANCHES).is_none())
        .then(|| forms.filter(|form| form.types != Types::NULL))
}

/// Whether a schema takes strings that are not from a list of choices, and nothing else.
fn takes_only_text(schemas: &Schemas, id: Id) -> bool {
    let is_text = |form: &Schema| {
        form.types.or(Types::NULL) == Types::STRING.or(Types::NULL) && form.choices().is_empty()
    };
    forms(schemas, id).is_some_and(|forms| forms.map(is_text).reduce(|a, b| a && b) == Some(true))
}

/// Whether only `format` or `contentEncoding` says that a schema is a string.
fn is_untyped_base64(schemas: &Schemas, id: Id) -> bool {
    let schema = schemas.merged(id);
    let is_bare = schema.types.is_any() && schema.unions.is_empty() && schema.properties.is_empty();
    is_bare && schemas.prose(id).is_only_base64
}

/// Whether `value` is an empty string, for a number, a boolean or an `enum` without it.
pub(crate) fn is_blank(schemas: &Schemas, id: Id, value: &Value) -> bool {
    let scalars = Types::NUMBER.or(Types::BOOLEAN).or(Types::NULL);
    let refuses = |form: &Schema| match form.choices() {
        [] => !form.types.is_any() && scalars.has(form.types),
        choices => !choices.contains(value),
    };
    if value != "" {
        return false;
    }
    let schema = schemas.merged(id);
    let all_refuse = |union: &Union| {
        union.branches.len() <= MAX_BRANCHES
            && union.branches.iter().all(|branch| refuses(schemas.merged(*branch)))
    };
    refuses(schema) || schema.unions.iter().any(all_refuse)
}

/// The types that a schema admits, if the basic profile lists it as JSON in a string.
pub(crate) fn json_text_types(schemas: &Schemas, id: Id) -> Option<Types> {
    let schema = schemas.merged(id);
    let mut types = Types::default();
    for form in forms(schemas, id)? {
        let is_object = !schema.properties.is_empty() && form.types.is_any();
        let own = if is_object { Types::OBJECT } else { types_in(schemas, form) };
        if own.is_any() {
            return Some(own);
        }
        types = types.or(own);
    }
    let kinds = types.names().into_iter().filter(|name| *name != "null").count();
    let has_fields =
        schemas.alternatives(id).take(MAX_BRANCHES).any(|it| !it.properties.is_empty());
    let is_json = kinds > 1 || (types.has(Types::OBJECT) && !has_fields);
    (is_json && !schema.is_file).then_some(types)
}

/// The types of a branch, which may be a union itself.
fn types_in(schemas: &Schemas, form: &Schema) -> Types {
    let inner = form.branches().take(MAX_BRANCHES).map(|id| schemas.merged(id).likely_types());
    inner.fold(form.likely_types(), Types::or)
}

pub(super) enum Typed {
    AsItIs,
    As(Value),
    /// Right as far as can be told, in a form that the assertions could not read.
    Unchecked,
    Wrong(String),
}

/// `5.0` as `5`, where only an integer will do.
fn as_integer(value: &Value, types: Types) -> Option<Value> {
    (types.has(Types::INTEGER) && !types.has(Types::NUMBER)).then(|| coerce::whole(value))?
}
