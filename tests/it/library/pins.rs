//! Pins in a body, on its media type, and in a query's free-form keys.

use serde_json::{Value, json};
use turbomcp_openapi::{OpenApiProvider, SchemaProfile};

use super::{assert_says, document, listed, request, sent, target};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

fn provider(media_type: &str, schema: Value) -> OpenApiProvider {
    let header = |name: &str| json!({ "name": name, "in": "header" });
    let operation = json!({
        "operationId": "op",
        "parameters": [{ "name": "org", "in": "query" }, header("Content-Type"), header("Host")],
        "requestBody": { "content": { media_type: { "schema": schema } } },
    });
    document(json!({ "/x": { "patch": operation } }), json!({}))
}

fn record() -> Value {
    let fields = json!({ "org": { "type": "integer" }, "a": { "type": "string" } });
    json!({ "type": "object", "properties": fields, "required": ["org"], "additionalProperties": false })
}

fn pinned(media_type: &str, schema: Value) -> OpenApiProvider {
    provider(media_type, schema).with_pin("org", "7").unwrap()
}

#[test]
fn a_field_of_a_pinned_name_is_absent_or_equal_in_any_spelling() {
    let provider = pinned(JSON, json!({}));
    for body in
        [json!({}), json!({ "org": 7 }), json!([{ "org": "7" }]), json!({ "a": { "org": 8 } })]
    {
        assert_eq!(sent(&provider, body.clone()).unwrap(), body.to_string());
    }
    for body in [
        json!({ "org": 8 }),
        json!({ "org": null }),
        json!({ "org": [7, 8] }),
        json!({ "ORG": 8 }),
        json!({ "org[]": 8 }),
        json!([{ "org": 7 }, { "org": 8 }]),
        json!(r#"{"org": 7, "org": 8}"#),
        json!(r#"{"org": 8"#),
    ] {
        assert_says(sent(&provider, body), &["settings fix"]);
    }
}

#[test]
fn a_patch_cannot_change_a_pinned_field() {
    let provider = pinned("application/json-patch+json", json!({ "type": "array" }));
    let step =
        |op: &str, path: &str, value: Value| json!([{ "op": op, "path": path, "value": value }]);
    for body in [
        step("replace", "/org", json!(7)),
        step("test", "/org", json!(8)),
        step("add", "/a", json!(8)),
    ] {
        assert!(sent(&provider, body).is_ok());
    }
    for body in [
        step("replace", "/org", json!(8)),
        step("remove", "/org", json!(7)),
        step("add", "/org/id", json!(7)),
        step("replace", "", json!({ "org": 8 })),
        json!([{ "op": "move", "from": "/org", "path": "/a" }]),
        json!([{ "op": "copy", "from": "/a", "path": "/org" }]),
    ] {
        assert_says(sent(&provider, body), &["settings fix"]);
    }
}

#[test]
fn a_body_given_as_text_is_parsed_or_refused() {
    let as_type = |media_type: &str, text: &str| {
        let arguments = json!({ "body": text, "_content_type": media_type, "_unchecked": true });
        request(&pinned(JSON, record()), arguments)
    };
    for (media_type, text) in [(FORM, "a=b&org=7"), ("text/plain", r#"{"org": 7}"#)] {
        assert_eq!(as_type(media_type, text).unwrap().body.unwrap(), text);
    }
    for (media_type, text) in [
        (FORM, "org=7&%6Frg=8"),
        (FORM, "a=b;org=8"),
        ("text/plain", r#"{"org": 8, "org": 7}"#),
        ("application/x-ndjson", "{}\n{\"org\": 8}"),
        ("application/yaml", "org: 8"),
        ("application/octet-stream", "anything"),
    ] {
        assert_says(as_type(media_type, text), &["settings fix"]);
    }
    let upload = pinned("application/octet-stream", json!({}));
    assert_eq!(sent(&upload, json!("org: 8")).unwrap(), "org: 8");
}

#[test]
fn a_pinned_field_is_hidden_and_sent() {
    let list = json!({ "type": "array", "items": record() });
    for (media_type, schema, body, bytes) in [
        (JSON, record(), json!({ "a": "b" }), r#"{"a":"b","org":7}"#),
        (JSON, record(), json!(r#"{"a": "b"}"#), r#"{"a":"b","org":7}"#),
        (JSON, json!({ "oneOf": [record()] }), json!(null), r#"{"org":7}"#),
        (JSON, list, json!([{}, { "org": 7 }]), r#"[{"org":7},{"org":7}]"#),
        (FORM, record(), json!({ "a": "b" }), "a=b&org=7"),
        ("multipart/form-data", record(), json!({}), "name=\"org\"\r\n\r\n7\r\n"),
    ] {
        let provider = provider(media_type, schema).with_pin("body.org", "7").unwrap();
        let text = sent(&provider, body).unwrap();
        assert!(text.contains(bytes), "{text}");
        assert_says(sent(&provider, json!({ "org": 8 })), &["`body.org`", "settings fix"]);
        for profile in SchemaProfile::ALL {
            let shown = listed(&provider.clone().with_schemas(*profile), "body").to_string();
            assert!(!shown.contains("org"), "{shown}");
        }
    }
}

#[test]
fn a_record_that_looks_like_a_step_of_a_patch_keeps_its_pins() {
    let record = json!({ "properties": { "src": {}, "op": {}, "path": {} } });
    let list = json!({ "type": "array", "items": record });
    let (given, whole) =
        (json!({ "op": "copy", "path": "/a" }), r#"{"op":"copy","path":"/a","src":"a"}"#);
    let with = |schema: &Value, name| provider(JSON, schema.clone()).with_pin(name, "a").unwrap();
    assert_eq!(sent(&with(&record, "body.src"), given.clone()).unwrap(), whole);
    assert_eq!(sent(&with(&list, "body.src"), json!([given])).unwrap(), format!("[{whole}]"));
    assert_says(sent(&with(&list, "body.op"), json!([given])), &["`body.op`", "settings fix"]);
}

#[test]
fn a_pin_that_could_not_hold_is_an_error() {
    let error = |name| provider(JSON, record()).with_pin(name, "7").unwrap_err().to_string();
    assert!(error("body.orgs").contains("did you mean `org`"));
    assert!(error("Host").contains("--header"));
}

#[test]
fn a_pinned_content_type_is_the_bodys() {
    let provider = provider(JSON, record()).with_pin("Content-Type", "text/csv").unwrap();
    let made = request(&provider, json!({ "body": "a,b" })).unwrap();
    assert_eq!(made.headers["content-type"], "text/csv");
    assert_eq!(made.body.unwrap(), "a,b");
    assert_says(
        request(&provider, json!({ "body": {}, "_content_type": JSON })),
        &["settings fix"],
    );
}

/// `GET /orgs/{org}` with `org` pinned, a query parameter `page`, and this further parameter.
fn with_pinned_path(parameter: Value) -> OpenApiProvider {
    let parameters =
        json!([{ "name": "org", "in": "path" }, { "name": "page", "in": "query" }, parameter]);
    let paths =
        json!({ "/orgs/{org}": { "get": { "operationId": "op", "parameters": parameters } } });
    document(paths, json!({})).with_pin("org", "acme").unwrap()
}

#[test]
fn the_keys_of_an_exploded_object_cannot_override_a_pinned_path_value() {
    let schema = json!({ "type": "object", "properties": { "org.name": { "type": "string" } } });
    let provider = with_pinned_path(json!({ "name": "filter", "in": "query", "schema": schema }));
    for (filter, query) in [
        (json!({ "state": "open" }), "state=open"),
        (json!({ "org": "acme" }), "org=acme"),
        (json!({ "org.name": "other" }), "org.name=other"),
        (json!({ "owner": { "org": "other" } }), "owner%5Borg%5D=other"),
    ] {
        let sent = target(&provider, json!({ "page": 2, "filter": filter }));
        assert_eq!(sent.unwrap(), format!("/orgs/acme?page=2&{query}"));
    }
    for filter in [
        json!({ "org": "other" }),
        json!({ "org": "" }),
        json!({ "org": ["acme", "other"] }),
        json!({ "org": { "id": "other" } }),
        json!({ "ORG": "other" }),
        json!({ "[org]": "other" }),
        json!(r#"{"org": "other"}"#),
    ] {
        for is_unchecked in [false, true] {
            let arguments = json!({ "filter": filter, "_unchecked": is_unchecked });
            assert_says(target(&provider, arguments), &["settings fix"]);
        }
    }
}

#[test]
fn a_whole_query_string_cannot_override_a_pinned_path_value() {
    let provider =
        with_pinned_path(json!({ "name": "q", "in": "querystring", "content": { FORM: {} } }));
    assert_eq!(target(&provider, json!({ "q": "a=b" })).unwrap(), "/orgs/acme?a=b");
    for query in [json!({ "org": "other" }), json!("%6Frg=other"), json!("a=b;org=other")] {
        assert_says(target(&provider, json!({ "q": query })), &["`org`", "settings fix"]);
    }
}
