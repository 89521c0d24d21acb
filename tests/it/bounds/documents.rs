//! Small documents that expand.

use std::fs;

use allocation_counter::{AllocationInfo, measure};
use serde_json::{Map, Value, json};
use turbomcp_openapi::{GetAs, OpenApiProvider, Result, SchemaProfile};

const MIB: u64 = 1 << 20;

fn measured<T>(work: impl FnOnce() -> T) -> (T, AllocationInfo) {
    let mut result = None;
    let allocations = measure(|| result = Some(work()));
    (result.unwrap(), allocations)
}

/// An object with the members `{stem}0`, `{stem}1` and so on.
fn numbered(stem: &str, count: usize, value: impl Fn(usize) -> Value) -> Map<String, Value> {
    (0..count).map(|number| (format!("{stem}{number}"), value(number))).collect()
}

/// A document with `count` paths that all have `item`, and with `shared` at `#/x`.
fn repeating(count: usize, item: &Value, shared: Value) -> Value {
    json!({"openapi": "3.1.0", "paths": numbered("/p", count, |_| item.clone()), "x": shared})
}

fn posting(schema: Value) -> Value {
    json!({"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}})
}

fn wide_schema(fields: usize) -> Value {
    json!({"properties": numbered("field", fields, |_| json!({"type": "string"}))})
}

fn load(document: &Value) -> OpenApiProvider {
    OpenApiProvider::from_string(&document.to_string()).unwrap().with_get(GetAs::Tool)
}

fn overlaid(document: &Value, actions: Value) -> Result<OpenApiProvider> {
    let overlay = json!({"overlay": "1.1.0", "actions": actions}).to_string();
    OpenApiProvider::loader().with_overlay(&overlay)?.load_string(&document.to_string())
}

fn has_flaw(provider: &OpenApiProvider, words: &str) -> bool {
    provider.flaws().iter().any(|flaw| flaw.message.contains(words))
}

#[track_caller]
fn assert_refused(words: &str, most_bytes: u64, load: impl FnOnce() -> Result<OpenApiProvider>) {
    let (refusal, allocations) = measured(|| load().unwrap_err().to_string());
    assert!(refusal.contains("limit") && refusal.contains(words), "{refusal}");
    assert!(allocations.bytes_total < most_bytes, "{allocations:?}");
}

/// Four times the input may allocate six times the bytes. Quadratic work would take sixteen.
#[track_caller]
fn assert_linear(size: usize, work: impl Fn(usize)) {
    let [small, large] = [size, 4 * size].map(|size| measure(|| work(size)).bytes_total);
    assert!(large < 6 * small, "{small} bytes, then {large}");
}

/// YAML with the anchor `a{levels}`, which holds ten to the power of `levels` values.
fn aliases(levels: usize) -> String {
    let line = |n| format!("x-{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n},").repeat(10));
    format!("openapi: 3.1.0\nx-0: &a0 0\n{}", (0..levels).map(line).collect::<String>())
}

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!({}), |inner, _| json!({"a": inner}))
}

#[test]
fn aliases_are_counted_by_the_values_that_they_copy() {
    assert!(OpenApiProvider::from_string(&aliases(5)).is_ok());
    assert_refused("aliases", 8 * MIB, || OpenApiProvider::from_string(&aliases(6)));
}

#[test]
fn the_aliases_of_all_referenced_files_count_together() {
    let folder = tempfile::tempdir().unwrap();
    let references = numbered("f", 4, |number| {
        fs::write(folder.path().join(format!("{number}.yaml")), aliases(5)).unwrap();
        json!({"$ref": format!("{number}.yaml")})
    });
    let main = folder.path().join("api.json");
    fs::write(&main, json!({"openapi": "3.1.0", "definitions": references}).to_string()).unwrap();
    let flaws = OpenApiProvider::from_file(&main).unwrap().flaws();
    let refused =
        flaws.iter().filter(|flaw| flaw.message.contains("aliases expand past the limit"));
    // Each would load by itself, and takes just over half of what all may.
    assert_eq!(refused.count(), 3, "{flaws:?}");
}

#[test]
fn a_target_that_descends_or_repeats_selects_each_node_once() {
    let document = repeating(1, &json!({"get": {}}), nested(60));
    for segment in ["..a", "['a','a','a','a']", "..[?@.a]"] {
        let actions = json!([{"target": format!("$.x{}", segment.repeat(12)), "update": {"b": 1}}]);
        let (provider, allocations) = measured(|| overlaid(&document, actions).unwrap());
        assert!(provider.flaws().is_empty(), "{segment}");
        assert!(allocations.bytes_total < 4 * MIB, "{segment}: {allocations:?}");
    }
}

#[test]
fn a_filter_that_would_multiply_is_refused_before_it_runs() {
    let document = repeating(1, &json!({"get": {}}), nested(60));
    let unions = format!("@{}", "['a','a','a','a']".repeat(20));
    for filter in ["@..a..a..a..a..a..a..a", "$..[?$..[?$..[?$..[?$..[?$..a]]]]]", &unions] {
        let actions = json!([{"target": format!("$.x[?{filter}]"), "remove": true}]);
        assert_refused("steps", 4 * MIB, || overlaid(&document, actions));
    }
}

#[test]
fn an_overlay_writes_in_proportion_to_the_document() {
    let document = repeating(1000, &json!({"get": {}}), vec![0; 1000].into());
    let actions = json!([{"target": "$.paths.*.get", "update": {"tags": vec![0; 1000]}}]);
    assert_refused("values", 8 * MIB, || overlaid(&document, actions));
}

#[test]
fn what_many_operations_share_is_counted_for_each() {
    let (text, there) = ("word ".repeat(40_000), json!({"$ref": "#/x"}));
    let parameter = |number| json!({"name": format!("q{number}"), "in": "query"});
    let parameters: Value = (0..1000).map(parameter).collect();
    let content = json!({"content": numbered("text/t", 3000, |_| json!({}))});
    let get = |key: &str, value: &Value| json!({"get": {key: value}});
    for (item, shared) in [
        (there.clone(), get("description", &json!(text))),
        (there.clone(), get("tags", &json!(vec!["a"; 10_000]))),
        (there.clone(), json!({"parameters": parameters, "get": {}})),
        (there.clone(), json!({"servers": [{"url": text}], "get": {}})),
        (json!({"get": there}), json!({"operationId": text})),
        (get("summary", &there), json!(text)),
        (get("parameters", &there), parameters.clone()),
        (get("parameters", &json!([there])), json!({"name": "q", "in": "query", "example": text})),
        (get("requestBody", &there), content.clone()),
        (get("responses", &json!({"200": there})), content.clone()),
    ] {
        assert_eq!(load(&repeating(10, &item, shared.clone())).operations().len(), 10);
        let document = repeating(1000, &item, shared).to_string();
        assert_refused("repeat", 16 * MIB, || OpenApiProvider::from_string(&document));
    }
}

#[test]
fn what_operations_inherit_from_the_root_is_counted_for_each() {
    for (key, list) in [("security", json!({"key": []})), ("produces", json!("text/plain"))] {
        let mut document = repeating(1000, &json!({"get": {}}), Value::Null);
        document[key] = vec![list; 2000].into();
        assert_refused("repeat", 16 * MIB, || OpenApiProvider::from_string(&document.to_string()));
    }
}

#[test]
fn schemas_that_extend_a_wide_one_stop_at_the_limit() {
    let extended = json!({"allOf": [{"$ref": "#/x"}, {"required": ["field0"]}]});
    let provider = load(&repeating(2000, &posting(extended), wide_schema(2000)));
    let (is_reported, allocations) = measured(|| has_flaw(&provider, "expand past the limit"));
    assert!(is_reported && allocations.bytes_max < 200 * MIB, "{allocations:?}");
}

#[test]
fn a_tool_takes_no_more_than_its_share_of_a_listing() {
    let required =
        json!({"required": numbered("f", 5000, |_| json!(0)).keys().collect::<Vec<_>>()});
    for shared in [wide_schema(3000), required] {
        let body =
            posting(json!({"properties": {"a": {"$ref": "#/x"}}, "allOf": [{"$ref": "#/x"}]}));
        let size = |operations, profile| {
            let mut document = repeating(operations, &json!({"get": {}}), shared.clone());
            document["paths"]["/p0"] = body.clone();
            load(&document).with_schemas(profile).operations()[0].tool_definition().size()
        };
        for profile in [SchemaProfile::Portable, SchemaProfile::Faithful] {
            assert!(size(10, profile) > 30_000 && size(10_000, profile) < 8000, "{profile}");
        }
    }
}

#[test]
fn listing_a_large_api_keeps_no_tool_schema() {
    let provider = load(&repeating(200, &posting(json!({"$ref": "#/x"})), wide_schema(200)));
    let (listed, allocations) =
        measured(|| provider.tools().map(|tool| tool.tool_definition().size()).sum::<usize>());
    assert!(allocations.bytes_current < 2 * listed as i64, "{listed} listed: {allocations:?}");
}

#[test]
fn a_schema_that_many_operations_write_out_is_kept_once() {
    let choices: Vec<_> = (0..200).map(|number| format!("choice{number}")).collect();
    let parameter = json!({"name": "q", "in": "query", "schema": {"enum": choices}});
    let provider = load(&repeating(200, &json!({"get": {"parameters": [parameter]}}), Value::Null));
    let (_, allocations) =
        measured(|| provider.tools().map(|t| t.tool_definition()).for_each(drop));
    assert!(allocations.bytes_current < 200 * 8000, "{allocations:?}");
}

#[test]
fn subtypes_share_a_long_mapping_and_still_show_their_tags() {
    let subtype = |number| format!("#/definitions/Kind{number}");
    let mapping = numbered("tag", 2000, |number| subtype(number).into());
    let provider = load(&json!({
        "openapi": "3.1.0",
        "paths": numbered("/p", 200, |number| posting(json!({"$ref": subtype(number)}))),
        "definitions": numbered("Kind", 200, |_| json!({"allOf": [{"$ref": "#/x"}]})),
        "x": {"properties": {"kind": {}}, "discriminator": {"propertyName": "kind", "mapping": mapping}},
    }));
    let portable = provider.clone().with_schemas(SchemaProfile::Portable);
    let (_, allocations) =
        measured(|| portable.tools().map(|t| t.tool_definition()).for_each(drop));
    assert!(allocations.bytes_current < 4 << 20, "{allocations:?}");
    let body = |provider: &OpenApiProvider| {
        provider.operations()[7].input_schema()["properties"]["body"].clone()
    };
    assert_eq!(body(&portable)["properties"]["kind"]["enum"], json!(["tag7"]));
    assert_eq!(body(&provider)["allOf"][0]["discriminator"]["mapping"], json!(mapping));
}

#[test]
fn the_search_index_takes_a_bounded_part_of_a_shared_schema() {
    // Larger indexes are read on a second thread, whose allocations are not counted.
    assert_linear(50, |size| {
        let document = repeating(size, &posting(json!({"$ref": "#/x"})), wide_schema(20 * size));
        assert_eq!(load(&document).into_handler().search("field1", 3).len(), 3);
    });
}

#[test]
fn names_that_all_clash_are_numbered_in_linear_work() {
    assert_linear(500, |size| {
        let item = |n: usize| json!({"get": {"operationId": format!("{:x>64}", n / 2)}});
        let provider = load(&json!({"openapi": "3.1.0", "paths": numbered("/p", size, item)}));
        assert_eq!(provider.operations().len(), size);
    });
}

#[test]
fn a_long_key_is_not_copied_for_all_that_lies_under_it() {
    assert_linear(200, |size| {
        let faulty = json!({"properties": numbered("f", size, |_| json!({"type": "text"}))});
        let schema = json!({"properties": {"k".repeat(50 * size): faulty}});
        assert!(has_flaw(&load(&repeating(1, &posting(schema), Value::Null)), "no JSON type"));
    });
}

#[test]
fn a_path_has_a_bounded_length_and_number_of_operations() {
    let many = json!({"additionalOperations": numbered("M", 300, |_| json!({}))});
    let paths = json!({"/a".repeat(2000): {"get": {}}, "/b": many});
    let provider = load(&json!({"openapi": "3.2.0", "paths": paths}));
    assert_eq!(provider.operations().len(), 256);
    assert!(has_flaw(&provider, "limit of 2048 bytes") && has_flaw(&provider, "at most 256"));
}

#[test]
fn server_variables_that_multiply_stop_at_the_limit() {
    let variables = numbered("v", 24, |n| json!({"default": format!("{{v{}}}", n + 1).repeat(2)}));
    let server = json!({"url": "https://api.test/{v0}", "variables": variables});
    let (provider, allocations) =
        measured(|| load(&json!({"openapi": "3.1.0", "servers": [server]})));
    assert!(has_flaw(&provider, "limit of 4096 bytes") && allocations.bytes_total < MIB);
}

#[test]
fn flaws_past_the_limit_are_summed_up_in_one() {
    let item = numbered("unknown", 51_000, |_| json!(0));
    let flaws = load(&json!({"openapi": "3.1.0", "paths": {"/a": item}})).flaws();
    assert_eq!(flaws.len(), 50_001);
    assert!(flaws[50_000].message.contains("limit of 50000"));
}
