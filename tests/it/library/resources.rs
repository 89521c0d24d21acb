//! Resource URIs: how they are listed and read.

use serde_json::json;
use turbomcp_openapi::{OpenApiError, OpenApiProvider};

use super::{aimed_at, document};
use crate::recording_api::{Answer, RecordingApi};

fn provider() -> OpenApiProvider {
    let query = json!([
        { "name": "page[size]", "in": "query", "schema": { "type": "integer" } },
        { "name": "tag-ids", "in": "query", "schema": { "type": "array", "items": { "type": "string" } } },
    ]);
    let csv = json!({ "200": { "content": { "text/csv": {} } } });
    let paths = json!({
        "/{org}/{pet-id}": { "get": { "operationId": "pet" } },
        "/{org}/{name}.csv": { "get": { "operationId": "sheet", "responses": csv } },
        "/{org}/all": { "get": { "operationId": "all", "parameters": query } },
        "/{org}/all?view=short": { "get": { "operationId": "short" } },
        "/{org}/all#again": { "get": { "operationId": "again" } },
    });
    document(paths, json!({})).with_pin("org", "a b").unwrap()
}

#[test]
fn templates_follow_rfc_6570() {
    let handler = provider().into_handler();
    let resources = handler.resource_definitions();
    let templates: Vec<_> = resources.iter().filter_map(|r| r.uri_template.as_deref()).collect();
    let expected = [
        "openapi://get/a%20b/{pet_id}",
        "openapi://get/a%20b/{name}.csv",
        "openapi://get/a%20b/all{?page_size,tag%2Dids}",
    ];
    assert_eq!(templates, expected);
    assert_eq!(
        (&*resources[0].media_type, &*resources[1].media_type),
        ("application/json", "text/csv")
    );
}

#[test]
fn the_most_concrete_resource_wins() {
    let handler = provider().into_handler();
    for (path, name) in [
        ("7", "pet"),
        ("7.csv", "sheet"),
        ("all", "all"),
        ("all?view=short", "short"),
        ("all#again", "again"),
    ] {
        let found = handler.operation_for_uri(&format!("openapi://get/a%20b/{path}"));
        assert_eq!(found.map(|operation| operation.name()), Some(name));
    }
}

#[tokio::test]
async fn a_uri_holds_the_arguments() {
    let api = RecordingApi::start([Answer::json(&json!([]))]).await;
    let handler = aimed_at(provider(), &api).into_handler();
    for path in ["all?tag%2Dids=a%2Cb,c&page[size]=5", "all?tag-ids=a&tag-ids=b", "x%2Fé"] {
        handler.read(&format!("openapi://get/a%20b/{path}")).await.unwrap();
    }
    let expected = [
        "/a%20b/all?page%5Bsize%5D=5&tag-ids=a%2Cb&tag-ids=c",
        "/a%20b/all?tag-ids=a&tag-ids=b",
        "/a%20b/x%2F%C3%A9",
    ];
    assert_eq!(api.targets(), expected);

    let unfilled = handler.read("openapi://get/a%20b/{pet-id}").await;
    assert!(matches!(unfilled, Err(OpenApiError::MissingParameter(_))));
    for refused in ["other/7", "a%20b/%FF", "a%20b/all?page_size=x", "a%20b/all?_pages=2"] {
        let result = handler.read(&format!("openapi://get/{refused}")).await;
        assert!(matches!(result, Err(OpenApiError::InvalidParameter(..))), "{refused}");
    }
    assert_eq!(api.requests().len(), 3);
}

#[test]
fn a_uri_may_hold_the_fields_of_a_querystring_parameter() {
    let form = json!({ "schema": { "properties": { "a": { "type": "integer" } } } });
    let content = json!({ "application/x-www-form-urlencoded": form });
    let whole = json!([{ "name": "q", "in": "querystring", "content": content }]);
    let handler = super::with_parameters("/x", whole).into_handler();
    let request = handler.dry_run("openapi://get/x?a=1", json!({})).unwrap();
    assert_eq!(request.url.query(), Some("a=1"));
    let refusal = handler.dry_run("openapi://get/x?b=1", json!({})).unwrap_err();
    assert!(refusal.message.contains("unknown query parameter"), "{refusal}");
}

#[test]
fn a_uri_may_hold_undeclared_parameters_where_that_is_allowed() {
    let handler = provider().with_undeclared_arguments(true).into_handler();
    let read = |query: &str| handler.dry_run(&format!("openapi://get/a%20b/7?{query}"), json!({}));
    assert_eq!(read("new=a,b&new=c").unwrap().url.query(), Some("new=a%2Cb&new=c"));
    for refused in ["org=x", "ORG=x", "pet-id=8", "_pages=2", "_method=PUT", "access_token=x"] {
        assert!(read(refused).is_err(), "{refused}");
    }
}
