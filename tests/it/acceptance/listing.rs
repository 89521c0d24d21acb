//! Checks a tool list.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::faults::Faults;

/// `wanted` is the sorted names, or their number.
pub fn check_names(tools: &[Value], wanted: &Value, faults: &mut Faults) {
    let mut names: Vec<&str> = tools.iter().map(name).collect();
    names.sort_unstable();
    let got = if wanted.is_number() { json!(names.len()) } else { json!(names) };
    faults.equal("the tools", &got, wanted);
}

/// The rules of the portable profile, which every model API accepts.
pub fn check_portable(tools: &[Value], faults: &mut Faults) {
    let distinct: HashSet<&str> = tools.iter().map(name).collect();
    faults.require(distinct.len() == tools.len(), || "two tools share a name".to_owned());
    for tool in tools {
        let (name, root) = (name(tool), &tool["inputSchema"]);
        let mut require = |holds, rule: &str| faults.require(holds, || format!("{name}: {rule}"));
        let begins_well = !name.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        require(begins_well && is_name(name, "_-"), "clients refuse this name");
        let is_composed = ["oneOf", "anyOf", "allOf"].iter().any(|key| root.get(key).is_some());
        let arguments = root["properties"].as_object();
        let is_plain = root["type"] == "object" && arguments.is_some() && !is_composed;
        require(is_plain, "the root is no plain object schema");
        for (argument, _) in arguments.into_iter().flatten() {
            require(is_name(argument, "_.-"), &format!("clients refuse the argument `{argument}`"));
        }
        for schema in schemas_in(root) {
            require(schema.get("$ref").is_none(), "a $ref");
            let is_array = one_or_many(&schema["type"]).iter().any(|kind| kind == "array");
            require(!is_array || schema.get("items").is_some(), "an array without items");
            for key in ["required", "exclusiveMinimum", "exclusiveMaximum"] {
                require(!schema[key].is_boolean(), &format!("a boolean `{key}`"));
            }
        }
    }
}

fn name(tool: &Value) -> &str {
    tool["name"].as_str().unwrap()
}

fn is_name(text: &str, punctuation: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn schemas_in(root: &Value) -> Vec<&Value> {
    let (mut found, mut open) = (Vec::new(), vec![root]);
    while let Some(schema) = open.pop() {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                "properties" | "patternProperties" | "$defs" => {
                    open.extend(value.as_object().into_iter().flat_map(|named| named.values()));
                }
                "items"
                | "prefixItems"
                | "additionalProperties"
                | "allOf"
                | "anyOf"
                | "oneOf"
                | "not" => open.extend(one_or_many(value)),
                _ => {}
            }
        }
        found.push(schema);
    }
    found
}
