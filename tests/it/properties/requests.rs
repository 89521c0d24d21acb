//! No argument changes the host or the shape of the path, or adds a header, cookie or parameter.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};
use turbomcp_openapi::{GetAs, OpenApiHandler, OpenApiProvider, Request};

use super::{seeded, values};

const STYLES: [(&str, &[&str]); 4] = [
    ("path", &["simple", "label", "matrix"]),
    ("query", &["form", "spaceDelimited", "pipeDelimited", "deepObject"]),
    ("header", &["simple"]),
    ("cookie", &["form", "cookie"]),
];

/// Every way to declare a parameter `v` that takes any value.
static PARAMETERS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for (place, styles) in STYLES {
        for style in styles {
            for (explode, reserved) in [(false, false), (true, false), (false, true), (true, true)]
            {
                all.push(json!({"name": "v", "in": place, "style": style, "explode": explode,
                                "allowReserved": reserved, "schema": {}}));
            }
        }
        for media in ["application/json", "text/plain"] {
            all.push(json!({"name": "v", "in": place, "content": {media: {"schema": {}}}}));
        }
    }
    all
});

/// One operation for each parameter, named after its position.
static HANDLER: LazyLock<OpenApiHandler> = LazyLock::new(|| {
    let operation = |(position, parameter): (usize, &Value)| {
        let middle = if parameter["in"] == "path" { "{v}" } else { "fixed" };
        let get = json!({"operationId": format!("op{position}"), "parameters": [parameter]});
        (format!("/{position}/{middle}/end"), json!({"get": get}))
    };
    handler(&PARAMETERS.iter().enumerate().map(operation).collect())
});

static UPLOADS: LazyLock<OpenApiHandler> = LazyLock::new(|| {
    let schema = json!({"properties": {"file": {"type": "string", "format": "binary"}}});
    let body = json!({"content": {"multipart/form-data": {"schema": schema}}});
    handler(&json!({"/files": {"post": {"operationId": "upload", "requestBody": body}}}))
});

fn handler(paths: &Value) -> OpenApiHandler {
    let document = json!({"openapi": "3.2.0", "paths": paths}).to_string();
    let provider = OpenApiProvider::from_string(&document).unwrap().with_get(GetAs::Tool);
    provider.with_base_url("https://api.test/base").unwrap().into_handler()
}

fn build(position: usize, value: &Value) -> Option<Request> {
    HANDLER.dry_run(&format!("op{position}"), json!({"v": value})).ok()
}

fn assert_path_keeps_its_shape(request: &Request, position: usize, parameter: &Value) {
    let url = &request.url;
    assert_eq!((url.scheme(), url.authority(), url.fragment()), ("https", "api.test", None));
    let middle = url.path().strip_prefix(&format!("/base/{position}/"));
    let middle =
        middle.and_then(|rest| rest.strip_suffix("/end")).unwrap_or_else(|| panic!("{url}"));
    assert!(!middle.is_empty(), "{url}");
    if parameter["in"] != "path" {
        assert_eq!(middle, "fixed");
    } else if parameter["allowReserved"] != true {
        assert!(!middle.contains('/'), "{url}");
    }
    // A proxy may decode the path before it resolves dot segments.
    let decoded = percent_decode_str(middle).decode_utf8_lossy();
    assert!(decoded.split(['/', '\\']).all(|part| part != "." && part != ".."), "{url}");
}

fn assert_nothing_is_added(request: &Request, parameter: &Value, value: &Value) {
    let place = parameter["in"].as_str().unwrap();
    for (name, content) in &request.headers {
        let own = [("header", "v"), ("cookie", "cookie")].contains(&(place, name.as_str()));
        assert!(own || ["accept", "user-agent"].contains(&name.as_str()), "{name}");
        assert!(!content.as_bytes().iter().any(|byte| b"\r\n\0".contains(byte)), "{content:?}");
        assert_eq!(request.headers.get_all(name).iter().count(), 1);
    }
    assert!(place == "query" || request.url.query().is_none(), "{}", request.url);
    // An object's keys are names by design, and so is an object in a string.
    if value.to_string().contains('{') {
        return;
    }
    let is_own = |name: &str| name == "v" || name.starts_with("v[");
    assert!(request.url.query_pairs().all(|(name, _)| is_own(&name)), "{}", request.url);
    if let Some(cookies) = request.headers.get("cookie") {
        let cookies = String::from_utf8_lossy(cookies.as_bytes());
        let mut names = cookies.split(';').filter_map(|pair| pair.trim().split('=').next());
        assert!(
            names.all(|name| is_own(&percent_decode_str(name).decode_utf8_lossy())),
            "{cookies}"
        );
    }
}

#[test]
fn an_ordinary_value_is_accepted_in_every_style() {
    for (position, parameter) in PARAMETERS.iter().enumerate() {
        assert!(build(position, &json!("a")).is_some(), "{parameter}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn an_argument_stays_in_its_place(
        choice in any::<Index>(),
        value in prop_oneof![values::text().prop_map(Value::from), values::json(values::text())],
    ) {
        let position = choice.index(PARAMETERS.len());
        if let Some(request) = build(position, &value) {
            assert_path_keeps_its_shape(&request, position, &PARAMETERS[position]);
            assert_nothing_is_added(&request, &PARAMETERS[position], &value);
        }
    }

    #[test]
    fn text_in_a_query_arrives_as_it_was_given(text in values::text()) {
        let is_plain = |p: &Value| p["in"] == "query" && p["allowReserved"] == false;
        let request = build(PARAMETERS.iter().position(is_plain).unwrap(), &json!(text)).unwrap();
        let pairs: Vec<_> = request.url.query_pairs().into_owned().collect();
        prop_assert_eq!(pairs, [("v".to_owned(), text)]);
    }

    #[test]
    fn no_name_adds_a_header_to_a_part(
        field in values::text(),
        filename in values::text(),
        media in prop_oneof![Just("text/plain".to_owned()), values::text()],
    ) {
        let file = json!({"filename": filename, "contentType": media, "text": "a"});
        if let Ok(request) = UPLOADS.dry_run("upload", json!({"body": {"file": file, field: "a"}})) {
            let body = String::from_utf8(request.body.unwrap().into()).unwrap();
            let lines = body.split("\r\n").filter(|line| !line.is_empty() && *line != "a");
            for line in lines {
                let starts = ["--", "content-disposition: form-data; name=\"", "content-type: "];
                prop_assert!(starts.iter().any(|start| line.to_lowercase().starts_with(start)), "{body}");
                prop_assert!(!line.contains(['\r', '\n']), "{body}");
            }
        }
    }
}
