//! Renaming, describing and remapping operations.

use turbomcp_openapi::McpType;

use super::*;

#[tokio::test]
async fn an_edited_operation_is_listed_found_and_called_as_edited() {
    let api = RecordingApi::start([]).await;
    let provider = pets(&api).with_operation_edits(|operation, edit| match operation.name() {
        "listPets" => {
            edit.set_name("menagerie");
            edit.set_description("Every creature that lives here.");
            edit.set_mcp_type(McpType::Tool);
        }
        "deletePet" => edit.set_mcp_type(McpType::Skip),
        _ => {}
    });
    let handler = provider.into_handler();
    let [first, second] = handler.tool_definitions() else { panic!("{handler:?}") };
    assert_eq!([&first.name, &second.name], ["menagerie", "createPet"]);
    assert_eq!(first.description, "Every creature that lives here.");
    assert_eq!(handler.search("creature", 1)[0].name(), "menagerie");

    handler.call("menagerie", json!({})).await.unwrap();
    for gone in ["listPets", "deletePet"] {
        let failure = execute(&handler, gone, json!({"id": 7})).await.unwrap_err();
        assert_eq!(failure.kind(), CallErrorKind::NotFound);
    }
    assert_eq!(api.targets(), ["/pets"]);
}
