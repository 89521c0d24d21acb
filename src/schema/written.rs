//! Changes to a body's schema after a profile has written it.

use serde_json::{Map, Value, json};

use super::{Alphabet, keywords::OF_ALL_FIELDS};
use crate::base::text::shorten;

pub(super) type Object = Map<String, Value>;

/// Some model APIs refuse a description of 2,000 characters.
pub(crate) const MAX_DESCRIPTION: usize = 1999;

/// Appends to a description, which is shortened so that both take at most `limit` bytes.
pub(crate) fn add_remark(schema: &mut Object, remark: &str, limit: usize) {
    let remark = shorten(remark, limit - limit / 4);
    let own = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let own = shorten(own, limit - remark.len() - 2);
    let stop = if own.ends_with(char::is_alphanumeric) && !remark.is_empty() { "." } else { "" };
    let both = format!("{own}{stop} {remark}").trim().to_owned();
    schema.insert("description".to_owned(), both.into());
}

/// The schemas that a keyword holds.
fn within<'a>((keyword, value): (&String, &'a mut Value)) -> Vec<&'a mut Object> {
    match (keyword.as_str(), value) {
        ("properties" | "patternProperties", Value::Object(fields)) => {
            fields.values_mut().filter_map(Value::as_object_mut).collect()
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(all)) => {
            all.iter_mut().filter_map(Value::as_object_mut).collect()
        }
        ("additionalProperties" | "items", Value::Object(one)) => vec![one],
        _ => Vec::new(),
    }
}

/// Whether it is the object of a file argument.
pub(super) fn is_file(schema: &Object) -> bool {
    let fields = schema.get("properties");
    ["filename", "text", "base64"].iter().all(|key| fields.is_some_and(|it| it.get(key).is_some()))
}

/// Makes a schema that of a merge patch. A list is replaced whole, so its items stay as they are.
pub(crate) fn drop_required(schema: &mut Object) {
    schema.retain(|keyword, _| keyword != "required" && !OF_ALL_FIELDS.contains(&keyword.as_str()));
    let others = schema
        .iter_mut()
        .filter(|(keyword, _)| !matches!(keyword.as_str(), "items" | "prefixItems"));
    others.flat_map(within).for_each(drop_required);
}

/// Says that each string of base64 also takes a file object. A description may take `limit` bytes.
pub(crate) fn offer_files(schema: &mut Object, with_path: bool, limit: usize) {
    offer_files_within(schema, false, with_path, limit);
}

/// [`offer_files`] for multipart, where only the fields that are objects hold such strings.
pub(crate) fn offer_files_in_parts(schema: &mut Object, with_path: bool, limit: usize) {
    let Some(Value::Object(fields)) = schema.get_mut("properties") else { return };
    for part in fields.values_mut().filter_map(Value::as_object_mut) {
        if part.contains_key("properties") && !is_file(part) {
            offer_files(part, with_path, limit);
        }
    }
}

/// `is_inherited` says that the list or map around the schema is described as base64.
fn offer_files_within(schema: &mut Object, is_inherited: bool, with_path: bool, limit: usize) {
    let says_base64 = Alphabet::named_by(|keyword| schema.get(keyword)?.as_str()).is_some();
    if (says_base64 || is_inherited) && admit_objects(schema) {
        let path = if with_path { r#" or {"path": …}"# } else { "" };
        let remark = format!(r#"Or give {{"text": …}}{path}, and it is encoded for you."#);
        return add_remark(schema, &remark, limit);
    }
    let others = ["properties", "anyOf", "oneOf", "allOf"];
    let passes_on = says_base64 && !others.iter().any(|keyword| schema.contains_key(*keyword));
    let inner = schema.iter_mut().flat_map(within).filter(|inner| !is_file(inner));
    inner.for_each(|inner| offer_files_within(inner, passes_on, with_path, limit));
}

/// Adds `object` to a schema of free text, and tells whether it was that.
fn admit_objects(schema: &mut Object) -> bool {
    let null = json!({ "type": "null" });
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        let mut others = branches.iter_mut().filter(|branch| **branch != null);
        let (only, None) = (others.next(), others.next()) else { return false };
        return only.and_then(Value::as_object_mut).is_some_and(admit_objects);
    }
    let has_choices = schema.contains_key("enum") || schema.contains_key("const");
    match schema.get_mut("type").filter(|_| !has_choices) {
        Some(types) if *types == "string" => *types = json!(["string", "object"]),
        Some(types) if *types == json!(["string", "null"]) => {
            *types = json!(["string", "object", "null"]);
        }
        _ => return false,
    }
    true
}

pub(super) fn add_once(list: Option<&mut Value>, item: Value) {
    if let Some(Value::Array(list)) = list
        && !list.contains(&item)
    {
        list.push(item);
    }
}
