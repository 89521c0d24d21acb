//! Values that stand for others: files for strings, `null` and `""` for nothing, objects as text.

use serde_json::{Value, json};
use turbomcp_openapi::{Nested, OpenApiProvider};

use super::{
    arguments::body, assert_says, listed, request, sent, target, with_body, with_parameters,
};

const FORM: &str = "application/x-www-form-urlencoded";

fn with_field(media_type: &str, field: &Value) -> OpenApiProvider {
    with_body(media_type, json!({ "properties": { "f": field } }), json!({}))
}

fn with_query(schema: &Value) -> OpenApiProvider {
    with_parameters("/x", json!([{ "name": "f", "in": "query", "schema": schema }]))
}

fn decoded(text: Result<String, String>) -> String {
    percent_encoding::percent_decode_str(&text.unwrap()).decode_utf8().unwrap().into_owned()
}

#[test]
fn a_string_of_base64_takes_a_file_and_says_so() {
    let optional = json!([{ "type": "string" }, { "type": "null" }]);
    for (field, expected) in [
        (json!({ "type": "string", "format": "byte" }), "Pz8/"),
        (json!({ "type": "string", "contentEncoding": "base64", "pattern": "^[^{]" }), "Pz8/"),
        (json!({ "anyOf": optional, "description": "In Base64." }), "Pz8/"),
        (json!({ "type": "string", "format": "byte", "description": "As base64url." }), "Pz8_"),
    ] {
        let provider = with_field("application/json", &field);
        for file in [json!({ "text": "???" }), expected.into()] {
            let wanted = json!({ "f": expected }).to_string();
            assert_eq!(sent(&provider, json!({ "f": file })).unwrap(), wanted, "{field}");
        }
        let schema = listed(&provider, "body");
        assert!(jsonschema::draft202012::is_valid(&schema, &json!({ "f": { "text": "a" } })));
        assert!(schema.to_string().contains("encoded for you"));
    }
    let spelled = json!({ "f": r#"{"text": "???"}"# });
    let declared = with_field("application/json", &json!({ "type": "string", "format": "byte" }));
    assert_eq!(sent(&declared, spelled.clone()).unwrap(), r#"{"f":"Pz8/"}"#);
    assert_says(sent(&declared, json!({ "f": { "txt": "a" } })), &["`body.f`", r#"{"text""#]);
    let either = json!({ "type": "string", "description": "A message in JSON or base64." });
    assert_eq!(
        sent(&with_field("application/json", &either), spelled.clone()).unwrap(),
        spelled.to_string()
    );
    let plain = with_field("application/json", &json!({ "type": "string" }));
    assert_says(sent(&plain, json!({ "f": { "text": "a" } })), &["`body.f`: expected string"]);
}

#[test]
fn the_files_of_a_json_body_share_one_limit() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a"), [0; 600]).unwrap();
    let provider =
        body(json!({ "type": "array", "items": { "type": "string", "format": "byte" } }));
    let file = json!({ "path": "a" });
    assert_says(sent(&provider, json!([file])), &["`body[0]`", "--files"]);
    let provider = provider.with_files(folder.path()).unwrap().with_max_argument_bytes(1000);
    assert_eq!(sent(&provider, json!([file])).unwrap(), json!(["A".repeat(800)]).to_string());
    assert_says(sent(&provider, json!([file, file])), &["`body[1]`"]);
}

#[test]
fn in_multipart_a_file_object_is_a_file_unless_the_field_is_an_object() {
    let (text, file) = (json!({ "type": "string" }), json!({ "text": "a" }));
    let objects = json!({ "type": "array", "items": { "type": "object" } });
    for (field, value, files) in [
        (&text, &file, 1),
        (&text, &json!([file, file]), 2),
        (&json!({ "type": "array", "items": text }), &json!([file, file]), 2),
        (&json!({}), &file, 1),
        (&text, &json!(r#"{"text": "a"}"#), 0),
        (&json!({ "type": "object" }), &file, 0),
        (&objects, &json!([file]), 0),
    ] {
        let parts = sent(&with_field("multipart/form-data", field), json!({ "f": value })).unwrap();
        assert_eq!(parts.matches("filename=").count(), files, "{value} for {field}");
    }
}

#[test]
fn a_constant_is_optional_and_still_checked() {
    let constant = |name: &str, at: &str| json!({ "name": name, "in": at, "required": true, "schema": { "const": 2 } });
    let provider = with_parameters("/v{v}", json!([constant("v", "path"), constant("n", "query")]));
    assert!(!provider.operations()[0].input_schema().contains_key("required"));
    assert_eq!(target(&provider, json!({})).unwrap(), "/v2?n=2");
    assert_says(target(&provider, json!({ "n": 3 })), &["`n`: expected 2"]);
}

#[test]
fn a_number_keeps_its_spelling_only_in_text() {
    let number = json!({ "type": "number", "maximum": 2 });
    let list = with_query(&json!({ "type": "array", "items": number }));
    assert_eq!(
        target(&list, json!({ "f": ["1.10", "1e0", " 1.0"] })).unwrap(),
        "/x?f=1.10&f=1e0&f=1"
    );
    assert_says(target(&list, json!({ "f": ["2.10"] })), &["maximum"]);
    let (object, given) =
        (json!({ "properties": { "n": number } }), json!({ "f": { "n": "1.10" } }));
    assert_eq!(decoded(sent(&with_field(FORM, &object), given.clone())), "f[n]=1.10");
    let as_json = with_field(FORM, &object).with_nested(Nested::Json);
    for provider in [
        as_json,
        with_field("multipart/form-data", &object),
        with_field("application/json", &object),
    ] {
        assert!(decoded(sent(&provider, given.clone())).contains(r#"{"n":1.1}"#));
    }
}

#[test]
fn null_is_sent_where_words_or_settings_allow_it() {
    let field = |words: &str| json!({ "type": "string", "description": words });
    let fields = json!({ "a": field("`null` unassigns it."), "b": field("Must not be null.") });
    let provider = body(json!({ "required": ["a"], "properties": fields }));
    let nulls = json!({ "a": null, "b": null });
    assert_eq!(sent(&provider, nulls.clone()).unwrap(), r#"{"a":null}"#);
    assert_eq!(sent(&provider.with_validation(false), nulls.clone()).unwrap(), nulls.to_string());
}

#[test]
fn a_merge_patch_requires_nothing_at_any_depth_and_checks_the_rest() {
    let inner = json!({ "required": ["a", "b"], "properties": { "a": { "type": "integer" } } });
    let schema = json!({ "required": ["x", "y"], "properties": { "x": inner, "y": inner } });
    let provider = with_body("application/merge-patch+json", schema, json!({}));
    let patch = json!({ "x": { "a": null }, "y": null });
    assert_eq!(sent(&provider, patch.clone()).unwrap(), patch.to_string());
    assert_says(sent(&provider, json!({ "x": { "a": "b" } })), &["`body.x.a`"]);
    assert!(!listed(&provider, "body").to_string().contains("required"));
}

#[test]
fn an_empty_string_is_left_out_where_it_can_be_no_value() {
    let integer = json!({ "type": "integer" });
    for (schema, is_kept) in [
        (integer.clone(), false),
        (json!({ "type": "boolean" }), false),
        (json!({ "type": "string", "enum": ["a"] }), false),
        (json!({ "anyOf": [integer, { "type": "null" }] }), false),
        (json!({ "type": "string", "oneOf": [{ "const": "a" }] }), false),
        (json!({ "type": "string" }), true),
        (json!({ "anyOf": [integer, { "enum": [""] }] }), true),
    ] {
        let given = json!({ "f": "" });
        assert_eq!(target(&with_query(&schema), given.clone()).unwrap() == "/x?f=", is_kept);
        assert_eq!(sent(&with_field("application/json", &schema), given).unwrap() != "{}", is_kept);
    }
    let required = body(json!({ "required": ["f"], "properties": { "f": integer } }));
    assert_says(sent(&required, json!({ "f": "" })), &["expected integer"]);
}

#[test]
fn nested_values_follow_the_setting_in_a_query_and_in_a_form() {
    let (object, given) =
        (json!({ "type": "object" }), json!({ "f": { "a": [1, 2], "b": [{ "c": 3 }] } }));
    for (nested, expected) in [
        (Nested::Brackets, "f[a][0]=1&f[a][1]=2&f[b][0][c]=3"),
        (Nested::Dots, "f.a=1&f.a=2&f.b[0].c=3"),
        (Nested::Json, r#"f={"a":[1,2],"b":[{"c":3}]}"#),
    ] {
        let query = decoded(target(&with_query(&object).with_nested(nested), given.clone()));
        assert_eq!(query, format!("/x?{expected}"));
        assert_eq!(
            decoded(sent(&with_field(FORM, &object).with_nested(nested), given.clone())),
            expected
        );
    }
}

#[test]
fn an_object_for_a_string_or_an_untyped_field_goes_as_json() {
    let (one, two) = (json!({ "a": 1 }), json!([{ "a": 1 }, { "a": 2 }]));
    for (schema, value, expected) in [
        (json!({ "type": "string" }), &one, r#"f={"a":1}"#),
        (json!({ "type": "string" }), &two, r#"f=[{"a":1},{"a":2}]"#),
        (json!({}), &one, r#"f={"a":1}"#),
        (json!({ "type": "array", "items": {} }), &two, r#"f={"a":1}&f={"a":2}"#),
    ] {
        let given = json!({ "f": value });
        assert_eq!(decoded(target(&with_query(&schema), given.clone())), format!("/x?{expected}"));
        assert_eq!(decoded(sent(&with_field(FORM, &schema), given)), expected);
    }
    let either =
        json!({ "anyOf": [{ "type": "string" }, { "type": "object", "required": ["b"] }] });
    assert_says(request(&with_query(&either), json!({ "f": one })), &["`f.b`: missing"]);
}

#[test]
fn base64_without_a_type_takes_a_file() {
    for field in [json!({ "format": "byte" }), json!({ "contentEncoding": "base64" })] {
        let provider = with_field("application/json", &field);
        assert_eq!(sent(&provider, json!({ "f": { "text": "a" } })).unwrap(), r#"{"f":"YQ=="}"#);
    }
}

#[test]
fn a_merge_patch_need_not_show_which_fields_the_result_has() {
    let patch = json!({ "f": { "a": 1, "c": null } });
    for (keyword, rule) in [
        ("dependentRequired", json!({ "a": ["b"] })),
        ("minProperties", json!(3)),
        ("maxProperties", json!(1)),
    ] {
        let field = json!({ "type": "object", keyword: rule });
        let provider = with_field("application/merge-patch+json", &field);
        assert_eq!(sent(&provider, patch.clone()).unwrap(), patch.to_string());
        assert!(!listed(&provider, "body").to_string().contains(keyword));
        assert_says(sent(&with_field("application/json", &field), patch.clone()), &["`body.f`"]);
    }
}

#[test]
fn base64_that_a_list_or_a_map_describes_reaches_its_strings() {
    let (text, file) = (json!({ "type": "string" }), json!({ "text": "a" }));
    let list = json!({ "type": "array", "items": text, "description": "In base64." });
    let map =
        json!({ "type": "object", "additionalProperties": text, "description": "In base64." });
    for (field, given, expected) in [
        (list, json!([file]), r#"{"f":["YQ=="]}"#),
        (map, json!({ "k": file }), r#"{"f":{"k":"YQ=="}}"#),
    ] {
        let provider = with_field("application/json", &field);
        assert_eq!(sent(&provider, json!({ "f": given })).unwrap(), expected);
        assert!(listed(&provider, "body").to_string().contains("encoded for you"));
    }
    let object = json!({ "properties": { "k": text }, "description": "Holds some base64." });
    let provider = with_field("application/json", &object);
    assert_says(sent(&provider, json!({ "f": { "k": file } })), &["expected string"]);
}

#[test]
fn base64_within_a_json_part_takes_a_file() {
    let part = json!({ "properties": { "data": { "type": "string", "format": "byte" } } });
    let provider = with_field("multipart/form-data", &part);
    let parts = sent(&provider, json!({ "f": { "data": { "text": "a" } } })).unwrap();
    assert!(parts.contains(r#"{"data":"YQ=="}"#), "{parts}");
    assert!(listed(&provider, "body").to_string().contains("encoded for you"));
}

#[test]
fn a_string_that_must_not_be_base64_takes_no_file() {
    let field = json!({ "type": "string", "description": "It must not be Base64 encoded." });
    let provider = with_field("application/json", &field);
    assert_says(sent(&provider, json!({ "f": { "text": "a" } })), &["expected string"]);
    assert!(!listed(&provider, "body").to_string().contains("encoded for you"));
}
