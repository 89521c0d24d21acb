//! Arguments ten times the size make a request, and allocate, about ten times as much.
//!
//! The same property of replies is checked in `src/reply/json/growth.rs`.

use allocation_counter::measure;
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};
use turbomcp_openapi::{OpenApiHandler, OpenApiProvider};

use super::seeded;

const N: usize = 400;
/// Buffers double, so ten times the content may take twenty times the room. A square takes 100.
const MAX_GROWTH: u64 = 25;
/// What a call may use whatever its size: repeated names, and the steps of unions.
const SPARE_BYTES: u64 = 4 << 20;

/// What is put around a value. Keys grow with the size, and so does the innermost level.
#[derive(Debug, Clone, Copy)]
enum Wrap {
    LongKey,
    ShortKey,
    List,
    JsonInString,
}

fn argument(leaf: &Value, is_map: bool, wraps: &[Wrap], size: usize) -> Value {
    let leaves = (0..size).map(|n| (format!("m{n}"), leaf.clone()));
    let many = if is_map { leaves.collect() } else { leaves.map(|(_, leaf)| leaf).collect() };
    wraps.iter().fold(many, |inner: Value, wrap| match wrap {
        Wrap::LongKey => json!({"k".repeat(4 * size): inner}),
        Wrap::ShortKey => json!({"a": inner}),
        Wrap::List => json!([inner]),
        Wrap::JsonInString => inner.to_string().into(),
    })
}

fn schemas() -> Vec<Value> {
    let tree = json!({"$ref": "#/components/schemas/Tree"});
    let list = json!({"type": "array", "items": tree, "uniqueItems": true});
    let map = json!({"type": "object", "additionalProperties": tree, "minProperties": 1});
    vec![
        json!({}),
        json!({"items": tree, "additionalProperties": tree, "type": ["array", "object", "integer"]}),
        json!({"anyOf": [list, map, {"type": "integer"}]}),
        json!({"properties": {"a": tree}, "required": ["b"], "additionalProperties": false}),
    ]
}

/// The ways in which an argument called `body` can be sent.
fn doors() -> Vec<Value> {
    let schema = json!({"$ref": "#/components/schemas/Tree"});
    let types = ["application/json", "application/x-www-form-urlencoded", "multipart/form-data"];
    let bodies = types.map(|name| json!({"requestBody": {"content": {name: {"schema": schema}}}}));
    let styles =
        [("query", "deepObject"), ("query", "form"), ("header", "simple"), ("cookie", "form")];
    let parameters = styles.map(|(location, style)| {
        json!({"parameters": [{"name": "body", "in": location, "style": style, "schema": schema}]})
    });
    bodies.into_iter().chain(parameters).collect()
}

fn handler(mut operation: Value, schema: &Value) -> OpenApiHandler {
    operation["operationId"] = json!("op");
    let document = json!({
        "openapi": "3.1.0",
        "servers": [{"url": "http://api.invalid"}],
        "paths": {"/x": {"post": operation}},
        "components": {"schemas": {"Tree": schema}},
    });
    OpenApiProvider::from_string(&document.to_string()).unwrap().into_handler()
}

/// The bytes of the request or the refusal, and those allocated for it.
fn cost(handler: &OpenApiHandler, body: Value) -> (u64, u64) {
    let (arguments, mut written) = (Value::from_iter([("body", body)]), 0);
    let allocations = measure(|| {
        written = handler.dry_run("op", arguments).map_or_else(
            |failure| failure.message.len(),
            |request| {
                let headers: usize = request.headers.values().map(|value| value.len()).sum();
                request.url.as_str().len() + headers + request.body.map_or(0, |body| body.len())
            },
        );
    });
    (written as u64, allocations.bytes_total)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_request_grows_no_faster_than_its_arguments(
        door in select(doors()),
        schema in select(schemas()),
        leaf in select(vec![json!(0), json!("1"), json!("x"), json!(null), json!({}), json!([[1]])]),
        is_map: bool,
        wraps in vec(select(vec![Wrap::LongKey, Wrap::LongKey, Wrap::ShortKey, Wrap::List, Wrap::JsonInString]), 1..4),
    ) {
        let handler = handler(door, &schema);
        // The first call reads and compiles the schemas.
        let [_, small, large] =
            [1, N, 10 * N].map(|size| cost(&handler, argument(&leaf, is_map, &wraps, size)));
        // A short refusal is no measure for a request that is sent.
        let given = argument(&leaf, is_map, &wraps, N).to_string().len() as u64;
        prop_assert!(large.0 <= MAX_GROWTH * small.0.max(given), "wrote {}, then {}", small.0, large.0);
        let most = MAX_GROWTH * small.1 + SPARE_BYTES;
        prop_assert!(large.1 <= most, "allocated {}, then {}", small.1, large.1);
    }
}
