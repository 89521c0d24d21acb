//! Input that would be left out or ignored is refused.

use serde_json::{Value, json};
use turbomcp_openapi::{Nested, OpenApiProvider};

use super::{assert_says, document, request, sent, target, with_body, with_content};

const FORM: &str = "application/x-www-form-urlencoded";

fn filtered(method: &str) -> OpenApiProvider {
    let list = json!({ "type": "array", "items": { "type": "string", "nullable": true } });
    let filter = json!({ "type": "object", "properties": { "owner": { "type": "string" } } });
    let parameters = json!([
        { "name": "ids", "in": "query", "schema": list },
        { "name": "csv", "in": "query", "explode": false, "schema": list },
        { "name": "state", "in": "query", "schema": { "enum": ["old"] } },
        { "name": "filter", "in": "query", "style": "deepObject", "schema": filter },
        { "name": "where", "in": "query", "schema": { "type": "object" } },
        { "name": "h", "in": "header", "schema": list },
        { "name": "c", "in": "cookie", "schema": list },
    ]);
    document(
        json!({ "/x": { method: { "operationId": "op", "parameters": parameters } } }),
        json!({}),
    )
}

fn unchecked(mut arguments: Value) -> Value {
    arguments["_unchecked"] = true.into();
    arguments
}

#[test]
fn a_write_is_refused_for_a_parameter_that_cannot_be_spelled() {
    let provider = filtered("delete");
    for (arguments, place) in [
        (json!({ "ids": [] }), "`ids`"),
        (json!({ "ids": "[]" }), "`ids`"),
        (json!({ "ids": ["a", null] }), "`ids[1]`"),
        (json!({ "csv": [] }), "`csv`"),
        (json!({ "csv": [null] }), "`csv[0]`"),
        (json!({ "filter": {} }), "`filter`"),
        (json!({ "filter": { "owner": null } }), "`filter.owner`"),
        (json!({ "where": { "a": { "b": [] } } }), "`where.a.b`"),
        (json!({ "h": [null] }), "`h[0]`"),
        (json!({ "c": [] }), "`c`"),
    ] {
        let message = request(&provider, arguments.clone()).unwrap_err();
        assert!(message.contains(place) && !message.contains("_unchecked"), "{message}");
        assert_says(request(&provider, unchecked(arguments.clone())), &[place, "cannot hold"]);
        assert_eq!(request(&filtered("get"), arguments).unwrap().method, "GET");
    }
    let undeclared = provider.with_undeclared_arguments(true);
    assert_says(request(&undeclared, json!({ "other": [] })), &["`other`", "cannot hold"]);
}

#[test]
fn what_a_write_can_spell_is_sent() {
    let provider = filtered("delete");
    assert_eq!(target(&provider, json!({ "ids": null, "state": null })).unwrap(), "/x");
    assert_eq!(target(&provider, json!({ "ids": "" })).unwrap(), "/x?ids=");
    assert_says(target(&provider, json!({ "state": "" })), &["`state`", "_unchecked"]);
    assert_eq!(target(&provider, unchecked(json!({ "state": "" }))).unwrap(), "/x?state=");
    let as_json = provider.with_nested(Nested::Json);
    assert_eq!(target(&as_json, json!({ "where": {} })).unwrap(), "/x?where=%7B%7D");
}

#[test]
fn a_form_is_refused_for_a_field_that_cannot_be_spelled() {
    let fields = json!({ "properties": {
        "name": { "type": "string" },
        "count": { "type": "integer" },
        "tags": { "type": "array", "items": {} },
        "meta": { "type": "object" },
    } });
    for media_type in [FORM, "multipart/form-data"] {
        let provider = with_body(media_type, fields.clone(), json!({}));
        assert_says(sent(&provider, json!({ "name": null })), &["`body.name`", "cannot hold null"]);
        assert_says(sent(&provider, json!({ "tags": [] })), &["`body.tags`", "an empty list"]);
        assert_says(sent(&provider, json!({ "tags": ["a", null] })), &["`body.tags[1]`"]);
        assert_says(sent(&provider, json!({ "count": "" })), &["`body.count`", "_unchecked"]);
        let nested = sent(&provider, json!({ "meta": { "plan": null } }));
        if media_type == FORM {
            assert_says(nested, &["`body.meta.plan`"]);
        } else {
            assert!(nested.unwrap().contains(r#"{"plan":null}"#));
        }
    }
}

#[test]
fn a_null_that_the_document_forbids_is_refused_in_an_update() {
    let due = json!({ "type": "string", "description": "If there is no deadline send null" });
    let schema = json!({ "properties": { "a": { "type": "integer" }, "due": due } });
    for (method, path, is_update) in [
        ("patch", "/x", true),
        ("post", "/x/{id}", true),
        ("post", "/x/{id}/", true),
        ("post", "/{id}/x", false),
        ("put", "/x/{id}", false),
    ] {
        let body = json!({ "content": { "application/json": { "schema": schema } } });
        let id =
            json!({ "name": "id", "in": "path", "required": true, "schema": { "default": 1 } });
        let operation = json!({ "operationId": "op", "parameters": [id], "requestBody": body });
        let provider = document(json!({ path: { method: operation } }), json!({}));
        for blank in [json!(null), json!("")] {
            let result = sent(&provider, json!({ "a": blank }));
            if is_update {
                assert_says(result, &["`body.a`", "_unchecked"]);
            } else {
                assert_eq!(result.unwrap(), "{}", "{method} {path}");
            }
        }
        assert_eq!(sent(&provider, json!({ "due": null })).unwrap(), r#"{"due":null}"#);
    }
}

#[test]
fn an_empty_string_is_not_dropped_from_the_body_of_a_delete() {
    let schema = json!({ "properties": { "a": { "type": "integer" } } });
    let provider = with_content("delete", json!({ "application/json": { "schema": schema } }));
    assert_says(sent(&provider, json!({ "a": "" })), &["`body.a`", "_unchecked"]);
}

#[test]
fn a_typo_for_an_absent_field_is_refused_at_any_depth() {
    let fields =
        json!({ "private": {}, "due_date": {}, "title": {}, "milestone_id": {}, "line1": {} });
    let schema = json!({ "properties": {
        "items": { "type": "array", "items": { "properties": fields } },
        "open": { "properties": fields, "additionalProperties": true },
        "map": { "properties": fields, "additionalProperties": { "type": "integer" } },
        "free": { "type": "object" },
    } });
    let provider = with_content("post", json!({ "application/json": { "schema": schema } }));
    for (typo, meant) in
        [("is_private", "`private`"), ("dueDate", "`due_date`"), ("titel", "`title`")]
    {
        let body = json!({ "items": [{}, { typo: 1 }] });
        assert_says(sent(&provider, body.clone()), &["`body.items[1].", meant, "_unchecked"]);
        assert!(request(&provider, unchecked(json!({ "body": body }))).is_ok());
        assert_says(sent(&provider, json!({ "open": { typo: 1 } })), &["`body.open.", meant]);
    }
    for body in [
        json!({ "items": [{ "private": true, "is_private": true }] }),
        json!({ "items": [{ "id": 1, "time": 1, "line2": 1 }] }),
        json!({ "map": { "titel": 1 }, "free": { "titel": 1 }, "open": { "other": 1 } }),
    ] {
        assert_eq!(sent(&provider, body.clone()).unwrap(), body.to_string());
    }
}
