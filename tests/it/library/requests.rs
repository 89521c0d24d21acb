//! The requests that arguments become.

use serde_json::{Value, json};
use turbomcp_openapi::{Filter, OpenApiProvider};

use super::{assert_says, document, request, sent, target, with_body, with_parameters};

fn parameter(name: &str, location: &str, kind: &str) -> Value {
    json!({ "name": name, "in": location, "schema": { "type": kind } })
}

#[test]
fn a_path_key_may_hold_a_query_or_a_fragment() {
    let query = json!([parameter("q", "query", "string"), parameter("mode", "query", "string")]);
    for (key, expected) in [
        ("/x?mode=fast", "/x?mode=fast&q=a%26b"),
        ("/x?q={q}&uploads", "/x?uploads&q=a%26b"),
        ("/x#Action=List", "/x?q=a%26b"),
        ("/x{?q,mode}", "/x?q=a%26b"),
        ("my files/é", "/my%20files/%C3%A9?q=a%26b"),
    ] {
        assert_eq!(
            target(&with_parameters(key, query.clone()), json!({ "q": "a&b" })).unwrap(),
            expected
        );
    }
    let provider =
        with_parameters("/x/:id?path={path}", json!([parameter("id", "path", "integer")]));
    assert_eq!(
        target(&provider, json!({ "id": 1, "path": "../a&b" })).unwrap(),
        "/x/1?path=..%2Fa%26b"
    );
}

#[test]
fn no_value_reaches_an_operation_that_is_not_exposed() {
    let paths = json!({
        "/users/{name}": { "get": { "operationId": "op" } },
        "/users/me": { "get": {} },
        "/users/{name}/keys": { "get": {} },
        "/users/{name}:export": { "get": {} },
        "/{any}/{thing}": { "get": {} },
    });
    let filter = Filter::new().include(r"^/users/\{name\}$").unwrap();
    let provider = document(paths, json!({})).with_filter(filter).with_slashes("name").unwrap();
    for name in ["me", "ME", "me/", "me;x", "a/keys", "a\\keys", "a:export"] {
        assert_says(target(&provider, json!({ "name": name })), &["`name`", "not exposed"]);
    }
    assert_eq!(target(&provider, json!({ "name": "a/b" })).unwrap(), "/users/a/b");
}

#[test]
fn values_cannot_add_up_to_a_dot_segment() {
    let mut label = parameter("id", "path", "string");
    label["style"] = "label".into();
    assert_says(
        target(&with_parameters("/x/{id}", json!([label])), json!({ "id": "." })),
        &["`id`"],
    );
    assert_says(
        target(&with_parameters("/x/{id}", json!([])), json!({ "id": "a\\..\\b" })),
        &["`id`"],
    );
}

#[test]
fn an_exploded_object_cannot_repeat_a_pinned_name() {
    let parameters =
        json!([parameter("org", "query", "string"), parameter("filter", "query", "object")]);
    let provider = with_parameters("/x", parameters).with_pin("org", "007").unwrap();
    assert_eq!(
        target(&provider, json!({ "filter": { "a": [1, 2] } })).unwrap(),
        "/x?org=007&a=1&a=2"
    );
    assert_says(target(&provider, json!({ "filter": { "org": "other" } })), &["`filter`", "`org`"]);
}

#[test]
fn headers_that_frame_a_request_are_not_for_callers() {
    let names = ["Host", "Content-Length", "X-HTTP-Method-Override", "X-Own"];
    let provider =
        with_parameters("/x", names.map(|name| parameter(name, "header", "string")).into());
    let shown: Vec<_> = provider.operations()[0].parameters().into_iter().map(|p| p.name).collect();
    assert_eq!(shown, ["X-Own"]);
    assert_says(request(&provider, json!({ "Host": "other" })), &["`Host`"]);
}

#[test]
fn a_cookie_value_cannot_start_another() {
    let mut raw = parameter("raw", "cookie", "string");
    raw["style"] = "cookie".into();
    let provider = with_parameters("/x", json!([parameter("form", "cookie", "string"), raw]));
    let sent = request(&provider, json!({ "form": "a; b=c", "raw": "x%20y=" })).unwrap();
    assert_eq!(sent.headers["cookie"], "form=a%3B%20b%3Dc; raw=x%20y=");
    assert_says(request(&provider, json!({ "raw": "a; b=c" })), &["`raw`"]);
}

#[test]
fn a_querystring_parameter_is_the_whole_query() {
    let whole = |media: &str| json!([{ "name": "q", "in": "querystring", "content": { media: { "schema": { "type": "object" } } } }]);
    let value = json!({ "q": { "a": "x y", "b": [1, 2] } });
    let form = with_parameters("/x", whole("application/x-www-form-urlencoded"));
    assert_eq!(target(&form, value.clone()).unwrap(), "/x?a=x%20y&b=1&b=2");
    let json = with_parameters("/x", whole("application/json"));
    assert_eq!(
        target(&json, value).unwrap(),
        "/x?%7B%22a%22%3A%22x%20y%22%2C%22b%22%3A%5B1%2C2%5D%7D"
    );
}

#[test]
fn swagger_form_fields_keep_their_format_and_can_be_pinned() {
    let list = json!({ "name": "tags", "in": "formData", "type": "array", "items": { "type": "string" }, "collectionFormat": "pipes" });
    let org = json!({ "name": "org", "in": "formData", "type": "string", "required": true });
    let swagger = json!({ "swagger": "2.0", "host": "api.invalid", "paths": { "/x": { "post": { "operationId": "op", "parameters": [list, org] } } } });
    let provider = OpenApiProvider::from_string(&swagger.to_string())
        .unwrap()
        .with_pin("org", "acme")
        .unwrap();
    assert_eq!(sent(&provider, json!({ "tags": ["a", "b"] })).unwrap(), "tags=a%7Cb&org=acme");
    assert_says(sent(&provider, json!({ "org": "other" })), &["`body.org`"]);
}

#[tokio::test]
async fn multipart_names_and_files_arrive_whole() {
    let file = json!({ "type": "string", "contentMediaType": "application/octet-stream" });
    let schema = json!({ "properties": { "files": { "anyOf": [{ "type": "array", "items": file }, { "type": "null" }] } } });
    let provider = with_body("multipart/form-data", schema, json!({}));
    let files = json!(["plain", { "filename": "a\"\r\nX: y.png", "base64": "AP8" }]);
    let sent = request(&provider, json!({ "body": { "files": files, "n": 1.5 } })).unwrap();

    let boundary = multer::parse_boundary(sent.headers["content-type"].to_str().unwrap()).unwrap();
    let stream = futures_util::stream::iter([Ok::<_, std::io::Error>(sent.body.unwrap())]);
    let mut multipart = multer::Multipart::new(stream, boundary);
    let mut parts = Vec::new();
    while let Some(part) = multipart.next_field().await.unwrap() {
        let head = format!(
            "{} {:?} {:?}",
            part.name().unwrap(),
            part.file_name(),
            part.content_type().map(|m| m.essence_str())
        );
        parts.push((head, part.bytes().await.unwrap().to_vec()));
    }
    let expected: [(&str, &[u8]); 3] = [
        (r#"files Some("files") Some("application/octet-stream")"#, b"plain"),
        (r#"files Some("a%22%0D%0AX: y.png") Some("image/png")"#, &[0, 255]),
        ("n None None", b"1.5"),
    ];
    assert_eq!(parts, expected.map(|(head, bytes)| (head.to_owned(), bytes.to_vec())));
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let provider = with_body("image/*", json!({}), json!({}));
    let image =
        request(&provider, json!({ "body": { "filename": "a.gif", "text": "GIF" } })).unwrap();
    assert_eq!(image.headers["content-type"], "image/gif");
    assert_says(sent(&provider, json!({ "path": "a.png" })), &["--files"]);
    assert_says(sent(&provider, json!({ "base64": "*" })), &["base64"]);
    assert_says(sent(&provider, json!({ "text": "a", "base64": "YQ==" })), &["exactly one"]);
    assert_says(
        sent(&provider, json!({ "text": "a", "contentType": "a/b\r\nX: y" })),
        &["contentType"],
    );
}

#[test]
fn text_is_sent_in_utf8_and_says_so() {
    for declared in ["text/plain", "text/plain; charset=iso-8859-1", "text/*"] {
        let sent =
            request(&with_body(declared, json!({}), json!({})), json!({ "body": "é" })).unwrap();
        assert_eq!(sent.headers["content-type"], "text/plain; charset=utf-8");
    }
}

#[test]
fn the_schema_settles_a_body_of_any_media_type() {
    for (schema, body, media_type, bytes) in [
        (json!({}), json!({ "a": 1 }), "application/json", r#"{"a":1}"#),
        (json!({ "type": "string" }), json!("a"), "text/plain", "a"),
        (
            json!({ "type": "string", "format": "binary" }),
            json!("a"),
            "application/octet-stream",
            "a",
        ),
    ] {
        let sent = request(&with_body("*/*", schema, json!({})), json!({ "body": body })).unwrap();
        assert_eq!(sent.headers["content-type"], media_type);
        assert_eq!(sent.body.unwrap(), bytes);
    }
}

#[test]
fn an_excluded_path_that_spans_segments_stays_out_of_reach() {
    let paths = json!({ "/files/{+p}": { "get": { "operationId": "op" } }, "/files/admin/{+rest}": { "get": {} } });
    let provider = document(paths, json!({})).with_filter(Filter::new().exclude("admin").unwrap());
    assert_says(target(&provider, json!({ "p": "admin/a/b" })), &["not exposed"]);
    assert!(target(&provider, json!({ "p": "docs/a/b" })).is_ok());
}

#[test]
fn a_header_may_hold_any_letter() {
    let provider = with_parameters("/x", json!([parameter("X-Name", "header", "string")]));
    assert_eq!(
        request(&provider, json!({ "X-Name": "é" })).unwrap().headers["x-name"],
        "é".as_bytes()
    );
}

#[test]
fn swagger_lists_nest_and_operations_choose_their_scheme() {
    let inner =
        json!({ "type": "array", "collectionFormat": "pipes", "items": { "type": "integer" } });
    let grid = json!({ "name": "grid", "in": "query", "type": "array", "items": inner });
    let version =
        json!({ "name": "v", "in": "formData", "type": "integer", "required": true, "default": 2 });
    let operation =
        json!({ "operationId": "op", "schemes": ["https"], "parameters": [grid, version] });
    let swagger = json!({ "swagger": "2.0", "host": "api.invalid", "schemes": ["http"], "paths": { "/x": { "post": operation } } });
    let provider = OpenApiProvider::from_string(&swagger.to_string()).unwrap();
    let sent = request(&provider, json!({ "grid": [[1, 2], [3, 4]] })).unwrap();
    assert_eq!(sent.url.as_str(), "https://api.invalid/x?grid=1%7C2,3%7C4");
    assert_eq!(sent.body.unwrap(), "v=2");
}

#[test]
fn fields_under_a_type_without_a_format_are_json() {
    let object = json!({ "properties": { "a": {} } });
    for media_type in ["application/octet-stream", "application/vnd.acme.v1"] {
        assert_eq!(
            sent(&with_body(media_type, object.clone(), json!({})), json!({ "a": 1 })).unwrap(),
            r#"{"a":1}"#
        );
    }
    let bytes = with_body("application/x-protobuf", object, json!({}));
    assert_eq!(sent(&bytes, json!(r#"{"base64": "YQ=="}"#)).unwrap(), "a");
}
