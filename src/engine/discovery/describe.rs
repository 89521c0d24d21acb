//! What a model is told of an operation: briefly in a search, and in full when it asks.

use serde_json::{Map, Value, json};

use super::SearchTool;
use crate::{
    OpenApiError,
    catalog::{BODY, ExtractedOperation, FIELDS, PAGES},
    schema::{Direction, Id, Schema, Schemas, shorten},
};

const MAX_OPTIONAL_NAMES: usize = 12;
const MAX_REQUIRED_FIELDS: usize = 20;
const MAX_DESCRIPTION_BYTES: usize = 6000;
const OUTLINE_BYTES: usize = 2500;

fn heading(operation: &ExtractedOperation) -> Map<String, Value> {
    let members =
        [("name", operation.name()), ("method", &operation.method), ("path", &operation.path)];
    members.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect()
}

/// A search hit. `required` has the shape of the smallest call.
pub(super) fn hit(operation: &ExtractedOperation) -> Value {
    let schemas = operation.schemas();
    let root = schemas.get(operation.signature().root);
    let mut hit = heading(operation);
    let mut put = |key: &str, value: Value| hit.insert(key.to_owned(), value);
    put("summary", operation.short_description().unwrap_or_default().into());
    if operation.is_deprecated() {
        put("deprecated", true.into());
    }
    let required = required(schemas, root, true);
    if !required.is_empty() {
        put("required", required.into());
    }
    let mut names = optional(schemas, root, "");
    names.retain(|name| ![FIELDS, PAGES].contains(&name.as_str()));
    if let Some(body) = &operation.signature().body {
        let fields = optional(schemas, schemas.merged(body.schema), &format!("{BODY}."));
        names.retain(|name| name != BODY || fields.is_empty());
        names.extend(fields);
    }
    if let Some(more @ 2..) = names.len().checked_sub(MAX_OPTIONAL_NAMES) {
        names.truncate(MAX_OPTIONAL_NAMES);
        names.push(format!("and {more} more"));
    }
    if !names.is_empty() {
        put("optional", names.join(", ").into());
    }
    hit.into()
}

fn shown<'a>(schemas: &'a Schemas, schema: &'a Schema) -> impl Iterator<Item = (&'a String, Id)> {
    let properties = schema.properties.iter().map(|(name, id)| (name, *id));
    properties.filter(|(_, id)| !schemas.merged(*id).is_hidden(Direction::Input))
}

fn required(schemas: &Schemas, schema: &Schema, opens_body: bool) -> Map<String, Value> {
    let entry = |(name, id): (&String, Id)| {
        let is_opened = opens_body && name == BODY;
        let fields =
            if is_opened { required(schemas, schemas.merged(id), false) } else { Map::new() };
        let is_required = schema.required.contains(name) || !fields.is_empty();
        let brief = || shorten(&schemas.expectation(id), 120).into();
        is_required.then(|| (name.clone(), if fields.is_empty() { brief() } else { fields.into() }))
    };
    let mut entries = shown(schemas, schema).filter_map(entry);
    let mut required: Map<_, _> = entries.by_ref().take(MAX_REQUIRED_FIELDS).collect();
    if let more @ 1.. = entries.count() {
        required.insert("…".to_owned(), format!("and {more} more").into());
    }
    required
}

fn optional(schemas: &Schemas, schema: &Schema, prefix: &str) -> Vec<String> {
    let names = shown(schemas, schema).filter(|(name, _)| !schema.required.contains(name));
    names.map(|(name, _)| format!("{prefix}{name}")).collect()
}

pub(super) fn operation(operation: &ExtractedOperation) -> Value {
    let mut answer = heading(operation);
    let mut put = |key: &str, value: Value| answer.insert(key.to_owned(), value);
    put("description", shorten(&operation.full_description(), MAX_DESCRIPTION_BYTES).into());
    put("callWith", SearchTool::calling(operation).name().into());
    put("inputSchema", operation.input_schema().clone().into());
    if let Some(reply) = operation.response_id() {
        put("reply", operation.schemas().outline(reply, Direction::Output, OUTLINE_BYTES));
    }
    answer.into()
}

/// One schema of an operation: by its path in the arguments or the reply, or by its name.
pub(super) fn schema(operation: &ExtractedOperation, wanted: &str) -> Result<Value, OpenApiError> {
    let schemas = operation.schemas();
    let (input, reply) = (operation.signature().root, operation.response_id());
    let in_input = || schemas.nested(input, wanted).or_else(|| schemas.named(input, wanted));
    let in_reply = || match wanted.strip_prefix("reply.") {
        _ if wanted == "reply" => reply,
        Some(path) => schemas.nested(reply?, path),
        None => schemas.named(reply?, wanted),
    };
    let found = in_input().map(|id| (id, Direction::Input));
    let Some((id, direction)) = found.or_else(|| in_reply().map(|id| (id, Direction::Output)))
    else {
        let reason = format!(
            "`{}` has no schema `{}`; give a name that its description shows, or a path such as body.address",
            operation.name(),
            shorten(wanted, 200),
        );
        return Err(OpenApiError::InvalidParameter("schema".to_owned(), reason));
    };
    Ok(json!({ "name": wanted, "schema": operation.written(id, direction) }))
}
