//! No value, redirect or next page leads a call to an operation that does more than its own.

use serde_json::json;
use turbomcp_openapi::Filter;

use super::{api, at, id, shop};
use crate::recording_api::{Answer, RecordingApi};

const PROCEDURES: &str = "
openapi: 3.0.0
paths:
  /#Action=ListUsers:
    get:
      operationId: GET_ListUsers
      parameters:
        - {name: Action, in: query, required: true, schema: {enum: [ListUsers]}}
        - {name: page, in: query, schema: {type: integer}}
  /#Action=DeleteUser:
    get:
      operationId: GET_DeleteUser
      parameters: [{name: Action, in: query, required: true, schema: {enum: [DeleteUser]}}]
  /#X-Target=ListTables:
    post:
      operationId: ListTables
      parameters: [{name: X-Target, in: header, required: true, schema: {enum: [ListTables]}}]
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}
  /#X-Target=DeleteTable:
    post: {operationId: DeleteTable}
";

fn redirect(status: u16, to: &str) -> Answer {
    Answer::status(status).with_header("Location", to)
}

fn page(next: &str) -> Answer {
    Answer::json(&json!([1])).with_header("Link", &format!("<{next}>; rel=\"next\""))
}

#[tokio::test]
async fn a_path_value_cannot_turn_a_read_into_a_delete() {
    let api = api().await;
    let refusal = shop(&api).call("getPet", id("ALL")).await.unwrap_err().to_string();
    assert!(refusal.contains("does more than this one"), "{refusal}");
    shop(&api).call("getPet", id("allan")).await.unwrap();
    assert_eq!(api.targets(), ["/pets/allan"]);
}

#[tokio::test]
async fn an_unchecked_action_cannot_turn_a_read_into_a_delete() {
    let api = api().await;
    for filter in [Filter::new(), Filter::new().read_only()] {
        let provider = at(&api, PROCEDURES).with_validation(false).with_filter(filter);
        assert!(provider.call("GET_ListUsers", json!({"Action": "DeleteUser"})).await.is_err());
        provider.call("GET_ListUsers", json!({"Action": "ListUsers"})).await.unwrap();
    }
    assert_eq!(api.targets(), ["/?Action=ListUsers"; 2]);
}

#[tokio::test]
async fn a_post_that_reads_cannot_name_another_operation_or_method() {
    let api = api().await;
    let provider = at(&api, PROCEDURES).with_validation(false).with_reads(".*=List.*").unwrap();
    let call = async |target: &str, body| {
        provider.call("ListTables", json!({"X-Target": target, "body": body})).await
    };
    assert!(call("DeleteTable", json!({})).await.unwrap_err().to_string().contains("does more"));
    let refusal = call("ListTables", json!({"_method": "PUT"})).await.unwrap_err();
    assert!(refusal.to_string().contains("another method"));
    call("ListTables", json!({"log_method": "PUT"})).await.unwrap();
    assert_eq!(api.requests().len(), 1);
}

#[tokio::test]
async fn a_redirect_is_not_followed_to_a_worse_effect() {
    for (operation, status, to, is_followed) in [
        ("listPets", 302, "/pets/all", false),
        ("listPets", 302, "/pets/7", true),
        ("filterPets", 307, "/pets", false),
        ("createPet", 307, "/reset", false),
        ("createPet", 303, "/pets/all", false),
        ("resetShop", 307, "/pets", true),
    ] {
        let api = RecordingApi::start([redirect(status, to), Answer::json(&json!({}))]).await;
        let _ = shop(&api).with_reads(".*/filter").unwrap().call(operation, json!({})).await;
        assert_eq!(api.targets().len(), 1 + usize::from(is_followed), "{operation} to {to}");
    }
}

#[tokio::test]
async fn pages_are_followed_only_while_their_action_reads() {
    for filter in [Filter::new(), Filter::new().read_only()] {
        let pages = [page("/?Action=ListUsers&page=2"), page("/?Action=DeleteUser&page=3")];
        let api = RecordingApi::start(pages).await;
        let arguments = json!({"Action": "ListUsers", "_pages": 5});
        at(&api, PROCEDURES).with_filter(filter).call("GET_ListUsers", arguments).await.unwrap();
        assert_eq!(api.targets(), ["/?Action=ListUsers", "/?Action=ListUsers&page=2"]);
    }
}

#[tokio::test]
async fn a_get_cannot_name_a_method_that_writes_in_its_query() {
    let document = "
openapi: 3.0.0
paths:
  /users:
    get:
      operationId: listUsers
      parameters:
        - {name: _method, in: query, schema: {type: string}}
        - {name: options, in: query, schema: {type: object}}
";
    let api = api().await;
    let provider = at(&api, document).with_filter(Filter::new().read_only());
    for arguments in [
        json!({"_method": "DELETE"}),
        json!({"_method": "post"}),
        json!({"options": {"_method": "PUT"}}),
    ] {
        let refusal = provider.call("listUsers", arguments).await.unwrap_err();
        assert!(refusal.to_string().contains("another method"), "{refusal}");
    }
    provider.call("listUsers", json!({"_method": "GET"})).await.unwrap();
    assert_eq!(api.targets(), ["/users?_method=GET"]);
}

#[tokio::test]
async fn text_in_json_that_mentions_a_method_override_is_none() {
    let document = "
openapi: 3.0.0
paths:
  /search:
    post:
      operationId: searchCode
      requestBody: {content: {application/json: {schema: {type: object}}}}
";
    let api = api().await;
    let provider = at(&api, document).with_reads("/search").unwrap();
    for text in ["laravel _method PUT", r#"{"_method": "DELETE"}"#] {
        provider.call("searchCode", json!({"body": {"q": text}})).await.unwrap();
    }
    let overriding = json!({"body": {"_method": "PUT"}});
    let refusal = provider.call("searchCode", overriding).await.unwrap_err();
    assert!(refusal.to_string().contains("another method"), "{refusal}");
    assert_eq!(api.requests().len(), 2);
}
