//! A user's own tools beside the API's.

use serde_json::Map;
use turbomcp_openapi::{Tool, ToolCall, ToolDefinition};

use super::*;

/// Reads a pet, and then runs this operation on it.
struct ReadThen(&'static str, &'static str);

impl Tool for ReadThen {
    fn definition(&self) -> ToolDefinition {
        ToolDefinition::new(self.0, "Two calls.", Map::new())
    }

    async fn call(&self, arguments: Value, call: ToolCall<'_>) -> Result<Reply, CallError> {
        let pet: Value = call.execute("getPet", arguments).await?.error_for_status()?.json()?;
        let status = call.execute(self.1, json!({"id": pet["id"]})).await?.status;
        Ok(Reply::from_text(status.to_string()))
    }
}

fn names(handler: &OpenApiHandler) -> Vec<&str> {
    handler.tool_definitions().iter().map(|tool| tool.name.as_str()).collect()
}

#[tokio::test]
async fn it_is_listed_after_the_apis_tools_in_either_mode() {
    let api = RecordingApi::start([]).await;
    let plain = pets(&api).into_handler();
    assert_eq!(names(&plain), ["createPet", "deletePet"]);
    let handler = plain.clone().with_tool(ReadThen("own", "getPet"));
    assert_eq!(names(&handler), ["createPet", "deletePet", "own"]);
    assert_eq!(names(&plain), ["createPet", "deletePet"]);
    assert_eq!(handler.tool_definitions()[2].input_schema["type"], "object");

    let searching = pets(&api).with_mode(Mode::Search).into_handler();
    assert_eq!(
        names(&searching.with_tool(ReadThen("own", "getPet")))[3..],
        ["call_write_operation", "own"]
    );
}

#[tokio::test]
async fn it_replaces_the_tool_of_its_name_and_can_still_run_that_operation() {
    let api = RecordingApi::start([Answer::json(&json!({"id": 8})), Answer::status(204)]).await;
    let handler = pets(&api).into_handler().with_tool(ReadThen("deletePet", "deletePet"));
    assert_eq!(names(&handler), ["createPet", "deletePet"]);
    assert_eq!(handler.tool_definitions()[1].description, "Two calls.");
    assert_eq!(handler.call("deletePet", json!({"id": 7})).await.unwrap().text(), Some("204"));
    assert_eq!(api.targets(), ["/pets/7", "/pets/8"]);
    assert_eq!(handler.dry_run("deletePet", json!({})).unwrap_err().kind(), CallErrorKind::Invalid);
}

#[tokio::test]
async fn its_calls_are_the_callers_and_pass_the_same_policy_and_observers() {
    let (api, log) = (RecordingApi::start([Answer::json(&json!({"id": 8}))]).await, Log::default());
    let handler = pets(&api).with_interceptor(no_deletes()).into_handler();
    let handler = handler.with_tool(ReadThen("own", "deletePet")).with_observer(log.clone());
    let context = CallContext::new().with_credential("key", "own-key");
    let refusal = handler.call_with("own", json!({"id": 7}), &context).await.unwrap_err();

    assert_eq!(refusal.message, "no deletes");
    assert_eq!(api.requests().len(), 1);
    assert_eq!(api.requests()[0].header("x-pass"), Some("own-key"));
    assert_eq!(
        log.take(),
        ["Tool own denied", "Execute getPet ok 200", "Execute deletePet denied"]
    );
}
