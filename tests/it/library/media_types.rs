//! The choice among media types: by `_content_type`, by `_accept`, and by what the body is.

use serde_json::{Map, Value, json};
use turbomcp_openapi::{Header, OpenApiProvider};

use super::{aimed_at, assert_says, document, listed, request, with_content, with_parameters};
use crate::recording_api::RecordingApi;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const MERGE: &str = "application/merge-patch+json";
const PATCH: &str = "application/json-patch+json";

/// Each of these types with the same schema.
fn alike(method: &str, types: &[&str], schema: &Value) -> OpenApiProvider {
    let content = types.iter().map(|name| ((*name).to_owned(), json!({ "schema": schema })));
    with_content(method, content.collect())
}

fn type_sent(provider: &OpenApiProvider, arguments: Value) -> Result<String, String> {
    let sent = request(provider, arguments)?;
    Ok(sent.headers["content-type"].to_str().unwrap().split("; boundary").next().unwrap().into())
}

fn pet() -> Value {
    let photo = json!({ "type": "string", "format": "uri" });
    json!({ "required": ["name"], "properties": { "name": { "type": "string" }, "photo": photo } })
}

#[test]
fn a_body_goes_as_the_first_type_that_fits() {
    let types = ["application/xml", "text/csv", MULTIPART, FORM, JSON];
    let provider = alike("post", &types, &pet());
    for (body, expected) in [
        (json!({ "name": "a" }), JSON),
        (json!(r#"{"name": "a"}"#), JSON),
        (json!({ "name": "a", "photo": { "filename": "a.png", "base64": "AA" } }), MULTIPART),
        (json!({ "name": "a", "photo": { "text": "<svg/>" } }), MULTIPART),
        (json!({ "name": "a", "photo": r#"{"filename": "a", "text": "b"}"# }), MULTIPART),
        (json!("<pet/>"), "application/xml"),
        (json!("name\na"), "text/csv"),
    ] {
        assert_eq!(type_sent(&provider, json!({ "body": body })).unwrap(), expected, "{body}");
    }
}

#[test]
fn a_body_with_a_fault_does_not_slip_into_a_looser_type() {
    let provider = with_content(
        "post",
        json!({
            JSON: { "schema": pet() },
            FORM: { "schema": pet() },
            MULTIPART: { "schema": { "type": "string", "format": "binary" } },
            "application/vnd.other+json": {},
            "text/plain": {},
            "application/octet-stream": {},
        }),
    );
    for body in [json!({ "photo": "a" }), json!(r#"{"photo": "a"}"#), json!({ "name": { "a": 1 } })]
    {
        let words = ["`body.name`", "checked as application/json", "`_content_type`"];
        assert_says(request(&provider, json!({ "body": body })), &words);
    }
}

#[test]
fn a_whole_file_goes_as_the_type_that_its_name_suggests() {
    let provider = with_content("put", json!({ JSON: {}, "image/png": {}, "image/jpeg": {} }));
    for (name, expected) in [("a.jpg", "image/jpeg"), ("a", "image/png")] {
        let body = json!({ "filename": name, "base64": "AA" });
        assert_eq!(type_sent(&provider, json!({ "body": body })).unwrap(), expected);
    }
}

#[test]
fn the_chosen_type_has_its_own_schema() {
    let provider = alike("patch", &[JSON, MERGE, PATCH], &pet());
    let call = |chosen: &str, body: Value| {
        type_sent(&provider, json!({ "_content_type": chosen, "body": body }))
    };
    assert_says(call(JSON, json!({})), &["`body.name`: missing"]);
    assert_eq!(call("Application/Merge-Patch+JSON; charset=utf-8", json!({})).unwrap(), MERGE);
    assert_says(call(PATCH, json!([{ "op": "drop", "path": "/a" }])), &["`body[0].op`"]);
    for wrong in ["text/csv", "json", "application/*", "application/json\r\nX: y"] {
        assert_says(call(wrong, json!({ "name": "a" })), &["`_content_type`", JSON, MERGE, PATCH]);
    }
}

#[test]
fn a_json_patch_takes_an_object_only_where_that_may_be_meant() {
    let (open, object) = (json!({ "type": "object" }), json!({ "name": "a" }));
    let arguments = json!({ "_content_type": PATCH, "body": object });
    assert_says(request(&alike("patch", &[PATCH, MERGE], &open), arguments.clone()), &["op"]);
    assert!(request(&alike("patch", &[PATCH], &open), arguments.clone()).is_ok());
    assert!(request(&alike("post", &[PATCH, JSON], &pet()), arguments).is_ok());
}

#[test]
fn a_range_admits_its_types_and_parameters_tell_types_apart() {
    let any = alike("post", &["*/*"], &pet());
    let sent = request(&any, json!({ "_content_type": FORM, "body": { "name": "a b" } })).unwrap();
    assert_eq!(
        (sent.headers["content-type"].as_ref(), &*sent.body.unwrap()),
        (FORM.as_bytes(), &b"name=a%20b"[..])
    );

    let versions = alike("post", &["application/json;v=1", "application/json;v=2"], &json!({}));
    let call = |chosen: &str| type_sent(&versions, json!({ "_content_type": chosen, "body": {} }));
    assert_eq!(call("application/json; v=2").unwrap(), "application/json;v=2");
    assert_says(call("application/json;v=3"), &["v=1", "v=2"]);
}

#[test]
fn swagger_offers_each_type_that_it_consumes() {
    let field = json!({ "name": "a", "in": "formData", "type": "string" });
    let operation =
        json!({ "operationId": "op", "consumes": [MULTIPART, FORM], "parameters": [field] });
    let swagger = json!({ "swagger": "2.0", "host": "api.invalid", "paths": { "/x": { "post": operation } } });
    let provider = OpenApiProvider::from_string(&swagger.to_string()).unwrap();
    assert_eq!(listed(&provider, "_content_type")["enum"], json!([FORM, MULTIPART]));
    assert_eq!(type_sent(&provider, json!({ "body": { "a": "b" } })).unwrap(), FORM);
    assert_eq!(
        type_sent(&provider, json!({ "body": { "a": { "text": "b" } } })).unwrap(),
        MULTIPART
    );
}

#[test]
fn aliases_of_json_are_no_choice_to_list() {
    let provider = alike("post", &[PATCH, JSON, "text/json", "application/*+json"], &pet());
    assert!(listed(&provider, "_content_type").is_null());
    assert_eq!(listed(&provider, "body")["required"], json!(["name"]));
    let arguments = json!({ "_content_type": "text/json", "body": { "name": "a" } });
    assert_eq!(type_sent(&provider, arguments).unwrap(), "text/json");
}

#[test]
fn the_listing_admits_a_body_of_each_type() {
    let scan = json!({ "properties": { "scan": { "type": "string", "format": "binary" } } });
    let nested = json!({ "type": "object", "required": ["pet"], "properties": { "pet": pet() } });
    let content = json!({ MERGE: { "schema": nested }, PATCH: {}, MULTIPART: { "schema": scan } });
    let schema = listed(&with_content("patch", content), "body");
    let admits = |body: Value| jsonschema::draft202012::is_valid(&schema, &body);
    assert!(admits(json!({ "pet": {} })) && admits(json!({ "scan": { "text": "a" } })));
    assert!(admits(json!([{ "op": "remove", "path": "/a" }])));
    assert!(!admits(json!([{ "op": "remove" }])) && !admits(json!({ "scan": 1 })));
}

#[tokio::test]
async fn a_note_names_the_type_unless_the_caller_chose_it() {
    let api = RecordingApi::start([]).await;
    let provider = aimed_at(alike("patch", &[JSON, MERGE], &pet()), &api);
    for (chosen, is_noted) in [(Value::Null, true), (MERGE.into(), false)] {
        let reply = provider.call("op", json!({ "_content_type": chosen, "body": {} })).await;
        assert_eq!(format!("{:?}", reply.unwrap().content).contains(MERGE), is_noted);
    }
}

#[test]
fn media_types_past_the_limit_are_reported() {
    let content: Map<_, _> = (0..40).map(|n| (format!("text/t{n}"), json!({}))).collect();
    let provider = with_content("post", content.into());
    assert_eq!(listed(&provider, "_content_type")["enum"].as_array().unwrap().len(), 32);
    assert!(provider.flaws()[0].to_string().contains("only 32"));
}

#[test]
fn accept_takes_any_media_type_and_nothing_else() {
    let replies = json!({ "200": { "content": { JSON: {}, "text/csv": {} } } });
    let provider = document(
        json!({ "/x": { "get": { "operationId": "op", "responses": replies } } }),
        json!({}),
    );
    for wanted in ["text/x-diff", "text/csv;header=absent, */*;q=0.1"] {
        assert_eq!(
            request(&provider, json!({ "_accept": wanted })).unwrap().headers["accept"],
            wanted
        );
    }
    for wrong in [json!("csv"), json!("text/"), json!(5), json!("a/b\nX: y")] {
        assert_says(request(&provider, json!({ "_accept": wrong })), &["`_accept`", "text/csv"]);
    }
}

#[test]
fn a_pin_or_a_configured_header_outranks_accept() {
    let declared = with_parameters("/x", json!([{ "name": "Accept", "in": "header" }]));
    let arguments = json!({ "_accept": "text/csv" });
    assert_eq!(request(&declared, arguments.clone()).unwrap().headers["accept"], "text/csv");
    let header = Header::new("Accept", JSON).unwrap();
    for fixed in [declared.clone().with_pin("Accept", JSON).unwrap(), declared.with_header(header)]
    {
        assert_says(request(&fixed, arguments.clone()), &["`_accept`", "settings fix"]);
    }
}

#[test]
fn a_real_parameter_keeps_the_name_of_either() {
    let query = |name: &str| json!({ "name": name, "in": "query" });
    let provider = with_parameters("/x", json!([query("_accept"), query("_content_type")]));
    let sent = request(&provider, json!({ "_accept": "a", "_content_type": "b" })).unwrap();
    assert_eq!(sent.url.query(), Some("_accept=a&_content_type=b"));
}
