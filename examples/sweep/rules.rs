//! What every tool must meet.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use turbomcp_openapi::{SchemaProfile, ToolDefinition};

use crate::census::members;

const MAX_NAME: usize = 64;
const MAX_PORTABLE_DESCRIPTION: usize = 2000;
const LOOKAROUND: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];
const SCHEMA_TABLES: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "$defs"];
const SCHEMA_HOLDERS: [&str; 15] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

#[derive(Default)]
pub struct Rules {
    /// Whether each pattern seen so far compiles. The meta-schema does not check that.
    patterns: HashMap<String, bool>,
}

impl Rules {
    pub fn faults(&mut self, tool: &ToolDefinition, profile: SchemaProfile) -> Vec<String> {
        let root = Value::Object(tool.input_schema.as_ref().clone());
        let mut faults = naming_faults(&tool.name, &root);
        if root["type"] != "object" || !root["properties"].is_object() {
            faults.push("the root is no object with properties".into());
        }
        let is_portable = profile != SchemaProfile::Faithful;
        if is_portable && ["allOf", "anyOf", "oneOf"].iter().any(|key| root.get(key).is_some()) {
            faults.push("the root is a composition".into());
        }
        // The meta-schema does not look under `components`, so each target is checked as a root.
        let (mut roots, mut followed) = (vec![&root], HashSet::new());
        while let Some(top) = roots.pop() {
            if let Err(error) = jsonschema::draft202012::meta::validate(top) {
                faults.push(format!("invalid at {}: {error}", error.instance_path()));
            }
            for schema in subschemas(top) {
                faults.extend(self.pattern_faults(schema));
                faults.extend(
                    is_portable.then(|| portability_fault(schema)).flatten().map(Into::into),
                );
                if profile == SchemaProfile::Basic {
                    faults.extend(basic_fault(schema, std::ptr::eq(schema, &root)));
                }
                if let Some(reference) = schema["$ref"].as_str().filter(|r| followed.insert(*r)) {
                    match target(&root, reference) {
                        Some(target) => roots.push(target),
                        None => faults.push(format!("`{reference}` dangles")),
                    }
                }
            }
        }
        faults
    }

    fn pattern_faults(&mut self, schema: &Value) -> Vec<String> {
        let compiles = |pattern| jsonschema::draft202012::new(&json!({"pattern": pattern})).is_ok();
        patterns(schema)
            .filter(|&p| !*self.patterns.entry(p.into()).or_insert_with(|| compiles(p)))
            .map(|pattern| format!("the pattern `{pattern}` does not compile"))
            .collect()
    }
}

fn naming_faults(tool: &str, root: &Value) -> Vec<String> {
    let fits = |name: &str, signs: &str| {
        (1..=MAX_NAME).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let arguments = members(&root["properties"]).filter(|(name, _)| !fits(name, "_-."));
    let mut faults: Vec<_> = arguments.map(|(name, _)| format!("argument name `{name}`")).collect();
    if !fits(tool, "_-") || tool.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
        faults.push("clients refuse this tool name".into());
    }
    faults
}

fn portability_fault(schema: &Value) -> Option<&'static str> {
    let kinds = &schema["type"];
    let is_array =
        kinds == "array" || kinds.as_array().is_some_and(|k| k.contains(&json!("array")));
    let description = schema["description"].as_str().unwrap_or_default();
    if schema.get("$ref").is_some() {
        Some("it holds a `$ref`")
    } else if is_array && schema.get("items").is_none() {
        Some("an array has no `items`")
    } else if description.chars().count() >= MAX_PORTABLE_DESCRIPTION {
        Some("a description is too long")
    } else if members(schema).any(|(key, _)| key.starts_with("x-")) {
        Some("it holds an extension")
    } else if patterns(schema).any(|pattern| LOOKAROUND.iter().any(|it| pattern.contains(it))) {
        Some("a pattern looks around")
    } else {
        None
    }
}

fn patterns(schema: &Value) -> impl Iterator<Item = &str> {
    let keys = members(&schema["patternProperties"]).map(|(pattern, _)| pattern.as_str());
    keys.chain(schema["pattern"].as_str())
}

fn basic_fault(schema: &Value, is_root: bool) -> Option<String> {
    let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let kind = schema["type"].as_str().filter(|kind| *kind != "null");
    let allowed: &[&str] = match kind {
        Some("object") => &["properties", "required"],
        Some("array") => &["items"],
        Some("string") => &["enum"],
        Some(_) => &[],
        None => return Some(format!("`{}` is not one type", schema["type"])),
    };
    let is_allowed = |key: &str| ["type", "description"].contains(&key) || allowed.contains(&key);
    let has_property =
        |name: &Value| name.as_str().is_some_and(|name| schema["properties"].get(name).is_some());
    if let Some((keyword, _)) = members(schema).find(|(key, _)| !is_allowed(key)) {
        Some(format!("it holds `{keyword}`"))
    } else if kind == Some("object") && !is_root && members(&schema["properties"]).next().is_none()
    {
        Some("an object has no properties".into())
    } else if !listed("enum").all(Value::is_string) {
        Some("an `enum` holds more than strings".into())
    } else {
        listed("required")
            .find(|name| !has_property(name))
            .map(|name| format!("{name} is required, and no property"))
    }
}

fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// A schema and all the schemas inside it.
fn subschemas(top: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![top];
    std::iter::from_fn(move || {
        let schema = pending.pop()?;
        for (key, value) in members(schema) {
            if SCHEMA_TABLES.contains(&key.as_str()) {
                pending.extend(members(value).map(|(_, inner)| inner));
            } else if SCHEMA_HOLDERS.contains(&key.as_str()) {
                pending.extend(value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
            }
        }
        Some(schema)
    })
}
