//! Saved tools and prompts in the library, and through TurboMCP.

use serde_json::{Value, json};
use turbomcp_core::{context::RequestContext, error::ErrorKind, handler::McpHandler};
use turbomcp_openapi::{
    CallContext, CallError, Filter, Mode, OpenApiHandler, Prompt, Reply, SchemaProfile,
    parse_arguments, scripts::SavedTool,
};

use super::{assert_says, failure, scripts, success};
use crate::{
    extending::pets,
    recording_api::{Answer, RecordingApi},
};

fn tool(code: &str, operations: &[&str]) -> SavedTool {
    SavedTool::new("task", "Rehomes an animal.", code).with_operations(operations.iter().copied())
}

fn add(handler: OpenApiHandler, tool: SavedTool) -> OpenApiHandler {
    handler.with_saved_tool(tool, &scripts()).unwrap()
}

async fn run(handler: &OpenApiHandler, arguments: Value) -> Result<Reply, CallError> {
    handler.call_with("task", arguments, &CallContext::new()).await
}

async fn api() -> RecordingApi {
    RecordingApi::start([Answer::json(&json!({"id": 7}))]).await
}

#[tokio::test]
async fn input_is_converted_checked_and_given_its_defaults() {
    let schema = json!({
        "required": ["id"],
        "properties": {
            "id": {"type": "integer"},
            "limit": {"type": "integer", "default": 5, "maximum": 9},
            "home": {"$ref": "#/$defs/Home"},
        },
        "$defs": {"Home": {"type": "object", "required": ["town"]}},
    });
    let handler = add(pets(&api().await).into_handler(), tool("input", &[]).with_input(schema));
    let reply = run(&handler, json!({"id": "7", "limit": null})).await.unwrap();
    assert_eq!(reply.text(), Some(r#"{"id":7,"limit":5}"#));
    let refusal = failure(run(&handler, json!({"limit": 10, "home": {}, "limt": 1})).await);
    assert_says(
        &refusal,
        &["`id`: missing", "`limit`: ", "`home.town`: missing", "`limt`: unknown"],
    );
}

#[tokio::test]
async fn input_is_data_and_keeps_its_digits() {
    let api = api().await;
    let saved = tool("await call('createPet', {body: input})", &["createPet"]);
    let handler = add(pets(&api).into_handler(), saved.with_input(json!({})));
    let given = r#"{"a":"\"}); call('deletePet') //`${1}`","b":123456789012345678901234,"c":0.12345678901234567890123}"#;
    success(run(&handler, parse_arguments(given.as_bytes()).unwrap()).await);
    assert_says(&failure(run(&handler, json!({"_dry_run": true})).await), &["no dry run"]);
    assert_eq!(Vec::from_iter(api.requests().iter().map(|it| it.text())), [given]);
}

#[tokio::test]
async fn the_hints_are_those_of_the_worst_operation() {
    let api = api().await;
    for (operations, hints) in [
        (&["getPet"][..], (true, false)),
        (&["getPet", "createPet"], (false, false)),
        (&["deletePet", "createPet"], (false, true)),
    ] {
        let handler = add(pets(&api).into_handler(), tool("1", operations));
        let listed = handler.tool_definitions().last().unwrap();
        assert_eq!((listed.read_only, listed.destructive), hints, "{operations:?}");
    }
}

#[tokio::test]
async fn each_wrong_part_is_named() {
    let provider = pets(&api().await).with_filter(Filter::new().exclude("id").unwrap());
    for (tool, words) in [
        (SavedTool::new("listPets", "", "1"), "`name`: an operation or another tool has"),
        (SavedTool::new("two words", "", "1"), "`name`: a name has"),
        (tool("const a = 1;\nconst = ;\nreturn a", &[]), "`script`: line 2: syntax error"),
        (tool("async function () {\n  1;\n  let = = 2;\n}", &[]), "`script`: line 3: "),
        (tool("if (input) {\n  1;\n", &[]), "`script`: line 2: "),
        (tool("1", &["listPets", "createPat"]), "`operations[1]`: no operation is named"),
        (tool("1", &["getPet"]), "a filter leaves `getPet` out, for saved tools too"),
        (tool("1", &[]).with_input(json!({"type": "array"})), "`input`: expected"),
        (tool("1", &[]).with_input(json!({"properties": {"a": {"type": "text"}}})), "`input`: "),
        (tool("1", &[]).with_output(json!({"$ref": "#/nowhere"})), "`output`: "),
    ] {
        let refusal = provider.clone().into_handler().with_saved_tool(tool, &scripts());
        assert_says(&refusal.unwrap_err().to_string(), &[words]);
    }
}

#[tokio::test]
async fn checking_the_syntax_runs_none_of_the_code() {
    let endless = tool("}); for (;;); (() => {", &[]);
    assert_eq!(add(pets(&api().await).into_handler(), endless).saved_tools().count(), 1);
}

#[tokio::test]
async fn with_several_apis_a_name_must_be_one_operations() {
    let (shop, vet) = (api().await, api().await);
    let reads = pets(&vet).with_filter(Filter::new().read_only());
    let apis = vec![("shop".to_owned(), pets(&shop)), ("vet".to_owned(), reads)];
    let both = OpenApiHandler::combine(apis, Mode::Tools).unwrap();
    let unclear = both.clone().with_saved_tool(tool("1", &["getPet"]), &scripts());
    assert_says(&unclear.unwrap_err().to_string(), &["`shop_getPet` or `vet_getPet`"]);
    assert_eq!(add(both.clone(), tool("1", &["vet_createPet"])).saved_tools().count(), 0);

    let code = "await call('shop_createPet', {body: await call('vet_getPet', {id: 1})}); \
                await call('shop_getPet', {id: 1})";
    let handler = add(both, tool(code, &["vet_getPet", "shop_createPet"]));
    let refusal = failure(run(&handler, json!({})).await);
    assert_says(&refusal, &["`shop_getPet` is not among", "Sent 1 call of `shop_createPet`"]);
    assert_eq!([vet.targets(), shop.targets()], [["/pets/1"], ["/pets"]]);
}

#[tokio::test]
async fn a_prefix_or_a_shorter_name_does_not_break_a_script() {
    let api = api().await;
    let provider = pets(&api).with_max_name_length(16).unwrap();
    let handler = OpenApiHandler::combine(vec![("the_pet_shop".into(), provider)], Mode::Tools);
    let code = "[await call('getPet', {id: 1}), await call('the_pet_shop_listPets')]";
    let handler = add(handler.unwrap(), tool(code, &["getPet", "the_pet_shop_listPets"]));
    success(run(&handler, json!({})).await);
    assert_eq!(api.targets(), ["/pets/1", "/pets"]);
}

#[tokio::test]
async fn search_mode_finds_describes_and_runs_it() {
    let api = api().await;
    let handler = pets(&api).with_mode(Mode::Search).into_handler().with_instructions("Be kind.");
    let handler = add(handler, tool("call('createPet')", &["createPet"]));
    assert!(handler.server_instructions().unwrap().starts_with("Be kind.\n\nFind an operation"));
    let ask = async |tool, arguments| handler.call_with(tool, arguments, &CallContext::new()).await;
    let search = async |query: &str| -> Value {
        let reply = ask("search_operations", json!({"query": query})).await.unwrap();
        serde_json::from_str(reply.text().unwrap()).unwrap()
    };
    let hit = json!({"name": "task", "summary": "Rehomes an animal.", "callWith": "task"});
    assert_eq!(search("rehome animals").await, json!({"operations": [hit]}));
    assert_eq!(search("list pets").await["operations"][0]["name"], "listPets");

    let first = ask("search_operations", json!({"query": "rehome pets", "limit": 1})).await;
    assert_says(&success(first), &[r#""callWith":"task"}],"more":["#]);
    assert_says(&failure(ask("tasks", json!({})).await), &["did you mean `task`?"]);

    let named = json!({"name": "task"});
    assert_says(&success(ask("describe_operation", named.clone()).await), &["inputSchema"]);
    assert_says(&failure(ask("call_read_operation", named.clone()).await), &["`task` writes"]);
    assert!(api.requests().is_empty());
    assert_says(&success(ask("call_write_operation", named).await), &[r#"{"id":7}"#]);
}

#[tokio::test]
async fn input_is_listed_in_the_handlers_profile() {
    let schema =
        json!({"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"type": "integer"}}});
    let api = api().await;
    let listed = |profile| {
        let handler = pets(&api).with_schemas(profile).into_handler();
        let handler = add(handler, tool("1", &[]).with_input(schema.clone()));
        handler.tool_definitions().last().unwrap().input_schema["properties"]["a"].clone()
    };
    assert_eq!(listed(SchemaProfile::Faithful), json!({"$ref": "#/$defs/A"}));
    assert_eq!(listed(SchemaProfile::Portable), json!({"type": "integer"}));
    assert_eq!(listed(SchemaProfile::Basic), json!({"type": "integer"}));
}

#[tokio::test]
async fn turbomcp_gives_structured_content_only_if_it_fits_the_schema() {
    let ids = json!({"type": "array", "items": {"type": "integer"}});
    let output = json!({"type": "object", "properties": {"ids": ids}, "required": ["ids"]});
    let saved = tool("input", &[]).with_input(json!({})).with_output(output.clone());
    let handler = add(pets(&api().await).with_result_budget(Some(2000)).into_handler(), saved);
    assert_eq!(json!(handler.list_tools().last().unwrap().output_schema), output);
    let request = RequestContext::new();
    let result = async |given| json!(handler.call_tool("task", given, &request).await.unwrap());
    assert_eq!(result(json!({"ids": [1]})).await["structuredContent"], json!({"ids": [1]}));
    let long = json!({"ids": Vec::from_iter(0..2000)});
    for (given, words) in [(json!({"ids": ["one"]}), "at `#/ids/0`"), (long, "may have been cut")] {
        let result = result(given).await;
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        assert_says(result["content"][0]["text"].as_str().unwrap(), &[words, r#"{"ids":["#]);
    }
}

#[tokio::test]
async fn turbomcp_serves_the_name_the_guide_and_the_prompts() {
    let prompt = Prompt::new("care", "Plans care.", "{{ pet }}, {{{pet}}}, {{other}}: {{note}} }}");
    let prompt = prompt.with_arguments(["pet", "note"]);
    let handler = pets(&api().await).into_handler().with_name("Shelter").with_instructions("Hi.\n");
    let handler = handler.with_prompt(prompt.clone()).unwrap();
    assert!(handler.clone().with_prompt(prompt).is_err());
    assert_eq!(
        (&*handler.server_info().name, handler.instructions().as_deref()),
        ("Shelter", Some("Hi."))
    );
    assert!(handler.server_capabilities().prompts.is_some());
    assert_eq!(
        json!(handler.list_prompts())[0]["arguments"][0],
        json!({"name": "pet", "required": true})
    );

    let request = RequestContext::new();
    let get = async |given| handler.get_prompt("care", Some(given), &request).await;
    let filled = json!(get(json!({"pet": "{{note}}", "note": 7})).await.unwrap());
    assert_eq!(filled["messages"][0]["content"]["text"], "{{note}}, {{{note}}}, {{other}}: 7 }}");
    for wrong in [json!({"pet": "a"}), json!({"pet": "a", "note": "b", "more": "c"})] {
        assert_eq!(get(wrong).await.unwrap_err().kind, ErrorKind::InvalidParams);
    }
}

#[tokio::test]
async fn it_reads_and_writes_the_files_folder() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.txt"), "rex").unwrap();
    let handler = pets(&api().await).with_files(folder.path()).unwrap().into_handler();
    let code = "writeFile('out.txt', (await readFile('in.txt')).toUpperCase())";
    success(run(&add(handler, tool(code, &[])), json!({})).await);
    assert_eq!(std::fs::read_to_string(folder.path().join("out.txt")).unwrap(), "REX");
}
