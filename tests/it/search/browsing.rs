//! What an answer gives beside its hits: more names, groups, and advice.

use serde_json::{Value, json};
use turbomcp_openapi::{Mode, OpenApiHandler};

use super::provider;

fn handler(operations: &[impl AsRef<str>]) -> OpenApiHandler {
    let lines: Vec<_> = operations.iter().map(AsRef::as_ref).collect();
    provider(&lines).with_mode(Mode::Search).into_handler()
}

/// Reports, each with the tag that `tag` gives for its number.
fn reports(count: usize, tag: impl Fn(usize) -> String) -> OpenApiHandler {
    let line = |n| format!(r#"GET /r/{n} | report{n} | Get a report | {{"tags": ["{}"]}}"#, tag(n));
    handler(&(0..count).map(line).collect::<Vec<_>>())
}

async fn search(handler: &OpenApiHandler, arguments: Value) -> Value {
    let reply = handler.call("search_operations", arguments).await.unwrap();
    serde_json::from_str(reply.text().unwrap()).unwrap()
}

fn named(answer: &Value) -> Vec<&str> {
    let hits = answer["operations"].as_array().unwrap().iter().map(|hit| &hit["name"]);
    let more = answer["more"].as_array().into_iter().flatten();
    hits.chain(more).map(|name| name.as_str().unwrap()).collect()
}

#[tokio::test]
async fn an_answer_names_forty_operations_in_order() {
    let handler = reports(60, |_| "all".into());
    let expected: Vec<_> = (0..40).map(|n| format!("report{n}")).collect();
    for (limit, shown) in [(Value::Null, 8), (json!(2), 2), (json!(40), 40)] {
        let answer = search(&handler, json!({"query": "report", "limit": limit})).await;
        assert_eq!(named(&answer), expected);
        assert_eq!(answer["operations"].as_array().unwrap().len(), shown);
    }
}

#[tokio::test]
async fn long_hits_become_names_unless_a_limit_asks_for_them() {
    let line = |n| format!("GET /{}/{n} | report{n} | Get a report", "long".repeat(120));
    let handler = handler(&(0..60).map(line).collect::<Vec<_>>());
    let small = search(&handler, json!({"query": "report"})).await;
    let whole = search(&handler, json!({"query": "report", "limit": 8})).await;
    assert!(small.to_string().len() <= 3400 && whole.to_string().len() > 3400);
    assert_eq!(whole["operations"].as_array().unwrap().len(), 8);
    assert_eq!(named(&small), named(&whole));
}

#[tokio::test]
async fn a_hit_gives_the_effect_that_its_method_hides() {
    let handler =
        handler(&["GET /drop | deletePet | Delete a pet", "GET /pet | getPet | Get a pet"]);
    let hits = &search(&handler, json!({"query": "delete pet"})).await["operations"];
    assert_eq!([&hits[0]["effect"], &hits[1]["effect"]], [&json!("delete"), &Value::Null]);
}

#[tokio::test]
async fn only_a_thin_answer_says_to_rephrase() {
    let handler =
        handler(&["GET /disks | listDisks | List disks", "GET /ips | listIps | List IPs"]);
    let thin = search(&handler, json!({"query": "what keeps eating precious disk space"})).await;
    assert_eq!(named(&thin), ["listDisks"]);
    assert!(thin["note"].as_str().unwrap().contains("API's own words"), "{thin}");
    for query in ["list disks", "listIps"] {
        assert_eq!(search(&handler, json!({"query": query})).await.get("note"), None);
    }
}

#[tokio::test]
async fn an_operation_is_in_the_group_of_each_tag_or_else_of_its_path() {
    let handler = handler(&[
        r#"GET /a | a | Get a thing | {"tags": ["Pets", "1. Shop", "Pets"]}"#,
        r#"GET /b | b | Get a thing | {"tags": ["1. Shop"]}"#,
        "GET /rest/v2/orders.json | c | Get things",
        "GET /rest/v2/{shop}/orders/{id} | d | Get a thing",
        "GET /rest/v2/staff | e | Get a thing",
    ]);
    let tags = json!({"1. Shop": 2, "orders": 2, "Pets": 1, "staff": 1});
    assert_eq!(search(&handler, json!({})).await["tags"].to_string(), tags.to_string());
    assert_eq!(search(&handler, json!({"tag": "1. shop"})).await, json!({"names": ["a", "b"]}));
    let orders = search(&handler, json!({"tag": "orders", "query": "list things"})).await;
    assert_eq!(named(&orders), ["c", "d"]);

    let outside = search(&handler, json!({"tag": "staff", "query": "GET /a"})).await;
    assert!(!named(&outside).contains(&"a"), "{outside}");
    let error = handler.call("search_operations", json!({"tag": "order"})).await.unwrap_err();
    assert!(error.to_string().contains("did you mean `orders`?"), "{error}");
}

#[test]
fn every_operation_has_a_group() {
    let handler = handler(&["GET /pets | a |", "GET /pets/{id}/toys | b |", "POST /#Do=C | c |"]);
    assert_eq!(handler.groups(), [("pets", 2), ("other", 1)]);
}

#[tokio::test]
async fn a_long_list_is_cut_and_says_how_to_go_on() {
    let handler = reports(3000, |_| "all".into());
    let cut = search(&handler, json!({"tag": "all"})).await;
    let left = 3000 - cut["names"].as_array().unwrap().len();
    assert!(cut["note"].as_str().unwrap().starts_with(&format!("{left} more")));
    assert!(cut.to_string().len() < 16_000);

    let cut = search(&reports(3000, |n| format!("group{n}")), json!({})).await;
    let left = 3000 - cut["tags"].as_object().unwrap().len();
    assert!(cut["note"].as_str().unwrap().starts_with(&format!("{left} smaller groups")));
    assert!(cut.to_string().len() < 16_000);
}

#[tokio::test]
async fn hundreds_of_dotted_tags_are_browsed_in_two_steps() {
    let handler = reports(3000, |n| format!("users.kind{}", n % 300));
    assert_eq!(search(&handler, json!({})).await["tags"], json!({"users": 3000}));
    assert_eq!(search(&handler, json!({"tag": "users"})).await["tags"]["users.kind7"], 10);
    assert_eq!(search(&handler, json!({"tag": "users.kind7"})).await["names"][1], "report307");
}

#[tokio::test]
async fn operations_that_do_the_same_by_another_method_take_one_place() {
    let handler = handler(&[
        "GET /#Action=FailoverPet | GET_FailoverPet | Forces the failover of a pet",
        "POST /#Action=FailoverPet | POST_FailoverPet | Forces the failover of a pet",
        "PUT /pets/{id} | replacePet | Change a pet",
        "PATCH /pets/{id} | patchPet | Change a pet",
        "GET /pets/search | searchUsingGET | Search pets",
        "POST /pets/search | searchUsingPOST | Search pets",
    ]);
    let names = json!(["replacePet", "searchUsingGET"]);
    assert_eq!(search(&handler, json!({"tag": "pets"})).await["names"], names);
    assert_eq!(named(&search(&handler, json!({"query": "pet"})).await).len(), 3);
    let hit = &search(&handler, json!({"query": "patchPet"})).await["operations"][0];
    assert_eq!((&hit["name"], &hit["sameAs"]), (&json!("patchPet"), &json!(["replacePet"])));
}

#[test]
fn methods_that_only_share_a_summary_keep_their_places() {
    let handler = handler(&[
        "GET /a | get_a | Pets",
        "POST /a | post_a | Pets",
        "GET /b | get_b | List pets, or create one",
        "POST /b | post_b | List pets, or create one",
        "GET /c | c_list | Get pets",
        "POST /c | c_create | Get pets",
        "PUT /c | c_update | Get pets",
        "DELETE /c | c_delete | Get pets",
    ]);
    assert_eq!(handler.search("pets", 10).len(), 8);
}

#[tokio::test]
async fn a_limit_of_the_wrong_type_is_told_only_to_be_a_number() {
    let arguments = json!({"query": "report", "limit": true});
    let handler = reports(2, |_| "all".into());
    let error = handler.call("search_operations", arguments).await.unwrap_err().to_string();
    assert!(error.contains("expected a number") && !error.contains("a string"), "{error}");
}

#[tokio::test]
async fn a_hit_shows_the_switches_that_are_on_by_default_first() {
    let mut properties: Value = (0..20).map(|n| (format!("f{n}"), json!({}))).collect();
    properties["dry_run"] = json!({"type": "boolean", "default": true});
    properties["f0"] = json!({"type": "boolean", "default": false});
    let body = json!({"content": {"application/json": {"schema": {"properties": properties}}}});
    let line = format!("POST /clear | clear | Clear tasks | {}", json!({"requestBody": body}));
    let answer = search(&handler(&[line]), json!({"query": "clear"})).await;
    let optional = answer["operations"][0]["optional"].as_str().unwrap();
    assert!(optional.starts_with("body.dry_run (default true), body.f0, "), "{optional}");
}

#[tokio::test]
async fn a_hit_shows_the_fields_of_a_union_and_nested_switches() {
    let switch = json!({"properties": {"dry_run": {"type": "boolean", "default": true}}});
    let nullable = |schema: &Value| json!({"anyOf": [schema, {"type": "null"}]});
    let branch = |kind: &str| json!({"properties": {"kind": {"const": kind}, kind: {}}, "required": ["kind", kind]});
    let union = json!({"oneOf": [branch("a"), {"allOf": [branch("b"), switch]}]});
    for (schema, required, optional) in [
        (nullable(&switch), Value::Null, "body.dry_run (default true)"),
        (
            nullable(&union),
            json!({"body": {"kind": r#""a" or "b""#}}),
            "body.dry_run (default true), body.a, body.b",
        ),
        (
            json!({"properties": {"options": nullable(&switch)}}),
            Value::Null,
            "body.options.dry_run (default true), body.options",
        ),
    ] {
        let body = json!({"content": {"application/json": {"schema": schema}}});
        let line = format!("POST /clear | clear | Clear tasks | {}", json!({"requestBody": body}));
        let answer = search(&handler(&[line]), json!({"query": "clear"})).await;
        assert_eq!(answer["operations"][0]["required"], required);
        assert_eq!(answer["operations"][0]["optional"], optional);
    }
}

#[tokio::test]
async fn copies_under_two_prefixes_take_one_place() {
    let handler = handler(&[
        "POST /api/v2/jobs | StartJob | Start a job",
        "POST /jobs | StartJob | Start a job",
        "GET /cats/{id} | read | Read one",
        "GET /dogs/{id} | read | Read one",
    ]);
    let answer = search(&handler, json!({"query": "start a new job"})).await;
    assert_eq!(named(&answer), ["StartJob"]);
    assert_eq!(answer["operations"][0]["sameAs"], json!(["StartJob_2"]));
    for (query, path) in [("POST /jobs", "/jobs"), ("start v2 job", "/api/v2/jobs")] {
        let answer = search(&handler, json!({"query": query})).await;
        assert_eq!(answer["operations"][0]["path"], path);
    }
    assert_eq!(named(&search(&handler, json!({"query": "read one"})).await).len(), 2);
}

#[tokio::test]
async fn an_answer_names_the_words_that_the_api_lacks() {
    let handler = handler(&["GET /repos/{name} | getRepo | Get a repository"]);
    for (query, wanted) in [
        ("show the Invoices of repositories", json!(["Invoices"])),
        ("list repositories", Value::Null),
        ("GET /repos/acme", Value::Null),
    ] {
        assert_eq!(search(&handler, json!({"query": query})).await["wordsNotInApi"], wanted);
    }
}
