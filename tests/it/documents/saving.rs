//! The same document gives the same tools, however it was saved.

use serde_json::json;
use turbomcp_openapi::OpenApiProvider;

use super::{assert_says, flaws, listing, load_bytes, names};

const YAML: &str = "\
openapi: 3.0.3
info: {title: Café, version: '1.10'}
paths:
  /orders:
    post:
      operationId: order
      description: |
        Une crème ☕
        à emporter
      parameters:
      - {name: land, in: query, schema: {type: string, enum: ['NO', '2015-02-22']}}
      responses: {'200': {description: ok}}
";

fn as_json() -> String {
    let land = json!({"name": "land", "in": "query",
                      "schema": {"type": "string", "enum": ["NO", "2015-02-22"]}});
    let order = json!({"operationId": "order", "description": "Une crème ☕\nà emporter\n",
                       "parameters": [land], "responses": {"200": {"description": "ok"}}});
    let document = json!({"openapi": "3.0.3", "info": {"title": "Café", "version": "1.10"},
                          "paths": {"/orders": {"post": order}}});
    format!("{document:#}")
}

#[track_caller]
fn assert_same_as_clean(provider: &OpenApiProvider) {
    assert_eq!((provider.title(), provider.version()), ("Café", "1.10"));
    assert_eq!(names(provider), ["order"]);
    assert_eq!(listing(provider), listing(&OpenApiProvider::from_string(&as_json()).unwrap()));
    assert_eq!(flaws(provider), "");
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    for clean in [YAML.to_owned(), as_json()] {
        for line_end in ["\n", "\r\n", "\r"] {
            let text = clean.replace('\n', line_end);
            let marked = format!("\u{feff}{text}");
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
                assert_same_as_clean(&load_bytes(bytes).unwrap());
            }
            assert_same_as_clean(&OpenApiProvider::from_string(&marked).unwrap());
        }
    }
}

#[test]
fn yaml_may_be_written_in_any_of_its_styles() {
    let shared = "x-query: &query {in: query, name: overridden}\npaths:";
    for text in [
        YAML.replace('\'', ""),
        format!("%YAML 1.2\n---\n# An API\n{YAML}...\n"),
        format!("---\n{YAML}---\n"),
        YAML.replace("paths:", shared).replace("in: query, schema", "<<: *query, schema"),
        as_json().replace("\"openapi\"", "openapi").replace("\"Café\",", "Café, # the name"),
    ] {
        assert_same_as_clean(&OpenApiProvider::from_string(&text).unwrap());
    }
}

#[test]
fn a_path_written_twice_keeps_the_operations_of_both() {
    let yaml = "openapi: 3.0.3\npaths:\n  /pets: {get: {operationId: a}}\n\
                \x20 /pets: {post: {operationId: b}}\npaths:\n  /toys: {get: {operationId: c}}";
    let json = r#"{"openapi": "3.0.3", "paths": {"/pets": {"get": {"operationId": "a"}},
        "/pets": {"post": {"operationId": "b"}}}, "paths": {"/toys": {"get": {"operationId": "c"}}}}"#;
    for text in [yaml, json] {
        let provider = OpenApiProvider::from_string(text).unwrap();
        assert_eq!(names(&provider), ["a", "b", "c"]);
        assert!(!flaws(&provider).contains("more than once"));
    }
}

#[test]
fn an_operation_written_twice_is_reported_as_lost() {
    let text =
        "openapi: 3.0.3\npaths:\n  /a: {get: {operationId: old}}\n  /a: {get: {operationId: new}}";
    let provider = OpenApiProvider::from_string(text).unwrap();
    assert_eq!(names(&provider), ["new"]);
    let lost: Vec<_> = provider.flaws().into_iter().filter(|flaw| flaw.loses_operation).collect();
    assert_eq!(lost.len(), 1);
    assert_says(&lost[0].to_string(), &["/paths/~1a/get: ", "more than once"]);
}

#[test]
fn huge_numbers_do_not_cost_a_schema() {
    let bounds =
        "type: number, minimum: -1e999, maximum: 99999999999999999999999, multipleOf: .inf";
    let text = YAML.replace("type: string, enum: ['NO', '2015-02-22']", bounds);
    let tools = listing(&OpenApiProvider::from_string(&text).unwrap());
    let land = &tools[0]["inputSchema"]["properties"]["land"];
    assert_eq!((&land["type"], &land["maximum"]), (&json!("number"), &json!(1e23)));
}

#[test]
fn a_flaw_cannot_steer_the_terminal() {
    let text = r#"{"openapi": "3.0.3", "paths": {"/\u001b[2J\n": {"$ref": "\u001b[1m.json"}}}"#;
    let provider = OpenApiProvider::from_string(text).unwrap();
    assert!(!provider.flaws().is_empty());
    assert!(provider.flaws().iter().all(|flaw| !flaw.to_string().contains(char::is_control)));
}
