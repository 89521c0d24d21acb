use serde_json::{Value, json};
use turbomcp_openapi::{Filter, Mode, OpenApiError, OpenApiHandler, OpenApiProvider};

use super::provider;
use crate::recording_api::{Answer, RecordingApi};

const BOOKS: &str = r##"
openapi: 3.1.0
info: {title: Library, version: "1"}
paths:
  /books:
    get:
      operationId: listBooks
      summary: List books
      tags: [catalogue]
      parameters: [{name: author, in: query, schema: {type: string}}]
    post:
      operationId: createBook
      summary: Create a book
      tags: [catalogue]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}
  /books/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      operationId: getBook
      summary: Get a book
      tags: [catalogue]
      responses:
        "200":
          description: The book
          content: {application/json: {schema: {$ref: "#/components/schemas/Book"}}}
    delete: {operationId: deleteBook, summary: Delete a book, tags: [weeding]}
components:
  schemas:
    Book:
      type: object
      required: [title]
      properties:
        title: {type: string}
        series: {$ref: "#/components/schemas/Series"}
    Series:
      type: object
      properties:
        volumes: {type: integer}
        parent: {$ref: "#/components/schemas/Series"}
"##;

fn books() -> OpenApiProvider {
    OpenApiProvider::from_string(BOOKS).unwrap().with_mode(Mode::Search)
}

fn books_at(api: &RecordingApi) -> OpenApiHandler {
    let provider = books().with_base_url(&api.origin()).unwrap();
    provider.with_allowed_host(&api.host()).unwrap().into_handler()
}

fn shelves(count: usize) -> OpenApiHandler {
    let line = |n| format!("POST /shelves/s{n} | tidy{n} | Tidy a shelf");
    let lines: Vec<_> = (0..count).map(line).collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    provider(&lines).with_mode(Mode::Auto).into_handler()
}

async fn answer(handler: &OpenApiHandler, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(handler.call(tool, arguments).await.unwrap().text().unwrap()).unwrap()
}

async fn refusal(handler: &OpenApiHandler, tool: &str, arguments: Value) -> String {
    handler.call(tool, arguments).await.unwrap_err().to_string()
}

async fn hits(handler: &OpenApiHandler, arguments: Value) -> Vec<Value> {
    answer(handler, "search_operations", arguments).await["operations"].as_array().unwrap().clone()
}

#[test]
fn past_a_hundred_operations_four_small_tools_are_listed() {
    assert_eq!(shelves(100).tool_definitions().len(), 100);

    let handler = shelves(101);
    let tools = handler.tool_definitions();
    assert_eq!(
        tools.iter().map(|tool| (tool.name.as_str(), tool.read_only)).collect::<Vec<_>>(),
        [
            ("search_operations", true),
            ("describe_operation", true),
            ("call_read_operation", true),
            ("call_write_operation", false),
        ]
    );
    assert!(serde_json::to_vec(tools).unwrap().len() <= 3600);
}

#[test]
fn the_instructions_map_the_api_and_no_resources_are_listed() {
    let handler = books().into_handler();
    let instructions = handler.server_instructions().unwrap();
    assert!(instructions.contains("catalogue, weeding"), "{instructions}");
    assert!(handler.resource_definitions().is_empty());
}

#[tokio::test]
async fn a_hit_shows_what_a_simple_call_needs() {
    let handler = books().into_handler();
    let found = hits(&handler, json!({"query": "add a book", "limit": 1})).await;
    let [hit] = found.as_slice() else { panic!("{found:?}") };
    assert_eq!(
        ["name", "method", "path", "summary"].map(|key| hit[key].as_str().unwrap()),
        ["createBook", "POST", "/books", "Create a book"]
    );
    assert!(hit["required"]["body"]["title"].is_string(), "{hit}");
    assert_eq!(hit["optional"], "body.series");
}

#[tokio::test]
async fn the_tool_and_the_library_rank_alike() {
    let handler = books().into_handler();
    let found = hits(&handler, json!({"query": "remove book 7"})).await;
    let ranked = handler.search("remove book 7", 8);
    assert_eq!(found[0]["name"], "deleteBook");
    assert!(found.iter().map(|hit| &hit["name"]).eq(ranked.iter().map(|found| found.name())));
}

#[tokio::test]
async fn the_limit_is_read_kindly_and_its_cap_is_told() {
    let handler = shelves(101);
    assert_eq!(hits(&handler, json!({"query": "shelf", "limit": "3"})).await.len(), 3);

    let all = answer(&handler, "search_operations", json!({"query": "shelf", "limit": 999})).await;
    assert_eq!(all["operations"].as_array().unwrap().len(), 50);
    assert!(all["note"].as_str().unwrap().contains("50"));

    let message = refusal(&handler, "search_operations", json!({"limit": 0})).await;
    assert!(message.contains("query") && message.contains("limit"), "{message}");
}

#[tokio::test]
async fn a_search_without_hits_says_what_the_api_is_about() {
    let handler = books().into_handler();
    let none = answer(&handler, "search_operations", json!({"query": "xylophone"})).await;
    assert_eq!(none["operations"], json!([]));
    assert!(none["note"].as_str().unwrap().contains("catalogue"));
}

#[tokio::test]
async fn describing_gives_the_input_the_reply_and_any_schema_in_them() {
    let handler = books().into_handler();
    let read = answer(&handler, "describe_operation", json!({"name": "getBook"})).await;
    assert_eq!(read["callWith"], "call_read_operation");
    assert_eq!(read["inputSchema"]["properties"]["id"]["type"], "integer");
    assert!(read["reply"].to_string().contains("title"), "{read}");

    for schema in ["Series", "body.series.parent", "body.series[0].parent"] {
        let asked = json!({"name": "createBook", "schema": schema});
        let opened = answer(&handler, "describe_operation", asked).await;
        assert_eq!(opened["schema"]["properties"]["volumes"]["type"], "integer", "{opened}");
    }
}

#[tokio::test]
async fn reads_and_writes_go_through_their_own_tools() {
    let api = RecordingApi::start([Answer::json(&json!({"id": 7, "title": "Emma"}))]).await;
    let handler = books_at(&api);
    let read = json!({"name": "getBook", "arguments": {"id": 7, "_fields": ["title"]}});
    let write = json!({"name": "deleteBook", "arguments": {"id": 8}});

    let message = refusal(&handler, "call_read_operation", write.clone()).await;
    assert!(message.contains("call_write_operation"), "{message}");
    let message = refusal(&handler, "call_write_operation", read.clone()).await;
    assert!(message.contains("call_read_operation"), "{message}");
    assert!(api.requests().is_empty());

    assert_eq!(answer(&handler, "call_read_operation", read).await, json!({"title": "Emma"}));
    handler.call("call_write_operation", write).await.unwrap();
    assert_eq!(api.targets(), ["/books/7", "/books/8"]);
}

#[tokio::test]
async fn what_a_filter_hides_is_not_found_described_or_called() {
    let handler = books().with_filter(Filter::new().read_only()).into_handler();
    for query in ["delete a book", "deleteBook", "DELETE /books/{id}"] {
        let found = hits(&handler, json!({"query": query})).await;
        assert!(found.iter().all(|hit| hit["method"] == "GET"), "{found:?}");
    }
    for tool in ["describe_operation", "call_write_operation"] {
        let error = handler.call(tool, json!({"name": "deleteBook"})).await.unwrap_err();
        assert!(matches!(error, OpenApiError::OperationNotFound(_)), "{error}");
    }
}

#[tokio::test]
async fn several_apis_are_under_one_search() {
    let shop = provider(&["POST /orders | create | Order a book"]);
    let apis = vec![("library".to_owned(), books()), ("shop".to_owned(), shop)];
    let handler = OpenApiHandler::combine(apis, Mode::Search).unwrap();
    for (query, name) in [
        ("place an order", "shop_create"),
        ("list books", "library_listBooks"),
        ("library_deleteBook", "library_deleteBook"),
    ] {
        assert_eq!(hits(&handler, json!({"query": query})).await[0]["name"], name);
    }
}

#[tokio::test]
async fn an_operation_never_stands_for_one_of_another_api() {
    let api = |prefix: &str, method: &str| {
        let line = format!("{method} /config | setConfig | Change the config");
        (prefix.to_owned(), provider(&[line.as_str()]))
    };
    let apis = vec![api("shop", "PUT"), api("stock", "PATCH")];
    let handler = OpenApiHandler::combine(apis, Mode::Search).unwrap();
    assert_eq!(handler.search("change config", 10).len(), 2);
    assert_eq!(handler.search_group("config", "", 10).unwrap().len(), 2);
}

#[tokio::test]
async fn the_map_of_several_apis_gives_the_prefix_of_each() {
    let apis = vec![("live".to_owned(), books()), ("test".to_owned(), books())];
    let handler = OpenApiHandler::combine(apis, Mode::Search).unwrap();
    let reply = handler.call("search_operations", json!({"query": "zzzz"})).await.unwrap();
    let text = reply.text().unwrap();
    assert!(text.contains("`live_`") && text.contains("`test_`"), "{text}");
}
