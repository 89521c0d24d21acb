//! Arguments that the document does not declare.

use serde_json::{Value, json};
use turbomcp_openapi::{Filter, Nested, OpenApiProvider};

use super::{assert_says, request, sent, target};

fn provider(method: &str) -> OpenApiProvider {
    let query = |name: &str| json!({ "name": name, "in": "query", "schema": { "enum": ["a"] } });
    let document = json!({
        "openapi": "3.0.3",
        "servers": [{ "url": "http://api.invalid" }],
        "paths": {
            "/x": { method: { "operationId": "op", "parameters": [query("mode")] } },
            "/x?wipe": { method: {} },
            "/other": { "get": { "parameters": [query("org_id")] } },
        },
        "components": { "securitySchemes": { "k": { "type": "apiKey", "in": "query", "name": "key" } } },
    });
    let provider = OpenApiProvider::from_string(&document.to_string()).unwrap();
    provider.with_pin("org_id", "a").unwrap().with_filter(Filter::new().exclude("wipe").unwrap())
}

fn allowing(method: &str) -> OpenApiProvider {
    provider(method).with_undeclared_arguments(true)
}

#[test]
fn unknown_arguments_go_in_the_query_as_text() {
    let arguments = json!({ "a&b": "c=d#", "no": null, "o": { "k": 1 }, "_fields": ["id"] });
    let sent = target(&allowing("get"), arguments).unwrap();
    let mut pairs: Vec<_> = sent.strip_prefix("/x?").unwrap().split('&').collect();
    pairs.sort_unstable();
    assert_eq!(pairs, ["a%26b=c%3Dd%23", "o%5Bk%5D=1"]);
}

#[test]
fn no_spelling_sets_a_pin_a_credential_or_the_method() {
    let provider = allowing("get").with_nested(Nested::Dots);
    for name in [
        "org_id",
        "ORG_ID",
        "org.id",
        " org_id",
        "org_id[]",
        "[org_id]",
        "org_id\0",
        "key",
        "access_token",
        "_method",
        ".method",
        "$httpMethod",
        "X-HTTP-Method-Override",
        "Mode",
        "",
    ] {
        assert_says(request(&provider, json!({ name: "b" })), &["Nothing was sent"]);
    }
    assert_says(request(&provider, json!({ "org": { "id": "b" } })), &["`org`"]);
    assert_says(request(&provider, json!({ "wipe": "1" })), &["not exposed"]);
    assert_eq!(target(&provider, json!({ "method": "b" })).unwrap(), "/x?method=b");
}

#[test]
fn only_a_write_takes_an_undeclared_body() {
    let made = request(&allowing("post"), json!({ "body": r#"{"a": 1}"# })).unwrap();
    assert_eq!(made.headers["content-type"], "application/json");
    assert_eq!(made.body.unwrap(), r#"{"a":1}"#);
    assert_says(sent(&allowing("post"), json!({ "_method": "DELETE" })), &["`body._method`"]);
    assert_says(sent(&allowing("get"), json!({ "a": 1 })), &["`body`: unknown argument"]);
}

#[test]
fn a_refusal_names_a_flag_only_if_that_would_let_the_call_through() {
    let flags = |arguments: Value| {
        let message = request(&provider("post"), arguments).unwrap_err();
        ["--allow-undeclared", "--no-validate"].map(|flag| message.contains(flag))
    };
    assert_eq!(flags(json!({ "extra": 1 })), [true, false]);
    assert_eq!(flags(json!({ "body": { "a": 1 } })), [true, false]);
    assert_eq!(flags(json!({ "mode": "b" })), [false, true]);
    assert_eq!(flags(json!({ "mode": "b", "extra": 1 })), [true, true]);
    assert_eq!(flags(json!({ "org_id": "b", "extra": 1 })), [false, false]);
}
