//! The basic profile: what it lists, and how calls that follow it are read.

use serde_json::{Value, json};
use turbomcp_openapi::{Mode, OpenApiProvider, SchemaProfile};

use super::{assert_says, listed, sent, with_body, with_content};

fn with_field(field: &Value) -> OpenApiProvider {
    let schema = json!({ "properties": { "f": field } });
    with_body("application/json", schema, json!({})).with_schemas(SchemaProfile::Basic)
}

#[test]
fn what_has_no_keyword_is_said_in_words() {
    let constant = |value: &str| json!({ "const": value, "title": value.to_uppercase() });
    for (field, expected) in [
        (
            json!({ "type": "integer", "minimum": 1, "nullable": true, "description": "A count" }),
            json!({ "type": "integer", "description": "A count. (minimum: 1; may be null)" }),
        ),
        (
            json!({ "anyOf": [{ "type": "string", "format": "date" }, { "type": "null" }] }),
            json!({ "type": "string", "description": "(format: date; may be null)" }),
        ),
        (
            json!({ "oneOf": [constant("a"), constant("b")] }),
            json!({ "type": "string", "enum": ["a", "b"], "description": "\"a\": A\n\"b\": B" }),
        ),
        (
            json!({ "additionalProperties": { "type": "integer" }, "type": "object" }),
            json!({ "type": "string", "description": "JSON in a string: {<key>: integer}." }),
        ),
        (
            json!({ "required": ["a", "b"], "properties": { "a": { "type": "boolean" } } }),
            json!({
                "type": "object",
                "properties": { "a": { "type": "boolean" } },
                "required": ["a"],
                "description": "It also needs b.",
            }),
        ),
    ] {
        assert_eq!(listed(&with_field(&field), "body")["properties"]["f"], expected);
    }
}

#[test]
fn a_union_of_objects_lists_all_their_fields() {
    let pet = |kind: &str, field: &str| {
        let fields = json!({ "kind": { "const": kind }, field: { "type": "integer" } });
        json!({ "required": ["kind", field], "properties": fields })
    };
    let provider = with_field(&json!({ "oneOf": [pet("cat", "lives"), pet("dog", "barks")] }));
    let schema = listed(&provider, "body")["properties"]["f"].take();
    assert_eq!(schema["properties"]["kind"]["enum"], json!(["cat", "dog"]));
    assert_eq!(schema["required"], json!(["kind"]));
    assert!(schema["description"].as_str().unwrap().contains("{kind, lives} or {kind, barks}"));
    assert_says(sent(&provider, json!({ "f": { "kind": "dog" } })), &["`body.f.barks`"]);
}

#[test]
fn json_in_a_string_is_read_once_and_only_where_it_is_listed() {
    let either = |other: Value| json!({ "anyOf": [{ "type": "string" }, other] });
    let (named, open) = (
        json!({ "properties": { "a": {} } }),
        json!({ "type": "object", "additionalProperties": {} }),
    );
    for (field, given, expected) in [
        (either(named.clone()), r#"{"a": "1"}"#, json!({ "a": "1" })),
        (either(named), "1", json!("1")),
        (either(json!({ "type": "integer" })), "1", json!(1)),
        (either(json!({ "type": "integer" })), r#""1""#, json!("1")),
        (json!({}), "true", json!(true)),
        (json!({}), "plain words", json!("plain words")),
        (open, r#"{"a": "[1]"}"#, json!({ "a": "[1]" })),
        (json!({ "type": "string" }), "[1]", json!("[1]")),
    ] {
        let provider = with_field(&field);
        assert_eq!(listed(&provider, "body")["properties"]["f"]["type"], "string");
        let wanted = json!({ "f": expected }).to_string();
        assert_eq!(sent(&provider, json!({ "f": given })).unwrap(), wanted, "{field}");
    }
}

#[test]
fn the_values_of_a_patch_that_is_listed_as_json_stay_as_they_are() {
    let object = json!({ "schema": { "type": "object" } });
    let content = json!({ "application/json-patch+json": object, "application/json": object });
    let provider = with_content("patch", content).with_schemas(SchemaProfile::Basic);
    let patch = json!([{ "op": "add", "path": "/a", "value": "3" }]);
    for given in [patch.clone(), patch.to_string().into()] {
        assert_eq!(sent(&provider, given).unwrap(), patch.to_string());
    }
}

#[test]
fn a_file_is_listed_as_its_object() {
    let provider = with_body("image/png", json!({}), json!({})).with_schemas(SchemaProfile::Basic);
    assert_eq!(listed(&provider, "body")["properties"]["base64"]["type"], "string");
    for file in [json!({ "text": "[1]" }), json!(r#"{"text": "[1]"}"#)] {
        assert_eq!(sent(&provider, file).unwrap(), "[1]");
    }
}

#[test]
fn the_tools_of_search_mode_follow_the_profile() {
    let handler = with_field(&json!({ "type": "integer" })).with_mode(Mode::Search).into_handler();
    let listing = serde_json::to_string(handler.tool_definitions()).unwrap();
    assert!(!listing.contains("additionalProperties") && !listing.contains(r#""minimum":"#));
    let call = json!({ "name": "op", "arguments": r#"{"body": {"f": 1}}"# });
    assert_eq!(handler.dry_run("call_write_operation", call).unwrap().body.unwrap(), r#"{"f":1}"#);
}
