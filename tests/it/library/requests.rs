//! The URLs and headers that arguments become.

use serde_json::{Value, json};
use turbomcp_openapi::{Filter, OpenApiProvider};

use super::{assert_says, document, request, target, with_parameters};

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
fn no_query_value_reaches_an_operation_that_is_not_exposed() {
    let query = json!([parameter("comp", "query", "string"), parameter("more", "query", "object")]);
    let paths = json!({
        "/{box}?kind=a": { "get": { "operationId": "op", "parameters": query } },
        "/{name}?kind=a&comp=wipe": { "get": {} },
        "/{name}?wipe": { "get": {} },
        "/{name}?kind=a#wipe": { "get": {} },
        "/other/{name}?comp=wipe2": { "get": {} },
    });
    let provider = document(paths, json!({})).with_filter(Filter::new().exclude("wipe").unwrap());
    for arguments in
        [json!({ "box": "b", "comp": "Wipe" }), json!({ "box": "b", "more": { "wipe": "1" } })]
    {
        assert_says(target(&provider, arguments), &["not exposed"]);
    }
    assert_eq!(
        target(&provider, json!({ "box": "b", "comp": "wipe2" })).unwrap(),
        "/b?kind=a&comp=wipe2"
    );
}

#[test]
fn a_pasted_path_is_a_pattern() {
    let paths = json!({ "/u/{user-id}/keys/{n}": { "get": {} }, "/u/{user-id}": { "get": {} } });
    for pattern in ["/u/{user-id}/keys/{n}", r"^/u/\{user-id\}/ke{1}ys/{n}$"] {
        let filter = Filter::new().exclude(pattern).unwrap();
        let provider = document(paths.clone(), json!({})).with_filter(filter);
        assert!(provider.operations().iter().map(|op| &op.path).eq(["/u/{user-id}"]));
    }
    assert!(Filter::new().exclude("/u/{id}/(").is_err());
}

#[test]
fn a_required_list_is_not_dropped_for_being_empty() {
    let mut ids = parameter("ids", "query", "array");
    let optional = with_parameters("/x", json!([ids]));
    assert_eq!(target(&optional, json!({ "ids": [] })).unwrap(), "/x");
    ids["required"] = true.into();
    let required = with_parameters("/x", json!([ids]));
    assert_says(target(&required, json!({ "ids": [] })), &["`ids`", "empty list"]);
}

#[test]
fn a_path_key_may_use_operators_and_percent_signs() {
    for (key, expected) in [
        ("/x{/id}", "/x/a%2Fb"),
        ("/x{.id}", "/x.a%2Fb"),
        ("/100%/a%20b/{id}", "/100%25/a%20b/a%2Fb"),
    ] {
        let provider = with_parameters(key, json!([parameter("id", "path", "string")]));
        assert_eq!(target(&provider, json!({ "id": "a/b" })).unwrap(), expected);
    }
}

#[test]
fn a_label_in_a_dotted_placeholder_has_one_dot() {
    let label = json!({ "name": "as", "in": "path", "style": "label" });
    let provider = with_parameters("/x{.as}", json!([label]));
    assert_eq!(target(&provider, json!({ "as": "json" })).unwrap(), "/x.json");
}

#[test]
fn unquoted_yaml_means_what_its_author_wrote() {
    let yaml = "
openapi: 3.0.3
servers: [{url: 'http://api.invalid'}]
paths:
  /x:
    get:
      operationId: op
      parameters:
      - {name: v, in: query, required: yes, schema: {type: string, enum: [1.10, 1.20], default: 1.10}}
";
    let provider = OpenApiProvider::from_string(yaml).unwrap();
    assert_eq!(target(&provider, json!({})).unwrap(), "/x?v=1.10");
    assert_eq!(target(&provider, json!({ "v": "1.20" })).unwrap(), "/x?v=1.20");
}

#[test]
fn a_declared_accept_header_can_be_pinned() {
    let provider = with_parameters("/x", json!([parameter("Accept", "header", "string")]));
    let provider = provider.with_pin("Accept", "text/csv").unwrap();
    assert_eq!(request(&provider, json!({})).unwrap().headers["accept"], "text/csv");
}
