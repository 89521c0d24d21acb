//! The basic profile: one `type`, `description`, `properties`, `required`, `items`, and `enum` of
//! strings. It is made from the portable profile, and says the rest in words.

mod flatten;

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::written::{MAX_DESCRIPTION, Object, add_remark};
use crate::base::text::shorten;
use flatten::{Flat, Form, objects, properties, required};

/// A tool's portable input schema in the basic profile. The root stays an object.
pub(crate) fn basic(root: &Object) -> Object {
    let mut out = Object::from_iter([("type".to_owned(), "object".into())]);
    write_fields(&Flat::of([root]), &mut out, &mut Vec::new());
    out
}

/// One schema for the values that any of `schemas` admits.
fn write<'a>(schemas: impl IntoIterator<Item = &'a Object>) -> Value {
    let flat = Flat::of(schemas);
    let (mut out, mut remarks) = (Object::new(), Vec::new());
    let kind = flat.kind().filter(|kind| *kind != "object" || flat.has_fields());
    out.insert("type".to_owned(), kind.unwrap_or("string").into());
    match kind {
        None => remarks.push(json_text(&flat)),
        Some("object") => write_fields(&flat, &mut out, &mut remarks),
        Some("array") => drop(out.insert("items".to_owned(), write(flat.items()))),
        Some(_) => {}
    }
    // Some model APIs refuse an empty string among the choices.
    let is_word = |choice: &&Value| choice.as_str().is_some_and(|text| !text.is_empty());
    match flat.choices().filter(|_| kind.is_some()) {
        Some(choices) if choices.iter().all(is_word) => {
            out.insert("enum".to_owned(), json!(choices));
        }
        Some(choices) => remarks.push(one_of(&choices)),
        None => {}
    }
    remarks.extend(keywords(&flat));
    out.extend(description(&flat).map(|text| ("description".to_owned(), text.into())));
    if out.contains_key("description") || !remarks.is_empty() {
        add_remark(&mut out, &remarks.join(" "), MAX_DESCRIPTION);
    }
    out.into()
}

fn write_fields(flat: &Flat, out: &mut Object, remarks: &mut Vec<String>) {
    let fields = flat.fields();
    let (required, unlisted): (Vec<_>, Vec<_>) =
        flat.required().into_iter().partition(|name| fields.contains_key(name));
    let properties = fields.into_iter().map(|(name, all)| (name.to_owned(), write(all)));
    out.insert("properties".to_owned(), properties.collect::<Object>().into());
    if !required.is_empty() {
        out.insert("required".to_owned(), required.into());
    }
    if !unlisted.is_empty() {
        remarks.push(format!("It also needs {}.", unlisted.join(", ")));
    }
    remarks.extend(forms(flat));
}

/// The keywords that need more than their own name, or nothing.
const STRUCTURE: [&str; 12] = [
    "type",
    "description",
    "properties",
    "required",
    "items",
    "prefixItems",
    "enum",
    "const",
    "anyOf",
    "allOf",
    "additionalProperties",
    "patternProperties",
];
const MAX_SKETCH_DEPTH: usize = 4;
const MAX_SKETCH_BYTES: usize = 1000;

/// The descriptions of a schema and its branches, each once, and that of a constant with its value.
fn description(flat: &Flat) -> Option<String> {
    let text = |part: &&Object| {
        let text = part.get("description")?.as_str()?;
        let constant = part.get("const").filter(|_| flat.forms.len() > 1);
        Some(constant.map_or_else(|| text.to_owned(), |value| format!("{value}: {text}")))
    };
    let texts: IndexSet<_> = flat.parts.iter().filter_map(text).collect();
    (!texts.is_empty()).then(|| texts.into_iter().collect::<Vec<_>>().join("\n"))
}

/// `(format: "date"; minimum: 1; may be null)`
fn keywords(flat: &Flat) -> Option<String> {
    // What only some forms assert would read as if all did.
    let parts = flat.parts.iter().take(if flat.forms.len() > 1 { 1 } else { usize::MAX });
    let others =
        parts.flat_map(|part| part.iter()).filter(|(key, _)| !STRUCTURE.contains(&key.as_str()));
    let word = |(keyword, value): (&String, &Value)| match value {
        Value::String(text) => format!("{keyword}: {text}"),
        other => format!("{keyword}: {other}"),
    };
    let mut words: Vec<_> = others.map(word).collect();
    words.extend(flat.is_nullable.then(|| "may be null".to_owned()));
    (!words.is_empty()).then(|| format!("({})", words.join("; ")))
}

fn one_of(choices: &[&Value]) -> String {
    let all: Vec<_> = choices.iter().map(ToString::to_string).collect();
    format!("One of {}.", all.join(", "))
}

/// What a string holds that stands for an open object, or for values of several types.
fn json_text(flat: &Flat) -> String {
    let takes_text = |form: &Form| form.types().is_empty() || form.types().contains(&"string");
    let lead = if flat.forms.iter().any(takes_text) {
        "Text, or JSON in a string"
    } else {
        "JSON in a string"
    };
    format!("{lead}: {}.", sketch(flat, MAX_SKETCH_DEPTH))
}

/// For an object: which fields go together, and what it takes beside them.
fn forms(flat: &Flat) -> Option<String> {
    let names = |form: &Form| {
        let own = form.own()?;
        let needed: IndexSet<_> = required(own).collect();
        let optional = properties(own).filter(|(name, _)| !needed.contains(name));
        let optional = optional.map(|(name, _)| format!("{name}?"));
        let names: Vec<_> = needed.iter().map(|it| (*it).to_owned()).chain(optional).collect();
        Some(format!("{{{}}}", names.join(", ")))
    };
    let sets: IndexSet<_> = flat.forms.iter().filter_map(names).collect();
    if sets.len() > 1 {
        let sets: Vec<_> = sets.into_iter().collect();
        return Some(format!("Give the fields of one form: {}.", sets.join(" or ")));
    }
    let rest = Flat::of(flat.parts.iter().flat_map(|part| other_fields(part)));
    (!rest.forms.is_empty()).then(|| format!("Other fields: {}.", sketch(&rest, 1)))
}

fn other_fields(schema: &Object) -> impl Iterator<Item = &Object> {
    let patterns = schema.get("patternProperties").and_then(Value::as_object).into_iter().flatten();
    let patterns = patterns.filter_map(|(_, field)| field.as_object());
    objects(schema.get("additionalProperties")).chain(patterns)
}

/// The shape of the values, much as TypeScript writes it: `{id: integer, tags?: [string]} | string`.
fn sketch(flat: &Flat, depth: usize) -> String {
    let shapes: IndexSet<_> = flat.forms.iter().flat_map(|form| shapes(form, depth)).collect();
    let all = shapes.into_iter().collect::<Vec<_>>().join(" | ");
    if all.is_empty() { "any".to_owned() } else { shorten(&all, MAX_SKETCH_BYTES).into_owned() }
}

fn shapes(form: &Form, depth: usize) -> Vec<String> {
    if let Some(choices) = form.choices() {
        return choices.map(Value::to_string).collect();
    }
    let shape = |name: &str| match (name, form.own(), depth.checked_sub(1)) {
        ("array", Some(own), Some(depth)) => {
            format!("[{}]", sketch(&Flat::of(objects(own.get("items"))), depth))
        }
        ("object", Some(own), Some(depth)) => object(own, depth),
        _ => name.to_owned(),
    };
    form.types().into_iter().filter(|name| *name != "null").map(shape).collect()
}

fn object(schema: &Object, depth: usize) -> String {
    let needed: HashSet<_> = required(schema).collect();
    let field = |(name, field): (&str, &Object)| {
        let mark = if needed.contains(name) { "" } else { "?" };
        format!("{name}{mark}: {}", sketch(&Flat::of([field]), depth))
    };
    let rest = other_fields(schema).map(|it| format!("<key>: {}", sketch(&Flat::of([it]), depth)));
    let fields: Vec<_> = properties(schema).map(field).chain(rest).collect();
    if fields.is_empty() { "object".to_owned() } else { format!("{{{}}}", fields.join(", ")) }
}
