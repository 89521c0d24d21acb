//! The faithful and the portable profile.

use serde_json::{Map, Value, json};
use turbomcp_openapi::{Mode, OpenApiProvider, SchemaProfile};

use super::{reference, with_body, with_parameters};

const JSON: &str = "application/json";
const BOTH: [SchemaProfile; 2] = [SchemaProfile::Portable, SchemaProfile::Faithful];

/// The input schema, once it is known to be valid 2020-12 in which nothing dangles.
fn input(provider: &OpenApiProvider, profile: SchemaProfile) -> Value {
    let provider = provider.clone().with_schemas(profile);
    let schema = Value::from(provider.operations()[0].input_schema().clone());
    jsonschema::draft202012::new(&schema).unwrap();
    schema
}

#[track_caller]
fn assert_both_admit(provider: &OpenApiProvider, body: Value, expected: bool) {
    for profile in &BOTH {
        let schema = input(provider, *profile);
        let admits = jsonschema::draft202012::is_valid(&schema, &json!({ "body": body }));
        assert_eq!(admits, expected, "{profile}: {body} against {schema}");
    }
}

#[test]
fn nullable_admits_null_beside_any_keyword() {
    let schemas = json!({ "A": { "type": "object", "required": ["a"] }, "E": { "type": "string", "enum": ["x"] } });
    for mut schema in [
        json!({ "type": "string", "enum": ["x"] }),
        json!({ "const": "x" }),
        json!({ "allOf": [reference("A")] }),
        json!({ "type": "object", "oneOf": [reference("A")] }),
        json!({ "anyOf": [reference("A"), reference("E")] }),
        reference("E"),
    ] {
        assert_both_admit(&with_body(JSON, schema.clone(), schemas.clone()), json!(null), false);
        schema["nullable"] = true.into();
        let provider = with_body(JSON, schema, schemas.clone());
        assert_both_admit(&provider, json!(null), true);
        assert_both_admit(&provider, json!(5), false);
        assert_eq!(super::sent(&provider, json!(null)).unwrap(), "null");
    }
}

#[test]
fn a_read_only_property_is_not_required_by_a_sibling_part() {
    let base = json!({ "properties": { "id": { "type": "integer", "readOnly": true }, "n": { "type": "string" } } });
    let schema = json!({ "allOf": [reference("Base"), { "required": ["id", "n"] }] });
    let provider = with_body(JSON, schema, json!({ "Base": base }));
    assert_both_admit(&provider, json!({ "n": "x" }), true);
    assert_both_admit(&provider, json!({}), false);
}

#[test]
fn a_parameter_stays_though_its_schema_is_read_only() {
    let id =
        json!([{ "name": "id", "in": "path", "schema": { "type": "integer", "readOnly": true } }]);
    for profile in SchemaProfile::ALL {
        let schema = input(&with_parameters("/x/{id}", id.clone()), *profile);
        assert_eq!(
            (&schema["properties"]["id"]["type"], &schema["required"]),
            (&json!("integer"), &json!(["id"]))
        );
    }
}

#[test]
fn flaws_cost_only_their_keyword_and_are_reported_in_place() {
    let schema = json!({ "type": "object", "x-own": 1, "properties": {
        "a": { "type": "string", "enum": [1, 2, 2], "pattern": "(", "minLength": -1 },
        "b": reference("Gone"),
        "c": { "type": "integer", "maximum": "9", "default": "many" },
    } });
    let provider = with_body(JSON, schema, json!({}));
    let expected = json!({ "type": "object", "properties": {
        "a": { "type": "string", "enum": ["1", "2"] }, "b": {}, "c": { "type": "integer", "maximum": 9 },
    } });
    assert_eq!(input(&provider, SchemaProfile::Faithful)["properties"]["body"], expected);
    let places: Vec<_> =
        provider.flaws().iter().map(|flaw| flaw.pointer.chars().last().unwrap()).collect();
    assert_eq!(places, ['a', 'a', 'b', 'c']);
}

#[test]
fn a_cycle_through_any_pointer_travels_with_its_target() {
    let inner = json!({ "$ref": "#/components/schemas/A b/properties/next" });
    let schemas = json!({ "A b": { "properties": {
        "own": reference("A b"),
        "next": { "properties": { "again": inner, "n": { "type": "integer" } } },
    } } });
    let provider = with_body(JSON, reference("A b"), schemas);
    let faithful = input(&provider, SchemaProfile::Faithful);
    let deep =
        json!({ "body": { "own": { "own": { "next": { "again": { "again": { "n": "x" } } } } } } });
    assert!(!jsonschema::draft202012::is_valid(&faithful, &deep));
    assert!(!input(&provider, SchemaProfile::Portable).to_string().contains("$ref"));
}

#[test]
fn a_parent_that_lists_its_children_is_no_endless_union() {
    let child = |field: &str| json!({ "allOf": [reference("Pet"), { "properties": { field: { "type": "integer" } }, "required": [field] }] });
    let schemas = json!({
        "Pet": { "properties": { "name": { "type": "string" } }, "oneOf": [reference("Cat"), reference("Dog")] },
        "Cat": child("lives"),
        "Dog": child("barks"),
    });
    let provider = with_body(JSON, reference("Pet"), schemas);
    let branches = input(&provider, SchemaProfile::Portable)["properties"]["body"]["anyOf"].take();
    assert_eq!(branches[1]["required"], json!(["barks"]));
    assert!(branches[1]["anyOf"].is_null());
    assert_eq!(super::sent(&provider, json!({ "barks": "2" })).unwrap(), r#"{"barks":2}"#);
}

/// Schemas that all refer to each other.
fn tangle(count: usize) -> OpenApiProvider {
    let links: Map<_, _> =
        (0..count).map(|n| (format!("to{n}"), reference(&format!("S{n}")))).collect();
    let schema =
        json!({ "type": "object", "description": "word ".repeat(500), "properties": links });
    with_body(
        JSON,
        reference("S0"),
        (0..count).map(|n| (format!("S{n}"), schema.clone())).collect(),
    )
}

#[test]
fn size_grows_with_the_document_and_no_faster() {
    let provider = tangle(40);
    assert!(input(&provider, SchemaProfile::Portable).to_string().len() < 20_000);
    assert!(input(&provider, SchemaProfile::Faithful).to_string().len() < 800_000);
}

#[tokio::test]
async fn a_schema_that_was_cut_is_named_and_can_be_opened() {
    let provider = tangle(40).with_schemas(SchemaProfile::Portable);
    assert!(input(&provider, SchemaProfile::Portable).to_string().contains("`S39` is not shown"));
    let handler = provider.with_mode(Mode::Search).into_handler();
    for wanted in ["S39", "body.to1.to39"] {
        let reply = handler
            .call("describe_operation", json!({ "name": "op", "schema": wanted }))
            .await
            .unwrap();
        let answer: Value = serde_json::from_str(reply.text().unwrap()).unwrap();
        assert_eq!(answer["schema"]["properties"].as_object().unwrap().len(), 40);
    }
}

#[test]
fn words_give_way_before_the_fields_of_a_body() {
    let field = json!({ "type": "string", "description": "word ".repeat(200) });
    let fields: Map<_, _> = (0..140).map(|n| (format!("field{n}"), field.clone())).collect();
    let list = json!({ "type": "array", "items": { "properties": fields } });
    let schema = input(&with_body(JSON, list, json!({})), SchemaProfile::Portable);
    assert_eq!(schema["properties"]["body"]["items"]["properties"].as_object().unwrap().len(), 140);
    assert!(schema.to_string().len() < 17_000);
}

#[test]
fn a_pattern_that_validators_cannot_compile_is_not_listed() {
    for pattern in [r"\p{XDigit}{8}", r"[\uD800\uDBFF-\uDC00\uDFFF]"] {
        let provider = with_body(JSON, json!({ "type": "string", "pattern": pattern }), json!({}));
        assert_both_admit(&provider, json!("any"), true);
    }
}

#[test]
fn a_type_beside_a_reference_is_ignored_before_3_1() {
    let schema =
        json!({ "$ref": "#/components/schemas/A", "type": "string", "description": "Mine" });
    let provider = with_body(JSON, schema, json!({ "A": { "type": "object" } }));
    for profile in &BOTH {
        assert_eq!(
            input(&provider, *profile)["properties"]["body"],
            json!({ "type": "object", "description": "Mine" })
        );
    }
}

#[test]
fn an_enum_of_scalars_on_a_list_is_for_its_items() {
    let provider = with_body(
        JSON,
        json!({ "type": "array", "items": { "type": "string" }, "enum": ["a", "b"] }),
        json!({}),
    );
    assert_both_admit(&provider, json!(["a"]), true);
    assert_both_admit(&provider, json!(["c"]), false);
}

#[test]
fn portable_shows_a_discriminators_values_on_each_branch() {
    let tagged = json!({ "properties": { "kind": { "type": "string" } } });
    let mapping = json!({ "cat": "#/components/schemas/Cat", "kitten": "Cat", "dog": "#/components/schemas/Dog" });
    let schema = json!({
        "oneOf": [reference("Cat"), reference("Dog")],
        "discriminator": { "propertyName": "kind", "mapping": mapping },
    });
    let listed = input(
        &with_body(JSON, schema, json!({ "Cat": tagged, "Dog": tagged })),
        SchemaProfile::Portable,
    );
    let tags = [0, 1]
        .map(|n| listed["properties"]["body"]["anyOf"][n]["properties"]["kind"]["enum"].clone());
    assert_eq!(tags, [json!(["cat", "kitten"]), json!(["dog"])]);
}
