//! A request that a value, an override, a redirect or a next page leads to another operation is
//! judged as that operation.

use serde_json::{Value, json};
use turbomcp_openapi::{
    ApiResponse, Ask, CallContext, CallError, ExtractedOperation, Filter, Interceptor, McpType,
    Next, PreparedCall, RouteMapping,
};

use super::{User, api, at, id, shop};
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
        ("createPet", 307, "/pets/7?_method=DELETE", false),
        ("listPets", 302, "/pets/7?_method=DELETE", false),
        ("createPet", 303, "/pets/all", false),
        ("resetShop", 307, "/pets", true),
    ] {
        let api = RecordingApi::start([redirect(status, to), Answer::json(&json!({}))]).await;
        let _ = shop(&api).with_reads(".*/filter").unwrap().call(operation, json!({})).await;
        assert_eq!(api.targets().len(), 1 + usize::from(is_followed), "{operation} to {to}");
    }
}

#[tokio::test]
async fn no_redirect_or_next_page_changes_a_pinned_value() {
    let document = "
openapi: 3.0.0
paths:
  /o/{org}/x:
    get:
      operationId: list
      parameters: [{name: page, in: query, schema: {type: integer}}]
  /teams/{org}/: {get: {operationId: team}}
  /find: {get: {operationId: find, parameters: [{name: org, in: query}]}}
";
    let pinned = |api: &RecordingApi| at(api, document).with_pin("org", "acme").unwrap();
    for (to, is_followed) in [
        ("/o/other/x", false),
        ("/O//other/x/", false),
        ("/o/acme/x?org=other", false),
        ("/teams/other", false),
        ("/find?org=other", false),
        ("/o/%41cme/x/", true),
        ("/teams/acme/", true),
        ("/find?org=acme", true),
        ("/downloads/7", true),
    ] {
        let api = RecordingApi::start([redirect(302, to), Answer::json(&json!({}))]).await;
        let outcome = pinned(&api).call("list", json!({})).await;
        assert_eq!(outcome.is_ok(), is_followed, "{to}: {outcome:?}");
        assert_eq!(api.targets().len(), 1 + usize::from(is_followed), "{to}");
    }
    let api = RecordingApi::start([page("/o/acme/x?page=2"), page("/o/other/x?page=3")]).await;
    pinned(&api).call("list", json!({"_pages": 5})).await.unwrap();
    assert!(api.targets().len() > 1 && api.targets().iter().all(|it| it.starts_with("/o/acme/x")));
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

const ACCOUNTS: &str = "
openapi: 3.0.0
paths:
  /users/{id}:
    get: {operationId: getUser}
    delete: {operationId: deleteUser}
    post:
      operationId: updateUser
      parameters: [{name: X-HTTP-Method-Override, in: header, schema: {type: string}}]
      requestBody:
        content:
          application/json: {schema: {type: object}}
          application/x-www-form-urlencoded: {schema: {type: object}}
          multipart/form-data: {schema: {type: object}}
          text/plain: {schema: {type: string}}
  /users/me:
    get: {operationId: getMe}
    delete: {operationId: deleteMe}
  /teams/{id}:
    post:
      operationId: updateTeam
      requestBody: {content: {application/json: {schema: {type: object}}}}
";

/// Admits every operation but the one of this name.
struct Barring(&'static str);

impl Interceptor for Barring {
    fn admit(&self, operation: &ExtractedOperation, _: &CallContext) -> Result<(), CallError> {
        if operation.name() == self.0 { Err(CallError::denied("barred")) } else { Ok(()) }
    }

    async fn intercept(
        &self,
        call: PreparedCall,
        next: Next<'_>,
    ) -> Result<ApiResponse, CallError> {
        next.run(call).await
    }
}

/// Each way for `updateUser` to name DELETE.
fn overrides() -> Vec<Value> {
    let types = ["application/json", "application/x-www-form-urlencoded", "multipart/form-data"];
    let in_body =
        types.map(|it| json!({"id": "7", "_content_type": it, "body": {"_method": "delete"}}));
    in_body.into_iter().chain([json!({"id": "7", "X-HTTP-Method-Override": "DELETE"})]).collect()
}

#[tokio::test]
async fn a_method_override_does_not_reach_an_operation_that_is_left_out() {
    let api = api().await;
    let no_deletes = RouteMapping::new().map_method("DELETE", McpType::Skip);
    let provider = at(&api, ACCOUNTS).with_route_mapping(no_deletes);
    for arguments in overrides() {
        let refusal = provider.call("updateUser", arguments).await.unwrap_err().to_string();
        assert!(refusal.contains("as a DELETE"), "{refusal}");
    }
    assert!(api.requests().is_empty());
    let text = json!({"id": "7", "_content_type": "text/plain", "body": "link _method: :delete"});
    provider.call("updateUser", text).await.unwrap();
}

#[tokio::test]
async fn an_interceptor_admits_the_operation_that_a_value_or_an_override_reaches() {
    let api = api().await;
    let barring = |name| at(&api, ACCOUNTS).into_handler().with_interceptor(Barring(name));
    let refusal = barring("getMe").execute("getUser", id("ME"), &CallContext::new()).await;
    let refusal = refusal.unwrap_err().message;
    assert!(refusal.contains("`getMe`: barred"), "{refusal}");
    for arguments in overrides() {
        assert!(barring("deleteUser").call("updateUser", arguments).await.is_err());
    }
    assert!(api.requests().is_empty());
    barring("getMe").call("getUser", id("7")).await.unwrap();
    barring("getUser").call("getMe", json!({})).await.unwrap();
    barring("deleteMe").call("getUser", id("me")).await.unwrap();
}

#[tokio::test]
async fn an_interceptor_admits_the_operation_that_a_redirect_or_a_next_page_reaches() {
    for (to, is_followed) in [("/users/me", false), ("/users/8", true)] {
        for first in [redirect(302, to), page(to)] {
            let api = RecordingApi::start([first, Answer::json(&json!([2]))]).await;
            let handler = at(&api, ACCOUNTS).into_handler().with_interceptor(Barring("getMe"));
            let _ = handler.call("getUser", json!({"id": "7", "_pages": 2})).await;
            assert_eq!(api.targets().len(), 1 + usize::from(is_followed), "{to}");
        }
    }
}

#[tokio::test]
async fn the_question_names_the_operation_that_a_value_reaches() {
    let (api, user) = (api().await, User::default());
    let provider = at(&api, ACCOUNTS).with_ask(Ask::Deletes).with_approver(user.clone());
    assert!(provider.call("deleteUser", id("me")).await.is_err());
    assert!(user.messages()[0].ends_with("\nThe API may take it for deleteMe, which deletes."));
    assert_eq!(user.asked.lock().unwrap()[0].operations, ["deleteUser", "deleteMe"]);
}

#[tokio::test]
async fn an_approved_write_is_not_redirected_to_an_operation_that_the_user_did_not_see() {
    let api = RecordingApi::start([redirect(307, "/users/me")]).await;
    let provider = at(&api, ACCOUNTS).with_ask(Ask::Deletes).with_approver(User::approving());
    let refusal = provider.call("deleteUser", id("7")).await.unwrap_err().to_string();
    assert!(refusal.contains("was not asked about"), "{refusal}");
    assert_eq!(api.targets(), ["/users/7"]);
}

#[cfg(feature = "cli")]
#[tokio::test]
async fn a_script_reaches_only_what_it_named_and_what_was_approved() {
    use turbomcp_openapi::scripts::Scripts;

    let (api, user) = (api().await, User::approving());
    let asking = at(&api, ACCOUNTS).with_ask(Ask::Writes).with_approver(user);
    let overriding = "{id: '7', body: {_method: 'DELETE'}}";
    for (provider, name, arguments, words) in [
        (at(&api, ACCOUNTS), "deleteUser", "{id: 'me'}", "lead to `deleteMe`"),
        (at(&api, ACCOUNTS), "updateUser", overriding, "lead to `deleteUser`"),
        (asking, "updateTeam", overriding, "which deletes, needs approval"),
    ] {
        let handler = provider
            .into_handler()
            .with_scripts(Scripts::new(env!("CARGO_BIN_EXE_turbomcp-openapi")));
        let script =
            json!({"code": format!("await call('{name}', {arguments})"), "operations": [name]});
        let refusal = handler.call("run_write_script", script).await.unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(api.requests().is_empty());
}
