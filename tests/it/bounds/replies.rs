//! Replies that are costly to shape. Their allocations are counted in `src/reply/json/growth.rs`.

use serde_json::{Value, json};
use turbomcp_openapi::{CallError, Content, GetAs, OpenApiProvider, Reply};

use crate::recording_api::{Answer, RecordingApi};

pub(super) fn provider(api: &RecordingApi) -> OpenApiProvider {
    let list = json!({"operationId": "list", "parameters": [{"name": "page", "in": "query"}]});
    let document = json!({"openapi": "3.0.3", "paths": {"/items": {"get": list}}});
    OpenApiProvider::from_string(&document.to_string())
        .and_then(|provider| provider.with_base_url(&api.origin()))
        .and_then(|provider| provider.with_allowed_host(&api.host()))
        .unwrap()
}

async fn call(api: &RecordingApi, arguments: Value) -> Result<Reply, CallError> {
    provider(api)
        .with_get(GetAs::Both)
        .into_handler()
        .call_with("list", arguments, &Default::default())
        .await
}

fn notes(reply: &Reply) -> &str {
    let [_, Content::Text(notes)] = reply.content.as_slice() else { panic!("no notes") };
    notes
}

#[tokio::test]
async fn fields_past_a_limit_send_nothing() {
    let api = RecordingApi::start([Answer::json(&json!({"x": {"a7": 1, "b": 2}}))]).await;
    let each = |path: fn(usize) -> String| json!((0..51).map(path).collect::<Vec<_>>());
    for (fields, limit) in [
        (json!("a,".repeat(100_000)), "limit of 500"),
        (json!(["a.".repeat(501)]), "limit of 1000 bytes"),
        (each(|n| format!("a{n}.*")), "limit of 50"),
    ] {
        let message = call(&api, json!({"_fields": fields})).await.unwrap_err().message;
        assert!(message.contains(limit), "{message}");
    }
    assert!(api.requests().is_empty());
    let reply = call(&api, json!({"_fields": each(|n| format!("*.a{n}"))})).await.unwrap();
    assert_eq!(reply.text(), Some(r#"{"x":{"a7":1}}"#));
}

#[tokio::test]
async fn a_link_too_long_to_request_is_not_followed() {
    let page = json!({"items": [1], "next": format!("/items?{}", "page=2&".repeat(10_000))});
    let api = RecordingApi::start([Answer::json(&page)]).await;
    let reply = call(&api, json!({"_pages": 2})).await.unwrap();
    assert!(notes(&reply).contains("limit of 65000 bytes"), "{}", notes(&reply));
    assert_eq!(api.requests().len(), 1);
}

#[tokio::test]
async fn pages_with_too_many_members_to_merge_are_given_side_by_side() {
    let page = |number: usize| {
        let map: Value = (0..60_000).map(|n| (format!("{number}-{n}"), 0)).collect();
        let link = format!("</items?page={}>; rel=next", number + 1);
        Answer::json(&json!({"items": [number], "map": map})).with_header("Link", &link)
    };
    let api = RecordingApi::start([page(1), page(2)]).await;
    let reply = call(&api, json!({"_pages": 2})).await.unwrap();
    assert!(notes(&reply).contains("Each item of the array is one page."));
    let pages: Value = serde_json::from_str(reply.text().unwrap()).unwrap();
    assert_eq!((&pages[0]["items"], &pages[1]["map"]["2-59999"]), (&json!([1]), &json!(0)));
}
