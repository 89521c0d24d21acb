use serde_json::{Value, json};

use super::{flaws, loaded, value_at};
use crate::spec::Document;

fn yaml(text: &str) -> Value {
    value_at(&loaded(&format!("openapi: 3.1.0\n{text}")), "/x")
}

#[test]
fn every_level_reads_back_as_it_was_written() {
    let many: Value = (0..40).map(|n| (format!("s{n}"), json!({"const": n}))).collect();
    let value = json!({
        "openapi": "3.1.0",
        "paths": {"/a~1": {"get": {}, "put": {"tags": ["x", {"\"": ":"}]}}, "/e": {}, "/n": 1},
        "components": {"schemas": many, "links": [], "x": null},
    });
    for text in [value.to_string(), format!("\n {value:#} \n").replace("\": ", "\"\t:\r\n")] {
        let document = loaded(&text);
        for pointer in [
            "",
            "/paths",
            "/paths/~1a~01",
            "/paths/~1a~01/get",
            "/paths/~1a~01/put/tags/1/\"",
            "/paths/~1e",
            "/paths/~1n",
            "/components/schemas/s39",
        ] {
            assert_eq!(&value_at(&document, pointer), value.pointer(pointer).unwrap());
        }
        assert!(document.at("/paths/~1n/0").is_none() && document.at("paths").is_none());
    }
}

#[test]
fn yaml_scalars_follow_the_core_schema() {
    assert_eq!(
        yaml("x: [NO, on, True, ~, 2015-02-22, 1_000, 007, +1, 1.2.3]"),
        json!(["NO", "on", true, null, "2015-02-22", "1_000", "007", "+1", "1.2.3"])
    );
    assert_eq!(yaml("x: [0x1F, 0o17, .5, 1e3, -2]"), json!([31, 15, 0.5, 1e3, -2]));
    assert_eq!(
        yaml("x: [.inf, -.inf, .nan, -inf, '1', !!str 1, !!int '1', !Ref name, 1e999]"),
        json!([".inf", "-.inf", ".nan", "-inf", "1", "1", 1, "name", f64::MAX])
    );
}

#[test]
fn yaml_keys_of_any_kind_become_strings() {
    assert_eq!(
        yaml("x: {200: a, 1.10: b, null: c, true: d, [1]: e}"),
        json!({"200": "a", "1.10": "b", "null": "c", "true": "d", "[1]": "e"})
    );
}

#[test]
fn merge_keys_yield_to_own_keys_then_to_the_earlier_source() {
    let merged =
        yaml("a: &a {p: 1, q: 1}\nb: &b {<<: *a, q: 2, r: 2}\nx: {o: 0, <<: [*a, *b], p: 3}");
    assert_eq!(merged.to_string(), r#"{"o":0,"q":1,"r":2,"p":3}"#);
}

#[test]
fn control_characters_and_tabs_in_yaml_text_are_kept() {
    assert_eq!(
        yaml("x:\n- a\u{80}\u{1b}b\n- |\n  c\u{c}\n  \td\n-\te\t# note\n---\n"),
        json!(["a\u{80}\u{1b}b", "c\u{c}\n\td\n", "e"])
    );
}

#[test]
fn an_odd_number_or_string_costs_only_itself() {
    let document =
        loaded(r##"{"openapi":"3.0.0","x":{"a":[-1e999,2],"b\ud800":"c\udc00","$ref":"#/%78"}}"##);
    let mended = value_at(&document, "/x").to_string().replace('\u{fffd}', "");
    assert_eq!(mended, json!({"a": [f64::MIN, 2], "b": "c", "$ref": "#/x"}).to_string());
}

#[test]
fn a_deep_repeated_key_keeps_the_last_value_and_says_so() {
    let document = loaded("openapi: 3.0.0\nx: [{a: 1, b: 2, a: 3, b: 2}]");
    assert_eq!(value_at(&document, "/x"), json!([{"a": 3, "b": 2}]));
    assert_eq!(document.at("/x/0").unwrap().members().len(), 2);
    assert_eq!(
        flaws(&document),
        ["/x/0/a: this key is written more than once; only the last one counts"]
    );
}

#[test]
fn brackets_inside_strings_are_no_nesting() {
    let text = json!({"openapi": "3.0.0", "x": ["\\", "\"[{".repeat(500)]});
    assert_eq!(value_at(&loaded(&text.to_string()), ""), text);
}

#[test]
fn a_value_past_the_limits_gives_an_empty_document_and_a_flaw() {
    let document = Document::from_value(&(0..200).fold(json!(1), |inner, _| json!([inner])));
    assert!(document.root().members().is_empty() && document.flaws()[0].loses_operation);
}
