//! Unions, discriminators and subtypes.

use serde_json::{Value, json};
use turbomcp_openapi::SchemaProfile;

use super::{arguments::body, assert_says, reference, sent, with_body};

const JSON: &str = "application/json";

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
fn a_value_that_fits_as_given_is_not_rewritten() {
    let second = json!({ "properties": { "zip": { "type": "integer" }, "name": {} } });
    let provider =
        body(json!({ "oneOf": [second, { "properties": { "zip": { "type": "string" } } }] }));
    assert_eq!(
        sent(&provider, json!({ "zip": "12345", "name": "x" })).unwrap(),
        r#"{"zip":"12345","name":"x"}"#
    );
}

#[test]
fn an_optional_says_that_null_would_do() {
    let provider = body(json!({ "anyOf": [{ "type": "integer" }, { "type": "null" }] }));
    assert_says(sent(&provider, json!("x")), &["expected integer or null"]);
}

#[test]
fn branches_see_what_their_owner_hides_or_leaves_out() {
    let text = json!({ "type": "string" });
    let provider = body(json!({
        "properties": { "id": { "readOnly": true }, "a": text, "b": text },
        "oneOf": [{ "required": ["id", "a"] }, { "required": ["b"] }],
    }));
    assert!(sent(&provider, json!({ "a": "x" })).is_ok());
    assert_says(sent(&provider, json!({ "a": null, "b": null })), &["missing"]);
}

#[test]
fn a_mapping_picks_the_branch() {
    let schemas = json!({
        "Cat": { "properties": { "t": {}, "id": { "type": "string" } } },
        "Dog": { "properties": { "t": {}, "id": { "type": "integer" } }, "required": ["bark"] },
    });
    let discriminator = json!({ "propertyName": "t", "mapping": { "cat": "Cat", "dog": "#/components/schemas/Dog" } });
    let provider = with_body(
        JSON,
        json!({ "oneOf": [reference("Cat"), reference("Dog")], "discriminator": discriminator }),
        schemas,
    );
    assert_says(sent(&provider, json!({ "t": "dog", "id": 5 })), &["`body.bark`"]);
    assert_says(
        sent(&provider, json!({ "t": "fish" })),
        &[r#"`body.t`: expected one of "cat", "dog""#],
    );
}

#[test]
fn a_base_stands_for_the_schemas_that_extend_it() {
    let base = json!({ "discriminator": { "propertyName": "t" }, "properties": { "t": { "type": "string" }, "next": reference("Pet") } });
    let cat = json!({ "allOf": [reference("Pet"), { "properties": { "lives": { "type": "integer" } } }], "x-discriminator-value": "cat" });
    let provider = with_body(JSON, reference("Pet"), json!({ "Pet": base, "Cat": cat }))
        .with_schemas(SchemaProfile::Portable);
    let listed =
        &provider.operations()[0].input_schema()["properties"]["body"]["anyOf"][0]["properties"];
    assert_eq!(
        (&listed["t"]["enum"], &listed["lives"]["type"]),
        (&json!(["cat"]), &json!("integer"))
    );
    assert!(sent(&provider, json!({ "t": "Pet" })).is_ok());
    let deep = (0..40).fold(
        json!({ "t": "cat", "lives": "many" }),
        |inner, _| json!({ "t": "cat", "next": inner }),
    );
    assert_says(sent(&provider, deep), &["next.lives`: expected integer"]);
}

#[test]
fn a_tagged_tree_is_checked_to_its_leaves() {
    let node = |n| json!({ "properties": { "type": { "enum": [format!("k{n}")] }, "content": { "type": "array", "items": reference("N") } } });
    let provider = with_body(
        JSON,
        reference("N"),
        json!({ "N": { "oneOf": (0..12).map(node).collect::<Value>() } }),
    );
    let tree = (0..30)
        .fold(json!({ "type": "k12" }), |inner, _| json!({ "type": "k11", "content": [inner] }));
    assert_says(sent(&provider, tree), &[r#"got "k12""#]);
}

#[test]
fn unions_that_multiply_or_loop_end_and_spare_their_siblings() {
    let branch = json!({ "type": "object", "required": ["never"], "properties": { "next": reference("U") } });
    let schemas = json!({
        "U": { "anyOf": [branch, branch, branch, branch, reference("U")] },
        "L": { "type": "array", "items": reference("L") },
    });
    let provider = with_body(
        JSON,
        json!({ "properties": { "u": reference("U"), "n": { "type": "integer" } } }),
        schemas.clone(),
    );
    let deep = (0..40).fold(json!({}), |inner, _| json!({ "next": inner }));
    assert_says(sent(&provider, json!({ "u": deep, "n": "x" })), &["`body.n`"]);
    assert_says(sent(&with_body(JSON, reference("L"), schemas), json!(1)), &["expected array"]);
}

#[test]
fn a_tag_finds_a_schema_that_is_a_file_in_another_folder() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, value: serde_json::Value| {
        std::fs::write(folder.path().join(name), value.to_string()).unwrap()
    };
    std::fs::create_dir(folder.path().join("s")).unwrap();
    write("s/Cat.json", json!({ "required": ["purrs"] }));
    write("s/Dog.json", json!({ "required": ["barks"] }));
    let schema = json!({
        "oneOf": [{ "$ref": "s/Cat.json" }, { "$ref": "s/Dog.json" }],
        "discriminator": { "propertyName": "t", "mapping": { "c": "./s/Cat.json" } },
    });
    let body = json!({ "content": { "application/json": { "schema": schema } } });
    let paths = json!({ "/x": { "post": { "operationId": "op", "requestBody": body } } });
    write(
        "api.json",
        json!({ "openapi": "3.0.3", "servers": [{ "url": "http://api.invalid" }], "paths": paths }),
    );

    let provider =
        turbomcp_openapi::OpenApiProvider::from_file(&folder.path().join("api.json")).unwrap();
    assert_says(sent(&provider, json!({ "t": "c", "barks": 1 })), &["`body.purrs`"]);
    assert_says(sent(&provider, json!({ "t": "Dog", "purrs": 1 })), &["`body.barks`"]);
}
