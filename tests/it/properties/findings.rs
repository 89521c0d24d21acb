//! Inputs that once broke a property, or the sweep over public documents.

use serde_json::{Value, json};
use turbomcp_openapi::{GetAs, OpenApiProvider};

use super::documents::exercise;

fn taking(parameter: &Value) -> String {
    let get = json!({"operationId": "op", "parameters": [parameter]});
    json!({"openapi": "3.1.0", "paths": {"/a/{v}/b": {"get": get}}}).to_string()
}

#[test]
fn a_nested_empty_value_does_not_empty_a_path_segment() {
    let document = taking(&json!({"name": "v", "in": "path", "schema": {}}));
    let provider = OpenApiProvider::from_string(&document).unwrap().with_get(GetAs::Tool);
    let handler = provider.with_base_url("https://api.test").unwrap().into_handler();
    for value in [json!([[]]), json!([[""]])] {
        let refusal = handler.dry_run("op", json!({"v": value})).unwrap_err();
        assert!(refusal.message.contains("empty"), "{refusal}");
    }
}

#[test]
fn a_pattern_that_validators_cannot_compile_is_not_listed() {
    for pattern in [r"\p{XDigit}{8}", r"[\uD800\uDBFF-\uDC00\uDFFF]*"] {
        let schema = json!({"type": "string", "pattern": pattern});
        let document = taking(&json!({"name": "v", "in": "path", "schema": schema}));
        assert_eq!(exercise(&document, &json!("a")), 1);
    }
}
