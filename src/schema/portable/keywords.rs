//! The keywords of one schema in the portable profile, and the bytes that they take.

use serde_json::{Map, Value, json};

use crate::{
    base::{json::Size, text::shorten},
    schema::{
        Schema,
        written::{MAX_DESCRIPTION, add_once},
    },
};

/// The keywords that model APIs know.
const KEPT: [&str; 18] = [
    "format",
    "const",
    "default",
    "deprecated",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "enum",
];

/// Those of JSON Schema and OpenAPI. A model API may refuse any other, so that is said in words.
const FORMATS: [&str; 28] = [
    "date-time",
    "date",
    "time",
    "duration",
    "email",
    "idn-email",
    "hostname",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "iri",
    "iri-reference",
    "uuid",
    "uri-template",
    "json-pointer",
    "relative-json-pointer",
    "regex",
    "int32",
    "int64",
    "float",
    "double",
    "password",
    "binary",
    "byte",
    "base64",
    "base64url",
];

const MAX_EXAMPLE_BYTES: usize = 120;

/// The keywords that hold no schema, with prose cut at `limit`.
pub(super) fn write(schema: &Schema, limit: usize, is_cut: bool) -> Map<String, Value> {
    let mut out = Map::new();
    if let Some(types) = schema.likely_types().keyword(schema.nullable) {
        out.insert("type".to_owned(), types);
    }
    let kept = schema.keywords.iter().filter(|(keyword, value)| is_kept(keyword, value, limit));
    out.extend(kept.map(|(keyword, value)| (keyword.clone(), value.clone())));
    out.extend(short_examples(schema).map(|examples| ("examples".to_owned(), examples.into())));
    // Model APIs do not know `contentEncoding`, and OpenAPI 3.0 said the same with `format`.
    if let Some(encoding) = schema.text("contentEncoding").filter(|it| it.starts_with("base64")) {
        out.entry("format").or_insert_with(|| shorten(encoding, 20).into());
    }
    if schema.nullable {
        if let Some(only) = out.shift_remove("const") {
            out.insert("enum".to_owned(), json!([only]));
        }
        add_once(out.get_mut("enum"), Value::Null);
    }
    let description = description(schema, limit, is_cut);
    if !description.is_empty() {
        out.insert("description".to_owned(), description.into());
    }
    out
}

/// A client in JavaScript rounds such a number. The largest integer of 64 bits then no longer fits
/// in 64, and a model API refuses the request.
fn is_huge(value: &Value) -> bool {
    const MAX_EXACT: f64 = (1_u64 << 53) as f64;
    value.as_f64().is_some_and(|number| number.abs() > MAX_EXACT)
}

fn is_kept(keyword: &str, value: &Value, limit: usize) -> bool {
    match keyword {
        _ if is_too_long(keyword, value, limit) => false,
        "pattern" => !value.as_str().is_some_and(is_unportable),
        "format" => value.as_str().is_some_and(|format| FORMATS.contains(&format)),
        _ => KEPT.contains(&keyword) && (keyword == "const" || !is_huge(value)),
    }
}

/// Some model APIs compile patterns with an engine that is not ECMA-262's, and refuse the whole
/// request for one that it cannot read. It lacks Unicode classes, lookaround, backreferences and
/// empty classes, and takes a `[` within a class for the start of another.
pub(super) fn is_unportable(pattern: &str) -> bool {
    let (mut rest, mut is_in_class) = (pattern.chars(), false);
    while let Some(letter) = rest.next() {
        let is_next = |forms: &[&str]| forms.iter().any(|form| rest.as_str().starts_with(form));
        match letter {
            '(' if !is_in_class && is_next(&["?<", "?=", "?!"]) => return true,
            '[' if is_in_class || is_next(&["]", "^]"]) => return true,
            '[' => is_in_class = true,
            ']' => is_in_class = false,
            '\\' if matches!(rest.next(), Some('p' | 'P' | '0'..='9')) => return true,
            _ => {}
        }
    }
    false
}

/// The document's description, then remarks on what is left out.
fn description(schema: &Schema, limit: usize, is_cut: bool) -> String {
    let text = schema.text("description").or(schema.text("title")).unwrap_or_default();
    let mut remarks = String::new();
    if schema.keywords.get("enum").is_some_and(|choices| is_too_long("enum", choices, limit)) {
        remarks += &format!(" {}", sample(schema.choices()));
    }
    let format = schema.text("format").filter(|it| !it.is_empty() && !FORMATS.contains(it));
    if let Some(format) = format.filter(|_| schema.choices().is_empty()) {
        remarks += &format!(" (Format: {}.)", shorten(format, limit.min(120)));
    }
    if let Some(meanings) = &schema.meanings {
        remarks += &format!(" {}", shorten(meanings, limit.saturating_mul(2)));
    }
    if is_cut {
        let name = schema.name().map(|name| format!(" `{}`", shorten(&name, 200)));
        remarks += &format!(" (Schema{} is not shown here.)", name.unwrap_or_default());
    }
    let bytes_left = MAX_DESCRIPTION.saturating_sub(remarks.len());
    format!("{}{remarks}", shorten(text, limit.min(bytes_left))).trim_start().to_owned()
}

/// A long list of choices is worth more than a long description, but not more than the fields.
fn is_too_long(keyword: &str, value: &Value, limit: usize) -> bool {
    let most = limit.saturating_mul(if keyword == "enum" { 8 } else { 2 });
    size(value, most) > most
}

/// All of its examples if they are short together, or else the first that is short.
fn short_examples(schema: &Schema) -> Option<&[Value]> {
    const MAX_COMPARED: usize = 4;
    let examples = schema.keywords.get("examples")?;
    let is_short = |value: &Value| size(value, MAX_EXAMPLE_BYTES) <= MAX_EXAMPLE_BYTES;
    let is_plain = |it: &Value| !it.is_object() && !it.is_array() && !is_huge(it);
    let all = examples.as_array()?;
    if is_short(examples) && all.iter().all(is_plain) {
        return Some(all);
    }
    // Where the schema shows fields, an example would only repeat them.
    let has_fields = !schema.properties.is_empty();
    let is_of_use = |it: &&Value| is_short(it) && !is_huge(it) && !has_fields;
    all.iter().take(MAX_COMPARED).find(is_of_use).map(std::slice::from_ref)
}

fn sample(choices: &[Value]) -> String {
    let is_short = |choice: &&Value| size(choice, MAX_DESCRIPTION) <= MAX_DESCRIPTION;
    let first: Vec<_> = choices.iter().take(4).filter(is_short).map(Value::to_string).collect();
    format!("One of {} values, such as {}.", choices.len(), shorten(&first.join(", "), 120))
}

/// About how many bytes a schema takes without its children, with its prose cut at `limit`.
pub(in crate::schema) fn weight(schema: &Schema, limit: usize) -> usize {
    const FRAME: usize = 24;
    const CUT_NOTE: usize = 40;
    let keyword = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "description" | "title" => keyword.len() + 4 + size(value, limit).min(limit),
        "examples" if limit != usize::MAX => short_examples(schema)
            .map_or(0, |kept| kept.iter().map(|it| size(it, limit) + 1).sum::<usize>() + 12),
        _ if is_too_long(keyword, value, limit) => 0,
        _ => keyword.len() + 4 + size(value, usize::MAX),
    };
    let structure = if schema.children().next().is_some() { CUT_NOTE } else { 0 };
    let large = schema.large_discriminator.as_deref().filter(|_| limit == usize::MAX);
    let discriminator = large.map_or(0, |value| "discriminator".len() + 4 + size(value, limit));
    let meanings = schema.meanings.as_deref().map_or(0, str::len).min(limit.saturating_mul(2));
    FRAME
        + structure
        + discriminator
        + meanings
        + schema.keywords.iter().map(keyword).sum::<usize>()
}

/// About how many bytes a value takes in a listing. Measuring stops once they are over `most`.
fn size(value: &Value, most: usize) -> usize {
    let bytes = |size: &Size| size.json_bytes + 4 * size.scalars;
    bytes(&Size::until(value, |size| bytes(size) > most))
}
