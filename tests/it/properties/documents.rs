//! No document makes loading, listing or building a request panic, or gives an invalid schema.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use turbomcp_openapi::{GetAs, OpenApiProvider, SchemaProfile};

use super::{seeded, values};

const TEXTS: [&str; 2] = [include_str!("openapi.yaml"), include_str!("swagger.json")];

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "", "{", "}", "[", "]", ":", ": ", ",", "\"", "'", "\\", "\\u", "\\ud800", "\n", "\r", "\t", "  ",
    "- ", "? ", "#", "&query ", "*query", "<<: ", "!!int ", "|", ">-", "---\n", "1e999", "0x", "\0",
    "\u{feff}", "\u{80}", "é", "$ref", "\"$id\": \"",
];

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "$ref", "$dynamicRef", "$schema", "type", "format", "enum", "const", "default", "examples",
    "required", "properties", "patternProperties", "additionalProperties", "propertyNames",
    "unevaluatedProperties", "dependentRequired", "dependentSchemas", "dependencies", "items",
    "prefixItems", "additionalItems", "contains", "minContains", "uniqueItems", "minItems",
    "minLength", "maxLength", "maxProperties", "minimum", "exclusiveMinimum", "multipleOf", "pattern",
    "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "nullable", "readOnly", "writeOnly",
    "title", "deprecated", "contentMediaType", "contentEncoding", "contentSchema", "discriminator",
];

/// The same documents as values.
static SEEDS: LazyLock<[Value; 2]> =
    LazyLock::new(|| [include_str!("openapi.json"), TEXTS[1]].map(|text| text.parse().unwrap()));

/// The pointer of every value in `value`.
fn pointers(value: &Value, here: &str) -> Vec<String> {
    let members = value.as_object().into_iter().flatten();
    let members = members.map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value));
    let items = value.as_array().into_iter().flatten().enumerate();
    let children = members.chain(items.map(|(index, item)| (index.to_string(), item)));
    let below = children.flat_map(|(key, child)| pointers(child, &format!("{here}/{key}")));
    [here.to_owned()].into_iter().chain(below).collect()
}

/// The keys and strings of the seeds, the keywords of JSON Schema, and odd text.
fn words() -> BoxedStrategy<String> {
    let known =
        TEXTS.iter().flat_map(|text| text.split([' ', '\n', '"', ',', ':', '{', '}', '[', ']']));
    let known: BTreeSet<_> = known.map(str::to_owned).collect();
    let keyword = select(KEYWORDS).prop_map(str::to_owned);
    prop_oneof![3 => select(Vec::from_iter(known)), 3 => keyword, 1 => values::text()].boxed()
}

#[derive(Clone, Debug)]
enum Mutation {
    Replace(Value),
    Add(String, Value),
    Rename(Index, String),
    CopyFrom(Index),
    ReferTo(Index),
}

fn mutation() -> impl Strategy<Value = Mutation> {
    prop_oneof![
        values::json(words()).prop_map(Mutation::Replace),
        (words(), values::json(words())).prop_map(|(key, value)| Mutation::Add(key, value)),
        (any::<Index>(), words()).prop_map(|(member, key)| Mutation::Rename(member, key)),
        any::<Index>().prop_map(Mutation::CopyFrom),
        any::<Index>().prop_map(Mutation::ReferTo),
    ]
}

fn mutate(mut document: Value, (place, mutation): (Index, Mutation)) -> Value {
    let places = pointers(&document, "");
    let place: &String = place.get(&places);
    let old = document.pointer(place).unwrap();
    let mut members = old.as_object().cloned().unwrap_or_default();
    let new = match mutation {
        Mutation::Replace(value) => value,
        Mutation::CopyFrom(other) => document.pointer(other.get(&places).as_str()).unwrap().clone(),
        Mutation::ReferTo(other) => json!({"$ref": format!("#{}", other.get(&places))}),
        Mutation::Add(key, value) => members.into_iter().chain([(key, value)]).collect(),
        Mutation::Rename(_, key) if members.is_empty() => key.into(),
        Mutation::Rename(member, key) => {
            let old_key = members.keys().nth(member.index(members.len())).unwrap().clone();
            let value = members.remove(&old_key).unwrap();
            members.into_iter().chain([(key, value)]).collect()
        }
    };
    *document.pointer_mut(place).unwrap() = new;
    document
}

fn mutated_document() -> impl Strategy<Value = String> {
    (select(&SEEDS[..]), vec((any::<Index>(), mutation()), 1..8))
        .prop_map(|(seed, mutations)| mutations.into_iter().fold(seed, mutate).to_string())
}

fn damaged_text() -> impl Strategy<Value = String> {
    let edits = vec((any::<Index>(), 0..4_usize, select(SYNTAX)), 1..4);
    (select(&TEXTS[..]), edits).prop_map(|(text, edits)| {
        let mut characters: Vec<char> = text.chars().collect();
        for (place, length, new) in edits {
            let start = place.index(characters.len() - length);
            characters.splice(start..start + length, new.chars());
        }
        characters.into_iter().collect()
    })
}

/// Takes a document through every stage that needs no network. Gives the number of its tools.
pub fn exercise(text: &str, argument: &Value) -> usize {
    let Ok(provider) = OpenApiProvider::from_string(text) else { return 0 };
    let provider = provider.with_get(GetAs::Both).with_base_url("https://api.test").unwrap();
    for profile in [SchemaProfile::Faithful, SchemaProfile::Portable] {
        let provider = provider.clone().with_schemas(profile);
        provider.flaws();
        let handler = provider.into_handler();
        handler.resource_definitions();
        handler.search("find pets", 5);
        for tool in handler.operations() {
            tool.response_schema();
            let schema = Value::Object(tool.input_schema().clone());
            if let Err(error) = jsonschema::draft202012::new(&schema) {
                panic!("{profile} schema of {}: {error}\n{schema}", tool.name());
            }
            let names = schema["properties"].as_object().unwrap().keys();
            let arguments =
                names.filter(|name| !name.starts_with('_')).map(|name| (name, argument.clone()));
            let _ = handler.dry_run(tool.name(), arguments.collect());
        }
    }
    let unchecked = provider.with_validation(false).into_handler();
    for tool in unchecked.operations() {
        let arguments = tool.parameters().into_iter().map(|p| (p.argument, argument.clone()));
        let _ = unchecked.dry_run(tool.name(), arguments.collect());
    }
    unchecked.operations().count()
}

#[test]
fn the_seeds_are_whole_documents() {
    assert_eq!(TEXTS.map(|text| exercise(text, &json!("a"))), [6, 3]);
}

#[test]
fn the_seeds_are_the_same_as_text_and_as_values() {
    let tools = |text: &str| {
        let provider = OpenApiProvider::from_string(text).unwrap();
        provider.operations().iter().map(|tool| tool.tool_definition()).collect::<Vec<_>>()
    };
    assert_eq!(TEXTS.map(tools), SEEDS.each_ref().map(|seed| tools(&seed.to_string())));
}

/// The share of the documents that give a tool. If all were refused, nothing would be checked.
fn share_with_tools(cases: impl Strategy<Value = (String, Value)>) -> f64 {
    let (all, with_tools) = (Cell::new(0), Cell::new(0));
    let outcome = TestRunner::new(seeded(48)).run(&cases, |(text, argument)| {
        all.set(all.get() + 1);
        with_tools.set(with_tools.get() + u32::from(exercise(&text, &argument) > 0));
        Ok(())
    });
    outcome.unwrap();
    f64::from(with_tools.get()) / f64::from(all.get())
}

#[test]
fn a_mutated_document_gives_valid_tools() {
    let share = share_with_tools((mutated_document(), values::json(words())));
    assert!(share > 0.75, "{share}");
}

#[test]
fn damaged_text_is_loaded_or_refused() {
    let share = share_with_tools((damaged_text(), Just(json!("a"))));
    assert!(share > 0.15, "{share}");
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_json_value_is_loaded_or_refused(value in values::json(words())) {
        exercise(&value.to_string(), &value);
        let paths = json!({"/a": {"get": value}, "/b": {"get": {}}});
        let document = json!({"openapi": "3.1.0", "paths": paths});
        prop_assert!(exercise(&document.to_string(), &value) > 0);
    }

    #[test]
    fn any_schema_gives_a_valid_tool(
        members in vec((select(KEYWORDS), values::json(words())), 1..6),
        argument in values::json(words()),
    ) {
        let mut document = SEEDS[1].clone();
        document["definitions"]["Pet"] = members.into_iter().collect();
        prop_assert_eq!(exercise(&document.to_string(), &argument), 3);
    }
}
