//! What models send, and what they are told when it is wrong.

use serde_json::{Value, json};

use super::{assert_says, reference, request, sent, target, with_body, with_parameters};

fn body(schema: Value) -> turbomcp_openapi::OpenApiProvider {
    with_body("application/json", schema, json!({}))
}

#[test]
fn a_value_with_one_reading_is_accepted() {
    let integers = json!({ "type": "array", "items": { "type": "integer" }, "uniqueItems": true });
    for (schema, given, expected) in [
        (json!({ "type": "integer" }), json!("5"), "5"),
        (json!({ "type": "integer" }), json!(5.0), "5"),
        (json!({ "type": "boolean" }), json!("True"), "true"),
        (json!({ "type": "string" }), json!(5), r#""5""#),
        (json!({ "enum": [1, 2] }), json!("2"), "2"),
        (integers.clone(), json!("7"), "[7]"),
        (integers, json!(r#"["1", 2]"#), "[1,2]"),
        (json!({ "anyOf": [{ "type": "integer" }, { "type": "string" }] }), json!("5"), r#""5""#),
        (json!({ "anyOf": [{ "type": "integer" }, { "type": "null" }] }), json!("5"), "5"),
        (json!({}), json!(r#"{"a": 1}"#), r#"{"a":1}"#),
        (json!({ "properties": { "a": { "type": "string" } } }), json!({ "a": null }), "{}"),
    ] {
        assert_eq!(sent(&body(schema.clone()), given).as_deref(), Ok(expected), "{schema}");
    }
}

#[test]
fn a_merge_patch_keeps_its_nulls() {
    let schema = json!({ "properties": { "a": { "type": "string" } } });
    let provider = with_body("application/merge-patch+json", schema, json!({}));
    assert_eq!(sent(&provider, json!({ "a": null })).unwrap(), r#"{"a":null}"#);
}

#[test]
fn no_digit_is_lost_in_silence() {
    let provider = with_parameters(
        "/x",
        json!([{ "name": "n", "in": "query", "schema": { "type": "integer" } }]),
    );
    let digits = "123456789012345678901234567890";
    assert_eq!(target(&provider, json!({ "n": digits })).unwrap(), format!("/x?n={digits}"));
    let rounded: Value = serde_json::from_str(digits).unwrap();
    assert_says(target(&provider, json!({ "n": rounded })), &["`n`", "as a string"]);
}

#[test]
fn every_fault_is_named_with_its_place() {
    let item = json!({ "type": "object", "additionalProperties": false, "required": ["price"], "properties": {
        "price": { "type": "number", "minimum": 1 },
        "colour": { "enum": ["red", "green"] },
        "code": { "type": "string", "pattern": "^[A-Z]+$" },
    } });
    let provider =
        body(json!({ "properties": { "items": { "type": "array", "items": item }, "title": {} } }));
    let items = json!([{ "price": 0, "colour": "gren", "code": "a" }, { "prise": 2 }]);
    assert_says(
        request(&provider, json!({ "body": { "items": items }, "title": "t" })),
        &[
            "`body.items[0].price`: 0 is less than",
            r#"did you mean "green"?"#,
            "`body.items[0].code`",
            "`body.items[1].price`: missing required field; expected number",
            "`body.items[1].prise`: unknown field; did you mean `price`?",
            "`title`: unknown argument; it is a field of the body",
        ],
    );
}

#[test]
fn a_union_is_judged_by_the_branch_that_was_meant() {
    let branch = |kind: &str, field: &str| json!({ "type": "object", "required": ["kind", field], "properties": { "kind": { "const": kind }, field: { "type": "integer" } } });
    let provider = body(json!({ "oneOf": [branch("cat", "lives"), branch("dog", "barks")] }));
    let message = sent(&provider, json!({ "kind": "dog" })).unwrap_err();
    assert!(message.contains("body.barks") && !message.contains("lives"), "{message}");
    assert_says(sent(&provider, json!({ "kind": "eel" })), &["cat", "dog"]);
    assert_says(sent(&provider, json!(true)), &["expected an object with", "got true"]);
}

#[test]
fn closed_parts_admit_each_others_fields() {
    let part = |name: &str| json!({ "properties": { name: {} }, "additionalProperties": false });
    let provider = body(json!({ "allOf": [part("a"), part("b")] }));
    assert!(sent(&provider, json!({ "a": 1, "b": 2 })).is_ok());
    assert_says(sent(&provider, json!({ "c": 1 })), &["`body.c`: unknown field"]);
}

#[test]
fn conditions_see_the_value_as_it_is_sent() {
    let provider = body(json!({
        "properties": { "n": { "type": "integer" } },
        "if": { "properties": { "n": { "const": 1 } } },
        "then": { "required": ["why"] },
    }));
    assert!(sent(&provider, json!({ "n": 2 })).is_ok());
    assert_says(sent(&provider, json!({ "n": "1" })), &["why"]);
}

#[test]
fn unions_that_multiply_or_loop_still_end() {
    let branch = json!({ "type": "object", "required": ["never"], "properties": { "next": reference("U") } });
    let schemas = json!({
        "U": { "anyOf": [branch, branch, branch, branch, reference("U")] },
        "L": { "type": "array", "items": reference("L") },
    });
    let deep = (0..40).fold(json!({}), |inner, _| json!({ "next": inner }));
    assert!(sent(&with_body("application/json", reference("U"), schemas.clone()), deep).is_ok());
    assert_says(
        sent(&with_body("application/json", reference("L"), schemas), json!(1)),
        &["expected array"],
    );
}

#[test]
fn oversized_arguments_are_refused() {
    let provider = body(json!({})).with_max_argument_bytes(100);
    assert_says(sent(&provider, json!("x".repeat(200))), &["--max-argument-bytes"]);
    assert_says(
        sent(&body(json!({})), (0..200).fold(json!(1), |inner, _| json!([inner]))),
        &["nested"],
    );
}

#[test]
fn a_real_parameter_takes_a_shaping_name() {
    let provider = with_parameters(
        "/x",
        json!([{ "name": "_fields", "in": "query", "schema": { "type": "string" } }]),
    );
    assert_eq!(
        target(&provider, json!({ "_fields": "id", "_pages": 2 })).unwrap(),
        "/x?_fields=id"
    );
}
